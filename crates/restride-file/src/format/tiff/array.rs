//! A series as an array, with its coordinates.

use std::sync::Arc;

use restride::Order;

use super::directory::{Directory, File};
use super::encoding::Encoding;
use super::gdal::Bands;
use super::geo::{self, Geo, PROJECTION};
use super::legend;
use super::page::{COLUMNS, Page, ROWS, product};
use super::pieces::Pieces;
use super::read::Tiled;
use super::series::{Axis, Pages, Series};
use crate::description::Description;
use crate::error::{Error, Result, ensure, fault};
use crate::format::array::{Array, Coordinate, Data};
use crate::format::attributes::AttributeText;
use crate::format_name::Format;
use crate::hint::Setting;

/// What the user has asked for, as in [`Opener`](crate::format::Opener).
#[derive(Clone, Copy)]
pub(in crate::format) struct Asked {
    pub(in crate::format) is_unscaled: bool,
    pub(in crate::format) ignores_rest: bool,
    pub(in crate::format) is_channel: bool,
}

/// A compressed strip that takes more than one part in this many of the budget is not held whole.
const STRIP_SHARE: u64 = 8;

/// `file` may be closed, and `open` is the same file to read now.
pub(super) fn array(
    series: &Series,
    pages: &Arc<Vec<Page>>,
    [file, open]: [&File; 2],
    asked: Asked,
) -> Result<Array> {
    let first = &pages[series.first];
    let (form, directory) = (*first.form, open.directory(first.directory)?);
    ensure!(!form.is_empty(), Format, "the directory at byte {} has no image", first.directory);
    let encoding = Encoding::of(&form, file.big_endian)?;
    let shape = Vec::from_iter(series.axes.iter().map(|axis| axis.size));
    let mut description =
        Description::new(Format::Tiff, encoding.item.into(), &shape, Order::C, 0)?;
    let path = &file.region.path;
    let missing = geo::nodata(&directory, encoding.item)?;
    let absent = absent_planes(series).filter(|_| missing.is_none());
    let nan = (absent.is_some() && encoding.item.is_float()).then(|| encoding.item.spare_marker());
    let on_absent_page =
        absent.filter(|_| nan.is_none() && !asked.is_unscaled).map(|it| it.in_file(path));
    description.warnings.extend(on_absent_page.iter().map(|it| it.message().to_owned()));
    let pieces = Pieces {
        file: file.clone(),
        pages: pages.clone(),
        listed: match &series.pages {
            Pages::Listed(listed) => listed.clone(),
            Pages::Following => vec![(0, series.first as u32)],
        },
        page_count: series.page_count(),
        form,
        encoding,
        fill: missing.clone().or(nan).unwrap_or(vec![0; encoding.item.size]),
        on_absent_page,
    };
    let data = data(series, pieces, open, &mut description)?;
    let mut array = Array::new(description, data);
    let names = unique_names(&series.axes);
    array.coordinates = coordinates(series, &names, &directory)?;
    let (mut attributes, bands) =
        (AttributeText::new(file.room), Bands::read(&directory, form.samples())?);
    let single = array.coordinates.iter().filter(|it| it.axis.is_none());
    let single = Vec::from_iter(single.map(|it| &*it.name));
    if single.contains(&PROJECTION) {
        attributes.text("grid_mapping", PROJECTION)?;
    }
    if !single.is_empty() {
        attributes.text("coordinates", &single.join(" "))?;
    }
    legend::write(&directory, &form, &mut attributes)?;
    bands.write(&mut attributes)?;
    array.notes.attributes = attributes.finish();
    let misfit = series.doubt.filter(|_| !asked.ignores_rest).map(|cause| {
        fault!(Format, "{cause}").hint(Setting::IgnoreRest, "reads the pages without that")
    });
    array.doubt =
        misfit.or(bands.doubt().filter(|_| !asked.is_unscaled)).map(|it| it.in_file(path));
    array.notes.dimension_names = Some(names);
    array.notes.is_categorical = form.photometric == legend::PALETTE;
    (array.notes.fill, array.notes.missing) = (missing.clone(), missing);
    Ok(array)
}

/// The error for reading a plane that OME describes and no page holds, if there is such a plane.
fn absent_planes(series: &Series) -> Option<Error> {
    let Pages::Listed(listed) = &series.pages else { return None };
    let count = series.page_count();
    let absent = count.checked_sub(listed.len()).filter(|&it| it > 0)?;
    let mut error =
        fault!(Format, "it lacks {absent} of its {count} planes, and has no marker for gaps");
    // A recording that was stopped early has its first planes.
    let across = series.axes[1..].iter().filter(|it| it.within_page.is_none());
    let step = product(&Vec::from_iter(across.map(|it| it.size)));
    let whole = listed.iter().zip(0..).take_while(|(it, nth)| it.0 == *nth).count() / step;
    if let (Some(name), 1..) = (&series.axes[0].name, whole) {
        error = error.hint_with(
            Setting::Slice,
            format_args!("{name}=:{whole}"),
            "takes a part that is whole",
        );
    }
    Some(error.hint(Setting::Unscaled, "reads those planes as 0"))
}

fn data(
    series: &Series,
    pieces: Pieces,
    open: &File,
    description: &mut Description,
) -> Result<Data> {
    pieces.check(open)?;
    let is_following = matches!(series.pages, Pages::Following) && pieces.page_count > 1;
    let is_complete = is_following || pieces.listed.len() == pieces.page_count;
    if let Some(start) = if is_complete { pieces.flat_start(open)? } else { None } {
        open.check_holds(start, description.data_bytes()).map_err(|it| it.within("its items"))?;
        description.offset = start;
        return Ok(Data::Flat(pieces.file.region.at(start)));
    }
    ensure!(
        !is_following,
        Format,
        "a stack with one directory is not supported unless it is plain"
    );
    ensure!(
        open.is_bigtiff || open.length <= 1 << 32,
        Format,
        "offsets that wrap around at 4 GiB are not supported"
    );
    description.codecs = pieces.encoding.names();
    let is_tiled = pieces.form.is_tiled;
    if description.codecs.is_empty() && !is_tiled {
        // Whoever would read it from its offset must know that it is not one run.
        description.codecs.push("strips".to_owned());
    }
    let is_huge = pieces.piece_bytes() as u64 > open.room.0 / STRIP_SHARE;
    if is_huge && !is_tiled && pieces.encoding.compressor.is_some() {
        open.room.check((pieces.encoding.row_bytes as u64).saturating_mul(4), "one of its rows")?;
        description.stored_bytes = pieces.stored_bytes()?;
        return Ok(Data::Sequential(Arc::new(pieces)));
    }
    let tiled = Tiled::new(pieces, &series.axes)?;
    let costs = tiled.costs();
    // A new store follows these, and strips would make poor chunks.
    description.chunks = is_tiled.then(|| costs.shape.clone());
    Ok(Data::Chunked(costs, Arc::new(tiled)))
}

/// Axes that would share a name have none.
fn unique_names(axes: &[Axis]) -> Vec<Option<String>> {
    let is_unique = |axis: &Axis| axes.iter().filter(|it| it.name == axis.name).count() == 1;
    axes.iter().map(|axis| axis.name.clone().filter(|_| is_unique(axis))).collect()
}

fn coordinates(
    series: &Series,
    names: &[Option<String>],
    directory: &Directory<'_>,
) -> Result<Vec<Coordinate>> {
    let (geo, mut all) = (Geo::read(directory)?, Vec::new());
    let grid = geo.as_ref().map(Geo::labels);
    for (nth, (axis, name)) in series.axes.iter().zip(names).enumerate() {
        let labels = match (&grid, axis.within_page) {
            (Some(grid), Some(it @ (ROWS | COLUMNS))) => {
                Some(grid.clone().map(|both| both[it - ROWS].clone()))
            }
            _ => axis.labels.clone().map(Ok),
        };
        if let Some((name, labels)) = name.clone().zip(labels) {
            let array = labels.and_then(|it| it.array(&name, Some(axis.size), directory.file.room));
            let array = array.map_err(|error| error.in_file(&directory.file.region.path));
            all.push(Coordinate { name, axis: Some(nth), array });
        }
    }
    if let Some(channel) = &series.channel {
        let array = channel.array("c", None, directory.file.room);
        all.push(Coordinate { name: "c".into(), axis: None, array });
    }
    let projection = geo.map(|geo| geo.projection()).transpose()?.flatten();
    all.extend(projection.map(|it| Coordinate {
        name: PROJECTION.into(),
        axis: None,
        array: Ok(it),
    }));
    Ok(all)
}

//! Opening a file: finding its series, and offering them as arrays.

use std::sync::Arc;

use super::array::{Asked, array};
use super::directory::File;
use super::ome_xml::Document;
use super::page::{Page, read_pages};
use super::series::Series;
use super::{imagej, ome, ome_xml, plain, shaped};
use crate::error::{Result, ensure};
use crate::format::array::{Array, Container, Contents};
use crate::format::listing::Listing;
use crate::format::room::Room;
use crate::io::Region;

const PREFIX: &str = "series_";

struct Tiff {
    file: File,
    asked: Asked,
    pages: Arc<Vec<Page>>,
    /// Each may be a reason why it cannot be read, which matters only if it is needed.
    series: Vec<Result<Series>>,
}

pub(in crate::format) fn open(
    (region, length): (Region, u64),
    (room, asked): (Room, Asked),
    pay: &dyn Fn(Listing) -> Result<()>,
) -> Result<Contents> {
    let (open, first) = File::open(region.opened()?, length, room)?;
    let pages = read_pages(&open, first, &|held_bytes| pay(Listing { held_bytes, arrays: 0 }))?;
    ensure!(pages.iter().any(|it| !it.form.is_empty()), Format, "this TIFF file holds no image");
    let mut series = find_series(&open, &pages, asked)?;
    let (file, pages) = (File { region, ..open.clone() }, Arc::new(pages));
    if series.len() == 1 {
        let array = array(&series.remove(0)?, &pages, [&file, &open], asked)?;
        // A palette may be long, and a join holds one for each input.
        let held_bytes = array.notes.attributes.as_ref().map_or(0, String::len);
        pay(Listing { held_bytes, arrays: 0 })?;
        return Ok(Contents::Nameless(vec![array]));
    }
    pay(Listing { held_bytes: 0, arrays: series.len() })?;
    Ok(Contents::Named(Arc::new(Tiff { file, asked, pages, series })))
}

/// The descriptions count in the order in which tifffile tries them.
fn find_series(file: &File, pages: &[Page], asked: Asked) -> Result<Vec<Result<Series>>> {
    let found = |all: Vec<Series>| {
        let checked = |mut series: Series| {
            let hides = series.doubt.is_none() && pages[series.first].has_other_images(file)?;
            series.doubt = series.doubt.or(hides.then_some("it has images in sub-directories"));
            Ok(series)
        };
        Ok(all.into_iter().map(checked).collect())
    };
    if let Some(all) = shaped::series(file, pages)? {
        return found(all);
    }
    let directory = file.directory(pages[0].directory)?;
    let descriptions = directory.descriptions()?;
    let is_shaped = descriptions.iter().any(|it| shaped::is_description(it));
    let mut doubt = is_shaped.then_some("the shape that it notes does not fit its pages");
    if let Some(text) = descriptions.iter().find(|it| ome_xml::is_description(it)) {
        let document = Document::parse(text).map_err(|error| error.within("its OME-XML"))?;
        let mut all = ome::series(&document, pages, &file.region.path);
        if document.is_binary_only {
            doubt = Some("its OME-XML lies in another file");
        } else if all.iter().all(Result::is_err) && ome::is_stale(&document, &pages[0]) {
            doubt = Some("its OME-XML does not fit its pages");
        } else if !all.is_empty() {
            // In OME-TIFF, sub-directories hold only the levels of a pyramid.
            let doubt = ome::leaves_pages_out(&all, pages)
                .then_some("it has pages that its OME-XML does not list");
            all.iter_mut().flatten().for_each(|it| it.doubt = doubt);
            return Ok(all);
        }
    }
    if let Some(text) = descriptions.iter().find(|it| imagej::is_description(it)) {
        match imagej::series(text, &directory, pages, asked.is_channel)? {
            Some(series) => return found(vec![series]),
            None => doubt = Some("its ImageJ description does not fit its pages"),
        }
    }
    let mut all = match pages {
        [only] => vec![Series::of_only(&directory, &only.form)],
        _ => plain::series(pages)?,
    };
    all.iter_mut().for_each(|it| it.doubt = doubt);
    found(all)
}

impl Container for Tiff {
    fn names(&self) -> Result<Vec<String>> {
        Ok((0..self.series.len()).map(|nth| format!("{PREFIX}{nth}")).collect())
    }

    fn array(&self, name: &str) -> Result<Option<Array>> {
        let nth = name.strip_prefix(PREFIX).and_then(|it| it.parse::<usize>().ok());
        let nth = nth.filter(|nth| name == format!("{PREFIX}{nth}"));
        let Some(series) = nth.and_then(|nth| self.series.get(nth)) else { return Ok(None) };
        let series = series.as_ref().map_err(Clone::clone)?;
        array(series, &self.pages, [&self.file, &self.file.opened()?], self.asked).map(Some)
    }
}

//! The images of an OME-TIFF as series.

use std::path::Path;

use super::coordinates::Labels;
use super::ome_xml::{Document, Folded, Image, Run};
use super::page::{COLUMNS, MAX_PAGES, Page, ROWS, product};
use super::series::{Axis, Pages, Series};
use crate::error::{Result, ensure, fault};
use crate::format::attributes::CHANNEL_COLOURS;
use crate::text::quote;

/// How many images may share each page.
const MAX_USES: usize = 4;
const LETTERS: [char; 3] = ['Z', 'C', 'T'];

/// Whether no image has the size of the first page, as when another program has cropped that.
pub(super) fn is_stale(document: &Document, first: &Page) -> bool {
    let stored = [ROWS, COLUMNS].map(|axis| Some(first.form.shape[axis]));
    let stated = |image: &Image| ["SizeY", "SizeX"].map(|it| image.pixels.count(it).ok().flatten());
    !document.images.is_empty() && document.images.iter().all(|image| stated(image) != stored)
}

/// Whether a page that is no smaller copy of another is in none of the images.
pub(super) fn leaves_pages_out(all: &[Result<Series>], pages: &[Page]) -> bool {
    let mut is_left = Vec::from_iter(pages.iter().map(|it| !it.is_reduced && !it.form.is_empty()));
    for series in all {
        // The pages of an image that cannot be read are not known.
        let Ok(Series { pages: Pages::Listed(listed), .. }) = series else { return false };
        listed.iter().for_each(|&(_, page)| is_left[page as usize] = false);
    }
    is_left.contains(&true)
}

/// One for each image that has pages, or the reason why it cannot be read.
pub(super) fn series(document: &Document, pages: &[Page], path: &Path) -> Vec<Result<Series>> {
    let mut files = document.images.iter().flat_map(|it| &it.runs).map(|run| &run.file);
    let names_one_file = files.next().is_some_and(|first| files.all(|other| other == first));
    let uses_left = pages.len() * MAX_USES;
    let mut file = Images { document, pages, path, names_one_file, uses_left };
    let stored = document.images.iter().filter(|image| !image.runs.is_empty());
    stored.map(|image| file.series(image).map_err(|error| error.within("its OME-XML"))).collect()
}

struct Images<'a> {
    document: &'a Document,
    pages: &'a [Page],
    path: &'a Path,
    /// That must then be this one, even if it has been renamed.
    names_one_file: bool,
    uses_left: usize,
}

impl Images<'_> {
    fn check_is_here(&self, run: &Run) -> Result<()> {
        let Some((uuid, name)) = &run.file else { return Ok(()) };
        let has_name = self.path.file_name().is_some_and(|it| it.eq_ignore_ascii_case(name));
        let is_here = has_name
            || match &self.document.uuid {
                Some(own) if !uuid.is_empty() => own == uuid,
                _ => self.names_one_file,
            };
        ensure!(
            is_here,
            Format,
            "planes of this image lie in {}, and an OME-TIFF of several files is not supported",
            quote(if name.is_empty() { uuid } else { name })
        );
        Ok(())
    }

    fn series(&mut self, image: &Image) -> Result<Series> {
        image.runs.iter().try_for_each(|run| self.check_is_here(run))?;
        let (pixels, first) = (&image.pixels, image.runs[0].page);
        let form = &*self.page(first)?.form.clone();
        let size = |letter: char| {
            let size = pixels.count(&format!("Size{letter}"))?.filter(|&size| size > 0);
            size.ok_or_else(|| fault!(Format, "Size{letter} is missing or 0"))
        };
        let (stated, stored) = ([size('Y')?, size('X')?], [form.shape[ROWS], form.shape[COLUMNS]]);
        ensure!(stated == stored, Format, "planes are {stated:?}, but page {first} is {stored:?}");
        // Each sample of a pixel counts as a channel.
        let sizes = [size('Z')?, size('C')?.div_ceil(form.samples().max(1)), size('T')?];
        let count = product(&sizes);
        ensure!(count <= MAX_PAGES, Limit, "{count} planes are past the limit of {MAX_PAGES}");
        let order = pixels.text("DimensionOrder").unwrap_or_default();
        let mut slowest_first = [0, 1, 2];
        slowest_first.sort_by_key(|&axis| std::cmp::Reverse(order.find(LETTERS[axis])));
        ensure!(
            order.len() == 5
                && order.starts_with("XY")
                && LETTERS.iter().all(|&it| order.contains(it)),
            Format,
            "{} is no DimensionOrder",
            quote(order)
        );
        let listed = self.listed(&image.runs, sizes, slowest_first)?;
        let axis = |axis: usize| Axis::across(["z", "c", "t"][axis], sizes[axis]);
        let across = slowest_first.map(axis).to_vec();
        let mut series = Series::new(across, (first, form), Pages::Listed(listed));
        for (name, key, usual) in [
            ("x", "PhysicalSizeX", "µm"),
            ("y", "PhysicalSizeY", "µm"),
            ("z", "PhysicalSizeZ", "µm"),
            ("t", "TimeIncrement", "s"),
        ] {
            let units = pixels.text(&format!("{key}Unit")).unwrap_or(usual);
            series.label(name, pixels.real(key).map(|step| Labels::spaced(step, 0.0, Some(units))));
        }
        let channels = Labels::Names(image.channel_names.clone(), colours(image));
        series.channel = (sizes[1] == 1 && channels.fit(1)).then(|| channels.clone());
        series.label("c", Some(channels));
        let folded = image.annotations.iter().find_map(|id| self.document.folded.get(id));
        folded.into_iter().flatten().take(LETTERS.len()).for_each(|it| unfold(&mut series, it));
        Ok(series)
    }

    fn page(&self, number: usize) -> Result<&Page> {
        let count = self.pages.len();
        let absent = || fault!(Format, "it names page {number}, but the file has only {count}");
        self.pages.get(number).ok_or_else(absent)
    }

    fn listed(
        &mut self,
        runs: &[Run],
        sizes: [usize; 3],
        slowest_first: [usize; 3],
    ) -> Result<Vec<(u32, u32)>> {
        let mut listed = Vec::new();
        for Run { page, count, first, .. } in runs {
            let is_inside = first.iter().zip(sizes).all(|(&index, size)| index < size);
            ensure!(is_inside, Format, "the plane at Z, C, T = {first:?} lies outside {sizes:?}");
            let place = slowest_first.iter().fold(0, |place, &it| place * sizes[it] + first[it]);
            let count = count.unwrap_or(self.pages.len()).min(product(&sizes) - place);
            self.page(page.saturating_add(count - 1))?;
            ensure!(count <= self.uses_left, Limit, "it uses its pages over {MAX_USES} times each");
            self.uses_left -= count;
            listed.extend((0..count).map(|nth| ((place + nth) as u32, (page + nth) as u32)));
        }
        // Where two runs have a plane, the later counts.
        listed.reverse();
        listed.sort_by_key(|&(place, _)| place);
        listed.dedup_by_key(|&mut (place, _)| place);
        Ok(listed)
    }
}

/// The attribute that gives each channel's colour after its name, and so stays true in any order.
fn colours(image: &Image) -> Vec<(&'static str, String)> {
    let channels = image.channel_names.iter().zip(&image.channel_colours);
    let line =
        |(name, colour): (&String, &Option<u32>)| Some(format!("{name}: {:06X}", (*colour)? >> 8));
    let lines = Vec::from_iter(channels.filter_map(line));
    Vec::from_iter((!lines.is_empty()).then(|| (CHANNEL_COLOURS, lines.join("\n"))))
}

/// Splits off the faster axis that is folded into one of OME's own.
fn unfold(series: &mut Series, Folded { along, name, size }: &Folded) {
    let outer = Some(along.to_ascii_lowercase().to_string());
    let fits =
        |it: &Axis| it.name == outer && it.within_page.is_none() && it.size.is_multiple_of(*size);
    let Some(place) = series.axes.iter().position(fits).filter(|_| *size > 1) else { return };
    let rest =
        Axis { size: series.axes[place].size / size, labels: None, ..series.axes[place].clone() };
    let inner = Axis::across(if name.is_empty() { "other" } else { name }, *size);
    series.axes.splice(place..=place, [rest, inner].into_iter().filter(|axis| axis.size > 1));
}

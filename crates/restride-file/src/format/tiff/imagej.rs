//! ImageJ's stacks, whose first page describes them in lines of `key=value`.

use super::coordinates::Labels;
use super::directory::{Directory, Tag};
use super::page::{PLANES, Page, SAMPLES, product};
use super::series::{Axis, Pages, Series};
use crate::error::Result;

const EXTRAS: Tag = Tag(50839, "IJMetadata");
const EXTRAS_SIZES: Tag = Tag(50838, "IJMetadataByteCounts");

pub(super) fn is_description(text: &str) -> bool {
    text.starts_with("ImageJ=") || text.starts_with("SCIFIO=")
}

struct Lines<'a>(&'a str);

impl Lines<'_> {
    fn text(&self, key: &str) -> Option<&str> {
        self.0.lines().find_map(|line| Some(line.strip_prefix(key)?.strip_prefix('=')?.trim()))
    }

    fn count(&self, key: &str) -> usize {
        self.text(key).and_then(|it| it.parse().ok()).unwrap_or(1)
    }

    fn real(&self, key: &str) -> Option<f64> {
        self.text(key)?.parse().ok()
    }

    /// Letters beyond ASCII are written as in Java's source.
    fn unit(&self, key: &str) -> Option<String> {
        let mut parts = self.text(key)?.split("\\u");
        let mut unit = parts.next()?.to_owned();
        for part in parts {
            let (code, rest) = part.split_at_checked(4)?;
            unit.push(char::from_u32(u32::from_str_radix(code, 16).ok()?)?);
            unit.push_str(rest);
        }
        Some(unit).filter(|it| !matches!(&**it, "" | "pixel" | "pixels"))
    }
}

/// `None` if the description does not fit the pages. A label that all of them share may be any
/// note, so it names a channel only if the user says that the file `is_channel`.
pub(super) fn series(
    description: &str,
    directory: &Directory<'_>,
    pages: &[Page],
    is_channel: bool,
) -> Result<Option<Series>> {
    let (lines, form) = (Lines(description), &*pages[0].form);
    let [frames, slices, mut channels, images] =
        ["frames", "slices", "channels", "images"].map(|key| lines.count(key));
    let has_channel_planes = channels > 1 && channels == form.shape[PLANES];
    if has_channel_planes || channels == form.shape[SAMPLES] && images == product(&[frames, slices])
    {
        channels = 1;
    }
    // The order names the fastest axis first.
    let is_order = |it: &String| it.len() == 3 && "czt".chars().all(|axis| it.contains(axis));
    let order = lines.text("order").map(str::to_lowercase).filter(is_order);
    let axis = |letter: char| match letter {
        'c' => Axis::across("c", channels),
        'z' => Axis::across("z", slices),
        _ => Axis::across("t", frames),
    };
    let mut across = Vec::from_iter(order.as_deref().unwrap_or("czt").chars().rev().map(axis));
    let mut count = product(&[frames, slices, channels]);
    if count == 1 {
        count = if pages.len() > 1 || has_channel_planes { pages.len() } else { images };
        across = vec![Axis::across("page", count)];
    }
    let found = if count == pages.len() && pages.iter().all(|it| it.form.shape == form.shape) {
        Pages::in_order(0..count)
    } else if count > 1 && pages.len() == 1 && pages[0].is_followed_by_more(directory.file)? {
        Pages::Following
    } else {
        return Ok(None);
    };
    let mut series = Series::new(across, (0, form), found);
    if has_channel_planes {
        let planes = series.axes.iter_mut().filter(|it| it.within_page == Some(PLANES));
        planes.for_each(|axis| axis.name = Some("c".to_owned()));
    }
    add_spacing(&mut series, &lines, directory)?;
    let labels = page_labels(directory)?;
    let shared =
        labels.first().filter(|&first| !first.is_empty() && labels.iter().all(|it| it == first));
    let shared = shared.filter(|_| is_channel && channels == 1 && !has_channel_planes);
    series.channel = shared.map(|name| Labels::Names(vec![name.clone()], Vec::new()));
    let names = channel_names(&series, labels);
    series.label("c", names.map(|names| Labels::Names(names, Vec::new())));
    Ok(Some(series))
}

fn add_spacing(series: &mut Series, lines: &Lines<'_>, directory: &Directory<'_>) -> Result<()> {
    let unit = lines.unit("unit");
    let width = |tag| Ok::<_, crate::Error>(directory.reals(tag, 1)?.pop().map(f64::recip));
    let [x, y] = [width(Tag(282, "XResolution"))?, width(Tag(283, "YResolution"))?]
        .map(|step| step.filter(|_| unit.is_some()));
    // ImageJ leaves out a spacing of 1.
    let z = lines.real("spacing").or(unit.as_ref().map(|_| 1.0));
    for (name, step) in [("x", x), ("y", y), ("z", z)] {
        let unit = lines.unit(&format!("{name}unit")).or(unit.clone());
        let origin = lines.real(&format!("{name}origin")).unwrap_or(0.0);
        series.label(name, step.map(|step| Labels::spaced(step, origin, unit.as_deref())));
    }
    let unit = lines.unit("tunit").filter(|it| it != "sec");
    let times = |step| Labels::spaced(step, 0.0, Some(unit.as_deref().unwrap_or("s")));
    series.label("t", lines.real("finterval").map(times));
    Ok(())
}

/// The extras are a list of types with their counts, and then that many blocks of each type.
fn page_labels(directory: &Directory<'_>) -> Result<Vec<String>> {
    const MAGIC: u64 = u32::from_be_bytes(*b"IJIJ") as u64;
    const LABELS: u64 = u32::from_be_bytes(*b"labl") as u64;
    let (file, sizes) = (directory.file, directory.integers(EXTRAS_SIZES, u64::MAX)?);
    let header = directory.bytes(EXTRAS, sizes.first().copied().unwrap_or(0))?;
    let words = Vec::from_iter(header.chunks_exact(4).map(|word| file.integer(word)));
    let Some((&MAGIC, types)) = words.split_first() else { return Ok(Vec::new()) };
    let types = types.as_chunks::<2>().0;
    let Some(nth) = types.iter().position(|it| it[0] == LABELS) else { return Ok(Vec::new()) };
    let first = 1 + types[..nth].iter().map(|it| it[1]).sum::<u64>();
    let blocks = first as usize..(first + types[nth][1]) as usize;
    // There is a label for each page, or else for each channel.
    let Some(lengths) = sizes.get(blocks.clone()) else { return Ok(Vec::new()) };
    let total = |sizes: &[u64]| sizes.iter().copied().fold(0, u64::saturating_add);
    let bytes = directory.bytes(EXTRAS, total(&sizes[..blocks.end]))?;
    let mut rest = bytes.get(total(&sizes[..blocks.start]) as usize..).unwrap_or_default();
    let label = |&length: &u64| {
        let units = rest.split_off(..length as usize)?.chunks_exact(2);
        let text =
            String::from_utf16_lossy(&Vec::from_iter(units.map(|it| file.integer(it) as u16)));
        // Further lines hold the headers of the file that the page came from.
        Some(text.lines().next().unwrap_or_default().to_owned())
    };
    Ok(lengths.iter().map_while(label).collect())
}

/// Labels name the channels if all the pages of each channel have the same.
fn channel_names(series: &Series, labels: Vec<String>) -> Option<Vec<String>> {
    let place = series.axes.iter().position(|it| it.name.as_deref() == Some("c"))?;
    let count = series.axes[place].size;
    if labels.len() == count {
        return Some(labels);
    }
    let faster = series.axes[place + 1..].iter().filter(|it| it.within_page.is_none());
    let step = product(&Vec::from_iter(faster.map(|axis| axis.size)));
    let is_like_first =
        |(nth, label): (usize, &String)| *label == labels[nth / step % count * step];
    (labels.len() == series.page_count() && labels.iter().enumerate().all(is_like_first))
        .then(|| labels.iter().step_by(step).take(count).cloned().collect())
}

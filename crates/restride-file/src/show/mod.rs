//! The values in a file, as text.

mod time;
mod value;

use std::path::Path;

use restride::{Layout, Slice};

use crate::description::RawFormat;
use crate::error::{Result, ensure};
use crate::input::Input;
use crate::progress::Watch;

/// Above this many items, long axes are abridged.
const MAX_UNABRIDGED: usize = 1000;
/// The indices shown at each end of an abridged axis.
const EDGE: usize = 3;
const LINE_WIDTH: usize = 75;
const MAX_ITEMS: usize = 1 << 19;
const MAX_BYTES: usize = 16 << 20;

/// The values that `slices` select from a file, as nested lists that are safe for a terminal.
///
/// As in NumPy, above 1,000 items only the first and last three of each long axis are shown. Only
/// those are read. It refuses to show more than 524,288 items, or 16 MiB of them.
///
/// ```
/// use restride::Slice;
/// use restride_file::{RawFormat, show};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("table.raw");
/// std::fs::write(&path, [1, 2, 3, 40, 50, 60])?;
/// let raw = RawFormat::new("uint8".parse()?, [2, 3]);
/// assert_eq!(show(&path, Some(&raw), &[])?, "[[ 1  2  3]\n [40 50 60]]");
/// assert_eq!(show(&path, Some(&raw), &[Slice::Index(-1), Slice::Index(0)])?, "40");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn show(path: impl AsRef<Path>, raw: Option<&RawFormat>, slices: &[Slice]) -> Result<String> {
    let (temp_dir, watch) = (std::env::temp_dir(), &mut Watch::nobody());
    let input = Input::open(path.as_ref(), raw, Some(&temp_dir), watch)?;
    let layout = input.description.layout().slice(slices)?;
    let structure = input.description.item_type().structure()?;
    let shown = Abridged::new(&layout)?;
    let (count, size) = (shown.count(), structure.size);
    ensure!(
        count <= MAX_ITEMS && count.saturating_mul(size) <= MAX_BYTES,
        Limit,
        "{count} items of {size} bytes are too much to show: the limits are {MAX_ITEMS} items and \
         {MAX_BYTES} bytes, so take a slice"
    );
    let region = input.into_region(&temp_dir, watch)?;
    let (mut item, mut room) = (Vec::new(), value::MAX_VALUES);
    let texts = shown.positions()?.into_iter().map(|position| {
        item.resize(size, 0);
        region.read((position * size) as u64, &mut item)?;
        value::text(&structure, &item, &mut room)
    });
    let texts = texts.collect::<Result<Vec<_>>>()?;
    let is_numeric = value::is_numeric(&structure);
    let width = texts.iter().map(String::len).max().filter(|_| is_numeric).unwrap_or(0);
    let mut lists = Lists { shown: &shown, width, text: String::new(), column: 0 };
    lists.write(0, &mut texts.iter());
    Ok(lists.text)
}

/// The part of an array that is shown.
struct Abridged<'a> {
    layout: &'a Layout,
    /// How many indices of each axis.
    kept: Vec<usize>,
}

impl<'a> Abridged<'a> {
    fn new(layout: &'a Layout) -> Result<Self> {
        let most = if layout.item_count()? > MAX_UNABRIDGED { 2 * EDGE } else { usize::MAX };
        Ok(Self { layout, kept: layout.shape().iter().map(|&size| size.min(most)).collect() })
    }

    fn count(&self) -> usize {
        if self.layout.is_empty() { 0 } else { self.kept.iter().product() }
    }

    fn skipped(&self, axis: usize) -> usize {
        self.layout.shape()[axis] - self.kept[axis]
    }

    /// Where the shown items lie, in C order.
    fn positions(&self) -> Result<Vec<usize>> {
        let mut positions = Vec::new();
        let Some(mut cursor) = Layout::c_order(&self.kept)?.first() else { return Ok(positions) };
        loop {
            let index = cursor.index().iter().enumerate();
            let index =
                index.map(|(axis, &at)| at + if at < EDGE { 0 } else { self.skipped(axis) });
            positions.push(self.layout.position(index.collect::<Vec<_>>())?);
            if !cursor.advance() {
                return Ok(positions);
            }
        }
    }
}

/// Lays out values as NumPy's `print` does.
struct Lists<'a> {
    shown: &'a Abridged<'a>,
    width: usize,
    text: String,
    column: usize,
}

impl Lists<'_> {
    fn write<'t>(&mut self, axis: usize, values: &mut impl Iterator<Item = &'t String>) {
        let rank = self.shown.kept.len();
        if rank == 0 || self.shown.layout.is_empty() {
            return self.push(values.next().map_or("[]", String::as_str));
        }
        self.push("[");
        for at in 0..self.shown.kept[axis] {
            if at == EDGE && self.shown.skipped(axis) > 0 {
                self.separate(axis, 3);
                self.push("...");
            }
            let word = (axis + 1 == rank).then(|| values.next()).flatten();
            let word = word.map(|word| " ".repeat(self.width.saturating_sub(word.len())) + word);
            if at > 0 {
                self.separate(axis, word.as_ref().map_or(0, |word| word.chars().count()));
            }
            match word {
                Some(word) => self.push(&word),
                None => self.write(axis + 1, values),
            }
        }
        self.push("]");
    }

    /// Goes on to the next entry of `axis`, which is `next` characters wide if it is a value.
    fn separate(&mut self, axis: usize, next: usize) {
        let rank = self.shown.kept.len();
        let inner = rank - 1 - axis;
        if inner == 0 && self.column + 1 + next + rank <= LINE_WIDTH {
            return self.push(" ");
        }
        self.text.push_str(&"\n".repeat(inner.max(1)));
        self.column = 0;
        self.push(&" ".repeat(axis + 1));
    }

    fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.column += text.chars().count();
    }
}

//! What the directories say about their pages.

use std::sync::Arc;

use super::directory::{Directory, File, Table, Tag};
use crate::error::{Result, ensure};

pub(super) const MAX_PAGES: usize = 4_000_000;
/// What a page takes in the list, while that grows, and in its series.
const PAGE_BYTES: usize = 128;
/// What it takes beside that if it is unlike the page before, and so may begin a series.
const FORM_BYTES: usize = 512;
/// Pages are paid for in steps of this size.
const PAYMENT_BYTES: usize = 1 << 20;

/// The axes of a page, from the slowest.
pub(super) const AXES: [&str; 5] = ["s", "z", "y", "x", "s"];
pub(super) const PLANES: usize = 0;
pub(super) const DEPTH: usize = 1;
pub(super) const ROWS: usize = 2;
pub(super) const COLUMNS: usize = 3;
pub(super) const SAMPLES: usize = 4;

/// How a page is stored, by the numbers of its tags. They are not checked until it is needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Form {
    /// The size of each of [`AXES`].
    pub(super) shape: [usize; 5],
    /// The same for one piece.
    pub(super) piece: [usize; 5],
    pub(super) is_tiled: bool,
    /// The bits of a sample and its format, unless the samples differ in them.
    pub(super) sample: Option<(u64, u64)>,
    pub(super) compression: u32,
    pub(super) predictor: u32,
    pub(super) photometric: u32,
    pub(super) has_reversed_bits: bool,
    pub(super) is_subsampled: bool,
}

#[derive(Clone)]
pub(super) struct Page {
    /// The position of its directory.
    pub(super) directory: u64,
    pub(super) form: Arc<Form>,
    pub(super) offsets: Option<Table>,
    pub(super) byte_counts: Option<Table>,
    /// Whether it says that it is a smaller copy of another.
    pub(super) is_reduced: bool,
}

impl Form {
    fn read(directory: &Directory<'_>) -> Result<Self> {
        /// Samples past this many are taken to be like the first.
        const COMPARED: usize = 16;
        const YCBCR: u32 = 6;
        let number = |tag, usual| Ok::<_, crate::Error>(directory.integer(tag)?.unwrap_or(usual));
        let size = |tag, usual| number(tag, usual).map(|it| it as usize);
        let samples = size(Tag(277, "SamplesPerPixel"), 1)?;
        let is_planar = number(Tag(284, "PlanarConfiguration"), 1)? == 2;
        let (planes, beside) = if is_planar { (samples, 1) } else { (1, samples) };
        let (rows, columns) = (size(Tag(257, "ImageLength"), 0)?, size(Tag(256, "ImageWidth"), 0)?);
        let tile_columns = size(Tag(322, "TileWidth"), 0)?;
        let piece = if tile_columns > 0 {
            let depth = size(Tag(32998, "TileDepth"), 1)?;
            [1, depth, size(Tag(323, "TileLength"), 0)?, tile_columns, beside]
        } else {
            let stated = directory.integers(Tag(278, "RowsPerStrip"), 1)?.pop();
            let stated = stated.filter(|&it| it > 0).unwrap_or(u64::MAX);
            [1, 1, stated.min(rows as u64) as usize, columns, beside]
        };
        let common = |tag| {
            let all = directory.integers(tag, samples.min(COMPARED) as u64)?;
            let first = all.first().copied().unwrap_or(1);
            Ok::<_, crate::Error>(all.iter().all(|&it| it == first).then_some(first))
        };
        let photometric = number(Tag(262, "PhotometricInterpretation"), 0)?;
        Ok(Self {
            shape: [planes, size(Tag(32997, "ImageDepth"), 1)?, rows, columns, beside],
            piece,
            is_tiled: tile_columns > 0,
            sample: common(Tag(258, "BitsPerSample"))?.zip(common(Tag(339, "SampleFormat"))?),
            compression: number(Tag(259, "Compression"), 1)?,
            predictor: number(Tag(317, "Predictor"), 1)?,
            photometric,
            has_reversed_bits: number(Tag(266, "FillOrder"), 1)? == 2,
            is_subsampled: photometric == YCBCR
                && samples > 1
                && directory.integers(Tag(530, "YCbCrSubSampling"), 2)? != [1, 1],
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    pub(super) fn samples(&self) -> usize {
        self.shape[PLANES] * self.shape[SAMPLES]
    }

    /// How many pieces lie along each axis.
    pub(super) fn grid(&self) -> [usize; 5] {
        std::array::from_fn(|axis| self.shape[axis].div_ceil(self.piece[axis].max(1)))
    }

    /// The axes that an array of such pages has: rows, columns, and those longer than 1.
    pub(super) fn axes(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..AXES.len()).filter(|&axis| self.shape[axis] > 1 || matches!(axis, ROWS | COLUMNS))
    }
}

fn is_reduced(directory: &Directory<'_>) -> Result<bool> {
    Ok(directory.integer(Tag(254, "NewSubfileType"))?.unwrap_or(0) & 1 == 1
        || directory.integer(Tag(255, "SubfileType"))? == Some(2))
}

impl Page {
    /// Whether one of its sub-directories has an image that is no smaller copy, as in a camera's raw
    /// file, whose page is only the thumbnail.
    pub(super) fn has_other_images(&self, file: &File) -> Result<bool> {
        /// No pyramid has more levels.
        const MOST: u64 = 64;
        let positions = file.directory(self.directory)?.integers(Tag(330, "SubIFDs"), MOST)?;
        let is_other = |position: u64| {
            let directory = file.directory(position)?;
            Result::<bool>::Ok(!is_reduced(&directory)? && !Form::read(&directory)?.is_empty())
        };
        Ok(positions.into_iter().any(|it| it != 0 && is_other(it).unwrap_or(true)))
    }

    /// Whether the file goes on after its last piece, and not with its directory. That tells a stack
    /// with one directory from one page that was cut out of a stack, and kept the description.
    pub(super) fn is_followed_by_more(&self, file: &File) -> Result<bool> {
        /// Writers pad a file by less than this.
        const PADDING: u64 = 16;
        let last = |table: Option<Table>| match table {
            Some(it) => Ok(file.look_up(it, u64::from(it.count) - 1..it.count.into())?[0]),
            None => Result::<u64>::Ok(0),
        };
        let end = last(self.offsets)?.saturating_add(last(self.byte_counts)?);
        let is_followed = self.directory < end && end.saturating_add(PADDING) <= file.length;
        Ok(self.form.compression == 1 && is_followed)
    }
}

/// The product, or the largest number if that is less.
pub(super) fn product(sizes: &[usize]) -> usize {
    sizes.iter().fold(1, |product: usize, &size| product.saturating_mul(size))
}

/// Follows the chain of directories from the `first`, and has their memory paid for.
pub(super) fn read_pages(
    file: &File,
    first: u64,
    pay: &dyn Fn(usize) -> Result<()>,
) -> Result<Vec<Page>> {
    let (mut pages, mut position) = (Vec::<Page>::new(), first);
    let (mut count, mut bytes_read, mut landmark) = (0_usize, 0, 0);
    let (mut owed, mut is_refused) = (0, false);
    while position != 0 {
        // A loop soon passes a landmark that moves ever more seldom.
        ensure!(
            position != landmark && bytes_read <= file.length,
            Format,
            "the directory at byte {position} is part of a loop, or overlaps another"
        );
        count += 1;
        if count.is_power_of_two() {
            landmark = position;
        }
        ensure!(count <= MAX_PAGES, Limit, "it has more pages than the limit of {MAX_PAGES}");
        let directory = file.directory(position)?;
        let form = Form::read(&directory)?;
        let same = pages.last().map(|last| last.form.clone()).filter(|last| **last == form);
        owed += PAGE_BYTES + if same.is_some() { 0 } else { FORM_BYTES };
        if owed >= PAYMENT_BYTES {
            is_refused |= pay(std::mem::take(&mut owed)).is_err();
        }
        // The rest are only counted, so that the refusal names a budget for them all.
        if is_refused {
            pages.clear();
        }
        // Some writers list tiles under the tags of strips.
        let either = |tiles, strips| {
            directory
                .table(tiles)
                .transpose()
                .or_else(|| directory.table(strips).transpose())
                .transpose()
        };
        pages.push(Page {
            directory: position,
            form: same.unwrap_or_else(|| form.into()),
            offsets: either(Tag(324, "TileOffsets"), Tag(273, "StripOffsets"))?,
            byte_counts: either(Tag(325, "TileByteCounts"), Tag(279, "StripByteCounts"))?,
            is_reduced: is_reduced(&directory)?,
        });
        (position, bytes_read) = (directory.next, bytes_read + directory.size());
    }
    // What each input of a join is charged covers its first page.
    if count > 1 {
        pay(owed)?;
    }
    Ok(pages)
}

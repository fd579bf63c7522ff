//! What a file holds, and where.

use std::fmt;

use restride::{Layout, Order};

use crate::error::{Result, ensure};
use crate::format_name::Format;
use crate::item_type::ItemType;
use crate::text::{escape, tuple};

/// The array in a file, from an [`Inspection`](crate::Inspection) or a finished
/// [`Conversion`](crate::Conversion). It prints as one line.
///
/// ```
/// # use restride_file::{RawFormat, Inspection};
/// # let file = tempfile::NamedTempFile::new()?;
/// std::fs::write(&file, [0; 12])?;
/// let raw = RawFormat::new("uint16".parse()?, [2, 3]);
/// assert_eq!(Inspection::new(&file).raw(raw).describe()?.to_string(), "(2, 3) uint16, C order, raw, 12 B");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    pub(crate) format: Format,
    item_type: ItemType,
    layout: Layout,
    order: Order,
    pub(crate) offset: u64,
    data_bytes: u64,
    pub(crate) name: Option<String>,
    pub(crate) chunks: Option<Vec<usize>>,
    pub(crate) shards: Option<Vec<usize>>,
    pub(crate) codecs: Vec<String>,
    pub(crate) stored_bytes: Option<u64>,
    pub(crate) warnings: Vec<String>,
    /// Only where someone is to read it, and there is something to say.
    pub(crate) meaning: Option<Box<Annotation>>,
}

/// What an array's axes and numbers stand for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Annotation {
    pub(crate) dims: Vec<Option<String>>,
    /// The bits of the scale and the offset.
    pub(crate) packing: Option<[u64; 2]>,
    pub(crate) markers: Vec<String>,
    pub(crate) units: Option<String>,
    pub(crate) range: Option<[String; 2]>,
    pub(crate) coordinates: Vec<Description>,
    /// A dimension, the bits of its step, and the unit.
    pub(crate) spacing: Vec<(String, u64, String)>,
    pub(crate) orientation: Option<String>,
}

impl Description {
    pub(crate) fn new(
        format: Format,
        item_type: ItemType,
        shape: &[usize],
        order: Order,
        offset: u64,
    ) -> Result<Self> {
        let size = item_type.size() as u64;
        let data_bytes =
            shape.iter().fold(size, |bytes, &count| bytes.saturating_mul(count as u64));
        ensure!(
            data_bytes.saturating_add(offset) <= isize::MAX as u64,
            Limit,
            "shape {} of {size}-byte items from byte {offset} overflows the limit of {} bytes",
            tuple(shape),
            isize::MAX
        );
        let layout = Layout::dense(shape, order)?;
        Ok(Self {
            format,
            item_type,
            layout,
            order,
            offset,
            data_bytes,
            name: None,
            chunks: None,
            shards: None,
            codecs: Vec::new(),
            stored_bytes: None,
            warnings: Vec::new(),
            meaning: None,
        })
    }

    /// How the array is stored.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The type of the items.
    pub fn item_type(&self) -> &ItemType {
        &self.item_type
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The order in which the items are stored.
    pub fn order(&self) -> Order {
        self.order
    }

    /// The number of bytes before the first item, in a file that is not chunked or compressed.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The number of bytes that the items take.
    pub fn data_bytes(&self) -> u64 {
        self.data_bytes
    }

    /// The array's name, in a file that can hold several. It is not escaped.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The shape of a chunk, which is a box that is compressed by itself.
    pub fn chunks(&self) -> Option<&[usize]> {
        self.chunks.as_deref()
    }

    /// The shape of a shard, which is a box of chunks that are stored in one file.
    pub fn shards(&self) -> Option<&[usize]> {
        self.shards.as_deref()
    }

    /// What was done to the items to store them, in that order, such as `zstd`.
    pub fn codecs(&self) -> &[String] {
        &self.codecs
    }

    /// The bytes that the items take as they are stored. For a Zarr store that means visiting every
    /// file, which only [`Inspection::arrays`](crate::Inspection::arrays) does.
    pub fn stored_bytes(&self) -> Option<u64> {
        let is_plain = self.codecs.is_empty() && self.chunks.is_none();
        self.stored_bytes.or(is_plain.then_some(self.data_bytes))
    }

    /// The name of each axis that has one. It is empty if none has. Names are not escaped.
    pub fn dims(&self) -> &[Option<String>] {
        self.meaning.as_ref().map_or(&[], |it| &it.dims)
    }

    /// The scale and the offset that turn its stored numbers into values, if it is packed.
    pub fn packing(&self) -> Option<(f64, f64)> {
        self.meaning.as_ref()?.packing.map(|bits| bits.map(f64::from_bits).into())
    }

    /// The stored numbers that mark gaps in the data, as text. A NaN always does, and is not listed.
    pub fn gap_markers(&self) -> &[String] {
        self.meaning.as_ref().map_or(&[], |it| &it.markers)
    }

    /// The units of its values, as its attributes have them. They are not escaped.
    pub fn units(&self) -> Option<&str> {
        self.meaning.as_ref()?.units.as_deref()
    }

    /// The first and the last value of a coordinate that an [`Inspection`](crate::Inspection) has
    /// looked at, as numbers, dates or labels. They are not escaped.
    pub fn range(&self) -> Option<(&str, &str)> {
        self.meaning.as_ref()?.range.as_ref().map(|[first, last]| (&**first, &**last))
    }

    /// The coordinates that an [`Inspection`](crate::Inspection) has found with it and that are no
    /// arrays of the file, such as the positions and the channels of an image.
    pub fn coordinates(&self) -> &[Self] {
        self.meaning.as_ref().map_or(&[], |it| &it.coordinates)
    }

    /// For a level of an OME-Zarr image or for a scan, each dimension in space or time with its step
    /// and its unit, which may be empty. They are not escaped.
    pub fn spacing(&self) -> impl Iterator<Item = (&str, f64, &str)> {
        let all = self.meaning.iter().flat_map(|it| &it.spacing);
        all.map(|(name, step, unit)| (&**name, f64::from_bits(*step), &**unit))
    }

    /// The ways that the axes of a scan point most nearly, as [`Step::Orient`](crate::Step::Orient)
    /// spells them.
    pub fn orientation(&self) -> Option<&str> {
        self.meaning.as_ref()?.orientation.as_deref()
    }

    /// What a person should be told, such as that more data follows the array. A conversion has no
    /// warnings: it refuses instead.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The same, for items of so many `bits` that lie end to end. They must fill their last byte.
    pub(crate) fn packed(mut self, bits: u64) -> Option<Self> {
        let all = self.data_bytes.checked_mul(bits).filter(|all| all % 8 == 0)?;
        self.data_bytes = all / 8;
        Some(self)
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The offset just past the last item.
    pub(crate) fn end(&self) -> u64 {
        self.offset + self.data_bytes
    }

    /// Checks that a file of `length` bytes holds all the items.
    pub(crate) fn check_length(&self, length: u64) -> Result<()> {
        let offset = self.offset;
        ensure!(offset <= length, Format, "offset {offset} is past the end of {length} bytes");
        ensure!(length >= self.end(), Format, "{}", self.misfit(length));
        Ok(())
    }

    /// Says that the items do not reach exactly to the end of a file of `length` bytes.
    pub(crate) fn misfit(&self, length: u64) -> String {
        format!(
            "shape {} of {}-byte items needs {} bytes, but there are {}{}",
            tuple(self.shape()),
            self.item_type.size(),
            self.data_bytes,
            length.saturating_sub(self.offset),
            self.after_offset()
        )
    }

    pub(crate) fn after_offset(&self) -> String {
        match (self.format, self.offset) {
            (Format::Raw, 0) => String::new(),
            (Format::Raw, offset) => format!(" after offset {offset}"),
            _ => " after the header: the file is truncated".to_owned(),
        }
    }
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(name) = self.name() {
            write!(f, "{}: ", escape(name))?;
        }
        let axis = |(axis, size): (usize, &usize)| match self.dims().get(axis) {
            Some(Some(name)) => format!("{}={size}", escape(name)),
            _ => size.to_string(),
        };
        let shape = tuple(&Vec::from_iter(self.shape().iter().enumerate().map(axis)));
        let shape = if self.dims().is_empty() { shape } else { shape.replace(",)", ")") };
        let size = crate::text::bytes(self.data_bytes);
        let items = self.item_type.briefly();
        write!(f, "{shape} {items}")?;
        match self.range() {
            Some((only, _)) if self.shape().is_empty() => write!(f, ", {}", escape(only))?,
            Some((first, last)) => write!(f, ", from {} to {}", escape(first), escape(last))?,
            None => {}
        }
        self.units().map(|units| write!(f, ", in {}", escape(units))).transpose()?;
        if let Some((scale, offset)) = self.packing() {
            write!(f, ", packed with scale {scale} and offset {offset}")?;
        }
        if !self.gap_markers().is_empty() {
            write!(f, ", gaps marked {}", self.gap_markers().join(" or "))?;
        }
        write!(f, ", {:?} order, {}, {size}", self.order, self.format)?;
        for (noun, sizes) in [("chunks", self.chunks()), ("shards", self.shards())] {
            sizes.map(|sizes| write!(f, ", {noun} {}", tuple(sizes))).transpose()?;
        }
        self.codecs.iter().try_for_each(|codec| write!(f, ", {codec}"))
    }
}

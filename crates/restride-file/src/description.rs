//! What a file holds, and where.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use restride::{Layout, Order};

use crate::error::{Error, Result, ensure, fault};
use crate::item_type::ItemType;
use crate::text::{quote, tuple};

/// How an array is stored. It parses from `npy` or `raw`, and prints so.
///
/// ```
/// assert_eq!("NPY".parse::<restride_file::Format>()?.to_string(), "npy");
/// # Ok::<(), restride_file::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// NumPy's format: a header, then the items.
    Npy,
    /// The items alone.
    Raw,
}

impl Format {
    pub(crate) fn of_extension(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "npy" => Some(Self::Npy),
            "raw" | "bin" | "dat" => Some(Self::Raw),
            _ => None,
        }
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().trim_start_matches('.').to_ascii_lowercase().as_str() {
            "npy" => Ok(Self::Npy),
            "raw" => Ok(Self::Raw),
            _ => Err(fault!(Argument, "the format is npy or raw, not {}", quote(text))),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Npy => "npy",
            Self::Raw => "raw",
        })
    }
}

/// How to read a file that does not describe itself. The items must reach exactly to its end.
///
/// ```
/// use restride::Order;
/// use restride_file::RawFormat;
///
/// let scan = RawFormat::new("<i2".parse()?, [128, 96, 24, -1]).offset(416).order(Order::Fortran);
/// # Ok::<(), restride_file::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RawFormat {
    item_type: ItemType,
    shape: Vec<isize>,
    offset: u64,
    order: Order,
}

impl RawFormat {
    /// Items in C order from the first byte. One size may be -1, for as many as the file holds.
    ///
    /// ```
    /// # use restride_file::{RawFormat, describe};
    /// # let file = tempfile::NamedTempFile::new()?;
    /// std::fs::write(&file, [0; 12])?;
    /// let raw = RawFormat::new("uint16".parse()?, [-1, 3]);
    /// assert_eq!(describe(&file, Some(&raw))?.shape(), [2, 3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn new(item_type: ItemType, shape: impl Into<Vec<isize>>) -> Self {
        Self { item_type, shape: shape.into(), offset: 0, order: Order::C }
    }

    /// Skips this many bytes first.
    ///
    /// ```
    /// # use restride_file::{RawFormat, describe};
    /// # let file = tempfile::NamedTempFile::new()?;
    /// std::fs::write(&file, [0; 12])?;
    /// let raw = RawFormat::new("uint16".parse()?, [-1]).offset(4);
    /// assert_eq!(describe(&file, Some(&raw))?.shape(), [4]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn offset(self, offset: u64) -> Self {
        Self { offset, ..self }
    }

    /// The order in which the items are stored.
    ///
    /// ```
    /// # use restride_file::{RawFormat, describe};
    /// # let file = tempfile::NamedTempFile::new()?;
    /// std::fs::write(&file, [0; 12])?;
    /// # use restride::Order;
    /// let raw = RawFormat::new("uint16".parse()?, [2, 3]).order(Order::Fortran);
    /// assert_eq!(describe(&file, Some(&raw))?.order(), Order::Fortran);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn order(self, order: Order) -> Self {
        Self { order, ..self }
    }

    /// Whether the shape depends on the file's length.
    pub(crate) fn is_open(&self) -> bool {
        self.shape.contains(&-1)
    }

    /// The description with 1 for an open size.
    pub(crate) fn closed(&self) -> Result<Description> {
        let asked = tuple(&self.shape);
        let negative: Vec<_> = self.shape.iter().filter(|size| size.is_negative()).collect();
        ensure!(
            matches!(negative[..], [] | [-1]),
            Argument,
            "shape {asked} may have one size of -1, and no other below 0"
        );
        let closed =
            self.with_shape(self.shape.iter().map(|size| size.unsigned_abs()).collect())?;
        ensure!(
            !self.is_open() || closed.data_bytes > 0,
            Argument,
            "a size of 0 leaves the -1 in shape {asked} open"
        );
        Ok(closed)
    }

    /// The description of a file of `length` bytes.
    pub(crate) fn fitted(&self, length: u64) -> Result<Description> {
        let closed = self.closed()?;
        if !self.is_open() {
            return closed.check_length(length).map(|()| closed);
        }
        let (offset, unit) = (self.offset, closed.data_bytes);
        ensure!(offset <= length, Format, "offset {offset} is past the end of {length} bytes");
        let data = length - offset;
        ensure!(
            data.is_multiple_of(unit),
            Format,
            "shape {} of {} needs a multiple of {unit} bytes, but there are {data}{}",
            tuple(&self.shape),
            self.item_type,
            closed.after_offset()
        );
        let item_count = usize::try_from(data / self.item_type.size() as u64).unwrap_or(usize::MAX);
        self.with_shape(restride::resolve_shape(&self.shape, item_count)?)
    }

    fn with_shape(&self, shape: Vec<usize>) -> Result<Description> {
        Description::new(Format::Raw, self.item_type.clone(), &shape, self.order, self.offset)
    }
}

/// The array in a file, from [`describe`](crate::describe) or a finished
/// [`Conversion`](crate::Conversion). It prints as one line.
///
/// ```
/// # use restride_file::{RawFormat, describe};
/// # let file = tempfile::NamedTempFile::new()?;
/// std::fs::write(&file, [0; 12])?;
/// let raw = RawFormat::new("uint16".parse()?, [2, 3]);
/// assert_eq!(describe(&file, Some(&raw))?.to_string(), "(2, 3) uint16, C order, raw, 12 B");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    format: Format,
    item_type: ItemType,
    layout: Layout,
    order: Order,
    offset: u64,
    data_bytes: u64,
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
        Ok(Self { format, item_type, layout, order, offset, data_bytes })
    }

    /// How the array is stored.
    ///
    /// ```
    /// # use restride_file::{Format, RawFormat, describe};
    /// # let file = tempfile::NamedTempFile::new()?;
    /// std::fs::write(&file, [0; 12])?;
    /// let raw = RawFormat::new("uint16".parse()?, [6]);
    /// assert_eq!(describe(&file, Some(&raw))?.format(), Format::Raw);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn format(&self) -> Format {
        self.format
    }

    /// The type of the items.
    ///
    /// ```
    /// # use restride_file::{RawFormat, describe};
    /// # let file = tempfile::NamedTempFile::new()?;
    /// std::fs::write(&file, [0; 12])?;
    /// let raw = RawFormat::new("uint16".parse()?, [6]);
    /// assert_eq!(describe(&file, Some(&raw))?.item_type().size(), 2);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn item_type(&self) -> &ItemType {
        &self.item_type
    }

    /// The size of each axis.
    ///
    /// ```
    /// # use restride_file::{RawFormat, describe};
    /// # let file = tempfile::NamedTempFile::new()?;
    /// std::fs::write(&file, [0; 12])?;
    /// let raw = RawFormat::new("uint16".parse()?, [2, -1]);
    /// assert_eq!(describe(&file, Some(&raw))?.shape(), [2, 3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The order in which the items are stored.
    ///
    /// ```
    /// # use restride_file::{RawFormat, describe};
    /// # let file = tempfile::NamedTempFile::new()?;
    /// std::fs::write(&file, [0; 12])?;
    /// let raw = RawFormat::new("uint16".parse()?, [2, 3]);
    /// assert_eq!(describe(&file, Some(&raw))?.order(), restride::Order::C);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn order(&self) -> Order {
        self.order
    }

    /// The number of bytes before the first item.
    ///
    /// ```
    /// # use restride_file::{RawFormat, describe};
    /// # let file = tempfile::NamedTempFile::new()?;
    /// std::fs::write(&file, [0; 12])?;
    /// let raw = RawFormat::new("uint16".parse()?, [-1]).offset(4);
    /// assert_eq!(describe(&file, Some(&raw))?.offset(), 4);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The number of bytes that the items take.
    ///
    /// ```
    /// # use restride_file::{RawFormat, describe};
    /// # let file = tempfile::NamedTempFile::new()?;
    /// std::fs::write(&file, [0; 12])?;
    /// let raw = RawFormat::new("uint16".parse()?, [-1]).offset(4);
    /// assert_eq!(describe(&file, Some(&raw))?.data_bytes(), 8);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn data_bytes(&self) -> u64 {
        self.data_bytes
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The offset just past the last item.
    pub(crate) fn end(&self) -> u64 {
        self.offset + self.data_bytes
    }

    /// As in NumPy, anything may follow the array in a `.npy` file. In a raw file, bytes left over
    /// are the only sign of a wrong shape.
    pub(crate) fn check_length(&self, length: u64) -> Result<()> {
        let offset = self.offset;
        ensure!(offset <= length, Format, "offset {offset} is past the end of {length} bytes");
        ensure!(
            length == self.end() || (length > self.end() && self.format == Format::Npy),
            Format,
            "shape {} of {}-byte items needs {} bytes, but there are {}{}",
            tuple(self.shape()),
            self.item_type.size(),
            self.data_bytes,
            length - offset,
            self.after_offset()
        );
        Ok(())
    }

    fn after_offset(&self) -> String {
        match (self.format, self.offset) {
            (Format::Npy, _) => " after the header: the file is truncated".to_owned(),
            (Format::Raw, 0) => String::new(),
            (Format::Raw, offset) => format!(" after offset {offset}"),
        }
    }
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shape, size) = (tuple(self.shape()), crate::text::bytes(self.data_bytes));
        // The fields of a record can take megabytes.
        let items = match self.item_type.literal().len() {
            ..200 => self.item_type.to_string(),
            _ => format!("records of {} bytes", self.item_type.size()),
        };
        write!(f, "{shape} {items}, {:?} order, {}, {size}", self.order, self.format)
    }
}

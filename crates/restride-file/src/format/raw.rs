//! Files that hold nothing but items.

use restride::Order;

use crate::description::Description;
use crate::error::{Error, Result, ensure, fault};
use crate::format_name::Format;
use crate::hint::Setting;
use crate::item_type::ItemType;
use crate::text::tuple;

/// Adds the way out for a file that goes on after its items.
pub(super) fn with_rest(error: Error) -> Error {
    error.hint(Setting::IgnoreRest, "ignores the rest, if the shape is right")
}

/// How to read a file that does not describe itself. The items must reach exactly to its end,
/// unless [`Conversion::ignore_rest`](crate::Conversion::ignore_rest) says otherwise.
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
    pub(crate) ignores_rest: bool,
}

impl RawFormat {
    /// Items in C order from the first byte. One size may be -1, for as many as the file holds.
    ///
    /// ```
    /// # use restride_file::{RawFormat, Inspection};
    /// # let file = tempfile::NamedTempFile::new()?;
    /// std::fs::write(&file, [0; 12])?;
    /// let raw = RawFormat::new("uint16".parse()?, [-1, 3]);
    /// assert_eq!(Inspection::new(&file).raw(raw).describe()?.shape(), [2, 3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn new(item_type: ItemType, shape: impl Into<Vec<isize>>) -> Self {
        Self { item_type, shape: shape.into(), offset: 0, order: Order::C, ignores_rest: false }
    }

    /// Skips this many bytes first.
    ///
    /// ```
    /// # use restride_file::{RawFormat, Inspection};
    /// # let file = tempfile::NamedTempFile::new()?;
    /// std::fs::write(&file, [0; 12])?;
    /// let raw = RawFormat::new("uint16".parse()?, [-1]).offset(4);
    /// assert_eq!(Inspection::new(&file).raw(raw).describe()?.shape(), [4]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn offset(self, offset: u64) -> Self {
        Self { offset, ..self }
    }

    /// The order in which the items are stored.
    ///
    /// ```
    /// # use restride_file::{RawFormat, Inspection};
    /// # let file = tempfile::NamedTempFile::new()?;
    /// std::fs::write(&file, [0; 12])?;
    /// # use restride::Order;
    /// let raw = RawFormat::new("uint16".parse()?, [2, 3]).order(Order::Fortran);
    /// assert_eq!(Inspection::new(&file).raw(raw).describe()?.order(), Order::Fortran);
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
            !self.is_open() || closed.data_bytes() > 0,
            Argument,
            "a size of 0 leaves the -1 in shape {asked} open"
        );
        Ok(closed)
    }

    /// The description of a file of `length` bytes.
    pub(crate) fn fitted(&self, length: u64) -> Result<Description> {
        let closed = self.closed()?;
        if !self.is_open() {
            closed.check_length(length)?;
            // Bytes left over are the only sign of a wrong shape.
            if length != closed.end() && !self.ignores_rest {
                return Err(with_rest(fault!(Format, "{}", closed.misfit(length))));
            }
            return Ok(closed);
        }
        let (offset, unit) = (self.offset, closed.data_bytes());
        ensure!(offset <= length, Format, "offset {offset} is past the end of {length} bytes");
        let data = length - offset;
        if !data.is_multiple_of(unit) && !self.ignores_rest {
            return Err(with_rest(fault!(
                Format,
                "shape {} of {} needs a multiple of {unit} bytes, but there are {data}{}",
                tuple(&self.shape),
                self.item_type,
                closed.after_offset()
            )));
        }
        let data = data / unit * unit;
        let item_count = usize::try_from(data / self.item_type.size() as u64).unwrap_or(usize::MAX);
        self.with_shape(restride::internal::resolve_shape(&self.shape, item_count)?)
    }

    fn with_shape(&self, shape: Vec<usize>) -> Result<Description> {
        Description::new(Format::Raw, self.item_type.clone(), &shape, self.order, self.offset)
    }
}

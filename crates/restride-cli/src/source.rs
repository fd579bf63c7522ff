//! The options that say how to read a source.

use std::path::Path;

use clap::Args;
use restride::Order;
use restride_file::internal::parse;
use restride_file::{Conversion, Inspection, ItemType, RawFormat};

/// Under another name, clap takes a list for one value and not for a repeated option.
pub(crate) type List<T> = Vec<T>;

pub(crate) const SOURCE: &str =
    "A file, a Zarr store, a checkpoint's folder, or - for standard input";

#[derive(Args)]
pub(crate) struct SourceOptions {
    /// Take one array of the file by itself
    #[arg(long, value_name = "NAME")]
    array: Option<String>,

    /// Name the axes of a single array: t,y,x
    #[arg(long, value_name = "NAMES", value_parser = parse::names)]
    dims: Option<List<String>>,

    /// Keep the stored numbers of packed data or of a scan
    #[arg(long)]
    unscaled: bool,

    /// Read raw data, with items such as uint16, f4 or '>u2'. --astype converts them
    #[arg(long, value_name = "TYPE", requires = "shape")]
    dtype: Option<ItemType>,

    /// The size of each axis, such as 128,96,24. One may be -1, for as many as the file holds
    #[arg(long, value_name = "SIZES", requires = "dtype")]
    #[arg(allow_hyphen_values = true, value_parser = parse::integers)]
    shape: Option<List<isize>>,

    /// The bytes before the first item [default: 0]
    #[arg(long, value_name = "BYTES", requires_all = ["dtype", "shape"])]
    #[arg(allow_hyphen_values = true, value_parser = parse::bytes)]
    offset: Option<u64>,

    /// Which axis is stored fastest: c for the last, f for the first [default: c]
    #[arg(long, value_name = "c|f", requires_all = ["dtype", "shape"], value_parser = parse::order)]
    input_order: Option<Order>,

    /// Ignore what follows the items, such as more arrays, a trailer or a last, partial frame, or
    /// what a TIFF file holds that does not fit its pages
    #[arg(long)]
    ignore_rest: bool,
}

impl SourceOptions {
    fn raw(&self) -> Option<RawFormat> {
        let raw = RawFormat::new(self.dtype.clone()?, self.shape.clone()?);
        Some(raw.offset(self.offset.unwrap_or(0)).order(self.input_order.unwrap_or(Order::C)))
    }

    pub(crate) fn add_to(&self, conversion: Conversion) -> Conversion {
        let conversion = self.raw().into_iter().fold(conversion, Conversion::raw);
        self.array
            .iter()
            .fold(conversion, Conversion::array)
            .dims(self.dims.iter().flatten())
            .unscaled(self.unscaled)
            .ignore_rest(self.ignore_rest)
    }

    pub(crate) fn inspect(&self, file: &Path) -> Inspection {
        let inspection = self.raw().into_iter().fold(Inspection::new(file), Inspection::raw);
        self.array
            .iter()
            .fold(inspection, Inspection::array)
            .dims(self.dims.iter().flatten())
            .unscaled(self.unscaled)
            .ignore_rest(self.ignore_rest)
    }
}

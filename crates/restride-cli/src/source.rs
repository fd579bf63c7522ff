//! The options that describe a file with no header.

use clap::Args;
use restride::Order;
use restride_file::{ItemType, RawFormat, parse};

/// Under another name, clap takes a list for one value and not for a repeated option.
pub(crate) type List<T> = Vec<T>;

#[derive(Args)]
#[command(next_help_heading = "Raw input")]
pub(crate) struct RawOptions {
    /// The item type, such as uint16, f4 or '>u2'. Items are never converted to another
    #[arg(long, value_name = "TYPE", requires = "shape")]
    dtype: Option<ItemType>,

    /// The size of each axis, such as 128,96,24. One may be -1, for as many as the file holds
    #[arg(long, value_name = "SIZES", requires = "dtype")]
    #[arg(allow_hyphen_values = true, value_parser = parse::integers)]
    shape: Option<List<isize>>,

    /// The number of bytes before the first item [default: 0]
    #[arg(long, value_name = "BYTES", requires_all = ["dtype", "shape"])]
    #[arg(allow_hyphen_values = true, value_parser = parse::bytes)]
    offset: Option<u64>,

    /// Which axis is stored fastest: c for the last, f for the first [default: c]
    #[arg(long, value_name = "c|f", requires_all = ["dtype", "shape"], value_parser = parse::order)]
    input_order: Option<Order>,
}

impl RawOptions {
    pub(crate) fn format(&self) -> Option<RawFormat> {
        let raw = RawFormat::new(self.dtype.clone()?, self.shape.clone()?);
        Some(raw.offset(self.offset.unwrap_or(0)).order(self.input_order.unwrap_or(Order::C)))
    }
}

//! `restride info` and `restride show`.

use std::path::PathBuf;

use bytesize::ByteSize;
use clap::Args;
use restride::{Order, Slice};
use restride_file::{Description, describe, parse, show};

use crate::failure::Failure;
use crate::print;
use crate::source::{List, RawOptions};

/// Print a file's shape, item type, order and size
#[derive(Args)]
#[command(after_help = "\
Examples:
  restride info image.npy --json
  restride info frames.raw --dtype uint16 --shape -1,48,64")]
pub(crate) struct Info {
    /// A .npy file, a raw file, or - for standard input
    file: PathBuf,

    /// Print one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    raw: RawOptions,
}

impl Info {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let array = describe(&self.file, self.raw.format().as_ref())?;
        print(&if self.json { as_json(&array) } else { as_lines(&array) })
    }
}

fn order_letter(array: &Description) -> &'static str {
    if array.order() == Order::C { "C" } else { "F" }
}

fn as_lines(array: &Description) -> String {
    let sizes: Vec<_> = array.shape().iter().map(usize::to_string).collect();
    let bytes = array.data_bytes();
    let lines = [
        format!("format:    {}", array.format()),
        format!("shape:     ({}{})", sizes.join(", "), if sizes.len() == 1 { "," } else { "" }),
        format!("dtype:     {}", array.item_type()),
        format!("item size: {}", array.item_type().size()),
        format!("order:     {}", order_letter(array)),
        format!("offset:    {}", array.offset()),
        format!("size:      {bytes} bytes ({})", ByteSize(bytes).display().iec()),
    ];
    lines.join("\n")
}

fn as_json(array: &Description) -> String {
    let object = serde_json::json!({
        "format": array.format().to_string(),
        "shape": array.shape(),
        "dtype": array.item_type().to_string(),
        "item_size": array.item_type().size(),
        "order": order_letter(array),
        "offset": array.offset(),
        "data_bytes": array.data_bytes(),
    });
    object.to_string()
}

/// Print a file's values, abridged as NumPy does. Only those printed are read
#[derive(Args)]
#[command(after_help = "\
Examples:
  restride show image.npy --slice '0,:4'
  restride show frames.raw --dtype uint16 --shape -1,48,64 --slice -1")]
pub(crate) struct Show {
    /// A .npy file, a raw file, or - for standard input
    file: PathBuf,

    /// The part to print, as a Python subscript: '10:20,::2,3'
    #[arg(long, value_name = "SLICES", allow_hyphen_values = true, value_parser = parse::slices)]
    slice: Option<List<Slice>>,

    #[command(flatten)]
    raw: RawOptions,
}

impl Show {
    pub(crate) fn run(self) -> Result<(), Failure> {
        print(&show(&self.file, self.raw.format().as_ref(), &self.slice.unwrap_or_default())?)
    }
}

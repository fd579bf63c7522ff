//! `restride info` and `restride show`.

use std::path::PathBuf;

use bytesize::ByteSize;
use clap::Args;
use restride::{Order, Slice};
use restride_file::internal::parse;
use restride_file::{Description, Format, PerAxis};
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::output::{print, warn};
use crate::source::{SOURCE, SourceOptions};
use crate::wildcards::expand_one;

/// Describe each array in a file
#[derive(Args)]
#[command(after_help = "\
Examples:
  restride info image.npy --json
  restride info weather.nc --array temp")]
pub(crate) struct Info {
    #[arg(help = SOURCE)]
    file: PathBuf,

    /// Print one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    source: SourceOptions,
}

impl Info {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let arrays = self.source.inspect(&expand_one(&self.file)?).arrays()?;
        arrays.iter().flat_map(|(_, array)| array).for_each(|array| warn(array.warnings()));
        print(&match (&arrays[..], self.json) {
            ([(_, Ok(only))], false) => as_lines(only),
            ([(_, Ok(only))], true) => as_json(only).to_string(),
            ([], false) => "no arrays".to_owned(),
            (_, false) => {
                let line = |array: &restride_file::Result<Description>| match array {
                    Ok(array) if array.stored_bytes() == Some(array.data_bytes()) => {
                        array.to_string()
                    }
                    Ok(array) => {
                        format!("{array}, {} stored", rounded(array.stored_bytes().unwrap_or(0)))
                    }
                    Err(error) => error.message().to_owned(),
                };
                arrays.iter().map(|(_, array)| line(array)).collect::<Vec<_>>().join("\n")
            }
            (_, true) => {
                let entry = |(name, array): &(_, restride_file::Result<Description>)| match array {
                    Ok(array) => as_json(array),
                    Err(error) => json!({"name": name, "error": error.message()}),
                };
                json!({"arrays": arrays.iter().map(entry).collect::<Vec<_>>()}).to_string()
            }
        })
    }
}

fn rounded(bytes: u64) -> String {
    ByteSize(bytes).display().iec().to_string()
}

/// Whether it is more than items in a row, so that its offset says little and its codecs much.
fn is_encoded(array: &Description) -> bool {
    array.chunks().is_some() || !array.codecs().is_empty() || array.format() == Format::Npz
}

fn order_letter(array: &Description) -> &'static str {
    if array.order() == Order::C { "C" } else { "F" }
}

fn as_lines(array: &Description) -> String {
    let tuple = |sizes: &[usize]| {
        let sizes: Vec<_> = sizes.iter().map(usize::to_string).collect();
        format!("({}{})", sizes.join(", "), if sizes.len() == 1 { "," } else { "" })
    };
    let size = |bytes: u64| format!("{bytes} bytes ({})", rounded(bytes));
    let codecs =
        if array.codecs().is_empty() { "none".to_owned() } else { array.codecs().join(", ") };
    let shown = |text: &str| text.escape_debug().to_string();
    let names = Vec::from_iter(array.dims().iter().map(|it| shown(it.as_deref().unwrap_or("?"))));
    let markers = array.gap_markers();
    let coordinate = |it: &Description| {
        let (first, last) = it.range().unwrap_or(("?", "?"));
        let values = match it.shape() {
            [] => format!("is {}", shown(first)),
            _ => format!("from {} to {}", shown(first), shown(last)),
        };
        let units = it.units().map(|units| format!(", in {}", shown(units)));
        format!("{} {values}{}", shown(it.name().unwrap_or_default()), units.unwrap_or_default())
    };
    let coordinates = Vec::from_iter(array.coordinates().iter().map(coordinate));
    // A header has six digits or so, and the arithmetic on it adds only noise.
    let step = |(name, step, unit): (&str, f64, &str)| {
        let step = format!("{step:.5e}").parse().unwrap_or(step);
        format!("{}={step} {}", shown(name), shown(unit)).trim_end().to_owned()
    };
    let spacing = Vec::from_iter(array.spacing().map(step));
    let lines = [
        ("name:", array.name().map(shown)),
        ("format:", Some(array.format().to_string())),
        ("shape:", Some(tuple(array.shape()))),
        ("dims:", (!names.is_empty()).then(|| format!("({})", names.join(", ")))),
        ("dtype:", Some(array.item_type().to_string())),
        (
            "range:",
            array.range().map(|(first, last)| format!("{} to {}", shown(first), shown(last))),
        ),
        ("coords:", (!coordinates.is_empty()).then(|| coordinates.join(&format!("\n{:11}", "")))),
        ("spacing:", (!spacing.is_empty()).then(|| spacing.join(", "))),
        ("orient:", array.orientation().map(str::to_owned)),
        ("units:", array.units().map(shown)),
        (
            "packing:",
            array.packing().map(|(scale, offset)| format!("scale {scale}, offset {offset}")),
        ),
        ("gaps:", (!markers.is_empty()).then(|| markers.join(", "))),
        ("item size:", Some(array.item_type().size().to_string())),
        ("order:", Some(order_letter(array).to_owned())),
        ("offset:", (!is_encoded(array)).then(|| array.offset().to_string())),
        ("size:", Some(size(array.data_bytes()))),
        ("chunks:", array.chunks().map(tuple)),
        ("shards:", array.shards().map(tuple)),
        ("codecs:", is_encoded(array).then_some(codecs)),
        ("stored:", array.stored_bytes().filter(|_| is_encoded(array)).map(size)),
    ];
    let lines =
        lines.into_iter().filter_map(|(label, value)| Some(format!("{label:11}{}", value?)));
    lines.collect::<Vec<_>>().join("\n")
}

fn as_json(array: &Description) -> Value {
    let coordinate =
        |it: &Description| json!({"name": it.name(), "range": it.range(), "units": it.units()});
    let coordinates = Vec::from_iter(array.coordinates().iter().map(coordinate));
    let spacing = array.spacing().map(|(name, step, unit)| (name, json!([step, unit])));
    let entries = [
        ("name", json!(array.name())),
        ("format", json!(array.format().to_string())),
        ("shape", json!(array.shape())),
        ("dims", json!(Some(array.dims()).filter(|it| !it.is_empty()))),
        ("range", json!(array.range())),
        ("coords", json!(Some(coordinates).filter(|it| !it.is_empty()))),
        ("spacing", array.spacing().next().map_or(Value::Null, |_| spacing.collect())),
        ("orientation", json!(array.orientation())),
        ("units", json!(array.units())),
        ("scale_factor", json!(array.packing().map(|it| it.0))),
        ("add_offset", json!(array.packing().map(|it| it.1))),
        ("gap_markers", json!(Some(array.gap_markers()).filter(|it| !it.is_empty()))),
        ("dtype", json!(array.item_type().to_string())),
        ("item_size", json!(array.item_type().size())),
        ("order", json!(order_letter(array))),
        ("offset", json!((!is_encoded(array)).then(|| array.offset()))),
        ("data_bytes", json!(array.data_bytes())),
        ("chunks", json!(array.chunks())),
        ("shards", json!(array.shards())),
        ("codecs", json!(is_encoded(array).then(|| array.codecs()))),
        ("stored_bytes", json!(array.stored_bytes().filter(|_| is_encoded(array)))),
    ];
    entries.into_iter().filter(|(_, value)| !value.is_null()).collect()
}

/// Print a file's values, or draw them
#[derive(Args)]
#[command(after_help = "\
Examples:
  restride show image.npy --slice '0,:4'
  restride show image.npy --picture image.png")]
pub(crate) struct Show {
    #[arg(help = SOURCE)]
    file: PathBuf,

    /// A part, as in Python: '10:20,::2,3' or time=0,lat=::2
    #[arg(long, value_name = "SLICES", allow_hyphen_values = true)]
    #[arg(value_parser = |text: &str| parse::per_axis(text, parse::slices))]
    slice: Option<PerAxis<Slice>>,

    /// Draw a plane, which may have 3 or 4 colours
    #[arg(long, value_name = "OUT.png")]
    picture: Option<PathBuf>,

    #[command(flatten)]
    source: SourceOptions,
}

impl Show {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let (inspection, slices) = (
            self.source.inspect(&expand_one(&self.file)?),
            self.slice.unwrap_or(Vec::new().into()),
        );
        match self.picture {
            Some(target) => inspection.picture(slices, target)?,
            None => print(&inspection.show(slices)?)?,
        }
        // Only a file can be opened a second time.
        if self.file.is_file() {
            warn(inspection.describe()?.warnings());
        }
        Ok(())
    }
}

//! The safetensors format: a length, a JSON header of that length, and the tensors end to end.

use std::collections::BTreeMap;
use std::ops::Range;

use restride::Order;

use super::array::{Array, Container, Data};
use super::listing::{Listing, check_count};
use crate::description::Description;
use crate::error::{Result, ensure, fault};
use crate::format_name::Format;
use crate::io::Region;
use crate::item_type::ItemType;
use crate::json::{self, Json};
use crate::text::quote;

/// Room for some hundred thousand tensors.
const MAX_HEADER_BYTES: usize = 24 << 20;
/// A header is taken apart and put together again, entry by entry.
const HEADER_COPIES: usize = 12;
const METADATA: &str = "__metadata__";
/// The format's names for types, and ours.
const TYPES: [(&str, &str); 19] = [
    ("BOOL", "bool"),
    ("U8", "uint8"),
    ("I8", "int8"),
    ("U16", "<uint16"),
    ("I16", "<int16"),
    ("U32", "<uint32"),
    ("I32", "<int32"),
    ("U64", "<uint64"),
    ("I64", "<int64"),
    ("F16", "<float16"),
    ("BF16", "<bfloat16"),
    ("F32", "<float32"),
    ("F64", "<float64"),
    ("C64", "<complex64"),
    ("F8_E4M3", "float8_e4m3fn"),
    ("F8_E4M3FNUZ", "float8_e4m3fnuz"),
    ("F8_E5M2", "float8_e5m2"),
    ("F8_E5M2FNUZ", "float8_e5m2fnuz"),
    ("F8_E8M0", "float8_e8m0fnu"),
];

pub(super) struct Safetensors {
    region: Region,
    data_start: u64,
    tensors: BTreeMap<String, Tensor>,
    metadata: Option<String>,
}

struct Tensor {
    dtype: String,
    shape: Vec<usize>,
    bytes: Range<u64>,
}

impl Tensor {
    fn parse(entry: Json<'_>) -> Result<Self> {
        let offsets = entry.require("data_offsets")?;
        let bytes = match offsets.items()?.take(3).map(Json::integer).collect::<Result<Vec<_>>>()?[..]
        {
            [start, end] if start <= end => start..end,
            _ => return Err(offsets.is_not("a start and an end")),
        };
        Ok(Self {
            dtype: entry.require("dtype")?.string()?,
            shape: entry.require("shape")?.sizes()?,
            bytes,
        })
    }
}

/// Whether a file starts as this format does. The length is then below 4 GiB.
pub(super) fn is_start(first: &[u8]) -> bool {
    matches!(first, [_, _, _, _, 0, 0, 0, 0, b'{' | b' ' | b'\n' | b'\r' | b'\t', ..])
}

/// Measures the header, a piece at a time.
pub(super) fn listing(region: &Region, length: u64) -> Result<Listing> {
    const PIECE_BYTES: usize = 64 << 10;
    const ONCE_IN_EACH: &[u8] = b"data_offsets";
    let text_bytes = stated_header_bytes(region, length)? as usize;
    let mut arrays = 0;
    for at in (0..text_bytes).step_by(PIECE_BYTES) {
        let count = (text_bytes - at).min(PIECE_BYTES + ONCE_IN_EACH.len() - 1);
        let piece = region.bytes(8 + at as u64, count)?;
        arrays += piece.windows(ONCE_IN_EACH.len()).filter(|it| *it == ONCE_IN_EACH).count();
    }
    Ok(Listing { held_bytes: HEADER_COPIES * text_bytes, arrays })
}

fn stated_header_bytes(region: &Region, length: u64) -> Result<u64> {
    let mut stated = [0; 8];
    region.read(0, &mut stated)?;
    let header_bytes = u64::from_le_bytes(stated);
    check_header_length(header_bytes as usize)?;
    let data_start = 8 + header_bytes;
    ensure!(
        data_start <= length,
        Format,
        "the header needs {data_start} bytes, but there are {length}: the file is truncated"
    );
    Ok(header_bytes)
}

impl Safetensors {
    pub(super) fn open(region: Region, length: u64) -> Result<Self> {
        let header_bytes = stated_header_bytes(&region, length)?;
        let data_start = 8 + header_bytes;
        let header = region.bytes(8, header_bytes as usize)?;
        let mut file = Self { region, data_start, tensors: BTreeMap::new(), metadata: None };
        file.parse(&header).map_err(|error| error.within("the safetensors header"))?;
        file.check_ranges(length - data_start).map(|()| file)
    }

    fn parse(&mut self, header: &[u8]) -> Result<()> {
        for (key, value) in Json::parse(header)?.entries()? {
            let name = key.string()?;
            let is_second = match &*name {
                METADATA if value.is_null() => false,
                METADATA => {
                    value.entries().map(|_| self.metadata.replace(value.text().into()))?.is_some()
                }
                _ => {
                    let tensor =
                        Tensor::parse(value).map_err(|error| error.within(quote(&name)))?;
                    self.tensors.insert(name.clone(), tensor).is_some()
                }
            };
            ensure!(!is_second, Format, "the name {} appears twice", quote(&name));
            check_count(self.tensors.len())?;
        }
        Ok(())
    }

    fn in_order(&self) -> Vec<(&String, &Tensor)> {
        let mut tensors: Vec<_> = self.tensors.iter().collect();
        tensors.sort_by_key(|(_, tensor)| (tensor.bytes.start, tensor.bytes.end));
        tensors
    }

    /// Each byte of the data must belong to exactly one tensor.
    fn check_ranges(&self, length: u64) -> Result<()> {
        let (mut end, mut before) = (0, "");
        for (name, Tensor { bytes, .. }) in self.in_order() {
            let (start, this) = (bytes.start, quote(name));
            ensure!(
                start >= end || bytes.is_empty(),
                Format,
                "the tensors {} and {this} overlap, from byte {start} of the data",
                quote(before)
            );
            ensure!(start <= end, Format, "there is a gap from byte {end} of the data to {this}");
            (end, before) = (end.max(bytes.end), name);
        }
        let cause = if length < end { "the file is truncated" } else { "the rest belongs to none" };
        ensure!(
            length == end,
            Format,
            "the tensors take {end} bytes, but there are {length}: {cause}"
        );
        Ok(())
    }
}

impl Container for Safetensors {
    fn names(&self) -> Result<Vec<String>> {
        Ok(self.in_order().into_iter().map(|(name, _)| name.clone()).collect())
    }

    fn array(&self, name: &str) -> Result<Option<Array>> {
        let Some(Tensor { dtype, shape, bytes }) = self.tensors.get(name) else { return Ok(None) };
        let known = TYPES.iter().find(|known| known.0 == dtype);
        let unknown = || fault!(ItemType, "the item type {} is not supported", quote(dtype));
        let item_type = known.ok_or_else(unknown)?.1.parse()?;
        let offset = self.data_start + bytes.start;
        let array = Description::new(Format::Safetensors, item_type, shape, Order::C, offset)?;
        let (needed, found) = (array.data_bytes(), bytes.end - bytes.start);
        ensure!(needed == found, Format, "its shape needs {needed} bytes, but it has {found}");
        Ok(Some(Array::new(array, Data::Flat(self.region.at(offset)))))
    }

    fn groups(&self) -> Result<Vec<(String, Option<String>)>> {
        Ok(vec![(String::new(), self.metadata.clone())])
    }
}

fn check_header_length(length: usize) -> Result<()> {
    const MAX: usize = MAX_HEADER_BYTES;
    ensure!(length <= MAX, Limit, "a header of {length} bytes is longer than the limit of {MAX}");
    Ok(())
}

/// All that comes before the items of `arrays`, whose offsets it sets. They must be little-endian,
/// and come from the widest type to the narrowest, so that each is aligned with no gap.
pub(crate) fn header(arrays: &mut [Description], metadata: Option<&str>) -> Result<Vec<u8>> {
    let mut entries = Vec::new();
    if let Some(metadata) = metadata {
        // Its values must be strings.
        let entry = |(key, value): (Json<'_>, Json<'_>)| match value.text() {
            text if text.starts_with('"') => format!("{}:{text}", key.text()),
            text => format!("{}:{}", key.text(), json::string(text)),
        };
        let within: Vec<_> = Json::parse(metadata.as_bytes())?.entries()?.map(entry).collect();
        entries.push(format!("\"{METADATA}\":{{{}}}", within.join(",")));
    }
    let mut start = 0_u64;
    for array in arrays.iter_mut() {
        let (name, item_type) = (array.name().unwrap_or_default(), array.item_type());
        ensure!(name != METADATA, Format, "a tensor cannot be named `{METADATA}`");
        let is_it = |ours: ItemType| {
            ours.scalar() == item_type.scalar().and_then(|it| ItemType::from(it).scalar())
        };
        let Some((dtype, _)) = TYPES.iter().find(|known| known.1.parse().is_ok_and(is_it)) else {
            let items = item_type.briefly();
            return Err(fault!(
                ItemType,
                "safetensors cannot hold {items}, the type of {}",
                quote(name)
            ));
        };
        let (name, shape) = (json::string(name), array.shape());
        let end = start.saturating_add(array.data_bytes());
        entries.push(format!(
            r#"{name}:{{"dtype":"{dtype}","shape":{shape:?},"data_offsets":[{start},{end}]}}"#
        ));
        array.offset = std::mem::replace(&mut start, end);
    }
    let mut text = format!("{{{}}}", entries.join(",")).into_bytes();
    text.resize(text.len().next_multiple_of(8), b' ');
    check_header_length(text.len())?;
    arrays
        .iter_mut()
        .for_each(|array| array.offset = array.offset.saturating_add(8 + text.len() as u64));
    Ok([&(text.len() as u64).to_le_bytes()[..], &text].concat())
}

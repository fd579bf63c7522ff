//! The safetensors format: a length, a JSON header of that length, and the tensors end to end.

use std::collections::BTreeMap;
use std::ops::Range;

use restride::Order;

use super::array::{Array, Container, Data, Verbatim};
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

/// The same for types whose items share their bytes, with the bits of each.
const PACKED_TYPES: [(&str, &str, u64); 3] =
    [("F4", "float4_e2m1fn", 4), ("F6_E2M3", "float6_e2m3fn", 6), ("F6_E3M2", "float6_e3m2fn", 6)];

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
    fn is_packed(&self) -> bool {
        PACKED_TYPES.iter().any(|known| known.0 == self.dtype)
    }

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

/// Refuses what Git leaves in place of a large file that it has not fetched.
pub(super) fn check_is_no_pointer(first: &[u8]) -> Result<()> {
    ensure!(
        !first.starts_with(b"version https://git-lfs"),
        Format,
        "this is only a pointer of Git LFS: `git lfs pull` fetches the file"
    );
    Ok(())
}

/// The number of items in a tensor of this shape, or more than any file has.
pub(crate) fn items_in(shape: &[usize]) -> u128 {
    shape.iter().fold(1, |count: u64, &size| count.saturating_mul(size as u64)).into()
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
    check_text_length("a header", header_bytes)?;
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

    pub(super) fn metadata(&self) -> Option<String> {
        self.metadata.clone()
    }

    /// Our name for the type of each tensor that can be read.
    pub(super) fn types(&self) -> impl Iterator<Item = &'static str> {
        let known =
            self.tensors.values().flat_map(|it| TYPES.iter().find(|known| known.0 == it.dtype));
        known.map(|known| known.1.trim_start_matches('<'))
    }

    pub(super) fn items(&self) -> u128 {
        self.tensors.values().map(|it| items_in(&it.shape)).sum()
    }

    /// The tensor, if its items are to be had by themselves or else all together.
    fn describe(&self, Tensor { dtype, shape, bytes }: &Tensor) -> Result<Description> {
        let whole = TYPES.iter().find(|known| known.0 == dtype).map(|known| (known.1, None));
        let packed = || PACKED_TYPES.iter().find(|it| it.0 == dtype).map(|it| (it.1, Some(it.2)));
        let unknown = || fault!(ItemType, "the item type {} is not supported", quote(dtype));
        let (name, bits) = whole.or_else(packed).ok_or_else(unknown)?;
        let offset = self.data_start + bytes.start;
        let mut array =
            Description::new(Format::Safetensors, name.parse()?, shape, Order::C, offset)?;
        if let Some(bits) = bits {
            array = array.packed(bits).ok_or_else(|| fault!(Format, "it ends within a byte"))?;
        }
        let (needed, found) = (array.data_bytes(), bytes.end - bytes.start);
        ensure!(needed == found, Format, "its shape needs {needed} bytes, but it has {found}");
        Ok(array)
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
        let Some(tensor) = self.tensors.get(name) else { return Ok(None) };
        let array = self.describe(tensor)?;
        ensure!(
            !tensor.is_packed(),
            ItemType,
            "items of the type {} share their bytes, so it can only be carried over to safetensors, \
             unchanged",
            quote(&tensor.dtype)
        );
        let region = self.region.at(array.offset());
        Ok(Some(Array::new(array, Data::Flat(region))))
    }

    fn verbatim(&self, name: &str) -> Option<Verbatim> {
        let mut description =
            self.describe(self.tensors.get(name).filter(|it| it.is_packed())?).ok()?;
        description.name = Some(name.to_owned());
        Some(Verbatim { region: self.region.at(description.offset()), description })
    }

    fn groups(&self) -> Result<Vec<(String, Option<String>)>> {
        Ok(vec![(String::new(), self.metadata.clone())])
    }
}

/// The `length` of some JSON, unless it is beyond the limit. `what` names it.
pub(crate) fn check_text_length(what: &str, length: u64) -> Result<usize> {
    const MAX: u64 = MAX_HEADER_BYTES as u64;
    ensure!(length <= MAX, Limit, "{what} of {length} bytes is longer than the limit of {MAX}");
    Ok(length as usize)
}

/// The format's name for the type of an array's items.
fn type_name(array: &Description) -> Option<&'static str> {
    let scalar = ItemType::from(array.item_type().scalar()?).scalar();
    let is_it = |ours: &str| ours.parse::<ItemType>().is_ok_and(|it| it.scalar() == scalar);
    // Other formats give each of these a byte of its own.
    let is_packed = |bits: u64| {
        items_in(array.shape()) * u128::from(bits) == 8 * u128::from(array.data_bytes())
    };
    let packed = || PACKED_TYPES.iter().find(|it| is_it(it.1) && is_packed(it.2)).map(|it| it.0);
    TYPES.iter().find(|known| is_it(known.1)).map(|known| known.0).or_else(packed)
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
        let Some(dtype) = type_name(array) else {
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
    check_text_length("a header", text.len() as u64)?;
    arrays
        .iter_mut()
        .for_each(|array| array.offset = array.offset.saturating_add(8 + text.len() as u64));
    Ok([&(text.len() as u64).to_le_bytes()[..], &text].concat())
}

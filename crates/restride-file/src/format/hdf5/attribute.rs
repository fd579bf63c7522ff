//! The attributes of an object, and their values as JSON.

use super::block::{Block, number, until_zero};
use super::btree2::Btree2;
use super::dataspace::{Dataspace, bytes_of};
use super::datatype::{Class, Datatype};
use super::file::Reader;
use super::fractal_heap::FractalHeap;
use super::global_heap::GlobalHeap;
use super::header::{Header, IS_SHARED, Kind, in_shared_heap, shared};
use crate::error::Result;
use crate::format::attributes::AttributeText;
use crate::text::quote;

pub(super) struct Attribute {
    pub(super) name: String,
    order: u64,
    /// Bit 0 says that the type is shared, and bit 1 that the shape is.
    flags: u8,
    datatype: Block,
    dataspace: Block,
    items: Block,
}

/// In the order of their creation if that is tracked, and otherwise by name.
pub(super) fn attributes(reader: &Reader, header: &Header) -> Result<Vec<Attribute>> {
    const WHAT: &str = "its attributes";
    let (mut all, mut bytes, room) = (Vec::new(), 0, reader.file.room);
    let mut add = |body: Block, order: u64| {
        bytes += body.left() + size_of::<Attribute>();
        all.push(Attribute::parse(body, order)?);
        room.check_metadata(bytes, WHAT)
    };
    for message in header.all(Kind::Attribute) {
        add(message.body(reader, Kind::Attribute)?, message.order)?;
    }
    if let Some(mut info) = header.get(reader, Kind::AttributeInfo)? {
        info.version("attribute information", 0..=0)?;
        let tracks_order = info.byte()? & 1 == 1;
        if let Some(heap) = info.skip(if tracks_order { 2 } else { 0 })?.optional_address()? {
            let (mut heap, mut records) = (FractalHeap::open(reader, heap)?, Vec::new());
            Btree2::open(reader, info.address()?, &[8])?.for_each(reader, |record| {
                records.push(record);
                room.check_metadata(size_of_val(&records[..]), WHAT)
            })?;
            records.sort_by_key(|record| heap.place_of(record));
            for mut record in records {
                let (id, flags, order) = (record.take(8)?, record.byte()?, record.number(4)?);
                let body = match flags & IS_SHARED {
                    0 => heap.object(id)?,
                    _ => in_shared_heap(reader, id, Kind::Attribute)?,
                };
                add(body, if tracks_order { order } else { 0 })?;
            }
        }
    }
    all.sort_by(|one, other| (one.order, &one.name).cmp(&(other.order, &other.name)));
    Ok(all)
}

/// What an attribute holds.
pub(super) struct Value {
    pub(super) datatype: Datatype,
    shape: Vec<usize>,
    bytes: Block,
}

impl Attribute {
    fn parse(mut body: Block, order: u64) -> Result<Self> {
        let (version, flags) = (body.version("attribute", 1..=3)?, body.byte()?);
        let lengths = [body.count(2)?, body.count(2)?, body.count(2)?];
        body.skip(usize::from(version == 3))?;
        let alignment = if version == 1 { 8 } else { 1 };
        let [name, datatype, dataspace] =
            lengths.map(|it| body.take(it.next_multiple_of(alignment)));
        Ok(Self {
            name: String::from_utf8_lossy(until_zero(name?.rest())).into_owned(),
            order,
            flags: if version == 1 { 0 } else { flags },
            datatype: datatype?,
            dataspace: dataspace?,
            items: body,
        })
    }

    /// About what it takes in the file, with its strings in the heap.
    pub(super) fn bytes(&self, reader: &Reader) -> usize {
        let text = self.value(reader).ok().filter(|it| matches!(it.datatype.class, Class::Text));
        let lengths = text.iter().flat_map(Value::items).map(|handle| number(&handle[..4]));
        let stored = (self.name.len() + self.items.left()) as u64;
        // A damaged length is found out when the string is read.
        usize::try_from(lengths.fold(stored, u64::saturating_add).min(reader.file.length))
            .unwrap_or(usize::MAX)
    }

    pub(super) fn value(&self, reader: &Reader) -> Result<Value> {
        let part = |block: &Block, flag: u8, kind: Kind| match self.flags & flag {
            0 => Ok(block.clone()),
            _ => shared(reader, block.clone(), kind),
        };
        let read = || -> Result<Value> {
            let datatype = Datatype::parse(part(&self.datatype, 1, Kind::Datatype)?)?;
            let shape = Dataspace::parse(part(&self.dataspace, 2, Kind::Dataspace)?)?.shape;
            let bytes = self.items.clone().take(bytes_of(&shape, datatype.size))?;
            Ok(Value { datatype, shape, bytes })
        };
        read().map_err(|error| error.within(format_args!("attribute {}", quote(&self.name))))
    }
}

impl Value {
    pub(super) fn items(&self) -> impl Iterator<Item = &[u8]> {
        self.bytes.rest().chunks_exact(self.datatype.size)
    }
}

/// Writes attributes as JSON.
pub(super) struct Writer<'a> {
    pub(super) reader: &'a Reader,
    pub(super) heap: GlobalHeap,
    pub(super) text: AttributeText,
    /// The path of the object at an address.
    pub(super) path_of: &'a dyn Fn(u64) -> Option<&'a str>,
    pub(super) is_netcdf: bool,
}

impl Writer<'_> {
    pub(super) fn add(&mut self, attribute: &Attribute) -> Result<()> {
        let Value { datatype, shape, bytes } = attribute.value(self.reader)?;
        self.text.key(&attribute.name)?;
        match (&datatype.class, bytes.left() / datatype.size) {
            // netCDF's text is an array of characters, in which it counts zeros for nothing.
            (Class::FixedText(_), 0 | 1) if self.is_netcdf => self.text.characters(bytes.rest()),
            (Class::FixedText(_), 0) => self.text.string(b""),
            (_, 1) => self.item(&datatype, bytes.rest()),
            _ => self.list(&datatype, &shape, bytes.rest()),
        }
        .map_err(|error| error.within(format_args!("attribute {}", quote(&attribute.name))))
    }

    fn list(&mut self, datatype: &Datatype, shape: &[usize], bytes: &[u8]) -> Result<()> {
        let Some((&count, inner)) = shape.split_first() else { return self.item(datatype, bytes) };
        let size = bytes.len() / count.max(1);
        self.text.push("[")?;
        for nth in 0..count {
            self.text.separate(nth)?;
            self.list(datatype, inner, &bytes[nth * size..][..size])?;
        }
        self.text.push("]")
    }

    fn item(&mut self, datatype: &Datatype, item: &[u8]) -> Result<()> {
        match &datatype.class {
            Class::Scalar(scalar) | Class::Enumeration(scalar, _) => {
                self.text.scalar(*scalar, item)
            }
            Class::FixedText(padding) => self.text.string(padding.trim(item)),
            Class::Text => self.text.string(until_zero(self.heap.items(self.reader, item, 1)?)),
            Class::Sequence(inner) => {
                let items = self.heap.items(self.reader, item, inner.size)?.to_vec();
                self.list(inner, &[items.len() / inner.size], &items)
            }
            Class::Reference => match (self.path_of)(number(item)) {
                Some(path) => self.text.string(format!("/{path}").as_bytes()),
                None => self.text.push("null"),
            },
            Class::Record(fields) => {
                self.text.push("[")?;
                for (nth, field) in fields.iter().enumerate() {
                    self.text.separate(nth)?;
                    self.item(&field.datatype, &item[field.bytes()])?;
                }
                self.text.push("]")
            }
            Class::Array(inner, shape) => self.list(inner, shape, item),
            Class::Unsupported(_) => self.text.push("null"),
        }
    }
}

//! Object headers: the messages that describe a group, a dataset or a named type.

use std::collections::{HashSet, VecDeque};

use super::block::Block;
use super::file::Reader;
use super::fractal_heap::FractalHeap;
use crate::error::{Result, ensure};

const WHAT: &str = "object header";
/// The flag of a message whose body only says where the real one is.
pub(super) const IS_SHARED: u8 = 2;

/// The types of message that we read, by their numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Dataspace = 1,
    LinkInfo = 2,
    Datatype = 3,
    OldFill = 4,
    Fill = 5,
    Link = 6,
    ExternalFiles = 7,
    Layout = 8,
    Filters = 11,
    Attribute = 12,
    SharedTable = 15,
    Continuation = 16,
    SymbolTable = 17,
    AttributeInfo = 21,
}

/// The specification has no higher number.
const LAST_KIND: u64 = 24;

pub(super) struct Message {
    kind: u64,
    flags: u8,
    /// Its place in the order of creation, or 0 if that is not tracked.
    pub(super) order: u64,
    body: Block,
}

pub(super) struct Header(Vec<Message>);

impl Message {
    pub(super) fn body(&self, reader: &Reader, kind: Kind) -> Result<Block> {
        let body = self.body.clone();
        if self.flags & IS_SHARED == 0 { Ok(body) } else { shared(reader, body, kind) }
    }
}

impl Header {
    pub(super) fn read(reader: &Reader, address: u64) -> Result<Self> {
        let (first, flags) = first_block(reader, address)?;
        // Version 1 has no flags.
        let (is_old, has_order) = (flags.is_none(), flags.is_some_and(|flags| flags & 4 != 0));
        let head_bytes = if is_old { 8 } else { 4 + 2 * usize::from(has_order) };
        let (mut messages, mut seen, mut bytes) = (Vec::new(), HashSet::new(), first.left());
        let mut blocks = VecDeque::from([first]);
        while let Some(mut block) = blocks.pop_front() {
            while block.left() >= head_bytes {
                let mut head = block.take(head_bytes)?;
                let kind = head.number(if is_old { 2 } else { 1 })?;
                let (mut body, flags) = (block.take(head.count(2)?)?, head.byte()?);
                let order = if has_order { head.number(2)? } else { 0 };
                let position = head.position();
                ensure!(
                    kind <= LAST_KIND || flags & 0x80 == 0,
                    Format,
                    "a message of type {kind}, before byte {position}, is not supported"
                );
                if kind == Kind::Continuation as u64 {
                    let (address, length) = (body.address()?, body.count(body.widths.length)?);
                    block.require(seen.insert(address), "it continues in a circle")?;
                    let mut next = match is_old {
                        true => reader.block(address, length, WHAT)?,
                        false => reader.checked(address, length.saturating_sub(4), WHAT)?,
                    };
                    next.signature(if is_old { "" } else { "OCHK" })?;
                    bytes += length;
                    blocks.push_back(next);
                } else if kind != 0 {
                    messages.push(Message { kind, flags, order, body });
                }
                let held = bytes + size_of_val(&messages[..]);
                reader.file.room.check_metadata(held, "an object header")?;
            }
        }
        Ok(Self(messages))
    }

    pub(super) fn all(&self, kind: Kind) -> impl Iterator<Item = &Message> {
        self.0.iter().filter(move |message| message.kind == kind as u64)
    }

    pub(super) fn has(&self, kind: Kind) -> bool {
        self.all(kind).next().is_some()
    }

    /// The body of the first message of this kind.
    pub(super) fn get(&self, reader: &Reader, kind: Kind) -> Result<Option<Block>> {
        self.all(kind).next().map(|message| message.body(reader, kind)).transpose()
    }
}

/// The first messages, and the flags of a header of version 2.
fn first_block(reader: &Reader, address: u64) -> Result<(Block, Option<u8>)> {
    let start = reader.start_of(address, 34, WHAT)?;
    let mut head = start.clone();
    if !head.rest().starts_with(b"OHDR") {
        let version = head.byte()?;
        head.require(version == 1, "it begins with neither OHDR nor version 1")?;
        let length = head.skip(7)?.count(4)?;
        let mut block = reader.block(address, length.saturating_add(16), WHAT)?;
        block.skip(16)?;
        return Ok((block, None));
    }
    head.skip(4)?.version(WHAT, 2..=2)?;
    let flags = head.byte()?;
    let optional = |flag: u8, bytes: usize| if flags & flag == 0 { 0 } else { bytes };
    let length = head.skip(optional(0x20, 16) + optional(0x10, 4))?.count(1 << (flags & 3))?;
    let head_bytes = start.left() - head.left();
    let mut block = reader.checked(address, length.saturating_add(head_bytes), WHAT)?;
    block.skip(head_bytes)?;
    Ok((block, Some(flags)))
}

/// The message that `pointer` leads to, in another header or in a heap.
pub(super) fn shared(reader: &Reader, mut pointer: Block, kind: Kind) -> Result<Block> {
    let (version, place) = (pointer.version("shared message", 1..=3)?, pointer.byte()?);
    if version == 3 && place == 1 {
        return in_shared_heap(reader, pointer.take(8)?, kind);
    }
    let address =
        pointer.skip(if version == 1 { 6 + pointer.widths.length } else { 0 })?.address()?;
    own_message(reader, address, kind)?
        .ok_or_else(|| pointer.damaged("a shared message is missing"))
}

/// A message that lies in the header at `address` itself, so that no chain of them can form.
fn own_message(reader: &Reader, address: u64, kind: Kind) -> Result<Option<Block>> {
    let header = Header::read(reader, address)?;
    Ok(header.all(kind).find(|it| it.flags & IS_SHARED == 0).map(|it| it.body.clone()))
}

/// The file has a few heaps of shared messages, each for some kinds.
pub(super) fn in_shared_heap(reader: &Reader, id: Block, kind: Kind) -> Result<Block> {
    let missing = || id.damaged("a shared message is missing");
    let extension = reader.file.extension.ok_or_else(missing)?;
    let mut message = own_message(reader, extension, Kind::SharedTable)?.ok_or_else(missing)?;
    let (address, count) = (message.skip(1)?.address()?, message.count(1)?);
    let width = message.widths.address;
    let entry_bytes = 14 + 2 * width;
    let mut table = reader.checked(address, 4 + count * entry_bytes, "table of shared messages")?;
    table.signature("SMTB")?;
    let kind = if kind == Kind::OldFill { Kind::Fill } else { kind };
    for nth in 0..count {
        let mut entry = table.entry(nth, entry_bytes)?;
        if entry.skip(2)?.number(2)? >> kind as u8 & 1 == 1 {
            return FractalHeap::open(reader, entry.skip(10 + width)?.address()?)?.object(id);
        }
    }
    Err(missing())
}

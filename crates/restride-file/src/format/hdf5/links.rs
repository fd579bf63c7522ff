//! The members of a group, which are stored in one of three ways.

use super::block::{Block, until_zero};
use super::btree1::Btree1;
use super::btree2::Btree2;
use super::file::Reader;
use super::fractal_heap::FractalHeap;
use super::header::{Header, Kind};
use crate::error::{Result, fault};
use crate::format::listing::check_count;
use crate::text::quote;

pub(super) struct Link {
    pub(super) name: String,
    /// Its place in the order of creation, or 0 if that is not tracked.
    pub(super) order: u64,
    pub(super) target: Target,
}

pub(super) enum Target {
    /// The address of an object header.
    Object(u64),
    /// A path in this file.
    Path(String),
    /// What it leads to, in words.
    Elsewhere(String),
}

pub(super) fn is_group(header: &Header) -> bool {
    header.has(Kind::SymbolTable) || header.has(Kind::LinkInfo)
}

/// Sorted by name.
pub(super) fn links(reader: &Reader, header: &Header) -> Result<Vec<Link>> {
    let (mut links, mut bytes) = (Vec::new(), 0);
    let mut add = |link: Link, block: &Block| {
        let is_name = !matches!(&*link.name, "" | ".") && !link.name.contains(['/', '\0']);
        block.require(is_name, "a link has an impossible name")?;
        bytes += link.bytes();
        links.push(link);
        check_count(links.len())?;
        reader.file.room.check_metadata(bytes, "the links of a group")
    };
    for message in header.all(Kind::Link) {
        let body = message.body(reader, Kind::Link)?;
        add(Link::parse(body.clone())?, &body)?;
    }
    if let Some(info) = header.get(reader, Kind::LinkInfo)? {
        in_heap(reader, info, &mut add)?;
    } else if let Some(table) = header.get(reader, Kind::SymbolTable)? {
        in_symbol_table(reader, table, &mut add)?;
    }
    links.sort_unstable_by(|one, other| one.name.cmp(&other.name));
    match links.windows(2).find(|pair| pair[0].name == pair[1].name) {
        Some(pair) => Err(fault!(Format, "it has {} twice", quote(&pair[0].name))),
        None => Ok(links),
    }
}

type Add<'a> = &'a mut dyn FnMut(Link, &Block) -> Result<()>;

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl Link {
    /// The length of its text.
    pub(super) fn bytes(&self) -> usize {
        match &self.target {
            Target::Object(_) => self.name.len(),
            Target::Path(text) | Target::Elsewhere(text) => self.name.len() + text.len(),
        }
    }

    fn parse(mut body: Block) -> Result<Self> {
        body.version("link", 1..=1)?;
        let flags = body.byte()?;
        let mut optional = |flag: u8, width| body.number(if flags & flag == 0 { 0 } else { width });
        let (kind, order, _encoding) = (optional(8, 1)?, optional(4, 8)?, optional(16, 1)?);
        let length = body.count(1 << (flags & 3))?;
        let name = text(body.bytes(length)?);
        if kind == 0 {
            return Ok(Self { name, order, target: Target::Object(body.address()?) });
        }
        let length = body.count(2)?;
        let target = match (kind, body.bytes(length)?) {
            (1, path) => Target::Path(text(path)),
            (64, [_, file @ ..]) => Target::Elsewhere(format!(
                "an external link, to {},",
                quote(&text(until_zero(file)))
            )),
            _ => Target::Elsewhere(format!("a link of type {kind}")),
        };
        Ok(Self { name, order, target })
    }
}

fn in_heap(reader: &Reader, mut info: Block, add: Add<'_>) -> Result<()> {
    info.version("link information", 0..=0)?;
    let tracks_order = info.byte()? & 1 == 1;
    let Some(heap) = info.skip(if tracks_order { 8 } else { 0 })?.optional_address()? else {
        return Ok(());
    };
    let (mut heap, mut ids) = (FractalHeap::open(reader, heap)?, Vec::new());
    Btree2::open(reader, info.address()?, &[5])?.for_each(reader, |mut record| {
        ids.push(record.skip(4)?.take(7)?);
        check_count(ids.len())?;
        reader.file.room.check_metadata(size_of_val(&ids[..]), "the links of a group")
    })?;
    ids.sort_by_key(|id| heap.place_of(id));
    ids.into_iter().try_for_each(|id| {
        let body = heap.object(id)?;
        add(Link::parse(body.clone())?, &body)
    })
}

fn in_symbol_table(reader: &Reader, mut table: Block, add: Add<'_>) -> Result<()> {
    const WHAT: &str = "symbol table";
    let widths = table.widths;
    let tree = Btree1 { root: table.address()?, kind: 0, key_bytes: widths.length };
    let length = 8 + 2 * widths.length + widths.address;
    let mut heap = reader.block(table.address()?, length, "local heap")?.opening("HEAP")?;
    let length = heap.skip(3)?.count(widths.length)?;
    let names = reader.block(heap.skip(widths.length)?.address()?, length, "local heap")?;
    let name_at = |offset: usize| names.clone().skip(offset)?.name(1);
    let entry_bytes = widths.length + widths.address + 24;
    tree.for_each(reader, &mut |address| {
        let mut head = reader.block(address, 8, WHAT)?;
        head.signature("SNOD")?.version(WHAT, 1..=1)?;
        let count = head.skip(1)?.count(2)?;
        let mut entries = reader.block(address, 8 + count * entry_bytes, WHAT)?;
        entries.skip(8)?;
        (0..count).try_for_each(|nth| {
            let mut entry = entries.entry(nth, entry_bytes)?;
            let (name, object) = (name_at(entry.count(widths.length)?)?, entry.optional_address()?);
            let target = match (entry.number(4)?, object) {
                (2, _) => Target::Path(name_at(entry.skip(4)?.count(4)?)?),
                (_, Some(object)) => Target::Object(object),
                _ => return Err(entry.damaged("an address is missing")),
            };
            add(Link { name, order: 0, target }, &entry)
        })
    })
}

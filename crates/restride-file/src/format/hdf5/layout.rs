//! The message that says how a dataset's items are stored.

use super::block::Block;
use super::file::File;
use crate::error::{Result, fault};

pub(super) enum Placement {
    /// One run in C order, unless it has never been written. Its length may be stated.
    Run {
        address: Option<u64>,
        length: Option<u64>,
    },
    Chunks(Chunking),
}

pub(super) struct Chunking {
    /// The shape of a chunk, and then the size of an item.
    pub(super) sizes: Vec<usize>,
    pub(super) kind: IndexKind,
    /// That of the index, unless no chunk has been written.
    pub(super) address: Option<u64>,
    /// Whether a chunk that reaches past the dataset's end skips the filters.
    pub(super) has_plain_edges: bool,
}

#[derive(Clone, Copy)]
pub(super) enum IndexKind {
    Btree1,
    /// If it is filtered, with its length and the filters that it skipped.
    Single(Option<(u64, u32)>),
    Implicit,
    FixedArray,
    ExtensibleArray,
    Btree2,
}

fn sizes(body: &mut Block, count: usize, width: usize) -> Result<Vec<usize>> {
    (0..count).map(|_| body.count(width)).collect()
}

impl Placement {
    pub(super) fn parse(mut body: Block, file: &File) -> Result<Self> {
        let version = body.version("layout", 1..=5)?;
        let old_rank = if version < 3 { body.count(1)? } else { 0 };
        let class = body.byte()?;
        body.skip(if version < 3 { 5 } else { 0 })?;
        Ok(match (class, version) {
            // Compact items lie in the message, where they can be read as any others are.
            (0, _) => {
                let length = body.skip(4 * old_rank)?.count(if version < 3 { 4 } else { 2 })?;
                let address = body.take(length)?.position() - file.base;
                Self::Run { address: Some(address), length: Some(length as u64) }
            }
            (1, _) => Self::Run {
                address: body.optional_address()?,
                length: (version >= 3).then(|| body.length()).transpose()?,
            },
            (2, ..=3) => {
                let count = if version < 3 { old_rank } else { body.count(1)? };
                Self::Chunks(Chunking {
                    address: body.optional_address()?,
                    sizes: sizes(&mut body, count, 4)?,
                    kind: IndexKind::Btree1,
                    has_plain_edges: false,
                })
            }
            (2, _) => Self::Chunks(Chunking::parse(body)?),
            (3, _) => return Err(fault!(Format, "a virtual dataset is not supported")),
            _ => return Err(body.damaged("it names an unknown layout")),
        })
    }
}

impl Chunking {
    fn parse(mut body: Block) -> Result<Self> {
        let (flags, count, width) = (body.byte()?, body.count(1)?, body.count(1)?);
        let sizes = sizes(&mut body, count, width)?;
        // The settings that we skip are in the index's own header too.
        let (kind, settings) = match body.byte()? {
            1 if flags & 2 == 0 => (IndexKind::Single(None), 0),
            1 => (IndexKind::Single(Some((body.length()?, body.number(4)? as u32))), 0),
            2 => (IndexKind::Implicit, 0),
            3 => (IndexKind::FixedArray, 1),
            4 => (IndexKind::ExtensibleArray, 5),
            5 => (IndexKind::Btree2, 6),
            _ => return Err(body.damaged("it names an unknown index of chunks")),
        };
        let address = body.skip(settings)?.optional_address()?;
        Ok(Self { sizes, kind, address, has_plain_edges: flags & 1 == 1 })
    }
}

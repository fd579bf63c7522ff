//! The shape of a dataset or an attribute.

use super::block::Block;
use crate::error::Result;

/// The library allows no more axes.
pub(super) const MAX_RANK: usize = 32;

pub(super) struct Dataspace {
    pub(super) shape: Vec<usize>,
    /// The size to which each axis may grow, unless it is unlimited.
    pub(super) limits: Vec<Option<u64>>,
}

impl Dataspace {
    pub(super) fn parse(mut body: Block) -> Result<Self> {
        let version = body.version("dataspace", 1..=2)?;
        let (rank, has_limits, kind) = (body.count(1)?, body.byte()? & 1 == 1, body.byte()?);
        body.require(rank <= MAX_RANK, "a shape has too many axes")?;
        // A null dataspace has neither a shape nor items. The nearest array is an empty one.
        if version == 2 && kind == 2 {
            return Ok(Self { shape: vec![0], limits: vec![Some(0)] });
        }
        let width = body.skip(if version == 1 { 4 } else { 0 })?.widths.length;
        let shape: Vec<_> = (0..rank).map(|_| body.count(width)).collect::<Result<_>>()?;
        let limit = |&size: &usize| {
            let limit = if has_limits { body.defined(width)? } else { Some(size as u64) };
            let fits = limit.is_none_or(|limit| size as u64 <= limit);
            body.require(fits, "a shape is larger than its own maximum").map(|()| limit)
        };
        Ok(Self { limits: shape.iter().map(limit).collect::<Result<_>>()?, shape })
    }
}

/// The bytes of so many items, or more than can be in memory.
pub(super) fn bytes_of(shape: &[usize], item_size: usize) -> usize {
    shape.iter().fold(item_size, |bytes, &size| bytes.saturating_mul(size))
}

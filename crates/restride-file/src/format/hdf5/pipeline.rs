//! The message that lists the filters of a dataset's chunks.

use super::block::{Block, until_zero};
use crate::codec::hdf5_filter::Filter;
use crate::codec::{Blosc, Codec};
use crate::error::{Result, fault};
use crate::text::quote;

/// Filters that we lack, by their registered numbers. A file need not state their names.
const UNSUPPORTED: [(u64, &str); 12] = [
    (4, "szip"),
    (5, "nbit"),
    (6, "scaleoffset"),
    (305, "lzo"),
    (307, "bzip2"),
    (32003, "snappy"),
    (32004, "lz4"),
    (32008, "bitshuffle"),
    (32013, "zfp"),
    (32017, "sz"),
    (32019, "jpeg"),
    (32026, "blosc2"),
];

/// In the order of encoding.
pub(super) fn filters(mut body: Block) -> Result<Vec<Filter>> {
    let (is_old, count) = (body.version("filter pipeline", 1..=2)? == 1, body.count(1)?);
    body.require(count <= 32, "it lists too many filters")?;
    body.skip(if is_old { 6 } else { 0 })?;
    let filter = |_| {
        let number = body.number(2)?;
        let name_bytes = if is_old || number >= 256 { body.count(2)? } else { 0 };
        let count = body.skip(2)?.count(2)?;
        let name = body.take(name_bytes)?;
        let mut settings = body.take(4 * if is_old { count.next_multiple_of(2) } else { count })?;
        // No level matters to a decoder.
        Ok(match number {
            1 => Filter::Codec(Codec::Zlib(6)),
            2 => Filter::Shuffle(settings.count(4)?.max(1)),
            3 => Filter::Fletcher32,
            32000 => Filter::Lzf,
            32001 => Filter::Codec(Codec::Blosc(blosc(&settings)?)),
            32015 => Filter::Codec(Codec::Zstd { level: 0, has_checksum: None }),
            _ => {
                let known = UNSUPPORTED.iter().find(|known| known.0 == number);
                let stated = String::from_utf8_lossy(until_zero(name.rest()));
                let name = known.map_or(&*stated, |known| known.1);
                let name =
                    if name.is_empty() { String::new() } else { format!(" ({})", quote(name)) };
                return Err(fault!(Format, "the filter {number}{name} is not supported"));
            }
        })
    };
    (0..count).map(filter).collect()
}

/// A chunk's own header has all that it takes to decode it.
fn blosc(settings: &Block) -> Result<Blosc> {
    const SNAPPY: u64 = 3;
    match settings.entry(6, 4).and_then(|mut compressor| compressor.number(4)) {
        Ok(SNAPPY) => Err(fault!(Format, "Blosc with snappy is not supported")),
        _ => Ok(Blosc { compressor: c"lz4", level: 5, shuffle: 1, item_size: 1, block: 0 }),
    }
}

//! Deflating a file in pieces, each by itself, so that threads can share them.

use flate2::{Compress, Crc, FlushCompress};

use crate::codec::{Method, bound};
use crate::error::{Result, fault};
use crate::io::Region;
use crate::progress::Watch;

const PIECE_BYTES: usize = 256 << 10;
/// What a thread holds: two pieces, and the compressor.
pub(crate) const THREAD_BYTES: usize = 1 << 20;

/// Reads `length` bytes for their checksum, and deflates them into `stored` if the `method` is gzip.
/// Returns the checksum, and the number of bytes that it stored.
pub(super) fn seal(
    (plain, length): (&Region, u64),
    stored: &Region,
    (method, threads): (Method, usize),
    watch: &mut Watch<'_>,
) -> Result<(u32, u64)> {
    let (mut stored_bytes, mut crc) = (0, Crc::new());
    let mut starts = (0..length).step_by(PIECE_BYTES).peekable();
    while starts.peek().is_some() {
        let mut pieces: Vec<_> =
            starts.by_ref().take(threads).map(|start| (start, Crc::new(), Vec::new())).collect();
        let mut states = vec![(); pieces.len()];
        watch.share(pieces.iter_mut(), &mut states, |(), (start, crc, deflated), watch| {
            let piece = plain.bytes(*start, (length - *start).min(PIECE_BYTES as u64) as usize)?;
            crc.update(&piece);
            if let Method::Gzip(level) = method {
                // All but the last end on a whole byte, where the next can simply go on.
                let is_last = *start + piece.len() as u64 == length;
                let flush = if is_last { FlushCompress::Finish } else { FlushCompress::Sync };
                deflated.reserve_exact(bound(piece.len()));
                Compress::new(flate2::Compression::new(level as u32), false)
                    .compress_vec(&piece, deflated, flush)
                    .map_err(|cause| fault!(Format, "cannot deflate: {cause}"))?;
                watch.advance(piece.len())?;
            }
            Ok(())
        })?;
        for (_, of_piece, deflated) in pieces {
            crc.combine(&of_piece);
            stored.write(stored_bytes, &deflated)?;
            stored_bytes += deflated.len() as u64;
        }
    }
    Ok((crc.sum(), stored_bytes))
}

/// Makes `file` a gzip file of the `plain` bytes, of which there is at least one.
pub(crate) fn gzip(
    plain: (&Region, u64),
    file: &Region,
    how: (Method, usize),
    watch: &mut Watch<'_>,
) -> Result<()> {
    // It states no name, no time and no system, so the same items always give the same file.
    const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 255];
    file.write(0, &HEADER)?;
    let stream = file.at(HEADER.len() as u64);
    let (crc, stored_bytes) = seal(plain, &stream, how, watch)?;
    stream.write(stored_bytes, [crc, plain.1 as u32].map(u32::to_le_bytes).as_flattened())
}

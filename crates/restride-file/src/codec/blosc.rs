//! Blosc, through the calls of its C library that share no state and start no thread.

#![allow(unsafe_code)]

use std::io;

use blosc_src::{blosc_cbuffer_validate, blosc_compress_ctx, blosc_decompress_ctx};

const HEADER_BYTES: usize = 16;
/// The largest block that Blosc chooses by itself.
const USUAL_BLOCK_BYTES: usize = 2 << 20;
/// The top three bits of a header's flags name the compressor within.
const SNAPPY: u8 = 2;

/// Blosc works through three buffers of one block each.
pub(super) fn scratch_bytes(size: usize, block: usize) -> usize {
    size.min(block.max(USUAL_BLOCK_BYTES)).saturating_mul(3)
}

pub(super) fn decode(input: &[u8], output: &mut [u8]) -> io::Result<usize> {
    // z5 leaves spare bytes after the length that the header states.
    let stated = input.first_chunk::<HEADER_BYTES>().and_then(|header| header.last_chunk());
    let input =
        stated.and_then(|&bytes| input.get(..u32::from_le_bytes(bytes) as usize)).unwrap_or(input);
    let mut length = 0;
    let is_valid = input.len() >= HEADER_BYTES
        // SAFETY: the call reads at most `input.len()` bytes, and writes only `length`.
        && unsafe { blosc_cbuffer_validate(input.as_ptr().cast(), input.len(), &mut length) } == 0;
    if !is_valid {
        return Err(io::Error::other("its header does not fit its length"));
    }
    if length > output.len() {
        return Err(io::Error::other("it inflates to more"));
    }
    // SAFETY: the header was found to state the length of `input`, which the call keeps within. It
    // writes at most `length` bytes, and `output` has that many.
    let written = unsafe {
        blosc_decompress_ctx(input.as_ptr().cast(), output.as_mut_ptr().cast(), length, 1)
    };
    usize::try_from(written).map_err(|_| match input[2] >> 5 {
        SNAPPY => io::Error::other("its compressor, snappy, is not supported"),
        _ => io::Error::other("its blocks are damaged"),
    })
}

/// With LZ4 and a shuffle of the items' bytes, which is what most stores with Blosc have.
pub(super) fn encode(
    input: &[u8],
    output: &mut [u8],
    level: i32,
    item_size: usize,
) -> io::Result<usize> {
    let (from, to) = (input.as_ptr().cast(), output.as_mut_ptr().cast());
    let (size, room) = (input.len(), output.len().min(i32::MAX as usize));
    // SAFETY: the call reads `size` bytes of `input` and writes at most `room` of `output`, and the
    // compressor's name ends in a zero.
    let written = unsafe {
        blosc_compress_ctx(level, 1, item_size, size, from, to, room, c"lz4".as_ptr(), 0, 1)
    };
    let length = usize::try_from(written).ok().filter(|&length| length > 0);
    length.ok_or_else(|| io::Error::other("Blosc takes less than 2 GiB"))
}

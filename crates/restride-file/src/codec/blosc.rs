//! Blosc, through the calls of its C library that share no state and start no thread.

#![allow(unsafe_code)]

use std::ffi::CStr;
use std::io;

use blosc_src::{blosc_cbuffer_validate, blosc_compress_ctx, blosc_decompress_ctx};

const HEADER_BYTES: usize = 16;
/// The largest block that Blosc chooses by itself.
const USUAL_BLOCK_BYTES: usize = 2 << 20;
/// The top three bits of a header's flags name the compressor within.
const SNAPPY: u8 = 2;

/// The settings of Blosc. A chunk's header has all that it takes to decode it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Blosc {
    pub(crate) compressor: &'static CStr,
    pub(crate) level: i32,
    /// 0 for none, 1 of bytes, 2 of bits, or -1 for whichever suits the items.
    pub(crate) shuffle: i32,
    pub(crate) item_size: usize,
    /// The size of its blocks, or 0 for Blosc's choice.
    pub(crate) block: usize,
}

impl Blosc {
    /// The compressor of this name, or else LZ4, which most stores with Blosc have.
    pub(crate) fn compressor(name: &str) -> &'static CStr {
        let others = [c"blosclz", c"lz4hc", c"snappy", c"zlib", c"zstd"];
        others.into_iter().find(|known| known.to_bytes() == name.as_bytes()).unwrap_or(c"lz4")
    }

    pub(crate) fn is_supported(self) -> bool {
        self.compressor != c"snappy"
    }

    /// Blosc takes items of more than 255 bytes for single bytes.
    pub(crate) fn for_items(self, size: usize) -> Self {
        Self { item_size: if (1..=255).contains(&size) { size } else { 1 }, ..self }
    }

    /// 0, 1 or 2.
    pub(crate) fn shuffle(self) -> usize {
        usize::try_from(self.shuffle).unwrap_or(if self.item_size == 1 { 2 } else { 1 })
    }

    /// The largest block of a chunk of `size` bytes.
    pub(super) fn block_bytes(self, size: usize) -> usize {
        size.min(self.block.max(USUAL_BLOCK_BYTES))
    }
}

/// What the header says that the chunk decodes to.
pub(super) fn stated_length(input: &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(*input.get(4..)?.first_chunk()?) as usize)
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

pub(super) fn encode(input: &[u8], output: &mut [u8], blosc: Blosc) -> io::Result<usize> {
    let Blosc { compressor, level, item_size, block, .. } = blosc.for_items(blosc.item_size);
    let (shuffle, name) = (blosc.shuffle() as i32, compressor.as_ptr());
    let (from, to) = (input.as_ptr().cast(), output.as_mut_ptr().cast());
    let (size, room) = (input.len(), output.len().min(i32::MAX as usize));
    // SAFETY: the call reads `size` bytes of `input` and writes at most `room` of `output`, and the
    // compressor's name ends in a zero.
    let written = unsafe {
        blosc_compress_ctx(
            level,
            shuffle,
            item_size,
            size,
            from,
            to,
            room,
            name,
            block.min(size),
            1,
        )
    };
    let length = usize::try_from(written).ok().filter(|&length| length > 0);
    length.ok_or_else(|| io::Error::other("Blosc takes less than 2 GiB"))
}

//! Compressing and checking the bytes of a chunk, within buffers of a known size.

mod blosc;
mod compression;

use std::io::{self, Read};

use flate2::bufread::{GzEncoder, MultiGzDecoder, ZlibDecoder};

use crate::error::{Error, Result, ensure, fault};
use crate::io::Buffer;
pub use compression::Compression;
pub(crate) use compression::Method;

/// What one thread keeps from chunk to chunk.
#[derive(Default)]
pub(crate) struct Workspace {
    /// A codec reads the first and writes the second, and then they change places.
    pub(crate) buffers: [Buffer; 2],
    zstd_decoder: Option<zstd::bulk::Decompressor<'static>>,
    zstd_encoder: Option<zstd::bulk::Compressor<'static>>,
}

/// A step from bytes to bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    /// With the size of its blocks, or 0 for Blosc's choice.
    Blosc(usize),
    Crc32c,
    Gzip,
    /// One block after four bytes of length, as numcodecs has it.
    Lz4,
    Zlib,
    Zstd,
}

/// The most that any encoding of `size` bytes may take. A poor deflater spends nine bits a byte.
pub(crate) fn bound(size: usize) -> usize {
    size.saturating_add(size / 8).saturating_add(1024)
}

impl Codec {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Blosc(_) => "blosc",
            Self::Crc32c => "crc32c",
            Self::Gzip => "gzip",
            Self::Lz4 => "lz4",
            Self::Zlib => "zlib",
            Self::Zstd => "zstd",
        }
    }

    /// What the library allocates to decode a chunk of `size` bytes.
    pub(crate) fn decoder_bytes(self, size: usize) -> usize {
        let blocks =
            if let Self::Blosc(block) = self { blosc::scratch_bytes(size, block) } else { 0 };
        blocks + (256 << 10)
    }
}

impl Workspace {
    /// Undoes `codecs` on the first `length` bytes of the first buffer, which holds `bound(size)`.
    pub(crate) fn decode(
        &mut self,
        codecs: &[Codec],
        mut length: usize,
        size: usize,
    ) -> Result<&[u8]> {
        for &codec in codecs.iter().rev() {
            let [input, output] = &mut self.buffers;
            let input = &*input.sized(length)?;
            if codec == Codec::Crc32c {
                length = without_checksum(input)?.len();
                continue;
            }
            let output = output.sized(bound(size))?;
            let decoded = match codec {
                Codec::Blosc(_) => blosc::decode(input, output),
                Codec::Gzip => read_to_end(MultiGzDecoder::new(input), output),
                Codec::Zlib => read_to_end(ZlibDecoder::new(input), output),
                Codec::Lz4 => lz4_flex::decompress_into(input.get(4..).unwrap_or(&[]), output)
                    .map_err(|cause| io::Error::other(cause.to_string())),
                _ => self.zstd_decoder.get_or_insert_default().decompress_to_buffer(input, output),
            };
            length = decoded.map_err(|cause| {
                fault!(Format, "{} cannot decode it to {size} bytes: {cause}", codec.name())
            })?;
            self.buffers.swap(0, 1);
        }
        ensure!(length == size, Format, "it holds {length} bytes, where its shape needs {size}");
        Ok(self.buffers[0].sized(size)?)
    }

    /// Compresses the first `size` bytes of the first buffer, which are items of `item_size`.
    pub(crate) fn encode(
        &mut self,
        method: Method,
        size: usize,
        item_size: usize,
    ) -> Result<&[u8]> {
        let [input, output] = &mut self.buffers;
        let input = &*input.sized(size)?;
        if method == Method::None {
            return Ok(input);
        }
        let output = output.sized(bound(size))?;
        let length = match method {
            Method::Blosc(level) => blosc::encode(input, output, level, item_size),
            Method::Gzip(level) => {
                read_to_end(GzEncoder::new(input, flate2::Compression::new(level as u32)), output)
            }
            _ => {
                let encoder = self.zstd_encoder.get_or_insert_default();
                encoder
                    .set_compression_level(method.level())
                    // So that damage is found when the chunk is read.
                    .and_then(|()| encoder.include_checksum(true))
                    .and_then(|()| encoder.compress_to_buffer(input, output))
            }
        };
        let failed = |cause: io::Error| {
            let message = format!("cannot compress a chunk: {cause}");
            Error::io(cause, message)
        };
        Ok(&output[..length.map_err(failed)?])
    }
}

/// The bytes before the CRC-32C that ends `bytes`, if it is theirs.
pub(crate) fn without_checksum(bytes: &[u8]) -> Result<&[u8]> {
    match bytes.split_last_chunk() {
        Some((data, &sum)) if crc32c::crc32c(data) == u32::from_le_bytes(sum) => Ok(data),
        _ => Err(fault!(Format, "its crc32c checksum is wrong")),
    }
}

fn read_to_end(mut reader: impl Read, output: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < output.len() {
        match reader.read(&mut output[filled..])? {
            0 => return Ok(filled),
            count => filled += count,
        }
    }
    Err(io::Error::other("it inflates to more"))
}

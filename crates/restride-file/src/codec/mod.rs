//! Compressing and checking the bytes of a chunk, within buffers of a known size.

mod blosc;
mod compression;
mod filters;
mod fletcher;
pub(crate) mod hdf5_filter;
mod lzf;
pub(crate) mod rows;
pub(crate) mod stream;
mod strings;

use std::io::{self, Read};

use flate2::bufread::{GzEncoder, MultiGzDecoder, ZlibDecoder, ZlibEncoder};
use zstd::zstd_safe::CParameter;

use crate::error::{Result, ensure, fault};
use crate::io::Buffer;
pub(crate) use blosc::Blosc;
pub use compression::Compression;
pub(crate) use compression::Method;
pub(crate) use filters::Delta;
pub(crate) use strings::longest;

/// What one thread keeps from chunk to chunk.
#[derive(Default)]
pub(crate) struct Workspace {
    /// A codec reads the first and writes the second, and then they change places.
    pub(crate) buffers: [Buffer; 2],
    zstd_decoder: Option<zstd::bulk::Decompressor<'static>>,
    zstd_encoder: Option<zstd::bulk::Compressor<'static>>,
}

/// A step from bytes to bytes, with its settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    Blosc(Blosc),
    Crc32c,
    Delta(Delta),
    /// With its level.
    Gzip(i32),
    /// One block after four bytes of length, as numcodecs has it. With its acceleration.
    Lz4(i32),
    /// With the size of the items whose bytes it sorts.
    Shuffle(usize),
    /// With the size of the items that hold the strings.
    Strings(usize),
    /// With its level.
    Zlib(i32),
    /// Unless the settings say otherwise, we write a checksum, so that damage is found.
    Zstd {
        level: i32,
        has_checksum: Option<bool>,
    },
}

/// The most that any encoding of `size` bytes may take. A poor deflater spends nine bits a byte.
pub(crate) fn bound(size: usize) -> usize {
    size.saturating_add(size / 8).saturating_add(1024)
}

/// The most that `size` bytes may take at any step of `codecs`.
pub(crate) fn room_for(codecs: &[Codec], size: usize) -> usize {
    // A string's length takes no more than its item, and nor does its UTF-8.
    bound(if let [Codec::Strings(_), ..] = codecs { size.saturating_mul(2) } else { size })
}

/// zstd's usual level is set for text. In arrays, tables of half the size stay in the cache and find
/// nearly as much, and a match of five bytes among wide items is chance. A setting of 0 is zstd's own.
fn zstd_tuning(level: i32, item_size: usize) -> [CParameter; 3] {
    let usual = |setting: u32| if matches!(level, 0 | 3) { setting } else { 0 };
    let shortest = if item_size >= 4 { 6 } else { 0 };
    [
        CParameter::HashLog(usual(16)),
        CParameter::ChainLog(usual(15)),
        CParameter::MinMatch(usual(shortest)),
    ]
}

/// What zstd allocates to compress. Its tables grow with the level, but never far past the input.
fn zstd_bytes(level: i32, size: usize) -> usize {
    let mebibytes = match level {
        0 | 3 => 2,
        ..=2 => 1,
        4..=8 => 6,
        9 => 12,
        10..=12 => 48,
        13..=19 => 96,
        _ => 768,
    };
    size.saturating_mul(34).min(mebibytes << 20)
}

impl Codec {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Blosc(_) => "blosc",
            Self::Crc32c => "crc32c",
            Self::Delta(_) => "delta",
            Self::Gzip(_) => "gzip",
            Self::Lz4(_) => "lz4",
            Self::Shuffle(_) => "shuffle",
            Self::Strings(_) => "vlen-utf8",
            Self::Zlib(_) => "zlib",
            Self::Zstd { .. } => "zstd",
        }
    }

    /// Whether it gives back what `other` has encoded.
    pub(crate) fn decodes(self, other: Self) -> bool {
        match (self, other) {
            (Self::Blosc(one), Self::Blosc(other)) => one.compressor == other.compressor,
            (Self::Delta(_) | Self::Shuffle(_), _) => self == other,
            _ => self.name() == other.name(),
        }
    }

    /// Whether it has the settings of `other`, however they are spelled.
    pub(crate) fn is_set_like(self, other: Self) -> bool {
        let plain = |codec: Self| match codec {
            Self::Strings(_) => Self::Strings(0),
            Self::Zstd { level, has_checksum } => Self::Zstd {
                level: if level == 0 { zstd::DEFAULT_COMPRESSION_LEVEL } else { level },
                has_checksum: has_checksum.or(Some(true)),
            },
            _ => codec,
        };
        plain(self) == plain(other)
    }

    /// What the library allocates to decode a chunk of `size` bytes.
    pub(crate) fn decoder_bytes(self, size: usize) -> usize {
        // Blosc works through three buffers of one block each.
        let block = if let Self::Blosc(blosc) = self { blosc.block_bytes(size) } else { 0 };
        block.saturating_mul(3) + (256 << 10)
    }

    /// What the library allocates to encode a chunk of `size` bytes.
    pub(crate) fn encoder_bytes(self, size: usize) -> usize {
        let tables = match self {
            Self::Zstd { level, .. } => zstd_bytes(level, size),
            // Blosc spreads its levels over those of zstd.
            Self::Blosc(blosc) if blosc.compressor == c"zstd" => {
                let level = if blosc.level < 9 { 2 * blosc.level - 1 } else { 22 };
                zstd_bytes(level, blosc.block_bytes(size))
            }
            _ => 0,
        };
        tables + self.decoder_bytes(size) + (256 << 10)
    }

    /// What `input` says that it decodes to, or is found to, with no memory to hold that.
    fn decoded_length(self, input: &[u8]) -> Option<usize> {
        let counted =
            |reader: &mut dyn Read| io::copy(&mut reader.take(4 << 30), &mut io::sink()).ok();
        let length = match self {
            Self::Blosc(_) => return blosc::stated_length(input),
            Self::Gzip(_) => counted(&mut MultiGzDecoder::new(input))?,
            Self::Lz4(_) => u32::from_le_bytes(*input.first_chunk()?).into(),
            Self::Zlib(_) => counted(&mut ZlibDecoder::new(input))?,
            Self::Zstd { .. } => zstd::zstd_safe::get_frame_content_size(input).ok()??,
            _ => return None,
        };
        usize::try_from(length).ok()
    }
}

impl Workspace {
    /// Undoes `codecs` on the first `length` bytes of the first buffer, which has [`room_for`] them.
    pub(crate) fn decode(&mut self, codecs: &[Codec], length: usize, size: usize) -> Result<&[u8]> {
        let room = room_for(codecs, size);
        let length = codecs.iter().rev().try_fold(length, |length, &codec| {
            self.undo(codec, length, room).map_err(|cause| {
                fault!(Format, "{} cannot decode it to {size} bytes: {cause}", codec.name())
            })
        })?;
        ensure!(length == size, Format, "it holds {length} bytes, where its shape needs {size}");
        Ok(self.buffers[0].sized(size)?)
    }

    /// As [`decode`](Self::decode), to any size that fits the `room`. The inner error is the room
    /// that it would take.
    pub(crate) fn decode_within(
        &mut self,
        codecs: &[Codec],
        mut length: usize,
        room: usize,
    ) -> Result<Result<&[u8], usize>> {
        for &codec in codecs.iter().rev() {
            length = match self.undo(codec, length, room) {
                Ok(length) => length,
                Err(cause) => {
                    return match codec.decoded_length(self.buffers[0].sized(length)?) {
                        Some(needed) if needed >= room => Ok(Err(needed.saturating_add(1))),
                        _ => Err(fault!(
                            Format,
                            "{} cannot decode it to {room} bytes or fewer: {cause}",
                            codec.name()
                        )),
                    };
                }
            };
        }
        Ok(Ok(self.buffers[0].sized(length)?))
    }

    fn undo(&mut self, codec: Codec, length: usize, room: usize) -> io::Result<usize> {
        let [input, output] = &mut self.buffers;
        let input = &*input.sized(length).map_err(io::Error::other)?;
        // A checksum needs no second buffer.
        let output = output.sized(if codec == Codec::Crc32c { 0 } else { room });
        let output = output.map_err(io::Error::other)?;
        let length = match codec {
            Codec::Blosc(_) => blosc::decode(input, output),
            Codec::Crc32c => {
                return without_checksum(input).map(<[u8]>::len).map_err(io::Error::other);
            }
            Codec::Delta(delta) => delta.decode(input, output),
            Codec::Gzip(_) => read_to_end(MultiGzDecoder::new(input), output),
            Codec::Lz4(_) => lz4_flex::decompress_into(input.get(4..).unwrap_or(&[]), output)
                .map_err(|cause| io::Error::other(cause.to_string())),
            Codec::Shuffle(item_size) => filters::transpose(input, output, item_size),
            Codec::Strings(item_size) => strings::decode(input, output, item_size),
            Codec::Zlib(_) => read_to_end(ZlibDecoder::new(input), output),
            Codec::Zstd { .. } => {
                self.zstd_decoder.get_or_insert_default().decompress_to_buffer(input, output)
            }
        }?;
        self.buffers.swap(0, 1);
        Ok(length)
    }

    /// Applies `codecs` to the first `size` bytes of the first buffer, which has [`room_for`] them.
    pub(crate) fn encode(
        &mut self,
        codecs: &[Codec],
        size: usize,
        item_size: usize,
    ) -> Result<&[u8]> {
        let (mut length, room) = (size, room_for(codecs, size));
        for &codec in codecs {
            self.buffers[1].sized(room)?;
            length = self.apply(codec, length, room, item_size).map_err(|cause| {
                fault!(Format, "{} cannot encode a chunk: {cause}", codec.name())
            })?;
            self.buffers.swap(0, 1);
        }
        Ok(self.buffers[0].sized(length)?)
    }

    fn apply(
        &mut self,
        codec: Codec,
        length: usize,
        room: usize,
        item_size: usize,
    ) -> io::Result<usize> {
        let [input, output] = &mut self.buffers;
        let input = &*input.sized(length).map_err(io::Error::other)?;
        let output = output.sized(room).map_err(io::Error::other)?;
        let deflate = |level: i32| flate2::Compression::new(level as u32);
        match codec {
            Codec::Blosc(settings) => blosc::encode(input, output, settings),
            Codec::Crc32c => {
                read_to_end(input.chain(&crc32c::crc32c(input).to_le_bytes()[..]), output)
            }
            Codec::Delta(delta) => delta.encode(input, output),
            Codec::Gzip(level) => read_to_end(GzEncoder::new(input, deflate(level)), output),
            Codec::Lz4(_) => {
                let (start, block) = output.split_at_mut(4);
                start.copy_from_slice(&(length as u32).to_le_bytes());
                let written = lz4_flex::compress_into(input, block);
                written.map(|it| 4 + it).map_err(|cause| io::Error::other(cause.to_string()))
            }
            Codec::Shuffle(item_size) => filters::transpose(input, output, length / item_size),
            Codec::Strings(item_size) => strings::encode(input, output, item_size),
            Codec::Zlib(level) => read_to_end(ZlibEncoder::new(input, deflate(level)), output),
            Codec::Zstd { level, has_checksum } => {
                let encoder = self.zstd_encoder.get_or_insert_default();
                encoder.set_compression_level(level)?;
                for parameter in zstd_tuning(level, item_size) {
                    encoder.set_parameter(parameter)?;
                }
                encoder.include_checksum(has_checksum.unwrap_or(true))?;
                encoder.compress_to_buffer(input, output)
            }
        }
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

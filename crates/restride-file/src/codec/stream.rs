//! Compressors that are undone as a stream, so that neither end has to be held whole.

use std::io::{self, BufRead, Read};

use flate2::bufread::ZlibDecoder;
use weezl::{BitOrder, LzwStatus};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Compressor {
    /// As TIFF has it.
    Lzw,
    PackBits,
    Zlib,
    Zstd,
}

impl Compressor {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Lzw => "lzw",
            Self::PackBits => "packbits",
            Self::Zlib => "deflate",
            Self::Zstd => "zstd",
        }
    }

    /// No stream grows by more than this factor.
    pub(crate) fn max_inflation(self) -> u64 {
        match self {
            Self::Lzw => 4096,
            Self::PackBits => 64,
            Self::Zlib => 1032,
            Self::Zstd => 1 << 15,
        }
    }

    /// Whether a stream may end with a checksum.
    pub(crate) fn is_checked(self) -> bool {
        matches!(self, Self::Zlib | Self::Zstd)
    }

    /// zstd refuses a stream that looks back by more than `window` bytes.
    pub(crate) fn decoder<'a>(
        self,
        mut stored: impl BufRead + 'a,
        window: u64,
    ) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match self {
            Self::Lzw => {
                // The first code is always 256, which shows the bit order of TIFF before version 5.
                let decoder = match stored.fill_buf()? {
                    [0, second, ..] if second & 1 == 1 => {
                        weezl::decode::Configuration::new(BitOrder::Lsb, 8)
                    }
                    _ => weezl::decode::Configuration::with_tiff_size_switch(BitOrder::Msb, 8),
                };
                // Some writers leave out the code that ends a stream, so any bits may follow.
                Box::new(Lzw { stored, decoder: decoder.with_yield_on_full_buffer(true).build() })
            }
            Self::PackBits => Box::new(PackBits { stored, left: 0, repeated: None }),
            Self::Zlib => Box::new(ZlibDecoder::new(stored)),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(stored)?.single_frame();
                decoder.window_log_max(window.max(1).ilog2().clamp(10, 30))?;
                Box::new(decoder)
            }
        })
    }
}

struct Lzw<R> {
    stored: R,
    decoder: weezl::decode::Decoder,
}

impl<R: BufRead> Read for Lzw<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let step = self.decoder.decode_bytes(self.stored.fill_buf()?, buffer);
            self.stored.consume(step.consumed_in);
            let status = step.status.map_err(io::Error::other)?;
            let is_stuck = step.consumed_in == 0 && !matches!(status, LzwStatus::Ok);
            if step.consumed_out > 0 || is_stuck || buffer.is_empty() {
                return Ok(step.consumed_out);
            }
        }
    }
}

/// Runs, each after a byte that gives its length and says whether it repeats one byte.
struct PackBits<R> {
    stored: R,
    left: usize,
    repeated: Option<u8>,
}

impl<R: BufRead> Read for PackBits<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.left == 0 {
            let Some(&header) = self.stored.fill_buf()?.first() else { return Ok(0) };
            self.stored.consume(1);
            (self.left, self.repeated) = match header {
                0..128 => (usize::from(header) + 1, None),
                128 => (0, None),
                _ => {
                    let mut byte = [0];
                    self.stored.read_exact(&mut byte)?;
                    (257 - usize::from(header), Some(byte[0]))
                }
            };
        }
        let mut count = self.left.min(buffer.len());
        match self.repeated {
            Some(byte) => buffer[..count].fill(byte),
            None => count = self.stored.read(&mut buffer[..count])?,
        }
        self.left -= count;
        Ok(count)
    }
}

/// Gives each byte with its bits in reverse order.
pub(crate) struct ReversedBits<R>(pub(crate) R);

impl<R: Read> Read for ReversedBits<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        buffer[..count].iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        Ok(count)
    }
}

//! How the items of a page are encoded, and decoding a piece row by row.

use std::io::{self, BufReader, Read};

use super::directory::File;
use super::page::{COLUMNS, Form, SAMPLES};
use crate::codec::rows::{gather_floats, sum_differences, widen};
use crate::codec::stream::{Compressor, ReversedBits};
use crate::error::{Context, Result, ensure, fault};
use crate::item_type::Scalar;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rows {
    Plain,
    Differences,
    FloatDifferences,
    /// Numbers of so many bits, which fill no whole item.
    Packed(u32),
}

#[derive(Clone, Copy)]
pub(super) struct Encoding {
    pub(super) item: Scalar,
    pub(super) compressor: Option<Compressor>,
    rows: Rows,
    has_reversed_bits: bool,
    samples: usize,
    /// The bytes of one row of a piece, as items.
    pub(super) row_bytes: usize,
    /// The same before it is compressed.
    pub(super) stored_row_bytes: usize,
}

fn compressor(code: u32) -> Result<Option<Compressor>> {
    let name = match code {
        1 => return Ok(None),
        5 => return Ok(Some(Compressor::Lzw)),
        8 | 32946 | 50013 => return Ok(Some(Compressor::Zlib)),
        32773 => return Ok(Some(Compressor::PackBits)),
        34926 | 50000 => return Ok(Some(Compressor::Zstd)),
        2..=4 | 32771 => "CCITT fax",
        6 | 7 | 33007 | 34892 => "JPEG",
        22610 | 34934 => "JPEG XR",
        32809 => "ThunderScan",
        32909 => "PixarLog",
        33003..=33005 | 34712 => "JPEG 2000",
        34661 => "JBIG",
        34676 | 34677 => "SGI LogLuv",
        34887 => "LERC",
        34925 => "LZMA",
        34927 | 50001 => "WebP",
        34933 => "PNG",
        50002 | 52546 => "JPEG XL",
        _ => "an unknown kind",
    };
    Err(fault!(Format, "its compression is {name} (number {code}), which is not supported"))
}

impl Encoding {
    /// Refuses by name what cannot be decoded.
    pub(super) fn of(form: &Form, big_endian: bool) -> Result<Self> {
        let compressor = compressor(form.compression)?;
        ensure!(!form.is_subsampled, Format, "subsampled YCbCr is not supported");
        let mixed = || fault!(Format, "samples of different types in one pixel are not supported");
        let (bits, format) = form.sample.ok_or_else(mixed)?;
        let kind = match (format, bits) {
            (1 | 4, 1) => 'b',
            // Writers disagree about the byte order of 24 bits.
            (1 | 4, 2..=23 | 25..=32 | 64) => 'u',
            (2, 8 | 16 | 32 | 64) => 'i',
            (3, 16 | 32 | 64) => 'f',
            (6, 64 | 128) => 'c',
            _ => {
                let kinds =
                    ["unsigned", "signed", "float", "untyped", "complex integer", "complex"];
                let kind = kinds.get((format as usize).wrapping_sub(1)).unwrap_or(&"unknown");
                return Err(fault!(ItemType, "{kind} samples of {bits} bits are not supported"));
            }
        };
        let size = (bits as usize).div_ceil(8).next_power_of_two();
        let is_packed = size as u64 * 8 != bits;
        let rows = match form.predictor {
            0 | 1 if is_packed => Rows::Packed(bits as u32),
            0 | 1 => Rows::Plain,
            // Readers disagree about whether it counts then.
            _ if compressor.is_none() => {
                return Err(fault!(Format, "a predictor with no compression is not supported"));
            }
            2 if !is_packed && kind != 'c' => Rows::Differences,
            3 if kind == 'f' => Rows::FloatDifferences,
            other => {
                let cause =
                    format!("predictor {other} is not supported for these {bits}-bit samples");
                return Err(fault!(Format, "{cause}"));
            }
        };
        let big_endian = big_endian && size > 1 && !is_packed;
        let items = form.piece[COLUMNS].saturating_mul(form.piece[SAMPLES]);
        Ok(Self {
            item: Scalar { kind, size, big_endian, tick: None, small_number: None },
            compressor,
            rows,
            has_reversed_bits: form.has_reversed_bits,
            samples: form.piece[SAMPLES],
            row_bytes: items.saturating_mul(size),
            stored_row_bytes: items.saturating_mul(bits as usize).div_ceil(8),
        })
    }

    /// Whether the stored bytes are the items.
    pub(super) fn is_plain(&self) -> bool {
        self.compressor.is_none() && self.rows == Rows::Plain && !self.has_reversed_bits
    }

    /// The steps, in the order in which they were taken.
    pub(super) fn names(&self) -> Vec<String> {
        let rows = match self.rows {
            Rows::Plain => None,
            Rows::Differences => Some("horizontal predictor".to_owned()),
            Rows::FloatDifferences => Some("float predictor".to_owned()),
            Rows::Packed(bits) => Some(format!("{bits}-bit")),
        };
        rows.into_iter().chain(self.compressor.map(|it| it.name().to_owned())).collect()
    }

    /// The room that [`Decoder::read_rows`] needs beside its result.
    pub(super) fn spare_bytes(&self) -> usize {
        if matches!(self.rows, Rows::Plain | Rows::Differences) { 0 } else { self.stored_row_bytes }
    }
}

/// The rows of one piece, from first to last.
pub(super) struct Decoder<'a> {
    encoding: &'a Encoding,
    file: &'a File,
    stream: Box<dyn Read>,
}

fn blame<T>(outcome: io::Result<T>, file: &File) -> Result<T> {
    match outcome {
        Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
            Err(fault!(Format, "it is truncated or damaged, and ends before its last row"))
        }
        Err(cause) if cause.raw_os_error().is_none() => {
            Err(fault!(Format, "it cannot be decoded: {cause}"))
        }
        outcome => outcome.cannot("read", &file.region.path),
    }
}

impl<'a> Decoder<'a> {
    /// For the `count` bytes from `offset`. A compressor may look back by `window` bytes.
    pub(super) fn new(
        (encoding, file): (&'a Encoding, &'a File),
        (offset, count): (u64, u64),
        window: u64,
    ) -> Result<Self> {
        file.check_holds(offset, 1)?;
        // Some writers state too many bytes, which does no harm unless they are needed.
        let stored = file.region.at(offset).reader(count.min(file.length - offset))?;
        let stream: io::Result<Box<dyn Read>> =
            match (encoding.compressor, encoding.has_reversed_bits) {
                (None, false) => Ok(Box::new(stored)),
                (None, true) => Ok(Box::new(ReversedBits(stored))),
                (Some(it), false) => it.decoder(stored, window),
                (Some(it), true) => it.decoder(BufReader::new(ReversedBits(stored)), window),
            };
        Ok(Self { encoding, file, stream: blame(stream, file)? })
    }

    /// Fills `items` with the next rows. `spare` has [`Encoding::spare_bytes`].
    pub(super) fn read_rows(&mut self, items: &mut [u8], spare: &mut [u8]) -> Result<()> {
        let Encoding { item, samples, row_bytes, rows, .. } = *self.encoding;
        let mut fill = |buffer: &mut [u8]| blame(self.stream.read_exact(buffer), self.file);
        if spare.is_empty() {
            fill(items)?;
        }
        for row in items.chunks_exact_mut(row_bytes) {
            match rows {
                Rows::Plain => break,
                Rows::Differences => sum_differences(row, item, samples),
                Rows::FloatDifferences => {
                    fill(spare)?;
                    gather_floats(spare, row, item, samples);
                }
                Rows::Packed(bits) => {
                    fill(spare)?;
                    widen(spare, row, bits, item.size);
                }
            }
        }
        Ok(())
    }

    /// Reaches any checksum, past up to this many `rows` that only pad the piece.
    pub(super) fn finish(self, rows: usize) -> Result<()> {
        if !self.encoding.compressor.is_some_and(Compressor::is_checked) {
            return Ok(());
        }
        let most = rows.saturating_mul(self.encoding.stored_row_bytes).saturating_add(1);
        blame(io::copy(&mut self.stream.take(most as u64), &mut io::sink()), self.file).map(drop)
    }
}

//! Bytes that may be compressed or have a checksum: a gzip file, or a member of a zip archive.

use std::io::{self, Read};

use flate2::CrcReader;
use flate2::bufread::{DeflateDecoder, MultiGzDecoder};

use super::gzip::Members;
use super::npy;
use super::pipe::BUFFER_BYTES;
use crate::description::Description;
use crate::error::{Context, Error, Result, ensure, fault};
use crate::hint::Setting;
use crate::io::Region;
use crate::progress::Watch;
use crate::text::escape;

/// No deflate stream grows by more than this factor.
const MAX_INFLATION: u64 = 1032;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Packing {
    Plain,
    Deflate,
    Gzip,
}

#[derive(Clone)]
pub(crate) struct Packed {
    pub(super) region: Region,
    pub(super) packing: Packing,
    pub(super) stored_bytes: u64,
    /// What it unpacks to. A gzip file does not say, so there it is the most that it could.
    pub(super) length: u64,
    pub(super) crc: Option<u32>,
    /// Whether other bytes may follow the items, within a gzip stream or after it.
    pub(super) ignores_rest: bool,
}

impl Packed {
    pub(super) fn file(region: Region, length: u64) -> Self {
        Self {
            region,
            packing: Packing::Plain,
            stored_bytes: length,
            length,
            crc: None,
            ignores_rest: false,
        }
    }

    pub(super) fn gzip(region: Region, stored_bytes: u64) -> Self {
        let length = stored_bytes.saturating_mul(MAX_INFLATION);
        Self {
            region,
            packing: Packing::Gzip,
            stored_bytes,
            length,
            crc: None,
            ignores_rest: false,
        }
    }

    /// The bytes, if they can be read in any order.
    pub(super) fn plain(&self) -> Option<&Region> {
        (self.packing == Packing::Plain).then_some(&self.region)
    }

    /// Checks that the items of `array` can be here, and says how they are stored.
    pub(super) fn holding(&self, mut array: Description) -> Result<Description> {
        let (most, needed) = (self.stored_bytes.saturating_mul(MAX_INFLATION), array.end());
        ensure!(
            needed <= most || self.packing == Packing::Plain,
            Format,
            "its {} bytes cannot inflate to the {needed} that its shape needs",
            self.stored_bytes
        );
        array.check_length(self.length)?;
        if self.packing != Packing::Plain {
            array
                .codecs
                .push(if self.packing == Packing::Gzip { "gzip" } else { "deflate" }.into());
            array.stored_bytes = Some(self.stored_bytes);
        }
        Ok(array)
    }

    pub(super) fn open(&self) -> Result<Unpacker<'_>> {
        let stored = self.region.reader(self.stored_bytes)?;
        let reader: Box<dyn Read> = match self.packing {
            Packing::Plain => Box::new(stored),
            Packing::Deflate => Box::new(DeflateDecoder::new(stored)),
            Packing::Gzip if self.ignores_rest => Box::new(Members::new(stored)),
            Packing::Gzip => Box::new(MultiGzDecoder::new(stored)),
        };
        Ok(Unpacker { packed: self, reader: CrcReader::new(reader), count: 0 })
    }

    /// Fills `buffer` from `offset`. Reading everything also checks it.
    pub(super) fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let is_checked = self.crc.is_some() && buffer.len() as u64 == self.length;
        if let (Some(region), false) = (self.plain(), is_checked) {
            return region.read(offset, buffer);
        }
        let mut unpacker = self.open()?;
        unpacker.pass(offset, None, &mut Watch::nobody())?;
        unpacker.fill(buffer)?;
        if is_checked { unpacker.finish() } else { Ok(()) }
    }

    /// Checks that it ends with `count` bytes from `offset`, and puts those in `spool` if given.
    pub(super) fn unpack(
        &self,
        offset: u64,
        count: u64,
        spool: Option<&Region>,
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let mut unpacker = self.open()?;
        unpacker.pass(offset, None, watch)?;
        unpacker.pass(count, spool, watch)?;
        // The checksum comes at the very end.
        while self.ignores_rest && !unpacker.take(BUFFER_BYTES)?.is_empty() {
            watch.advance(0)?;
        }
        unpacker.finish()
    }
}

pub(super) struct Unpacker<'a> {
    packed: &'a Packed,
    reader: CrcReader<Box<dyn Read>>,
    count: u64,
}

impl Unpacker<'_> {
    fn damaged(&self, cause: &str) -> Error {
        fault!(Format, "the data is damaged: {}", escape(cause)).in_file(&self.packed.region.path)
    }

    fn blame<T>(&self, outcome: io::Result<T>) -> Result<T> {
        match outcome {
            Err(cause) if cause.raw_os_error().is_none() => Err(self.damaged(&cause.to_string())),
            outcome => outcome.cannot("read", &self.packed.region.path),
        }
    }

    /// The next `count` bytes, or all that are left.
    pub(super) fn take(&mut self, count: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let outcome = self.reader.by_ref().take(count as u64).read_to_end(&mut bytes);
        self.count += self.blame(outcome)? as u64;
        Ok(bytes)
    }

    pub(super) fn fill(&mut self, buffer: &mut [u8]) -> Result<()> {
        self.count += buffer.len() as u64;
        match self.reader.read_exact(buffer) {
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                Err(self.damaged(&format!("it is truncated, and ends before byte {}", self.count)))
            }
            outcome => self.blame(outcome),
        }
    }

    fn pass(&mut self, count: u64, spool: Option<&Region>, watch: &mut Watch<'_>) -> Result<()> {
        let mut buffer = vec![0; count.min(BUFFER_BYTES as u64) as usize];
        for at in (0..count).step_by(BUFFER_BYTES) {
            let piece = &mut buffer[..(count - at).min(BUFFER_BYTES as u64) as usize];
            self.fill(piece)?;
            let written = spool.map(|spool| spool.write(at, piece)).transpose()?;
            watch.advance(written.map_or(0, |()| piece.len()))?;
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<()> {
        let stated = self.count;
        let rest = self.take(npy::MAGIC.len())?;
        if rest == npy::MAGIC && self.packed.packing == Packing::Gzip {
            let cause = "this gzip file holds several arrays, but only one can be read from it";
            return Err(fault!(Format, "{cause}")
                .hint(Setting::Stack, "joins them, once zcat has unpacked the file")
                .hint(Setting::IgnoreRest, "takes only the first")
                .in_file(&self.packed.region.path));
        }
        if !rest.is_empty() {
            return Err(self.damaged(&format!("it inflates beyond its stated {stated} bytes")));
        }
        match self.packed.crc {
            Some(crc) if crc != self.reader.crc().sum() => Err(self.damaged("its CRC is wrong")),
            _ => Ok(()),
        }
    }
}

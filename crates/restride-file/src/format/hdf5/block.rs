//! A piece of metadata in memory, which is read from its start and knows where it lay.

use std::fmt::Display;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use crate::error::{Error, Result, fault};

/// The bytes that a file spends on each address, and on each length.
#[derive(Clone, Copy)]
pub(super) struct Widths {
    pub(super) address: usize,
    pub(super) length: usize,
}

#[derive(Clone)]
pub(super) struct Block {
    all: Arc<Vec<u8>>,
    unread: Range<usize>,
    /// The byte of the file at which `all` begins.
    start: u64,
    /// The specification's name for it.
    what: &'static str,
    pub(super) widths: Widths,
}

/// A little-endian number of at most eight bytes.
pub(super) fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// The fewest bytes that can hold `most`.
pub(super) fn width_for(most: u64) -> usize {
    most.checked_ilog2().unwrap_or(0) as usize / 8 + 1
}

impl Block {
    pub(super) fn new(bytes: Vec<u8>, start: u64, what: &'static str, widths: Widths) -> Self {
        Self { unread: 0..bytes.len(), all: bytes.into(), start, what, widths }
    }

    pub(super) fn damaged(&self, flaw: impl Display) -> Error {
        fault!(Format, "the {} at byte {} is damaged: {flaw}", self.what, self.start)
    }

    pub(super) fn require(&self, holds: bool, flaw: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(self.damaged(flaw)) }
    }

    pub(super) fn rest(&self) -> &[u8] {
        &self.all[self.unread.clone()]
    }

    pub(super) fn left(&self) -> usize {
        self.unread.len()
    }

    /// The byte of the file that comes next.
    pub(super) fn position(&self) -> u64 {
        self.start + self.unread.start as u64
    }

    pub(super) fn bytes(&mut self, count: usize) -> Result<&[u8]> {
        self.require(count <= self.left(), "it ends too soon")?;
        self.unread.start += count;
        Ok(&self.all[self.unread.start - count..self.unread.start])
    }

    pub(super) fn skip(&mut self, count: usize) -> Result<&mut Self> {
        self.bytes(count)?;
        Ok(self)
    }

    /// The next `count` bytes, as a block of their own.
    pub(super) fn take(&mut self, count: usize) -> Result<Self> {
        let start = self.unread.start;
        self.skip(count)?;
        Ok(Self { unread: start..start + count, ..self.clone() })
    }

    /// Entry `nth` of a table that comes next.
    pub(super) fn entry(&self, nth: usize, size: usize) -> Result<Self> {
        self.clone().skip(nth.saturating_mul(size))?.take(size)
    }

    pub(super) fn number(&mut self, width: usize) -> Result<u64> {
        self.require(width <= 8, "a number has more than eight bytes")?;
        self.bytes(width).map(number)
    }

    /// A number of things that are in memory. One too large for that fails where it is used.
    pub(super) fn count(&mut self, width: usize) -> Result<usize> {
        Ok(usize::try_from(self.number(width)?).unwrap_or(usize::MAX))
    }

    pub(super) fn byte(&mut self) -> Result<u8> {
        Ok(self.bytes(1)?[0])
    }

    pub(super) fn length(&mut self) -> Result<u64> {
        self.number(self.widths.length)
    }

    /// A number, unless all its bits are set.
    pub(super) fn defined(&mut self, width: usize) -> Result<Option<u64>> {
        let value = self.number(width)?;
        Ok((value.count_ones() as usize != 8 * width).then_some(value))
    }

    /// `None` for what has not been written yet.
    pub(super) fn optional_address(&mut self) -> Result<Option<u64>> {
        self.defined(self.widths.address)
    }

    pub(super) fn address(&mut self) -> Result<u64> {
        self.optional_address()?.ok_or_else(|| self.damaged("an address is missing"))
    }

    pub(super) fn signature(&mut self, expected: &str) -> Result<&mut Self> {
        if self.bytes(expected.len())? != expected.as_bytes() {
            return Err(self.damaged(format_args!("it does not begin with {expected}")));
        }
        Ok(self)
    }

    /// Reads the version of `part`.
    pub(super) fn version(&mut self, part: &str, known: RangeInclusive<u8>) -> Result<u8> {
        let (position, version) = (self.position(), self.byte()?);
        match known.contains(&version) {
            true => Ok(version),
            false => Err(fault!(
                Format,
                "version {version} of the {part}, at byte {position}, is not supported"
            )),
        }
    }

    /// Passes the signature and the version 0 with which most newer structures begin.
    pub(super) fn opening(mut self, signature: &str) -> Result<Self> {
        let what = self.what;
        self.signature(signature)?.version(what, 0..=0).map(|_| self)
    }

    /// Text that ends in a zero, and is padded to a multiple of `alignment` bytes.
    pub(super) fn name(&mut self, alignment: usize) -> Result<String> {
        let length = self.rest().iter().position(|&byte| byte == 0).unwrap_or(self.left());
        let bytes = self.bytes((length + 1).next_multiple_of(alignment))?;
        Ok(String::from_utf8_lossy(&bytes[..length]).into_owned())
    }
}

/// The text before the first zero.
pub(super) fn until_zero(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}

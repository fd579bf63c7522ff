//! The header of a classic netCDF file.

use std::fmt::Display;

use super::types::scalar_of;
use crate::error::{Error, Result, ensure, fault};
use crate::format::attributes::AttributeText;
use crate::format::listing::check_count;
use crate::format::room::{Payer, Room};
use crate::io::Region;
use crate::item_type::Scalar;

/// The tags that begin the three kinds of list.
const DIMENSIONS: u64 = 10;
const VARIABLES: u64 = 11;
const ATTRIBUTES: u64 = 12;
/// The library allows 256 bytes.
const MAX_NAME_BYTES: u64 = 4096;
const MAX_HEADER_BYTES: u64 = 256 << 20;
const READ_AHEAD: u64 = 8 << 10;

pub(in crate::format) fn is_start(first: &[u8]) -> bool {
    matches!(first, [b'C', b'D', b'F', 1 | 2 | 5, ..])
}

pub(super) struct Header {
    pub(super) version: u8,
    /// `None` if the file was written as a stream, and its length has to tell.
    pub(super) records: Option<u64>,
    /// Each name, with a size that is 0 for the unlimited one.
    pub(super) dimensions: Vec<(String, u64)>,
    /// Where the list of global attributes begins. Attributes are read when they are needed.
    pub(super) attributes: u64,
    pub(super) variables: Vec<Variable>,
}

pub(super) struct Variable {
    pub(super) name: String,
    /// Only the first may be unlimited.
    pub(super) dimensions: Vec<usize>,
    pub(super) attributes: u64,
    pub(super) scalar: Scalar,
    /// The byte of its first item.
    pub(super) start: u64,
}

pub(super) struct Parser {
    region: Region,
    length: u64,
    version: u8,
    room: Room,
    position: u64,
    /// The bytes from `buffered` on.
    buffer: Vec<u8>,
    buffered: u64,
}

impl Parser {
    pub(super) fn new(
        file: (&Region, u64),
        version: u8,
        position: u64,
        room: Room,
    ) -> Result<Self> {
        let (region, length) = (file.0.opened()?, file.1);
        Ok(Self { region, length, version, room, position, buffer: Vec::new(), buffered: 0 })
    }

    fn damaged(&self, flaw: impl Display) -> Error {
        fault!(Format, "the header is damaged before byte {}: {flaw}", self.position)
    }

    /// Passes `count` bytes, and those that pad them to a multiple of four.
    fn skip(&mut self, count: u64) -> Result<()> {
        const MAX: u64 = MAX_HEADER_BYTES;
        let end = count.checked_next_multiple_of(4).and_then(|it| it.checked_add(self.position));
        let too_long =
            || self.damaged(format_args!("it passes the end of the file, at {}", self.length));
        self.position = end.filter(|&end| end <= self.length).ok_or_else(too_long)?;
        ensure!(self.position <= MAX, Limit, "the header is longer than the limit of {MAX} bytes");
        Ok(())
    }

    fn bytes(&mut self, count: u64) -> Result<&[u8]> {
        let start = self.position;
        self.skip(count)?;
        if start + count > self.buffered + self.buffer.len() as u64 {
            self.room.check_metadata(count as usize, "an attribute")?;
            let length = count.max(READ_AHEAD).min(self.length - start);
            (self.buffer, self.buffered) = (self.region.bytes(start, length as usize)?, start);
        }
        Ok(&self.buffer[(start - self.buffered) as usize..][..count as usize])
    }

    fn number(&mut self, width: u64) -> Result<u64> {
        Ok(self.bytes(width)?.iter().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    fn count(&mut self) -> Result<u64> {
        self.number(if self.version == 5 { 8 } else { 4 })
    }

    fn name(&mut self) -> Result<String> {
        match self.count()? {
            length @ ..=MAX_NAME_BYTES => {
                // Some writers count a zero at the end.
                Ok(String::from_utf8_lossy(self.bytes(length)?).trim_end_matches('\0').to_owned())
            }
            length => Err(self.damaged(format_args!("a name has {length} bytes"))),
        }
    }

    fn scalar(&mut self) -> Result<Scalar> {
        let number = self.number(4)?;
        scalar_of(number).ok_or_else(|| self.damaged(format_args!("there is no type {number}")))
    }

    /// The length of the list that begins here.
    fn list(&mut self, tag: u64) -> Result<usize> {
        match (self.number(4)?, self.count()?) {
            (_, 0) => Ok(0),
            (found, count) if found == tag && count <= (self.length - self.position) / 8 => {
                Ok(usize::try_from(count).unwrap_or(usize::MAX))
            }
            _ => Err(self.damaged("a list has the wrong tag or length")),
        }
    }

    /// The name and the type of an attribute, and the length of the value that follows.
    fn attribute(&mut self) -> Result<(String, Scalar, u64)> {
        let (name, scalar) = (self.name()?, self.scalar()?);
        Ok((name, scalar, self.count()?.saturating_mul(scalar.size as u64)))
    }

    /// Passes a list of attributes, and says where it began.
    fn skip_attributes(&mut self) -> Result<u64> {
        let start = self.position;
        for _ in 0..self.list(ATTRIBUTES)? {
            let (.., length) = self.attribute()?;
            self.skip(length)?;
        }
        Ok(start)
    }

    /// A list of attributes, as JSON.
    pub(super) fn attributes(mut self) -> Result<Option<String>> {
        let mut text = AttributeText::new(self.room);
        for _ in 0..self.list(ATTRIBUTES)? {
            let (name, scalar, length) = self.attribute()?;
            text.key(&name)?;
            match scalar.kind {
                'S' => text.characters(self.bytes(length)?)?,
                _ => text.scalars(scalar, self.bytes(length)?)?,
            }
        }
        Ok(text.finish())
    }

    fn variable(&mut self, all: &[(String, u64)]) -> Result<Variable> {
        const MAX: usize = restride::MAX_RANK;
        let (name, rank) = (self.name()?, self.count()?);
        ensure!(rank <= MAX as u64, Limit, "a variable has more axes than the limit of {MAX}");
        let dimension = |axis: u64| {
            let number = usize::try_from(self.count()?).unwrap_or(usize::MAX);
            match all.get(number) {
                Some((_, 0)) if axis > 0 => {
                    Err(self.damaged("the unlimited dimension is not first"))
                }
                Some(_) => Ok(number),
                None => Err(self.damaged(format_args!("there is no dimension {number}"))),
            }
        };
        let dimensions = (0..rank).map(dimension).collect::<Result<_>>()?;
        let (attributes, scalar) = (self.skip_attributes()?, self.scalar()?);
        // The stated size is of no use, since that of a large variable does not fit its field.
        self.count()?;
        let start = self.number(if self.version == 1 { 4 } else { 8 })?;
        Ok(Variable { name, dimensions, attributes, scalar, start })
    }
}

impl Header {
    pub(super) fn read(file: (&Region, u64), room: Room, payer: Payer<'_>) -> Result<Self> {
        let mut parser = Parser::new(file, 0, 0, room)?;
        let version = parser.bytes(4)?[3];
        parser.version = version;
        let streaming = if version == 5 { u64::MAX } else { u32::MAX.into() };
        let records = Some(parser.count()?).filter(|&count| count != streaming);
        let (mut dimensions, mut variables) = (Vec::new(), Vec::new());
        let count = parser.list(DIMENSIONS)?;
        check_count(count)?;
        for _ in 0..count {
            let dimension = (parser.name()?, parser.count()?);
            payer.pay_for_list(dimension.0.len() + size_of_val(&dimension))?;
            dimensions.push(dimension);
        }
        let (attributes, count) = (parser.skip_attributes()?, parser.list(VARIABLES)?);
        check_count(count)?;
        for _ in 0..count {
            let variable = parser.variable(&dimensions)?;
            payer.pay_for_list(2 * variable.name.len() + size_of_val(&variable.dimensions[..]))?;
            variables.push(variable);
        }
        // Most of a header is attributes.
        payer.pay_for_arrays(count, parser.position as usize)?;
        if variables.iter().any(|variable| variable.start < parser.position) {
            return Err(parser.damaged("a variable begins within it"));
        }
        Ok(Self { version, records, dimensions, attributes, variables })
    }
}

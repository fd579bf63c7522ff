//! The header of a file, its directories, and the values of their tags.

use std::ops::Range;

use crate::error::{Error, Result, ensure, fault};
use crate::format::room::Room;
use crate::io::Region;

/// The number of a tag, and its name in the specification.
#[derive(Clone, Copy)]
pub(super) struct Tag(pub(super) u16, pub(super) &'static str);

const DESCRIPTION: Tag = Tag(270, "ImageDescription");
const MAX_TAGS: u64 = 4096;

pub(in crate::format) fn is_start(first: &[u8]) -> bool {
    [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"].iter().any(|it| first.starts_with(*it))
}

#[derive(Clone)]
pub(super) struct File {
    pub(super) region: Region,
    pub(super) length: u64,
    pub(super) big_endian: bool,
    pub(super) is_bigtiff: bool,
    pub(super) room: Room,
}

/// Where a list of unsigned integers lies. It may be long, so it is read when it is needed.
#[derive(Clone, Copy)]
pub(super) struct Table {
    position: u64,
    pub(super) count: u32,
    width: u8,
}

pub(super) struct Directory<'a> {
    pub(super) file: &'a File,
    pub(super) position: u64,
    /// That of the next directory, or 0.
    pub(super) next: u64,
    entries: Vec<u8>,
}

/// The values of one tag.
#[derive(Clone, Copy)]
struct Values<'a> {
    tag: Tag,
    kind: u64,
    count: u64,
    width: usize,
    position: u64,
    /// Their bytes, if those fit into the directory.
    inline: Option<&'a [u8]>,
}

impl File {
    /// Also returns the position of the first directory.
    pub(super) fn open(region: Region, length: u64, room: Room) -> Result<(Self, u64)> {
        let mut file = Self { region, length, big_endian: false, is_bigtiff: false, room };
        let header = file.bytes(0, 8).map_err(|error| error.within("the header"))?;
        file.big_endian = header[0] == b'M';
        file.is_bigtiff = file.integer(&header[2..4]) == 43;
        let first = if file.is_bigtiff {
            let size = file.integer(&header[4..6]);
            ensure!(size == 8, Format, "the header gives offsets {size} bytes, where 8 are due");
            file.integer(&file.bytes(8, 8).map_err(|error| error.within("the header"))?)
        } else {
            file.integer(&header[4..])
        };
        Ok((file, first))
    }

    /// The same file, ready for many reads.
    pub(super) fn opened(&self) -> Result<Self> {
        Ok(Self { region: self.region.opened()?, ..self.clone() })
    }

    pub(super) fn integer(&self, bytes: &[u8]) -> u64 {
        let push = |sum: u64, &byte: &u8| sum << 8 | u64::from(byte);
        if self.big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rfold(0, push) }
    }

    pub(super) fn check_holds(&self, position: u64, count: u64) -> Result<()> {
        let length = self.length;
        ensure!(
            position.checked_add(count).is_some_and(|end| end <= length),
            Format,
            "the file is truncated or damaged: {count} bytes from byte {position} pass its end at {length}"
        );
        Ok(())
    }

    fn bytes(&self, position: u64, count: u64) -> Result<Vec<u8>> {
        self.check_holds(position, count)?;
        self.region.bytes(position, count as usize)
    }

    /// The bytes of an offset.
    fn word(&self) -> usize {
        if self.is_bigtiff { 8 } else { 4 }
    }

    /// The bytes of a directory's count of tags, and those of each tag.
    fn directory_sizes(&self) -> (u64, u64) {
        if self.is_bigtiff { (8, 20) } else { (2, 12) }
    }

    pub(super) fn directory(&self, position: u64) -> Result<Directory<'_>> {
        let read = || {
            let (head, entry) = self.directory_sizes();
            let count = self.integer(&self.bytes(position, head)?);
            ensure!(count <= MAX_TAGS, Limit, "{count} tags are past the limit of {MAX_TAGS}");
            let mut entries = self.bytes(position + head, count * entry + self.word() as u64)?;
            let next = self.integer(&entries.split_off((count * entry) as usize));
            Ok(Directory { file: self, position, next, entries })
        };
        read()
            .map_err(|error: Error| error.within(format_args!("the directory at byte {position}")))
    }

    /// A part of a table, which must have it.
    pub(super) fn look_up(&self, table: Table, part: Range<u64>) -> Result<Vec<u64>> {
        let width = u64::from(table.width);
        let bytes =
            self.bytes(table.position + part.start * width, (part.end - part.start) * width)?;
        Ok(bytes.chunks(table.width.into()).map(|it| self.integer(it)).collect())
    }
}

impl Directory<'_> {
    /// The bytes that it takes, at least.
    pub(super) fn size(&self) -> u64 {
        self.entries.len() as u64 + 6
    }

    fn blame(&self, Tag(_, name): Tag, error: Error) -> Error {
        error.within(format_args!("{name} in the directory at byte {}", self.position))
    }

    /// A tag of an unknown type is to be ignored, and so is one with no value.
    fn all(&self, tag: Tag) -> impl Iterator<Item = Values<'_>> {
        let (file, (head, size)) = (self.file, self.file.directory_sizes());
        let entries = self.entries.chunks(size as usize).zip(0..);
        entries.filter(move |(it, _)| file.integer(&it[..2]) == tag.0.into()).filter_map(
            move |(entry, nth): (_, u64)| {
                let (count, value) = entry[4..].split_at(file.word());
                let (kind, count) = (file.integer(&entry[2..4]), file.integer(count));
                let width = match kind {
                    1 | 2 | 6 | 7 => 1,
                    3 | 8 => 2,
                    4 | 9 | 11 | 13 => 4,
                    5 | 10 | 12 | 16..=18 => 8,
                    _ => return None,
                };
                let fits = count <= (value.len() / width) as u64;
                let position = match fits {
                    true => self.position + head + (nth + 1) * size - value.len() as u64,
                    false => file.integer(value),
                };
                let inline = fits.then_some(value);
                (count > 0).then_some(Values { tag, kind, count, width, position, inline })
            },
        )
    }

    /// The bytes of the first values, up to `most` of them.
    fn read(&self, values: Values<'_>, most: u64) -> Result<Vec<u8>> {
        let size = values.count.min(most).saturating_mul(values.width as u64);
        let read = || {
            if let Some(bytes) = values.inline {
                return Ok(bytes[..size as usize].to_vec());
            }
            self.file.check_holds(values.position, size)?;
            self.file.room.check_metadata(size.try_into().unwrap_or(usize::MAX), "its value")?;
            self.file.bytes(values.position, size)
        };
        read().map_err(|error| self.blame(values.tag, error))
    }

    fn of_integers(&self, tag: Tag) -> Result<Option<Values<'_>>> {
        match self.all(tag).next() {
            Some(Values { kind: 2 | 5 | 10..=12, .. }) => {
                Err(self.blame(tag, fault!(Format, "it holds no integers")))
            }
            found => Ok(found),
        }
    }

    /// How many values the tag has.
    pub(super) fn count(&self, tag: Tag) -> u64 {
        self.all(tag).next().map_or(0, |values| values.count)
    }

    /// Up to `most` of them, and none if there is no such tag.
    pub(super) fn integers(&self, tag: Tag, most: u64) -> Result<Vec<u64>> {
        let Some(values) = self.of_integers(tag)? else { return Ok(Vec::new()) };
        Ok(self.read(values, most)?.chunks(values.width).map(|it| self.file.integer(it)).collect())
    }

    pub(super) fn integer(&self, tag: Tag) -> Result<Option<u32>> {
        let narrow = |value: u64| {
            u32::try_from(value)
                .map_err(|_| self.blame(tag, fault!(Format, "{value} is too large")))
        };
        self.integers(tag, 1)?.pop().map(narrow).transpose()
    }

    /// As [`integers`](Self::integers), for fractions and floats too.
    pub(super) fn reals(&self, tag: Tag, most: u64) -> Result<Vec<f64>> {
        let Some(values) = self.all(tag).next() else { return Ok(Vec::new()) };
        let integer = |bytes: &[u8]| self.file.integer(bytes);
        let real = |bytes: &[u8]| match values.kind {
            5 | 10 => integer(&bytes[..4]) as f64 / integer(&bytes[4..]) as f64,
            11 => f32::from_bits(integer(bytes) as u32).into(),
            12 => f64::from_bits(integer(bytes)),
            _ => integer(bytes) as f64,
        };
        Ok(self.read(values, most)?.chunks(values.width).map(real).collect())
    }

    /// Up to `most` values as they are stored.
    pub(super) fn bytes(&self, tag: Tag, most: u64) -> Result<Vec<u8>> {
        self.all(tag).next().map_or(Ok(Vec::new()), |values| self.read(values, most))
    }

    pub(super) fn text(&self, tag: Tag) -> Result<String> {
        self.bytes(tag, u64::MAX).map(as_text)
    }

    /// A page may have a second one.
    pub(super) fn descriptions(&self) -> Result<Vec<String>> {
        self.all(DESCRIPTION).take(2).map(|it| self.read(it, u64::MAX).map(as_text)).collect()
    }

    pub(super) fn table(&self, tag: Tag) -> Result<Option<Table>> {
        let Some(Values { position, count, width, .. }) = self.of_integers(tag)? else {
            return Ok(None);
        };
        let count = u32::try_from(count).unwrap_or(u32::MAX);
        let checked = self.file.check_holds(position, u64::from(count) * width as u64);
        checked.map_err(|error| self.blame(tag, error))?;
        Ok(Some(Table { position, count, width: width as u8 }))
    }
}

/// Text should be ASCII, but is often UTF-8, and in older files Latin-1.
pub(super) fn as_text(mut bytes: Vec<u8>) -> String {
    bytes.truncate(bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len()));
    String::from_utf8(bytes)
        .unwrap_or_else(|it| it.as_bytes().iter().map(|&it| it as char).collect())
}

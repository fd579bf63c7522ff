//! Zip archives, with the extensions that take them past 4 GiB.
//!
//! An archive ends with a *directory*, which has an entry for each member. Only the entries can be
//! trusted for sizes. A zipped store may have millions, so we keep eight bytes of each in memory.

use std::io::Read;

use super::listing::Listing;
use super::packed::{Packed, Packing};
use crate::error::{Context, Result, ensure, fault};
use crate::io::Region;
use crate::text::quote;

pub(super) const MEMBER: &[u8] = b"PK\x03\x04";
const ENTRY: &[u8] = b"PK\x01\x02";
pub(super) const END: &[u8] = b"PK\x05\x06";
const LONG_END: &[u8] = b"PK\x06\x06";
const LOCATOR: &[u8] = b"PK\x06\x07";
const ENTRY_BYTES: usize = 46;
const END_BYTES: usize = 22;
const LOCATOR_BYTES: usize = 20;
/// A field of four bytes that has this value is continued in one of eight.
const ELSEWHERE: u64 = 0xffff_ffff;
const STORED: u64 = 0;
const DEFLATED: u64 = 8;
/// The flag of a name in UTF-8. Any other is in code page 437.
const UTF8: u64 = 1 << 11;

fn in_code_page_437(byte: u8) -> char {
    const UPPER_HALF: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐\
        └┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u{a0}";
    byte.checked_sub(128).and_then(|nth| UPPER_HALF.chars().nth(nth.into())).unwrap_or(byte.into())
}

fn number(bytes: &[u8], at: usize, width: usize) -> u64 {
    bytes[at..at + width].iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

pub(super) struct Zip {
    pub(super) region: Region,
    length: u64,
    directory: (u64, u64),
    /// The hash of each name, and where its entry lies in the directory, in order.
    index: Vec<(u32, u32)>,
}

/// One entry, with its name and its extra fields.
pub(super) struct Entry<'a>(&'a [u8]);

impl Entry<'_> {
    /// The length of the entry that starts with these bytes.
    fn length(start: &[u8]) -> Result<usize> {
        ensure!(start.starts_with(ENTRY), Format, "the directory of the zip archive is damaged");
        Ok(ENTRY_BYTES
            + [28, 30, 32].iter().map(|&at| number(start, at, 2) as usize).sum::<usize>())
    }

    fn name_end(&self) -> usize {
        ENTRY_BYTES + number(self.0, 28, 2) as usize
    }

    pub(super) fn stored_name(&self) -> &[u8] {
        &self.0[ENTRY_BYTES..self.name_end()]
    }

    pub(super) fn name(&self) -> String {
        let bytes = self.stored_name();
        let is_utf8 = number(self.0, 8, 2) & UTF8 != 0;
        let name = match str::from_utf8(bytes) {
            Ok(name) if is_utf8 || name.is_ascii() => name.to_owned(),
            // Each byte has a letter of its own there, so a wrong flag makes no two names alike.
            _ => bytes.iter().map(|&byte| in_code_page_437(byte)).collect(),
        };
        // Some programs on Windows write their own separator.
        name.replace('\\', "/")
    }

    /// The member's length, its stored length, and where its header lies.
    pub(super) fn numbers(&self) -> [u64; 3] {
        let mut extra = &self.0[self.name_end()..][..number(self.0, 30, 2) as usize];
        while extra.len() >= 4 && number(extra, 0, 2) != 1 {
            extra = extra.get(4 + number(extra, 2, 2) as usize..).unwrap_or(&[]);
        }
        let mut long =
            extra.get(4..).unwrap_or(&[]).chunks_exact(8).map(|field| number(field, 0, 8));
        [24, 20, 42].map(|at| match number(self.0, at, 4) {
            ELSEWHERE => long.next().unwrap_or(ELSEWHERE),
            short => short,
        })
    }
}

impl Zip {
    pub(super) fn open(region: Region, length: u64) -> Result<Self> {
        let damaged = || fault!(Format, "this zip archive is truncated, or its end is damaged");
        // A comment of up to 64 KiB may follow the end.
        let tail_length = length.min((LOCATOR_BYTES + END_BYTES + 0xffff) as u64);
        let tail = region.bytes(length - tail_length, tail_length as usize)?;
        let is_end = |end: &[u8]| end.starts_with(END);
        let at = tail.windows(END_BYTES).rposition(is_end).ok_or_else(damaged)?;
        let mut directory = (number(&tail, at + 16, 4), number(&tail, at + 12, 4));
        let locator = at.checked_sub(LOCATOR_BYTES).map(|at| &tail[at..]);
        if let Some(locator) = locator.filter(|locator| locator.starts_with(LOCATOR)) {
            let start =
                Some(number(locator, 8, 8)).filter(|start| start.saturating_add(56) <= length);
            let end = region.bytes(start.ok_or_else(damaged)?, 56)?;
            end.starts_with(LONG_END).then_some(()).ok_or_else(damaged)?;
            directory = (number(&end, 48, 8), number(&end, 40, 8));
        }
        (directory.0.saturating_add(directory.1) <= length).then_some(()).ok_or_else(damaged)?;
        ensure!(directory.1 < ELSEWHERE, Limit, "the zip's directory is past the limit of 4 GiB");
        let mut zip = Self { region, length, directory, index: Vec::new() };
        let (mut index, mut at) = (Vec::new(), 0);
        zip.for_each(|entry| {
            index.push((crc32c::crc32c(entry.name().as_bytes()), at));
            at += entry.0.len() as u32;
            Ok(())
        })?;
        index.sort_unstable();
        zip.index = index;
        Ok(zip)
    }

    /// As if each member were an array, whose name a conversion holds up to twelve times.
    pub(super) fn listing(&self) -> Listing {
        Listing { held_bytes: 12 * self.directory.1 as usize, arrays: self.index.len() }
    }

    pub(super) fn held_bytes(&self) -> usize {
        size_of_val(&self.index[..])
    }

    pub(super) fn for_each(&self, mut visit: impl FnMut(Entry<'_>) -> Result<()>) -> Result<()> {
        let (start, mut left) = self.directory;
        let (mut reader, mut entry) = (self.region.at(start).reader(left)?, Vec::new());
        let mut read = |buffer: &mut [u8], left: &mut u64| {
            let cut = || fault!(Format, "the directory of the zip archive is cut short");
            *left = left.checked_sub(buffer.len() as u64).ok_or_else(cut)?;
            reader.read_exact(buffer).cannot("read", &self.region.path)
        };
        while left > 0 {
            entry.resize(ENTRY_BYTES, 0);
            read(&mut entry, &mut left)?;
            entry.resize(Entry::length(&entry)?, 0);
            read(&mut entry[ENTRY_BYTES..], &mut left)?;
            visit(Entry(&entry))?;
        }
        Ok(())
    }

    /// As [`for_each`](Self::for_each), but without the entries that a later one has replaced.
    pub(super) fn for_each_current(
        &self,
        mut visit: impl FnMut(Entry<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut next = 0;
        self.for_each(|entry| {
            let name = entry.name();
            next += entry.0.len() as u32;
            let is_replaced = self.last_entry(&name, next)?.is_some();
            if is_replaced { Ok(()) } else { visit(entry) }
        })
    }

    /// The last entry of this name that lies at `from` or later, and the open archive.
    fn last_entry(&self, name: &str, from: u32) -> Result<Option<(Vec<u8>, Region)>> {
        let hash = crc32c::crc32c(name.as_bytes());
        let up_to = &self.index[..self.index.partition_point(|entry| entry.0 <= hash)];
        for &(_, at) in up_to.iter().rev().take_while(|entry| entry.0 == hash && entry.1 >= from) {
            let (region, at) = (self.region.opened()?, self.directory.0 + u64::from(at));
            let entry = region.bytes(at, Entry::length(&region.bytes(at, ENTRY_BYTES)?)?)?;
            if Entry(&entry).name() == name {
                return Ok(Some((entry, region)));
            }
        }
        Ok(None)
    }

    /// The last member of this name, since an archive is updated by adding to it.
    pub(super) fn member(&self, name: &str) -> Result<Option<Packed>> {
        let Some((entry, region)) = self.last_entry(name, 0)? else { return Ok(None) };
        self.locate(&Entry(&entry), &region).map(Some).map_err(|error| error.within(quote(name)))
    }

    fn locate(&self, entry: &Entry<'_>, region: &Region) -> Result<Packed> {
        let [length, stored_bytes, at] = entry.numbers();
        ensure!(number(entry.0, 8, 2) & 1 == 0, Format, "encryption is not supported");
        let packing = match number(entry.0, 10, 2) {
            STORED if length == stored_bytes => Packing::Plain,
            STORED => return Err(fault!(Format, "its two lengths differ")),
            DEFLATED => Packing::Deflate,
            other => {
                let names =
                    [(9, "deflate64"), (12, "bzip2"), (14, "LZMA"), (93, "zstd"), (95, "xz")];
                let name = names.iter().find(|known| known.0 == other).map_or("unknown", |it| it.1);
                return Err(fault!(Format, "zip's compression {other}, {name}, is not supported"));
            }
        };
        ensure!(at.saturating_add(30) <= self.length, Format, "it starts past the archive's end");
        let header = region.bytes(at, 30)?;
        let start = at + 30 + number(&header, 26, 2) + number(&header, 28, 2);
        let fits = header.starts_with(MEMBER) && start.saturating_add(stored_bytes) <= self.length;
        ensure!(fits, Format, "it is not where the directory says");
        let crc = Some(number(entry.0, 16, 4) as u32);
        Ok(Packed {
            region: self.region.at(start),
            packing,
            stored_bytes,
            length,
            crc,
            ignores_rest: false,
        })
    }
}

/// A member that is being written. Its sizes always take the long form, so that its header has one
/// length, whatever they turn out to be.
pub(super) struct NewMember {
    pub(super) name: String,
    pub(super) is_deflated: bool,
    pub(super) start: u64,
    pub(super) length: u64,
    pub(super) stored_bytes: u64,
    pub(super) crc: u32,
}

/// Each number in its width of bytes.
fn fields(numbers: &[(u64, usize)]) -> Vec<u8> {
    numbers.iter().flat_map(|&(value, width)| value.to_le_bytes().into_iter().take(width)).collect()
}

/// The version of the format that has long sizes.
const VERSION: (u64, usize) = (45, 2);

impl NewMember {
    /// What the header and the entry have in common. The name is UTF-8, and the date is zip's first.
    fn common(&self, extra: &[u8]) -> Vec<u8> {
        let method = if self.is_deflated { DEFLATED } else { STORED };
        let start = [VERSION, (UTF8, 2), (method, 2), (0, 2), (0x21, 2), (self.crc.into(), 4)];
        let lengths = [(u64::MAX, 8), (self.name.len() as u64, 2), (extra.len() as u64, 2)];
        [fields(&start), fields(&lengths)].concat()
    }

    pub(super) fn header(&self) -> Vec<u8> {
        let extra = fields(&[(1, 2), (16, 2), (self.length, 8), (self.stored_bytes, 8)]);
        [MEMBER, &self.common(&extra), self.name.as_bytes(), &extra].concat()
    }

    pub(super) fn entry(&self) -> Vec<u8> {
        let sizes = [(1, 2), (24, 2), (self.length, 8), (self.stored_bytes, 8), (self.start, 8)];
        let (extra, rest) = (fields(&sizes), fields(&[(0, 6), (0, 4), (ELSEWHERE, 4)]));
        [ENTRY, &fields(&[VERSION]), &self.common(&extra), &rest, self.name.as_bytes(), &extra]
            .concat()
    }
}

/// What follows a directory of `count` entries and `length` bytes from `start`.
pub(super) fn end(start: u64, length: u64, count: u64) -> Vec<u8> {
    let (few, short) = ((count.min(0xffff), 2), |value: u64| (value.min(ELSEWHERE), 4));
    let end = [END, &fields(&[(0, 4), few, few, short(length), short(start), (0, 2)])].concat();
    if count == 0 {
        // NumPy knows an empty archive by these first bytes.
        return end;
    }
    let long = [(44, 8), VERSION, VERSION, (0, 8), (count, 8), (count, 8), (length, 8), (start, 8)];
    let locator = fields(&[(0, 4), (start + length, 8), (1, 4)]);
    [LONG_END, &fields(&long), LOCATOR, &locator, &end].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first member is a hole in the file, so it takes no room on the disk.
    #[test]
    fn members_may_be_longer_and_start_later_than_4_gib() {
        let file = Region::temporary(&std::env::temp_dir()).unwrap();
        let (members, mut directory, mut start) = ([("a", 5 << 30), ("b", 1)], Vec::new(), 0);
        for (name, length) in members {
            let (name, is_deflated) = (name.to_owned(), false);
            let member =
                NewMember { name, is_deflated, start, length, stored_bytes: length, crc: 0 };
            file.write(start, &member.header()).unwrap();
            start += member.header().len() as u64 + length;
            file.write(start - 1, member.name.as_bytes()).unwrap();
            directory.extend(member.entry());
        }
        directory.extend(end(start, directory.len() as u64, 2));
        file.write(start, &directory).unwrap();
        let zip = Zip::open(file, start + directory.len() as u64).unwrap();
        for (name, length) in members {
            let member = zip.member(name).unwrap().unwrap();
            assert_eq!((member.length, member.stored_bytes), (length, length));
            assert_eq!(member.region.bytes(length - 1, 1).unwrap(), name.as_bytes());
        }
    }
}

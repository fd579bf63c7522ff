//! NumPy's `.npz` format: a zip archive with a `.npy` file for each array.

use std::collections::HashMap;
use std::path::Path;

use flate2::{Compress, Crc, FlushCompress};

use super::array::{Array, Container, Data};
use super::npy;
use super::zip::{self, NewMember, Zip};
use crate::boxes::{Fill, Writer};
use crate::codec::{Method, bound};
use crate::description::Description;
use crate::error::{Result, ensure, fault};
use crate::format_name::Format;
use crate::io::Region;
use crate::progress::Watch;
use crate::text::quote;

/// A member is deflated in pieces of this size, each by itself, so that threads can share them.
const PIECE_BYTES: usize = 256 << 10;
/// What a thread holds for that: two pieces, and the compressor.
pub(crate) const THREAD_BYTES: usize = 1 << 20;

pub(super) struct Npz(pub(super) Zip);

impl Container for Npz {
    fn names(&self) -> Result<Vec<String>> {
        let (mut names, mut seen) = (Vec::new(), HashMap::new());
        self.0.for_each(|entry| {
            let file = entry.name();
            let name = file.strip_suffix(".npy").unwrap_or(&file);
            // macOS adds a folder of its own to what it zips.
            if file.ends_with('/') || file.starts_with("__MACOSX/") {
                return Ok(());
            }
            // A member that is there twice has been updated. Two spellings are two arrays.
            match seen.insert(name.to_owned(), entry.stored_name().to_vec()) {
                None => names.push(name.to_owned()),
                Some(other) => ensure!(
                    other == entry.stored_name(),
                    Format,
                    "two members of different names would both be the array {}",
                    quote(name)
                ),
            }
            super::listing::check_count(names.len())
        })?;
        Ok(names)
    }

    fn array(&self, name: &str) -> Result<Option<Array>> {
        let found = self.0.member(&format!("{name}.npy")).transpose();
        let Some(member) = found.or_else(|| self.0.member(name).transpose()).transpose()? else {
            return Ok(None);
        };
        let is_npy = member.open()?.take(npy::MAGIC.len())? == npy::MAGIC;
        ensure!(is_npy, Format, "this member of the zip archive is no .npy file");
        let mut unpacker = member.open()?;
        let mut description = member.holding(npy::read_header(|count| unpacker.take(count))?)?;
        description.format = Format::Npz;
        Ok(Some(Array::new(description, Data::Packed(member.clone()))))
    }
}

/// Refuses a name that would lead out of the folder in which the archive is unzipped.
pub(crate) fn check_name(name: &str) -> Result<()> {
    let is_safe = !name.starts_with('/')
        && !name.contains(['\0', '\\'])
        && !name.split('/').any(|part| part == "..")
        && name.len() < 60_000;
    ensure!(is_safe, Format, "{} cannot be the name of a member of a .npz file", quote(name));
    Ok(())
}

/// `method` is gzip or none. An array that is to be deflated goes through a file in `temp_dir`.
pub(crate) fn write(
    file: &Region,
    arrays: &[Description],
    (method, threads, temp_dir): (Method, usize, &Path),
    fill: Fill<'_>,
    watch: &mut Watch<'_>,
) -> Result<()> {
    let (mut directory, mut length) = (Vec::new(), 0);
    for (number, array) in arrays.iter().enumerate() {
        let header = npy::header(array.item_type(), array.shape(), array.order())?;
        let mut member = NewMember {
            name: format!("{}.npy", array.name().unwrap_or_default()),
            is_deflated: method != Method::None,
            start: length,
            length: header.len() as u64 + array.data_bytes(),
            stored_bytes: 0,
            crc: 0,
        };
        let start = length + member.header().len() as u64;
        let stored = file.at(start);
        let plain = if member.is_deflated { Region::temporary(temp_dir)? } else { stored.clone() };
        plain.write(0, &header)?;
        fill(number, Writer::Flat(&plain.at(header.len() as u64)), watch)?;
        seal(&mut member, (&plain, &stored), method, threads, watch)?;
        file.write(length, &member.header())?;
        directory.extend(member.entry());
        length = start + member.stored_bytes;
    }
    let end = zip::end(length, directory.len() as u64, arrays.len() as u64);
    file.write(length, &[directory, end].concat())
}

/// Reads a member back for its checksum, and deflates it into `stored` if it is to be.
fn seal(
    member: &mut NewMember,
    (plain, stored): (&Region, &Region),
    method: Method,
    threads: usize,
    watch: &mut Watch<'_>,
) -> Result<()> {
    let (length, mut crc) = (member.length, Crc::new());
    let mut starts = (0..length).step_by(PIECE_BYTES).peekable();
    member.stored_bytes = if member.is_deflated { 0 } else { length };
    while starts.peek().is_some() {
        let mut pieces: Vec<_> =
            starts.by_ref().take(threads).map(|start| (start, Crc::new(), Vec::new())).collect();
        let mut states = vec![(); pieces.len()];
        watch.share(pieces.iter_mut(), &mut states, |(), (start, crc, deflated), watch| {
            let piece = plain.bytes(*start, (length - *start).min(PIECE_BYTES as u64) as usize)?;
            crc.update(&piece);
            if let Method::Gzip(level) = method {
                // All but the last end on a whole byte, where the next can simply go on.
                let is_last = *start + piece.len() as u64 == length;
                let flush = if is_last { FlushCompress::Finish } else { FlushCompress::Sync };
                deflated.reserve_exact(bound(piece.len()));
                Compress::new(flate2::Compression::new(level as u32), false)
                    .compress_vec(&piece, deflated, flush)
                    .map_err(|cause| fault!(Format, "cannot deflate: {cause}"))?;
                watch.advance(piece.len())?;
            }
            Ok(())
        })?;
        for (_, of_piece, deflated) in pieces {
            crc.combine(&of_piece);
            stored.write(member.stored_bytes, &deflated)?;
            member.stored_bytes += deflated.len() as u64;
        }
    }
    member.crc = crc.sum();
    Ok(())
}

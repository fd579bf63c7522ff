//! NumPy's `.npz` format: a zip archive with a `.npy` file for each array.

use std::collections::HashMap;
use std::path::Path;

use super::array::{Array, Container, Data};
use super::deflate::seal;
use super::npy;
use super::zip::{self, NewMember, Zip};
use crate::boxes::{Fill, Writer};
use crate::codec::Method;
use crate::description::Description;
use crate::error::{Result, ensure};
use crate::format_name::Format;
use crate::io::Region;
use crate::progress::Watch;
use crate::text::quote;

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
    let has_drive = matches!(name.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'/', ..]);
    let is_safe = !name.starts_with('/')
        && !has_drive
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
        let (crc, deflated) = seal((&plain, member.length), &stored, (method, threads), watch)?;
        (member.crc, member.stored_bytes) =
            (crc, if member.is_deflated { deflated } else { member.length });
        file.write(length, &member.header())?;
        directory.extend(member.entry());
        length = start + member.stored_bytes;
    }
    let end = zip::end(length, directory.len() as u64, arrays.len() as u64);
    file.write(length, &[directory, end].concat())
}

//! Putting a stored file into a new store as it is.

use std::fs::File;
use std::io::{self, Read, Write};

use super::keys::Keys;
use crate::error::{Result, ensure};
use crate::format::packed::Packed;
use crate::io::NewFolder;
use crate::progress::Watch;

/// The system copies this much between two chances to cancel.
const STRETCH_BYTES: u64 = 64 << 20;
const PIECE_BYTES: usize = 256 << 10;

pub(super) struct Transfer<'a> {
    pub(super) keys: &'a Keys,
    pub(super) folder: &'a NewFolder<'a>,
    /// Whether a hard link will do, where the system allows one.
    pub(super) links: bool,
}

impl Transfer<'_> {
    /// Makes the source's key `from` the new key `to`. Returns false if there is no such key.
    pub(super) fn put(&self, from: &str, to: &str, watch: &mut Watch<'_>) -> Result<bool> {
        watch.advance(0)?;
        let is_folder = !matches!(self.keys, Keys::Zip(..));
        // Most files take this one call. What is wrong with any other shows below.
        if self.links && is_folder && self.folder.link(&self.keys.path().join(from), to)? {
            return Ok(true);
        }
        let Some(file) = self.keys.get(from)? else { return Ok(false) };
        let mut copy = self.folder.create(to)?;
        match is_folder {
            true => self.copy_file(&file, (to, &mut copy), watch)?,
            false => self.unpack(&file, (to, &mut copy), watch)?,
        }
        Ok(true)
    }

    fn copy_file(
        &self,
        file: &Packed,
        (key, copy): (&str, &mut File),
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let (source, mut left) = (file.region.file()?, file.length);
        while left > 0 {
            // Between two files, this is the system's own call for copying.
            let copied = io::copy(&mut (&*source).take(left.min(STRETCH_BYTES)), copy);
            let copied = self.folder.blame(key, copied)?;
            ensure!(copied > 0, Format, "it shrank while it was being copied");
            left -= copied;
            watch.advance(0)?;
        }
        Ok(())
    }

    fn unpack(
        &self,
        file: &Packed,
        (key, copy): (&str, &mut File),
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let mut unpacker = file.open()?;
        let mut piece = vec![0; file.length.min(PIECE_BYTES as u64) as usize];
        for at in (0..file.length).step_by(PIECE_BYTES) {
            let piece = &mut piece[..(file.length - at).min(PIECE_BYTES as u64) as usize];
            unpacker.fill(piece)?;
            self.folder.blame(key, copy.write_all(piece))?;
            watch.advance(0)?;
        }
        unpacker.finish()
    }
}

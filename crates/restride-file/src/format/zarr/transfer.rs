//! Putting a stored file into a new store as it is.

use std::fs::{self, File};
use std::io::ErrorKind::{AlreadyExists, NotFound};
use std::io::{self, Read, Write};

use rustix::fs::{AtFlags, CWD, OFlags, fcntl_setfl, linkat};

use super::keys::Keys;
use crate::error::{Result, ensure};
use crate::format::packed::Packed;
use crate::io::NewFolder;
use crate::progress::Watch;

/// The system copies this much between two chances to cancel.
const STRETCH_BYTES: u64 = 64 << 20;
const PIECE_BYTES: usize = 256 << 10;

/// Has a `file` that was just opened for appending be written from its start. Linux neither
/// overwrites a file that appends, nor copies into one by itself.
pub(super) fn write_from_start(file: &File) -> io::Result<()> {
    Ok(fcntl_setfl(file, OFlags::empty())?)
}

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
        let (path, is_folder) = (self.folder.path().join(to), !matches!(self.keys, Keys::Zip(..)));
        let link = || {
            let follow = AtFlags::SYMLINK_FOLLOW;
            self.links
                && is_folder
                && linkat(CWD, self.keys.path().join(from), CWD, &path, follow).is_ok()
        };
        // Most files take this one call. What is wrong with any other shows below.
        if link() {
            return Ok(true);
        }
        let Some(file) = self.keys.get(from)? else { return Ok(false) };
        if !path.parent().is_some_and(|parent| parent.is_dir()) {
            self.folder.blame(to, self.make_parents(to))?;
            if link() {
                return Ok(true);
            }
        }
        // A zip archive may list a name twice, and a link must never be written through.
        match fs::remove_file(&path) {
            Err(cause) if cause.kind() == NotFound => {}
            removed => self.folder.blame(to, removed)?,
        }
        let mut copy = self.folder.open(to)?;
        self.folder.blame(to, write_from_start(&copy))?;
        match is_folder {
            true => self.copy_file(&file, (to, &mut copy), watch)?,
            false => self.unpack(&file, (to, &mut copy), watch)?,
        }
        Ok(true)
    }

    fn make_parents(&self, key: &str) -> io::Result<()> {
        key.match_indices('/').try_for_each(|(end, _)| {
            match fs::create_dir(self.folder.path().join(&key[..end])) {
                Err(cause) if cause.kind() == AlreadyExists => Ok(()),
                outcome => outcome,
            }
        })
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

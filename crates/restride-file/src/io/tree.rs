//! Work on every file and folder within a folder.

use std::io::ErrorKind::{AlreadyExists, NotADirectory, NotFound, PermissionDenied};
use std::path::Path;
use std::{fs, io};

use crate::error::{Context, Result};
use crate::progress::Watch;
use crate::sys::{self, Status};

pub(crate) fn is_empty_folder(path: &Path) -> bool {
    path.read_dir().is_ok_and(|mut entries| entries.next().is_none())
}

pub(super) fn ensure_folder(path: &Path) -> io::Result<()> {
    fs::create_dir(path).or_else(|cause| (cause.kind() == AlreadyExists).then_some(()).ok_or(cause))
}

/// Whether `folder` holds no more than `most` files and folders. It counts `most` down.
pub(super) fn holds_at_most(folder: &Path, most: &mut usize) -> io::Result<bool> {
    for entry in folder.read_dir()? {
        let (entry, Some(left)) = (entry?, most.checked_sub(1)) else { return Ok(false) };
        *most = left;
        if entry.file_type()?.is_dir() && !holds_at_most(&entry.path(), most)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Syncs each file and folder within `folder`, which is to be called `target`.
pub(super) fn sync_within(folder: &Path, target: &Path, watch: &mut Watch<'_>) -> Result<()> {
    for entry in folder.read_dir().cannot("write", target)? {
        watch.advance(0)?;
        let entry = entry.cannot("write", target)?;
        let (path, target) = (entry.path(), target.join(entry.file_name()));
        if entry.file_type().cannot("write", &target)?.is_dir() {
            sync_within(&path, &target, watch)?;
        }
        sys::sync_entry(&path).cannot("write", &target)?;
    }
    Ok(())
}

/// Gives each folder and file within `new` the access of the one of its name within `old`.
pub(super) fn keep_access_within(new: &Path, old: &Path, watch: &mut Watch<'_>) -> Result<()> {
    const ACTION: &str = "keep the permissions";
    for entry in new.read_dir().cannot(ACTION, old)? {
        watch.advance(0)?;
        let entry = entry.cannot(ACTION, old)?;
        let (new, old) = (entry.path(), old.join(entry.file_name()));
        let theirs = match Status::of(&old) {
            Err(cause) if matches!(cause.kind(), NotFound | NotADirectory | PermissionDenied) => {
                continue;
            }
            found => found.cannot(ACTION, &old)?,
        };
        let ours = Status::of_entry(&entry).cannot(ACTION, &old)?;
        if ours.is_dir() && theirs.is_dir() {
            keep_access_within(&new, &old, watch)?;
        } else if !(ours.is_file() && theirs.is_file()) || sys::has_same_access(&ours, &theirs) {
            continue;
        }
        sys::keep_access(&new, (&old, &theirs)).cannot(ACTION, &old)?;
    }
    Ok(())
}

/// Moves each file to the same key in `to`, and deletes `from`.
pub(super) fn move_files(from: &Path, to: &Path) -> io::Result<()> {
    loop {
        // Some file systems skip entries of a folder that changes while it is listed.
        let entries = from.read_dir()?.take(4096).collect::<io::Result<Vec<_>>>()?;
        if entries.is_empty() {
            return fs::remove_dir(from);
        }
        for entry in entries {
            let (from, to) = (entry.path(), to.join(entry.file_name()));
            match entry.file_type()?.is_dir() {
                true => ensure_folder(&to).and_then(|()| move_files(&from, &to))?,
                false => fs::rename(from, to)?,
            }
        }
    }
}

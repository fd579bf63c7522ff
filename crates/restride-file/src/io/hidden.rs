//! Folders under a hidden name, for what is unfinished and for what is about to be deleted.

use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::NamedTempFile;

use super::names::UNFINISHED;
use crate::sys::{self, Kind, Status};

/// Has `create` make a file in `folder`, under a hidden name that nothing else has.
pub(super) fn under_new_name<T>(
    folder: &Path,
    create: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new().prefix(UNFINISHED).make_in(folder, create)
}

/// Dropping it deletes whatever has its name by then.
pub(super) struct Hidden(Option<PathBuf>);

impl Hidden {
    pub(super) fn new(parent: &Path, is_private: bool) -> io::Result<Self> {
        let mut name = under_new_name(parent, |path| sys::create_folder(path, is_private))?;
        name.disable_cleanup(true);
        Ok(Self(Some(name.path().to_owned())))
    }

    pub(super) fn path(&self) -> &Path {
        self.0.as_ref().expect("only `keep` takes the path")
    }

    pub(super) fn keep(mut self) -> PathBuf {
        self.0.take().expect("only `keep` takes the path")
    }

    /// Deletes all of it, even what is protected from writing.
    pub(super) fn delete(&self) -> io::Result<()> {
        remove(self.path()).or_else(|cause| {
            // If the protection cannot be lifted either, the first error says more.
            unprotect(self.path()).map_err(|_| cause).and_then(|()| remove(self.path()))
        })
    }
}

impl Drop for Hidden {
    fn drop(&mut self) {
        // Work that succeeds calls `delete` itself. Any other has its own error to report.
        if self.0.is_some() {
            let _ = self.delete();
        }
    }
}

fn remove(path: &Path) -> io::Result<()> {
    match Status::of_name(path) {
        Err(cause) if cause.kind() == NotFound => Ok(()),
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        found => found.and_then(|_| fs::remove_file(path)),
    }
}

fn unprotect(path: &Path) -> io::Result<()> {
    let found = Status::of_name(path)?;
    // A file with another name may live on in the new store.
    if found.is_dir() || found.kind == Kind::File && found.hard_links == 1 {
        sys::unprotect(path, &found)?;
    }
    match found.is_dir() {
        true => path.read_dir()?.try_for_each(|entry| unprotect(&entry?.path())),
        false => Ok(()),
    }
}

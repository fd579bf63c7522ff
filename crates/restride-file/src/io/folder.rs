//! A new folder that takes the target's place whole, or not at all.

use std::fs::{self, File, Metadata, Permissions};
use std::io::ErrorKind::{AlreadyExists, NotFound, PermissionDenied};
use std::io::{self, Write};
use std::ops::{Deref, DerefMut};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use tempfile::TempDir;

use super::close::close;
use super::system::{UNFINISHED, folder_of, keep_access, sync_rename, unless_unsupported};
use crate::error::{Context, Result};
use crate::progress::Watch;

/// The name that a folder has while it is [lent](NewFolder::lend).
pub(crate) const LENT: &str = "store";

/// Dropping it leaves nothing behind.
pub(crate) struct NewFolder<'a> {
    folder: TempDir,
    handle: File,
    pub(crate) target: &'a Path,
    old: Option<&'a Metadata>,
    /// The first file that could not be closed, and why.
    failure: Mutex<Option<(String, io::Error)>>,
}

/// A file in a [`NewFolder`]. If closing it fails, so does the folder.
pub(crate) struct NewFile<'a> {
    /// It is there until this is dropped.
    file: Option<File>,
    key: String,
    failure: &'a Mutex<Option<(String, io::Error)>>,
}

impl Deref for NewFile<'_> {
    type Target = File;

    fn deref(&self) -> &File {
        self.file.as_ref().expect("only dropping takes the file")
    }
}

impl DerefMut for NewFile<'_> {
    fn deref_mut(&mut self) -> &mut File {
        self.file.as_mut().expect("only dropping takes the file")
    }
}

impl Drop for NewFile<'_> {
    fn drop(&mut self) {
        if let Some(Err(cause)) = self.file.take().map(close) {
            let mut failure = self.failure.lock().unwrap_or_else(PoisonError::into_inner);
            failure.get_or_insert((std::mem::take(&mut self.key), cause));
        }
    }
}

impl Drop for NewFolder<'_> {
    fn drop(&mut self) {
        discard(self.path());
    }
}

impl<'a> NewFolder<'a> {
    /// Creates the folder beside `target`, under a hidden name.
    pub(crate) fn new(target: &'a Path, old: Option<&'a Metadata>) -> Result<Self> {
        let old_folder = old.filter(|old| old.is_dir());
        let folder = hidden_in(folder_of(target), if old_folder.is_some() { 0o700 } else { 0o777 })
            .cannot("create", target)?;
        let handle = File::open(folder.path()).cannot("create", target)?;
        if let Some(old) = old_folder {
            // At once, since what is made inside inherits the group and the default ACL.
            keep_access(&handle, target, old).cannot("keep the permissions", target)?;
        }
        Ok(Self { folder, handle, target, old, failure: Mutex::default() })
    }

    /// Creates a folder in `parent` for some of the files of `target`.
    pub(crate) fn inside(parent: &Path, target: &'a Path) -> Result<Self> {
        let folder = hidden_in(parent, 0o777).cannot("create", target)?;
        let handle = File::open(folder.path()).cannot("create", target)?;
        Ok(Self { folder, handle, target, old: None, failure: Mutex::default() })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Opens the file at `key` to read it and add to it. It and its folders are made if need be.
    pub(crate) fn open(&self, key: &str) -> Result<NewFile<'_>> {
        self.check_closes()?;
        let path = self.folder.path().join(key);
        let open = || File::options().read(true).append(true).create(true).open(&path);
        // The folder itself is never made again: if it has gone, the work was called off.
        let mut parents = key.match_indices('/').map(|(end, _)| self.path().join(&key[..end]));
        let opened = open().or_else(|cause| match cause.kind() {
            NotFound => parents.try_for_each(|parent| ensure_folder(&parent)).and_then(|()| open()),
            _ => Err(cause),
        });
        Ok(NewFile {
            file: Some(self.blame(key, opened)?),
            key: key.to_owned(),
            failure: &self.failure,
        })
    }

    fn check_closes(&self) -> Result<()> {
        let failure = self.failure.lock().unwrap_or_else(PoisonError::into_inner).take();
        failure.map_or(Ok(()), |(key, cause)| self.blame(&key, Err(cause)))
    }

    pub(crate) fn has(&self, key: &str) -> Result<bool> {
        self.blame(key, self.folder.path().join(key).try_exists())
    }

    /// Adds `bytes` to the file at `key`.
    pub(crate) fn append(&self, key: &str, bytes: &[u8]) -> Result<NewFile<'_>> {
        let mut file = self.open(key)?;
        self.blame(key, file.write_all(bytes)).map(|()| file)
    }

    pub(crate) fn blame<T>(&self, key: &str, outcome: io::Result<T>) -> Result<T> {
        outcome.or_else(|cause| Err(cause).cannot("write", &self.target.join(key)))
    }

    /// Lets other processes fill the folder. `work` gets a path at which they find it as [`LENT`],
    /// and may keep files of their own. That path leads nowhere afterwards, so a process that is late
    /// can change nothing.
    pub(crate) fn lend(&self, work: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let (shared, target) = (Self::new(self.target, self.old)?, self.target);
        let aside = hidden_in(folder_of(target), 0o700).cannot("create", target)?;
        fs::rename(self.path(), shared.path().join(LENT)).cannot("create", target)?;
        let (outcome, closed) = (work(shared.path()), aside.path().join("closed"));
        let returned = fs::rename(shared.path(), &closed)
            .and_then(|()| fs::rename(closed.join(LENT), self.path()));
        outcome.and(returned.cannot("write", target))
    }

    /// Moves each file to the same key in `other`, where it appears whole or not at all.
    pub(crate) fn move_into(self, other: &Path) -> Result<()> {
        self.sync()?;
        move_files(self.path(), other).cannot("write", self.target)
    }

    fn sync(&self) -> Result<()> {
        self.check_closes()?;
        // One call for the whole file system, since there may be millions of files.
        #[cfg(target_os = "linux")]
        let synced = rustix::fs::syncfs(&self.handle);
        #[cfg(not(target_os = "linux"))]
        let synced = (rustix::fs::sync(), self.handle.sync_all()).1;
        unless_unsupported(synced).cannot("write", self.target)
    }

    /// `may_replace` is asked about whatever has the target's name by then, unless that is an empty
    /// folder. Another program may have put it there since the work began.
    pub(crate) fn commit(
        self,
        may_replace: impl FnOnce(&Path) -> bool,
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let (new, target) = (self.folder.path(), self.target);
        if self.old.is_some_and(Metadata::is_dir) {
            Self::keep_access_within(new, target, watch)?;
        }
        watch.report()?;
        self.sync()?;
        watch.report()?;
        match fs::rename(new, target) {
            Ok(()) => {}
            Err(_) if target.exists() && may_replace(target) => self.replace()?,
            Err(cause) => return Err(cause).cannot("create", target),
        }
        sync_rename(folder_of(target));
        Ok(())
    }

    /// Gives each folder and file within `new` the access of the one of its name within `old`.
    fn keep_access_within(new: &Path, old: &Path, watch: &mut Watch<'_>) -> Result<()> {
        const ACTION: &str = "keep the permissions";
        for entry in new.read_dir().cannot(ACTION, old)? {
            watch.advance(0)?;
            let entry = entry.cannot(ACTION, old)?;
            let (new, old) = (entry.path(), old.join(entry.file_name()));
            let theirs = match old.metadata() {
                Err(cause) if matches!(cause.kind(), NotFound | PermissionDenied) => continue,
                found => found.cannot(ACTION, &old)?,
            };
            let ours = entry.metadata().cannot(ACTION, &old)?;
            let access = |it: &Metadata| (it.mode(), it.uid(), it.gid());
            if ours.is_dir() && theirs.is_dir() {
                Self::keep_access_within(&new, &old, watch)?;
            } else if !(ours.is_file() && theirs.is_file()) || access(&ours) == access(&theirs) {
                continue;
            }
            File::open(&new)
                .and_then(|new| keep_access(&new, &old, &theirs))
                .cannot(ACTION, &old)?;
        }
        Ok(())
    }

    fn replace(&self) -> Result<()> {
        let (new, target) = (self.folder.path(), self.target);
        if !exchange(new, target) {
            // With two renames, there is a moment when the old one lies only under a hidden name.
            let mut aside = hidden_in(folder_of(target), 0o700).cannot("replace", target)?;
            let moved = aside.path().join("old");
            fs::rename(target, &moved).cannot("replace", target)?;
            if let Err(cause) = fs::rename(new, target) {
                aside.disable_cleanup(fs::rename(&moved, target).is_err());
                return Err(cause).cannot("replace", target);
            }
            discard(&moved);
        }
        Ok(())
    }
}

pub(crate) fn is_empty_folder(path: &Path) -> bool {
    path.read_dir().is_ok_and(|mut entries| entries.next().is_none())
}

/// Deletes a file or a tree, with any folders in it that are read-only. What is left is only waste
/// under a hidden name, and an error would say that the target is as it was when it may not be.
fn discard(path: &Path) {
    fn unlock(folder: &Path) {
        let _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
        let entries = folder.read_dir().into_iter().flatten().flatten();
        entries
            .filter(|it| it.file_type().is_ok_and(|it| it.is_dir()))
            .for_each(|it| unlock(&it.path()));
    }
    if !path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        let _ = fs::remove_file(path);
    } else if fs::remove_dir_all(path).is_err() {
        unlock(path);
        let _ = fs::remove_dir_all(path);
    }
}

fn hidden_in(parent: &Path, mode: u32) -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(UNFINISHED).permissions(Permissions::from_mode(mode)).tempdir_in(parent)
}

fn ensure_folder(path: &Path) -> io::Result<()> {
    fs::create_dir(path).or_else(|cause| (cause.kind() == AlreadyExists).then_some(()).ok_or(cause))
}

fn move_files(from: &Path, to: &Path) -> io::Result<()> {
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

/// Swaps two names in one step, if the system can.
#[cfg(any(target_os = "linux", target_vendor = "apple"))]
fn exchange(one: &Path, other: &Path) -> bool {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE).is_ok()
}

#[cfg(not(any(target_os = "linux", target_vendor = "apple")))]
fn exchange(_: &Path, _: &Path) -> bool {
    false
}

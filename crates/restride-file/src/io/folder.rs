//! A new folder that takes the target's place whole, or not at all.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::ErrorKind::{AlreadyExists, NotFound, PermissionDenied};
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::hidden::Hidden;
use super::names::{folder_of, stays_inside};
use super::replacement::{IN_PLACE, sync_renaming};
use super::tree::{ensure_folder, holds_at_most, keep_access_within, move_files, sync_within};
use crate::error::{Context, Error, Result, ensure, fault};
use crate::progress::Watch;
use crate::sys::{self, FileSystem, Status, close, is_unsupported};
use crate::text::{escape, quote};

/// Up to this many files are synced one by one, which waits for no other program's. For more, one
/// call for their whole file system is quicker, where the system has it.
const SYNCED_SINGLY: usize = 64;

/// The name that a folder has while it is [lent](NewFolder::lend).
pub(crate) const LENT: &str = "store";

/// Dropping it leaves nothing behind.
pub(crate) struct NewFolder<'a> {
    folder: Hidden,
    file_system: FileSystem,
    pub(crate) target: &'a Path,
    old: Option<&'a Status>,
    /// The first file that could not be closed, and why.
    failure: Mutex<Option<(String, io::Error)>>,
    /// The folders that [`claim`](Self::claim) has made.
    claimed: Mutex<HashSet<String>>,
    /// What could not be deleted yet.
    waste: Mutex<Vec<Hidden>>,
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

impl<'a> NewFolder<'a> {
    /// Creates the folder beside `target`, under a hidden name.
    pub(crate) fn new(target: &'a Path, old: Option<&'a Status>) -> Result<Self> {
        Self::holding(beside(target, old)?, target, old)
    }

    /// Creates a folder in `parent` for some of the files of `target`.
    pub(crate) fn inside(parent: &Path, target: &'a Path) -> Result<Self> {
        Self::holding(Hidden::new(parent, false).cannot("create", target)?, target, None)
    }

    fn holding(folder: Hidden, target: &'a Path, old: Option<&'a Status>) -> Result<Self> {
        let file_system = FileSystem::of(folder.path()).cannot("create", target)?;
        let (failure, claimed, waste) = Default::default();
        Ok(Self { folder, file_system, target, old, failure, claimed, waste })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Where the file at `key` lies. No key leads outside.
    pub(crate) fn path_of(&self, key: &str) -> Result<PathBuf> {
        ensure!(stays_inside(key), Format, "{} cannot be a file's name on this system", quote(key));
        Ok(self.path().join(key))
    }

    /// Makes the folder `name` and those around it, for these spellings alone. Only a file system
    /// knows which names it takes for one: many ignore case, and some the form of an accent.
    pub(crate) fn claim(&self, name: &str) -> Result<()> {
        let mut claimed = self.claimed.lock().unwrap_or_else(PoisonError::into_inner);
        let ends = name.match_indices('/').map(|(end, _)| end).chain([name.len()]);
        for name in ends.map(|end| &name[..end]) {
            if !name.is_empty() && claimed.insert(name.to_owned()) {
                self.made_anew(name, fs::create_dir(self.path_of(name)?))?;
            }
        }
        Ok(())
    }

    /// The outcome of making a file or folder at `key`, where nothing was put under that spelling.
    fn made_anew<T>(&self, key: &str, outcome: io::Result<T>) -> Result<T> {
        match outcome {
            Err(cause) if cause.kind() == AlreadyExists => Err(self.clash(key)),
            outcome => self.blame(key, outcome),
        }
    }

    /// The error for a `key` whose file something else has.
    pub(crate) fn clash(&self, key: &str) -> Error {
        let cause = "names that differ only in case are one name on some file systems";
        fault!(Format, "{} would share its files with another name: {cause}", quote(key))
            .in_file(self.target)
    }

    /// Opens the file at `key`, at its end. It and its folders are made if need be.
    pub(crate) fn open(&self, key: &str) -> Result<NewFile<'_>> {
        let mut file = self.open_with(key, false)?;
        self.blame(key, file.seek(SeekFrom::End(0))).map(|_| file)
    }

    /// Creates the file at `key`, and its folders if need be. There must be no such file.
    pub(crate) fn create(&self, key: &str) -> Result<NewFile<'_>> {
        self.open_with(key, true)
    }

    fn open_with(&self, key: &str, is_new: bool) -> Result<NewFile<'_>> {
        self.check_closes()?;
        let (path, mut options) = (self.path_of(key)?, File::options());
        options.read(true).write(true).create(true).create_new(is_new);
        let opened = options.open(&path).or_else(|cause| match cause.kind() {
            NotFound => self.make_parents(key).and_then(|()| options.open(&path)),
            _ => Err(cause),
        });
        let file = Some(self.made_anew(key, opened)?);
        Ok(NewFile { file, key: key.to_owned(), failure: &self.failure })
    }

    /// The folder itself is never made again: if it has gone, the work was called off.
    fn make_parents(&self, key: &str) -> io::Result<()> {
        key.match_indices('/')
            .try_for_each(|(end, _)| ensure_folder(&self.path().join(&key[..end])))
    }

    /// Makes `key` another name of the file that `old` leads to. Returns false if that fails, as it
    /// does on many file systems. Whatever else is wrong shows when the file is copied instead.
    pub(crate) fn link(&self, old: &Path, key: &str) -> Result<bool> {
        let path = self.path_of(key)?;
        let linked = sys::hard_link(old, &path).or_else(|cause| match cause.kind() {
            NotFound if old.exists() => {
                self.make_parents(key).and_then(|()| sys::hard_link(old, &path))
            }
            _ => Err(cause),
        });
        Ok(linked.is_ok())
    }

    fn check_closes(&self) -> Result<()> {
        let failure = self.failure.lock().unwrap_or_else(PoisonError::into_inner).take();
        failure.map_or(Ok(()), |(key, cause)| self.blame(&key, Err(cause)))
    }

    pub(crate) fn has(&self, key: &str) -> Result<bool> {
        self.blame(key, self.path_of(key)?.try_exists())
    }

    /// Adds `bytes` to the file at `key`. Threads that add to one file must take turns.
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
        let (shared, target) = (beside(self.target, self.old)?, self.target);
        let aside = Hidden::new(folder_of(target), true).cannot("create", target)?;
        fs::rename(self.path(), shared.path().join(LENT)).cannot("create", target)?;
        let (outcome, closed) = (work(shared.path()), aside.path().join("closed"));
        let returned = fs::rename(shared.path(), &closed)
            .and_then(|()| fs::rename(closed.join(LENT), self.path()));
        // A process that is late may still hold a file there, so `commit` tries again.
        if aside.delete().is_err() {
            self.waste.lock().unwrap_or_else(PoisonError::into_inner).push(aside);
        }
        outcome.and(returned.cannot("write", target))
    }

    /// Moves each file to the same key in `other`, where it appears whole or not at all.
    pub(crate) fn move_into(self, other: &Path) -> Result<()> {
        self.sync(&mut Watch::nobody())?;
        move_files(self.path(), other).cannot("write", self.target)
    }

    fn sync(&self, watch: &mut Watch<'_>) -> Result<()> {
        self.check_closes()?;
        let (folder, target) = (self.path(), self.target);
        if !holds_at_most(folder, &mut { SYNCED_SINGLY }).cannot("write", target)? {
            match self.file_system.sync() {
                Err(cause) if is_unsupported(&cause) => {}
                synced => return synced.cannot("write", target),
            }
        }
        sync_within(folder, target, watch)?;
        sys::sync_folder(folder).cannot("write", target)
    }

    /// `may_replace` is asked about whatever has the target's name by then, unless that is an empty
    /// folder. Another program may have put it there since the work began.
    pub(crate) fn commit(
        self,
        may_replace: impl FnOnce(&Path) -> bool,
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let target = self.target;
        watch.report()?;
        self.sync(watch)?;
        // The old permissions may keep us from opening a file again, so they come last.
        if self.old.is_some_and(Status::is_dir) {
            keep_access_within(self.path(), target, watch)?;
        }
        watch.report()?;
        let old = match sys::rename_folder(self.path(), target) {
            Ok(()) => None,
            Err(_) if target.exists() && may_replace(target) => Some(replace(self.folder, target)?),
            Err(cause) => return Err(cause).cannot("create", target),
        };
        if let Err(error) = sync_renaming(target) {
            // After a crash the disk might have the deletion, and not the renaming.
            let Some(kept) = old.map(Hidden::keep) else { return Err(error) };
            let kept = escape(&kept.to_string_lossy());
            return Err(error.within(format_args!("the old store is kept in {kept}")));
        }
        let waste = self.waste.into_inner().unwrap_or_else(PoisonError::into_inner);
        old.iter().chain(&waste).try_for_each(|waste| {
            let action = format!("delete {}", escape(&waste.path().to_string_lossy()));
            waste.delete().cannot(&action, target).map_err(|it| it.within(IN_PLACE))
        })
    }
}

fn beside(target: &Path, old: Option<&Status>) -> Result<Hidden> {
    let old = old.filter(|old| old.is_dir());
    let folder = Hidden::new(folder_of(target), old.is_some()).cannot("create", target)?;
    if let Some(old) = old {
        // At once, since what is made inside inherits the group and the default ACL.
        sys::keep_access(folder.path(), (target, old)).cannot("keep the permissions", target)?;
    }
    Ok(folder)
}

/// Puts `new` in the place of `target`, and returns the old one.
fn replace(new: Hidden, target: &Path) -> Result<Hidden> {
    match sys::exchange(new.path(), target) {
        // A sandbox denies the calls that it does not know.
        Err(cause) if is_unsupported(&cause) || cause.kind() == PermissionDenied => {}
        exchanged => return exchanged.cannot("replace", target).map(|()| new),
    }
    // With two renames, there is a moment when the old one lies only under a hidden name.
    let aside = Hidden::new(folder_of(target), true).cannot("replace", target)?;
    let moved = aside.path().join("old");
    fs::rename(target, &moved).cannot("replace", target)?;
    let Err(cause) = fs::rename(new.path(), target) else { return Ok(aside) };
    if fs::rename(&moved, target).is_ok() {
        return Err(cause).cannot("replace", target);
    }
    let kept = escape(&aside.keep().join("old").to_string_lossy());
    Err(cause).cannot(&format!("replace it, or bring the old one back from {kept}"), target)
}

//! The files of a source as they were when it was opened.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::format::zarr::Store;
use crate::io::Stamp;
use crate::progress::Watch;

/// It has a stamp for each file of a store, so that reading one chunk need not look at them all.
pub(super) struct Snapshot {
    /// Files, and Zarr stores with all that is in them. The first is what was opened, and may be
    /// the folder of a checkpoint, of which only the files that were read count.
    roots: Vec<PathBuf>,
    /// By a hash of the path, since a store may have millions.
    stamps: HashMap<u64, Stamp>,
}

fn key(path: &Path) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(path)
}

impl Snapshot {
    pub(super) fn take(root: &Path, watch: &mut Watch<'_>) -> Result<Self> {
        let mut snapshot = Self { roots: Vec::new(), stamps: HashMap::new() };
        snapshot.add(root, watch).map(|()| snapshot)
    }

    /// Also covers `root`, unless it does already.
    pub(super) fn add(&mut self, root: &Path, watch: &mut Watch<'_>) -> Result<()> {
        if self.stamps.contains_key(&key(root)) {
            return Ok(());
        }
        self.roots.push(root.to_owned());
        if root.is_dir() && !Store::may_be_in(root) {
            return Ok(());
        }
        let (mut pending, mut seen) = (vec![root.to_owned()], HashSet::new());
        while let Some(path) = pending.pop() {
            if !path.is_dir() {
                let stamp = if path == root { Stamp::first_of_file } else { Stamp::of_file };
                self.stamps.insert(key(&path), stamp(&path));
            } else if path.canonicalize().is_ok_and(|real| seen.insert(real)) {
                // What cannot be listed cannot be read either, which is an error when it is needed.
                pending.extend(path.read_dir().into_iter().flatten().flatten().map(|it| it.path()));
            }
            watch.advance(0)?;
        }
        Ok(())
    }

    /// Also covers a file that had this `stamp` before it was read.
    pub(super) fn add_stamped(&mut self, path: &Path, stamp: Stamp) {
        if self.stamps.insert(key(path), stamp).is_none() {
            self.roots.push(path.to_owned());
        }
    }

    pub(super) fn roots(&self) -> &[PathBuf] {
        &self.roots
    }

    /// Fails if any file has changed, come or gone.
    pub(super) fn check_all(&self, watch: &mut Watch<'_>) -> Result<()> {
        let mut now = Self::take(&self.roots[0], watch)?;
        self.roots[1..].iter().try_for_each(|root| now.add(root, watch))?;
        if now.stamps == self.stamps { Ok(()) } else { Err(self.has_changed()) }
    }

    /// The same for the file that was opened, unless that is a folder, and for these `files`.
    pub(super) fn check(&self, files: impl IntoIterator<Item = PathBuf>) -> Result<()> {
        let is_same = |path: &Path| match self.stamps.get(&key(path)) {
            Some(old) => *old == Stamp::of_file(path),
            None => !path.is_file(),
        };
        let is_there = self.roots[0].exists() && is_same(&self.roots[0]);
        if is_there && files.into_iter().all(|it| is_same(&it)) {
            Ok(())
        } else {
            Err(self.has_changed())
        }
    }

    fn has_changed(&self) -> Error {
        let cause = "it was changed, moved or deleted since it was opened: open it again";
        Error::io(io::ErrorKind::InvalidData, cause.to_owned()).in_file(&self.roots[0])
    }
}

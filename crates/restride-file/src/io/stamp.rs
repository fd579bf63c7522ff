//! Telling whether a file or a tree of files has changed, without reading it.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;
use std::time::Duration;

use super::names::{UNFINISHED, is_standard};
use crate::error::Result;
use crate::progress::Watch;
use crate::sys::{self, Identity, Status};

/// A digest that changes when a file is written, moved, deleted or replaced.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Stamp(u64);

fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn version(file: &Status) -> u64 {
    digest((file.length, file.modified, file.changed))
}

impl Stamp {
    /// The stamp to which later ones are compared. It sees to it that writes through a memory map
    /// that is in use already change those too.
    pub(crate) fn first_of_file(path: &Path) -> Self {
        /// The system writes a page back within about a minute, and then notices writes again.
        const SETTLED: Duration = Duration::from_secs(600);
        let age = |file: &std::fs::Metadata| file.modified().ok()?.elapsed().ok();
        let is_fresh = |file| age(&file).is_none_or(|it| it < SETTLED) && file.is_file();
        if !is_standard(path) && path.metadata().is_ok_and(is_fresh) {
            sys::expose_mapped_writes(path);
        }
        Self::of_file(path)
    }

    /// A pipe and a device always have the same stamp.
    pub(crate) fn of_file(path: &Path) -> Self {
        let found = match is_standard(path) {
            true => sys::standard(io::stdin()).and_then(|it| Status::of_open(&it)),
            false => Status::of(path),
        };
        let state = |file: Status| file.is_file().then(|| (file.identity, version(&file)));
        Self(digest(found.map(state).map_err(|cause| cause.kind())))
    }

    /// Covers all within `root`, through links too. The folders that are `ours` to write in may
    /// gain and lose unfinished files. The files may gain links if the tree `is_to_be_replaced`.
    pub(crate) fn of_tree(
        root: &Path,
        ours: &[Identity],
        is_to_be_replaced: bool,
        watch: &mut Watch<'_>,
    ) -> Result<Self> {
        let (mut sum, mut pending, mut linked) = (0_u64, vec![root.to_owned()], HashSet::new());
        // A sum does not depend on the order of a listing. What cannot be seen counts by its error.
        let mut add = |path: &Path, state: io::Result<u64>| {
            sum = sum.wrapping_add(digest((path, state.map_err(|cause| cause.kind()))));
        };
        while let Some(folder) = pending.pop() {
            let state =
                |it: Status| if ours.contains(&it.identity) { it.identity.1 } else { version(&it) };
            add(&folder, Status::of(&folder).map(state));
            let entries = folder.read_dir().map_err(|cause| add(&folder, Err(cause)));
            for entry in entries.into_iter().flatten() {
                watch.advance(0)?;
                let Ok(entry) = entry.map_err(|cause| add(&folder, Err(cause))) else { break };
                // NFS gives the second kind of name to a file that is deleted while it is open.
                let is_passing = |start: &&str| {
                    entry.file_name().as_encoded_bytes().starts_with(start.as_bytes())
                };
                if [UNFINISHED, ".nfs"].iter().any(is_passing) {
                    continue;
                }
                let (path, is_link) =
                    (entry.path(), entry.file_type().is_ok_and(|it| it.is_symlink()));
                match if is_link { Status::of(&path) } else { Status::of_entry(&entry) } {
                    Ok(found) if found.is_dir() => {
                        pending.extend((!is_link || linked.insert(found.identity)).then_some(path));
                    }
                    Ok(file) if is_to_be_replaced => {
                        add(&path, Ok(digest((file.identity, file.length, file.modified))));
                    }
                    found => add(&path, found.map(|file| version(&file))),
                }
            }
        }
        Ok(Self(sum))
    }
}

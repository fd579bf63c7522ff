//! Refusing a result whose sources changed while they were read, and which may be a mixture.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::settings::{Place, Settings};
use crate::boxes::Sink;
use crate::codec::Workspace;
use crate::error::{Error, Result};
use crate::format::zarr::Store;
use crate::io::{Stamp, Target, stream_status};
use crate::progress::Watch;
use crate::sys::{Identity, Status};

/// The sources as they were before any was opened.
#[derive(Default)]
pub(super) struct Stamps {
    sources: Vec<Stamped>,
    /// The folders in which the conversion writes.
    ours: Vec<Identity>,
}

struct Stamped {
    path: PathBuf,
    is_store: bool,
    is_target: bool,
    stamp: Stamp,
}

impl Stamps {
    pub(super) fn take(
        settings: &Settings,
        (target, temp_dir): (&Target, &Path),
        watch: &mut Watch<'_>,
    ) -> Result<Self> {
        let ours = target.folder().into_iter().chain([temp_dir]).flat_map(Status::of);
        let ours: Vec<_> = ours.map(|folder| folder.identity).collect();
        // Adding to the end of a source changes nothing that is read.
        let appended = match (target, &settings.target) {
            (Target::Stream, Place::Path(named)) => Some(stream_status(named)?),
            _ => None,
        };
        let mut sources = Vec::with_capacity(settings.sources.len());
        for path in settings.sources.iter().flat_map(Place::paths) {
            let is_it = |other: &Status| Status::of(path).is_ok_and(|it| it.is(other));
            if appended.as_ref().is_some_and(is_it) {
                continue;
            }
            let is_store = Store::may_be_in(path);
            let is_target = matches!(target, Target::File { old: Some(old), .. } if is_it(old));
            // Other programs may be at work on the arrays of a group that are not read.
            let array = settings.array.as_ref().map(|name| path.join(name.trim_matches('/')));
            let path = array.filter(|it| is_store && Store::may_be_in(it)).unwrap_or(path.clone());
            let stamp = match is_store {
                true => Stamp::of_tree(&path, &ours, is_target, watch)?,
                false => Stamp::first_of_file(&path),
            };
            sources.push(Stamped { path, is_store, is_target, stamp });
        }
        Ok(Self { sources, ours })
    }

    /// Adds files that a source has turned out to consist of.
    pub(super) fn add(&mut self, files: &[(PathBuf, Stamp)]) {
        let stamped = |(path, stamp)| Stamped { path, is_store: false, is_target: false, stamp };
        self.sources.extend(files.iter().cloned().map(stamped));
    }

    /// Call it once all has been read, and before the target is replaced.
    pub(super) fn check(&self, watch: &mut Watch<'_>) -> Result<()> {
        for Stamped { path, is_store, is_target, stamp: old } in &self.sources {
            let new = match is_store {
                true => Stamp::of_tree(path, &self.ours, *is_target, watch)?,
                false => Stamp::of_file(path),
            };
            if new != *old {
                let cause = "it was changed, moved or deleted while it was being read";
                return Err(Error::io(io::ErrorKind::InvalidData, cause.to_owned()).in_file(path));
            }
        }
        Ok(())
    }
}

/// A target that may be a source too, such as a memory map of it. It is written only once all has
/// been read, so the sources are checked before its first box changes them.
pub(super) struct CheckedFirst<'a> {
    pub(super) target: &'a dyn Sink,
    pub(super) stamps: &'a Stamps,
    pub(super) has_begun: AtomicBool,
}

impl Sink for CheckedFirst<'_> {
    fn write(
        &self,
        ranges: &[Range<usize>],
        buffer: &[u8],
        workspaces: &mut [Workspace],
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        if !self.has_begun.swap(true, Relaxed) {
            self.stamps.check(watch)?;
        }
        self.target.write(ranges, buffer, workspaces, watch)
    }
}

//! A new file that takes the target's place whole, or not at all.

use std::fs::{self, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::hidden::under_new_name;
use super::names::folder_of;
use super::region::Region;
use crate::error::{Context, Result};
use crate::progress::Watch;
use crate::sys::{self, Status};

/// How each error begins that comes after the renaming, lest someone do the work a second time.
pub(super) const IN_PLACE: &str = "the result is complete and in place, but a last step failed";

/// Dropping it leaves nothing behind.
pub(crate) struct Replacement<'a> {
    pub(crate) region: Region,
    name: Name,
    target: &'a Path,
    old: Option<&'a Status>,
}

enum Name {
    Hidden(TempPath),
    /// Only this process has a path to it, so not even `kill -9` leaves it behind.
    None(PathBuf),
}

impl<'a> Replacement<'a> {
    /// Creates the file beside `target`, with no name if that is allowed and the system can.
    pub(crate) fn new(
        target: &'a Path,
        old: Option<&'a Status>,
        allow_nameless: bool,
    ) -> Result<Self> {
        let (folder, mut options) = (folder_of(target), OpenOptions::new());
        // Until it has the old file's permissions, it is private.
        sys::set_privacy(options.read(true).write(true), old.is_some());
        let (file, name) = match allow_nameless.then(|| sys::create_nameless(folder, &options)) {
            Some(Some((file, path))) => (file, Name::None(path)),
            _ => {
                let named = under_new_name(folder, |name| options.create_new(true).open(name));
                let (file, name) = named.cannot("create", target)?.into_parts();
                if let Some(old) = old {
                    sys::restrict(&name, (target, old)).cannot("keep the permissions", target)?;
                }
                (file, Name::Hidden(name))
            }
        };
        Ok(Self { region: Region::new(file, target), name, target, old })
    }

    pub(crate) fn commit(self, watch: &mut Watch<'_>) -> Result<()> {
        let (file, target, folder) = (&*self.region.file()?, self.target, folder_of(self.target));
        if let Some(old) = self.old {
            let path = match &self.name {
                Name::Hidden(name) => name,
                Name::None(path) => path.as_path(),
            };
            sys::keep_access(path, (target, old)).cannot("keep the permissions", target)?;
        }
        watch.report()?;
        sys::sync(file).cannot("write", target)?;
        self.region.check_writes()?;
        watch.report()?;
        let mut name = match self.name {
            Name::Hidden(name) => name,
            Name::None(path) => match under_new_name(folder, |name| sys::hard_link(&path, name)) {
                Ok(named) => named.into_temp_path(),
                // Some file systems make a file with no name, but cannot give it one. Any other
                // cause stops the copy too.
                Err(_) => {
                    let named = Self::new(target, self.old, false)?;
                    io::copy(&mut &*file, &mut &*named.region.file()?).cannot("write", target)?;
                    return named.commit(watch);
                }
            },
        };
        fs::rename(&name, target).cannot("replace", target)?;
        name.disable_cleanup(true);
        sync_renaming(target)
    }
}

/// Has the target's new name reach the disk.
pub(super) fn sync_renaming(target: &Path) -> Result<()> {
    let synced = sys::sync_folder(folder_of(target)).cannot("sync its folder", target);
    synced.map_err(|error| error.within(IN_PLACE))
}

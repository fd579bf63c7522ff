//! A new file that takes the target's place whole, or not at all.

use std::fs::{File, Metadata, OpenOptions};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use tempfile::{NamedTempFile, TempPath};

use super::close::check_writes;
use super::region::Region;
use super::system::{UNFINISHED, folder_of, keep_access, sync_rename, unless_unsupported};
use crate::error::{Context, Result};
use crate::progress::Watch;

/// Dropping it leaves nothing behind.
pub(crate) struct Replacement<'a> {
    pub(crate) region: Region,
    /// `None` while the file has no name, when not even `kill -9` leaves it behind.
    name: Option<TempPath>,
    target: &'a Path,
    old: Option<&'a Metadata>,
}

impl<'a> Replacement<'a> {
    /// Creates the file beside `target`, with no name if that is allowed and the system can.
    pub(crate) fn new(
        target: &'a Path,
        old: Option<&'a Metadata>,
        allow_nameless: bool,
    ) -> Result<Self> {
        let folder = folder_of(target);
        let mut options = OpenOptions::new();
        // Until it has the old file's permissions, it is private. A new one follows the umask.
        options.read(true).write(true).mode(if old.is_some() { 0o600 } else { 0o666 });
        let (file, name) = match allow_nameless.then(|| nameless::create(folder, &options)) {
            Some(Some(file)) => (file, None),
            _ => {
                let named = under_new_name(folder, |name| options.create_new(true).open(name));
                let (file, name) = named.cannot("create", target)?.into_parts();
                (file, Some(name))
            }
        };
        Ok(Self { region: Region::new(file, target), name, target, old })
    }

    pub(crate) fn commit(self, watch: &mut Watch<'_>) -> Result<()> {
        let (file, target, folder) = (&*self.region.file()?, self.target, folder_of(self.target));
        if let Some(old) = self.old {
            keep_access(file, target, old).cannot("keep the permissions", target)?;
        }
        watch.report()?;
        unless_unsupported(file.sync_all())
            .and_then(|()| check_writes(file))
            .cannot("write", target)?;
        watch.report()?;
        let name = match self.name {
            Some(name) => name,
            None => match under_new_name(folder, |name| nameless::link(file, name)) {
                Ok(named) => named.into_temp_path(),
                // Some file systems make a file with no name, but cannot give it one.
                Err(_) => {
                    let named = Self::new(target, self.old, false)?;
                    io::copy(&mut &*file, &mut &*named.region.file()?).cannot("write", target)?;
                    return named.commit(watch);
                }
            },
        };
        name.persist(target).cannot("replace", target)?;
        sync_rename(folder);
        Ok(())
    }
}

fn under_new_name<T>(
    folder: &Path,
    create: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new().prefix(UNFINISHED).make_in(folder, create)
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, OFlags, linkat};

    use super::*;

    fn descriptor_path(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }

    pub(super) fn create(folder: &Path, options: &OpenOptions) -> Option<File> {
        let file = options.clone().custom_flags(OFlags::TMPFILE.bits() as i32).open(folder).ok();
        file.filter(|file| Path::new(&descriptor_path(file)).exists())
    }

    pub(super) fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(linkat(CWD, descriptor_path(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use super::*;

    pub(super) fn create(_: &Path, _: &OpenOptions) -> Option<File> {
        None
    }

    pub(super) fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

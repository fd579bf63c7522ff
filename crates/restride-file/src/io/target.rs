//! What a target's path stands for.

use std::fs::Metadata;
use std::io::ErrorKind::NotFound;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use rustix::io::Errno;

use super::is_standard;
use crate::error::{Context, Result};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

pub(crate) enum Target {
    /// A regular file, or none yet, at the end of any symbolic links. It is replaced whole.
    File { path: PathBuf, old: Option<Box<Metadata>> },
    /// A pipe, a device or an open descriptor. It is written to.
    Stream,
}

impl Target {
    pub(crate) fn find(named: &Path) -> Result<Self> {
        if is_standard(named) {
            return Ok(Self::Stream);
        }
        let mut path = named.to_owned();
        for _ in 0..MAX_LINKS {
            let found = match path.symlink_metadata() {
                Err(cause) if cause.kind() == NotFound && ends_in_a_name(&path) => {
                    return Ok(Self::File { path, old: None });
                }
                result => result.cannot("write", named)?,
            };
            if found.is_dir() {
                return Err(Errno::ISDIR).cannot("write", named);
            }
            // Such as /dev/stdout leads to. Whoever opened that file expects our bytes in it.
            let folder = folder_of(&path).canonicalize().cannot("write", named)?;
            let is_descriptor = folder.starts_with("/proc") || folder == Path::new("/dev/fd");
            if is_descriptor || !(found.is_file() || found.is_symlink()) {
                return Ok(Self::Stream);
            }
            if found.is_file() {
                // A rename would get round the file's own protection.
                access(&path, Access::WRITE_OK).cannot("write", named)?;
                return Ok(Self::File { path, old: Some(Box::new(found)) });
            }
            path = folder.join(path.read_link().cannot("write", named)?);
        }
        Err(Errno::LOOP).cannot("write", named)
    }

    /// The folder in which a file is replaced.
    pub(crate) fn folder(&self) -> Option<&Path> {
        match self {
            Self::File { path, .. } => Some(folder_of(path)),
            Self::Stream => None,
        }
    }
}

fn ends_in_a_name(path: &Path) -> bool {
    path.file_name().is_some_and(|name| path.as_os_str().as_bytes().ends_with(name.as_bytes()))
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

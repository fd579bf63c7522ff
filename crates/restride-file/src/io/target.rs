//! What a target's path stands for.

use std::fs::{File, Metadata};
use std::io::ErrorKind::NotFound;
use std::io::Seek;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, OFlags, access, fcntl_getfl};
use rustix::io::Errno;

use super::system::{folder_of, is_standard, unless_unsupported};
use crate::error::{Context, Result};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

pub(crate) enum Target {
    /// A regular file, a folder, or nothing yet, at the end of any symbolic links. It is replaced
    /// whole.
    File { path: PathBuf, old: Option<Box<Metadata>> },
    /// A pipe, a device or an open descriptor. It is written to.
    Stream,
}

impl Target {
    pub(crate) fn find(named: &Path, may_be_folder: bool) -> Result<Self> {
        if is_standard(named) {
            return Ok(Self::Stream);
        }
        // A shell completes a folder's name with a slash.
        let mut path: PathBuf =
            if may_be_folder { named.components().collect() } else { named.into() };
        for _ in 0..=MAX_LINKS {
            let found = match path.symlink_metadata() {
                Err(cause) if cause.kind() == NotFound && ends_in_a_name(&path) => {
                    return Ok(Self::File { path, old: None });
                }
                result => result.cannot("write", named)?,
            };
            if found.is_dir() && !may_be_folder {
                return Err(Errno::ISDIR).cannot("write", named);
            }
            // Such as /dev/stdout leads to. Whoever opened that file expects our bytes in it.
            let folder = folder_of(&path).canonicalize().cannot("write", named)?;
            let is_descriptor = folder.starts_with("/proc") || folder == Path::new("/dev/fd");
            if is_descriptor || !(found.is_file() || found.is_dir() || found.is_symlink()) {
                return Ok(Self::Stream);
            }
            if !found.is_symlink() {
                // A rename would get round the file's own protection.
                unless_unsupported(access(&path, Access::WRITE_OK)).cannot("write", named)?;
                if found.is_dir() {
                    path = path.canonicalize().cannot("write", named)?;
                }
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

/// What the stream `named` leads to.
pub(crate) fn stream_metadata(named: &Path) -> Option<Metadata> {
    match is_standard(named) {
        true => File::from(std::io::stdout().as_fd().try_clone_to_owned().ok()?).metadata().ok(),
        false => named.metadata().ok(),
    }
}

/// The file or disk whose bytes would be overwritten by writing to the stream `named`.
pub(crate) fn overwritten_through(named: &Path) -> Option<Metadata> {
    if !is_standard(named) {
        // A file that is reached by a descriptor's name is appended to.
        return named.metadata().ok().filter(|found| found.file_type().is_block_device());
    }
    let mut output = File::from(std::io::stdout().as_fd().try_clone_to_owned().ok()?);
    let found = output.metadata().ok()?;
    let appends = fcntl_getfl(&output).is_ok_and(|flags| flags.contains(OFlags::APPEND))
        || output.stream_position().is_ok_and(|position| position >= found.len());
    (found.file_type().is_block_device() || found.is_file() && !appends).then_some(found)
}

fn ends_in_a_name(path: &Path) -> bool {
    path.file_name().is_some_and(|name| path.as_os_str().as_bytes().ends_with(name.as_bytes()))
}

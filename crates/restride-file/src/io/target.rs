//! What a target's path stands for.

use std::io::ErrorKind::NotFound;
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use super::names::{folder_of, is_standard};
use crate::error::{Context, Result};
use crate::sys::{self, Code, Kind, Status};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

pub(crate) enum Target {
    /// A regular file, a folder, or nothing yet, at the end of any symbolic links. It is replaced
    /// whole.
    File { path: PathBuf, old: Option<Box<Status>> },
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
            let found = match Status::of_name(&path) {
                Err(cause) if cause.kind() == NotFound && ends_in_a_name(&path) => {
                    return Ok(Self::File { path, old: None });
                }
                result => result.cannot("write", named)?,
            };
            if found.is_dir() && !may_be_folder {
                return Err(Code::IsFolder).cannot("write", named);
            }
            if !matches!(found.kind, Kind::File | Kind::Folder | Kind::Link) {
                return Ok(Self::Stream);
            }
            // Whoever opened such a file expects our bytes in it.
            let folder = folder_of(&path).canonicalize().cannot("write", named)?;
            if sys::lists_descriptors(&folder) {
                return Ok(Self::Stream);
            }
            if found.kind != Kind::Link {
                // A rename would get round the file's own protection.
                sys::check_writable(&path).cannot("write", named)?;
                if found.is_dir() {
                    path = path.canonicalize().cannot("write", named)?;
                }
                return Ok(Self::File { path, old: Some(Box::new(found)) });
            }
            path = folder.join(path.read_link().cannot("write", named)?);
        }
        Err(Code::TooManyLinks).cannot("write", named)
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
pub(crate) fn stream_status(named: &Path) -> Result<Status> {
    match is_standard(named) {
        true => sys::standard(io::stdout()).and_then(|output| Status::of_open(&output)),
        false => Status::of(named),
    }
    .cannot("write", named)
}

/// The file or disk whose bytes would be overwritten by writing to the stream `named`.
pub(crate) fn overwritten_through(named: &Path) -> Result<Option<Status>> {
    let found = stream_status(named)?;
    let appends = || {
        let mut output = sys::standard(io::stdout())?;
        io::Result::Ok(sys::always_appends(&output)? || output.stream_position()? >= found.length)
    };
    // A file that is reached by a descriptor's name is appended to.
    let overwrites = found.kind == Kind::Disk
        || found.is_file() && is_standard(named) && !appends().cannot("write", named)?;
    Ok(overwrites.then_some(found))
}

fn ends_in_a_name(path: &Path) -> bool {
    let whole = path.as_os_str().as_encoded_bytes();
    path.file_name().is_some_and(|name| whole.ends_with(name.as_encoded_bytes()))
}

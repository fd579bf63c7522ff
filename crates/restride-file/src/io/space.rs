//! Refusing, before the work starts, what the disk or the process's limits cannot hold.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};

use super::region::elsewhere;
use super::system::is_unsupported;
use crate::error::{Context, Error, Result};
use crate::text::bytes;

/// The room that one file will take.
#[derive(Clone, Copy)]
pub(crate) struct Room<'a> {
    pub(crate) folder: &'a Path,
    pub(crate) length: u64,
    pub(crate) is_temporary: bool,
}

/// Checks that these files can exist at the same time.
pub(crate) fn check_space(files: &[Room<'_>]) -> Result<()> {
    let device = |folder: &Path| folder.metadata().map(|found| found.dev()).ok();
    for &Room { folder, length, .. } in files {
        if let Some(limit) = getrlimit(Resource::Fsize).current.filter(|&limit| limit < length) {
            let message =
                format!("a file of {length} bytes is past the file-size limit of {limit}");
            return Err(Error::io(Errno::FBIG, message).in_file(folder));
        }
        let space = match rustix::fs::statvfs(folder) {
            Err(cause) if is_unsupported(&cause.into()) => continue,
            space => space.cannot("write in this folder", folder)?,
        };
        let free = space.f_bavail.saturating_mul(space.f_frsize);
        let sum = |only_temporary: bool| {
            let here = files.iter().filter(|file| device(file.folder) == device(folder));
            let counted = here.filter(|file| file.is_temporary || !only_temporary);
            counted.fold(0_u64, |sum, file| sum.saturating_add(file.length))
        };
        let (needed, temporary) = (sum(false), sum(true));
        // Some network file systems report no size at all.
        if needed > free && space.f_blocks > 0 {
            let mut message = format!(
                "not enough space: {needed} bytes ({}) are needed, and {free} ({}) are free",
                bytes(needed),
                bytes(free)
            );
            if temporary > 0 {
                message += &format!(". A temporary file takes {}", bytes(temporary));
            }
            let error = Error::io(Errno::NOSPC, message).in_file(folder);
            return Err(if temporary > 0 { elsewhere(error) } else { error });
        }
    }
    Ok(())
}

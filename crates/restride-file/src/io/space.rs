//! Refusing, before the work starts, what the disk or the process's limits cannot hold.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};

use crate::error::{Context, Error, Result};
use crate::text::bytes;

/// Checks that files of these lengths can exist in these folders at the same time.
pub(crate) fn check_space(files: &[(&Path, u64)]) -> Result<()> {
    let device = |folder: &Path| folder.metadata().map(|found| found.dev());
    for &(folder, length) in files {
        if let Some(limit) = getrlimit(Resource::Fsize).current.filter(|&limit| limit < length) {
            let message =
                format!("a file of {length} bytes is past the file-size limit of {limit}");
            return Err(Error::io(Errno::FBIG, message).in_file(folder));
        }
        let space = rustix::fs::statvfs(folder).cannot("write in this folder", folder)?;
        let free = space.f_bavail.saturating_mul(space.f_frsize);
        let on_same_disk = files.iter().filter(|file| device(file.0).ok() == device(folder).ok());
        let needed = on_same_disk.fold(0_u64, |sum, file| sum.saturating_add(file.1));
        // Some network file systems report no size at all.
        if needed > free && space.f_blocks > 0 {
            let message = format!(
                "not enough space: {needed} bytes ({}) are needed, and {free} ({}) are free",
                bytes(needed),
                bytes(free)
            );
            return Err(Error::io(Errno::NOSPC, message).in_file(folder));
        }
    }
    Ok(())
}

//! Refusing, before the work starts, what the disk or the process's limits cannot hold.

use std::path::Path;

use super::region::elsewhere;
use crate::error::{Context, Error, Result};
use crate::sys::{Code, Status, file_size_limit, is_unsupported};
use crate::text::bytes;

/// The room that one file, or one folder of files, will take.
#[derive(Clone, Copy)]
pub(crate) struct Room<'a> {
    pub(crate) folder: &'a Path,
    pub(crate) length: u64,
    /// The length of its longest file.
    pub(crate) longest: u64,
    pub(crate) is_temporary: bool,
}

/// Checks that these files can exist at the same time.
pub(crate) fn check_space(files: &[Room<'_>]) -> Result<()> {
    let device = |folder: &Path| Status::of(folder).map(|found| found.identity.0).ok();
    for &Room { folder, longest: length, .. } in files {
        if let Some(limit) = file_size_limit().filter(|&limit| limit < length) {
            let message =
                format!("a file of {length} bytes is past the file-size limit of {limit}");
            return Err(Error::io(Code::TooLarge, message).in_file(folder));
        }
        let space = match fs4::statvfs(folder) {
            Err(cause) if is_unsupported(&cause) => continue,
            space => space.cannot("write in this folder", folder)?,
        };
        let free = space.available_space();
        let sum = |only_temporary: bool| {
            let here = files.iter().filter(|file| device(file.folder) == device(folder));
            let counted = here.filter(|file| file.is_temporary || !only_temporary);
            counted.fold(0_u64, |sum, file| sum.saturating_add(file.length))
        };
        let (needed, temporary) = (sum(false), sum(true));
        // Some network file systems report no size at all.
        if needed > free && space.total_space() > 0 {
            let mut message = format!(
                "not enough space: {needed} bytes ({}) are needed, and {free} ({}) are free",
                bytes(needed),
                bytes(free)
            );
            if temporary > 0 {
                message += &format!(". A temporary file takes {}", bytes(temporary));
            }
            let error = Error::io(Code::NoSpace, message).in_file(folder);
            return Err(if temporary > 0 { elsewhere(error) } else { error });
        }
    }
    Ok(())
}

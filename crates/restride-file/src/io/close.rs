//! Closing a file that was written. NFS and FUSE may report a failed write only then, and dropping
//! a `File` ignores it.

#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::IntoRawFd;

pub(super) fn close(file: File) -> io::Result<()> {
    // SAFETY: the descriptor was the file's own, and nothing uses it again, whatever the outcome.
    Ok(unsafe { rustix::io::try_close(file.into_raw_fd()) }?)
}

/// What closing would report, for a file that stays open. Linux flushes at the close of each copy.
pub(super) fn check_writes(file: &File) -> io::Result<()> {
    close(file.try_clone()?)
}

//! Linux's own calls.

use std::fs::{File, OpenOptions};
use std::io;
use std::num::NonZeroU64;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Advice, FallocateFlags, OFlags, XattrFlags, fadvise, fallocate};
use rustix::io::Errno;

use super::codes::is_unsupported;

/// A file in `folder` that has no name, and the path by which this process reaches it.
pub(crate) fn create_nameless(folder: &Path, options: &OpenOptions) -> Option<(File, PathBuf)> {
    // Whatever is wrong with the folder shows when a file with a name is tried.
    let file = options.clone().custom_flags(OFlags::TMPFILE.bits() as i32).open(folder).ok()?;
    let path = PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()));
    path.exists().then_some((file, path))
}

/// Has the next write through any memory map of this regular file change its time.
///
/// Only the first write to a clean page does that, so the pages are written back. That is slow for
/// a new file, and is spared where a lease shows that nobody has the file open for writing.
pub(crate) fn expose_mapped_writes(path: &Path) {
    /// The crate libc lacks it.
    const F_SETSIG: libc::c_int = 10;
    let Ok(file) = open_at_once(path, File::options().read(true), &mut || false) else { return };
    // SAFETY: the descriptor is open, and these commands take only a number.
    let set =
        |command, value: libc::c_int| unsafe { libc::fcntl(file.as_raw_fd(), command, value) == 0 };
    // A writer that comes during the lease sends us a signal. This one is ignored by default.
    if set(F_SETSIG, libc::SIGURG) && set(libc::F_SETLEASE, libc::F_RDLCK) {
        // Closing would not end it if another thread has forked meanwhile.
        set(libc::F_SETLEASE, libc::F_UNLCK);
    } else {
        // The items are read from the cache, so they are the same if this fails.
        let _ = file.sync_data();
    }
}

/// Only advice, as are the next two calls. If it is not taken, nothing is lost.
pub(crate) fn prefer_huge_pages(mapping: &memmap2::MmapMut) {
    let _ = mapping.advise(memmap2::Advice::HugePage);
}

/// Asks the system to start reading these bytes into its cache, and does not wait.
pub(crate) fn prefetch(file: &File, start: u64, length: usize) {
    let _ = fadvise(file, start, NonZeroU64::new(length as u64), Advice::WillNeed);
}

/// Has the disk start on bytes that are final, so that the last sync finds little left to do.
pub(crate) fn start_writing_back(file: &File, start: u64, length: usize) {
    // Only pages that are on the disk already leave the cache.
    let _ = fadvise(file, start, NonZeroU64::new(length as u64), Advice::DontNeed);
}

pub(crate) fn reserve(file: &File, start: u64, length: u64) -> io::Result<()> {
    Ok(rustix::io::retry_on_intr(|| fallocate(file, FallocateFlags::empty(), start, length))?)
}

/// The file system that holds a folder.
pub(crate) struct FileSystem(File);

impl FileSystem {
    /// Open it before writing, since it hears only of the writes that fail from then on.
    pub(crate) fn of(folder: &Path) -> io::Result<Self> {
        File::open(folder).map(Self)
    }

    /// Syncs every file in it.
    pub(crate) fn sync(&self) -> io::Result<()> {
        Ok(rustix::fs::syncfs(&self.0)?)
    }
}

/// Opens a file without waiting for the other end of a named pipe, or for a lease to be given up.
pub(super) fn open_at_once(
    path: &Path,
    options: &mut OpenOptions,
    _: &mut dyn FnMut() -> bool,
) -> io::Result<File> {
    options.custom_flags(OFlags::NONBLOCK.bits() as i32).open(path)
}

/// Whether `file` may have ended though `poll` does not say so.
pub(super) fn may_end_unseen(_: &File) -> bool {
    false
}

/// Gives `new` the ACL and the extended attributes of the `old` file.
pub(super) fn keep_attributes(new: &File, old: &Path) -> io::Result<()> {
    use rustix::fs::{fremovexattr, fsetxattr, getxattr, listxattr};
    /// Linux's limit, on a value and on the list of names.
    const MAX_BYTES: usize = 64 << 10;
    /// These vouch for the old contents, and writing to a file drops them too.
    const STALE: [&[u8]; 3] = [b"security.capability", b"security.evm", b"security.ima"];
    let tolerate = |cause: Errno| match cause {
        Errno::PERM | Errno::ACCESS | Errno::NODATA | Errno::NOENT => Ok(()),
        _ if is_unsupported(&cause.into()) => Ok(()),
        _ => Err(cause),
    };

    // The folder may have given the new file an ACL that the old one did not have.
    fremovexattr(new, "system.posix_acl_access").or_else(tolerate)?;
    let (mut names, mut value) = (vec![0; MAX_BYTES], vec![0; MAX_BYTES]);
    let length = listxattr(old, &mut names[..]).or_else(|cause| tolerate(cause).map(|()| 0))?;
    for name in names[..length].split(|&byte| byte == 0) {
        if name.is_empty() || STALE.contains(&name) {
            continue;
        }
        let kept = getxattr(old, name, &mut value[..])
            .and_then(|length| fsetxattr(new, name, &value[..length], XattrFlags::empty()));
        // Without its ACL, the mode alone would let others in.
        if name.starts_with(b"system.") { kept? } else { kept.or_else(tolerate)? }
    }
    Ok(())
}

//! Calls to the system that not every file system supports, and names with a meaning.

use std::fs::{File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use rustix::io::Errno;

/// How the name of a target begins until it is whole.
pub(crate) const UNFINISHED: &str = ".restride-";

/// Whether `path` stands for standard input or output.
pub(crate) fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Network file systems have several ways to say that they lack a call.
pub(super) fn is_unsupported(cause: &io::Error) -> bool {
    // The last is Linux's own ENOTSUPP, which NFS lets through.
    let ways = [Errno::NOTSUP, Errno::OPNOTSUPP, Errno::NOSYS, Errno::INVAL];
    let mut ways = ways.into_iter().chain([Errno::from_raw_os_error(524)]);
    ways.any(|way| Errno::from_io_error(cause) == Some(way))
}

/// The outcome of a call that we can do without.
pub(super) fn unless_unsupported<T>(outcome: Result<T, impl Into<io::Error>>) -> io::Result<()> {
    match outcome.map_err(Into::into) {
        Err(cause) if !is_unsupported(&cause) => Err(cause),
        _ => Ok(()),
    }
}

/// The target is whole by now. A folder that cannot be synced only delays the rename's reaching the
/// disk, which is no reason to report that the conversion failed.
pub(super) fn sync_rename(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

/// Has the disk start on a file that is whole, so that the last sync finds little left to do.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub(crate) fn start_writing_back(file: &File, start: u64, length: usize) {
    // Only pages that are on the disk already leave the cache.
    #[cfg(target_os = "linux")]
    let _ = rustix::fs::fadvise(
        file,
        start,
        std::num::NonZeroU64::new(length as u64),
        rustix::fs::Advice::DontNeed,
    );
}

/// Gives `new` the owner, the permissions, the ACL and the extended attributes of the `old` file.
pub(super) fn keep_access(new: &File, path: &Path, old: &Metadata) -> io::Result<()> {
    // Only root may give a file away, and others only to a group of their own.
    let _ = fchown(new, Some(old.uid()), None);
    let mut mode = old.mode();
    if fchown(new, None, Some(old.gid())).is_err() && new.metadata()?.gid() != old.gid() {
        // The file's new group gets no more than everyone had.
        mode &= !0o070 | (mode & 0o007) << 3;
    }
    #[cfg(target_os = "linux")]
    keep_attributes(new, path)?;
    #[cfg(not(target_os = "linux"))]
    let _ = path;
    match new.set_permissions(Permissions::from_mode(mode)) {
        // So say file systems that have no permissions, such as FAT.
        Err(cause) if Errno::from_io_error(&cause) == Some(Errno::PERM) => Ok(()),
        outcome => unless_unsupported(outcome),
    }
}

#[cfg(target_os = "linux")]
fn keep_attributes(new: &File, old: &Path) -> io::Result<()> {
    use rustix::fs::{XattrFlags, fremovexattr, fsetxattr, getxattr, listxattr};
    /// Linux's limit, on a value and on the list of names.
    const MAX_BYTES: usize = 64 << 10;
    /// These vouch for the old contents, and writing to a file drops them too.
    const STALE: [&[u8]; 3] = [b"security.capability", b"security.evm", b"security.ima"];

    // The folder may have given the new file an ACL that the old one did not have.
    match fremovexattr(new, "system.posix_acl_access") {
        Err(Errno::PERM | Errno::ACCESS | Errno::NODATA) => {}
        removed => unless_unsupported(removed)?,
    }
    let (mut names, mut value) = (vec![0; MAX_BYTES], vec![0; MAX_BYTES]);
    let length = match listxattr(old, &mut names[..]) {
        Err(Errno::NOENT | Errno::PERM | Errno::ACCESS) => 0,
        listed => unless_unsupported(listed).map(|()| listed.unwrap_or(0))?,
    };
    for name in names[..length].split(|&byte| byte == 0) {
        if name.is_empty() || STALE.contains(&name) {
            continue;
        }
        let kept = getxattr(old, name, &mut value[..])
            .and_then(|length| fsetxattr(new, name, &value[..length], XattrFlags::empty()));
        match kept {
            // Without its ACL, the mode alone would let others in.
            Err(cause) if name.starts_with(b"system.") => return Err(cause.into()),
            Err(Errno::PERM | Errno::ACCESS | Errno::NODATA) => {}
            kept => unless_unsupported(kept)?,
        }
    }
    Ok(())
}

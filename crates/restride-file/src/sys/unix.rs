//! Linux, macOS and the other Unix systems.

use std::fs::{self, DirEntry, File, Metadata, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, IntoRawFd};
use std::os::unix::fs::{
    FileExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown,
};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Access, AtFlags, CWD, OFlags};
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};

#[cfg(not(target_os = "linux"))]
use super::bsd::{keep_attributes, may_end_unseen, open_at_once};
use super::codes::unless_unsupported;
#[cfg(target_os = "linux")]
use super::linux::{keep_attributes, may_end_unseen, open_at_once};
use super::status::{Kind, Status};

impl Status {
    /// Of what `path` leads to.
    pub(crate) fn of(path: &Path) -> io::Result<Self> {
        path.metadata().map(status)
    }

    /// Of `path` itself, which may be a symbolic link.
    pub(crate) fn of_name(path: &Path) -> io::Result<Self> {
        path.symlink_metadata().map(status)
    }

    pub(crate) fn of_entry(entry: &DirEntry) -> io::Result<Self> {
        entry.metadata().map(status)
    }

    pub(crate) fn of_open(file: &File) -> io::Result<Self> {
        file.metadata().map(status)
    }
}

fn status(file: Metadata) -> Status {
    let kind = match file.file_type() {
        it if it.is_file() => Kind::File,
        it if it.is_dir() => Kind::Folder,
        it if it.is_symlink() => Kind::Link,
        it if it.is_block_device() => Kind::Disk,
        it if it.is_fifo() => Kind::Pipe,
        _ => Kind::Device,
    };
    let time = |seconds, nanoseconds| i128::from(seconds) * 1_000_000_000 + i128::from(nanoseconds);
    Status {
        kind,
        // One disk may have several nodes.
        identity: if kind == Kind::Disk { (file.rdev(), 0) } else { (file.dev(), file.ino()) },
        hard_links: file.nlink(),
        length: file.len(),
        modified: time(file.mtime(), file.mtime_nsec()),
        changed: time(file.ctime(), file.ctime_nsec()),
        access: [file.mode(), file.uid(), file.gid()],
    }
}

// Names

/// Whether `name`, which has no slash or zero and is not just dots, is only a file's name.
pub(crate) fn is_ordinary_name(_: &str) -> bool {
    true
}

/// Whether the names in `folder` stand for open files, as `/dev/stdout` leads to one.
pub(crate) fn lists_descriptors(folder: &Path) -> bool {
    folder.starts_with("/proc") || folder == Path::new("/dev/fd")
}

pub(crate) fn path_to_bytes(path: &Path) -> Vec<u8> {
    path.as_os_str().as_encoded_bytes().to_vec()
}

pub(crate) fn path_from_bytes(bytes: &[u8]) -> Option<PathBuf> {
    Some(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into())
}

/// Gives the file that `old` leads to another name.
pub(crate) fn hard_link(old: &Path, new: &Path) -> io::Result<()> {
    Ok(rustix::fs::linkat(CWD, old, CWD, new, AtFlags::SYMLINK_FOLLOW)?)
}

/// Renames a folder. It may take the place of an empty folder, and of nothing else.
pub(crate) fn rename_folder(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)
}

/// Swaps two names in one step.
pub(crate) fn exchange(one: &Path, other: &Path) -> io::Result<()> {
    #[cfg(any(target_os = "linux", target_vendor = "apple"))]
    return Ok(rustix::fs::renameat_with(CWD, one, CWD, other, rustix::fs::RenameFlags::EXCHANGE)?);
    #[cfg(not(any(target_os = "linux", target_vendor = "apple")))]
    Err(io::Error::new(io::ErrorKind::Unsupported, format!("{one:?} and {other:?}")))
}

// Files

/// A file that goes when it is closed. If it needs a name meanwhile, that has this `_prefix`.
pub(crate) fn create_temporary(folder: &Path, _prefix: &str) -> io::Result<File> {
    tempfile::tempfile_in(folder)
}

pub(crate) fn read_at(file: &File, buffer: &mut [u8], start: u64) -> io::Result<usize> {
    file.read_at(buffer, start)
}

pub(crate) fn write_at(file: &File, bytes: &[u8], start: u64) -> io::Result<usize> {
    file.write_at(bytes, start)
}

/// The same file, on which [`read_at`] moves no position that another program shares.
pub(crate) fn unshared(file: File) -> File {
    file
}

/// NFS and FUSE may report a failed write only now, and dropping a `File` ignores it.
pub(crate) fn close(file: File) -> io::Result<()> {
    // SAFETY: the descriptor was the file's own, and nothing uses it again, whatever the outcome.
    Ok(unsafe { rustix::io::try_close(file.into_raw_fd()) }?)
}

/// Hands a file or a folder to the disk. On macOS, it may stay in the disk's own cache until the
/// next [`sync_folder`], which takes far longer.
pub(crate) fn sync_entry(path: &Path) -> io::Result<()> {
    unless_unsupported(rustix::fs::fsync(File::open(path)?))
}

/// Has `file` reach the disk itself.
pub(crate) fn sync(file: &File) -> io::Result<()> {
    if cfg!(target_vendor = "apple") {
        // The standard library asks for more, which a network file system may refuse whole.
        unless_unsupported(rustix::fs::fsync(file))?;
    }
    unless_unsupported(file.sync_all())
}

/// Has the names in `folder` reach the disk itself.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    match File::open(folder) {
        // A folder may let us write in it and not open it. Then there is no call to make.
        Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => Ok(()),
        opened => sync(&opened?),
    }
}

/// The longest file that this process may write.
pub(crate) fn file_size_limit() -> Option<u64> {
    getrlimit(Resource::Fsize).current
}

// Permissions

/// Has a new file be its owner's alone, if it `is_private`. Otherwise it follows the umask.
pub(crate) fn set_privacy(options: &mut OpenOptions, is_private: bool) {
    options.mode(if is_private { 0o600 } else { 0o666 });
}

/// Keeps from a private `new` file whoever is kept from the `old` one. Here that is done already.
pub(crate) fn restrict(_new: &Path, _old: (&Path, &Status)) -> io::Result<()> {
    Ok(())
}

pub(crate) fn create_folder(path: &Path, is_private: bool) -> io::Result<()> {
    use std::os::unix::fs::DirBuilderExt;
    fs::DirBuilder::new().mode(if is_private { 0o700 } else { 0o777 }).create(path)
}

/// Fails if the file or folder is protected from writing.
pub(crate) fn check_writable(path: &Path) -> io::Result<()> {
    unless_unsupported(rustix::fs::access(path, Access::WRITE_OK))
}

/// Lifts the protection that would stop a file or folder from being deleted, or emptied.
pub(crate) fn unprotect(path: &Path, found: &Status) -> io::Result<()> {
    if found.is_dir() { fs::set_permissions(path, Permissions::from_mode(0o700)) } else { Ok(()) }
}

/// Whether two files are known to have the same permissions, as far as their status shows.
pub(crate) fn has_same_access(one: &Status, other: &Status) -> bool {
    one.access == other.access
}

/// Gives `new` the owner, the permissions, the ACL and the extended attributes of the `old` file.
pub(crate) fn keep_access(new: &Path, (path, old): (&Path, &Status)) -> io::Result<()> {
    // Only root may give a file away, and others only to a group of their own. File systems that
    // have no permissions, such as FAT, refuse in the same words.
    let if_allowed = |outcome: io::Result<()>| match outcome {
        Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => Ok(()),
        outcome => unless_unsupported(outcome),
    };
    let (new, [mut mode, owner, group]) = (File::open(new)?, old.access);
    if_allowed(fchown(&new, Some(owner), None))?;
    if_allowed(fchown(&new, None, Some(group)))?;
    if new.metadata()?.gid() != group {
        // The file's new group gets no more than everyone had.
        mode &= !0o070 | (mode & 0o007) << 3;
    }
    keep_attributes(&new, path)?;
    match new.set_permissions(Permissions::from_mode(mode)) {
        Err(cause) if Errno::from_io_error(&cause) == Some(Errno::PERM) => Ok(()),
        outcome => unless_unsupported(outcome),
    }
}

// Streams

/// How long a call may wait, and what it asks from time to time if it has to wait for longer. When
/// it gives up, it fails with `WouldBlock` or `Interrupted`.
pub(crate) type Patience<'a> = (Duration, &'a mut dyn FnMut() -> bool);

/// Standard input or output, with no buffer and no change to its bytes.
pub(crate) fn standard(stream: impl AsFd) -> io::Result<File> {
    Ok(stream.as_fd().try_clone_to_owned()?.into())
}

/// Opens a file of any kind.
pub(crate) fn open_stream(
    path: &Path,
    options: &mut OpenOptions,
    (interval, keeps_waiting): Patience<'_>,
) -> io::Result<File> {
    let must_wait = |cause: &io::Error| match Errno::from_io_error(cause) {
        Some(Errno::NXIO) => Status::of(path).is_ok_and(|it| it.kind == Kind::Pipe),
        other => other == Some(Errno::WOULDBLOCK),
    };
    match open_at_once(path, options, keeps_waiting) {
        Err(cause) if must_wait(&cause) => {
            std::thread::sleep(interval);
            Err(io::ErrorKind::WouldBlock.into())
        }
        opened => opened,
    }
}

pub(crate) fn read_stream(
    mut file: &File,
    buffer: &mut [u8],
    (longest, _): Patience<'_>,
) -> io::Result<usize> {
    wait_for(file, PollFlags::IN, longest).and_then(|()| file.read(buffer))
}

pub(crate) fn write_stream(
    mut file: &File,
    bytes: &[u8],
    (longest, _): Patience<'_>,
) -> io::Result<usize> {
    wait_for(file, PollFlags::OUT, longest).and_then(|()| file.write(bytes))
}

fn wait_for(file: &File, ready: PollFlags, longest: Duration) -> io::Result<()> {
    let longest = Timespec::try_from(longest).map_err(io::Error::other)?;
    match poll(&mut [PollFd::new(file, ready)], Some(&longest))? {
        0 if !may_end_unseen(file) => Err(io::ErrorKind::WouldBlock.into()),
        _ => Ok(()),
    }
}

/// Whether a pipe holds bytes. It neither reads nor waits.
pub(crate) fn has_more(file: &File) -> bool {
    // A device that has no count fails.
    rustix::io::ioctl_fionread(file).is_ok_and(|count| count > 0)
}

/// Whether every write goes to the end of `file`, wherever its position is.
pub(crate) fn always_appends(file: &File) -> io::Result<bool> {
    Ok(rustix::fs::fcntl_getfl(file)?.contains(OFlags::APPEND))
}

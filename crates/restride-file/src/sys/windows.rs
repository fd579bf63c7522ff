//! Windows. `unix` has the documentation of each item that does the same there.

use std::ffi::OsString;
use std::fs::{self, DirEntry, File, OpenOptions};
use std::io::ErrorKind::{NotFound, PermissionDenied};
use std::io::{self, Read, Write};
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::{AsHandle, AsRawHandle, HandleOrInvalid, IntoRawHandle, OwnedHandle};
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use windows_sys::Win32::Foundation::{CloseHandle, GENERIC_READ};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS,
    FILE_FLAG_DELETE_ON_CLOSE, FILE_FLAG_OPEN_REPARSE_POINT, FILE_READ_ATTRIBUTES,
    FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, FILE_TYPE_DISK, FILE_TYPE_PIPE,
    FILE_WRITE_DATA, FileBasicInfo, GetFileInformationByHandle, GetFileInformationByHandleEx,
    GetFileType, ReOpenFile,
};
use windows_sys::Win32::System::IO::CancelIoEx;
use windows_sys::Win32::System::Pipes::PeekNamedPipe;

use super::codes::unless_unsupported;
use super::status::{Kind, Status};
use super::windows_handle::{AccessList, checked, open};

fn file_type(file: &File) -> u32 {
    // SAFETY: the handle is open.
    unsafe { GetFileType(file.as_raw_handle()) }
}

impl Status {
    pub(crate) fn of(path: &Path) -> io::Result<Self> {
        Self::of_open(&open(path, FILE_READ_ATTRIBUTES, 0)?)
    }

    pub(crate) fn of_name(path: &Path) -> io::Result<Self> {
        Self::of_open(&open(path, FILE_READ_ATTRIBUTES, FILE_FLAG_OPEN_REPARSE_POINT)?)
    }

    /// A listing has no identity, and its times may lag.
    pub(crate) fn of_entry(entry: &DirEntry) -> io::Result<Self> {
        Self::of_name(&entry.path())
    }

    pub(crate) fn of_open(file: &File) -> io::Result<Self> {
        let stream = |kind| Self {
            kind,
            identity: (0, 0),
            hard_links: 1,
            length: 0,
            modified: 0,
            changed: 0,
        };
        let kind = match file_type(file) {
            FILE_TYPE_DISK => match file.metadata()? {
                it if it.is_symlink() => Kind::Link,
                it if it.is_dir() => Kind::Folder,
                _ => Kind::File,
            },
            FILE_TYPE_PIPE => return Ok(stream(Kind::Pipe)),
            _ => return Ok(stream(Kind::Device)),
        };
        let (mut about, mut times) =
            (BY_HANDLE_FILE_INFORMATION::default(), FILE_BASIC_INFO::default());
        let (handle, size) = (file.as_raw_handle(), size_of_val(&times) as u32);
        // SAFETY: the handle is open, and each call fills a structure of the type that it expects.
        unsafe {
            checked(GetFileInformationByHandle(handle, &mut about))?;
            let times = (&raw mut times).cast();
            checked(GetFileInformationByHandleEx(handle, FileBasicInfo, times, size))?;
        }
        let joined = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        // A tick is 100 nanoseconds, and they count from 1601.
        let time = |ticks: i64| (i128::from(ticks) - 116_444_736_000_000_000) * 100;
        Ok(Self {
            kind,
            identity: (
                about.dwVolumeSerialNumber.into(),
                joined(about.nFileIndexHigh, about.nFileIndexLow),
            ),
            hard_links: about.nNumberOfLinks.into(),
            length: joined(about.nFileSizeHigh, about.nFileSizeLow),
            modified: time(times.LastWriteTime),
            changed: time(times.ChangeTime),
        })
    }
}

// Names

/// A backslash starts a folder, and a colon a drive or a hidden stream. Dots and spaces at the end
/// are dropped. A device's name stands for that device in every folder, and with any extension.
pub(crate) fn is_ordinary_name(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end_matches(' ').to_ascii_uppercase();
    let is_device = match stem.strip_prefix("COM").or(stem.strip_prefix("LPT")) {
        Some(number) => number.chars().count() == 1 && "0123456789¹²³".contains(number),
        None => ["AUX", "CON", "CONIN$", "CONOUT$", "NUL", "PRN"].contains(&&*stem),
    };
    !is_device
        && !name.ends_with(['.', ' '])
        && !name.contains(|letter| letter < ' ' || r#"\:*?"<>|"#.contains(letter))
}

pub(crate) fn lists_descriptors(_: &Path) -> bool {
    false
}

/// Each unit of UTF-16 as four digits, since a path need not be valid Unicode.
pub(crate) fn path_to_bytes(path: &Path) -> Vec<u8> {
    path.as_os_str().encode_wide().flat_map(|unit| format!("{unit:04x}").into_bytes()).collect()
}

pub(crate) fn path_from_bytes(bytes: &[u8]) -> Option<PathBuf> {
    let unit = |digits| u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    Some(OsString::from_wide(&bytes.chunks(4).map(unit).collect::<Option<Vec<_>>>()?).into())
}

pub(crate) fn hard_link(old: &Path, new: &Path) -> io::Result<()> {
    if old.is_symlink() { fs::hard_link(old.canonicalize()?, new) } else { fs::hard_link(old, new) }
}

/// By itself, Windows would replace a file, and not always an empty folder.
pub(crate) fn rename_folder(from: &Path, to: &Path) -> io::Result<()> {
    match fs::remove_dir(to) {
        Err(cause) if cause.kind() != NotFound => Err(cause),
        _ => fs::rename(from, to),
    }
}

pub(crate) fn exchange(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

// Files

pub(crate) fn create_temporary(folder: &Path, prefix: &str) -> io::Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create_new(true).custom_flags(FILE_FLAG_DELETE_ON_CLOSE);
    let mut builder = tempfile::Builder::new();
    Ok(builder
        .prefix(prefix)
        .disable_cleanup(true)
        .make_in(folder, |it| options.open(it))?
        .into_file())
}

pub(crate) fn read_at(file: &File, buffer: &mut [u8], start: u64) -> io::Result<usize> {
    file.seek_read(buffer, start)
}

pub(crate) fn write_at(file: &File, bytes: &[u8], start: u64) -> io::Result<usize> {
    file.seek_write(bytes, start)
}

pub(crate) fn unshared(file: File) -> File {
    let sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    // SAFETY: the handle is open. The result is a new handle, or the value for none.
    let new = unsafe {
        HandleOrInvalid::from_raw_handle(ReOpenFile(file.as_raw_handle(), GENERIC_READ, sharing, 0))
    };
    // Whoever opened it may have kept others out. It reads just as well through their handle.
    OwnedHandle::try_from(new).map_or(file, File::from)
}

pub(crate) fn close(file: File) -> io::Result<()> {
    // SAFETY: the handle was the file's own, and nothing uses it again.
    checked(unsafe { CloseHandle(file.into_raw_handle()) })
}

pub(crate) fn sync_entry(path: &Path) -> io::Result<()> {
    match open(path, FILE_WRITE_DATA, 0).and_then(|file| sync(&file)) {
        // Syncing takes the right to write. So this is a link to an old file, or a folder on a file
        // system that syncs none, and neither holds bytes of ours.
        Err(cause) if cause.kind() == PermissionDenied => Ok(()),
        outcome => outcome,
    }
}

pub(crate) fn sync(file: &File) -> io::Result<()> {
    unless_unsupported(file.sync_all())
}

pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    sync_entry(folder)
}

pub(crate) fn file_size_limit() -> Option<u64> {
    None
}

// Permissions

/// A new file has what its folder hands down, until [`restrict`] changes that.
pub(crate) fn set_privacy(_: &mut OpenOptions, _: bool) {}

pub(crate) fn restrict(new: &Path, old: (&Path, &Status)) -> io::Result<()> {
    keep_access(new, old)
}

pub(crate) fn create_folder(path: &Path, _: bool) -> io::Result<()> {
    fs::create_dir(path)
}

pub(crate) fn check_writable(path: &Path) -> io::Result<()> {
    open(path, FILE_WRITE_DATA, 0).map(drop)
}

#[expect(clippy::permissions_set_readonly_false, reason = "here it lets nobody else in")]
pub(crate) fn unprotect(path: &Path, _: &Status) -> io::Result<()> {
    let mut permissions = path.symlink_metadata()?.permissions();
    permissions.set_readonly(false);
    fs::set_permissions(path, permissions)
}

pub(crate) fn has_same_access(_: &Status, _: &Status) -> bool {
    false
}

/// Gives `new` the access control list of the `old` file.
pub(crate) fn keep_access(new: &Path, (old, _): (&Path, &Status)) -> io::Result<()> {
    let keep = || {
        let old = match AccessList::of(old) {
            Err(cause) if cause.kind() == NotFound => return Ok(()),
            found => found?,
        };
        // Most files have just what their folder hands down, and a share may allow no change.
        if old.entries() == AccessList::of(new)?.entries() { Ok(()) } else { old.give_to(new) }
    };
    unless_unsupported(keep())
}

// Streams

pub(crate) type Patience<'a> = (Duration, &'a mut dyn FnMut() -> bool);

/// Enough that starting a thread for it does not show, and little enough for progress to move.
const STREAM_BYTES: usize = 4 << 20;

pub(crate) fn standard(stream: impl AsHandle) -> io::Result<File> {
    Ok(stream.as_handle().try_clone_to_owned()?.into())
}

pub(crate) fn open_stream(
    path: &Path,
    options: &mut OpenOptions,
    _: Patience<'_>,
) -> io::Result<File> {
    options.custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)
}

pub(crate) fn read_stream(
    mut file: &File,
    buffer: &mut [u8],
    patience: Patience<'_>,
) -> io::Result<usize> {
    patiently(file, patience, move || {
        let mut filled = 0;
        while filled < buffer.len().min(STREAM_BYTES) {
            match file.read(&mut buffer[filled..])? {
                0 => break,
                count => filled += count,
            }
        }
        Ok(filled)
    })
}

pub(crate) fn write_stream(
    mut file: &File,
    bytes: &[u8],
    patience: Patience<'_>,
) -> io::Result<usize> {
    patiently(file, patience, move || file.write(&bytes[..bytes.len().min(STREAM_BYTES)]))
}

/// Nothing tells when a pipe is ready. So a thread makes the call, and we cancel it if we give up.
fn patiently(
    file: &File,
    (interval, keeps_waiting): Patience<'_>,
    transfer: impl FnOnce() -> io::Result<usize> + Send,
) -> io::Result<usize> {
    std::thread::scope(|scope| {
        let ((sender, receiver), mut has_given_up) = (channel(), false);
        std::thread::Builder::new().spawn_scoped(scope, move || sender.send(transfer()))?;
        loop {
            match receiver.recv_timeout(interval) {
                Ok(outcome) if !has_given_up => return outcome,
                Err(RecvTimeoutError::Timeout) => has_given_up = has_given_up || !keeps_waiting(),
                _ => return Err(io::ErrorKind::Interrupted.into()),
            }
            if has_given_up {
                // SAFETY: the handle is open. Between two calls this finds none, and is tried again.
                unsafe { CancelIoEx(file.as_raw_handle(), null()) };
            }
        }
    })
}

pub(crate) fn has_more(file: &File) -> bool {
    let (mut count, none) = (0, null_mut());
    // SAFETY: the handle is open, and only the count is asked for. What is no open pipe fails.
    let is_pipe =
        unsafe { PeekNamedPipe(file.as_raw_handle(), null_mut(), 0, none, &mut count, none) };
    is_pipe != 0 && count > 0
}

/// The shells move to the end for `>>`, which the position shows.
pub(crate) fn always_appends(_: &File) -> io::Result<bool> {
    Ok(false)
}

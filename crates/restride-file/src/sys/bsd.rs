//! Where macOS and the BSDs differ from Linux.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::sync::mpsc::channel;
use std::time::Duration;

use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};

/// A named pipe that is opened before its writer comes reads as empty here. So a thread waits for
/// the other end. If we give up, that thread is left to wait.
pub(super) fn open_at_once(
    path: &Path,
    options: &mut OpenOptions,
    keeps_waiting: &mut dyn FnMut() -> bool,
) -> io::Result<File> {
    if !path.metadata()?.file_type().is_fifo() {
        return options.open(path);
    }
    let (path, options, (sender, receiver)) = (path.to_owned(), options.clone(), channel());
    std::thread::Builder::new().spawn(move || sender.send(options.open(path)))?;
    while keeps_waiting() {
        if let Ok(opened) = receiver.recv_timeout(Duration::from_millis(50)) {
            let file = opened?;
            fcntl_setfl(&file, fcntl_getfl(&file)? | OFlags::NONBLOCK)?;
            return Ok(file);
        }
    }
    Err(io::ErrorKind::Interrupted.into())
}

/// On macOS, `poll` does not see the end of a named pipe. Trying is harmless if it cannot block.
pub(super) fn may_end_unseen(file: &File) -> bool {
    fcntl_getfl(file).is_ok_and(|flags| flags.contains(OFlags::NONBLOCK))
}

/// Gives `new` the ACL and the extended attributes of the `old` file.
#[cfg(target_vendor = "apple")]
pub(super) fn keep_attributes(new: &File, old: &Path) -> io::Result<()> {
    use io::ErrorKind::{NotFound, PermissionDenied};
    use rustix::fs::{CopyfileFlags, copyfile_state_alloc, copyfile_state_free, fcopyfile};
    let old = match File::open(old) {
        Err(cause) if matches!(cause.kind(), NotFound | PermissionDenied) => return Ok(()),
        opened => opened?,
    };
    let state = copyfile_state_alloc()?;
    // SAFETY: the state was just allocated, and is freed once, after its only use.
    let copied = unsafe {
        fcopyfile(&old, new, state, CopyfileFlags::ACL | CopyfileFlags::XATTR)
            .and(copyfile_state_free(state))
    };
    super::codes::unless_unsupported(copied)
}

#[cfg(not(target_vendor = "apple"))]
pub(super) fn keep_attributes(_: &File, _: &Path) -> io::Result<()> {
    Ok(())
}

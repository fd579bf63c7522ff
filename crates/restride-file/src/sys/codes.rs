//! The systems' numbers for errors.

use std::io;

#[cfg(unix)]
use rustix::io::Errno;
#[cfg(windows)]
use windows_sys::Win32::Foundation as win;

/// Errors that we foresee, and report as the system would have.
pub(crate) enum Code {
    NoSpace,
    TooLarge,
    IsFolder,
    TooManyLinks,
}

impl From<Code> for io::Error {
    #[cfg(unix)]
    fn from(code: Code) -> Self {
        Self::from(match code {
            Code::NoSpace => Errno::NOSPC,
            Code::TooLarge => Errno::FBIG,
            Code::IsFolder => Errno::ISDIR,
            Code::TooManyLinks => Errno::LOOP,
        })
    }

    #[cfg(windows)]
    fn from(code: Code) -> Self {
        Self::from_raw_os_error(match code {
            Code::NoSpace => win::ERROR_DISK_FULL,
            Code::TooLarge => win::ERROR_FILE_TOO_LARGE,
            Code::IsFolder => win::ERROR_DIRECTORY_NOT_SUPPORTED,
            Code::TooManyLinks => win::ERROR_CANT_RESOLVE_FILENAME,
        } as i32)
    }
}

/// Network file systems have several ways to say that they lack a call.
pub(crate) fn is_unsupported(cause: &io::Error) -> bool {
    // The last is Linux's own ENOTSUPP, which NFS lets through.
    #[cfg(unix)]
    let ways = [Errno::NOTSUP, Errno::NOSYS, Errno::INVAL, Errno::from_raw_os_error(524)]
        .map(Errno::raw_os_error);
    #[cfg(windows)]
    let ways =
        [win::ERROR_NOT_SUPPORTED, win::ERROR_INVALID_FUNCTION, win::ERROR_INVALID_PARAMETER]
            .map(|way| way as i32);
    cause.kind() == io::ErrorKind::Unsupported
        || cause.raw_os_error().is_some_and(|code| ways.contains(&code))
}

/// The outcome of a call that we can do without.
pub(crate) fn unless_unsupported(outcome: Result<(), impl Into<io::Error>>) -> io::Result<()> {
    match outcome.map_err(Into::into) {
        Err(cause) if !is_unsupported(&cause) => Err(cause),
        _ => Ok(()),
    }
}

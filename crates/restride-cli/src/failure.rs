//! How the command ends when something is wrong.

use std::io::{self, Write};
use std::path::PathBuf;

use restride_file::ErrorKind;

pub(crate) enum Failure {
    /// The arguments are wrong, whatever the files hold.
    Usage(String),
    File(restride_file::Error),
    /// The files that a name stands for cannot be found, for this reason.
    Wildcard(PathBuf, String),
    /// Standard output did not take our text.
    Output(io::Error),
}

impl From<restride_file::Error> for Failure {
    fn from(error: restride_file::Error) -> Self {
        match error.kind() {
            ErrorKind::Argument => Self::Usage(error.to_string()),
            _ => Self::File(error),
        }
    }
}

impl Failure {
    /// Returns the exit status.
    pub(crate) fn report(self) -> u8 {
        let cause = match &self {
            Self::File(error) => error.io_error(),
            Self::Output(cause) => Some(cause),
            _ => None,
        };
        // Windows has no signal to end us quietly when the reader has had enough.
        if cause.is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe) {
            return 1;
        }
        let (status, message) = match self {
            Self::Usage(message) => (2, message),
            Self::File(error) => (1, error.to_string()),
            Self::Wildcard(name, cause) => (1, format!("{}: {cause}", name.display())),
            Self::Output(error) => (1, format!("standard output: cannot write: {error}")),
        };
        // If this fails too, only the status is left to tell.
        let _ = writeln!(io::stderr(), "error: {message}");
        status
    }
}

//! The one error type of the crate.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use crate::hint::{Hint, Setting};
use crate::text::escape;

/// The result of anything that reads a file or an argument.
///
/// ```
/// fn rank(path: &str) -> restride_file::Result<usize> {
///     Ok(restride_file::Inspection::new(path).describe()?.shape().len())
/// }
/// assert!(rank("missing.npy").is_err());
/// ```
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of fault an [`Error`] reports.
///
/// ```
/// use restride_file::{ErrorKind, ItemType};
///
/// assert_eq!("object".parse::<ItemType>().unwrap_err().kind(), ErrorKind::ItemType);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An argument or option that is wrong whatever the file.
    Argument,
    /// An operation that does not fit the array. [`Error::layout_error`] has the details.
    Layout,
    /// A file that is damaged, of another format, or not of the length that its shape needs.
    Format,
    /// An item type that is unknown, ambiguous, or holds Python objects.
    ItemType,
    /// Input past a stated limit, such as an item larger than the memory budget.
    Limit,
    /// The system refused or failed, or would: a full disk is this kind even when it is foreseen.
    /// [`Error::io_error`] has the details.
    Io,
    /// The progress hook asked to stop.
    Cancelled,
}

/// A failure. Its text names the file and the cause, and is safe to print on a terminal.
///
/// ```
/// use restride_file::{ErrorKind, Inspection};
///
/// let error = Inspection::new("no such file.npy").describe().unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Io);
/// assert_eq!(error.io_error().unwrap().kind(), std::io::ErrorKind::NotFound);
/// assert_eq!(error.path().unwrap(), "no such file.npy");
/// ```
#[derive(Clone, Debug)]
pub struct Error(Box<Fault>);

#[derive(Clone, Debug)]
struct Fault {
    kind: ErrorKind,
    cause: String,
    hints: Vec<Hint>,
    /// The cause and the hints, as the command words them.
    message: String,
    path: Option<PathBuf>,
    io: Option<Arc<io::Error>>,
    layout: Option<restride::Error>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: String) -> Self {
        let (cause, hints) = (message.clone(), Vec::new());
        Self(Box::new(Fault { kind, cause, hints, message, path: None, io: None, layout: None }))
    }

    /// A failure of the system, or one that is foreseen, in our own words.
    pub(crate) fn io(cause: impl Into<io::Error>, message: String) -> Self {
        let mut error = Self::new(ErrorKind::Io, message);
        error.0.io = Some(Arc::new(cause.into()));
        error
    }

    /// Blames the operation that the user asked for, not the one it is built from.
    pub(crate) fn during(operation: &str, cause: restride::Error) -> Self {
        let mut error = Self::new(ErrorKind::Layout, format!("{operation}: {}", cause.message()));
        error.0.layout = Some(cause);
        error
    }

    pub(crate) fn in_file(mut self, path: &Path) -> Self {
        self.0.path.get_or_insert_with(|| path.to_owned());
        self
    }

    /// Says which part of a file is at fault, such as an array or a chunk.
    pub(crate) fn within(mut self, part: impl fmt::Display) -> Self {
        if self.kind() != ErrorKind::Cancelled {
            self.0.cause = format!("{part}: {}", self.0.cause);
        }
        self.reworded()
    }

    /// Adds what the user can do about it. The `effect` follows the setting's name in a sentence.
    pub(crate) fn hint(self, setting: Setting, effect: &str) -> Self {
        self.with_hint(Hint { setting, value: None, effect: effect.to_owned() })
    }

    /// As [`hint`](Self::hint), with the value to give. Each face quotes and escapes that.
    pub(crate) fn hint_with(
        self,
        setting: Setting,
        value: impl fmt::Display,
        effect: &str,
    ) -> Self {
        self.with_hint(Hint { setting, value: Some(value.to_string()), effect: effect.to_owned() })
    }

    fn with_hint(mut self, hint: Hint) -> Self {
        self.0.hints.push(hint);
        self.reworded()
    }

    fn reworded(mut self) -> Self {
        self.0.message = self.message_with(Hint::in_command);
        self
    }

    /// What is wrong, without the path and the hints.
    pub(crate) fn cause(&self) -> &str {
        &self.0.cause
    }

    /// What the user can do about it. The [`message`](Self::message) ends with these.
    ///
    /// ```
    /// let error = restride_file::Conversion::new("in.npy", "out.csv").run().unwrap_err();
    /// assert_eq!(error.hints()[0].setting(), restride_file::Setting::To);
    /// ```
    pub fn hints(&self) -> &[Hint] {
        &self.0.hints
    }

    /// The [`message`](Self::message) for a program that has its own way to `spell` a hint's setting
    /// and value.
    ///
    /// ```
    /// let error = restride_file::Conversion::new("in.npy", "out.csv").run().unwrap_err();
    /// let message = error.message_with(|hint| format!("the field '{}'", hint.setting().name()));
    /// assert!(message.contains(": the field 'to' "));
    /// ```
    pub fn message_with(&self, spell: impl Fn(&Hint) -> String) -> String {
        let mut message = self.0.cause.clone();
        for (number, hint) in self.hints().iter().enumerate() {
            let joint = match number {
                0 => ": ",
                _ if number + 1 == self.hints().len() => ", and ",
                _ => ", ",
            };
            message += &format!("{joint}{} {}", spell(hint), hint.effect());
        }
        message
    }

    /// The kind of fault.
    ///
    /// ```
    /// let error = "gzip:10".parse::<restride_file::Compression>().unwrap_err();
    /// assert_eq!(error.kind(), restride_file::ErrorKind::Argument);
    /// ```
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file or folder at fault, where there is one.
    ///
    /// ```
    /// let error = restride_file::Inspection::new("missing.npy").describe().unwrap_err();
    /// assert_eq!(error.path().unwrap(), "missing.npy");
    /// ```
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// The error's text without the path.
    ///
    /// ```
    /// let error = restride_file::Inspection::new("missing.npy").describe().unwrap_err();
    /// assert_eq!(error.to_string(), format!("missing.npy: {}", error.message()));
    /// ```
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The cause of an [`ErrorKind::Io`].
    ///
    /// ```
    /// let error = restride_file::Inspection::new("missing.npy").describe().unwrap_err();
    /// assert_eq!(error.io_error().unwrap().kind(), std::io::ErrorKind::NotFound);
    /// ```
    pub fn io_error(&self) -> Option<&io::Error> {
        self.0.io.as_deref()
    }

    /// The cause of an [`ErrorKind::Layout`].
    ///
    /// ```
    /// # use restride_file::{Conversion, Operation, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.raw"));
    /// # std::fs::write(&source, b"abcdef")?;
    /// # let two_by_three = RawFormat::new("S1".parse()?, [2, 3]);
    /// # let conversion = Conversion::new(&source, &target).raw(two_by_three);
    /// let error = conversion.then(Operation::Flip(2)).run().unwrap_err();
    /// assert_eq!(error.layout_error().unwrap().kind(), restride::ErrorKind::Axis);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn layout_error(&self) -> Option<&restride::Error> {
        self.0.layout.as_ref()
    }
}

impl From<restride::Error> for Error {
    fn from(cause: restride::Error) -> Self {
        Self::during(cause.clone().operation(), cause)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = self.path() {
            write!(f, "{}: ", escape(&path.to_string_lossy()))?;
        }
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}

/// Says what was being done when the system failed.
pub(crate) trait Context<T> {
    fn cannot(self, action: &str, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> Context<T> for Result<T, E> {
    fn cannot(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| {
            let cause: io::Error = cause.into();
            let message = format!("cannot {action}: {}", escape(&reason(&cause)));
            Error::io(cause, message).in_file(path)
        })
    }
}

/// The system's words, without the number that Rust adds. [`Error::io_error`] has that.
fn reason(cause: &io::Error) -> String {
    let text = cause.to_string();
    let number = cause.raw_os_error().map_or(String::new(), |it| format!(" (os error {it})"));
    // Windows ends them with a full stop.
    text.strip_suffix(&number).unwrap_or(&text).trim_end_matches('.').to_owned()
}

/// Builds an [`Error`] from a kind and a formatted cause.
macro_rules! fault {
    ($kind:ident, $($cause:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($cause)+))
    };
}

/// Returns a [`fault!`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($fault:tt)+) => {
        if !$condition {
            return Err($crate::error::fault!($($fault)+));
        }
    };
}

pub(crate) use {ensure, fault};

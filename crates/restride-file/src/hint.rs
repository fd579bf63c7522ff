//! What a user can do about an error, in a form that each face words in its own way.

use std::fmt;

use crate::text::escape;

/// An option, an operation or a command that a [`Hint`] points to.
///
/// ```
/// assert_eq!(restride_file::Setting::IgnoreRest.name(), "ignore-rest");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Setting {
    /// Takes one array by its name.
    Array,
    /// Chooses the arrays that are changed.
    Each,
    /// Chooses the arrays that the result holds.
    Keep,
    /// Leaves arrays out of the result.
    Drop,
    /// Gives another name.
    Rename,
    /// Names the dimensions.
    Dims,
    /// Allows replacing what the result does not hold.
    Overwrite,
    /// Ignores what follows the items.
    IgnoreRest,
    /// Joins the sources in the order given, whatever their names.
    AsListed,
    /// Reads the stored values.
    Unscaled,
    /// Turns packed numbers into the values that they stand for.
    Unpack,
    /// Clamps to the range of the new type.
    Saturate,
    /// Moves the longitude at which a map starts.
    Wrap,
    /// Takes a part by its coordinates.
    Select,
    /// Takes a part by its indices.
    Slice,
    /// Converts the items.
    Astype,
    /// The memory budget.
    Memory,
    /// The folder for temporary files.
    TempDir,
    /// The version of a Zarr target.
    ZarrVersion,
    /// The shape of a Zarr target's chunks.
    Chunks,
    /// The shape of a Zarr target's shards.
    Shards,
    /// How the target is compressed.
    Compress,
    /// The target's format.
    To,
    /// Joins arrays along a new axis.
    Stack,
    /// Joins arrays along an axis that they have.
    Concatenate,
    /// Lists the arrays of a file.
    Info,
    /// Draws an array.
    Picture,
}

impl Setting {
    /// Its name in the command, with no dashes before it.
    ///
    /// ```
    /// assert_eq!(restride_file::Setting::TempDir.name(), "temp-dir");
    /// ```
    pub fn name(self) -> &'static str {
        match self {
            Self::Array => "array",
            Self::Each => "each",
            Self::Keep => "keep",
            Self::Drop => "drop",
            Self::Rename => "rename",
            Self::Dims => "dims",
            Self::Overwrite => "overwrite",
            Self::IgnoreRest => "ignore-rest",
            Self::AsListed => "as-listed",
            Self::Unscaled => "unscaled",
            Self::Unpack => "unpack",
            Self::Saturate => "saturate",
            Self::Wrap => "wrap",
            Self::Select => "select",
            Self::Slice => "slice",
            Self::Astype => "astype",
            Self::Memory => "memory",
            Self::TempDir => "temp-dir",
            Self::ZarrVersion => "zarr-version",
            Self::Chunks => "chunks",
            Self::Shards => "shards",
            Self::Compress => "compress",
            Self::To => "to",
            Self::Stack => "stack",
            Self::Concatenate => "concatenate",
            Self::Info => "info",
            Self::Picture => "picture",
        }
    }
}

/// A way out of an [`Error`](crate::Error): a setting, perhaps its value, and what it would do. It
/// prints as the command spells it.
///
/// ```
/// use restride_file::{Conversion, Setting};
///
/// let error = Conversion::new("in.npy", "out.csv").run().unwrap_err();
/// let hint = &error.hints()[0];
/// assert_eq!((hint.setting(), hint.value()), (Setting::To, None));
/// assert_eq!(hint.to_string(), format!("--to {}", hint.effect()));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hint {
    pub(crate) setting: Setting,
    pub(crate) value: Option<String>,
    pub(crate) effect: String,
}

impl Hint {
    /// What to set or to use.
    pub fn setting(&self) -> Setting {
        self.setting
    }

    /// The value to give it, where one is known. It may be a name from a file, and is not escaped.
    pub fn value(&self) -> Option<&str> {
        self.value.as_deref()
    }

    /// The words that follow the setting in a sentence, such as "replaces it".
    pub fn effect(&self) -> &str {
        &self.effect
    }

    /// The setting and its value, as they are typed in a shell.
    pub(crate) fn in_command(&self) -> String {
        let name = self.setting.name();
        let value = self.value().map_or(String::new(), |it| format!(" {}", shell_word(it)));
        match self.setting {
            Setting::Stack | Setting::Concatenate | Setting::Info => {
                format!("`restride {name}{value}`")
            }
            Setting::Picture => format!("`restride show --picture{value}`"),
            _ => format!("--{name}{value}"),
        }
    }
}

fn shell_word(text: &str) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || "_-+.,:=/".contains(letter);
    match !text.is_empty() && text.chars().all(is_plain) {
        true => text.to_owned(),
        false => format!("'{}'", escape(text).replace('\'', r"'\''")),
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.in_command(), self.effect)
    }
}

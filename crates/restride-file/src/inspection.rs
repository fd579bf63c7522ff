//! Looking at a file: what it holds, its values, and a picture of them.

use std::path::{Path, PathBuf};

use restride::{Operation, Slice};

use crate::description::Description;
use crate::error::Result;
use crate::format::{Data, Opened, Opener, RawFormat};
use crate::job::{Step, Task};
use crate::progress::Watch;
use crate::show::{picture, text};

/// A look at a file of any format.
///
/// ```
/// use restride_file::{Conversion, Inspection, RawFormat};
///
/// # let folder = tempfile::tempdir()?;
/// # let [raw, store, png] = ["a.raw", "a.zarr", "a.png"].map(|name| folder.path().join(name));
/// std::fs::write(&raw, [1, 2, 3, 4, 5, 6])?;
/// Conversion::new(&raw, &store).raw(RawFormat::new("uint8".parse()?, [2, 3])).chunks([1, -1]).run()?;
///
/// let inspection = Inspection::new(&store);
/// assert_eq!(inspection.describe()?.chunks(), Some(&[1, 3][..]));
/// assert_eq!(inspection.show(&[restride::Slice::Index(1)])?, "[4 5 6]");
/// inspection.picture(&[], &png)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "an inspection does nothing until it is asked something"]
pub struct Inspection {
    path: PathBuf,
    raw: Option<RawFormat>,
    array: Option<String>,
    is_unscaled: bool,
    ignores_rest: bool,
}

/// The name of an array, if it has one, and its description or the reason why it cannot be read.
type Listed = (Option<String>, Result<Description>);

impl Inspection {
    /// Nothing is opened yet. The path `-` is standard input.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self {
            path: path.as_ref().to_owned(),
            raw: None,
            array: None,
            is_unscaled: false,
            ignores_rest: false,
        }
    }

    /// As [`Conversion::raw`](crate::Conversion::raw).
    ///
    /// ```
    /// # use restride_file::{Inspection, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.zarr"));
    /// # std::fs::write(&source, [1, 2, 3, 4, 5, 6])?;
    /// # let two_by_three = RawFormat::new("uint8".parse()?, [2, 3]);
    /// assert_eq!(Inspection::new(&source).raw(two_by_three).show(&[])?, "[[1 2 3]\n [4 5 6]]");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn raw(self, raw: RawFormat) -> Self {
        Self { raw: Some(raw), ..self }
    }

    /// As [`Conversion::array`](crate::Conversion::array).
    ///
    /// ```
    /// # use restride_file::{Conversion, Inspection, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.npz"));
    /// # std::fs::write(&source, [1, 2, 3, 4, 5, 6])?;
    /// # let two_by_three = RawFormat::new("uint8".parse()?, [2, 3]);
    /// # let conversion = Conversion::new(&source, &target).raw(two_by_three);
    /// conversion.array("weight").run()?;
    /// assert_eq!(Inspection::new(&target).array("weight").describe()?.shape(), [2, 3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn array(self, name: impl Into<String>) -> Self {
        Self { array: Some(name.into()), ..self }
    }

    /// As [`Conversion::unscaled`](crate::Conversion::unscaled).
    pub fn unscaled(self, is_unscaled: bool) -> Self {
        Self { is_unscaled, ..self }
    }

    /// As [`Conversion::ignore_rest`](crate::Conversion::ignore_rest).
    pub fn ignore_rest(self, ignores_rest: bool) -> Self {
        Self { ignores_rest, ..self }
    }

    fn open(&self, will_read: bool) -> Result<Opened> {
        let (raw, is_unscaled, temp_dir) =
            (self.raw.as_ref(), self.is_unscaled, &std::env::temp_dir());
        Opener {
            raw,
            is_unscaled,
            ignores_rest: self.ignores_rest,
            will_read,
            ..Opener::new(temp_dir)
        }
        .open(&self.path, &mut Watch::nobody())
    }

    /// The one array that is named, or that there is. No item is read, except from a pipe whose
    /// shape has a -1, or that holds neither `.npy` nor raw data.
    pub fn describe(&self) -> Result<Description> {
        Ok(self.open(false)?.take(self.array.as_deref(), false)?.swap_remove(0).description)
    }

    /// Every array, or the one that is named: its name if it has one, and its description or the
    /// reason why it cannot be read. It measures a Zarr store, and reads past an array in a pipe to
    /// see whether more follows.
    ///
    /// ```
    /// # use restride_file::{Conversion, Inspection, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.npz"));
    /// # std::fs::write(&source, [1, 2, 3, 4, 5, 6])?;
    /// # let two_by_three = RawFormat::new("uint8".parse()?, [2, 3]);
    /// # let conversion = Conversion::new(&source, &target).raw(two_by_three);
    /// conversion.array("weight").run()?;
    /// for (name, array) in Inspection::new(&target).arrays()? {
    ///     assert_eq!((name.as_deref(), array?.data_bytes()), (Some("weight"), 6));
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn arrays(&self) -> Result<Vec<Listed>> {
        let measured = |mut array: crate::format::Array| {
            match &mut array.data {
                Data::Chunked(_, source) => {
                    array.description.stored_bytes = source.stored_bytes()?
                }
                Data::Pipe(pipe) => pipe.pass_items(&array.description)?,
                _ => {}
            }
            array.description.warnings.extend(array.late_warning());
            Ok(array.description)
        };
        let mut opened = self.open(false)?;
        if opened.container().is_none() || self.array.is_some() {
            let only = measured(opened.take(self.array.as_deref(), false)?.swap_remove(0))?;
            return Ok(vec![(only.name.clone(), Ok(only))]);
        }
        let listed = |name: String| (Some(name.clone()), opened.named(&name).and_then(measured));
        Ok(opened.names()?.into_iter().map(listed).collect())
    }

    fn sliced(&self, slices: &[Slice]) -> Result<Task> {
        let mut task = Task::new(self.open(true)?.take(self.array.as_deref(), false)?, None)?;
        task.then(&Step::Operation(Operation::Slice(slices.to_vec()))).map(|()| task)
    }

    /// The values that `slices` select, as nested lists that are safe for a terminal.
    ///
    /// As in NumPy, above 1,000 items only the first and last three of each long axis are shown. Only
    /// those are read. It refuses to show more than 524,288 items, or 16 MiB of them.
    pub fn show(&self, slices: &[Slice]) -> Result<String> {
        text(self.sliced(slices)?)
    }

    /// Writes what `slices` select to `target` as a PNG.
    ///
    /// Apart from axes of size 1, that must have two axes, or a third of 3 or 4 colours that comes
    /// last or first. The least finite value is black and the greatest white. A picture of more
    /// than 2,048 items on a side takes only every second, third and so on.
    pub fn picture(&self, slices: &[Slice], target: impl AsRef<Path>) -> Result<()> {
        picture(self.sliced(slices)?, &self.path, target.as_ref())
    }
}

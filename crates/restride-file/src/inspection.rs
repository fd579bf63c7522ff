//! Looking at a file: what it holds, its values, and a picture of them.

use std::path::{Path, PathBuf};

use restride::{Options, Slice};

use crate::convention::{self, Placing};
use crate::dataset::{Dataset, Fate, Planning, Rule, Variable, base_name};
use crate::description::{Annotation, Description};
use crate::error::Result;
use crate::format::{Data, Opened, Opener, RawFormat, locked};
use crate::lazy::{self, File, Opening};
use crate::progress::Watch;
use crate::show::{picture, text};
use crate::step::{PerAxis, Step};
use crate::task::{Reading, Task};

/// The arrays of a file or a folder of any format. Only headers are read.
///
/// An array that has no name is called `arr_0`, or `image` if it is one of TIFF or NIfTI.
/// [`Inspection::open`] takes options. [`Dataset`](crate::Dataset) has an example.
pub fn open(path: impl AsRef<Path>) -> Result<lazy::Dataset> {
    Inspection::new(path).open()
}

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
    array: Option<String>,
    opening: Opening,
}

/// The name of an array, if it has one, and its description or the reason why it cannot be read.
type Listed = (Option<String>, Result<Description>);

impl Inspection {
    /// Nothing is opened yet. The path `-` is standard input.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self { path: path.as_ref().to_owned(), array: None, opening: Opening::default() }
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
        Self { opening: Opening { raw: Some(raw), ..self.opening }, ..self }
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

    /// As [`Conversion::dims`](crate::Conversion::dims).
    pub fn dims(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        let dims = names.into_iter().map(Into::into).collect();
        Self { opening: Opening { dims, ..self.opening }, ..self }
    }

    /// As [`Conversion::unscaled`](crate::Conversion::unscaled).
    pub fn unscaled(self, is_unscaled: bool) -> Self {
        Self { opening: Opening { is_unscaled, ..self.opening }, ..self }
    }

    /// As [`Conversion::ignore_rest`](crate::Conversion::ignore_rest).
    pub fn ignore_rest(self, ignores_rest: bool) -> Self {
        Self { opening: Opening { ignores_rest, ..self.opening }, ..self }
    }

    /// As [`open`], with these options. If an array is named, the dataset has only that.
    pub fn open(&self) -> Result<lazy::Dataset> {
        self.open_with(&mut Watch::nobody())
    }

    pub(crate) fn open_with(&self, watch: &mut Watch<'_>) -> Result<lazy::Dataset> {
        let all = lazy::Dataset::of_file(File::open(&self.path, &self.opening, watch)?);
        let Some(name) = &self.array else { return Ok(all) };
        Ok([(name, all.get(name)?.clone())].into_iter().collect())
    }

    /// Gives `look` the file's dataset. If one array is named, or it `needs_one`, that comes first.
    fn with_dataset<T>(
        &self,
        will_read: bool,
        needs_one: bool,
        look: impl FnOnce(Dataset, &mut Planning<'_, '_>) -> Result<T>,
    ) -> Result<T> {
        let (temp_dir, watch) = (&std::env::temp_dir(), &mut Watch::nobody());
        let opener = Opener { will_read, ..self.opening.opener(temp_dir) };
        let opened = opener.open(&self.path, watch)?;
        self.opening.planning(Options::new(), watch, |planning| {
            look(self.dataset(opened, needs_one, planning)?, planning)
        })
    }

    fn dataset(
        &self,
        mut opened: Opened,
        needs_one: bool,
        planning: &mut Planning<'_, '_>,
    ) -> Result<Dataset> {
        let name = self.array.as_deref();
        let lone = match opened.take_lone(name)? {
            None if name.is_none() && needs_one => Some(opened.take(None)?),
            lone => lone,
        };
        let takes_first = name.is_some() || lone.is_some();
        let mut dataset = match lone {
            Some(mut all) => Dataset::of_one(
                &opened.path,
                ("", all.swap_remove(0)),
                &self.opening.dims,
                planning,
            )?,
            None if name.is_none() && opened.names()?.is_empty() => Dataset::empty(&opened.path),
            None => {
                let needs_groups = name.is_some_and(|it| convention::is_in_image(&opened, it));
                Dataset::of_several(&opened, (name, needs_groups), &self.opening.dims, planning)?
            }
        };
        convention::read(&mut dataset, !self.opening.is_unscaled);
        let placing = Placing { takes_first, needs_labels: takes_first, drops_position: false };
        convention::read_places(&mut dataset, placing, planning)?;
        if takes_first {
            dataset.take_out(0)?;
        }
        Ok(dataset)
    }

    /// The one array that is named, or that there is. No item is read, except from a pipe whose
    /// shape has a -1, or that holds neither `.npy` nor raw data.
    pub fn describe(&self) -> Result<Description> {
        self.with_dataset(false, true, |dataset, planning| Self::described(&dataset, 0, planning))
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
        self.with_dataset(false, false, |dataset, planning| {
            let mut measured = |number: usize| {
                if let Some(verbatim) = &dataset.variables[number].notes.verbatim {
                    return Ok(verbatim.description.clone());
                }
                let mut description = Self::described(&dataset, number, planning)?;
                let array = &dataset.variables[number].task()?.sources[0];
                match &array.data {
                    Data::Chunked(_, source) => description.stored_bytes = source.stored_bytes()?,
                    Data::Pipe(pipe) => locked(pipe).pass_items(&description)?,
                    _ => {}
                }
                description
                    .warnings
                    .extend(array.check_pipe().err().map(|it| it.message().to_owned()));
                Ok(description)
            };
            if dataset.groups.is_empty() {
                return measured(0).map(|only| vec![(only.name.clone(), Ok(only))]);
            }
            let names = dataset.variables.iter().map(|it| Some(it.name.clone()));
            Ok(names.zip((0..).map(measured)).collect())
        })
    }

    fn described(
        dataset: &Dataset,
        number: usize,
        planning: &mut Planning<'_, '_>,
    ) -> Result<Description> {
        let variable = &dataset.variables[number];
        let array = &variable.task()?.sources[0];
        let mut description = array.description.clone();
        description.warnings.extend(array.doubt.iter().map(|it| it.message().to_owned()));
        let mut annotation =
            Annotation { range: variable.ends(planning), ..dataset.annotation(variable) };
        annotation.orientation = variable.orientation();
        for (axis, name) in annotation.dims.iter().enumerate() {
            if let Some((name, it)) = name.clone().zip(convention::spacing(dataset, variable, axis))
            {
                annotation.spacing.push((name, it.step.to_bits(), it.unit.unwrap_or_default()));
            }
        }
        // Coordinates that the file does not list are shown with their array.
        let is_its_own = |other: &Variable| {
            let labels_level = other.fate == Fate::Consulted && dataset.is_index(other);
            variable.name.is_empty() || variable.level.is_some() && labels_level
        };
        let count = if dataset.groups.is_empty() { dataset.variables.len() } else { 0 };
        for other in (1..count).filter(|&it| is_its_own(&dataset.variables[it])) {
            match Self::described(dataset, other, planning) {
                Ok(mut found) => {
                    found.name = Some(base_name(&dataset.variables[other].name).to_owned());
                    annotation.coordinates.push(found);
                }
                Err(error) => description.warnings.push(error.message().to_owned()),
            }
        }
        description.warnings.dedup();
        description.meaning = (annotation != Annotation::default()).then(|| annotation.into());
        Ok(description)
    }

    /// Has `look` look at the values that `slices` select, as a reader would decode them.
    fn with_values<T>(
        &self,
        slices: PerAxis<Slice>,
        look: impl FnOnce(Task, &mut Reading<'_, '_>) -> Result<T>,
    ) -> Result<T> {
        self.with_dataset(true, true, |mut dataset, planning| {
            dataset
                .apply(&Rule { globs: Vec::new(), steps: vec![Step::Slice(slices)] }, planning)?;
            dataset.shed_meaning(planning)?;
            look(dataset.variables.swap_remove(0).task?, &mut planning.reading())
        })
    }

    /// The values that `slices` select, as nested lists that are safe for a terminal.
    ///
    /// As in NumPy, above 1,000 items only the first and last three of each long axis are shown. Only
    /// those are read. It refuses to show more than 524,288 items, or 16 MiB of them.
    pub fn show(&self, slices: impl Into<PerAxis<Slice>>) -> Result<String> {
        self.with_values(slices.into(), text)
    }

    /// Writes what `slices` select to `target` as a PNG.
    ///
    /// Apart from axes of size 1, that must have two axes, or a third of 3 or 4 colours that comes
    /// last or first. The least finite value is black and the greatest white. A picture of more
    /// than 2,048 items on a side takes only every second, third and so on.
    pub fn picture(
        &self,
        slices: impl Into<PerAxis<Slice>>,
        target: impl AsRef<Path>,
    ) -> Result<()> {
        self.with_values(slices.into(), |task, reading| {
            picture(task, &self.path, target.as_ref(), reading)
        })
    }
}

//! A whole job: from a source, through operations, to a target.

use std::ops::ControlFlow;
use std::path::Path;

use restride::Order;

use crate::codec::Compression;
use crate::dataset::{Joining, Rule, Spacing};
use crate::description::Description;
use crate::error::Result;
use crate::format::RawFormat;
use crate::format_name::Format;
use crate::job::{Job, Place, Settings};
use crate::lazy::{Dataset, Lazy, LazySource};
use crate::progress::{Progress, Watch};
use crate::step::{Axis, PerAxis, Step};

fn place(path: impl AsRef<Path>) -> Place {
    Place::Path(path.as_ref().to_owned())
}

/// The rearrangement of one file into another, or into itself, within a memory budget.
///
/// A target that is a file, a Zarr store or a checkpoint is replaced whole once the result is on the disk,
/// or else is left as it was. A pipe or a device is written to. The path `-` is standard input or output.
///
/// ```
/// use restride::Order;
/// use restride_file::{Conversion, Operation, RawFormat};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("letters.raw");
/// std::fs::write(&path, b"abcdef")?;
/// let conversion = Conversion::new(&path, &path)
///     .raw(RawFormat::new("S1".parse()?, [2, 3]))
///     .then(Operation::Flip(-1))
///     .order(Order::Fortran)
///     .threads(1);
/// assert!(conversion.explain()?.contains("passes: 1"));
/// assert_eq!(conversion.run()?.shape(), [2, 3]);
/// assert_eq!(std::fs::read(&path)?, b"cfbead");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a conversion does nothing until it is run"]
pub struct Conversion {
    pub(crate) settings: Settings,
}

impl Conversion {
    /// A plain copy of the array, until operations are added. Nothing is opened yet.
    ///
    /// ```
    /// let error = restride_file::Conversion::new("missing.npy", "copy.npy").run().unwrap_err();
    /// assert_eq!(error.path().unwrap(), "missing.npy");
    /// ```
    pub fn new(source: impl AsRef<Path>, target: impl AsRef<Path>) -> Self {
        Self { settings: Settings::new(vec![place(source)], None, place(target)) }
    }

    /// Writes a [`Lazy`] array by itself. It is an error if a file has changed since it was opened.
    pub fn from_lazy(source: &Lazy, target: impl AsRef<Path>) -> Self {
        let source = Place::Lazy(LazySource::One(source.clone()).into());
        Self { settings: Settings::new(vec![source], None, place(target)) }
    }

    /// Writes the arrays of a [`Dataset`], each as it is. Where the target says which arrays share a
    /// dimension, those that no longer agree on it are refused.
    pub fn from_dataset(source: &Dataset, target: impl AsRef<Path>) -> Self {
        let source = Place::Lazy(LazySource::Several(source.clone()).into());
        Self { settings: Settings::new(vec![source], None, place(target)) }
    }

    /// The arrays of `sources`, side by side along a new axis. There may be more of them than can be
    /// open at once. They must have one shape and one item type. Operations follow the join.
    ///
    /// ```
    /// # use restride_file::{Conversion, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let [one, other, both] = ["1.raw", "2.raw", "both.raw"].map(|name| folder.path().join(name));
    /// std::fs::write(&one, b"abc")?;
    /// std::fs::write(&other, b"ABC")?;
    /// let letters = RawFormat::new("S1".parse()?, [-1]);
    /// Conversion::stack([&one, &other], &both, -1).raw(letters.clone()).run()?;
    /// assert_eq!(std::fs::read(&both)?, b"aAbBcC");
    /// Conversion::concatenate([&one, &other], &both, 0).raw(letters).run()?;
    /// assert_eq!(std::fs::read(&both)?, b"abcABC");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn stack(
        sources: impl IntoIterator<Item: AsRef<Path>>,
        target: impl AsRef<Path>,
        axis: impl Into<Axis>,
    ) -> Self {
        let sources = sources.into_iter().map(place).collect();
        Self { settings: Settings::new(sources, Some(Joining::Stack(axis.into())), place(target)) }
    }

    /// As [`stack`](Self::stack), but end to end along an axis that they have, and may differ in.
    ///
    /// ```
    /// # use restride_file::{Conversion, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.npy"));
    /// # std::fs::write(&source, [1, 2, 3, 4, 5, 6])?;
    /// # let two_by_three = RawFormat::new("uint8".parse()?, [2, 3]);
    /// let twice = Conversion::concatenate([&source, &source], &target, 1).raw(two_by_three);
    /// assert_eq!(twice.run()?.shape(), [2, 6]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn concatenate(
        sources: impl IntoIterator<Item: AsRef<Path>>,
        target: impl AsRef<Path>,
        axis: impl Into<Axis>,
    ) -> Self {
        Self::stack(sources, target, 0).with(|it| it.join = Some(Joining::Concatenate(axis.into())))
    }

    pub(crate) fn with(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(&mut self.settings);
        self
    }

    /// Takes the array of this name from a source that has several. If the source's array has no
    /// name, this becomes its name in a `.npz` or safetensors target, in place of `arr_0`.
    ///
    /// ```
    /// # use restride_file::{Conversion, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.npz"));
    /// # std::fs::write(&source, [1, 2, 3, 4, 5, 6])?;
    /// # let two_by_three = RawFormat::new("uint8".parse()?, [2, 3]);
    /// # let conversion = Conversion::new(&source, &target).raw(two_by_three);
    /// conversion.array("weight").run()?;
    /// let copy = Conversion::new(&target, folder.path().join("weight.npy")).array("weight");
    /// assert_eq!(copy.run()?.shape(), [2, 3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn array(self, name: impl Into<String>) -> Self {
        self.with(|it| it.array = Some(name.into()))
    }

    /// Applies the operations to each array whose name matches `glob`, or one given before, and
    /// carries the others over. `*` matches any text, `?` one character, and `[a-z]` one of those.
    /// A glob that starts with `!` leaves out the arrays that it matches. A glob that comes between
    /// steps starts a new rule, and an array gets the steps of each rule that matches it.
    ///
    /// ```
    /// # use restride_file::{Conversion, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.safetensors"));
    /// # std::fs::write(&source, [1, 2, 3, 4, 5, 6])?;
    /// # let two_by_three = RawFormat::new("uint8".parse()?, [2, 3]);
    /// # let conversion = Conversion::new(&source, &target).raw(two_by_three);
    /// # conversion.array("conv.weight").run()?;
    /// # let model = target;
    /// use restride::{Astype, Number, Operation};
    ///
    /// let narrowing = Operation::Astype(Astype::new(Number::Bf16));
    /// let first = Conversion::new(&model, &model).each("*.weight").then(narrowing).run()?;
    /// assert_eq!(first.name(), Some("conv.weight"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn each(self, glob: impl Into<String>) -> Self {
        self.with(|it| match it.given_rules.last_mut() {
            Some(rule) if rule.steps.is_empty() => rule.globs.push(glob.into()),
            _ => it.given_rules.push(Rule { globs: vec![glob.into()], steps: Vec::new() }),
        })
    }

    /// Writes only the arrays that match this glob or another, with their coordinates.
    pub fn keep(self, glob: impl Into<String>) -> Self {
        self.with(|it| it.choice.keep.push(glob.into()))
    }

    /// Leaves out the arrays that match this glob.
    pub fn drop(self, glob: impl Into<String>) -> Self {
        self.with(|it| it.choice.drop.push(glob.into()))
    }

    /// Gives an array, a group or a dimension another name. Each `*` of `new` stands for what the
    /// same one of `old` matches. Globs and steps still go by the source's names.
    pub fn rename(self, old: impl Into<String>, new: impl Into<String>) -> Self {
        self.with(|it| it.renames.push((old.into(), new.into())))
    }

    /// Names the axes of a source that has no names for them.
    pub fn dims(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.with(|it| it.dims = names.into_iter().map(Into::into).collect())
    }

    /// Whether a NIfTI source gives its stored values, and not float64 with its slope and intercept.
    ///
    /// ```
    /// # let mut header = [0; 353];
    /// # for (at, bytes) in [(0, &348_i32.to_le_bytes()[..]), (40, &[1, 0, 1]), (70, &[2]), (344, b"n+1")] {
    /// #     header[at..][..bytes.len()].copy_from_slice(bytes);
    /// # }
    /// # header[112..116].copy_from_slice(&0.5_f32.to_le_bytes());
    /// # let folder = tempfile::tempdir()?;
    /// # let (scan, target) = (folder.path().join("scan.nii"), folder.path().join("out.npy"));
    /// # std::fs::write(&scan, header)?;
    /// // The scan stores bytes, with a slope of 0.5.
    /// let conversion = restride_file::Conversion::new(&scan, &target);
    /// assert_eq!(conversion.run()?.item_type().to_string(), "float64");
    /// assert_eq!(conversion.unscaled(true).run()?.item_type().to_string(), "uint8");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn unscaled(self, is_unscaled: bool) -> Self {
        self.with(|it| it.is_unscaled = is_unscaled)
    }

    /// The shape of a Zarr target's chunks, in which -1 is a whole axis. One size stands for every
    /// axis. The default follows the source's chunks, or else is a box of at most 4 MiB.
    ///
    /// ```
    /// # use restride_file::{Conversion, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.zarr"));
    /// # std::fs::write(&source, [1, 2, 3, 4, 5, 6])?;
    /// # let two_by_three = RawFormat::new("uint8".parse()?, [2, 3]);
    /// # let conversion = Conversion::new(&source, &target).raw(two_by_three);
    /// // The array is 2 x 3.
    /// assert_eq!(conversion.chunks([1, -1]).run()?.chunks(), Some(&[1, 3][..]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn chunks(self, shape: impl Into<PerAxis<isize>>) -> Self {
        self.with(|it| it.chunks = Some(shape.into()))
    }

    /// The shape of a Zarr target's shards, each of which holds a box of whole chunks in one file.
    ///
    /// ```
    /// # use restride_file::{Conversion, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.zarr"));
    /// # std::fs::write(&source, [1, 2, 3, 4, 5, 6])?;
    /// # let two_by_three = RawFormat::new("uint8".parse()?, [2, 3]);
    /// # let conversion = Conversion::new(&source, &target).raw(two_by_three);
    /// // The array is 2 x 3.
    /// assert_eq!(conversion.chunks([1]).shards([2, -1]).run()?.shards(), Some(&[2, 3][..]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn shards(self, shape: impl Into<PerAxis<isize>>) -> Self {
        self.with(|it| it.shards = Some(shape.into()))
    }

    /// Makes the target a checkpoint whose shards each hold at most so many bytes of tensors, or one
    /// larger tensor. Without this, a checkpoint keeps its sharding.
    ///
    /// ```
    /// # use restride_file::{Conversion, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out"));
    /// # std::fs::write(&source, [1, 2, 3, 4, 5, 6])?;
    /// # let two_by_three = RawFormat::new("uint8".parse()?, [2, 3]);
    /// # let conversion = Conversion::new(&source, &target).raw(two_by_three);
    /// conversion.max_shard_size(2 << 30).run()?;
    /// assert!(target.join("model.safetensors").exists());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn max_shard_size(self, bytes: u64) -> Self {
        self.with(|it| it.max_shard_size = Some(bytes))
    }

    /// How the target is compressed. Without this, Zarr has the codecs of a Zarr source or else
    /// zstd, and `.npz` has nothing.
    ///
    /// ```
    /// # use restride_file::{Conversion, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.zarr"));
    /// # std::fs::write(&source, [1, 2, 3, 4, 5, 6])?;
    /// # let two_by_three = RawFormat::new("uint8".parse()?, [2, 3]);
    /// # let conversion = Conversion::new(&source, &target).raw(two_by_three);
    /// assert_eq!(conversion.compress("gzip:9".parse()?).run()?.codecs(), ["gzip"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn compress(self, compression: Compression) -> Self {
        self.with(|it| it.compression = Some(compression))
    }

    /// The version of a Zarr target, 2 or 3. By default it is that of the group around the
    /// target, or else of the source, or else 3.
    ///
    /// ```
    /// # use restride_file::{Conversion, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.zarr"));
    /// # std::fs::write(&source, [1, 2, 3, 4, 5, 6])?;
    /// # let two_by_three = RawFormat::new("uint8".parse()?, [2, 3]);
    /// # let conversion = Conversion::new(&source, &target).raw(two_by_three);
    /// conversion.zarr_version(2).run()?;
    /// assert!(target.join(".zarray").exists());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn zarr_version(self, version: u8) -> Self {
        self.with(|it| it.zarr_version = Some(version))
    }

    /// Says how far apart the source's indices lie along a dimension, for an OME-Zarr or NIfTI target.
    /// The `unit`, such as `um` or `second`, may be empty.
    pub fn spacing(self, dimension: impl Into<String>, step: f64, unit: &str) -> Self {
        self.with(|it| it.spacings.push((dimension.into(), Spacing::new(step, Some(unit)))))
    }

    /// Whether to give each image of an OME-Zarr target coarser levels, until one fits a chunk.
    pub fn pyramid(self, makes_pyramid: bool) -> Self {
        self.with(|it| it.makes_pyramid = makes_pyramid)
    }

    /// Whether to replace a Zarr store, a checkpoint, or a file that would lose something by it: other arrays, or
    /// a header or trailer that the conversion skips. It also lets a join replace one of its sources.
    ///
    /// ```
    /// # use restride_file::{Conversion, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.zarr"));
    /// # std::fs::write(&source, [1, 2, 3, 4, 5, 6])?;
    /// # let two_by_three = RawFormat::new("uint8".parse()?, [2, 3]);
    /// # let conversion = Conversion::new(&source, &target).raw(two_by_three);
    /// conversion.run()?;
    /// assert!(conversion.run().is_err(), "the store exists now");
    /// conversion.overwrite(true).run()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn overwrite(self, overwrites: bool) -> Self {
        self.with(|it| it.overwrites = overwrites)
    }

    /// Whether to ignore what follows the items: more arrays in a `.npy` file, a trailer, or the
    /// last, partial frame of raw data whose shape has a -1.
    ///
    /// ```
    /// # use restride_file::{Conversion, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let [raw, two, first] = ["a.raw", "two.npy", "first.npy"].map(|name| folder.path().join(name));
    /// # std::fs::write(&raw, [1, 2, 3])?;
    /// # Conversion::new(&raw, &two).raw(RawFormat::new("uint8".parse()?, [3])).run()?;
    /// std::fs::write(&two, std::fs::read(&two)?.repeat(2))?;
    /// assert!(Conversion::new(&two, &first).run().is_err());
    /// assert_eq!(Conversion::new(&two, &first).ignore_rest(true).run()?.shape(), [3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn ignore_rest(self, ignores_rest: bool) -> Self {
        self.with(|it| it.ignores_rest = ignores_rest)
    }

    /// Whether to join sources whose numbered names are sorted as text. By default that is refused.
    ///
    /// ```
    /// # use restride_file::{Conversion, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// let planes = ["z1.raw", "z10.raw", "z2.raw"].map(|name| folder.path().join(name));
    /// # planes.iter().try_for_each(|plane| std::fs::write(plane, [0; 4]))?;
    /// # let bytes = RawFormat::new("uint8".parse()?, [-1]);
    /// let stack = Conversion::stack(&planes, folder.path().join("all.npy"), 0).raw(bytes);
    /// assert!(stack.run().is_err());
    /// assert_eq!(stack.as_listed(true).run()?.shape(), [3, 4]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn as_listed(self, is_as_listed: bool) -> Self {
        self.with(|it| it.is_as_listed = is_as_listed)
    }

    /// Reads the source as raw data. Without this its first bytes tell its format.
    ///
    /// ```
    /// # use restride_file::{Conversion, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.npy"));
    /// std::fs::write(&source, [0; 12])?;
    /// let pairs = RawFormat::new("uint16".parse()?, [-1, 2]);
    /// assert_eq!(Conversion::new(&source, &target).raw(pairs).run()?.shape(), [3, 2]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn raw(self, raw: RawFormat) -> Self {
        self.with(|it| it.raw = Some(raw))
    }

    /// Adds an [`Operation`](crate::Operation) or another [`Step`] after those so far.
    ///
    /// ```
    /// # use restride_file::{Conversion, Operation, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.raw"));
    /// # std::fs::write(&source, b"abcdef")?;
    /// # let two_by_three = RawFormat::new("S1".parse()?, [2, 3]);
    /// # let conversion = Conversion::new(&source, &target).raw(two_by_three);
    /// // The source is "abcdef", as 2 x 3.
    /// conversion.then(Operation::Flip(0)).then(Operation::Stretch(vec![1, 2])).run()?;
    /// assert_eq!(std::fs::read(&target)?, b"ddeeffaabbcc");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn then(self, step: impl Into<Step>) -> Self {
        self.with(|it| {
            it.given_rules.last_mut().expect("there is always a rule").steps.push(step.into())
        })
    }

    /// The order in which the result is stored. The default is C, but Zarr from Zarr keeps its own.
    ///
    /// ```
    /// # use restride_file::{Conversion, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.raw"));
    /// # std::fs::write(&source, b"abcdef")?;
    /// # let two_by_three = RawFormat::new("S1".parse()?, [2, 3]);
    /// # let conversion = Conversion::new(&source, &target).raw(two_by_three);
    /// // The source is "abcdef", as 2 x 3.
    /// conversion.order(restride::Order::Fortran).run()?;
    /// assert_eq!(std::fs::read(&target)?, b"adbecf");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn order(self, order: Order) -> Self {
        self.with(|it| it.order = Some(order))
    }

    /// The target's format. The default is that of its extension, where `.bin` and `.dat` are raw
    /// too, and otherwise the source's. The extension of a format that cannot be written is refused.
    ///
    /// ```
    /// # use restride_file::{Conversion, Format, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out"));
    /// # std::fs::write(&source, b"abcdef")?;
    /// # let two_by_three = RawFormat::new("S1".parse()?, [2, 3]);
    /// # let conversion = Conversion::new(&source, &target).raw(two_by_three);
    /// conversion.format(Format::Npy).run()?;
    /// assert!(std::fs::read(&target)?.starts_with(b"\x93NUMPY"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn format(self, format: Format) -> Self {
        self.with(|it| it.format = Some(format))
    }

    /// The most bytes that all buffers may take together: 256 MiB by default, and 1 MB at least.
    ///
    /// ```
    /// # use restride_file::{Conversion, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.raw"));
    /// # std::fs::write(&source, b"abcdef")?;
    /// # let two_by_three = RawFormat::new("S1".parse()?, [2, 3]);
    /// # let conversion = Conversion::new(&source, &target).raw(two_by_three);
    /// assert!(conversion.clone().memory(1000).run().is_err());
    /// conversion.memory(1 << 30).run()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn memory(self, bytes: u64) -> Self {
        self.with(|it| it.memory = bytes)
    }

    /// Works on at most this many threads, as [`Options::threads`](restride::Options::threads), or
    /// fewer if the budget is small. The caller's is one of them.
    ///
    /// ```
    /// # use restride_file::{Conversion, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.raw"));
    /// # std::fs::write(&source, b"abcdef")?;
    /// # let two_by_three = RawFormat::new("S1".parse()?, [2, 3]);
    /// # let conversion = Conversion::new(&source, &target).raw(two_by_three);
    /// assert!(conversion.threads(1).explain()?.contains("threads: 1"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn threads(self, count: usize) -> Self {
        self.with(|it| it.options = it.options.threads(count))
    }

    /// The folder for temporary files, where the plan needs any. The default is the target's, or
    /// the system's if the target is no file.
    ///
    /// ```
    /// # use restride_file::{Conversion, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.raw"));
    /// # std::fs::write(&source, b"abcdef")?;
    /// # let two_by_three = RawFormat::new("S1".parse()?, [2, 3]);
    /// # let conversion = Conversion::new(&source, &target).raw(two_by_three);
    /// let scratch = tempfile::tempdir()?;
    /// conversion.temp_dir(&scratch).run()?;
    /// assert_eq!(std::fs::read_dir(&scratch)?.count(), 0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn temp_dir(self, folder: impl AsRef<Path>) -> Self {
        self.with(|it| it.temp_dir = Some(folder.as_ref().to_owned()))
    }

    /// The passes, blocks, kernels and bytes to be moved, as lines for people to read. It writes
    /// nothing, but uses up a source that is a pipe.
    ///
    /// ```
    /// # use restride_file::{Conversion, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.raw"));
    /// # std::fs::write(&source, b"abcdef")?;
    /// # let two_by_three = RawFormat::new("S1".parse()?, [2, 3]);
    /// # let conversion = Conversion::new(&source, &target).raw(two_by_three);
    /// assert!(conversion.explain()?.contains("passes: 1"));
    /// assert!(!target.exists());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn explain(&self) -> Result<String> {
        Job::new(&self.settings, false, &mut Watch::nobody())?.explain()
    }

    /// Converts the file, and describes the result. With [`each`](Self::each), that is the first
    /// array that was changed.
    ///
    /// ```
    /// # use restride_file::{Conversion, RawFormat};
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.raw"));
    /// # std::fs::write(&source, b"abcdef")?;
    /// # let two_by_three = RawFormat::new("S1".parse()?, [2, 3]);
    /// # let conversion = Conversion::new(&source, &target).raw(two_by_three);
    /// let result = conversion.run()?;
    /// assert_eq!(result.data_bytes(), std::fs::metadata(&target)?.len());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn run(&self) -> Result<Description> {
        self.run_with(|_| ControlFlow::Continue(()))
    }

    /// As [`run`](Self::run), calling `hook` on this thread at the start, about 20 times a second,
    /// and last of all before the target is replaced. If it breaks, the error is
    /// [`Cancelled`](crate::ErrorKind::Cancelled) and a target that is a file stays as it was.
    ///
    /// ```
    /// use std::ops::ControlFlow;
    /// use restride_file::{Conversion, ErrorKind, RawFormat};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let (source, target) = (folder.path().join("in.raw"), folder.path().join("out.npy"));
    /// std::fs::write(&source, [0; 1000])?;
    /// let conversion = Conversion::new(&source, &target).raw(RawFormat::new("uint8".parse()?, [-1]));
    /// let stopped = conversion.run_with(|progress| match progress.done() {
    ///     0..500 => ControlFlow::Continue(()),
    ///     _ => ControlFlow::Break(()),
    /// });
    /// assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Cancelled);
    /// assert!(!target.exists());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn run_with(&self, hook: impl FnMut(Progress) -> ControlFlow<()>) -> Result<Description> {
        let watch = &mut Watch::new(hook, self.settings.tuning.report_interval);
        let outcome = Job::new(&self.settings, true, watch)?.run(None, watch);
        Ok(outcome?.arrays.swap_remove(0))
    }
}

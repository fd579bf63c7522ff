//! A whole job: from a source, through operations, to a target.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use restride::{Options, Order};

use crate::description::{Description, Format, RawFormat};
use crate::error::{Result, ensure};
use crate::input::Input;
use crate::io::{Region, Replacement, Sink, Stream, Target, check_space, run_sweep};
use crate::npy;
use crate::operation::Operation;
use crate::plan::{MAX_GAP_BYTES, Pass, Schedule};
use crate::progress::{INTERVAL, Progress, Watch};
use crate::stages::stages;

/// The rearrangement of one file into another, or into itself, within a memory budget.
///
/// A target that is a file is replaced whole once the result is on the disk, or else is left as it
/// was. A pipe or a device is written to. The path `-` is standard input or output.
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
    source: PathBuf,
    target: PathBuf,
    raw: Option<RawFormat>,
    operations: Vec<Operation>,
    order: Order,
    format: Option<Format>,
    memory: u64,
    options: Options,
    temp_dir: Option<PathBuf>,
    pub(crate) tuning: Tuning,
}

/// What only tests change, to reach every path with small files.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tuning {
    pub(crate) min_memory: u64,
    pub(crate) max_gap_bytes: usize,
    pub(crate) report_interval: Duration,
    pub(crate) allow_nameless: bool,
}

/// A conversion that has met its source.
pub(crate) struct Job {
    input: Input,
    target: Target,
    temp_dir: PathBuf,
    header: Vec<u8>,
    result: Description,
    pub(crate) schedule: Schedule,
}

impl Conversion {
    /// A plain copy of the array, until operations are added. Nothing is opened yet.
    ///
    /// ```
    /// let error = restride_file::Conversion::new("missing.npy", "copy.npy").run().unwrap_err();
    /// assert_eq!(error.path().unwrap(), "missing.npy");
    /// ```
    pub fn new(source: impl AsRef<Path>, target: impl AsRef<Path>) -> Self {
        Self {
            source: source.as_ref().to_owned(),
            target: target.as_ref().to_owned(),
            raw: None,
            operations: Vec::new(),
            order: Order::C,
            format: None,
            memory: 256 << 20,
            options: Options::new(),
            temp_dir: None,
            tuning: Tuning {
                // So that both 1M and 1MB will do.
                min_memory: 1_000_000,
                max_gap_bytes: MAX_GAP_BYTES,
                report_interval: INTERVAL,
                allow_nameless: true,
            },
        }
    }

    /// Reads the source as raw data. Without this it must be a `.npy` file.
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
        Self { raw: Some(raw), ..self }
    }

    /// Adds an operation after those so far.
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
    pub fn then(mut self, operation: Operation) -> Self {
        self.operations.push(operation);
        self
    }

    /// The order in which the result is stored. The default is C, whatever the source's.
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
        Self { order, ..self }
    }

    /// The target's format. The default is `.npy` for that extension, raw for `.raw`, `.bin` and
    /// `.dat`, and otherwise the source's.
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
        Self { format: Some(format), ..self }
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
        Self { memory: bytes, ..self }
    }

    /// Copies with at most this many threads, as [`Options::threads`], or fewer if the budget is
    /// small. One more thread reads, and the caller's writes.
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
        Self { options: self.options.threads(count), ..self }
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
        Self { temp_dir: Some(folder.as_ref().to_owned()), ..self }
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
        let Job { input, result, schedule, .. } = self.prepare(false, &mut Watch::nobody())?;
        let mut lines = vec![format!("source: {}", input.description), format!("target: {result}")];
        lines.extend(schedule.explain(input.is_pipe.then(|| input.description.data_bytes()))?);
        Ok(lines.join("\n"))
    }

    /// Converts the file, and describes the result.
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
        let watch = &mut Watch::new(hook, self.tuning.report_interval);
        let job = self.prepare(true, watch)?;
        job.check_space()?;
        watch.expect(job.bytes_to_write())?;
        let Job { input, target, temp_dir, header, result, schedule } = job;
        match &target {
            Target::File { path, old } => {
                let mut new = Replacement::new(path, old.as_deref(), self.tuning.allow_nameless)?;
                new.region.write(0, &header)?;
                watch.advance(header.len())?;
                new.region.start = result.offset();
                let source = run_detours(input, &schedule, &temp_dir, watch)?;
                new.region.reserve(result.data_bytes())?;
                run_last_pass(&schedule, source, Sink::Region(&new.region), watch)?;
                new.commit(watch)?;
            }
            Target::Stream => {
                let stream = Stream::for_writing(&self.target, watch)?;
                let source = run_detours(input, &schedule, &temp_dir, watch)?;
                stream.write(&header, watch)?;
                run_last_pass(&schedule, source, Sink::Stream(&stream), watch)?;
                watch.report()?;
            }
        }
        Ok(result)
    }

    pub(crate) fn prepare(&self, will_run: bool, watch: &mut Watch<'_>) -> Result<Job> {
        let memory = self.memory;
        ensure!(
            memory >= self.tuning.min_memory,
            Argument,
            "a memory budget of {memory} bytes is below the least, which is 1M"
        );
        let target = Target::find(&self.target)?;
        let temp_dir = self.temp_dir.as_deref().or(target.folder());
        let temp_dir = temp_dir.map_or_else(std::env::temp_dir, Path::to_owned);
        let spool_folder = will_run.then_some(temp_dir.as_path());
        let input = Input::open(&self.source, self.raw.as_ref(), spool_folder, watch)?;
        if let Target::File { old: Some(old), .. } = &target {
            input.check_replaceable(old)?;
        }

        let (source, item_type) = (&input.description, input.description.item_type());
        let (earlier, mut last) = stages(source.layout(), &self.operations)?;
        let format = self.format.or(Format::of_extension(&self.target)).unwrap_or(source.format());
        let header = match format {
            Format::Npy => npy::header(item_type, last.shape(), self.order)?,
            Format::Raw => Vec::new(),
        };
        let offset = header.len() as u64;
        let result = Description::new(format, item_type.clone(), last.shape(), self.order, offset)?;

        let max_gap = self.tuning.max_gap_bytes;
        let mut schedule = Schedule::new(item_type.size(), memory, max_gap, self.options)?;
        if result.data_bytes() > 0 {
            if self.order == Order::Fortran {
                last = last.transpose();
            }
            earlier.iter().try_for_each(|stage| schedule.add_stage(stage))?;
            schedule.add_last_stage(&last, matches!(target, Target::Stream))?;
        }
        Ok(Job { input, target, temp_dir, header, result, schedule })
    }
}

impl Job {
    fn bytes_to_write(&self) -> u64 {
        let before = self.input.bytes_to_spool().saturating_add(self.result.offset());
        self.schedule.passes.iter().map(Pass::output_bytes).fold(before, u64::saturating_add)
    }

    /// Each file is deleted once the next is full, so only neighbours need room together.
    fn check_space(&self) -> Result<()> {
        let detours = self.schedule.passes.iter().filter(|pass| pass.detour.is_some());
        let lengths =
            [self.input.bytes_to_spool()].into_iter().chain(detours.map(Pass::output_bytes));
        let temporary =
            lengths.filter(|&length| length > 0).map(|length| (&*self.temp_dir, length));
        let target = self.target.folder().map(|folder| (folder, self.result.end()));
        let files: Vec<_> = temporary.chain(target).collect();
        files.windows(files.len().clamp(1, 2)).try_for_each(check_space)
    }
}

/// Fills each temporary file in turn, and returns what the last pass reads.
fn run_detours(
    input: Input,
    schedule: &Schedule,
    temp_dir: &Path,
    watch: &mut Watch<'_>,
) -> Result<Region> {
    let mut source = input.into_region(temp_dir, watch)?;
    for pass in schedule.passes.iter().filter(|pass| pass.detour.is_some()) {
        let temporary = Region::temporary(temp_dir)?;
        temporary.reserve(pass.output_bytes())?;
        for sweep in &pass.sweeps {
            run_sweep(sweep, schedule.options, &source, Sink::Region(&temporary), watch)?;
        }
        source = temporary;
    }
    Ok(source)
}

fn run_last_pass(
    schedule: &Schedule,
    source: Region,
    sink: Sink<'_>,
    watch: &mut Watch<'_>,
) -> Result<()> {
    let mut sweeps = schedule.passes.last().into_iter().flat_map(|pass| &pass.sweeps);
    sweeps.try_for_each(|sweep| run_sweep(sweep, schedule.options, &source, sink, watch))
}

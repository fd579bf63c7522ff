//! A conversion that has met its sources: what is to be written where, checked and planned.

mod axes;
mod delegate;
mod loss;
mod meaning;
mod numbered;
mod settings;
mod side_by_side;
mod sources;
mod step;
mod store;
mod task;
mod ticket;
mod unchanged;
mod worker;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use restride::Order;

use crate::boxes::{Fill, Writer};
use crate::budget::Budget;
use crate::codec::Method;
use crate::description::Description;
use crate::error::{Error, Result, ensure, fault};
use crate::format::zarr::Store;
use crate::format::{Array, Data, Opened, npy, npz, safetensors};
use crate::format_name::{Format, WRITTEN};
use crate::hint::Setting;
use crate::io::{NewFolder, Replacement, Room, Stream, Target, check_space};
use crate::plan::{Goal, Limits, Pass, explain};
use crate::progress::Watch;
use crate::text::{quote, some_of};
pub use delegate::Executor;
pub(crate) use delegate::check_places;
use loss::Replacing;
pub(crate) use settings::{Place, Settings};
use side_by_side::write_arrays;
pub use step::Step;
use store::NewStore;
pub(crate) use task::Task;
use unchanged::{CheckedFirst, Stamps};
pub(crate) use worker::run_ticket;

/// What NumPy calls an array that was saved with no name.
const NO_NAME: &str = "arr_0";

pub(crate) struct Job<'a> {
    settings: &'a Settings,
    limits: Limits,
    /// A foreign target counts as a stream.
    target: Target,
    temp_dir: PathBuf,
    sources: Vec<Opened>,
    stamps: Stamps,
    pub(crate) tasks: Vec<Task>,
    /// One for each task.
    results: Vec<Description>,
    form: Form,
}

/// Hears each warning, while the target is still as it was. An error stops the conversion.
pub(crate) type Warn<'a> = &'a mut dyn FnMut(&str) -> Result<()>;

/// How the target holds its arrays.
enum Form {
    /// End to end, after this header.
    Flat(Vec<u8>),
    Npz(Method),
    Zarr(NewStore),
    Foreign,
}

impl<'a> Job<'a> {
    pub(crate) fn new(
        settings: &'a Settings,
        will_run: bool,
        watch: &mut Watch<'_>,
    ) -> Result<Self> {
        let limits = settings.limits()?;
        let (target, asked) = find_target(settings)?;
        let temp_dir = settings.temp_dir.as_deref().or(target.folder());
        let temp_dir = temp_dir.map_or_else(std::env::temp_dir, Path::to_owned);
        numbered::check_order(settings)?;
        let stamps = match will_run {
            true => Stamps::take(settings, (&target, &temp_dir), watch)?,
            false => Stamps::default(),
        };
        let budget = Budget::new(limits.memory);
        let mut sources = sources::open(settings, Some(&budget), &temp_dir, will_run, watch)?;
        let format = asked.unwrap_or(match (sources[0].format, &target) {
            (Format::Nifti, _) | (Format::Npz | Format::Zarr, Target::Stream) => Format::Npy,
            (Format::Netcdf | Format::Hdf5, Target::File { .. }) if sources[0].has_several() => {
                Format::Zarr
            }
            (Format::Netcdf | Format::Hdf5, _) => Format::Npy,
            (format, _) => format,
        });
        check_options(settings, format, &target)?;
        let zarr_version = (format == Format::Zarr)
            .then(|| store::version(settings, &sources[0], target.folder()));
        if let Some((version, folder)) = zarr_version.zip(target.folder()) {
            Store::check_surroundings(folder, version)
                .map_err(|error| error.within("the target"))?;
        }
        let (mut tasks, copied) = sources::tasks(settings, &mut sources, zarr_version)?;
        let threads = budget.hire(limits.threads, tasks[0].sources.len());
        let limits =
            Limits { memory: budget.left(), set_aside: budget.set_aside(), threads, ..limits };
        let (form, results) =
            lay_out(settings, (format, zarr_version), &sources[0], &mut tasks, copied)?;
        let mut job =
            Self { settings, limits, target, temp_dir, sources, stamps, tasks, results, form };
        job.check_losses(&budget)?;
        job.plan(watch).map(|()| job)
    }

    fn check_losses(&self, budget: &Budget) -> Result<()> {
        let Place::Path(named) = &self.settings.target else { return Ok(()) };
        match &self.target {
            Target::Stream => loss::check_stream(named, &self.sources),
            Target::File { old: None, .. } => Ok(()),
            Target::File { path, old: Some(old) } => {
                let (is_by_store, names) = match &self.form {
                    Form::Zarr(store) => (true, store.names().collect()),
                    _ => (false, self.results.iter().flat_map(Description::name).collect()),
                };
                let overwrites = self.settings.overwrites;
                let part = Some(&self.tasks[0].sources[0].description)
                    .filter(|part| self.sources.len() > 1 && part.shape() != self.tasks[0].shape());
                Replacing { path, old, is_by_store, names, overwrites, part }.check(
                    &self.sources,
                    &self.temp_dir,
                    budget,
                )
            }
        }
        .map_err(|error| error.in_file(named))
    }

    fn plan(&mut self, watch: &mut Watch<'_>) -> Result<()> {
        let is_one = self.tasks.len() == 1;
        for (number, (task, result)) in self.tasks.iter_mut().zip(&self.results).enumerate() {
            let goal = match (&self.form, &self.settings.target, &self.target) {
                (Form::Zarr(store), ..) => Goal::Chunks(store.arrays[number].1.chunks()),
                (_, Place::Foreign(foreign), _) => {
                    Goal::Chunks(foreign.chunks(self.limits.memory)?)
                }
                (.., Target::Stream) => Goal::Stream,
                _ => Goal::File,
            };
            let blame = |error: Error| match result.name().filter(|_| !is_one) {
                Some(name) => error.within(format_args!("array {}", quote(name))),
                None => error,
            };
            task.plan(&goal, result.order(), self.settings.may_overlap, &self.limits)
                .map_err(blame)?;
            watch.advance(0)?;
        }
        Ok(())
    }

    pub(crate) fn explain(&self) -> Result<String> {
        let mut lines = Vec::new();
        for (task, result) in self.tasks.iter().zip(&self.results) {
            let others = Some(task.sources.len() - 1).filter(|&others| others > 0);
            let others = others.map_or(String::new(), |others| format!(", and {others} more"));
            lines
                .push(format!("source: {}{others}\ntarget: {result}", task.sources[0].description));
            let pipes = task.sources.iter().filter(|it| matches!(it.data, Data::Pipe(_)));
            let piped =
                pipes.map(|array| array.description.data_bytes()).reduce(u64::saturating_add);
            lines.extend(explain(
                &task.passes,
                Some(task.bytes_to_spool()).filter(|&it| it > 0).or(piped),
            )?);
        }
        lines.extend(self.warnings().map(|warning| format!("warning: {warning}")));
        Ok(lines.join("\n"))
    }

    /// Those that planning has found.
    fn warnings(&self) -> impl Iterator<Item = &String> {
        self.tasks.iter().flat_map(|task| &task.sources).flat_map(|it| &it.description.warnings)
    }

    /// Describes each array that was changed. The first has the warnings.
    pub(crate) fn run(
        mut self,
        executor: Option<&dyn Executor>,
        warn: Warn<'_>,
        watch: &mut Watch<'_>,
    ) -> Result<Vec<Description>> {
        self.check_space()?;
        let mut warnings: Vec<_> = self.warnings().cloned().collect();
        warnings.iter().try_for_each(|warning| warn(warning))?;
        watch.expect(self.bytes_to_write())?;
        let warn_late: Warn<'_> = &mut |warning| {
            warnings.push(warning.to_owned());
            warn(warning)
        };
        match executor {
            Some(executor) => self.write_through(executor, watch)?,
            None => self.write(warn_late, watch)?,
        }
        let results =
            self.results.into_iter().zip(&self.tasks).filter(|(_, task)| !task.is_carried);
        let mut results: Vec<_> = results.map(|(result, _)| result).collect();
        results[0].warnings = warnings;
        Ok(results)
    }

    fn write_through(&self, executor: &dyn Executor, watch: &mut Watch<'_>) -> Result<()> {
        let (Form::Zarr(store), Target::File { path, old }) = (&self.form, &self.target) else {
            let format = self.results[0].format();
            return Err(fault!(
                Argument,
                "with an executor the target must be a Zarr store, which has a file for each \
                 worker to write, not {format}"
            ));
        };
        let folder = NewFolder::new(path, old.as_deref())?;
        let work = (&self.tasks[..], &self.sources[..]);
        delegate::write_chunks(
            executor,
            (store, &folder),
            work,
            (self.settings, &self.limits),
            watch,
        )?;
        store.finish(&folder, &self.sources[0], watch)?;
        self.stamps.check(watch)?;
        commit_store(folder, self.settings, watch)
    }

    fn write(&mut self, warn: Warn<'_>, watch: &mut Watch<'_>) -> Result<()> {
        let Self { settings, temp_dir, tasks, results, form, stamps, .. } = self;
        let mut after_reading = |tasks: &[Task], watch: &mut Watch<'_>| {
            let sources = tasks.iter().flat_map(|task| &task.sources);
            sources.filter_map(Array::late_warning).try_for_each(|warning| warn(&warning))?;
            stamps.check(watch)
        };
        if let Target::Stream = self.target {
            // A stream cannot be taken back, so a source that is cut short should fail first.
            tasks[0].open(temp_dir, true, watch)?;
        }
        let fill: Fill<'_> =
            &mut |number, writer, watch| tasks[number].run(writer, temp_dir, watch);
        match (&*form, &self.target, &settings.target) {
            (Form::Zarr(store), Target::File { path, old }, _) => {
                let folder = NewFolder::new(path, old.as_deref())?;
                store.write_chunks(&folder, temp_dir, fill, watch)?;
                store.finish(&folder, &self.sources[0], watch)?;
                after_reading(tasks, watch)?;
                commit_store(folder, settings, watch)
            }
            (form, Target::File { path, old }, _) => {
                let new = Replacement::new(path, old.as_deref(), settings.tuning.allow_nameless)?;
                if let Form::Npz(method) = form {
                    let threads =
                        self.limits.threads.min(self.limits.memory / npz::THREAD_BYTES).max(1);
                    npz::write(&new.region, results, (*method, threads, temp_dir), fill, watch)?;
                } else if let Form::Flat(header) = form {
                    new.region.write(0, header)?;
                    watch.advance(header.len())?;
                    let regions = results.iter().map(|result| new.region.at(result.offset));
                    write_arrays(tasks.iter_mut().zip(regions), temp_dir, &self.limits, watch)?;
                }
                after_reading(tasks, watch)?;
                new.commit(watch)
            }
            (Form::Flat(header), _, Place::Path(path)) => {
                let stream = Stream::for_writing(path, watch)?;
                stream.write(header, watch)?;
                (0..results.len()).try_for_each(|nth| fill(nth, Writer::Stream(&stream), watch))?;
                stream.close()?;
                after_reading(tasks, watch)?;
                watch.report()
            }
            (_, _, Place::Foreign(foreign)) if settings.may_overlap => {
                let sink = CheckedFirst { target: foreign, stamps, has_begun: false.into() };
                fill(0, Writer::Chunks(&sink), watch)?;
                tasks[0]
                    .sources
                    .iter()
                    .filter_map(Array::late_warning)
                    .try_for_each(|it| warn(&it))?;
                watch.report()
            }
            (_, _, Place::Foreign(foreign)) => {
                fill(0, Writer::Chunks(foreign), watch)?;
                after_reading(tasks, watch)?;
                watch.report()
            }
            _ => unreachable!("only a flat format goes to a stream"),
        }
    }

    fn bytes_to_write(&self) -> u64 {
        let passes = self.tasks.iter().flat_map(|task| &task.passes).map(Pass::output_bytes);
        let beside = match &self.form {
            Form::Flat(header) => header.len() as u64,
            Form::Npz(Method::Gzip(_)) => {
                self.results.iter().map(Description::end).fold(0, u64::saturating_add)
            }
            _ => 0,
        };
        passes.chain(self.tasks.iter().map(Task::bytes_to_spool)).fold(beside, u64::saturating_add)
    }

    /// Each file is deleted once the next is full, so only neighbours need room together. What a
    /// compressed target will take is not known.
    fn check_space(&self) -> Result<()> {
        let length = match &self.form {
            Form::Flat(_) => self.results.last().map_or(0, Description::end),
            Form::Npz(Method::None) => {
                self.results.iter().map(Description::end).fold(0, u64::saturating_add)
            }
            _ => 0,
        };
        let target =
            self.target.folder().map(|folder| Room { folder, length, is_temporary: false });
        self.tasks.iter().zip(&self.results).try_for_each(|(task, result)| {
            let detours =
                task.passes.iter().filter(|pass| pass.detour.is_some()).map(Pass::output_bytes);
            let deflated = matches!(self.form, Form::Npz(Method::Gzip(_))).then(|| result.end());
            let lengths = [task.bytes_to_spool()].into_iter().chain(detours).chain(deflated);
            let room = |length| Room { folder: &self.temp_dir, length, is_temporary: true };
            let files: Vec<_> =
                lengths.filter(|&length| length > 0).map(room).chain(target).collect();
            files.windows(files.len().clamp(1, 2)).try_for_each(check_space)
        })
    }
}

/// What another writer has put at the target meanwhile is replaced on the same terms as an old one.
fn commit_store(folder: NewFolder<'_>, settings: &Settings, watch: &mut Watch<'_>) -> Result<()> {
    folder.commit(|old| settings.overwrites && (!old.is_dir() || Store::may_be_in(old)), watch)
}

/// The target, and its format unless that is to be the source's.
fn find_target(settings: &Settings) -> Result<(Target, Option<Format>)> {
    let Place::Path(named) = &settings.target else {
        return Ok((Target::Stream, Some(Format::Npy)));
    };
    let mut format =
        settings.format.map_or_else(|| Format::of_extension(named), |it| Ok(Some(it)))?;
    format = format.or_else(|| Store::may_be_in(named).then_some(Format::Zarr));
    let is_folder = |source: &Place| matches!(source, Place::Path(path) if path.is_dir());
    let may_be_folder =
        format.map_or_else(|| is_folder(&settings.sources[0]), |it| it == Format::Zarr);
    Ok((Target::find(named, may_be_folder)?, format))
}

/// Refuses options that the target has no use for.
fn check_options(settings: &Settings, format: Format, target: &Target) -> Result<()> {
    ensure!(format != Format::Nifti, Argument, "NIfTI is only read: the target may be {WRITTEN}");
    let is_only_read = matches!(format, Format::Netcdf | Format::Hdf5);
    ensure!(!is_only_read, Argument, "{format} is only read: the target may be {WRITTEN}");
    let needs_file = matches!(format, Format::Npz | Format::Zarr);
    ensure!(
        !needs_file || target.folder().is_some(),
        Argument,
        "{format} cannot be written to a pipe or a device"
    );
    let zarr_only =
        settings.chunks.is_some() || settings.shards.is_some() || settings.zarr_version.is_some();
    let only = "chunks, shards and a Zarr version are only for Zarr";
    ensure!(format == Format::Zarr || !zarr_only, Argument, "{only}, and the target is {format}");
    match (format, settings.compression.map(|it| it.0)) {
        (Format::Zarr, _)
        | (_, None | Some(Some(Method::None)))
        | (Format::Npz, Some(None | Some(Method::Gzip(_)))) => {}
        (Format::Npz, _) => {
            return Err(fault!(Argument, "a .npz file is compressed only with gzip"));
        }
        _ => {
            return Err(fault!(
                Argument,
                "only Zarr and .npz are compressed, and the target is {format}"
            ));
        }
    }
    ensure!(
        format != Format::Safetensors || settings.order == Order::C,
        Argument,
        "safetensors has only C order"
    );
    Ok(())
}

/// Puts the tasks in the order in which they are written, and describes the result of each.
fn lay_out(
    settings: &Settings,
    (format, zarr_version): (Format, Option<u8>),
    source: &Opened,
    tasks: &mut [Task],
    copied: Vec<String>,
) -> Result<(Form, Vec<Description>)> {
    if let Some(version) = zarr_version {
        let store = NewStore::new((settings, version), source, tasks, copied)?;
        let named = |(name, array): &(String, crate::format::zarr::NewArray)| {
            let mut result = array.description().clone();
            result.name = (!name.is_empty()).then(|| name.clone());
            result
        };
        let results = store.arrays.iter().map(named).collect();
        return Ok((Form::Zarr(store), results));
    }
    let names: Vec<_> = tasks.iter().flat_map(|task| &task.name).collect();
    if tasks.len() > 1 && !format.holds_several() {
        return Err(fault!(Format, "{format} holds one array, but there are {}", some_of(&names))
            .hint(Setting::Array, "takes one")
            .hint_with(Setting::To, "zarr", "holds them all, as do npz and safetensors"));
    }
    for task in tasks.iter_mut() {
        task.name.get_or_insert_with(|| NO_NAME.to_owned());
        if format == Format::Safetensors {
            task.make_little_endian()?;
        }
    }
    if format == Format::Safetensors {
        tasks.sort_by_key(|task| Reverse(task.item_type.size()));
    }
    let describe = |task: &Task| {
        let keeps_order = task.is_carried && format == Format::Npz;
        task.describe(
            format,
            if keeps_order { task.sources[0].description.order() } else { settings.order },
        )
    };
    let mut results = tasks.iter().map(describe).collect::<Result<Vec<_>>>()?;
    let npy_header = |result: &mut Description| {
        npy::check_item_type(result.item_type())?;
        let header = npy::header(result.item_type(), result.shape(), result.order())?;
        result.offset = header.len() as u64;
        Ok::<_, Error>(header)
    };
    let form = match (format, &settings.target) {
        (_, Place::Foreign(foreign)) => {
            foreign.check_takes(&results[0])?;
            Form::Foreign
        }
        (Format::Npy, _) => Form::Flat(npy_header(&mut results[0])?),
        (Format::Npz, _) => {
            let method =
                settings.compression.map_or(Method::None, |it| it.0.unwrap_or(Method::GZIP));
            for result in &mut results {
                npz::check_name(result.name().unwrap_or_default())?;
                npy_header(result)?;
                result.codecs.extend((method != Method::None).then(|| "deflate".to_owned()));
            }
            Form::Npz(method)
        }
        (Format::Safetensors, _) => {
            let is_carried = source.format == format || !settings.each.is_empty();
            let groups =
                source.container().filter(|_| is_carried).map(|it| it.groups()).transpose()?;
            let root = groups.into_iter().flatten().find(|(name, _)| name.is_empty());
            Form::Flat(safetensors::header(&mut results, root.and_then(|root| root.1).as_deref())?)
        }
        _ => Form::Flat(Vec::new()),
    };
    Ok((form, results))
}

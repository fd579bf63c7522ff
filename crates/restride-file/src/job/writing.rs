//! Running a job: writing each form of target, and putting it in place.

use super::checkpoint_loss::is_replaceable;
use super::delegate::{self, Executor};
use super::form::Form;
use super::output::Output;
use super::planned::Job;
use super::settings::{Place, Settings};
use super::side_by_side::write_arrays;
use super::unchanged::CheckedFirst;
use crate::boxes::{Fill, Writer};
use crate::codec::Method;
use crate::description::Description;
use crate::error::{Result, fault};
use crate::format::zarr::Store;
use crate::format::{Opened, deflate, npz};
use crate::io::{NewFolder, Region, Replacement, Room, Stream, Target, check_space};
use crate::plan::Pass;
use crate::progress::Watch;
use crate::task::Task;

/// What a conversion has written.
#[derive(Debug)]
pub struct Outcome {
    /// Each array that was not just carried over, with data before coordinates.
    pub arrays: Vec<Description>,
    /// Whether the source was taken as a file of several arrays, however many are left.
    pub is_of_several: bool,
}

impl Job<'_> {
    pub(crate) fn run(
        mut self,
        executor: Option<&dyn Executor>,
        watch: &mut Watch<'_>,
    ) -> Result<Outcome> {
        self.check_space()?;
        watch.expect(self.bytes_to_write())?;
        match executor {
            Some(executor) => self.write_through(executor, watch)?,
            None => self.write(watch)?,
        }
        let mut arrays = Vec::from_iter(self.results.into_iter().zip(&self.outputs));
        arrays.retain(|(_, output)| !output.is_carried);
        arrays.sort_by_key(|(_, output)| output.is_coordinate);
        let arrays = Vec::from_iter(arrays.into_iter().map(|(result, _)| result));
        Ok(Outcome { arrays, is_of_several: self.is_of_several })
    }

    fn write_through(&mut self, executor: &dyn Executor, watch: &mut Watch<'_>) -> Result<()> {
        let (Form::Zarr(store), Target::File { path, old }) = (&self.form, &self.target) else {
            let format = self.results[0].format();
            return Err(fault!(
                Argument,
                "with an executor the target must be a Zarr store, which has a file for each \
                 worker to write, not {format}"
            ));
        };
        let folder = store.begin(path, old.as_deref())?;
        let work = (&self.outputs[..], &self.sources[..], self.are_independent);
        delegate::write_chunks(
            executor,
            (store, &folder),
            work,
            (self.settings, &self.limits),
            watch,
        )?;
        store.finish(&folder, (&self.outputs, &self.sources[0]), &self.temp_dir, watch)?;
        self.stamps.check(watch)?;
        close(&mut self.sources, &mut self.outputs);
        commit_store(folder, self.settings, watch)
    }

    fn write(&mut self, watch: &mut Watch<'_>) -> Result<()> {
        let Self { settings, temp_dir, outputs, results, form, stamps, .. } = self;
        let check_pipes = |outputs: &[Output]| {
            outputs.iter().flat_map(|it| &it.sources).try_for_each(|it| it.check_pipe())
        };
        let after_reading = |outputs: &[Output], watch: &mut Watch<'_>| {
            check_pipes(outputs).and_then(|()| stamps.check(watch))
        };
        if let Target::Stream = self.target {
            // A stream cannot be taken back, so a source that is cut short should fail first.
            outputs[0].task_mut().open(temp_dir, true, watch)?;
            check_pipes(outputs)?;
        }
        let fill: Fill<'_> =
            &mut |number, writer, watch| outputs[number].task_mut().run(writer, temp_dir, watch);
        match (&*form, &self.target, &settings.target) {
            (Form::Zarr(store), Target::File { path, old }, _) => {
                let folder = store.begin(path, old.as_deref())?;
                store.write_chunks(&folder, outputs, temp_dir, watch)?;
                store.finish(&folder, (outputs, &self.sources[0]), temp_dir, watch)?;
                after_reading(outputs, watch)?;
                close(&mut self.sources, outputs);
                commit_store(folder, settings, watch)
            }
            (Form::Checkpoint(new), Target::File { path, old }, _) => {
                let folder = NewFolder::new(path, old.as_deref())?;
                new.write(&folder, (outputs, results), (temp_dir, &self.limits), watch)?;
                after_reading(outputs, watch)?;
                close(&mut self.sources, outputs);
                folder.commit(|old| settings.overwrites && is_replaceable(old, new), watch)
            }
            (form, Target::File { path, old }, _) => {
                let new = Replacement::new(path, old.as_deref(), settings.tuning.allow_nameless)?;
                let threads =
                    self.limits.threads.min(self.limits.memory / deflate::THREAD_BYTES).max(1);
                if let Form::Gzip(header, method) = form {
                    let plain = Region::temporary(temp_dir)?;
                    plain.write(0, header)?;
                    fill(0, Writer::Flat(&plain.at(results[0].offset)), watch)?;
                    deflate::gzip(
                        (&plain, results[0].end()),
                        &new.region,
                        (*method, threads),
                        watch,
                    )?;
                } else if let Form::Npz(method) = form {
                    npz::write(&new.region, results, (*method, threads, temp_dir), fill, watch)?;
                } else if let Form::Flat(header) = form {
                    new.region.write(0, header)?;
                    watch.advance(header.len())?;
                    let regions = results.iter().map(|result| new.region.at(result.offset));
                    write_arrays(
                        outputs.iter_mut().map(Output::task_mut).zip(regions),
                        temp_dir,
                        &self.limits,
                        watch,
                    )?;
                }
                after_reading(outputs, watch)?;
                close(&mut self.sources, outputs);
                new.commit(watch)
            }
            (Form::Flat(header), _, Place::Path(path)) => {
                let stream = Stream::for_writing(path, watch)?;
                stream.write(header, watch)?;
                (0..results.len()).try_for_each(|nth| fill(nth, Writer::Stream(&stream), watch))?;
                stream.close()?;
                after_reading(outputs, watch)?;
                watch.report()
            }
            (_, _, Place::Foreign(foreign)) if settings.may_overlap => {
                let sink = CheckedFirst { target: foreign, stamps, has_begun: false.into() };
                fill(0, Writer::Chunks(&sink), watch)?;
                check_pipes(outputs)?;
                watch.report()
            }
            (_, _, Place::Foreign(foreign)) => {
                fill(0, Writer::Chunks(foreign), watch)?;
                after_reading(outputs, watch)?;
                watch.report()
            }
            _ => unreachable!("only a flat format goes to a stream"),
        }
    }

    fn bytes_to_write(&self) -> u64 {
        let passes = self.tasks().flat_map(|task| &task.passes).map(Pass::output_bytes);
        let beside = match &self.form {
            Form::Flat(header) => header.len() as u64,
            Form::Checkpoint(new) => {
                new.length() - self.results.iter().map(Description::data_bytes).sum::<u64>()
            }
            Form::Zarr(store) => {
                let bytes = store
                    .arrays
                    .iter()
                    .map(|it| it.unmoved_files().saturating_mul(it.array.file_bytes()));
                bytes.fold(0, usize::saturating_add) as u64
            }
            Form::Npz(Method::Gzip(_)) | Form::Gzip(..) => {
                self.results.iter().map(Description::end).fold(0, u64::saturating_add)
            }
            _ => 0,
        };
        passes.chain(self.tasks().map(Task::bytes_to_spool)).fold(beside, u64::saturating_add)
    }

    /// Each file is deleted once the next is full, so only neighbours need room together. What a
    /// compressed target will take is not known.
    fn check_space(&self) -> Result<()> {
        let length = match &self.form {
            Form::Flat(_) => self.results.last().map_or(0, Description::end),
            Form::Checkpoint(new) => new.length(),
            Form::Npz(Method::None) => {
                self.results.iter().map(Description::end).fold(0, u64::saturating_add)
            }
            _ => 0,
        };
        let longest = match &self.form {
            Form::Checkpoint(new) => new.files().map(|it| it.1).max().unwrap_or(0),
            _ => length,
        };
        let target = self.target.folder().map(|folder| Room {
            folder,
            length,
            longest,
            is_temporary: false,
        });
        let tasks = self.outputs.iter().zip(&self.results);
        tasks.flat_map(|(output, result)| output.tasks().map(move |it| (it, result))).try_for_each(
            |(task, result)| {
                let detours =
                    task.passes.iter().filter(|pass| pass.detour.is_some()).map(Pass::output_bytes);
                let deflated = matches!(self.form, Form::Npz(Method::Gzip(_)) | Form::Gzip(..))
                    .then(|| result.end());
                let lengths = [task.bytes_to_spool()].into_iter().chain(detours).chain(deflated);
                let room = |length| Room {
                    folder: &self.temp_dir,
                    length,
                    longest: length,
                    is_temporary: true,
                };
                let files: Vec<_> =
                    lengths.filter(|&length| length > 0).map(room).chain(target).collect();
                files.windows(files.len().clamp(1, 2)).try_for_each(check_space)
            },
        )
    }
}

/// The target may be a source, and Windows does not always replace a file that is open.
fn close(sources: &mut Vec<Opened>, outputs: &mut [Output]) {
    sources.clear();
    for output in outputs {
        (output.sources, output.pieces) = Default::default();
    }
}

/// What another writer has put at the target meanwhile is replaced on the same terms as an old one.
fn commit_store(folder: NewFolder<'_>, settings: &Settings, watch: &mut Watch<'_>) -> Result<()> {
    folder.commit(|old| settings.overwrites && (!old.is_dir() || Store::may_be_in(old)), watch)
}

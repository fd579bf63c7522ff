//! Making a job: opening the sources, applying the steps, and planning every array.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::form::{Form, lay_out};
use super::loss::{self, Replacing};
use super::output::Output;
use super::settings::{Place, Settings};
use super::store::{self, NewStore};
use super::target::{check_options, find_target};
use super::unchanged::Stamps;
use super::{checkpoint_loss, numbered, sources, surroundings};
use crate::budget::Budget;
use crate::convention;
use crate::dataset::Planning;
use crate::description::Description;
use crate::error::{Error, Result};
use crate::format::zarr::Store;
use crate::format::{Data, Opened};
use crate::format_name::Format;
use crate::io::Target;
use crate::plan::{Goal, Limits, explain};
use crate::progress::Watch;
use crate::task::Task;
use crate::text::quote;

pub(crate) struct Job<'a> {
    pub(super) settings: &'a Settings,
    pub(super) limits: Limits,
    /// A foreign target counts as a stream.
    pub(super) target: Target,
    pub(super) temp_dir: PathBuf,
    pub(super) sources: Vec<Opened>,
    pub(super) stamps: Stamps,
    pub(super) outputs: Vec<Output>,
    /// One for each output.
    pub(super) results: Vec<Description>,
    pub(super) form: Form,
    pub(super) is_of_several: bool,
    /// Whether each array can be planned without a look at the others.
    pub(super) are_independent: bool,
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
        let mut stamps = match will_run {
            true => Stamps::take(settings, (&target, &temp_dir), watch)?,
            false => Stamps::default(),
        };
        let budget = Budget::new(limits.memory);
        let mut sources =
            sources::open((settings, asked), Some(&budget), &temp_dir, will_run, watch)?;
        let format = asked.unwrap_or(match (sources[0].format, &target) {
            (Format::Checkpoint, Target::Stream) => Format::Safetensors,
            (Format::Nifti, _) | (Format::Npz | Format::Zarr, Target::Stream) => Format::Npy,
            (format, Target::File { .. })
                if format.is_only_read()
                    && settings.array.is_none()
                    && sources[0].has_several() =>
            {
                Format::Zarr
            }
            (format, _) if format.is_only_read() => Format::Npy,
            (format, _) => format,
        });
        check_options(settings, format, &target)?;
        let zarr_version = (format == Format::Zarr)
            .then(|| store::version(settings, &sources[0], target.folder()));
        let replaced = loss::replaced(&target, &sources);
        let planning = &mut Planning {
            limits,
            budget: &budget,
            temp_dir: &temp_dir,
            watch,
            keeps_attributes: zarr_version.is_some(),
            keeps_packing: matches!(format, Format::Zarr | Format::Nifti),
            replaces_source: replaced.is_some()
                || settings.may_overlap
                || settings.may_replace_object,
            is_unscaled: settings.is_unscaled,
            is_worker: false,
        };
        let mut dataset = sources::dataset(settings, &mut sources, None, planning)?;
        let is_of_several = !dataset.groups.is_empty() && dataset.variables.len() > 1;
        let are_independent = dataset
            .variables
            .iter()
            .all(|it| !it.is_labelled && !it.is_coordinate && it.level.is_none());
        // An array that was dropped or renamed by name is not lost by mistake.
        let dealt_with =
            dataset.variables.iter().filter(|_| replaced.is_some() && !dataset.groups.is_empty());
        let dealt_with = Vec::from_iter(dealt_with.map(|it| it.name.clone()));
        if format == Format::Nifti {
            convention::write_scan(&mut dataset, planning)?;
        }
        let (mut form, outputs, results) = match (zarr_version, &target) {
            (Some(version), Target::File { path, .. }) => {
                store::describe(settings, version, &mut dataset, planning)?;
                surroundings::check(path, &dataset, &temp_dir)?;
                let folder = target.folder().unwrap_or(path);
                Store::check_surroundings(folder, version).map_err(|it| it.within("the target"))?;
                let replaced = replaced.map(|nth| &sources[nth]);
                let (store, outputs) =
                    NewStore::new((settings, version), dataset, &sources[0], replaced)?;
                let results = store.results();
                (Form::Zarr(store), outputs, results)
            }
            _ => lay_out(settings, format, dataset, &sources[0])?,
        };
        if let Some(doubt) =
            outputs.iter().flat_map(|it| &it.sources).find_map(|it| it.doubt.clone())
        {
            return Err(doubt);
        }
        if let (Form::Checkpoint(new), Some(old), Target::File { path, .. }) =
            (&mut form, &sources[0].checkpoint, &target)
        {
            new.bring_along(old, (&results, path), planning)?;
            stamps.add(&new.stamps);
        }
        sources.iter().flat_map(|it| &it.checkpoint).for_each(|it| stamps.add(&it.stamps));
        let threads = budget.hire(limits.threads, outputs[0].sources.len());
        let limits =
            Limits { memory: budget.left(), set_aside: budget.set_aside(), threads, ..limits };
        let mut job = Self {
            settings,
            limits,
            target,
            temp_dir,
            sources,
            stamps,
            outputs,
            results,
            form,
            is_of_several,
            are_independent,
        };
        job.check_losses(&dealt_with, &budget)?;
        job.plan(watch).map(|()| job)
    }

    pub(crate) fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.outputs.iter().flat_map(Output::tasks)
    }

    fn check_losses(&self, dealt_with: &[String], budget: &Budget) -> Result<()> {
        let Place::Path(named) = &self.settings.target else { return Ok(()) };
        if let Target::File { path, old: Some(_) } = &self.target {
            checkpoint_loss::check_is_no_part(path, &self.sources)
                .map_err(|it| it.in_file(named))?;
            if let Form::Checkpoint(new) = &self.form {
                let names = self.results.iter().flat_map(Description::name);
                let names = names.chain(dealt_with.iter().map(String::as_str)).collect();
                let target = (&**path, self.settings.overwrites);
                return checkpoint_loss::check(target, (new, &names), &self.sources)
                    .map_err(|error| error.in_file(named));
            }
            if !self.settings.overwrites && path.extension().is_some_and(|it| it == "safetensors") {
                let names = self.results.iter().flat_map(Description::name).collect();
                checkpoint_loss::check_index(path, &names, budget)
                    .map_err(|it| it.in_file(named))?;
            }
        }
        match &self.target {
            Target::Stream => loss::check_stream(named, &self.sources),
            Target::File { old: None, .. } => Ok(()),
            Target::File { path, old: Some(old) } => {
                let (is_by_store, mut names): (_, HashSet<_>) = match &self.form {
                    Form::Zarr(store) => (true, store.names().collect()),
                    _ => (false, self.results.iter().flat_map(Description::name).collect()),
                };
                let holds_names = is_by_store || !names.is_empty();
                names.extend(dealt_with.iter().filter(|_| holds_names).map(String::as_str));
                let overwrites = self.settings.overwrites;
                let part = Some(&self.outputs[0].sources[0].description).filter(|part| {
                    self.sources.len() > 1 && part.shape() != self.results[0].shape()
                });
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
        let is_one = self.outputs.len() == 1;
        for (number, (output, result)) in self.outputs.iter_mut().zip(&self.results).enumerate() {
            let goal = match (&self.form, &self.settings.target, &self.target) {
                (Form::Zarr(store), ..) => Goal::Chunks(store.arrays[number].array.chunks()),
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
            for (_, task) in &mut output.pieces {
                task.plan(&goal, result.order(), self.settings.may_overlap, &self.limits)
                    .map_err(blame)?;
            }
            watch.advance(0)?;
        }
        Ok(())
    }

    pub(crate) fn explain(&self) -> Result<String> {
        let mut lines = Vec::new();
        for (number, (output, result)) in self.outputs.iter().zip(&self.results).enumerate() {
            let others = Some(output.sources.len() - 1).filter(|&others| others > 0);
            let others = others.map_or(String::new(), |others| format!(", and {others} more"));
            lines.push(format!(
                "source: {}{others}\ntarget: {result}",
                output.sources[0].description
            ));
            if let Form::Zarr(store) = &self.form {
                let files = Some(store.arrays[number].unmoved_files()).filter(|&files| files > 0);
                lines.extend(files.map(|files| {
                    format!("unchanged: {files} of its files, which are not decoded")
                }));
            }
            let pipes = output.sources.iter().filter(|it| matches!(it.data, Data::Pipe(_)));
            let piped =
                pipes.map(|array| array.description.data_bytes()).reduce(u64::saturating_add);
            for task in output.tasks() {
                lines.extend(explain(
                    &task.passes,
                    Some(task.bytes_to_spool()).filter(|&it| it > 0).or(piped),
                )?);
            }
        }
        if let Form::Checkpoint(new) = &self.form {
            lines.extend(new.explain());
        }
        Ok(lines.join("\n"))
    }
}

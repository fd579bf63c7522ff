//! Designing a new Zarr store, and writing all of it that is no new chunk.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use restride::Order;

use super::chunking;
use super::output::Output;
use super::pyramid::{Halved, add_level};
use super::settings::{Place, Settings};
use crate::boxes::{Shifted, Writer, whole};
use crate::convention::{self, Pyramid};
use crate::dataset::{Dataset, Fate, Planning, Variable, scopes};
use crate::description::{Annotation, Description};
use crate::error::{Error, Result};
use crate::format::zarr::{
    Design, NewArray, Store, check_names, consolidate, needs_version_2, write_group,
};
use crate::format::{Contents, Opened, Outline};
use crate::format_name::Format;
use crate::hint::Setting;
use crate::io::NewFolder;
use crate::progress::Watch;
use crate::sys::Status;
use crate::task::Unmoved;

pub(super) struct NewStore {
    version: u8,
    /// Each with its attributes. There are none if the store is one array.
    groups: BTreeMap<String, Option<String>>,
    /// One for each output.
    pub(super) arrays: Vec<StoreArray>,
    copied: Vec<Copied>,
    /// The source's arrays and dropped groups, whose files are not among its other files. There is
    /// no list if the store has nothing but one array from the source.
    source_arrays: Option<Vec<String>>,
    memory: u64,
    /// The source that the store replaces. Its files may be linked, since they are about to go.
    replaced: Option<PathBuf>,
}

pub(super) struct StoreArray {
    /// Its name in the store.
    pub(super) name: String,
    pub(super) array: NewArray,
    /// The files that it takes over from its sources.
    pub(super) unmoved: Vec<Unmoved>,
    /// If it is made from a finer level, once that has been written.
    pub(super) halved: Option<Arc<Halved>>,
    annotation: Annotation,
}

/// An array whose files are carried over unread.
struct Copied {
    name: String,
    new_name: String,
    changes: Option<Outline>,
}

/// The version of a target in `folder`: that of the group there, or else that of the `source`,
/// whose arrays must not have been taken yet.
pub(super) fn version(settings: &Settings, source: &Opened, folder: Option<&Path>) -> u8 {
    let of_source = || match &source.contents {
        Contents::Nameless(arrays) => arrays.first()?.notes.version,
        // These have no version of their own, and must convert whole without being told one.
        Contents::Named(_) if matches!(source.format, Format::Netcdf | Format::Hdf5) => {
            let names =
                settings.array.clone().map_or_else(|| source.names().ok(), |it| Some(vec![it]))?;
            let mut arrays = names.iter().filter_map(|name| source.named(name).ok());
            arrays
                .any(|it| needs_version_2(it.description.item_type(), it.notes.missing.as_deref()))
                .then_some(2)
        }
        Contents::Named(container) => container.zarr_version(),
    };
    let asked = settings.zarr_version.or(settings.shards.as_ref().map(|_| 3));
    let of_lazy =
        || if let Place::Lazy(it) = &settings.sources[0] { it.zarr_version() } else { None };
    asked.or_else(|| Store::version_in(folder?)).or_else(of_source).or_else(of_lazy).unwrap_or(3)
}

/// Makes the attributes true for a store of this `version`.
pub(super) fn describe(
    settings: &Settings,
    version: u8,
    dataset: &mut Dataset,
    planning: &mut Planning<'_, '_>,
) -> Result<()> {
    let chunks =
        |dataset: &Dataset, level: &Variable| Ok(chunking::cut(settings, dataset, level)?.0);
    let pyramid: Pyramid<'_> = if settings.makes_pyramid { Some(&chunks) } else { None };
    convention::write(dataset, (version, settings.names_image()), pyramid, planning)
}

impl NewStore {
    pub(super) fn new(
        (settings, version): (&Settings, u8),
        mut dataset: Dataset,
        source: &Opened,
        replaced: Option<&Opened>,
    ) -> Result<(Self, Vec<Output>)> {
        chunking::check(settings, &dataset)?;
        let is_group = !dataset.groups.is_empty();
        let files = source.container().filter(|it| is_group && it.has_files());
        let old_version = files.and_then(|it| it.zarr_version());
        let (mut arrays, mut copied, mut made) = (Vec::new(), Vec::new(), Vec::new());
        for number in 0..dataset.variables.len() {
            let variable = &dataset.variables[number];
            let is_asked_for = variable.is_matched
                && (variable.task.is_ok() || settings.spells_out(&variable.name));
            if variable.fate != Fate::Written {
                continue;
            } else if old_version == Some(version) && !variable.is_changed && !is_asked_for {
                copied.push(Copied::new(&dataset, variable));
                continue;
            } else if let Err(error) = &variable.task {
                let advice = old_version.filter(|_| !variable.is_changed && !is_asked_for);
                let carry = |error: Error, it| {
                    error.hint_with(Setting::ZarrVersion, it, "carries it over as it is")
                };
                return Err(variable.advise_dropping(advice.into_iter().fold(error.clone(), carry)));
            }
            arrays.push(StoreArray::new((settings, version, is_group), &mut dataset, number)?);
            made.push(number);
        }
        for first in 0..made.len() {
            let (level, mut finer) = (dataset.variables[made[first]].level.clone(), first);
            for name in level.into_iter().flat_map(|it| it.coarser) {
                let halved =
                    Some(add_level(&mut dataset, made[finer], &arrays[finer].array, name)?);
                let number = dataset.variables.len() - 1;
                finer = made.len();
                arrays.push(StoreArray {
                    halved,
                    ..StoreArray::new((settings, version, true), &mut dataset, number)?
                });
                made.push(number);
            }
        }
        let dropped = dataset.groups.iter().filter(|it| it.1.is_dropped).map(|it| it.0);
        let source_arrays = dataset.variables.iter().map(|it| &it.name).chain(dropped).cloned();
        let is_new_image = dataset.written().any(|it| it.is_level(|it| it.is_new));
        let source_arrays = (is_group && !is_new_image).then(|| source_arrays.collect());
        if let (true, Some(Err(error))) =
            (arrays.is_empty(), dataset.written().map(|it| &it.task).find(|it| it.is_err()))
        {
            return Err(error.clone());
        }
        let kept = std::mem::take(&mut dataset.groups).into_iter().filter(|it| !it.1.is_dropped);
        let mut groups = BTreeMap::from_iter(
            kept.map(|(name, it)| (it.new_name.unwrap_or(name), it.attributes)),
        );
        if is_group {
            let names =
                arrays.iter().map(|it| &*it.name).chain(copied.iter().map(|it| &*it.new_name));
            let (names, inner) = (Vec::from_iter(names), Vec::from_iter(groups.keys().cloned()));
            for parent in names
                .iter()
                .copied()
                .chain(inner.iter().map(|it| &**it))
                .flat_map(|it| scopes(it).skip(1))
            {
                groups.entry(parent.to_owned()).or_default();
            }
            check_names(&names, groups.keys().map(String::as_str))
                .map_err(|it| it.in_file(&source.path))?;
        }
        let variables = dataset
            .variables
            .into_iter()
            .enumerate()
            .filter(|it| made.binary_search(&it.0).is_ok());
        let outputs =
            arrays.iter_mut().zip(variables).map(|(array, (_, variable))| array.output(variable));
        let (outputs, replaced) =
            (outputs.collect::<Result<_>>()?, replaced.map(|it| it.path.clone()));
        Ok((
            Self {
                version,
                groups,
                arrays,
                copied,
                source_arrays,
                memory: settings.memory,
                replaced,
            },
            outputs,
        ))
    }

    pub(super) fn replaces_source(&self) -> bool {
        self.replaced.is_some()
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.arrays.iter().map(|it| &*it.name).chain(self.copied.iter().map(|it| &*it.new_name))
    }

    pub(super) fn results(&self) -> Vec<Description> {
        let named = |StoreArray { name, array, annotation, .. }: &StoreArray| {
            let mut result = array.description().clone();
            result.name = (!name.is_empty()).then(|| name.clone());
            result.meaning = Some(annotation.clone().into());
            result
        };
        self.arrays.iter().map(named).collect()
    }

    /// Starts the store, with a folder for each group and array.
    pub(super) fn begin<'a>(
        &self,
        target: &'a Path,
        old: Option<&'a Status>,
    ) -> Result<NewFolder<'a>> {
        let folder = NewFolder::new(target, old)?;
        let mut nodes = self.groups.keys().map(String::as_str).chain(self.names());
        nodes.try_for_each(|name| folder.claim(name)).map(|()| folder)
    }

    pub(super) fn write_chunks(
        &self,
        folder: &NewFolder<'_>,
        outputs: &mut [Output],
        temp_dir: &Path,
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        for (array, output) in self.arrays.iter().zip(outputs).filter(|it| it.0.halved.is_none()) {
            for (corner, task) in &mut output.pieces {
                array.write(
                    folder,
                    (corner, &whole(task.shape())),
                    temp_dir,
                    watch,
                    |writer, watch| task.run(writer, temp_dir, watch),
                )?;
            }
        }
        Ok(())
    }

    /// Writes the rest: the metadata, what is taken over from the sources, and any coarser levels.
    pub(super) fn finish(
        &self,
        folder: &NewFolder<'_>,
        (outputs, source): (&[Output], &Opened),
        temp_dir: &Path,
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let links = |path: Option<&Path>| path.is_some() && path == self.replaced.as_deref();
        for (stored @ StoreArray { name, array, unmoved, .. }, output) in
            self.arrays.iter().zip(outputs)
        {
            if let Some(halved) = &stored.halved {
                let finer = Store::items_in(&folder.path().join(&halved.finer_name), self.memory)?;
                halved.finer.get_or_init(|| finer);
                let (corner, mut task) = output.pieces[0].clone();
                stored.write(
                    folder,
                    (&corner, &whole(task.shape())),
                    temp_dir,
                    watch,
                    |writer, watch| task.run(writer, temp_dir, watch),
                )?;
            }
            for Unmoved { source, from, to } in unmoved {
                let source = &output.sources[*source];
                let to = Vec::from_iter(
                    to.iter().zip(array.file_shape()).map(|(to, size)| to.start / size),
                );
                array.adopt(
                    source,
                    from,
                    &to,
                    (folder, name),
                    links(source.store_path()),
                    watch,
                )?;
            }
            array.write_metadata(folder, name)?;
        }
        // The root comes last, so that an unfinished folder is no store.
        let write_groups = || {
            self.groups.iter().rev().try_for_each(|(name, attributes)| {
                write_group(folder, name, self.version, attributes.as_deref())
            })
        };
        let Some((container, source_arrays)) = source.container().zip(self.source_arrays.as_ref())
        else {
            return write_groups();
        };
        for Copied { name, new_name, changes } in &self.copied {
            container.copy_array(
                name,
                new_name,
                changes.as_ref(),
                folder,
                links(Some(&source.path)),
                watch,
            )?;
        }
        // A store may hold other files, such as a README or the XML of OME.
        container.copy_other_files(
            &HashSet::from_iter(source_arrays.iter().map(|it| &**it)),
            folder,
            watch,
        )?;
        write_groups()?;
        consolidate(folder, container)
    }
}

impl Copied {
    fn new(dataset: &Dataset, variable: &Variable) -> Self {
        let is_renamed =
            variable.dimensions.iter().any(|&it| dataset.dimensions[it].new_name.is_some());
        let changes = (variable.has_new_attributes || is_renamed).then(|| Outline {
            shape: dataset.shape_of(variable),
            dimension_names: variable
                .notes
                .dimension_names
                .as_ref()
                .map(|_| dataset.final_names(variable, true)),
            attributes: variable.notes.attributes.clone(),
        });
        Self { name: variable.name.clone(), new_name: variable.final_name().to_owned(), changes }
    }
}

impl StoreArray {
    /// The array for the variable of this `number`, in a store that `is_group` or else is just it.
    pub(super) fn new(
        (settings, version, is_group): (&Settings, u8, bool),
        dataset: &mut Dataset,
        number: usize,
    ) -> Result<Self> {
        let variable = &dataset.variables[number];
        // xarray opens a group only if every axis has a name. One of Zarr that has none stays so.
        let has_names = variable.notes.dimension_names.is_some()
            || dataset.names_of(variable).iter().any(Option::is_some)
            || is_group && (variable.notes.version.is_none() || variable.dimensions.is_empty());
        // An image's attributes name its axes, and Zarr 3 repeats that.
        let has_names = has_names
            && (variable.level.is_none()
                || version == 3
                || variable.notes.version == Some(2) && variable.notes.dimension_names.is_some());
        let names = has_names.then(|| dataset.final_names(variable, is_group || version == 2));
        dataset.variables[number].notes.dimension_names = names;
        let (variable, name) = (&dataset.variables[number], dataset.variables[number].final_name());
        let design = || {
            let (task, notes) = (variable.task()?, &variable.notes);
            let own = if notes.version.is_some() {
                task.sources[0].description.order()
            } else {
                Order::C
            };
            let mut array = task.describe(
                Format::Zarr,
                settings.order.filter(|_| variable.is_matched).unwrap_or(own),
            )?;
            let (chunks, shards) = chunking::cut(settings, dataset, variable)?;
            (array.chunks, array.shards) = (Some(chunks), shards.filter(|_| version == 3));
            let method = settings.compression.and_then(|it| it.0);
            let method = method.filter(|_| variable.is_matched || notes.version != Some(version));
            NewArray::new(&Design { version, array: &array, method, notes })
        };
        let array =
            design().map_err(|error| if is_group { variable.blame(error) } else { error })?;
        Ok(Self {
            name: if is_group { name.to_owned() } else { String::new() },
            array,
            unmoved: Vec::new(),
            halved: None,
            annotation: dataset.annotation(variable),
        })
    }

    /// Takes over the files that would come out unchanged, and leaves the rest to be made.
    pub(super) fn output(&mut self, variable: Variable) -> Result<Output> {
        let mut output = Output::new(variable)?;
        let task = &output.pieces[0].1;
        let is_fit = |nth: usize| self.array.can_adopt(&task.sources[nth]);
        let (unmoved, rest) = task.unmoved(self.array.file_shape(), is_fit)?;
        self.unmoved = unmoved;
        if !self.unmoved.is_empty() {
            let piece = |part: &Vec<Range<usize>>| {
                Ok((part.iter().map(|it| it.start).collect(), task.within(part)?))
            };
            output.pieces = rest.iter().map(piece).collect::<Result<_>>()?;
        }
        Ok(output)
    }

    pub(super) fn unmoved_files(&self) -> usize {
        self.unmoved.iter().map(|it| it.from.iter().map(Range::len).product::<usize>()).sum()
    }

    /// Has `fill` write the box `part` of the piece that starts at `corner`.
    pub(super) fn write(
        &self,
        folder: &NewFolder<'_>,
        (corner, part): (&[usize], &[Range<usize>]),
        temp_dir: &Path,
        watch: &mut Watch<'_>,
        fill: impl FnOnce(Writer<'_>, &mut Watch<'_>) -> Result<()>,
    ) -> Result<()> {
        let part = Shifted::moved(part, corner);
        self.array.write_chunks((folder, &self.name), &part, temp_dir, watch, |writer, watch| {
            match writer {
                Writer::Chunks(sink) => fill(Writer::Chunks(&Shifted { sink, corner }), watch),
                _ => unreachable!("a store is written in chunks"),
            }
        })
    }
}

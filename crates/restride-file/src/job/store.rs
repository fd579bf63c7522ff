//! Designing a new Zarr store: its groups, and the chunks and dimension names of its arrays.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use super::settings::Settings;
use super::task::Task;
use crate::boxes::{Fill, whole};
use crate::error::{Error, Result, ensure, fault};
use crate::format::zarr::{Design, NewArray, Store, check_names, consolidate, write_group};
use crate::format::{Contents, Opened};
use crate::format_name::Format;
use crate::io::NewFolder;
use crate::progress::Watch;
use crate::text::{quote, tuple};

/// Large enough that the cost of a file does not show, and small enough to look at one place quickly.
const USUAL_CHUNK_BYTES: usize = 4 << 20;

pub(super) struct NewStore {
    version: u8,
    /// Each with its attributes. There are none if the store is one array.
    groups: BTreeMap<String, Option<String>>,
    /// One for each task, with its name in the store.
    pub(super) arrays: Vec<(String, NewArray)>,
    copied: Vec<String>,
}

impl NewStore {
    pub(super) fn new(
        (settings, version): (&Settings, u8),
        source: &Opened,
        tasks: &mut [Task],
        copied: Vec<String>,
    ) -> Result<Self> {
        let mut groups = BTreeMap::new();
        let container = source.container().filter(|_| !settings.each.is_empty());
        if let Some(container) = container {
            groups.extend(container.groups()?);
            let names = tasks.iter().flat_map(|task| &task.name).chain(&copied);
            let names: Vec<_> = names.map(String::as_str).collect();
            let parents =
                names.iter().flat_map(|name| name.match_indices('/').map(|(at, _)| &name[..at]));
            for parent in parents.chain([""]) {
                groups.entry(parent.to_owned()).or_default();
            }
            check_names(&names, groups.keys().map(String::as_str))
                .map_err(|it| it.in_file(&source.path))?;
        }
        let is_group = container.is_some();
        name_dimensions(tasks, &copied, source, is_group || version == 2, is_group);
        for (noun, sizes) in [("chunks", &settings.chunks), ("shards", &settings.shards)] {
            let mut changed = tasks.iter().filter(|task| !task.is_carried);
            let Some(sizes) = sizes.as_ref().filter(|sizes| !changed.any(|task| fits(sizes, task)))
            else {
                continue;
            };
            let shape = tasks.iter().find(|task| !task.is_carried).map_or(&[][..], Task::shape);
            return Err(fault!(
                Format,
                "{noun} of {} do not fit shape {}",
                tuple(sizes),
                tuple(shape)
            ));
        }
        let named = |task: &Task| {
            let name = task.name.clone().filter(|_| is_group).unwrap_or_default();
            let blame = |error: Error| {
                if is_group { error.within(format_args!("array {}", quote(&name))) } else { error }
            };
            new_array((settings, version), task).map_err(blame).map(|array| (name, array))
        };
        Ok(Self {
            version,
            groups,
            arrays: tasks.iter().map(named).collect::<Result<_>>()?,
            copied,
        })
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.arrays.iter().map(|(name, _)| name).chain(&self.copied).map(String::as_str)
    }

    pub(super) fn write_chunks(
        &self,
        folder: &NewFolder<'_>,
        temp_dir: &Path,
        fill: Fill<'_>,
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        self.arrays.iter().enumerate().try_for_each(|(number, (name, array))| {
            let all = whole(array.description().shape());
            array.write_chunks((folder, name), &all, temp_dir, watch, |writer, watch| {
                fill(number, writer, watch)
            })
        })
    }

    /// Writes all that is not a new chunk: the metadata, and what is copied from the source.
    pub(super) fn finish(
        &self,
        folder: &NewFolder<'_>,
        source: &Opened,
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        self.arrays.iter().try_for_each(|(name, array)| array.write_metadata(folder, name))?;
        if let Some(container) = source.container() {
            self.copied.iter().try_for_each(|name| {
                container.copy_array(name, name, None, folder, false, watch)
            })?;
            if !self.groups.is_empty() {
                // A store may hold other files, such as a README or the XML of OME.
                container.copy_other_files(&self.names().collect(), folder, watch)?;
            }
        }
        // The root comes last, so that an unfinished folder is no store.
        let mut groups = self.groups.iter().rev();
        groups.try_for_each(|(name, attributes)| {
            write_group(folder, name, self.version, attributes.as_deref())
        })?;
        let summarised =
            source.container().filter(|it| !self.groups.is_empty() && it.is_consolidated());
        summarised.map_or(Ok(()), |container| consolidate(folder, container))
    }
}

/// The version of a target in `folder`: that of the group there, or else that of the `source`,
/// whose arrays must not have been taken yet.
pub(super) fn version(settings: &Settings, source: &Opened, folder: Option<&Path>) -> u8 {
    let of_source = || match &source.contents {
        Contents::Nameless(arrays) => arrays.first()?.notes.version,
        Contents::Named(container) => container.zarr_version(),
    };
    let asked = settings.zarr_version.or(settings.shards.as_ref().map(|_| 3));
    asked.or_else(|| Store::version_in(folder?)).or_else(of_source).unwrap_or(3)
}

fn fits(sizes: &[isize], task: &Task) -> bool {
    sizes.len() == task.shape().len() || sizes.len() == 1
}

/// The array that `task` fills.
pub(super) fn new_array((settings, version): (&Settings, u8), task: &Task) -> Result<NewArray> {
    // Among several arrays, those of another rank keep their chunks.
    let asked = |sizes: &Option<Vec<isize>>| {
        let sizes = sizes.as_ref().filter(|sizes| !task.is_carried && fits(sizes, task));
        sizes.map(|sizes| resolve(sizes, task.shape())).transpose()
    };
    let order = if task.is_carried { restride::Order::C } else { settings.order };
    let mut array = task.describe(Format::Zarr, order)?;
    let most = USUAL_CHUNK_BYTES.min(settings.memory as usize / 32) / task.item_type.size().max(1);
    let (chunks, shards) = cut(task, asked(&settings.chunks)?, asked(&settings.shards)?, most);
    (array.chunks, array.shards) = (Some(chunks), shards.filter(|_| version == 3));
    let method = settings.compression.and_then(|it| it.0);
    NewArray::new(&Design { version, array: &array, method, notes: &task.notes })
}

/// Sizes for each axis, where `None` is the whole axis. One size stands for all.
fn resolve(sizes: &[isize], shape: &[usize]) -> Result<Vec<Option<usize>>> {
    let size = |&size: &isize| {
        ensure!(
            size > 0 || size == -1,
            Argument,
            "a chunk's size is positive, or -1 for a whole axis, not {size}"
        );
        Ok(usize::try_from(size).ok())
    };
    sizes.iter().cycle().take(shape.len()).map(size).collect()
}

/// The shapes of chunks and shards. Those that are not asked for follow the source's, or else a
/// chunk is a box of at most `most` items that is about as long on each axis.
fn cut(
    task: &Task,
    chunks: Option<Vec<Option<usize>>>,
    shards: Option<Vec<Option<usize>>>,
    most: usize,
) -> (Vec<usize>, Option<Vec<usize>>) {
    let whole: Vec<_> = task.shape().iter().map(|&size| size.max(1)).collect();
    let or_whole = |sizes: &[Option<usize>]| -> Vec<_> {
        sizes.iter().zip(&whole).map(|(it, all)| it.unwrap_or(*all)).collect()
    };
    let source = &task.sources[0].description;
    let followed = |sizes: Option<&[usize]>| -> Option<Vec<usize>> {
        let sizes =
            sizes.filter(|sizes| (0..sizes.len()).all(|axis| task.axes.contains(&Some(axis))))?;
        Some(task.axes.iter().map(|axis| axis.map_or(1, |axis| sizes[axis])).collect())
    };
    let (chunks, shards) = match (chunks, shards, followed(source.chunks())) {
        (Some(chunks), shards, _) => (or_whole(&chunks), shards),
        (None, None, Some(chunks)) => match followed(source.shards()) {
            Some(shards) => return (chunks, Some(shards)),
            None if task.shape() == source.shape() => (chunks, None),
            None => {
                (chunks.iter().zip(&whole).map(|(chunk, size)| *chunk.min(size)).collect(), None)
            }
        },
        (None, shards, _) => {
            let mut chunks = shards.as_deref().map_or(whole.clone(), or_whole);
            while chunks.iter().fold(1_usize, |items, &size| items.saturating_mul(size))
                > most.max(1)
            {
                let longest = (0..chunks.len()).rev().max_by_key(|&axis| chunks[axis]).unwrap_or(0);
                let size = chunks[longest];
                chunks[longest] = match shards.as_ref().and_then(|shards| shards[longest]) {
                    Some(_) => (2..=size.isqrt())
                        .find(|&it| size.is_multiple_of(it))
                        .map_or(1, |it| size / it),
                    None => size.div_ceil(2),
                };
            }
            (chunks, shards)
        }
    };
    let shard = |(axis, size): (usize, Option<usize>)| {
        size.unwrap_or(whole[axis].next_multiple_of(chunks[axis]))
    };
    let shards = shards.map(|shards| shards.into_iter().enumerate().map(shard).collect());
    (chunks, shards)
}

/// Moves each name to where its axis went. xarray opens a group only if every axis has a name, and
/// every name has one size, so an axis that lacks one, or no longer fits it, gets a new one.
pub(super) fn name_dimensions(
    tasks: &mut [Task],
    copied: &[String],
    source: &Opened,
    names_all: bool,
    is_group: bool,
) {
    let group_of = |name: &str| name.rsplit_once('/').map_or("", |(group, _)| group).to_owned();
    let mut sizes = HashMap::new();
    for array in copied.iter().filter_map(|name| source.named(name).ok()) {
        let group = group_of(array.description.name().unwrap_or_default());
        let names = array.notes.dimension_names.into_iter().flatten();
        sizes.extend(
            names.zip(array.description.shape()).map(|(name, &size)| ((group.clone(), name), size)),
        );
    }
    // The dimensions of the arrays that do not change.
    let mut fixed: HashSet<_> = sizes.keys().cloned().collect();
    let mut in_order: Vec<_> = tasks.iter_mut().collect();
    in_order.sort_by_key(|task| !task.is_carried);
    for task in in_order {
        let (old, group) =
            (task.notes.dimension_names.take(), group_of(task.name.as_deref().unwrap_or_default()));
        if old.is_none() && !(is_group && (task.notes.version.is_none() || task.shape().is_empty()))
        {
            continue;
        }
        let name = |(axis, &size): (usize, &usize)| match task.axes[axis]
            .zip(old.as_ref())
            .and_then(|(axis, old)| old[axis].clone())
        {
            Some(name)
                if *sizes.entry((group.clone(), Some(name.clone()))).or_insert(size) == size =>
            {
                Some(name)
            }
            Some(name) => Some(format!("{name}_{size}")),
            None => names_all.then(|| format!("dim_{axis}_{size}")),
        };
        let names: Vec<_> = task.shape().iter().enumerate().map(name).collect();
        for (axis, name) in names.iter().enumerate().filter(|(_, name)| name.is_some()) {
            let key = (group.clone(), name.clone());
            if task.is_carried {
                fixed.insert(key);
            } else if fixed.contains(&key)
                && task.axes[axis].is_some_and(|axis| task.reordered.contains(&axis))
            {
                task.warn(format!(
                    "its order along {} changes, but not that of the arrays which are carried \
                     over, such as its coordinates",
                    quote(name.as_deref().unwrap_or_default())
                ));
            }
        }
        task.notes.dimension_names = Some(names);
    }
}

//! Opening the sources, and choosing their arrays.

use std::path::Path;

use restride::internal::resolve_axis;

use super::meaning::{check_alike, rounds_integers};
use super::settings::{Place, Settings};
use super::task::Task;
use crate::budget::{Budget, PART_BYTES};
use crate::description::Description;
use crate::error::{Error, Result, ensure, fault};
use crate::format::{Array, Opened, Opener, Wanted};
use crate::hint::Setting;
use crate::io::is_standard;
use crate::plan::Join;
use crate::progress::Watch;
use crate::text::{escape, quote, some_of, tuple};

/// With more sources than this, each is open only while it is read.
const MAX_OPEN: usize = 8;

/// A worker has no `budget`, since its caller has paid.
pub(super) fn open(
    settings: &Settings,
    budget: Option<&Budget>,
    temp_dir: &Path,
    will_read: bool,
    watch: &mut Watch<'_>,
) -> Result<Vec<Opened>> {
    if let Some(budget) = budget {
        budget.spend(settings.sources.len().saturating_mul(PART_BYTES), "the list of inputs")?;
    }
    let wanted =
        if settings.each.is_empty() { Wanted::One(settings.array.as_deref()) } else { Wanted::All };
    let opener = Opener {
        budget,
        wanted,
        ignores_rest: settings.ignores_rest,
        raw: settings.raw.as_ref(),
        is_unscaled: settings.is_unscaled,
        temp_dir,
        will_read,
        is_joining: settings.join.is_some(),
        keeps_open: settings.sources.len() <= MAX_OPEN,
        memory: settings.memory,
    };
    let open = |(number, source): (usize, &Place)| match source {
        Place::Path(path) => {
            watch.advance(0)?;
            let opened = opener.open(path, watch)?;
            // Another program may be meant to read the rest of standard input.
            if is_standard(path) { Ok(opened) } else { opened.check_is_whole().map(|()| opened) }
        }
        Place::Foreign(foreign) => {
            let array = foreign.array(settings.memory as usize)?;
            Ok(Opened::of_one(format!("source {number}").as_ref(), array))
        }
    };
    settings.sources.iter().enumerate().map(open).collect()
}

/// A task for each array to be written, and the names of those that are copied as they are stored.
/// That is done where they are only carried over to a store of the same `zarr_version`.
pub(super) fn tasks(
    settings: &Settings,
    sources: &mut [Opened],
    zarr_version: Option<u8>,
) -> Result<(Vec<Task>, Vec<String>)> {
    let Some(container) = sources[0].container().filter(|_| !settings.each.is_empty()) else {
        let mut arrays: Vec<Array> = Vec::new();
        let first_path = sources[0].path.clone();
        for source in sources {
            for array in source.take(settings.array.as_deref(), settings.join.is_none())? {
                if let (Some(first), Some(join)) = (arrays.first(), settings.join) {
                    check_fit(&array.description, (&first.description, &first_path), join)
                        .and_then(|()| check_alike(&array, first))
                        .map_err(|error| error.in_file(&source.path))?;
                }
                arrays.push(array);
            }
        }
        let mut task = changed(settings, arrays)?;
        task.name = task.name.or_else(|| settings.array.clone());
        return Ok((vec![task], Vec::new()));
    };
    let (source, names) = (&sources[0], sources[0].some_names()?);
    let is_chosen = choose(&settings.each, &names).map_err(|it| it.in_file(&source.path))?;
    let copies = zarr_version.is_some() && zarr_version == container.zarr_version();
    let (mut tasks, mut copied) = (Vec::new(), Vec::new());
    for (name, is_chosen) in names.into_iter().zip(is_chosen) {
        let blame = |error: Error| error.within(format_args!("array {}", quote(&name)));
        if is_chosen {
            tasks.push(changed(settings, vec![source.named(&name)?]).map_err(blame)?);
        } else if copies {
            copied.push(name);
        } else {
            let advise =
                |error: Error| match container.zarr_version().filter(|_| zarr_version.is_some()) {
                    Some(version) => {
                        error.hint_with(Setting::ZarrVersion, version, "carries it over as it is")
                    }
                    None => error,
                };
            tasks.push(carried(source.named(&name).map_err(advise)?).map_err(blame)?);
        }
    }
    warn_of_rounded_integers(&mut tasks);
    Ok((tasks, copied))
}

/// Whether each of the `names` is to be changed. A glob that starts with `!` leaves names out.
fn choose(globs: &[String], names: &[String]) -> Result<Vec<bool>> {
    let (mut taken, mut left_out) = (None, vec![false; names.len()]);
    for whole in globs {
        let excluded = whole.strip_prefix('!').filter(|_| !names.contains(whole));
        let text = excluded.unwrap_or(whole);
        let pattern = glob::Pattern::new(text)
            .map_err(|cause| fault!(Argument, "the glob {}: {}", quote(whole), cause.msg))?;
        let matches = |name: &String| name == text || pattern.matches(name);
        let (text, all) = (quote(text), || some_of(names));
        ensure!(names.iter().any(matches), Format, "no array matches {text}: there are {}", all());
        let marks = match excluded {
            Some(_) => &mut left_out,
            None => taken.get_or_insert_with(|| vec![false; names.len()]),
        };
        marks.iter_mut().zip(names).for_each(|(mark, name)| *mark |= matches(name));
    }
    let is_taken = |nth: usize| taken.as_ref().is_none_or(|taken| taken[nth]);
    let chosen = Vec::from_iter((0..names.len()).map(|nth| is_taken(nth) && !left_out[nth]));
    ensure!(chosen.contains(&true), Format, "the globs that start with ! leave no array to change");
    Ok(chosen)
}

/// A glob that is meant for a model's weights easily takes in its integers too.
fn warn_of_rounded_integers(tasks: &mut [Task]) {
    let old_type = |task: &Task| task.sources[0].description.item_type().clone();
    let has_floats = |task: &Task| old_type(task).scalar().is_some_and(|it| it.is_float());
    if tasks.iter().any(|task| !task.is_carried && has_floats(task)) {
        for task in tasks.iter_mut().filter(|it| rounds_integers(&old_type(it), &it.item_type)) {
            let (from, to) = (old_type(task), task.item_type.clone());
            task.warn(format!(
                "{to} cannot hold every {from} exactly: to leave the array as it is, add --each '!{}'",
                escape(task.name.as_deref().unwrap_or_default())
            ));
        }
    }
}

pub(super) fn changed(settings: &Settings, arrays: Vec<Array>) -> Result<Task> {
    let mut task = Task::new(arrays, settings.join)?;
    settings.steps.iter().try_for_each(|step| task.then(step)).map(|()| task)
}

pub(super) fn carried(array: Array) -> Result<Task> {
    let mut task = Task::new(vec![array], None)?;
    task.is_carried = true;
    Ok(task)
}

/// Refuses a part that cannot be joined to the `first`.
fn check_fit(part: &Description, (first, path): (&Description, &Path), join: Join) -> Result<()> {
    let path = || escape(&path.to_string_lossy());
    let (ours, theirs) = (part.item_type(), first.item_type());
    if ours.size() != theirs.size() || ours.swaps(theirs).is_none_or(|words| !words.is_empty()) {
        let (ours, theirs) = (ours.briefly(), theirs.briefly());
        return Err(fault!(ItemType, "its items are {ours}, but those of {} are {theirs}", path())
            .hint(Setting::Astype, "converts it, in a run of its own before the join"));
    }
    let (ours, theirs) = (part.shape(), first.shape());
    let free = match join {
        Join::Stack(_) => None,
        Join::Concatenate(axis) => Some(
            resolve_axis(axis, theirs.len())
                .map_err(|error| Error::during("concatenate", error))?,
        ),
    };
    let is_same = |axis: usize| Some(axis) == free || ours[axis] == theirs[axis];
    ensure!(
        ours.len() == theirs.len() && (0..ours.len()).all(is_same),
        Format,
        "its shape is {}, but that of {} is {}{}",
        tuple(ours),
        path(),
        tuple(theirs),
        free.map_or(String::new(), |axis| format!(", and only axis {axis} may differ"))
    );
    Ok(())
}

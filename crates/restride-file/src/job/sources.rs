//! Opening the sources, and making one dataset of them with every step applied.

use std::path::Path;

use super::settings::{Place, Settings};
use super::{objects, outer};
use crate::budget::{Budget, PART_BYTES};
use crate::convention::{self, AFFINE, Placing};
use crate::dataset::{Dataset, IMAGE, Inputs, Joining, Planning, Rule};
use crate::error::{Result, ensure};
use crate::format::{Opened, Opener, Wanted};
use crate::format_name::Format;
use crate::lazy::{Asked, LazySource};
use crate::progress::Watch;
use crate::step::Axis;

/// With more sources than this, each is open only while it is read.
const MAX_OPEN: usize = 8;

/// One for each source, and then the other files that lazy arrays read. A worker has no `budget`, since its caller has paid.
pub(super) fn open(
    (settings, target): (&Settings, Option<Format>),
    budget: Option<&Budget>,
    temp_dir: &Path,
    will_read: bool,
    watch: &mut Watch<'_>,
) -> Result<Vec<Opened>> {
    if let Some(budget) = budget {
        budget.spend(settings.sources.len().saturating_mul(PART_BYTES), "the list of inputs")?;
    }
    let opener = Opener {
        budget,
        target,
        wanted: settings.array.as_deref().map_or(Wanted::All, |name| Wanted::One(Some(name))),
        ignores_rest: settings.ignores_rest,
        raw: settings.raw.as_ref(),
        is_unscaled: settings.is_unscaled,
        temp_dir,
        will_read,
        is_joining: settings.join.is_some(),
        is_channel: matches!(&settings.join, Some(Joining::Stack(Axis::Name(it))) if it == "c"),
        keeps_open: settings.sources.len() <= MAX_OPEN,
        memory: settings.memory,
    };
    let mut others = Vec::new();
    let open = |(number, source): (usize, &Place)| match source {
        Place::Path(path) => {
            watch.advance(0)?;
            let mut opened = opener.open(path, watch)?;
            outer::add_coordinates(
                &mut opened,
                settings.target.paths().pop().map(|it| &**it),
                opener,
            )?;
            Ok(opened)
        }
        Place::Objects(objects) => {
            objects.open(format!("source {number}").as_ref(), settings.memory as usize, budget)
        }
        Place::Lazy(arrays) => {
            let mut all = arrays.opened(target, watch)?;
            others.extend(all.drain(1..));
            Ok(all.remove(0))
        }
        Place::Foreign(_) => unreachable!("only a target is one"),
    };
    let mut all = settings.sources.iter().enumerate().map(open).collect::<Result<Vec<_>>>()?;
    all.append(&mut others);
    Ok(all)
}

/// The one array that an executor's worker is to make.
pub(super) struct Focus<'a> {
    pub(super) name: &'a str,
    /// Whether it has nothing to do with the other arrays, which then need not be opened.
    pub(super) is_independent: bool,
    pub(super) findings: &'a [bool],
}

/// The result, but for its attributes. It has groups only if it is more than one array by itself.
pub(super) fn dataset(
    settings: &Settings,
    sources: &mut [Opened],
    focus: Option<&Focus<'_>>,
    planning: &mut Planning<'_, '_>,
) -> Result<Dataset> {
    let (rules, mut inputs) = (settings.rules()?, None::<Inputs>);
    let has_globs = rules.iter().any(|rule| !rule.globs.is_empty());
    let changes_items = settings.join.is_some() || rules.iter().any(|rule| !rule.steps.is_empty());
    let keeps_grid =
        planning.keeps_packing && (!planning.keeps_attributes || settings.names_image());
    let drops_position = settings.choice.drop.iter().any(|it| it == AFFINE);
    let placing =
        Placing { takes_first: false, needs_labels: changes_items || keeps_grid, drops_position };
    let has_names = match &settings.sources[0] {
        Place::Lazy(arrays) => matches!(**arrays, LazySource::Several(_)),
        _ => sources[0].container().is_some(),
    };
    let coordinates: usize = sources.iter().map(Opened::coordinate_count).sum();
    if coordinates > 0 && !planning.is_worker {
        planning.budget.spend(coordinates * PART_BYTES, "the coordinates of the inputs")?;
    }
    let is_one_array = only_array(&settings.sources[0]).is_some();
    ensure!(
        has_names
            || coordinates > 0
            || matches!(settings.sources[0], Place::Lazy(_))
            || settings.choice.keep.is_empty()
                && settings.choice.drop.iter().all(|it| it == AFFINE),
        Format,
        "there are no arrays to keep or to drop, since the source is one array with no name"
    );
    // A glob need match in only one input. A worker may not see the arrays that it is for.
    let globs = settings.choice.keep.iter().chain(&settings.choice.drop);
    let globs = Vec::from_iter(globs.filter(|_| focus.is_none()));
    let (mut outcomes, mut dataset) = (vec![None; globs.len()], None);
    for (source, place) in sources.iter_mut().zip(&settings.sources) {
        let only = only_array(place).or(settings.array.as_deref());
        let mut add = |mut next: Dataset, takes_first: bool, planning: &mut Planning<'_, '_>| {
            planning.watch.advance(0)?;
            let is_scan = if let Place::Lazy(_) = place {
                drops_position
            } else {
                convention::read(&mut next, planning.keeps_attributes || !settings.is_unscaled);
                convention::read_places(&mut next, Placing { takes_first, ..placing }, planning)?
            };
            for (glob, outcome) in globs.iter().zip(&mut outcomes) {
                if outcome.as_ref().is_none_or(Result::is_err) {
                    *outcome = Some(if is_scan && *glob == AFFINE {
                        Ok(())
                    } else {
                        next.check_glob(glob)
                    });
                }
            }
            next.choose(&settings.choice)?;
            if takes_first {
                next.take_out(0)?;
            }
            if changes_items {
                let alone = next.groups.is_empty().then_some(0);
                next.join_letters(alone, planning)?;
            }
            match (&mut inputs, &settings.join) {
                (Some(inputs), _) => inputs.add(next)?,
                (None, Some(_)) => inputs = Some(Inputs::new(next)),
                (None, None) => dataset = Some(next),
            }
            Result::<()>::Ok(())
        };
        if let Place::Lazy(arrays) = place {
            let asked = Asked { dims: &settings.dims, keeps_grid, drops_position };
            let mut next = arrays.dataset(settings.array.as_deref(), asked, planning)?;
            next.take_as_given();
            if settings.join.is_some() {
                next.check_is_in_place()?;
            }
            let takes_first = next.groups.is_empty();
            add(next, takes_first, planning)?;
            continue;
        }
        if let Some(arrays) = source.take_lone(settings.array.as_deref())? {
            for array in arrays {
                // Coordinates are written only where attributes can say what they are.
                let is_group = planning.keeps_attributes && !array.coordinates.is_empty();
                let name = if is_group { settings.array.as_deref().unwrap_or(IMAGE) } else { "" };
                let next = Dataset::of_one(&source.path, (name, array), &settings.dims, planning)?;
                add(next, !is_group, planning)?;
            }
            continue;
        }
        let independent = focus.filter(|it| it.is_independent).map(|it| it.name);
        let around = only.or(independent.filter(|name| !name.is_empty()));
        let needs_groups = keeps_grid || only.is_some_and(|it| convention::is_in_image(source, it));
        let mut next =
            Dataset::of_several(source, (around, needs_groups), &settings.dims, planning)?;
        // The only array of a file is taken by itself, unless it would lose its place in a dataset.
        let is_bare = matches!(source.format.of_files(), Format::Npz | Format::Safetensors)
            || !next.variables[0].is_labelled && next.groups.values().all(|it| it.is_empty());
        if next.variables.len() == 1 && is_bare && !has_globs {
            next.groups.clear();
        }
        add(next, only.is_some(), planning)?;
    }
    outcomes.into_iter().flatten().collect::<Result<()>>()?;
    let mut dataset = match inputs.zip(settings.join.as_ref()) {
        Some((inputs, joining)) => inputs.join(joining, planning)?,
        None => dataset.expect("there is a source, which is one dataset unless it is joined"),
    };
    if let Some(focus) = focus {
        let number = if focus.name.is_empty() { Some(0) } else { dataset.number(focus.name) };
        number.iter().for_each(|&it| dataset.variables[it].told.extend(focus.findings));
    }
    if keeps_grid {
        dataset.measure_source(planning)?;
    }
    for mut rule in rules {
        if !has_names || is_one_array {
            rule = Rule { globs: Vec::new(), ..rule };
        }
        dataset.apply(&rule, planning)?;
    }
    settings.spacings.iter().try_for_each(|(name, spacing)| dataset.set_spacing(name, spacing))?;
    dataset.rename(&settings.renames, focus.is_none())?;
    dataset.split_letters(planning)?;
    if !planning.keeps_attributes {
        dataset.shed_meaning(planning)?;
        objects::guard_gaps(settings, &mut dataset, planning)?;
    }
    Ok(dataset)
}

/// The name of the array that a source stands for, if its others only label that.
fn only_array(source: &Place) -> Option<&str> {
    if let Place::Objects(objects) = source { objects.only() } else { None }
}

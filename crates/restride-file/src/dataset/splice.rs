//! Joining strands. Their axes go together by place, as a lazy array's shape says they do.

use restride::{Astype, Dtype};

use super::agreement::{Claim, Witnesses};
use super::history::{Event, History};
use super::join::first_to_differ;
use super::measure::check_grids;
use super::model::Dimension;
use super::planning::Planning;
use super::reconcile::{check_kinds, reconcile};
use super::spacing::IndexMap;
use super::strand::Strand;
use super::variable::{Fate, Variable};
use crate::error::{Error, ErrorKind, Result, fault};
use crate::item_type::ItemType;
use crate::plan::Join;
use crate::task::Task;
use crate::text::quote;

impl Strand {
    /// Joins `parts` whose values are of `dtype`, along an `axis` that may be new.
    pub(crate) fn join(
        mut parts: Vec<Self>,
        (axis, is_new): (usize, bool),
        dtype: Dtype,
        planning: &mut Planning<'_, '_>,
    ) -> Result<Self> {
        // The result means what the first part does that means anything.
        let lead = parts.iter().position(|it| it.array().notes.can_have_attributes()).unwrap_or(0);
        if planning.keeps_packing {
            let joined = (!is_new).then_some(axis);
            check_dimensions(&parts, joined, planning)?;
            let untrue = check_coordinates(&parts, lead, joined, planning)?;
            parts[lead].array_mut().meaning.coordinates.retain(|it| !untrue.contains(it));
        } else {
            parts.iter_mut().try_for_each(|part| part.decode(planning))?;
        }
        let item_type = parts[lead].array().task()?.item_type.clone();
        parts.iter_mut().for_each(|part| part.call_items(&item_type));
        let is_unscaled = parts.iter().any(|it| it.is_unscaled);
        let mut arrays = Vec::from_iter(parts.iter().map(|it| it.array().clone()));
        if !planning.keeps_packing {
            arrays.iter_mut().for_each(|it| it.meaning.position = None);
            // Heat and wind may well be two channels of an array that claims to be neither.
            if check_kinds(&arrays).is_err() {
                arrays.iter_mut().for_each(Variable::forget_kind);
            }
        }
        let join =
            if is_new { Join::Stack(axis as isize) } else { Join::Concatenate(axis as isize) };
        let was_unscaled = std::mem::replace(&mut planning.is_unscaled, is_unscaled);
        let array = joined(arrays, lead, join, planning);
        planning.is_unscaled = was_unscaled;
        let mut array = array.map_err(|(nth, error)| parts[nth].blame(nth, error))?;
        // Dates that were counted anew may have taken a wider type.
        if !planning.keeps_packing && array.task()?.dtype() != dtype {
            array.astype(&ItemType::of_dtype(dtype)?, Astype::new(dtype), planning)?;
        }
        let mut whole = if is_new {
            let mut whole = parts.swap_remove(lead);
            array.dimensions.insert(axis, whole.dataset.add_dimension(parts.len() + 1));
            whole
        } else {
            concatenated(parts, lead, axis, planning)
        };
        (*whole.array_mut(), whole.is_unscaled) = (array, is_unscaled);
        Ok(whole)
    }

    fn blame(&self, nth: usize, error: Error) -> Error {
        let error = self.array().blame(error).within(format_args!("part {nth} of a join"));
        if self.dataset.path.as_os_str().is_empty() {
            error
        } else {
            error.in_file(&self.dataset.path)
        }
    }

    fn dimension(&self, axis: usize) -> &Dimension {
        &self.dataset.dimensions[self.array().dimensions[axis]]
    }
}

impl Variable {
    fn forget_kind(&mut self) {
        let meaning = &mut self.meaning;
        (meaning.units, meaning.calendar, meaning.categories, meaning.codes) = Default::default();
    }
}

/// Refuses parts whose axes are other dimensions, or hold other places along one.
fn check_dimensions(
    parts: &[Strand],
    joined: Option<usize>,
    planning: &mut Planning<'_, '_>,
) -> Result<()> {
    for axis in 0..parts[0].array().dimensions.len() {
        let mut witnesses = Witnesses::default();
        let name_in = |nth: usize| parts[nth].dimension(axis).name.as_deref().map(quote);
        let mut named = (0..parts.len()).filter_map(|nth| Some((nth, name_in(nth)?))).peekable();
        let Some((first, usual)) = named.peek().cloned() else { continue };
        for (nth, name) in named {
            let claim = Claim(&parts[nth], parts[nth].array().dimensions[axis]);
            let cause = if name != usual {
                format!("its axis {axis} is {name}, but {usual} in part {first}")
            } else if Some(axis) != joined
                && let Some(other) = witnesses.hear((nth, claim), planning)?
            {
                format!("it has other places along {name} than part {other}")
            } else {
                continue;
            };
            return Err(parts[nth].blame(nth, fault!(Format, "{cause}")));
        }
    }
    Ok(())
}

/// Refuses parts that differ in a coordinate which is not joined. It returns those that are single
/// values, such as the time of each snapshot, and merely do not label the result.
fn check_coordinates(
    parts: &[Strand],
    lead: usize,
    joined: Option<usize>,
    planning: &mut Planning<'_, '_>,
) -> Result<Vec<String>> {
    let (dataset, array, mut untrue) = (&parts[lead].dataset, parts[lead].array(), Vec::new());
    let along = joined.map(|axis| array.dimensions[axis]);
    for name in array.meaning.coordinates.iter().chain(&array.meaning.companions) {
        let own = |nth: usize| {
            let label = &parts[nth].dataset.variables[parts[nth].dataset.number(name)?];
            label.task.is_ok().then_some((nth, label))
        };
        let is_apart = |(_, it): &(_, &Variable)| {
            along.is_none_or(|along| !it.dimensions.contains(&along)) && !dataset.is_index(it)
        };
        let Some((_, label)) = own(lead).filter(is_apart) else { continue };
        let is_itself = |&(nth, it): &(usize, &Variable)| {
            parts[nth].file.is_some()
                && parts[nth].file == parts[lead].file
                && !it.is_changed
                && !label.is_changed
        };
        let others =
            (0..parts.len()).filter(|&it| it != lead).filter_map(own).filter(|it| !is_itself(it));
        let (numbers, mut all): (Vec<_>, Vec<_>) =
            [(lead, label)].into_iter().chain(others).map(|(nth, it)| (nth, it.clone())).unzip();
        match first_to_differ(&mut all, planning) {
            Ok(()) => {}
            Err((_, error)) if error.kind() != ErrorKind::Format => return Err(error),
            Err(_) if label.dimensions.is_empty() && !array.meaning.companions.contains(name) => {
                untrue.push(name.clone());
            }
            Err((nth, error)) => {
                return Err(parts[numbers[nth]].blame(numbers[nth], label.blame(error)));
            }
        }
    }
    Ok(untrue)
}

/// The variable that `parts[lead]` becomes. An error comes with the number of the part at fault.
fn joined(
    mut parts: Vec<Variable>,
    lead: usize,
    join: Join,
    planning: &mut Planning<'_, '_>,
) -> Result<Variable, (usize, Error)> {
    parts.swap(0, lead);
    let place = |nth: usize| {
        if nth == 0 {
            lead
        } else if nth == lead {
            0
        } else {
            nth
        }
    };
    reconcile(&mut parts, planning).map_err(|(nth, error)| (place(nth), error))?;
    let mut whole = parts[0].clone();
    parts.swap(0, lead);
    whole.notes.is_text_of_any_length |= parts.iter().any(|it| it.notes.is_text_of_any_length);
    (whole.is_changed, whole.is_rearranged) = (true, true);
    let tasks = parts.into_iter().map(|it| it.task).collect::<Result<_>>();
    whole.task = Ok(tasks.and_then(|tasks| Task::join(tasks, join)).map_err(|it| (lead, it))?);
    Ok(whole)
}

/// The lead with its dimension at `axis`, and the coordinates along that, running on through all parts.
fn concatenated(
    mut parts: Vec<Strand>,
    lead: usize,
    axis: usize,
    planning: &mut Planning<'_, '_>,
) -> Strand {
    let along = parts[lead].array().dimensions[axis];
    let mut labels = Vec::new();
    for (number, label) in parts[lead].dataset.variables.iter().enumerate().skip(1) {
        let place = label.dimensions.iter().position(|&it| it == along);
        let Some(place) = place.filter(|_| label.fate != Fate::Dropped) else { continue };
        let own = |part: &Strand| {
            let own = part.dataset.number(&label.name).map(|it| &part.dataset.variables[it]);
            let fits =
                |it: &&Variable| it.dimensions.get(place) == part.array().dimensions.get(axis);
            let lacks =
                || fault!(Format, "not every part has the coordinate {}", quote(&label.name));
            own.filter(fits).cloned().ok_or_else(lacks)
        };
        // A coordinate that cannot follow is no fault until it is needed.
        let whole = parts.iter().map(own).collect::<Result<Vec<_>>>().and_then(|all| {
            let whole = joined(all.clone(), lead, Join::Concatenate(place as isize), planning);
            check_grids(&all).and(whole).map_err(|it| it.1)
        });
        labels.push((number, whole));
    }
    let map = common_map(&parts, lead, axis);
    let history = |part: &mut Strand| {
        let number = part.array().dimensions[axis];
        let dimension = &mut part.dataset.dimensions[number];
        (dimension.size, std::mem::take(&mut dimension.history))
    };
    let histories = Vec::from_iter(parts.iter_mut().map(history));
    let mut whole = parts.swap_remove(lead);
    let dimension = &mut whole.dataset.dimensions[along];
    (dimension.size, dimension.map) = (histories.iter().map(|it| it.0).sum(), map);
    (dimension.is_changed, dimension.source_grid) = (true, None);
    dimension.history =
        History { source: histories[lead].1.source, events: vec![Event::Joined(histories)] };
    for (number, label) in labels {
        match label {
            Ok(label) => whole.dataset.variables[number] = label,
            Err(error) => whole.dataset.variables[number].task = Err(error),
        }
    }
    whole
}

/// Where the joined indices lie among those of the lead's source, if they lie evenly.
fn common_map(parts: &[Strand], lead: usize, axis: usize) -> Option<IndexMap> {
    let (first, mut count) = (parts[0].dimension(axis).map.filter(|_| lead == 0)?, 0.0);
    let (array, source) = (parts[0].array(), parts[0].dimension(axis).history.source);
    // Only the step in time is kept of a scan, so its runs may each have lost some volumes.
    let is_time = array
        .meaning
        .position
        .as_ref()
        .is_some_and(|position| position.steps.iter().any(|it| it.0 == array.dimensions[axis]));
    for dimension in parts.iter().map(|it| it.dimension(axis)) {
        let map = dimension.map.filter(|it| it.step == first.step)?;
        // As in a join of files, one that is whole just follows.
        let follows = is_time || !dimension.is_changed && dimension.history.source != source;
        (follows || map.origin == first.origin + count * first.step).then_some(())?;
        count += dimension.size as f64;
    }
    Some(first)
}

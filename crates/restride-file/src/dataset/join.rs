//! Joining datasets: arrays by their names, and axes by theirs.

use std::collections::BTreeSet;
use std::path::PathBuf;

use restride::internal::{AstypeExt, Care, resolve_axis};
use restride::{Astype, Operation};

use super::measure::check_grids;
use super::model::{Dataset, base_name};
use super::planning::Planning;
use super::reconcile::{Outcome, reconcile};
use super::variable::{Fate, Variable};
use crate::error::{Error, Result, fault};
use crate::hint::Setting;
use crate::plan::Join;
use crate::step::Axis;
use crate::task::Task;
use crate::text::{escape, quote, some_of, tuple};

#[derive(Clone, Debug)]
pub(crate) enum Joining {
    /// Along a new axis. One with a name comes first.
    Stack(Axis),
    Concatenate(Axis),
}

/// The first input, and each of its variables as every input has it.
pub(crate) struct Inputs {
    first: Dataset,
    paths: Vec<PathBuf>,
    parts: Vec<Vec<Variable>>,
}

impl Inputs {
    pub(crate) fn new(mut first: Dataset) -> Self {
        let part = |variable: &mut Variable| {
            if variable.fate == Fate::Dropped {
                variable.task =
                    Err(fault!(Format, "{} is left out of the join", quote(&variable.name)));
            }
            vec![variable.without_attributes()]
        };
        let parts = first.variables.iter_mut().map(part).collect();
        Self { paths: vec![first.path.clone()], first, parts }
    }

    /// Keeps only what the join needs of the `next` input, with its axes in the first one's order.
    pub(crate) fn add(&mut self, mut next: Dataset) -> Result<()> {
        let (first, path) = (&mut self.first, next.path.clone());
        let first_path = escape(&first.path.to_string_lossy());
        let only = |it: &Dataset| {
            let mut written =
                (0..it.variables.len()).filter(|&nth| it.variables[nth].fate == Fate::Written);
            written.next().filter(|_| written.next().is_none())
        };
        // An array by itself goes with another, whatever they are called.
        let is_bare = first.groups.is_empty() || next.groups.is_empty();
        let pair = only(first).zip(only(&next)).filter(|_| is_bare);
        let lacks = |it: &Variable, here: &str, there: &str| {
            let error =
                fault!(Format, "the array {} is in {here}, but not in {there}", quote(&it.name));
            Err(it.advise_dropping(error).in_file(&path))
        };
        if let Some(extra) =
            next.written().find(|it| pair.is_none() && first.number(&it.name).is_none())
        {
            return lacks(extra, "this input", &first_path);
        }
        for number in 0..first.variables.len() {
            let ours = &first.variables[number];
            let theirs = match pair {
                _ if ours.fate == Fate::Dropped => continue,
                Some((one, other)) if one == number => Some(other),
                _ => next.number(&ours.name),
            };
            match theirs {
                Some(theirs) => {
                    let axes = aligned(
                        &next.names_of(&next.variables[theirs]),
                        &first.names_of(ours),
                        &first_path,
                    );
                    let mut part = next.variables[theirs].without_attributes();
                    part.permute(&axes.map_err(|error| part.blame(error).in_file(&path))?)?;
                    self.parts[number].push(part);
                }
                None if ours.fate == Fate::Written => {
                    return lacks(ours, &first_path, "this input");
                }
                None => {
                    let error =
                        fault!(Format, "not every input has the coordinate {}", quote(&ours.name));
                    (first.variables[number].fate, first.variables[number].task) =
                        (Fate::Dropped, Err(error));
                }
            }
        }
        self.paths.push(path);
        Ok(())
    }

    pub(crate) fn join(
        self,
        joining: &Joining,
        planning: &mut Planning<'_, '_>,
    ) -> Result<Dataset> {
        let Self { first: mut dataset, paths, parts } = self;
        let data = dataset.data();
        let mut joined = Joined { dataset: &mut dataset, paths: &paths, planning };
        match joining {
            Joining::Stack(axis) => joined.stack(parts, axis, &data)?,
            Joining::Concatenate(axis) => joined.concatenate(parts, axis, &data)?,
        }
        Ok(dataset)
    }
}

/// The order that gives the axes called `ours` the names `theirs`. Axes with no name keep their places.
fn aligned(ours: &[Option<&str>], theirs: &[Option<&str>], first: &str) -> Result<Vec<usize>> {
    let mut axes = Vec::from_iter(0..ours.len());
    let agree = |axes: &[usize]| {
        axes.iter()
            .zip(theirs)
            .all(|(&axis, theirs)| ours[axis].zip(*theirs).is_none_or(|(one, other)| one == other))
    };
    if !agree(&axes) {
        axes.sort_by_key(|&axis| theirs.iter().position(|name| *name == ours[axis]));
        if !agree(&axes) || ours.iter().any(|name| !theirs.contains(name)) {
            let [ours, theirs] = [ours, theirs]
                .map(|all| some_of(&Vec::from_iter(all.iter().map(|it| it.unwrap_or("?")))));
            return Err(fault!(
                Format,
                "its dimensions are {ours}, but in {first} they are {theirs}"
            ));
        }
    }
    Ok(axes)
}

struct Joined<'a, 'p, 'hook> {
    dataset: &'a mut Dataset,
    paths: &'a [PathBuf],
    planning: &'a mut Planning<'p, 'hook>,
}

impl Joined<'_, '_, '_> {
    fn concatenate(&mut self, all: Vec<Vec<Variable>>, axis: &Axis, data: &[usize]) -> Result<()> {
        let dataset = &*self.dataset;
        let scope = if let Axis::Name(_) = axis { &Vec::from_iter(0..all.len()) } else { data };
        let along =
            dataset.resolve(("concatenate", axis), scope, self.planning).map_err(|error| {
                let is_one_value =
                    matches!(axis, Axis::Name(name) if dataset.number(name).is_some());
                if is_one_value { error.hint(Setting::Stack, "makes a new one") } else { error }
            })?;
        // The coordinates come first, since a difference in them is the likeliest fault.
        let mut all = Vec::from_iter(all.into_iter().enumerate());
        all.sort_by_key(|(number, _)| !dataset.variables[*number].is_coordinate);
        for (number, parts) in all {
            let variable = &self.dataset.variables[number];
            let mut axes = (0..variable.dimensions.len())
                .filter(|&it| along.contains(&self.dataset.finest(variable.dimensions[it])));
            match (axes.next(), axes.next()) {
                _ if variable.fate == Fate::Dropped => {}
                (None, _) => self.keep_one(number, parts)?,
                (Some(place), None) if !along.contains(&variable.dimensions[place]) => {
                    let error = fault!(Format, "a coarser level cannot be joined along {axis}");
                    let is_label = variable.is_level(|it| it.is_categorical);
                    let all = if is_label { "*labels/*" } else { "[1-9]*" };
                    return Err(variable.blame(error).hint_with(
                        Setting::Drop,
                        format_args!("'{all}'"),
                        "leaves such arrays out",
                    ));
                }
                (Some(place), None) => self.join(number, parts, place, false)?,
                _ => {
                    return Err(variable
                        .advise_dropping(variable.blame(fault!(Format, "it has {axis} twice"))));
                }
            }
        }
        Ok(())
    }

    fn stack(&mut self, all: Vec<Vec<Variable>>, axis: &Axis, data: &[usize]) -> Result<()> {
        let (name, place) = match axis {
            Axis::Name(name) => (Some(name), 0),
            Axis::Number(number) => (None, *number),
        };
        if name.is_some() && self.dataset.dimensions.iter().any(|it| it.name.as_ref() == name) {
            let error = fault!(Format, "stack: the inputs have a dimension {axis} already");
            return Err(error.hint(Setting::Concatenate, "joins along that"));
        }
        // A coordinate of one value that differs between the inputs labels the new axis.
        let mut labels = BTreeSet::new();
        let companions = self.dataset.variables.iter().flat_map(|it| &it.meaning.companions);
        let companions = BTreeSet::from_iter(companions);
        let is_companion = |variable: &Variable| companions.contains(&variable.name);
        for (number, variable) in self.dataset.variables.iter().enumerate() {
            if variable.dimensions.is_empty()
                && variable.fate != Fate::Dropped
                && !data.contains(&number)
                // Maps in different projections have no grid in common.
                && !(variable.is_coordinate && is_companion(variable))
            {
                let is_index = name.is_some_and(|name| name == base_name(&variable.name));
                if is_index || first_to_differ(&mut all[number].clone(), self.planning).is_err() {
                    let bounds =
                        variable.meaning.bounds.as_ref().and_then(|it| self.dataset.number(it));
                    labels.extend([number].into_iter().chain(bounds));
                }
            }
        }
        let mut shared = None;
        for (number, parts) in all.into_iter().enumerate() {
            let variable = &self.dataset.variables[number];
            let is_data = data.binary_search(&number).is_ok();
            if variable.fate == Fate::Dropped {
                continue;
            } else if !is_data && !labels.contains(&number) {
                self.keep_one(number, parts)?;
                continue;
            }
            let place =
                resolve_axis(if is_data { place } else { 0 }, variable.dimensions.len() + 1)
                    .map_err(|error| variable.blame(Error::during("stack", error)))?;
            let dimension =
                match shared.filter(|_| variable.is_labelled || !is_data || name.is_some()) {
                    Some(dimension) => dimension,
                    None => self.dataset.add_dimension(0),
                };
            if self.dataset.variables[number].is_labelled || !is_data || name.is_some() {
                shared = Some(dimension);
            }
            self.dataset.dimensions[dimension].name = name.cloned();
            self.dataset.variables[number].dimensions.insert(place, dimension);
            self.join(number, parts, place, true)?;
        }
        for number in labels {
            if self.dataset.is_index(&self.dataset.variables[number]) {
                let index = self.dataset.variables[number].name.clone();
                self.dataset.variables[number].is_coordinate = true;
                self.dataset
                    .variables
                    .iter_mut()
                    .for_each(|it| it.meaning.coordinates.retain(|it| *it != index));
            }
        }
        Ok(())
    }

    fn blame(&self, number: usize, (nth, error): (usize, Error)) -> Error {
        let variable = &self.dataset.variables[number];
        let is_alone = variable.fate == Fate::Written && self.dataset.written().nth(1).is_none();
        let error = variable.blame(error).in_file(&self.paths[nth]);
        // Without their index, inputs that do not line up would be joined as if they did.
        if is_alone || self.dataset.is_index(variable) {
            error
        } else {
            variable.advise_dropping(error)
        }
    }

    /// An array that lacks the joined dimension is written once.
    fn keep_one(&mut self, number: usize, mut parts: Vec<Variable>) -> Result<()> {
        if self.planning.is_worker || parts[0].is_incidental {
            return Ok(());
        }
        first_to_differ(&mut parts, self.planning).map_err(|fault| self.blame(number, fault))
    }

    fn join(
        &mut self,
        number: usize,
        mut parts: Vec<Variable>,
        axis: usize,
        is_new: bool,
    ) -> Result<()> {
        let shapes = check_shapes(&parts, (!is_new).then_some(axis));
        if is_new && let Err((nth, error)) = shapes {
            // Dropping the array would be no remedy for the wrong kind of join.
            let error = self.dataset.variables[number].blame(error).in_file(&self.paths[nth]);
            return Err(error.hint(Setting::Concatenate, "joins inputs that differ along one axis"));
        }
        shapes
            .and_then(|()| check_grids(&parts))
            .and_then(|()| reconcile(&mut parts, self.planning))
            .map_err(|fault| self.blame(number, fault))?;
        let Self { dataset, .. } = self;
        let variable = &mut dataset.variables[number];
        (variable.meaning, variable.notes.fill) =
            (parts[0].meaning.clone(), parts[0].notes.fill.take());
        variable.notes.missing = parts[0].notes.missing.take();
        variable.notes.is_text_of_any_length |=
            parts.iter().any(|it| it.notes.is_text_of_any_length);
        (variable.is_changed, variable.is_rearranged) = (true, true);
        let join =
            if is_new { Join::Stack(axis as isize) } else { Join::Concatenate(axis as isize) };
        let task = Task::join(parts.into_iter().map(|it| it.task).collect::<Result<_>>()?, join)?;
        let dimension = &mut dataset.dimensions[variable.dimensions[axis]];
        (dimension.size, dimension.is_changed, variable.task) =
            (task.shape()[axis], true, Ok(task));
        Ok(())
    }
}

fn check_shapes(parts: &[Variable], free: Option<usize>) -> Outcome {
    let theirs = parts[0].task().map_err(|error| (0, error))?.shape();
    parts.iter().enumerate().try_for_each(|(nth, part)| {
        let ours = part.task().map_err(|error| (nth, error))?.shape();
        let is_same = |axis: usize| Some(axis) == free || ours[axis] == theirs[axis];
        if ours.len() == theirs.len() && (0..ours.len()).all(is_same) {
            return Ok(());
        }
        let but = free.map_or(String::new(), |axis| format!(", and only axis {axis} may differ"));
        let [ours, theirs] = [ours, theirs].map(tuple);
        Err((
            nth,
            fault!(Format, "its shape is {ours}, but that of the first input is {theirs}{but}"),
        ))
    })
}

/// Fails with the first of the `parts` whose values are not those of the first.
pub(super) fn first_to_differ(parts: &mut [Variable], planning: &mut Planning<'_, '_>) -> Outcome {
    check_shapes(parts, None)?;
    reconcile(parts, planning)?;
    let mut first = None;
    for (nth, part) in parts.iter().enumerate().filter(|_| parts.len() > 1) {
        let mut digest = || {
            let mut task = part.task()?.clone();
            if let Some(floats) = task.item_type.number().filter(|it| it.is_float()) {
                // All NaNs are one gap, and both zeros one value.
                let care = Care { gap: Some(floats.spare_marker()), ..Care::default() };
                task.then(Operation::Astype(
                    Astype::new(floats.dtype()).bias(0.0).with_care(care),
                ))?;
            }
            task.digest(&mut planning.reading())
        };
        let digest = digest().map_err(|error| (nth, error))?;
        if *first.get_or_insert(digest) != digest {
            let cause = "its values differ from those in the first input, though it is not joined";
            return Err((nth, fault!(Format, "{cause}")));
        }
    }
    Ok(())
}

impl Variable {
    /// A copy that is light enough to keep for each of many inputs.
    fn without_attributes(&mut self) -> Self {
        let attributes = self.notes.attributes.as_mut().map(std::mem::take);
        let copy = Self { declared: Default::default(), ..self.clone() };
        self.notes.attributes = attributes;
        copy
    }
}

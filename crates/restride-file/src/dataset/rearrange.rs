//! Steps that move or mix the axes of the arrays that they are meant for.

use std::collections::{BTreeSet, HashMap};

use restride::internal::resolve_axis;
use restride::{Operation, Pattern};

use super::dimensions::Agreement;
use super::model::Dataset;
use super::planning::Planning;
use super::variable::{Fate, Variable};
use crate::error::{Error, Result, ensure, fault};
use crate::step::Axis;
use crate::task::continued;
use crate::text::{quote, some_of};

const REST: &str = "...";

impl Dataset {
    /// Orders the axes of each of the `moved` variables, as far as it has them.
    pub(super) fn permute(
        &mut self,
        order: &[Axis],
        (matched, moved): (&[usize], &[usize]),
        planning: &Planning<'_, '_>,
    ) -> Result<()> {
        let dimensions = |axis: &Axis| match axis {
            Axis::Name(name) if name == REST || name == "…" => Ok(None),
            _ => self
                .resolve(
                    ("permute", axis),
                    if matches!(axis, Axis::Name(_)) { moved } else { matched },
                    planning,
                )
                .map(Some),
        };
        let entries = order.iter().map(dimensions).collect::<Result<Vec<_>>>()?;
        let mut places = HashMap::new();
        for (place, (axis, entry)) in order.iter().zip(&entries).enumerate() {
            let keys =
                entry.as_ref().map_or(vec![None], |all| all.iter().copied().map(Some).collect());
            let is_new = keys.into_iter().all(|key| places.insert(key, place).is_none());
            ensure!(is_new, Format, "permute: {axis} is given twice");
        }
        for &number in moved {
            let old =
                Vec::from_iter(self.variables[number].dimensions.iter().map(|&it| self.finest(it)));
            let variable = &mut self.variables[number];
            variable.is_permuted = true;
            let place = |axis: usize| places.get(&Some(old[axis])).or(places.get(&None));
            let mut listed = Vec::from_iter((0..old.len()).filter(|&axis| place(axis).is_some()));
            listed.sort_by_key(|&axis| place(axis));
            let mut listed = listed.into_iter();
            let axes =
                (0..old.len()).map(|axis| place(axis).and_then(|_| listed.next()).unwrap_or(axis));
            variable.permute(&Vec::from_iter(axes))?;
        }
        Ok(())
    }

    /// Applies an operation that is more than a change along each axis.
    pub(super) fn rearrange(&mut self, operation: &Operation, matched: &[usize]) -> Result<()> {
        let (mut agreement, mut lost) = (Agreement::default(), BTreeSet::new());
        // Arrays that lose the same dimensions get the same new ones.
        let mut made = HashMap::<_, usize>::new();
        let labelled = self.dimensions_of_data();
        for &number in matched {
            let variable = &self.variables[number];
            let (before, old) = (self.shape_of(variable), variable.dimensions.clone());
            let mut is_by_place = true;
            if let Operation::Pattern(pattern) = operation {
                check_names(pattern, &self.names_of(variable))
                    .map_err(|error| variable.blame(error))?;
                is_by_place = !pattern.to_string().contains(REST);
            }
            let after =
                variable.task()?.shape_after(operation).map_err(|error| variable.blame(error))?;
            let origins = continued(operation, &before, &after);
            let gone =
                Vec::from_iter((0..old.len()).filter(|&axis| !origins.contains(&Some(axis))));
            agreement.add(
                self,
                variable,
                &if is_by_place { (0..old.len()).collect() } else { gone.clone() },
            )?;
            let gone = Vec::from_iter(gone.into_iter().map(|axis| old[axis]));
            let mut new = Vec::new();
            for (origin, &size) in origins.iter().zip(&after) {
                let key = (
                    gone.clone(),
                    origins[..new.len()].iter().filter(|it| it.is_none()).count(),
                    size,
                );
                new.push(match *origin {
                    Some(axis) => old[axis],
                    None if gone.is_empty() => self.add_dimension(size),
                    None => *made.entry(key).or_insert_with(|| self.add_dimension(size)),
                });
            }
            let is_index = self.is_index(&self.variables[number]);
            let variable = &mut self.variables[number];
            if is_index && gone.iter().any(|it| labelled.contains(it)) {
                return Err(cannot_follow(operation, &[variable]));
            }
            variable.rearrange(operation.clone())?;
            (variable.dimensions, variable.is_permuted) = (new, true);
            lost.extend(gone.into_iter().filter(|_| !variable.is_coordinate));
        }
        for &it in &lost {
            (self.dimensions[it].is_changed, self.dimensions[it].map) = (true, None);
        }
        let is_stranded = |it: &&Variable| {
            it.fate == Fate::Written
                && it.is_coordinate
                && it.dimensions.iter().any(|it| lost.contains(it))
        };
        match &Vec::from_iter(self.variables.iter().filter(is_stranded))[..] {
            [] => Ok(()),
            stranded => Err(cannot_follow(operation, stranded)),
        }
    }
}

impl Variable {
    pub(super) fn permute(&mut self, axes: &[usize]) -> Result<()> {
        if axes.is_sorted() {
            return Ok(());
        }
        self.dimensions = axes.iter().map(|&axis| self.dimensions[axis]).collect();
        self.rearrange(Operation::Permute(axes.iter().map(|&axis| axis as isize).collect()))
    }
}

fn cannot_follow(operation: &Operation, coordinates: &[&Variable]) -> Error {
    let step = match operation {
        Operation::Pattern(_) => "this pattern",
        Operation::Reshape(_) => "this reshape",
        _ => "a step on all the items in a row",
    };
    let names = some_of(&Vec::from_iter(coordinates.iter().map(|it| &it.name)));
    let error = fault!(Format, "the coordinate {names} cannot follow the data through {step}");
    coordinates.iter().take(4).fold(error, |error, it| it.advise_dropping(error))
}

/// A pattern goes by the places of the axes, so it must not call one by the name of another.
fn check_names(pattern: &Pattern, names: &[Option<&str>]) -> Result<()> {
    let text = pattern.to_string();
    let (mut groups, mut depth) = (Vec::<Vec<&str>>::new(), 0);
    let left = text.split("->").next().unwrap_or_default();
    for piece in left.split_inclusive(|it: char| it.is_whitespace() || "()".contains(it)) {
        let word = piece.trim_end_matches(|it: char| it.is_whitespace() || "()".contains(it));
        match groups.last_mut() {
            _ if word.is_empty() => {}
            Some(group) if depth > 0 => group.push(word),
            _ => groups.push(vec![word]),
        }
        if piece.ends_with('(') {
            groups.push(Vec::new());
        }
        depth += i32::from(piece.ends_with('(')) - i32::from(piece.ends_with(')'));
    }
    let rest = groups.iter().position(|group| group.iter().any(|&it| it == REST || it == "…"));
    for (place, group) in groups.iter().enumerate() {
        let from_end = rest.is_some_and(|rest| place > rest);
        let axis = resolve_axis(
            place as isize - if from_end { groups.len() as isize } else { 0 },
            names.len(),
        );
        let is_misplaced = |word: &&&str| {
            names.contains(&Some(word))
                && axis.as_ref().is_ok_and(|&axis| names[axis] != Some(word))
        };
        if let Some(word) = group.iter().find(is_misplaced) {
            let names = some_of(&Vec::from_iter(names.iter().map(|it| it.unwrap_or("?"))));
            return Err(fault!(
                Format,
                "the pattern has {} in another place than the array, whose axes are {names}",
                quote(word)
            ));
        }
    }
    Ok(())
}

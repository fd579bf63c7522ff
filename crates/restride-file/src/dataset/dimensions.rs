//! Finding the dimensions that a step means, and changing every variable along them.

use std::collections::{BTreeMap, BTreeSet};

use restride::PadMode;
use restride::internal::resolve_axis;

use super::along::{Along, operations};
use super::border::Constant;
use super::history::Event;
use super::model::{Dataset, base_name, group_of, scopes};
use super::planning::Planning;
use super::variable::{Fate, Variable};
use crate::error::{Error, ErrorKind, Result, ensure, fault};
use crate::hint::Setting;
use crate::step::Axis;
use crate::text::{quote, some_of};

/// What a step does, by the numbers of the dimensions.
#[derive(Default)]
pub(super) struct Changes(BTreeMap<usize, Along>);

/// Checks that a number means the same dimensions in each array that has names.
#[derive(Default)]
pub(super) struct Agreement(Option<(String, Vec<Option<String>>)>);

impl Agreement {
    pub(super) fn add(
        &mut self,
        dataset: &Dataset,
        array: &Variable,
        axes: &[usize],
    ) -> Result<()> {
        if !array.is_labelled {
            return Ok(());
        }
        let name = |&axis: &usize| dataset.dimensions[array.dimensions[axis]].name.clone();
        let ours = Vec::from_iter(axes.iter().map(name));
        let (first, theirs) = self.0.get_or_insert_with(|| (array.name.clone(), ours.clone()));
        let list = |names: &[Option<String>]| match names {
            [] => "nothing".to_owned(),
            _ => some_of(&Vec::from_iter(names.iter().map(|it| it.as_deref().unwrap_or("?")))),
        };
        ensure!(
            ours == *theirs,
            Format,
            "axes by number mean {} in {}, but {} in {}: give the dimensions by name",
            list(theirs),
            quote(first),
            list(&ours),
            quote(&array.name)
        );
        Ok(())
    }
}

impl Dataset {
    /// The dimensions that `axis` means in the `matched` variables.
    pub(super) fn resolve(
        &self,
        (step, axis): (&str, &Axis),
        matched: &[usize],
        planning: &Planning<'_, '_>,
    ) -> Result<BTreeSet<usize>> {
        let variables = matched.iter().map(|&number| &self.variables[number]);
        let name = match axis {
            Axis::Name(name) => name,
            Axis::Number(number) => {
                let mut agreement = Agreement::default();
                let dimension = |variable: &Variable| {
                    let axis = resolve_axis(*number, variable.dimensions.len())
                        .map_err(|error| variable.blame(Error::during(step, error)))?;
                    agreement
                        .add(self, variable, &[axis])
                        .map(|()| self.finest(variable.dimensions[axis]))
                };
                return variables.map(dimension).collect();
            }
        };
        let all =
            BTreeSet::from_iter(variables.flat_map(|it| &it.dimensions).map(|&it| self.finest(it)));
        let named = |&it: &usize| self.dimensions[it].name.as_ref();
        let found = BTreeSet::from_iter(all.iter().copied().filter(|it| named(it) == Some(name)));
        if !found.is_empty() || planning.is_worker {
            return Ok(found);
        }
        let mut seen = BTreeSet::new();
        let names = Vec::from_iter(all.iter().filter_map(named).filter(|&name| seen.insert(name)));
        Err(match names.is_empty() {
            true => {
                fault!(Format, "{step}: there is no dimension {axis}, since the axes have no names")
                    .hint(Setting::Dims, "gives them some")
            }
            false => {
                fault!(Format, "{step}: there is no dimension {axis}, only {}", some_of(&names))
            }
        })
    }

    pub(super) fn add_change(
        &self,
        changes: &mut Changes,
        number: usize,
        along: Along,
    ) -> Result<()> {
        let number = self.finest(number);
        let dimension = &self.dimensions[number];
        if !along.is_nothing(dimension.size) {
            let name = dimension.name.as_deref().map_or("an axis".to_owned(), quote);
            let is_new = *changes.0.entry(number).or_insert(along.clone()) == along;
            ensure!(is_new, Format, "one step cannot change {name} in two ways");
        }
        Ok(())
    }

    /// Changes every variable that has one of the dimensions. `constant` is for the `matched` ones.
    pub(super) fn change(
        &mut self,
        Changes(changes): &Changes,
        (constant, matched): (Constant<'_>, &[usize]),
        planning: &mut Planning<'_, '_>,
    ) -> Result<()> {
        let resized = |(&number, along): (&usize, &Along)| {
            let dimension = &self.dimensions[number];
            along.resized(dimension.size).map(|size| (number, size)).map_err(|error| {
                dimension.name.iter().fold(error, |error, name| error.within(quote(name)))
            })
        };
        let mut sizes: BTreeMap<_, _> = changes.iter().map(resized).collect::<Result<_>>()?;
        let mut changes = changes.clone();
        for (number, dimension) in self.dimensions.iter().enumerate() {
            let Some((finest, factor)) = dimension.finest.filter(|it| changes.contains_key(&it.0))
            else {
                continue;
            };
            let along = changes[&finest]
                .coarsened([self.dimensions[finest].size, dimension.size], factor)?;
            sizes.extend([resized((&number, &along))?]);
            changes.insert(number, along);
        }
        let is_removed = |number: &usize| sizes.get(number) == Some(&None);
        let left_over =
            self.variables.iter().filter(|it| self.is_index(it) && is_removed(&it.dimensions[0]));
        let left_over = Vec::from_iter(left_over.map(|it| (it.dimensions[0], it.name.clone())));
        let labelled = self.dimensions_of_data();
        for number in 0..self.variables.len() {
            let (shape, variable) =
                (self.shape_of(&self.variables[number]), &self.variables[number]);
            let along = variable.dimensions.iter().enumerate();
            let its = Vec::from_iter(along.filter_map(|(axis, it)| Some((axis, changes.get(it)?))));
            if its.is_empty() {
                continue;
            }
            let labels_data = variable.is_coordinate
                && (!self.groups.is_empty()
                    || its.iter().any(|it| labelled.contains(&variable.dimensions[it.0])));
            let constant = if matched.binary_search(&number).is_ok()
                && !variable.is_level(|it| it.is_categorical)
            {
                constant
            } else {
                Constant::Usual
            };
            let variable = &mut self.variables[number];
            match variable.follow((&shape, &its), constant, labels_data, planning) {
                Err(error) if variable.fate == Fate::Written => {
                    let is_misfit = error.kind() == ErrorKind::ItemType && matched.len() > 1;
                    return Err(if is_misfit {
                        error.hint(Setting::Each, "can give the value to some arrays only")
                    } else {
                        error
                    });
                }
                Err(error) => variable.task = Err(error),
                Ok(()) => {}
            }
            // An index that is down to one value still says where the data lies.
            for (dimension, index) in &left_over {
                let is_seen = scopes(group_of(&variable.name)).any(|it| it == group_of(index));
                let is_other = base_name(index) != base_name(&variable.name);
                if is_seen
                    && is_other
                    && variable.dimensions.contains(dimension)
                    && variable.level.is_none()
                {
                    variable.meaning.coordinates.push(index.clone());
                }
            }
            variable.dimensions.retain(|it| !is_removed(it));
        }
        for (number, size) in sizes {
            let dimension = &mut self.dimensions[number];
            let map = changes[&number].index_map(dimension.size)?;
            dimension.map = dimension.map.zip(map).map(|(old, next)| old.then(next));
            (dimension.size, dimension.is_changed) = (size.unwrap_or(1), true);
            dimension.history.events.push(Event::Changed(changes[&number].clone()));
        }
        Ok(())
    }

    /// The dimensions along which coordinates have something to label.
    pub(super) fn dimensions_of_data(&self) -> BTreeSet<usize> {
        let data = self.written().filter(|it| !it.is_coordinate);
        data.flat_map(|it| it.dimensions.iter().copied()).collect()
    }
}

impl Variable {
    fn follow(
        &mut self,
        (shape, changes): (&[usize], &[(usize, &Along)]),
        constant: Constant<'_>,
        labels_data: bool,
        planning: &mut Planning<'_, '_>,
    ) -> Result<()> {
        let mut item = Vec::new();
        if self.task.is_ok() && matches!(changes[0].1, Along::Pad(_, PadMode::Constant)) {
            if labels_data {
                return self.extend(shape, changes, planning);
            }
            item = self.border_item(constant, planning).map_err(|error| self.blame(error))?;
        }
        operations(shape, changes, &item).into_iter().try_for_each(|it| self.rearrange(it))
    }
}

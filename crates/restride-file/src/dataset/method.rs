//! Asking a front end's method for the operations that suit each array.

use std::collections::HashMap;

use restride::{Operation, PadMode, Slice};

use super::along::{Along, Parts, parts_of};
use super::model::Dataset;
use crate::error::{Result, fault};
use crate::step::{Axis, Method};
use crate::text::quote;

impl Method {
    fn operations(&self, shape: &[usize], subject: &str) -> Result<Vec<Operation>> {
        (self.call)(shape, subject).ok_or_else(|| fault!(Cancelled, "{} failed", self.name))
    }

    /// What the border of one of its operations holds, as text.
    pub(super) fn border(&self, operation: &Operation) -> Option<String> {
        let Operation::Pad { mode: PadMode::Constant, value, .. } = operation else { return None };
        let own = || Some(f64::from_ne_bytes(value[..].try_into().ok()?).to_string());
        self.constant.clone().or_else(own)
    }

    /// What it does to a dimension of this `size`, and what any border holds.
    pub(super) fn along(&self, axis: &Axis, size: usize) -> Result<(Along, Option<String>)> {
        let operations = self.operations(&[size], &axis.to_string())?;
        let along = match &operations[..] {
            // That is how a single index is taken.
            [Operation::Take { indices, .. }, Operation::Reshape(shape)] if shape.is_empty() => {
                indices.iter().next().map(|it| Along::Slice(Slice::Index(it)))
            }
            [only] => parts_of(only, &[size])?.filter(|it| it.new_axes.is_empty()).map(
                |Parts { mut changes, .. }| {
                    changes.pop().map_or(Along::Slice(Slice::every(1)), |it| it.1)
                },
            ),
            _ => None,
        };
        let misfit = || {
            fault!(
                Argument,
                "{}: along {axis} it can add no axis, and takes one constant",
                self.name
            )
        };
        Ok((along.ok_or_else(misfit)?, self.border(&operations[0])))
    }
}

/// The operations of a method for some variables.
pub(super) struct Made {
    /// One for each shape. A model has thousands of arrays, but few of those.
    lists: Vec<Vec<Operation>>,
    /// The number of each variable's list.
    places: HashMap<usize, usize>,
}

impl Made {
    pub(super) fn new(method: &Method, dataset: &Dataset, numbers: &[usize]) -> Result<Self> {
        let (mut made, mut known) =
            (Self { lists: Vec::new(), places: HashMap::new() }, HashMap::new());
        for &number in numbers {
            let variable = &dataset.variables[number];
            let (shape, name) = (variable.task()?.shape(), variable.given_name());
            let place = *known.entry(shape).or_insert(made.lists.len());
            if place == made.lists.len() {
                let subject = if name.is_empty() { String::new() } else { quote(name) };
                made.lists.push(method.operations(shape, &subject)?);
            }
            made.places.insert(number, place);
        }
        Ok(made)
    }

    pub(super) fn longest(&self) -> &[Operation] {
        self.lists.iter().max_by_key(|it| it.len()).map_or(&[], Vec::as_slice)
    }

    pub(super) fn is_alike_for_all(&self) -> bool {
        self.lists.iter().all(|it| *it == self.lists[0])
    }

    /// A border has no constant, since each array makes its own item of the text.
    pub(super) fn operation(&self, number: usize, nth: usize) -> Operation {
        match self.lists[self.places[&number]].get(nth).cloned() {
            Some(Operation::Pad { widths, mode, .. }) => {
                Operation::Pad { widths, mode, value: Vec::new() }
            }
            other => other.unwrap_or(Operation::Slice(Vec::new())),
        }
    }
}

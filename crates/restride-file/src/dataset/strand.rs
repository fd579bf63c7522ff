//! A *strand* is one array apart from its dataset, with copies of its dimensions and its coordinates.
//! The steps of a lazy array are made on a strand, so they reach no other array, and they go by the
//! places of the axes alone.

use std::collections::HashMap;

use restride::{Operation, PadMode};

use super::apply::Rule;
use super::history::{FileId, History};
use super::model::{Dataset, Dimension};
use super::planning::Planning;
use super::variable::{Fate, Variable};
use crate::error::{Result, fault};
use crate::item_type::{ItemType, Scalar};

pub(crate) struct Strand {
    /// The array is its first variable, and the only one that is written.
    pub(crate) dataset: Dataset,
    /// Where the array is from, or in a join the part that gives it its meaning.
    pub(super) file: Option<FileId>,
    /// Whether the steps are meant for the stored numbers, and not for the values.
    pub(super) is_unscaled: bool,
}

impl Dataset {
    /// The numbers of the variables that label this one, or that follow its dimensions unwritten.
    pub(crate) fn labels_of(&self, number: usize) -> Vec<usize> {
        let own = &self.variables[number];
        let refers = own.meaning.bounds.is_some()
            || !own.meaning.coordinates.is_empty()
            || !own.meaning.companions.is_empty();
        // A model has thousands of arrays with no labels, and none may cost a look at the others.
        if !refers && !own.is_labelled && own.level.is_none() {
            return Vec::new();
        }
        let is_label = self.with_labels([number]);
        let follows = |it: &Variable| {
            it.fate == Fate::Consulted && it.dimensions.iter().any(|it| own.dimensions.contains(it))
        };
        let all = (0..self.variables.len()).filter(|&it| it != number);
        all.filter(|&it| is_label[it] || follows(&self.variables[it])).collect()
    }

    /// Copies of the variable of this `number` and of the `others`, with no groups.
    pub(crate) fn extract(&self, number: usize, others: &[usize], file: Option<FileId>) -> Self {
        let (mut part, mut copies) = (Self::empty(&self.path), HashMap::new());
        part.groups.clear();
        for &number in [number].iter().chain(others) {
            let mut variable = self.variables[number].clone();
            variable.renumber(|old| {
                *copies.entry(old).or_insert_with(|| {
                    let mut copy = Dimension { finest: None, ..self.dimensions[old].clone() };
                    copy.history.source = file.map(|file| (file, old));
                    part.dimensions.push(copy);
                    part.dimensions.len() - 1
                })
            });
            part.add_variable(variable);
        }
        part
    }
}

impl Strand {
    /// The first variable of `dataset`.
    pub(crate) fn new(
        mut dataset: Dataset,
        (file, is_unscaled): (Option<FileId>, bool),
        planning: &Planning<'_, '_>,
    ) -> Self {
        dataset.groups.clear();
        let labels = dataset.labels_of(0);
        for (number, variable) in dataset.variables.iter_mut().enumerate().skip(1) {
            let is_label = labels.binary_search(&number).is_ok();
            variable.fate = if is_label { Fate::Consulted } else { Fate::Dropped };
        }
        let array = &mut dataset.variables[0];
        // A step along one axis of a square matrix leaves the other alone.
        for axis in 1..array.dimensions.len() {
            if array.dimensions[..axis].contains(&array.dimensions[axis]) {
                dataset.dimensions.push(dataset.dimensions[array.dimensions[axis]].clone());
                array.dimensions[axis] = dataset.dimensions.len() - 1;
            }
        }
        if is_unscaled && !planning.keeps_packing {
            (array.meaning.packing, array.meaning.markers) = (None, Vec::new());
        }
        Self { dataset, file, is_unscaled }
    }

    pub(crate) fn array(&self) -> &Variable {
        &self.dataset.variables[0]
    }

    pub(crate) fn array_mut(&mut self) -> &mut Variable {
        &mut self.dataset.variables[0]
    }

    /// The user's word is then all that is known of those dimensions.
    pub(super) fn name_axes(&mut self, names: &[String]) {
        let Dataset { variables, dimensions, .. } = &mut self.dataset;
        for (&number, name) in variables[0].dimensions.iter().zip(names) {
            (dimensions[number].name, dimensions[number].history) =
                (Some(name.clone()), History::default());
        }
        variables[0].is_labelled |= !names.is_empty();
    }

    /// Gives the array the items that its lazy array is said to have. Until a step needs those,
    /// packed numbers are only moved, and so can stay packed.
    pub(super) fn decode(&mut self, planning: &mut Planning<'_, '_>) -> Result<()> {
        let array = self.array();
        let is_coded =
            array.meaning.packing.is_some() || array.scalar().is_some_and(Scalar::is_float);
        if is_coded && !self.is_unscaled { self.array_mut().unpack(planning) } else { Ok(()) }
    }

    pub(crate) fn then(
        &mut self,
        operation: &Operation,
        planning: &mut Planning<'_, '_>,
    ) -> Result<()> {
        let mut operation = operation.clone();
        match &mut operation {
            Operation::Astype(how) => {
                if self.array().meaning.packing.is_some() {
                    self.decode(planning)?;
                }
                let (to, array) = (ItemType::of_dtype(how.dtype)?, self.array_mut());
                return array.astype(&to, how.clone(), planning).map_err(|it| array.blame(it));
            }
            Operation::SwapBytes(words) => return self.array_mut().swap_words(words),
            Operation::Pad { mode: PadMode::Constant, value, .. } => {
                let array = self.array();
                let is_label = array.is_coordinate || array.holds_dates();
                if is_label && planning.keeps_attributes && value.iter().all(|&it| it == 0) {
                    return Err(array.blame(fault!(
                        Argument,
                        "pad: a border of zeros would be false dates or coordinates: give the step \
                         to the conversion, which continues them"
                    )));
                }
                self.decode(planning)?;
                // With no constant, a dataset would choose one by what the numbers mean.
                value.resize(self.array().task()?.item_type.size(), 0);
            }
            _ => {}
        }
        // So it would for an image's labels.
        let mark = |strand: &mut Self, is_categorical: bool| {
            let level = strand.array_mut().level.as_mut();
            level.is_some_and(|it| std::mem::replace(&mut it.is_categorical, is_categorical))
        };
        let is_categorical = mark(self, false);
        self.dataset.apply(&Rule { globs: Vec::new(), steps: vec![operation.into()] }, planning)?;
        mark(self, is_categorical);
        self.array_mut().is_matched = false;
        Ok(())
    }

    /// Says what items are that are no numbers. A chain knows those only by their size.
    pub(crate) fn call_items(&mut self, item_type: &ItemType) {
        if let (None, Ok(task)) = (item_type.number(), &mut self.array_mut().task) {
            task.item_type = item_type.clone();
        }
    }
}

impl Variable {
    /// The type of its values, which is what a `.npy` file of it would hold.
    pub(crate) fn value_type(&self) -> Result<ItemType> {
        Ok(match self.meaning.packing {
            Some(_) => Scalar::of_number(restride::Number::F64).into(),
            None => self.task()?.item_type.clone(),
        })
    }

    /// Gives each dimension that it refers to a `new` number.
    pub(super) fn renumber(&mut self, mut new: impl FnMut(usize) -> usize) {
        let of_level = self.level.iter_mut().flat_map(|it| &mut it.axes);
        let of_scan = self.meaning.position.iter_mut().flat_map(|position| {
            position.axes.iter_mut().chain(position.steps.iter_mut().map(|it| &mut it.0))
        });
        self.dimensions.iter_mut().chain(of_level).chain(of_scan).for_each(|it| *it = new(*it));
    }
}

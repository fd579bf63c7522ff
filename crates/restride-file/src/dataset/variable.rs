//! One array of a dataset.

use std::collections::VecDeque;

use restride::Operation;

use super::spacing::Spacing;
use crate::error::{Error, ErrorKind, Result};
use crate::format::Notes;
use crate::hint::Setting;
use crate::item_type::Scalar;
use crate::task::Task;
use crate::text::quote;

#[derive(Clone)]
pub(crate) struct Variable {
    /// Its full name in the source, by which everything refers to it. A lone array's is empty.
    pub(crate) name: String,
    /// What a mapping calls it, if that is another name. Globs and messages go by that.
    pub(crate) alias: Option<String>,
    pub(crate) new_name: Option<String>,
    pub(crate) fate: Fate,
    /// For each axis, the number of its dimension in the dataset.
    pub(crate) dimensions: Vec<usize>,
    /// Or why its items cannot be had. That is no fault until they are needed.
    pub(crate) task: Result<Task>,
    pub(crate) notes: Notes,
    pub(crate) meaning: Meaning,
    /// What its attributes say, so that only those which have become untrue are rewritten.
    pub(crate) declared: Meaning,
    /// Whether it labels other variables: an index, another coordinate, their bounds, a projection.
    pub(crate) is_coordinate: bool,
    /// Whether it has named dimensions. Readers then take a NaN for a gap, and so must we.
    pub(crate) is_labelled: bool,
    /// Whether it is written only because a chosen array needs it.
    pub(crate) is_pulled_in: bool,
    /// Whether a rule is meant for it. Otherwise it only follows its dimensions.
    pub(crate) is_matched: bool,
    /// Whether its stored items differ from the source's.
    pub(crate) is_changed: bool,
    /// Whether an axis has moved, or changed its indices.
    pub(crate) is_rearranged: bool,
    /// Whether a step has set the order of its axes.
    pub(crate) is_permuted: bool,
    pub(crate) is_scaled: bool,
    /// Whether its inputs may differ in a join that it has no part in.
    pub(crate) is_incidental: bool,
    /// Its place in an image, if it has one.
    pub(crate) level: Option<Box<Level>>,
    pub(crate) has_new_attributes: bool,
    /// It as it is stored, while its letters are taken for strings.
    pub(crate) in_letters: Option<Box<Self>>,
    /// What was found out about it in ways that an executor's worker could not afford to repeat.
    pub(crate) findings: Vec<bool>,
    /// In a worker, the caller's findings that are still to come.
    pub(crate) told: VecDeque<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Written,
    /// It labels an array that is taken out by itself, so inputs must agree on it.
    Consulted,
    Dropped,
}

/// What a variable's numbers stand for.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Meaning {
    pub(crate) packing: Option<Packing>,
    /// The items that stand for gaps.
    pub(crate) markers: Vec<Vec<u8>>,
    /// The item that netCDF has where nothing was written, unless a marker takes its place.
    pub(crate) unwritten: Option<Vec<u8>>,
    /// Whether readers give its numbers another type, that of durations or of booleans.
    pub(crate) stands_for_other_type: bool,
    /// Whether the file calls the integers signed though they are not, or the reverse.
    pub(crate) has_other_sign: bool,
    /// The least and the greatest number that counts as a value.
    pub(crate) valid: [Option<f64>; 2],
    /// Whether those are values, where they are usually stored numbers.
    pub(crate) valid_is_unpacked: bool,
    /// The least and the greatest value that occurs.
    pub(crate) actual: [Option<f64>; 2],
    /// Numbers that stand for categories, and the text that names those.
    pub(crate) codes: Vec<f64>,
    pub(crate) categories: Option<String>,
    /// The attributes that say how its items are to be shown or named, each with a digest of its value.
    pub(crate) legend: Vec<(&'static str, u64)>,
    pub(crate) units: Option<String>,
    pub(crate) calendar: Option<String>,
    /// Its coordinates that are no index.
    pub(crate) coordinates: Vec<String>,
    /// The variable with the edges of each of its cells.
    pub(crate) bounds: Option<String>,
    /// The other variables that it takes to place its values, such as a map's projection.
    pub(crate) companions: Vec<String>,
    pub(crate) position: Option<Box<Position>>,
    /// The first value and the step of an index that an image's attributes stand for.
    pub(crate) grid: Option<(f64, f64)>,
}

/// Where the items of a scan lie, as the source has it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Position {
    /// Each takes three indices and a 1 to a place in some space. The first is the one that counts.
    pub(crate) forms: Vec<[[f64; 4]; 3]>,
    /// The dimension of each of those indices.
    pub(crate) axes: [usize; 3],
    /// Each other dimension, with the step along it.
    pub(crate) steps: Vec<(usize, f64)>,
}

/// An array that is an image at one resolution.
#[derive(Clone, Default)]
pub(crate) struct Level {
    /// Its dimensions as the image's attributes list them.
    pub(crate) axes: Vec<usize>,
    /// The step along each of those in the source, except for channels.
    pub(crate) spacings: Vec<Option<Spacing>>,
    /// Whether it is a coarser level or a label, in which no axis is counted.
    pub(crate) follows: bool,
    /// Whether its numbers name things, and measure nothing.
    pub(crate) is_categorical: bool,
    /// Whether the source was no image.
    pub(crate) is_new: bool,
    /// The names of the levels that are to be made from it.
    pub(crate) coarser: Vec<String>,
}

/// A value is the stored number times `scale`, plus `offset`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Packing {
    pub(crate) scale: f64,
    pub(crate) offset: f64,
}

impl Variable {
    pub(super) fn new(name: String, task: Result<Task>, notes: Notes) -> Self {
        Self {
            name,
            alias: None,
            new_name: None,
            fate: Fate::Written,
            dimensions: Vec::new(),
            task,
            notes,
            meaning: Meaning::default(),
            declared: Meaning::default(),
            is_coordinate: false,
            is_labelled: false,
            is_pulled_in: false,
            in_letters: None,
            is_matched: false,
            is_changed: false,
            is_rearranged: false,
            is_permuted: false,
            is_scaled: false,
            is_incidental: false,
            level: None,
            has_new_attributes: false,
            findings: Vec::new(),
            told: VecDeque::new(),
        }
    }

    pub(crate) fn given_name(&self) -> &str {
        self.alias.as_deref().unwrap_or(&self.name)
    }

    pub(crate) fn final_name(&self) -> &str {
        self.new_name.as_deref().unwrap_or(self.given_name())
    }

    pub(crate) fn task(&self) -> Result<&Task> {
        self.task.as_ref().map_err(Error::clone)
    }

    /// The type of its items, unless they are records or cannot be had.
    pub(crate) fn scalar(&self) -> Option<Scalar> {
        self.task.as_ref().ok()?.item_type.scalar()
    }

    /// Whether it is a level of an image for which `test` holds.
    pub(crate) fn is_level(&self, test: impl FnOnce(&Level) -> bool) -> bool {
        self.level.as_deref().is_some_and(test)
    }

    /// The place among its image's axes that `dimension` had.
    pub(crate) fn place_in_image(&self, dimension: usize) -> Option<usize> {
        self.level.as_ref()?.axes.iter().position(|&it| it == dimension)
    }

    /// Whether a mean of its items would mean nothing.
    pub(crate) fn is_sampled(&self) -> bool {
        let is_real =
            |it: Scalar| it.number().is_some() && (it.is_float() || "iu".contains(it.kind));
        self.is_level(|it| it.is_categorical)
            || self.has_markers()
            || !self.scalar().is_some_and(is_real)
    }

    /// Whether its last two axes, which make a map, are no longer the source's last two.
    pub(crate) fn has_moved_axes(&self) -> bool {
        self.task.as_ref().is_ok_and(|task| {
            let old = (0..task.sources[0].description.shape().len()).rev().map(Some);
            !task.axes.iter().rev().copied().take(2).eq(old.take(2))
        })
    }

    /// Names this variable as the one at fault.
    pub(crate) fn blame(&self, error: Error) -> Error {
        match self.given_name().is_empty() || error.kind() == ErrorKind::Argument {
            true => error,
            false => error.within(format_args!("array {}", quote(self.given_name()))),
        }
    }

    /// Says how to do without a variable that stands in the way.
    pub(crate) fn advise_dropping(&self, error: Error) -> Error {
        match self.name.is_empty() {
            true => error,
            false => error.hint_with(Setting::Drop, self.given_name(), "leaves it out"),
        }
    }

    /// Moves its items. The caller keeps its dimensions up to date.
    pub(super) fn rearrange(&mut self, operation: Operation) -> Result<()> {
        (self.is_changed, self.is_rearranged) = (true, true);
        let outcome = self.task.as_mut().map_or(Ok(()), |task| task.then(operation));
        outcome.map_err(|error| self.blame(error))
    }

    /// Answers a question about it, and keeps the answer for an executor's workers.
    pub(super) fn find_out(&mut self, find: impl FnOnce(&Self) -> Result<bool>) -> Result<bool> {
        let finding = self.told.pop_front().map_or_else(|| find(self), Ok)?;
        self.findings.push(finding);
        Ok(finding)
    }
}

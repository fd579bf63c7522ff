//! One array of the target, and the work of making it.

use std::sync::Arc;

use crate::dataset::Variable;
use crate::error::Result;
use crate::format::Array;
use crate::task::Task;

pub(crate) struct Output {
    /// Its name in the source, which is empty for an array by itself.
    pub(super) name: String,
    pub(super) sources: Vec<Arc<Array>>,
    /// Whether it is only carried over.
    pub(super) is_carried: bool,
    pub(super) is_coordinate: bool,
    pub(super) findings: Vec<bool>,
    /// Each makes one box, which starts at the index beside it. There is just one for the whole,
    /// unless stored chunks are taken over.
    pub(crate) pieces: Vec<(Vec<usize>, Task)>,
}

impl Output {
    pub(super) fn new(variable: Variable) -> Result<Self> {
        let task = variable.task?;
        Ok(Self {
            name: variable.name,
            sources: task.sources.clone(),
            is_carried: !variable.is_matched && !variable.is_changed,
            is_coordinate: variable.is_coordinate,
            findings: variable.findings,
            pieces: vec![(vec![0; task.shape().len()], task)],
        })
    }

    pub(crate) fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.pieces.iter().map(|(_, task)| task)
    }

    /// The task of an array that is made in one piece, as all are outside Zarr.
    pub(super) fn task_mut(&mut self) -> &mut Task {
        &mut self.pieces[0].1
    }
}

//! A task, from its first source to its last pass.

use std::path::Path;
use std::sync::Arc;

use restride::internal::{Alarm, OperationExt, resolve_axis};
use restride::{Chain, Dtype, Operation, Order};

use super::axes::continued;
use crate::boxes::{Reader, Writer};
use crate::description::Description;
use crate::error::{Error, Result};
use crate::format::{Array, Spool};
use crate::format_name::Format;
use crate::item_type::ItemType;
use crate::plan::{Goal, Join, Limits, Origin, Pass, Route, plan};
use crate::progress::Watch;
use crate::run::run_passes;

#[derive(Clone)]
pub(crate) struct Task {
    pub(crate) sources: Vec<Arc<Array>>,
    pub(super) route: Route,
    pub(super) chain: Chain,
    pub(crate) item_type: ItemType,
    /// For each axis of the result, that of the first source which it continues.
    pub(crate) axes: Vec<Option<usize>>,
    /// The error that each alarm of its conversions stands for.
    pub(super) tripwires: Vec<(Alarm, Error)>,
    pub(crate) passes: Vec<Pass>,
    readers: Option<Vec<Reader>>,
}

fn blame(operation: &Operation, error: restride::Error) -> Error {
    if let Operation::Pattern(_) = operation {
        Error::during("pattern", error)
    } else {
        error.into()
    }
}

impl Task {
    pub(crate) fn new(array: Array) -> Result<Self> {
        let origin = Origin {
            grain: array.grain()?,
            shape: array.description.shape().to_vec(),
            dtype: array.stored_type().dtype(),
            first: array.scaling.iter().map(|(_, scaling)| scaling.clone()).collect(),
        };
        let axes = (0..origin.shape.len()).map(Some).collect();
        let route = Route { origins: [origin].into(), join: None, operations: Vec::new() };
        Ok(Self {
            chain: route.chain()?,
            route,
            item_type: array.description.item_type().clone(),
            sources: vec![array.into()],
            axes,
            tripwires: Vec::new(),
            passes: Vec::new(),
            readers: None,
        })
    }

    /// The `parts` fit together.
    pub(crate) fn join(parts: Vec<Self>, join: Join) -> Result<Self> {
        let origin = |part: &Self| {
            let mut origin = part.route.origins[0].clone();
            origin.first.extend_from_slice(&part.route.operations);
            origin
        };
        let (origins, kept) = if parts.iter().all(|it| it.route.join.is_none()) {
            (parts.iter().map(origin).collect(), join.clone())
        } else {
            let chains = parts.iter().map(|it| it.chain.clone());
            let chain = match &join {
                Join::Stack(axis) => Chain::stack(chains, *axis)?,
                Join::Concatenate(axis) => Chain::concatenate(chains, *axis)?,
                Join::Nested(chain) => chain.clone(),
            };
            (parts.iter().flat_map(|it| &*it.route.origins).cloned().collect(), Join::Nested(chain))
        };
        let route = Route { origins, join: Some(kept), operations: Vec::new() };
        let mut parts = parts.into_iter();
        let mut whole = parts.next().expect("a join has an input");
        for Self { mut sources, mut tripwires, .. } in parts {
            whole.sources.append(&mut sources);
            whole.tripwires.append(&mut tripwires);
        }
        if let Join::Stack(axis) = join {
            whole.axes.insert(resolve_axis(axis, whole.axes.len() + 1)?, None);
        }
        Ok(Self { chain: route.chain()?, route, ..whole })
    }

    /// A task with no operation yet, with the same bytes taken for items of another type.
    pub(crate) fn reinterpreted(&self, item_type: ItemType) -> Result<Self> {
        let origin = Origin { dtype: item_type.dtype(), ..self.route.origins[0].clone() };
        let route = Route { origins: [origin].into(), ..self.route.clone() };
        Ok(Self { chain: route.chain()?, route, item_type, ..self.clone() })
    }

    /// A task that gives these `items` instead, in chunks like those of this one's source.
    pub(crate) fn replaced(
        &self,
        item_type: ItemType,
        shape: &[usize],
        items: Vec<u8>,
    ) -> Result<Self> {
        let old = &self.sources[0].description;
        let mut description = Description::new(old.format(), item_type, shape, Order::C, 0)?;
        let size = |(axis, &size): (&Option<usize>, &usize)| {
            Some(old.chunks()?[(*axis)?].min(if size < old.shape()[(*axis)?] {
                size.max(1)
            } else {
                usize::MAX
            }))
        };
        let axes = self.axes.iter().chain(std::iter::repeat(&None));
        description.chunks = axes.zip(shape).map(size).collect();
        description.name.clone_from(&old.name);
        Self::new(Array::held(description, items))
    }

    pub(crate) fn shape(&self) -> &[usize] {
        self.chain.shape()
    }

    pub(crate) fn dtype(&self) -> Dtype {
        self.chain.dtype()
    }

    /// Checks an operation, and adds nothing.
    pub(crate) fn shape_after(&self, operation: &Operation) -> Result<Vec<usize>> {
        let result = operation.result(self.shape(), self.chain.dtype());
        Ok(result.map_err(|error| blame(operation, error))?.0.to_vec())
    }

    /// Adds an operation that keeps the type of the items.
    pub(crate) fn then(&mut self, operation: Operation) -> Result<()> {
        let next = self.chain.then(operation.clone()).map_err(|error| blame(&operation, error))?;
        let axes = continued(&operation, self.chain.shape(), next.shape());
        self.axes = axes.into_iter().map(|axis| self.axes[axis?]).collect();
        self.route.operations.push(operation);
        self.chain = next;
        Ok(())
    }

    /// Adds an operation that gives items of the type `to`.
    pub(crate) fn convert(
        &mut self,
        operation: Operation,
        to: ItemType,
        tripwires: Vec<(Alarm, Error)>,
    ) -> Result<()> {
        self.then(operation)?;
        self.item_type = to;
        self.tripwires.extend(tripwires);
        Ok(())
    }

    /// All that it does to its sources, before and after they are joined.
    pub(crate) fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.route.origins.iter().flat_map(|origin| &origin.first).chain(&self.route.operations)
    }

    pub(crate) fn describe(&self, format: Format, order: Order) -> Result<Description> {
        Description::new(format, self.item_type.clone(), self.shape(), order, 0)
    }

    /// `order` is that of a flat goal.
    pub(crate) fn plan(
        &mut self,
        goal: &Goal,
        order: Order,
        overlap: bool,
        limits: &Limits,
    ) -> Result<()> {
        if order == Order::Fortran && !matches!(goal, Goal::Chunks(_)) {
            let reversed = (0..self.shape().len() as isize).rev().collect();
            self.route.operations.push(Operation::Permute(reversed));
        }
        self.passes = plan(&self.route, goal, overlap, limits)?;
        self.passes.iter_mut().for_each(|pass| pass.tripwires.clone_from(&self.tripwires));
        Ok(())
    }

    pub(crate) fn bytes_to_spool(&self) -> u64 {
        self.sources.iter().map(|it| it.bytes_to_spool()).fold(0, u64::saturating_add)
    }

    /// Reads whatever can be read only once, unless that has been done.
    pub(crate) fn open(
        &mut self,
        temp_dir: &Path,
        verifies: bool,
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        if self.readers.is_none() {
            let spool = &mut Spool::new(temp_dir);
            let readers = self.sources.iter().map(|array| array.reader(spool, verifies, watch));
            self.readers = Some(readers.collect::<Result<_>>()?);
        }
        Ok(())
    }

    /// The sources, ready to be read in any order.
    pub(crate) fn readers(
        &mut self,
        temp_dir: &Path,
        watch: &mut Watch<'_>,
    ) -> Result<Vec<Reader>> {
        self.open(temp_dir, true, watch).map(|()| self.readers.take().unwrap_or_default())
    }

    pub(crate) fn run(
        &mut self,
        writer: Writer<'_>,
        temp_dir: &Path,
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let readers = self.readers(temp_dir, watch)?;
        run_passes(&self.passes, readers, writer, temp_dir, watch)
    }
}

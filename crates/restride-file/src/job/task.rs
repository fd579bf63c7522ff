//! The making of one array of the target.

use std::collections::BTreeSet;
use std::path::Path;

use restride::internal::resolve_axis;
use restride::{Astype, Chain, Operation, Order};

use super::axes::{continued, reorders};
use super::meaning::convert_notes;
use super::step::Step;
use crate::boxes::{Reader, Writer};
use crate::description::Description;
use crate::error::{Error, Result};
use crate::format::{Array, Notes, Spool};
use crate::format_name::Format;
use crate::item_type::{ItemType, Scalar};
use crate::plan::{Goal, Join, Limits, Origin, Pass, Route, plan};
use crate::progress::Watch;
use crate::run::run_passes;
use crate::text::quote;

pub(crate) struct Task {
    pub(crate) sources: Vec<Array>,
    pub(super) name: Option<String>,
    /// Whether it is only carried over, with no operation.
    pub(super) is_carried: bool,
    route: Route,
    chain: Chain,
    pub(crate) item_type: ItemType,
    /// For each axis of the result, that of the first source which it continues.
    pub(super) axes: Vec<Option<usize>>,
    /// The axes of the first source along which the items have changed their order.
    pub(super) reordered: BTreeSet<usize>,
    /// Those of the first source, with its items converted.
    pub(super) notes: Notes,
    pub(crate) passes: Vec<Pass>,
    readers: Option<Vec<Reader>>,
}

impl Task {
    /// The sources must fit together.
    pub(crate) fn new(mut sources: Vec<Array>, join: Option<Join>) -> Result<Self> {
        let origin = |array: &Array| {
            Ok(Origin {
                grain: array.grain()?,
                shape: array.description.shape().to_vec(),
                dtype: array.stored_type().dtype(),
                first: array.scaling.as_ref().map(|(_, scaling)| scaling.clone()),
            })
        };
        let origins = sources.iter().map(origin).collect::<Result<_>>()?;
        let route = Route { origins, join, operations: Vec::new() };
        let (chain, notes) = (route.chain()?, std::mem::take(&mut sources[0].notes));
        let first = &sources[0].description;
        let mut axes: Vec<_> = (0..first.shape().len()).map(Some).collect();
        if let Some(Join::Stack(axis)) = join {
            axes.insert(resolve_axis(axis, axes.len() + 1)?, None);
        }
        let (name, item_type) = (first.name.clone(), first.item_type().clone());
        let (is_carried, passes, readers) = (false, Vec::new(), None);
        Ok(Self {
            sources,
            name,
            is_carried,
            route,
            chain,
            item_type,
            axes,
            reordered: BTreeSet::new(),
            notes,
            passes,
            readers,
        })
    }

    pub(crate) fn shape(&self) -> &[usize] {
        self.chain.shape()
    }

    pub(crate) fn then(&mut self, step: &Step) -> Result<()> {
        let (operation, item_type) = step.resolve(&self.item_type, self.shape().len())?;
        self.item_type = item_type;
        let Some(operation) = operation else { return Ok(()) };
        let next = self.chain.then(operation.clone()).map_err(|error| match operation {
            Operation::Pattern(_) => Error::during("pattern", error),
            _ => error.into(),
        })?;
        let axes = continued(&operation, self.chain.shape(), next.shape());
        self.axes = axes.into_iter().map(|axis| self.axes[axis?]).collect();
        let reordered = (0..self.axes.len())
            .filter(|&axis| reorders(&operation, self.chain.shape(), axis))
            .filter_map(|axis| self.axes[axis]);
        self.reordered.extend(reordered);
        if matches!(operation, Operation::Astype(_) | Operation::SwapBytes(_)) {
            convert_notes(&mut self.notes, &self.chain, &operation)
                .into_iter()
                .for_each(|warning| self.warn(warning));
        }
        self.route.operations.push(operation);
        self.chain = next;
        Ok(())
    }

    pub(super) fn operations(&self) -> &[Operation] {
        &self.route.operations
    }

    pub(super) fn warn(&mut self, warning: String) {
        let name = self.name.as_ref().map(|name| format!("array {}: ", quote(name)));
        self.sources[0].description.warnings.push(name.unwrap_or_default() + &warning);
    }

    pub(super) fn make_little_endian(&mut self) -> Result<()> {
        let Some(scalar) = self.item_type.scalar().filter(|it| it.big_endian) else {
            return Ok(());
        };
        let little = ItemType::from(Scalar { big_endian: false, ..scalar });
        self.then(&Step::Astype(little.clone(), Astype::new(little.dtype())))
    }

    pub(super) fn describe(&self, format: Format, order: Order) -> Result<Description> {
        let mut result = Description::new(format, self.item_type.clone(), self.shape(), order, 0)?;
        result.name = self.name.clone().filter(|_| format.holds_several());
        Ok(result)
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
        Ok(())
    }

    pub(super) fn bytes_to_spool(&self) -> u64 {
        self.sources.iter().map(Array::bytes_to_spool).fold(0, u64::saturating_add)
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
            let readers = self.sources.iter_mut().map(|array| array.reader(spool, verifies, watch));
            self.readers = Some(readers.collect::<Result<_>>()?);
        }
        Ok(())
    }

    /// The sources, ready to be read in any order.
    pub(super) fn readers(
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

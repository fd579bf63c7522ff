//! The making of one array of the target.

use std::path::Path;

use restride::{Astype, Chain, Factor, Operation, Order, resolve_axis};

use super::axes::continued;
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
        if matches!(operation, Operation::Astype(_) | Operation::SwapBytes(_)) {
            self.notes.is_converted = true;
            for item in [&mut self.notes.fill, &mut self.notes.missing] {
                *item = item.take().and_then(|item| converted(&item, &self.chain, &operation));
            }
        }
        let is_packed =
            |text: &String| text.contains("\"scale_factor\"") || text.contains("\"add_offset\"");
        if matches!(&operation, Operation::Astype(it) if it.scale.is_some() || it.bias.is_some())
            && self.notes.attributes.as_ref().is_some_and(is_packed)
        {
            let warning = "the attributes scale_factor and add_offset are not changed by scaling, so a \
                reader that keeps to them scales again";
            self.sources[0].description.warnings.push(warning.to_owned());
        }
        self.route.operations.push(operation);
        self.chain = next;
        Ok(())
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

/// What `operation` makes of one item of `chain`, unless that depends on its place.
fn converted(item: &[u8], chain: &Chain, operation: &Operation) -> Option<Vec<u8>> {
    let mut item = item.to_vec();
    match operation {
        Operation::Astype(astype) => {
            // Whatever the factors are, NaN stays NaN.
            let from = ItemType::of_dtype(chain.dtype()).ok()?.scalar()?;
            let mut astype = astype.clone();
            for factor in [&mut astype.scale, &mut astype.bias] {
                if matches!(factor, Some(Factor::Along { .. })) {
                    *factor = from.real(&item)?.is_nan().then_some(None)?;
                }
            }
            // As an integer, a NaN that marked gaps would make one of every real zero.
            let has_nan = ItemType::of_dtype(astype.dtype)
                .ok()?
                .scalar()
                .is_some_and(|to| to.is_float() || to.kind == 'c');
            (has_nan || !from.real(&item).is_some_and(f64::is_nan)).then_some(())?;
            item = astype.apply_to_item(chain.dtype(), &item).ok()?;
        }
        Operation::SwapBytes(words) => words.iter().for_each(|word| item[word.clone()].reverse()),
        _ => {}
    }
    Some(item)
}

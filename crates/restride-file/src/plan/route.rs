//! A chain of operations from some sources, in the form that is best cut into blocks.

use std::sync::Arc;

use restride::internal::ChainExt;
use restride::{Chain, Dtype, Factor, Layout, Operation};

use crate::boxes::{Chunks, Grain};
use crate::error::Result;

/// A join of more parts is judged as if it were one array, since following each takes memory.
const MAX_FOLLOWED_PARTS: usize = 256;
/// A temporary file that spares a pass its pieces has at most this many times the items of the
/// sources or of the result.
const MAX_GROWTH: usize = 4;

#[derive(Clone)]
pub(crate) struct Origin {
    pub(crate) grain: Grain,
    pub(crate) shape: Vec<usize>,
    pub(crate) dtype: Dtype,
    /// What is done to it before it is joined.
    pub(crate) first: Vec<Operation>,
}

impl Origin {
    pub(super) fn flat(layout: Layout, dtype: Dtype) -> Self {
        Self {
            shape: layout.shape().to_vec(),
            grain: Grain::Flat(layout),
            dtype,
            first: Vec::new(),
        }
    }

    /// The result of `chain`, in a temporary file.
    pub(super) fn result_of(chain: &Chain) -> Result<Self> {
        let layout = Layout::c_order(chain.shape())?.in_bytes(chain.dtype().size())?;
        Ok(Self::flat(layout, chain.dtype()))
    }
}

/// How several sources are joined.
#[derive(Clone, Debug)]
pub(crate) enum Join {
    Stack(isize),
    Concatenate(isize),
    /// Joins of joins. The chain has every origin as a source, and all that is done to it first.
    Nested(Chain),
}

/// What a pass writes.
#[derive(Clone, Debug)]
pub(crate) enum Goal {
    /// A flat file in C order.
    File,
    /// The same bytes, from start to end.
    Stream,
    Chunks(Chunks),
}

#[derive(Clone)]
pub(crate) struct Route {
    pub(crate) origins: Arc<[Origin]>,
    pub(crate) join: Option<Join>,
    pub(crate) operations: Vec<Operation>,
}

impl Route {
    pub(super) fn from_one(origin: Origin, operations: &[Operation]) -> Self {
        Self { origins: [origin].into(), join: None, operations: operations.to_vec() }
    }

    pub(crate) fn chain(&self) -> Result<Chain> {
        Ok(self
            .operations
            .iter()
            .cloned()
            .try_fold(self.joined()?, |chain, next| chain.then(next))?)
    }

    fn joined(&self) -> Result<Chain> {
        if let Some(Join::Nested(chain)) = &self.join {
            return Ok(chain.clone());
        }
        let part = |origin: &Origin| {
            let stored = Chain::dense(&origin.shape, origin.dtype)?;
            origin.first.iter().cloned().try_fold(stored, |chain, next| chain.then(next))
        };
        let mut parts: Vec<Chain> = Vec::with_capacity(self.origins.len());
        for (number, origin) in self.origins.iter().enumerate() {
            // A join may have a great many parts. Those that are alike share one chain.
            let is_alike = |it: &Origin| {
                (&it.shape, it.dtype, &it.first) == (&origin.shape, origin.dtype, &origin.first)
            };
            parts.push(match number.checked_sub(1).filter(|&at| is_alike(&self.origins[at])) {
                Some(before) => parts[before].clone(),
                None => part(origin)?,
            });
        }
        Ok(match self.join {
            Some(Join::Stack(axis)) => Chain::stack(parts, axis)?,
            Some(Join::Concatenate(axis)) => Chain::concatenate(parts, axis)?,
            _ => parts.swap_remove(0),
        })
    }

    /// If one pass would break into too many pieces: the part that one can take, and the rest.
    pub(super) fn split_if_too_many_pieces(&self) -> Result<Option<(Self, Vec<Operation>)>> {
        if self.operations.is_empty() {
            return Ok(None);
        }
        let mut head = Self { operations: Vec::new(), ..self.clone() };
        let mut chain = head.chain()?;
        if self.origins.len() > MAX_FOLLOWED_PARTS {
            chain = Chain::dense(chain.shape(), chain.dtype())?;
        }
        let whole =
            self.operations.iter().cloned().try_fold(chain.clone(), |it, next| it.then(next))?;
        if !whole.shatters()? {
            return Ok(None);
        }
        let items = |chain: &Chain| chain.shape().iter().product::<usize>();
        let most_items = items(&chain).max(items(&whole)).saturating_mul(MAX_GROWTH);
        for (done, operation) in (1..).zip(&self.operations) {
            let mut singles = on_single_axes(operation, chain.shape().len()).into_iter();
            while let Some(single) = singles.next() {
                let (longer, does_work) = (
                    chain.then(single.clone())?,
                    head.join.is_some() || !head.operations.is_empty(),
                );
                if does_work && items(&chain) <= most_items && longer.shatters()? {
                    let rest = [single].into_iter().chain(singles);
                    return Ok(Some((
                        head,
                        rest.chain(self.operations[done..].to_vec()).collect(),
                    )));
                }
                head.operations.push(single);
                chain = longer;
            }
        }
        Ok(None)
    }

    /// Whether a box of the result, once read, is ready to be written.
    pub(super) fn is_plain(&self) -> bool {
        let is_dense = |origin: &Origin| match &origin.grain {
            Grain::Flat(layout) => {
                let mut moving =
                    layout.shape().iter().zip(layout.steps()).rev().filter(|it| *it.0 > 1);
                let next = |span: isize, (&size, &step): (&usize, &isize)| {
                    (step == span).then(|| span.saturating_mul(size as isize))
                };
                moving.try_fold(origin.dtype.size() as isize, next).is_some()
            }
            Grain::Chunks(_) => true,
        };
        let [origin] = &self.origins[..] else { return false };
        self.join.is_none()
            && self.operations.is_empty()
            && origin.first.is_empty()
            && is_dense(origin)
    }

    /// The same bytes by a shorter chain. A flat source can be read as any layout, so it takes over
    /// the first operations. A flat goal has no shape, so blocks may cut the axes that a reshape
    /// would merge. Items larger than `large_item` become rows of bytes, which blocks may cut too.
    pub(super) fn folded(&self, goal: &Goal, large_item: usize) -> Result<Self> {
        let has_shape = matches!(goal, Goal::Chunks(_));
        let mut route = self.clone();
        while !has_shape && matches!(route.operations.last(), Some(Operation::Reshape(_))) {
            route.operations.pop();
        }
        let (None, Origin { grain: Grain::Flat(layout), dtype, first, .. }) =
            (&self.join, &self.origins[0])
        else {
            return Ok(route);
        };
        let operations: Vec<_> = first.iter().chain(&route.operations).cloned().collect();
        let (mut chain, mut on_items) = (Chain::new(layout.clone(), *dtype)?, Vec::new());
        let mut best = (layout.clone(), operations.clone());
        for (done, operation) in (1..).zip(&operations) {
            match operation {
                Operation::Astype(astype)
                    if [&astype.scale, &astype.bias]
                        .iter()
                        .any(|it| it.as_ref().and_then(Factor::axis).is_some()) =>
                {
                    break;
                }
                Operation::Astype(_) | Operation::SwapBytes(_) => on_items.push(operation.clone()),
                _ => {}
            }
            chain = chain.then(operation.clone())?;
            let Some(nested) = chain.layout() else { break };
            let may_split = done == operations.len() && !has_shape;
            if let Some(layout) =
                if may_split { Some(nested.parts().clone()) } else { nested.to_layout() }
            {
                best = (layout, [&on_items, &operations[done..]].concat());
            }
        }
        let (layout, operations) = best;
        if dtype.size() > large_item && operations.is_empty() && !has_shape {
            let shape = [layout.shape(), &[dtype.size()]].concat();
            let bytes = Layout::new(shape, [layout.steps(), &[1]].concat(), layout.base())?;
            return Ok(Self::from_one(Origin::flat(bytes, Dtype::opaque(1)), &[]));
        }
        Ok(Self::from_one(Origin::flat(layout, *dtype), &operations))
    }
}

/// A pad or a roll as one for each axis that it changes. Any other operation is itself.
fn on_single_axes(operation: &Operation, rank: usize) -> Vec<Operation> {
    match operation {
        Operation::Pad { widths, mode, value } => {
            let single = |(axis, &width): (usize, &(usize, usize))| {
                let widths = (0..rank).map(|at| if at == axis { width } else { (0, 0) }).collect();
                Operation::Pad { widths, mode: *mode, value: value.clone() }
            };
            let all = widths.iter().cycle().take(rank).enumerate();
            all.filter(|(_, width)| **width != (0, 0)).map(single).collect()
        }
        Operation::Roll { shifts, axes: Some(axes) } => {
            let single = |(&shift, &axis): (&isize, &isize)| Operation::Roll {
                shifts: vec![shift],
                axes: Some(vec![axis]),
            };
            let all =
                shifts.iter().cycle().zip(axes.iter().cycle()).take(shifts.len().max(axes.len()));
            all.filter(|(shift, _)| **shift != 0).map(single).collect()
        }
        _ => vec![operation.clone()],
    }
}

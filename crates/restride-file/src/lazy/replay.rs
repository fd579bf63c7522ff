//! Making the steps of a lazy array's chain on the variables of its files.

use restride::internal::{ChainExt, Link};
use restride::{Chain, Operation};

use super::array::{Lazy, Stored};
use crate::budget::PART_BYTES;
use crate::dataset::{Planning, Strand};
use crate::error::Result;

/// What remains to be done. A chain may be too long for recursion.
enum Work<'a> {
    Visit(&'a Chain),
    Then(&'a Operation),
    /// Joins the last `count` strands into this chain's result.
    Join {
        chain: &'a Chain,
        count: usize,
        axis: usize,
        is_new: bool,
    },
}

impl Lazy {
    /// Its result. `start` gives the strand of a source, each time that it is used, from left to right.
    pub(super) fn replay(
        &self,
        planning: &mut Planning<'_, '_>,
        mut start: impl FnMut(&Stored, &mut Planning<'_, '_>) -> Result<Strand>,
    ) -> Result<Strand> {
        let others = self.chain.source_count() - 1;
        planning.budget.spend(others.saturating_mul(PART_BYTES), "the parts of its joins")?;
        let (mut pending, mut strands) = (vec![Work::Visit(&self.chain)], Vec::<Strand>::new());
        while let Some(work) = pending.pop() {
            match work {
                Work::Visit(chain) => match chain.link() {
                    Link::Source(_) => strands.push(start(self.source(chain), planning)?),
                    Link::Then(input, operation) => {
                        pending.extend([Work::Then(operation), Work::Visit(input)]);
                    }
                    Link::Stack(parts, axis) => {
                        pending.push(Work::Join { chain, count: parts.len(), axis, is_new: true });
                        pending.extend(parts.iter().rev().map(Work::Visit));
                    }
                    Link::Concatenate(_, axis) => {
                        let parts = end_to_end(chain, axis);
                        pending.push(Work::Join { chain, count: parts.len(), axis, is_new: false });
                        pending.extend(parts.into_iter().rev().map(Work::Visit));
                    }
                },
                Work::Then(operation) => {
                    strands.last_mut().expect("its input is made").then(operation, planning)?;
                }
                Work::Join { chain, count, axis, is_new } => {
                    let parts = strands.split_off(strands.len() - count);
                    strands.push(Strand::join(parts, (axis, is_new), chain.dtype(), planning)?);
                }
            }
            planning.watch.advance(0)?;
        }
        let mut result = strands.pop().expect("a chain has a result");
        result.call_items(&self.item_type);
        Ok(result)
    }
}

/// The parts of a concatenation, with those of any that is one along the same axis. A loop that adds
/// one part at a time then costs no more than a list of them.
fn end_to_end(whole: &Chain, axis: usize) -> Vec<&Chain> {
    let (mut pending, mut all) = (vec![whole], Vec::new());
    while let Some(chain) = pending.pop() {
        match chain.link() {
            Link::Concatenate(parts, own) if own == axis => pending.extend(parts.iter().rev()),
            _ => all.push(chain),
        }
    }
    all
}

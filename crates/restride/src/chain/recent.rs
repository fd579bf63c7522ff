//! The plans that a thread made last, since a loop tends to ask for the same small job again.

use std::cell::RefCell;

use super::links::{Chain, Link};
use super::operation::Operation;
use super::plan::ChainPlan;
use crate::error::Result;
use crate::layout::Layout;
use crate::plan::Options;

const MAX_PLANS: usize = 8;
/// Comparing longer chains would cost as much as planning them.
const MAX_LINKS: usize = 32;
/// A larger job takes far longer than planning it, so its plan is not kept.
const MAX_BYTES: usize = 4 << 20;

thread_local! {
    /// The plan that was used last comes first.
    static PLANS: RefCell<Vec<ChainPlan>> = const { RefCell::new(Vec::new()) };
}

/// Whether the two are sure to do the same. A list may be read in place, from memory that does not
/// outlive its call, so a chain with one is the same as no other, and is never kept.
fn are_same(one: &Chain, other: &Chain) -> bool {
    one.dtype() == other.dtype()
        && match (one.link(), other.link()) {
            (Link::Source(one), Link::Source(other)) => one == other,
            (Link::Then(_, Operation::Take { .. } | Operation::Repeat { .. }), _) => false,
            (Link::Then(one, operation), Link::Then(other, other_operation)) => {
                operation == other_operation && are_same(one, other)
            }
            (Link::Stack(parts, axis), Link::Stack(others, other_axis))
            | (Link::Concatenate(parts, axis), Link::Concatenate(others, other_axis)) => {
                (axis, parts.len()) == (other_axis, others.len())
                    && parts.iter().zip(others).all(|(one, other)| are_same(one, other))
            }
            _ => false,
        }
}

impl ChainPlan {
    /// As [`new`](Self::new), but a small job that this thread planned lately is not planned again.
    pub(crate) fn recent(chain: &Chain, destination: &Layout, options: Options) -> Result<Self> {
        if chain.link_count() > MAX_LINKS || destination.buffer_len() > MAX_BYTES {
            return Self::new(chain, destination, options);
        }
        let fits = |plan: &Self| {
            let job = plan.job();
            job.options == options && job.destination == *destination && are_same(&job.chain, chain)
        };
        let found = PLANS.try_with(|plans| {
            let mut plans = plans.borrow_mut();
            let place = plans.iter().position(fits)?;
            plans[..=place].rotate_right(1);
            Some(plans[0].clone())
        });
        if let Ok(Some(plan)) = found {
            return Ok(plan);
        }
        let plan = Self::new(chain, destination, options)?;
        if are_same(chain, chain) && plan.threads() == 1 {
            // A thread that is ending has no list any more, and needs none.
            let _ = PLANS.try_with(|plans| {
                let mut plans = plans.borrow_mut();
                plans.truncate(MAX_PLANS - 1);
                plans.insert(0, plan.clone());
            });
        }
        Ok(plan)
    }
}

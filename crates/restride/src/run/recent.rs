//! The plans that a thread made last, since a loop tends to ask for the same small job again.

use std::cell::RefCell;

use super::plan::{Plan, Work};
use crate::chain::{Chain, Link, Operation};
use crate::error::Result;
use crate::layout::Layout;
use crate::plan::{Job, Options};

const MAX_PLANS: usize = 8;
/// A larger job takes far longer than planning it, so its plan is not kept.
const MAX_BYTES: usize = 4 << 20;

thread_local! {
    /// The plan that was used last comes first.
    static PLANS: RefCell<Vec<Plan>> = const { RefCell::new(Vec::new()) };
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

impl Plan {
    /// Plans a chain that was built over arrays, to be run at once. It takes a buffer for each of
    /// [`Chain::sources`]. A small job that this thread planned lately is not planned again.
    pub(crate) fn for_one_call(
        chain: &Chain,
        destination: &Layout,
        options: Options,
    ) -> Result<Self> {
        let new =
            || Self::of(Job { is_for_one_call: true, ..Job::new(chain, destination, options)? });
        // Comparing a long chain would cost as much as planning it.
        if chain.shares_sources() || destination.buffer_len() > MAX_BYTES {
            return new();
        }
        let fits = |plan: &Self| {
            let Work::Chain(planned) = &plan.0 else { return false };
            let job = &planned.job;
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
        let plan = new()?;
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

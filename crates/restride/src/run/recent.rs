//! The plans of the small chains that a thread ran last.

use super::plan::{Plan, Work};
use crate::chain::{Chain, Link, Operation, Survey, Visit};
use crate::error::Result;
use crate::layout::Layout;
use crate::plan::{Job, Options};
use crate::recent::Recent;

/// A longer chain seldom comes twice, and its plan is too large to keep.
const MAX_LINKS: usize = 128;
/// A larger job takes far longer than planning it, so its plan is not kept.
const MAX_BYTES: usize = 4 << 20;
/// The most indices of a list that are compared.
const MAX_INDICES: usize = 64;

thread_local! {
    /// Each plan with the links of its chain.
    static PLANS: Recent<(Plan, Vec<Visit<Chain>>), 8> = const { Recent::new() };
}

/// Whether the last steps of the two are sure to do the same to their inputs. A list may be read in
/// place, from memory that does not outlive its call. Such a one is the same as no other, so its
/// chain is never kept.
fn are_same(one: &Chain, other: &Chain) -> bool {
    one.dtype() == other.dtype()
        && match (one.link(), other.link()) {
            (Link::Source(one), Link::Source(other)) => one == other,
            (
                Link::Then(
                    _,
                    Operation::Take { indices: list, .. } | Operation::Repeat { counts: list, .. },
                ),
                _,
            ) if list.len() > MAX_INDICES || list.is_read_in_place() => false,
            (Link::Then(input, operation), Link::Then(other_input, other)) => {
                input.dtype() == other_input.dtype() && operation == other
            }
            (Link::Stack(parts, axis), Link::Stack(others, other_axis))
            | (Link::Concatenate(parts, axis), Link::Concatenate(others, other_axis)) => {
                (axis, parts.len()) == (other_axis, others.len())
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
        let survey = Survey::new(chain, chain.shares_sources());
        let new = || {
            Self::of_surveyed(
                Job { is_for_one_call: true, ..Job::new(chain, destination, options)? },
                &survey,
            )
        };
        if survey.visits.len() > MAX_LINKS || destination.buffer_len() > MAX_BYTES {
            return new();
        }
        let is_same = |pair: (&Visit<&Chain>, &Visit<Chain>)| match pair {
            (Visit::First(one), Visit::First(other)) => are_same(one, other),
            (Visit::Again(one), Visit::Again(other)) => one == other,
            _ => false,
        };
        let fits = |(plan, visits): &(Self, Vec<Visit<Chain>>)| {
            matches!(&plan.0, Work::Chain(it) if it.job.options == options && it.job.destination == *destination)
                && visits.len() == survey.visits.len()
                && survey.visits.iter().zip(visits).all(is_same)
        };
        if let Some(plan) = Recent::find(&PLANS, fits, |(plan, _)| plan.clone()) {
            return Ok(plan);
        }
        let owned = |visit: &Visit<&Chain>| match *visit {
            Visit::First(chain) => Visit::First(chain.clone()),
            Visit::Again(visit) => Visit::Again(visit),
        };
        let entry = (new()?, Vec::from_iter(survey.visits.iter().map(owned)));
        let plan = entry.0.clone();
        if fits(&entry) && plan.threads() == 1 {
            Recent::keep(&PLANS, entry);
        }
        Ok(plan)
    }
}

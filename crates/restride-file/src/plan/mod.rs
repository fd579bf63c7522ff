//! From a chain of operations to passes over files.
//!
//! A *pass* cuts its result into blocks. For each, it asks the chain what the block needs of the
//! sources, reads that, has the core make the block, and writes it. Most chains take one pass. Where
//! no shape of block is cheap on both sides, or a step would be made over and over, the plan goes
//! through a temporary file. A plan holds only shapes, so its size does not depend on the array's.
//!
//! | Word | Meaning |
//! |---|---|
//! | Origin | A source as the planner sees it: a shape, a type, and which boxes are cheap to read |
//! | Route | Some origins, and the operations to apply to them |
//! | Goal | What a pass writes: a flat file, a pipe, or chunks |
//! | Leg | A route and its goal, before they are cut into blocks |
//! | Detour | The reason why a pass writes a temporary file and not the target |
//! | Crew | The threads of a pass. They form *lanes*, each of which works on one block at a time |

mod explain;
mod in_memory;
mod leg;
mod pass;
mod route;
mod search;

use crate::budget::would_do;
use crate::error::{Result, fault};
use crate::text::bytes;
pub(crate) use explain::explain;
use in_memory::in_memory;
pub(crate) use leg::{Holding, Limits, Rates};
use pass::{Costed, GOOD_ENOUGH, Planner, cost_of, keep_cheaper};
pub(crate) use pass::{Detour, Pass};
pub(crate) use route::{Goal, Join, Origin, Route};

/// The most places in a chain at which a temporary file is considered.
const MAX_CUTS: usize = 6;

/// The passes that take `route` to `goal`. If they `overlap`, all is read before any is written.
pub(crate) fn plan(
    route: &Route,
    goal: &Goal,
    overlap: bool,
    limits: &Limits,
) -> Result<Vec<Pass>> {
    let chain = route.chain()?;
    let (item_size, memory) = (chain.dtype().size(), limits.memory);
    if item_size > memory {
        let cause =
            format!("an item of {item_size} bytes is larger than the memory budget of {memory}");
        return Err(would_do(
            fault!(Limit, "{cause}"),
            limits.set_aside,
            item_size.saturating_mul(2),
        ));
    }
    if item_size == 0 || chain.shape().contains(&0) {
        return Ok(Vec::new());
    }
    let split = match overlap {
        true => Some((route.clone(), Vec::new())),
        false => route.split_if_too_many_pieces()?,
    };
    if !overlap && let Some(pass) = in_memory(route, goal, split.is_some(), limits)? {
        return Ok(vec![pass]);
    }
    if let Some((head, rest)) = split {
        let mut passes = plan(&head, &Goal::File, false, limits)?;
        let detour = Some(if overlap { Detour::Overlap } else { Detour::Stage });
        passes.last_mut().into_iter().for_each(|last| last.detour = detour);
        let tail = Route::from_one(Origin::result_of(&head.chain()?)?, &rest);
        passes.extend(plan(&tail, goal, false, limits)?);
        return Ok(passes);
    }
    let mut planner = Planner { limits, least_memory: usize::MAX };
    let (mut best, ideal) = planner.passes(route, goal)?;
    let least = planner.least_memory;
    let has_two = best.as_ref().is_some_and(|best| best.1.len() > 1);
    if cost_of(&best) > ideal * GOOD_ENOUGH * if has_two { 2.0 } else { 1.0 } {
        let staged = with_stages(&mut planner, route, goal, cost_of(&best))?;
        keep_cheaper(&mut best, staged);
    }
    best.map(|(_, passes)| passes).ok_or_else(|| {
        let budget = bytes((memory + limits.set_aside) as u64);
        let cause =
            "a chunk or an item, with the buffers of its codecs, does not fit the memory budget";
        would_do(fault!(Limit, "{cause} of {budget}"), limits.set_aside, least)
    })
}

/// The best plan that stores the result so far at one or more places in the chain.
fn with_stages(
    planner: &mut Planner<'_>,
    route: &Route,
    goal: &Goal,
    to_beat: f64,
) -> Result<Costed> {
    let (operations, count) = (&route.operations, route.operations.len());
    let up_to = |cut: usize| Route { operations: operations[..cut].to_vec(), ..route.clone() };
    // From the last place to the first, each with the best plan from there on.
    let mut tails: Vec<(usize, Costed)> = Vec::new();
    let mut best = None;
    for cut in (0..count).step_by(count.div_ceil(MAX_CUTS).max(1)).rev() {
        let so_far = up_to(cut).chain()?;
        let length =
            so_far.shape().iter().fold(so_far.dtype().size() as f64, |all, &it| all * it as f64);
        if length == 0.0 || length >= (to_beat / 2.0).min(isize::MAX as f64) {
            continue;
        }
        let stage = Origin::result_of(&so_far)?;
        let mut tail = planner.passes(&Route::from_one(stage.clone(), &operations[cut..]), goal)?.0;
        for (next, rest) in &tails {
            let between = Route::from_one(stage.clone(), &operations[cut..*next]);
            keep_cheaper(&mut tail, staged(planner.passes(&between, &Goal::File)?.0, rest));
        }
        keep_cheaper(&mut best, staged(planner.passes(&up_to(cut), &Goal::File)?.0, &tail));
        tails.push((cut, tail));
    }
    Ok(best)
}

fn staged(head: Costed, tail: &Costed) -> Costed {
    let ((cost, mut passes), (more, rest)) = head.zip(tail.as_ref())?;
    passes.last_mut()?.detour = Some(Detour::Stage);
    passes.extend_from_slice(rest);
    Some((cost + more, passes))
}

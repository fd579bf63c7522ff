//! Whether different index tuples reach the same position, and how many positions there are.
//!
//! Two tuples collide when their difference `x` has `Σ x[k] * step[k] = 0`. That is a bounded
//! Diophantine equation and NP-hard in general. Nested layouts, where each step clears all the
//! smaller ones, are answered at once. The rest are searched from the largest step down, trying
//! only the `x[k]` that the smaller steps can still cancel, in size and in divisibility.

use super::{Axis, Layout, Order, PerAxis};
use crate::error::{Result, ensure, fault};

/// Candidates tried before a destination is refused, or a question falls back on listing positions.
const SEARCH_LIMIT: u64 = 1 << 20;
/// The candidates tried to show that two arrays share no byte. A temporary serves if that fails.
const SHARING_LIMIT: u64 = 1 << 14;
/// The widest span whose positions are counted in a bit set, which then takes 32 MiB.
const MAX_COUNTED_SPAN: usize = 1 << 28;
/// The most tuples whose positions are counted by sorting them, which takes 32 MiB.
const MAX_COUNTED_TUPLES: usize = 1 << 22;

/// An axis that moves. The sign of its step does not matter to overlap.
#[derive(Clone, Copy)]
struct Stride {
    size: usize,
    step: usize,
}

impl Stride {
    fn reach(self) -> usize {
        (self.size - 1) * self.step
    }
}

/// The axes with a step, from the smallest step up.
fn strides(layout: &Layout) -> PerAxis<Stride> {
    let moving = layout.axes().filter(|&(_, step)| step != 0);
    let mut strides: PerAxis<_> =
        moving.map(|(size, step)| Stride { size, step: step.unsigned_abs() }).collect();
    strides.sort_unstable_by_key(|stride| stride.step);
    strides
}

fn total_reach(strides: &[Stride]) -> usize {
    strides.iter().map(|stride| stride.reach()).sum()
}

fn tuple_count(strides: &[Stride]) -> usize {
    strides.iter().fold(1, |count, stride| count.saturating_mul(stride.size))
}

/// How many of the smallest strides are tangled. Each later one clears all before it.
fn tangled_len(strides: &[Stride]) -> usize {
    let (mut reach, mut len) = (0, 0);
    for (nth, stride) in strides.iter().enumerate() {
        if stride.step <= reach {
            len = nth + 1;
        }
        reach += stride.reach();
    }
    len
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

fn common_step(strides: &[Stride]) -> usize {
    strides.iter().fold(0, |divisor, stride| gcd(divisor, stride.step))
}

/// The inverse of `value` modulo `modulus`, to which it is coprime.
fn modular_inverse(value: i128, modulus: i128) -> i128 {
    let (mut old, mut new) = ((value, 1), (modulus, 0));
    while new.0 != 0 {
        let quotient = old.0 / new.0;
        (old, new) = (new, (old.0 - quotient * new.0, old.1 - quotient * new.1));
    }
    old.1.rem_euclid(modulus)
}

/// One unknown of the equation, with what the smaller steps after it can make up for.
struct Unknown {
    /// The least and the greatest of its values, and of the sums of the smaller steps.
    bounds: (i128, i128),
    step: i128,
    rest_bounds: (i128, i128),
    /// Divides every sum of this step and the smaller ones.
    divisor: i128,
    /// The values that leave a sum which the smaller steps divide are this far apart.
    period: i128,
    inverse: i128,
}

/// Whether the unknowns can sum to `target`. While `all_zero`, only a first value above 0 counts,
/// which rules out the trivial solution and mirror images. `None` means that `work` ran out.
fn solve(unknowns: &[Unknown], target: i128, all_zero: bool, work: &mut u64) -> Option<bool> {
    let Some((unknown, rest)) = unknowns.split_first() else { return Some(!all_zero) };
    let &Unknown { bounds, step, rest_bounds, divisor, period, inverse } = unknown;
    let lowest =
        (-(rest_bounds.1 - target).div_euclid(step)).max(if all_zero { 0 } else { bounds.0 });
    let highest = (target - rest_bounds.0).div_euclid(step).min(bounds.1);
    let residue = (target / divisor).rem_euclid(period) * inverse;
    let mut value = lowest + (residue - lowest).rem_euclid(period);
    while value <= highest {
        *work = work.checked_sub(1)?;
        if solve(rest, target - value * step, all_zero && value == 0, work)? {
            return Some(true);
        }
        value += period;
    }
    Some(false)
}

fn are_distinct(strides: &[Stride], mut work: u64) -> Option<bool> {
    let tangled = &strides[..tangled_len(strides)];
    if tangled.is_empty() {
        return Some(true);
    }
    if tuple_count(tangled) > total_reach(tangled) / common_step(tangled) + 1 {
        return Some(false);
    }
    solve(&unknowns(tangled, true), 0, true, &mut work).map(|collides| !collides)
}

/// An unknown for each stride, the largest first: an index, or with `are_signed` a difference of two.
fn unknowns(strides: &[Stride], are_signed: bool) -> Vec<Unknown> {
    let bounds =
        |highest: usize| (if are_signed { -(highest as i128) } else { 0 }, highest as i128);
    let unknown = |nth: usize| {
        let (Stride { size, step }, rest) = (strides[nth], &strides[..nth]);
        let divisor = common_step(&strides[..=nth]);
        let period = (common_step(rest) / divisor).max(1) as i128;
        Unknown {
            bounds: bounds(size - 1),
            step: step as i128,
            rest_bounds: bounds(total_reach(rest)),
            divisor: divisor as i128,
            period,
            inverse: modular_inverse((step / divisor) as i128, period),
        }
    };
    (0..strides.len()).rev().map(unknown).collect()
}

/// Whether some index tuple of `axes`, none of which is empty, lies `offset` from the first.
/// `None` means that finding out would take long.
pub(crate) fn can_sum_to(axes: &[Axis], offset: isize) -> Option<bool> {
    let moving = axes.iter().filter(|&&(size, step)| size > 1 && step != 0);
    let mut strides: PerAxis<_> =
        moving.map(|&(size, step)| Stride { size, step: step.unsigned_abs() }).collect();
    strides.sort_unstable_by_key(|stride| stride.step);
    let strides = join_progressions(&strides);
    let behind = axes.iter().map(|&(size, step)| (size as i128 - 1) * step.min(0) as i128);
    let target = offset as i128 - behind.sum::<i128>();
    if strides.is_empty() || target % common_step(&strides) as i128 != 0 {
        return Some(target == 0);
    }
    solve(&unknowns(&strides, false), target, false, &mut { SHARING_LIMIT })
}

/// Joins strides whose sums form one arithmetic progression, as a window and its slide do.
fn join_progressions(strides: &[Stride]) -> PerAxis<Stride> {
    let mut joined = PerAxis::<Stride>::new();
    for &stride in strides {
        let extends = |inner: &&mut Stride| {
            stride.step.is_multiple_of(inner.step) && stride.step / inner.step <= inner.size
        };
        match joined.iter_mut().find(extends) {
            Some(inner) => inner.size += stride.reach() / inner.step,
            None => joined.push(stride),
        }
    }
    joined
}

fn count_positions(strides: &[Stride]) -> Option<usize> {
    let (tangled, nested) = strides.split_at(tangled_len(strides));
    // Strides that together stay below the common step of the others cannot meet them.
    let is_cut = |&cut: &usize| total_reach(&tangled[..cut]) < common_step(&tangled[cut..]);
    let count = match (1..tangled.len()).find(is_cut) {
        Some(cut) => count_positions(&tangled[..cut])? * count_positions(&tangled[cut..])?,
        None if are_distinct(tangled, SEARCH_LIMIT) == Some(true) => tuple_count(tangled),
        None => count_by_listing(tangled)?,
    };
    Some(count * tuple_count(nested))
}

/// Counts the positions of one or more strides in whichever way takes less memory.
fn count_by_listing(strides: &[Stride]) -> Option<usize> {
    let (tuples, unit) = (tuple_count(strides), common_step(strides));
    let span = total_reach(strides) / unit + 1;
    if span <= MAX_COUNTED_SPAN && span / 64 <= tuples {
        return Some(count_in_bit_set(strides, unit, span));
    }
    (tuples <= MAX_COUNTED_TUPLES).then(|| count_by_sorting(strides))
}

fn count_by_sorting(strides: &[Stride]) -> usize {
    let mut positions = Vec::with_capacity(tuple_count(strides));
    positions.push(0);
    for stride in strides {
        let round = positions.len();
        for earlier in 0..round * (stride.size - 1) {
            positions.push(positions[earlier] + stride.step);
        }
    }
    positions.sort_unstable();
    positions.dedup();
    positions.len()
}

/// Bit `k` of the `span` bits stands for position `k * unit`.
fn count_in_bit_set(strides: &[Stride], unit: usize, span: usize) -> usize {
    let mut reached = vec![0_u64; span.div_ceil(64)];
    reached[0] = 1;
    let mut highest = 0;
    for stride in strides {
        // Each shift doubles the indices covered, so an axis takes log2(size) passes.
        let mut covered = 1;
        while covered < stride.size {
            let added = covered.min(stride.size - covered);
            let shift = added * (stride.step / unit);
            let (words, bits) = (shift / 64, shift % 64);
            highest += shift;
            for word in (words..=highest / 64).rev() {
                let below = if word > words { reached[word - words - 1] } else { 0 };
                let pair = u128::from(reached[word - words]) << 64 | u128::from(below);
                reached[word] |= (pair << bits >> 64) as u64;
            }
            covered += added;
        }
    }
    reached.iter().map(|word| word.count_ones() as usize).sum()
}

impl Layout {
    /// Whether index tuples reach different positions, unless they differ only along replicated
    /// axes (those with step 0).
    ///
    /// The answer is exact, and immediate for nested steps. Many axes with unrelated steps can take
    /// exponential time, so give outside input to
    /// [`positions_are_distinct_within`](Self::positions_are_distinct_within).
    pub fn positions_are_distinct(&self) -> bool {
        let strides = strides(self);
        let tangled = &strides[..tangled_len(&strides)];
        // With many short axes, there are far fewer tuples than differences between them.
        let listed = || count_by_listing(tangled).map(|count| count == tuple_count(tangled));
        let answer = are_distinct(tangled, SEARCH_LIMIT).or_else(listed);
        answer.or_else(|| are_distinct(tangled, u64::MAX)) == Some(true)
    }

    /// Whether each step that is not 0 clears all the smaller ones.
    #[cfg(feature = "ndarray")]
    pub(crate) fn has_nested_steps(&self) -> bool {
        tangled_len(&strides(self)) == 0
    }

    /// [`positions_are_distinct`](Self::positions_are_distinct), or `None` if the search would try
    /// more than `work` candidates. A nested layout needs none.
    ///
    /// ```
    /// # use restride::Layout;
    /// let interleaved = Layout::new([3, 2], [2, 3], 0)?;
    /// assert_eq!(interleaved.positions_are_distinct_within(0), None);
    /// assert_eq!(interleaved.positions_are_distinct_within(100), Some(true));
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn positions_are_distinct_within(&self, work: u64) -> Option<bool> {
        are_distinct(&strides(self), work)
    }

    /// The number of different positions.
    ///
    /// Axes that overlap irregularly are counted by listing their positions. That is refused with
    /// [`WorkLimit`](crate::ErrorKind::WorkLimit) if they have more than 2²² tuples and also span
    /// more than 2²⁸ positions.
    pub fn position_count(&self) -> Result<usize> {
        if self.is_empty() {
            return Ok(0);
        }
        count_positions(&join_progressions(&strides(self))).ok_or_else(|| {
            fault!(
                "position_count",
                WorkLimit,
                "shape {:?} with steps {:?} may overlap in more than {MAX_COUNTED_TUPLES} tuples \
                 over more than {MAX_COUNTED_SPAN} positions",
                self.shape(),
                self.steps()
            )
        })
    }

    /// Checks that the layout can be written to: with items `item_len` positions long, it reaches
    /// no position twice. A replicated axis is refused, and so is a layout whose search for overlap
    /// passes 2²⁰ candidates.
    ///
    /// `item_len` is 1 where positions count items, and the item's size where they count bytes.
    ///
    /// ```
    /// # use restride::Layout;
    /// let bytes = Layout::new([3], [4], 0)?;
    /// assert!(bytes.check_writable(4).is_ok());
    /// assert!(bytes.check_writable(5).is_err());
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn check_writable(&self, item_len: usize) -> Result<()> {
        const OPERATION: &str = "check_writable";
        // The search would agree on a dense layout, but shows in the time of a tiny copy.
        if (item_len == 1 && self.is_contiguous(Order::C)) || item_len == 0 || self.is_empty() {
            return Ok(());
        }
        let (shape, steps) = (self.shape(), self.steps());
        ensure!(
            item_len <= isize::MAX as usize,
            OPERATION,
            Overflow,
            "an item of length {item_len} overflows the address space"
        );
        let mut strides = strides(self);
        if item_len > 1 {
            strides.insert(0, Stride { size: item_len, step: 1 });
        }
        let is_replicated = self.axes().any(|(size, step)| size > 1 && step == 0);
        match if is_replicated { Some(false) } else { are_distinct(&strides, SEARCH_LIMIT) } {
            Some(true) => Ok(()),
            Some(false) => Err(fault!(
                OPERATION,
                Overlap,
                "shape {shape:?} with steps {steps:?} overlaps itself, so it cannot be written to"
            )),
            None => Err(fault!(
                OPERATION,
                WorkLimit,
                "{SEARCH_LIMIT} tries did not show whether shape {shape:?} with steps {steps:?} \
                 overlaps itself, so it cannot be written to"
            )),
        }
    }
}

//! Short inner axes, as a fixed selection of bytes.
//!
//! Channels, small repeats, reversals and small strides all make a few vectors of the destination
//! from a few vectors of the source, in a way that recurs. One *step* loads each of those inputs
//! once, and builds each output by picking bytes from all of them.

use std::array;

use super::address::Address;
use super::cache::{LINE, prefetch, prefetch_near};
use super::register::LANE;
use super::schedule::{Shuffle, Stores, Weave};
use super::tile::Tile;
use super::transpose::turn_lanes;
use super::vector::Vector;

// How outputs are stored, as a parameter of the loop.
const WHOLE: u8 = 0;
const GROUPS: u8 = 1;
const MASKED: u8 = 2;
const STREAMED: u8 = 3;

/// A number of outputs that is not fixed when the loop is compiled.
const ANY: usize = 0;

/// # Safety
///
/// The CPU has `V`, and `tile` is sound for `plan`, which is for `V`. If it `streams`, the tile
/// starts on a multiple of a group.
#[inline]
pub(super) unsafe fn move_tile<V: Vector>(tile: &Tile<'_>, plan: &Shuffle, streams: bool) {
    // The constant conditions keep loops that no plan asks for from being compiled.
    // SAFETY: each arm passes on these conditions, and stores as the plan says.
    unsafe {
        if const { !V::REGISTER.runs_shuffles() } {
            unreachable!("no shuffle is planned for {:?}", V::REGISTER);
        } else if const { V::GEOMETRY.groups() == 2 } {
            match plan.stores {
                _ if streams => with_counts::<V, STREAMED>(tile, plan),
                Stores::Whole => with_counts::<V, WHOLE>(tile, plan),
                _ => with_counts::<V, GROUPS>(tile, plan),
            }
        } else if const { V::GEOMETRY.masks_stores } {
            match plan.stores {
                _ if streams => with_counts::<V, STREAMED>(tile, plan),
                Stores::Whole => with_counts::<V, WHOLE>(tile, plan),
                _ => with_counts::<V, MASKED>(tile, plan),
            }
        } else {
            with_counts::<V, WHOLE>(tile, plan);
        }
    }
}

/// # Safety
///
/// As [`move_tile`], and the plan stores as `STORES` says.
unsafe fn with_counts<V: Vector, const STORES: u8>(tile: &Tile<'_>, plan: &Shuffle) {
    macro_rules! steps {
        ($inputs:literal, $outputs:expr) => {
            // SAFETY: the plan has these numbers of inputs and outputs.
            unsafe {
                V::enter(
                    #[inline(always)]
                    || run_steps::<V, STORES, $inputs, $outputs>(*tile, plan),
                )
            }
        };
    }
    // Where both numbers are constants, the compiler can keep the shuffle indices in registers.
    match (tile.sources.len(), tile.destinations.len()) {
        (1, 1) => steps!(1, 1),
        (1, 2) => steps!(1, 2),
        (2, 1) => steps!(2, 1),
        (2, 2) => steps!(2, 2),
        (3, 3) => steps!(3, 3),
        (1, 3) => steps!(1, 3),
        (1, 4) => steps!(1, 4),
        (4, 3) if V::GEOMETRY.group > LANE || plan.weave == Weave::Sliding => steps!(4, 3),
        (4, 4) if V::GEOMETRY.group > LANE || plan.weave == Weave::Square => steps!(4, 4),
        (6, 6) if const { V::GEOMETRY.group > LANE } => steps!(6, 6),
        (1, _) => steps!(1, ANY),
        (2, _) => steps!(2, ANY),
        (3, _) => steps!(3, ANY),
        (4, _) => steps!(4, ANY),
        (6, _) => steps!(6, ANY),
        (8, _) => steps!(8, ANY),
        (12, _) => steps!(12, ANY),
        _ => steps!(16, ANY),
    }
}

/// # Safety
///
/// As [`with_counts`]. The plan has `INPUTS` inputs, and `OUTPUTS` outputs unless that is [`ANY`].
/// With groups of a lane, four inputs and a fixed number of outputs, it has the [`Weave`] for those.
#[inline(always)]
unsafe fn run_steps<V: Vector, const STORES: u8, const INPUTS: usize, const OUTPUTS: usize>(
    tile: Tile<'_>,
    plan: &Shuffle,
) {
    let Shuffle { along, step, second_group, .. } = *plan;
    let shift =
        |indices: usize| (indices as isize * along.source, indices as isize * along.destination);
    let (next, last, second) = (shift(step), shift(along.len - step), shift(second_group));
    let masks = match &plan.stores {
        Stores::Masked(masks) => &masks[..tile.destinations.len()],
        _ => &[],
    };
    let sources: [isize; INPUTS] = array::from_fn(|nth| tile.sources[nth]);
    let destinations: [isize; OUTPUTS] = array::from_fn(|nth| tile.destinations[nth]);
    let table = Address::of(plan.indices.as_ptr());
    // SAFETY: the table has a vector for each output and input, by invariant 3. The steps lie along
    // the plan's loop, so invariants 4 to 6 cover their loads and stores.
    unsafe {
        let mut held = [[V::splat(0, 0); INPUTS]; OUTPUTS];
        for (output, held) in held.iter_mut().enumerate() {
            *held = load_indices(table, output);
        }
        for (from, to) in tile.repeats() {
            let (end, mut from, mut to) = ((from + last.0, to + last.1), from, to);
            loop {
                let mut inputs = [V::splat(0, 0); INPUTS];
                for (nth, (input, &source)) in inputs.iter_mut().zip(&sources).enumerate() {
                    *input = V::load_groups(from + source, from + second.0 + source);
                    if STORES == STREAMED {
                        // The second group may read lines of its own.
                        let group = if nth % 2 == 1 { second.0 } else { 0 };
                        let later = (from + tile.ahead + group + source).pointer();
                        // A wide load straddles two lines, and would wait for the second cache twice.
                        if V::BYTES == LINE { prefetch_near(later) } else { prefetch(later) }
                    }
                }
                if OUTPUTS == ANY {
                    for (nth, &destination) in tile.destinations.iter().enumerate() {
                        let output = select(inputs, load_indices(table, nth));
                        store::<V, STORES>(output, to + destination, second.1, masks, nth);
                    }
                }
                let woven = if INPUTS == 4 && V::GEOMETRY.group == LANE { OUTPUTS } else { ANY };
                let words =
                    if woven == 4 { turn_words(&inputs, &held[0]) } else { [inputs[0]; LANE] };
                for nth in 0..OUTPUTS {
                    let output = match woven {
                        3 => {
                            let (inputs, held) = (&inputs[nth..], &held[nth][nth..]);
                            inputs[0].shuffle(held[0]).pick(inputs[1], held[1])
                        }
                        4 => words[nth].shuffle(held[1][..][nth]),
                        _ => select(inputs, held[nth]),
                    };
                    store::<V, STORES>(output, to + destinations[nth], second.1, masks, nth);
                }
                (from, to) = (from + next.0, to + next.1);
                if to >= end.1 {
                    if to - end.1 >= next.1 {
                        break;
                    }
                    (from, to) = end;
                }
            }
        }
    }
}

/// # Safety
///
/// The CPU has `V`, and `table` has `INPUTS` vectors for each output up to this one.
#[inline(always)]
unsafe fn load_indices<V: Vector, const INPUTS: usize>(
    table: Address,
    output: usize,
) -> [V; INPUTS] {
    // SAFETY: these are that output's vectors.
    unsafe {
        let mut indices = [V::splat(0, 0); INPUTS];
        for (input, indices) in indices.iter_mut().enumerate() {
            *indices = V::load(table.plus((output * INPUTS + input) * V::BYTES));
        }
        indices
    }
}

/// # Safety
///
/// The CPU has `V`.
#[inline(always)]
unsafe fn select<V: Vector, const INPUTS: usize>(inputs: [V; INPUTS], indices: [V; INPUTS]) -> V {
    // SAFETY: these only compute.
    unsafe {
        let (inputs, indices) = (&inputs[..], &indices[..]);
        if INPUTS == 1 {
            return inputs[0].shuffle(indices[0]);
        }
        let mut output = inputs[0].shuffle_and_pick(inputs[1], indices[0], indices[1]);
        for nth in 2..INPUTS {
            output = output.pick(inputs[nth], indices[nth]);
        }
        output
    }
}

/// Gathers in each input a word for each output, and turns that square of words.
///
/// # Safety
///
/// The CPU has `V`.
#[inline(always)]
unsafe fn turn_words<V: Vector>(inputs: &[V], indices: &[V]) -> [V; LANE] {
    // SAFETY: these only compute.
    unsafe {
        turn_lanes::<V, 4>(
            #[inline(always)]
            |nth| inputs[nth].shuffle(indices[nth]),
        )
    }
}

/// Stores output number `nth`, whose second group goes `second` bytes after its first.
///
/// # Safety
///
/// The CPU has `V`, and those bytes can be written, or streamed, as `STORES` says.
#[inline(always)]
unsafe fn store<V: Vector, const STORES: u8>(
    output: V,
    to: Address,
    second: isize,
    masks: &[u64],
    nth: usize,
) {
    // SAFETY: each arm writes just the bytes that its way of storing names.
    unsafe {
        match STORES {
            WHOLE => output.store(to),
            GROUPS => output.store_halves(to, to + second),
            MASKED => output.store_masked(to, masks[nth]),
            _ => output.stream_groups(to, to + second),
        }
    }
}

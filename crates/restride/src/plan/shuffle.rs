//! Plans a shuffle: searches for the small box of indices that makes the cheapest [`Step`].
//!
//! A box takes the destination's innermost loops whole, and perhaps some of the source's, since
//! those share its loads. It takes a few indices of one more loop, along which the steps then run.

use super::candidate::{Built, Candidate, Request, keep_cheaper};
use super::family::RUN_BYTES;
use super::nest::{Loops, by_rising_step};
use super::step::{MAX_OUTPUTS, Step};
use crate::error::Result;
use crate::kernel::{Geometry, LANE, Loop, Method, Register, Shuffle, Side, Stores, Tables};

/// Cycles to start one repeat.
const START_COST: f32 = 3.0;
/// A CPU joins streamed lanes into lines for only a few stretches at once.
const MAX_STREAMED_STRETCHES: usize = 4;

pub(super) struct ShuffleCandidate {
    cost: f32,
    register: Register,
    step: Step,
    /// A bit for each of the tile's loops that the box or the steps take.
    taken: u64,
    along: Loop,
    /// The indices of `along` that one group moves, and how many further on the second starts.
    count: usize,
    second_group: usize,
}

pub(super) fn candidate(request: Request<'_>) -> Option<ShuffleCandidate> {
    let (tile, mut best) = (request.tile, None);
    let registers = request.machine.register.and_narrower().iter().filter(|it| it.runs_shuffles());
    for &register in registers.filter(|it| !request.streams || it.geometry().groups() == 2) {
        let group = register.geometry().group;
        if tile.unit >= RUN_BYTES.min(group) {
            continue;
        }
        let source_order = by_rising_step(&tile.loops, Side::Source);
        let shares_loads = |nth: &usize| tile.loops[*nth].source.unsigned_abs() < group;
        let mut search = Search { request, register, best: &mut best };
        for depth in 0..=tile.loops.len() {
            let cell_bytes = tile.bytes_within(depth);
            if cell_bytes > group * MAX_OUTPUTS {
                break;
            }
            let outside = source_order.iter().copied().filter(|&nth| nth >= depth);
            let (mut near, mut whole, mut bytes) =
                (outside.take_while(shares_loads), (1 << depth) - 1, cell_bytes);
            while bytes <= group * MAX_OUTPUTS {
                let next = near.next();
                search.try_box(whole, depth, next);
                let Some(nth) = next else { break };
                (whole, bytes) = (whole | 1 << nth, bytes * tile.loops[nth].len);
            }
            // A larger cell would only need more inputs.
            if cell_bytes >= 4 * group {
                break;
            }
        }
    }
    best
}

struct Search<'a, 'b> {
    request: Request<'a>,
    register: Register,
    best: &'b mut Option<ShuffleCandidate>,
}

impl Search<'_, '_> {
    /// Tries the loops whose bits are set in `whole`, with steps along the destination's next loop,
    /// along the source's, and along the longest.
    fn try_box(&mut self, whole: u64, depth: usize, next_in_source: Option<usize>) {
        let (loops, group) = (&self.request.tile.loops, self.register.geometry().group);
        let is_free = |nth: &usize| {
            whole >> nth & 1 == 0 && !self.request.machine.is_across_buffers(&loops[*nth])
        };
        let next = (depth..loops.len()).find(is_free);
        let longest = (depth..loops.len()).rev().filter(is_free).max_by_key(|&nth| loops[nth].len);
        let next_in_source = next_in_source.filter(is_free).filter(|&nth| Some(nth) != next);
        for nth in next.into_iter().chain(next_in_source) {
            let Loop { len, source, destination } = loops[nth];
            let steps = [destination, source].map(|step| step.unsigned_abs().max(1));
            // Counts that fill whole groups on one side or both, and those that about fill one.
            let [to_write, to_read] =
                steps.map(|step| group >> step.trailing_zeros().min(group.ilog2()));
            let to_read = if source == 0 { 1 } else { to_read };
            let about = [group.div_ceil(steps[0]), group / steps[0], group.div_ceil(steps[1])];
            let mut counts = [to_write, to_write.max(to_read), about[0], about[1], about[2]];
            counts = counts.map(|count| count.clamp(1, len));
            for (at, &count) in counts.iter().enumerate() {
                if !counts[..at].contains(&count) {
                    self.try_steps(whole, Some(nth), count);
                }
            }
        }
        if longest != next || next.is_none() {
            self.try_steps(whole, longest, 1);
        }
    }

    /// Tries steps of `count` indices along the loop with the number `along`.
    fn try_steps(&mut self, whole: u64, along: Option<usize>, count: usize) -> Option<()> {
        let (Self { request, register, .. }, tile) = (&*self, self.request.tile);
        let geometry = register.geometry();
        let taken = whole | along.map_or(0, |nth| 1 << nth);
        let mut loops = Loops::from_slice(&[Loop::bytes(tile.unit)]);
        let mut repeats = 1;
        for (nth, &axis) in tile.loops.iter().enumerate() {
            match Some(nth) == along {
                true => loops.extend((count > 1).then_some(Loop { len: count, ..axis })),
                false if whole >> nth & 1 == 1 => loops.push(axis),
                false => repeats *= axis.len,
            }
        }
        let max_gap = request.machine.max_gap;
        let masked =
            || geometry.masks_stores.then(|| Step::new(loops.clone(), geometry, max_gap, true))?;
        let step = Step::new(loops.clone(), geometry, max_gap, false).or_else(masked)?;

        // Without a loop, there is one step, and any positive distance ends it.
        let along = along.map_or(Loop { destination: 1, ..Loop::ONCE }, |nth| tile.loops[nth]);
        let second_group = if geometry.groups() == 2 { count.min(along.len - count) } else { 0 };
        let mut found = ShuffleCandidate {
            cost: 0.0,
            register: *register,
            step,
            taken,
            along,
            count,
            second_group,
        };
        if request.streams && !found.can_stream(*request) {
            return None;
        }
        let steps = along.len.div_ceil(count + second_group);
        let cycles = found.step_cycles(geometry, request.streams)?;
        found.cost = request.cost(START_COST + steps as f32 * cycles, repeats);
        keep_cheaper(self.best, found);
        Some(())
    }
}

impl ShuffleCandidate {
    /// Whether an output's two groups lie side by side, if it has two.
    fn stores_whole(&self) -> bool {
        let Geometry { bytes, group, .. } = self.register.geometry();
        self.second_group * self.along.destination as usize == bytes - group
    }

    /// Whether all stores are aligned lanes, which run on in a few stretches.
    fn can_stream(&self, request: Request<'_>) -> bool {
        let (outputs, step) = (&self.step.outputs, self.along.destination as usize);
        let is_aligned = |axis: &Loop| {
            let step = axis.destination as usize;
            step < outputs.cluster_bytes || step.is_multiple_of(LANE)
        };
        outputs.cluster_bytes.is_multiple_of(LANE)
            && outputs.cluster_bytes == self.count * step
            && outputs.clusters <= MAX_STREAMED_STRETCHES
            && (outputs.clusters == 1 || self.along.len * step >= 16 * LANE)
            && (self.along.len * step).is_multiple_of(LANE)
            && request.tile.loops.iter().all(is_aligned)
    }

    fn step_cycles(&self, geometry: Geometry, streams: bool) -> Option<f32> {
        let (inputs, outputs) =
            (self.step.input_count()? as f32, self.step.outputs.windows() as f32);
        let [loads, shuffles, stores] = match geometry.masks_stores {
            // Nearly every such load and store straddles two lines.
            true => [1.6 * inputs, 1.1 * (inputs - 1.0).max(1.0) * outputs, 2.2 * outputs],
            false if self.stores_whole() && !streams => {
                [inputs, (0.7 * inputs + 0.2) * outputs, 1.2 * outputs]
            }
            false => [inputs, (0.7 * inputs + 0.6) * outputs, 2.0 * outputs],
        };
        // The three run side by side, though never perfectly.
        let slowest = loads.max(shuffles).max(stores);
        let masks = if self.step.is_masked { 0.5 * outputs } else { 0.0 };
        Some(0.7 + masks + slowest + 0.25 * (loads + shuffles + stores - slowest))
    }
}

impl Candidate for ShuffleCandidate {
    fn cost(&self) -> f32 {
        self.cost
    }

    fn build(&self, request: Request<'_>, tables: &mut Tables) -> Result<Built> {
        let Self { register, along, count, second_group, taken, .. } = *self;
        let (indices, masks) = self.step.build(tables)?;
        let stores = match (self.step.is_masked, self.stores_whole()) {
            (true, _) => Stores::Masked(masks),
            (false, true) => Stores::Whole,
            (false, false) => Stores::Groups,
        };
        let step = count + second_group;
        Ok(Built {
            register,
            method: Method::Shuffle(Shuffle { along, step, second_group, indices, stores }),
            repeats: request.loops_without(|nth| taken >> nth & 1 == 1),
        })
    }
}

//! Plans a shuffle: searches for the small box of indices that makes the cheapest [`Step`].
//!
//! A box takes the destination's innermost loops whole, and perhaps some of the source's, since
//! those share its loads. It takes a few indices of one more loop, along which the steps then run.

use super::candidate::{Among, Built, Candidate, Request, keep_cheaper};
use super::nest::{Loops, by_rising_step};
use super::step::{MAX_OUTPUTS, Step};
use super::weave::weave;
use crate::error::Result;
use crate::kernel::{Geometry, LANE, LINE, Loop, Method, Register, Shuffle, Side, Stores, Tables};
use crate::plan::family::RUN_BYTES;

/// Cycles to start one repeat.
const START_COST: f32 = 3.0;
/// A shuffle seldom takes fewer cycles than this for a line, so none is sought if another mover
/// does.
const HARD_TO_BEAT: f32 = 5.0;
/// A CPU joins streamed lanes into lines for only a few stretches at once.
const MAX_STREAMED_STRETCHES: usize = 4;

pub(super) struct ShuffleCandidate {
    cost: f32,
    register: Register,
    step: Step,
    taken: Taken,
    along: Loop,
    /// How many indices of `along` further on the second group starts.
    second_group: usize,
}

/// What a box takes of a tile's loops.
#[derive(Clone, Copy)]
struct Taken {
    /// A bit for each loop that it takes whole.
    whole: u64,
    /// The number of the loop that the steps run along, and the indices that it takes of that.
    along: Option<usize>,
    count: usize,
}

impl Taken {
    /// The box's loops among those with these numbers.
    #[inline]
    fn of(
        self,
        loops: &[Loop],
        numbers: impl Iterator<Item = usize> + Clone,
    ) -> impl Iterator<Item = Loop> + Clone {
        numbers.filter_map(move |nth| match self.along == Some(nth) {
            true => (self.count > 1).then_some(Loop { len: self.count, ..loops[nth] }),
            false => (self.whole >> nth & 1 == 1).then_some(loops[nth]),
        })
    }
}

/// The cheapest shuffle. The search is left out where it has little hope of costing under `to_beat`.
pub(super) fn candidate(request: Request<'_>, to_beat: f32) -> Option<ShuffleCandidate> {
    let (tile, mut best) = (request.tile, None);
    if to_beat < HARD_TO_BEAT {
        return None;
    }
    let source_order = &by_rising_step(&tile.loops, Side::Source)[..];
    let registers = request.machine.register.and_narrower().iter().filter(|it| it.runs_shuffles());
    let suits = |it: &&Register| match request.among {
        Among::LineShuffles => it.geometry().group == LINE,
        _ => !request.streams || it.geometry().groups() == 2,
    };
    for &register in registers.filter(suits) {
        let Geometry { group, masks_stores, .. } = register.geometry();
        let shares_loads = |nth: &usize| tile.loops[*nth].source.unsigned_abs() < group;
        let mut search = Search { request, register, source_order, best: &mut best };
        let (mut cell_bytes, contiguous) = (tile.unit, tile.contiguous_depth());
        for depth in (0..=tile.loops.len()).take_while(|_| tile.unit < RUN_BYTES.min(group)) {
            let next_bytes = cell_bytes * tile.loops.get(depth).map_or(1, |axis| axis.len);
            // Unless the destination has gaps, a box should fill most of an output.
            let fills_outputs =
                next_bytes > group / if masks_stores { 2 } else { 1 } || depth >= contiguous;
            let outside = source_order.iter().copied().filter(|&nth| nth >= depth);
            let mut near = outside.take_while(shares_loads);
            let (mut whole, mut bytes) = ((1 << depth) - 1, cell_bytes);
            while fills_outputs && bytes <= group * MAX_OUTPUTS {
                let next = near.next();
                search.try_box(whole, depth, next);
                let Some(nth) = next else { break };
                (whole, bytes) = (whole | 1 << nth, bytes * tile.loops[nth].len);
            }
            // A larger cell would only need more inputs.
            if cell_bytes >= 4 * group || cell_bytes >= group && cell_bytes.is_multiple_of(group) {
                break;
            }
            cell_bytes = next_bytes;
        }
    }
    best
}

struct Search<'a, 'b> {
    request: Request<'a>,
    register: Register,
    source_order: &'a [usize],
    best: &'b mut Option<ShuffleCandidate>,
}

impl Search<'_, '_> {
    /// Tries the loops whose bits are set in `whole`, with steps along the destination's next loop,
    /// along the source's, and along the longest.
    fn try_box(&mut self, whole: u64, depth: usize, next_in_source: Option<usize>) {
        let (loops, group) = (&self.request.tile.loops[..], self.register.geometry().group);
        let is_free = |nth: &usize| {
            whole >> nth & 1 == 0 && !self.request.machine.is_across_buffers(&loops[*nth])
        };
        let next = (depth..loops.len()).find(is_free);
        let longest = (depth..loops.len()).rev().filter(is_free).max_by_key(|&nth| loops[nth].len);
        let next_in_source = next_in_source.filter(is_free).filter(|&nth| Some(nth) != next);
        for nth in next.into_iter().chain(next_in_source) {
            let Loop { len, source, destination } = loops[nth];
            let steps = [destination, source]
                .map(|step| if step == 0 { group } else { step.unsigned_abs() });
            // Try the counts of indices that fill whole groups on one side or both, and those that
            // roughly fill one group.
            let [to_write, to_read] =
                steps.map(|step| group >> step.trailing_zeros().min(group.ilog2()));
            let about = [group.div_ceil(steps[0]), group / steps[0], group.div_ceil(steps[1])];
            let counts = [to_write, to_write.max(to_read), about[0], about[1], about[2]];
            let counts = counts.map(|count| count.clamp(1, len));
            for (at, &count) in counts.iter().enumerate() {
                if !counts[..at].contains(&count) {
                    self.try_steps(Taken { whole, along: Some(nth), count });
                }
            }
        }
        if longest != next || next.is_none() {
            self.try_steps(Taken { whole, along: longest, count: 1 });
        }
    }

    fn try_steps(&mut self, taken: Taken) -> Option<()> {
        let Self { request, register, source_order, .. } = *self;
        let (loops, geometry) = (&request.tile.loops[..], register.geometry());
        let (written, read) =
            (taken.of(loops, 0..loops.len()), taken.of(loops, source_order.iter().copied()));
        let step =
            Step::new(request.tile.unit, written.clone(), read, geometry, request.machine.max_gap)?;

        // With no loop to run along, there is one step. The kernel still needs a positive
        // destination step to find its end.
        let along = taken.along.map_or(Loop { destination: 1, ..Loop::ONCE }, |nth| loops[nth]);
        let count = taken.count;
        let second_group = if geometry.groups() == 2 { count.min(along.len - count) } else { 0 };
        let mut found = ShuffleCandidate { cost: 0.0, register, step, taken, along, second_group };
        if request.streams && !found.can_stream(request) {
            return None;
        }
        let steps = along.len.div_ceil(count + second_group);
        let cycles = START_COST + steps as f32 * found.step_cycles(geometry, request.streams)?;
        let units = written.map(|axis| axis.len).product::<usize>() / count * along.len;
        found.cost = request.cost(cycles, units);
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

    /// Whether all stores are aligned groups, which run on in a few stretches.
    fn can_stream(&self, request: Request<'_>) -> bool {
        let (outputs, step) = (&self.step.outputs, self.along.destination as usize);
        let group = self.register.geometry().group;
        let is_aligned = |axis: &Loop| {
            let step = axis.destination as usize;
            step < outputs.cluster_bytes || step.is_multiple_of(group)
        };
        !self.step.is_masked
            && outputs.cluster_bytes.is_multiple_of(group)
            && outputs.cluster_bytes == self.taken.count * step
            && (outputs.clusters <= MAX_STREAMED_STRETCHES || group == LINE)
            && (outputs.clusters == 1 || self.along.len * step >= 16 * LANE)
            && (self.along.len * step).is_multiple_of(group)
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
        // More inputs than this do not all stay in AVX2's registers.
        let shuffles =
            if inputs > 8.0 && !geometry.masks_stores { 1.3 * shuffles } else { shuffles };
        // The CPU does loads, shuffles and stores at the same time, though never perfectly.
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
        let Self { register, along, second_group, taken, .. } = *self;
        let mut loops = Loops::from_slice(&[Loop::bytes(request.tile.unit)]);
        loops.extend(taken.of(&request.tile.loops, 0..request.tile.loops.len()));
        let (mut indices, masks) = self.step.build(&loops, request.machine.max_gap, tables)?;
        let stores = match (self.step.is_masked, self.stores_whole()) {
            (true, _) => Stores::Masked(masks),
            (false, true) => Stores::Whole,
            (false, false) => Stores::Groups,
        };
        let counts = (self.step.input_count().unwrap_or(0), self.step.outputs.windows());
        let weave = weave(&mut indices, counts, register.geometry());
        let step = taken.count + second_group;
        Ok(Built {
            register,
            method: Method::Shuffle(Shuffle { along, step, second_group, indices, weave, stores }),
            repeats: request
                .loops_without(|nth| taken.whole >> nth & 1 == 1 || taken.along == Some(nth)),
        })
    }
}

//! One step of a shuffle: the loads and stores that cover a small box of indices, and the byte
//! indices that join them.

use std::ops::Range;

use super::nest::{Loops, by_rising_step, lowest, stretches, tuples};
use super::tables::fill_offsets;
use crate::allocate::{filled, grow};
use crate::error::Result;
use crate::kernel::{Geometry, LINE, Line, Loop, SHUFFLE_INPUTS, Side, Tables};

/// More outputs than this need more indices than the first-level cache should hold.
pub(super) const MAX_OUTPUTS: usize = 32;

/// How one side of a box is covered by *windows*. A window is what one group of a register loads or
/// stores.
///
/// The box's bytes on that side form *clusters* of one shape. Each gets a row of windows, the last
/// of which is moved back so as not to pass the end.
#[derive(Clone, Copy)]
pub(super) struct Cover {
    side: Side,
    group: usize,
    /// From a cluster's lowest byte to the end of its highest.
    pub cluster_bytes: usize,
    /// The loops whose steps are at least this long go from cluster to cluster.
    apart_from: usize,
    pub clusters: usize,
    /// The length of the longest stretch that a window may lie anywhere in: one or more clusters,
    /// with only such gaps as may be touched.
    stretch: usize,
}

impl Cover {
    /// A cluster takes the loops that leave no gap longer than `max_gap`, while they share windows.
    /// `loops` are the box's beyond its unit, by rising step on this side.
    #[inline]
    fn new(
        unit: usize,
        loops: impl Iterator<Item = Loop>,
        side: Side,
        group: usize,
        max_gap: usize,
    ) -> Self {
        let mut cover = Self {
            side,
            group,
            cluster_bytes: unit,
            apart_from: usize::MAX,
            clusters: 1,
            stretch: unit,
        };
        let mut is_unbroken = true;
        for axis in loops {
            let (len, step) = (axis.len, axis.step(side).unsigned_abs());
            let gap = step.saturating_sub(cover.stretch);
            is_unbroken &= gap <= max_gap;
            if is_unbroken {
                cover.stretch += (len - 1) * step;
            }
            if is_unbroken && cover.clusters == 1 && (gap == 0 || step < group) {
                cover.cluster_bytes = cover.stretch;
            } else {
                (cover.apart_from, cover.clusters) =
                    (cover.apart_from.min(step), cover.clusters * len);
            }
        }
        cover
    }

    fn per_cluster(&self) -> usize {
        (self.cluster_bytes + self.group - 1) >> self.group.trailing_zeros()
    }

    pub fn windows(&self) -> usize {
        self.clusters * self.per_cluster()
    }

    /// The loops over clusters, by rising step.
    fn apart(&self, loops: &[Loop]) -> Loops {
        let by_step = by_rising_step(loops, self.side).into_iter().map(|nth| loops[nth]);
        by_step.filter(|axis| axis.step(self.side).unsigned_abs() >= self.apart_from).collect()
    }

    /// Appends the start of each window. Those of one cluster come together.
    fn append_starts(&self, loops: &[Loop], tables: &mut Tables) -> Result<Range<usize>> {
        let (apart, step) = (self.apart(loops), self.group as isize);
        let first = lowest(loops, self.side) - lowest(&apart, self.side);
        let mut windows = Loops::from_slice(&apart);
        windows.insert(0, Loop { len: self.per_cluster(), source: step, destination: step });
        tables.append(self.side, &windows, first)
    }

    /// For each byte of the box, its offset if clusters lay side by side in whole windows. That
    /// offset over the size of a group is the number of its window.
    fn packed_offsets(&self, loops: &[Loop]) -> Result<Vec<isize>> {
        let (mut packed, mut next) = (Loops::from_slice(loops), self.per_cluster() * self.group);
        for nth in by_rising_step(loops, self.side) {
            if loops[nth].step(self.side).unsigned_abs() >= self.apart_from {
                (packed[nth].source, packed[nth].destination) = (next as isize, next as isize);
                next *= loops[nth].len;
            }
        }
        offsets(&packed, self.side, -lowest(&packed, self.side))
    }
}

fn offsets(loops: &[Loop], side: Side, start: isize) -> Result<Vec<isize>> {
    let mut offsets = filled(start, tuples(loops))?;
    fill_offsets(&mut offsets, loops, side);
    Ok(offsets)
}

/// The windows of a box of indices that one group of a register can move.
#[derive(Clone, Copy)]
pub(super) struct Step {
    geometry: Geometry,
    pub inputs: Cover,
    pub outputs: Cover,
    /// Whether the outputs hold bytes that are not the box's, which the stores must leave out.
    pub is_masked: bool,
}

impl Step {
    /// `written` and `read` are the box's loops by rising step on each side. It fails if a window
    /// would have to leave the bytes that may be loaded or stored.
    #[inline]
    pub fn new(
        unit: usize,
        written: impl Iterator<Item = Loop> + Clone,
        read: impl Iterator<Item = Loop>,
        geometry: Geometry,
        max_gap: usize,
    ) -> Option<Self> {
        let group = geometry.group;
        let mut outputs = Cover::new(unit, written.clone(), Side::Destination, group, 0);
        let is_masked = outputs.cluster_bytes < group;
        if is_masked {
            geometry.masks_stores.then_some(())?;
            outputs = Cover::new(unit, written, Side::Destination, group, usize::MAX);
        }
        (outputs.windows() <= MAX_OUTPUTS).then_some(())?;
        let inputs = Cover::new(unit, read, Side::Source, group, max_gap);
        let step = Self { geometry, inputs, outputs, is_masked };
        (inputs.stretch >= group && step.input_count().is_some()).then_some(step)
    }

    /// The inputs that the kernel loads, of which the last few may be unused.
    pub fn input_count(&self) -> Option<usize> {
        SHUFFLE_INPUTS.into_iter().find(|&count| count >= self.inputs.windows())
    }

    /// Appends the offsets of the inputs and the outputs. Gives their indices, and each output's mask.
    /// `loops` are the box's, the first of which runs over the bytes of a unit.
    pub fn build(
        &self,
        loops: &[Loop],
        max_gap: usize,
        tables: &mut Tables,
    ) -> Result<(Vec<Line>, Vec<u64>)> {
        let Geometry { bytes, group, .. } = self.geometry;
        let (inputs, outputs) =
            (self.append_inputs(loops, max_gap, tables)?, self.append_outputs(loops, tables)?);
        let (inputs, outputs) = (&tables.sources[inputs], &tables.destinations[outputs]);

        let open = Line(std::array::from_fn(|at| 0xC0 | (at & (group - 1)) as u8));
        let mut lines = filled(open, (inputs.len() * outputs.len() * bytes).div_ceil(LINE))?;
        let mut masks = filled(0, outputs.len())?;
        let mut set = |output: usize, input: usize, at: usize, index: u8| {
            let first = (output * inputs.len() + input) * bytes + at;
            for at in [first, first + bytes - group] {
                lines[at / LINE].0[at % LINE] = index;
            }
        };
        let (sources, destinations) =
            (offsets(loops, Side::Source, 0)?, offsets(loops, Side::Destination, 0)?);
        let packed = (self.inputs.packed_offsets(loops)?, self.outputs.packed_offsets(loops)?);
        for byte in 0..sources.len() {
            let window = |packed: &[isize]| packed[byte] as usize >> group.ilog2();
            let (input, first_output) = (window(&packed.0), window(&packed.1));
            let index = (sources[byte] - inputs[input]) as u8;
            // The next window holds the byte too, if it was moved back over it.
            for output in first_output..outputs.len().min(first_output + 2) {
                let at = (destinations[byte] - outputs[output]) as usize;
                if output == first_output || at < group && !self.is_masked {
                    masks[output] |= 1 << at;
                    set(output, input, at, index);
                    if input == 1 {
                        set(output, 0, at, 0xC0 | index);
                    }
                }
            }
        }
        Ok((lines, masks))
    }

    fn append_inputs(
        &self,
        loops: &[Loop],
        max_gap: usize,
        tables: &mut Tables,
    ) -> Result<Range<usize>> {
        let mut place = self.inputs.append_starts(loops, tables)?;
        // The windows of each stretch that may be loaded come together, and stay within it.
        let (stretch, beyond) = stretches(loops, Side::Source, max_gap);
        for starts in tables.sources[place.clone()].chunks_mut(place.len() / tuples(&beyond)) {
            let low = starts.iter().copied().fold(isize::MAX, isize::min);
            let last = low + (stretch - self.geometry.group) as isize;
            starts.iter_mut().for_each(|start| *start = last.min(*start));
        }
        place.end = place.start + self.input_count().unwrap_or(0);
        let idle = tables.sources[place.start];
        grow(&mut tables.sources, place.end, idle)?;
        Ok(place)
    }

    fn append_outputs(&self, loops: &[Loop], tables: &mut Tables) -> Result<Range<usize>> {
        let place = self.outputs.append_starts(loops, tables)?;
        if !self.is_masked {
            let last = (self.outputs.cluster_bytes - self.geometry.group) as isize;
            for starts in tables.destinations[place.clone()].chunks_mut(self.outputs.per_cluster())
            {
                starts[starts.len() - 1] = starts[0] + last;
            }
        }
        Ok(place)
    }
}

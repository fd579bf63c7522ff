//! Carrying out programs on buffers.

#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::copy_nonoverlapping;

use super::along::Map;
use super::gather::{Gather, Steps};
use super::graph::{Conversion, Kind, Node, NodeId};
use super::outlet::Outlet;
use super::program::{Action, Origin, Program, Row, Step, Target};
use super::request::{FACTORS, FROM, Loop, PART, Point, for_each_point};
use crate::allocate::reserve;
use crate::error::Result;
use crate::item::{CHUNK, Chunks, Converter, Factors};
use crate::kernel::{Backend, LINE};
use crate::run::Workspace;

/// The bytes that are converted before they are streamed. Memory is idle while more are.
const STREAMED_CHUNK_BYTES: usize = 2048;

/// The addresses of position 0 of the buffers of one run.
#[derive(Clone, Copy)]
pub(super) struct Buffers<'a> {
    pub sources: &'a [*const u8],
    pub destination: *mut u8,
}

// SAFETY: they are only addresses. Whoever runs a program on them vouches for the memory.
unsafe impl Send for Buffers<'_> {}
// SAFETY: as above.
unsafe impl Sync for Buffers<'_> {}

#[repr(C, align(64))]
struct Aligned<const BYTES: usize>([u8; BYTES]);

/// What one thread needs to run programs. All their bytes are written once it is dropped.
pub(super) struct Executor<'a> {
    nodes: &'a [Node],
    buffers: Buffers<'a>,
    /// Only a result that is streamed has one.
    outlet: Option<Outlet>,
    scratch: Vec<Aligned<LINE>>,
    workspace: Workspace,
    addresses: Vec<*const u8>,
    /// The scale and the bias of each item of a row, where they vary along it.
    tables: [Vec<u8>; 2],
}

impl<'a> Executor<'a> {
    /// `streaming` is the available back end to stream with, if any.
    pub fn new(nodes: &'a [Node], buffers: Buffers<'a>, streaming: Option<Backend>) -> Self {
        Self {
            nodes,
            buffers,
            outlet: streaming.map(Outlet::new),
            scratch: Vec::new(),
            workspace: Workspace::new(),
            addresses: Vec::new(),
            tables: Default::default(),
        }
    }

    /// Has what `next` reads fetched while the next `bytes` of the result are streamed.
    pub fn look_ahead(&mut self, next: &Program, bytes: usize) {
        let Some(Outlet { ahead, .. }) = &mut self.outlet else { return };
        ahead.clear();
        for read in &next.reads {
            let place = Place::new(self.nodes, self.buffers, Origin::Source(read.node), None);
            for_each_point(read.walk.start, &read.walk.loops, &next.picks, &mut |point| {
                ahead.add(place.at(point), read.bytes);
            });
        }
        ahead.pace(bytes);
    }

    /// # Safety
    ///
    /// The program was compiled from these nodes. The buffers hold the items of their layouts, as
    /// [`ChainPlan::run_raw`](super::ChainPlan::run_raw) asks, and the destination shares no byte
    /// with a source. Nothing else touches the program's band of it while the executor lives.
    pub unsafe fn run(&mut self, program: &Program) -> Result<()> {
        let lines = program.scratch_bytes / LINE;
        if self.scratch.capacity() < lines {
            self.scratch = Vec::new();
            self.scratch = reserve("copy", lines)?;
        }
        // SAFETY: the scratch memory has room for the stages, and in this order each of those is
        // written before it is read.
        program
            .steps
            .iter()
            .rev()
            .try_for_each(|step| unsafe { self.run_step(step, &program.picks) })
    }

    /// # Safety
    ///
    /// As [`run`](Self::run), and any stage that the step reads has been written.
    unsafe fn run_step(&mut self, step: &Step, picks: &[isize]) -> Result<()> {
        let scratch = self.scratch.as_mut_ptr().cast::<u8>();
        let from = Place::new(self.nodes, self.buffers, step.from, Some(scratch));
        let to = if step.to == Target::Scratch { scratch } else { self.buffers.destination };
        let to = |point: &Point| to.wrapping_offset(point.to);
        let mut outcome = Ok(());
        let mut walk = |action: &mut dyn FnMut(&Point) -> Result<()>| {
            for_each_point(step.walk.start, &step.walk.loops, picks, &mut |point| {
                if outcome.is_ok() {
                    outcome = action(point);
                }
            });
        };
        // A piece only ever asks a node for items that it has, and the lists of picks were checked
        // as they were read. So each action reads items of one buffer, and writes items of the band
        // or of one stage. The two sides are never the same.
        match &step.action {
            // SAFETY: see above.
            Action::Copy(pass) => walk(&mut |point| unsafe {
                pass.run(from.at(point), to(point), &mut self.workspace)
            }),
            Action::Interleave { along, pass } => walk(&mut |point| {
                self.addresses.clear();
                let rounds = (0..along.len).map(|nth| from.at(&point.after(along, nth, picks)));
                self.addresses.extend(rounds);
                // SAFETY: see above.
                unsafe { pass.run(&self.addresses, 0, to(point), &mut self.workspace) }
            }),
            Action::Gather { along, across, unit } => {
                let steps = |along: &Loop| Steps { from: along.steps[FROM], to: along.to };
                let first = along.picks.expect("a gather has picks").start;
                let gather = Gather {
                    picks: &picks[first..first + along.len],
                    along: steps(along),
                    rows: across.len,
                    across: steps(across),
                    unit: *unit,
                };
                walk(&mut |point| {
                    // SAFETY: see above.
                    unsafe { gather.run(from.at(point), to(point)) };
                    Ok(())
                });
            }
            Action::Convert(row) => {
                let outlet = self.outlet.as_mut().filter(|_| step.to == Target::Destination);
                let conversion = row.node.map(|node| conversion_of(self.nodes, node));
                let (tables, chunks) = (&mut self.tables, &mut Chunks::new());
                let mut writer = RowWriter { row, picks, outlet, tables, tabled: None, chunks };
                let mut staged = from.at(&step.walk.start);
                walk(&mut |point| {
                    let is_staged = matches!(step.from, Origin::Scratch);
                    let from = if is_staged { staged } else { from.at(point) };
                    staged = staged.wrapping_add(row.items * row.from_size);
                    // SAFETY: see above.
                    unsafe { writer.write(conversion, from, to(point), point) };
                    Ok(())
                });
            }
        }
        outcome
    }
}

fn conversion_of(nodes: &[Node], node: NodeId) -> &Conversion {
    match &nodes[node].kind {
        Kind::Convert { conversion, .. } => conversion,
        _ => unreachable!("a row names only a node that converts"),
    }
}

/// The memory that an [`Origin`] means.
enum Place<'a> {
    One(*const u8),
    Parts { starts: &'a [(usize, isize)], sources: &'a [*const u8] },
}

impl<'a> Place<'a> {
    fn new(nodes: &'a [Node], buffers: Buffers<'a>, of: Origin, scratch: Option<*mut u8>) -> Self {
        let (Origin::Source(node) | Origin::Constant(node)) = of else {
            return Self::One(scratch.expect("only a step reads the scratch memory"));
        };
        match &nodes[node].kind {
            Kind::Source(source) => {
                Self::Parts { starts: &source.starts, sources: buffers.sources }
            }
            Kind::Along { map: Map::Constant { value, .. }, .. } => Self::One(value.as_ptr()),
            _ => unreachable!("no other node has bytes"),
        }
    }

    #[inline]
    fn at(&self, point: &Point) -> *const u8 {
        let origin = match *self {
            Self::One(origin) => origin,
            Self::Parts { starts, sources } => {
                let (buffer, base) = starts[point.lanes[PART] as usize];
                sources[buffer].wrapping_offset(base)
            }
        };
        origin.wrapping_offset(point.lanes[FROM])
    }
}

/// Writes the rows of one step.
struct RowWriter<'a> {
    row: &'a Row,
    picks: &'a [isize],
    outlet: Option<&'a mut Outlet>,
    tables: &'a mut [Vec<u8>; 2],
    /// The numbers of the scale and the bias with which the tables start.
    tabled: Option<[isize; 2]>,
    chunks: &'a mut Chunks,
}

impl RowWriter<'_> {
    /// # Safety
    ///
    /// The row can be read from `from` and written to `to`, which are apart. It is the row at
    /// `point`, and `conversion` is its own.
    #[inline]
    unsafe fn write(
        &mut self,
        conversion: Option<&Conversion>,
        from: *const u8,
        to: *mut u8,
        point: &Point,
    ) {
        let bytes = self.row.items * self.row.to_size;
        // SAFETY: each way reads and writes just the row. The ranges lie within an item.
        unsafe {
            match (conversion, &mut self.outlet) {
                (Some(Conversion::Numbers { converter, .. }), _) => {
                    self.convert(converter, from, to, point);
                }
                (Some(Conversion::SwapBytes(ranges)), _) => {
                    copy_nonoverlapping(from, to, bytes);
                    swap_bytes(std::slice::from_raw_parts_mut(to.cast(), bytes), self.row, ranges);
                }
                (None, Some(outlet)) => outlet.write(from, to, bytes),
                (None, None) => copy_nonoverlapping(from, to, bytes),
            }
        }
    }

    /// # Safety
    ///
    /// As [`write`](Self::write).
    #[inline]
    unsafe fn convert(&mut self, converter: &Converter, from: *const u8, to: *mut u8, at: &Point) {
        let Row { items, from_size, to_size, ref period, .. } = *self.row;
        let (period, size) =
            (period.iter().map(|it| it.len).product::<usize>(), converter.factor_size);
        let vary = period > 1;
        let [scale, bias] = match vary {
            true => self.tables(converter, at, period),
            false => [0, 1].map(|nth| {
                converter.factors[nth].as_ptr().wrapping_add(at.lanes[FACTORS[nth]] as usize * size)
            }),
        };
        let mut chunk = if vary { CHUNK } else { converter.capacity() };
        let mut converted = MaybeUninit::<Aligned<STREAMED_CHUNK_BYTES>>::uninit();
        // The first chunk ends at the end of a line if it can, so that the others are whole lines.
        let mut count = chunk;
        if self.outlet.is_some() {
            chunk = chunk.min(STREAMED_CHUNK_BYTES / to_size);
            count = if items > chunk { chunk - to.addr() % LINE / to_size } else { items };
        }
        let (mut done, mut phase) = (0, 0);
        while done < items {
            count = count.min(items - done);
            let (scale, bias) = (scale.wrapping_add(phase * size), bias.wrapping_add(phase * size));
            let factors = Factors { scale, bias, vary };
            // SAFETY: the chunk lies within the row, and fits the converter and `converted`. The
            // tables hold a chunk past any phase, or the whole row.
            unsafe {
                let (from, to) = (from.add(done * from_size), to.add(done * to_size));
                match &mut self.outlet {
                    None => converter.run(from, to, count, factors, self.chunks),
                    Some(outlet) => {
                        let converted = converted.as_mut_ptr().cast();
                        converter.run(from, converted, count, factors, self.chunks);
                        outlet.write(converted, to, count * to_size);
                    }
                }
            }
            phase = if vary { (phase + count) % period } else { 0 };
            (done, count) = (done + count, chunk);
        }
    }

    /// The factors of the items of the row at `start`, for one period and one chunk more.
    fn tables(&mut self, converter: &Converter, start: &Point, period: usize) -> [*const u8; 2] {
        let (first, size) = (FACTORS.map(|lane| start.lanes[lane]), converter.factor_size);
        if self.tabled.replace(first) != Some(first) {
            for ((table, values), lane) in
                self.tables.iter_mut().zip(&converter.factors).zip(FACTORS)
            {
                table.clear();
                for_each_point(*start, &self.row.period, self.picks, &mut |point| {
                    table.extend_from_slice(&values[point.lanes[lane] as usize * size..][..size]);
                });
                let wanted = self.row.items.min(period + CHUNK) * size;
                while table.len() < wanted {
                    table.extend_from_within(..table.len().min(wanted - table.len()));
                }
            }
        }
        self.tables.each_ref().map(|table| table.as_ptr())
    }
}

/// The padding of a record may be uninitialised.
fn swap_bytes(items: &mut [MaybeUninit<u8>], row: &Row, ranges: &[Range<usize>]) {
    fn reverse<const N: usize>(items: &mut [MaybeUninit<u8>], size: usize, start: usize) {
        for item in items.chunks_exact_mut(size) {
            item[start..].first_chunk_mut::<N>().expect("the range is within an item").reverse();
        }
    }
    // Each range takes a pass of its own, so the items go in blocks that stay in the cache.
    for items in items.chunks_mut(row.to_size * (8192 / row.to_size).max(1)) {
        for range in ranges {
            match range.len() {
                2 => reverse::<2>(items, row.to_size, range.start),
                4 => reverse::<4>(items, row.to_size, range.start),
                8 => reverse::<8>(items, row.to_size, range.start),
                _ => items.chunks_exact_mut(row.to_size).for_each(|it| it[range.clone()].reverse()),
            }
        }
    }
}

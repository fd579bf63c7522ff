//! From a chain and its buffers' layouts to the passes that write its result.

#![allow(unsafe_code)]

use std::ops::Range;

use super::cursor::Buffers;
use super::graph::{Kind, Node};
use super::links::{Chain, buffer_bytes};
use super::lower::Lowering;
use super::memory::Memory;
use super::pass::ChainPass;
use super::pieces::Pieces;
use super::pull::pull;
use super::region::{Need, numbers_in};
use super::request::{FROM, Request};
use super::temporaries::{Intermediate, add_temporaries, depth_to_store};
use crate::allocate::{grow, reserve};
use crate::error::{Result, ensure};
use crate::layout::Layout;
use crate::plan::Options;
use crate::run::{Plan, Workspace};

pub(super) const OPERATION: &str = "plan";

/// A buffer that a run reads.
#[derive(Clone)]
pub(super) struct Input {
    /// Counts bytes.
    pub layout: Layout,
    pub item_size: usize,
}

/// All that a plan is made from.
#[derive(Clone)]
pub(super) struct Job {
    pub chain: Chain,
    /// The box of the result to write, and what each input holds, by rising number of source.
    /// With `None` it is the whole result, and each input is a whole source.
    pub region: Option<(Vec<Range<usize>>, Vec<Need>)>,
    /// Those not listed yet take the layout of their source.
    pub inputs: Vec<Input>,
    /// Counts bytes.
    pub destination: Layout,
    pub options: Options,
    /// Tests choose the size of a tile.
    pub tile_bytes: Option<usize>,
}

#[allow(clippy::large_enum_variant, reason = "a plan has one, which is not moved about")]
pub(super) enum Schedule {
    /// The result has no bytes.
    Nothing,
    /// One copy from the input with this number.
    Copy(usize, Plan),
    /// The last pass writes the result. Each of the others fills a temporary array.
    Passes { nodes: Vec<Node>, temporaries: Vec<Temporary>, last: ChainPass },
}

pub(super) struct Temporary {
    pub pass: ChainPass,
    pub buffer: usize,
    pub bytes: usize,
    /// The buffers that are no longer needed once this one is filled.
    pub frees: Range<usize>,
}

impl Job {
    pub fn new(chain: &Chain, destination: &Layout, options: Options) -> Self {
        let (chain, destination) = (chain.clone(), destination.clone());
        Self { chain, region: None, inputs: Vec::new(), destination, options, tile_bytes: None }
    }

    /// Lowers the chain, and completes the list of inputs.
    fn lower(&mut self, groups_parts: bool) -> Result<Lowering> {
        let mut lowering = Lowering::new(Some(self.options.chosen_backend()), groups_parts);
        lowering.add_chain(&self.chain, |lowering, source, layout, item_size| {
            let Some((_, needs)) = &self.region else {
                if source == self.inputs.len() {
                    self.inputs.push(Input { layout: layout.clone(), item_size });
                }
                lowering.add_source(source, &self.inputs[source].layout, item_size);
                return Ok(());
            };
            let Ok(buffer) = needs.binary_search_by_key(&source, |need| need.source) else {
                lowering.add_nothing(item_size);
                return Ok(());
            };
            let input = &mut self.inputs[buffer];
            input.item_size = item_size;
            needs[buffer].check(layout.shape(), &input.layout)?;
            buffer_bytes(OPERATION, &input.layout, item_size)?;
            lowering.add_source(buffer, &input.layout, item_size);
            for (axis, held) in needs[buffer].axes.iter().enumerate() {
                lowering.widen(axis, layout.shape()[axis], &held.ranges, held.step);
            }
            Ok(())
        })?;
        Ok(lowering)
    }

    pub fn schedule(&mut self) -> Result<Schedule> {
        self.options.check(OPERATION)?;
        let numbers = match &self.region {
            Some((region, _)) => numbers_in(self.chain.shape(), region)?,
            None => Layout::c_order(self.chain.shape())?,
        };
        let (shape, other) = (numbers.shape(), self.destination.shape());
        ensure!(
            shape == other,
            OPERATION,
            Shape,
            "the result's shape {shape:?} differs from the destination's, {other:?}"
        );
        let item_size = self.chain.dtype().size();
        buffer_bytes(OPERATION, &self.destination, item_size)?;
        let lowering = self.lower(true)?;
        if numbers.is_empty() || item_size == 0 {
            return Ok(Schedule::Nothing);
        }
        let whole = Request::new(&numbers, &self.destination);
        if let Some(copy) = self.single_copy(&lowering.nodes[lowering.root()], &whole)? {
            return Ok(copy);
        }
        self.destination.check_writable(item_size).map_err(|error| error.during(OPERATION))?;

        let (root, nodes) = (lowering.root(), lowering.nodes);
        let mut last = ChainPass::new(&nodes, root, whole.clone(), self.options, self.tile_bytes);
        // A temporary array is a whole box, which could need items that a region's buffers lack.
        if last.keep_programs(&nodes)?
            || self.region.is_some()
            || depth_to_store(&nodes, root, &last.whole)?.is_none()
        {
            return Ok(Schedule::Passes { nodes, temporaries: Vec::new(), last });
        }
        self.in_several_passes(whole)
    }

    /// The schedule of a result that is one layout of one source, if it is.
    fn single_copy(&self, root: &Node, whole: &Request) -> Result<Option<Schedule>> {
        let Kind::Source(source) = &root.kind else { return Ok(None) };
        let mut pieces = Vec::new();
        let pulled =
            pull(root, whole.clone(), &mut Pieces::default(), |_, piece| pieces.push(piece));
        let (Ok(()), [Request { start, loops }]) = (pulled, &pieces[..]) else { return Ok(None) };
        let (buffer, base) = source.starts[0];
        let from = loops.iter().rev().map(|along| (along.len, along.steps[FROM]));
        let from = Layout::from_axes(OPERATION, from, (base + start.slots[FROM]) as usize)?;
        let to = loops.iter().rev().map(|along| (along.len, along.to));
        let to = Layout::from_axes(OPERATION, to, start.to as usize)?;
        let plan = Plan::with_byte_steps(&from, &to, root.item_size, self.options);
        // A destination that cannot be written is better described by its own layout.
        let plan = plan.map_err(|error| match self.destination.check_writable(root.item_size) {
            Ok(()) => error,
            Err(error) => error.during(OPERATION),
        })?;
        Ok(Some(Schedule::Copy(buffer, plan)))
    }

    fn in_several_passes(&mut self, whole: Request) -> Result<Schedule> {
        let (mut lowering, items) = (self.lower(false)?, whole.item_count());
        let mut buffers = self.inputs.len();
        let mut plan_pass = |lowering: &mut Lowering, root, whole: Request| {
            let pass = |nodes: &[Node]| {
                ChainPass::new(nodes, root, whole.clone(), self.options, self.tile_bytes)
            };
            let temporaries =
                match depth_to_store(&lowering.nodes, root, &pass(&lowering.nodes).whole)? {
                    Some(depth) => add_temporaries(lowering, root, &whole, depth, buffers, items)?,
                    None => Vec::new(),
                };
            buffers += temporaries.len();
            Result::<_>::Ok((pass(&lowering.nodes), temporaries))
        };
        let root = lowering.root();
        let (last, mut waiting) = plan_pass(&mut lowering, root, whole)?;
        let mut temporaries = Vec::new();
        while let Some(Intermediate { root, layout, buffer }) = waiting.pop() {
            let whole = Request::new(&Layout::c_order(layout.shape())?, &layout);
            let bytes = whole.item_count() * lowering.nodes[root].item_size;
            let (pass, earlier) = plan_pass(&mut lowering, root, whole)?;
            let frees = earlier.first().map_or(0..0, |it| it.buffer..it.buffer + earlier.len());
            temporaries.push(Temporary { pass, buffer, bytes, frees });
            waiting.extend(earlier);
        }
        temporaries.reverse();
        Ok(Schedule::Passes { nodes: lowering.nodes, temporaries, last })
    }
}

impl Schedule {
    /// Grows `workspace` so that a run on one thread allocates nothing, or says why it cannot.
    pub fn prepare(&self, sources: usize, workspace: &mut Workspace) -> Result<()> {
        Memory::within(workspace, |memory, workspace| {
            grow(&mut memory.sources, sources, std::ptr::null())?;
            match self {
                Self::Nothing => {}
                Self::Copy(_, plan) => plan.prepare(workspace)?,
                Self::Passes { temporaries, last, .. } => ensure!(
                    temporaries.is_empty() && last.prepare(memory, workspace)?,
                    "prepare",
                    Argument,
                    "each run of this chain must allocate, since its result breaks into too many \
                     pieces, or it has too many indices, to plan ahead; run it in several parts"
                ),
            }
            Ok(())
        })
    }

    /// # Safety
    ///
    /// As [`ChainPlan::run_raw`](super::ChainPlan::run_raw), with an address for each input. Unless
    /// the schedule is one copy, the destination shares no byte with a source.
    #[inline]
    pub unsafe fn run(
        &self,
        buffers: Buffers<'_>,
        memory: &mut Memory,
        workspace: &mut Workspace,
    ) -> Result<()> {
        let Buffers { sources, destination } = buffers;
        let (nodes, temporaries, last) = match self {
            Self::Nothing => return Ok(()),
            Self::Copy(input, plan) => {
                // SAFETY: the plan's layouts reach only items of that input and of the destination.
                return unsafe { plan.run_raw_in(sources[*input], destination, workspace) };
            }
            Self::Passes { nodes, temporaries, last } => (nodes, temporaries, last),
        };
        if temporaries.is_empty() {
            // SAFETY: the conditions are the same.
            return unsafe { last.run(nodes, buffers, memory, workspace) };
        }
        let mut sources = sources.to_vec();
        sources.resize(sources.len() + temporaries.len(), std::ptr::null());
        let mut held: Vec<Vec<u8>> = vec![Vec::new(); sources.len()];
        for Temporary { pass, buffer, bytes, frees } in temporaries {
            held[*buffer] = reserve("copy", *bytes)?;
            let destination = held[*buffer].as_mut_ptr();
            // SAFETY: the new memory holds the pass's dense result, and the temporary arrays that
            // the pass reads were filled by passes before it.
            unsafe {
                pass.run(nodes, Buffers { sources: &sources, destination }, memory, workspace)?
            };
            sources[*buffer] = destination;
            held[frees.clone()].fill(Vec::new());
        }
        // SAFETY: as above, for the destination that was promised.
        unsafe { last.run(nodes, Buffers { sources: &sources, destination }, memory, workspace) }
    }

    /// The most bytes that temporary arrays take at one time.
    pub fn temporary_bytes(&self) -> usize {
        let Self::Passes { temporaries, .. } = self else { return 0 };
        let (mut held, mut most) = (0, 0);
        for temporary in temporaries {
            held += temporary.bytes;
            most = most.max(held);
            let freed = temporaries.iter().filter(|other| temporary.frees.contains(&other.buffer));
            held -= freed.map(|other| other.bytes).sum::<usize>();
        }
        most
    }
}

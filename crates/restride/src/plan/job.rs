//! From a chain and its buffers' layouts to the passes that write its result.

use std::ops::Range;

use super::batch::BatchPass;
use super::bounds::{Destinations, ONE_BUFFER, Span};
use super::copy::{CopyPass, Nest, distance_between_channels};
use super::options::Options;
use super::program::ProgramPass;
use super::repeat::RepeatPass;
use super::take::TakePass;
use crate::chain::{Chain, Link, Survey, buffer_bytes};
use crate::error::{Result, ensure};
use crate::kernel::{self, Side};
use crate::layout::{Layout, PerAxis, check_axis};
use crate::trace::{
    Budget, FROM, Input, Kind, Lowering, Need, Node, NodeId, Pieces, Request, Stored,
    nodes_to_store, numbers_in, pull,
};

pub(crate) const OPERATION: &str = "plan";

/// A plan that is kept may have this many pieces at a node, however small they are. That lets it be
/// prepared, which one with temporary arrays cannot. A plan for one call must repay its pieces sooner.
const FREE_PIECES: usize = 64;
const FREE_PIECES_FOR_ONE_CALL: usize = 32;
/// Tracing a piece and planning its copy take about as long as another pass over this many bytes.
const PIECE_BYTES: usize = 16 << 10;
/// The programs of a repeat with more counts would be too long to keep.
const MAX_KEPT_COUNTS: usize = 16 << 10;

/// All that a plan is made from.
#[derive(Clone)]
pub(crate) struct Job {
    pub chain: Chain,
    /// Whether the chain was built over arrays, for the call at hand. Every use of a source then
    /// reads the same buffer, and the plan will never be prepared.
    pub is_for_one_call: bool,
    /// Whether the caller has room for temporary arrays that only save time, as one call has.
    pub has_room: bool,
    /// The box of the result to write, and what each input holds, by rising number of source.
    /// With `None` it is the whole result, and each input is a whole source.
    pub region: Option<(Vec<Range<usize>>, Vec<Need>)>,
    /// Without a region, planning lists them if they are not listed yet.
    pub inputs: Vec<Input>,
    /// Counts bytes, as [`Destinations`] numbers them.
    pub destination: Layout,
    pub destinations: Destinations,
    pub options: Options,
    /// Tests choose the size of a tile.
    pub tile_bytes: Option<usize>,
}

/// One trip over the data, which writes one array.
#[allow(clippy::large_enum_variant, reason = "a plan has few, which are not moved about")]
pub(crate) enum Pass {
    /// The array has no bytes.
    Nothing,
    /// One copy from the buffer with this number.
    Copy(usize, CopyPass),
    Programs(ProgramPass),
    Repeat(RepeatPass),
    Take(TakePass),
    Batch(BatchPass),
}

pub(crate) struct Temporary {
    pub pass: Pass,
    pub bytes: usize,
    /// The temporary arrays that are no longer needed once this one is filled.
    pub frees: Vec<usize>,
}

/// The passes of a job. The buffers that they read are the inputs, and then the temporary arrays.
pub(crate) struct Passes {
    pub nodes: Vec<Node>,
    /// In the order in which they are filled.
    pub temporaries: Vec<Temporary>,
    /// It writes the result.
    pub last: Pass,
}

impl Job {
    pub fn new(chain: &Chain, destination: &Layout, options: Options) -> Result<Self> {
        Ok(Self {
            chain: chain.clone(),
            is_for_one_call: false,
            has_room: false,
            region: None,
            inputs: Vec::new(),
            destination: destination.clone(),
            destinations: Destinations::one(buffer_bytes(
                OPERATION,
                destination,
                chain.dtype().size(),
            )?),
            options,
            tile_bytes: None,
        })
    }

    /// A job that writes each index of `axis` to a buffer of its own, under the layout `channel`.
    pub fn to_channels(
        chain: &Chain,
        axis: usize,
        channel: &Layout,
        options: Options,
    ) -> Result<Self> {
        check_axis(OPERATION, axis, chain.shape().len())?;
        let mut shape = PerAxis::from_slice(chain.shape());
        let (count, job) = (shape.remove(axis), Self::new(chain, channel, options)?);
        check_shapes(&shape, channel.shape())?;
        channel.check_writable(chain.dtype().size()).map_err(|error| error.during(OPERATION))?;
        let distance = distance_between_channels(job.destinations.bytes, count)?;
        let mut axes = PerAxis::from_iter(channel.axes());
        axes.insert(axis, (count, distance as isize));
        Ok(Self {
            destination: Layout::from_axes(OPERATION, axes, channel.base())?,
            destinations: Destinations { count, shift: distance.ilog2(), ..job.destinations },
            ..job
        })
    }

    /// Plans the job, and completes its list of inputs.
    pub fn plan(&mut self) -> Result<Passes> {
        let chain = self.chain.clone();
        self.plan_surveyed(&self.survey(&chain))
    }

    /// The survey of the job's chain, given a clone of that to borrow.
    pub fn survey<'a>(&self, chain: &'a Chain) -> Survey<'a> {
        Survey::new(chain, self.is_for_one_call && chain.shares_sources())
    }

    /// [`plan`](Self::plan), with the job's [`survey`](Self::survey) at hand.
    pub fn plan_surveyed(&mut self, survey: &Survey<'_>) -> Result<Passes> {
        self.options.check(OPERATION)?;
        let numbers = match &self.region {
            Some((region, _)) => numbers_in(self.chain.shape(), region)?,
            None => Layout::c_order(self.chain.shape())?,
        };
        check_shapes(numbers.shape(), self.destination.shape())?;
        let item_size = self.chain.dtype().size();
        self.list_inputs(survey)?;
        if numbers.is_empty() || item_size == 0 {
            return Ok(Passes { nodes: Vec::new(), temporaries: Vec::new(), last: Pass::Nothing });
        }
        self.destination.check_writable(item_size).map_err(|error| error.during(OPERATION))?;

        let whole = Request::new(&numbers, &self.destination);
        let mut lowering = self.lower(survey, true)?;
        let mut stored = self.nodes_to_store(&lowering.nodes, &whole)?;
        if stored.iter().any(|stored| stored.is_grouped) {
            lowering = self.lower(survey, false)?;
            stored = self.nodes_to_store(&lowering.nodes, &whole)?;
        }
        self.passes(lowering, &stored, whole)
    }

    fn list_inputs(&mut self, survey: &Survey<'_>) -> Result<()> {
        let Some((_, needs)) = &self.region else {
            let input = |source: &&Chain| match source.link() {
                Link::Source(layout) => {
                    Input { layout: layout.clone(), item_size: source.dtype().size() }
                }
                _ => unreachable!("a survey lists only sources"),
            };
            self.inputs.extend(survey.sources[self.inputs.len()..].iter().map(input));
            return Ok(());
        };
        for (need, input) in needs.iter().zip(&mut self.inputs) {
            let source = survey.sources[need.source];
            input.item_size = source.dtype().size();
            need.check(source.shape(), &input.layout)?;
            buffer_bytes(OPERATION, &input.layout, input.item_size)?;
        }
        Ok(())
    }

    fn lower(&self, survey: &Survey<'_>, groups_parts: bool) -> Result<Lowering> {
        let mut lowering = Lowering::new(Some(self.options.chosen_backend()), groups_parts);
        let whole_inputs = self.is_for_one_call.then_some(&self.inputs[..]);
        lowering.add_chain(
            (&self.chain, survey),
            whole_inputs,
            |lowering, source, layout, item_size| {
                let Some((_, needs)) = &self.region else {
                    lowering.add_source(source, &self.inputs[source].layout, item_size);
                    return Ok(());
                };
                let Ok(buffer) = needs.binary_search_by_key(&source, |need| need.source) else {
                    lowering.add_nothing(item_size);
                    return Ok(());
                };
                lowering.add_source(buffer, &self.inputs[buffer].layout, item_size);
                for (axis, held) in needs[buffer].axes.iter().enumerate() {
                    lowering.widen(axis, layout.shape()[axis], &held.ranges, held.step);
                }
                Ok(())
            },
        )?;
        Ok(lowering)
    }

    fn nodes_to_store(&self, nodes: &[Node], whole: &Request) -> Result<Vec<Stored>> {
        // A temporary array is a whole box, which could need items that a region's buffers lack.
        if self.region.is_some() {
            return Ok(Vec::new());
        }
        let is_for_speed = self.is_for_one_call || self.has_room;
        let free_pieces = if is_for_speed { FREE_PIECES_FOR_ONE_CALL } else { FREE_PIECES };
        nodes_to_store(nodes, whole, Budget { free_pieces, piece_bytes: PIECE_BYTES, is_for_speed })
    }

    fn passes(&self, mut lowering: Lowering, stored: &[Stored], whole: Request) -> Result<Passes> {
        let (root, mut temporaries) = (lowering.root(), Vec::new());
        let mut lengths = Vec::from_iter(self.inputs.iter().map(Input::bytes));
        for batch in std::mem::take(&mut lowering.batches) {
            let bytes = buffer_bytes(OPERATION, &batch.layout()?, batch.item_size)?;
            let pass = Pass::Batch(BatchPass::new(batch, (lengths.clone(), bytes), self.options)?);
            temporaries.push(Temporary { pass, bytes, frees: Vec::new() });
            lengths.push(bytes);
        }
        let first_stored = temporaries.len();
        for store in stored {
            let size = lowering.nodes[store.node].item_size;
            let (root, layout) =
                (store.replace_node(&mut lowering, lengths.len())?, store.layout(size)?);
            let bytes = buffer_bytes(OPERATION, &layout, size)?;
            let whole = Request::new(&Layout::c_order(layout.shape())?, &layout);
            let pass =
                self.pass(&lowering.nodes, root, whole, (&layout, Destinations::one(bytes)))?;
            temporaries.push(Temporary { pass, bytes, frees: Vec::new() });
            lengths.push(bytes);
        }
        for (nth, store) in stored.iter().enumerate() {
            if let Ok(reader) = stored.binary_search_by_key(&store.last_reader, |it| it.node) {
                temporaries[first_stored + reader].frees.push(first_stored + nth);
            }
        }
        let nodes = lowering.nodes;
        check_sources(&nodes, &lengths)?;
        let mut last = self.pass(&nodes, root, whole, (&self.destination, self.destinations))?;

        // If the result is just the last temporary array, that is written in its place.
        if let (Pass::Copy(buffer, CopyPass { nest, .. }), Some(temporary)) =
            (&last, temporaries.last())
            && *buffer + 1 == lengths.len()
            && (nest.loops.len(), nest.unit, nest.destination_start) == (0, temporary.bytes, 0)
        {
            last = temporaries.pop().expect("there is a last one").pass;
        }
        Ok(Passes { nodes, temporaries, last })
    }

    /// The pass that writes `whole`, which asks `root` for its items.
    fn pass(
        &self,
        nodes: &[Node],
        root: NodeId,
        whole: Request,
        (layout, destinations): (&Layout, Destinations),
    ) -> Result<Pass> {
        if destinations.shift == ONE_BUFFER {
            if let Some(copy) = self.single_copy(&nodes[root], &whole, destinations)? {
                return Ok(copy);
            }
            if self.region.is_none()
                && let Some(repeat) = RepeatPass::of(nodes, root, layout, self.options)
                && (self.is_for_one_call || repeat.counts.len() > MAX_KEPT_COUNTS)
            {
                return Ok(Pass::Repeat(repeat));
            }
            if self.region.is_none()
                && let Some(take) = TakePass::of(nodes, root, layout, self.options)
            {
                return Ok(Pass::Take(take));
            }
        }
        let mut pass =
            ProgramPass::new(nodes, root, (whole, destinations), self.options, self.tile_bytes);
        pass.keep_programs(nodes)?;
        Ok(Pass::Programs(pass))
    }

    /// The pass of a result that is one layout of one source, if it is.
    fn single_copy(
        &self,
        root: &Node,
        whole: &Request,
        destination: Destinations,
    ) -> Result<Option<Pass>> {
        let Kind::Source(source) = &root.kind else { return Ok(None) };
        let mut pieces = Vec::new();
        let pulled =
            pull(root, whole.clone(), &mut Pieces::default(), |_, piece| pieces.push(piece));
        let (Ok(()), [Request { start, loops }]) = (pulled, &pieces[..]) else { return Ok(None) };
        let loops = loops.iter().map(|it| kernel::Loop {
            len: it.len,
            source: it.steps[FROM],
            destination: it.to,
        });
        let mut nest = Nest::from_loops(loops, root.item_size);
        nest.source_start += start.slots[FROM];
        nest.destination_start += start.to;
        Span::of(nest.span(Side::Source)).check(source.span(root.item_size), "a source")?;
        Span::of(nest.span(Side::Destination))
            .check(0..destination.bytes as isize, "a destination")?;
        let (buffer, base) = source.starts[0];
        nest.source_start += base;
        Ok(Some(Pass::Copy(buffer, CopyPass::new(nest, self.options)?)))
    }
}

fn check_shapes(shape: &[usize], other: &[usize]) -> Result<()> {
    ensure!(
        shape == other,
        OPERATION,
        Shape,
        "the result's shape {shape:?} differs from the destination's, {other:?}"
    );
    Ok(())
}

/// Checks that the items of each source node lie within its buffers, which have these lengths.
fn check_sources(nodes: &[Node], lengths: &[usize]) -> Result<()> {
    nodes.iter().try_for_each(|node| {
        let Kind::Source(source) = &node.kind else { return Ok(()) };
        let span = Span::of(source.span(node.item_size));
        source.starts.iter().try_for_each(|&(buffer, base)| {
            span.moved(base).check(0..lengths[buffer] as isize, "a buffer")
        })
    })
}

impl Pass {
    fn threads(&self) -> usize {
        match self {
            Self::Nothing => 1,
            Self::Copy(_, CopyPass { threads, .. })
            | Self::Programs(ProgramPass { threads, .. })
            | Self::Repeat(RepeatPass { threads, .. })
            | Self::Take(TakePass { threads, .. })
            | Self::Batch(BatchPass { threads, .. }) => *threads,
        }
    }
}

impl Passes {
    /// The most threads that any pass uses.
    pub fn threads(&self) -> usize {
        self.temporaries.iter().map(|it| it.pass.threads()).fold(self.last.threads(), usize::max)
    }

    /// The most bytes that temporary arrays take at one time.
    pub fn temporary_bytes(&self) -> usize {
        let (mut held, mut most) = (0, 0);
        for temporary in &self.temporaries {
            held += temporary.bytes;
            most = most.max(held);
            held -= temporary.frees.iter().map(|&nth| self.temporaries[nth].bytes).sum::<usize>();
        }
        most
    }
}

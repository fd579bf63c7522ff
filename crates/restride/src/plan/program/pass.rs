//! A pass that writes the items of one node by programs, region by region.

use std::collections::BTreeSet;

use super::compile::Compiler;
use super::steps::Program;
use super::tiles::{Tiler, Tiling};
use super::unrolled::unrolled;
use crate::error::Result;
use crate::kernel::{Backend, LINE, Outlet};
use crate::plan::bounds::{Destinations, ONE_BUFFER};
use crate::plan::copy::streams;
use crate::plan::options::Options;
use crate::plan::threads::thread_count;
use crate::trace::{Kind, Loop, Map, Next, Node, NodeId, Pieces, Request, Stop, refined, trace};

/// A copy this large repays the engine's planning.
const LARGE_COPY_BYTES: usize = 1 << 20;
/// A region is not cut so thin that its rows are shorter than this, unless a tile's are.
const THIN_BYTES: usize = 8 * LINE;
/// Picks are fetched early if a list has this many, and a source this size.
const MANY_PICKS: usize = 64;
const FAR_BYTES: usize = 4 << 20;
/// Programs with so few steps in all are compiled once, and kept for every run.
const MAX_KEPT_STEPS: usize = 64;

pub(crate) struct ProgramPass {
    pub root: NodeId,
    pub whole: Request,
    pub streams: bool,
    /// Whether a region that is one copy, or one transpose that converts, may stream by itself.
    streams_alone: bool,
    /// Whether it picks from a source that is too large for the second-level cache. The CPU cannot
    /// foresee those reads.
    fetches_picks: bool,
    pub threads: usize,
    /// The items of a tile.
    capacity: usize,
    /// For the copies of pieces.
    options: Options,
    /// All the programs of the pass, or none.
    pub kept: Vec<Program>,
    pub destinations: Destinations,
}

/// The programs that write a request. Each is for a *region* of it, whose tiles are all alike.
struct Programs<'a> {
    pass: &'a ProgramPass,
    nodes: &'a [Node],
    tiler: Tiler<'a>,
    compiler: Compiler<'a>,
    /// What remains to be written, each with the items of its tiles.
    waiting: Vec<(Request, usize)>,
}

impl Programs<'_> {
    /// The program of a large region that is a single copy, or a transpose that converts. The engine streams that by itself.
    fn as_one_copy(&mut self, region: &Request) -> Option<Program> {
        let (pass, nodes) = (self.pass, self.nodes);
        let size = nodes[pass.root].item_size;
        let least = if pass.options.stress.is_some() { 0 } else { LARGE_COPY_BYTES };
        let is_large = |loops: &[Loop]| {
            let inner =
                loops.iter().filter(|along| !along.is_listed() || (along.to as usize) < 2 * LINE);
            inner.map(|along| along.len).product::<usize>() * size >= least
        };
        if !pass.streams_alone || !is_large(&region.loops) {
            return None;
        }
        let traced = trace(nodes, pass.root, region, &mut Pieces::default(), |visit| {
            let is_plain = match (visit.next, &nodes[visit.node].kind) {
                (Next::Node(_), Kind::Along { map: Map::Take(_) | Map::Repeat(_), .. }) => false,
                (Next::Node(_), _) => true,
                _ => is_large(&visit.request.loops),
            };
            let is_whole = visit.request.item_count() == region.item_count();
            if is_plain && is_whole { Ok(true) } else { Err(Stop::Crowded) }
        });
        let tiling = Tiling { request: region.clone(), order: Default::default(), sweep: 0 };
        let mut compiler =
            Compiler::new(nodes, pass.destinations, pass.options.streaming(true), (false, false));
        traced.and_then(|()| compiler.compile(pass.root, &tiling)).ok()
    }
}

impl Iterator for Programs<'_> {
    type Item = Result<Program>;

    fn next(&mut self) -> Option<Self::Item> {
        let (mut region, mut capacity) = self.waiting.pop()?;
        let mut may_stretch = capacity == self.pass.capacity;
        loop {
            if let Some(program) = self.as_one_copy(&region) {
                return Some(Ok(program));
            }
            let mut tile = None;
            let tiling = self.tiler.tile(&region, capacity, may_stretch);
            let compiled =
                tiling.and_then(|it| self.compiler.compile(self.pass.root, tile.insert(it)));
            let tile = tile.as_ref().map_or(&region, |tiling| &tiling.request);
            let rest = match compiled {
                Ok(program) => return Some(Ok(program)),
                Err(Stop::Failed(error)) => return Some(Err(error)),
                Err(Stop::Crowded) => {
                    (capacity, may_stretch) = (tile.item_count().min(capacity).div_ceil(2), false);
                    None
                }
                Err(Stop::Cut { id, rounds }) => {
                    // A thin region would write short rows, so such a cut is left
                    // to fall within the tiles of a region of their own.
                    let Loop { len, to, .. } = tile.loops[id];
                    // A cut after one round seldom says where the pieces change.
                    let thin = if rounds > 1 {
                        THIN_BYTES.div_ceil(to.unsigned_abs().max(1))
                    } else {
                        len
                    };
                    let rounds = rounds.max(len.min(thin));
                    Some(region.split_off(id, rounds))
                }
                Err(Stop::Fold { id, period }) => region.fold(id, period),
            };
            self.waiting.extend(rest.map(|rest| (rest, capacity)));
        }
    }
}

/// The bytes of a tile in its widest type.
fn usual_tile_bytes(nodes: &[Node], read: &[NodeId], streams: bool, fetches_picks: bool) -> usize {
    let widenings = read.iter().filter_map(|&id| match nodes[id].kind {
        Kind::Convert { input, .. } => Some(nodes[input].item_size < nodes[id].item_size),
        _ => None,
    });
    let only_moves = |&id: &NodeId| {
        matches!(
            nodes[id].kind,
            Kind::Source(_)
                | Kind::View { .. }
                | Kind::Along { map: Map::Wrap { .. } | Map::Take(_), .. }
        )
    };
    match widenings.min() {
        // Only the narrow items wait in the cache, since they are streamed as they are converted.
        Some(true) => 48 << 10,
        Some(false) => 32 << 10,
        // With few pieces, shorter bursts gain more than their tiles cost.
        None if streams && read.iter().all(only_moves) => 2 << 10,
        // The stores of one tile are still on their way to memory while the next is put together.
        None if streams => 4 << 10,
        None if fetches_picks => 8 << 10,
        // Pieces that go straight to the result need only find its lines still in the cache.
        None => 512 << 10,
    }
}

/// Whether these nodes take or repeat by a long list, and have a large source.
fn picks_from_afar(nodes: &[Node], read: &[NodeId], options: Options) -> bool {
    let picks = |node: &Node| matches!(&node.kind, Kind::Along { map: Map::Take(list) | Map::Repeat(list), .. } if list.len() >= MANY_PICKS);
    let is_far = |node: &Node| matches!(&node.kind, Kind::Source(source) if source.span(node.item_size).len() >= FAR_BYTES);
    let mut read = read.iter().map(|&id| &nodes[id]);
    options.stress.map_or(read.clone().any(picks) && read.any(is_far), |stress| stress.prefetches)
}

/// `root` and the nodes that it reads. Only a view can share its input with another node.
fn nodes_under(nodes: &[Node], root: NodeId) -> Vec<NodeId> {
    let (mut found, mut shared, mut nth) = (vec![root], BTreeSet::new(), 0);
    while let Some(node) = found.get(nth).map(|&id| &nodes[id]) {
        let is_new =
            |input: &NodeId| !matches!(node.kind, Kind::View { .. }) || shared.insert(*input);
        found.extend(node.inputs().map(|(input, _)| input).filter(is_new));
        nth += 1;
    }
    found
}

impl ProgramPass {
    /// A pass that writes `whole`. Tests choose the bytes of a tile.
    pub fn new(
        nodes: &[Node],
        root: NodeId,
        (whole, destinations): (Request, Destinations),
        options: Options,
        tile_bytes: Option<usize>,
    ) -> Self {
        let read = nodes_under(nodes, root);
        let widest = read.iter().fold(1, |widest, &id| nodes[id].item_size.max(widest));
        let items = whole.item_count();
        let can_stream =
            destinations.shift == ONE_BUFFER && Outlet::exists_on(options.chosen_backend());
        // Tiles are slow for a transpose that converts, once its wider side is half that size.
        let converts = matches!(nodes[root].kind, Kind::Convert { .. });
        let [streams, streams_alone] =
            [nodes[root].item_size, if converts { 2 * widest } else { nodes[root].item_size }]
                .map(|size| can_stream && streams(items.saturating_mul(size), options));
        let fetches_picks = picks_from_afar(nodes, &read, options);
        let tile_bytes =
            tile_bytes.unwrap_or_else(|| usual_tile_bytes(nodes, &read, streams, fetches_picks));
        let capacity = (tile_bytes / widest).max(1);
        let whole = if items > capacity { refined(nodes, root, whole) } else { whole };
        let longest = whole.loops.iter().map(|along| along.len).max().unwrap_or(1);
        let threads = thread_count(items.saturating_mul(widest), options).min(longest);
        let options = options.threads(1).streaming(false);
        Self {
            root,
            whole,
            streams,
            streams_alone,
            fetches_picks,
            threads,
            capacity,
            options,
            kept: Vec::new(),
            destinations,
        }
    }

    pub fn backend(&self) -> Backend {
        self.options.chosen_backend()
    }

    /// The programs that write `request`, which is some of the whole.
    pub fn programs<'a>(
        &'a self,
        nodes: &'a [Node],
        request: Request,
    ) -> impl Iterator<Item = Result<Program>> {
        let tiler = Tiler::new(nodes, self.root);
        let compiler = Compiler::new(
            nodes,
            self.destinations,
            self.options,
            (self.streams, self.fetches_picks),
        );
        Programs { pass: self, nodes, tiler, compiler, waiting: vec![(request, self.capacity)] }
    }

    /// Compiles the programs now, if they are short and for one thread.
    pub fn keep_programs(&mut self, nodes: &[Node]) -> Result<()> {
        if self.threads > 1 {
            return Ok(());
        }
        let (mut kept, mut size) = (Vec::new(), 0);
        for program in self.programs(nodes, self.whole.clone()) {
            let mut program = program?;
            program.picks.shrink_to_fit();
            size += program.steps.len() + program.picks.len() / 256;
            if size > MAX_KEPT_STEPS {
                return Ok(());
            }
            program.moves = unrolled(&program, nodes);
            kept.push(program);
        }
        self.kept = kept;
        Ok(())
    }

    /// Share number `nth` of about `count`, if there is one. They are cut along the outermost loop
    /// that is long enough, or else along the longest.
    pub fn share(&self, nth: usize, count: usize) -> Option<Request> {
        let (mut share, loops) = (self.whole.clone(), &self.whole.loops);
        if let Some(cut) = (0..loops.len()).max_by_key(|&at| loops[at].len.min(count)) {
            let (len, rounds) = (loops[cut].len, loops[cut].len.div_ceil(count));
            let first = Some(nth * rounds).filter(|&first| first < len)?;
            share.narrow(cut, first..len.min(first + rounds), &[]);
        }
        Some(share)
    }
}

//! Cutting a result into *bands*: boxes that fit the second-level cache, and that both read and
//! write long stretches of memory.

use std::fmt;

use super::graph::{Kind, Node, NodeId};
use super::pull::{Next, trace};
use super::request::{FACTORS, FROM, Loop, NUMBER, Pieces, Request};
use crate::kernel::LINE;
use crate::layout::{Axis, PerAxis};

/// The bytes of a band while it waits to be converted or streamed.
pub(super) const BAND_BYTES: usize = 256 << 10;
/// Reading a longer stretch than this is no faster.
const LONG_READ_BYTES: usize = 4 << 10;

/// A grid of equal boxes over a request, cut short at its far edges.
pub(super) struct Bands {
    whole: Request,
    /// The rounds of each loop that one band takes.
    extents: PerAxis<usize>,
}

impl Bands {
    /// Bands of the items of `root` in `whole`, of about `bytes` each.
    pub fn new(nodes: &[Node], root: NodeId, whole: Request, bytes: usize) -> Self {
        let staged = nodes.iter().enumerate().filter_map(|(id, node)| match node.kind {
            Kind::Convert { .. } if id == root => None,
            _ => Some(node.item_size),
        });
        let capacity = (bytes / staged.max().unwrap_or(1).max(1)).max(1);
        if whole.item_count() <= capacity {
            return Self { extents: whole.loops.iter().map(|along| along.len).collect(), whole };
        }
        let mut pieces = Pieces::default();
        let whole = refined(nodes, root, whole, &mut pieces);
        let reads =
            (0..whole.loops.len()).map(|nth| read_step(nodes, root, &whole, nth, &mut pieces));
        let extents = grow(&whole.loops, &reads.collect::<PerAxis<_>>(), capacity);
        Self { whole, extents }
    }

    pub fn whole(&self) -> &Request {
        &self.whole
    }

    fn counts(&self) -> impl DoubleEndedIterator<Item = usize> {
        self.whole.loops.iter().zip(&self.extents).map(|(along, &it)| along.len.div_ceil(it))
    }

    pub fn count(&self) -> usize {
        self.counts().product()
    }

    /// The band with this number. They come in the destination's order.
    pub fn get(&self, mut number: usize) -> Request {
        let mut band = Request { start: self.whole.start, loops: Default::default() };
        for ((along, &extent), count) in
            self.whole.loops.iter().zip(&self.extents).zip(self.counts())
        {
            let first = number % count * extent;
            let len = extent.min(along.len - first);
            band.start = band.start.after(along, first, &[]);
            band.loops.extend((len > 1).then_some(Loop { len, ..*along }));
            number /= count;
        }
        band
    }

    /// A band from near the middle, which stands for the others.
    pub fn typical(&self) -> Request {
        self.get(self.counts().rev().fold(0, |number, count| number * count + inside(count)))
    }
}

/// An index away from both ends, and from the middle, where rolls like to cut.
fn inside(len: usize) -> usize {
    (len - 1) / 7 * 3 + (len - 1) % 7 * 3 / 7
}

/// The same request with its loops split where the first rearrangement under `root` has axes, so
/// that bands can follow those even if the result has merged them.
fn refined(nodes: &[Node], mut root: NodeId, whole: Request, pieces: &mut Pieces) -> Request {
    const KEPT: usize = FACTORS[0];
    while let Kind::Convert { input, .. } = nodes[root].kind {
        root = input;
    }
    let digits: PerAxis<Axis> = match &nodes[root].kind {
        Kind::Source(source) => source.digits.clone(),
        Kind::View { digits, .. } => digits.clone(),
        _ => nodes[root].shape.iter().map(|&size| (size, 0)).collect(),
    };
    let mut merged = whole.clone();
    merged.merge();
    for mut request in [whole.clone(), merged] {
        request.rewrite(|lanes| lanes[KEPT] = lanes[NUMBER]);
        pieces.start(request);
        if pieces.weigh_digits(&digits, 0).is_ok()
            && let [piece] = &mut pieces.list[..]
        {
            piece.rewrite(|lanes| *lanes = Loop::new(0, NUMBER, lanes[KEPT], 0).steps);
            return piece.clone();
        }
    }
    whole
}

/// How a loop moves in the source.
#[derive(Clone, Copy)]
struct Read {
    step: usize,
    item_size: usize,
}

/// Follows two neighbours along loop `nth` to their source, if they have the same one.
fn read_step(
    nodes: &[Node],
    root: NodeId,
    whole: &Request,
    nth: usize,
    pieces: &mut Pieces,
) -> Option<Read> {
    let start = whole.loops.iter().fold(whole.start, |at, by| at.after(by, inside(by.len), &[]));
    let pair =
        Request { start, loops: [Loop { len: 2, ..whole.loops[nth] }].into_iter().collect() };
    let mut read = None;
    let traced = trace(nodes, root, &pair, pieces, |visit| {
        if let (Next::Bytes, [along]) = (visit.next, &visit.request.loops[..])
            && !along.is_listed()
        {
            let (step, item_size) = (along.steps[FROM].unsigned_abs(), nodes[visit.node].item_size);
            read = Some(Read { step, item_size }).filter(|_| step > 0);
        }
        Ok(true)
    });
    traced.ok().and(read)
}

/// Doubles a band along whichever loop lengthens the shorter of its two kinds of stretch.
fn grow(loops: &[Loop], reads: &[Option<Read>], capacity: usize) -> PerAxis<usize> {
    let mut by_read: PerAxis<_> =
        (0..loops.len()).filter_map(|at| Some((at, reads[at]?))).collect();
    by_read.sort_by_key(|(_, read)| read.step);
    let mut extents = PerAxis::from_elem(1, loops.len());
    loop {
        let is_cut = |at: &usize| extents[*at] < loops[*at].len;
        let Some(writing) = (0..loops.len()).find(is_cut) else { return extents };
        let written = extents[writing] * loops[writing].to as usize;
        let mut stretch = by_read.first().map_or(0, |(_, read)| read.item_size);
        let reading = by_read.iter().map_while(|&(at, read)| {
            let is_near = read.step <= stretch + LINE;
            stretch += if is_near { (extents[at] - 1) * read.step } else { 0 };
            is_near.then_some(at)
        });
        let reading = { reading }.find(is_cut);
        let at = reading.filter(|_| stretch < written.min(LONG_READ_BYTES)).unwrap_or(writing);
        let others = extents.iter().product::<usize>() / extents[at];
        let wanted = loops[at].len.min(2 * extents[at]);
        if wanted * others > capacity {
            return extents;
        }
        extents[at] = wanted;
    }
}

impl fmt::Display for Bands {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let extents: Vec<_> = self.extents.iter().rev().map(usize::to_string).collect();
        let extents = if extents.is_empty() { "1".into() } else { extents.join(" x ") };
        write!(f, "{} of {extents} items", self.count())
    }
}

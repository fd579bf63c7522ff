//! Choosing the passes and their sizes, and planning their copies.

use super::boxes::{Cut, Permutation, dense_steps};
use super::pages::{Deal, Pages};
use crate::error::Result;
use crate::layout::Layout;
use crate::{Options, Plan};

pub(super) const OPERATION: &str = "transpose_in_place";

/// The memory that a transposition may take, and the sizes that suit the machine. Tests shrink
/// them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Budget {
    pub threads: usize,
    /// For all threads together.
    pub shared_bytes: usize,
    /// For each thread, beside its part of `shared_bytes`.
    pub own_bytes: usize,
    /// The usual size of a stage. It is larger only where pages would otherwise be too short.
    pub stage_bytes: usize,
    /// Shorter pages would spend too long waiting for memory, and need too long a table.
    pub least_page_bytes: usize,
}

impl Budget {
    pub fn new(bytes: usize, threads: usize) -> Self {
        Self {
            threads,
            shared_bytes: bytes / 32,
            // The rest of a thread's 2 MB is for the plans and their workspace.
            own_bytes: 1_500_000,
            stage_bytes: 1200 << 10,
            least_page_bytes: 2048,
        }
    }

    fn bytes_for_each(&self, threads: usize) -> usize {
        self.shared_bytes / threads + self.own_bytes
    }
}

/// The planned copies for a box of each of a cut's two shapes. They count bytes from the box's
/// start.
pub(super) type Turns = [Vec<Plan>; 2];

/// What is done to each subarray of the array, in the order of the fields.
#[derive(Debug, Default)]
pub(super) struct Schedule {
    pub threads: usize,
    pub stage_bytes: usize,
    pub subarrays: usize,
    pub subarray_bytes: usize,
    /// The first pass. Its copies go from a chunk to the stage.
    pub deal: Option<(Deal, Turns)>,
    /// The second pass, which always follows the first.
    pub pages: Option<Pages>,
    /// The third pass. Its copies go from the stage to a slab.
    pub slabs: Option<(Cut, Turns)>,
}

impl Schedule {
    pub fn new(whole: Permutation, budget: Budget, options: Options) -> Result<Self> {
        options.check(OPERATION)?;
        if whole.sizes.len() == 1 {
            return Ok(Self::default());
        }
        // Each box is written where it has just been read, so it is in cache.
        let options = options.threads(1).streaming(false);
        let (subarray, threads) = (whole.subarray(), budget.threads);
        if subarray.bytes() <= budget.bytes_for_each(threads) {
            return Self::of_small_subarrays(&whole, subarray.bytes(), budget, options);
        }
        let (subarrays, subarray_bytes) = (whole.bytes() / subarray.bytes(), subarray.bytes());
        let schedule = Self { threads, subarrays, subarray_bytes, ..Self::default() };
        if subarray.run_bytes() >= budget.least_page_bytes / 2 {
            let stage_bytes = subarray.run_bytes().min(budget.stage_bytes);
            return Ok(Self { stage_bytes, pages: Some(Pages::of_runs(&subarray)?), ..schedule });
        }

        let (deal, page_bytes) = choose_deal(&subarray, budget)?;
        let pages = deal.place_pages(subarray_bytes, page_bytes)?;
        let chunk_turns = turns(&deal.chunks, |shape| permute_box(&subarray, shape, options))?;
        let slab_turns =
            turns(&deal.slabs, |shape| join_parcels(&subarray, &deal.chunks, shape, options))?;
        let is_joined = slab_turns.iter().all(Vec::is_empty);
        Ok(Self {
            threads: deal.shares,
            stage_bytes: deal.chunks.largest_bytes().max(deal.slabs.largest_bytes()),
            slabs: (!is_joined).then(|| (deal.slabs.clone(), slab_turns)),
            deal: Some((deal, chunk_turns)),
            pages: Some(pages),
            ..schedule
        })
    }

    /// Each slab is one or more whole subarrays, so it has its own items from the start.
    fn of_small_subarrays(
        whole: &Permutation,
        subarray_bytes: usize,
        budget: Budget,
        options: Options,
    ) -> Result<Self> {
        let slabs = Cut::new(&whole.sizes, &whole.axes, subarray_bytes.max(budget.stage_bytes / 4));
        let slab_turns = turns(&slabs, |shape| permute_box(whole, shape, options))?;
        Ok(Self {
            threads: budget.threads.min(slabs.count()),
            stage_bytes: slabs.largest_bytes(),
            subarrays: 1,
            subarray_bytes: whole.bytes(),
            slabs: Some((slabs, slab_turns)),
            ..Self::default()
        })
    }

    pub fn plans(&self) -> impl Iterator<Item = &Plan> {
        let chunks = self.deal.iter().map(|pass| &pass.1);
        chunks.chain(self.slabs.iter().map(|pass| &pass.1)).flatten().flatten()
    }
}

fn turns(cut: &Cut, plan: impl Fn(&[usize]) -> Result<Vec<Plan>>) -> Result<Turns> {
    let [first, last] = cut.shapes();
    Ok([plan(&first)?, plan(&last)?])
}

/// The copy of a dense box of this shape from the present order of the axes to the result's.
fn permute_box(permutation: &Permutation, shape: &[usize], options: Options) -> Result<Vec<Plan>> {
    let to = Layout::new(shape, dense_steps(shape, permutation.axes.iter().copied()), 0)?;
    Ok(vec![Plan::new(&Layout::c_order(shape)?, &to, 1, options)?])
}

/// The first pass and the size of a page. A thread's memory goes to its stage, which gets at most
/// half, to spare pages, which get a third, and to the tables.
///
/// More slabs need more spare pages, which must then be shorter. So the stage grows until pages are
/// long enough, and if that is not enough there are fewer threads, each with more memory.
fn choose_deal(subarray: &Permutation, budget: Budget) -> Result<(Deal, usize)> {
    let mut threads = budget.threads;
    // A parcel has about `stage_bytes² / subarray bytes`, so this keeps it as long as a page.
    let mut stage_bytes =
        (subarray.bytes().isqrt() * budget.least_page_bytes.isqrt()).max(budget.stage_bytes);
    loop {
        let room = budget.bytes_for_each(threads);
        let cut = |order: &[usize]| Cut::new(&subarray.sizes, order, stage_bytes.min(room / 2));
        let (mut chunks, mut slabs) = (cut(&subarray.present_order()), cut(&subarray.axes));
        chunks.align_with(&mut slabs);
        let page_bytes = room / 3 / Deal::most_spare_slots(&slabs);
        if page_bytes >= budget.least_page_bytes || (stage_bytes >= room / 2 && threads == 1) {
            // Longer pages would gain nothing, and whole cache lines move fastest.
            let page_bytes = page_bytes.clamp(1, 16 * budget.least_page_bytes);
            let page_bytes = if page_bytes > 64 { page_bytes / 64 * 64 } else { page_bytes };
            let shares = threads.min(chunks.count());
            return Ok((Deal::new(chunks, slabs, shares)?, page_bytes));
        } else if stage_bytes < room / 2 {
            stage_bytes *= 2;
        } else {
            threads -= threads.div_ceil(4);
        }
    }
}

/// The copies that put a slab of this shape in order. There are none if it is in order already.
///
/// Its parcels lie in the order of their chunks, and each is dense in the result's order. So there
/// is a loop for each axis before the chunks' cut one, then a loop over the parcels along that
/// axis, and then those of a parcel. Short parcels, at the end of that axis, need a copy of their
/// own.
fn join_parcels(
    subarray: &Permutation,
    chunks: &Cut,
    shape: &[usize],
    options: Options,
) -> Result<Vec<Plan>> {
    let cut = chunks.axis();
    let (size, step) = (shape[cut], chunks.step.min(shape[cut]));
    let by_chunks = dense_steps(shape, 0..shape.len());
    let in_order = dense_steps(shape, subarray.axes.iter().copied());
    let (mut plans, mut is_in_order) = (Vec::new(), true);
    for (first, count, len) in [(0, size / step, step), (size - size % step, 1, size % step)] {
        let mut sizes = shape.to_vec();
        sizes[cut] = len;
        let mut staged =
            dense_steps(&sizes, subarray.axes.iter().copied().filter(|&axis| axis >= cut));
        staged[..cut].copy_from_slice(&by_chunks[..cut]);
        sizes.push(count);
        let layout = |steps: &[isize], along: isize| {
            Layout::new(&sizes, [steps, &[along * step as isize]].concat(), first * along as usize)
        };
        let (from, to) = (layout(&staged, by_chunks[cut])?, layout(&in_order, in_order[cut])?);
        if len > 0 {
            is_in_order &= from == to;
            plans.push(Plan::new(&from, &to, 1, options)?);
        }
    }
    Ok(if is_in_order { Vec::new() } else { plans })
}

//! Every pass on small arrays, through small budgets.

use std::collections::BTreeMap;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::*;
use crate::Backend;

/// A dense layout of about this many items, with its axes shuffled. Every second one is a small
/// batch of such arrays.
fn random_layout(below: &mut impl FnMut(usize) -> usize, mut items: f64) -> Layout {
    let rank = 2 + below(5);
    let (mut shape, mut axes) = (Vec::new(), Vec::from_iter(0..rank));
    for left in (1..=rank).rev() {
        let share = if left == 1 { 1. } else { (1 + below(18)) as f64 / 10. / left as f64 };
        shape.push(items.powf(share).round().max(1.) as usize);
        items /= shape[shape.len() - 1] as f64;
    }
    for axis in 1..rank {
        shape.swap(axis, below(axis + 1));
        axes.swap(axis, below(axis + 1));
    }
    shape.insert(0, [1, 1, 2, 3][below(4)]);
    let axes = Vec::from_iter([0].into_iter().chain(axes.iter().map(|axis| axis + 1)));
    Layout::c_order(shape).unwrap().permute(axes).unwrap()
}

fn dice() -> impl FnMut(usize) -> usize {
    let mut rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    move |bound| rng.next_u64() as usize % bound
}

#[test]
fn every_series_of_passes_agrees_with_the_naive_copy() {
    let (mut below, mut seen) = (dice(), BTreeMap::new());
    let backends = Vec::from_iter(Backend::available());
    for _ in 0..1500 {
        let (items, item_size) = (20 << below(8), [1, 1, 2, 3, 4, 8, 12, 70][below(8)]);
        let layout = random_layout(&mut below, f64::from(items));
        let bytes = layout.buffer_len() * item_size;
        let least_page_bytes = 1 << below(8);
        // Threads can share the first pass once each has a few times this much.
        let for_a_thread = (bytes * least_page_bytes).isqrt();
        let budget = Budget {
            threads: [1, 1, 2, 3][below(4)],
            shared_bytes: bytes / (2 + below(30)),
            own_bytes: 40 + for_a_thread * below(7),
            stage_bytes: 8 + below(200),
            least_page_bytes,
        };
        let options = Options::new().backend(backends[below(backends.len())]);
        let schedule =
            Schedule::new(Permutation::new(&layout, item_size), budget, options).unwrap();
        let passes = (schedule.deal.is_some(), schedule.pages.is_some(), schedule.slabs.is_some());
        *seen.entry((passes, schedule.subarrays > 1, schedule.threads > 1)).or_insert(0) += 1;

        // A margin at each end shows any stray write.
        let byte = |at: usize| ((at as u32).wrapping_mul(0x9E37_79B1) >> 24) as u8;
        let mut memory = Vec::from_iter((0..bytes + 16).map(byte));
        let moved = layout.positions().flat_map(|at| 8 + at * item_size..8 + (at + 1) * item_size);
        let expected = Vec::from_iter((0..8).chain(moved).chain(bytes + 8..bytes + 16).map(byte));
        // SAFETY: the vector has the schedule's bytes after its margin.
        unsafe { run::run(&schedule, memory[8..].as_mut_ptr()) }.unwrap();
        assert!(memory == expected, "{layout:?} of {item_size} bytes with {budget:?}");
    }
    // Nothing to do, then two ways to have small subarrays, and four of each other series of
    // passes.
    assert_eq!(seen.len(), 1 + 2 + 3 * 4, "{seen:?}");
    assert!(seen.values().all(|&count| count >= 3), "{seen:?}");
}

#[test]
fn schedules_of_large_arrays_keep_to_the_budget() {
    let mut below = dice();
    for _ in 0..150 {
        let (items, threads) = (1e6 * 1.5_f64.powi(below(15) as i32), [1, 2, 7, 64][below(4)]);
        let permutation = Permutation::new(&random_layout(&mut below, items), 1 << below(4));
        let budget = Budget::new(permutation.bytes(), threads);
        let schedule = Schedule::new(permutation.clone(), budget, Options::new()).unwrap();
        let streams = schedule.deal.as_ref().map_or(0, |(deal, _)| deal.slabs.count());
        let pages = schedule.pages.as_ref().map_or(0, |pages| {
            let words = pages.slots.capacity() + pages.trails.capacity();
            pages.spare_slots * pages.page_bytes + 8 * words
        });
        let used = schedule.threads * (schedule.stage_bytes + 16 * streams) + pages;
        let allowed = budget.shared_bytes + schedule.threads * budget.own_bytes;
        assert!(used <= allowed, "{used} of {allowed} for {permutation:?} on {threads} threads");
    }
}

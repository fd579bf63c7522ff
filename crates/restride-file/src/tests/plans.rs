//! Plans for arrays far too large to run.

use restride::{Layout, Options, Slice};

use crate::Operation::{self, Permute, Tile};
use crate::plan::{Detour, MAX_GAP_BYTES, Schedule};
use crate::stages::stages;

const MIB: u64 = 1 << 20;

fn schedule(shape: &[usize], item_size: usize, chain: &[Operation], memory: u64) -> Schedule {
    let (earlier, last) = stages(&Layout::c_order(shape).unwrap(), chain).unwrap();
    let options = Options::new().threads(64);
    let mut schedule = Schedule::new(item_size, memory, MAX_GAP_BYTES, options).unwrap();
    earlier.iter().for_each(|stage| schedule.add_stage(stage).unwrap());
    schedule.add_last_stage(&last, false).unwrap();
    schedule
}

fn detours(schedule: &Schedule) -> Vec<Detour> {
    schedule.passes.iter().filter_map(|pass| pass.detour).collect()
}

/// The least, over the reads and the writes of each pass, of the mean length.
fn shortest_transfer(schedule: &Schedule) -> u64 {
    let traffic = schedule.passes.iter().flat_map(|pass| [pass.reads(), pass.writes()]);
    traffic.map(|traffic| traffic.bytes / traffic.transfers).min().unwrap()
}

#[test]
fn reversing_a_volume_is_one_pass_of_long_transfers() {
    for (side, at_least) in [(1000, 50_000), (2150, 25_000), (100_000, 8000)] {
        let plan = schedule(&[side; 3], 2, &[Permute(vec![2, 1, 0])], 256 * MIB);
        assert_eq!(detours(&plan), []);
        assert!(shortest_transfer(&plan) >= at_least, "{side}: {}", shortest_transfer(&plan));
    }
}

#[test]
fn a_small_budget_takes_two_passes_in_place_of_tiny_transfers() {
    let plan = schedule(&[100_003, 99_991], 1, &[Permute(vec![1, 0])], MIB);
    assert_eq!(detours(&plan), [Detour::TinyTransfers]);
    assert!(shortest_transfer(&plan) >= 2048, "{}", shortest_transfer(&plan));
}

#[test]
fn pixels_become_planes_in_one_pass_that_reads_each_byte_once() {
    let plan = schedule(&[50_000, 50_000, 3], 1, &[Permute(vec![2, 0, 1])], MIB);
    assert_eq!(detours(&plan), []);
    assert_eq!(plan.passes[0].reads().bytes, 50_000 * 50_000 * 3);
}

#[test]
fn a_crop_reads_only_its_own_bytes() {
    let crop = Operation::Slice(vec![Slice::from(100..200); 3]);
    let plan = schedule(&[2000; 3], 2, &[crop, Permute(vec![2, 1, 0])], 256 * MIB);
    assert_eq!(detours(&plan), []);
    assert_eq!(plan.passes[0].reads().bytes, 2 * 100 * 100 * 100);
}

#[test]
fn a_small_slice_of_a_huge_tiling_has_a_small_stage() {
    let slice = Operation::Slice(vec![Slice::from(1_000_005..1_000_017)]);
    let plan = schedule(&[10], 1, &[Tile(vec![1 << 50]), slice], MIB);
    assert_eq!(detours(&plan), [Detour::Stage]);
    assert_eq!(plan.passes[0].output_bytes(), 20);
}

#[test]
fn buffers_and_threads_share_the_budget() {
    for (memory, threads) in [(MIB, 1), (40 * MIB, 3), (256 * MIB, 17), (4096 * MIB, 64)] {
        let plan = schedule(&[1 << 20, 1 << 20], 4, &[Permute(vec![1, 0])], memory);
        assert_eq!(plan.options.max_threads().unwrap(), threads);
        for sweep in plan.passes.iter().flat_map(|pass| &pass.sweeps) {
            assert!(sweep.buffer_bytes() as u64 + (threads as u64 - 1) * 2 * MIB <= memory);
        }
    }
}

#[test]
fn a_plan_does_not_grow_with_its_array() {
    let reversal = [Permute((0..60).rev().collect())];
    for plan in
        [schedule(&[2; 60], 4, &reversal, MIB), schedule(&[1], 1, &[Tile(vec![1 << 62])], MIB)]
    {
        assert!(plan.explain(None).unwrap().len() < 40);
    }
}

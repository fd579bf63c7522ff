//! Plans for arrays far too large to run.

use restride::{Dtype, Layout, PadMode};

use crate::Operation::{self, Permute, Reshape, Roll, Stretch, Tile};
use crate::boxes::{Chunks, Grain};
use crate::plan::{Detour, Goal, Join, Limits, Origin, Pass, Rates, Route, explain, plan};

const MIB: usize = 1 << 20;

fn origin(shape: &[usize], item_size: usize) -> Origin {
    let grain = Grain::Flat(Layout::c_order(shape).unwrap().in_bytes(item_size).unwrap());
    Origin { grain, shape: shape.to_vec(), dtype: Dtype::opaque(item_size), first: Vec::new() }
}

/// Of float32, compressed.
fn chunks(shape: &[usize]) -> Chunks {
    let buffer_bytes = [shape.iter().product::<usize>() * 4; 2];
    Chunks { shape: shape.to_vec(), weight: 4, buffer_bytes, ..Chunks::default() }
}

fn chunked(shape: &[usize], chunk: &[usize]) -> Origin {
    Origin { grain: Grain::Chunks(chunks(chunk)), ..origin(shape, 4) }
}

fn planned(route: &Route, goal: &Goal, memory: usize) -> crate::Result<Vec<Pass>> {
    let passes = plan(
        route,
        goal,
        false,
        &Limits { memory, set_aside: 0, threads: 64, rates: Rates::default() },
    )?;
    assert!(passes.iter().all(|pass| pass.memory <= memory));
    for pass in &passes {
        assert!(pass.crew.lanes * pass.room <= memory, "the lanes may together read too much");
    }
    Ok(passes)
}

fn route(origin: Origin, chain: &[Operation]) -> Route {
    Route { origins: [origin].into(), join: None, operations: chain.to_vec() }
}

fn flat(shape: &[usize], item_size: usize, chain: &[Operation], memory: usize) -> Vec<Pass> {
    planned(&route(origin(shape, item_size), chain), &Goal::File, memory).unwrap()
}

fn slice(text: &str) -> Operation {
    Operation::Slice(crate::parse::slices(text).unwrap())
}

fn detours(passes: &[Pass]) -> Vec<Detour> {
    passes.iter().filter_map(|pass| pass.detour).collect()
}

/// The least, over the reads and the writes of each pass, of the mean length.
fn shortest_transfer(passes: &[Pass]) -> f64 {
    let traffic = passes.iter().flat_map(|pass| [pass.reads, pass.writes]);
    traffic.map(|traffic| traffic.bytes / traffic.transfers).fold(f64::INFINITY, f64::min)
}

#[test]
fn reversing_a_volume_is_one_pass_of_long_transfers() {
    for (side, at_least) in [(1000, 50_000.0), (2150, 25_000.0), (100_000, 8000.0)] {
        for shape in [&[side; 3][..], &[side * side * side]] {
            let chain =
                [Reshape(vec![side as isize; 3]), Permute(vec![2, 1, 0]), Reshape(vec![-1])];
            let plan = flat(shape, 2, &chain, 256 * MIB);
            assert_eq!(detours(&plan), []);
            assert!(shortest_transfer(&plan) >= at_least, "{side}: {}", shortest_transfer(&plan));
        }
    }
}

#[test]
fn a_small_budget_takes_two_passes_in_place_of_tiny_transfers() {
    let plan = flat(&[100_003, 99_991], 1, &[Permute(vec![1, 0])], MIB);
    assert_eq!(detours(&plan), [Detour::Cells]);
    assert!(shortest_transfer(&plan) >= 2048.0, "{}", shortest_transfer(&plan));
}

#[test]
fn pixels_become_planes_in_one_pass_that_reads_each_byte_once() {
    let plan = flat(&[50_000, 50_000, 3], 1, &[Permute(vec![2, 0, 1])], MIB);
    assert_eq!(detours(&plan), []);
    assert_eq!(plan[0].reads.bytes.round(), 50_000.0 * 50_000.0 * 3.0);
}

#[test]
fn a_crop_reads_only_its_own_bytes() {
    let plan =
        flat(&[2000; 3], 2, &[slice("100:200,100:200,100:200"), Permute(vec![2, 1, 0])], 256 * MIB);
    assert_eq!(detours(&plan), []);
    assert_eq!(plan[0].reads.bytes.round(), 2e6);
}

#[test]
fn a_chain_costs_about_as_much_as_its_source_or_its_result() {
    let (cube, line, plane) = (&[512; 3][..], &[128 * MIB][..], &[8192, 16384][..]);
    let rolls = vec![Roll { shifts: vec![7, 1001], axes: Some(vec![0, 1]) }; 50];
    let pad = Operation::Pad { widths: vec![(5, 9000)], mode: PadMode::Reflect, value: Vec::new() };
    for (shape, chain) in [
        (cube, vec![slice(":,:,0"), Tile(vec![100, 1, 1])]),
        (line, vec![slice("::1000"), Tile(vec![1000])]),
        (plane, vec![Stretch(vec![100, 100]), slice("::999,::999")]),
        (plane, vec![Stretch(vec![3, 3]), slice("::2,::2"), slice(":10,:10")]),
        (plane, vec![Tile(vec![3, 3]), slice("8190:8195,16380:16390")]),
        (&[10], vec![Tile(vec![1 << 50]), slice("1000005:1000017")]),
        (
            plane,
            vec![Permute(vec![1, 0]), Reshape(vec![-1, 1024]), slice("1:"), Permute(vec![1, 0])],
        ),
        (plane, rolls),
        (plane, vec![pad]),
    ] {
        for (goal, memory) in
            [(Goal::File, 256 * MIB), (Goal::Stream, 256 * MIB), (Goal::File, 8 * MIB)]
        {
            let plan = planned(&route(origin(shape, 1), &chain), &goal, memory).unwrap();
            let result = plan.last().unwrap().output_bytes() as f64;
            let larger = result.max(shape.iter().product::<usize>() as f64);
            let moved: f64 = plan.iter().map(|pass| pass.reads.bytes + pass.writes.bytes).sum();
            let text = explain(&plan, None).unwrap().join("\n");
            assert!(moved <= 2.1 * plan.len().min(2) as f64 * larger, "{chain:?} {goal:?}\n{text}");
            assert!(plan.iter().all(|pass| pass.output_bytes() as f64 <= 1.1 * result), "{text}");
        }
    }
}

#[test]
fn buffers_and_threads_share_the_budget() {
    for (memory, threads) in [(MIB, 2), (40 * MIB, 4), (256 * MIB, 18), (4096 * MIB, 64)] {
        for pass in flat(&[1 << 20, 1 << 20], 4, &[Permute(vec![1, 0])], memory) {
            assert!(pass.crew.lanes * pass.crew.threads <= threads, "{memory}: {:?}", pass.crew);
        }
    }
    assert_eq!(flat(&[1 << 20; 2], 4, &[Permute(vec![1, 0])], 4096 * MIB)[0].crew.threads, 32);
}

#[test]
fn a_plan_does_not_grow_with_its_array() {
    let reversal = [Permute((0..60).rev().collect())];
    for plan in [flat(&[2; 60], 4, &reversal, MIB), flat(&[1], 1, &[Tile(vec![1 << 62])], MIB)] {
        assert!(explain(&plan, None).unwrap().len() < 40);
    }
}

#[test]
fn thousands_of_files_are_interleaved_in_one_pass() {
    let origins = vec![origin(&[1000, 1000], 1); 2000];
    let route =
        Route { origins: origins.into(), join: Some(Join::Stack(-1)), operations: Vec::new() };
    let plan = planned(&route, &Goal::File, 256 * MIB).unwrap();
    assert_eq!(detours(&plan), []);
    assert!(shortest_transfer(&plan) >= 25_000.0, "{}", shortest_transfer(&plan));
}

#[test]
fn each_chunk_is_decoded_about_once() {
    let shape = [3650, 720, 1440];
    let (maps, cubes) = (chunked(&shape, &[1, 720, 1440]), chunked(&shape, &[50, 100, 100]));
    for (origin, chain, goal, expected) in [
        (&maps, vec![], Goal::Chunks(chunks(&[3650, 16, 16])), &[Detour::Cells][..]),
        (&maps, vec![], Goal::Chunks(chunks(&[10, 100, 100])), &[]),
        (&cubes, vec![Permute(vec![2, 0, 1])], Goal::Chunks(chunks(&[100, 75, 50])), &[]),
        (&cubes, vec![Operation::Flip(1), slice("25:")], Goal::File, &[]),
        (&maps, vec![Permute(vec![2, 1, 0])], Goal::File, &[Detour::Cells]),
    ] {
        let plan = planned(&route(origin.clone(), &chain), &goal, 256 * MIB).unwrap();
        let text = explain(&plan, None).unwrap().join("\n");
        assert_eq!(detours(&plan), expected, "{text}");
        assert!(
            plan[0].reads.bytes <= 1.35 * 4.0 * shape.iter().product::<usize>() as f64,
            "{text}"
        );
    }
}

#[test]
fn a_chunk_that_cannot_fit_is_refused_with_a_budget_that_does() {
    let route = route(chunked(&[4096; 3], &[256; 3]), &[Permute(vec![2, 1, 0])]);
    let goal = Goal::Chunks(chunks(&[128, 256, 512]));
    let message = planned(&route, &goal, 64 * MIB).err().unwrap().to_string();
    let budget: usize =
        message.split_once("--memory ").unwrap().1.split_once('M').unwrap().0.parse().unwrap();
    assert!(planned(&route, &goal, budget * MIB).is_ok(), "{message}");
    assert!(planned(&route, &goal, (budget - 4) * MIB).is_err(), "{message}");
}

#[test]
fn a_roll_on_each_side_of_a_reshape_takes_one_pass_at_any_size() {
    let roll = |shifts, axes| Roll { shifts, axes };
    let chain = [roll(vec![1], None), Reshape(vec![-1, 4]), roll(vec![1], Some(vec![1]))];
    assert_eq!(flat(&[1 << 36], 2, &chain, MIB).len(), 1);
}

#[test]
fn transposes_that_would_shatter_go_through_temporary_files() {
    let turns = vec![[Reshape(vec![625, 1600]), Permute(vec![1, 0])]; 10].concat();
    assert_eq!(flat(&[1000, 1000], 4, &turns, 256 * MIB).len(), 1, "it fits the budget whole");
    let passes = flat(&[1000, 1000], 4, &turns, 4 * MIB);
    let stages = passes.iter().filter(|it| it.detour == Some(Detour::Stage)).count();
    assert!((1..10).contains(&stages), "{stages} stages");
}

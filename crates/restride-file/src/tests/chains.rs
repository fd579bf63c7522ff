//! Random chains under tiny budgets, against the same operations done one by one in memory.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::ops::ControlFlow;
use std::os::fd::AsRawFd;
use std::path::PathBuf;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use restride::{Layout, NestedLayout, Order, Pattern, Slice};

use super::{names_in, noise, with_tiny_budget};
use crate::progress::Watch;
use crate::{Conversion, Operation, Progress, RawFormat};

const MAX_BYTES: usize = 60_000;

#[derive(Debug)]
struct Case {
    shape: Vec<usize>,
    item_size: usize,
    /// What each operation is drawn from, once the shape before it is known.
    draws: Vec<Vec<usize>>,
    memory: u64,
    max_gap: usize,
    fortran: [bool; 2],
    pipes: [bool; 2],
}

fn cases() -> impl Strategy<Value = Case> {
    let shape = prop_oneof![
        1 => vec(0..4_usize, 0..5),
        4 => vec(1..90_usize, 1..3),
        4 => vec(1..17_usize, 3..4),
        3 => vec(1..6_usize, 4..7),
    ];
    let item_size = prop_oneof![6 => 1..5_usize, 2 => 5..41_usize, 1 => 200..500_usize];
    let draws = vec(vec(0..5040_usize, 40), 0..5);
    let pipe = || proptest::bool::weighted(0.25);
    let max_gap = prop_oneof![Just(0), Just(16), Just(1024)];
    (shape, item_size, draws, 500..8000_u64, max_gap, any::<[bool; 2]>(), [pipe(), pipe()])
        .prop_map(|(mut shape, item_size, draws, memory, max_gap, fortran, pipes)| {
            while shape.iter().product::<usize>() * item_size > MAX_BYTES {
                *shape.iter_mut().max().unwrap() /= 2;
            }
            Case { shape, item_size, draws, memory, max_gap, fortran, pipes }
        })
}

fn draw_operation(shape: &[usize], draws: &[usize]) -> Operation {
    let mut draws = draws.iter().cycle();
    let mut below = |limit: usize| draws.next().unwrap() % limit.max(1);
    let divisors =
        |size: usize| (1..=size.max(1)).filter(|&d| size.is_multiple_of(d)).collect::<Vec<_>>();
    let rank = shape.len();
    match below(10) {
        0 | 1 => {
            let slice = |&size: &usize| {
                let (low, high) = (below(size / 2) as isize, (size - below(size / 2)) as isize);
                match below(6) {
                    0 if size > 0 => Slice::Index(low),
                    1 => Slice::every(-1 - below(3) as isize),
                    2 => Slice::Range { start: Some(high), stop: Some(low), step: -1 },
                    3 => Slice::Range { start: Some(low), stop: None, step: 2 + below(3) as isize },
                    _ => (low..high).into(),
                }
            };
            Operation::Slice(shape.iter().map(slice).collect())
        }
        2 if rank > 0 => Operation::Flip(below(2 * rank) as isize - rank as isize),
        3 if !shape.contains(&0) => {
            let sizes = divisors(shape.iter().product());
            Operation::Reshape(vec![-1, sizes[below(sizes.len())] as isize])
        }
        4 => Operation::Tile((0..below(rank + 2)).map(|_| 1 + below(3)).collect()),
        5 => Operation::Stretch(shape.iter().map(|_| 1 + below(3)).collect()),
        6 => {
            let resize = |&size: &usize| match (below(3), divisors(size)) {
                (0, _) => 2 * size,
                (_, divisors) => size / divisors[below(divisors.len())],
            };
            Operation::Rebin(shape.iter().map(resize).collect())
        }
        7 if rank > 1 => Operation::Pattern(Pattern::parse("a b ... -> ... (b 2 a)").unwrap()),
        _ => {
            let mut axes: Vec<_> = (0..rank as isize).collect();
            (1..rank).for_each(|last| axes.swap(last, below(last + 1)));
            Operation::Permute(axes)
        }
    }
}

fn gather(bytes: &[u8], layout: &Layout, item_size: usize) -> Vec<u8> {
    layout.positions().flat_map(|at| &bytes[at * item_size..][..item_size]).copied().collect()
}

fn order(is_fortran: bool) -> Order {
    if is_fortran { Order::Fortran } else { Order::C }
}

/// The operations of a case, and the shape and bytes that they give.
fn in_memory(case: &Case, source: &[u8]) -> (Vec<Operation>, Vec<usize>, Vec<u8>) {
    let (mut operations, mut shape) = (Vec::new(), case.shape.clone());
    let stored = Layout::dense(&shape, order(case.fortran[0])).unwrap();
    let mut bytes = gather(source, &stored, case.item_size);
    for draws in &case.draws {
        let operation = draw_operation(&shape, draws);
        let dense = NestedLayout::new(&Layout::c_order(&shape).unwrap()).unwrap();
        let result = operation.apply(&dense).unwrap();
        if result.item_count() * case.item_size <= MAX_BYTES {
            bytes = gather(&bytes, result.parts(), case.item_size);
            shape = result.shape().to_vec();
            operations.push(operation);
        }
    }
    if case.fortran[1] {
        bytes = gather(&bytes, &Layout::c_order(&shape).unwrap().transpose(), case.item_size);
    }
    (operations, shape, bytes)
}

fn check(case: &Case, seen: &mut BTreeSet<String>) {
    let folder = tempfile::tempdir().unwrap();
    let file = noise(7 + case.shape.iter().product::<usize>() * case.item_size);
    let (operations, shape, expected) = in_memory(case, &file[7..]);
    let files = ["in.raw", "out.raw"].map(|name| folder.path().join(name));
    std::fs::write(&files[0], &file).unwrap();

    let conversion = |source: &PathBuf, target: &PathBuf| {
        let sizes: Vec<_> = case.shape.iter().map(|&size| size as isize).collect();
        let raw = RawFormat::new(format!("V{}", case.item_size).parse().unwrap(), sizes);
        let conversion = Conversion::new(source, target)
            .raw(raw.offset(7).order(order(case.fortran[0])))
            .order(order(case.fortran[1]))
            .temp_dir(folder.path());
        let conversion = operations.iter().cloned().fold(conversion, Conversion::then);
        let mut conversion = with_tiny_budget(conversion, case.memory);
        conversion.tuning.max_gap_bytes = case.max_gap;
        conversion
    };
    let ((source_end, mut feed), (mut drain, target_end)) =
        (std::io::pipe().unwrap(), std::io::pipe().unwrap());
    let ends = [source_end.as_raw_fd(), target_end.as_raw_fd()];
    let [source, target] = [0, 1].map(|side| match case.pipes[side] {
        true => PathBuf::from(format!("/dev/fd/{}", ends[side])),
        false => files[side].clone(),
    });

    let job = conversion(&files[0], &target).prepare(false, &mut Watch::nobody()).unwrap();
    for pass in &job.schedule.passes {
        seen.insert(format!("{:?}", pass.detour));
        seen.extend((pass.sweeps.len() > 1).then(|| "a narrow last slab".to_owned()));
        for sweep in &pass.sweeps {
            assert!(sweep.buffer_bytes() as u64 <= case.memory);
            seen.extend((sweep.item_size < case.item_size).then(|| "items as bytes".to_owned()));
        }
    }

    let (mut piped, mut last) = (Vec::new(), Progress::default());
    let result = std::thread::scope(|scope| {
        scope.spawn(|| drain.read_to_end(&mut piped).unwrap());
        scope.spawn(move || feed.write_all(&file));
        let _closed_even_on_a_panic = (source_end, target_end);
        let hook = |progress: Progress| {
            assert!(progress.done() >= last.done());
            last = progress;
            ControlFlow::Continue(())
        };
        conversion(&source, &target).run_with(hook).unwrap()
    });
    let written = if case.pipes[1] { piped } else { std::fs::read(&target).unwrap() };
    assert_eq!(result.shape(), shape);
    assert!(written == expected, "wrong bytes after {operations:?}");
    assert_eq!(Some(last.done()), last.total());
    assert_eq!(names_in(folder.path()).len(), 2 - usize::from(case.pipes[1]));
}

#[test]
fn chains_under_tiny_budgets_match_the_result_in_memory() {
    let cases_to_run = std::env::var("PROPTEST_CASES").map_or(400, |count| count.parse().unwrap());
    let config = Config {
        cases: cases_to_run,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..Config::default()
    };
    let seen = RefCell::new(BTreeSet::new());
    let outcome = TestRunner::new(config).run(&cases(), |case| {
        check(&case, &mut seen.borrow_mut());
        Ok(())
    });
    outcome.unwrap();
    let every_path = [
        "None",
        "Some(Pipe)",
        "Some(Stage)",
        "Some(TinyTransfers)",
        "a narrow last slab",
        "items as bytes",
    ];
    assert_eq!(Vec::from_iter(seen.into_inner()), every_path);
}

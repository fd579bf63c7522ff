//! Random chains under tiny budgets, against the same operations done one by one in memory.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::ops::ControlFlow;
use std::path::PathBuf;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use restride::{
    Astype, Chain, Dtype, Factor, Layout, Number, Options, Order, PadMode, Pattern, Slice,
};

use super::executor::run_unruly;
use super::{items_of, names_in, noise, scratch, with_tiny_budget};
use crate::job::Job;
use crate::progress::Watch;
use crate::{Conversion, ItemType, Operation, Progress, RawFormat};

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
    kinds: [Kind; 2],
    /// How many sources there are, and what their join and each side's chunks are drawn from.
    source_count: usize,
    more_draws: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    File,
    Pipe,
    Zarr,
    Npz,
}

/// On Windows no path leads to a pipe that we hold, so there only the command's tests have pipes.
const PIPE: Kind = if cfg!(unix) { Kind::Pipe } else { Kind::File };

#[cfg(unix)]
fn pipe(end: &dyn std::os::fd::AsRawFd) -> PathBuf {
    format!("/dev/fd/{}", end.as_raw_fd()).into()
}

#[cfg(windows)]
fn pipe<End>(_: &End) -> PathBuf {
    unreachable!("no case has a pipe")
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
    let kind = || prop_oneof![4 => Just(Kind::File), 2 => Just(PIPE), 4 => Just(Kind::Zarr), 1 => Just(Kind::Npz)];
    let more =
        ([kind(), kind()], prop_oneof![3 => Just(1), 1 => 2..12_usize], vec(0..5040_usize, 40));
    let max_gap = prop_oneof![Just(0), Just(16), Just(1024)];
    (shape, item_size, draws, 500..8000_u64, max_gap, any::<[bool; 2]>(), more).prop_map(
        |(mut shape, item_size, draws, memory, max_gap, fortran, more)| {
            let (kinds, source_count, more_draws) = more;
            while shape.iter().product::<usize>() * item_size * source_count > MAX_BYTES {
                *shape.iter_mut().max().unwrap() /= 2;
            }
            Case {
                shape,
                item_size,
                draws,
                memory,
                max_gap,
                fortran,
                kinds,
                source_count,
                more_draws,
            }
        },
    )
}

fn draw_operation(shape: &[usize], dtype: Dtype, draws: &[usize]) -> Operation {
    let mut draws = draws.iter().cycle();
    let mut below = |limit: usize| draws.next().unwrap() % limit.max(1);
    let divisors =
        |size: usize| (1..=size.max(1)).filter(|&d| size.is_multiple_of(d)).collect::<Vec<_>>();
    let rank = shape.len();
    let axis = below(rank);
    match below(16) {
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
        8 | 9 if rank > 0 => {
            let modes = [
                PadMode::Constant,
                PadMode::Edge,
                PadMode::Reflect,
                PadMode::Symmetric,
                PadMode::Wrap,
            ];
            let mode = if shape.contains(&0) { modes[0] } else { modes[below(5)] };
            let widths = shape.iter().map(|_| (below(3) * below(4), below(3))).collect();
            Operation::Pad { widths, mode, value: noise(dtype.size()) }
        }
        10 => Operation::Roll {
            shifts: vec![below(99) as isize - 50],
            axes: (rank > 0).then(|| vec![axis as isize]),
        },
        11 if rank > 0 && shape[axis] > 0 => {
            let indices =
                (0..below(20)).map(|_| below(2 * shape[axis]) as isize - shape[axis] as isize);
            Operation::Take { indices: indices.collect(), axis: Some(axis as isize) }
        }
        12 | 13 if dtype.number().is_some() => {
            let astype = Astype::new([Number::I16, Number::U8, Number::I64][below(3)]);
            Operation::Astype(match below(3) {
                0 if rank > 0 => {
                    let values = (0..shape[axis]).map(|at| 1.0 / (at + 1) as f64).collect();
                    astype.scale(Factor::Along { axis: axis as isize, values })
                }
                1 => astype.bias(3.0).saturate(true),
                _ => astype,
            })
        }
        _ => {
            let mut axes: Vec<_> = (0..rank as isize).collect();
            (1..rank).for_each(|last| axes.swap(last, below(last + 1)));
            Operation::Permute(axes)
        }
    }
}

fn order(is_fortran: bool) -> Order {
    if is_fortran { Order::Fortran } else { Order::C }
}

fn item_type(size: usize) -> ItemType {
    format!("{}{size}", if matches!(size, 1 | 2 | 4) { "<u" } else { "V" }).parse().unwrap()
}

/// An array in memory, in C order.
type Dense = (Chain, Vec<u8>);

fn made(chain: &Chain, sources: &[&[u8]]) -> Dense {
    let mut bytes = vec![0; chain.shape().iter().product::<usize>() * chain.dtype().size()];
    chain.plan(Options::new()).unwrap().run_lists(sources, &mut [&mut bytes]).unwrap();
    (Chain::dense(chain.shape(), chain.dtype()).unwrap(), bytes)
}

impl Case {
    /// Whether the sources are stacked or else concatenated, and along which axis.
    fn join(&self) -> Option<(bool, isize)> {
        let stacks = self.shape.is_empty() || self.more_draws[0].is_multiple_of(2);
        let axis = self.more_draws[1] % (self.shape.len() + usize::from(stacks));
        (self.source_count > 1).then_some((stacks, axis as isize))
    }

    /// The operations, and what they give when done one by one.
    fn in_memory(&self, sources: &[&[u8]]) -> (Vec<Operation>, Dense) {
        let stored = Layout::dense(&self.shape, order(self.fortran[0])).unwrap();
        let part =
            Chain::new(stored.in_bytes(self.item_size).unwrap(), item_type(self.item_size).dtype());
        let parts = vec![part.unwrap(); self.source_count];
        let joined = match self.join() {
            None => parts[0].clone(),
            Some((true, axis)) => Chain::stack(parts, axis).unwrap(),
            Some((false, axis)) => Chain::concatenate(parts, axis).unwrap(),
        };
        let (mut operations, (mut array, mut bytes)) = (Vec::new(), made(&joined, sources));
        for draws in &self.draws {
            let operation = draw_operation(array.shape(), array.dtype(), draws);
            let next = array.then(operation.clone()).unwrap();
            if next.shape().iter().product::<usize>() * next.dtype().size() <= MAX_BYTES {
                (array, bytes) = made(&next, &[&bytes]);
                operations.push(operation);
            }
        }
        (operations, (array, bytes))
    }

    /// Gives a Zarr target a random grid of small chunks, and random codecs.
    fn chunked(
        &self,
        conversion: Conversion,
        rank: usize,
        item_size: usize,
        seed: usize,
    ) -> Conversion {
        let mut draws = self.more_draws.iter().cycle().skip(seed * 7);
        let mut below = |limit: usize| draws.next().unwrap() % limit;
        let mut chunks: Vec<_> = (0..rank).map(|_| [1, 2, 3, 5, 8, 40][below(6)]).collect();
        while chunks.iter().product::<isize>() as usize * item_size > 500 {
            *chunks.iter_mut().max().unwrap() /= 2;
        }
        let shards: Vec<_> = chunks.iter().map(|size| size * (1 + below(4) as isize)).collect();
        let compression = ["none", "zstd:1", "gzip:1", "blosc"][below(4)].parse().unwrap();
        let conversion = conversion.chunks(chunks).compress(compression);
        [conversion.clone().zarr_version(2), conversion.clone().shards(shards), conversion]
            [below(3)]
        .clone()
    }
}

fn check(case: &Case, seen: &mut BTreeSet<String>) {
    let folder = scratch();
    let length = 7 + case.shape.iter().product::<usize>() * case.item_size;
    let all = noise(length * case.source_count);
    let files: Vec<_> = all.chunks(length).collect();
    let (operations, (result, mut expected)) =
        case.in_memory(&Vec::from_iter(files.iter().map(|it| &it[7..])));
    let named = |stem: String, kind: Kind| match kind {
        Kind::Zarr => folder.path().join(stem + ".zarr"),
        Kind::Npz => folder.path().join(stem + ".npz"),
        _ => folder.path().join(stem + ".raw"),
    };
    let sizes: Vec<_> = case.shape.iter().map(|&size| size as isize).collect();
    let raw =
        RawFormat::new(item_type(case.item_size), sizes).offset(7).order(order(case.fortran[0]));
    let is_raw = case.kinds.map(|kind| matches!(kind, Kind::File | Kind::Pipe));
    let store = |(number, file): (usize, &&[u8])| {
        let [plain, stored] =
            [Kind::File, case.kinds[0]].map(|kind| named(format!("in{number}"), kind));
        std::fs::write(&plain, file).unwrap();
        let storing =
            Conversion::new(&plain, &stored).raw(raw.clone()).order(order(number % 2 == 1));
        match case.kinds[0] {
            Kind::Zarr => drop(
                case.chunked(storing, case.shape.len(), case.item_size, number + 1).run().unwrap(),
            ),
            Kind::Npz => {
                drop(storing.compress(["gzip", "none"][length % 2].parse().unwrap()).run().unwrap())
            }
            _ => {}
        }
        stored
    };
    let mut sources: Vec<_> = files.iter().enumerate().map(store).collect();
    let names_before = names_in(folder.path()).len();

    let conversion = |sources: &[PathBuf], target: &PathBuf| {
        let mut conversion = match case.join() {
            None => Conversion::new(&sources[0], target),
            Some((true, axis)) => Conversion::stack(sources, target, axis),
            Some((false, axis)) => Conversion::concatenate(sources, target, axis),
        };
        if is_raw[0] {
            conversion = conversion.raw(raw.clone());
        }
        if case.kinds[1] == Kind::Zarr {
            conversion = case.chunked(conversion, result.shape().len(), result.dtype().size(), 0);
        }
        if is_raw[1] {
            conversion = conversion.format(crate::Format::Raw);
        }
        let conversion = conversion
            .order(order(case.fortran[1]))
            .temp_dir(folder.path())
            .threads(1 + length % 4);
        let conversion = operations.iter().cloned().fold(conversion, Conversion::then);
        // Enough for a chunk in each buffer that it passes through.
        let for_chunks =
            if case.kinds.contains(&Kind::Zarr) { 5000 } else { 3 * case.item_size as u64 };
        let mut conversion = with_tiny_budget(conversion, case.memory + for_chunks);
        conversion.settings.tuning.rates.max_gap = case.max_gap;
        conversion
    };
    let ((source_end, mut feed), (mut drain, target_end)) =
        (std::io::pipe().unwrap(), std::io::pipe().unwrap());
    let target = if case.kinds[1] == Kind::Pipe {
        pipe(&target_end)
    } else {
        named("out".into(), case.kinds[1])
    };

    let settings = conversion(&sources, &target).settings;
    for pass in
        &Job::new(&settings, false, &mut Watch::nobody()).unwrap().tasks().next().unwrap().passes
    {
        assert!(pass.memory as u64 <= settings.memory);
        seen.insert(format!("{:?}", pass.detour));
        let paths = [
            (pass.crew.lanes > 1, "lanes"),
            (pass.crew.threads > 1, "shared blocks"),
            (pass.grid.shift.iter().any(|&shift| shift > 0), "shifted grid"),
            (pass.leg.chain.dtype().size() == 1 && case.item_size > 4, "items as bytes"),
        ];
        seen.extend(paths.iter().filter(|path| path.0).map(|path| path.1.to_owned()));
    }
    if case.kinds[0] == Kind::Pipe {
        sources[0] = pipe(&source_end);
    }

    let (mut piped, mut last, first_file) = (Vec::new(), Progress::default(), files[0]);
    let written = std::thread::scope(|scope| {
        scope.spawn(|| drain.read_to_end(&mut piped).unwrap());
        scope.spawn(move || feed.write_all(first_file));
        let _closed_even_on_a_panic = (source_end, target_end);
        let hook = |progress: Progress| {
            assert!(progress.done() >= last.done());
            last = progress;
            ControlFlow::Continue(())
        };
        conversion(&sources, &target).run_with(hook).unwrap()
    });
    assert_eq!((written.shape(), written.item_type().dtype()), (result.shape(), result.dtype()));
    if is_raw[1] && case.fortran[1] {
        let reversed = (0..result.shape().len() as isize).rev().collect();
        expected = made(&result.then(Operation::Permute(reversed)).unwrap(), &[&expected]).1;
    }
    let items = match case.kinds[1] {
        Kind::Pipe => piped,
        Kind::File => std::fs::read(&target).unwrap(),
        _ => items_of(&target, |it| it).unwrap(),
    };
    assert!(items == expected, "wrong bytes after {operations:?}");
    assert_eq!(Some(last.done()), last.total());
    if matches!(case.kinds, [Kind::File | Kind::Zarr, Kind::Zarr]) {
        let mut again = conversion(&sources, &target).overwrite(true);
        again.settings.temp_dir = None;
        let hook = |progress| {
            last = progress;
            ControlFlow::Continue(())
        };
        let (_, tickets) = run_unruly(&again, hook).unwrap();
        assert!(items_of(&target, |it| it).unwrap() == expected, "by tickets: {operations:?}");
        assert_eq!(Some(last.done()), last.total());
        seen.extend((tickets > 4).then(|| "tickets".to_owned()));
    }
    assert_eq!(
        names_in(folder.path()).len(),
        names_before + usize::from(case.kinds[1] != Kind::Pipe)
    );
}

#[test]
fn chains_under_tiny_budgets_match_the_result_in_memory() {
    let cases_to_run = super::case_count(300);
    let config = Config {
        cases: cases_to_run,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        max_shrink_iters: 40,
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
        "Some(Cells)",
        "Some(Stage)",
        "items as bytes",
        "lanes",
        "shared blocks",
        "shifted grid",
        "tickets",
    ];
    // A few cases need not take every path.
    if cases_to_run >= 300 {
        assert_eq!(Vec::from_iter(seen.into_inner()), every_path);
    }
}

#[test]
fn a_block_that_needs_more_than_those_sampled_is_made_in_halves() {
    let folder = tempfile::tempdir().unwrap();
    let [source, target] = ["in.raw", "out.raw"].map(|name| folder.path().join(name));
    let items = noise(40_000);
    std::fs::write(&source, &items).unwrap();
    // Only the last few rows are distinct, and the gaps between their items are read through.
    let rows: Vec<isize> = (0..20_000).map(|at| (at - 19_800).max(0)).collect();
    let conversion = Conversion::new(&source, &target)
        .raw(RawFormat::new(item_type(1), [200, 200]))
        .then(Operation::Slice(crate::parse::slices(":,::10").unwrap()))
        .then(Operation::Take { indices: rows.clone().into(), axis: Some(0) });
    let conversion = with_tiny_budget(conversion.threads(1), 20_000);
    let job = Job::new(&conversion.settings, false, &mut Watch::nobody()).unwrap();
    let pass = &job.tasks().next().unwrap().passes[0];
    assert!(pass.grid.blocks().any(|block| pass.leg.hold(&block).unwrap().bytes > pass.room));
    conversion.run().unwrap();
    let row = |&row: &isize| items[row as usize * 200..][..200].iter().step_by(10).copied();
    assert!(std::fs::read(&target).unwrap().into_iter().eq(rows.iter().flat_map(row)));
}

#[test]
fn twelve_padded_and_rolled_axes_go_through_stages_unless_they_fit_the_budget() {
    let folder = tempfile::tempdir().unwrap();
    let [source, target] = ["in.raw", "out.raw"].map(|name| folder.path().join(name));
    let items = noise(1 << 12);
    std::fs::write(&source, &items).unwrap();
    let pad = Operation::Pad { widths: vec![(1, 0)], mode: PadMode::Edge, value: Vec::new() };
    let roll = Operation::Roll { shifts: vec![1], axes: Some((0..12).collect()) };
    let conversion = Conversion::new(&source, &target).raw(RawFormat::new(item_type(1), [2; 12]));
    let conversion = conversion.then(roll.clone()).then(pad.clone());
    let chain = Chain::dense([2; 12], Number::U8).unwrap().then(roll).unwrap().then(pad).unwrap();
    for (memory, has_stages) in [(500 << 10, true), (8 << 20, false)] {
        let conversion = with_tiny_budget(conversion.clone().overwrite(true), memory);
        let plan = conversion.explain().unwrap();
        assert_eq!(plan.contains("pass 1: to a temporary file"), has_stages, "{plan}");
        conversion.run().unwrap();
        assert!(std::fs::read(&target).unwrap() == made(&chain, &[&items]).1);
    }
}

#[test]
fn a_long_take_from_small_sources_holds_them_whole() {
    let folder = scratch();
    let [raw, chunked, fortran, target] =
        ["in.raw", "a.zarr", "b.npy", "out.zarr"].map(|name| folder.path().join(name));
    let items = noise(2 * 3000 * 3);
    std::fs::write(&raw, &items).unwrap();
    let storing =
        |target| Conversion::new(&raw, target).raw(RawFormat::new(item_type(2), [3000, 3]));
    storing(&chunked).chunks([700, 2]).run().unwrap();
    storing(&fortran).order(order(true)).run().unwrap();
    let indices = (0..5000).map(|nth| nth * 7919 % 6000).collect();
    let take = Operation::Take { indices, axis: Some(0) };
    let conversion = Conversion::concatenate([&chunked, &fortran], &target, 0)
        .then(take.clone())
        .chunks([900, 2]);
    let job = Job::new(&conversion.settings, false, &mut Watch::nobody()).unwrap();
    assert!(job.tasks().next().unwrap().passes[0].leg.is_in_memory);
    drop(job);
    conversion.run().unwrap();
    let chain = Chain::dense([6000, 3], Number::U16).unwrap().then(take).unwrap();
    assert!(items_of(&target, |it| it).unwrap() == made(&chain, &[&items.repeat(2)]).1);
}

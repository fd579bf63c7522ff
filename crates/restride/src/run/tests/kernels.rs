//! Every back end and kernel, on random copies.

use std::collections::HashSet;

use super::cases::{Case, Random, seeds};
use super::guarded::{Guarded, Place, page_size};
use crate::kernel::{Level, Method, Register, Schedule, Stores, Trim, Weave};
use crate::plan::Stress;
use crate::{Backend, Kernel, Layout, NestedLayout, Options, Plan, Workspace};

/// The widest register of each back end that the CPU has, and the two models.
pub(super) fn machines() -> Vec<(Backend, Register)> {
    let real = Backend::available().map(|backend| (backend, Register::widest_of(backend)));
    real.chain([Register::Model32, Register::Model64].map(|model| (Backend::Portable, model)))
        .collect()
}

/// Each way of running a copy with `register`, streaming and not.
fn variants(random: &mut Random, (backend, register): (Backend, Register)) -> Vec<Options> {
    let mut variants = vec![Options::new().backend(backend)];
    for kernel in [Kernel::Gather, Kernel::Fill, Kernel::Shuffle, Kernel::Transpose] {
        for streaming in [false, true] {
            let stress = Some(Stress {
                kernel: Some(kernel),
                prefetches: random.one_in(2),
                tile_bytes: random.pick(&[64, 512, 1024, 4096, 4096]),
                register,
            });
            let options =
                Options::new().backend(backend).streaming(streaming).load_gaps(!random.one_in(5));
            variants.push(Options { stress, ..options.threads(random.pick(&[1, 1, 1, 1, 2, 3])) });
        }
    }
    // The models are slow, so each case tries a few of their ways.
    if register != Register::widest_of(backend) {
        return (0..3).map(|_| random.pick(&variants[1..])).collect();
    }
    variants
}

pub(super) fn place(random: &mut Random) -> Place {
    let misaligned = Place::AfterGuard(random.below(64));
    random.pick(&[Place::AfterGuard(0), misaligned, Place::AgainstGuard, Place::AgainstGuard])
}

pub(super) fn first_difference(actual: &[u8], expected: &[u8]) -> Option<usize> {
    (actual != expected).then(|| actual.iter().zip(expected).position(|(a, b)| a != b).unwrap())
}

/// The rarer paths through the kernels. The models can take them all.
const PATHS: [&str; 18] = [
    "listed units",
    "streamed units",
    "fill",
    "whole outputs",
    "outputs by groups",
    "masked outputs",
    "streamed shuffle",
    "shuffled lines",
    "many inputs",
    "sliding inputs",
    "square of words",
    "spread squares",
    "aligned squares",
    "streamed squares",
    "aligned tiles",
    "blocks",
    "staged for the caches",
    "trimmed rows",
];

/// Which of those a plan takes.
fn paths(plan: &Plan) -> Vec<&'static str> {
    let Some(Schedule::Tiles(schedule)) = plan.only_copy().unwrap().schedule.as_deref() else {
        return Vec::new();
    };
    let mover = schedule.main_mover();
    let method = match &mover.method {
        Method::Units(_) if mover.streams => Some("streamed units"),
        Method::Units(units) => units.along.is_none().then_some("listed units"),
        Method::Fill(_) => Some("fill"),
        Method::Shuffle(shuffle) if shuffle.weave == Weave::Sliding => Some("sliding inputs"),
        Method::Shuffle(shuffle) if shuffle.weave == Weave::Square => Some("square of words"),
        Method::Shuffle(_) if mover.streams && schedule.alignment == 64 => Some("shuffled lines"),
        Method::Shuffle(_) if mover.streams => Some("streamed shuffle"),
        Method::Shuffle(_) if mover.sources.len() - mover.repeats > 8 => Some("many inputs"),
        Method::Shuffle(shuffle) => Some(match shuffle.stores {
            Stores::Whole => "whole outputs",
            Stores::Groups => "outputs by groups",
            Stores::Masked(_) => "masked outputs",
        }),
        Method::Transpose(_) if mover.streams => Some("streamed squares"),
        Method::Transpose(squares) if squares.spread.is_some() => Some("spread squares"),
        Method::Transpose(squares) => squares.stores_in_step.then_some("aligned squares"),
    };
    let (axes, levels) = (&schedule.axes, &schedule.levels);
    let walks = [
        schedule.staging.as_ref().is_some_and(|it| !it.streams).then_some("staged for the caches"),
        axes.iter().any(|axis| axis.aligns.is_some()).then_some("aligned tiles"),
        levels.iter().any(|level| matches!(level, Level::Blocks { .. })).then_some("blocks"),
        axes.iter().any(|axis| matches!(axis.trim, Trim::Rows(_))).then_some("trimmed rows"),
    ];
    walks.into_iter().chain([method]).flatten().collect()
}

#[test]
fn every_back_end_agrees_with_the_naive_copy() {
    let (mut seen, mut paths_seen) = (HashSet::new(), HashSet::new());
    for seed in seeds() {
        let random = &mut Random(seed);
        // Few random cases have rows a page apart, or long rows of pixels.
        let case = match seed % 100 {
            0 => Case::transposed(1024, 64, 4),
            25 => Case::transposed(64 * (200 + random.below(20)), 3, 1),
            50 => Case::transposed(1000 + random.below(100), 4, 1),
            75 => Case::without_alpha(1000 + random.below(100)),
            _ => Case::new(random),
        };
        let lengths = case.plan(Options::new());
        let source = Guarded::new(&random.bytes(lengths.source_bytes(0)), place(random));
        // What the copy leaves of this are the canaries in the gaps.
        let before = random.bytes(lengths.destination_bytes());
        let mut expected = before.clone();
        case.copy_naively(&source, &mut expected);
        let mut destination = Guarded::new(&before, place(random));

        for machine in machines() {
            for options in variants(random, machine) {
                let plan = case.plan(options);
                destination.copy_from_slice(&before);
                plan.run_bytes(&source, &mut destination).unwrap();
                let wrong = first_difference(&destination, &expected);
                assert_eq!(wrong, None, "seed {seed}: {case:?}\n{options:?}\n{plan}");
                seen.insert((machine.1, plan.kernel(), plan.threads() > 1));
                paths_seen.extend(paths(&plan));
            }
        }
        assert!(destination.margins_are_clean(), "seed {seed}: {case:?}");
    }

    for (_, register) in machines() {
        for kernel in
            [Kernel::Runs, Kernel::Fill, Kernel::Shuffle, Kernel::Transpose, Kernel::Gather]
        {
            let exists = kernel != Kernel::Shuffle || register.runs_shuffles();
            assert_eq!(
                seen.contains(&(register, kernel, false)),
                exists,
                "{kernel} on {register:?}"
            );
        }
        assert!(seen.iter().any(|&(other, _, threaded)| other == register && threaded));
    }
    let missed = Vec::from_iter(PATHS.into_iter().filter(|path| !paths_seen.contains(path)));
    assert!(missed.is_empty(), "no case took {missed:?}");
    // Written past the test harness, which would hide it.
    let names = Vec::from_iter(Backend::available().map(|backend| backend.to_string()));
    let report = format!("\nback ends tested: {}\n", names.join(", "));
    std::io::Write::write_all(&mut std::io::stdout(), report.as_bytes()).unwrap();
}

#[test]
fn overlapping_buffers_read_the_whole_source_first() {
    for seed in seeds().step_by(4) {
        let random = &mut Random(seed);
        let mut case = Case::new(random);
        // A shift within one array, or one of two arrays whose items alternate.
        if random.one_in(2) {
            case.source = NestedLayout::new(&case.destination).unwrap();
        }
        let machine = random.pick(&machines());
        let options = variants(random, machine);
        let plan = case.plan(random.pick(&options));
        let (from, to) = (random.below(2) * random.below(100), random.below(2) * random.below(100));
        let before = random.bytes((from + plan.source_bytes(0)).max(to + plan.destination_bytes()));
        let mut expected = before.clone();
        case.copy_naively(&before[from..], &mut expected[to..]);

        let buffer = Guarded::new(&before, place(random));
        // SAFETY: the buffer holds both sides.
        unsafe { plan.run_raw(buffer.origin().add(from), buffer.origin().add(to)) }.unwrap();
        assert_eq!(first_difference(&buffer, &expected), None, "seed {seed}: {case:?}\n{plan}");
    }
}

/// Rows fill every second page, and the pages between them fault.
#[test]
fn gaps_that_were_not_lent_are_never_loaded() {
    let (page, rows) = (page_size(), 17);
    for seed in seeds().step_by(20) {
        let random = &mut Random(seed);
        let (item_size, channels) = (random.pick(&[1, 1, 2, 3, 4]), 1 + random.below(5));
        let pixel = item_size * channels;
        let steps = [2 * page as isize, pixel as isize, item_size as isize];
        let layout = Layout::new([rows, page / pixel, channels], steps, page % pixel).unwrap();
        let layout =
            layout.flip(random.below(3)).unwrap().subsample(1, 1 + random.below(2)).unwrap();
        let layout = layout
            .permute(random.pick(&[[0, 1, 2], [2, 0, 1], [1, 0, 2], [1, 2, 0], [2, 1, 0]]))
            .unwrap();
        let destination = Layout::c_order(layout.shape()).unwrap().in_bytes(item_size).unwrap();
        let case = Case { source: NestedLayout::new(&layout).unwrap(), destination, item_size };

        let contents = random.bytes(2 * rows * page);
        let mut expected = vec![0; case.source.item_count() * item_size];
        case.copy_naively(&contents, &mut expected);
        let mut source = Guarded::new(&contents, Place::AfterGuard(0));
        (1..=rows).for_each(|row| source.forbid_page(2 * row));
        for machine in machines() {
            for options in variants(random, machine) {
                let options = match random.one_in(2) {
                    true => options.load_gaps(false),
                    false => options.load_gaps(true).load_gaps_within_pages(),
                };
                let (plan, mut actual) = (case.plan(options), vec![0; expected.len()]);
                // SAFETY: the items can be read, and the plan was told that whole pages between them cannot.
                unsafe { plan.run_raw(source.origin(), actual.as_mut_ptr()) }.unwrap();
                assert_eq!(
                    first_difference(&actual, &expected),
                    None,
                    "seed {seed}: {case:?}\n{plan}"
                );
            }
        }
    }
}

/// Each channel has a mapping of its own, with guard pages around it.
#[test]
fn separate_buffers_agree_with_the_naive_copy() {
    let mut kernels = HashSet::new();
    for seed in seeds().step_by(5) {
        let random = &mut Random(seed);
        let item_size = random.pick(&[1, 1, 2, 3, 4, 8, 16, 40]);
        let count = random.pick(&[1, 2, 2, 3, 4, 6, 8, 13, 16, 70]);
        let mut shape = vec![1 + random.below(4), 1 + random.below(30_000 / count / item_size)];
        let mut channel = Layout::c_order(&shape).unwrap();
        if random.one_in(4) {
            channel = channel.flip(random.below(2)).unwrap();
        }
        let axis = random.pick(&[0, 1, 2, 2, 2]);
        shape.insert(axis, count);
        let mut whole = Layout::c_order(&shape).unwrap();
        if random.one_in(4) {
            whole = whole.flip(random.below(3)).unwrap();
        }
        let joined = random.bytes(whole.buffer_len() * item_size);
        let apart = Vec::from_iter((0..count).map(|nth| {
            let source = NestedLayout::new(
                &whole.select([axis], [nth]).unwrap().in_bytes(item_size).unwrap(),
            );
            let destination = channel.in_bytes(item_size).unwrap();
            let mut bytes = vec![0; joined.len() / count];
            Case { source: source.unwrap(), destination, item_size }
                .copy_naively(&joined, &mut bytes);
            bytes
        }));

        let machine = random.pick(&machines());
        let mut single = [Guarded::new(&joined, place(random))];
        let mut several =
            Vec::from_iter(apart.iter().map(|bytes| Guarded::new(bytes, place(random))));
        let mut run = |plan: Plan, sources: &[Guarded], destinations: &mut [Guarded]| {
            destinations.iter_mut().for_each(|destination| destination.fill(0));
            let from = Vec::from_iter(sources.iter().map(|source| source.origin().cast_const()));
            let to = Vec::from_iter(destinations.iter().map(Guarded::origin));
            // SAFETY: each buffer is a mapping of its own that holds its layout.
            unsafe { plan.run_raw_lists_in(&from, &to, &mut Workspace::new()) }.unwrap();
            assert!(destinations.iter().all(Guarded::margins_are_clean), "seed {seed}: {plan}");
            kernels.extend(
                plan.to_string()
                    .split_whitespace()
                    .skip_while(|&word| word != "kernel:")
                    .nth(1)
                    .map(String::from),
            );
            plan
        };
        for options in variants(random, machine) {
            let plan = Plan::to_channels(&whole, axis, &channel, item_size, options).unwrap();
            let plan = run(plan, &single, &mut several);
            assert!(several.iter().zip(&apart).all(|(a, b)| **a == **b), "seed {seed}: {plan}");
            let plan = Plan::from_channels(&channel, &whole, axis, item_size, options).unwrap();
            let plan = run(plan, &several, &mut single);
            assert!(*single[0] == *joined, "seed {seed}: {plan}");
        }
    }
    assert_eq!(kernels.len(), 4, "the cases took only {kernels:?}");
}

/// A tile must not take the next buffer for the rest of a row, just because it lies right after it.
#[test]
fn separate_buffers_may_follow_one_another_in_any_order() {
    let (frames, count) = (128, 64);
    let (whole, channel) =
        (Layout::c_order([frames, count]).unwrap(), Layout::c_order([frames]).unwrap());
    let samples = Vec::from_iter(1..=(frames * count) as u32);
    // Channel 32 comes right after channel 0, and all others keep their order.
    let order = Vec::from_iter([0, 32].into_iter().chain(1..32).chain(33..count));
    for backend in Backend::available() {
        let options = Options::new().backend(backend).streaming(true);
        let plan = Plan::to_channels(&whole, 1, &channel, 4, options).unwrap();
        let pool = Guarded::new(&vec![0; 4 * samples.len()], Place::AfterGuard(4));
        let place = |nth| order.iter().position(|&other| other == nth).unwrap();
        let buffers = Vec::from_iter(
            (0..count).map(|nth| pool.origin().wrapping_add(4 * frames * place(nth))),
        );
        // SAFETY: the buffers are different parts of the pool.
        unsafe {
            plan.run_raw_lists_in(&[samples.as_ptr().cast()], &buffers, &mut Workspace::new())
        }
        .unwrap();
        let expected = order.iter().flat_map(|&nth| samples[nth..].iter().step_by(count));
        assert!(
            expected.flat_map(|sample| sample.to_ne_bytes()).eq(pool.iter().copied()),
            "{plan}"
        );
        assert!(pool.margins_are_clean());
    }
}

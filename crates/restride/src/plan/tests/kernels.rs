//! Every back end and kernel, on random copies.

use std::collections::HashSet;

use super::cases::{Case, Random, seeds};
use super::guarded::{Guarded, Place, page_size};
use crate::kernel::{Mover, Output};
use crate::plan::options::Stress;
use crate::{Backend, Kernel, Layout, NestedLayout, Options, Plan};

/// Each way of running a copy on `backend`, streaming and not.
fn variants(random: &mut Random, backend: Backend) -> Vec<Options> {
    let mut variants = vec![Options::new().backend(backend)];
    for kernel in [Kernel::Gather, Kernel::Shuffle, Kernel::Transpose] {
        for streaming in [false, true] {
            let stress = Some(Stress {
                kernel: Some(kernel),
                prefetches: random.one_in(2),
                packs: random.one_in(3),
            });
            let options =
                Options::new().backend(backend).streaming(streaming).load_gaps(!random.one_in(5));
            variants.push(Options { stress, ..options.threads(random.pick(&[1, 1, 1, 1, 2, 3])) });
        }
    }
    variants
}

fn place(random: &mut Random) -> Place {
    let misaligned = Place::AfterGuard(random.below(64));
    random.pick(&[Place::AfterGuard(0), misaligned, Place::AgainstGuard, Place::AgainstGuard])
}

fn first_difference(actual: &[u8], expected: &[u8]) -> Option<usize> {
    (actual != expected).then(|| actual.iter().zip(expected).position(|(a, b)| a != b).unwrap())
}

const PATH_COUNT: usize = 8;

/// The rarer paths through the kernels, and whether a plan takes each.
fn paths(plan: &Plan) -> Vec<(&'static str, bool)> {
    let Some(schedule) = &plan.pass.schedule else { return Vec::new() };
    let is_joined = matches!(schedule.output, Output::Staged { joined: true, .. });
    let bypasses = schedule.bypass_alignment.is_some();
    match &schedule.mover {
        Mover::Pieces => vec![("runs past the stage", bypasses)],
        Mover::Shuffle(shuffle) => vec![
            ("several vectors", shuffle.vectors.len() > 1),
            ("shuffles past the stage", bypasses),
        ],
        Mover::Transpose(transpose) => vec![
            ("packed", schedule.packs),
            ("aligned tiles", schedule.aligns_tiles),
            ("aligned stores", transpose.stores_in_step && schedule.output == Output::Direct),
            ("narrow", transpose.narrow),
            ("closed up", transpose.squeeze.is_some() && is_joined),
        ],
    }
}

#[test]
fn every_back_end_agrees_with_the_naive_copy() {
    let (mut seen, mut paths_seen) = (HashSet::new(), HashSet::new());
    for seed in seeds() {
        let random = &mut Random(seed);
        let case = Case::new(random);
        let lengths = case.plan(Options::new());
        let source = Guarded::new(&random.bytes(lengths.source_bytes()), place(random));
        // What the copy leaves of this are the canaries in the gaps.
        let before = random.bytes(lengths.destination_bytes());
        let mut expected = before.clone();
        case.copy_naively(&source, &mut expected);
        let mut destination = Guarded::new(&before, place(random));

        for backend in Backend::available() {
            for options in variants(random, backend) {
                let plan = case.plan(options);
                destination.copy_from_slice(&before);
                plan.run_bytes(&source, &mut destination).unwrap();
                let wrong = first_difference(&destination, &expected);
                assert_eq!(wrong, None, "seed {seed}: {case:?}\n{options:?}\n{plan}");
                seen.insert((backend, plan.kernel(), plan.threads() > 1));
                paths_seen
                    .extend(paths(&plan).into_iter().filter(|path| path.1).map(|path| path.0));
            }
        }
        assert!(destination.margins_are_clean(), "seed {seed}: {case:?}");
    }

    for backend in Backend::available() {
        for kernel in [Kernel::Runs, Kernel::Shuffle, Kernel::Transpose, Kernel::Gather] {
            assert!(seen.contains(&(backend, kernel, false)), "no case took {kernel} on {backend}");
        }
        assert!(seen.iter().any(|&(other, _, threaded)| other == backend && threaded));
    }
    assert_eq!(paths_seen.len(), PATH_COUNT, "the cases took only {paths_seen:?}");
    // Written past the test harness, which would hide it.
    let names = Vec::from_iter(Backend::available().map(|backend| backend.to_string()));
    let report = format!("\nback ends tested: {}\n", names.join(", "));
    std::io::Write::write_all(&mut std::io::stdout(), report.as_bytes()).unwrap();
}

#[test]
fn overlapping_buffers_read_the_whole_source_first() {
    for seed in seeds().step_by(4) {
        let random = &mut Random(seed);
        let case = Case::new(random);
        let backend = random.pick(&Vec::from_iter(Backend::available()));
        let options = variants(random, backend);
        let plan = case.plan(random.pick(&options));
        let (from, to) = (random.below(2) * random.below(100), random.below(2) * random.below(100));
        let before = random.bytes((from + plan.source_bytes()).max(to + plan.destination_bytes()));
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
    let (page, rows) = (page_size(), 20);
    for seed in seeds().step_by(10) {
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
        for backend in Backend::available() {
            for options in variants(random, backend) {
                let (plan, mut actual) =
                    (case.plan(options.load_gaps(false)), vec![0; expected.len()]);
                // SAFETY: the items can be read, and the plan was told that the gaps cannot.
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

//! The memory that a copy takes beside its result. Only planning is needed, so any size will do.

use super::cases::{Case, Random, seeds};
use super::metered::peak_bytes;
use crate::{Backend, Layout, NestedLayout, Options, Plan, Workspace};

/// As the manual promises.
const THREAD_BYTES: usize = 2_000_000;

fn assert_fits(case: &Case, options: Options) {
    let (plan, peak) = peak_bytes(|| {
        let plan = case.plan(options);
        plan.prepare(&mut Workspace::new()).unwrap();
        plan
    });
    assert!(peak <= THREAD_BYTES, "{peak} bytes for {case:?}\n{options:?}\n{plan}");
}

/// For single bytes, where each axis is a size, a source step and a destination step.
fn assert_axes_fit(axes: &[(usize, isize, isize)], options: Options) {
    let (shape, from, to): (Vec<_>, Vec<_>, Vec<_>) = axes.iter().copied().collect();
    let case = Case {
        source: NestedLayout::new(&Layout::from_steps(&shape, from).unwrap()).unwrap(),
        destination: Layout::from_steps(&shape, to).unwrap(),
        item_size: 1,
    };
    Backend::available().for_each(|backend| assert_fits(&case, options.backend(backend)));
}

#[test]
fn a_tile_with_a_line_for_each_item_does_not_list_them_all() {
    let axes = [(582, 1, 1 << 28), (2720, 582, 1 << 16), (255, 1 << 21, 256)];
    assert_axes_fit(&axes, Options::new());
}

#[test]
fn a_tile_stays_small_where_both_sides_have_several_short_loops() {
    let rows = [(5, 496, 1 << 24), (496, 1, 1 << 12)];
    let columns = [(5, 1 << 28, 240), (240, 1 << 17, 1)];
    assert_axes_fit(&[rows, columns].concat(), Options::new());
}

#[test]
fn a_small_transpose_that_is_told_to_stream_has_a_small_stage() {
    let axes = [(128, 1, 5 * 6128), (5, 6129 * 128, 6128), (6128, 128, 1)];
    assert_axes_fit(&axes, Options::new().streaming(true));
}

#[test]
fn a_source_that_overlaps_itself_has_small_tiles() {
    for (size, rank) in [(8_usize, 8), (2, 36)] {
        let axes = Vec::from_iter((0..rank).map(|nth| (size, 1, size.pow(nth) as isize)));
        assert_axes_fit(&axes, Options::new());
    }
}

/// The planner's arithmetic is tested too, where overflow panics.
#[test]
fn no_size_of_copy_takes_more() {
    let (backends, mut planned) = (Vec::from_iter(Backend::available()), 0);
    for seed in seeds() {
        let random = &mut Random(seed);
        let bits = random.pick(&[20, 22, 24, 27, 30, 36, 48, 60, 62, 63]);
        let Some(case) = Case::vast(random, bits) else { continue };
        let options = Options::new().backend(random.pick(&backends)).load_gaps(!random.one_in(4));
        for options in [options, options.streaming(random.one_in(2))] {
            assert_fits(&case, options);
        }
        planned += 1;
    }
    assert!(planned > seeds().end / 2);
}

#[test]
fn a_temporary_is_taken_only_where_bytes_are_shared_and_no_order_helps() {
    const LEN: usize = 10_000;
    let row = |start, step| Layout::new([LEN], [step], start).unwrap();
    let half = |start| Layout::new([100, LEN / 100], [200, 1], start).unwrap();
    for (from, to, takes_one) in [
        (row(LEN - 1, -1), row(LEN, 1), false),
        (row(LEN - 1, -1), row(LEN - 1, 1), true),
        (row(1, 1), row(0, 1), false),
        (row(0, 2), row(2, 2), false),
        (row(0, 2), row(2 * LEN - 1, -2), false),
        (row(0, 2), row(2 * LEN - 2, -2), true),
        (half(0).transpose(), half(100), false),
        (half(1).transpose(), half(100), true),
    ] {
        let plan = Plan::new(&from, &to, 1, Options::new()).unwrap();
        let mut bytes = Random(0).bytes(2 * LEN + 1);
        let mut expected = bytes.clone();
        from.positions().zip(to.positions()).for_each(|(from, to)| expected[to] = bytes[from]);
        let ((), peak) = peak_bytes(|| plan.run_within(&mut bytes).unwrap());
        assert!(bytes == expected, "from {from} to {to}");
        assert_eq!(peak >= LEN, takes_one, "{peak} bytes, from {from} to {to}");
    }
}

#[test]
fn the_test_for_shared_bytes_is_exact() {
    let mut shared = 0;
    for seed in seeds() {
        let random = &mut Random(seed);
        let [one, other] = [(); 2].map(|()| {
            let axes =
                (0..random.below(4)).map(|_| (random.below(5), random.below(41) as isize - 20));
            let (shape, steps): (Vec<_>, Vec<_>) = axes.unzip();
            (random.below(20), Layout::from_steps(shape, steps).unwrap(), random.below(4))
        });
        let bytes = |(start, layout, size): &(usize, Layout, usize)| {
            Vec::from_iter(layout.positions().flat_map(|at| start + at..start + at + size))
        };
        let expected = bytes(&one).iter().any(|byte| bytes(&other).contains(byte));
        let [one, other] =
            [&one, &other].map(|it| (std::ptr::without_provenance(it.0), &it.1, it.2));
        assert_eq!(
            crate::run::overlap::share_a_byte(one, other),
            expected,
            "{one:?} and {other:?}"
        );
        shared += u64::from(expected);
    }
    assert!(shared > seeds().end / 50);
}

//! The memory that a copy takes beside its result. Only planning is needed, so any size will do.

use super::cases::{Case, Random, seeds};
use super::metered::peak_bytes;
use crate::kernel::Workspace;
use crate::{Backend, Layout, NestedLayout, Options, Plan};

/// As the manual promises.
const THREAD_BYTES: usize = 2_000_000;

fn assert_fits(case: &Case, options: Options) {
    let (plan, peak) = peak_bytes(|| {
        let plan = case.plan(options);
        if let Some(schedule) = &plan.pass.schedule {
            std::hint::black_box(Workspace::new(schedule).unwrap());
        }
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
fn a_block_with_a_line_for_each_item_does_not_list_them_all() {
    let axes = [(582, 1, 1 << 28), (2720, 582, 1 << 16), (255, 1 << 21, 256)];
    assert_axes_fit(&axes, Options::new());
}

#[test]
fn a_block_that_grew_on_both_sides_is_not_packed() {
    let rows = [(5, 496, 1 << 24), (496, 1, 1 << 12)];
    let columns = [(5, 1 << 28, 240), (240, 1 << 17, 1)];
    assert_axes_fit(&[rows, columns].concat(), Options::new());
}

#[test]
fn a_small_transpose_that_is_told_to_stream_has_a_small_stage() {
    let axes = [(128, 1, 5 * 6128), (5, 6129 * 128, 6128), (6128, 128, 1)];
    assert_axes_fit(&axes, Options::new().streaming(true));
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
fn a_temporary_is_taken_just_if_the_two_sides_share_a_byte() {
    const LEN: usize = 100;
    for (from, to) in [(0, LEN), (LEN, 0), (0, LEN - 1), (LEN - 1, 0)] {
        let row = |start| Layout::new([LEN], [1], start).unwrap();
        let plan = Plan::new(&row(from), &row(to), 1, Options::new()).unwrap();
        let mut bytes = Vec::from_iter(0..2 * LEN as u8);
        let mut expected = bytes.clone();
        expected.copy_within(from..from + LEN, to);
        let ((), peak) = peak_bytes(|| plan.run_within(&mut bytes).unwrap());
        assert_eq!(bytes, expected);
        assert_eq!(peak >= LEN, from.abs_diff(to) < LEN, "{peak} bytes, from {from} to {to}");
    }
}

//! Small jobs that are planned and run in one call, with no chain.

use super::checks::check_request;
use super::overlap::spans_meet;
use crate::chain::IndexList;
use crate::error::Result;
use crate::kernel::Loop;
use crate::layout::{Layout, merge_axes};
use crate::plan::{CopyPass, Nest, Options, RepeatPass, Slabs};

const MAX_ITEMS: usize = 1024;
const MAX_ITEM_SIZE: usize = 256;

/// Plans and runs a copy between views, whose layouts need no more checks. The source is an
/// address of position 0, a shape, the parts that make it up, and the bytes that a position counts.
///
/// # Safety
///
/// As [`CopyPass::run`], and `destination` reaches no position twice.
#[inline]
pub(crate) unsafe fn copy_once(
    (from, shape, parts, scale): (*const u8, &[usize], &Layout, usize),
    (to, destination): (*mut u8, &Layout),
    item_size: usize,
    options: Options,
) -> Result<()> {
    check_request("copy", shape, destination, options)?;
    let mut pass = CopyPass::unplanned(
        Nest::scaled((parts, scale), (destination, item_size), item_size),
        options,
    );
    pass.plan(options.for_one_run())?;
    // SAFETY: the pass visits just the items of the two layouts.
    unsafe { pass.run_once(from, to) }
}

/// Copies the items of `source` from `from` to `to`, in C order, and says whether it did. Making a
/// layout for the destination and checking it would take longer than such a copy. It declines,
/// writing nothing, whatever is not tiny or is at all unusual: no items, or a buffer that is null,
/// short or overlaps the other. The caller then makes a plan, which reports any error.
///
/// # Safety
///
/// As [`Plan::run_raw`](crate::Plan::run_raw), for buffers that are not null and long enough.
#[inline]
pub unsafe fn copy_if_tiny(
    source: &Layout,
    item_size: usize,
    (from, from_len): (*const u8, usize),
    (to, to_len): (*mut u8, usize),
) -> bool {
    let items = source.shape().iter().fold(1_usize, |items, &size| items.saturating_mul(size));
    if !(1..=MAX_ITEMS).contains(&items) || !(1..=MAX_ITEM_SIZE).contains(&item_size) {
        return false;
    }
    let (read, written) = (source.buffer_len().saturating_mul(item_size), items * item_size);
    let are_apart = from.addr().saturating_add(read) <= to.addr()
        || to.addr().saturating_add(written) <= from.addr();
    let are_long_enough = read <= from_len.min(isize::MAX as usize) && written <= to_len;
    if from.is_null() || to.is_null() || !are_long_enough || !are_apart {
        return false;
    }

    let mut covered = item_size;
    let loops = source.axes().rev().map(|(len, step)| {
        let destination = covered as isize;
        covered *= len;
        Loop { len, source: step * item_size as isize, destination }
    });
    let options = Options::new().load_gaps_within_pages().for_one_run();
    let mut pass = CopyPass::unplanned(Nest::from_loops(loops, item_size), options);
    let from = from.wrapping_add(source.base() * item_size);
    // SAFETY: the loops visit the items of `source` and the first `written` bytes of `to`. Both
    // buffers hold those, and are apart.
    pass.plan(options).and_then(|()| unsafe { pass.run_once(from, to) }).is_ok()
}

/// Repeats one source by `counts` along `axis`, and says whether it did. Building a chain would take
/// longer than a small repeat. It declines, writing nothing, whatever is at all unusual, such as two
/// sides in the same memory. Each side is an address of position 0 and a layout in bytes.
///
/// # Safety
///
/// As [`Plan::run_raw`](crate::Plan::run_raw).
pub unsafe fn repeat_if_plain(
    (from, source): (*const u8, &Layout),
    (counts, axis): (&IndexList, Option<usize>),
    (to, destination): (*mut u8, &Layout),
    item_size: usize,
    options: Options,
) -> Result<bool> {
    let (items, written) = (source.item_count()?, destination.item_count()?);
    let Some(inner) = axis.map_or(Some(&[][..]), |axis| source.shape().get(axis + 1..)) else {
        return Ok(false);
    };
    let size = axis.map_or(items, |axis| source.shape()[axis]);
    let is_plain = [items, written, item_size].iter().all(|&count| count > 0)
        && counts.len() == size
        && (items / size).checked_mul(counts.sums().total) == Some(written)
        && destination.check_writable(item_size).is_ok()
        && options.check("repeat").is_ok()
        && !spans_meet((from, source, item_size), (to, destination, item_size));
    let slabs = || {
        Slabs::new(
            merge_axes(source.axes()),
            source.base() as isize,
            inner.iter().product(),
            item_size,
        )
    };
    match is_plain
        .then(slabs)
        .flatten()
        .and_then(|it| RepeatPass::new(counts, (0, it), destination, options))
    {
        // SAFETY: the slabs are the items of the two layouts, which are apart.
        Some(pass) => unsafe { pass.run(from, to) }.map(|()| true),
        None => Ok(false),
    }
}

#[cfg(test)]
mod tests {
    use std::ptr;

    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const UNWRITTEN: u8 = 255;

    fn copy(source: &Layout, item_size: usize, from: &[u8], to: &mut [u8]) -> bool {
        // SAFETY: the buffers are slices.
        unsafe {
            copy_if_tiny(
                source,
                item_size,
                (from.as_ptr(), from.len()),
                (to.as_mut_ptr(), to.len()),
            )
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(3),
            failure_persistence: None,
            ..ProptestConfig::with_cases(1000)
        })]

        #[test]
        fn it_copies_as_a_walk_does(
            axes in vec((1_usize..5, prop_oneof![Just(1_isize), -6_isize..7]), 0..6),
            size in prop_oneof![1_usize..20, Just(MAX_ITEM_SIZE)],
        ) {
            let (shape, steps): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
            let layout = Layout::from_steps(shape, steps).unwrap();
            let from = Vec::from_iter((0..layout.buffer_len() * size).map(|at| (at % 251) as u8));
            let items = layout.positions().flat_map(|position| &from[position * size..][..size]);
            let expected = Vec::from_iter(items.copied().chain([UNWRITTEN; 64]));
            let mut to = vec![UNWRITTEN; expected.len()];
            prop_assert!(copy(&layout, size, &from, &mut to));
            prop_assert_eq!(to, expected);
        }
    }

    #[test]
    fn the_deepest_nest_fits() {
        let layout =
            Layout::new([2; MAX_ITEMS.ilog2() as usize], [0; MAX_ITEMS.ilog2() as usize], 0)
                .unwrap();
        let mut to = [0; MAX_ITEMS];
        assert!(copy(&layout, 1, &[7], &mut to));
        assert_eq!(to, [7; MAX_ITEMS]);
    }

    #[test]
    fn it_declines_all_else() {
        let vector = |len, step| Layout::new([len], [step], 0).unwrap();
        let (from, mut to) = ([1; 2048], [UNWRITTEN; 2048]);
        assert!(!copy(&vector(0, 1), 1, &from, &mut to));
        assert!(!copy(&vector(MAX_ITEMS + 1, 1), 1, &from, &mut to));
        assert!(!copy(&vector(2, 1), 0, &from, &mut to));
        assert!(!copy(&vector(2, 1), MAX_ITEM_SIZE + 1, &from, &mut to));
        assert!(!copy(&vector(2, 1), 2, &from[..3], &mut to));
        assert!(!copy(&vector(2, 1), 2, &from, &mut to[..3]));
        let (source, start, any) = (from.as_ptr(), to.as_mut_ptr(), usize::MAX);
        // SAFETY: each call has a buffer that is null, overlaps, or cannot be long enough.
        unsafe {
            assert!(!copy_if_tiny(&vector(2, 1), 1, (ptr::null(), 2), (start, 2)));
            assert!(!copy_if_tiny(&vector(2, 1), 1, (source, 2), (ptr::null_mut(), 2)));
            assert!(!copy_if_tiny(&vector(2, 1), 1, (start, 2), (start.add(1), 2)));
            assert!(!copy_if_tiny(&vector(2, 1), 1, (start.add(1), 2), (start, 2)));
            assert!(!copy_if_tiny(&vector(2, 1 << 62), 4, (start.add(8), any), (start, 8)));
        }
        assert_eq!(to, [UNWRITTEN; 2048]);
    }
}

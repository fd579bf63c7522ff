//! The steps of planning, one at a time.

use crate::kernel::Loop;
use crate::plan::group::{Grouping, Rows};
use crate::plan::nest::Nest;
use crate::plan::offsets::offsets;
use crate::plan::share::Share;
use crate::{Layout, NestedLayout};

fn nest_of(source: &NestedLayout, item_size: usize) -> Nest {
    Nest::new(source.parts(), &Layout::c_order(source.shape()).unwrap(), item_size, item_size)
}

fn permuted(shape: &[usize], axes: &[usize], item_size: usize) -> Nest {
    let source = Layout::c_order(shape).unwrap().permute(axes).unwrap();
    nest_of(&NestedLayout::new(&source).unwrap(), item_size)
}

fn triples(nest: &Nest) -> Vec<(usize, isize, isize)> {
    nest.loops.iter().map(|axis| (axis.len, axis.source, axis.destination)).collect()
}

#[test]
fn contiguous_axes_merge_into_the_unit_and_into_each_other() {
    let nest = permuted(&[2, 3, 1, 5, 7], &[3, 2, 0, 1, 4], 4);
    assert_eq!((nest.unit, triples(&nest)), (28, vec![(6, 140, 28), (5, 28, 168)]));
}

#[test]
fn a_flip_on_both_sides_is_a_plain_run() {
    let flipped = Layout::c_order([9]).unwrap().flip(0).unwrap();
    let nest = Nest::new(&flipped, &flipped, 2, 2);
    assert_eq!((nest.unit, nest.units(), nest.source_start, nest.destination_start), (18, 1, 0, 0));
}

#[test]
fn the_temporary_holds_a_replicated_item_once() {
    let (save, restore) =
        nest_of(&Layout::c_order([5]).unwrap().stretch([100]).unwrap(), 2).through_temporary();
    assert_eq!((save.bytes(), restore.bytes()), (10, 1000));
}

#[test]
fn gaps_are_found_at_any_depth() {
    let image = Layout::c_order([4, 6]).unwrap();
    let has_gaps =
        |layout: Layout| nest_of(&NestedLayout::new(&layout).unwrap(), 2).source_has_gaps();
    assert!(!has_gaps(image.flip(1).unwrap().windows(0, 2, 1).unwrap()));
    assert!(has_gaps(image.crop(1, 0, 5).unwrap()));
    assert!(has_gaps(image.subsample(1, 2).unwrap()));
}

#[test]
fn a_disputed_loop_goes_to_the_shorter_side() {
    let group = |shape: &[usize]| {
        let grouping = Grouping::new(&permuted(shape, &[2, 1, 0], 1), 0..3, Rows::Even);
        (grouping.columns, grouping.rows.to_vec())
    };
    assert_eq!(group(&[500, 9, 20]), (0..1, vec![2, 1]));
    assert_eq!(group(&[20, 9, 500]), (0..2, vec![2]));
}

#[test]
fn offsets_stop_inside_a_loop() {
    let loops = [(2, 10), (3, -1)].map(|(len, source)| Loop { len, source, destination: 0 });
    assert_eq!(offsets(&loops, 5, |axis| axis.source), [0, 10, -1, 9, -2]);
}

/// Movers step back from the end of a block, so a shorter one would send them outside it.
#[test]
fn blocks_cover_their_loops_and_none_is_shorter_than_a_square() {
    for (inner, side, wanted) in [(1, 64, 40), (1, 16, 16), (1, 1, 7), (3, 16, 16), (6, 4, 50)] {
        for len in 2..300 {
            let loops = [inner, len].map(|len| Loop { len, source: 1, destination: 1 });
            let Share { usual, last, chunks, .. } = Share::new(&loops, wanted, side);
            let count = chunks.map_or(1, |chunks| chunks.len);
            assert_eq!((count - 1) * usual + last, inner * len);
            assert!(usual.min(last) >= side.min(inner * len), "{inner} x {len} in {side}s");
        }
    }
}

//! The steps of planning, one at a time.

use super::machine::Machine;
use super::nest::{Nest, stretches};
use super::schedule::tiles;
use super::tables::fill_offsets;
use super::tile::tile;
use crate::kernel::{Loop, Side, Tiles};
use crate::plan::Options;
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
fn a_stretch_ends_at_a_gap_that_is_too_long() {
    let image = Layout::c_order([4, 6]).unwrap();
    let stretch = |layout: Layout, max_gap| {
        let loops = nest_of(&NestedLayout::new(&layout).unwrap(), 2).byte_loops();
        stretches(&loops, Side::Source, max_gap).0
    };
    assert_eq!(stretch(image.flip(1).unwrap().windows(0, 2, 1).unwrap(), 0), 48);
    assert_eq!(stretch(image.crop(1, 0, 5).unwrap(), 1), 10);
    assert_eq!(stretch(image.crop(1, 0, 5).unwrap(), 2), 46);
    assert_eq!(stretch(image.subsample(1, 2).unwrap(), 0), 2);
}

#[test]
fn offsets_vary_the_innermost_loop_fastest() {
    let loops = [(2, 10), (3, -1)].map(|(len, source)| Loop { len, source, destination: 0 });
    let mut offsets = [5; 6];
    fill_offsets(&mut offsets, &loops, Side::Source);
    assert_eq!(offsets, [5, 15, 4, 14, 3, 13]);
}

#[test]
fn a_tile_has_whole_lines_on_both_sides() {
    let lens = |shape: &[usize], axes: &[usize], item_size| {
        let nest = permuted(shape, axes, item_size);
        let tile = tile(&nest.byte_loops(), Machine::new(&nest, Options::new(), None), true, false);
        Vec::from_iter(tile.iter().map(|axis| axis.len))
    };
    assert_eq!(lens(&[5003, 6999], &[1, 0], 4), [4, 128, 32]);
    // The middle loop is needed by neither side, and then by both.
    assert_eq!(lens(&[640, 9, 640], &[2, 1, 0], 4), [4, 128, 1, 32]);
    assert_eq!(lens(&[8, 640, 8], &[2, 1, 0], 4), [4, 8, 16, 8]);
}

#[test]
fn the_check_notices_a_broken_schedule() {
    let nest = permuted(&[500, 700], &[1, 0], 4);
    let breaks: [fn(&mut Tiles); 6] = [
        |schedule| schedule.tables.sources[0] -= 1,
        |schedule| schedule.tables.destinations[0] -= 1,
        |schedule| schedule.axes[0].whole.len += 1,
        |schedule| schedule.axes[1].chunk += 1,
        |schedule| schedule.levels.clear(),
        |schedule| schedule.staging.as_mut().unwrap().pitch -= 64,
    ];
    for (nth, damage) in breaks.into_iter().enumerate() {
        let machine = Machine::new(&nest, Options::new().streaming(true), None);
        let mut schedule = tiles(&nest, machine, false).unwrap();
        schedule.check(nest.unit, &nest.loops);
        damage(&mut schedule);
        let outcome = std::panic::catch_unwind(|| schedule.check(nest.unit, &nest.loops));
        assert!(outcome.is_err(), "break {nth} went unseen");
    }
}

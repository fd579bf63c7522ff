//! Pointer tables and foreign tables against plain indexing.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::mem::MaybeUninit;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use restride::internal::ForeignTable;
use restride::{ErrorKind, Layout, Options, TableBuilder, View, ViewMut};

/// Its size is no power of two, and no multiple of a pointer's.
type Item = [u16; 3];

const UNWRITTEN: Item = [u16::MAX; 3];

fn numbered(count: usize) -> Vec<Item> {
    (0..count).map(|nth| [nth as u16, (nth >> 16) as u16, 7]).collect()
}

fn indices(shape: &[usize]) -> Vec<Vec<usize>> {
    shape.iter().fold(vec![vec![]], |prefixes, &size| {
        prefixes
            .iter()
            .flat_map(|prefix| (0..size).map(|at| [prefix, &[at][..]].concat()))
            .collect()
    })
}

/// A cropped, flipped and permuted layout. With `rows`, its last axis stays contiguous.
fn layouts(rows: bool) -> impl Strategy<Value = Layout> {
    let size = prop_oneof![1 => Just(0_usize), 15 => 1_usize..5];
    vec((size, 0_usize..2, 0_usize..2, any::<bool>(), any::<u8>()), 0..6).prop_map(move |axes| {
        let padded: Vec<_> = axes.iter().map(|axis| axis.0 + axis.1 + axis.2).collect();
        let mut layout = Layout::c_order(padded).unwrap();
        let free = axes.len().saturating_sub(usize::from(rows));
        for (axis, &(size, skip, _, flips, _)) in axes.iter().enumerate() {
            layout = layout.crop(axis, skip, size).unwrap();
            if flips && axis < free {
                layout = layout.flip(axis).unwrap();
            }
        }
        let mut order: Vec<_> = (0..axes.len()).collect();
        order[..free].sort_by_key(|&axis| axes[axis].4);
        layout.permute(order).unwrap()
    })
}

/// What C computes for `&root[index[0] + bounds[0]][…]`. Every pointer read must lie in `memory`.
fn follow(
    root: *const c_void,
    index: &[usize],
    bounds: &[isize],
    memory: Option<&std::ops::Range<*const MaybeUninit<*mut c_void>>>,
) -> *const Item {
    let mut subscripts = index.iter().zip(bounds).map(|(&at, bound)| at as isize + bound);
    let last = subscripts.next_back().unwrap_or(0);
    let row = subscripts.fold(root, |level, subscript| {
        let slot = level.cast::<*const c_void>().wrapping_offset(subscript);
        assert!(memory.is_none_or(|memory| memory.contains(&slot.cast())));
        // SAFETY: the index is within the table's shape.
        unsafe { *slot }
    });
    row.cast::<Item>().wrapping_offset(last)
}

/// A table in which every level and every block is an allocation of its own.
enum Jagged {
    Block(Vec<Item>),
    Level(Vec<Jagged>, Vec<*mut c_void>),
}

impl Jagged {
    fn new(shape: &[usize], levels: usize) -> Self {
        if levels == 0 {
            return Self::Block(vec![UNWRITTEN; shape.iter().product()]);
        }
        let mut below: Vec<_> = (0..shape[0]).map(|_| Self::new(&shape[1..], levels - 1)).collect();
        let pointers = below.iter_mut().map(Self::root).collect();
        Self::Level(below, pointers)
    }

    fn root(&mut self) -> *mut c_void {
        match self {
            Self::Block(items) => items.as_mut_ptr().cast(),
            Self::Level(_, pointers) => pointers.as_mut_ptr().cast(),
        }
    }

    fn items(&self) -> Vec<Item> {
        match self {
            Self::Block(items) => items.clone(),
            Self::Level(below, _) => below.iter().flat_map(Self::items).collect(),
        }
    }
}

fn round_trip(layout: &Layout, levels: usize) {
    let items = numbered(layout.buffer_len());
    let source = View::with_layout(&items, layout.clone()).unwrap();
    let mut jagged = Jagged::new(layout.shape(), levels);
    let table = ForeignTable::new(jagged.root(), levels);
    let mut returned = vec![UNWRITTEN; items.len()];
    let mut destination = ViewMut::with_layout(&mut returned, layout.clone()).unwrap();
    // SAFETY: the table has the layout's shape, and shares nothing with either view.
    unsafe {
        table.copy_from(&source, Options::new()).unwrap();
        table.copy_to(&mut destination, Options::new()).unwrap();
    }
    assert!(jagged.items().iter().eq(source.iter()));
    let mut expected = vec![UNWRITTEN; items.len()];
    layout.positions().for_each(|position| expected[position] = items[position]);
    assert!(returned == expected);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_pointer_leads_to_its_item(
        layout in layouts(true),
        copies in 1_usize..4,
        bounds in prop_oneof![Just(vec![0; 6]), vec(-9_isize..9, 6), vec(-1_isize << 62..1 << 62, 6)],
    ) {
        let items = numbered(layout.buffer_len());
        let mut view = View::with_layout(&items, layout).unwrap();
        if copies > 1 && view.rank() > 0 {
            let axis = view.rank() - 1;
            view = view.insert_axis(axis).unwrap().replicate(axis, copies).unwrap();
        }
        let bounds = &bounds[..view.rank()];
        let builder = || TableBuilder::new(&view).unwrap().lower_bounds(bounds).unwrap();
        let count: usize = (1..view.rank()).map(|axes| indices(&view.shape()[..axes]).len()).sum();
        prop_assert_eq!(builder().pointer_count(), count);

        let mut memory = vec![MaybeUninit::uninit(); count];
        let range = memory.as_ptr_range();
        let (owned, placed) = (builder().build().unwrap(), builder().build_in(&mut memory).unwrap());
        for index in indices(view.shape()) {
            let item = &raw const view[&index];
            prop_assert_eq!(follow(owned.as_ptr(), &index, bounds, None), item);
            prop_assert_eq!(follow(placed.as_ptr(), &index, bounds, Some(&range)), item);
        }
        if let Some(first) = view.iter().next() {
            prop_assert_eq!(owned.data(), &raw const *first);
        }
    }

    #[test]
    fn writes_through_a_table_reach_only_the_view(layout in layouts(true)) {
        let (mut items, values) = (vec![UNWRITTEN; layout.buffer_len()], numbered(layout.buffer_len()));
        let mut expected = items.clone();
        let mut view = ViewMut::with_layout(&mut items, layout.clone()).unwrap();
        let mut table = view.pointer_table_mut().unwrap();
        for (index, &value) in indices(layout.shape()).iter().zip(&values) {
            // SAFETY: the table is writable, and the index is within its shape.
            unsafe { *follow(table.as_mut_ptr(), index, &[0; 6], None).cast_mut() = value };
            expected[layout.position(index).unwrap()] = value;
        }
        prop_assert_eq!(items, expected);
    }

    #[test]
    fn foreign_tables_round_trip(layout in layouts(false), levels in 0_usize..6) {
        round_trip(&layout, levels.min(layout.rank()));
    }
}

#[test]
fn interleaved_tables_larger_than_the_stage_round_trip() {
    let interleaved = |shape: &[usize], axes: &[usize]| Layout::c_order(shape)?.permute(axes);
    round_trip(&interleaved(&[30_001, 2], &[1, 0]).unwrap(), 1);
    round_trip(&interleaved(&[700, 131], &[1, 0]).unwrap().flip(0).unwrap(), 1);
    round_trip(&interleaved(&[101, 150, 3], &[2, 0, 1]).unwrap(), 1);
    round_trip(&interleaved(&[2, 9_001, 3], &[2, 0, 1]).unwrap().flip(2).unwrap(), 1);
    round_trip(&interleaved(&[2, 9_001, 3], &[2, 0, 1]).unwrap(), 2);
}

#[test]
fn a_null_row_is_refused_before_anything_is_written() {
    let row = [1, 2];
    let rows = [row.as_ptr(), std::ptr::null()];
    let mut items = [0; 4];
    let mut view = ViewMut::new(&mut items, [2, 2]).unwrap();
    let mut message = |levels| {
        let table = ForeignTable::new(rows.as_ptr().cast(), levels);
        // SAFETY: each pointer is null or leads to a row.
        unsafe { table.copy_to::<i32>(&mut view, Options::new()) }.unwrap_err().to_string()
    };
    assert_eq!(message(1), "copy_from_table: table[1] is a null pointer");
    assert_eq!(message(3), "copy_from_table: 3 levels are too many for rank 2");
    assert_eq!(items, [0; 4]);
}

#[test]
fn the_last_axis_must_be_contiguous_unless_it_is_short() {
    let matrix = View::new(&[0; 6], [2, 3]).unwrap();
    let column = matrix.crop(1, 0, 1).unwrap();
    for view in [matrix.transpose(), matrix.flip(1).unwrap(), column.replicate(1, 2).unwrap()] {
        let error = view.pointer_table().unwrap_err();
        assert_eq!((error.kind(), error.axis()), (ErrorKind::NeedsCopy, Some(1)));
    }
    for keep in [0, 1] {
        assert!(matrix.transpose().crop(1, 0, keep).unwrap().pointer_table().is_ok());
    }
}

#[test]
fn impossible_tables_are_refused() {
    let matrix = View::new(&[0; 6], [2, 3]).unwrap();
    let builder = || TableBuilder::new(&matrix).unwrap();
    assert_eq!(builder().lower_bounds([1]).unwrap_err().kind(), ErrorKind::Shape);
    assert_eq!(builder().lower_bounds([0, isize::MAX]).unwrap_err().kind(), ErrorKind::Overflow);
    let short = builder().build_in(&mut [MaybeUninit::uninit()]).unwrap_err();
    assert_eq!(short.kind(), ErrorKind::OutOfBounds);

    let no_items = |shape: &[usize]| View::<u8>::new(&[], shape).unwrap().pointer_table();
    assert_eq!(no_items(&[1 << 40, 1 << 40, 0]).unwrap_err().kind(), ErrorKind::Overflow);
    assert!(no_items(&[0, 1 << 40, 1 << 40, 2]).is_ok());
}

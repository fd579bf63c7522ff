//! Transposing in place through the public functions, at sizes that need every pass.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout as Block, System};
use std::cell::Cell;

use restride::{
    Array, ErrorKind, Options, Order, View, transpose_in_place, transpose_in_place_with,
};

thread_local! {
    /// The bytes that this thread holds, and the most that it has held.
    static HELD: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(change: isize) {
    let (held, peak) = HELD.get();
    HELD.set((held + change, peak.max(held + change)));
}

// SAFETY: each call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, block: Block) -> *mut u8 {
        count(block.size() as isize);
        // SAFETY: both allocators ask the same of a block, a size above zero.
        unsafe { System.alloc(block) }
    }

    unsafe fn dealloc(&self, start: *mut u8, block: Block) {
        count(-(block.size() as isize));
        // SAFETY: `alloc` above had this block from the system.
        unsafe { System.dealloc(start, block) }
    }
}

#[test]
fn large_arrays_agree_with_the_copy_within_the_promised_memory() {
    let cases: [(&[usize], &[usize]); 8] = [
        (&[1499, 1601], &[1, 0]),
        (&[3, 800_011], &[1, 0]),
        (&[480_013, 5], &[1, 0]),
        (&[2, 1201, 997], &[0, 2, 1]),
        (&[300, 89, 91], &[0, 2, 1]),
        (&[83, 97, 301], &[1, 0, 2]),
        (&[2, 3, 400_009], &[1, 0, 2]),
        (&[9, 14, 11, 13, 10, 13], &[4, 1, 5, 0, 3, 2]),
    ];
    let numbers = Vec::from_iter(0..2_500_000_u32);
    for (shape, axes) in cases {
        let source = &numbers[..shape.iter().product()];
        let expected = View::new(source, shape).unwrap().permute(axes).unwrap().to_array().unwrap();
        for threads in [1, 2] {
            let mut items = source.to_vec();
            HELD.set((0, 0));
            transpose_in_place_with(&mut items, shape, axes, Options::new().threads(threads))
                .unwrap();
            let (peak, most) =
                (HELD.get().1 as usize, size_of_val(source) / 32 + threads * 2_000_000);
            assert!(items == expected.as_slice(), "{shape:?} on {threads} threads");
            assert!((1..=most).contains(&peak), "{shape:?} on {threads} threads took {peak} bytes");
        }
    }
}

#[test]
fn an_array_in_either_order_ends_in_c_order() {
    let letters = Vec::from_iter('a'..='x');
    let view = View::new(&letters, [2, 3, 4]).unwrap();
    for order in [Order::C, Order::Fortran] {
        for axes in [[0, 1, 2], [2, 0, 1], [2, 1, 0]] {
            let mut array = view.to_array_with(order, Options::new()).unwrap();
            let address = array.as_slice().as_ptr();
            array.transpose_in_place(axes).unwrap();
            assert_eq!(array.view(), view.permute(axes).unwrap());
            assert_eq!((array.order(), array.as_slice().as_ptr()), (Order::C, address));
        }
    }
}

#[test]
fn arrays_with_nothing_to_move_only_change_shape() {
    for shape in [[0, 5], [1, 1], [1, 7]] {
        let mut array = Array::filled(shape, 1_u8).unwrap();
        array.transpose_in_place([1, 0]).unwrap();
        assert_eq!(array.shape(), [shape[1], shape[0]]);
    }
    transpose_in_place(&mut [[0_u8; 0]; 6], [2, 3], [1, 0]).unwrap();
    transpose_in_place(&mut [7], [], []).unwrap();
    let axes = Vec::from_iter((0..64).rev());
    let (mut items, shape) = (*b"abcd", [&[2][..], &[1; 62], &[2]].concat());
    transpose_in_place(&mut items, shape, axes).unwrap();
    assert_eq!(&items, b"acbd");
}

#[test]
fn bad_input_is_named_and_changes_nothing() {
    let mut items = *b"abcdef";
    let no_threads = Options::new().threads(0);
    for (result, kind, cause) in [
        (transpose_in_place(&mut items, [2, 2], [1, 0]), ErrorKind::Shape, "has 4 items, not 6"),
        (transpose_in_place(&mut items, [2, 3], [1, 2]), ErrorKind::Axis, "2"),
        (transpose_in_place(&mut items, [2, 3], [1, 1]), ErrorKind::Argument, "1"),
        (transpose_in_place(&mut items, [usize::MAX, 3], [1, 0]), ErrorKind::Overflow, ""),
        (transpose_in_place_with(&mut items, [6], [0], no_threads), ErrorKind::Argument, "threads"),
    ] {
        let error = result.unwrap_err();
        assert_eq!((error.kind(), error.operation()), (kind, "transpose_in_place"), "{error}");
        assert!(error.message().contains(cause), "{error}");
    }
    assert_eq!(&items, b"abcdef");
}

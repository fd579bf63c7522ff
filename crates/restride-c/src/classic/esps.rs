//! `esps/esps.h`: pointer tables in which each level is a `calloc` block of its own.
//!
//! `arr_free` knows no dimensions. It finds each block through entry 0 of the one before, so every
//! block has that entry, even where a dimension is 0.

use std::ffi::{c_char, c_int, c_long, c_short, c_void};
use std::mem::MaybeUninit;
use std::slice;

use restride::{Layout, TableBuilder};

use super::Call;

const POINTER_SIZE: usize = size_of::<*mut c_void>();

/// Checks the arguments that all three functions have, and gives the rank and the item's size.
fn rank_and_item_size(
    call: Call,
    min_rank: c_int,
    rk: c_int,
    typ: c_int,
    lvl: c_int,
) -> (usize, usize) {
    if rk < min_rank {
        call.fail(format_args!("rank < {min_rank}"));
    }
    if lvl < 0 {
        call.fail("level < 0");
    }
    let part = match typ {
        1 | 11 => size_of::<f64>(),
        2 | 12 => size_of::<f32>(),
        3 | 13 => size_of::<c_long>(),
        4 | 7 | 14 => size_of::<c_short>(),
        5 | 8 | 15 => size_of::<c_char>(),
        _ => call.fail("unrecognized type"),
    };
    let parts = if typ > 10 { 2 } else { 1 };
    (rk as usize, if lvl > 0 { POINTER_SIZE } else { parts * part })
}

/// The number of entries in each block, outermost first. The last block is the data.
fn block_lengths(call: Call, dimensions: &[c_long], item_size: usize) -> Vec<usize> {
    let mut length = 1_usize;
    let lengths = dimensions.iter().enumerate().map(|(axis, &dimension)| {
        length = length.saturating_mul(call.count(format_args!("dim[{axis}]"), dimension));
        let entry_size = if axis + 1 < dimensions.len() { POINTER_SIZE } else { item_size };
        if length > isize::MAX as usize / entry_size {
            call.fail("unable to allocate storage: the product of the dimensions overflows");
        }
        length
    });
    lengths.collect()
}

fn allocate(call: Call, length: usize, entry_size: usize) -> *mut c_void {
    // SAFETY: `calloc` takes any numbers.
    let block = unsafe { libc::calloc(length.max(1), entry_size) };
    if block.is_null() {
        call.fail("unable to allocate storage");
    }
    block
}

/// Puts the levels over `data`, innermost first. Each is the table of the block before it, seen
/// as a matrix.
fn index(call: Call, data: *mut c_void, lengths: &[usize], item_size: usize) -> *mut c_char {
    let (mut block, mut entry_size) = (data, item_size);
    for pair in lengths.windows(2).rev() {
        let (rows, entries) = (pair[0], pair[1]);
        let level = allocate(call, rows, POINTER_SIZE);
        // SAFETY: the new block has this many pointers.
        let slots =
            unsafe { slice::from_raw_parts_mut(level.cast::<MaybeUninit<_>>(), rows.max(1)) };
        slots[0].write(block);
        let matrix = call.check(Layout::c_order([rows, entries / rows.max(1)]));
        let matrix = call.check(matrix.in_bytes(entry_size));
        let builder = call.check(TableBuilder::with_byte_steps(block.cast(), &matrix, entry_size));
        call.check(builder.build_in(slots));
        (block, entry_size) = (level, POINTER_SIZE);
    }
    block.cast()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn marg_index(
    arr: *mut c_char,
    rk: c_int,
    dim: *const c_long,
    typ: c_int,
    lvl: c_int,
) -> *mut c_char {
    let call = Call("marg_index");
    let (rank, item_size) = rank_and_item_size(call, 1, rk, typ, lvl);
    // A vector needs no index, so programs may have given it no dimensions.
    if rank == 1 && dim.is_null() {
        return arr;
    }
    // SAFETY: the header asks for `rk` sizes at `dim`.
    let lengths = block_lengths(call, unsafe { call.array("dim", dim, rank).as_ref() }, item_size);
    if arr.is_null() && rank > 1 && lengths[rank - 1] > 0 {
        call.null("arr");
    }
    index(call, arr.cast(), &lengths, item_size)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arr_alloc(
    rk: c_int,
    dim: *const c_long,
    typ: c_int,
    lvl: c_int,
) -> *mut c_char {
    let call = Call("arr_alloc");
    let (rank, item_size) = rank_and_item_size(call, 1, rk, typ, lvl);
    // SAFETY: the header asks for `rk` sizes at `dim`.
    let lengths = block_lengths(call, unsafe { call.array("dim", dim, rank).as_ref() }, item_size);
    index(call, allocate(call, lengths[rank - 1], item_size), &lengths, item_size)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn arr_free(arr: *mut c_char, rk: c_int, typ: c_int, lvl: c_int) {
    let (rank, _) = rank_and_item_size(Call("arr_free"), 0, rk, typ, lvl);
    let mut block = arr.cast::<c_void>();
    for blocks_after in (0..rank).rev() {
        let freed = block;
        // SAFETY: the header asks for `rk` blocks from `calloc`, each found through entry 0 of the
        // one before. Only a block that is not the last is read, as pointers.
        unsafe {
            if blocks_after > 0 && !block.is_null() {
                block = *block.cast();
            }
            libc::free(freed);
        }
    }
}

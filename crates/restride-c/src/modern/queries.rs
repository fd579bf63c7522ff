//! Questions about a layout.

use std::ffi::{c_char, c_int};
use std::mem::MaybeUninit;

use restride::Order;

use super::arguments::{per_axis, required, store, store_all, store_text};
use super::layout::LayoutHandle;
use super::status::{Failure, Result, Status, guard};

/// The last index varies fastest.
pub const RESTRIDE_ORDER_C: c_int = 0;
/// The first index varies fastest.
pub const RESTRIDE_ORDER_FORTRAN: c_int = 1;

const SEARCH_LIMIT: u64 = 1 << 20;

fn answer<T>(
    function: &str,
    layout: Option<&LayoutHandle>,
    result: Option<&mut MaybeUninit<T>>,
    question: impl FnOnce(&LayoutHandle) -> Result<T>,
) -> Status {
    guard(function, || store(result, question(required("layout", layout)?)?))
}

/// The number of axes.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_rank(
    layout: Option<&LayoutHandle>,
    result: Option<&mut MaybeUninit<usize>>,
) -> Status {
    answer("restride_layout_rank", layout, result, |layout| Ok(layout.shape().len()))
}

/// The size of each axis. `result` has room for `capacity` values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_layout_shape(
    layout: Option<&LayoutHandle>,
    result: *mut usize,
    capacity: usize,
) -> Status {
    guard("restride_layout_shape", || {
        let shape = required("layout", layout)?.shape();
        // SAFETY: the header asks that `result` have room for `capacity` values.
        unsafe { store_all(result, capacity, shape) }
    })
}

/// The step of each axis. It is 0 for an axis of size 1, and in an empty layout.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_layout_steps(
    layout: Option<&LayoutHandle>,
    result: *mut isize,
    capacity: usize,
) -> Status {
    guard("restride_layout_steps", || {
        let steps = required("layout", layout)?.plain()?.steps();
        // SAFETY: the header asks that `result` have room for `capacity` values.
        unsafe { store_all(result, capacity, steps) }
    })
}

/// The position of the item whose indices are all 0.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_base(
    layout: Option<&LayoutHandle>,
    result: Option<&mut MaybeUninit<usize>>,
) -> Status {
    answer("restride_layout_base", layout, result, |layout| Ok(layout.parts().base()))
}

/// The position of the item at `index`, which must be in range. `result` may point into `index`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_layout_position(
    layout: Option<&LayoutHandle>,
    rank: usize,
    index: *const usize,
    result: *mut usize,
) -> Status {
    guard("restride_layout_position", || {
        let layout = required("layout", layout)?.plain()?;
        // SAFETY: the header asks for `rank` values at `index`.
        let position = layout.position(unsafe { per_axis("index", index, rank) }?)?;
        // SAFETY: the header asks for room for one value, and the index is no longer borrowed.
        unsafe { store_all(result, 1, &[position]) }
    })
}

/// The number of index tuples, which is the length of a dense copy.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_item_count(
    layout: Option<&LayoutHandle>,
    result: Option<&mut MaybeUninit<usize>>,
) -> Status {
    answer("restride_layout_item_count", layout, result, |layout| {
        Ok(layout.parts().item_count()?)
    })
}

/// The number of items in the shortest buffer that holds every position.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_buffer_len(
    layout: Option<&LayoutHandle>,
    result: Option<&mut MaybeUninit<usize>>,
) -> Status {
    answer("restride_layout_buffer_len", layout, result, |layout| Ok(layout.parts().buffer_len()))
}

/// The number of different positions. Axes that overlap irregularly, in more than 2^22 tuples over
/// more than 2^28 positions, fail with RESTRIDE_ERROR_WORK_LIMIT.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_position_count(
    layout: Option<&LayoutHandle>,
    result: Option<&mut MaybeUninit<usize>>,
) -> Status {
    answer("restride_layout_position_count", layout, result, |layout| {
        Ok(layout.parts().position_count()?)
    })
}

/// Whether index tuples reach different positions, unless they differ only along replicated axes.
/// A search of more than 2^20 tries fails with RESTRIDE_ERROR_WORK_LIMIT.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_positions_are_distinct(
    layout: Option<&LayoutHandle>,
    result: Option<&mut MaybeUninit<bool>>,
) -> Status {
    answer("restride_layout_positions_are_distinct", layout, result, |layout| {
        layout.plain()?.positions_are_distinct_within(SEARCH_LIMIT).ok_or_else(|| {
            let cause = format!("{SEARCH_LIMIT} tries did not settle the question");
            Failure(Status::RESTRIDE_ERROR_WORK_LIMIT, cause)
        })
    })
}

/// Whether a walk in `order`, RESTRIDE_ORDER_C or RESTRIDE_ORDER_FORTRAN, visits consecutive
/// positions.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_is_contiguous(
    layout: Option<&LayoutHandle>,
    order: c_int,
    result: Option<&mut MaybeUninit<bool>>,
) -> Status {
    answer("restride_layout_is_contiguous", layout, result, |layout| {
        let order = match order {
            RESTRIDE_ORDER_C => Order::C,
            RESTRIDE_ORDER_FORTRAN => Order::Fortran,
            _ => {
                return Err(Failure(
                    Status::RESTRIDE_ERROR_ARGUMENT,
                    format!("{order} is no order"),
                ));
            }
        };
        Ok(layout.plain()?.is_contiguous(order))
    })
}

/// Four lines of text: the axes, the base, the steps and the sizes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_layout_to_string(
    layout: Option<&LayoutHandle>,
    result: *mut c_char,
    capacity: usize,
    needed: Option<&mut MaybeUninit<usize>>,
) -> Status {
    guard("restride_layout_to_string", || {
        let layout = required("layout", layout)?.plain()?;
        // SAFETY: the header asks that `result` have room for `capacity` bytes.
        unsafe { store_text(result, capacity, needed, layout) }
    })
}

//! Checking what C passes in, and storing what it gets back.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::fmt::Display;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};

use restride::internal::OptionsExt;
use restride::{MAX_RANK, Options};

use super::status::{Failure, Result, Status};

pub(super) fn required<T>(name: impl Display, pointer: Option<T>) -> Result<T> {
    pointer.ok_or_else(|| {
        Failure(Status::RESTRIDE_ERROR_NULL_POINTER, format!("{name} is a null pointer"))
    })
}

/// An array of `len` values, which may be null only if there are none.
pub(super) fn array<T>(name: impl Display, first: *const T, len: usize) -> Result<NonNull<[T]>> {
    let first = NonNull::new(first.cast_mut()).or((len == 0).then(NonNull::dangling));
    Ok(NonNull::slice_from_raw_parts(required(name, first)?, len))
}

/// One value for each of `rank` axes.
///
/// # Safety
///
/// `first` is null or leads to `rank` values.
pub(super) unsafe fn per_axis<'a, T>(name: &str, first: *const T, rank: usize) -> Result<&'a [T]> {
    if rank > MAX_RANK {
        let cause = format!("{rank} axes are more than the limit of {MAX_RANK}");
        return Err(Failure(Status::RESTRIDE_ERROR_RANK, cause));
    }
    // SAFETY: the condition of this function is that of `values`.
    unsafe { values(name, first, rank) }
}

/// The `len` values at `first`.
///
/// # Safety
///
/// `first` is null or leads to `len` values.
pub(super) unsafe fn values<'a, T>(name: &str, first: *const T, len: usize) -> Result<&'a [T]> {
    if len > isize::MAX as usize / size_of::<T>() {
        let cause = format!("{name} cannot have {len} values");
        return Err(Failure(Status::RESTRIDE_ERROR_OVERFLOW, cause));
    }
    // SAFETY: `array` refuses a null pointer that should have values, and any other has `len`.
    Ok(unsafe { array(name, first, len)?.as_ref() })
}

/// Values for a handle to keep, or an error where `to_vec` would abort.
pub(super) fn copied<T: Copy>(values: &[T]) -> Result<Vec<T>> {
    let mut kept = Vec::new();
    kept.try_reserve_exact(values.len()).map_err(|_| {
        let cause = format!("cannot allocate {} bytes", size_of_val(values));
        Failure(Status::RESTRIDE_ERROR_ALLOCATION, cause)
    })?;
    kept.extend_from_slice(values);
    Ok(kept)
}

/// An axis for the operations that count negative ones from the end, which C's never do.
pub(super) fn signed_axis(axis: usize) -> isize {
    axis.min(isize::MAX as usize) as isize
}

/// The addresses of the `planned` buffers of one side, each checked as by [`buffer`]. `bytes` says
/// how long each is, and how long it must be.
///
/// # Safety
///
/// `first` is null or leads to `count` pointers.
pub(super) unsafe fn buffers<'a>(
    name: &str,
    (first, count): (*const *const u8, usize),
    planned: usize,
    bytes: impl Fn(usize) -> (usize, usize),
) -> Result<&'a [*const u8]> {
    if count != planned {
        let cause = format!("the plan has {planned} {name}, not {count}");
        return Err(Failure(Status::RESTRIDE_ERROR_ARGUMENT, cause));
    }
    // SAFETY: the condition of this function is that of `values`.
    let starts = unsafe { values(name, first, count) }?;
    for (nth, &start) in starts.iter().enumerate() {
        let (given, needed) = bytes(nth);
        buffer(format_args!("{name}[{nth}]"), start.cast(), given, needed)?;
    }
    Ok(starts)
}

/// # Safety
///
/// `text` is null or a C string.
pub(super) unsafe fn string<'a>(name: &str, text: *const c_char) -> Result<Cow<'a, str>> {
    required(name, NonNull::new(text.cast_mut()))?;
    // SAFETY: `text` is not null, so it is a C string.
    Ok(unsafe { CStr::from_ptr(text) }.to_string_lossy())
}

fn check_room(name: impl Display, needed: usize, given: usize, unit: &str) -> Result {
    if needed > given {
        let cause = format!("{name} needs {needed} {unit}, but has {given}");
        return Err(Failure(Status::RESTRIDE_ERROR_OUT_OF_BOUNDS, cause));
    }
    Ok(())
}

/// The start of a buffer of `given` bytes, of which `needed` will be used.
pub(super) fn buffer(
    name: impl Display + Copy,
    start: *const c_void,
    given: usize,
    needed: usize,
) -> Result<*mut u8> {
    let start = array(name, start.cast::<u8>(), needed)?;
    check_room(name, needed, given, "bytes")?;
    Ok(start.cast().as_ptr())
}

/// C has no items of 0 bytes, so that is `threads` in the wrong place, and would copy nothing.
pub(super) fn check_item_size(item_size: usize) -> Result {
    if item_size == 0 {
        return Err(Failure(Status::RESTRIDE_ERROR_ARGUMENT, "item_size is 0".to_owned()));
    }
    Ok(())
}

/// C promises only the items, so a buffer may have unreadable pages between them.
pub(super) fn options(threads: usize) -> Options {
    let options = Options::new().load_gaps_within_pages();
    if threads == 0 { options } else { options.threads(threads) }
}

pub(super) fn store<T>(result: Option<&mut MaybeUninit<T>>, value: T) -> Result {
    required("result", result)?.write(value);
    Ok(())
}

/// Stores a new handle, or null if there is none, so that freeing the result is always right.
pub(super) fn store_handle<T>(
    result: Option<&mut MaybeUninit<*mut T>>,
    make: impl FnOnce() -> Result<T>,
) -> Result {
    let result = required("result", result)?.write(ptr::null_mut());
    *result = Box::into_raw(Box::new(make()?));
    Ok(())
}

/// # Safety
///
/// `result` is null or has room for `capacity` values.
pub(super) unsafe fn store_all<T: Copy>(result: *mut T, capacity: usize, values: &[T]) -> Result {
    let result = array("result", result, values.len())?.cast::<T>();
    check_room("result", values.len(), capacity, "values")?;
    // SAFETY: `result` is not null, and its `capacity` was found to be enough.
    unsafe { result.as_ptr().copy_from_nonoverlapping(values.as_ptr(), values.len()) };
    Ok(())
}

/// Stores text and its closing zero, and its size in `needed`. With no capacity, only the size.
///
/// # Safety
///
/// `result` is null or has room for `capacity` bytes.
pub(super) unsafe fn store_text(
    result: *mut c_char,
    capacity: usize,
    needed: Option<&mut MaybeUninit<usize>>,
    text: impl Display,
) -> Result {
    let text = format!("{text}\0");
    if let Some(needed) = needed {
        needed.write(text.len());
        if capacity == 0 {
            return Ok(());
        }
    }
    let result = buffer("result", result.cast(), capacity, text.len())?;
    // SAFETY: `result` is not null, and its `capacity` was found to be enough.
    unsafe { result.copy_from_nonoverlapping(text.as_ptr(), text.len()) };
    Ok(())
}

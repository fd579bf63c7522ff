//! Checking what C passes in, and storing what it gets back.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};
use std::fmt::Display;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};

use restride::{MAX_RANK, Options};

use super::status::{Failure, Result, Status};

pub(super) fn required<T>(name: &str, pointer: Option<T>) -> Result<T> {
    pointer.ok_or_else(|| {
        Failure(Status::RESTRIDE_ERROR_NULL_POINTER, format!("{name} is a null pointer"))
    })
}

/// An array of `len` values, which may be null only if there are none.
pub(super) fn array<T>(name: &str, first: *const T, len: usize) -> Result<NonNull<[T]>> {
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
    // SAFETY: the caller's promise.
    Ok(unsafe { array(name, first, rank)?.as_ref() })
}

/// # Safety
///
/// `text` is null or a C string.
pub(super) unsafe fn string<'a>(name: &str, text: *const c_char) -> Result<Cow<'a, str>> {
    required(name, NonNull::new(text.cast_mut()))?;
    // SAFETY: the caller's promise.
    Ok(unsafe { CStr::from_ptr(text) }.to_string_lossy())
}

fn check_room(name: &str, needed: usize, given: usize, unit: &str) -> Result {
    if needed > given {
        let cause = format!("{name} needs {needed} {unit}, but has {given}");
        return Err(Failure(Status::RESTRIDE_ERROR_OUT_OF_BOUNDS, cause));
    }
    Ok(())
}

/// The start of a buffer of `given` bytes, of which `needed` will be used.
pub(super) fn buffer(
    name: &str,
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

pub(super) fn options(threads: usize) -> Options {
    if threads == 0 { Options::new() } else { Options::new().threads(threads) }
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
    // SAFETY: the caller's promise.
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
    // SAFETY: the caller's promise.
    unsafe { result.copy_from_nonoverlapping(text.as_ptr(), text.len()) };
    Ok(())
}

//! Axis patterns.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use restride::Pattern;

use super::arguments::{per_axis, required, store_handle, store_text, string};
use super::layout::LayoutHandle;
use super::operations::rewrite;
use super::status::{Status, guard};

/// A rearrangement written by naming the axes before and after it, such as "h w c -> c h w", in
/// the notation of einops' rearrange and repeat.
pub struct PatternHandle(pub(super) Pattern);

/// Reads a pattern of at most 4096 bytes of UTF-8.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_pattern_parse(
    text: *const c_char,
    result: Option<&mut MaybeUninit<*mut PatternHandle>>,
) -> Status {
    guard("restride_pattern_parse", || {
        store_handle(result, || {
            // SAFETY: the header asks for a C string at `text`.
            Ok(PatternHandle(Pattern::parse(&unsafe { string("text", text) }?)?))
        })
    })
}

/// Fixes the size of the pattern's axis `name`, in place of any earlier size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_pattern_with_size(
    pattern: Option<&mut PatternHandle>,
    name: *const c_char,
    size: usize,
) -> Status {
    guard("restride_pattern_with_size", || {
        let pattern = &mut required("pattern", pattern)?.0;
        // SAFETY: the header asks for a C string at `name`.
        *pattern = pattern.with_size(&unsafe { string("name", name) }?, size)?;
        Ok(())
    })
}

/// The pattern that turns this one's result for `input_shape` back into its input. A pattern that
/// repeats items has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_pattern_inverse(
    pattern: Option<&PatternHandle>,
    rank: usize,
    input_shape: *const usize,
    result: Option<&mut MaybeUninit<*mut PatternHandle>>,
) -> Status {
    guard("restride_pattern_inverse", || {
        store_handle(result, || {
            let pattern = &required("pattern", pattern)?.0;
            // SAFETY: the header asks for `rank` values at `input_shape`.
            let shape = unsafe { per_axis("input_shape", input_shape, rank) }?;
            Ok(PatternHandle(pattern.inverse(shape)?))
        })
    })
}

/// The text of a pattern, without its sizes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn restride_pattern_to_string(
    pattern: Option<&PatternHandle>,
    result: *mut c_char,
    capacity: usize,
    needed: Option<&mut MaybeUninit<usize>>,
) -> Status {
    guard("restride_pattern_to_string", || {
        let pattern = &required("pattern", pattern)?.0;
        // SAFETY: the header asks that `result` have room for `capacity` bytes.
        unsafe { store_text(result, capacity, needed, pattern) }
    })
}

/// Frees a pattern.
#[unsafe(no_mangle)]
pub extern "C" fn restride_pattern_free(pattern: Option<Box<PatternHandle>>) {
    drop(pattern);
}

/// Applies a pattern. The result can be copied in one pass, whatever the steps are.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_rearrange(
    layout: Option<&mut LayoutHandle>,
    pattern: Option<&PatternHandle>,
) -> Status {
    rewrite("restride_layout_rearrange", layout, |old| {
        let pattern = &required("pattern", pattern)?.0;
        Ok(old.nested()?.rearrange(pattern)?)
    })
}

/// Applies a pattern, or fails with RESTRIDE_ERROR_NEEDS_COPY if the result would be nested.
#[unsafe(no_mangle)]
pub extern "C" fn restride_layout_rearrange_view(
    layout: Option<&mut LayoutHandle>,
    pattern: Option<&PatternHandle>,
) -> Status {
    rewrite("restride_layout_rearrange_view", layout, |old| {
        let pattern = &required("pattern", pattern)?.0;
        Ok(old.plain()?.rearrange_view(pattern)?)
    })
}

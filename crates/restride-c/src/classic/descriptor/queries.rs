//! The functions that count, check and print a descriptor.

use std::ffi::c_char;
use std::fmt::Display;

use super::{Bool, Call, Descriptor, MAX_AXES};

/// What `ix_descr_min_size` gives where there is no axis.
const MIN_SIZE_OF_NO_AXES: usize = 1 << 40;

/// The answer of a test that has a `die` flag.
fn verdict(call: Call, holds: bool, die: Bool, cause: impl Display) -> Bool {
    if !holds && die != 0 {
        call.fail(cause);
    }
    holds.into()
}

#[unsafe(no_mangle)]
extern "C" fn ix_descr_max_size(descriptor: Option<&Descriptor>) -> usize {
    let shape = Call("ix_descr_max_size").fields(descriptor).shape();
    shape.iter().copied().max().unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn ix_descr_min_size(descriptor: Option<&Descriptor>) -> usize {
    let shape = Call("ix_descr_min_size").fields(descriptor).shape();
    shape.iter().copied().min().unwrap_or(MIN_SIZE_OF_NO_AXES)
}

#[unsafe(no_mangle)]
extern "C" fn ix_descr_is_empty(descriptor: Option<&Descriptor>) -> Bool {
    Call("ix_descr_is_empty").fields(descriptor).is_empty().into()
}

/// `Layout::item_count` stops at 2⁶³, and an `ix_count_t` holds twice that.
#[unsafe(no_mangle)]
extern "C" fn ix_descr_num_tuples(descriptor: Option<&Descriptor>) -> usize {
    let call = Call("ix_descr_num_tuples");
    let fields = call.fields(descriptor);
    let (shape, start) = (fields.shape(), usize::from(!fields.is_empty()));
    shape.iter().try_fold(start, |count, &size| count.checked_mul(size)).unwrap_or_else(|| {
        call.fail(format_args!("the number of tuples in shape {shape:?} overflows 64 bits"))
    })
}

#[unsafe(no_mangle)]
extern "C" fn ix_descr_num_positions(descriptor: Option<&Descriptor>) -> usize {
    let call = Call("ix_descr_num_positions");
    call.check(call.layout(descriptor).position_count())
}

#[unsafe(no_mangle)]
extern "C" fn ix_descr_min_pos(descriptor: Option<&Descriptor>) -> usize {
    Call("ix_descr_min_pos").layout(descriptor).min_position().unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn ix_descr_max_pos(descriptor: Option<&Descriptor>) -> usize {
    Call("ix_descr_max_pos").layout(descriptor).max_position().unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn ix_descr_same_size(
    a: Option<&Descriptor>,
    b: Option<&Descriptor>,
    die: Bool,
) -> Bool {
    let call = Call("ix_descr_same_size");
    let (a, b) = (call.fields(a).shape(), call.fields(b).shape());
    verdict(call, a == b, die, format_args!("shapes {a:?} and {b:?} differ"))
}

#[unsafe(no_mangle)]
extern "C" fn ix_descr_contained(
    a: Option<&Descriptor>,
    b: Option<&Descriptor>,
    die: Bool,
) -> Bool {
    let call = Call("ix_descr_contained");
    let (a, b) = (call.fields(a), call.fields(b));
    let (inner, outer) = (a.shape(), b.shape());
    verdict(
        call,
        a.is_contained_in(b),
        die,
        format_args!("shape {inner:?} is not inside {outer:?}"),
    )
}

#[unsafe(no_mangle)]
extern "C" fn ix_descr_is_valid(descriptor: Option<&Descriptor>, die: Bool) -> Bool {
    let call = Call("ix_descr_is_valid");
    if die == 0 && descriptor.is_some_and(|descriptor| usize::from(descriptor.na) > MAX_AXES) {
        return false.into();
    }
    match call.fields(descriptor).validate() {
        Ok(()) => true.into(),
        Err(error) => verdict(call, false, die, error.message()),
    }
}

#[unsafe(no_mangle)]
extern "C" fn ix_descr_positions_are_distinct(descriptor: Option<&Descriptor>, die: Bool) -> Bool {
    let call = Call("ix_descr_positions_are_distinct");
    let layout = call.layout(descriptor);
    let (shape, steps) = (layout.shape(), layout.steps());
    let cause = format_args!("shape {shape:?} with steps {steps:?} reaches a position twice");
    verdict(call, layout.positions_are_distinct(), die, cause)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ix_descr_print_descr(
    wr: *mut libc::FILE,
    pre: *const c_char,
    descriptor: Option<&Descriptor>,
    wd: i32,
    suf: *const c_char,
) {
    let call = Call("ix_descr_print_descr");
    if wr.is_null() {
        call.null("wr");
    }
    let Ok(width) = u16::try_from(wd.max(0)).map(usize::from) else {
        call.fail(format_args!("width {wd} is more than the limit of {}", u16::MAX));
    };
    let prefix = if pre.is_null() { c"".as_ptr() } else { pre };
    let suffix = if suf.is_null() { c"\n".as_ptr() } else { suf };
    for line in format!("{:width$}", call.fields(descriptor)).lines() {
        // SAFETY: the header asks for an open stream and C strings.
        // A failed write shows in the stream's error flag.
        unsafe {
            libc::fputs(prefix, wr);
            libc::fwrite(line.as_ptr().cast(), 1, line.len(), wr);
            libc::fputs(suffix, wr);
        }
    }
}

//! The functions that fill and combine tuples of indices, sizes or steps.
//!
//! A tuple may be a field of the descriptor, or the other tuple, so these hold no references
//! while they write.

use super::{Bool, Call, Descriptor};

/// Combines each value of `other` into that of `target`, and says whether any has changed.
///
/// # Safety
///
/// Each pointer is null or valid, and each tuple has a value for each axis.
unsafe fn update<T: Copy + PartialEq>(
    call: Call,
    descriptor: *const Descriptor,
    (target, other): (*mut T, *const T),
    combine: impl Fn(T, T) -> T,
) -> Bool {
    // SAFETY: the descriptor is null or valid, and both tuples have an entry for each axis.
    unsafe {
        let rank = call.fields(descriptor.as_ref()).shape().len();
        let target = call.array("the first tuple", target, rank).cast::<T>();
        let other = call.array("the second tuple", other, rank).cast::<T>();
        let mut has_changed = false;
        for axis in 0..rank {
            let old = target.add(axis).read();
            let new = combine(old, other.add(axis).read());
            has_changed |= old != new;
            target.add(axis).write(new);
        }
        has_changed.into()
    }
}

/// Stores `value(size)` for each axis, and says whether the descriptor has any tuple.
///
/// # Safety
///
/// Each pointer is null or valid, and `ix` has room for a value for each axis.
unsafe fn fill(
    call: Call,
    descriptor: *const Descriptor,
    ix: *mut isize,
    value: impl Fn(usize) -> isize,
) -> Bool {
    // SAFETY: the descriptor is null or valid, and is copied before anything is written.
    let copy = unsafe { descriptor.as_ref() }.copied();
    let fields = call.fields(copy.as_ref());
    let index = call.array("ix", ix, fields.shape().len()).cast::<isize>();
    for (axis, &size) in fields.shape().iter().enumerate() {
        // SAFETY: the tuple has room for each axis, and this is one of them.
        unsafe { index.add(axis).write(value(size)) };
    }
    (!fields.is_empty()).into()
}

/// The target may be uninitialised, so these do not go through `update`.
macro_rules! assignments {
    ($($function:ident: $kind:ty;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $function(
            descriptor: *const Descriptor,
            target: *mut $kind,
            values: *const $kind,
        ) {
            let call = Call(stringify!($function));
            // SAFETY: the header asks for a descriptor, and two tuples with an entry for each axis.
            unsafe {
                let rank = call.fields(descriptor.as_ref()).shape().len();
                let target = call.array("the first tuple", target, rank).cast::<$kind>();
                target.copy_from(call.array("the second tuple", values, rank).cast(), rank);
            }
        }
    )*};
}

assignments! {
    ix_descr_indices_assign: isize;
    ix_descr_sizes_assign: usize;
    ix_descr_steps_assign: isize;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ix_descr_indices_fill(
    descriptor: *const Descriptor,
    ix: *mut isize,
    val: isize,
) {
    // SAFETY: the header asks for a descriptor, and room at `ix` for each of its axes.
    unsafe { fill(Call("ix_descr_indices_fill"), descriptor, ix, |_| val) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ix_descr_indices_first(descriptor: *const Descriptor, ix: *mut isize) -> Bool {
    // SAFETY: the header asks for a descriptor, and room at `ix` for each of its axes.
    unsafe { fill(Call("ix_descr_indices_first"), descriptor, ix, |_| 0) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ix_descr_indices_last(descriptor: *const Descriptor, ix: *mut isize) -> Bool {
    // SAFETY: the header asks for a descriptor, and room at `ix` for each of its axes.
    unsafe {
        fill(Call("ix_descr_indices_last"), descriptor, ix, |size| size.wrapping_sub(1) as isize)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ix_descr_indices_shift(
    descriptor: *const Descriptor,
    ix: *mut isize,
    inc: *const isize,
) {
    // SAFETY: the header asks for a descriptor, and `ix` and `inc` for each of its axes.
    unsafe { update(Call("ix_descr_indices_shift"), descriptor, (ix, inc), isize::wrapping_add) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ix_descr_sizes_shrink(
    descriptor: *const Descriptor,
    sza: *mut usize,
    szb: *const usize,
) -> Bool {
    // SAFETY: the header asks for a descriptor, and `sza` and `szb` for each of its axes.
    unsafe { update(Call("ix_descr_sizes_shrink"), descriptor, (sza, szb), usize::min) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ix_descr_sizes_expand(
    descriptor: *const Descriptor,
    sza: *mut usize,
    szb: *const usize,
) -> Bool {
    // SAFETY: the header asks for a descriptor, and `sza` and `szb` for each of its axes.
    unsafe { update(Call("ix_descr_sizes_expand"), descriptor, (sza, szb), usize::max) }
}

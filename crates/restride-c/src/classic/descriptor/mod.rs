//! `indexing_descr.h`: the struct, and how it becomes a layout and back.
//!
//! Sizes, steps and indices are 64 bits wide in C, and so are `usize` and `isize` here.

mod operations;
mod queries;
mod tuples;
mod walk;

use std::ffi::c_int;

use restride::{Layout, RawLayout};

use super::Call;

const MAX_AXES: usize = 6;

/// `bool_t`. Any value but 0 is true.
type Bool = c_int;

/// `ix_descr_t`. Its fields can hold anything.
#[derive(Clone, Copy)]
#[repr(C)]
struct Descriptor {
    na: u8,
    sz: [usize; MAX_AXES],
    st: [isize; MAX_AXES],
    bp: usize,
}

impl Descriptor {
    /// The axes past the rank get size 1.
    fn new(shape: &[usize], steps: &[isize], base: usize) -> Self {
        let rank = shape.len();
        let mut new = Self { na: rank as u8, sz: [1; MAX_AXES], st: [0; MAX_AXES], bp: base };
        new.sz[..rank].copy_from_slice(shape);
        new.st[..rank].copy_from_slice(steps);
        new
    }

    fn of_layout(layout: &Layout) -> Self {
        Self::new(layout.shape(), layout.steps(), layout.base())
    }
}

impl Call {
    #[inline]
    fn rank(self, na: u8) -> usize {
        if usize::from(na) > MAX_AXES {
            self.too_many_axes(na);
        }
        na.into()
    }

    #[cold]
    #[inline(never)]
    fn too_many_axes(self, na: u8) -> ! {
        self.fail(format_args!("{na} axes are more than the limit of {MAX_AXES}"))
    }

    /// The fields of a descriptor, just as they are.
    #[inline]
    fn fields(self, descriptor: Option<&Descriptor>) -> RawLayout<'_> {
        let descriptor = self.required("the descriptor", descriptor);
        let rank = self.rank(descriptor.na);
        self.check(RawLayout::new(&descriptor.sz[..rank], &descriptor.st[..rank], descriptor.bp))
    }

    /// A descriptor in the normal form. Its positions must be in range.
    fn layout(self, descriptor: Option<&Descriptor>) -> Layout {
        let fields = self.fields(descriptor);
        self.check(Layout::new(fields.shape(), fields.steps(), fields.base()))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ix_descr_make(
    na: u8,
    sz: *const usize,
    st: *const isize,
    bp: usize,
) -> Descriptor {
    let call = Call("ix_descr_make");
    let rank = call.rank(na);
    // SAFETY: the header asks for `na` sizes and `na` steps.
    unsafe {
        Descriptor::new(
            call.array("sz", sz, rank).as_ref(),
            call.array("st", st, rank).as_ref(),
            bp,
        )
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ix_descr_from_sizes(na: u8, sz: *const usize) -> Descriptor {
    let call = Call("ix_descr_from_sizes");
    // SAFETY: the header asks for `na` sizes.
    let shape = unsafe { call.array("sz", sz, call.rank(na)).as_ref() };
    Descriptor::of_layout(&call.check(Layout::c_order(shape)))
}

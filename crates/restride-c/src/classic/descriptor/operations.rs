//! The functions that rewrite a descriptor.

use restride::{Layout, Result};

use super::{Call, Descriptor, MAX_AXES};

fn rewrite(
    call: Call,
    descriptor: Option<&mut Descriptor>,
    operation: impl FnOnce(Layout) -> Result<Layout>,
) {
    let descriptor = call.required("the descriptor", descriptor);
    *descriptor = Descriptor::of_layout(&call.check(operation(call.layout(Some(descriptor)))));
}

/// Each of these has the name and the arguments of a method of `Layout`.
macro_rules! operations {
    ($($function:ident = $method:ident($($argument:ident: $kind:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $function(descriptor: Option<&mut Descriptor>, $($argument: $kind),*) {
            let call = Call(stringify!($function));
            rewrite(call, descriptor, |layout| layout.$method($($argument.into()),*));
        }
    )*};
}

operations! {
    ix_descr_crop = crop(i: u8, skip: usize, keep: usize);
    ix_descr_subsample = subsample(i: u8, stride: usize);
    ix_descr_flip = flip(i: u8);
    ix_descr_replicate = replicate(i: u8, size: usize);
    ix_descr_swap_indices = swap_indices(i: u8, j: u8, n: u8);
    ix_descr_flip_indices = flip_indices(i: u8, j: u8);
    ix_descr_diagonal = diagonal(i: u8, j: u8);
    ix_descr_chop = chop(i: u8, stride: usize, j: u8);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ix_descr_slice(
    descriptor: Option<&mut Descriptor>,
    n: u8,
    ax: *const u8,
    ix: *const i64,
) {
    let call = Call("ix_descr_slice");
    let count = call.rank(n);
    let (mut axes, mut indices) = ([0; MAX_AXES], [0; MAX_AXES]);
    // SAFETY: the header asks for an index at `ix` for each of the `count` axes.
    for (nth, &index) in unsafe { call.array("ix", ix, count).as_ref() }.iter().enumerate() {
        // SAFETY: as above.
        axes[nth] = if ax.is_null() { nth } else { unsafe { *ax.add(nth) }.into() };
        indices[nth] = call.count(format_args!("ix[{nth}]"), index);
    }
    rewrite(call, descriptor, |layout| layout.select(&axes[..count], &indices[..count]));
}

//! The functions that run once for each element. They read the fields in place and never allocate.
//!
//! An `ix_index_t` is read as a `usize`, which gives the same positions since they wrap.

use std::ffi::c_int;
use std::ops::ControlFlow;

use restride::{Direction, Order, RawLayout, enumerate};

use super::{Bool, Call, Descriptor, MAX_AXES};

/// `ix_descr_op_t`. A C++ exception may pass through the walk.
type Operation = unsafe extern "C-unwind" fn(*const usize, usize, usize, usize) -> Bool;

#[unsafe(no_mangle)]
unsafe extern "C" fn ix_descr_position(descriptor: Option<&Descriptor>, ix: *const usize) -> usize {
    let call = Call("ix_descr_position");
    let fields = call.fields(descriptor);
    // SAFETY: the header asks for a value at `ix` for each axis.
    fields.position(unsafe { call.array("ix", ix, fields.shape().len()).as_ref() })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ix_descr_indices_are_valid(
    descriptor: Option<&Descriptor>,
    ix: *const usize,
) -> Bool {
    let call = Call("ix_descr_indices_are_valid");
    let fields = call.fields(descriptor);
    // SAFETY: the header asks for a value at `ix` for each axis.
    let index = unsafe { call.array("ix", ix, fields.shape().len()).as_ref() };
    (fields.contains_index(index) && index.iter().all(|at| at.cast_signed() >= 0)).into()
}

macro_rules! steppers {
    ($($function:ident = $method:ident;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $function(
            descriptor: Option<&Descriptor>,
            ix: *mut usize,
            p: *mut usize,
        ) -> Bool {
            let call = Call(stringify!($function));
            let fields = call.fields(descriptor);
            // SAFETY: the header asks for a value at `ix` for each axis.
            let index = unsafe { call.array("ix", ix, fields.shape().len()).as_mut() };
            let mut change = 0;
            let has_ended = !fields.$method(Order::C, index, &mut change);
            // SAFETY: the header asks that `p` be null or lead to a position.
            if let Some(p) = unsafe { p.as_mut() } {
                *p = p.wrapping_add(change);
            }
            has_ended.into()
        }
    )*};
}

steppers! {
    ix_descr_next = advance;
    ix_descr_prev = retreat;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ix_descr_compare(
    descriptor: Option<&Descriptor>,
    ixa: *const usize,
    ixb: *const usize,
) -> c_int {
    let call = Call("ix_descr_compare");
    let fields = call.fields(descriptor);
    let rank = fields.shape().len();
    // SAFETY: the header asks for a value at `ixa` and at `ixb` for each axis.
    let (first, second) =
        unsafe { (call.array("ixa", ixa, rank).as_ref(), call.array("ixb", ixb, rank).as_ref()) };
    fields.compare(Order::C, first, second) as c_int
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn ix_descr_enum(
    op: Option<Operation>,
    ixor: c_int,
    reverse: Bool,
    a: *const Descriptor,
    b: *const Descriptor,
    c: *const Descriptor,
) -> Bool {
    let call = Call("ix_descr_enum");
    // SAFETY: each is null or a descriptor. They are copied because `op` may change them.
    let operands = [a, b, c].map(|operand| unsafe { operand.as_ref() }.copied());
    let Some(given) = operands.iter().flatten().next() else { return false.into() };
    let endless = Descriptor { na: given.na, sz: [usize::MAX; MAX_AXES], st: [0; MAX_AXES], bp: 0 };
    let operands = operands.map(|operand| operand.unwrap_or(endless));
    let layouts: [RawLayout; 3] = operands.each_ref().map(|operand| call.fields(Some(operand)));

    let op = call.required("op", op);
    let order = match ixor {
        0 => Order::C,
        1 => Order::Fortran,
        _ => call.fail(format_args!("order {ixor} is neither ix_order_L nor ix_order_F")),
    };
    let direction = if reverse == 0 { Direction::Forward } else { Direction::Backward };
    let flow = enumerate(layouts, order, direction, |index, [in_a, in_b, in_c]| {
        // SAFETY: `op` has the header's type, and `index` has a value for each axis.
        match unsafe { op(index.as_ptr(), in_a, in_b, in_c) } {
            0 => ControlFlow::Continue(()),
            _ => ControlFlow::Break(()),
        }
    });
    call.check(flow).is_break().into()
}

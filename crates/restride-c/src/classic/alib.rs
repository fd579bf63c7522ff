//! `alib.h`: replication, and the helpers that its example needs, for eight types of item.

use std::ffi::{c_char, c_int, c_short, c_void};

use restride::internal::{OptionsExt, copy_if_tiny};
use restride::{Layout, Options, Plan};

use super::Call;
use super::alib_print::print_array;
use super::complex::Complex;

trait Progression: Copy {
    /// `self + nth * increment`, worked out afresh so that rounding does not add up.
    fn term(self, increment: Self, nth: usize) -> Self;
}

macro_rules! progressions {
    (integers: $($integer:ty),*; floats: $($float:ty),*) => {
        $(impl Progression for $integer {
            fn term(self, increment: Self, nth: usize) -> Self {
                self.wrapping_add(increment.wrapping_mul(nth as Self))
            }
        })*
        $(impl Progression for $float {
            fn term(self, increment: Self, nth: usize) -> Self {
                (f64::from(self) + f64::from(increment) * nth as f64) as Self
            }
        })*
    };
}

progressions!(integers: u8, c_short, c_int, i64; floats: f32, f64);

impl<T: Progression> Progression for Complex<T> {
    fn term(self, increment: Self, nth: usize) -> Self {
        Self {
            real: self.real.term(increment.real, nth),
            imag: self.imag.term(increment.imag, nth),
        }
    }
}

/// # Safety
///
/// `p` and `q` are null, or hold as many items as the mode `d` says.
unsafe fn replicate(
    call: Call,
    (d, m, n): (isize, i64, i64),
    p: *const u8,
    q: *mut u8,
    item_size: usize,
) {
    let source = call.check(Layout::rep_array(d, call.count("m", m), call.count("n", n)));
    // SAFETY: `p` and `q` are null, which it declines, or hold the mode's items, so any length will
    // do.
    if unsafe { copy_if_tiny(&source, item_size, (p, usize::MAX), (q, usize::MAX)) } {
        return;
    }
    let destination = call.check(Layout::c_order(source.shape()));
    let plan =
        call.check(Plan::new(&source, &destination, item_size, Options::new().for_one_run()));
    let p = call.array("p", p, plan.source_bytes(0)).cast().as_ptr();
    let q = call.array("q", q, plan.destination_bytes()).cast().as_ptr();
    // SAFETY: `p` and `q` are not null, and hold the mode's items. Neither layout has gaps.
    call.check(unsafe { plan.run_raw(p, q) });
}

macro_rules! for_each_type {
    ($($item:ty: $replicate:ident, $index:ident, $print:ident;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $replicate(d: isize, m: i64, n: i64, p: *const $item, q: *mut $item) {
            let call = Call(stringify!($replicate));
            // SAFETY: the header's table asks for as many items at `p` and `q` as the mode needs.
            unsafe { replicate(call, (d, m, n), p.cast(), q.cast(), size_of::<$item>()) }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $index(n: i64, start: $item, increment: $item, out: *mut $item) {
            let call = Call(stringify!($index));
            let out = call.array("out", out, call.count("n", n));
            for nth in 0..out.len() {
                // SAFETY: the header asks for room for `n` items, and `nth` is below that.
                unsafe { out.cast::<$item>().add(nth).write(start.term(increment, nth)) };
            }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $print(
            m: i64,
            n: i64,
            p: i64,
            q: i64,
            array: *const $item,
            format: *const c_char,
        ) {
            // SAFETY: the header asks for an array of this shape, and a format for its items.
            unsafe { print_array(Call(stringify!($print)), [m, n, p, q], array, format) }
        }
    )*};
}

for_each_type! {
    u8: alibRepArrayb, alibIndexb, alibPrintArrayb;
    c_short: alibRepArrays, alibIndexs, alibPrintArrays;
    c_int: alibRepArrayi, alibIndexi, alibPrintArrayi;
    i64: alibRepArrayl, alibIndexl, alibPrintArrayl;
    f32: alibRepArrayf, alibIndexf, alibPrintArrayf;
    f64: alibRepArrayd, alibIndexd, alibPrintArrayd;
    Complex<f32>: alibRepArrayc, alibIndexc, alibPrintArrayc;
    Complex<f64>: alibRepArrayz, alibIndexz, alibPrintArrayz;
}

/// Its arguments only ever tuned threading, which each plan decides for itself.
#[unsafe(no_mangle)]
extern "C" fn alibinit(_: *mut c_void, _: *mut c_void, _: *mut c_void, _: *mut c_void) {}

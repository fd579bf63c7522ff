//! `alibPrintArray`. It writes through C's `stdout`, to keep its place among the caller's
//! `printf`s.

use std::ffi::{CString, c_char, c_int, c_short};

use restride::Layout;

use super::Call;
use super::complex::Complex;

pub(super) trait Printable: Copy {
    /// The shortest text that keeps the value.
    fn text(self) -> String;

    /// # Safety
    ///
    /// `format` is a `printf` format for this type.
    unsafe fn print(self, format: *const c_char);
}

/// `$promoted` is what C would pass to a variadic function.
macro_rules! printable {
    ($($item:ty as $promoted:ty),*) => {$(
        impl Printable for $item {
            fn text(self) -> String {
                format!("{self:?}")
            }

            unsafe fn print(self, format: *const c_char) {
                // SAFETY: the format is a C string for one value of this type, as `print` requires.
                unsafe { libc::printf(format, <$promoted>::from(self)) };
            }
        }
    )*};
}

printable!(u8 as c_int, c_short as c_int, c_int as c_int, i64 as i64, f32 as f64, f64 as f64);

impl<T: Printable + Into<f64>> Printable for Complex<T> {
    fn text(self) -> String {
        format!("({},{})", self.real.text(), self.imag.text())
    }

    unsafe fn print(self, format: *const c_char) {
        let (real, imag): (f64, f64) = (self.real.into(), self.imag.into());
        // SAFETY: the format is a C string for two doubles, as `print` requires.
        unsafe { libc::printf(format, real, imag) };
    }
}

fn end_line() {
    // SAFETY: `putchar` takes any value.
    unsafe { libc::putchar(b'\n'.into()) };
}

/// Prints `m * n` matrices of `p` lines, each of them after a line break.
///
/// # Safety
///
/// `array` is null or holds the product of the sizes, and `format` is null or fits its type.
pub(super) unsafe fn print_array<T: Printable>(
    call: Call,
    [m, n, p, q]: [i64; 4],
    array: *const T,
    format: *const c_char,
) {
    let shape = [("m", m), ("n", n), ("p", p), ("q", q)].map(|(name, size)| call.count(name, size));
    let layout = call.check(Layout::c_order(shape));
    if call.check(layout.in_bytes(size_of::<T>())).is_empty() {
        return;
    }
    // SAFETY: the header asks for an array of this shape, which has this many items.
    let items = unsafe { call.array("array", array, layout.buffer_len()).as_ref() };
    let widths = items.iter().map(|item| item.text().len());
    let width = if format.is_null() { widths.max() } else { None };
    for matrix in items.chunks(shape[2] * shape[3]) {
        end_line();
        for line in matrix.chunks(shape[3]) {
            for item in line {
                match width {
                    Some(width) => {
                        let text = CString::new(item.text()).expect("a number has no zero byte");
                        // SAFETY: the format takes an `int` and a string.
                        unsafe { libc::printf(c" %*s".as_ptr(), width as c_int, text.as_ptr()) };
                    }
                    // SAFETY: the format is not null, and the header asks that it fit one item.
                    None => unsafe { item.print(format) },
                }
            }
            end_line();
        }
    }
}

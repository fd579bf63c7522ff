//! The three classic interfaces, which report a fault by ending the program.

#![allow(unsafe_code)]

mod alib;
mod alib_print;
mod complex;
mod descriptor;
mod esps;

use std::fmt::Display;
use std::io::Write;
use std::ptr::NonNull;

/// A call of the C function with this name, which takes the blame for what goes wrong in it.
#[derive(Clone, Copy)]
struct Call(&'static str);

impl Call {
    #[cold]
    #[inline(never)]
    fn fail(self, cause: impl Display) -> ! {
        // If standard error is closed, the status is all that can be reported.
        let _ = std::io::stderr().write_all(format!("{}: {cause}\n", self.0).as_bytes());
        std::process::exit(1)
    }

    #[inline]
    fn check<T>(self, result: restride::Result<T>) -> T {
        result.unwrap_or_else(|error| self.fail(error.message()))
    }

    #[inline]
    fn required<T>(self, name: &str, pointer: Option<T>) -> T {
        pointer.unwrap_or_else(|| self.null(name))
    }

    #[cold]
    #[inline(never)]
    fn null(self, name: &str) -> ! {
        self.fail(format_args!("{name} is a null pointer"))
    }

    /// The argument `name` as an array of `len` values. It may be null only if there are none.
    #[inline]
    fn array<T>(self, name: &str, first: *const T, len: usize) -> NonNull<[T]> {
        let first = NonNull::new(first.cast_mut()).or((len == 0).then(NonNull::dangling));
        NonNull::slice_from_raw_parts(self.required(name, first), len)
    }

    /// The argument `name` as a count.
    #[inline]
    fn count(self, name: impl Display, value: impl Into<i64>) -> usize {
        let value = value.into();
        usize::try_from(value)
            .unwrap_or_else(|_| self.fail(format_args!("{name} is negative: {value}")))
    }
}

//! The complex numbers of `alib.h`.

/// `COMPLEX` and `DCOMPLEX`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Complex<T> {
    pub(super) real: T,
    pub(super) imag: T,
}

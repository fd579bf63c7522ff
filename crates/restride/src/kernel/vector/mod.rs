//! The few vector operations that the kernels are written in, for each kind of register.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
mod neon;
mod operations;
mod portable;
#[cfg(target_arch = "x86_64")]
mod sse;

pub(super) use operations::Vector;

use super::register::Register;

/// Work that can be done with any vector type.
pub(super) trait Vectorised {
    /// Whether the work may be run with a register narrower than its back end's widest. If not, no
    /// code is compiled for such a register.
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    const TAKES_NARROW: bool = false;

    /// # Safety
    ///
    /// The CPU has `V`, and the conditions that the implementing type states hold.
    unsafe fn run<V: Vector>(self);
}

/// Runs `work` with the vector type of `register`.
///
/// # Safety
///
/// The CPU has `register`, and the conditions that the type of `work` states hold.
#[inline]
pub(super) unsafe fn dispatch<W: Vectorised>(register: Register, work: W) {
    // SAFETY: each arm's type is that of `register`, which the CPU has.
    unsafe {
        match register {
            #[cfg(target_arch = "x86_64")]
            Register::Avx512 => work.run::<avx512::Avx512>(),
            #[cfg(target_arch = "x86_64")]
            Register::Avx2 => work.run::<avx2::Avx2>(),
            #[cfg(target_arch = "x86_64")]
            Register::Sse if const { W::TAKES_NARROW } => work.run::<sse::Sse>(),
            #[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
            Register::Neon => work.run::<neon::Neon>(),
            #[cfg(test)]
            Register::Model32 => work.run::<portable::Portable<32>>(),
            #[cfg(test)]
            Register::Model64 => work.run::<portable::Portable<64>>(),
            Register::Portable => work.run::<portable::Portable<16>>(),
            _ => unreachable!("{register:?} is not planned for this CPU and this work"),
        }
    }
}

//! The engine against an index-by-index copy.

mod cases;
mod guarded;
mod kernels;
mod memory;
mod metered;

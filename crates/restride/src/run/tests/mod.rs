//! The engine against naive models.

mod bands;
mod cases;
mod chains;
mod guarded;
mod kernels;
mod memory;
mod metered;

//! The classic formats of netCDF: CDF-1, CDF-2 and CDF-5. They are only read.
//!
//! A header lists the dimensions, attributes and variables. The items follow, big-endian and in C
//! order. Those of the variables that have the unlimited dimension come last, interleaved: each
//! *record* holds one step of all of them. netCDF-4 is another format, which [`super::hdf5`] reads.

mod container;
mod header;
#[cfg(test)]
mod tests;
mod types;

pub(super) use container::Netcdf;
pub(super) use header::is_start;
pub(crate) use types::default_fill;

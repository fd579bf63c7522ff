//! HDF5, and netCDF-4, which is stored in it. Both are only read.
//!
//! A file is a graph of blocks that hold each other's addresses. Opening it walks the groups once
//! ([`tree`]), and links each axis to its dimension ([`dimensions`]). An array is made from the
//! messages of its object header when it is asked for ([`dataset`]), and each of its chunks is
//! looked up when it is read ([`chunk_index`]).
//!
//! The names of the structures are those of the HDF5 File Format Specification.

mod array_index;
mod attribute;
mod block;
mod btree1;
mod btree2;
mod checksum;
mod chunk_index;
mod chunks;
mod container;
mod dataset;
mod dataspace;
mod datatype;
mod dimensions;
mod enumeration;
mod file;
mod fractal_heap;
mod global_heap;
mod header;
mod layout;
mod links;
mod pipeline;
#[cfg(test)]
mod tests;
mod text;
mod tree;

pub(super) use container::Hdf5;
pub(super) use file::{MAGIC, find_superblock};

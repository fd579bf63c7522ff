//! Zarr, versions 2 and 3.
//!
//! A store is a tree of *keys*, which are files in a folder or members of a zip archive. Its nodes
//! are arrays, and groups of other nodes. An array is cut into chunks that are encoded one by one.
//! In version 3, a box of chunks may share one key, a *shard*, with an index of where each lies.

mod adopt;
mod codecs;
mod compose;
mod item;
mod keys;
mod marks;
mod metadata;
mod node;
mod read;
mod small_float;
mod storage;
mod store;
mod summary;
mod transfer;
mod write;

pub(crate) use compose::{Design, check_names, needs_version_2, write_group};
pub(super) use keys::Keys;
pub(super) use read::StoredArray;
pub(crate) use storage::Storage;
pub(crate) use store::Store;
pub(crate) use summary::consolidate;
pub(crate) use write::NewArray;

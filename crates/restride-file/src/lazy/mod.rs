//! Files as lazy arrays.
//!
//! Opening a file reads its headers into a [dataset](crate::dataset), once. A [`Lazy`] is a chain of
//! the core whose sources are variables of such datasets. To read or to write it, the chain is made
//! step by step on copies of those variables, which gives an ordinary task with its meaning.

mod array;
mod file;
mod mapping;
mod reading;
mod replay;
mod snapshot;
mod source;

pub use array::Lazy;
pub(crate) use file::{File, Opening};
pub use mapping::Dataset;
pub(crate) use source::{Asked, LazySource};

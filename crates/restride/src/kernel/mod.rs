//! The loops that move bytes.

mod backend;

pub use backend::Backend;

//! What was asked for: operations, and chains of them. Nothing here plans or moves anything.

mod index_list;
mod links;
mod operation;
mod survey;

pub use index_list::IndexList;
pub(crate) use index_list::{BLOCK, LONG_LIST, Sums};
pub(crate) use links::buffer_bytes;
pub use links::{Chain, Link, paddings_to_longest};
pub(crate) use operation::{Numbers, roll_shifts, shape_and_axis};
pub use operation::{Operation, PadMode, Shape};
pub use survey::ByIdentity;
pub(crate) use survey::{Survey, Visit};

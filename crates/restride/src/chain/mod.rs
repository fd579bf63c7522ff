//! Chains of operations, which move their data once.
//!
//! Work is *pulled*: a part of the result is traced back through the chain to the parts of the
//! sources that make it. Each module imports only from those before it.
//!
//! 1. [`operation`] and [`links`] record what the user asked for, and check it.
//! 2. [`request`] describes some items as nested loops, and cuts such loops wherever an index
//!    stops being linear. That is all the index arithmetic there is.
//! 3. [`graph`] has the few kinds of node that [`lower`] reduces a chain to, and [`pull`] passes a
//!    request through one node.
//! 4. [`tiles`] cuts the result into tiles of a few kilobytes. [`program`] pulls many tiles at once,
//!    and lists the copies and conversions that each of them takes. [`execute`] carries those out,
//!    with the loops of [`gather`], [`rows`] and [`outlet`], and [`pass`] does so on threads.
//! 5. [`needs`] finds what a part of the result reads. With that, [`stages`] puts a temporary
//!    array into a chain whose pieces would be too small.
//! 6. [`schedule`] ties these together, and [`plan`] is its public face.

mod along;
mod execute;
mod explain;
mod gather;
mod graph;
mod index_list;
mod lazy;
mod links;
mod lower;
mod needs;
mod operation;
mod outlet;
mod pass;
mod plan;
mod program;
mod pull;
mod recent;
mod region;
mod request;
mod rows;
mod schedule;
mod stages;
#[cfg(test)]
mod tests;
mod tiles;

pub use crate::pattern::{Recipe, RecipeFactor};
pub use index_list::IndexList;
pub use lazy::Lazy;
pub use links::{Chain, Link};
pub use operation::{Operation, PadMode, Shape};
pub use plan::ChainPlan;
pub(crate) use plan::save;
pub use region::{AxisNeed, Need};

//! Chains of operations, which move their data once.
//!
//! Work is *pulled*: a part of the result is traced back through the chain to the parts of the
//! sources that make it. Each module imports only from those before it.
//!
//! 1. [`operation`] and [`links`] record what the user asked for, and check it.
//! 2. [`request`] describes some items as nested loops, and [`pieces`] cuts such loops wherever an
//!    index stops being linear. With [`along`], that is all the index arithmetic there is.
//! 3. [`graph`] has the few kinds of node that [`lower`] reduces a chain to, and [`pull`] passes a
//!    request through one node.
//! 4. [`tiles`] cuts the result into tiles of a few kilobytes. [`compile`] pulls many tiles at once,
//!    which gives the [`program`] that each of them follows. [`execute`] carries that out, with a
//!    [`cursor`] for each step, the loops of [`gather`], [`rows`] and [`outlet`], and a thread's
//!    [`memory`]. [`pass`] does so on threads.
//! 5. [`needs`] finds what a part of the result reads. With that, [`temporaries`] puts a temporary
//!    array into a chain whose pieces would be too small, and [`region`] serves large files.
//! 6. [`schedule`] ties these together. [`plan`], [`running`] and [`lazy`] are its public faces.

mod along;
mod compile;
mod cursor;
mod execute;
mod explain;
mod gather;
mod graph;
mod index_list;
mod lazy;
mod links;
mod lower;
mod memory;
mod needs;
mod operation;
mod outlet;
mod pass;
mod pieces;
mod plan;
mod program;
mod pull;
mod recent;
mod region;
mod request;
mod rows;
mod running;
mod schedule;
mod temporaries;
#[cfg(test)]
mod tests;
mod tiles;

pub use index_list::IndexList;
pub use lazy::Lazy;
pub use links::{Chain, Link};
pub use operation::{Operation, PadMode, Shape};
pub use plan::ChainPlan;
pub use region::{AxisNeed, Need};

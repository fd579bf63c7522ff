//! Workloads, checks, timing and reports for the native benchmarks.
//!
//! Nothing here depends on restride. So the check is independent of what it checks, and a change
//! to restride does not compile the peers again.

mod assign;
mod buffer;
mod check;
mod contest;
mod heap;
mod job;
mod ladder;
mod model;
mod plain;
mod random;
pub mod report;
mod select;
#[cfg(test)]
mod tests;
mod workload;

pub use assign::{as_items, ndarray};
pub use check::Check;
pub use contest::{Arena, Clock, Contender, Method, Timing};
pub use heap::Heap;
pub use job::{Job, LARGE, Side, TINY};
pub use ladder::ladder;
pub use plain::{memcpy, streaming_copy};
pub use random::RandomCases;
pub use select::Selection;
pub use workload::{Chain, Operation, Workload};

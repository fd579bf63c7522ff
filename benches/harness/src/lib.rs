//! Workloads, checks and timing for the native benchmark.
//!
//! Nothing here depends on restride, so the check is independent of what it checks.

mod check;
mod contest;
mod heap;
mod job;
mod model;
mod plain;
mod random;
#[cfg(test)]
mod tests;
mod workload;

pub use contest::{Arena, Clock, Contender, Timing, median};
pub use heap::Heap;
pub use job::Job;
pub use plain::plain_copies;
pub use random::RandomCases;
pub use workload::{Chain, Operation, Workload};

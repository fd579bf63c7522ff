//! The one executor: it runs what the planner made, on buffers and threads.
//!
//! A [`plan`] is the checked way in, and [`buffers`] has the ways to run one. [`once`] is the quick
//! way for a single layout, and [`recent`] keeps the plans of small chains. [`overlap`] deals with
//! two sides in the same memory.
//!
//! [`passes`] runs each pass of a chain in turn. That is a [`copy`], a [`repeat`], a batch, or
//! programs: [`execute`] carries those out, with a [`cursor`] for each step and [`rows`] for
//! conversions. All work in the [`memory`] of a [`workspace`], on [`threads`].

#![allow(unsafe_code)]

mod buffers;
mod checks;
mod copy;
mod cursor;
mod execute;
mod fields;
mod memory;
mod once;
mod overlap;
mod passes;
mod plan;
mod recent;
mod repeat;
mod rows;
#[cfg(test)]
mod tests;
mod threads;
mod workspace;

pub use buffers::Part;
pub use fields::{FieldMask, copy_fields};
pub(crate) use once::copy_once;
pub use once::{copy_if_tiny, repeat_if_plain};
pub use plan::Plan;
pub(crate) use threads::share_out;
pub use workspace::Workspace;

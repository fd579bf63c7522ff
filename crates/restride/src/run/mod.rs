//! The one executor: it runs what the planner made, on buffers and threads.
//!
//! A [`pass`] is one copy with its schedule, taken from the [`recent`] ones where it can be. It runs
//! in a [`workspace`], on the [`threads`] that its size is worth. [`overlap`] deals with two sides in
//! one buffer. [`plan`], [`running`], [`channels`] and [`once`] are the checked ways in.

#![allow(unsafe_code)]

mod channel_pass;
mod channels;
mod checks;
mod once;
mod overlap;
mod pass;
mod plan;
mod recent;
mod running;
mod saved;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod threads;
mod workspace;

pub(crate) use channel_pass::ChannelPass;
pub use channels::ChannelPlan;
pub use once::copy_if_tiny;
pub(crate) use once::copy_once;
pub(crate) use overlap::{share_a_byte, spans_meet};
pub(crate) use pass::Pass;
pub use plan::Plan;
pub use running::Part;
pub(crate) use saved::{distinct, save};
pub(crate) use threads::{share_out, thread_count};
pub use workspace::Workspace;

//! From what was asked to how it is done. Planning touches no data, and never times anything.
//!
//! A [`job`] is a chain and the layouts of its buffers. It becomes one *pass* over the data, or a few
//! with temporary arrays between them. A pass is a [`copy`] between two layouts, some [`program`]s of
//! copies and conversions, a [`repeat`] by counts, a [`take`] of short items, or
//! a [`batch`] of small copies.

mod batch;
mod bounds;
mod copy;
mod explain;
mod family;
mod job;
mod options;
mod program;
mod repeat;
mod take;
mod threads;

pub(crate) use batch::BatchPass;
pub(crate) use bounds::{Destinations, ONE_BUFFER};
pub(crate) use copy::{ChannelPass, CopyPass, Nest};
pub use family::Kernel;
pub(crate) use job::{Job, OPERATION, Pass, Passes, Temporary};
pub use options::Options;
#[cfg(test)]
pub(crate) use options::Stress;
pub(crate) use program::{
    ALIGNED_ROW_ITEMS, Action, Bytes, Move, Origin, Program, ProgramPass, Row, Step, Target, Walk,
    Work,
};
pub(crate) use repeat::{RepeatPass, Slabs};
pub(crate) use take::TakePass;
pub(crate) use threads::{SHARES_PER_THREAD, thread_count};

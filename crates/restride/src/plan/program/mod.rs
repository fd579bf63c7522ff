//! Programs: the copies, gathers and conversions that make one tile of a chain's result.
//!
//! 1. [`tiles`] cuts the result into tiles of a few kilobytes.
//! 2. [`compile`] pulls many tiles through the nodes at once, which gives the [`steps`] that each of
//!    them takes. Tiles that take the same steps form a *region*.
//! 3. [`check`] proves that the steps stay within their buffers.
//! 4. A [`pass`] finds the regions, one after another. A tiny program that it keeps is [`unrolled`].

mod check;
mod compile;
mod pass;
mod steps;
mod tiles;
mod unrolled;

pub(crate) use pass::ProgramPass;
pub(crate) use steps::{Action, Bytes, Move, Origin, Program, Row, Step, Target, Walk, Work};
pub(crate) use unrolled::ALIGNED_ROW_ITEMS;

//! The loops that move bytes.
//!
//! The planner hands over a [`Schedule`]. The [`driver`] walks its blocks and gives each tile to one
//! of the movers ([`pieces`], [`shuffle`], [`transpose`]). A mover writes to the destination, or
//! streams to it through the [`stage`] or the [`bypass`]. All of them are written once, over the
//! [`vector`] trait. A copy too small to repay a schedule takes the plain loops of [`small`].

#![allow(unsafe_code)]

mod backend;
mod bypass;
mod bytes;
mod cache;
mod cursor;
mod driver;
mod fragments;
mod lookahead;
mod pack;
mod pieces;
mod schedule;
mod shuffle;
mod small;
mod stage;
mod tile;
mod transpose;
mod vector;

pub use backend::Backend;
pub(crate) use driver::{Workspace, run_blocks};
pub(crate) use schedule::{
    BlockLoop, Cut, Extent, Loop, Mover, Output, Prefetch, Schedule, Shuffle, ShuffledVector,
    Transpose, Window,
};
pub(crate) use small::run_loops;
pub(crate) use vector::Geometry;

/// The bytes in a cache line.
pub(crate) const LINE: usize = 64;
/// The bytes in a lane: the part of a vector that every instruction set can shuffle freely.
pub(crate) const LANE: usize = 16;

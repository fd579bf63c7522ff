//! The loops that move bytes.
//!
//! The planner hands over a [`Schedule`], which cuts a copy into tiles of one shape. The [`driver`]
//! takes the tiles in the order that [`walk`] gives, and has a [`mover`] copy each: by [`units`],
//! a [`fill`], a [`shuffle`] or a [`transpose`]. A mover writes to the destination, or to the
//! [`stage`], from which whole lines are [`stream`]ed. A copy too small to repay a schedule takes the
//! plain loops of [`small`], and a large transpose goes in [`bands`].
//!
//! A program also has [`gather`] for a take and [`border`] for an alpha channel, and streams through
//! an [`outlet`]. A repeat by itself has [`expand`](mod@expand), and a take [`take`]. Whatever needs
//! vectors is written once, over the [`vector`] trait.

#![allow(unsafe_code)]

mod address;
mod backend;
mod bands;
mod border;
mod bytes;
mod cache;
mod channels;
mod check;
mod driver;
mod expand;
mod fill;
mod fragments;
mod gather;
mod lookahead;
mod mover;
mod outlet;
mod register;
mod schedule;
mod shuffle;
mod small;
mod stage;
mod stream;
mod take;
mod tile;
mod transpose;
mod units;
mod vector;
mod walk;

pub(crate) use address::Address;
pub use backend::Backend;
pub(crate) use bands::{DIRECT_CELL, usual_height};
pub(crate) use border::Border;
pub(crate) use bytes::opaque;
pub(crate) use cache::{LINE, Line, prefetch, prefetch_near};
pub(crate) use channels::Channels;
pub(crate) use driver::{Scratch, run_converting, run_share};
pub(crate) use expand::{expand, replicate_start};
pub(crate) use gather::Gather;
pub(crate) use outlet::Outlet;
pub(crate) use register::{Geometry, LANE, Register};
pub(crate) use schedule::{
    Axis, Bands, Fill, GROUP_ROWS, Level, Loop, MAX_TILES_AHEAD, Method, Mover, Prefetch,
    SHUFFLE_INPUTS, Schedule, Shuffle, Side, Spread, Staging, Stores, Tables, Tiles, Transpose,
    Trim, Turn, Units, Weave,
};
pub(crate) use small::{move_in_order, run_loops};
pub(crate) use take::{Indices, Take};
pub(crate) use walk::Shares;

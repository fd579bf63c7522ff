//! From two layouts to a schedule for the kernels.
//!
//! Planning is a series of pure steps. It estimates, and never times anything.
//!
//! 1. [`nest`] pairs the axes, then sorts and merges them into the fewest loops.
//! 2. [`machine`] says what the copy may count on, and how it should treat the caches.
//! 3. A large transpose gets [`bands`](mod@bands), and skips to the last step. Otherwise, [`tile`]
//!    chooses a box of those loops that suits the caches.
//! 4. [`strategy`] picks the cheapest way to move one tile: by [`units`], a [`fill`], a [`shuffle`]
//!    or a [`transpose`]. Each states its cost as a [`candidate`], and writes its [`tables`].
//! 5. [`order`] arranges the tiles, and [`ahead`] lists what to fetch before each.
//! 6. [`schedule`](mod@schedule) puts these together, with a [`stage`] where the tile needs one.
//! 7. A [`pass`] is one copy with its schedule, taken from the [`recent`] ones where it can be. One
//!    side may be separate buffers, for [`channels`].

mod ahead;
mod bands;
mod candidate;
mod channels;
mod fill;
mod machine;
mod nest;
mod order;
mod pass;
mod recent;
mod schedule;
mod shuffle;
mod stage;
mod step;
mod strategy;
mod tables;
#[cfg(test)]
mod tests;
mod tile;
mod transpose;
mod units;
mod weave;

pub(crate) use bands::converting_bands;
pub(crate) use channels::{ChannelPass, distance_between_channels};
pub(crate) use machine::streams;
pub(crate) use nest::Nest;
pub(crate) use pass::CopyPass;

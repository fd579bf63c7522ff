//! Makes each Rust block of the manual a test. The library cannot, since the pages lie outside its
//! package.

#![cfg(doctest)]

#[doc = include_str!("../../../docs/chains.md")]
mod chains {}

#[doc = include_str!("../../../docs/in-place.md")]
mod in_place {}

#[doc = include_str!("../../../docs/layouts.md")]
mod layouts {}

#[doc = include_str!("../../../docs/patterns.md")]
mod patterns {}

#[doc = include_str!("../../../docs/real-time.md")]
mod real_time {}

#[doc = include_str!("../../../docs/rust.md")]
mod rust {}

#[doc = include_str!("../../../docs/types.md")]
mod types {}

#[doc = include_str!("../../../README.md")]
mod readme {}

//! `restride.h`. The header is generated from this module, so the comments on exported items are
//! written for C programmers. `make c-header` brings it up to date.

#![allow(unsafe_code)]

// The header declares the functions in this order.
mod arguments;
mod status;

mod layout;
mod operations;
mod queries;

mod workspace;

mod copy;

mod channels;
mod in_place;
mod pattern;
mod table;

mod astype;
mod chain;
mod chain_plan;

//! Every call that differs between systems. The rest of the crate is the same for all.
//!
//! `unix` and `windows` offer the same items. `unix` takes a few from `linux` or from `bsd`, which
//! includes macOS. Linux also has calls that the others do `without`.

#![allow(unsafe_code)]

#[cfg(all(unix, not(target_os = "linux")))]
mod bsd;
mod codes;
#[cfg(target_os = "linux")]
mod linux;
mod status;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;
#[cfg(windows)]
mod windows_handle;
#[cfg(not(target_os = "linux"))]
mod without;

pub(crate) use codes::{Code, is_unsupported, unless_unsupported};
#[cfg(target_os = "linux")]
pub(crate) use linux::{
    FileSystem, create_nameless, expose_mapped_writes, prefer_huge_pages, prefetch, reserve,
    start_writing_back,
};
pub(crate) use status::{Identity, Kind, Status};
#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(windows)]
pub(crate) use windows::*;
#[cfg(not(target_os = "linux"))]
pub(crate) use without::*;

//! Doing without the calls that only Linux has. Speed and tidiness depend on them, and so does
//! noticing a write to a source through a memory map.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

pub(crate) fn create_nameless(_: &Path, _: &OpenOptions) -> Option<(File, PathBuf)> {
    None
}

pub(crate) fn expose_mapped_writes(_: &Path) {}

pub(crate) fn prefer_huge_pages(_: &memmap2::MmapMut) {}

pub(crate) fn prefetch(_: &File, _: u64, _: usize) {}

pub(crate) fn start_writing_back(_: &File, _: u64, _: usize) {}

pub(crate) fn reserve(_: &File, _: u64, _: u64) -> io::Result<()> {
    Ok(())
}

pub(crate) struct FileSystem;

impl FileSystem {
    pub(crate) fn of(_: &Path) -> io::Result<Self> {
        Ok(Self)
    }

    pub(crate) fn sync(&self) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

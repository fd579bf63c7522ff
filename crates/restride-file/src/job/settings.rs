//! All that was asked of a conversion.

use std::path::PathBuf;
use std::time::Duration;

use restride::{Options, Order};

use super::step::Step;
use crate::codec::Compression;
use crate::error::{Result, ensure, fault};
use crate::format::RawFormat;
use crate::format::foreign::Foreign;
use crate::format_name::Format;
use crate::hint::Setting;
use crate::plan::{Join, Limits, Rates};
use crate::progress::INTERVAL;

/// A source or a target.
#[derive(Clone, Debug)]
pub(crate) enum Place {
    Path(PathBuf),
    Foreign(Foreign),
}

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) sources: Vec<Place>,
    pub(crate) join: Option<Join>,
    pub(crate) target: Place,
    /// Whether a foreign target may share its items with a source.
    pub(crate) may_overlap: bool,
    pub(crate) raw: Option<RawFormat>,
    pub(crate) array: Option<String>,
    pub(crate) each: Vec<String>,
    pub(crate) is_unscaled: bool,
    pub(crate) ignores_rest: bool,
    pub(crate) is_as_listed: bool,
    pub(crate) steps: Vec<Step>,
    pub(crate) order: Order,
    pub(crate) format: Option<Format>,
    pub(crate) chunks: Option<Vec<isize>>,
    pub(crate) shards: Option<Vec<isize>>,
    pub(crate) compression: Option<Compression>,
    pub(crate) zarr_version: Option<u8>,
    pub(crate) overwrites: bool,
    pub(crate) memory: u64,
    pub(crate) options: Options,
    pub(crate) temp_dir: Option<PathBuf>,
    pub(crate) tuning: Tuning,
}

/// What only tests change, to reach every path with small files.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tuning {
    pub(crate) min_memory: u64,
    pub(crate) rates: Rates,
    pub(crate) report_interval: Duration,
    pub(crate) allow_nameless: bool,
}

impl Settings {
    pub(crate) fn new(sources: Vec<Place>, join: Option<Join>, target: Place) -> Self {
        Self {
            sources,
            join,
            target,
            may_overlap: false,
            raw: None,
            array: None,
            each: Vec::new(),
            is_unscaled: false,
            ignores_rest: false,
            is_as_listed: false,
            steps: Vec::new(),
            order: Order::C,
            format: None,
            chunks: None,
            shards: None,
            compression: None,
            zarr_version: None,
            overwrites: false,
            memory: 256 << 20,
            options: Options::new(),
            temp_dir: None,
            tuning: Tuning {
                // So that both 1M and 1MB will do.
                min_memory: 1_000_000,
                rates: Rates::default(),
                report_interval: INTERVAL,
                allow_nameless: true,
            },
        }
    }

    /// Also refuses what is wrong whatever the files hold.
    pub(super) fn limits(&self) -> Result<Limits> {
        let memory = self.memory;
        ensure!(
            memory >= self.tuning.min_memory,
            Argument,
            "a memory budget of {memory} bytes is below the least, which is 1M"
        );
        ensure!(!self.sources.is_empty(), Argument, "there is no source to join");
        if !self.each.is_empty() && (self.array.is_some() || self.join.is_some()) {
            return Err(fault!(Argument, "a glob goes with neither a join nor one array's name")
                .hint(Setting::Each, "changes several arrays of one file")
                .hint(Setting::Array, "takes one array from each file"));
        }
        let version = self.zarr_version.unwrap_or(3);
        ensure!(matches!(version, 2 | 3), Argument, "Zarr has versions 2 and 3, not {version}");
        ensure!(version == 3 || self.shards.is_none(), Argument, "only Zarr 3 has shards");
        let memory = memory.min(isize::MAX as u64 / 4) as usize;
        Ok(Limits {
            memory,
            set_aside: 0,
            threads: self.options.max_threads()?.min(1024),
            rates: self.tuning.rates,
        })
    }
}

//! All that was asked of a conversion.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use restride::{Options, Order};

use crate::codec::{Compression, Method};
use crate::dataset::{Choice, Joining, Rule, Spacing};
use crate::error::{Result, ensure, fault};
use crate::format::RawFormat;
use crate::format::collection::Collection;
use crate::format::foreign::Foreign;
use crate::format_name::{Format, ends_with};
use crate::hint::Setting;
use crate::lazy::LazySource;
use crate::plan::{Limits, Rates};
use crate::progress::INTERVAL;
use crate::step::PerAxis;

/// A source or a target.
#[derive(Clone, Debug)]
pub(crate) enum Place {
    Path(PathBuf),
    /// Only a target.
    Foreign(Foreign),
    /// Only a source.
    Objects(Arc<Collection>),
    /// Only a source.
    Lazy(Arc<LazySource>),
}

impl Place {
    /// The files and folders that a source is read from.
    pub(super) fn paths(&self) -> Vec<&PathBuf> {
        match self {
            Self::Path(path) => vec![path],
            Self::Lazy(arrays) => arrays.paths(),
            Self::Foreign(_) | Self::Objects(_) => Vec::new(),
        }
    }
}

// Only our own front end gives objects, and it passes a panic on.
impl UnwindSafe for Place {}
impl RefUnwindSafe for Place {}

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) sources: Vec<Place>,
    pub(crate) join: Option<Joining>,
    pub(crate) target: Place,
    /// Whether a foreign target may share its items with a source.
    pub(crate) may_overlap: bool,
    /// Whether an object among the sources may have its items in the target's file or store.
    pub(crate) may_replace_object: bool,
    pub(crate) raw: Option<RawFormat>,
    pub(crate) array: Option<String>,
    pub(crate) choice: Choice,
    /// Old names and new ones.
    pub(crate) renames: Vec<(String, String)>,
    pub(crate) dims: Vec<String>,
    pub(crate) is_unscaled: bool,
    pub(crate) ignores_rest: bool,
    pub(crate) is_as_listed: bool,
    /// As they were given: a glob after a step starts the next. There is at least one.
    pub(crate) given_rules: Vec<Rule>,
    pub(crate) order: Option<Order>,
    pub(crate) format: Option<Format>,
    pub(crate) chunks: Option<PerAxis<isize>>,
    pub(crate) shards: Option<PerAxis<isize>>,
    /// The most bytes of tensors in one file of a checkpoint.
    pub(crate) max_shard_size: Option<u64>,
    pub(crate) compression: Option<Compression>,
    pub(crate) zarr_version: Option<u8>,
    /// By the names of the source's dimensions.
    pub(crate) spacings: Vec<(String, Spacing)>,
    pub(crate) makes_pyramid: bool,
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
    pub(crate) fn new(sources: Vec<Place>, join: Option<Joining>, target: Place) -> Self {
        Self {
            sources,
            join,
            target,
            may_overlap: false,
            may_replace_object: false,
            raw: None,
            array: None,
            choice: Choice::default(),
            renames: Vec::new(),
            dims: Vec::new(),
            is_unscaled: false,
            ignores_rest: false,
            is_as_listed: false,
            given_rules: vec![Rule::default()],
            order: None,
            format: None,
            chunks: None,
            shards: None,
            max_shard_size: None,
            compression: None,
            zarr_version: None,
            spacings: Vec::new(),
            makes_pyramid: false,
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

    /// The rules, in which globs that come last belong to the steps before them.
    pub(super) fn rules(&self) -> Result<Vec<Rule>> {
        let mut rules = self.given_rules.clone();
        if let [.., before, last] = &mut rules[..]
            && last.steps.is_empty()
        {
            let only_leaves_out = last.globs.iter().all(|glob| glob.starts_with('!'));
            if !before.globs.is_empty() && !only_leaves_out {
                let error = fault!(
                    Argument,
                    "the last glob has no operation after it, and may or may not share those before"
                );
                return Err(error.hint(Setting::Each, "goes before the operations that it is for"));
            }
            before.globs.append(&mut last.globs);
            rules.pop();
        }
        Ok(rules)
    }

    /// Whether the target's name has this ending.
    pub(super) fn target_ends_with(&self, ending: &str) -> bool {
        matches!(&self.target, Place::Path(path) if ends_with(path, ending))
    }

    /// Whether a Zarr target is to be an OME-Zarr image.
    pub(super) fn names_image(&self) -> bool {
        self.target_ends_with(".ome.zarr")
    }

    /// The codec of a NIfTI target.
    pub(super) fn method_of_scan(&self) -> Method {
        let usual = if self.target_ends_with(".gz") { Method::GZIP } else { Method::None };
        self.compression.map_or(usual, |it| it.0.unwrap_or(Method::GZIP))
    }

    /// Whether a glob is just this name.
    pub(super) fn spells_out(&self, name: &str) -> bool {
        self.given_rules.iter().flat_map(|rule| &rule.globs).any(|glob| glob == name)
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
        let says_how = self.raw.is_some() || self.is_unscaled || self.ignores_rest;
        ensure!(
            !says_how
                || !self
                    .sources
                    .iter()
                    .any(|it| matches!(it, Place::Lazy(_)) && !it.paths().is_empty()),
            Argument,
            "the source is open already: say how to read it (raw, unscaled or in part) when opening it"
        );
        let has_globs = self.given_rules.iter().any(|rule| !rule.globs.is_empty());
        if self.array.is_some() && (has_globs || !self.choice.keep.is_empty()) {
            return Err(fault!(Argument, "a glob does not go with one array's name")
                .hint(Setting::Keep, "chooses several arrays of a file")
                .hint(Setting::Array, "takes one array by itself"));
        }
        let version = self.zarr_version.unwrap_or(3);
        ensure!(matches!(version, 2 | 3), Argument, "Zarr has versions 2 and 3, not {version}");
        ensure!(version == 3 || self.shards.is_none(), Argument, "only Zarr 3 has shards");
        ensure!(self.max_shard_size != Some(0), Argument, "the size of a shard cannot be 0");
        let memory = memory.min(isize::MAX as u64 / 4) as usize;
        Ok(Limits {
            memory,
            set_aside: 0,
            threads: self.options.max_threads()?.min(1024),
            rates: self.tuning.rates,
        })
    }
}

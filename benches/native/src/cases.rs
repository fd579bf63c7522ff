//! Choosing the workloads to time.

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use clap::Args;
use restride_bench_harness::{Job, RandomCases, Workload};

const LISTS: [&str; 2] =
    [include_str!("../../workloads.json"), include_str!("../../permutations.json")];
const LARGE_FAMILIES: [&str; 4] = ["transpose", "channels", "blocks", "replicate"];
/// These are no workloads. They are timed beside a plain loop, or beside one another.
const RACES: [&str; 3] = ["stereo", "sound", "pitches"];
/// Results below this size are measured against `memcpy` alone.
pub const CACHED_BYTES: usize = 8_000_000;
/// The sweep's classes, each with the size that its results stay below.
const SIZE_CLASSES: [(&str, usize); 5] = [
    ("Random, 4 to 30 KB", 30_000),
    ("Random, 30 KB to 1 MB", 1_000_000),
    ("Random, 1 to 8 MB", CACHED_BYTES),
    ("Random, 8 to 64 MB", 64_000_000),
    ("Random, over 64 MB", usize::MAX),
];

pub struct Case {
    pub workload: Workload,
    pub job: Job,
    /// The cases that it is averaged with: its family, or its class in the sweep.
    pub group: String,
}

#[derive(Args)]
pub struct Selection {
    /// What to time [default: all but the two sweeps]: a family (transpose, channels, blocks,
    /// replicate, cached, tiny, permutations), `large` for the first four, part of a workload's
    /// name, `stereo`, `sound`, `sweep` for seeded random cases, `case_N` for one of those,
    /// `pitches` for a sweep of sizes around multiples of 2 KB, a file of workloads, or one
    /// workload, such as
    /// `{"dtype": "float32", "shape": [300, 500], "ops": [["permute", [1, 0]]]}`
    names: Vec<String>,
    /// The sweep's seed. A case depends on it, on its own number, and on the two sizes
    #[arg(short, long, default_value_t = 1)]
    seed: u64,
    /// How many cases the sweep has
    #[arg(short, long, default_value_t = 300)]
    count: u64,
    /// The sweep's smallest result
    #[arg(long, default_value = "4KB")]
    min_size: ByteSize,
    /// The sweep's largest result
    #[arg(long, default_value = "8MB")]
    max_size: ByteSize,
}

impl Selection {
    /// Whether one of the `RACES` is chosen.
    pub fn has(&self, race: &str) -> bool {
        (self.names.is_empty() && race != "pitches") || self.names.iter().any(|name| name == race)
    }

    pub fn cases(&self) -> Result<Vec<Case>> {
        // Every workload's name holds the empty text.
        let all = [String::new()];
        let mut cases = Vec::new();
        let names = if self.names.is_empty() { &all[..] } else { &self.names };
        for name in names.iter().filter(|name| !RACES.contains(&name.as_str())) {
            let found = self.named(name).with_context(|| name.clone())?;
            ensure!(!found.is_empty(), "no workload or family matches {name:?}");
            cases.extend(found);
        }
        Ok(cases)
    }

    fn named(&self, name: &str) -> Result<Vec<Case>> {
        let workloads: Vec<Workload> = if name == "sweep" {
            return (0..self.count).map(|number| self.random(number)).collect();
        } else if let Some(number) = name.strip_prefix("case_") {
            return Ok(vec![self.random(number.parse()?)?]);
        } else if name.starts_with('{') {
            vec![serde_json::from_str(name)?]
        } else if name.ends_with(".json") {
            serde_json::from_str(&std::fs::read_to_string(name)?)?
        } else {
            let mut listed: Vec<Workload> = Vec::new();
            for list in LISTS {
                listed.extend(serde_json::from_str::<Vec<_>>(list)?);
            }
            let is_family = listed.iter().any(|workload| workload.family == name);
            listed.retain(|workload| match name {
                "large" => LARGE_FAMILIES.contains(&&*workload.family),
                _ if is_family => workload.family == name,
                _ => workload.name.contains(name),
            });
            listed
        };
        let case = |workload: Workload| {
            Ok(Case { job: Job::of(&workload)?, group: workload.family.clone(), workload })
        };
        workloads.into_iter().map(case).collect()
    }

    fn random(&self, number: u64) -> Result<Case> {
        let sizes = self.min_size.0 as usize..=self.max_size.0 as usize;
        let (workload, job) = RandomCases::new(self.seed, sizes)?.case(number)?;
        let class = SIZE_CLASSES.iter().find(|class| job.bytes() < class.1);
        Ok(Case { group: class.context("the result is too large")?.0.into(), workload, job })
    }
}

//! Choosing workloads on the command line.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::job::{Job, LARGE};
use crate::workload::Workload;

const DEFAULT_WORKLOADS: &str = include_str!("../../workloads.json");

/// Which workloads to run.
#[derive(Args, Debug)]
pub struct Selection {
    /// A JSON list of workloads [default: benches/workloads.json]
    file: Option<PathBuf>,
    /// One workload as JSON, in place of a file; may be repeated
    #[arg(short, long, value_name = "JSON", conflicts_with = "file")]
    workload: Vec<String>,
    /// Only workloads whose name contains one of these
    #[arg(short, long, value_delimiter = ',')]
    name: Vec<String>,
    /// Only these families
    #[arg(short, long, value_delimiter = ',')]
    family: Vec<String>,
    /// Only results of 64 MB or more
    #[arg(long)]
    large: bool,
}

impl Selection {
    /// The chosen workloads, at least one, each with its job.
    pub fn load(&self) -> Result<Vec<(Workload, Job)>> {
        let workloads: Vec<Workload> = match &self.file {
            Some(path) => (|| anyhow::Ok(serde_json::from_str(&std::fs::read_to_string(path)?)?))()
                .with_context(|| format!("cannot read workloads from {}", path.display()))?,
            None if self.workload.is_empty() => serde_json::from_str(DEFAULT_WORKLOADS)?,
            None => (self.workload.iter().map(|text| serde_json::from_str(text)))
                .collect::<Result<_, _>>()
                .context("cannot read --workload")?,
        };
        for name in &self.name {
            ensure!(workloads.iter().any(|w| w.name.contains(name)), "no name contains {name:?}");
        }
        for family in &self.family {
            ensure!(workloads.iter().any(|w| &w.family == family), "no family is {family:?}");
        }
        let mut chosen = Vec::new();
        for workload in workloads {
            if (self.name.is_empty() || self.name.iter().any(|name| workload.name.contains(name)))
                && (self.family.is_empty() || self.family.contains(&workload.family))
            {
                let job = Job::of(&workload).with_context(|| workload.name.clone())?;
                chosen.extend((!self.large || job.bytes() >= LARGE).then_some((workload, job)));
            }
        }
        ensure!(!chosen.is_empty(), "no workload is left to run");
        Ok(chosen)
    }
}

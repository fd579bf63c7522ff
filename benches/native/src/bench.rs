//! What every mode shares: the options, the buffers and the records.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::BoolishValueParser;
use restride::{Backend, Options};
use restride_bench_harness::report::{self, Ratio, Record, Table};
use restride_bench_harness::{Arena, Contender, Job, Method, Workload, memcpy};

use crate::subject::Subject;

pub const MEMCPY: &str = "memcpy";
pub const RESTRIDE: &str = "restride";

#[derive(Args)]
pub struct Settings {
    #[command(flatten)]
    method: Method,
    /// The most threads for restride and its peers; memcpy keeps to one
    #[arg(short, long, global = true, default_value = "1")]
    threads: NonZeroUsize,
    /// restride's instruction set [default: the best]
    #[arg(short, long, global = true, value_parser = parse_backend)]
    backend: Option<Backend>,
    /// Whether restride writes past the caches [default: by size]
    #[arg(long, global = true, value_name = "on|off", value_parser = BoolishValueParser::new())]
    streaming: Option<bool>,
    /// Give memcpy the cache lines that a workload touches, where they outweigh its result
    #[arg(long, global = true)]
    count_lines: bool,
    /// Print each of restride's plans
    #[arg(short, long, global = true)]
    plan: bool,
    /// Also write every measurement to this file
    #[arg(long, global = true, value_name = "FILE")]
    json: Option<PathBuf>,
}

pub fn parse_backend(name: &str) -> Result<Backend, String> {
    Backend::available().find(|backend| backend.to_string() == name).ok_or_else(|| {
        let names: Vec<_> = Backend::available().map(|backend| backend.to_string()).collect();
        format!("this CPU runs {}", names.join(", "))
    })
}

pub struct Bench {
    settings: Settings,
    arena: Arena,
    pub records: Vec<Record>,
}

impl Bench {
    pub fn new(settings: Settings) -> Self {
        Self { arena: Arena::new(&settings.method), settings, records: Vec::new() }
    }

    pub fn threads(&self) -> usize {
        self.settings.threads.get()
    }

    pub fn backend(&self) -> Backend {
        self.settings.backend.unwrap_or_else(Backend::best)
    }

    pub fn count_lines(&mut self) {
        self.settings.count_lines = true;
    }

    pub fn options(&self) -> Options {
        let options = Options::new().threads(self.threads());
        let options = self.settings.backend.map_or(options, |backend| options.backend(backend));
        self.settings.streaming.map_or(options, |streaming| options.streaming(streaming))
    }

    fn copied_bytes(&self, job: &Job) -> usize {
        if self.settings.count_lines { self.arena.method().moved_bytes(job) } else { job.bytes() }
    }

    /// Times memcpy, restride under each of `variants`, and `others`. The last variant's plan is
    /// the one on record.
    pub fn measure(
        &mut self,
        (workload, job): &(Workload, Job),
        variants: &[(&str, Options)],
        others: Vec<Contender>,
    ) -> Result<()> {
        let context = || format!("workload {workload}");
        let subject = Subject::new(workload, job).with_context(context)?;
        let options = variants.last().map_or(self.options(), |variant| variant.1);
        let plan = subject.plan(options).with_context(context)?;
        let copied_bytes = self.copied_bytes(job);
        let mut contenders = vec![memcpy(MEMCPY, copied_bytes, 1)];
        contenders.extend(variants.iter().map(|&(name, options)| subject.contender(name, options)));
        contenders.extend(others);
        self.records.push(Record {
            workload: workload.clone(),
            bytes: job.bytes(),
            copied_bytes,
            kernel: format!("{:?} {}", plan.kernel(), plan.backend()).to_lowercase(),
            threads: plan.threads(),
            plan: plan.to_string(),
            timings: self
                .arena
                .contest(contenders)
                .with_context(|| format!("{}\n{plan}", context()))?,
        });
        Ok(())
    }

    /// Prints a row for each workload as `measure` records it, and then the means.
    pub fn tabulate(
        &mut self,
        cases: &[(Workload, Job)],
        columns: &[Ratio],
        mut measure: impl FnMut(&mut Self, &(Workload, Job)) -> Result<()>,
    ) -> Result<()> {
        let Method { offset, huge_pages, .. } = self.settings.method;
        let pages = if huge_pages { "on" } else { "off" };
        println!("{}; buffers at offset {offset}, huge pages {pages}.", report::hardware());
        let jobs =
            cases.iter().flat_map(|(_, job)| [job.clone(), Job::plain(self.copied_bytes(job))]);
        self.arena.reserve(&jobs.collect::<Vec<_>>())?;
        let width = cases.iter().map(|case| case.0.name.len()).max().unwrap_or(0);
        let headings = ["Result", MEMCPY].into_iter().chain(columns.iter().map(|c| &*c.heading));
        let table =
            Table::new(&[("Workload", width), ("Kernel", 19)], &headings.collect::<Vec<_>>());
        let first = self.records.len();
        for case in cases {
            measure(self, case)?;
            let record = self.records.last().expect("each case is recorded");
            let labels = [
                record.workload.name.clone(),
                match record.threads {
                    1 => record.kernel.clone(),
                    threads => format!("{} x{threads}", record.kernel),
                },
                report::format_bytes(record.bytes),
                report::format_seconds(record.timings[0].seconds),
            ];
            let ratios = columns.iter().map(|column| report::format_ratio(column.of(record)));
            table.row(labels.into_iter().chain(ratios));
            if self.settings.plan {
                record.print_plan();
            }
        }
        if cases.len() > 1 {
            report::print_means(&self.records[first..], columns);
        }
        Ok(())
    }

    pub fn save(&self) -> Result<()> {
        self.settings.json.as_ref().map_or(Ok(()), |path| report::write_json(&self.records, path))
    }
}

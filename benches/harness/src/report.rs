//! Results, as Markdown tables and as JSON.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::contest::Timing;
use crate::job::LARGE;
use crate::workload::Workload;

/// All that was measured of one workload.
#[derive(Clone, Debug, Serialize)]
pub struct Record {
    /// What was run.
    pub workload: Workload,
    /// The size of the result.
    pub bytes: usize,
    /// The size of the plain copy.
    pub copied_bytes: usize,
    /// restride's kernel and back end.
    pub kernel: String,
    /// The threads that restride's plan uses.
    pub threads: usize,
    /// restride's plan, as it prints itself.
    pub plan: String,
    /// The contenders that could do the job.
    pub timings: Vec<Timing>,
}

impl Record {
    /// A contender's result, if it took part.
    pub fn timing(&self, name: &str) -> Option<&Timing> {
        self.timings.iter().find(|timing| timing.name == name)
    }

    /// One contender's time over another's.
    pub fn ratio(&self, name: &str, other: &str) -> Option<f64> {
        Some(self.timing(name)?.seconds / self.timing(other)?.seconds)
    }

    /// Whether the result has 64 MB or more.
    pub fn is_large(&self) -> bool {
        self.bytes >= LARGE
    }

    /// Prints the plan, indented.
    pub fn print_plan(&self) {
        self.plan.lines().for_each(|line| println!("    {line}"));
    }
}

/// Saves records as a JSON list.
pub fn write_json(records: &[Record], path: &Path) -> Result<()> {
    std::fs::write(path, serde_json::to_string(records)?)
        .with_context(|| format!("cannot write {}", path.display()))
}

/// A Markdown table that is printed a row at a time, aligned so that it reads well as it is.
pub struct Table {
    widths: Vec<usize>,
    /// This many columns hold text, and the rest numbers.
    labels: usize,
}

impl Table {
    /// Prints the head: text columns with their widths, and then the columns of numbers.
    pub fn new(labels: &[(&str, usize)], numbers: &[impl AsRef<str>]) -> Self {
        let columns = labels.iter().copied().chain(numbers.iter().map(|name| (name.as_ref(), 8)));
        let (names, widths): (Vec<_>, Vec<_>) =
            columns.map(|(name, width)| (name.to_owned(), width.max(name.len()))).unzip();
        let table = Self { widths, labels: labels.len() };
        println!();
        table.row(names);
        table.row(table.widths.iter().enumerate().map(|(nth, width)| {
            "-".repeat(width - 1) + if nth < table.labels { "-" } else { ":" }
        }));
        table
    }

    /// Prints one row.
    pub fn row(&self, cells: impl IntoIterator<Item = String>) {
        for (nth, (cell, &width)) in cells.into_iter().zip(&self.widths).enumerate() {
            match nth < self.labels {
                true => print!("| {cell:<width$} "),
                false => print!("| {cell:>width$} "),
            }
        }
        println!("|");
    }
}

type Formula = Box<dyn Fn(&Record) -> Option<f64>>;

/// A column that compares contenders' times.
pub struct Ratio {
    /// The column's heading.
    pub heading: String,
    formula: Formula,
}

impl Ratio {
    /// The time of `name` over that of `other`.
    pub fn new(heading: &str, name: &str, other: &str) -> Self {
        let (name, other) = (name.to_owned(), other.to_owned());
        Self::with(heading, move |record| record.ratio(&name, &other))
    }

    /// Any other ratio.
    pub fn with(heading: &str, formula: impl Fn(&Record) -> Option<f64> + 'static) -> Self {
        Self { heading: heading.into(), formula: Box::new(formula) }
    }

    /// Its value for one workload, if the contenders took part.
    pub fn of(&self, record: &Record) -> Option<f64> {
        (self.formula)(record)
    }

    /// The records that have a value, the highest first.
    pub fn ranked<'a>(&self, records: impl Iterator<Item = &'a Record>) -> Vec<(f64, &'a Record)> {
        let mut ranked: Vec<_> = records.filter_map(|r| Some((self.of(r)?, r))).collect();
        ranked.sort_by(|first, second| second.0.total_cmp(&first.0));
        ranked
    }

    /// The geometric mean and its number of values, if there are any.
    pub fn geometric_mean(&self, records: &[&Record]) -> Option<(f64, usize)> {
        let logs: Vec<f64> = records.iter().filter_map(|r| self.of(r)).map(f64::ln).collect();
        let mean = (logs.iter().sum::<f64>() / logs.len() as f64).exp();
        (!logs.is_empty()).then_some((mean, logs.len()))
    }

    /// The geometric mean as text, and over how many records if that is not all of them.
    pub fn mean(&self, records: &[&Record]) -> String {
        match self.geometric_mean(records) {
            Some((mean, count)) if count < records.len() => format!("{mean:.2} ({count})"),
            found => format_ratio(found.map(|found| found.0)),
        }
    }
}

/// Prints the geometric means of each family, of the large workloads and of all.
pub fn print_means(records: &[Record], columns: &[Ratio]) {
    let mut groups: Vec<(&str, Vec<&Record>)> = Vec::new();
    for record in records {
        match groups.iter_mut().find(|group| group.0 == record.workload.family) {
            Some(group) => group.1.push(record),
            None => groups.push((&record.workload.family, vec![record])),
        }
    }
    groups.push(("all large", records.iter().filter(|record| record.is_large()).collect()));
    groups.push(("all", records.iter().collect()));
    let headings = ["Workloads"].into_iter().chain(columns.iter().map(|c| c.heading.as_str()));
    let table = Table::new(&[("Geometric mean", 16)], &headings.collect::<Vec<_>>());
    for (name, members) in groups.iter().filter(|group| !group.1.is_empty()) {
        let means = columns.iter().map(|column| column.mean(members));
        table.row([name.to_string(), members.len().to_string()].into_iter().chain(means));
    }
}

/// A ratio, or a dash for a contender that does not apply.
pub fn format_ratio(ratio: Option<f64>) -> String {
    ratio.map_or("-".into(), |ratio| format!("{ratio:.2}"))
}

/// A size in decimal units.
pub fn format_bytes(bytes: usize) -> String {
    scaled(bytes as f64, ["B", "KB", "MB", "GB"])
}

/// A time in the unit that suits it.
pub fn format_seconds(seconds: f64) -> String {
    scaled(seconds * 1e9, ["ns", "µs", "ms", "s"])
}

fn scaled(value: f64, units: [&str; 4]) -> String {
    let power = ((value.log10() / 3.) as usize).min(units.len() - 1);
    let value = value / 1e3_f64.powi(power as i32);
    format!("{value:.*} {}", usize::from(0. < value && value < 100.), units[power])
}

/// The CPU's name and its number of cores.
pub fn hardware() -> String {
    let listing = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let field = |key: &str| {
        let mut fields = listing.lines().filter_map(|line| line.split_once(':'));
        fields.find(|field| field.0.trim() == key).map(|field| field.1.trim())
    };
    let name = field("model name").unwrap_or(std::env::consts::ARCH);
    let family = field("cpu family").map_or(String::new(), |family| format!(" (family {family})"));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    format!("{name}{family}, {cores} cores")
}

//! The table of cases, their means, and the project's targets beside what was measured.

use std::collections::HashSet;

use bytesize::ByteSize;
use restride::Backend;

use crate::cases::Case;

/// What was measured of one case on one back end.
pub struct Figures {
    pub kernel: String,
    /// The time of a reused plan, over the floor.
    pub reused: f64,
    /// The time of a call without a plan, over the floor, and the nanoseconds that it adds.
    pub call: Option<(f64, f64)>,
    pub planning_seconds: f64,
    /// The time of two threads over that of one, where the plan takes a second.
    pub two_threads: Option<f64>,
    /// The most heap that any run took, for each of its threads.
    pub heap_bytes: usize,
}

pub struct Row<'a> {
    pub case: &'a Case,
    /// The fastest plain copy, and its seconds.
    pub floor: (String, f64),
    /// One for each back end.
    pub figures: Vec<Figures>,
}

type Figure = fn(&Figures) -> Option<f64>;

const REUSED: Figure = |figures| Some(figures.reused);
const CALL: Figure = |figures| Some(figures.call?.0);
const ADDED_BY_CALL: Figure = |figures| Some(figures.call?.1);
const TWO_THREADS: Figure = |figures| figures.two_threads;
const HEAP: Figure = |figures| Some(figures.heap_bytes as f64 / 1e6);

/// What is measured, on which groups (all, if none is named), and the most for the mean and for
/// each.
type Target = (&'static str, &'static [&'static str], Figure, Option<f64>, Option<f64>);

const TARGETS: [Target; 10] = [
    ("Large transposes", &["transpose"], REUSED, Some(1.5), Some(2.5)),
    ("Large channels and blocks", &["channels", "blocks"], REUSED, Some(1.25), None),
    ("Permutations of 200 MB", &["permutations"], REUSED, Some(1.4), None),
    ("In cache", &["cached"], REUSED, Some(1.7), None),
    ("In cache, ns added by a call", &["cached"], ADDED_BY_CALL, None, Some(150.)),
    ("Sweep, 4 to 30 KB", &["Random, 4 to 30 KB"], REUSED, Some(4.), Some(12.)),
    ("Sweep, 30 KB to 1 MB", &["Random, 30 KB to 1 MB"], REUSED, Some(2.5), Some(12.)),
    ("Sweep, 1 to 8 MB", &["Random, 1 to 8 MB"], REUSED, Some(2.), Some(12.)),
    ("Two threads over one", &[], TWO_THREADS, None, Some(1.)),
    ("MB of heap a thread", &[], HEAP, None, Some(2.)),
];

/// What the manual calls the families, in its order. Other groups follow, the smallest first.
const TITLES: [(&str, &str); 7] = [
    ("transpose", "Transposes"),
    ("channels", "Channels"),
    ("blocks", "Blocks and crops"),
    ("replicate", "Tiles and stretches"),
    ("permutations", "Permutations of 200 MB"),
    ("cached", "Arrays that fit in cache"),
    ("tiny", "Tiny arrays"),
];

/// Prints a table in the form that `benches/tables.py` puts into the manual.
pub fn print_table(name: &str, header: &[&str], rows: &[Vec<String>], caption: &str) {
    println!("\n<!-- table: {name} -->\n| {} |", header.join(" | "));
    println!("|---|{}", "--:|".repeat(header.len() - 1));
    for row in rows {
        println!("| {} |", row.join(" | "));
    }
    println!("\n{caption}\n<!-- end of table -->\n");
}

/// The title of a row, which names its back end if there are several.
pub fn row_title(title: &str, backend: Backend, backends: &[Backend]) -> String {
    if backends.len() > 1 { format!("{title}, on {backend}") } else { title.into() }
}

pub fn print_heading(backends: &[Backend]) {
    print!("{:<25}{:>10}{:>17}", "Workload", "Result", "Floor");
    for backend in backends {
        print!(" | {backend:<10}  plan  call    +ns  planning  2 thr");
    }
    println!();
}

pub fn duration(seconds: f64) -> String {
    format!("{:.1?}", std::time::Duration::from_secs_f64(seconds))
}

pub fn verdict(measured: f64, most: f64) -> &'static str {
    if measured <= most { "met" } else { "MISSED" }
}

fn cell(number: Option<f64>, decimals: usize) -> String {
    number.map_or("-".into(), |number| format!("{number:.decimals$}"))
}

impl Row<'_> {
    pub fn print(&self) {
        let size = ByteSize(self.case.job.bytes() as u64).display().si().to_string();
        let floor = format!("{} {}", duration(self.floor.1), self.floor.0);
        print!("{:<25}{size:>10}{floor:>17}", self.case.workload.name);
        for figures in &self.figures {
            // Past a millisecond, the difference between two times is only noise.
            let added = ADDED_BY_CALL(figures).filter(|_| self.floor.1 < 1e-3);
            print!(
                " | {:<10}{:>6.2}{:>6}{:>7}{:>10}{:>7}",
                figures.kernel,
                figures.reused,
                cell(CALL(figures), 2),
                cell(added, 0),
                duration(figures.planning_seconds),
                cell(figures.two_threads, 2),
            );
        }
        println!();
    }
}

/// One figure of the rows in `groups`, the highest first.
fn ranked<'a>(
    rows: &[Row<'a>],
    groups: &[&str],
    backend: usize,
    figure: Figure,
) -> Vec<(f64, &'a Case)> {
    let rows = rows.iter().filter(|row| groups.is_empty() || groups.contains(&&*row.case.group));
    let mut found: Vec<_> =
        rows.filter_map(|row| Some((figure(&row.figures[backend])?, row.case))).collect();
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    found
}

fn geometric_mean(found: &[(f64, &Case)]) -> Option<f64> {
    let logarithms: f64 = found.iter().map(|entry| entry.0.ln()).sum();
    (!found.is_empty()).then(|| (logarithms / found.len() as f64).exp())
}

fn print_means(rows: &[Row<'_>], backends: &[Backend], offset: usize) {
    let place = |case: &Case| TITLES.iter().position(|title| title.0 == case.group);
    let mut cases: Vec<&Case> = rows.iter().map(|row| row.case).collect();
    cases.sort_by_key(|case| (place(case).unwrap_or(TITLES.len()), case.job.bytes()));
    let mut seen = HashSet::new();
    cases.retain(|case| seen.insert(&case.group));
    let mut table = Vec::new();
    for (nth, &backend) in backends.iter().enumerate() {
        for case in &cases {
            let title = place(case).map_or(&*case.group, |place| TITLES[place].1);
            let found = |figure| ranked(rows, &[&case.group], nth, figure);
            let mean = |figure| cell(geometric_mean(&found(figure)), 2);
            let (worst, worst_case) = found(REUSED)[0];
            table.push(vec![
                row_title(title, backend, backends),
                found(REUSED).len().to_string(),
                mean(REUSED),
                format!("{worst:.2} (`{}`)", worst_case.workload.name),
                mean(CALL),
                mean(TWO_THREADS),
                format!("{:.2}", found(HEAP)[0].0),
            ]);
        }
    }
    let header =
        ["Family", "Cases", "Reused plan", "Worst", "One call", "Two threads", "Scratch, MB"];
    print_table("native", &header, &table, &format!("Buffers start {offset} bytes into a page."));
}

pub fn print_summary(rows: &[Row<'_>], backends: &[Backend], offset: usize) {
    print_means(rows, backends, offset);
    for (nth, backend) in backends.iter().enumerate() {
        println!("Targets on {backend}");
        for (label, groups, figure, most_mean, most) in TARGETS {
            let found = ranked(rows, groups, nth, figure);
            let Some(&(worst, case)) = found.first() else { continue };
            let name = &case.workload.name;
            for (what, measured, bound) in [
                (format!("mean of {}", found.len()), geometric_mean(&found), most_mean),
                (format!("worst ({name})"), Some(worst), most),
            ] {
                if let (Some(measured), Some(bound)) = (measured, bound) {
                    let verdict = verdict(measured, bound);
                    println!("  {verdict:<7}{label}: {what} is {measured:.2}, target {bound}");
                }
            }
        }
    }
}

/// Prints the slowest cases in the form that the command line takes.
pub fn print_worst(rows: &[Row<'_>], backends: &[Backend], count: usize) {
    for (nth, backend) in backends.iter().enumerate() {
        for (ratio, case) in ranked(rows, &[], nth, REUSED).into_iter().take(count) {
            println!("{ratio:.2} on {backend}: '{}'", case.workload);
        }
    }
}

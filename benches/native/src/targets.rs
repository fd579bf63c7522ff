//! The project's targets for speed and memory, beside what was measured.

use restride_bench_harness::report::{Ratio, Record, Table};

/// A table of targets. One that no record bears on gets no row.
#[derive(Default)]
pub struct Targets {
    table: Option<Table>,
}

impl Targets {
    /// The highest value in `column` must not pass `most`.
    pub fn each_at_most(&mut self, label: &str, most: f64, column: &Ratio, records: &[&Record]) {
        let ranked = column.ranked(records.iter().copied());
        let Some(&(highest, record)) = ranked.first() else { return };
        let name = &record.workload.name;
        let verdict = match ranked.iter().filter(|entry| entry.0 > most).count() {
            0 => format!("met; highest on {name}"),
            misses => format!("MISSED by {misses}; highest on {name}"),
        };
        self.row(label, verdict, ranked.len(), format!("<= {most:.2}"), highest);
    }

    /// The geometric mean of `column` must not pass `most`.
    pub fn mean_at_most(&mut self, label: &str, most: f64, column: &Ratio, records: &[&Record]) {
        if let Some((mean, count)) = column.geometric_mean(records) {
            self.row(label, verdict(mean <= most), count, format!("<= {most:.2}"), mean);
        }
    }

    /// The geometric mean of `column` must reach `least`.
    pub fn mean_at_least(&mut self, label: &str, least: f64, column: &Ratio, records: &[&Record]) {
        if let Some((mean, count)) = column.geometric_mean(records) {
            self.row(label, verdict(mean >= least), count, format!(">= {least:.2}"), mean);
        }
    }

    fn row(&mut self, label: &str, verdict: String, count: usize, bound: String, measured: f64) {
        let table = self.table.get_or_insert_with(|| {
            Table::new(&[("Target", 48), ("Verdict", 50)], &["Workloads", "Bound", "Measured"])
        });
        table.row([label.into(), verdict, count.to_string(), bound, format!("{measured:.2}")]);
    }
}

fn verdict(is_met: bool) -> String {
    if is_met { "met" } else { "MISSED" }.into()
}

/// The records that pass `test`.
pub fn those(records: &[Record], test: impl Fn(&Record) -> bool) -> Vec<&Record> {
    records.iter().filter(|record| test(record)).collect()
}

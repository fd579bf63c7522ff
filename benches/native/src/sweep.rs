//! The search for cliffs: random cases, and the worst of them.

use anyhow::Result;
use bytesize::ByteSize;
use clap::Args;
use restride_bench_harness::report::{Ratio, Record, format_bytes};
use restride_bench_harness::{LARGE, RandomCases};

use crate::bench::{Bench, MEMCPY, RESTRIDE};
use crate::targets::{Targets, those};

const SMALLEST: usize = 4000;
/// No large dense result should take more than this many plain copies.
const CLIFF: f64 = 4.0;

#[derive(Args)]
pub struct Sweep {
    /// The seed. A case depends on it, on its own number, and on the options for size
    #[arg(short, long, default_value_t = 1)]
    seed: u64,
    /// How many cases to run
    #[arg(long, default_value_t = 500)]
    count: u64,
    /// The number of the first case
    #[arg(long, default_value_t = 0)]
    first: u32,
    /// Only the cases with these numbers
    #[arg(long, value_delimiter = ',', conflicts_with_all = ["count", "first"])]
    case: Vec<u64>,
    /// The smallest result [default: 4KB]
    #[arg(long, conflicts_with = "large")]
    min_size: Option<ByteSize>,
    /// The largest result
    #[arg(long, default_value = "1GB")]
    max_size: ByteSize,
    /// Draw only dense results of 64 MB or more
    #[arg(long)]
    large: bool,
    /// How many of the worst cases to print
    #[arg(long, default_value_t = 10)]
    worst: usize,
    /// Print the cases as a file of workloads, and run nothing
    #[arg(long)]
    list: bool,
}

impl Sweep {
    pub fn run(&self, bench: &mut Bench) -> Result<()> {
        let usual_least = if self.large { LARGE } else { SMALLEST };
        let least = self.min_size.map_or(usual_least, |size| size.0 as usize);
        let series = RandomCases::new(self.seed, least..=self.max_size.0 as usize, self.large)?;
        let numbers = match self.case.is_empty() {
            true => (0..self.count).map(|nth| u64::from(self.first) + nth).collect(),
            false => self.case.clone(),
        };
        let cases = numbers.into_iter().map(|n| series.case(n)).collect::<Result<Vec<_>>>()?;
        if self.list {
            let lines: Vec<_> = cases.iter().map(|case| case.0.to_string()).collect();
            println!("[\n{}\n]", lines.join(",\n"));
            return Ok(());
        }

        println!(
            "Seed {}. Median time over memcpy's, on at most {} thread(s). memcpy moves the \
             result's bytes, or the cache lines that a side touches if they are more.",
            self.seed,
            bench.threads()
        );
        bench.count_lines();
        let columns = [Ratio::new(RESTRIDE, RESTRIDE, MEMCPY)];
        let variants = [(RESTRIDE, bench.options())];
        bench.tabulate(&cases, &columns, |bench, case| bench.measure(case, &variants, vec![]))?;

        let all = columns[0].ranked(bench.records.iter());
        let dense = those(&bench.records, |r| r.is_large() && r.workload.into.is_none());
        let large = columns[0].ranked(dense.iter().copied());
        if large.len() < all.len() {
            self.print_worst("The worst of all", &all);
        }
        if !large.is_empty() {
            self.print_worst("The worst with a dense result of 64 MB or more", &large);
        }
        Targets::default().each_at_most(
            "Each large dense one, over memcpy",
            CLIFF,
            &columns[0],
            &dense,
        );
        Ok(())
    }

    fn print_worst(&self, title: &str, ranked: &[(f64, &Record)]) {
        println!("\n{title}. To run one again, give its line to `run --count-lines`.");
        for (ratio, record) in ranked.iter().take(self.worst) {
            let (name, size) = (&record.workload.name, format_bytes(record.bytes));
            println!("\n{ratio:.2}: {name}, {size}\n    --workload '{}'", record.workload);
            record.print_plan();
        }
    }
}

//! restride against itself: with more threads, other instructions, or more data.

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use clap::Args;
use restride::Backend;
use restride_bench_harness::report::{Ratio, Record};
use restride_bench_harness::{Job, Selection, Workload, ladder, memcpy};

use crate::bench::{Bench, MEMCPY, RESTRIDE, parse_backend};
use crate::subject::Subject;
use crate::targets::{Targets, those};

const THREADED: &str = "restride, threaded";
const THREADED_MEMCPY: &str = "memcpy, threaded";
const GROWN: &str = "restride, grown";
const GROWN_MEMCPY: &str = "memcpy, grown";
/// The factor by which a second thread's gain, a lesser back end or a larger array may fall behind.
const SLACK: f64 = 1.3;

/// The built-in layouts that run at any size.
#[derive(Args)]
struct Layouts {
    /// Only layouts whose name contains one of these
    #[arg(short, long, value_delimiter = ',')]
    name: Vec<String>,
}

impl Layouts {
    fn at(&self, bytes: u64) -> Result<Vec<(Workload, Job)>> {
        let mut workloads = ladder(bytes as usize);
        let known: Vec<_> = workloads.iter().map(|workload| workload.name.clone()).collect();
        for name in &self.name {
            ensure!(
                known.iter().any(|known| known.contains(name)),
                "none of {known:?} contains {name:?}"
            );
        }
        workloads.retain(|w| self.name.is_empty() || self.name.iter().any(|n| w.name.contains(n)));
        workloads.into_iter().map(|w| Job::of(&w).map(|job| (w, job))).collect()
    }
}

/// Times one thread and several.
fn tabulate_threads(bench: &mut Bench, cases: &[(Workload, Job)]) -> Result<()> {
    let threads = bench.threads().max(2);
    println!("Time on at most {threads} threads over time on one, for restride and for memcpy.");
    let columns = [
        Ratio::new("One thread over memcpy", RESTRIDE, MEMCPY),
        Ratio::new("restride", THREADED, RESTRIDE),
        Ratio::new("Plain copy", THREADED_MEMCPY, MEMCPY),
        Ratio::with("Quotient", |record| {
            Some(record.ratio(THREADED, RESTRIDE)? / record.ratio(THREADED_MEMCPY, MEMCPY)?)
        }),
    ];
    let options = bench.options();
    let variants = [(RESTRIDE, options.threads(1)), (THREADED, options.threads(threads))];
    bench.tabulate(cases, &columns, |bench, case| {
        bench.measure(case, &variants, vec![memcpy(THREADED_MEMCPY, case.1.bytes(), threads)])
    })?;
    // Where the plan keeps to one thread, both contenders do the same and only noise differs.
    let threaded = those(&bench.records, |record| record.threads > 1);
    let mut targets = Targets::default();
    targets.each_at_most(
        "Threads over one thread, where a plan uses them",
        1.,
        &columns[1],
        &threaded,
    );
    let large = those(&bench.records, Record::is_large);
    targets.each_at_most("Quotient of each large one", SLACK, &columns[3], &large);
    Ok(())
}

pub fn threads(bench: &mut Bench, selection: &Selection) -> Result<()> {
    tabulate_threads(bench, &selection.load()?)
}

#[derive(Args)]
pub struct ThreadSizes {
    #[command(flatten)]
    layouts: Layouts,
    /// The first size; each next one is double
    #[arg(long, default_value = "4KB")]
    min_size: ByteSize,
    /// The size not to pass
    #[arg(long, default_value = "140MB")]
    max_size: ByteSize,
}

impl ThreadSizes {
    pub fn run(&self, bench: &mut Bench) -> Result<()> {
        let (mut bytes, most) = (self.min_size.0, self.max_size.0);
        ensure!((1..=most).contains(&bytes), "--min-size must be from 1 to {most} bytes");
        let mut cases = Vec::new();
        while bytes <= most {
            for (mut workload, job) in self.layouts.at(bytes)? {
                workload.name += &format!(", {}", ByteSize(bytes).display().si());
                cases.push((workload, job));
            }
            bytes *= 2;
        }
        cases.sort_by(|first, second| first.0.family.cmp(&second.0.family));
        tabulate_threads(bench, &cases)
    }
}

#[derive(Args)]
pub struct Backends {
    #[command(flatten)]
    selection: Selection,
    /// The instruction set to compare with the best one, or with --backend
    #[arg(long, default_value = "avx2", value_parser = parse_backend)]
    forced: Backend,
}

impl Backends {
    pub fn run(&self, bench: &mut Bench) -> Result<()> {
        let (forced, usual) = (self.forced.to_string(), bench.backend().to_string());
        ensure!(
            forced != usual,
            "{forced} cannot be compared with itself: choose another --forced"
        );
        println!("Median time over memcpy's, on at most {} thread(s).", bench.threads());
        let columns = [
            Ratio::new(&usual, &usual, MEMCPY),
            Ratio::new(&forced, &forced, MEMCPY),
            Ratio::new(&format!("{forced} over {usual}"), &forced, &usual),
        ];
        let variants =
            [(&*usual, bench.options()), (&*forced, bench.options().backend(self.forced))];
        let cases = self.selection.load()?;
        bench.tabulate(&cases, &columns, |bench, case| bench.measure(case, &variants, vec![]))?;
        let (label, large) = (&columns[2].heading, those(&bench.records, Record::is_large));
        let mut targets = Targets::default();
        targets.mean_at_most(&format!("Mean of the large, {label}"), SLACK, &columns[2], &large);
        targets.each_at_most(&format!("Each large one, {label}"), SLACK, &columns[2], &large);
        Ok(())
    }
}

#[derive(Args)]
pub struct Growth {
    #[command(flatten)]
    layouts: Layouts,
    /// The smaller size
    #[arg(long, default_value = "130MB")]
    from: ByteSize,
    /// The larger size
    #[arg(long, default_value = "1.3GB")]
    to: ByteSize,
}

impl Growth {
    pub fn run(&self, bench: &mut Bench) -> Result<()> {
        let per_byte = |heading, grown, first| {
            Ratio::with(heading, move |record| {
                let cost = |name| record.timing(name).map(|t| t.seconds / t.bytes as f64);
                Some(cost(grown)? / cost(first)?)
            })
        };
        let (from, to) = (self.from.display().si(), self.to.display().si());
        println!(
            "Median time over memcpy's, and growth: time per byte at {to} over that at {from}."
        );
        let columns = [
            Ratio::new(&format!("At {from}"), RESTRIDE, MEMCPY),
            Ratio::new(&format!("At {to}"), GROWN, GROWN_MEMCPY),
            per_byte("memcpy's growth", GROWN_MEMCPY, MEMCPY),
            per_byte("restride's growth", GROWN, RESTRIDE),
        ];
        let (options, mut grown) = (bench.options(), self.layouts.at(self.to.0)?.into_iter());
        bench.tabulate(&self.layouts.at(self.from.0)?, &columns, |bench, case| {
            let (workload, job) = grown.next().expect("both sizes have the same layouts");
            let subject = Subject::new(&workload, &job)?;
            let others =
                vec![memcpy(GROWN_MEMCPY, job.bytes(), 1), subject.contender(GROWN, options)];
            bench.measure(case, &[(RESTRIDE, options)], others)
        })?;
        let all = those(&bench.records, |_| true);
        Targets::default().each_at_most("Growth of each layout", SLACK, &columns[3], &all);
        Ok(())
    }
}

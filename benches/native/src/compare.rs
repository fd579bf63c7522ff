//! restride beside memcpy and its peers.

use anyhow::{Result, ensure};
use clap::Args;
use restride_bench_harness::report::{self, Ratio, Record, Table};
use restride_bench_harness::{Selection, TINY};

use crate::Peer;
use crate::bench::{Bench, MEMCPY, RESTRIDE};
use crate::targets::{Targets, those};

/// The most time over memcpy's for each family's geometric mean, and whether the family is large.
const FAMILY_TARGETS: [(&str, f64, bool); 5] = [
    ("transpose", 1.6, true),
    ("channels", 0.9, true),
    ("blocks", 1.2, true),
    ("replicate", 0.6, true),
    ("cached", 1.7, false),
];
/// The streaming copy's time over memcpy's on the machine that those targets were set for.
const REFERENCE_FLOOR: f64 = 0.57;
/// Above this floor, memcpy gains little from streaming, and the large families' targets scale.
const HIGH_FLOOR: f64 = 0.7;

#[derive(Args)]
pub struct Compare {
    #[command(flatten)]
    selection: Selection,
    /// Who runs beside memcpy: restride, stream, ndarray, ... [default: all]
    #[arg(short, long, value_delimiter = ',')]
    contenders: Vec<String>,
}

impl Compare {
    pub fn run(&self, bench: &mut Bench, peers: &[Peer]) -> Result<()> {
        let known: Vec<_> = [RESTRIDE].into_iter().chain(peers.iter().map(|p| p.name)).collect();
        for name in &self.contenders {
            ensure!(name == MEMCPY || known.contains(&&**name), "{name:?} is none of {known:?}");
        }
        let is_chosen =
            |name: &str| self.contenders.is_empty() || self.contenders.iter().any(|c| c == name);
        let peers: Vec<_> = peers.iter().filter(|peer| is_chosen(peer.name)).collect();
        let names = known.into_iter().filter(|name| is_chosen(name));
        let columns: Vec<_> = names.map(|name| Ratio::new(name, name, MEMCPY)).collect();
        let variants = Vec::from_iter(is_chosen(RESTRIDE).then(|| (RESTRIDE, bench.options())));

        let cases = self.selection.load()?;
        println!("Median time over memcpy's, on at most {} thread(s).", bench.threads());
        bench.tabulate(&cases, &columns, |bench, case| {
            let enter = |peer: &&Peer| (peer.enter)(peer.name, &case.1, bench.threads());
            bench.measure(case, &variants, peers.iter().flat_map(enter).collect())
        })?;
        if !variants.is_empty() {
            print_lead(&bench.records, &peers);
            print_tiny(&bench.records);
            print_targets(&bench.records, bench.threads());
        }
        Ok(())
    }
}

/// Compares restride with each peer on just the workloads that the peer can do.
fn print_lead(records: &[Record], peers: &[&Peer]) {
    if peers.is_empty() {
        return;
    }
    let numbers = ["Workloads", "Geometric mean", "Large only", "Least"];
    let table = Table::new(&[("Time over restride's", 0), ("Least on", 24)], &numbers);
    for peer in peers {
        let lead = Ratio::new(peer.name, peer.name, RESTRIDE);
        let ranked = lead.ranked(records.iter());
        let Some(&(least, closest)) = ranked.last() else { continue };
        let all: Vec<_> = ranked.iter().map(|entry| entry.1).collect();
        let large: Vec<_> = all.iter().copied().filter(|record| record.is_large()).collect();
        table.row([
            peer.name.into(),
            closest.workload.name.clone(),
            all.len().to_string(),
            lead.mean(&all),
            lead.mean(&large),
            report::format_ratio(Some(least)),
        ]);
    }
}

fn print_tiny(records: &[Record]) {
    let mut table = None;
    for record in records.iter().filter(|record| record.bytes < TINY) {
        let numbers = [RESTRIDE, "Allocations", "ndarray, dynamic rank", "Allocations"];
        let table = table.get_or_insert_with(|| Table::new(&[("Tiny workload", 16)], &numbers));
        let cells = [RESTRIDE, "ndarray"].into_iter().flat_map(|name| match record.timing(name) {
            Some(found) => {
                [report::format_seconds(found.seconds), found.heap.allocations.to_string()]
            }
            None => ["-".into(), "-".into()],
        });
        table.row([record.workload.name.clone()].into_iter().chain(cells));
    }
}

fn print_targets(records: &[Record], threads: usize) {
    let (all, large) = (those(records, |_| true), those(records, Record::is_large));
    let mut targets = Targets::default();
    if threads == 1 {
        let floor = Ratio::new("", "stream", MEMCPY).geometric_mean(&large).map(|found| found.0);
        let scale = floor.filter(|&floor| floor > HIGH_FLOOR).map_or(1., |f| f / REFERENCE_FLOOR);
        if let Some(floor) = floor {
            println!("\nThe floor is {floor:.2}, so large families' targets scale by {scale:.2}.");
        } else if !large.is_empty() {
            println!("\nThe floor was not measured, so no target is scaled.");
        }
        let cost = Ratio::new("", RESTRIDE, MEMCPY);
        for (family, most, is_large) in FAMILY_TARGETS {
            let members = those(records, |record| record.workload.family == family);
            let most = if is_large { most * scale } else { most };
            targets.mean_at_most(&format!("Mean of {family}, over memcpy"), most, &cost, &members);
        }
        targets.mean_at_most("Mean of the large, over memcpy", 2., &cost, &large);
        targets.each_at_most("Each large one, over memcpy", 3., &cost, &large);
    }
    let hptt = Ratio::new("", "hptt", RESTRIDE);
    targets.mean_at_least("Mean of HPTT over restride", 1.5, &hptt, &all);
    targets.mean_at_least("Mean of HPTT over restride, large only", 1.5, &hptt, &large);

    let tiny = those(records, |record| record.bytes < TINY);
    let against_ndarray = Ratio::new("", RESTRIDE, "ndarray");
    targets.each_at_most("Each tiny one, over ndarray", 1., &against_ndarray, &tiny);
    let allocations = Ratio::with("", |r| Some(r.timing(RESTRIDE)?.heap.allocations as f64));
    targets.each_at_most("Allocations of each tiny one", 0., &allocations, &tiny);
    let heap = Ratio::with("", |record| {
        Some((record.timing(RESTRIDE)?.heap.peak_bytes / record.threads) as f64 / 1e6)
    });
    targets.each_at_most("Extra heap memory a thread, in MB", 2., &heap, &all);
}

//! restride beside memcpy and its peers.

use anyhow::{Result, ensure};
use clap::Args;
use restride_bench_harness::report::{self, Ratio, Record, Table};
use restride_bench_harness::{Selection, TINY};

use crate::Peer;
use crate::bench::{Bench, MEMCPY, RESTRIDE, print_highest};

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
            let large = bench.records.iter().filter(|record| record.is_large());
            print_highest("restride's slowest large workload", &columns[0], large);
            print_heap(&bench.records);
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

fn print_heap(records: &[Record]) {
    let per_thread = records.iter().filter_map(|record| {
        Some((record.timing(RESTRIDE)?.heap.peak_bytes / record.threads, &record.workload.name))
    });
    match per_thread.max() {
        Some((0, _)) | None => println!("\nrestride took no memory from the heap."),
        Some((bytes, name)) => println!(
            "\nrestride's most extra heap memory a thread: {} ({name}).",
            report::format_bytes(bytes)
        ),
    }
}

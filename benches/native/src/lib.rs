//! The native benchmarks. `benches/peers` runs the same program with more contenders.

mod bench;
mod compare;
mod scaling;
mod subject;
mod sweep;
mod targets;

use anyhow::Result;
use clap::{Parser, Subcommand};
use restride_bench_harness::{Contender, Job, Selection, ndarray, streaming_copy};

use bench::{Bench, Settings};

/// Another way to do some jobs.
#[derive(Clone, Copy)]
pub struct Peer {
    /// Its name in tables and on the command line.
    pub name: &'static str,
    /// Given that name, a job and the most threads, makes a contender for each setting worth
    /// trying. There are none if the peer cannot do the job.
    pub enter: fn(&str, &Job, usize) -> Vec<Contender>,
}

const LIGHT_PEERS: [Peer; 2] = [
    Peer {
        name: "stream",
        enter: |name, job, threads| Vec::from_iter(streaming_copy(name, job.bytes(), threads)),
    },
    Peer { name: "ndarray", enter: |name, job, _| Vec::from_iter(ndarray(name, job)) },
];

/// Times restride into a ready destination, planning included. Results are checked first.
#[derive(Parser)]
struct Command {
    #[command(subcommand)]
    mode: Mode,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Subcommand)]
enum Mode {
    /// Workloads beside memcpy, a streaming copy and the peers
    Run(compare::Compare),
    /// Seeded random cases, and the ten worst of them
    Sweep(sweep::Sweep),
    /// What a second thread brings workloads, against what it brings a plain copy
    Threads(Selection),
    /// Two threads against one, at sizes from 4 KB up
    ThreadSizes(scaling::ThreadSizes),
    /// One instruction set against another
    Backends(scaling::Backends),
    /// Time per byte at 1.3 GB against that at 130 MB
    Growth(scaling::Growth),
}

/// Runs the command line, with `more_peers` beside the streaming copy and ndarray.
pub fn main(more_peers: &[Peer]) -> Result<()> {
    let Command { mode, settings } = Command::parse();
    let mut bench = Bench::new(settings);
    match mode {
        Mode::Run(mode) => mode.run(&mut bench, &[&LIGHT_PEERS, more_peers].concat()),
        Mode::Sweep(mode) => mode.run(&mut bench),
        Mode::Threads(selection) => scaling::threads(&mut bench, &selection),
        Mode::ThreadSizes(mode) => mode.run(&mut bench),
        Mode::Backends(mode) => mode.run(&mut bench),
        Mode::Growth(mode) => mode.run(&mut bench),
    }?;
    bench.save()
}

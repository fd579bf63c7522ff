//! `restride convert`.

use std::io::{IsTerminal, stdout};
use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::PathBuf;

use clap::{Args, ValueHint};
use restride::Order;
use restride_file::{Conversion, Format, parse};

use crate::chain::Chain;
use crate::failure::Failure;
use crate::progress::Bar;
use crate::source::RawOptions;
use crate::{print, signals};

const EXAMPLES: &str = "\
Examples:
  Pixels to colour planes:
    restride convert image.npy planes.npy --permute 2,0,1
  A quarter turn to the left, at twice the size:
    restride convert image.npy turned.npy --flip 1 --permute 1,0,2 --stretch 2,2,1
  Patches of 16 by 16 pixels:
    restride convert image.npy patches.npy --pattern '(h p) (w q) c -> (h w) p q c' --size p=16,q=16
  Raw camera frames to a time series for each pixel, in 1 GiB of memory:
    restride convert frames.raw series.npy --dtype uint16 --shape -1,48,64 --permute 1,2,0 --memory 1G
  What that would do, without doing it:
    restride convert frames.raw series.npy --dtype uint16 --shape -1,48,64 --permute 1,2,0 --explain";

/// Write a file's array, rearranged, to another file or the same one
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Convert {
    /// A .npy file, a raw file, or - for standard input
    #[arg(value_name = "IN")]
    source: PathBuf,

    /// The file to create or replace, or - for standard output
    #[arg(value_name = "OUT")]
    target: PathBuf,

    /// Which axis of the result is stored fastest: c for the last, f for the first
    #[arg(long, value_name = "c|f", default_value = "c", value_parser = parse::order)]
    order: Order,

    /// The format of OUT [default: by its extension (.npy; .raw, .bin, .dat), or else as IN]
    #[arg(long, value_name = "npy|raw")]
    to: Option<Format>,

    /// The most memory for all buffers together, 1M at least
    #[arg(long, value_name = "BYTES", default_value = "256M")]
    #[arg(allow_hyphen_values = true, value_parser = parse::bytes)]
    memory: u64,

    /// The most threads that copy [default: every core, or RESTRIDE_NUM_THREADS]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = thread_count)]
    threads: Option<NonZeroUsize>,

    /// The folder for temporary files, if any are needed [default: that of OUT, or TMPDIR]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    temp_dir: Option<PathBuf>,

    /// Print the passes, blocks, kernels and bytes to be moved, and write nothing
    #[arg(long)]
    explain: bool,

    #[command(flatten)]
    chain: Chain,

    #[command(flatten)]
    raw: RawOptions,
}

fn thread_count(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.trim().parse().map_err(|_| "the number of threads is a whole number from 1")
}

impl Convert {
    pub(crate) fn run(self) -> Result<(), Failure> {
        let conversion = self.conversion();
        if self.explain {
            return print(&conversion.explain()?);
        }
        if self.target.as_os_str() == "-" && stdout().is_terminal() {
            let cause = "standard output is a terminal: redirect it, or use `restride show`";
            return Err(Failure::Usage(cause.to_owned()));
        }
        signals::defer_stops();
        let bar = Bar::new();
        let outcome = conversion.run_with(move |progress| {
            bar.show(progress);
            if signals::is_pending() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        signals::obey_pending();
        Ok(outcome.map(drop)?)
    }

    fn conversion(&self) -> Conversion {
        let mut conversion =
            Conversion::new(&self.source, &self.target).order(self.order).memory(self.memory);
        if let Some(raw) = self.raw.format() {
            conversion = conversion.raw(raw);
        }
        if let Some(format) = self.to {
            conversion = conversion.format(format);
        }
        if let Some(count) = self.threads {
            conversion = conversion.threads(count.get());
        }
        if let Some(folder) = &self.temp_dir {
            conversion = conversion.temp_dir(folder);
        }
        self.chain.0.iter().cloned().fold(conversion, Conversion::then)
    }
}

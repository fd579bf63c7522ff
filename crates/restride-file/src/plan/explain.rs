//! A schedule in words.

use super::sweep::Traffic;
use super::{Detour, Pass, Schedule, Sweep};
use crate::error::Result;
use crate::text::{bytes, tuple};

impl Schedule {
    /// The lines that describe each pass and their sum. `spooled` bytes of a pipe come first.
    pub(crate) fn explain(&self, spooled: Option<u64>) -> Result<Vec<String>> {
        let count = self.passes.len() + usize::from(spooled.is_some());
        let mut lines = vec![format!("passes: {count}")];
        if let Some(spooled) = spooled {
            lines.push("pass 1: to a temporary file, since a pipe can be read only once".into());
            lines.push(format!("  writes: {}", bytes(spooled)));
        }
        for (pass, number) in self.passes.iter().zip(count + 1 - self.passes.len()..) {
            lines.push(format!("pass {number}: to {}", destination(pass)));
            lines.push(format!("  reads: {}", transfers(pass.reads())));
            lines.push(format!("  writes: {}", transfers(pass.writes())));
            for sweep in &pass.sweeps {
                let (count, shape) = (sweep.block_count(), tuple(&sweep.block));
                let size = bytes(sweep.block_bytes() as u64);
                lines.push(format!("  blocks: {count} of {shape}, {size}"));
                let copy = sweep.copy(&sweep.block, self.options)?.to_string();
                lines.extend(copy.lines().map(|line| format!("    {line}")));
            }
        }
        let sum = |traffic: fn(&Pass) -> Traffic| {
            let in_passes = self.passes.iter().map(traffic).sum::<Traffic>().bytes;
            bytes(in_passes.saturating_add(spooled.unwrap_or(0)))
        };
        lines.push(format!("total: {} read, {} written", sum(Pass::reads), sum(Pass::writes)));
        let sweeps = self.passes.iter().flat_map(|pass| &pass.sweeps);
        let buffers = sweeps.map(Sweep::buffer_bytes).max().unwrap_or(0);
        lines.push(format!("buffers: {}", bytes(buffers as u64)));
        Ok(lines)
    }
}

fn destination(pass: &Pass) -> &'static str {
    match pass.detour {
        None => "the target",
        Some(Detour::Stage) => "a temporary file, since the next operation needs a copy",
        Some(Detour::TinyTransfers) => "a temporary file, since one pass means tiny transfers",
        Some(Detour::Pipe) => "a temporary file, since a pipe must be written in order",
    }
}

fn transfers(Traffic { transfers, bytes: total }: Traffic) -> String {
    format!("{}, as {transfers} of about {}", bytes(total), bytes(total / transfers))
}

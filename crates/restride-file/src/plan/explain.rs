//! A plan in words.

use super::leg::Traffic;
use super::pass::{Detour, Pass};
use crate::error::Result;
use crate::text::{bytes, tuple};

/// The lines that describe each pass and their sum. `spooled` bytes of the sources come first.
pub(crate) fn explain(passes: &[Pass], spooled: Option<u64>) -> Result<Vec<String>> {
    let count = passes.len() + usize::from(spooled.is_some());
    let mut lines = vec![format!("passes: {count}")];
    if let Some(spooled) = spooled {
        lines.push(
            "pass 1: to a temporary file, since a source can be read only from start to end".into(),
        );
        lines.push(format!("  writes: {}", bytes(spooled)));
    }
    for (pass, number) in passes.iter().zip(count + 1 - passes.len()..) {
        let Pass { leg, grid, crew, .. } = pass;
        lines.push(format!("pass {number}: to {}", destination(pass)));
        lines.push(format!("  reads: {}", transfers(pass.reads)));
        lines.push(format!("  writes: {}", transfers(pass.writes)));
        let first: Vec<_> = grid.block.iter().map(|&extent| 0..extent).collect();
        let (count, shape, size) = (grid.count(), tuple(&grid.block), leg.bytes_of(&first));
        let (size, lanes) = (bytes(size as u64), crew.lanes);
        lines.push(format!("  blocks: {count} with shape {shape}, {size} each, {lanes} at a time"));
        if leg.is_plain {
            lines.push(format!(
                "    kernel: none, since a block is written as it was read\n    threads: {}",
                crew.threads
            ));
        } else {
            let copy =
                leg.copy(&first, &leg.hold(&first)?, &leg.in_buffer(&first)?, *crew)?.to_string();
            let of_the_copy = copy.lines().filter(|&line| line != "passes: 1");
            lines.extend(
                of_the_copy.map(|line| format!("    {}", line.replace("passes:", "stages:"))),
            );
        }
    }
    let sum = |traffic: fn(&Pass) -> Traffic| {
        let in_passes = passes.iter().map(traffic).sum::<Traffic>().bytes.round() as u64;
        bytes(in_passes.saturating_add(spooled.unwrap_or(0)))
    };
    lines.push(format!("total: {} read, {} written", sum(|it| it.reads), sum(|it| it.writes)));
    let buffers = passes.iter().map(|pass| pass.memory).max().unwrap_or(0);
    lines.push(format!("buffers: {}", bytes(buffers as u64)));
    Ok(lines)
}

fn destination(pass: &Pass) -> &'static str {
    match pass.detour {
        None => "the target",
        Some(Detour::Stage) => "a temporary file, since the later operations cost less from there",
        Some(Detour::Cells) => {
            "a temporary file, since source and target are cheap along different axes"
        }
        Some(Detour::Overlap) => "a temporary file, since the target may overlap a source",
    }
}

fn transfers(Traffic { transfers, bytes: total, .. }: Traffic) -> String {
    let each = bytes((total / transfers.max(1.0)) as u64);
    let total = bytes(total.round() as u64);
    match transfers.round() {
        ..=1.0 => format!("{total}, in one transfer"),
        count => format!("{total}, in {count} transfers of about {each}"),
    }
}

//! What a plan says that it will do.

use std::fmt;

use super::job::{Pass, Passes};
use super::program::{Action, Origin, Program, ProgramPass, Row, Step};
use crate::chain::Operation;
use crate::trace::{Conversion, Kind, Node, last_operation};

impl fmt::Display for Passes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { nodes, temporaries, last } = self;
        writeln!(f, "passes: {}", temporaries.len() + 1)?;
        for (temporary, number) in temporaries.iter().zip(1..) {
            writeln!(f, "pass {number}: to a temporary array of {} B", temporary.bytes)?;
            describe_pass(nodes, &temporary.pass, f)?;
            writeln!(f)?;
        }
        if !temporaries.is_empty() {
            writeln!(f, "pass {}: to the result", temporaries.len() + 1)?;
        }
        describe_pass(nodes, last, f)
    }
}

fn describe_pass(nodes: &[Node], pass: &Pass, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    match pass {
        Pass::Nothing => write!(f, "steps: none, since the result is empty"),
        Pass::Copy(_, copy) => write!(f, "{copy}"),
        Pass::Programs(programs) => describe_programs(nodes, programs, f),
        Pass::Repeat(repeat) => {
            write!(
                f,
                "kernel: repeat, of {} B at a time\nthreads: {}",
                repeat.source.width, repeat.threads
            )
        }
        Pass::Take(take) => write!(f, "kernel: take ({})\nthreads: {}", take.backend, take.threads),
        Pass::Batch(batch) => {
            write!(
                f,
                "kernel: batch, of {} small parts\nthreads: {}",
                batch.batch.part_count(),
                batch.threads
            )
        }
    }
}

fn describe_programs(
    nodes: &[Node],
    pass: &ProgramPass,
    f: &mut fmt::Formatter<'_>,
) -> fmt::Result {
    // A list of indices that has changed fails the run, which then says so.
    let programs = pass.programs(nodes, pass.whole.clone()).take(64).map_while(Result::ok);
    let items = |program: &Program| {
        program.tile_lines
            * program.tiled.iter().map(|it| it.rounds().div_ceil(it.len)).product::<usize>()
    };
    let program = programs.max_by_key(items).unwrap_or_default();
    let mut steps: Vec<String> = Vec::new();
    for step in program.steps.iter().rev().map(|step| describe_step(nodes, step)) {
        if !steps.contains(&step) {
            steps.push(step);
        }
    }
    writeln!(f, "kernel: {} ({})", steps.join(", "), pass.backend())?;
    let tile: Vec<_> =
        program.tile_shape.iter().filter(|&&len| len > 1).map(usize::to_string).collect();
    writeln!(f, "tiles: {} items", if tile.is_empty() { "1".into() } else { tile.join(" x ") })?;
    writeln!(f, "stores: {}", if pass.streams { "streaming" } else { "cached" })?;
    write!(f, "threads: {}", pass.threads)
}

fn describe_step(nodes: &[Node], step: &Step) -> String {
    match &step.action {
        Action::Copy(_) if matches!(step.from, Origin::Constant(_)) => "fill".into(),
        Action::Copy(pass) => pass.kernel().to_string(),
        Action::Interleave { .. } => "interleave".into(),
        Action::Split { .. } => "split".into(),
        Action::Border(_) => "border".into(),
        Action::Gather { .. } => "take".into(),
        Action::Stream { .. } | Action::StreamRow(_) => "stream".into(),
        Action::Convert(Row { node, .. }) => describe_conversion(&nodes[*node]),
        Action::ConvertBands { node, .. } => {
            format!("bands, {}", describe_conversion(&nodes[*node]))
        }
    }
}

fn describe_conversion(node: &Node) -> String {
    let Kind::Convert { conversion, .. } = &node.kind else {
        unreachable!("a step names only a node that converts");
    };
    match &**conversion {
        Conversion::Numbers { link, .. } => match last_operation(link) {
            Some((from, Operation::Astype(astype))) => format!("{from} to {}", astype.dtype),
            _ => unreachable!("the link ends with its conversion"),
        },
        Conversion::SwapBytes(_) => "swap bytes".into(),
    }
}

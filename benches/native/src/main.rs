//! The native benchmarks, with the peers that build quickly.

fn main() -> anyhow::Result<()> {
    restride_bench::main(&[])
}

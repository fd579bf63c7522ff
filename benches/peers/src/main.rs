//! The native benchmarks, with the peers that are too heavy for the default build.

mod fast_transpose;
mod hptt;
mod strided_perm;

use restride_bench::Peer;

fn main() -> anyhow::Result<()> {
    restride_bench::main(&[
        Peer { name: "strided-perm", enter: strided_perm::enter },
        Peer { name: "fast_transpose", enter: fast_transpose::enter },
        Peer { name: "hptt", enter: hptt::enter },
    ])
}

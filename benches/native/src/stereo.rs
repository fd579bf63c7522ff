//! A buffer of stereo sound to one for each channel, as an audio callback would split it.

use std::hint::black_box;

use anyhow::Result;
use bytemuck::{Pod, cast_slice, cast_slice_mut};
use restride::{Backend, Layout, Options, Plan, Workspace};
use restride_bench_harness::{Arena, Chain, Contender, Job, Operation, Workload, median};

use crate::report::{duration, verdict};

const FRAMES: usize = 512;
const ROUNDS: usize = 31;
/// The most time over the plain loop's.
const TARGET: f64 = 1.5;

#[inline(never)]
fn plain_loop<T: Copy>(frames: &[T], left: &mut [T], right: &mut [T]) {
    for ((frame, left), right) in frames.chunks_exact(2).zip(left).zip(right) {
        (*left, *right) = (frame[0], frame[1]);
    }
}

pub fn compare<T: Pod>(arena: &mut Arena, offset: usize, backend: Backend) -> Result<()> {
    let (frames, channel) = (Layout::c_order([FRAMES, 2])?, Layout::c_order([FRAMES])?);
    let options = Options::new().threads(1).backend(backend);
    let plan = Plan::to_channels(&frames, 1, &channel, size_of::<T>(), options)?;
    let mut workspace = Workspace::new();
    let mut contenders = [
        Contender::checked("the plain loop", |from, to, clock| {
            let (from, (left, right)) = (cast_slice(from), cast_slice_mut(to).split_at_mut(FRAMES));
            clock.time(|| plain_loop::<T>(black_box(from), black_box(left), black_box(right)));
            Ok(())
        }),
        Contender::checked("restride", |from, to, clock| {
            let (from, (left, right)) = (cast_slice(from), cast_slice_mut(to).split_at_mut(FRAMES));
            clock.time(|| {
                let done = plan.run_lists_in::<T, T>(
                    &[black_box(from)],
                    &mut [left, right],
                    &mut workspace,
                );
                done.expect("the buffers fit the plan");
            });
            Ok(())
        }),
    ];
    let split = Chain { shape: vec![FRAMES, 2], ops: vec![Operation::Permute(vec![1, 0])] };
    let job = Job::of(&Workload::new("stereo".into(), "stereo", size_of::<T>(), split))?;
    let timings = arena.contest(&job, offset, ROUNDS, &mut contenders)?;
    let [plain, ours] = [0, 1].map(|nth| median(timings[nth].samples.clone()));
    let (item, ratio) = (std::any::type_name::<T>(), ours / plain);
    println!(
        "  {:<7}{FRAMES} stereo frames of {item} on {backend}: {} is {ratio:.2} times a plain loop, \
         target {TARGET}",
        verdict(ratio, TARGET),
        duration(ours),
    );
    Ok(())
}

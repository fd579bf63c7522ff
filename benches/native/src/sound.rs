//! The whole job of `examples/rust/sound_planes.rs`, for several sizes of block.

use std::hint::black_box;

use anyhow::{Result, ensure};
use bytemuck::{cast_slice, cast_slice_mut};
use restride::{Backend, Options};
use restride_bench_harness::{Arena, Chain, Contender, Job, Workload, median};

use crate::report::{duration, print_table, row_title, verdict};

#[allow(dead_code, reason = "its main is not called")]
#[path = "../../../examples/rust/sound_planes.rs"]
mod example;

const ROUNDS: usize = 31;
/// The most time over the plain loop's.
const TARGET: f64 = 1.5;
const FRAMES: [usize; 3] = [256, 1024, 4096];

/// Times blocks of so many frames, and gives the leads over the compiled loop and the general one.
type Race = fn(&mut Arena, usize, Backend, usize) -> Result<[f64; 2]>;

pub fn compare(arena: &mut Arena, offset: usize, backends: &[Backend]) -> Result<()> {
    let mut rows = Vec::new();
    for &backend in backends {
        for (channels, race) in [(2, compare_blocks::<2> as Race), (6, compare_blocks::<6>)] {
            let leads = FRAMES.iter().map(|&frames| race(arena, offset, backend, frames));
            let leads = leads.collect::<Result<Vec<_>>>()?;
            for (nth, peer) in [format!("compiled for {channels}"), "for any number".into()]
                .into_iter()
                .enumerate()
            {
                let title = format!("{channels} channels, over a loop {peer}");
                let mut row = vec![row_title(&title, backend, backends)];
                row.extend(leads.iter().map(|leads| format!("{:.2}", leads[nth])));
                rows.push(row);
            }
        }
    }
    let sizes = FRAMES.map(|frames| format!("{frames} frames"));
    let header = ["Lead", &sizes[0], &sizes[1], &sizes[2]];
    print_table("sound", &header, &rows, "One thread.");
    Ok(())
}

/// A plain loop for a program that, like restride, learns the number of channels as it runs.
fn general_loop(block: &[i16], planes: &mut [&mut [f32]], channels: usize) {
    for (channel, plane) in planes.iter_mut().enumerate() {
        for (sample, frame) in plane.iter_mut().zip(block.chunks_exact(channels)) {
            *sample = f32::from(frame[channel]) * example::SCALE;
        }
    }
}

/// A buffer for each channel.
fn planes<const CHANNELS: usize>(all: &mut [f32]) -> [&mut [f32]; CHANNELS] {
    let mut planes = all.chunks_exact_mut(all.len() / CHANNELS);
    std::array::from_fn(|_| planes.next().expect("there is one for each channel"))
}

fn compare_blocks<const CHANNELS: usize>(
    arena: &mut Arena,
    offset: usize,
    backend: Backend,
    frames: usize,
) -> Result<[f64; 2]> {
    let samples = frames * CHANNELS;
    let mut splitter = example::Splitter::new(frames, CHANNELS, Options::new().backend(backend))?;
    let block = Vec::from_iter((0..samples).map(|nth| (nth * 7919) as i16));
    let (mut ours, mut usual) = (vec![0.0; samples], vec![0.0; samples]);
    splitter.split(&block, &mut planes::<CHANNELS>(&mut ours))?;
    example::plain_loop::<CHANNELS>(&block, &mut planes::<CHANNELS>(&mut usual));
    ensure!(ours == usual, "restride and the plain loop disagree");
    usual.fill(0.0);
    general_loop(&block, &mut planes::<CHANNELS>(&mut usual), CHANNELS);
    ensure!(ours == usual, "restride and the general loop disagree");

    let mut contenders = [
        Contender::unchecked("the plain loop", |from, to, clock| {
            let (from, to) = (
                cast_slice(&from[..2 * samples]),
                &mut planes::<CHANNELS>(cast_slice_mut(&mut to[..4 * samples])),
            );
            clock.time(|| example::plain_loop::<CHANNELS>(black_box(from), black_box(to)));
            Ok(())
        }),
        Contender::unchecked("restride", |from, to, clock| {
            let (from, to) = (
                cast_slice(&from[..2 * samples]),
                &mut planes::<CHANNELS>(cast_slice_mut(&mut to[..4 * samples])),
            );
            clock.time(|| splitter.split(black_box(from), to).expect("the buffers fit the plan"));
            Ok(())
        }),
        Contender::unchecked("the general loop", |from, to, clock| {
            let (from, to) = (
                cast_slice(&from[..2 * samples]),
                &mut planes::<CHANNELS>(cast_slice_mut(&mut to[..4 * samples])),
            );
            clock.time(|| general_loop(black_box(from), black_box(to), black_box(CHANNELS)));
            Ok(())
        }),
    ];
    let floats = Chain { shape: vec![samples], ops: Vec::new() };
    let job = Job::of(&Workload::new("sound".into(), "sound", size_of::<f32>(), floats))?;
    let timings = arena.contest(&job, offset, ROUNDS, &mut contenders)?;
    let [plain, ours, general] = [0, 1, 2].map(|nth| median(timings[nth].samples.clone()));
    ensure!(timings[1].heap.allocations == 0, "a prepared plan allocated");
    println!(
        "  {:<7}{frames} frames of {CHANNELS} channels to floats on {backend}: {} is {:.2} times a \
         plain loop's {}, target {TARGET}, and {:.2} times a general loop's; no allocation",
        verdict(ours / plain, TARGET),
        duration(ours),
        ours / plain,
        duration(plain),
        ours / general,
    );
    Ok([plain / ours, general / ours])
}

//! Seeded random workloads, to find the layouts that nobody thought of.

use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use fastrand::Rng;

use crate::job::Job;
use crate::model::Model;
use crate::workload::Operation::{self, Crop, Flip, Permute, Stretch, Subsample, Tile};
use crate::workload::{Chain, Workload};

const ITEM_SIZES: [usize; 8] = [1, 2, 3, 4, 6, 8, 12, 16];
const FEWEST_TINY_AXES: usize = 20;
/// One case in this many has a strided destination.
const STRIDED_EVERY: usize = 6;

/// Makes a chain whose result has roughly this many items.
type Kind = fn(&mut Rng, f64) -> Chain;

const KINDS: [(&str, Kind); 5] = [
    ("permute", permute),
    ("near_power", near_power),
    ("tiny_axes", tiny_axes),
    ("channels", channels),
    ("fused", fused),
];

/// An endless series of workloads, of which each can be made without the others.
pub struct RandomCases {
    seed: u64,
    bytes: RangeInclusive<usize>,
}

impl RandomCases {
    /// The results' sizes are spread over `bytes` on a log scale. No buffer is more than twice the
    /// largest of them.
    pub fn new(seed: u64, bytes: RangeInclusive<usize>) -> Result<Self> {
        let (least, most) = bytes.clone().into_inner();
        ensure!(
            least >= 1000 && most >= least.saturating_add(least / 8) && most <= 1 << 36,
            "sizes must lie between 1 KB and 64 GiB and span an eighth or more, unlike {least} to {most} bytes"
        );
        Ok(Self { seed, bytes })
    }

    /// The case with this number.
    pub fn case(&self, number: u64) -> Result<(Workload, Job)> {
        let rng = &mut Rng::with_seed(
            Rng::with_seed(self.seed).u64(..) ^ Rng::with_seed(!number).u64(..),
        );
        let (least, most) = (*self.bytes.start() as f64, *self.bytes.end() as f64);
        // Few large cases would pass the tests below if each attempt drew a new size.
        let wanted = least * (most / least).powf(rng.f64());
        loop {
            let (item_size, (family, kind)) = (pick(rng, &ITEM_SIZES), pick(rng, &KINDS));
            let source = kind(rng, wanted / item_size as f64);
            let mut workload = Workload::new(format!("case_{number}"), family, item_size, source);
            if rng.usize(..STRIDED_EVERY) == 0 {
                workload.family = "strided".into();
                workload.into = Some(strided(rng, Model::of(&workload.source)?.shape()));
            }
            let job = Job::of(&workload)?;
            let buffer = job.buffer_bytes(&job.source).max(job.buffer_bytes(&job.destination));
            if self.bytes.contains(&job.bytes())
                && (0.5..2.).contains(&(job.bytes() as f64 / wanted))
                && buffer <= 2 * self.bytes.end()
            {
                return Ok((workload, job));
            }
        }
    }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Sizes of 2 or more whose product is about `items`, from nearly equal to very unequal.
fn sizes(rng: &mut Rng, rank: usize, mut items: f64) -> Vec<usize> {
    let mut weights: Vec<f64> = (0..rank).map(|_| 0.1 + rng.f64()).collect();
    weights.sort_by(f64::total_cmp);
    let mut shape = Vec::new();
    for axis in 0..rank {
        let size = items.powf(weights[axis] / weights[axis..].iter().sum::<f64>()).round().max(2.);
        items /= size;
        shape.push(size as usize);
    }
    rng.shuffle(&mut shape);
    shape
}

/// Any permutation but the identity.
fn shuffled(rng: &mut Rng, rank: usize) -> Operation {
    let mut axes: Vec<usize> = (0..rank).collect();
    while axes.is_sorted() {
        rng.shuffle(&mut axes);
    }
    Permute(axes)
}

fn permute(rng: &mut Rng, items: f64) -> Chain {
    let rank = rng.usize(2..=8);
    Chain { shape: sizes(rng, rank, items), ops: vec![shuffled(rng, rank)] }
}

fn near_power(rng: &mut Rng, items: f64) -> Chain {
    let rank = rng.usize(2..=4);
    let mut shape = sizes(rng, rank, items);
    for size in &mut shape {
        *size = (1 << (*size as f64).log2().round().max(2.) as u32) + rng.usize(0..=2) - 1;
    }
    Chain { shape, ops: vec![shuffled(rng, rank)] }
}

fn tiny_axes(rng: &mut Rng, items: f64) -> Chain {
    let rank = rng.usize(FEWEST_TINY_AXES..=FEWEST_TINY_AXES.max(items.log2().round() as usize));
    let mut shape = vec![2; rank];
    for axis in 0..rank {
        if 1.2 * (shape.iter().product::<usize>() as f64) < items {
            shape[axis] = rng.usize(3..=4);
        }
    }
    rng.shuffle(&mut shape);
    Chain { shape, ops: vec![shuffled(rng, rank)] }
}

fn channels(rng: &mut Rng, items: f64) -> Chain {
    let (count, last) = (rng.usize(2..=16), rng.usize(1..=3));
    let mut shape = sizes(rng, last, items / count as f64);
    shape.push(count);
    let mut axes: Vec<usize> = (0..=last).collect();
    // Of three axes, the first is a batch.
    let front = usize::from(last == 3);
    let ops = match rng.usize(..9) {
        0 | 1 => {
            axes[front..].rotate_right(1);
            vec![Permute(axes)]
        }
        2 | 3 => {
            shape[front..].rotate_right(1);
            axes[front..].rotate_left(1);
            vec![Permute(axes)]
        }
        4 => vec![Flip(last)],
        5 => {
            let keep = rng.usize(1..count);
            shape[0] = shape[0] * count / keep;
            vec![Crop(last, rng.usize(..=count - keep), keep)]
        }
        6 => {
            shape[last] = 1;
            vec![Tile(vec![count])]
        }
        7 if last > 1 => {
            axes.swap(last - 2, last - 1);
            vec![Flip(last - rng.usize(1..=2)), Permute(axes)]
        }
        _ => vec![Flip(last - 1)],
    };
    Chain { shape, ops }
}

/// A permutation, with one to three flips, crops, subsamples, stretches or tiles.
fn fused(rng: &mut Rng, items: f64) -> Chain {
    let rank = rng.usize(2..=5);
    // This starts as the result's shape. Each operation changes it to what that operation needs.
    let mut shape = sizes(rng, rank, items);
    let (mut repeats, mut ops) = (Vec::new(), Vec::new());
    let mut choices: Vec<usize> = (0..rng.usize(1..=3)).map(|_| rng.usize(..8)).collect();
    choices.sort_unstable();
    for choice in choices {
        let axis = rng.usize(..rank);
        match choice {
            0..=2 => {
                let mut factors = vec![1; rank];
                for axis in [axis, rng.usize(..rank)] {
                    factors[axis] = rng.usize(2..=4);
                    shape[axis] = shape[axis].div_ceil(factors[axis]);
                }
                repeats.push(if choice == 0 { Tile(factors) } else { Stretch(factors) });
            }
            3 | 4 => ops.push(Flip(axis)),
            5 | 6 => {
                let margin = rng.usize(1..=shape[axis].div_ceil(3));
                ops.push(Crop(axis, rng.usize(..=margin), shape[axis]));
                shape[axis] += margin;
            }
            _ => {
                let stride = rng.usize(2..=3);
                ops.push(Subsample(axis, stride));
                shape[axis] *= stride;
            }
        }
    }
    ops.reverse();
    ops.extend(repeats);
    ops.push(shuffled(rng, rank));
    Chain { shape, ops }
}

/// A destination of this shape with gaps: padded along an axis, or every second or third place.
fn strided(rng: &mut Rng, mut shape: Vec<usize>) -> Chain {
    let last = shape.len() - 1;
    let axis = if rng.bool() { last } else { rng.usize(..=last) };
    let size = shape[axis];
    let mut ops = if rng.bool() {
        let margin = rng.usize(1..=size.min(64));
        shape[axis] += margin;
        vec![Crop(axis, rng.usize(..=margin), size)]
    } else {
        let stride = rng.usize(2..=3);
        shape[axis] *= stride;
        vec![Subsample(axis, stride)]
    };
    if rng.usize(..4) == 0 {
        ops.push(Flip(rng.usize(..=last)));
    }
    Chain { shape, ops }
}

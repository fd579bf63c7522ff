//! Sizes around multiples of 2 KB. Rows that lie so far apart compete for the same sets of a cache,
//! so one size can be much slower than its neighbours.

use anyhow::Result;
use restride::Options;
use restride_bench_harness::{Arena, Chain, Job, Operation, Workload, median};

use crate::report::verdict;
use crate::subject::Subject;

const PERIOD: usize = 2048;
/// The farthest neighbours are this many bytes away, which is a multiple of every item's size.
const REACH: usize = 192;
/// Within the second level of cache, within the last, and streamed.
const RESULT_BYTES: [usize; 3] = [250_000, 2_000_000, 20_000_000];
const LARGEST_BYTES: usize = 40_000_000;
const ROUNDS: usize = 3;
/// A slow size is timed this often before it is blamed, since noise is the likelier cause.
const TRIES: usize = 3;
/// The most time for a byte, over the median of the neighbourhood.
const TARGET: f64 = 1.5;

/// Transposes of matrices whose shapes differ by a few items.
type Neighbourhood = Vec<Workload>;

fn around(bytes: usize, item_size: usize, shape: impl Fn(usize) -> [usize; 2]) -> Neighbourhood {
    let transpose = |bytes: usize| {
        let shape = shape(bytes / item_size);
        let chain = Chain { shape: shape.into(), ops: vec![Operation::Permute(vec![1, 0])] };
        Workload::new(format!("{}x{}", shape[0], shape[1]), "pitches", item_size, chain)
    };
    [bytes - REACH, bytes - item_size, bytes, bytes + item_size, bytes + REACH]
        .map(transpose)
        .into()
}

fn neighbourhoods() -> Vec<Neighbourhood> {
    let mut all = Vec::new();
    for item_size in [1, 2, 4, 8] {
        for row in [1, 2, 3, 4, 8].map(|multiple| multiple * PERIOD) {
            for rows in RESULT_BYTES.map(|bytes| (bytes / row) | 1) {
                all.push(around(row, item_size, |items| [rows, items]));
                all.push(around(row, item_size, |items| [items, rows]));
            }
            if (row + REACH).pow(2) / item_size <= LARGEST_BYTES {
                all.push(around(row, item_size, |items| [items, items]));
            }
        }
    }
    // Splitting and merging channels, whose planes have such a size.
    for item_size in [1, 2, 4] {
        for channels in [2, 3, 4, 8] {
            for plane in [1, 2, 32, 450, 2048].map(|multiple| multiple * PERIOD) {
                all.push(around(plane, item_size, |items| [items, channels]));
                all.push(around(plane, item_size, |items| [channels, items]));
            }
        }
    }
    all
}

fn seconds_a_byte(
    arena: &mut Arena,
    offset: usize,
    options: Options,
    workload: &Workload,
) -> Result<f64> {
    let (subject, job) = (Subject::new(workload)?, Job::of(workload)?);
    let mut contenders = [subject.reused_plan(&workload.to_string(), options)?];
    let timing = arena.contest(&job, offset, ROUNDS, &mut contenders)?.remove(0);
    Ok(median(timing.samples) / job.bytes() as f64)
}

/// Prints each size that is much slower than its neighbours, as the command line takes it.
pub fn compare(huge_pages: bool, offset: usize, options: Options) -> Result<()> {
    let mut arena = Arena::new(LARGEST_BYTES, huge_pages)?;
    let mut ratios = Vec::new();
    for sizes in neighbourhoods() {
        let (mut best, mut usual) = (vec![f64::INFINITY; sizes.len()], 0.);
        for _ in 0..TRIES {
            for (best, size) in best.iter_mut().zip(&sizes).filter(|it| *it.0 > TARGET * usual) {
                *best = best.min(seconds_a_byte(&mut arena, offset, options, size)?);
            }
            usual = median(best.clone());
        }
        for (best, size) in best.iter().zip(&sizes) {
            ratios.push(best / usual);
            if best / usual > TARGET {
                println!("{:.2} times its neighbours: '{size}'", best / usual);
            }
        }
    }
    let worst = ratios.iter().copied().fold(0., f64::max);
    let slow = ratios.iter().filter(|&&ratio| ratio > TARGET).count();
    println!(
        "  {:<7}{slow} of {} sizes take over {TARGET} times their neighbours' time for a byte, \
         target 0; the worst takes {worst:.2} times",
        verdict(worst, TARGET),
        ratios.len(),
    );
    Ok(())
}

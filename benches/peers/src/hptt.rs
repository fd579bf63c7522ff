//! HPTT, which permutes the axes of dense arrays of 4-, 8- and 16-byte numbers.

use std::cmp::Reverse;

use hptt::MemoryOrder::RowMajor;
use num_complex::Complex64;
use restride_bench_harness::{Contender, Job, as_items};

/// A job in HPTT's terms: a box inside a C-order source, permuted.
struct Permutation {
    axes: Vec<usize>,
    shape: Vec<usize>,
    /// The shape of the whole source.
    outer: Vec<usize>,
}

impl Permutation {
    fn of(job: &Job) -> Option<Self> {
        let steps = &job.source.steps;
        let mut stored: Vec<usize> = (0..steps.len()).collect();
        stored.sort_by_key(|&axis| Reverse(steps[axis]));
        if !job.is_dense() || steps[*stored.last()?] != 1 {
            return None;
        }
        let (mut outer, mut enclosing) = (Vec::new(), None);
        for &axis in &stored {
            let step = steps[axis] as usize;
            let span = enclosing.replace(step).unwrap_or(job.sizes[axis] * step);
            outer.push(span.is_multiple_of(step).then_some(span / step)?);
        }
        let shape: Vec<usize> = stored.iter().map(|&axis| job.sizes[axis]).collect();
        let fits = shape.iter().zip(&outer).all(|(size, outer)| size <= outer)
            && job.source.base + outer.iter().product::<usize>() <= job.source.len;
        let axes = (0..steps.len()).filter_map(|axis| stored.iter().position(|&at| at == axis));
        fits.then(|| Self { axes: axes.collect(), shape, outer })
    }
}

/// Items of 8 bytes go as `f64`, whatever their type, since only real numbers have vector kernels.
/// Planning is included, as restride's is.
pub fn enter(name: &str, job: &Job, threads: usize) -> Vec<Contender> {
    let jobs = [Some(job.clone()), job.widened()].into_iter().flatten();
    jobs.filter_map(|job| contender(name, &job, threads)).collect()
}

fn contender(name: &str, job: &Job, threads: usize) -> Option<Contender> {
    let Permutation { axes, shape, outer } = Permutation::of(job)?;
    let result: Vec<usize> = axes.iter().map(|&axis| shape[axis]).collect();
    let read = job.source.base..job.source.base + outer.iter().product::<usize>();
    macro_rules! enter {
        ($item:ty, $transpose:ident $(, $conjugate:expr)?) => {
            Contender::new(name, job, move |source, destination, clock| {
                let (source, to) = as_items::<$item>(source, destination)?;
                let (from, one, zero) = (&source[read.clone()], <$item>::from(1.), <$item>::from(0.));
                clock.time(|| {
                    hptt::$transpose(
                        &axes, one, from, &shape, &outer, zero, to, &result, threads,
                        $($conjugate,)? RowMajor,
                    )
                    .expect("the sizes fit");
                });
                Ok(())
            })
        };
    }
    match job.item_size {
        4 => Some(enter!(f32, transpose_f32_sub)),
        8 => Some(enter!(f64, transpose_f64_sub)),
        16 => Some(enter!(Complex64, transpose_c64_sub, false)),
        _ => None,
    }
}

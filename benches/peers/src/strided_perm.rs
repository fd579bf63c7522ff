//! strided-perm, which copies between any two strided views.

use std::hint::black_box;

use anyhow::Result;
use bytemuck::Pod;
use restride_bench_harness::{Clock, Contender, Job, as_items, with_item_type};
use strided_view::{StridedView, StridedViewMut};
use threadteam::{Exec, Pool};

/// It is tried with short contiguous runs both as an axis and as one wider item. Its tiled kernels
/// are for `u32` and `u64`, among others, and those are the types that it gets.
pub fn enter(name: &str, job: &Job, threads: usize) -> Vec<Contender> {
    let contender = |job: Job| {
        let copy = with_item_type!(job.item_size, Item => copy::<Item> as Turn)?;
        let pool = (threads > 1).then(|| Pool::builder().threads(threads).build());
        let pool = pool.transpose().expect("threads can be started");
        Some(Contender::new(name, &job.clone(), move |from, to, clock| {
            copy(&job, pool.as_ref(), from, to, clock)
        }))
    };
    [Some(job.clone()), job.widened()].into_iter().flatten().filter_map(contender).collect()
}

type Turn = fn(&Job, Option<&Pool>, &[u8], &mut [u8], &mut Clock) -> Result<()>;

fn copy<T: Pod + Send + Sync>(
    job: &Job,
    pool: Option<&Pool>,
    source: &[u8],
    destination: &mut [u8],
    clock: &mut Clock,
) -> Result<()> {
    let (source, destination) = as_items::<T>(source, destination)?;
    let (read, written) = (&job.source, &job.destination);
    let from = StridedView::<T>::new(source, &job.sizes, &read.steps, read.base as isize)?;
    let mut to =
        StridedViewMut::new(destination, &job.sizes, &written.steps, written.base as isize)?;
    let mut exec = pool.map_or(Ok(Exec::serial()), |pool| Exec::new(pool, pool.width().get()))?;
    clock.time(|| {
        strided_perm::copy_into(&mut to, black_box(&from), exec.reborrow())
            .expect("the shapes are equal");
    });
    Ok(())
}

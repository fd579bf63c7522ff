//! restride as a contender.

use std::hint::black_box;

use anyhow::{Context, Result};
use bytemuck::Pod;
use restride::{Layout, NestedLayout, Options, Plan, Slice, Source, View, ViewMut};
use restride_bench_harness::{Chain, Clock, Contender, Job, Operation, TINY, Workload};
use restride_bench_harness::{as_items, with_item_type};

/// A workload in restride's own layouts.
#[derive(Clone)]
pub struct Subject {
    source: NestedLayout,
    destination: Layout,
    job: Job,
}

impl Subject {
    pub fn new(workload: &Workload, job: &Job) -> Result<Self> {
        let source = layout_of(&workload.source)?;
        let destination = match &workload.into {
            Some(into) => layout_of(into)?.to_layout().context("the destination is nested")?,
            None => Layout::c_order(source.shape())?,
        };
        Ok(Self { source, destination, job: job.clone() })
    }

    pub fn plan(&self, options: Options) -> restride::Result<Plan> {
        Plan::new(&self.source, &self.destination, self.job.item_size, options)
    }

    /// Plans anew for each copy. A tiny job is one call of `copy` on ready views.
    pub fn contender(&self, name: &str, options: Options) -> Contender {
        let subject = self.clone();
        let copy = with_item_type!(self.job.item_size, Item => Self::copy_views::<Item> as Turn);
        let turn = copy.filter(|_| self.job.bytes() < TINY).unwrap_or(Self::plan_and_run);
        Contender::new(name, &self.job, move |from, to, clock| {
            turn(&subject, options, from, to, clock)
        })
    }

    fn plan_and_run(
        &self,
        options: Options,
        source: &[u8],
        destination: &mut [u8],
        clock: &mut Clock,
    ) -> Result<()> {
        clock.time(|| {
            let plan = black_box(self).plan(options).expect(PLANNED);
            plan.run_bytes(source, destination).expect(PLANNED);
        });
        Ok(())
    }

    fn copy_views<T: Pod>(
        &self,
        options: Options,
        source: &[u8],
        destination: &mut [u8],
        clock: &mut Clock,
    ) -> Result<()> {
        let (source, destination) = as_items::<T>(source, destination)?;
        let mut to = ViewMut::with_layout(destination, self.destination.clone())?;
        match self.source.to_layout() {
            Some(plain) => time_copy(&View::with_layout(source, plain)?, &mut to, options, clock),
            None => {
                let from = Source::with_layout(source, self.source.clone())?;
                time_copy(&from, &mut to, options, clock);
            }
        }
        Ok(())
    }
}

type Turn = fn(&Subject, Options, &[u8], &mut [u8], &mut Clock) -> Result<()>;

const PLANNED: &str = "this copy was planned before, and its buffers fit";

fn time_copy<T: Pod>(
    from: &impl restride::AsSource<T>,
    to: &mut ViewMut<'_, T>,
    options: Options,
    clock: &mut Clock,
) {
    // A tiny copy uses one thread anyway, so it is timed as people write it: with no options.
    let options = if options == Options::new().threads(1) { Options::new() } else { options };
    clock.time(|| restride::copy_with(black_box(from), black_box(to), options).expect(PLANNED));
}

fn layout_of(chain: &Chain) -> Result<NestedLayout> {
    let mut layout = NestedLayout::new(&Layout::c_order(&chain.shape)?)?;
    let along = |axis: usize, slice: Slice| [vec![Slice::every(1); axis], vec![slice]].concat();
    for operation in &chain.ops {
        layout = match *operation {
            Operation::Permute(ref axes) => layout.permute(axes),
            Operation::Reshape(ref shape) => layout.reshape(shape),
            Operation::Tile(ref counts) => layout.tile(counts),
            Operation::Stretch(ref factors) => layout.stretch(factors),
            Operation::Flip(axis) => layout.flip(axis),
            Operation::Subsample(axis, stride) => {
                layout.slice(along(axis, Slice::every(stride.try_into()?)))
            }
            Operation::Crop(axis, skip, keep) => {
                layout.slice(along(axis, Slice::from(skip as isize..(skip + keep) as isize)))
            }
        }?;
    }
    Ok(layout)
}

//! restride as a contender.

use std::hint::black_box;

use anyhow::{Context, Result};
use restride::{Layout, Lazy, NestedLayout, Options, Plan, Slice, View, ViewMut};
use restride_bench_harness::{Chain, Clock, Contender, Operation, Workload};

const PLANNED: &str = "this copy was planned before, and its buffers fit";

/// A workload in restride's own layouts.
pub struct Subject {
    source: NestedLayout,
    destination: Layout,
    item_size: usize,
}

impl Subject {
    pub fn new(workload: &Workload) -> Result<Self> {
        let source = layout_of(&workload.source)?;
        let destination = match &workload.into {
            Some(into) => layout_of(into)?.to_layout().context("the destination is nested")?,
            None => Layout::c_order(source.shape())?,
        };
        Ok(Self { source, destination, item_size: workload.item_size()? })
    }

    pub fn plan(&self, options: Options) -> restride::Result<Plan> {
        Plan::new(&self.source, &self.destination, self.item_size, options)
    }

    /// Runs a plan that was made beforehand.
    pub fn reused_plan(&self, name: &str, options: Options) -> Result<Contender<'_>> {
        let plan = self.plan(options)?;
        Ok(Contender::checked(name, move |from, to, clock| {
            clock.time(|| black_box(&plan).run_bytes(from, to).expect(PLANNED));
            Ok(())
        }))
    }

    /// Only makes a plan.
    pub fn planning(&self, name: &str, options: Options) -> Contender<'_> {
        Contender::unchecked(name, move |_, _, clock| {
            clock.time(|| drop(black_box(black_box(self).plan(options))));
            Ok(())
        })
    }

    /// Calls `copy` on ready views, if the items have a usual size.
    pub fn call(&self, name: &str, options: Options) -> Option<Contender<'_>> {
        let turn = match self.item_size {
            1 => Self::copy_views::<1>,
            2 => Self::copy_views::<2>,
            3 => Self::copy_views::<3>,
            4 => Self::copy_views::<4>,
            6 => Self::copy_views::<6>,
            8 => Self::copy_views::<8>,
            12 => Self::copy_views::<12>,
            16 => Self::copy_views::<16>,
            _ => return None,
        };
        Some(Contender::checked(name, move |from, to, clock| turn(self, options, from, to, clock)))
    }

    fn copy_views<const SIZE: usize>(
        &self,
        options: Options,
        source: &[u8],
        destination: &mut [u8],
        clock: &mut Clock,
    ) -> Result<()> {
        let source = source.as_chunks::<SIZE>().0;
        let mut to = ViewMut::with_layout(destination.as_chunks_mut().0, self.destination.clone())?;
        if let Some(plain) = self.source.to_layout() {
            let from = View::with_layout(source, plain)?;
            clock.time(|| restride::copy_with(black_box(&from), &mut to, options).expect(PLANNED));
        } else {
            let from = Lazy::with_layout(source, &self.source)?;
            clock.time(|| restride::copy_with(black_box(&from), &mut to, options).expect(PLANNED));
        }
        Ok(())
    }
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

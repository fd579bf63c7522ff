//! A workload as one nest of loops.

use anyhow::{Context, Result, ensure};

use crate::model::Model;
use crate::workload::{Chain, Workload};

/// The bytes in a cache line.
pub const LINE: usize = 64;

/// Where one side's items lie, counted in items.
#[derive(Clone, Debug, PartialEq)]
pub struct Side {
    /// A step for each of the job's sizes.
    pub steps: Vec<isize>,
    /// The position of the first item.
    pub base: usize,
    /// The length of the buffer.
    pub len: usize,
}

/// A copy between two strided arrays of one shape. A tiled or stretched axis is several here.
#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    /// The bytes in one item.
    pub item_size: usize,
    /// The length of each loop, the outermost first. None is 1.
    pub sizes: Vec<usize>,
    /// What is read.
    pub source: Side,
    /// What is written.
    pub destination: Side,
}

impl Job {
    /// The loops of a workload. It fails unless the workload is a single copy.
    pub fn of(workload: &Workload) -> Result<Self> {
        let source = Model::of(&workload.source)?;
        let shape = source.shape();
        let dense = Chain { shape: shape.clone(), ops: vec![] };
        let into = workload.into.as_ref().unwrap_or(&dense);
        let destination = Model::of(into).context("the destination")?;
        ensure!(
            destination.shape() == shape,
            "the result has shape {shape:?}, but the destination {:?}",
            destination.shape()
        );
        let mut written_steps = Vec::new();
        for (axis, parts) in source.axes.iter().enumerate() {
            let (mut inside, step) = destination.plain_axis(axis).context("the destination")?;
            ensure!(step != 0 || inside == 1, "the destination repeats along axis {axis}");
            for &(size, _) in parts {
                inside /= size;
                written_steps.push(step * inside as isize);
            }
        }
        let (sizes, read_steps) = source.axes.concat().into_iter().unzip();
        let side = |steps, model: &Model, chain: &Chain| Side {
            steps,
            base: model.base as usize,
            len: chain.shape.iter().product(),
        };
        Ok(Self {
            item_size: workload.item_size()?,
            sizes,
            source: side(read_steps, &source, &workload.source),
            destination: side(written_steps, &destination, into),
        })
    }

    /// The size of the result.
    pub fn bytes(&self) -> usize {
        self.sizes.iter().product::<usize>() * self.item_size
    }

    /// The size of one side's buffer.
    pub fn buffer_bytes(&self, side: &Side) -> usize {
        side.len * self.item_size
    }

    /// The bytes in the cache lines that hold one side's items, if its buffer starts `offset`
    /// bytes into a line.
    pub fn touched_bytes(&self, side: &Side, offset: usize) -> usize {
        let mut axes: Vec<_> = side
            .steps
            .iter()
            .zip(&self.sizes)
            .filter(|&(&step, _)| step != 0)
            .map(|(step, &size)| (step.unsigned_abs() * self.item_size, size))
            .collect();
        axes.sort_unstable();
        let first = offset + self.lowest(side) * self.item_size;
        let lines = |start: usize, length: usize| (start % LINE + length).div_ceil(LINE);
        let span = axes.iter().fold(self.item_size, |span, (step, size)| span + step * (size - 1));

        // Items with less than a line between them form a run that touches all of its lines.
        let (mut run, mut axes) = (self.item_size, axes.into_iter().peekable());
        while let Some((step, size)) = axes.next_if(|&(step, _)| step < run + LINE) {
            run += step * (size - 1);
        }
        // How many runs start at each byte of a line.
        let mut starts = [0; LINE];
        starts[first % LINE] = 1;
        for (step, size) in axes {
            let before = std::mem::replace(&mut starts, [0; LINE]);
            for index in 0..size.min(LINE) {
                for (start, runs) in before.iter().enumerate() {
                    starts[(start + index * step) % LINE] += runs * (size - index).div_ceil(LINE);
                }
            }
        }
        let touched: usize = (0..LINE).map(|start| starts[start] * lines(start, run)).sum();
        touched.min(lines(first, span)) * LINE
    }

    /// The lowest position of one side.
    fn lowest(&self, side: &Side) -> usize {
        let behind = |(&step, &size): (&isize, &usize)| step.min(0).unsigned_abs() * (size - 1);
        side.base - side.steps.iter().zip(&self.sizes).map(behind).sum::<usize>()
    }
}

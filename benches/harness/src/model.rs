//! Where a chain of operations leaves each item.
//!
//! This repeats what restride's layouts do, on purpose: results are checked against it.

use anyhow::{Context, Result, bail, ensure};

use crate::workload::{Chain, Operation};

/// A size and a step in items.
pub(crate) type Part = (usize, isize);

/// Each axis is a list of parts, the outermost first, none of size 1.
pub(crate) struct Model {
    pub axes: Vec<Vec<Part>>,
    pub base: isize,
}

impl Model {
    pub fn of(chain: &Chain) -> Result<Self> {
        let mut model = Self { axes: vec![vec![(count(&chain.shape)?, 1)]], base: 0 };
        for operation in [Operation::Reshape(chain.shape.clone())].iter().chain(&chain.ops) {
            model.apply(operation).with_context(|| serde_json::json!(operation))?;
            model.axes.iter_mut().for_each(|parts| *parts = merged(parts));
            count(&model.axes.iter().flatten().map(|part| part.0).collect::<Vec<_>>())?;
        }
        Ok(model)
    }

    pub fn shape(&self) -> Vec<usize> {
        self.axes.iter().map(|parts| parts.iter().map(|part| part.0).product()).collect()
    }

    /// The size and step of an axis that has no more than one part.
    pub fn plain_axis(&self, axis: usize) -> Result<Part> {
        match self.axes.get(axis).context("there is no such axis")?[..] {
            [] => Ok((1, 0)),
            [part] => Ok(part),
            _ => bail!("axis {axis} is tiled, stretched or merged, so this is not a single copy"),
        }
    }

    fn apply(&mut self, operation: &Operation) -> Result<()> {
        let rank = self.axes.len();
        match *operation {
            Operation::Permute(ref order) => {
                let is_permutation = order.len() == rank && (0..rank).all(|n| order.contains(&n));
                ensure!(is_permutation, "it must name each of the {rank} axes once");
                self.axes = order.iter().map(|&axis| self.axes[axis].clone()).collect();
            }
            Operation::Reshape(ref shape) => self.reshape(shape)?,
            Operation::Tile(ref counts) => {
                self.axes.splice(..0, vec![vec![]; counts.len().saturating_sub(rank)]);
                for (parts, &count) in self.axes.iter_mut().rev().zip(counts.iter().rev()) {
                    parts.insert(0, (count, 0));
                }
            }
            Operation::Stretch(ref factors) => {
                ensure!(factors.len() == rank, "it needs a factor for each of the {rank} axes");
                for (parts, &factor) in self.axes.iter_mut().zip(factors) {
                    parts.push((factor, 0));
                }
            }
            Operation::Flip(axis) => {
                for (size, step) in self.axes.get_mut(axis).context("there is no such axis")? {
                    self.base += (*size as isize - 1) * *step;
                    *step = -*step;
                }
            }
            Operation::Subsample(axis, stride) => {
                let (size, step) = self.plain_axis(axis)?;
                ensure!(stride > 0, "the stride must be at least 1");
                self.axes[axis] = vec![(size.div_ceil(stride), step * stride.min(size) as isize)];
            }
            Operation::Crop(axis, skip, keep) => {
                let (size, step) = self.plain_axis(axis)?;
                ensure!(skip.saturating_add(keep) <= size, "the axis has only {size} indices");
                self.base += skip as isize * step;
                self.axes[axis] = vec![(keep, step)];
            }
        }
        Ok(())
    }

    fn reshape(&mut self, shape: &[usize]) -> Result<()> {
        let old = self.shape();
        ensure!(count(shape)? == count(&old)?, "shape {old:?} has another number of items");
        let mut unused = merged(&self.axes.concat());
        self.axes = vec![vec![]; shape.len()];
        for (parts, &size) in self.axes.iter_mut().zip(shape).rev() {
            let mut wanted = size;
            while wanted > 1 {
                let (size, step) = unused.pop().expect("the counts are equal");
                let taken = size.min(wanted);
                ensure!(
                    size.max(wanted).is_multiple_of(taken),
                    "it cuts an axis unevenly, so this is not a single copy"
                );
                parts.insert(0, (taken, step));
                unused.extend((taken < size).then_some((size / taken, step * taken as isize)));
                wanted /= taken;
            }
        }
        Ok(())
    }
}

/// More items than any machine holds, and few enough that positions in bytes cannot overflow.
const MOST_ITEMS: usize = 1 << 40;

fn count(shape: &[usize]) -> Result<usize> {
    let count = shape.iter().fold(1, |count: usize, &size| count.saturating_mul(size));
    ensure!((1..=MOST_ITEMS).contains(&count), "shape {shape:?} must hold 1 to 2^40 items");
    Ok(count)
}

fn merged(parts: &[Part]) -> Vec<Part> {
    let mut kept: Vec<Part> = Vec::new();
    for &(size, step) in parts.iter().filter(|part| part.0 != 1) {
        match kept.last_mut() {
            Some(outer) if step.checked_mul(size as isize) == Some(outer.1) => {
                *outer = (outer.0.saturating_mul(size), step);
            }
            _ => kept.push((size, step)),
        }
    }
    kept
}

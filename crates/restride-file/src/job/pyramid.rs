//! The coarser levels of an image, each of which is made from the one before in the new store.

use std::sync::{Arc, OnceLock};

use restride::internal::AxisNeed;
use restride::{Astype, Chain, Dtype, Number, Operation, Options, Order};

use crate::boxes::{Chunks, Source};
use crate::codec::Workspace;
use crate::dataset::{Dataset, Variable};
use crate::description::Description;
use crate::error::{Result, fault};
use crate::format::zarr::NewArray;
use crate::format::{Array, Data};
use crate::progress::Watch;
use crate::task::Task;

/// A level, with half as many items along its last two axes as the one before.
pub(super) struct Halved {
    /// The name of that one in the store.
    pub(super) finer_name: String,
    /// It is set once that one has been written.
    pub(super) finer: OnceLock<Arc<dyn Source>>,
    finer_shape: Vec<usize>,
    dtype: Dtype,
    is_sampled: bool,
}

/// Adds the level `name` after the variable of this `number`, which is stored as `finer`.
pub(super) fn add_level(
    dataset: &mut Dataset,
    number: usize,
    finer: &NewArray,
    name: String,
) -> Result<Arc<Halved>> {
    let (before, old) = (&dataset.variables[number], finer.description());
    let halved = |sizes: &[usize]| {
        let first = sizes.len() - 2;
        Vec::from_iter(
            sizes
                .iter()
                .enumerate()
                .map(|(axis, size)| size.div_ceil(if axis < first { 1 } else { 2 })),
        )
    };
    let source = Arc::new(Halved {
        finer_name: before.final_name().to_owned(),
        finer: OnceLock::new(),
        finer_shape: old.shape().to_vec(),
        dtype: before.task()?.dtype(),
        is_sampled: before.is_sampled(),
    });
    let mut description =
        Description::new(old.format(), old.item_type().clone(), &halved(old.shape()), Order::C, 0)?;
    (description.chunks, description.shards) = (old.chunks.clone(), old.shards.clone());
    // Each item takes four of the finer level's, which are decoded first.
    let grain = finer.chunks();
    let grain = Chunks { shape: halved(&grain.shape), weight: 16, copies: 4, ..grain };
    let shape = description.shape().to_vec();
    let task = Task::new(Array::new(description, Data::Chunked(grain, source.clone())))?;
    let mut level =
        Variable { name: name.clone(), new_name: Some(name), task: Ok(task), ..before.clone() };
    level.is_changed = true;
    level.notes.attributes.take_if(|_| before.meaning.packing.is_none());
    for (dimension, size) in level.dimensions.iter_mut().zip(shape) {
        let mut new = dataset.dimensions[*dimension].clone();
        (new.size, *dimension) = (size, dataset.dimensions.len());
        dataset.dimensions.push(new);
    }
    dataset.variables.push(level);
    Ok(source)
}

impl Source for Halved {
    fn read(
        &self,
        selection: &[AxisNeed],
        buffer: &mut [u8],
        workspaces: &mut [Workspace],
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let finer = self
            .finer
            .get()
            .ok_or_else(|| fault!(Format, "the finer level has not been written"))?;
        let (mut doubled, first) = (selection.to_vec(), selection.len() - 2);
        for (need, &size) in doubled.iter_mut().zip(&self.finer_shape).skip(first) {
            // No operation follows, so a block asks for a plain box.
            let range = 2 * need.ranges[0].start..size.min(2 * need.ranges[0].end);
            *need = AxisNeed { ranges: vec![range], step: if self.is_sampled { 2 } else { 1 } };
        }
        if self.is_sampled {
            return finer.read(&doubled, buffer, workspaces, watch);
        }
        let (size, [rows, width]) = (self.dtype.size(), [0, 1].map(|it| doubled[first + it].len()));
        let mut fine = vec![0; doubled.iter().map(AxisNeed::len).product::<usize>() * size];
        finer.read(&doubled, &mut fine, workspaces, watch)?;
        let converter = |count: usize, from: Dtype, how: Astype| {
            Chain::dense([count], from)?
                .then(Operation::Astype(how))?
                .plan(Options::new().threads(1))
        };
        let widen = converter(width, self.dtype, Astype::new(Number::F64))?;
        let narrow = converter(
            width.div_ceil(2),
            Number::F64.into(),
            Astype::new(self.dtype).saturate(true),
        )?;
        let (mut wide, mut means) =
            ([vec![0; 8 * width], vec![0; 8 * width]], vec![0; 8 * width.div_ceil(2)]);
        let pairs =
            fine.chunks(rows * width * size).flat_map(|plane| plane.chunks(2 * width * size));
        for (pair, row) in pairs.zip(buffer.chunks_mut(width.div_ceil(2) * size)) {
            // A last row or column with no partner counts twice.
            widen.run_bytes(&pair[..width * size], &mut wide[0])?;
            widen.run_bytes(&pair[pair.len() - width * size..], &mut wide[1])?;
            let [upper, lower] = wide.each_ref().map(|it| it.as_chunks::<8>().0.chunks(2));
            for ((upper, lower), mean) in upper.zip(lower).zip(means.as_chunks_mut().0) {
                let quarter = |pair: &[[u8; 8]]| {
                    0.25 * f64::from_ne_bytes(pair[0])
                        + 0.25 * f64::from_ne_bytes(pair[pair.len() - 1])
                };
                *mean = (quarter(upper) + quarter(lower)).to_ne_bytes();
            }
            narrow.run_bytes(&means, row)?;
        }
        Ok(())
    }
}

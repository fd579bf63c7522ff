//! ndarray's `assign` as a contender.

use std::hint::black_box;

use anyhow::{Result, anyhow};
use bytemuck::Pod;
use ndarray::{ArrayView, ArrayViewMut, Axis, Dimension, IxDyn, ShapeBuilder};
use ndarray::{Ix1, Ix2, Ix3, Ix4, Ix5, Ix6};

use crate::contest::{Clock, Contender};
use crate::job::{Job, Side, TINY};

/// Evaluates to `Some($body)` with `$item` as a native type of `$size` bytes, if there is one.
#[macro_export]
macro_rules! with_item_type {
    ($size:expr, $item:ident => $body:expr) => {
        $crate::with_item_type!(
            @ $size, $item, $body, u8, u16, [u8; 3], u32, [u16; 3], u64, [u32; 3], [u64; 2]
        )
    };
    (@ $size:expr, $item:ident, $body:expr, $($kind:ty),*) => {
        match $size {
            $(size if size == size_of::<$kind>() => {
                type $item = $kind;
                Some($body)
            })*
            _ => None,
        }
    };
}

/// The two buffers as items. It fails if the chosen offset misaligns them.
pub fn as_items<'a, T: Pod>(
    source: &'a [u8],
    destination: &'a mut [u8],
) -> Result<(&'a [T], &'a mut [T])> {
    let misaligned = |_| anyhow!("it needs an offset that is a multiple of {}", align_of::<T>());
    Ok((
        bytemuck::try_cast_slice(source).map_err(misaligned)?,
        bytemuck::try_cast_slice_mut(destination).map_err(misaligned)?,
    ))
}

/// `assign` between ready views. Their rank is static, which is faster, up to ndarray's limit of
/// six. Tiny jobs take the dynamic rank, since restride's is dynamic too.
pub fn ndarray(name: &str, job: &Job) -> Option<Contender> {
    let assign = with_item_type!(job.item_size, Item => match job.sizes.len() {
        _ if job.bytes() < TINY => assign::<Item, IxDyn>,
        1 => assign::<Item, Ix1>,
        2 => assign::<Item, Ix2>,
        3 => assign::<Item, Ix3>,
        4 => assign::<Item, Ix4>,
        5 => assign::<Item, Ix5>,
        6 => assign::<Item, Ix6>,
        _ => assign::<Item, IxDyn>,
    })?;
    let owned = job.clone();
    Some(Contender::new(name, job, move |from, to, clock| assign(&owned, from, to, clock)))
}

fn assign<T: Pod, D: Dimension>(
    job: &Job,
    source: &[u8],
    destination: &mut [u8],
    clock: &mut Clock,
) -> Result<()> {
    let (source, destination) = as_items::<T>(source, destination)?;
    let shape = |side: &Side| {
        let steps: Vec<usize> = side.steps.iter().map(|step| step.unsigned_abs()).collect();
        IxDyn(&job.sizes).strides(IxDyn(&steps))
    };
    let (read, written) = (&job.source, &job.destination);
    let mut from = ArrayView::from_shape(shape(read), &source[job.lowest(read)..])?;
    let mut to = ArrayViewMut::from_shape(shape(written), &mut destination[job.lowest(written)..])?;
    for axis in 0..job.sizes.len() {
        if read.steps[axis] < 0 {
            from.invert_axis(Axis(axis));
        }
        if written.steps[axis] < 0 {
            to.invert_axis(Axis(axis));
        }
    }
    let (from, mut to) = (from.into_dimensionality::<D>()?, to.into_dimensionality::<D>()?);
    clock.time(|| black_box(&mut to).assign(black_box(&from)));
    Ok(())
}

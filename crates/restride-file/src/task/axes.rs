//! Which axis of a source each axis of a result still is, so that names and chunks can follow.

use restride::internal::{ChainExt, resolve_axis};
use restride::{Chain, Dtype, Layout, Operation, Slice};

/// For each axis after `operation`, the one before that it continues.
pub(crate) fn continued(
    operation: &Operation,
    before: &[usize],
    after: &[usize],
) -> Vec<Option<usize>> {
    let (rank, none) = (before.len(), || vec![None; after.len()]);
    match operation {
        Operation::Permute(axes) => {
            axes.iter().map(|&axis| resolve_axis(axis, rank).ok()).collect()
        }
        Operation::Slice(slices) => {
            let takes_one = |slice: &&Slice| !matches!(slice, Slice::NewAxis | Slice::Ellipsis);
            let (mut axes, mut result) = ((0..rank).map(Some), Vec::new());
            for slice in slices {
                match slice {
                    Slice::NewAxis => result.push(None),
                    Slice::Index(_) => drop(axes.next()),
                    Slice::Ellipsis => {
                        result.extend(
                            axes.by_ref().take(rank - slices.iter().filter(takes_one).count()),
                        );
                    }
                    _ => result.extend(axes.next()),
                }
            }
            result.into_iter().chain(axes).collect()
        }
        Operation::Pattern(_) | Operation::Reshape(_) | Operation::View(_) => {
            // An axis of one item can be told from a new one only once it has two.
            let longer: Vec<_> = before.iter().map(|&size| size.max(2)).collect();
            let by_name =
                matches!(operation, Operation::Pattern(_)).then(|| traced(operation, &longer));
            by_name.flatten().or_else(|| traced(operation, before)).unwrap_or_else(none)
        }
        Operation::Take { axis: None, .. }
        | Operation::Repeat { axis: None, .. }
        | Operation::Roll { axes: None, .. }
            if rank != 1 =>
        {
            none()
        }
        _ => (0..after.len()).map(|axis| (axis + rank).checked_sub(after.len())).collect(),
    }
}

/// Applies `operation` to a layout in which each axis can be known by its step.
fn traced(operation: &Operation, shape: &[usize]) -> Option<Vec<Option<usize>>> {
    let apart =
        Layout::c_order(shape.iter().map(|size| size.saturating_mul(2)).collect::<Vec<_>>())
            .ok()?;
    let layout = Layout::new(shape, apart.steps(), 0).ok()?;
    let result =
        Chain::new(layout, Dtype::opaque(1)).ok()?.then(operation.clone()).ok()?.layout()?;
    let origin = |axis: usize| {
        let mut line = vec![Slice::Index(0); result.rank()];
        line[axis] = Slice::from(..);
        let line = result.slice(line).ok()?.to_layout().filter(|line| line.shape()[0] > 1)?;
        let is_it =
            |&old: &usize| line.shape() == [shape[old]] && line.steps() == [apart.steps()[old]];
        (0..shape.len()).find(is_it)
    };
    Some((0..result.rank()).map(origin).collect())
}

//! Which shard of a new checkpoint each tensor goes to.

use std::collections::BTreeSet;

use crate::dataset::Variable;
use crate::format::Data;
use crate::format::checkpoint::Checkpoint;

/// For each of the `variables`, the number of the shard of `old` that it came from. One from
/// elsewhere joins the tensor before it.
pub(super) fn as_before(variables: &[Variable], old: &Checkpoint) -> Vec<usize> {
    let by_data = |variable: &Variable| match &variable.task.as_ref().ok()?.sources.first()?.data {
        Data::Flat(region) => old.shard_at(&region.path),
        _ => None,
    };
    let next = |last: &mut usize, variable: &Variable| {
        let home = old.homes.get(&variable.name).copied().or_else(|| by_data(variable));
        *last = home.unwrap_or(*last);
        Some(*last)
    };
    variables.iter().scan(0, next).collect()
}

/// Fills one shard after another with tensors of these `sizes`. One that is larger than `most` has
/// a shard to itself.
pub(super) fn by_size(sizes: impl Iterator<Item = u64>, most: u64) -> Vec<usize> {
    let next = |(shard, filled): &mut (usize, u64), size: u64| {
        if *filled > 0 && size > 0 && filled.saturating_add(size) > most {
            (*shard, *filled) = (*shard + 1, 0);
        }
        *filled = filled.saturating_add(size);
        Some(*shard)
    };
    sizes.scan((0, 0), next).collect()
}

/// The shards that have a tensor, in order.
pub(super) fn in_use(homes: &[usize]) -> Vec<usize> {
    BTreeSet::from_iter(homes.iter().copied()).into_iter().collect()
}

#[cfg(test)]
#[test]
fn a_shard_is_filled_up_to_the_limit() {
    assert_eq!(by_size([4, 6, 1, 20, 0, 3, 3].into_iter(), 10), [0, 0, 1, 2, 2, 3, 3]);
    assert_eq!(by_size([0, 20, 20].into_iter(), 10), [0, 0, 1]);
}

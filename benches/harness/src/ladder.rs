//! One layout of each kind, at any size.

use crate::workload::Operation::{Flip, Permute, Stretch};
use crate::workload::{Chain, Workload};

/// Workloads whose results have about `bytes` bytes. Each has its layout's name as its family.
pub fn ladder(bytes: usize) -> Vec<Workload> {
    let root = |per_item: usize, degree: f64| {
        (bytes as f64 / per_item as f64).powf(degree.recip()).round().max(2.) as usize
    };
    let square = |per_item| vec![root(per_item, 2.); 2];
    let layouts = [
        ("transpose_f32", 4, square(4), vec![Permute(vec![1, 0])]),
        ("transpose_u8", 1, square(1), vec![Permute(vec![1, 0])]),
        ("reverse_axes_u16", 2, vec![root(2, 3.); 3], vec![Permute(vec![2, 1, 0])]),
        ("rotate_rgb", 3, square(3), vec![Flip(1), Permute(vec![1, 0])]),
        ("split_rgb", 1, vec![root(3, 1.), 3], vec![Permute(vec![1, 0])]),
        ("swap_rows_u16", 2, vec![root(1024, 1.), 8, 64], vec![Permute(vec![1, 0, 2])]),
        ("enlarge_u8", 1, square(4), vec![Stretch(vec![2, 2])]),
    ];
    let workload = |(name, item_size, shape, ops): (&str, _, _, _)| {
        Workload::new(name.into(), name, item_size, Chain { shape, ops })
    };
    layouts.map(workload).into()
}

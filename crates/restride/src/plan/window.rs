//! From the source offset of each byte of a vector to the loads that gather them.

use crate::kernel::{Geometry, Window};

/// Appends the fewest windows that fill each byte `at` of a vector from `sources[at]`, where there
/// is one. Returns `false` as soon as that takes more than `limit`.
pub(super) fn cover(
    sources: &[Option<isize>],
    geometry: Geometry,
    limit: usize,
    windows: &mut Vec<Window>,
) -> bool {
    let first = windows.len();
    // A group that a window does not need still loads, so it points at a byte that is there.
    let idle = sources.iter().flatten().next().copied().unwrap_or(0);
    for (group, sources) in sources.chunks(geometry.group).enumerate() {
        let mut missing = sources
            .iter()
            .rev()
            .fold(0_u64, |bits, source| bits << 1 | u64::from(source.is_some()));
        let mut nth = first;
        while let Some(offset) = set_bits(missing).filter_map(|at| sources[at]).min() {
            if nth - first == limit {
                return false;
            }
            if nth == windows.len() {
                windows.push(Window {
                    indices: [Window::UNUSED; 64],
                    offsets: [idle; 2],
                    picked: 0,
                    filled: 0,
                });
            }
            let (window, start) = (&mut windows[nth], group * geometry.group);
            let (mut picked, mut filled) = (0, 0);
            for at in set_bits(missing) {
                let index = sources[at].map_or(usize::MAX, |source| source.abs_diff(offset));
                if index < geometry.group {
                    window.indices[start + at] = index as u8;
                    picked |= 1 << index;
                    filled |= 1 << at;
                }
            }
            window.offsets[group] = offset;
            window.picked |= picked << start;
            window.filled |= filled << start;
            missing &= !filled;
            nth += 1;
        }
    }
    true
}

fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lowest)
    })
}

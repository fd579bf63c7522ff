//! Random copies.

use crate::{Layout, NestedLayout, Options, Order, Plan, Slice};

/// Emulators and sanitizers take fewer cases, and a hunt for faults takes more.
pub fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("RESTRIDE_TEST_CASES").map_or(1500, |count| count.parse().unwrap())
}

/// SplitMix64. A case is named by its seed.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ mixed >> 31) % limit as u64) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    pub fn bytes(&mut self, len: usize) -> Vec<u8> {
        let words = std::iter::repeat_with(|| self.below(usize::MAX).to_le_bytes());
        words.flatten().take(len).collect()
    }

    fn permutation(&mut self, rank: usize) -> Vec<usize> {
        let mut axes = Vec::from_iter(0..rank);
        (1..rank).for_each(|at| axes.swap(at, self.below(at + 1)));
        axes
    }
}

/// Both layouts count bytes.
#[derive(Debug)]
pub struct Case {
    pub source: NestedLayout,
    pub destination: Layout,
    pub item_size: usize,
}

/// A shape of about `room` items, with sizes around those at which kernels change their ways.
fn shape(random: &mut Random, mut room: usize) -> Vec<usize> {
    let has_tiny_axes = random.one_in(8);
    let rank = if has_tiny_axes {
        6 + random.below(10)
    } else {
        random.pick(&[1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6])
    };
    let mut shape = Vec::new();
    for left in (0..rank).rev() {
        let size = match random.below(4) {
            _ if has_tiny_axes => 2 + random.below(4) / 3,
            _ if left == 0 && !random.one_in(3) => room,
            0 => 1 + random.below(5),
            1 => 2 + random.below(18),
            2 => (4 << random.below(7)) + random.below(3) - 1,
            _ => 1 + random.below(2 * room.isqrt() + 1),
        };
        shape.push(size.min(room));
        room = (room / size).max(1);
    }
    random.permutation(rank).into_iter().map(|axis| shape[axis]).collect()
}

fn rearranged(random: &mut Random, layout: Layout) -> Layout {
    let rank = layout.rank();
    let (axis, other) = (random.below(rank), random.below(rank));
    let size = layout.shape()[axis];
    let result = match random.below(12) {
        0..=4 => layout.permute(random.permutation(rank)),
        5 | 6 => layout.flip(axis),
        7 | 8 => {
            let skip = random.below(size.min(3));
            layout.crop(axis, skip, size - skip - random.below((size - skip).min(3)))
        }
        9 => layout.subsample(axis, 2 + random.below(3)),
        10 => layout.windows(axis, 1 + random.below(size.min(4)), 1 + random.below(3)),
        _ => layout.diagonal(axis, other),
    };
    result.unwrap_or(layout)
}

fn replicated(random: &mut Random, source: NestedLayout, room: usize) -> NestedLayout {
    let mut counts = vec![1; source.rank()];
    let most = room / source.item_count();
    counts[random.below(source.rank())] =
        random.pick(&[2, 2, 3, 4, 5, 16, 67, most]).clamp(1, most.max(2));
    if random.one_in(2) { source.tile(counts) } else { source.stretch(counts) }.unwrap()
}

/// A destination with padding, steps, flips and its axes in any order.
fn strided(random: &mut Random, shape: &[usize]) -> Layout {
    let order = if random.one_in(2) {
        random.permutation(shape.len())
    } else {
        Vec::from_iter(0..shape.len())
    };
    let (stepped, padded) = (random.below(2 * shape.len()), random.below(shape.len()));
    let stride = |axis| if axis == stepped { 2 } else { 1 };
    let outer = order.iter().map(|&axis| shape[axis] * stride(axis) + usize::from(axis == padded));
    let inverse =
        (0..shape.len()).map(|axis| order.iter().position(|&other| other == axis).unwrap());
    let layout =
        Layout::c_order(Vec::from_iter(outer)).unwrap().permute(Vec::from_iter(inverse)).unwrap();
    let slices = shape.iter().enumerate().map(|(axis, &size)| {
        let (step, last) = (stride(axis) as isize, ((size - 1) * stride(axis)) as isize);
        match random.one_in(6) {
            true => Slice::Range { start: Some(last), stop: None, step: -step },
            false => Slice::Range { start: None, stop: Some(last + 1), step },
        }
    });
    layout.slice(Vec::from_iter(slices)).unwrap()
}

/// Steps in bytes, the axes of `order` from the innermost. Only a source overlaps itself.
fn spaced(
    random: &mut Random,
    shape: &[usize],
    order: Vec<usize>,
    item_size: usize,
    is_source: bool,
) -> Option<Layout> {
    let (mut steps, mut span, is_dense) = (vec![0; shape.len()], item_size, random.one_in(2));
    for axis in order {
        let step = match random.below(12) {
            _ if is_dense => span,
            0 => span.checked_mul(2 + random.below(3))?,
            1 => span.checked_add(1 + random.below(70))?,
            2 => span.checked_next_power_of_two()?,
            3 => span.checked_mul(1 << random.below(18))?,
            4 if is_source => 0,
            5 if is_source => 1 + random.below(span.min(200)),
            _ => span,
        };
        span = span.max(step).checked_add(step.checked_mul(shape[axis] - 1)?)?;
        steps[axis] = isize::try_from(step).ok()? * if random.one_in(8) { -1 } else { 1 };
    }
    isize::try_from(span).ok()?;
    Layout::from_steps(shape, steps).ok()
}

impl Case {
    /// A copy of up to `1 << bits` bytes, unless its gaps overflow the address space.
    pub fn vast(random: &mut Random, bits: usize) -> Option<Self> {
        let item_size = match (random.below(10), 1 << random.below(bits - 1)) {
            (0 | 1, _) => 1 + random.below(40),
            (2, limit) => 1 + random.below(limit),
            _ => random.pick(&[1, 1, 1, 1, 2, 2, 3, 4, 8, 16]),
        };
        let rank = random.pick(&[1, 2, 2, 3, 3, 4, 4, 4, 5, 5, 6, 8, 20]);
        let (mut shape, mut room) = (vec![1; rank], (1 << bits) / item_size);
        for (nth, axis) in random.permutation(rank).into_iter().enumerate() {
            let power = 2 << random.below(if rank > 6 { 4 } else { 13 });
            let size = match random.one_in(2) {
                _ if nth + 1 == rank => room - random.below(room / 2 + 1),
                true => power + random.below(3) - 1,
                false => 2 + random.below(power),
            };
            shape[axis] = size.min(room);
            room /= shape[axis];
        }
        let order = random.permutation(rank);
        let source = NestedLayout::new(&spaced(random, &shape, order, item_size, true)?).ok()?;
        let destination = spaced(random, &shape, (0..rank).rev().collect(), item_size, false)?;
        Some(Self { source, destination, item_size })
    }

    /// A copy of up to about 300 KB, made by a chain of operations.
    pub fn new(random: &mut Random) -> Self {
        let item_size = match random.one_in(4) {
            true => 1 + random.below(40),
            false => random.pick(&[1, 1, 1, 2, 2, 3, 4, 4, 8, 16]),
        };
        let room =
            (random.pick(&[300, 5_000, 5_000, 40_000, 40_000, 300_000]) / item_size).min(100_000);
        let replications = random.pick(&[0, 0, 0, 1, 1, 2]);
        let shrink = if replications > 0 { random.pick(&[2, 4, 16, 1000]) } else { 1 };
        let mut shape = shape(random, (room / shrink).max(3));
        // Rows of whole cache lines let the kernels align their squares.
        if random.one_in(4) {
            let long_sizes = shape.iter_mut().filter(|size| **size >= 48);
            long_sizes
                .for_each(|size| *size = size.next_multiple_of(64 >> item_size.ilog2().min(4)));
        }
        // Sides that are large powers of two crowd the caches.
        if random.one_in(8) {
            shape.iter_mut().for_each(|size| *size = 1 << size.ilog2());
        }
        let mut layout = Layout::c_order(shape).unwrap();
        for _ in 0..random.below(5) {
            layout = rearranged(random, layout);
        }
        let mut source = NestedLayout::new(&layout).unwrap();
        for _ in 0..replications {
            source = replicated(random, source, room);
        }
        let destination = match random.below(8) {
            0 | 1 => strided(random, source.shape()),
            2 => Layout::dense(source.shape(), Order::Fortran).unwrap(),
            _ => Layout::c_order(source.shape()).unwrap(),
        };
        // A field of a record: items that are not a whole number of items apart.
        let mut pitch = || item_size + if random.one_in(12) { 1 + random.below(3) } else { 0 };
        Self {
            source: source.in_bytes(pitch()).unwrap(),
            destination: destination.in_bytes(pitch()).unwrap(),
            item_size,
        }
    }

    pub fn transposed(rows: usize, columns: usize, item_size: usize) -> Self {
        let dense = |shape| Layout::c_order(shape).unwrap().in_bytes(item_size).unwrap();
        let source = NestedLayout::new(&dense([rows, columns]).transpose()).unwrap();
        Self { source, destination: dense([columns, rows]), item_size }
    }

    pub fn without_alpha(pixels: usize) -> Self {
        let source = NestedLayout::new(&Layout::new([pixels, 3], [4, 1], 0).unwrap()).unwrap();
        Self { source, destination: Layout::c_order([pixels, 3]).unwrap(), item_size: 1 }
    }

    pub fn plan(&self, options: Options) -> Plan {
        Plan::with_byte_steps(&self.source, &self.destination, self.item_size, options).unwrap()
    }

    /// The oracle.
    pub fn copy_naively(&self, source: &[u8], destination: &mut [u8]) {
        for (from, to) in self.source.parts().positions().zip(self.destination.positions()) {
            destination[to..][..self.item_size].copy_from_slice(&source[from..][..self.item_size]);
        }
    }
}

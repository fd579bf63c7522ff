//! Each operation by its formula, one item at a time.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Astype, Dtype, Factor, Layout, Operation, PadMode};

/// An array in C order.
#[derive(Clone)]
pub struct Dense {
    pub shape: Vec<usize>,
    pub items: Vec<Vec<u8>>,
    /// The number of the source that each item came from, and its number there.
    pub origins: Vec<Option<(usize, usize)>>,
}

fn resolved(axis: isize, rank: usize) -> usize {
    axis.rem_euclid(rank as isize) as usize
}

fn index_along(shape: &[usize], axis: usize, number: usize) -> usize {
    number / shape[axis + 1..].iter().product::<usize>() % shape[axis]
}

fn padded_index(index: isize, size: isize, mode: PadMode) -> Option<usize> {
    let mut index = index;
    while !(0..size).contains(&index) {
        index = match mode {
            PadMode::Constant => return None,
            PadMode::Edge => index.clamp(0, size - 1),
            PadMode::Wrap => index - index.signum() * size,
            PadMode::Reflect if size == 1 => 0,
            PadMode::Reflect => {
                if index < 0 {
                    -index
                } else {
                    2 * (size - 1) - index
                }
            }
            PadMode::Symmetric => {
                if index < 0 {
                    -index - 1
                } else {
                    2 * size - 1 - index
                }
            }
        };
    }
    Some(index as usize)
}

impl Dense {
    fn picked(&self, shape: &[usize], numbers: Vec<Option<usize>>, constant: &[u8]) -> Self {
        let item = |number: &Option<usize>| number.map_or(constant, |at| &self.items[at]).to_vec();
        let origins = numbers.iter().map(|&number| self.origins[number?]).collect();
        Self { shape: shape.to_vec(), items: numbers.iter().map(item).collect(), origins }
    }

    /// Index `i` of `axis`, which gets the size `size`, is the old `index(i)`, or else `constant`.
    pub fn along(
        &self,
        axis: usize,
        size: usize,
        index: impl Fn(usize) -> Option<usize>,
        constant: &[u8],
    ) -> Self {
        let mut shape = self.shape.clone();
        let (old, inner) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
        shape[axis] = size;
        let number = |at: usize| {
            Some((at / inner / size * old + index(at / inner % size)?) * inner + at % inner)
        };
        self.picked(&shape, (0..shape.iter().product()).map(number).collect(), constant)
    }

    fn flat_unless(&self, axis: Option<isize>) -> (Self, usize) {
        match axis {
            Some(axis) => (self.clone(), resolved(axis, self.shape.len())),
            None => (Self { shape: vec![self.items.len()], ..self.clone() }, 0),
        }
    }

    fn take(&self, axis: usize, indices: &[usize]) -> Self {
        self.along(axis, indices.len(), |index| Some(indices[index]), &[])
    }

    fn roll(&self, axis: Option<isize>, shift: isize) -> Self {
        let (array, axis) = self.flat_unless(axis);
        let size = array.shape[axis];
        let rolled =
            array.along(axis, size, |index| Some(resolved(index as isize - shift, size)), &[]);
        Self { shape: self.shape.clone(), ..rolled }
    }

    fn convert(&self, astype: &Astype, from: Dtype) -> Self {
        let convert = |(number, item): (usize, &Vec<u8>)| {
            let one = |factor: &Factor| {
                let axis = factor.axis().map(|axis| resolved(axis, self.shape.len()));
                let index = axis.map_or(0, |axis| index_along(&self.shape, axis, number));
                Factor::All(factor.values().nth(index).unwrap())
            };
            let (scale, bias) = (astype.scale.as_ref().map(one), astype.bias.as_ref().map(one));
            Astype { scale, bias, ..astype.clone() }.apply_to_item(from, item).unwrap()
        };
        Self { items: self.items.iter().enumerate().map(convert).collect(), ..self.clone() }
    }

    /// `shape` is that of the result. The operations of a layout have a model of their own.
    pub fn apply(&self, operation: &Operation, dtype: Dtype, shape: &[usize]) -> Self {
        match operation {
            Operation::Pad { widths, mode, value } => {
                let constant = if value.is_empty() { vec![0; dtype.size()] } else { value.clone() };
                (0..self.shape.len()).fold(self.clone(), |array, axis| {
                    let ((before, after), size) = (widths[axis % widths.len()], array.shape[axis]);
                    let index =
                        |at| padded_index(at as isize - before as isize, size as isize, *mode);
                    array.along(axis, before + size + after, index, &constant)
                })
            }
            Operation::Roll { shifts, axes } => {
                let axes: Vec<_> =
                    axes.as_ref().map_or(vec![None], |it| it.iter().copied().map(Some).collect());
                (0..shifts.len().max(axes.len())).fold(self.clone(), |array, nth| {
                    array.roll(axes[nth % axes.len()], shifts[nth % shifts.len()])
                })
            }
            Operation::Take { indices, axis } => {
                let (array, axis) = self.flat_unless(*axis);
                let indices = indices.iter().map(|index| resolved(index, array.shape[axis]));
                array.take(axis, &Vec::from_iter(indices))
            }
            Operation::Repeat { counts, axis } => {
                let ((array, axis), counts) =
                    (self.flat_unless(*axis), Vec::from_iter(counts.iter()));
                let repeats = |index: usize| vec![index; counts[index % counts.len()] as usize];
                array.take(axis, &Vec::from_iter((0..array.shape[axis]).flat_map(repeats)))
            }
            Operation::Astype(astype) => self.convert(astype, dtype),
            Operation::SwapBytes(ranges) => {
                let mut swapped = self.clone();
                for item in &mut swapped.items {
                    ranges.iter().for_each(|range| item[range.clone()].reverse());
                }
                swapped
            }
            _ => {
                let numbers = operation.numbers(&self.shape).unwrap();
                self.picked(shape, numbers.parts().positions().map(Some).collect(), &[])
            }
        }
    }

    pub fn concatenate(parts: &[Self], axis: usize) -> Self {
        let mut shape = parts[0].shape.clone();
        shape[axis] = parts.iter().map(|part| part.shape[axis]).sum();
        let mut joined = Self { shape, items: Vec::new(), origins: Vec::new() };
        for outer in 0..joined.shape[..axis].iter().product() {
            for part in parts {
                let len: usize = part.shape[axis..].iter().product();
                joined.items.extend_from_slice(&part.items[outer * len..][..len]);
                joined.origins.extend_from_slice(&part.origins[outer * len..][..len]);
            }
        }
        joined
    }

    /// Each source that some item came from, with the indices of those items along each axis.
    pub fn reads(&self, sources: &[Self]) -> Vec<(usize, Vec<Vec<usize>>)> {
        let mut reads = BTreeMap::new();
        for &(source, number) in self.origins.iter().flatten() {
            let shape = &sources[source].shape;
            let sets = reads.entry(source).or_insert_with(|| vec![BTreeSet::new(); shape.len()]);
            for (axis, set) in sets.iter_mut().enumerate() {
                set.insert(index_along(shape, axis, number));
            }
        }
        let listed = |sets: Vec<BTreeSet<usize>>| sets.into_iter().map(Vec::from_iter).collect();
        reads.into_iter().map(|(source, sets)| (source, listed(sets))).collect()
    }

    /// The items of source number `source`, which lie in `bytes` under `layout`.
    pub fn read(source: usize, bytes: &[u8], layout: &Layout, size: usize) -> Self {
        let items = Vec::from_iter(layout.positions().map(|at| bytes[at..][..size].to_vec()));
        let origins = (0..items.len()).map(|number| Some((source, number))).collect();
        Self { shape: layout.shape().to_vec(), items, origins }
    }
}

//! Seeded random chains, with their sources and their results.

use std::fmt::Write;

use super::model::Dense;
use crate::chain::Survey;
use crate::{
    Astype, ByteOrder, Chain, Dtype, Factor, Layout, Number, Operation, PadMode, Result, Slice,
};

#[derive(Clone)]
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// One step of SplitMix64.
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound.max(1) as u64) as usize
    }

    /// From `-bound` to below `bound`.
    fn within(&mut self, bound: usize) -> isize {
        self.below(2 * bound) as isize - bound as isize
    }

    pub fn chance(&mut self, one_in: usize) -> bool {
        self.below(one_in) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn list<T>(&mut self, len: usize, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..len).map(|_| make(self)).collect()
    }

    fn permutation(&mut self, len: usize) -> Vec<usize> {
        let mut order = Vec::from_iter(0..len);
        (1..len).for_each(|last| order.swap(last, self.below(last + 1)));
        order
    }

    /// No byte has both of its highest bits of exponent, so no float is NaN, whose payload may vary.
    fn bytes(&mut self, len: usize) -> Vec<u8> {
        self.list(len, |random| random.next() as u8 & !0x20)
    }

    /// A layout in bytes that can be written: often dense, and else permuted, flipped or with gaps.
    pub fn destination(&mut self, shape: &[usize], item_size: usize) -> Layout {
        let is_dense = self.chance(2);
        let (mut steps, mut step) = (vec![0; shape.len()], item_size);
        let order =
            if is_dense { Vec::from_iter(0..shape.len()) } else { self.permutation(shape.len()) };
        for &axis in order.iter().rev() {
            step += if !is_dense && self.chance(4) { self.below(item_size + 2) } else { 0 };
            steps[axis] = step as isize * if !is_dense && self.chance(4) { -1 } else { 1 };
            step *= shape[axis];
        }
        let base = Layout::from_steps(shape, &steps).unwrap().base();
        Layout::new(shape, steps, base + self.pick(&[0, 0, 1, 16, 40])).unwrap()
    }

    fn number(&mut self) -> Dtype {
        use Number::{F32, I16, U8};
        let number =
            if self.chance(2) { self.pick(&[U8, I16, F32]) } else { self.pick(Number::ALL) };
        Dtype::new(number, self.pick(&[ByteOrder::Little, ByteOrder::Little, ByteOrder::Big]))
    }

    fn factor(&mut self, shape: &[usize]) -> Option<Factor> {
        let value = |random: &mut Self| (random.within(8) as f64 + 0.5) / 4.0;
        match self.below(3) {
            0 => None,
            1 if !shape.is_empty() => {
                let axis = self.below(shape.len());
                let (values, axis) = (self.list(shape[axis], value), axis as isize);
                let narrow = Vec::from_iter(values.iter().map(|&value| value as f32)).into();
                Some(match values.len() % 2 {
                    0 => Factor::Along { axis, values },
                    _ => Factor::AlongF32 { axis, values: narrow },
                })
            }
            _ => Some(value(self).into()),
        }
    }

    /// Another shape for as many items.
    fn reshaped(&mut self, mut count: usize) -> Vec<isize> {
        let mut shape = vec![-1];
        for _ in 0..self.below(4) {
            let divisors =
                Vec::from_iter((1..=count.clamp(1, 40)).filter(|it| count.is_multiple_of(*it)));
            let size = self.pick(&divisors);
            shape.insert(self.below(shape.len() + 1), size as isize);
            count /= size;
        }
        shape
    }

    fn view(&mut self, shape: &[usize]) -> Result<Layout> {
        let dense = Layout::c_order(shape)?;
        let (axis, other) = (self.below(shape.len()), self.below(shape.len()));
        match self.below(4) {
            0 => dense.windows(axis, 1 + self.below(4), 1 + self.below(3)),
            1 => dense.flip(axis)?.diagonal(axis, other),
            2 => dense.offset_diagonal(self.within(2), axis, other),
            _ => dense.insert_axis(axis)?.replicate(axis, 1 + self.below(3)),
        }
    }

    /// An operation that fits an array of `shape` more often than not.
    fn operation(&mut self, shape: &[usize], dtype: Dtype) -> Result<Operation> {
        use PadMode::{Constant, Edge, Reflect, Symmetric, Wrap};
        let (rank, count) = (shape.len(), shape.iter().product::<usize>());
        let axis = (rank > 0 && !self.chance(6)).then(|| self.within(rank));
        let size = axis.map_or(count, |axis| shape[axis.rem_euclid(rank as isize) as usize]);
        let small = |random: &mut Self| random.pick(&[1, 1, 1, 2, 3]);
        Ok(match self.below(20) {
            0 | 1 => {
                let mut slice = |&size: &usize| match self.below(8) {
                    0 => Slice::Index(self.within(size)),
                    1..4 => Slice::every(self.pick(&[1, 1, -1, 2, -3, 7])),
                    _ => (self.below(size / 3 + 1) as isize
                        ..(size - self.below(size / 3 + 1)) as isize)
                        .into(),
                };
                Operation::Slice(shape.iter().map(&mut slice).collect())
            }
            2..=4 => {
                Operation::Permute(self.permutation(rank).iter().map(|&it| it as isize).collect())
            }
            5 => Operation::Flip(axis.unwrap_or(0)),
            6 | 7 => Operation::Reshape(self.reshaped(count)),
            8 if self.chance(2) => Operation::Tile(self.list(rank, small)),
            8 => Operation::Stretch(self.list(rank, small)),
            9 if self.chance(3) => Operation::Pattern("a ... b -> (b 2 a) ...".parse()?),
            9 => Operation::View(self.view(shape)?),
            10..=12 => {
                let mut width = |size| {
                    if self.chance(12) {
                        self.below(4 * size + 3)
                    } else {
                        self.pick(&[0, 0, 1, 2])
                    }
                };
                let widths = shape.iter().map(|&size| (width(size), width(size))).collect();
                let mode = self.pick(&[Constant, Constant, Edge, Reflect, Symmetric, Wrap]);
                let value = if self.chance(3) { Vec::new() } else { self.bytes(dtype.size()) };
                Operation::Pad { widths, mode, value }
            }
            13 | 14 => {
                let len = 1 + self.below(3);
                let axes = axis.map(|_| self.list(len, |random| random.within(rank)));
                Operation::Roll {
                    shifts: self.list(len, |random| random.within(2 * size + 1)),
                    axes,
                }
            }
            15 | 16 => {
                let len = self.below(3 * size / 2 + 3);
                Operation::Take {
                    indices: self.list(len, |random| random.within(size)).into(),
                    axis,
                }
            }
            17 => {
                let (len, bound) = (self.pick(&[1, size, size, size]), self.pick(&[2, 3, 5]));
                Operation::Repeat {
                    counts: self.list(len, |it| it.below(bound) as isize).into(),
                    axis,
                }
            }
            _ if dtype.number().is_none() => {
                let cut = self.below(dtype.size() + 1);
                Operation::SwapBytes(vec![cut / 3..cut, cut..dtype.size()])
            }
            _ => {
                let (scale, bias) = (self.factor(shape), self.factor(shape));
                Operation::Astype(Astype {
                    dtype: self.number(),
                    scale,
                    bias,
                    saturate: self.chance(2),
                    care: None,
                })
            }
        })
    }
}

pub struct Case {
    pub chain: Chain,
    pub result: Dense,
    pub sources: Vec<Vec<u8>>,
    /// The items of each source.
    pub arrays: Vec<Dense>,
    /// How it was made.
    pub story: String,
}

/// The sources and the story so far.
struct Maker {
    /// Makes the bytes, so that two parts can be alike in all else.
    data: Random,
    sources: Vec<Vec<u8>>,
    arrays: Vec<Dense>,
    story: String,
}

type Made = (Chain, Dense);

impl Case {
    pub fn new(random: &mut Random, max_items: usize) -> Self {
        let story = format!("seed {:#x}:", random.0);
        let data = Random::new(random.next());
        let mut maker = Maker { data, sources: Vec::new(), arrays: Vec::new(), story };
        let (chain, result) = maker.chain(random, max_items, 2);
        let Maker { sources, arrays, story, .. } = maker;
        Self { chain, result, sources, arrays, story }
    }

    /// A join of many small parts, each with borders, flips, rolls and a crop of its own.
    pub fn batch(random: &mut Random) -> Self {
        use PadMode::{Constant, Edge, Reflect, Symmetric, Wrap};
        let (story, data) = (format!("batch {:#x}:", random.0), Random::new(random.next()));
        let mut maker = Maker { data, sources: Vec::new(), arrays: Vec::new(), story };
        let (rank, dtype) = (1 + random.below(3), random.number());
        let (shape, value) = (random.list(rank, |it| 1 + it.below(5)), random.bytes(dtype.size()));
        let (is_stack, axis) = (random.chance(2), random.below(rank));
        let astype = Astype { scale: random.factor(&shape), ..Astype::new(Number::F32) };
        let converts = random.chance(2) && astype.check(&shape, dtype).is_ok();
        let part = |_| {
            let whole = Vec::from_iter(shape.iter().map(|size| size + 2 + random.below(2)));
            let order = random.permutation(rank);
            let mut made =
                maker.source(random, &Vec::from_iter(order.iter().map(|&at| whole[at])), dtype);
            let back =
                (0..rank).map(|axis| order.iter().position(|&at| at == axis).unwrap() as isize);
            let mut widths = vec![(0, 0); rank];
            (widths[random.below(rank)], widths[0]) = ((random.below(3), random.below(3)), (1, 0));
            let mode = random.pick(&[Constant, Constant, Edge, Reflect, Symmetric, Wrap]);
            let crop = |&size: &usize| {
                let start = random.below(3) as isize;
                Slice::from(start..start + size as isize)
            };
            let crop = Operation::Slice(shape.iter().map(crop).collect());
            let operations = [
                Some(Operation::Permute(back.collect())),
                Some(Operation::Pad { widths, mode, value: value.clone() }),
                random.chance(2).then(|| Operation::Flip(random.within(rank))),
                Some(crop),
                random.chance(4).then(|| Operation::Roll { shifts: vec![1], axes: Some(vec![0]) }),
                converts.then(|| Operation::Astype(astype.clone())),
            ];
            for operation in operations.into_iter().flatten() {
                let chain = made.0.then(operation.clone()).unwrap();
                made = (chain.clone(), made.1.apply(&operation, made.0.dtype(), chain.shape()));
            }
            made
        };
        let (chain, result) = joined((0..20).map(part).collect(), axis, is_stack);
        let Maker { sources, arrays, story, .. } = maker;
        Self { chain, result, sources, arrays, story }
    }

    /// The buffers that a plan for one call takes, in which a source that is used twice has one.
    pub fn shared_sources(&self) -> Vec<Vec<u8>> {
        let all = Survey::new(&self.chain, false).sources;
        let place = |one: &Chain| all.iter().position(|other| other.identity() == one.identity());
        self.chain
            .sources()
            .into_iter()
            .map(|it| self.sources[place(it).unwrap()].clone())
            .collect()
    }
}

impl Maker {
    fn source(&mut self, random: &mut Random, shape: &[usize], dtype: Dtype) -> Made {
        let layout = random.destination(shape, dtype.size());
        let bytes = self.data.bytes(layout.buffer_len() + dtype.size());
        let array = Dense::read(self.sources.len(), &bytes, &layout, dtype.size());
        write!(self.story, "\nsource {layout:?} of {dtype}").unwrap();
        self.sources.push(bytes);
        self.arrays.push(array.clone());
        (Chain::new(layout, dtype).unwrap(), array)
    }

    fn chain(&mut self, random: &mut Random, max_items: usize, joins: usize) -> Made {
        let (mut chain, mut array) = if joins > 0 && random.chance(3) {
            self.join(random, max_items, joins)
        } else {
            let (mut shape, mut room) = (Vec::new(), max_items / 3);
            for left in (1..=random.pick(&[0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 5])).rev() {
                let even = (room as f64).powf(1.0 / f64::from(left)) as usize;
                let size =
                    if random.chance(60) { 0 } else { 1 + random.below((2 * even).min(room)) };
                shape.insert(random.below(shape.len() + 1), size);
                room /= size.max(1);
            }
            let dtype = match random.chance(4) {
                true => Dtype::opaque(random.pick(&[0, 1, 3, 3, 6, 12, 20, 40, 70, 130])),
                false => random.number(),
            };
            self.source(random, &shape, dtype)
        };
        for _ in 0..random.pick(&[0, 1, 1, 2, 2, 3, 4, 6, 12]) {
            let Ok(operation) = random.operation(chain.shape(), chain.dtype()) else { continue };
            let fits = |next: &Chain| {
                next.shape().iter().map(|&it| it.max(1)).product::<usize>() <= max_items
            };
            let Some(next) = chain.then(operation.clone()).ok().filter(fits) else { continue };
            let mut told = format!("{operation:?}");
            told.truncate(300);
            write!(self.story, "\n  {told} -> {:?}", next.shape()).unwrap();
            array = array.apply(&operation, chain.dtype(), next.shape());
            assert_eq!(array.shape, next.shape(), "{}", self.story);
            chain = next;
        }
        (chain, array)
    }

    fn join(&mut self, random: &mut Random, max_items: usize, joins: usize) -> Made {
        let count = random.pick(&[1, 2, 2, 3, 3, 5, 17]);
        let (recipe, max_items) = (random.clone(), max_items / count + 3);
        let first = self.sources.len();
        let mut parts = vec![self.chain(random, max_items, joins - 1)];
        let first = first..self.sources.len();
        let (mut shape, dtype) = (parts[0].1.shape.clone(), parts[0].0.dtype());
        let is_stack = shape.is_empty() || random.chance(2);
        let axis = random.below(shape.len() + usize::from(is_stack));
        while parts.len() < count {
            if random.chance(5) {
                if !is_stack {
                    shape[axis] = random.below(4);
                }
                parts.push(self.source(random, &shape, dtype));
            } else if random.chance(4) {
                // The very same links, which read the same items again.
                self.sources.extend_from_within(first.clone());
                self.arrays.extend_from_within(first.clone());
                let (chain, mut array) = parts[0].clone();
                let later = self.sources.len() - first.end;
                array.origins.iter_mut().flatten().for_each(|(source, _)| *source += later);
                parts.push((chain, array));
            } else {
                parts.push(self.chain(&mut recipe.clone(), max_items, joins - 1));
            }
        }
        write!(self.story, "\njoin {count} along {axis}, as a stack: {is_stack}").unwrap();
        joined(parts, axis, is_stack)
    }
}

fn joined(parts: Vec<Made>, axis: usize, is_stack: bool) -> Made {
    let (chains, mut arrays): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    let chain = if is_stack {
        arrays.iter_mut().for_each(|array| array.shape.insert(axis, 1));
        Chain::stack(chains, axis as isize)
    } else {
        Chain::concatenate(chains, axis as isize)
    };
    (chain.unwrap(), Dense::concatenate(&arrays, axis))
}

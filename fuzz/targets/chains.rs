//! A chain that joins, pads, rolls, takes and converts, run by every back end and compared with the
//! formula of each operation, one item at a time.

#![no_main]

use std::rc::Rc;

use libfuzzer_sys::fuzz_target;
use restride::internal::AstypeExt;
use restride::{
    Astype, Backend, ByteOrder, Chain, Dtype, Factor, Layout, Number, Operation, Options, PadMode,
    Slice,
};
use restride_fuzz::dice::Dice;
use restride_fuzz::model::count;
use restride_fuzz::{destination, dice_from, positions};

/// Enough for several tiles of wide items, and few enough for a hundred runs a second.
const MAX_ITEMS: usize = 1 << 12;
const CANARY: u8 = 0xff;

/// Gives the item at an index.
type Formula = Rc<dyn Fn(&[usize]) -> Vec<u8>>;
type Array = (Chain, Formula);

/// One bit of every exponent is clear. So no float is NaN, whose payload a conversion may change.
fn noise(len: usize, seed: usize) -> Vec<u8> {
    let byte = |at: usize| ((at + 77 * seed) as u32).wrapping_mul(0x9e37_79b9) >> 24;
    (0..len).map(|at| byte(at) as u8 & !0x20).collect()
}

fn number(dice: &mut Dice) -> Dtype {
    let order = if dice.one_in(4) { ByteOrder::Big } else { ByteOrder::Little };
    Dtype::new(dice.pick(Number::ALL), order)
}

fn index_of(number: usize, shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|axis| number / count(&shape[axis + 1..]) % shape[axis]).collect()
}

fn source(dice: &mut Dice, shape: &[usize], dtype: Dtype, sources: &mut Vec<Vec<u8>>) -> Array {
    let (size, layout) = (dtype.size(), dice.layout_of(shape));
    // It ends with its last item, so that the sanitizer sees any access past it.
    let bytes = noise(layout.buffer_len() * size, sources.len());
    sources.push(bytes.clone());
    let chain = Chain::new(layout.in_bytes(size).unwrap(), dtype).unwrap();
    (chain, Rc::new(move |index| bytes[layout.position(index).unwrap() * size..][..size].to_vec()))
}

fn padded(index: isize, size: isize, mode: PadMode) -> Option<isize> {
    let mirrored = |period: isize, back: isize| {
        let at = index.rem_euclid(period.max(1));
        if at < size { at } else { back - at }
    };
    match mode {
        PadMode::Edge => Some(index.clamp(0, size - 1)),
        PadMode::Wrap => Some(index.rem_euclid(size)),
        PadMode::Reflect => Some(mirrored(2 * size - 2, 2 * size - 2)),
        PadMode::Symmetric => Some(mirrored(2 * size, 2 * size - 1)),
        _ => (0..size).contains(&index).then_some(index),
    }
}

/// An operation along `axis`. Each new index has an old one, or else stands for the `constant`.
fn along(
    dice: &mut Dice,
    (axis, shape): (usize, &[usize]),
    constant: &[u8],
) -> (Operation, Box<dyn Fn(isize) -> Option<isize>>) {
    use PadMode::{Constant, Edge, Reflect, Symmetric, Wrap};
    let (size, signed) = (shape[axis] as isize, axis as isize);
    match dice.below(6) {
        0 | 1 => {
            let mut widths = vec![(0, 0); shape.len()];
            let most = dice.pick(&[3, 40]);
            widths[axis] = (dice.below(most), dice.below(most));
            let before = widths[axis].0 as isize;
            let mode = dice.pick(&[Constant, Edge, Reflect, Symmetric, Wrap]);
            let pad = Operation::Pad { widths, mode, value: constant.to_vec() };
            (pad, Box::new(move |at| padded(at - before, size, mode)))
        }
        2 => {
            let shift = dice.signed(200);
            let roll = Operation::Roll { shifts: vec![shift], axes: Some(vec![signed]) };
            (roll, Box::new(move |at| Some((at - shift).rem_euclid(size))))
        }
        3 => {
            let len = dice.below(40);
            let indices = dice.list(len, |dice| dice.below(2 * shape[axis]) as isize - size);
            let take = Operation::Take { indices: indices.clone().into(), axis: Some(signed) };
            (take, Box::new(move |at| Some(indices[at as usize].rem_euclid(size))))
        }
        4 => {
            let (mut slices, step) = (vec![Slice::every(1); axis + 1], dice.pick(&[-1, 2, -3]));
            slices[axis] = Slice::every(step);
            let first = if step < 0 { size - 1 } else { 0 };
            (Operation::Slice(slices), Box::new(move |at| Some(first + at * step)))
        }
        _ => {
            let mut counts = vec![1; shape.len()];
            counts[axis] = dice.within(2..=3);
            (Operation::Tile(counts), Box::new(move |at| Some(at % size)))
        }
    }
}

fn step(dice: &mut Dice, (chain, old): &Array) -> (Operation, Formula) {
    let (shape, from, old) = (chain.shape().to_vec(), chain.dtype(), old.clone());
    let axis = dice.below(shape.len());
    match dice.below(8) {
        0 => {
            let axes = dice.shuffled((0..shape.len()).collect());
            let permute = Operation::Permute(axes.iter().map(|&it| it as isize).collect());
            let formula = move |index: &[usize]| {
                let mut before = index.to_vec();
                axes.iter().zip(index).for_each(|(&axis, &at)| before[axis] = at);
                old(&before)
            };
            (permute, Rc::new(formula))
        }
        1 => {
            let rank = dice.within(1..=4);
            let sizes = dice.factors(count(&shape), rank);
            let reshape = Operation::Reshape(sizes.iter().map(|&it| it as isize).collect());
            let formula = move |index: &[usize]| {
                let number = index.iter().zip(&sizes).fold(0, |sum, (at, size)| sum * size + at);
                old(&index_of(number, &shape))
            };
            (reshape, Rc::new(formula))
        }
        2 | 3 => {
            let mut plain = Astype::new(number(dice)).saturate(dice.one_in(2));
            if dice.one_in(3) {
                plain = plain.bias(dice.signed(9) as f64);
            }
            let scales =
                dice.one_in(2).then(|| Vec::from_iter((0..shape[axis]).map(|at| at as f64 - 1.5)));
            let factor = scales.clone().map(|values| Factor::Along { axis: axis as isize, values });
            let astype = factor.into_iter().fold(plain.clone(), Astype::scale);
            let formula = move |index: &[usize]| {
                let scale = scales.iter().map(|values| values[index[axis]]);
                scale.fold(plain.clone(), Astype::scale).apply_to_item(from, &old(index)).unwrap()
            };
            (Operation::Astype(astype), Rc::new(formula))
        }
        _ => {
            let constant = noise(from.size(), dice.below(9));
            let (operation, old_index) = along(dice, (axis, &shape), &constant);
            let formula = move |index: &[usize]| {
                let Some(at) = old_index(index[axis] as isize) else { return constant.clone() };
                old(&[&index[..axis], &[at as usize], &index[axis + 1..]].concat())
            };
            (operation, Rc::new(formula))
        }
    }
}

/// Some operations, of which those are left out that do not fit.
fn steps(dice: &mut Dice, mut array: Array) -> Array {
    for _ in 0..dice.below(7) {
        let (operation, formula) = step(dice, &array);
        if let Some(next) = array.0.then(operation).ok().filter(|it| count(it.shape()) <= MAX_ITEMS)
        {
            array = (next, formula);
        }
    }
    array
}

/// `first`, and new sources that fit it.
fn join(dice: &mut Dice, first: Array, sources: &mut Vec<Vec<u8>>) -> Array {
    let (mut shape, dtype, is_stack) = (first.0.shape().to_vec(), first.0.dtype(), dice.one_in(2));
    let (axis, mut parts) = (dice.below(shape.len() + usize::from(is_stack)), vec![first]);
    for _ in 0..dice.below(5) {
        if !is_stack {
            shape[axis] = dice.below(5);
        }
        parts.push(source(dice, &shape, dtype, sources));
    }
    let chains: Vec<_> = parts.iter().map(|part| part.0.clone()).collect();
    let joined = match is_stack {
        true => Chain::stack(chains, axis as isize),
        false => Chain::concatenate(chains, axis as isize),
    };
    let formula = move |index: &[usize]| {
        let mut index = index.to_vec();
        if is_stack {
            return parts[index.remove(axis)].1(&index);
        }
        for (chain, formula) in &parts {
            match index[axis].checked_sub(chain.shape()[axis]) {
                Some(later) => index[axis] = later,
                None => return formula(&index),
            }
        }
        panic!("the join is longer than its parts")
    };
    (joined.unwrap(), Rc::new(formula))
}

fuzz_target!(|bytes: &[u8]| {
    let (dice, mut sources) = (&mut dice_from(bytes), Vec::new());
    let rank = dice.within(1..=4);
    let shape = dice.list(rank, |dice| if dice.one_in(3) { dice.size(100) } else { dice.size(5) });
    if count(&shape) > MAX_ITEMS {
        return;
    }
    let dtype = if dice.one_in(4) { Dtype::opaque(dice.within(1..=40)) } else { number(dice) };
    let mut array = source(dice, &shape, dtype, &mut sources);
    array = steps(dice, array);
    for _ in 0..dice.below(3) {
        if count(array.0.shape()) <= MAX_ITEMS {
            array = join(dice, array, &mut sources);
            array = steps(dice, array);
        }
    }

    let (chain, formula) = array;
    let (shape, size) = (chain.shape(), chain.dtype().size());
    let gapped = destination(dice, shape).filter(|it| it.buffer_len() <= 8 * MAX_ITEMS);
    let items = gapped.unwrap_or_else(|| Layout::c_order(shape).unwrap());
    let (offset, layout) = (dice.below(64), items.in_bytes(size).unwrap());
    let blank = vec![CANARY; offset + items.buffer_len() * size];
    let mut expected = blank.clone();
    for (number, position) in positions(&layout).into_iter().enumerate() {
        expected[offset + position..][..size].copy_from_slice(&formula(&index_of(number, shape)));
    }
    let sources: Vec<_> = sources.iter().map(Vec::as_slice).collect();
    for backend in Backend::available() {
        let options = Options::new().backend(backend).streaming(dice.one_in(2));
        let (plan, mut made) = (chain.plan_into(&layout, options).unwrap(), blank.clone());
        plan.run_lists(&sources, &mut [&mut made[offset..]]).unwrap();
        assert!(made == expected, "{chain:?} into {layout:?}\n{plan}");
    }
});

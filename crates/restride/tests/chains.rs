//! Chains at their edges: known pitfalls, bad input, great lengths, and the memory that they take.
//! Random chains are compared with a model inside the crate.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, System};
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering};

use restride::internal::{ChainExt, IndexListExt, PlanExt};
use restride::{
    Backend, Chain, Dtype, ErrorKind, IndexList, Layout, Lazy, Number, Operation, Options, Order,
    PadMode, Plan, Result, Slice, View,
};

/// Keeps count of the bytes that each thread holds, and of the most that it has held.
struct Metered;

thread_local! {
    static HELD_AND_PEAK: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Metered {
    unsafe fn alloc(&self, layout: std::alloc::Layout) -> *mut u8 {
        let (held, peak) = HELD_AND_PEAK.get();
        HELD_AND_PEAK.set((held + layout.size() as isize, peak.max(held + layout.size() as isize)));
        // SAFETY: the conditions are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: std::alloc::Layout) {
        let (held, peak) = HELD_AND_PEAK.get();
        HELD_AND_PEAK.set((held - layout.size() as isize, peak));
        // SAFETY: the conditions are the same.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Metered = Metered;

fn peak_bytes(work: impl FnOnce()) -> usize {
    HELD_AND_PEAK.set((0, 0));
    work();
    HELD_AND_PEAK.get().1 as usize
}

fn row<T: restride::NoUninit>(items: &[T]) -> Lazy<'_, T> {
    View::new(items, [items.len()]).unwrap().lazy()
}

fn items<T: restride::NoUninit>(lazy: Result<Lazy<'_, T>>) -> Vec<T> {
    lazy.unwrap().to_array().unwrap().into_vec()
}

fn passes<T: restride::NoUninit>(lazy: &Lazy<'_, T>) -> usize {
    lazy.chain().plan(Options::new()).unwrap().passes()
}

#[test]
fn a_border_may_be_wider_than_the_array() {
    let padded = row(&[1, 2, 3]).pad([(1, 8)], PadMode::Reflect);
    assert_eq!(items(padded), [2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3]);
    assert_eq!(items(row(&[5]).pad([(2, 2)], PadMode::Reflect)), [5; 5]);
    assert_eq!(items(row(&[]).pad_constant([(1, 1)], 7)), [7, 7]);
    let long = items(row(&[1_u8, 2]).pad([(0, 3_000_000)], PadMode::Symmetric));
    assert!(long.into_iter().eq([1, 2, 2, 1].into_iter().cycle().take(3_000_002)));
}

#[test]
fn a_shift_may_pass_the_end_any_number_of_times() {
    assert_eq!(items(row(&[1, 2, 3]).roll(4, 0)), [3, 1, 2]);
    assert_eq!(items(row(&[1, 2, 3]).roll(isize::MIN, 0)), [3, 1, 2]);
}

#[test]
fn bad_input_is_refused_with_its_numbers() {
    use ErrorKind::{Argument, Axis, Index, Overflow, Shape, Type};
    let of = |shape: &[usize]| Chain::dense(shape, Number::I16).unwrap();
    let take = |indices: Vec<isize>| Operation::Take { indices: indices.into(), axis: Some(0) };
    let repeat = |counts: Vec<isize>| Operation::Repeat { counts: counts.into(), axis: Some(0) };
    let pad = |widths, mode| Operation::Pad { widths, mode, value: Vec::new() };
    let roll = |shifts, axes| Operation::Roll { shifts, axes: Some(axes) };
    let swapped = Chain::dense([2], Dtype::new(Number::I16, restride::ByteOrder::Big)).unwrap();
    let odd_constant =
        Operation::Pad { widths: vec![(1, 1)], mode: PadMode::Constant, value: vec![0] };
    for (result, kind, words) in [
        (
            of(&[0, 2]).then(take(vec![1])),
            Index,
            "take: index 1 is out of range for axis 0 of size 0",
        ),
        (of(&[3]).then(take(vec![0, -4])), Index, "index -4 is out of range for axis 0 of size 3"),
        (of(&[3]).then(take(vec![isize::MIN])), Index, "-9223372036854775808 is out of range"),
        (of(&[3]).then(repeat(vec![1, -2, 1])), Argument, "repeat: count -2 is negative"),
        (of(&[3]).then(repeat(vec![1, 1])), Shape, "size 3, so it needs as many counts"),
        (of(&[3]).then(repeat(vec![isize::MAX])), Overflow, "the sum of the counts overflows"),
        (of(&[0]).then(pad(vec![(1, 1)], PadMode::Reflect)), Shape, "pad: axis 0 is empty"),
        (
            of(&[2]).then(pad(vec![(1, 1); 2], PadMode::Edge)),
            Shape,
            "pairs of widths, or one for all, not 2",
        ),
        (
            of(&[2]).then(pad(vec![(usize::MAX, 1)], PadMode::Edge)),
            Overflow,
            "padded by 18446744073709551615",
        ),
        (of(&[2]).then(odd_constant), Argument, "the constant has 1 bytes, but an item has 2"),
        (of(&[2]).then(roll(vec![1], vec![1])), Axis, "roll: axis 1 is out of range for rank 1"),
        (
            of(&[2]).then(roll(vec![1, 2], vec![0; 3])),
            Shape,
            "shifts [1, 2] do not pair with axes [0, 0, 0]",
        ),
        (of(&[2]).view(|_| Layout::c_order([3])), ErrorKind::OutOfBounds, "needs 3 items"),
        (Chain::stack([], 0), Argument, "stack: there must be at least one part"),
        (Chain::stack([of(&[2]), of(&[2]), of(&[3])], 0), Shape, "part 2 has shape [3]"),
        (Chain::concatenate([of(&[2, 1]), of(&[3, 1])], 1), Shape, "[2, 1], along axis 1"),
        (Chain::concatenate([of(&[]), of(&[])], 0), Axis, "axis 0 is out of range for rank 0"),
        (
            Chain::concatenate([swapped, of(&[2])], 0),
            Type,
            "part 1 has int16, but part 0 has big-endian int16",
        ),
    ] {
        let error = result.unwrap_err();
        assert!(error.kind() == kind && error.to_string().contains(words), "{error}");
    }
    assert!("mirror".parse::<PadMode>().unwrap_err().to_string().contains("symmetric or wrap"));
}

#[test]
fn rows_of_every_length_are_taken_whole() -> Result<()> {
    let indices = [4, 0, 0, 3, 1, 4, 2, 2, 0];
    for len in 1..=140 {
        let bytes = Vec::from_iter((0..5 * len).map(|nth| (1 + nth % 251) as u8));
        let expected = indices.map(|index| &bytes[index * len..][..len]).concat();
        assert_eq!(items(View::new(&bytes, [5, len])?.lazy().take(indices, 0)), expected);
    }
    Ok(())
}

#[test]
fn a_recent_plan_serves_only_its_own_axis_and_options() -> Result<()> {
    let (pair, square) = (Chain::dense([2], Number::U8)?, Layout::c_order([2, 2])?);
    for (axis, expected) in [(0, b"abAB"), (1, b"aAbB")] {
        for backend in Backend::available() {
            let stacked = Chain::stack([pair.clone(), pair.clone()], axis)?;
            let plan = Plan::for_one_call(&stacked, &square, Options::new().backend(backend))?;
            let mut result = [0_u8; 4];
            plan.run_lists(&[b"ab", b"AB"], &mut [&mut result])?;
            assert_eq!(&result, expected);
            assert!(plan.to_string().contains(&format!("({backend})")), "{plan}");
        }
    }
    Ok(())
}

#[test]
fn a_run_refuses_buffers_that_do_not_fit() {
    let plan = Chain::stack(vec![Chain::dense([2], Number::U8).unwrap(); 2], 1).unwrap();
    let (plan, mut out) = (plan.plan(Options::new()).unwrap(), [7_u8; 4]);
    for (result, words) in [
        (plan.run_lists(&[b"ab"], &mut [&mut out]), "from 2 buffers to 1, not from 1 to 1"),
        (
            plan.run_lists(&[b"ab", b"c"], &mut [&mut out]),
            "source 1 needs 2 bytes, but its buffer has 1",
        ),
        (plan.run_lists(&[b"ab", b"cd"], &mut [&mut out[1..]]), "destination needs 4 bytes"),
        (plan.run_lists(&[&[1_u16], &[2]], &mut [&mut out]), "reads items of 1 bytes, not 2"),
    ] {
        assert!(result.unwrap_err().to_string().contains(words), "{words}");
    }
    assert_eq!(out, [7; 4]);
}

#[test]
fn a_list_that_changes_cannot_lead_out_of_bounds() {
    let value = Arc::new(AtomicIsize::new(1));
    let shared = Arc::clone(&value);
    let list = IndexList::reading(3, move |_, block| block.fill(shared.load(Ordering::Relaxed)));
    let row = Chain::dense([3], Number::U8).unwrap();
    let take = row.then(Operation::Take { indices: list.clone(), axis: None }).unwrap();
    let repeat = row.then(Operation::Repeat { counts: list, axis: None }).unwrap();
    for (chain, changed) in [(&take, 3), (&take, -4), (&repeat, 0), (&repeat, -1)] {
        value.store(changed, Ordering::Relaxed);
        let run = chain
            .plan(Options::new())
            .and_then(|plan| plan.run_lists(&[b"abc"], &mut [&mut [0_u8; 3]]));
        assert!(run.unwrap_err().to_string().contains("changed while they were in use"));
    }
}

#[test]
fn fifty_rolls_take_one_pass() {
    let numbers = Vec::from_iter(0..200 * 300);
    let start = View::new(&numbers, [200, 300]).unwrap().lazy();
    let rolled = (0..50).fold(start, |lazy, nth| lazy.roll(7, nth % 2).unwrap());
    assert_eq!(passes(&rolled), 1);
    let expected = (0..200 * 300).map(|nth| (nth / 300 + 25) % 200 * 300 + (nth + 125) % 300);
    assert!(items(Ok(rolled)).into_iter().eq(expected));
}

#[test]
fn twelve_padded_axes_take_temporaries_smaller_than_the_result() {
    let numbers = Vec::from_iter(0..1_u16 << 12);
    let cube = View::new(&numbers, [2; 12]).unwrap().lazy();
    let padded = cube.pad([(1, 0)], PadMode::Wrap).unwrap();
    let plan = padded.chain().plan(Options::new()).unwrap();
    assert!(plan.passes() > 1 && plan.temporary_bytes() < plan.destination_bytes(), "{plan}");
    let expected =
        |nth: usize| (0..12).map(|axis| u16::from(nth / 3_usize.pow(axis) % 3 != 1) << axis).sum();
    assert!(items(Ok(padded)).into_iter().eq((0..3_usize.pow(12)).map(expected)));
}

#[test]
fn a_small_piece_of_a_vast_array_costs_little() {
    let vast = row(&[1_u8, 2, 3]).tile([1 << 40]).unwrap().pad([(5, 5)], PadMode::Edge).unwrap();
    let ends = vast.stretch([1000]).unwrap().roll(7000, 0).unwrap().slice([(0..14_000).into()]);
    let piece = ends.unwrap().slice([Slice::every(1000)]);
    assert!(
        peak_bytes(|| assert_eq!(items(piece), [2, 3, 3, 3, 3, 3, 3, 1, 1, 1, 1, 1, 1, 2]))
            < 100_000
    );
}

#[test]
fn a_chain_may_be_very_long_and_deeply_joined() {
    let mut lazy = row(&[1_u8, 2]);
    for _ in 0..20_000 {
        let longer = Lazy::concatenate([lazy, row(&[9])], 0).unwrap();
        lazy = longer.flip(0).unwrap().crop(0, 1, 2).unwrap();
    }
    assert_eq!(items(Ok(lazy)), [1, 2]);

    let double =
        |chain: Chain| Chain::stack([chain.clone(), chain], 0)?.view(|it| it.select([0], [0]));
    let doubled =
        (0..40).try_fold(Chain::dense([1], Number::U8).unwrap(), |chain, _| double(chain));
    assert_eq!(doubled.unwrap_err().kind(), ErrorKind::WorkLimit);
}

#[test]
fn parts_joined_one_at_a_time_are_planned_as_one_join() {
    let pairs = Vec::from_iter((0..5000_u16).map(|nth| [nth, !nth]));
    let parts = || pairs.iter().map(|pair| row(pair));
    let plan = |lazy: &Lazy<'_, u16>| lazy.chain().plan(Options::new()).unwrap();
    let at_once = Lazy::concatenate(parts(), 0).unwrap();
    let appended = parts().reduce(|all, part| Lazy::concatenate([all, part], 0).unwrap());
    let prepended = parts().rev().reduce(|all, part| Lazy::concatenate([part, all], 0).unwrap());
    for nested in [appended, prepended].map(Option::unwrap) {
        assert_eq!(plan(&nested).to_string(), plan(&at_once).to_string());
        assert_eq!(items(Ok(nested)), pairs.as_flattened());
    }

    // A part that is joined along another axis stays whole, and one that is shared stays as it is.
    let cell = |letter| View::new(letter, [1, 1]).unwrap().lazy();
    let top = Lazy::concatenate([cell(b"a"), cell(b"b")], 1).unwrap();
    let both = Lazy::concatenate([top.clone(), top.flip(1).unwrap()], 0).unwrap();
    assert_eq!(items(Lazy::concatenate([both.clone(), both], 1)), b"ababbaba");
    assert_eq!(items(Ok(top)), b"ab");
}

#[test]
fn a_chain_at_the_limit_can_still_be_transposed() {
    let double = |lazy: Lazy<'static, u8>| Lazy::concatenate([lazy.clone(), lazy], 0).unwrap();
    // A doubling turns n links into 2n + 1, so 127 become 2^24 - 1, and one more flip is the limit.
    let start = (0..126).fold(row(&[1]), |lazy, _| lazy.flip(0).unwrap());
    let full = (0..17).fold(start, |lazy, _| double(lazy)).flip(0).unwrap();
    assert_eq!(full.transpose().flip(0).unwrap_err().kind(), ErrorKind::WorkLimit);
}

#[test]
fn a_constant_too_large_to_hold_is_an_error() {
    let zeros = Operation::Pad { widths: vec![(1, 0)], mode: PadMode::Constant, value: Vec::new() };
    let chain = Chain::dense([0], Dtype::opaque(1 << 60)).unwrap().then(zeros).unwrap();
    assert_eq!(chain.plan(Options::new()).unwrap_err().kind(), ErrorKind::Allocation);
}

#[test]
fn one_pass_takes_at_most_two_megabytes() {
    let bytes = Vec::from_iter((0..6 << 20).map(|nth: usize| (nth % 251) as u8));
    let (flat, image) = (row(&bytes), View::new(&bytes, [1024, 2048, 3]).unwrap().lazy());
    let indices = Vec::from_iter((0..3 << 20).map(|nth: usize| nth * 7919 % bytes.len()));
    let unlike =
        (0..600).map(|nth| flat.crop(0, nth, 5000 * (1 + nth % 2))?.subsample(0, 1 + nth % 2));
    let chains = [
        image
            .pad([(9, 9)], PadMode::Reflect)
            .and_then(|it| it.transpose().astype::<f32>()?.astype()),
        flat.take(&indices, 0),
        flat.repeat(Vec::from_iter(bytes.iter().map(|&byte| usize::from(byte % 2))), 0),
        Lazy::stack(unlike.collect::<Result<Vec<_>>>().unwrap(), 1),
    ];
    for lazy in chains.map(Result::unwrap) {
        let mut result = restride::Array::filled(lazy.shape(), 0).unwrap();
        let options = Options::new().threads(1).streaming(true);
        let peak = peak_bytes(|| lazy.copy_to_with(&mut result.view_mut(), options).unwrap());
        assert!(passes(&lazy) == 1 && peak <= 2_000_000, "{lazy:?}: {peak}");
    }
}

/// Repeats along `axis` between two layouts in bytes, and compares that with a take.
fn check_repeat(source: &Layout, counts: &[usize], axis: usize, turn: fn(Layout) -> Layout) {
    let bytes = Vec::from_iter((0..source.buffer_len()).map(|nth| (nth % 251) as u8));
    let lazy = View::with_layout(&bytes, source.clone()).unwrap().lazy();
    let indices = counts.iter().enumerate().flat_map(|(index, &count)| vec![index; count]);
    let expected = items(lazy.take(Vec::from_iter(indices), axis));
    let repeated = lazy.repeat(counts, axis).unwrap();
    let layout = turn(Layout::c_order(repeated.shape()).unwrap());
    let mut result = vec![255; layout.buffer_len()];
    let mut destination = restride::ViewMut::with_layout(&mut result, layout.clone()).unwrap();
    restride::copy_with(&repeated, &mut destination, Options::new().threads(2)).unwrap();
    let gaps = result.iter().filter(|&&byte| byte == 255).count();
    assert_eq!(gaps, result.len() - expected.len());
    let result = View::with_layout(&result, layout).unwrap().to_array().unwrap();
    assert!(result.as_slice() == expected, "{source:?} along {axis}");
}

#[test]
fn a_lone_repeat_takes_any_layout_on_either_side() {
    let turns: [fn(Layout) -> Layout; 3] = [
        |dense| dense,
        |dense| Layout::dense(dense.shape(), Order::Fortran).unwrap().flip(0).unwrap(),
        |dense| {
            Layout::new(dense.shape(), Vec::from_iter(dense.steps().iter().map(|it| 2 * it)), 1)
                .unwrap()
        },
    ];
    let shapes: [(&[usize], usize, usize); 6] = [
        (&[7, 9000], 1, 4),
        (&[5, 300, 3], 1, 90),
        (&[900, 70], 0, 2),
        (&[3], 0, 200_000),
        (&[2, 3, 20_000], 1, 4),
        (&[3000, 1500], 0, 4),
    ];
    for (shape, axis, bound) in shapes {
        let counts =
            Vec::from_iter((0..shape[axis]).map(|nth| nth.wrapping_mul(0x9e37_79b9) / 7 % bound));
        for (read, written) in [(0, 0), (0, 2), (1, 0), (2, 1)] {
            check_repeat(
                &turns[read](Layout::c_order(shape).unwrap()),
                &counts,
                axis,
                turns[written],
            );
        }
    }
}

#[test]
fn a_repeat_onto_its_own_source_saves_only_that() {
    const COUNT: usize = 5_000_000;
    let mut bytes = vec![0_u8; 2 * COUNT];
    let counts = vec![COUNT as isize; 2].into();
    let pair = Chain::dense([2], Number::U8).unwrap();
    let chain = pair.then(Operation::Repeat { counts, axis: None }).unwrap();
    let plan = Plan::for_one_call(
        &chain,
        &Layout::c_order([2 * COUNT]).unwrap(),
        Options::new().threads(1),
    );
    bytes[..2].copy_from_slice(&[1, 3]);
    let start = bytes.as_mut_ptr();
    // SAFETY: the buffer holds both layouts.
    assert!(peak_bytes(|| unsafe { plan.unwrap().run_raw(start, start).unwrap() }) < 10_000);
    assert!(bytes == [vec![1; COUNT], vec![3; COUNT]].concat());
}

/// A permutation with no pattern that tracing could use.
fn shuffled(len: usize) -> Vec<usize> {
    let mut order = Vec::from_iter(0..len);
    order.sort_by_key(|&nth| {
        (nth as u32).wrapping_mul(0x9e37_79b9).rotate_left(13).wrapping_mul(0x85eb_ca6b)
    });
    order
}

#[test]
fn a_shuffle_reads_a_temporary_array_where_it_would_shatter() -> Result<()> {
    const LEN: usize = 40_000;
    let (numbers, order) = (Vec::from_iter(0..LEN as u32), shuffled(2 * LEN));
    let joined = Lazy::concatenate([row(&numbers), row(&numbers).flip(0)?], 0)?;
    let repeated = row(&numbers).repeat(Vec::from_iter((0..LEN).map(|nth| 1 + nth % 2 * 2)), 0)?;
    let padded = row(&numbers).pad([(LEN / 2, LEN / 2)], PadMode::Constant)?;
    for lazy in [joined, repeated, padded] {
        let whole = items(Ok(lazy.clone()));
        let mixed = Lazy::concatenate([lazy.clone(), lazy.take(&order, 0)?], 0)?;
        assert_eq!(passes(&mixed), 2);
        let expected = whole.iter().copied().chain(order.iter().map(|&nth| whole[nth]));
        assert!(items(Ok(mixed)).into_iter().eq(expected));
    }
    Ok(())
}

#[test]
fn a_part_that_is_used_many_times_is_traced_once() -> Result<()> {
    let numbers = Vec::from_iter(0..720_u16);
    let mut turned = View::new(&numbers, [24, 30])?.lazy();
    for _ in 0..20 {
        turned = Lazy::concatenate([turned.crop(1, 7, 23)?, turned.crop(1, 0, 7)?], 1)?;
    }
    let expected = (0..720).map(|nth| nth / 30 * 30 + (nth + 140) % 30);
    assert!(peak_bytes(|| assert!(items(Ok(turned)).into_iter().eq(expected))) < 1 << 20);

    let stacked = Lazy::stack(numbers.chunks(2).map(row), 0)?;
    let parts = (0..360).map(|nth| stacked.select([0], [nth]).unwrap());
    assert!(peak_bytes(|| assert_eq!(items(Lazy::stack(parts, 0)), numbers)) < 2 << 20);
    Ok(())
}

#[test]
fn parts_are_padded_to_the_longest() -> Result<()> {
    let letters = b"abcdefghij";
    let words = (0..40).map(|nth| row(&letters[..nth * 7 % 11]));
    let expected =
        (0..40).flat_map(|nth| letters[..nth * 7 % 11].iter().copied().chain([b'.'; 10]).take(10));
    assert!(items(Lazy::stack_padded(words, 0, b'.')).into_iter().eq(expected));
    let error = Lazy::stack_padded([row(letters), row(letters).insert_axis(0)?], 0, 0).unwrap_err();
    assert_eq!(error.message(), "part 1 has 2 axes, but part 0 has 1");
    Ok(())
}

#[test]
fn a_border_may_have_a_constant_for_each_channel() -> Result<()> {
    let planes = View::new(b"ab", [2, 1, 1])?.lazy();
    let framed = planes.pad_channels([(0, 0), (1, 0), (1, 1)], 0, b"AB");
    assert_eq!(framed.as_ref().unwrap().chain().source_count(), 1);
    assert_eq!(items(framed), b"AAAAaABBBBbB");
    assert_eq!(items(planes.pad_channels([(0, 1), (0, 0), (1, 0)], 0, b"ABC")), b"AaBbCC");
    assert_eq!(planes.pad_channels([(1, 1)], 0, b"AB").unwrap_err().kind(), ErrorKind::Shape);
    Ok(())
}

#[test]
fn the_needs_of_a_vast_box_take_little_memory() -> Result<()> {
    let roll = |shifts, axes| Operation::Roll { shifts, axes };
    let rows = Chain::dense([1 << 40], Number::U16)?
        .then(roll(vec![1], None))?
        .then(Operation::Reshape(vec![-1, 4]))?;
    let rolled = rows.then(roll(vec![1], Some(vec![1])))?;
    let mut needs = Vec::new();
    assert!(peak_bytes(|| needs = rolled.needs(&[0..1 << 38, 0..4]).unwrap()) < 100_000);
    assert_eq!(needs[0].shape(), [1 << 40]);
    Ok(())
}

#[test]
fn a_region_runs_from_needs_that_are_too_many_to_tell_apart() -> Result<()> {
    let numbers = Vec::from_iter(0..700_000_u32);
    let scattered = Vec::from_iter(shuffled(numbers.len()).into_iter().take(70_000));
    let columns = row(&numbers).roll(1, 0)?.reshape([100_000, 7])?.crop(1, 2, 3)?;
    for lazy in [row(&numbers).take(scattered, 0)?, columns] {
        let region = Vec::from_iter(lazy.shape().iter().map(|&size| 0..size));
        let need = lazy.chain().needs(&region)?.remove(0);
        let (ranges, step) = (&need.axes[0].ranges, need.axes[0].step);
        assert!(ranges.len() < 20_000);
        let held = Vec::from_iter(
            ranges.iter().flat_map(|it| numbers[it.clone()].iter().copied().step_by(step)),
        );
        let (from, to) = (
            Layout::c_order([held.len()])?.in_bytes(4)?,
            Layout::c_order(lazy.shape())?.in_bytes(4)?,
        );
        let plan = Plan::for_region(lazy.chain(), &region, &[(need, from)], &to, Options::new())?;
        let mut result = vec![0_u32; plan.destination_bytes() / 4];
        plan.run_lists(&[&held], &mut [&mut result])?;
        assert_eq!(result, items(Ok(lazy)));
    }
    Ok(())
}

#[test]
fn a_recent_plan_serves_only_a_chain_that_shares_the_same_parts() -> Result<()> {
    let (letters, capitals) = (row(b"ab"), row(b"AB"));
    for upper in [5, 9, 9, 5] {
        let parts =
            (0..40).map(|nth| if nth == upper { capitals.clone() } else { letters.clone() });
        let expected = (0..40).flat_map(|nth| if nth == upper { *b"AB" } else { *b"ab" });
        assert!(items(Lazy::stack(parts, 0)).into_iter().eq(expected));
    }
    for indices in [[1, 0, 1], [0, 0, 1], [1, 0, 1]] {
        assert_eq!(items(letters.take(indices, 0)), indices.map(|nth| b"ab"[nth]));
    }
    Ok(())
}

#[test]
fn a_copied_list_keeps_values_of_any_size() -> Result<()> {
    for last in
        [i32::MIN as isize, i32::MAX as isize, i32::MAX as isize + 1, isize::MIN, isize::MAX]
    {
        let list = IndexList::from_iter((-300..300).chain([last]));
        assert_eq!(list.copied()?, list);
    }
    Ok(())
}

#[test]
fn views_of_the_parts_of_a_stack_are_joined_again() -> Result<()> {
    let numbers = Vec::from_iter(0..30 * 12_u16);
    let tables = numbers.chunks(12).map(|items| View::new(items, [3, 4]).unwrap().lazy());
    let stacked = Lazy::stack(tables, 1)?;
    // The first kind of view stays within one part, and the second takes a row of every part.
    for (axis, count) in [(1, 30), (2, 4)] {
        let views = Vec::from_iter(
            (0..20).map(|nth| stacked.select([axis], [nth * 7 % count]).unwrap().transpose()),
        );
        let expected = Vec::from_iter(views.iter().flat_map(|view| items(Ok(view.clone()))));
        assert_eq!(items(Lazy::stack(views, 0)), expected);
    }
    Ok(())
}

#[test]
fn a_long_list_takes_short_items_of_any_layout() -> Result<()> {
    let numbers = Vec::from_iter(0..3 * 1000 * 2_u32);
    let indices = Vec::from_iter(shuffled(2000).into_iter().map(|nth| nth as isize - 1000));
    let wide = IndexList::from(indices.clone());
    let cube = Layout::c_order([3, 1000, 2])?;
    let read = IndexList::reading(2000, move |start, block| {
        block.copy_from_slice(&indices[start..][..block.len()])
    });
    for (list, layout) in
        [(wide.copied()?, cube.flip(1)?), (wide, cube.crop(2, 1, 1)?), (read, cube.flip(0)?)]
    {
        let take = Operation::Take { indices: list.clone(), axis: Some(1) };
        let chain = Chain::new(layout.in_bytes(4)?, Number::U32)?.then(take)?;
        let mut result = vec![0_u32; chain.shape().iter().product()];
        chain.plan(Options::new())?.run_lists(&[&numbers], &mut [&mut result])?;
        let mut expected = Vec::new();
        for (row, index) in (0..3).flat_map(|row| list.iter().map(move |index| (row, index))) {
            expected
                .extend(layout.select([0, 1], [row, index.rem_euclid(1000) as usize])?.positions());
        }
        assert!(result.into_iter().eq(expected.into_iter().map(|position| position as u32)));
    }
    Ok(())
}

#[test]
fn a_long_list_that_changes_cannot_lead_out_of_bounds() -> Result<()> {
    let value = Arc::new(AtomicIsize::new(1));
    let shared = Arc::clone(&value);
    let indices =
        IndexList::reading(999, move |_, block| block.fill(shared.load(Ordering::Relaxed)));
    let take = Chain::dense([3], Number::U8)?.then(Operation::Take { indices, axis: None })?;
    let plan = take.plan(Options::new())?;
    for changed in [3, -4, isize::MIN, isize::MAX] {
        value.store(changed, Ordering::Relaxed);
        let error = plan.run_bytes(b"abc", &mut [0; 999]).unwrap_err();
        assert!(error.to_string().contains("changed while they were in use"));
    }
    Ok(())
}

#[test]
fn threads_share_a_long_take() -> Result<()> {
    let numbers = Vec::from_iter(0..1_200_003_u64);
    let indices = Vec::from_iter((0..numbers.len()).map(|nth| nth * 7919 % numbers.len()));
    let taken = row(&numbers).take(&indices, 0)?;
    assert_eq!(taken.chain().plan(Options::new().threads(2))?.threads(), 2);
    let result = taken.to_array_with(Order::C, Options::new().threads(2))?;
    assert!(result.as_slice().iter().map(|&it| it as usize).eq(indices));
    Ok(())
}

//! Random chains against a naive model. They are here, and not among the crate's other tests,
//! because they make tiles tiny, so that small arrays take every path that large ones do.

mod cases;
mod model;

use std::ops::Range;

use super::guarded::{Guarded, Place};
use crate::plan::{Job, Pass};
use crate::run::plan::Work;
use crate::trace::{AxisNeed, Need};
use crate::{Backend, Chain, Layout, Lazy, Number, Operation, Options, Order, PadMode, Plan, View};
use cases::{Case, Random};
use model::Dense;

const UNWRITTEN: u8 = 0xEE;

/// About `count` cases. Emulators and sanitizers take fewer, and a hunt for faults takes more.
fn cases(seed: u64, count: u64, max_items: usize) -> impl Iterator<Item = (Random, Case)> {
    let effort: u64 = std::env::var("RESTRIDE_TEST_CASES").map_or(1500, |it| it.parse().unwrap());
    (0..count * effort / 1500).map(move |nth| {
        let mut random = Random::new(seed << 32 | nth);
        let case = Case::new(&mut random, max_items);
        (random, case)
    })
}

/// What a buffer of `len` bytes holds once `result` has been written to it under `layout`.
fn written(mut buffer: Vec<u8>, result: &Dense, layout: &Layout) -> Vec<u8> {
    for (position, item) in layout.positions().zip(&result.items) {
        buffer[position..][..item.len()].copy_from_slice(item);
    }
    buffer
}

/// A buffer that starts or ends at a page which faults.
fn guarded(bytes: &[u8], random: &mut Random) -> Guarded {
    let skipped = random.pick(&[0, 0, 1, 16, 63]);
    Guarded::new(bytes, random.pick(&[Place::AgainstGuard, Place::AfterGuard(skipped)]))
}

/// Runs the plan on the shortest buffers that it accepts. Each of `results` has one of its own.
fn check(
    plan: &Plan,
    sources: &[Vec<u8>],
    (results, layout): (&[Dense], &Layout),
    case: &Case,
    random: &mut Random,
) {
    let blank = vec![UNWRITTEN; plan.destination_bytes()];
    let mut buffers = Vec::from_iter(results.iter().map(|_| guarded(&blank, random)));
    let shortest = |(nth, bytes): (_, &Vec<u8>)| guarded(&bytes[..plan.source_bytes(nth)], random);
    let sources = Vec::from_iter(sources.iter().enumerate().map(shortest));
    let ran = plan.run_lists(
        &Vec::from_iter(sources.iter().map(|source| &source[..])),
        &mut Vec::from_iter(buffers.iter_mut().map(|buffer| &mut buffer[..])),
    );
    ran.unwrap_or_else(|error| panic!("{error}\n{}", case.story));
    for (buffer, result) in buffers.iter().zip(results) {
        let is_right =
            **buffer == written(blank.clone(), result, layout) && buffer.margins_are_clean();
        assert!(is_right, "{}\ninto {layout:?}\n{plan}", case.story);
    }
}

/// Checks the case on each back end, and gives the plans that it took.
fn check_everywhere(random: &mut Random, case: &Case) -> Vec<Plan> {
    let check_on = |backend| {
        let layout = random.destination(&case.result.shape, case.chain.dtype().size());
        let options = Options::new().backend(backend).streaming(random.chance(2));
        let (tile_bytes, is_for_one_call) =
            (random.pick(&[Some(16), Some(200), Some(700), None]), random.chance(2));
        let job =
            Job { tile_bytes, is_for_one_call, ..Job::new(&case.chain, &layout, options).unwrap() };
        let plan = Plan::of(job).unwrap_or_else(|error| panic!("{error}\n{}", case.story));
        let sources = if is_for_one_call { case.shared_sources() } else { case.sources.clone() };
        check(&plan, &sources, (std::slice::from_ref(&case.result), &layout), case, random);
        plan
    };
    Backend::available().map(check_on).collect()
}

/// Whether any pass of the plan passes `test`.
fn has_pass(plan: &Plan, test: impl Fn(&Pass) -> bool) -> bool {
    let Work::Chain(planned) = &plan.0 else { return false };
    planned.passes.temporaries.iter().map(|it| &it.pass).chain([&planned.passes.last]).any(test)
}

#[test]
fn small_chains_agree_with_the_model() {
    for (mut random, case) in cases(1, 3000, 300) {
        check_everywhere(&mut random, &case);
    }
}

#[test]
fn large_chains_agree_with_the_model() {
    let (mut temporaries, mut repeats, mut takes, mut shared) = (0, 0, 0, 0);
    for (mut random, case) in cases(2, 250, 30_000) {
        for plan in check_everywhere(&mut random, &case) {
            temporaries += plan.passes() - 1;
            repeats += usize::from(has_pass(&plan, |pass| matches!(pass, Pass::Repeat(_))));
            takes += usize::from(has_pass(&plan, |pass| matches!(pass, Pass::Take(_))));
            shared += usize::from(plan.source_count() < case.chain.source_count());
        }
    }
    assert!(![temporaries, repeats, takes, shared].contains(&0), "some path was never taken");
}

#[test]
fn batches_of_unlike_parts_agree_with_the_model() {
    let mut batches = 0;
    for seed in 0..150 {
        let mut random = Random::new(5 << 32 | seed);
        let case = Case::batch(&mut random);
        let plans = check_everywhere(&mut random, &case);
        batches +=
            plans.iter().filter(|it| has_pass(it, |pass| matches!(pass, Pass::Batch(_)))).count();
    }
    assert!(batches > 30, "only {batches} plans took a batch");
}

#[test]
fn each_index_of_an_axis_can_go_to_a_buffer_of_its_own() {
    for (mut random, case) in cases(6, 1000, 2000) {
        let mut shape = case.result.shape.clone();
        let axis = random.below(shape.len());
        if shape.get(axis).is_none_or(|&count| count > 40) {
            continue;
        }
        let channel = |index| case.result.along(axis, 1, |_| Some(index), &[]);
        let channels = Vec::from_iter((0..shape.remove(axis)).map(channel));
        let layout = random.destination(&shape, case.chain.dtype().size());
        let job = Job::to_channels(&case.chain, axis, &layout, Options::new()).unwrap();
        let plan = Plan::of(Job { tile_bytes: random.pick(&[Some(16), Some(700), None]), ..job });
        let plan = plan.unwrap_or_else(|error| panic!("{error}\n{}", case.story));
        check(&plan, &case.sources, (&channels, &layout), &case, &mut random);
    }
}

#[test]
fn a_plan_that_would_leave_its_destination_is_refused() {
    let row = Chain::dense([100], Number::U8).unwrap();
    let floats = Operation::Astype(crate::Astype::new(Number::F32));
    let take = Operation::Take { indices: vec![3, 1, 4, 1, 5].into(), axis: None };
    for operation in
        [Operation::Flip(0), Operation::Roll { shifts: vec![1], axes: None }, floats, take]
    {
        let chain = row.then(operation).unwrap();
        let layout =
            Layout::c_order(chain.shape()).unwrap().in_bytes(chain.dtype().size()).unwrap();
        let mut job = Job::new(&chain, &layout, Options::new()).unwrap();
        job.destinations.bytes -= 1;
        assert!(Plan::of(job).unwrap_err().to_string().contains("of a destination"));
    }
}

#[test]
fn threads_share_a_large_result() {
    let frames = Vec::from_iter((0..3 << 20).map(|nth: u32| (nth % 251) as u8));
    let view = View::new(&frames, [3, 1024, 1024]).unwrap().lazy();
    let planes = (0..3).map(|plane| view.select([0], [plane]).unwrap());
    let pixels = Lazy::stack(planes, 2).unwrap();
    let padded =
        pixels.pad([(3, 0), (1, 2), (0, 0)], PadMode::Wrap).unwrap().astype::<u32>().unwrap();
    let two = Options::new().threads(2);
    assert_eq!(padded.chain().plan(two).unwrap().threads(), 2);
    let at = |row: usize, column: usize, plane: usize| {
        frames[(plane * 1024 + row % 1024) * 1024 + column % 1024]
    };
    let result = padded.to_array_with(Order::C, two).unwrap();
    let expected = |nth: usize| at(nth / 3 / 1027 + 1021, nth / 3 % 1027 + 1023, nth % 3) as u32;
    assert!(result.as_slice().iter().copied().eq((0..1027 * 1027 * 3).map(expected)));

    // The engine writes this one alone, as a single copy.
    let result = pixels.to_array_with(Order::C, two.streaming(true)).unwrap();
    let expected = |nth: usize| at(nth / 3 / 1024, nth / 3, nth % 3);
    assert!(result.as_slice().iter().copied().eq((0..3 << 20).map(expected)));
}

#[test]
fn threads_may_write_between_the_items_that_they_read() {
    const LEN: usize = 9 << 20;
    let mut pairs = Vec::from_iter((0..2 * LEN).map(|nth| (nth % 251) as u8));
    let column = |base| Layout::new([LEN], [2], base).unwrap();
    let roll = Operation::Roll { shifts: vec![1], axes: None };
    let rolled = Chain::new(column(0), Number::U8).unwrap().then(roll).unwrap();
    let plan = rolled.plan_into(&column(1), Options::new().threads(2)).unwrap();
    assert_eq!(plan.threads(), 2);
    let origin = pairs.as_mut_ptr();
    // SAFETY: the buffer holds both columns.
    unsafe { plan.run_raw(origin, origin).unwrap() };
    assert!((0..LEN).all(|row| pairs[2 * row + 1] == (2 * ((row + LEN - 1) % LEN) % 251) as u8));
}

#[test]
fn the_destination_may_overlap_every_source() {
    for (mut random, case) in cases(3, 1000, 300) {
        let layout = random.destination(&case.result.shape, case.chain.dtype().size());
        let plan = case.chain.plan_into(&layout, Options::new()).unwrap();
        let (mut memory, mut starts) = (vec![UNWRITTEN; random.below(9)], Vec::new());
        for source in &case.sources {
            starts.push(memory.len());
            memory.extend(source);
        }
        memory.resize(memory.len().max(plan.destination_bytes()), UNWRITTEN);
        let expected = written(memory.clone(), &case.result, &layout);
        let origin = memory.as_mut_ptr();
        let sources: Vec<_> =
            starts.iter().map(|&at| origin.wrapping_add(at).cast_const()).collect();
        // SAFETY: `memory` holds each source from its start, and the destination from 0.
        unsafe { plan.run_raw_lists(&sources, &[origin]).unwrap() };
        assert!(memory == expected, "{}\ninto {layout:?}", case.story);
    }
}

fn indices(axis: &AxisNeed) -> Vec<usize> {
    axis.ranges.iter().flat_map(|range| range.clone().step_by(axis.step)).collect()
}

/// A buffer that holds just what is needed of a source, and its layout.
fn hold(need: &Need, case: &Case, random: &mut Random) -> (Vec<u8>, Layout) {
    let mut held = case.arrays[need.source].clone();
    let size = held.items[0].len();
    for (axis, wanted) in need.axes.iter().map(indices).enumerate() {
        held = held.along(axis, wanted.len(), |index| Some(wanted[index]), &[]);
    }
    let layout = random.destination(&held.shape, size);
    (written(vec![0; layout.buffer_len() + size], &held, &layout), layout)
}

#[test]
fn a_region_runs_from_exactly_what_it_needs() {
    for (mut random, case) in cases(4, 1500, 1500) {
        let range = |&size: &usize| {
            let start = random.below(size.max(1));
            start..size.min(start + 1 + random.below(size + 1))
        };
        let region: Vec<Range<usize>> = case.result.shape.iter().map(range).collect();
        let mut part = case.result.clone();
        for (axis, range) in region.iter().enumerate() {
            part = part.along(axis, range.len(), |index| Some(range.start + index), &[]);
        }

        let needs = case.chain.needs(&region).unwrap();
        let found: Vec<_> =
            needs.iter().map(|it| (it.source, it.axes.iter().map(indices).collect())).collect();
        assert_eq!(found, part.reads(&case.arrays), "{}\n{region:?}", case.story);

        let (buffers, layouts): (Vec<_>, Vec<_>) =
            needs.iter().map(|need| hold(need, &case, &mut random)).unzip();
        let held: Vec<_> = needs.into_iter().zip(layouts).collect();
        let layout = random.destination(&part.shape, case.chain.dtype().size());
        let plan = |held| Plan::for_region(&case.chain, &region, held, &layout, Options::new());
        let whole = plan(&held).unwrap_or_else(|error| panic!("{error}\n{}", case.story));
        check(&whole, &buffers, (&[part], &layout), &case, &mut random);

        if !held.is_empty() && case.chain.dtype().size() > 0 {
            let others: Vec<_> = buffers[1..].iter().map(Vec::as_slice).collect();
            let run =
                |plan: Plan| plan.run_lists(&others, &mut [&mut vec![0; plan.destination_bytes()]]);
            assert!(plan(&held[1..]).and_then(run).is_err(), "{}", case.story);
        }
    }
}

/// Pixels of every size that fills a lane, from sources that are dense, flipped or planes.
#[test]
fn thin_borders_go_in_one_step() {
    let random = &mut Random::new(7);
    let sizes = [(1, 2), (1, 4), (1, 8), (1, 16), (2, 2), (2, 4), (2, 8), (4, 2), (4, 4), (8, 2)];
    for (size, channels) in sizes.into_iter().cycle().take(200) {
        let number =
            [Number::U8, Number::U16, Number::U32, Number::U64][usize::ilog2(size) as usize];
        let kept = 1 + random.below(channels - 1);
        let (before, shape) =
            (random.below(channels - kept + 1), [3, 64 + random.below(1500), kept]);
        let dense = Layout::c_order(shape).unwrap();
        let layout = match random.below(4) {
            0 => dense.flip(2).unwrap(),
            1 => dense.flip(random.below(2)).unwrap(),
            2 => Layout::c_order([kept, shape[0], shape[1]]).unwrap().permute([1, 2, 0]).unwrap(),
            _ => dense,
        };
        let (layout, value) =
            (layout.in_bytes(size).unwrap(), Vec::from_iter(201..201 + size as u8));
        let bytes =
            Vec::from_iter((0..3 * shape[1] * kept * size).map(|_| random.below(200) as u8));
        let items = Vec::from_iter(layout.positions().map(|at| &bytes[at..][..size]));
        let padded = |pixel: &[&[u8]]| {
            [value.repeat(before), pixel.concat(), value.repeat(channels - kept - before)].concat()
        };
        let expected = Vec::from_iter(items.chunks(kept).flat_map(padded));

        let widths = vec![(0, 0), (0, 0), (before, channels - kept - before)];
        let pad = Operation::Pad { widths, mode: PadMode::Constant, value: value.clone() };
        let chain = Chain::new(layout, number).unwrap().then(pad).unwrap();
        for backend in Backend::available() {
            let plan =
                chain.plan(Options::new().backend(backend).streaming(random.chance(2))).unwrap();
            let mut actual = guarded(&vec![UNWRITTEN; expected.len()], random);
            plan.run_bytes(&guarded(&bytes, random), &mut actual).unwrap();
            assert!(*actual == *expected && actual.margins_are_clean(), "{shape:?}\n{plan}");
            assert_eq!(plan.to_string().contains("border"), backend != Backend::Portable, "{plan}");
        }
    }
}

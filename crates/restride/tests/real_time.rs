//! The promises that a program with deadlines, or with little memory, relies on.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, System};
use std::cell::Cell;

use restride::{
    Astype, Backend, Chain, ErrorKind, Factor, Layout, Number, Operation, Options, PadMode, Plan,
    Result, View, Workspace,
};

/// Counts this thread's calls, and refuses its requests of `REFUSED` bytes or more.
struct Watched;

#[global_allocator]
static ALLOCATOR: Watched = Watched;

thread_local! {
    static CALLS: Cell<usize> = const { Cell::new(0) };
    static REFUSED: Cell<usize> = const { Cell::new(usize::MAX) };
}

// SAFETY: the system's allocator does the work, and a refusal is a null pointer.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: std::alloc::Layout) -> *mut u8 {
        CALLS.set(CALLS.get() + 1);
        if layout.size() >= REFUSED.get() {
            return std::ptr::null_mut();
        }
        // SAFETY: the layout has a size, as for this function.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: std::alloc::Layout) {
        CALLS.set(CALLS.get() + 1);
        // SAFETY: `alloc` got that block from the system.
        unsafe { System.dealloc(start, layout) }
    }
}

fn allocator_calls(work: impl FnOnce() -> Result<()>) -> usize {
    let before = CALLS.get();
    work().unwrap();
    CALLS.get() - before
}

fn dense(shape: &[usize]) -> Layout {
    Layout::c_order(shape).unwrap()
}

/// From a few items to results that are packed and streamed, and with many axes.
fn sources() -> Vec<Layout> {
    let reversed = |shape: &[usize]| dense(shape).transpose();
    vec![
        reversed(&[3, 5]),
        reversed(&[2; 8]),
        reversed(&[512, 2]),
        reversed(&[300, 500]),
        reversed(&[2; 21]),
        reversed(&[1501, 1499]),
        reversed(&[64, 1 << 15]),
        dense(&[1000, 1000, 3]).flip(2).unwrap(),
    ]
}

#[test]
fn a_prepared_plan_runs_without_the_allocator() -> Result<()> {
    for source in sources() {
        let items = Vec::from_iter(0..source.buffer_len() as u32);
        let expected = Vec::from_iter(source.positions().map(|position| position as u32));
        for backend in Backend::available() {
            let options = Options::new().threads(1).backend(backend);
            let plan = Plan::new(&source, &dense(source.shape()), 4, options)?;
            let (mut workspace, mut result) = (Workspace::new(), vec![0; items.len()]);
            plan.prepare(&mut workspace)?;
            // A new thread has nothing of its own that the run could use.
            let run = || allocator_calls(|| plan.run_in(&items, &mut result, &mut workspace));
            assert_eq!(std::thread::scope(|scope| scope.spawn(run).join().unwrap()), 0, "{plan}");
            assert!(result == expected, "{plan}");
        }
    }
    Ok(())
}

/// Between them, these take every kind of step that a chain's program has.
fn chains(frames: usize) -> Result<Vec<Chain>> {
    let sound = Chain::dense([frames, 6], Number::I16)?;
    let planes = sound.then(Operation::Permute(vec![1, 0]))?;
    let gains = |axis| Factor::Along { axis, values: vec![0.5, 1., 2., 3., 4., 5.] };
    let to_floats = |scale| Operation::Astype(Astype::new(Number::F32).scale(scale));
    let picks = Vec::from_iter((0..frames as isize).map(|nth| nth * nth % frames as isize));
    let many_axes = Chain::dense([vec![frames / 50], vec![2; 11]].concat(), Number::I16)?;
    Ok(vec![
        planes.clone(),
        planes.then(to_floats(gains(0)))?,
        sound.then(to_floats(gains(1)))?,
        Chain::stack(vec![Chain::dense([frames], Number::I16)?; 9], 1)?,
        Chain::concatenate([sound.clone(), sound.view(|layout| layout.flip(0))?], 1)?,
        sound.then(Operation::Take { indices: picks.into(), axis: Some(0) })?,
        planes.then(Operation::Pad {
            widths: vec![(1, 1), (3, 2)],
            mode: PadMode::Edge,
            value: vec![],
        })?,
        many_axes.view(|layout| Ok(layout.transpose()))?.then(to_floats(Factor::from(2.0)))?,
    ])
}

#[test]
fn prepared_chains_run_in_one_workspace_without_the_allocator() -> Result<()> {
    let mut plans = Vec::new();
    for chain in [chains(100)?, chains(5000)?].concat() {
        for backend in Backend::available() {
            let options = Options::new().threads(1).backend(backend);
            plans.extend([chain.plan(options)?, chain.plan(options.streaming(true))?]);
        }
    }
    let mut shared = Workspace::new();
    plans.iter().try_for_each(|plan| plan.prepare(&mut shared))?;
    for plan in &plans {
        let items = Vec::from_iter((0..plan.source_bytes(0)).map(|nth| (nth % 251) as u8));
        let mut expected = vec![0_u8; plan.destination_bytes()];
        plan.run_lists(&vec![&items[..]; plan.source_count()], &mut [&mut expected])?;
        let (sources, mut own) = (vec![items.as_ptr(); plan.source_count()], Workspace::new());
        plan.prepare(&mut own)?;
        for workspace in [&mut own, &mut shared] {
            let mut result = vec![0_u8; expected.len()];
            // SAFETY: all the sources of each chain are as long as its first.
            let run =
                || unsafe { plan.run_raw_lists_in(&sources, &[result.as_mut_ptr()], workspace) };
            assert_eq!(allocator_calls(run), 0, "{plan}");
            assert!(result == expected, "{plan}");
        }
    }

    let plan = chains(100)?[3].plan(Options::new().threads(1))?;
    let (channel, mut frames) = ([7_i16; 100], [0_i16; 900]);
    assert_eq!(
        allocator_calls(|| plan.run_lists_in(&[&channel[..]; 9], &mut [&mut frames], &mut shared)),
        0
    );
    assert_eq!(frames, [7; 900]);
    Ok(())
}

#[test]
fn a_chain_that_must_allocate_cannot_be_prepared() -> Result<()> {
    let refusal = |chain: Chain, threads| {
        let plan = chain.plan(Options::new().threads(threads)).unwrap();
        plan.prepare(&mut Workspace::new()).unwrap_err().to_string()
    };
    assert!(refusal(chains(2_000_000)?.remove(1), 2).contains("its 2 threads"));
    let parts = (1..200).map(|len| Chain::dense([len], Number::U8).unwrap());
    assert!(refusal(Chain::concatenate(parts, 0)?, 1).contains("too many pieces"));
    Ok(())
}

#[test]
fn channels_are_split_and_merged_without_the_allocator() -> Result<()> {
    for (frames, count) in [(512, 2), (100, 6), (1000, 70), (1_200_000, 2)] {
        let (whole, channel) = (dense(&[frames, count]), dense(&[frames]));
        let options = Options::new().threads(1);
        let split = Plan::to_channels(&whole, 1, &channel, 4, options)?;
        let merge = Plan::from_channels(&channel, &whole, 1, 4, options)?;
        let mut workspace = Workspace::new();
        split.prepare(&mut workspace)?;
        merge.prepare(&mut workspace)?;

        let samples = Vec::from_iter(0..(frames * count) as u32);
        let mut channels = vec![vec![0_u32; frames]; count];
        let mut written = Vec::from_iter(channels.iter_mut().map(Vec::as_mut_slice));
        assert_eq!(
            allocator_calls(|| split.run_lists_in(&[&samples], &mut written, &mut workspace)),
            0
        );
        for (nth, channel) in channels.iter().enumerate() {
            assert!(channel.iter().eq(samples[nth..].iter().step_by(count)), "{split}");
        }
        let (read, mut merged) =
            (Vec::from_iter(channels.iter().map(Vec::as_slice)), vec![0_u32; samples.len()]);
        assert_eq!(
            allocator_calls(|| merge.run_lists_in(&read, &mut [&mut merged], &mut workspace)),
            0
        );
        assert!(merged == samples, "{merge}");
    }
    Ok(())
}

#[test]
fn sound_is_converted_into_separate_buffers_without_the_allocator() -> Result<()> {
    for (frames, count) in [(256, 2), (256, 6), (5000, 3), (1, 1)] {
        let floats = Operation::Astype(Astype::new(Number::F32).scale(0.5));
        let chain = Chain::dense([frames, count], Number::I16)?.then(floats)?;
        let (plan, mut workspace) =
            (chain.plan_channels(1, Options::new().threads(1))?, Workspace::new());
        plan.prepare(&mut workspace)?;
        let samples = Vec::from_iter(0..(frames * count) as i16);
        let mut channels = vec![vec![0.0_f32; frames]; count];
        let mut written = Vec::from_iter(channels.iter_mut().map(Vec::as_mut_slice));
        assert_eq!(
            allocator_calls(|| plan.run_lists_in(&[&samples], &mut written, &mut workspace)),
            0
        );
        for (nth, channel) in channels.into_iter().enumerate() {
            let expected = samples[nth..].iter().step_by(count).map(|&it| f32::from(it) / 2.0);
            assert!(expected.eq(channel), "{plan}");
        }
    }
    Ok(())
}

#[test]
fn a_channel_plan_refuses_what_it_cannot_run() -> Result<()> {
    let (whole, channel, options) = (dense(&[4, 2]), dense(&[4]), Options::new());
    let refusal = |axis, channel: &Layout| {
        Plan::to_channels(&whole, axis, channel, 2, options).unwrap_err().kind()
    };
    assert_eq!(refusal(2, &channel), ErrorKind::Axis);
    assert_eq!(refusal(0, &channel), ErrorKind::Shape);
    assert_eq!(refusal(1, &Layout::new([4], [0], 0)?), ErrorKind::Overlap);
    assert_eq!(refusal(1, &Layout::new([4], [1 << 59], 0)?), ErrorKind::Overflow);

    let plan = Plan::to_channels(&whole, 1, &channel, 2, options)?;
    let (mut left, mut right, workspace) = ([7_u16; 4], [7; 3], &mut Workspace::new());
    let error = plan.run_lists_in(&[&[0_u16; 8]], &mut [&mut left], workspace).unwrap_err();
    assert_eq!(error.message(), "the plan copies from 1 buffers to 2, not from 1 to 1");
    let error =
        plan.run_lists_in(&[&[0_u16; 8]], &mut [&mut left, &mut right], workspace).unwrap_err();
    assert_eq!(error.message(), "destination 1 needs 8 bytes, but its buffer has 6");
    assert_eq!((left, right), ([7; 4], [7; 3]));

    for (whole, channel) in [(dense(&[4, 0]), channel), (dense(&[0, 2]), dense(&[0]))] {
        let plan = Plan::from_channels(&channel, &whole, 1, 2, options)?;
        plan.run_lists_in(
            &vec![&[0_u16; 0][..]; plan.source_count()],
            &mut [&mut [0_u16; 0]],
            workspace,
        )?;
    }
    Ok(())
}

#[test]
fn a_repeated_copy_finds_its_plan_wherever_it_starts() -> Result<()> {
    let (items, mut result) = (Vec::from_iter(0..90_000_u32), vec![0; 100 * 200]);
    let image = View::new(&items, [300, 300])?;
    let mut copy = |top: usize, left: usize| {
        let crop = image.crop(0, top, 200)?.crop(1, left, 100)?.transpose();
        restride::copy(&crop, &mut restride::ViewMut::new(&mut result, [100, 200])?)
    };
    assert!(allocator_calls(|| copy(0, 0)) > 0);
    assert_eq!(allocator_calls(|| copy(7, 50)), 0);
    assert_eq!(result[..2], [7 * 300 + 50, 8 * 300 + 50]);
    Ok(())
}

#[test]
fn a_small_copy_is_planned_only_when_it_recurs() -> Result<()> {
    let (items, mut result) = (Vec::from_iter(0..1200_u16), [0; 1200]);
    let turned = View::new(&items, [30, 40])?.transpose();
    let mut copy = || restride::copy(&turned, &mut restride::ViewMut::new(&mut result, [40, 30])?);
    let calls = [(); 3].map(|()| allocator_calls(&mut copy) > 0);
    assert_eq!(calls, [false, true, false]);
    assert_eq!(result[..2], [0, 40]);
    Ok(())
}

/// Rust ends the process if one of its own small allocations fails, so those are granted.
#[test]
fn a_copy_that_cannot_allocate_fails_before_it_writes() {
    let mut refusals = 0;
    for source in sources()
        .into_iter()
        .chain([dense(&[2, 2, 2, 2, 2, 2, 2, 2, 5, 5, 5, 5, 5, 5]).transpose()])
    {
        let (items, destination) = (vec![1_u32; source.buffer_len()], dense(source.shape()));
        for limit in [2 << 10, 16 << 10, 64 << 10] {
            let mut result = vec![0; items.len()];
            let run = || {
                REFUSED.set(limit);
                let plan = Plan::new(&source, &destination, 4, Options::new().threads(7));
                let outcome = plan.and_then(|plan| plan.run(&items, &mut result));
                REFUSED.set(usize::MAX);
                outcome.map_err(|error| error.kind())
            };
            let outcome = std::thread::scope(|scope| scope.spawn(run).join().unwrap());
            assert!(matches!(outcome, Ok(()) | Err(ErrorKind::Allocation)));
            assert!(result.iter().all(|&item| item == u32::from(outcome.is_ok())));
            refusals += usize::from(outcome.is_err());
        }
    }
    assert!(refusals >= 6, "only {refusals} copies were refused");
}

#[test]
#[cfg(target_os = "linux")]
fn the_number_of_threads_follows_the_affinity() -> Result<()> {
    let all = Options::new().max_threads()?;
    // SAFETY: the sets are plain bits, and each call gets the size of one.
    let pinned = unsafe {
        let (mut before, mut one): (libc::cpu_set_t, libc::cpu_set_t) = std::mem::zeroed();
        assert_eq!(libc::sched_getaffinity(0, size_of_val(&before), &mut before), 0);
        libc::CPU_SET(libc::sched_getcpu() as usize, &mut one);
        assert_eq!(libc::sched_setaffinity(0, size_of_val(&one), &one), 0);
        let pinned = Options::new().max_threads()?;
        assert_eq!(libc::sched_setaffinity(0, size_of_val(&before), &before), 0);
        pinned
    };
    assert_eq!((pinned, Options::new().max_threads()?), (1, all));
    Ok(())
}

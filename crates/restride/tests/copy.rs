//! Copies of the kinds that break other libraries, and the plans that usual layouts get.

use restride::{Backend, ErrorKind, Kernel, Layout, NestedLayout, Options, Plan, Result};
use restride::{View, ViewMut, copy_with};

/// Each back end, streaming and not. Streaming also gives a small copy the vector kernels.
fn every_way() -> impl Iterator<Item = Options> {
    Backend::available().flat_map(|backend| {
        [false, true].map(|streaming| Options::new().backend(backend).streaming(streaming))
    })
}

fn walked<T: Copy>(layout: &Layout, items: &[T]) -> Vec<T> {
    layout.positions().map(|position| items[position]).collect()
}

fn dense(shape: &[usize]) -> Layout {
    Layout::c_order(shape).unwrap()
}

#[test]
fn a_transpose_leaves_the_destinations_gaps() -> Result<()> {
    for options in every_way() {
        let mut wide = [0_u32; 12];
        let to = dense(&[3, 4]).subsample(1, 2)?;
        let from = View::new(&[1, 2, 3, 4, 5, 6], [2, 3])?.permute([1, 0])?;
        copy_with(&from, &mut ViewMut::with_layout(&mut wide, to)?, options)?;
        assert_eq!(wide, [1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6, 0]);

        let (items, mut wide) = (Vec::from_iter(1..=4096_u32), vec![0; 8192]);
        let (from, to) = (dense(&[64, 64]).permute([1, 0])?, dense(&[64, 128]).subsample(1, 2)?);
        Plan::new(&from, &to, 4, options)?.run(&items, &mut wide)?;
        assert_eq!(wide, Vec::from_iter(walked(&from, &items).into_iter().flat_map(|at| [at, 0])));
    }
    Ok(())
}

#[test]
fn a_flipped_axis_is_not_taken_for_a_contiguous_one() -> Result<()> {
    let (items, square) = (Vec::from_iter(0..4096_u32), dense(&[64, 64]));
    for options in every_way() {
        for axis in 0..2 {
            let (from, mut result) = (square.flip(axis)?.permute([1, 0])?, vec![0; 4096]);
            Plan::new(&from, &square, 4, options)?.run(&items, &mut result)?;
            assert_eq!(result, walked(&from, &items), "axis {axis}, {options:?}");
        }
    }
    Ok(())
}

#[test]
fn streaming_needs_no_aligned_destination() -> Result<()> {
    let (items, cube) = (Vec::from_iter((0..125_000).map(f64::from)), dense(&[50, 50, 50]));
    let mut buffer = vec![0.0; items.len() + 16];
    let start = buffer.as_ptr().align_offset(64) + 1;
    for axes in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        let from = cube.permute(axes)?;
        let expected = walked(&from, &items);
        for backend in Backend::available() {
            let plan = Plan::new(&from, &cube, 8, Options::new().backend(backend).streaming(true))?;
            assert!(plan.to_string().contains("stores: streaming"), "{plan}");
            buffer.fill(-1.0);
            plan.run(&items, &mut buffer[start..][..items.len()])?;
            assert!(buffer[start..][..items.len()] == expected, "{plan}");
        }
    }
    Ok(())
}

/// In every second row, no item starts on a cache line.
#[test]
fn long_rows_stream_at_an_odd_pitch() -> Result<()> {
    let (rows, width) = (4, 3000);
    let bytes = Vec::from_iter((0..2 * rows * width).map(|at| (at % 251) as u8));
    let from = dense(&[rows, width]).flip(1)?.in_bytes(2)?;
    let to = Layout::new([rows, width], [2 * width as isize + 1, 2], 0)?;
    let mut expected = vec![0; to.buffer_len() + 1];
    for (from, to) in from.positions().zip(to.positions()) {
        expected[to..to + 2].copy_from_slice(&bytes[from..from + 2]);
    }
    for options in every_way() {
        let plan = Plan::with_byte_steps(&from, &to, 2, options)?;
        for start in 0..2 {
            let mut result = vec![0; start + expected.len()];
            plan.run_bytes(&bytes, &mut result[start..])?;
            assert!(result[start..] == expected, "{plan}");
        }
    }
    Ok(())
}

#[test]
fn items_need_no_more_alignment_than_their_type() -> Result<()> {
    let bytes = Vec::from_iter((0..40_000_u32).map(|at| (at % 251) as u8));
    let odd = &bytes[1 - bytes.as_ptr().addr() % 2..];
    let square = dense(&[64, 64]);
    let from = square.permute([1, 0])?;
    for options in every_way() {
        let (pixels, mut result) = (odd.as_chunks::<4>().0, vec![[0; 4]; 4096]);
        Plan::new(&from, &square, 4, options)?.run(pixels, &mut result)?;
        assert_eq!(result, walked(&from, pixels));

        let (fields, mut result) = (from.in_bytes(9)?, vec![0; 8 * 4096]);
        let plan = Plan::with_byte_steps(&fields, &square.in_bytes(8)?, 8, options)?;
        plan.run_bytes(&bytes, &mut result)?;
        let expected = fields.positions().flat_map(|at| &bytes[at..at + 8]);
        assert_eq!(result, Vec::from_iter(expected.copied()));
    }
    Ok(())
}

#[test]
fn an_overlapping_source_is_read_first() -> Result<()> {
    for options in every_way() {
        let (mut items, all) = (Vec::from_iter(0..10_u16), dense(&[10]));
        Plan::new(&all.crop(0, 0, 5)?, &all.subsample(0, 2)?, 2, options)?
            .run_within(&mut items)?;
        assert_eq!(items, [0, 1, 1, 3, 2, 5, 3, 7, 4, 9]);

        let (mut items, square) = ([1_u16, 2, 3, 4], dense(&[2, 2]));
        Plan::new(&square.permute([1, 0])?, &square, 2, options)?.run_within(&mut items)?;
        assert_eq!(items, [1, 3, 2, 4]);
    }
    Ok(())
}

/// Its rows interleave, so no order of the loops visits it by rising address.
#[test]
fn a_shift_of_interleaved_rows_is_read_first() -> Result<()> {
    let rows = |base| Layout::new([2, 3], [3, 2], base);
    for (from, to) in [(0, 1), (1, 0)] {
        let (mut items, source) = (Vec::from_iter(0..9_u8), rows(from)?);
        let expected = walked(&source, &items);
        Plan::new(&source, &rows(to)?, 1, Options::new())?.run_within(&mut items)?;
        assert_eq!(walked(&rows(to)?, &items), expected);
    }
    Ok(())
}

/// A thread finds its recent plans by a hash, in which one index more of one loop makes up for 128
/// fewer of the next.
#[test]
fn copies_with_one_hash_get_their_own_plans() -> Result<()> {
    let items = Vec::from_iter(0..300 * 300_u32);
    for shape in [[200, 200], [201, 72], [72, 201]] {
        let corner = |layout: Layout| layout.crop(0, 0, shape[0])?.crop(1, 0, shape[1]);
        let (from, to) = (corner(dense(&[300, 300]).transpose())?, corner(dense(&[300, 300]))?);
        let mut result = vec![0; items.len()];
        Plan::new(&from, &to, 4, Options::new())?.run(&items, &mut result)?;
        let mut expected = vec![0; items.len()];
        to.positions().zip(from.positions()).for_each(|(to, from)| expected[to] = items[from]);
        assert!(result == expected, "{shape:?}");
    }
    Ok(())
}

#[test]
fn a_plan_refuses_what_it_cannot_run() -> Result<()> {
    let (matrix, options) = (dense(&[2, 3]), Options::new());
    let refusal = |to: &Layout, options| Plan::new(&matrix, to, 2, options).unwrap_err();
    assert_eq!(refusal(&Layout::new([2, 3], [1, 1], 0)?, options).kind(), ErrorKind::Overlap);
    assert_eq!(refusal(&Layout::new([2, 3], [0, 1], 0)?, options).kind(), ErrorKind::Overlap);
    assert_eq!(refusal(&dense(&[3, 2]), options).kind(), ErrorKind::Shape);
    assert_eq!(refusal(&matrix, options.threads(0)).kind(), ErrorKind::Argument);
    let far = Layout::new([2, 3], [1 << 62, 1], 0)?;
    assert_eq!(refusal(&far, options).kind(), ErrorKind::Overflow);
    // The last item starts at byte 2^64, and then it ends there.
    for (step, item_size) in [(1 << 62, 4), (1, 1 << 63)] {
        let (from, to) = (Layout::new([2], [step], 0)?, dense(&[2]));
        let error = Plan::new(&from, &to, item_size, options).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Overflow);
    }
    // Positions one byte apart are distinct, but items of two bytes there are not.
    let error = Plan::with_byte_steps(&matrix, &matrix, 2, options).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Overlap);

    let (plan, mut result) = (Plan::new(&matrix, &matrix, 2, options)?, [7_u16; 6]);
    let short = plan.run(&[0; 5], &mut result).unwrap_err().to_string();
    assert!(short.contains("the source needs 12 bytes, but its buffer has 10"), "{short}");
    let short = plan.run(&[0; 6], &mut result[..5]).unwrap_err().to_string();
    assert!(short.contains("the destination needs 12 bytes, but its buffer has 10"), "{short}");
    assert_eq!(plan.run(&[0_u8; 12], &mut [0; 12]).unwrap_err().kind(), ErrorKind::Argument);
    assert_eq!(result, [7; 6]);
    Ok(())
}

/// A transpose that is large enough for threads, streaming and prefetching by default.
#[cfg(target_os = "linux")]
fn large_transpose_is_right() -> bool {
    let (rows, columns) = (1501, 1499);
    let items = Vec::from_iter(0..(rows * columns) as u32);
    let from = dense(&[rows, columns]).permute([1, 0]).unwrap();
    let plan = Plan::new(&from, &dense(&[columns, rows]), 4, Options::new().threads(2)).unwrap();
    let mut result = vec![0; items.len()];
    plan.run(&items, &mut result).unwrap();
    let expected = (0..columns).flat_map(|column| (0..rows).map(move |row| row * columns + column));
    plan.threads() == 2 && expected.eq(result.iter().map(|&item| item as usize))
}

#[test]
#[cfg(target_os = "linux")]
fn threads_work_after_a_fork() {
    assert!(large_transpose_is_right());
    let mut status = -1;
    #[allow(unsafe_code)]
    // SAFETY: the child takes only the allocator's locks, which the C library mends, and never
    // returns to the test harness. The alarm ends it if it hangs.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(120);
            libc::_exit(i32::from(
                !std::panic::catch_unwind(large_transpose_is_right).unwrap_or(false),
            ));
        }
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
    }
    assert_eq!(status, 0);
}

#[test]
fn parts_together_make_the_whole_copy() -> Result<()> {
    let (items, from) = (Vec::from_iter(0..500_000_u32), dense(&[500, 1000]).permute([1, 0])?);
    for options in every_way() {
        let (plan, mut result) =
            (Plan::new(&from, &dense(&[1000, 500]), 4, options)?, vec![0; 500_000]);
        let parts = plan.split(&items, &mut result, 3)?;
        assert_eq!(parts.len(), 3);
        parts.into_iter().rev().try_for_each(|part| part.run())?;
        assert!(result == walked(&from, &items), "{plan}");
    }
    Ok(())
}

#[test]
#[ignore = "takes 9 GB of memory"]
fn more_than_four_billion_items() -> Result<()> {
    const SIDE: usize = 65_537;
    let value = |row: usize, column: usize| (row * 7 + column * 3 + row / 256) as u8;
    let mut items = Vec::with_capacity(SIDE * SIDE);
    (0..SIDE).for_each(|row| items.extend((0..SIDE).map(|column| value(row, column))));
    let turned = View::new(&items, [SIDE, SIDE])?.permute([1, 0])?.to_array()?;
    for row in [0, 1, SIDE / 2, SIDE - 2, SIDE - 1] {
        let expected = (0..SIDE).map(|column| value(column, row));
        assert!(expected.eq(turned.as_slice()[row * SIDE..][..SIDE].iter().copied()), "row {row}");
    }
    Ok(())
}

#[test]
fn usual_layouts_get_vector_kernels() -> Result<()> {
    let image = dense(&[1080, 1920, 3]);
    let plain = |layout: Layout| NestedLayout::new(&layout);
    let cases = [
        (plain(dense(&[1000, 900]).permute([1, 0])?)?, 1, Kernel::Transpose),
        (plain(dense(&[1000, 900]).permute([1, 0])?)?, 8, Kernel::Transpose),
        (plain(image.flip(1)?.permute([1, 0, 2])?)?, 1, Kernel::Transpose),
        (plain(dense(&[2; 20]).permute(Vec::from_iter((0..20).rev()))?)?, 4, Kernel::Transpose),
        (plain(image.permute([2, 0, 1])?)?, 1, Kernel::Shuffle),
        (plain(image.flip(2)?)?, 1, Kernel::Shuffle),
        (plain(image.subsample(1, 2)?)?, 1, Kernel::Shuffle),
        (image.stretch([2, 2, 1])?, 1, Kernel::Shuffle),
        (plain(image.crop(1, 10, 1000)?)?, 1, Kernel::Runs),
    ];
    for backend in Backend::available() {
        for (source, item_size, kernel) in &cases {
            let options = Options::new().backend(backend);
            let plan = Plan::new(source, &dense(source.shape()), *item_size, options)?;
            assert_eq!(plan.backend(), backend);
            // Without a byte shuffle in the CPU, gathering is often the better choice.
            assert!(plan.kernel() == *kernel || backend == Backend::Portable, "{plan}");
        }
    }
    Ok(())
}

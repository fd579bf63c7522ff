//! A Rust program written against the first release. It is never edited, and must always pass.
//! It runs in an empty folder.

use std::error::Error;
use std::ops::ControlFlow;
use std::panic::{RefUnwindSafe, UnwindSafe};

use restride::{Array, Backend, Direction, ErrorKind, ForeignTable, Kernel, Layout, NdarrayExt};
use restride::{NestedLayout, Options, Order, Pattern, Plan, Slice, Source, TableBuilder};
use restride::{View, ViewMut, copy, copy_with, enumerate, zip, zip3};
use restride_file::{Conversion, Description, Format, Operation, RawFormat, describe, parse, show};

type Outcome = Result<(), Box<dyn Error + Send + Sync>>;

fn text(view: restride::Result<View<'_, u8>>) -> String {
    let array: Array<u8> = view.unwrap().to_array().unwrap();
    String::from_utf8(array.into_vec()).unwrap()
}

fn repeated(source: restride::Result<Source<'_, u8>>) -> String {
    String::from_utf8(source.unwrap().to_array().unwrap().into_vec()).unwrap()
}

fn views() -> Outcome {
    let view = View::new(b"abcdef", [2, 3])?;
    assert_eq!((view.shape(), view.rank(), view.len(), view[[1, 0]]), (&[2, 3][..], 2, 6, b'd'));
    assert_eq!(text(Ok(view.transpose())), "adbecf");
    assert_eq!(text(view.flip(1)?.permute([1, 0])), "cfbead");
    assert_eq!(text(view.crop(1, 1, 2)?.subsample(0, 2)), "bc");
    assert_eq!(text(view.slice([Slice::Index(-1), Slice::every(-2), Slice::NewAxis])), "fd");
    assert_eq!(text(view.select([1], [2])?.insert_axis(0)?.replicate(0, 2)), "cfcf");
    assert_eq!(text(view.diagonal(0, 1)), "abef");
    assert_eq!(text(view.reshape([6])?.windows(0, 3, 2)), "abccde");
    assert_eq!(text(view.reshape([6, 1])?.chop(0, 2, 1)), "acebdf");
    assert_eq!(text(view.swap_indices(0, 1, 1)?.flip_indices(0, 1)), "abcdef");
    assert_eq!(text(view.crop(0, 1, 1)?.remove_axis(0)?.broadcast([2, 3])), "defdef");
    assert_eq!(repeated(view.tile([1, 2])?.flip(0)), "defdefabcabc");
    assert_eq!(repeated(view.stretch([1, 2])), "aabbccddeeff");
    assert_eq!(repeated(view.rebin([1, 6])), "aabbcc");
    assert_eq!(view.repeat([0, 2, 1], 1)?.as_slice(), b"bbceef");
    let columns = view.to_array_with(Order::Fortran, Options::new().threads(1))?;
    assert_eq!((columns.order(), columns.as_slice()), (Order::Fortran, &b"adbecf"[..]));

    let pattern: Pattern = "(a b) -> b a".parse::<Pattern>()?.with_size("a", 2)?;
    let turned = view.reshape([6])?.rearrange(&pattern)?.to_array()?;
    assert_eq!(repeated(turned.view().rearrange(&pattern.inverse([6])?)), "abcdef");
    assert_eq!(text(view.rearrange_view(&Pattern::parse("h w -> w h")?)), "adbecf");

    let mut frames = *b"......";
    let (mut left, mut right) = ViewMut::new(&mut frames, [3, 2])?.split_at(1, 1)?;
    copy(&View::new(b"abc", [3, 1])?, &mut left)?;
    copy_with(&View::new(b"z", [1, 1])?.tile([3, 1])?, &mut right, Options::default())?;
    assert_eq!(&frames, b"azbzcz");

    let mut table: Array<usize> = Array::from_fn([2, 2], |index| 10 * index[0] + index[1])?;
    for (item, one) in zip(&mut table, &Array::filled([2, 2], 1)?)? {
        *item += one;
    }
    assert_eq!(table.to_string(), "[[1, 2],\n [11, 12]]");
    assert_eq!(zip3(&table, &table, table.view().transpose())?.len(), 4);
    assert_eq!(table.view().map(|item| item.to_string())?[[1, 1]], "12");

    let error: restride::Error = view.flip(2).unwrap_err();
    assert_eq!((error.kind(), error.operation()), (ErrorKind::Axis, "flip"));
    assert_eq!(view.transpose().reshape([6]).unwrap_err().kind(), ErrorKind::NeedsCopy);
    Ok(())
}

fn layouts_and_plans() -> Outcome {
    let layout = Layout::new([2, 3], [-4, 1], 5)?;
    assert_eq!((layout.position([1, 2])?, layout.buffer_len(), layout.base()), (3, 8, 5));
    assert_eq!(Vec::from_iter(layout.positions()), [5, 6, 7, 1, 2, 3]);
    assert!(layout.positions_are_distinct() && !layout.is_contiguous(Order::C));
    assert_eq!(Layout::rep_array(2, 3, 4)?.position_count()?, 3);
    let stop = |_: &[usize], [at]: [usize; 1]| ControlFlow::Break(at);
    assert_eq!(enumerate([&layout], Order::C, Direction::Backward, stop)?, ControlFlow::Break(3));
    let nested: NestedLayout = layout.tile([2, 1])?;
    assert_eq!((nested.item_count(), nested.to_layout()), (12, None));
    assert_eq!(restride::resolve_axis(-1, restride::MAX_RANK)?, 63);
    assert_eq!(restride::resolve_shape([-1, 2], 6)?, [3, 2]);

    let (from, to) = (Layout::c_order([300, 500])?.transpose(), Layout::c_order([500, 300])?);
    let source = Vec::from_iter(0..150_000_u32);
    let expected = Vec::from_iter(from.positions().map(|at| source[at]));
    for backend in Backend::available() {
        let options = Options::new().backend(backend).streaming(true).load_gaps(false).threads(2);
        let plan = Plan::new(&from, &to, 4, options)?;
        let _: (Kernel, Backend, usize) = (plan.kernel(), plan.backend(), plan.threads());
        assert_eq!((plan.source_bytes(), plan.destination_bytes()), (600_000, 600_000));
        let mut results = [vec![0; 150_000], vec![0; 150_000], source.clone(), vec![0; 150_000]];
        plan.run(&source, &mut results[0])?;
        let parts = plan.split(&source, &mut results[1], 3)?;
        std::thread::scope(|scope| {
            for part in parts {
                scope.spawn(|| part.run().unwrap());
            }
        });
        plan.clone().run_within(&mut results[2])?;
        // SAFETY: each buffer holds its layout.
        unsafe { plan.run_raw(source.as_ptr().cast(), results[3].as_mut_ptr().cast())? };
        assert!(results.iter().all(|result| *result == expected));
        assert_eq!(plan.run(&source, &mut [0]).unwrap_err().kind(), ErrorKind::OutOfBounds);
    }
    let (field, packed, mut bytes) = (Layout::new([2], [3], 1)?, Layout::new([2], [2], 0)?, [0; 4]);
    Plan::with_byte_steps(&field, &packed, 2, Options::new())?.run_bytes(b".ab.cd", &mut bytes)?;
    assert_eq!(&bytes, b"abcd");
    Ok(())
}

fn tables_and_ndarray() -> Outcome {
    let view = View::new(&[1_i16, 2, 3, 4, 5, 6], [2, 3])?;
    assert_eq!(TableBuilder::new(&view)?.pointer_count(), 2);
    let (table, mut frames) = (view.pointer_table()?, [0_i16; 6]);
    let mut channels = ViewMut::new(&mut frames, [3, 2])?.transpose();
    // SAFETY: the table has one level, over items of this type and shape.
    unsafe { ForeignTable::new(table.as_ptr(), 1).copy_to(&mut channels, Options::new())? };
    assert_eq!(frames, [1, 4, 2, 5, 3, 6]);

    let matrix = ndarray::Array2::try_from(view.to_array()?)?;
    assert_eq!(matrix.t().to_standard_layout()?.as_slice(), Some(&frames[..]));
    assert_eq!(NdarrayExt::tile(&*matrix, [2, 1])?.dim(), (4, 3));
    assert_eq!(View::try_from(matrix.view())?, view);
    Ok(())
}

fn files() -> Outcome {
    std::fs::write("pixels.raw", "..rgbRGB")?;
    let raw = RawFormat::new("uint8".parse()?, [1, -1, 3]).offset(2).order(Order::C);
    let mut conversion = Conversion::new("pixels.raw", "planes.npy").raw(raw.clone());
    for operation in [
        Operation::Permute(parse::integers("2,0,1")?),
        Operation::Flip(-1),
        Operation::Reshape(vec![3, -1]),
        Operation::Tile(parse::counts("1,2")?),
        Operation::Slice(parse::slices("::2, :2")?),
        Operation::Stretch(vec![1, 2]),
        Operation::StretchAll(2),
        Operation::Rebin(vec![2, 4]),
        Operation::Pattern("c w -> w c".parse()?),
    ] {
        conversion = conversion.then(operation);
    }
    let conversion = conversion.memory(parse::bytes("1M")?).threads(1).temp_dir(".");
    let _: String = conversion.explain()?;
    let result: Description = conversion.run()?;
    assert_eq!((result.shape(), result.format()), (&[4, 2][..], Format::Npy));
    assert_eq!((result.item_type().size(), result.data_bytes()), (1, 8));
    assert_eq!(describe("planes.npy", None)?, result);
    assert_eq!(&std::fs::read("planes.npy")?[result.offset() as usize..], b"RBRBrbrb");
    assert_eq!(show("pixels.raw", Some(&raw), &parse::slices("0,0")?)?.trim(), "[114 103  98]");

    let back = Conversion::new("planes.npy", "out").format(Format::Raw).order(Order::Fortran);
    back.run_with(|progress| {
        assert!(progress.total().is_none_or(|total| progress.done() <= total));
        ControlFlow::Continue(())
    })?;
    assert_eq!(std::fs::read("out")?, b"RRrrBBbb");
    let missing = describe("missing.npy", None).unwrap_err();
    assert!(missing.kind() == restride_file::ErrorKind::Io && missing.io_error().is_some());
    Ok(())
}

fn is_shareable<T: Clone + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}

fn main() -> Outcome {
    is_shareable::<(Plan, Layout, Pattern, Options, restride::Error, Operation, Conversion)>();
    views()?;
    layouts_and_plans()?;
    tables_and_ndarray()?;
    files()
}

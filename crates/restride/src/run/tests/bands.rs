//! Transposes in bands. Few of the other random copies have rows and columns that are long enough.

use std::collections::HashSet;

use super::cases::{Case, Random, seeds};
use super::guarded::Guarded;
use super::kernels::{first_difference, machines, place};
use crate::kernel::{Bands, Schedule, Turn};
use crate::plan::Stress;
use crate::{Astype, Chain, Factor, Kernel, Layout, NestedLayout, Number, Operation, Options};

/// Each back end and model that has bands, with sweeps of some width.
fn variants(random: &mut Random) -> Vec<Options> {
    let wide = machines().into_iter().filter(|(_, register)| register.geometry().bytes >= 32);
    Vec::from_iter(wide.map(|(backend, register)| {
        let (prefetches, tile_bytes) = (random.one_in(3), random.pick(&[64, 1024, 8192]));
        let stress =
            Some(Stress { kernel: Some(Kernel::Transpose), prefetches, tile_bytes, register });
        let options = Options::new().backend(backend).streaming(true);
        Options { stress, ..options.threads(random.pick(&[1, 1, 2, 5])) }
    }))
}

/// A permutation of about this many items, perhaps flipped, cropped or thinned out.
fn source(random: &mut Random, items: usize) -> Layout {
    let rank = random.pick(&[2, 2, 2, 3, 3, 4]);
    let longest = 2 * (items as f64).powf(1.0 / rank as f64) as usize;
    let mut shape = Vec::from_iter((0..rank).map(|_| match random.one_in(2) {
        true => 2 + random.below(longest),
        false => (1 + random.below(longest)).next_multiple_of(16),
    }));
    let mut axes = Vec::from_iter(0..rank);
    axes.rotate_left(1 + random.below(rank - 1));
    axes.swap(0, random.below(rank - 1));
    if random.one_in(5) {
        shape.push(2 + random.below(3));
        axes.push(rank);
    }
    let mut layout = Layout::c_order(&shape).unwrap();
    for (axis, &len) in shape.iter().enumerate() {
        layout = match random.below(12) {
            0 | 1 => layout.flip(axis).unwrap(),
            2 => layout.crop(axis, 1, len - 1).unwrap(),
            3 if axis == rank - 1 => layout.subsample(axis, 2).unwrap(),
            _ => layout,
        };
    }
    layout.permute(axes).unwrap()
}

/// A dense layout, or one with gaps after each index of an axis.
fn destination(random: &mut Random, shape: &[usize], item_size: usize) -> Layout {
    let (mut larger, axis) = (shape.to_vec(), random.below(shape.len()));
    larger[axis] += random.pick(&[0, 0, 0, 1, 16]);
    let whole = Layout::c_order(&larger).unwrap().in_bytes(item_size).unwrap();
    whole.crop(axis, 0, shape[axis]).unwrap()
}

fn paths(bands: &Bands) -> impl Iterator<Item = (&'static str, usize)> {
    let turn = match bands.turn {
        Turn::Squares { slot, spread: None } => ("plain", slot),
        Turn::Squares { slot, .. } => ("spread", slot),
        Turn::Cells(_) => ("cells", 0),
    };
    let ways = [
        (bands.is_dense, "dense"),
        (bands.is_direct && bands.columns_in_step && bands.height == 16, "direct"),
        (bands.is_packed, "packed"),
        (bands.neighbour > 1, "far neighbours"),
    ];
    ways.into_iter().filter(|way| way.0).map(|way| (way.1, 0)).chain([turn])
}

#[test]
fn bands_agree_with_the_naive_copy() {
    let mut seen = HashSet::new();
    for seed in seeds().step_by(3) {
        let random = &mut Random(seed);
        let item_size = random.pick(&[1, 1, 1, 2, 2, 3, 4, 4, 4, 6, 8, 12, 16, 40]);
        let layout = source(random, 30_000 / item_size.min(4)).in_bytes(item_size).unwrap();
        let destination = destination(random, layout.shape(), item_size);
        let case = Case { source: NestedLayout::new(&layout).unwrap(), destination, item_size };
        let lengths = case.plan(Options::new());
        let source = Guarded::new(&random.bytes(lengths.source_bytes(0)), place(random));
        let before = random.bytes(lengths.destination_bytes());
        let mut expected = before.clone();
        case.copy_naively(&source, &mut expected);

        for options in variants(random) {
            let (plan, mut actual) = (case.plan(options), Guarded::new(&before, place(random)));
            let Some(Schedule::Bands(bands)) = plan.only_copy().unwrap().schedule.as_deref() else {
                continue;
            };
            plan.run_bytes(&source, &mut actual).unwrap();
            assert_eq!(
                first_difference(&actual, &expected),
                None,
                "seed {seed}: {bands:?}\n{plan}"
            );
            assert!(actual.margins_are_clean(), "seed {seed}: {bands:?}");
            seen.extend(paths(bands));
        }
    }
    // Five plain slots, three spread ones, cells and four ways. Emulators run too few cases for all.
    assert!(seen.len() >= if seeds().count() < 1500 { 3 } else { 13 }, "only {seen:?} were taken");
}

#[test]
fn bands_convert_as_tiles_do() {
    let (numbers, mut in_bands) =
        ([Number::U8, Number::I16, Number::F32, Number::I32, Number::F64], 0);
    for seed in seeds().step_by(8) {
        let random = &mut Random(seed);
        let (from, to) = (random.pick(&numbers), random.pick(&numbers));
        let layout = source(random, 10_000).in_bytes(from.size()).unwrap();
        let values = Vec::from_iter((0..layout.shape()[0]).map(|nth| 1.0 + nth as f64 / 8.0));
        let scale =
            [Factor::All(0.5), Factor::Along { axis: 0, values }].into_iter().nth(random.below(4));
        let astype = Astype { scale, saturate: true, ..Astype::new(to) };
        let chain =
            Chain::new(layout.clone(), from).unwrap().then(Operation::Astype(astype)).unwrap();
        let destination = destination(random, layout.shape(), to.size());
        let plan = |options| chain.plan_into(&destination, options).unwrap();
        let tiled = plan(Options::new().streaming(false));
        // Such bytes are never a NaN, whose bits a conversion need not keep.
        let bytes = Vec::from_iter(random.bytes(tiled.source_bytes(0)).iter().map(|it| it & 0xC3));
        let (source, before) =
            (Guarded::new(&bytes, place(random)), random.bytes(tiled.destination_bytes()));
        let mut expected = before.clone();
        tiled.run_bytes(&source, &mut expected).unwrap();

        for plan in variants(random).into_iter().map(plan) {
            let mut actual = Guarded::new(&before, place(random));
            plan.run_bytes(&source, &mut actual).unwrap();
            assert_eq!(first_difference(&actual, &expected), None, "seed {seed}: {plan}");
            assert!(actual.margins_are_clean(), "seed {seed}: {plan}");
            in_bands += usize::from(plan.to_string().contains("kernel: bands, "));
        }
    }
    assert!(in_bands > 0 || !crate::kernel::Outlet::exists_on(crate::Backend::best()));
}

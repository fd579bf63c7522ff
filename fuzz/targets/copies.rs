//! A layout after several operations, copied by every back end and compared with a naive copy.

#![no_main]

use libfuzzer_sys::fuzz_target;
use restride::{Backend, Layout, NestedLayout, Options, Plan};
use restride_fuzz::dice::Dice;
use restride_fuzz::model::count;
use restride_fuzz::{checked, destination, dice_from, positions};

/// Enough for several blocks of every kernel, and few enough for hundreds of runs a second.
const MAX_ITEMS: usize = 1 << 14;
const MAX_BYTES: usize = 1 << 18;
/// Fills the gaps. No source byte has this value.
const CANARY: u8 = 0xff;

/// A nested layout, and a destination for it, whose positions count bytes.
#[derive(Debug)]
struct Case {
    source: NestedLayout,
    destination: Layout,
    item_size: usize,
}

fn chain(dice: &mut Dice) -> Option<NestedLayout> {
    let rank = dice.below(7);
    let shape = dice.list(rank, |dice| if dice.one_in(2) { dice.size(250) } else { dice.size(5) });
    let mut layout = NestedLayout::new(&dice.layout_of(&shape)).ok()?;
    dice.is_wild = dice.one_in(8);
    for _ in 0..dice.below(7) {
        let operation = match dice.one_in(2) {
            true => dice.nested_operation(layout.shape()),
            false => dice.operation(layout.shape()),
        };
        layout = checked(&layout, &operation).unwrap_or(layout);
    }
    dice.is_wild = false;
    Some(layout)
}

fn case(dice: &mut Dice) -> Option<Case> {
    let item_size = if dice.one_in(4) { dice.within(1..=40) } else { 1 << dice.below(5) };
    // Padding between items, as a field of a record has.
    let [source_pitch, destination_pitch] =
        [(); 2].map(|()| item_size + if dice.one_in(8) { dice.below(9) } else { 0 });
    let source = chain(dice)?.in_bytes(source_pitch).ok()?;
    let destination = destination(dice, source.shape())?.in_bytes(destination_pitch).ok()?;
    let longest = source.parts().buffer_len().max(destination.buffer_len());
    let is_small = count(source.shape()) <= MAX_ITEMS && longest <= MAX_BYTES;
    is_small.then_some(Case { source, destination, item_size })
}

fn naive_copy(case: &Case, source: &[u8], destination: &mut [u8]) {
    for (from, to) in positions(case.source.parts()).into_iter().zip(positions(&case.destination)) {
        destination[to..][..case.item_size].copy_from_slice(&source[from..][..case.item_size]);
    }
}

fn numbered_bytes(len: usize) -> Vec<u8> {
    (0..len as u32).map(|at| (at.wrapping_mul(0x9e37_79b9) >> 24) as u8 % CANARY).collect()
}

fuzz_target!(|bytes: &[u8]| {
    let dice = &mut dice_from(bytes);
    let (source_offset, destination_offset) = (dice.below(64), dice.below(64));
    let options = Options::new().load_gaps(!dice.one_in(2));
    let Some(case) = case(dice) else { return };
    let plan = |options| {
        Plan::with_byte_steps(&case.source, &case.destination, case.item_size, options).unwrap()
    };

    // Each buffer ends with its last item, so that the sanitizer sees any access past it.
    let sizes = plan(options);
    let source = numbered_bytes(source_offset + sizes.source_bytes(0));
    let source = &source[source_offset..];
    let blank = vec![CANARY; destination_offset + sizes.destination_bytes()];
    let mut expected = blank.clone();
    naive_copy(&case, source, &mut expected[destination_offset..]);
    for backend in Backend::available() {
        for streaming in [false, true] {
            let (plan, mut copied) =
                (plan(options.backend(backend).streaming(streaming)), blank.clone());
            plan.run_bytes(source, &mut copied[destination_offset..]).unwrap();
            assert!(copied == expected, "{case:?}\n{plan}");
        }
    }

    let mut shared = numbered_bytes(sizes.source_bytes(0).max(sizes.destination_bytes()));
    let mut expected = shared.clone();
    naive_copy(&case, &shared, &mut expected);
    let origin = shared.as_mut_ptr();
    // SAFETY: the buffer holds both sides, and nothing else uses it.
    unsafe { sizes.run_raw(origin, origin) }.unwrap();
    assert!(shared == expected, "within one buffer: {case:?}");
});

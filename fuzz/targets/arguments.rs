//! Any text as the slices, shapes and other arguments of the command, one a line.

#![no_main]

use libfuzzer_sys::fuzz_target;
use restride::internal::resolve_shape;
use restride::{Layout, NestedLayout};
use restride_file::internal::parse;
use restride_file::{Compression, Format, ItemType};
use restride_fuzz::checked;
use restride_fuzz::model::{Operation, count};

/// A line is a letter for the operation, and its argument.
fn operation(line: &str, layout: &NestedLayout) -> Option<Operation> {
    let (letter, text) = line.split_at_checked(1)?;
    Some(match letter {
        "s" => Operation::Slice(parse::slices(text).ok()?),
        "p" => Operation::Permute(parse::counts(text).ok()?),
        "t" => Operation::Tile(parse::counts(text).ok()?),
        "e" => Operation::Stretch(parse::counts(text).ok()?),
        "b" => Operation::Rebin(parse::counts(text).ok()?),
        "r" => {
            let shape = resolve_shape(parse::integers(text).ok()?, layout.item_count()).ok()?;
            assert_eq!(count(&shape), layout.item_count());
            Operation::Reshape(shape)
        }
        _ => return None,
    })
}

/// What is read from `text` must also be read from its own printed form.
fn check_round_trips(text: &str) {
    if let Ok(numbers) = parse::integers(text) {
        assert_eq!(parse::integers(&format!("{numbers:?}")).unwrap(), numbers);
    }
    if let Ok(count) = parse::bytes(text) {
        assert_eq!(parse::bytes(&count.to_string()).unwrap(), count);
    }
    if let Ok(order) = parse::order(text) {
        assert_eq!(parse::order(&format!("{order:?}")).unwrap(), order);
    }
    if let Ok(format) = text.parse::<Format>() {
        assert_eq!(format.to_string().parse::<Format>().unwrap(), format);
    }
    let _ = text.parse::<Compression>();
    if let Ok(item_type) = text.parse::<ItemType>() {
        // A header has no name for bfloat16 and its kin.
        let again: ItemType = item_type.literal().parse().unwrap();
        assert!(again == item_type || item_type.literal().starts_with("'<V"), "{item_type}");
        assert_eq!(again.size(), item_type.size());
    }
}

fuzz_target!(|text: &str| {
    let mut layout = NestedLayout::new(&Layout::c_order([4, 6, 3]).unwrap()).unwrap();
    for line in text.lines() {
        check_round_trips(line);
        if let Some(operation) = operation(line, &layout) {
            layout = checked(&layout, &operation).unwrap_or(layout);
        }
    }
});

//! Any text as a pattern, with any sizes, over any layout.
//!
//! The input is the text, then a line break, then the choices of sizes and layout.

#![no_main]

use libfuzzer_sys::fuzz_target;
use restride::{ErrorKind, Layout, NestedLayout, Pattern};
use restride_fuzz::dice_from;
use restride_fuzz::model::{count, positions};

const MAX_LISTED_ITEMS: usize = 1000;

fn check(pattern: &Pattern, layout: &Layout) {
    let (view, inverse) = (layout.rearrange_view(pattern), pattern.inverse(layout.shape()));
    let Ok(result) = layout.rearrange(pattern) else {
        return assert!(view.is_err() && inverse.is_err());
    };
    let parts = result.parts();
    assert_eq!(parts.as_raw().validate(), Ok(()));
    assert_eq!(result.item_count(), count(result.shape()));
    assert_eq!(view.map_err(|error| error.kind()), result.to_layout().ok_or(ErrorKind::NeedsCopy));

    if let Ok(inverse) = inverse {
        assert_eq!(result.rearrange(&inverse), NestedLayout::new(layout), "undone by {inverse:?}");
    }
    if (1..=MAX_LISTED_ITEMS).contains(&result.item_count()) {
        let mut taken = positions(parts);
        let mut expected = positions(layout).repeat(taken.len() / count(layout.shape()));
        taken.sort_unstable();
        expected.sort_unstable();
        assert_eq!(taken, expected, "each item is taken equally often");
    }
}

fuzz_target!(|bytes: &[u8]| {
    let mut halves = bytes.splitn(2, |&byte| byte == b'\n');
    let text = String::from_utf8_lossy(halves.next().unwrap_or_default());
    let dice = &mut dice_from(halves.next().unwrap_or_default());
    let Ok(mut pattern) = Pattern::parse(&text) else { return };
    assert_eq!(pattern.to_string(), text);

    dice.is_wild = dice.one_in(4);
    for word in text.split([' ', '(', ')']) {
        if dice.one_in(2) {
            pattern = pattern.with_size(word, dice.size(4)).unwrap_or(pattern);
        }
    }
    let shape = dice.list(6, |dice| dice.size(12));
    for rank in 0..=shape.len() {
        check(&pattern, &dice.layout_of(&shape[..rank]));
    }
});

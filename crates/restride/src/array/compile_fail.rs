//! Unsound programs that the types must refuse.
//!
//! Stable rustdoc does not check why an example fails, so each is written once, around one
//! expression, and must also compile with a sound expression in its place.

macro_rules! refused {
    ($name:ident: $before:literal [$sound:literal | $unsound:literal] $after:literal) => {
        #[doc = concat!("```\nuse restride::*;\n", $before, $sound, $after, "\n```")]
        #[doc = concat!("```compile_fail\nuse restride::*;\n", $before, $unsound, $after, "\n```")]
        mod $name {}
    };
}

/// Each name is a type `X<'a, T>` that is given a longer lifetime than it has.
macro_rules! cannot_outlive {
    ($($name:ident: $kind:literal = $made:literal;)*) => {$(
        #[doc = concat!("```\nuse restride::*;\nfn lend<'a>(items: &'a mut [u8]) -> Result<", $kind, "<'a, u8>> { Ok(", $made, ") }\n```")]
        #[doc = concat!("```compile_fail\nuse restride::*;\nfn lend<'a>(items: &'a mut [u8]) -> Result<", $kind, "<'static, u8>> { Ok(", $made, ") }\n```")]
        mod $name {}
    )*};
}

cannot_outlive! {
    view: "View" = "View::new(items, [1])?.flip(0)?";
    view_mut: "ViewMut" = "ViewMut::new(items, [1])?.flip(0)?";
    tiled: "Lazy" = "View::new(items, [1])?.tile([2])?";
    iter: "Iter" = "View::new(items, [1])?.iter()";
    iter_mut: "IterMut" = "ViewMut::new(items, [1])?.into_iter()";
}

refused!(view_outlives_array:
    "let array = Array::filled([1], 0).unwrap(); let view = array.view(); "
    ["" | "drop(array);"] " view[[0]];");

refused!(two_writable_views:
    "fn both(mut whole: ViewMut<'_, u8>) { let mut first = whole.view_mut(); "
    ["" | "whole.view_mut();"] " first.fill(0); }");

refused!(read_while_written:
    "fn both(mut whole: ViewMut<'_, u8>) { let read = whole.view(); "
    ["" | "whole.fill(0);"] " read.len(); }");

refused!(writable_view_cloned:
    "fn twice<T: Clone>() {} twice::<" ["View" | "ViewMut"] "<'_, u8>>();");

refused!(writing_iterator_cloned:
    "fn twice<T: Clone>() {} twice::<" ["Iter" | "IterMut"] "<'_, u8>>();");

refused!(writable_view_replicated:
    "fn grow(view: " ["View" | "ViewMut"] "<'_, u8>) { view.replicate(0, 2); }");

refused!(writable_view_broadcast:
    "fn grow(view: " ["View" | "ViewMut"] "<'_, u8>) { view.broadcast([2]); }");

refused!(writable_view_in_windows:
    "fn grow(view: " ["View" | "ViewMut"] "<'_, u8>) { view.windows(0, 2, 1); }");

refused!(writable_view_is_covariant:
    "use restride::" ["View" | "ViewMut"]
    " as X; fn shorten<'a>(x: X<'a, &'static str>) -> X<'a, &'a str> { x }");

refused!(writing_iterator_is_covariant:
    "use restride::" ["Iter" | "IterMut"]
    " as X; fn shorten<'a>(x: X<'a, &'static str>) -> X<'a, &'a str> { x }");

refused!(cells_sent_in_a_view:
    "fn send<T: Send>() {} send::<" ["ViewMut" | "View"] "<'_, std::cell::Cell<u8>>>();");

refused!(cells_sent_in_an_iterator:
    "fn send<T: Send>() {} send::<" ["IterMut" | "Iter"] "<'_, std::cell::Cell<u8>>>();");

refused!(cells_sent_in_a_lazy_array:
    "fn send<T: Send>() {} send::<Lazy<'_, " ["u8" | "std::cell::Cell<u8>"] ">>();");

refused!(cells_shared_in_a_writable_view:
    "fn share<T: Sync>() {} share::<ViewMut<'_, " ["u8" | "std::cell::Cell<u8>"] ">>();");

refused!(counted_pointers_sent_in_a_writable_view:
    "fn send<T: Send>() {} send::<ViewMut<'_, " ["Box<u8>" | "std::rc::Rc<u8>"] ">>();");

refused!(padding_copied_as_bytes:
    "fn copied(view: View<'_, " ["[u16; 2]" | "(u8, u16)"] ">) { view.to_array(); }");

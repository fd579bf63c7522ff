//! Draws docs/pictures from what the library's operations give.
//!
//!     cargo run -p restride-manual --example draw

mod svg;

use std::error::Error;
use std::path::{Path, PathBuf};

use restride::{Array, Layout, Lazy, PadMode, Pattern, Result, Slice, View};

/// A picture for each entry. Its caption is the very call that made it.
macro_rules! pictures {
    ($($shape:expr => $method:ident($($argument:expr),*);)*) => {
        vec![$({
            let before = numbered(&$shape)?;
            let after = before.view().$method($($argument),*)?.to_array()?;
            let arguments = [$(stringify!($argument)),*].join(", ");
            let caption = format!("{}({arguments})", stringify!($method));
            (stringify!($method), svg::before_and_after(&before, &caption, &after))
        }),*]
    };
}

/// An array whose items are their own positions.
fn numbered(shape: &[usize]) -> Result<Array<usize>> {
    Array::from_vec(Layout::c_order(shape)?.positions().collect(), shape)
}

/// The name and the text of each picture.
fn pictures() -> Result<Vec<(&'static str, String)>> {
    let mut pictures = pictures! {
        [3, 4] => crop(1, 1, 2);
        [3, 5] => subsample(1, 2);
        [3, 4] => flip(1);
        [3, 4] => select([1], [2]);
        [3, 4] => slice([(1..).into(), Slice::every(-2)]);
        [3, 4] => diagonal(0, 1);
        [3, 4] => offset_diagonal(1, 0, 1);
        [2, 2, 3] => permute([2, 0, 1]);
        [2, 2, 3] => swap_indices(1, 2, 1);
        [2, 2, 3] => flip_indices(0, 2);
        [3] => insert_axis(1);
        [3, 1] => remove_axis(1);
        [3, 4] => reshape([2, 6]);
        [1, 6] => chop(1, 2, 0);
        [1, 4] => replicate(0, 3);
        [3, 1] => broadcast([2, 3, 2]);
        [7] => windows(0, 3, 2);
        [2, 2] => tile([2, 3]);
        [2, 2] => stretch([2, 3]);
        [2, 6] => rebin([4, 3]);
    };

    let matrix = numbered(&[3, 4])?;
    let transposed = matrix.view().transpose().to_array()?;
    pictures.push(("transpose", svg::before_and_after(&matrix, "transpose()", &transposed)));

    let (image, pattern) = (numbered(&[4, 4])?, Pattern::parse("(h p) (w q) -> (h w) p q")?);
    let pattern = pattern.with_size("p", 2)?.with_size("q", 2)?;
    let patches = image.view().rearrange(&pattern)?.to_array()?;
    pictures.push(("rearrange", svg::before_and_after(&image, &pattern.to_string(), &patches)));

    let pairs = numbered(&[6])?;
    let doubled = View::with_layout(pairs.as_slice(), Layout::rep_array(-2, 3, 2)?)?.to_array()?;
    pictures.push(("rep_array", svg::before_and_after(&pairs, "rep_array(-2, 3, 2)", &doubled)));
    pictures.extend(chain_pictures()?);
    Ok(pictures)
}

/// The operations that only a chain has.
fn chain_pictures() -> Result<Vec<(&'static str, String)>> {
    let mut pictures = Vec::new();
    let mut draw = |name, shape: &[usize], caption: &str, operation: &Operation| {
        let before = numbered(shape)?;
        let after = operation(before.view().lazy())?.to_array()?;
        pictures.push((name, svg::before_and_after(&before, caption, &after)));
        Ok(())
    };
    draw("pad_constant", &[2, 3], "pad([(1, 0), (2, 1)], Constant)", &|x| {
        x.pad_constant([(1, 0), (2, 1)], svg::BLANK)
    })?;
    for (name, mode) in [
        ("pad_edge", PadMode::Edge),
        ("pad_reflect", PadMode::Reflect),
        ("pad_symmetric", PadMode::Symmetric),
        ("pad_wrap", PadMode::Wrap),
    ] {
        draw(name, &[4], &format!("pad([(2, 3)], {mode:?})"), &move |x| x.pad([(2, 3)], mode))?;
    }
    draw("roll", &[3, 4], "roll(1, 1)", &|x| x.roll(1, 1))?;
    draw("take", &[3, 4], "take([3, 0, 0], 1)", &|x| x.take([3, 0, 0], 1))?;
    draw("repeat", &[2, 3], "repeat([2, 0, 1], 1)", &|x| x.repeat([2, 0, 1], 1))?;
    draw("stack", &[2, 3], "stack(rows, 1)", &|x| Lazy::stack(parts(&x)?, 1))?;
    draw("concatenate", &[2, 3, 2], "concatenate(tables, 1)", &|x| {
        Lazy::concatenate(parts(&x)?, 1)
    })?;
    Ok(pictures)
}

type Operation = dyn Fn(Lazy<'_, usize>) -> Result<Lazy<'_, usize>>;

/// What each index of the first axis holds.
fn parts<'a>(whole: &Lazy<'a, usize>) -> Result<Vec<Lazy<'a, usize>>> {
    (0..whole.shape()[0]).map(|index| whole.select([0], [index])).collect()
}

fn path_of(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../docs/pictures/{name}.svg"))
}

fn main() -> Result<(), Box<dyn Error>> {
    for (name, text) in pictures()? {
        std::fs::write(path_of(name), text)?;
    }
    Ok(())
}

#[test]
fn the_manual_shows_each_picture_as_it_is_drawn_today() -> Result<(), Box<dyn Error>> {
    let pages = [
        include_str!("../../../../docs/chains.md"),
        include_str!("../../../../docs/layouts.md"),
        include_str!("../../../../docs/patterns.md"),
    ];
    for (name, text) in pictures()? {
        let saved = std::fs::read_to_string(path_of(name))?;
        assert!(
            saved.lines().eq(text.lines()),
            "{name}.svg is stale: cargo run -p restride-manual --example draw"
        );
        let link = format!("(pictures/{name}.svg)");
        assert!(pages.iter().any(|page| page.contains(&link)), "no page shows {name}.svg");
    }
    Ok(())
}

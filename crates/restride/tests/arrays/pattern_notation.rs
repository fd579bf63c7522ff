//! What patterns may say, and the errors for what they may not.

use restride::{Error, ErrorKind, Layout, MAX_RANK, Pattern, Result};

use crate::seeded::check;

fn shape_after(text: &str, sizes: &[(&str, usize)], shape: &[usize]) -> Result<Vec<usize>> {
    let sized = |pattern: Pattern, &(name, size): &(&str, usize)| pattern.with_size(name, size);
    let pattern = sizes.iter().try_fold(text.parse()?, sized)?;
    Ok(Layout::c_order(shape)?.rearrange(&pattern)?.shape().to_vec())
}

/// The quoted pattern, with the underlined place between `«` and `»`.
fn marked(error: &Error) -> String {
    let lines: Vec<&str> = error.message().lines().skip(1).map(|line| &line[4..]).collect();
    let [text, marks] = lines[..] else { panic!("{error}") };
    let mut text: Vec<char> = text.chars().collect();
    text.insert(marks.len().min(text.len()), '»');
    text.insert(marks.find('^').unwrap(), '«');
    text.into_iter().collect()
}

#[track_caller]
fn assert_refused(expected: &str, sizes: &[(&str, usize)], shape: &[usize], words: &str) {
    let error = shape_after(&expected.replace(['«', '»'], ""), sizes, shape).unwrap_err();
    assert_eq!((error.kind(), marked(&error).as_str()), (ErrorKind::Pattern, expected), "{error}");
    assert!(error.message().contains(words), "{error}");
}

#[test]
fn spacing_and_spelling_are_free() -> Result<()> {
    for text in [
        "h w c->c(h w)",
        "  h  w  c  ->  c  ( h  w )  ",
        "h\tw\u{a0}c ->\r\n c (h w)\n",
        "Höhe 幅 c_1 -> c_1 (Höhe 幅)",
        "(h)(w)(c) -> c (1 h 01 w)",
        "... c -> c (...)",
        "… c -> c (…)",
        "h ... w c -> ... c (h w)",
    ] {
        assert_eq!(shape_after(text, &[], &[2, 5, 3])?, [3, 10], "{text}");
    }
    assert_eq!(shape_after("->", &[], &[])?, [0; 0]);
    assert_eq!(shape_after("... -> (...) 2 2", &[], &[])?, [1, 2, 2]);
    assert_eq!(shape_after("() 1 ->", &[], &[1, 1])?, [0; 0]);
    assert_eq!(shape_after("(h p) -> h p", &[("p", 3), ("p", 2)], &[6])?, [3, 2]);
    Ok(())
}

#[test]
fn a_fault_in_the_text_is_underlined() {
    for (text, words) in [
        ("«h w»", "no `->`"),
        ("«»", "no `->`"),
        ("a -> a «->» a", "only be one `->`"),
        ("h«,» w -> w h", "\",\" has no meaning"),
        ("(h «(»w c)) -> h w c", "nested"),
        ("«(»h w -> h w", "never closed"),
        ("h w -> h w«)»", "closes no group"),
        ("é «é» -> é", "twice"),
        ("... -> ... «...»", "twice"),
        ("(a «...») -> a ...", "group on the left"),
        ("a -> a «...»", "not on the left"),
        ("a «..» -> a", "dots"),
        ("«b...» -> b", "dots"),
        ("«_» a -> a", "no name"),
        ("«a_» -> a_", "no name"),
        ("«2a» -> 2a", "no name"),
        ("a -> a «0»", "at least 1"),
        ("h w «c» -> h w", "reduction"),
        ("«hwc»->chw", "put spaces between"),
        ("b «...» -> b", "reduction"),
        ("(h «2») -> h 2", "reduction"),
    ] {
        assert_refused(text, &[], &[], words);
    }
}

#[test]
fn a_misfit_quotes_the_shape_and_is_underlined() {
    assert_refused("«h w» -> w h", &[], &[2, 3, 4], "[2, 3, 4], the rank is 3");
    assert_refused("«h ... w» -> w h ...", &[], &[2], "at least 2");
    assert_refused("h «(w p)» -> h w p", &[("p", 2)], &[3, 7], "7 of axis 1 is no multiple of 2");
    assert_refused("h «(w p)» -> h w p", &[], &[3, 8], "`w` and `p` have no size");
    assert_refused("... «c» -> c ...", &[("c", 3)], &[5, 6, 4], "axis 2 has size 4, not 3");
    assert_refused("«1» w -> w", &[], &[2, 2], "axis 0 has size 2, not 1");
    assert_refused("«(w p)» -> w p", &[("p", 0)], &[0], "leaves the size of `w` open");
    assert_refused("«(w p)» -> w p", &[("p", 0)], &[4], "no multiple of 0");
    assert_refused("«(w p)» -> w p", &[("w", 1 << 32), ("p", 1 << 32)], &[0], "overflows");
    assert_refused("w -> w «c»", &[], &[4], "`c` is a new axis");
    assert_refused("«w -> w 2»", &[("2", 2)], &[4], "no axis has that name");
}

#[test]
fn a_merge_that_is_no_view_is_underlined() -> Result<()> {
    let pattern = Pattern::parse("b h w -> b (w h)")?;
    let error = Layout::c_order([2, 3, 4])?.rearrange_view(&pattern).unwrap_err();
    assert_eq!(
        (error.kind(), marked(&error).as_str()),
        (ErrorKind::NeedsCopy, "b h w -> b «(w h)»")
    );
    Ok(())
}

#[test]
fn an_inverse_fixes_only_the_sizes_that_it_needs() -> Result<()> {
    let patches = Pattern::parse("b (h p) w -> b (h w) p")?.with_size("p", 2)?;
    let back = patches.inverse([8, 6, 5])?;
    assert_eq!(Layout::c_order([1, 15, 2])?.rearrange(&back)?.shape(), [1, 6, 5]);
    let flat = Pattern::parse("d0 ... -> d0 (...) 1")?.inverse([2, 3, 4])?;
    assert_eq!(flat.to_string(), "d0 (d1 d2) 1 -> d0 d1 d2");
    assert!(flat.sizes().eq([("d1", 3), ("d2", 4)]));
    Ok(())
}

#[test]
fn length_rank_and_size_have_limits() -> Result<()> {
    let kind = |text: &str, shape: &[usize]| shape_after(text, &[], shape).unwrap_err().kind();
    let longest = format!("{:1$}", "a -> a", Pattern::MAX_LEN);
    assert_eq!(shape_after(&longest, &[], &[3])?, [3]);
    assert_eq!(kind(&(longest + " "), &[3]), ErrorKind::Pattern);

    let names: String = (0..MAX_RANK).map(|axis| format!("a{axis} ")).collect();
    assert_eq!(shape_after(&format!("{names}... -> ({names}) ..."), &[], &[1; MAX_RANK])?, [1]);
    assert_eq!(kind(&format!("{names} -> {names} 1"), &[1; MAX_RANK]), ErrorKind::Rank);
    assert_eq!(kind("... -> ... 1", &[1; MAX_RANK]), ErrorKind::Rank);

    assert_eq!(kind("a -> a 9223372036854775808", &[0]), ErrorKind::Overflow);
    assert_eq!(kind("a -> a 4611686018427387904", &[2]), ErrorKind::Overflow);
    assert_eq!(
        Pattern::parse("-> a")?.with_size("a", usize::MAX).unwrap_err().kind(),
        ErrorKind::Overflow
    );
    Ok(())
}

#[test]
fn any_text_is_read_or_refused_with_a_place() {
    let pieces =
        ["a", "a", "é", " ", " ", "(", ")", "...", ".", "1", "2", "_", "-", ">", "\n", "٣"];
    check(5000, |dice| {
        let [left, right] = [(); 2].map(|()| {
            let len = dice.below(5);
            dice.list(len, |dice| dice.pick(&pieces)).concat()
        });
        let text = format!("{left}->{right}");
        match Pattern::parse(&text) {
            Ok(pattern) => assert_eq!(pattern.to_string(), text),
            Err(error) => {
                assert_eq!(marked(&error).replace(['«', '»'], ""), text.replace('\n', " "))
            }
        }
    });
}

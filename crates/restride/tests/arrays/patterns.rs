//! Random patterns against an index-by-index model, and against their inverses.

use restride::{ErrorKind, Layout, NestedLayout, Pattern, View, ViewMut};

use crate::dice::{Dice, MAX};
use crate::model::{self, count, flatten, nested_position, position, unflatten};
use crate::nested::assert_is_sound;
use crate::seeded::check;

/// A pattern, and for each axis of each side the factors that it is the product of. The axes of
/// `...` are factors too.
struct Case {
    pattern: Pattern,
    sizes: Vec<usize>,
    left: Vec<Vec<usize>>,
    right: Vec<Vec<usize>>,
}

/// A word of a pattern, and its factors.
type Word = (String, Vec<usize>);

/// Groups the words at random, and returns their text and their axes.
fn write_side(dice: &mut Dice, mut words: &[Word], is_left: bool) -> (String, Vec<Vec<usize>>) {
    let (mut text, mut axes) = (String::new(), vec![]);
    while !words.is_empty() || dice.one_in(8) {
        let mut len = dice.pick(&[1, 1, 1, 2, 2, 3, 0]).min(words.len());
        let ellipsis = words[..len].iter().position(|word| word.0 == "...");
        if is_left && let Some(place) = ellipsis {
            len = place.max(1);
        }
        let group = words.split_off(..len).unwrap();
        let factors = group.iter().flat_map(|word| word.1.clone());
        let inside = group.iter().map(|word| word.0.as_str()).collect::<Vec<_>>().join(" ");
        if inside == "..." && (is_left || dice.one_in(2)) {
            text += " ... ";
            axes.extend(factors.map(|factor| vec![factor]));
            continue;
        }
        axes.push(factors.collect());
        text += &match (len, dice.below(4)) {
            (0, 0 | 1) => " 1 ".to_owned(),
            (1, 0..3) if inside != "..." => format!(" {inside} "),
            (_, 3) => format!("(1 {inside})"),
            _ => format!("({inside})"),
        };
    }
    (text, axes)
}

impl Case {
    fn new(dice: &mut Dice, may_repeat: bool) -> Self {
        let (named, hidden) = (dice.below(5), dice.one_in(3).then(|| dice.below(3)));
        let old = named + hidden.unwrap_or(0);
        let new = if may_repeat { dice.pick(&[0, 0, 1, 2]) } else { 0 };
        let sizes = dice.list(old + new, |dice| dice.size(3).min(MAX));
        // Names like those that an inverse gives to a merged `...`.
        let name = |factor: usize| format!("d{factor}");

        let mut words: Vec<Word> = (0..named).map(|factor| (name(factor), vec![factor])).collect();
        words.extend(hidden.map(|_| ("...".to_owned(), (named..old).collect())));
        let mut words = dice.shuffled(words);
        let (before, left) = write_side(dice, &words, true);

        let mut given = vec![];
        for factors in &left {
            let mut open = factors.get(dice.below(factors.len() + 1));
            open =
                open.filter(|open| factors.iter().all(|other| other == *open || sizes[*other] > 0));
            given.extend(factors.iter().filter(|&factor| *factor < named && Some(factor) != open));
        }
        for (factor, size) in sizes.iter().enumerate().skip(old) {
            let is_number = *size > 0 && dice.one_in(2);
            words.push((if is_number { size.to_string() } else { name(factor) }, vec![factor]));
            given.extend((!is_number).then_some(factor));
        }
        let words = dice.shuffled(words);
        let (after, right) = write_side(dice, &words, false);

        let pattern = Pattern::parse(&format!("{before}->{after}")).unwrap();
        let sized = |pattern: Pattern, factor| pattern.with_size(&name(factor), sizes[factor]);
        Self { pattern: given.into_iter().try_fold(pattern, sized).unwrap(), sizes, left, right }
    }

    fn sizes_of(&self, factors: &[usize]) -> Vec<usize> {
        factors.iter().map(|&factor| self.sizes[factor]).collect()
    }

    fn shape_of(&self, side: &[Vec<usize>]) -> Vec<usize> {
        side.iter().map(|factors| count(&self.sizes_of(factors))).collect()
    }

    fn input(&self) -> Vec<usize> {
        self.shape_of(&self.left)
    }

    fn old_index(&self, new: &[usize]) -> Vec<usize> {
        let mut values = vec![0; self.sizes.len()];
        for (factors, &at) in self.right.iter().zip(new) {
            let digits = unflatten(at, &self.sizes_of(factors));
            factors.iter().zip(digits).for_each(|(&factor, digit)| values[factor] = digit);
        }
        let joined = |factors: &Vec<usize>| {
            let digits: Vec<usize> = factors.iter().map(|&factor| values[factor]).collect();
            flatten(&digits, &self.sizes_of(factors))
        };
        self.left.iter().map(joined).collect()
    }

    fn assert_gives(&self, result: &NestedLayout, old_position: impl Fn(&[usize]) -> usize) {
        assert_eq!(result.shape(), self.shape_of(&self.right), "{:?}", self.pattern);
        assert_is_sound(result);
        for index in model::samples(result.shape()) {
            let expected = old_position(&self.old_index(&index));
            assert_eq!(nested_position(result, &index), expected, "{:?}", self.pattern);
        }
    }
}

#[test]
fn a_pattern_over_any_steps_matches_the_model() {
    check(4000, |dice| {
        let case = Case::new(dice, true);
        let layout = dice.layout_of(&case.input());
        let result = layout.rearrange(&case.pattern).unwrap();
        case.assert_gives(&result, |index| position(&layout, index));
        let view = layout.rearrange_view(&case.pattern).map_err(|error| error.kind());
        assert_eq!(view, result.to_layout().ok_or(ErrorKind::NeedsCopy));
    });
}

#[test]
fn huge_sizes_give_the_right_answer_or_an_overflow() {
    check(3000, |dice| {
        dice.is_wild = true;
        let case = Case::new(dice, true);
        let (input, output) = (case.input(), case.shape_of(&case.right));
        let replicated = |_| Layout::new(&input, vec![0; input.len()], 0);
        let Ok(layout) = Layout::fortran_order(&input).or_else(replicated) else { return };
        match layout.rearrange(&case.pattern) {
            Ok(result) => case.assert_gives(&result, |index| position(&layout, index)),
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::Overflow, "{error}");
                assert!(count(&output) > MAX || output.iter().any(|&size| size > MAX), "{error}");
            }
        }
    });
}

#[test]
fn a_pattern_over_a_nested_layout_matches_the_model_or_needs_a_copy() {
    check(3000, |dice| {
        let case = Case::new(dice, true);
        let input = case.input();
        let sizes: Vec<usize> = input.iter().flat_map(|&size| dice.factors(size, 2)).collect();
        let layout = NestedLayout::new(&dice.layout_of(&sizes)).unwrap().reshape(&input).unwrap();
        match layout.rearrange(&case.pattern) {
            Ok(result) => case.assert_gives(&result, |index| nested_position(&layout, index)),
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::NeedsCopy, "{error}");
                assert!(layout.reshape(case.sizes_of(&case.left.concat())).is_err(), "{error}");
            }
        }
    });
}

#[test]
fn a_pattern_and_its_inverse_round_trip() {
    check(3000, |dice| {
        let case = Case::new(dice, false);
        let layout = dice.layout_of(&case.input());
        let inverse = case.pattern.inverse(layout.shape()).unwrap();
        let items: Vec<usize> = (0..layout.buffer_len()).collect();
        let view = View::with_layout(&items, layout).unwrap();
        let there = view.rearrange(&case.pattern).unwrap().to_array().unwrap();
        let back = there.view().rearrange(&inverse).unwrap().to_array().unwrap();
        assert_eq!(back.view(), view, "{:?} and {inverse:?}", case.pattern);

        // Its text and its sizes are all there is to it, and it has an inverse of its own.
        let text = Pattern::parse(&inverse.to_string()).unwrap();
        let rebuilt =
            inverse.sizes().try_fold(text, |so_far, (name, size)| so_far.with_size(name, size));
        let forward = rebuilt.unwrap().inverse(there.shape()).unwrap();
        assert_eq!(view.lazy().rearrange(&forward).unwrap().to_array().unwrap(), there);
    });
}

#[test]
fn only_a_pattern_that_repeats_nothing_can_be_written_through_or_undone() {
    check(2000, |dice| {
        let case = Case::new(dice, true);
        let input = case.input();
        let is_old = |factor: &usize| case.left.concat().contains(factor);
        let new: Vec<usize> = (0..case.sizes.len()).filter(|factor| !is_old(factor)).collect();
        assert_eq!(case.pattern.inverse(&input).is_ok(), count(&case.sizes_of(&new)) == 1);

        let mut items = vec![0_u8; count(&input)];
        let view = ViewMut::new(&mut items, &input).unwrap();
        let expected = view.view().rearrange_view(&case.pattern).map(|view| view.layout().clone());
        let expected = expected.and_then(|layout| layout.check_writable(1).map(|()| layout));
        let outcome = view.rearrange_view(&case.pattern).map(|view| view.layout().clone());
        assert_eq!(outcome.map_err(|error| error.kind()), expected.map_err(|error| error.kind()));
    });
}

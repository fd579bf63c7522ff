//! The series of a file that does not describe them: pages of one form belong together.

use std::collections::HashMap;

use super::page::{COLUMNS, DEPTH, Form, PLANES, Page, ROWS, SAMPLES};
use super::series::{Axis, Pages, Series};
use crate::error::Result;
use crate::format::listing::check_count;

/// A pyramid is looked for among this many series, since each is compared with the others.
const MAX_LEVELS: usize = 64;

pub(super) fn series(pages: &[Page]) -> Result<Vec<Series>> {
    let images = || pages.iter().zip(0..).filter(|(page, _)| !page.form.is_empty());
    let are_all_reduced = images().all(|(page, _)| page.is_reduced);
    let (mut alike, mut places) = (Vec::<(&Form, Vec<usize>)>::new(), HashMap::new());
    for (page, number) in images().filter(|(page, _)| are_all_reduced || !page.is_reduced) {
        let place = *places.entry(&*page.form).or_insert(alike.len());
        if place == alike.len() {
            check_count(place)?;
            alike.push((&page.form, Vec::new()));
        }
        alike[place].1.push(number);
    }
    let (mut all, mut is_level) = (Vec::new(), vec![false; alike.len()]);
    for (nth, (form, numbers)) in alike.iter().enumerate() {
        if is_level[nth] {
            continue;
        }
        let (mut factors, mut last, mut left_out) = (2..=4, *form, 0);
        for (later, (other, theirs)) in alike.iter().enumerate().take(MAX_LEVELS).skip(nth + 1) {
            let factor = factors.clone().find(|&factor| is_reduced_by(last, other, factor));
            if let Some(it) = factor.filter(|_| theirs.len() == numbers.len() && !is_level[later]) {
                (factors, last, is_level[later]) = (it..=it, other, true);
                left_out += theirs.len();
            }
        }
        let (across, pages) = (Axis::across("page", numbers.len()), numbers.iter().copied());
        let mut series = Series::new(vec![across], (numbers[0], form), Pages::in_order(pages));
        series.warnings.extend((left_out > 0).then(|| {
            format!("{left_out} of its pages have the sizes of reduced levels, and are left out")
        }));
        all.push(series);
    }
    Ok(all)
}

/// Many writers of pyramids do not mark the levels, which are then known by their sizes.
fn is_reduced_by(large: &Form, small: &Form, factor: usize) -> bool {
    let is_kept = |axis: usize| large.shape[axis] == small.shape[axis];
    let is_reduced = |axis: usize| {
        let size = large.shape[axis];
        size >= factor && [size / factor, size.div_ceil(factor)].contains(&small.shape[axis])
    };
    large.sample == small.sample
        && [PLANES, DEPTH, SAMPLES].into_iter().all(is_kept)
        && [ROWS, COLUMNS].into_iter().all(is_reduced)
}

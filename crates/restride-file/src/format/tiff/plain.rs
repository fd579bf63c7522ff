//! The series of a file that does not describe them: pages of one form belong together.

use std::collections::HashMap;

use super::page::{Form, Page};
use super::series::{Axis, Pages, Series};
use crate::error::Result;
use crate::format::listing::check_count;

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
    let series = |(form, numbers): (&Form, Vec<usize>)| {
        let across = vec![Axis::across("page", numbers.len())];
        Series::new(across, (numbers[0], form), Pages::in_order(numbers.into_iter()))
    };
    Ok(alike.into_iter().map(series).collect())
}

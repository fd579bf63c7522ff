//! The series that tifffile writes, whose first pages state their shapes.

use super::directory::File;
use super::page::{AXES, Form, Page, SAMPLES};
use super::series::{Axis, Pages, Series};
use crate::error::Result;
use crate::format::listing::check_count;
use crate::json::Json;

const MAX_AXES: usize = 64;

struct Stated {
    shape: Vec<usize>,
    letters: Option<Vec<char>>,
    /// Whether only the first page has a directory.
    is_truncated: bool,
}

pub(super) fn is_description(text: &str) -> bool {
    parse(text).is_some()
}

fn parse(description: &str) -> Option<Stated> {
    if let Some(old) = description.strip_prefix("shape=(") {
        let sizes = old.strip_suffix(')')?.split(',').map(str::trim).filter(|it| !it.is_empty());
        let shape = sizes.map(|size| size.parse().ok()).collect::<Option<_>>()?;
        return Some(Stated { shape, letters: None, is_truncated: false });
    }
    let json = Json::parse(description.as_bytes()).ok()?;
    let shape = json.get("shape")?.sizes().ok()?;
    let letters = json.get("axes").and_then(|it| it.string().ok());
    let letters = letters.map(|it| Vec::from_iter(it.chars())).filter(|it| it.len() == shape.len());
    let is_truncated = json.get("truncated").is_some_and(|it| it.text() == "true");
    Some(Stated { shape, letters, is_truncated })
}

/// `None` unless the shape ends with that of a page, apart from sizes of 1.
fn axes(Stated { shape, letters, .. }: &Stated, form: &Form) -> Option<Vec<Axis>> {
    let mut pending = Vec::from_iter(form.axes());
    let mut axes = Vec::new();
    for (nth, &size) in shape.iter().enumerate().rev() {
        while size > 1 && pending.pop_if(|axis| form.shape[*axis] == 1).is_some() {}
        let within_page = pending.pop_if(|axis| form.shape[*axis] == size);
        let is_across = within_page.is_none() && pending.is_empty();
        (size == 1 || size > 1 && (within_page.is_some() || is_across)).then_some(())?;
        let is_last = nth + 1 == shape.len();
        let usual = within_page.or(is_last.then_some(SAMPLES)).map_or("page", |axis| AXES[axis]);
        let name = match letters.as_ref().map(|all| all[nth]) {
            None | Some('I' | 'Q') => usual.to_owned(),
            Some(letter) => letter.to_lowercase().to_string(),
        };
        axes.push(Axis { name: Some(name), size, within_page, labels: None });
    }
    axes.reverse();
    pending.iter().all(|&axis| form.shape[axis] == 1).then_some(axes)
}

/// `None` unless all the pages are described so. Other programs change pages, and keep the text.
pub(super) fn series(file: &File, pages: &[Page]) -> Result<Option<Vec<Series>>> {
    let (mut all, mut first, mut bytes_read) = (Vec::new(), 0, 0);
    while let Some(page) = pages.get(first) {
        let descriptions = file.directory(page.directory)?.descriptions()?;
        bytes_read += descriptions.iter().map(|it| it.chars().count() as u64).sum::<u64>();
        let stated = descriptions.iter().find_map(|it| parse(it));
        let stated = stated.filter(|it| it.shape.len() <= MAX_AXES && bytes_read <= file.length);
        let Some((axes, stated)) = stated.and_then(|it| Some((axes(&it, &page.form)?, it))) else {
            return Ok(None);
        };
        let mut series =
            Series { axes, first, pages: Pages::Following, channel: None, doubt: None };
        let (stated_count, left) = (series.page_count(), pages.len() - first);
        let count = if stated.is_truncated { 1 } else { stated_count };
        if count > left {
            if !page.is_followed_by_more(file)? || left > 1 {
                return Ok(None);
            }
        } else if !stated.is_truncated {
            series.pages = Pages::in_order(first..first + count);
        }
        if !page.is_reduced || first == 0 {
            check_count(all.len())?;
            all.push(series);
        }
        first = first.saturating_add(count);
    }
    Ok(Some(all))
}

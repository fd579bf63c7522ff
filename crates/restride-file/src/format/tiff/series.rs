//! Pages that make one array.

use super::coordinates::Labels;
use super::directory::{Directory, Tag};
use super::page::{AXES, Form, product};

/// MetaMorph's tag, which has an entry for each image that follows the page's own.
const METAMORPH: Tag = Tag(33629, "UIC2");

pub(super) struct Series {
    pub(super) axes: Vec<Axis>,
    /// The number of its first page, whose form all must have.
    pub(super) first: usize,
    pub(super) pages: Pages,
    /// The name of its only channel, which has no axis.
    pub(super) channel: Option<Labels>,
    /// What the file holds or says that is not in any series.
    pub(super) doubt: Option<&'static str>,
}

pub(super) enum Pages {
    /// Each place in C order of the axes that lead from page to page, with the number of the page
    /// there. They are sorted, and a place that is not listed is empty.
    Listed(Vec<(u32, u32)>),
    /// The items of all the others follow those of the first, whatever their directories say.
    Following,
}

#[derive(Clone)]
pub(super) struct Axis {
    pub(super) name: Option<String>,
    pub(super) size: usize,
    /// Which axis of a page it is, unless it leads from page to page.
    pub(super) within_page: Option<usize>,
    pub(super) labels: Option<Labels>,
}

impl Axis {
    /// One that leads from page to page.
    pub(super) fn across(name: &str, size: usize) -> Self {
        Self { name: Some(name.to_owned()), size, within_page: None, labels: None }
    }
}

impl Pages {
    pub(super) fn in_order(numbers: impl Iterator<Item = usize>) -> Self {
        Self::Listed((0..).zip(numbers.map(|number| number as u32)).collect())
    }
}

impl Series {
    /// It has those of the axes `across` its pages that are longer than 1, and then those of a page.
    pub(super) fn new(mut across: Vec<Axis>, (first, form): (usize, &Form), pages: Pages) -> Self {
        across.retain(|axis| axis.size > 1);
        let within = |axis: usize| Axis {
            within_page: Some(axis),
            ..Axis::across(AXES[axis], form.shape[axis])
        };
        across.extend(form.axes().map(within));
        Self { axes: across, first, pages, channel: None, doubt: None }
    }

    /// That of a file's only directory, which in MetaMorph's stacks stands for many pages.
    pub(super) fn of_only(directory: &Directory<'_>, form: &Form) -> Self {
        let count = usize::try_from(directory.count(METAMORPH)).unwrap_or(usize::MAX);
        let pages = if count > 1 { Pages::Following } else { Pages::in_order(0..1) };
        Self::new(vec![Axis::across("page", count)], (0, form), pages)
    }

    pub(super) fn page_count(&self) -> usize {
        let across = self.axes.iter().filter(|axis| axis.within_page.is_none());
        product(&Vec::from_iter(across.map(|axis| axis.size)))
    }

    /// Gives them to the axis of this name, if there is one that they fit.
    pub(super) fn label(&mut self, name: &str, labels: Option<Labels>) {
        if let Some(axis) = self.axes.iter_mut().find(|it| it.name.as_deref() == Some(name)) {
            axis.labels = labels.filter(|labels| labels.fit(axis.size));
        }
    }
}

//! The attributes of an image, as far as they concern its arrays.

use crate::convention::attributes::Attributes;
use crate::dataset::{Dataset, Dimension, within};
use crate::error::Result;
use crate::json::Json;

/// In version 0.5, the one attribute that holds the others.
pub(super) const WRAPPER: &str = "ome";
pub(super) const KEYS: [&str; 9] = [
    WRAPPER,
    "multiscales",
    "omero",
    "plate",
    "well",
    "image-label",
    "labels",
    "series",
    "bioformats2raw.layout",
];
pub(super) const TRANSFORMS: &str = "coordinateTransformations";

/// Whether these are the attributes of an image, or of a plate or one of its wells.
pub(crate) fn describes_images(attributes: Option<&str>) -> bool {
    let found = Attributes::read(attributes, &KEYS);
    KEYS[..5].iter().any(|key| found.get(key).is_some_and(|it| it.text().starts_with(['{', '['])))
}

/// The attribute `key` of a group, in either version.
pub(super) fn attribute<'a>(attributes: Option<&'a str>, key: &str) -> Option<Json<'a>> {
    let found = Attributes::read(attributes, &KEYS);
    found.get(WRAPPER).map_or(found.get(key), |all| all.get(key))
}

pub(super) fn items(list: Option<Json<'_>>) -> Vec<Json<'_>> {
    list.into_iter().flat_map(Json::items).flatten().collect()
}

/// The name of the hidden coordinate that has each channel's entry in `omero`.
pub(super) fn channels_of(group: &str) -> String {
    within(group, "omero.channels")
}

/// The kinds of axis, in the order in which they must come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Time,
    Channel,
    Space,
}

impl Kind {
    /// Refuses a spacing that the user has given in a unit of another kind. Channels may have any.
    pub(super) fn check_spacing(self, dimension: &Dimension) -> Result<()> {
        let name = dimension.final_name().unwrap_or_default();
        let given = dimension.spacing.as_ref().filter(|_| self != Self::Channel);
        given.map_or(Ok(()), |it| it.check_unit(name, self == Self::Time))
    }

    pub(super) fn of_axis(axis: Json<'_>) -> Self {
        match axis.get("type").and_then(|it| it.string().ok()).as_deref() {
            Some("time") => Self::Time,
            Some("space") => Self::Space,
            _ => Self::Channel,
        }
    }
}

/// The kind that a dimension's name suggests, and its usual place among all.
pub(super) fn kind_by_name(name: &str) -> (Kind, usize) {
    match &*name.to_ascii_lowercase() {
        "t" | "time" => (Kind::Time, 0),
        "z" => (Kind::Space, 2),
        "y" => (Kind::Space, 3),
        "x" => (Kind::Space, 4),
        _ => (Kind::Channel, 1),
    }
}

/// One entry of `multiscales`.
pub(super) struct Multiscale<'a> {
    pub(super) json: Json<'a>,
    pub(super) axes: Vec<Json<'a>>,
    pub(super) levels: Vec<Level<'a>>,
    /// What applies to every level after its own grid.
    pub(super) outer: Option<Vec<Grid>>,
}

impl Multiscale<'_> {
    /// Where the indices of one level lie along one axis.
    pub(super) fn grid(&self, depth: usize, axis: usize) -> Grid {
        let outer = self.outer.as_ref().map_or(Grid::PLAIN, |outer| outer[axis]);
        outer.after(self.levels[depth].grids[axis])
    }
}

pub(super) struct Level<'a> {
    pub(super) json: Json<'a>,
    pub(super) variable: usize,
    pub(super) grids: Vec<Grid>,
}

/// Index `i` lies at `origin + i * step`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Grid {
    pub(super) origin: f64,
    pub(super) step: f64,
}

impl Grid {
    pub(super) const PLAIN: Self = Self { origin: 0.0, step: 1.0 };

    /// `inner`, and then this.
    pub(super) fn after(self, inner: Self) -> Self {
        Self { origin: self.origin + self.step * inner.origin, step: self.step * inner.step }
    }
}

fn grids(transforms: Json<'_>, rank: usize) -> Option<Vec<Grid>> {
    transforms.items().ok()?.try_fold(vec![Grid::PLAIN; rank], |grids, transform| {
        let kind = transform.get("type")?.string().ok()?;
        let values =
            items(transform.get(&kind)).into_iter().map(|it| it.text().parse::<f64>().ok());
        let values = values
            .collect::<Option<Vec<_>>>()
            .filter(|it| it.len() == rank && it.iter().all(|it| it.is_finite()));
        let next = |value: f64| match &*kind {
            "scale" => Some(Grid { origin: 0.0, step: value }),
            "translation" => Some(Grid { origin: value, step: 1.0 }),
            _ => None,
        };
        match kind == "identity" {
            true => Some(grids),
            false => grids
                .into_iter()
                .zip(values?)
                .map(|(grid, value)| Some(next(value)?.after(grid)))
                .collect(),
        }
    })
}

/// Those of the `group` with these `attributes`, unless one is not as versions 0.4 and 0.5 have it.
/// `find` gives the variable of a level's full name.
pub(super) fn multiscales<'a>(
    attributes: Option<&'a str>,
    group: &str,
    find: &dyn Fn(&str) -> Option<usize>,
) -> Option<Vec<Multiscale<'a>>> {
    let multiscale = |json: Json<'a>| {
        let axes = items(json.get("axes"));
        let level = |json: Json<'a>| {
            let variable =
                find(&within(group, json.get("path")?.string().ok()?.trim_matches('/')))?;
            Some(Level { json, variable, grids: grids(json.get(TRANSFORMS)?, axes.len())? })
        };
        let levels =
            items(json.get("datasets")).into_iter().map(level).collect::<Option<Vec<_>>>()?;
        let outer =
            json.get(TRANSFORMS).map_or(Some(None), |it| grids(it, axes.len()).map(Some))?;
        let is_whole =
            !levels.is_empty() && !axes.is_empty() && axes.iter().all(|it| name_of(*it).is_some());
        is_whole.then_some(Multiscale { json, axes, levels, outer })
    };
    items(attribute(attributes, "multiscales")).into_iter().map(multiscale).collect()
}

pub(super) fn name_of(axis: Json<'_>) -> Option<String> {
    axis.get("name")?.string().ok()
}

/// The names of the groups that are images, with the outer ones first.
pub(super) fn images(dataset: &Dataset) -> Vec<String> {
    let is_image = |text: Option<&str>| attribute(text, "multiscales").is_some();
    dataset
        .groups
        .iter()
        .filter(|it| is_image(it.1.attributes.as_deref()))
        .map(|it| it.0.clone())
        .collect()
}

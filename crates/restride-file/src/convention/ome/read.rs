//! Giving the levels of each image their dimensions, and the image its coordinates.

use std::collections::HashMap;

use super::image::{Kind, Multiscale, attribute, channels_of, images, items, multiscales, name_of};
use crate::budget::ARRAY_BYTES;
use crate::dataset::{Dataset, Level, Planning, Spacing, group_of, scopes, within};
use crate::error::Result;
use crate::json::Json;

/// What a conversion needs to know of where the items lie.
#[derive(Clone, Copy)]
pub(crate) struct Placing {
    /// Whether the first variable is to be taken out by itself.
    pub(crate) takes_first: bool,
    pub(crate) needs_labels: bool,
    pub(crate) drops_position: bool,
}

/// The dimensions of the images, by the outermost image and the name of the axis. The finest comes
/// first, and each has its size and its step.
type Families = HashMap<(String, String), Vec<(usize, usize, f64)>>;

/// A level that is taken out by itself is the finest, and has no others.
pub(in crate::convention) fn read(
    dataset: &mut Dataset,
    placing: Placing,
    planning: &Planning<'_, '_>,
) -> Result<()> {
    let (images, mut families) = (images(dataset), Families::new());
    let outermost = |name: &str| {
        scopes(name)
            .filter(|it| images.binary_search_by(|image| (**image).cmp(it)).is_ok())
            .last()
            .map(str::to_owned)
    };
    for group in &images {
        let (attributes, top) =
            (dataset.groups[group].attributes.clone(), outermost(group).unwrap_or_default());
        let all = multiscales(attributes.as_deref(), group, &|name| dataset.number(name))
            .unwrap_or_default();
        let fits = |it: &Multiscale<'_>| {
            it.levels
                .iter()
                .all(|level| dataset.variables[level.variable].dimensions.len() == it.axes.len())
        };
        if !all.iter().all(fits) {
            continue;
        }
        let is_label = attribute(attributes.as_deref(), "image-label").is_some()
            || group_of(group).rsplit('/').next() == Some("labels");
        for (nth, multiscale) in all.iter().enumerate() {
            for (depth, level) in multiscale.levels.iter().enumerate() {
                if dataset.variables[level.variable].level.is_some()
                    || placing.takes_first && level.variable != 0
                {
                    continue;
                }
                let shape = dataset.shape_of(&dataset.variables[level.variable]);
                let mut dimensions = Vec::new();
                for ((axis, size), grid) in multiscale.axes.iter().zip(shape).zip(&level.grids) {
                    let name = name_of(*axis).unwrap_or_default();
                    let family = families.entry((top.clone(), name.clone())).or_default();
                    dimensions.push(dimension(dataset, family, (name, &top), size, grid.step));
                }
                let variable = &mut dataset.variables[level.variable];
                let follows = !placing.takes_first && (*group != top || nth + depth > 0);
                (variable.dimensions, variable.is_coordinate) = (dimensions.clone(), false);
                variable.level = Some(
                    Level {
                        axes: dimensions,
                        spacings: spacings(multiscale, depth),
                        follows,
                        is_categorical: is_label,
                        ..Level::default()
                    }
                    .into(),
                );
                if placing.needs_labels && !follows {
                    let channels = items(
                        attribute(attributes.as_deref(), "omero").and_then(|it| it.get("channels")),
                    );
                    add_coordinates(dataset, group, (multiscale, depth), channels, planning)?;
                }
            }
        }
    }
    // What else lies in an image, such as a table, describes it.
    let has_levels = dataset.variables.iter().any(|it| it.level.is_some());
    for variable in dataset.variables.iter_mut().filter(|it| has_levels && it.level.is_none()) {
        variable.is_coordinate |= outermost(group_of(&variable.name)).is_some();
    }
    Ok(())
}

fn spacings(image: &Multiscale<'_>, depth: usize) -> Vec<Option<Spacing>> {
    let spacing = |(place, &axis): (usize, &Json<'_>)| {
        let unit = axis.get("unit").and_then(|it| it.string().ok());
        let step = image.grid(depth, place).step;
        (Kind::of_axis(axis) != Kind::Channel).then(|| Spacing::new(step, unit.as_deref()))
    };
    image.axes.iter().enumerate().map(spacing).collect()
}

fn dimension(
    dataset: &mut Dataset,
    family: &mut Vec<(usize, usize, f64)>,
    (name, top): (String, &str),
    size: usize,
    step: f64,
) -> usize {
    let is_it = |&&(number, own, own_step): &&(usize, usize, f64)| {
        own == size && (own_step == step || number == family[0].0)
    };
    if let Some(known) = family.iter().find(is_it) {
        return known.0;
    }
    let number = dataset.add_dimension(size);
    let new = &mut dataset.dimensions[number];
    (new.name, new.group, new.is_changed) = (Some(name), top.to_owned(), false);
    new.finest = family.first().map(|&(finest, fine_size, fine_step)| {
        // Some writers give every level the same scale, so the sizes must bear it out.
        let factor = step / fine_step;
        let is_borne_out = (factor * size as f64 - fine_size as f64).abs() < factor;
        (finest, if is_borne_out { factor } else { fine_size as f64 / size.max(1) as f64 })
    });
    family.push((number, size, step));
    number
}

/// Lets steps go by positions and by the names of channels, and has each channel's entry follow it.
fn add_coordinates(
    dataset: &mut Dataset,
    group: &str,
    (image, depth): (&Multiscale<'_>, usize),
    channels: Vec<Json<'_>>,
    planning: &Planning<'_, '_>,
) -> Result<()> {
    let (level, mut channels) = (&image.levels[depth], Some(channels));
    let dimensions = dataset.variables[level.variable].dimensions.clone();
    for (place, (&axis, dimension)) in image.axes.iter().zip(dimensions).enumerate() {
        let (name, size) =
            (within(group, &name_of(axis).unwrap_or_default()), dataset.dimensions[dimension].size);
        let mut add = |name: String, code: &str, items: Vec<u8>, is_incidental: bool| {
            planning.budget.spend(ARRAY_BYTES + items.len(), "the coordinates")?;
            let is_free = dataset.number(&name).is_none();
            if is_free {
                let variable = dataset.add_labels(name, dimension, code.parse()?, items)?;
                (variable.meaning.units, variable.is_incidental) =
                    (axis.get("unit").and_then(|it| it.string().ok()), is_incidental);
                // Inputs of a join must agree on the unit, too.
                variable.notes.attributes = Some(String::new());
            }
            Result::<bool>::Ok(is_free)
        };
        if Kind::of_axis(axis) != Kind::Channel {
            let grid = image.grid(depth, place);
            planning.budget.clone().spend(size.saturating_mul(8), "the coordinates")?;
            let places =
                (0..size).flat_map(|index| (grid.origin + index as f64 * grid.step).to_le_bytes());
            let is_ours = add(name.clone(), "<f8", places.collect(), false)?;
            if let Some(index) = dataset.number(&name).filter(|_| is_ours) {
                let meaning = &mut dataset.variables[index].meaning;
                meaning.grid = Some((grid.origin, grid.step));
                let spacing = Spacing::new(grid.step, meaning.units.as_deref());
                dataset.dimensions[dimension].source_grid = Some((grid.origin, spacing));
            }
        } else if let Some(channels) = channels.take().filter(|it| it.len() == size) {
            let labels = channels
                .iter()
                .map(|it| it.get("label")?.string().ok())
                .collect::<Option<Vec<_>>>();
            let entries = Vec::from_iter(channels.iter().map(|it| it.text().to_owned()));
            for (name, texts, is_incidental) in
                [(name, labels, false), (channels_of(group), Some(entries), true)]
            {
                let Some(texts) = texts else { continue };
                let width = texts.iter().map(|it| it.chars().count()).max().unwrap_or(0).max(1);
                planning.budget.clone().spend(size.saturating_mul(4 * width), "the coordinates")?;
                let letters = texts
                    .iter()
                    .flat_map(|it| it.chars().chain(std::iter::repeat('\0')).take(width));
                add(
                    name,
                    &format!("<U{width}"),
                    letters.flat_map(|it| u32::from(it).to_le_bytes()).collect(),
                    is_incidental,
                )?;
            }
        }
    }
    Ok(())
}

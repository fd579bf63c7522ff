//! The attributes by which, in the Climate and Forecast conventions, one array refers to others.

use std::collections::HashSet;

use super::attributes::{Attributes, Edits};
use crate::dataset::{Dataset, Fate, Variable, base_name, group_of, scopes};

const COORDINATES: &str = "coordinates";
const BOUNDS: [&str; 2] = ["bounds", "climatology"];
const PROJECTION: &str = "grid_mapping";
const FORMULA: &str = "formula_terms";
const METHODS: &str = "cell_methods";
const KEYS: [&str; 8] = [
    COORDINATES,
    BOUNDS[0],
    BOUNDS[1],
    PROJECTION,
    FORMULA,
    METHODS,
    "cell_measures",
    "ancillary_variables",
];

/// The number of the variable that a `word` of the attribute `key` names, as seen from `group`. A
/// word with a colon is a heading, which only in a projection is an array's name.
fn referred(dataset: &Dataset, group: &str, key: &str, word: &str) -> Option<usize> {
    let name = word.strip_suffix(':').map_or(Some(word), |it| (key == PROJECTION).then_some(it))?;
    dataset.referred(group, name).filter(|_| key != METHODS)
}

fn all_referred(
    dataset: &Dataset,
    group: &str,
    attributes: &Attributes<'_>,
    key: &str,
) -> Vec<usize> {
    let text = attributes.text(key).unwrap_or_default();
    text.split_whitespace().filter_map(|word| referred(dataset, group, key, word)).collect()
}

/// The words by which an array's `attributes` name the arrays that label it.
pub(crate) fn labels_named_in(attributes: Option<&str>) -> Vec<String> {
    let attributes = Attributes::read(attributes, &KEYS);
    let texts =
        [COORDINATES, BOUNDS[0], BOUNDS[1], PROJECTION, FORMULA].map(|it| attributes.text(it));
    let words = texts.iter().flatten().flat_map(|it| it.split_whitespace());
    words.map(|it| it.trim_end_matches(':').to_owned()).collect()
}

pub(super) fn read(dataset: &mut Dataset) {
    let mut labels = Vec::new();
    // xarray lists here the coordinates that no array does.
    for (name, group) in &dataset.groups {
        let attributes = Attributes::read(group.attributes.as_deref(), &[COORDINATES]);
        labels.extend(all_referred(dataset, name, &attributes, COORDINATES));
    }
    for number in 0..dataset.variables.len() {
        let Variable { name, notes, .. } = &dataset.variables[number];
        let attributes = Attributes::read(notes.attributes.as_deref(), &KEYS);
        let find = |key: &str| all_referred(dataset, group_of(name), &attributes, key);
        let (coordinates, bounds) = (find(COORDINATES), BOUNDS.map(find).concat());
        let (projections, terms) = (find(PROJECTION), find(FORMULA));
        // The other terms of a formula, such as the pressure at the surface, are data as well.
        let own = &dataset.variables[number].dimensions;
        let is_constant =
            |&it: &usize| dataset.variables[it].dimensions.iter().all(|it| own.contains(it));
        let constants = Vec::from_iter(terms.iter().copied().filter(is_constant));
        labels.extend(
            [&coordinates[..], &bounds, &projections, &constants]
                .concat()
                .into_iter()
                .filter(|&it| it != number),
        );
        let names = |all: &[usize]| {
            Vec::from_iter(all.iter().map(|&it| dataset.variables[it].name.clone()))
        };
        let links =
            (names(&coordinates), names(&bounds).pop(), names(&[projections, terms].concat()));
        let meaning = &mut dataset.variables[number].meaning;
        (meaning.coordinates, meaning.bounds, meaning.companions) = links;
        let (units, calendar) = (meaning.units.clone(), meaning.calendar.clone());
        if let Some(&bounds) = bounds.last() {
            let theirs = &mut dataset.variables[bounds].meaning;
            theirs.units = theirs.units.take().or(units);
            theirs.calendar = theirs.calendar.take().or(calendar);
        }
    }
    labels.into_iter().for_each(|number| dataset.variables[number].is_coordinate = true);
}

/// How an array of the final name `from` refers to `variable`.
fn reference(from: &str, variable: &Variable) -> String {
    let name = variable.final_name();
    let is_seen = scopes(group_of(from)).any(|group| group == group_of(name));
    if is_seen { base_name(name).to_owned() } else { format!("/{name}") }
}

/// The words of an attribute of the array that was `old` and is now `new`, without dropped arrays.
fn relinked(dataset: &Dataset, (old, new): (&str, &str), key: &str, text: &str) -> Vec<String> {
    let mut words = Vec::<String>::new();
    for word in text.split_whitespace() {
        let colon = if word.ends_with(':') { ":" } else { "" };
        match referred(dataset, group_of(old), key, word).map(|it| &dataset.variables[it]) {
            Some(variable) if variable.fate == Fate::Dropped => {
                drop(words.pop_if(|last| last.ends_with(':') && key != PROJECTION))
            }
            Some(variable) if variable.new_name.is_some() || group_of(old) != group_of(new) => {
                words.push(reference(new, variable) + colon);
            }
            _ => {
                let is_it = |name: &Option<String>| {
                    key == METHODS && name.as_deref() == word.strip_suffix(':')
                };
                let renamed = dataset
                    .dimensions
                    .iter()
                    .filter(|_| key == METHODS)
                    .find(|it| is_it(&it.name) && it.new_name.is_some());
                words.push(
                    renamed
                        .and_then(|it| it.new_name.clone())
                        .map_or(word.to_owned(), |it| it + colon),
                );
            }
        }
    }
    words
}

pub(super) fn write(dataset: &mut Dataset) {
    // An array that is taken out by itself has no others to refer to, and keeps what it says.
    if dataset.groups.is_empty() {
        return;
    }
    let edits =
        |names: (&str, &str), attributes: Option<&str>, coordinates: Option<Vec<String>>| {
            let (attributes, mut edits) = (Attributes::read(attributes, &KEYS), Edits::default());
            for key in KEYS {
                let text = attributes.text(key).unwrap_or_default();
                let words = coordinates.clone().filter(|_| key == COORDINATES);
                let words = words.unwrap_or_else(|| relinked(dataset, names, key, &text));
                if !words.iter().eq(text.split_whitespace()) {
                    edits.set_text(key, Some(&*words.join(" ")).filter(|it| !it.is_empty()));
                }
            }
            edits
        };
    let dropped = dataset.variables.iter().filter(|it| it.fate == Fate::Dropped);
    let orphaned_bounds =
        HashSet::<&str>::from_iter(dropped.filter_map(|it| it.meaning.bounds.as_deref()));
    let of_variable = |it: &Variable| {
        let listed = it.meaning.coordinates.iter().filter_map(|name| dataset.number(name));
        let listed =
            listed.map(|number| &dataset.variables[number]).filter(|it| it.fate == Fate::Written);
        let listed = (it.meaning.coordinates != it.declared.coordinates)
            .then(|| listed.map(|other| reference(it.final_name(), other)).collect());
        let mut edits = edits((&it.name, it.final_name()), it.notes.attributes.as_deref(), listed);
        drop_stale_grid(dataset, it, &mut edits);
        if orphaned_bounds.contains(&*it.name) {
            edits.set_text("units", it.meaning.units.as_deref());
            edits.set_text("calendar", it.meaning.calendar.as_deref());
        }
        edits
    };
    let of_variables = Vec::from_iter(dataset.variables.iter().map(of_variable));
    let unlisted = unlisted_coordinates(dataset);
    let of_groups = Vec::from_iter(dataset.groups.iter().map(|(name, group)| {
        let [old, new] = [name, group.new_name.as_ref().unwrap_or(name)].map(|it| format!("{it}/"));
        let more = Vec::from_iter(unlisted.iter().filter(|it| group_of(&it.name) == name));
        let listed = (!more.is_empty()).then(|| {
            let text = Attributes::read(group.attributes.as_deref(), &KEYS).text(COORDINATES);
            let mut words = relinked(dataset, (&old, &new), COORDINATES, &text.unwrap_or_default());
            for word in more.iter().map(|it| reference(&new, it)) {
                words.extend(Some(word).filter(|it| !words.contains(it)));
            }
            words
        });
        edits((&old, &new), group.attributes.as_deref(), listed)
    }));
    for (variable, edits) in dataset.variables.iter_mut().zip(of_variables) {
        variable.has_new_attributes |= edits.apply(&mut variable.notes.attributes);
    }
    dataset
        .groups
        .values_mut()
        .zip(of_groups)
        .for_each(|(it, edits)| _ = edits.apply(&mut it.attributes));
}

/// The coordinates that a reader would no longer know for such, unless their group lists them.
fn unlisted_coordinates(dataset: &Dataset) -> Vec<&Variable> {
    let were = HashSet::<&String>::from_iter(
        dataset.variables.iter().flat_map(|it| &it.declared.coordinates),
    );
    let are =
        HashSet::<&String>::from_iter(dataset.written().flat_map(|it| &it.meaning.coordinates));
    let is_unlisted = |it: &&Variable| {
        let own = [Some(base_name(&it.name).to_owned())];
        let was_index = it.notes.dimension_names.as_deref() == Some(&own);
        (were.contains(&it.name) || was_index) && !are.contains(&it.name) && !dataset.is_index(it)
    };
    dataset.written().filter(is_unlisted).collect()
}

/// GDAL repeats a map's origin and steps in its projection, and goes by the coordinates without that.
fn drop_stale_grid(dataset: &Dataset, projection: &Variable, edits: &mut Edits) {
    const GRID: &str = "GeoTransform";
    if Attributes::read(projection.notes.attributes.as_deref(), &[GRID]).is_empty() {
        return;
    }
    let is_stale = |map: &Variable| {
        let mut plane = map.dimensions.iter().rev().take(2);
        map.meaning.companions.contains(&projection.name)
            && (plane.any(|&it| dataset.dimensions[it].is_changed) || map.has_moved_axes())
    };
    if dataset.variables.iter().any(is_stale) {
        edits.set(GRID, None);
    }
}

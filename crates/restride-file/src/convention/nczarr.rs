//! NCZarr, in which netCDF's own library lists a store's dimensions and arrays a second time.

use std::collections::BTreeMap;

use super::attributes::{Attributes, Edits, edited, list};
use crate::dataset::within;
use crate::dataset::{Dataset, Variable, base_name, group_of};
use crate::json;

const ARRAY: &str = "_nczarr_array";
const GROUP: &str = "_nczarr_group";
const TYPES: &str = "_nczarr_attr";
const KEYS: [&str; 4] = [ARRAY, GROUP, TYPES, "_nczarr_superblock"];
/// The attributes whose type follows that of the items.
const OF_ITEMS: [&str; 7] = [
    "_FillValue",
    "missing_value",
    "valid_range",
    "valid_min",
    "valid_max",
    "actual_range",
    "flag_values",
];
/// The one axis that a single number has there.
const SCALAR: &str = "_scalar_";

pub(super) fn write(dataset: &mut Dataset, version: u8) {
    let root = dataset.groups.get("").and_then(|root| root.attributes.as_deref());
    // netCDF has only version 2, and reads any store without these as xarray does.
    let is_kept = version == 2
        && Attributes::read(root, &KEYS).get(GROUP).is_some()
        && dataset
            .written()
            .all(|it| !it.dimensions.is_empty() && group_of(it.final_name()) == group_of(&it.name));
    let removal = |attributes: Option<&str>| {
        let (old, mut edits) = (Attributes::read(attributes, &KEYS), Edits::default());
        KEYS.iter().filter(|key| old.get(key).is_some()).for_each(|key| edits.set(key, None));
        edits
    };
    let of_variables = Vec::from_iter(dataset.variables.iter().map(|it| match is_kept {
        true => of_array(dataset, it),
        false => removal(it.notes.attributes.as_deref()),
    }));
    let of_groups = Vec::from_iter(dataset.groups.iter().map(|(name, group)| match is_kept {
        true => of_group(dataset, name, group.attributes.as_deref()),
        false => removal(group.attributes.as_deref()),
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

/// The group, the name and the size of each of a variable's dimensions.
fn dimensions<'a>(
    dataset: &'a Dataset,
    variable: &'a Variable,
) -> impl Iterator<Item = (&'a str, String, usize)> {
    let names = dataset.final_names(variable, true).into_iter().flatten();
    names.zip(&variable.dimensions).filter(|it| it.0 != SCALAR).map(|(name, &number)| {
        let dimension = &dataset.dimensions[number];
        let group =
            if dimension.name.is_some() { &dimension.group } else { group_of(&variable.name) };
        (group, name, dimension.size)
    })
}

fn of_array(dataset: &Dataset, variable: &Variable) -> Edits {
    let (old, mut edits) =
        (Attributes::read(variable.notes.attributes.as_deref(), &KEYS), Edits::default());
    let path =
        |(group, name, _): (&str, String, _)| json::string(&format!("/{}", within(group, &name)));
    let mut array = Edits::default();
    array.set("dimension_references", Some(list(dimensions(dataset, variable).map(path))));
    edits.set(ARRAY, edited(old.get(ARRAY), array));
    if let Some(described) = old.get(TYPES).filter(|_| variable.is_changed) {
        let (mut types, mut outer) = (Edits::default(), Edits::default());
        let items = variable.scalar().map(|it| json::string(&it.code()));
        let was = variable
            .task
            .as_ref()
            .ok()
            .and_then(|it| it.sources[0].description.item_type().scalar());
        let listed = |key: &&str| described.get("types").and_then(|it| it.get(key)).is_some();
        for key in OF_ITEMS.into_iter().filter(listed).filter(|_| was != variable.scalar()) {
            types.set(
                key,
                items
                    .clone()
                    .filter(|_| variable.meaning.packing.is_none() || key != "actual_range"),
            );
        }
        outer.set("types", edited(described.get("types"), types));
        edits.set(TYPES, edited(Some(described), outer));
    }
    edits
}

fn of_group(dataset: &Dataset, name: &str, attributes: Option<&str>) -> Edits {
    let old = Attributes::read(attributes, &KEYS).get(GROUP);
    let declared = old.and_then(|it| it.get("dimensions"));
    let (mut sizes, mut group, mut edits) = (Edits::default(), Edits::default(), Edits::default());
    let all = dataset.written().flat_map(|it| dimensions(dataset, it));
    let own =
        BTreeMap::from_iter(all.filter(|it| it.0 == name).map(|(_, name, size)| (name, size)));
    for gone in
        dataset.dimensions.iter().filter(|it| it.group == name).filter_map(|it| it.name.as_ref())
    {
        if !own.contains_key(gone) {
            sizes.set(gone, None);
        }
    }
    for (name, size) in own {
        let is_unlimited = declared
            .and_then(|it| it.get(&name)?.get("unlimited"))
            .is_some_and(|it| it.text() != "0");
        sizes.set(
            &name,
            Some(if is_unlimited {
                format!(r#"{{"size": {size}, "unlimited": 1}}"#)
            } else {
                size.to_string()
            }),
        );
    }
    group.set("dimensions", edited(declared, sizes).or(Some("{}".to_owned())));
    let inside = |it: &&str| !it.is_empty() && group_of(it) == name;
    let names = |all: &mut dyn Iterator<Item = &str>| {
        Some(list(all.filter(inside).map(|it| json::string(base_name(it)))))
    };
    group.set("arrays", names(&mut dataset.written().map(Variable::final_name)));
    group.set(
        "groups",
        names(&mut dataset.groups.iter().filter(|it| !it.1.is_dropped).map(|it| &**it.0)),
    );
    edits.set(GROUP, edited(old, group));
    edits
}

//! The names of a dataset's axes, from the attributes that dimension scales and netCDF-4 keep.
//!
//! A *scale* is a dataset that others attach to an axis. netCDF-4 stores each dimension as one.

use std::collections::{HashMap, HashSet};

use super::attribute::{Attribute, Value};
use super::block::{number, until_zero};
use super::dataspace::Dataspace;
use super::datatype::Class;
use super::file::Reader;
use super::global_heap::GlobalHeap;
use crate::error::Result;

/// netCDF-4 puts this before the name of a variable if a dimension has that name.
pub(super) const NOT_A_COORDINATE: &str = "_nc4_non_coord_";
const NOT_A_VARIABLE: &str = "This is a netCDF dimension but not a netCDF variable";
/// Only netCDF-4 writes these attributes.
const OF_NETCDF: [&str; 4] =
    ["_NCProperties", "_nc3_strict", "_Netcdf4Dimid", "_Netcdf4Coordinates"];
/// An axis may have any number of scales, but none that is real has so many.
const MAX_SCALES: usize = 64;

pub(super) fn is_of_netcdf(attribute: &Attribute) -> bool {
    OF_NETCDF.contains(&&*attribute.name)
}

/// Whether the attribute only serves to store dimensions.
pub(super) fn is_internal(attribute: &Attribute, is_scale: bool) -> bool {
    match &*attribute.name {
        "DIMENSION_LIST" | "DIMENSION_LABELS" | "REFERENCE_LIST" => true,
        "CLASS" | "NAME" => is_scale,
        _ => is_of_netcdf(attribute),
    }
}

#[derive(Default)]
pub(super) struct Axis {
    pub(super) size: usize,
    /// At first its label.
    pub(super) name: Option<String>,
    is_unlimited: bool,
    /// The addresses of its scales.
    scales: Vec<u64>,
    /// netCDF's number for its dimension.
    number: Option<i128>,
}

/// What a dataset says of its axes.
#[derive(Default)]
pub(super) struct Axes {
    pub(super) axes: Vec<Axis>,
    pub(super) is_scale: bool,
    /// Whether it is a dimension of netCDF that has no variable, and so no items.
    pub(super) is_bare: bool,
    /// netCDF's number for the dimension that it is.
    number: Option<i128>,
}

fn integers(value: &Value) -> impl Iterator<Item = i128> {
    let integer = |item| match value.datatype.class {
        Class::Scalar(scalar) if "iu".contains(scalar.kind) && scalar.size <= 8 => {
            Some(scalar.integer(item))
        }
        _ => None,
    };
    value.items().filter_map(integer)
}

impl Axes {
    pub(super) fn read(
        (reader, heap): (&Reader, &mut GlobalHeap),
        space: &Dataspace,
        attributes: &[Attribute],
    ) -> Result<Self> {
        let axis = |(&size, limit): (&usize, &Option<u64>)| Axis {
            size,
            is_unlimited: limit.is_none(),
            ..Axis::default()
        };
        let mut axes = Vec::from_iter(space.shape.iter().zip(&space.limits).map(axis));
        let value = |name: &str| {
            attributes.iter().find(|it| it.name == name).map(|it| it.value(reader)).transpose()
        };
        let mut strings = |name: &str, most: usize| -> Result<Vec<String>> {
            let Some(value) = value(name)? else { return Ok(Vec::new()) };
            let string = |item| {
                let bytes = match value.datatype.class {
                    Class::FixedText(padding) => padding.trim(item),
                    Class::Text => heap.items(reader, item, 1)?,
                    _ => &[],
                };
                Ok(String::from_utf8_lossy(until_zero(bytes)).into_owned())
            };
            value.items().take(most).map(string).collect()
        };
        let is_scale = strings("CLASS", 1)? == ["DIMENSION_SCALE"];
        let is_bare =
            is_scale && strings("NAME", 1)?.iter().any(|it| it.starts_with(NOT_A_VARIABLE));
        for (label, axis) in strings("DIMENSION_LABELS", axes.len())?.into_iter().zip(&mut axes) {
            axis.name = Some(label).filter(|label| !label.is_empty());
        }
        if let Some(lists) = value("DIMENSION_LIST")?
            && let Class::Sequence(item) = &lists.datatype.class
            && let Class::Reference = item.class
        {
            for (list, axis) in lists.items().zip(&mut axes) {
                let scales = heap.items(reader, list, item.size)?.chunks(item.size);
                axis.scales = scales.take(MAX_SCALES).map(number).collect();
            }
        }
        if let Some(numbers) = value("_Netcdf4Coordinates")? {
            integers(&numbers).zip(&mut axes).for_each(|(number, axis)| axis.number = Some(number));
        }
        let number = value("_Netcdf4Dimid")?.and_then(|value| integers(&value).next());
        Ok(Self { axes, is_scale, is_bare, number })
    }

    /// The memory that it holds.
    pub(super) fn bytes(&self) -> usize {
        let held = |it: &Axis| 8 * it.scales.len() + it.name.as_ref().map_or(0, String::len);
        size_of_val(&self.axes[..]) + self.axes.iter().map(held).sum::<usize>()
    }
}

/// A dataset's address, its name within its group, and its axes.
pub(super) type Entry<'a> = (u64, &'a str, &'a mut Axes);

/// Names each axis after its scale. In netCDF, the axes of an unlimited dimension also grow to the
/// longest of them. The datasets are in the order in which netCDF numbers dimensions.
pub(super) fn link_axes(datasets: &mut [Entry<'_>], is_netcdf: bool) {
    let (mut scales, mut numbered) = (HashMap::new(), HashMap::new());
    for (address, name, scale) in datasets.iter().filter(|it| it.2.is_scale) {
        // Only netCDF says which axis a scale of several stands for.
        if let Some(first) = scale.axes.first().filter(|_| is_netcdf || scale.axes.len() == 1) {
            numbered.insert(scale.number.unwrap_or(scales.len() as i128), *address);
            scales.insert(*address, (*name, first.size));
        }
    }
    let (mut lengths, mut chosen, mut instead) = (HashMap::new(), HashSet::new(), HashMap::new());
    for (address, _, dataset) in datasets.iter_mut() {
        for (nth, axis) in dataset.axes.iter_mut().enumerate() {
            let grows = is_netcdf && axis.is_unlimited;
            axis.scales
                .retain(|it| scales.get(it).is_some_and(|scale| grows || scale.1 == axis.size));
            if let [first, others @ ..] = &axis.scales[..] {
                chosen.insert(*first);
                instead.extend(others.iter().map(|other| (*other, *first)));
            }
            let own = Some(*address).filter(|address| nth == 0 && scales.contains_key(address));
            let by_number = || numbered.get(&axis.number?).copied();
            axis.scales = Vec::from_iter(own.or(axis.scales.first().copied()).or_else(by_number));
            if let (Some(&scale), true) = (axis.scales.first(), grows && !dataset.is_bare) {
                let length = lengths.entry(scale).or_insert(0);
                *length = axis.size.max(*length);
            }
        }
    }
    for axis in datasets.iter_mut().flat_map(|it| &mut it.2.axes) {
        let Some(scale) = axis.scales.pop() else { continue };
        // A further scale of an axis lies along the first, so that it follows the same changes.
        let named = instead.get(&scale).filter(|_| !chosen.contains(&scale)).unwrap_or(&scale);
        axis.name = Some(scales[named].0.to_owned());
        axis.size = lengths.get(&scale).copied().filter(|_| axis.is_unlimited).unwrap_or(axis.size);
    }
}

//! From the arrays of a file to a dataset: finding which of their axes are one dimension.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use super::model::within;
use super::model::{Dataset, Dimension, Group, base_name, group_of, scopes};
use super::planning::Planning;
use super::variable::{Fate, Variable};
use crate::budget::{ARRAY_BYTES, NAME_BYTES};
use crate::error::{Result, ensure, fault};
use crate::format::{Array, Coordinate, Notes, Opened};
use crate::format_name::Format;
use crate::hint::Setting;
use crate::task::Task;
use crate::text::{quote, some_of, tuple};

/// What an array with no name is called beside its coordinates.
pub(crate) const IMAGE: &str = "image";

/// A variable whose axes are not yet dimensions.
struct Loose {
    variable: Variable,
    shape: Vec<usize>,
    names: Vec<Option<String>>,
}

/// The name that an axis gets where every axis needs one.
pub(crate) fn stopgap_name(axis: usize, size: usize) -> String {
    format!("dim_{axis}_{size}")
}

impl Loose {
    fn new(name: String, mut array: Array) -> Result<Self> {
        let notes = Notes { attributes: array.notes.attributes.take(), ..array.notes.clone() };
        let shape = array.description.shape().to_vec();
        Ok(Self::with(Variable::new(name, Ok(Task::new(array)?), notes), shape))
    }

    fn with(variable: Variable, shape: Vec<usize>) -> Self {
        let names = variable.notes.dimension_names.clone();
        Self { variable, names: names.unwrap_or(vec![None; shape.len()]), shape }
    }

    /// An array that cannot be read may still be carried over, if no step touches it.
    /// One with coordinates of its own becomes a group with them, if the target `has_groups`.
    fn read(source: &Opened, name: &str, has_groups: bool) -> Result<Vec<Self>> {
        let error = match source.named(name) {
            Ok(mut array) if has_groups && !array.coordinates.is_empty() => {
                let coordinates = std::mem::take(&mut array.coordinates);
                return Self::new(within(name, IMAGE), array)?.with_labels(coordinates);
            }
            Ok(array) => {
                return Ok(vec![Self::new(
                    array.description.name().unwrap_or(name).into(),
                    array,
                )?]);
            }
            Err(error) => error,
        };
        if let Some(verbatim) = source.container().and_then(|it| it.verbatim(name)) {
            let shape = verbatim.description.shape().to_vec();
            let notes = Notes { verbatim: Some(verbatim.into()), ..Notes::default() };
            return Ok(vec![Self::with(Variable::new(name.to_owned(), Err(error), notes), shape)]);
        }
        let outline = source.container().and_then(|container| container.outline(name).ok()?);
        let (shape, dimension_names, attributes) =
            outline.map(|it| (it.shape, it.dimension_names, it.attributes)).unwrap_or_default();
        let notes = Notes { dimension_names, attributes, ..Notes::default() };
        Ok(vec![Self::with(Variable::new(name.to_owned(), Err(error), notes), shape)])
    }

    /// The variable for one of its own coordinates, which is called as its axis now is.
    fn label_with(&self, Coordinate { name, axis, array }: Coordinate) -> Result<Self> {
        let name = axis.and_then(|axis| self.names[axis].clone()).unwrap_or(name);
        let names = Vec::from_iter(axis.map(|_| Some(name.clone())));
        let shape = Vec::from_iter(axis.map(|axis| self.shape[axis]));
        let variable = match array {
            Ok(array) => Self::new(name, array)?.variable,
            Err(error) => Variable::new(name, Err(error), Notes::default()),
        };
        Ok(Self { variable, shape, names })
    }

    /// Itself, and then the variables of its `coordinates`, which lie in its group.
    fn with_labels(self, coordinates: Vec<Coordinate>) -> Result<Vec<Self>> {
        let mut all = vec![self];
        for coordinate in coordinates {
            // The user has given an axis its name.
            if coordinate.axis.is_none()
                && all[0].names.iter().flatten().any(|it| *it == coordinate.name)
            {
                continue;
            }
            let mut loose = all[0].label_with(coordinate)?;
            loose.variable.name = within(group_of(&all[0].variable.name), &loose.variable.name);
            if all.iter().any(|it| it.variable.name == loose.variable.name) {
                let taken = quote(&loose.variable.name);
                return Err(fault!(Argument, "{taken} is the name of one of its coordinates"));
            }
            all.push(loose);
        }
        Ok(all)
    }

    fn has_names(&self) -> bool {
        let is_real = |(axis, name): (usize, &Option<String>)| {
            name.as_ref().is_some_and(|name| *name != stopgap_name(axis, self.shape[axis]))
        };
        self.names.iter().enumerate().any(is_real)
    }
}

impl Dataset {
    /// A group with nothing in it.
    pub(crate) fn empty(path: &Path) -> Self {
        let (variables, dimensions, numbers) = Default::default();
        Self {
            path: path.to_owned(),
            variables,
            dimensions,
            groups: [Default::default()].into(),
            numbers,
        }
    }

    /// The groups of a source that has no arrays.
    pub(crate) fn of_groups(source: &Opened) -> Result<Self> {
        let mut dataset = Self::empty(&source.path);
        for (name, attributes) in source.container().map_or(Ok(Vec::new()), |it| it.groups())? {
            dataset.groups.insert(name, Group { attributes, ..Group::default() });
        }
        Ok(dataset)
    }

    /// `dims` names the axes, if it is not empty. An array that has coordinates comes first in a
    /// group with them, under this `name`.
    pub(crate) fn of_one(
        path: &Path,
        (name, mut array): (&str, Array),
        dims: &[String],
        planning: &mut Planning<'_, '_>,
    ) -> Result<Self> {
        let coordinates = std::mem::take(&mut array.coordinates);
        let mut all = vec![Loose::new(name.to_owned(), array)?];
        name_axes(&mut all, dims).map_err(|error| error.in_file(path))?;
        let all = all.remove(0).with_labels(coordinates)?;
        let root = (all.len() > 1).then(Default::default);
        Self::new(path, all, BTreeMap::from_iter(root), &[], planning)
    }

    /// With a name to be `around`, that array comes first, and has the others with it only if they
    /// may share its dimensions, or if the caller `needs_groups`.
    pub(crate) fn of_several(
        source: &Opened,
        (around, needs_groups): (Option<&str>, bool),
        dims: &[String],
        planning: &mut Planning<'_, '_>,
    ) -> Result<Self> {
        let mut all = Vec::new();
        if let Some(name) = around {
            let array = source.named(name)?;
            all.push(Loose::new(array.description.name().unwrap_or(name).into(), array)?);
        }
        let mut groups = BTreeMap::new();
        if all.first().is_none_or(|only| only.has_names() || !dims.is_empty() || needs_groups) {
            let names = source.some_names()?;
            // The file was opened for one array, so the others have not been paid for.
            let pay =
                |bytes| around.map_or(Ok(()), |_| planning.budget.spend(bytes, "its metadata"));
            pay(names.len() * (NAME_BYTES + ARRAY_BYTES))?;
            let first = all.first().map(|it| it.variable.name.clone());
            for name in names.iter().filter(|&name| Some(name) != first.as_ref()) {
                let found = Loose::read(source, name, planning.keeps_attributes)?;
                pay(found[0].variable.notes.attributes.as_ref().map_or(0, String::len))?;
                if found.len() > 1 {
                    planning.budget.spend(found.len() * ARRAY_BYTES, "its coordinates")?;
                    groups.insert(name.clone(), Group::default());
                }
                all.extend(found);
                planning.watch.advance(0)?;
            }
            let found = source.container().map(|it| it.groups()).transpose()?;
            for (name, attributes) in found.into_iter().flatten().chain([Default::default()]) {
                pay(attributes.as_ref().map_or(0, String::len))?;
                groups.entry(name).or_insert(Group { attributes, ..Group::default() });
            }
        }
        let mut dataset = Self::new(&source.path, all, groups, dims, planning)?;
        if source.format == Format::Hdf5 {
            dataset.share_far_indexes();
        }
        Ok(dataset)
    }

    /// HDF5 may attach a scale from any group, so a dimension with no index is that of the index of
    /// its name and size. Where several have those, any may be meant, so they all change together.
    fn share_far_indexes(&mut self) {
        let key = |it: usize| (&self.dimensions[it].name, self.dimensions[it].size);
        let indexes = self.variables.iter().filter(|it| self.is_index(it));
        let indexed = BTreeSet::from_iter(indexes.map(|it| it.dimensions[0]));
        let all = || 0..self.dimensions.len();
        let wanted = HashSet::<_>::from_iter(all().filter(|it| !indexed.contains(it)).map(key));
        let shared = indexed.iter().map(|&it| (key(it), it)).filter(|it| wanted.contains(&it.0));
        let shared = HashMap::<_, _>::from_iter(shared);
        let shared = Vec::from_iter(all().map(|it| shared.get(&key(it)).copied().unwrap_or(it)));
        self.variables
            .iter_mut()
            .flat_map(|it| &mut it.dimensions)
            .for_each(|it| *it = shared[*it]);
    }

    fn new(
        path: &Path,
        mut all: Vec<Loose>,
        groups: BTreeMap<String, Group>,
        dims: &[String],
        planning: &mut Planning<'_, '_>,
    ) -> Result<Self> {
        name_axes(&mut all, dims).map_err(|error| error.in_file(path))?;
        let numbers =
            all.iter().zip(0..).map(|(it, nth)| (it.variable.name.clone(), nth)).collect();
        let (variables, dimensions) = (Vec::with_capacity(all.len()), Vec::new());
        let mut dataset = Self { path: path.to_owned(), variables, dimensions, groups, numbers };
        let dimensions = dataset.share_dimensions(&all, planning)?;
        for (Loose { mut variable, .. }, dimensions) in all.into_iter().zip(dimensions) {
            variable.dimensions = dimensions;
            variable.is_labelled = dataset.names_of(&variable).iter().any(Option::is_some);
            variable.is_coordinate = dataset.is_index(&variable);
            dataset.variables.push(variable);
        }
        Ok(dataset)
    }

    /// The dimensions of each array. Axes of one name and size are one dimension within a group and
    /// the groups inside it, unless one of those has an index of its own with other values.
    fn share_dimensions(
        &mut self,
        all: &[Loose],
        planning: &mut Planning<'_, '_>,
    ) -> Result<Vec<Vec<usize>>> {
        let mut outermost_first = Vec::from_iter(0..all.len());
        outermost_first.sort_by_key(|&nth| scopes(group_of(&all[nth].variable.name)).count());
        let mut known = HashMap::<(&str, &str, usize), usize>::new();
        let mut result = vec![Vec::new(); all.len()];
        for nth in outermost_first {
            let Loose { variable, shape, names } = &all[nth];
            let group = group_of(&variable.name);
            for (axis, (name, &size)) in names.iter().zip(shape).enumerate() {
                let index_in = |group: &str| {
                    let index = &all[self.number(&within(group, name.as_deref()?))?];
                    (index.shape == [size] && index.names[0] == *name).then_some(&index.variable)
                };
                // Arrays that only happen to have one size have nothing else in common.
                let is_real = |name: &&str| {
                    !name.is_empty() && *name != stopgap_name(axis, size)
                        || index_in(group).is_some()
                };
                let name = name.as_deref().filter(is_real);
                let find = |group| known.get(&(group, name?, size)).copied();
                let mut shared = scopes(group).find_map(find);
                if find(group).is_none()
                    && let (Some(_), Some(inner)) = (shared, index_in(group))
                    && let Some(outer) = scopes(group).skip(1).find_map(index_in)
                    && inner.task.is_ok() & outer.task.is_ok()
                    && inner.labels(planning)? != outer.labels(planning)?
                {
                    shared = None;
                }
                let number = shared.unwrap_or_else(|| {
                    let (name, group) = (name.map(str::to_owned), group.to_owned());
                    self.dimensions.push(Dimension::new(name, group, size));
                    self.dimensions.len() - 1
                });
                known.extend(name.map(|name| ((group, name, size), number)));
                result[nth].push(number);
            }
        }
        Ok(result)
    }

    /// Has the result be the variable of this number by itself.
    pub(crate) fn take_out(&mut self, number: usize) -> Result<()> {
        ensure!(self.variables[number].fate == Fate::Written, Format, "no array is left to write");
        self.groups.clear();
        let labels = self.with_labels([number]);
        for (nth, variable) in self.variables.iter_mut().enumerate() {
            if nth != number && variable.fate == Fate::Written {
                variable.fate = if labels[nth] { Fate::Consulted } else { Fate::Dropped };
            }
        }
        Ok(())
    }
}

fn name_axes(all: &mut [Loose], dims: &[String]) -> Result<()> {
    let arrays = Vec::from_iter(all.iter().map(|it| (&*it.variable.name, &*it.shape)));
    let given = axis_names(&arrays, all.iter().any(Loose::has_names), dims)?;
    for (loose, names) in all.iter_mut().zip(given).filter(|it| !it.1.is_empty()) {
        loose.names = names.iter().cloned().map(Some).collect();
    }
    Ok(())
}

/// What `dims` calls the axes of each of `all`, which are names and shapes. They are for each array of
/// as many axes, and an array that is called as one of them is its index. The others get none.
pub(super) fn axis_names<'a>(
    all: &[(&str, &[usize])],
    have_names: bool,
    dims: &'a [String],
) -> Result<Vec<&'a [String]>> {
    if dims.is_empty() {
        return Ok(Vec::new());
    }
    let is_new = |(nth, name): (usize, &String)| !name.is_empty() && !dims[..nth].contains(name);
    let given = || some_of(dims);
    ensure!(
        dims.iter().enumerate().all(is_new),
        Argument,
        "each axis needs its own name: {}",
        given()
    );
    if all.len() > 1 && have_names {
        let error = fault!(Format, "its dimensions have names already");
        return Err(error.hint(Setting::Rename, "changes them"));
    }
    let (count, shape) = (dims.len(), tuple(all[0].1));
    ensure!(
        all.iter().any(|it| it.1.len() == count),
        Format,
        "the {count} names {} do not fit shape {shape}",
        given()
    );
    let names = |&(name, shape): &(&str, &[usize])| match dims
        .iter()
        .find(|it| shape.len() == 1 && *it == base_name(name))
    {
        Some(own) => std::slice::from_ref(own),
        None if shape.len() == count => dims,
        None => &[],
    };
    Ok(all.iter().map(names).collect())
}

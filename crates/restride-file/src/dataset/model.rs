//! A dataset, and the ways to find things in it.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use super::history::History;
use super::spacing::{IndexMap, Spacing};
use super::variable::{Fate, Variable};

#[derive(Clone)]
pub(crate) struct Dataset {
    /// The source's, for errors.
    pub(crate) path: PathBuf,
    pub(crate) variables: Vec<Variable>,
    pub(crate) dimensions: Vec<Dimension>,
    /// By their names in the source. There are none if the result is one array by itself.
    pub(crate) groups: BTreeMap<String, Group>,
    /// The number of each variable, by its name in the source.
    pub(super) numbers: HashMap<String, usize>,
}

#[derive(Clone)]
pub(crate) struct Dimension {
    /// As the source has it.
    pub(crate) name: Option<String>,
    pub(crate) new_name: Option<String>,
    /// The outermost group in which an array has it.
    pub(crate) group: String,
    pub(crate) size: usize,
    /// Whether an index now stands for another place than in the source.
    pub(crate) is_changed: bool,
    /// Unless its indices no longer lie evenly among the source's.
    pub(crate) map: Option<IndexMap>,
    /// In a coarser level of an image, the dimension that it follows, and how many indices of that
    /// one of its own covers.
    pub(crate) finest: Option<(usize, f64)>,
    /// That of the source's indices, if the user gave it.
    pub(crate) spacing: Option<Spacing>,
    /// The first value and the step of its index, for a target that keeps only those.
    pub(super) measured: Option<(f64, Spacing)>,
    /// The same before any step.
    pub(crate) source_grid: Option<(f64, Spacing)>,
    pub(super) history: History,
    /// The step of its map when the conversion got it.
    pub(super) given_step: f64,
}

impl Dimension {
    pub(super) fn new(name: Option<String>, group: String, size: usize) -> Self {
        let (new_name, is_changed, finest, spacing, measured, source_grid) = Default::default();
        Self {
            name,
            new_name,
            group,
            size,
            is_changed,
            map: Some(IndexMap::SAME),
            finest,
            spacing,
            measured,
            source_grid,
            history: History::default(),
            given_step: 1.0,
        }
    }

    pub(crate) fn final_name(&self) -> Option<&str> {
        self.new_name.as_deref().or(self.name.as_deref())
    }
}

#[derive(Clone, Default)]
pub(crate) struct Group {
    /// A JSON object.
    pub(crate) attributes: Option<String>,
    pub(crate) new_name: Option<String>,
    pub(crate) is_dropped: bool,
}

impl Group {
    /// Whether it has no attributes.
    pub(crate) fn is_empty(&self) -> bool {
        self.attributes.as_ref().is_none_or(|text| !text.contains('"'))
    }
}

/// The group that holds the array or group of this full name.
pub(crate) fn group_of(name: &str) -> &str {
    name.rsplit_once('/').map_or("", |(group, _)| group)
}

/// The full name of what is called `name` in `group`.
pub(crate) fn within(group: &str, name: &str) -> String {
    if group.is_empty() { name.to_owned() } else { format!("{group}/{name}") }
}

pub(crate) fn base_name(name: &str) -> &str {
    name.rsplit_once('/').map_or(name, |(_, base)| base)
}

/// `group`, and those around it out to the root.
pub(crate) fn scopes(group: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(group), |group| (!group.is_empty()).then(|| group_of(group)))
}

impl Dataset {
    pub(crate) fn number(&self, name: &str) -> Option<usize> {
        self.numbers.get(name).copied()
    }

    /// The variable that an array in `group` means by `reference`: a path, or else the nearest of
    /// that name.
    pub(crate) fn referred(&self, group: &str, reference: &str) -> Option<usize> {
        let (mut group, mut rest) = (group, reference);
        if let Some(from_root) = rest.strip_prefix('/') {
            return self.number(from_root);
        }
        while let Some(outside) = rest.strip_prefix("../") {
            (group, rest) = (group_of(group), outside);
        }
        scopes(group).find_map(|group| self.number(&within(group, rest)))
    }

    pub(crate) fn written(&self) -> impl Iterator<Item = &Variable> {
        self.variables.iter().filter(|variable| variable.fate == Fate::Written)
    }

    /// The names of a variable's dimensions in the source.
    pub(crate) fn names_of(&self, variable: &Variable) -> Vec<Option<&str>> {
        variable.dimensions.iter().map(|&it| self.dimensions[it].name.as_deref()).collect()
    }

    pub(crate) fn shape_of(&self, variable: &Variable) -> Vec<usize> {
        variable.dimensions.iter().map(|&it| self.dimensions[it].size).collect()
    }

    /// Whether `variable` has one dimension, and its name.
    pub(crate) fn is_index(&self, variable: &Variable) -> bool {
        self.names_of(variable) == [Some(base_name(&variable.name))]
    }

    /// The numbers of the variables that are the index of `dimension`. Each group may have one.
    pub(crate) fn indexes(&self, dimension: usize) -> Vec<usize> {
        let is_one = |it: &Variable| it.dimensions == [dimension] && self.is_index(it);
        (0..self.variables.len()).filter(|&it| is_one(&self.variables[it])).collect()
    }

    /// The dimension by whose indices steps along this one go.
    pub(crate) fn finest(&self, dimension: usize) -> usize {
        self.dimensions[dimension].finest.map_or(dimension, |it| it.0)
    }

    /// Returns its number.
    pub(super) fn add_variable(&mut self, variable: Variable) -> usize {
        self.numbers.insert(variable.name.clone(), self.variables.len());
        self.variables.push(variable);
        self.variables.len() - 1
    }

    /// A dimension with no name yet, and no other array.
    pub(crate) fn add_dimension(&mut self, size: usize) -> usize {
        self.dimensions
            .push(Dimension { is_changed: true, ..Dimension::new(None, String::new(), size) });
        self.dimensions.len() - 1
    }
}

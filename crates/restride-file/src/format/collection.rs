//! A dataset that another library holds, as named arrays that can be sliced.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::array::{Array, Container, Contents};
use super::foreign::{Foreign, Sliceable};
use super::open::Opened;
use crate::budget::{ARRAY_BYTES, Budget, NAME_BYTES};
use crate::error::{Result, fault};
use crate::format_name::Format;

/// An array, or why it cannot be read.
pub type Member = std::result::Result<Arc<dyn Sliceable>, String>;

/// What an object of Python's holds.
#[derive(Debug)]
pub struct Collection {
    /// Each after its full name.
    pub arrays: Vec<(String, Member)>,
    /// Each with its attributes as a JSON object. The root's name is empty.
    pub groups: Vec<(String, Option<String>)>,
    /// Whether the object is just the first array, which the others only label.
    pub is_one_array: bool,
    /// The version of Zarr that it is stored in, if it is.
    pub zarr_version: Option<u8>,
    /// Whether its root has consolidated metadata.
    pub is_consolidated: bool,
}

impl Collection {
    /// The name of the array that it stands for, if it is one.
    pub(crate) fn only(&self) -> Option<&str> {
        self.arrays.first().filter(|_| self.is_one_array).map(|it| &*it.0)
    }

    pub(crate) fn readable(&self) -> impl Iterator<Item = &Arc<dyn Sliceable>> {
        self.arrays.iter().flat_map(|it| &it.1)
    }

    /// Errors call it `name`.
    pub(crate) fn open(
        self: &Arc<Self>,
        name: &Path,
        memory: usize,
        budget: Option<&Budget>,
    ) -> Result<Opened> {
        let held: usize = self.readable().map(|it| it.traits().held_bytes()).sum();
        let listed = (self.arrays.len() + self.groups.len()) * (NAME_BYTES + ARRAY_BYTES);
        let is_plain = self.is_one_array && self.arrays.len() == 1;
        if let Some(budget) = budget {
            budget.spend(if is_plain { held } else { held + listed }, "its metadata")?;
        }
        if is_plain && let Some(only) = self.readable().next() {
            return Ok(Opened::of_one(name, Foreign(only.clone()).array(memory)?));
        }
        let numbers = self.arrays.iter().zip(0..).map(|(it, nth)| (it.0.clone(), nth)).collect();
        let members = Arc::new(Members { collection: self.clone(), numbers, memory });
        let format = if self.is_one_array { Format::Npy } else { Format::Zarr };
        Ok(Opened::new(name, format, Contents::Named(members)))
    }
}

struct Members {
    collection: Arc<Collection>,
    numbers: HashMap<String, usize>,
    memory: usize,
}

impl Container for Members {
    fn names(&self) -> Result<Vec<String>> {
        Ok(self.collection.arrays.iter().map(|it| it.0.clone()).collect())
    }

    fn array(&self, name: &str) -> Result<Option<Array>> {
        let name = name.trim_matches('/');
        let Some(&number) = self.numbers.get(name) else { return Ok(None) };
        let member = self.collection.arrays[number].1.clone();
        let mut array =
            Foreign(member.map_err(|cause| fault!(ItemType, "{cause}"))?).array(self.memory)?;
        array.description.name = (!name.is_empty()).then(|| name.to_owned());
        Ok(Some(array))
    }

    fn groups(&self) -> Result<Vec<(String, Option<String>)>> {
        Ok(self.collection.groups.clone())
    }

    fn zarr_version(&self) -> Option<u8> {
        self.collection.zarr_version
    }

    fn has_files(&self) -> bool {
        false
    }

    fn consolidated_groups(&self) -> Result<Vec<String>> {
        Ok(Vec::from_iter(self.collection.is_consolidated.then(String::new)))
    }
}

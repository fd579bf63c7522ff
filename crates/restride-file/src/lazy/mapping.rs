//! Lazy arrays by their names.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use super::array::{Lazy, Stored};
use super::file::File;
use crate::error::{Result, fault};
use crate::json::Json;
use crate::text::{quote, some_of};

/// [`Lazy`] arrays by their names, with attributes. [`open`](crate::open) gives that of a file, and
/// [`Conversion::from_dataset`](crate::Conversion::from_dataset) writes one.
///
/// One that was opened remembers its file, whose groups, other files and sharding are written with it.
///
/// ```
/// use restride::Slice;
/// use restride_file::{Conversion, Dataset, Lazy, Operation};
///
/// # let folder = tempfile::tempdir()?;
/// # let [model, ported] = ["a", "b"].map(|it| folder.path().join(format!("{it}.safetensors")));
/// let mut weights = Dataset::new();
/// weights.insert("qk", Lazy::from_items(&[1.0_f32, 2.0, 3.0, 4.0], [2, 2])?);
/// weights.set_attributes(r#"{"format": "pt"}"#)?;
/// Conversion::from_dataset(&weights, &model).run()?;
///
/// let mut weights = restride_file::open(&model)?;
/// let fused = weights.get("qk")?.clone();
/// weights.remove("qk");
/// for (name, row) in [("q", 0), ("k", 1)] {
///     weights.insert(name, fused.then(Operation::Slice(vec![Slice::Index(row)]))?);
/// }
/// Conversion::from_dataset(&weights, &ported).run()?;
///
/// let weights = restride_file::open(&ported)?;
/// assert_eq!(weights.names(), ["q", "k"]);
/// assert_eq!(weights.get("k")?.to_array::<f32>()?.as_slice(), [3.0, 4.0]);
/// assert_eq!(weights.attributes(), r#"{"format":"pt"}"#);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct Dataset {
    /// The file that it was opened from. The number is not used.
    home: Option<Stored>,
    /// Each with its place in the order.
    arrays: HashMap<String, (u64, Entry)>,
    next_place: u64,
    pub(super) attributes: Option<String>,
}

/// An array that cannot be read is that of this number at home. It may still be carried over.
pub(super) type Entry = std::result::Result<Lazy, usize>;

impl Dataset {
    pub(crate) fn has_weights(&self) -> bool {
        self.home.as_ref().is_some_and(|it| it.file.has_weights())
    }

    /// One with no arrays and no attributes.
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn of_file(file: Arc<File>) -> Self {
        let attributes = file.dataset.groups.get("").and_then(|it| it.attributes.clone());
        let mut dataset = Self { attributes, ..Self::new() };
        for (number, variable) in file.dataset.variables.iter().enumerate() {
            dataset.put(variable.name.clone(), Lazy::stored(&file, number).map_err(|_| number));
        }
        Self { home: Some(Stored { file, number: 0 }), ..dataset }
    }

    pub(super) fn home(&self) -> Option<&Arc<File>> {
        self.home.as_ref().map(|it| &it.file)
    }

    /// In the order of the file, and then in the order in which they were inserted.
    pub fn names(&self) -> Vec<&str> {
        self.entries().into_iter().map(|it| it.0).collect()
    }

    pub(super) fn entries(&self) -> Vec<(&str, &Entry)> {
        let mut all = Vec::from_iter(&self.arrays);
        all.sort_unstable_by_key(|it| it.1.0);
        all.into_iter().map(|(name, (_, entry))| (&**name, entry)).collect()
    }

    /// It is an error if there is no array of that name, or if its items are of a kind that we
    /// cannot read.
    pub fn get(&self, name: &str) -> Result<&Lazy> {
        match (self.arrays.get(name).map(|it| &it.1), self.home()) {
            (Some(Ok(array)), _) => Ok(array),
            (Some(&Err(number)), Some(file)) => {
                Err(Lazy::stored(file, number).expect_err("it failed"))
            }
            _ => Err(fault!(
                Argument,
                "there is no array {}, only {}",
                quote(name),
                some_of(&self.names())
            )),
        }
    }

    /// Adds an array, or replaces the one of that name. A `/` in a name makes a group in Zarr.
    pub fn insert(&mut self, name: impl Into<String>, array: Lazy) {
        self.put(name.into(), Ok(array));
    }

    fn put(&mut self, name: String, entry: Entry) {
        let place = self.arrays.get(&name).map_or(self.next_place, |it| it.0);
        self.arrays.insert(name, (place, entry));
        self.next_place += 1;
    }

    /// Says whether there was an array of that name.
    pub fn remove(&mut self, name: &str) -> bool {
        self.arrays.remove(name).is_some()
    }

    /// Those of the root group, or the metadata of safetensors, as a JSON object.
    pub fn attributes(&self) -> &str {
        self.attributes.as_deref().unwrap_or("{}")
    }

    /// Replaces them by this JSON object.
    pub fn set_attributes(&mut self, text: impl Into<String>) -> Result<()> {
        let text = text.into();
        let is_empty = Json::parse(text.as_bytes())?.entries()?.next().is_none();
        self.attributes = (!is_empty).then_some(text);
        Ok(())
    }
}

impl<N: Into<String>> FromIterator<(N, Lazy)> for Dataset {
    fn from_iter<I: IntoIterator<Item = (N, Lazy)>>(arrays: I) -> Self {
        let mut dataset = Self::new();
        arrays.into_iter().for_each(|(name, array)| dataset.insert(name, array));
        dataset
    }
}

impl fmt::Debug for Dataset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map()
            .entries(self.entries().into_iter().map(|(name, it)| (name, it.as_ref().ok())))
            .finish()
    }
}

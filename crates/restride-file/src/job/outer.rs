//! A source that is a group inside a Zarr store, with its coordinates from the groups around it.

use std::collections::{BTreeMap, HashSet};
use std::mem;
use std::path::Path;
use std::sync::Arc;

use crate::budget::{ARRAY_BYTES, NAME_BYTES};
use crate::convention::labels_named_in;
use crate::dataset::{group_of, scopes, within};
use crate::error::Result;
use crate::format::zarr::Store;
use crate::format::{Array, Container, Contents, Opened, Opener, Outline};
use crate::io::NewFolder;
use crate::progress::Watch;

/// The borrowed arrays seem to lie in the group itself.
struct Borrowing {
    own: Arc<dyn Container>,
    outer: Vec<Arc<dyn Container>>,
    /// Each with the number of the outer group that has it.
    borrowed: BTreeMap<String, usize>,
}

pub(crate) fn add_coordinates(
    source: &mut Opened,
    target: Option<&Path>,
    opener: Opener<'_>,
) -> Result<()> {
    let Some(own) = source.container().filter(|it| it.zarr_version().is_some()) else {
        return Ok(());
    };
    let place = source.path.canonicalize().unwrap_or_default();
    let around = place.ancestors().skip(1).take_while(|it| Store::is_in(it));
    // A target sees for itself the groups that are around it too.
    let target = target.and_then(|it| std::path::absolute(it).ok());
    let folder = target.as_deref().and_then(Path::parent).and_then(|it| it.canonicalize().ok());
    let mut outer = Vec::new();
    for group in around.take_while(|group| folder.as_ref().is_none_or(|it| !it.starts_with(group)))
    {
        let opened = Opener { budget: None, ..opener }.open(group, &mut Watch::nobody())?;
        let Contents::Named(group) = opened.contents else { break };
        outer.push(group);
    }
    if outer.is_empty() {
        return Ok(());
    }
    let borrowed = find_labels(own, &outer)?;
    if let Some(budget) = opener.budget {
        budget.spend(borrowed.len() * (NAME_BYTES + ARRAY_BYTES), "its metadata")?;
    }
    source.contents = match mem::replace(&mut source.contents, Contents::Nameless(Vec::new())) {
        Contents::Named(own) => Contents::Named(Arc::new(Borrowing { own, outer, borrowed })),
        other => other,
    };
    Ok(())
}

/// What labels an array of `own`, and is found only in one of the `outer` groups, nearest first.
fn find_labels(
    own: &dyn Container,
    outer: &[Arc<dyn Container>],
) -> Result<BTreeMap<String, usize>> {
    let mut pending = own.names()?;
    let (names, mut borrowed) =
        (HashSet::<_>::from_iter(pending.clone()), BTreeMap::<_, usize>::new());
    while let Some(name) = pending.pop() {
        let holder = borrowed.get(&name).map_or(own, |&nth| &*outer[nth]);
        let Ok(Some(outline)) = holder.outline(&name) else { continue };
        let dimensions = outline.dimension_names.into_iter().flatten().zip(outline.shape);
        let indexes = dimensions.filter_map(|(name, size)| Some((name?, Some(size))));
        let others =
            labels_named_in(outline.attributes.as_deref()).into_iter().map(|it| (it, None));
        for (label, size) in indexes.chain(others) {
            let is_seen = scopes(group_of(&name)).any(|it| names.contains(&within(it, &label)));
            if is_seen || label.contains('/') || borrowed.contains_key(&label) {
                continue;
            }
            let fits = |it: Outline| {
                size.is_none_or(|size| {
                    it.shape == [size] && it.dimension_names == Some(vec![Some(label.clone())])
                })
            };
            if let Some(nth) =
                outer.iter().position(|it| it.outline(&label).ok().flatten().is_some_and(fits))
            {
                borrowed.insert(label.clone(), nth);
                pending.push(label);
            }
        }
    }
    Ok(borrowed)
}

impl Borrowing {
    fn holder(&self, name: &str) -> &dyn Container {
        self.borrowed.get(name).map_or(&*self.own, |&nth| &*self.outer[nth])
    }
}

impl Container for Borrowing {
    fn names(&self) -> Result<Vec<String>> {
        Ok(self.own.names()?.into_iter().chain(self.borrowed.keys().cloned()).collect())
    }

    fn array(&self, name: &str) -> Result<Option<Array>> {
        self.holder(name).array(name)
    }

    fn outline(&self, name: &str) -> Result<Option<Outline>> {
        self.holder(name).outline(name)
    }

    fn groups(&self) -> Result<Vec<(String, Option<String>)>> {
        self.own.groups()
    }

    fn zarr_version(&self) -> Option<u8> {
        self.own.zarr_version()
    }

    fn consolidated_groups(&self) -> Result<Vec<String>> {
        self.own.consolidated_groups()
    }

    fn copy_array(
        &self,
        name: &str,
        new_name: &str,
        changes: Option<&Outline>,
        folder: &NewFolder<'_>,
        links: bool,
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        // A borrowed array lives on in its own group, so it shares no file with the result.
        let links = links && !self.borrowed.contains_key(name);
        self.holder(name).copy_array(name, new_name, changes, folder, links, watch)
    }

    fn copy_other_files(
        &self,
        arrays: &HashSet<&str>,
        folder: &NewFolder<'_>,
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        self.own.copy_other_files(arrays, folder, watch)
    }
}

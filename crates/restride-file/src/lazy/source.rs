//! Lazy arrays as the source of a conversion.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::array::{Lazy, Stored};
use super::file::File;
use super::mapping::{Dataset as Mapping, Entry};
use crate::budget::{ARRAY_BYTES, NAME_BYTES, PART_BYTES};
use crate::convention::Placing;
use crate::dataset::{Dataset, Member, Planning, Strand};
use crate::error::{Result, ensure};
use crate::format::Opened;
use crate::format_name::Format;
use crate::progress::Watch;

#[derive(Debug)]
pub(crate) enum LazySource {
    One(Lazy),
    Several(Mapping),
}

/// What a conversion wants to know beside the items.
#[derive(Clone, Copy)]
pub(crate) struct Asked<'a> {
    /// Names for the axes, if it is not empty.
    pub(crate) dims: &'a [String],
    pub(crate) keeps_grid: bool,
    pub(crate) drops_position: bool,
}

impl Asked<'_> {
    /// The grid of an image must be there to follow the steps.
    fn placing(self) -> Placing {
        Placing { takes_first: false, needs_labels: true, drops_position: self.drops_position }
    }
}

impl LazySource {
    /// Each file and each array in memory that it is made from, once. Any home comes first.
    fn files(&self) -> Vec<&Arc<File>> {
        let mut all = match self {
            Self::One(array) => array.files().collect(),
            Self::Several(mapping) => {
                let arrays = mapping.entries().into_iter().flat_map(|it| it.1);
                Vec::from_iter(mapping.home().into_iter().chain(arrays.flat_map(Lazy::files)))
            }
        };
        let mut seen = HashSet::new();
        all.retain(|it| seen.insert(Arc::as_ptr(it)));
        all
    }

    /// What must not change while it is read.
    pub(crate) fn paths(&self) -> Vec<&PathBuf> {
        self.files().into_iter().flat_map(|it| it.paths()).collect()
    }

    pub(crate) fn has_mask(&self) -> bool {
        self.files().iter().any(|it| it.has_mask)
    }

    /// That of the first array, if it is from Zarr.
    pub(crate) fn zarr_version(&self) -> Option<u8> {
        self.files().first()?.dataset.variables.first()?.notes.version
    }

    /// Its files, which must be as they were. The target takes its format and its other files from
    /// the first, so for a mapping that was never opened that is an empty one.
    pub(crate) fn opened(
        &self,
        target: Option<Format>,
        watch: &mut Watch<'_>,
    ) -> Result<Vec<Opened>> {
        let mut files = self.files();
        files.retain(|it| it.snapshot.is_some());
        files.iter().flat_map(|it| &it.snapshot).try_for_each(|it| it.check_all(watch))?;
        let mut all = Vec::from_iter(files.iter().map(|it| it.opened(target)));
        let format = files.first().map(|it| it.format());
        let stand_in = match self {
            Self::One(_) => format.is_none().then_some(Format::Npy),
            Self::Several(mapping) if mapping.home().is_some() => None,
            Self::Several(_) => {
                Some(format.filter(|it| it.holds_several()).unwrap_or(Format::Zarr))
            }
        };
        all.splice(..0, stand_in.map(Opened::empty));
        Ok(all)
    }

    /// Its arrays with all their steps made. With a `name`, that is the one to take, or else what to
    /// call the only one. An array by itself comes first, and has no groups.
    pub(crate) fn dataset(
        &self,
        name: Option<&str>,
        asked: Asked<'_>,
        planning: &mut Planning<'_, '_>,
    ) -> Result<Dataset> {
        let (array, name) = match (self, name) {
            (Self::One(array), name) => (array, name),
            (Self::Several(mapping), Some(name)) => (mapping.get(name)?, Some(name)),
            (Self::Several(mapping), None) => match mapping.only_array(planning) {
                Some(array) => (array, None),
                None => return mapping.assemble(asked, planning),
            },
        };
        let strand = array.replay(planning, |it, planning| it.strand(asked, planning))?;
        let mut alone = [Member { name: String::new(), strand }];
        Member::name_axes(&mut alone, asked.dims)?;
        let [Member { strand, .. }] = alone;
        strand.check_repeated_dimensions(planning)?;
        let mut dataset = strand.dataset;
        let is_nameless = array.first().file.is_nameless && array.first().number == 0;
        dataset.variables[0].alias = name.or(is_nameless.then_some("")).map(str::to_owned);
        Ok(dataset)
    }
}

impl Stored {
    fn strand(&self, asked: Asked<'_>, planning: &mut Planning<'_, '_>) -> Result<Strand> {
        readied(self.file.strand(self.number, Some(asked.placing()), planning)?, asked, planning)
    }
}

/// Pays for the copies that a strand has of its coordinates, and notes their grids, of which a
/// step may leave too few values to tell.
fn readied(
    mut strand: Strand,
    asked: Asked<'_>,
    planning: &mut Planning<'_, '_>,
) -> Result<Strand> {
    let labels = strand.dataset.variables.len() - 1;
    planning.budget.spend(labels * PART_BYTES / 2, "the coordinates of the arrays")?;
    if asked.keeps_grid {
        strand.dataset.measure_source(planning)?;
    }
    Ok(strand)
}

impl Mapping {
    /// The array of a file that has no names, unless the target is to hold more than that.
    fn only_array(&self, planning: &Planning<'_, '_>) -> Option<&Lazy> {
        let home = &self.home().filter(|it| it.is_nameless && self.attributes.is_none())?.dataset;
        // Coordinates are written only where attributes can say what they are.
        let is_left_out = |(name, entry): &(&str, &Entry)| {
            !planning.keeps_attributes
                && home.number(name).is_some_and(|it| it > 0)
                && entry.as_ref().is_ok_and(Lazy::is_untouched)
        };
        let mut entries = self.entries();
        entries.retain(|it| !is_left_out(it));
        let [(name, Ok(array))] = entries[..] else { return None };
        (home.number(name) == Some(0)).then_some(array)
    }

    fn assemble(&self, asked: Asked<'_>, planning: &mut Planning<'_, '_>) -> Result<Dataset> {
        let (entries, file) = (self.entries(), self.home());
        ensure!(!entries.is_empty(), Format, "there is no array to write");
        planning.budget.spend(entries.len() * (NAME_BYTES + ARRAY_BYTES), "its metadata")?;
        let mut home = match file {
            Some(file) => file.placed(asked.placing(), planning)?,
            None => Dataset::empty("".as_ref()),
        };
        home.groups.entry(String::new()).or_default().attributes.clone_from(&self.attributes);
        let at_home = |file: &File, number: usize, planning: &mut Planning<'_, '_>| {
            let own = home.extract(number, &home.labels_of(number), file.id());
            readied(
                Strand::new(own, (file.id(), file.opening.is_unscaled), planning),
                asked,
                planning,
            )
        };
        let is_home = |stored: &Stored| file.is_some_and(|it| Arc::ptr_eq(it, &stored.file));
        let mut members = Vec::with_capacity(entries.len());
        for (name, entry) in entries {
            ensure!(!name.is_empty(), Argument, "an array's name is empty");
            let strand = match entry {
                Ok(array) => array.replay(planning, |stored, planning| match is_home(stored) {
                    true => at_home(&stored.file, stored.number, planning),
                    false => stored.strand(asked, planning),
                }),
                Err(number) => at_home(file.expect("it is from there"), *number, planning),
            };
            members.push(Member { name: name.to_owned(), strand: strand? });
        }
        Member::name_axes(&mut members, asked.dims)?;
        home.assemble(file.and_then(|it| it.id()), members, planning)
    }
}

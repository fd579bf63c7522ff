//! A source whose headers have been read, and which holds no file open.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use restride::Options;

use super::snapshot::Snapshot;
use crate::budget::Budget;
use crate::convention::{self, Placing};
use crate::dataset::{Dataset, FileId, IMAGE, Planning, Strand};
use crate::error::{Context, Result, ensure};
use crate::format::collection::Collection;
use crate::format::{Array, Contents, NO_NAME, Opened, Opener, RawFormat};
use crate::format_name::Format;
use crate::io::is_standard;
use crate::job::outer;
use crate::plan::{Limits, Rates};
use crate::progress::Watch;

/// For what is no conversion. A plan takes only what pays, so this matters only to huge chunks.
const MEMORY: usize = 2 << 30;

/// How to take a file.
#[derive(Clone, Debug, Default)]
pub(crate) struct Opening {
    pub(crate) raw: Option<RawFormat>,
    pub(crate) dims: Vec<String>,
    pub(crate) is_unscaled: bool,
    pub(crate) ignores_rest: bool,
}

impl Opening {
    pub(crate) fn opener<'a>(&'a self, temp_dir: &'a Path) -> Opener<'a> {
        let Self { is_unscaled, ignores_rest, .. } = *self;
        Opener { raw: self.raw.as_ref(), is_unscaled, ignores_rest, ..Opener::new(temp_dir) }
    }

    /// Gives `work` what it takes to plan reading into memory.
    pub(crate) fn planning<T>(
        &self,
        options: Options,
        watch: &mut Watch<'_>,
        work: impl FnOnce(&mut Planning<'_, '_>) -> Result<T>,
    ) -> Result<T> {
        let threads = options.max_threads().unwrap_or(1);
        work(&mut Planning {
            limits: Limits { memory: MEMORY, set_aside: 0, threads, rates: Rates::default() },
            budget: &Budget::new(MEMORY),
            temp_dir: &std::env::temp_dir(),
            watch,
            keeps_attributes: false,
            keeps_packing: false,
            replaces_source: false,
            is_unscaled: self.is_unscaled,
            is_worker: false,
        })
    }
}

pub(crate) struct File {
    opened: Opened,
    /// With what its numbers mean, but not yet where they lie.
    pub(super) dataset: Dataset,
    pub(super) opening: Opening,
    /// An array in memory has none.
    pub(super) snapshot: Option<Snapshot>,
    /// Whether the first array has no name but the one that we gave it.
    pub(super) is_nameless: bool,
    /// Whether its user sees a mask, and never the marker.
    pub(super) has_mask: bool,
    has_images: bool,
}

impl File {
    pub(super) fn has_weights(&self) -> bool {
        matches!(self.opened.format, Format::Safetensors | Format::Checkpoint)
    }

    pub(crate) fn open(path: &Path, opening: &Opening, watch: &mut Watch<'_>) -> Result<Arc<Self>> {
        let is_file = |path: &Path| path.metadata().map(|it| it.is_file() || it.is_dir());
        let check = || {
            ensure!(
                !is_standard(path) && is_file(path).cannot("open", path)?,
                Argument,
                "a pipe or a device cannot be opened, since it would be read again later: convert it"
            );
            // The program may change its folder meanwhile.
            std::path::absolute(path).cannot("open", path)
        };
        let path = &check().map_err(|error: crate::Error| error.in_file(path))?;
        let (mut snapshot, temp_dir) = (Snapshot::take(path, watch)?, &std::env::temp_dir());
        let opener =
            Opener { keeps_open: false, target: Some(Format::Zarr), ..opening.opener(temp_dir) };
        let mut opened = opener.open(path, watch)?;
        if opened.format == Format::Nifti {
            // So its slope is a packing like any other.
            opened = Opener { target: Some(Format::Nifti), ..opener }.open(path, watch)?;
        }
        outer::add_coordinates(&mut opened, None, opener)?;
        for (path, stamp) in opened.checkpoint.iter().flat_map(|it| &it.stamps) {
            snapshot.add_stamped(path, *stamp);
        }
        let file = Self::new(opened, None, opening, watch)?;
        // The coordinates of a group may lie around it.
        let tasks = file.dataset.variables.iter().flat_map(|it| &it.task);
        for place in tasks.filter_map(|it| it.sources[0].place()).filter(|it| !it.starts_with(path))
        {
            snapshot.add(&place, watch)?;
        }
        Ok(Arc::new(Self { snapshot: Some(snapshot), ..file }))
    }

    pub(super) fn of_array(array: Array) -> Result<Arc<Self>> {
        let opened = Opened::of_one("".as_ref(), array);
        Self::new(opened, None, &Opening::default(), &mut Watch::nobody()).map(Arc::new)
    }

    /// Its first array is the one that the `objects` stand for.
    pub(super) fn of_objects(
        objects: Collection,
        memory: usize,
        is_unscaled: bool,
    ) -> Result<Arc<Self>> {
        let objects = Arc::new(objects);
        let opened = objects.open("".as_ref(), memory, None)?;
        let first = objects.arrays.first().map(|it| &*it.0);
        let file = Self::new(
            opened,
            first,
            &Opening { is_unscaled, ..Opening::default() },
            &mut Watch::nobody(),
        )?;
        Ok(Arc::new(Self { has_mask: objects.readable().any(|it| it.traits().has_mask), ..file }))
    }

    fn new(
        mut opened: Opened,
        first: Option<&str>,
        opening: &Opening,
        watch: &mut Watch<'_>,
    ) -> Result<Self> {
        let lone = opened.take_lone(None)?.map(|mut all| all.swap_remove(0));
        let (is_nameless, dims) = (lone.is_some(), &opening.dims);
        let mut dataset = opening.planning(Options::new(), watch, |planning| match lone {
            Some(array) => {
                let is_image = matches!(opened.format, Format::Tiff | Format::Nifti);
                let name = if is_image { IMAGE } else { NO_NAME };
                Dataset::of_one(&opened.path, (name, array), dims, planning)
            }
            None if opened.names()?.is_empty() => Dataset::of_groups(&opened),
            None => Dataset::of_several(&opened, (first, true), dims, planning),
        })?;
        convention::read(&mut dataset, true);
        let mut attributes = dataset.groups.values().map(|it| it.attributes.as_deref());
        let has_images = attributes.any(convention::describes_images);
        let opening = opening.clone();
        Ok(Self {
            opened,
            dataset,
            opening,
            snapshot: None,
            is_nameless,
            has_mask: false,
            has_images,
        })
    }

    /// `None` for an array in memory.
    pub(super) fn id(&self) -> Option<FileId> {
        self.snapshot.as_ref().map(|_| std::ptr::from_ref(self).addr())
    }

    /// What must not change while it is read.
    pub(crate) fn paths(&self) -> &[PathBuf] {
        self.snapshot.as_ref().map_or(&[], Snapshot::roots)
    }

    pub(super) fn format(&self) -> Format {
        self.opened.format
    }

    /// The file as a source of a conversion to this `target`.
    pub(super) fn opened(&self, target: Option<Format>) -> Opened {
        let mut opened = self.opened.share();
        if opened.format == Format::Nifti && target != Some(Format::Nifti) {
            opened.unread = Some("its NIfTI header".to_owned());
        }
        opened
    }

    /// All its arrays, with where they lie.
    pub(super) fn placed(&self, placing: Placing, planning: &Planning<'_, '_>) -> Result<Dataset> {
        let mut dataset = self.dataset.clone();
        convention::read_places(&mut dataset, placing, planning).map(|_| dataset)
    }

    /// The array of this `number` by itself. With no `placing` it has nothing but its values.
    pub(super) fn strand(
        &self,
        number: usize,
        placing: Option<Placing>,
        planning: &mut Planning<'_, '_>,
    ) -> Result<Strand> {
        let (all, source) = (&self.dataset, (self.id(), self.opening.is_unscaled));
        let Some(placing) = placing else {
            return Ok(Strand::new(all.extract(number, &[], None), source, planning));
        };
        let mut dataset = if self.has_images {
            // An image's attributes are understood only together with all its levels.
            let others = Vec::from_iter((0..all.variables.len()).filter(|&it| it != number));
            let mut own = all.extract(number, &others, self.id());
            own.groups.clone_from(&all.groups);
            own
        } else if let (Format::Tiff, Contents::Named(_)) = (self.format(), &self.opened.contents) {
            // Each series has coordinates of its own, which are not among the file's arrays.
            let name = &all.variables[number].name;
            let series = (&**name, self.opened.named(name)?);
            let mut own = Dataset::of_one(&all.path, series, &self.opening.dims, planning)?;
            convention::read(&mut own, true);
            own
        } else {
            all.extract(number, &all.labels_of(number), self.id())
        };
        convention::read_places(&mut dataset, Placing { takes_first: true, ..placing }, planning)?;
        Ok(Strand::new(dataset, source, planning))
    }
}

//! Opening the shards of a checkpoint as one set of tensors.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::find::{Weights, check_no_other_model, find, revision_in};
use super::index::Index;
use super::model::{Checkpoint, Shard};
use crate::error::{Context, Result, ensure, fault};
use crate::format::array::{Array, Container, Verbatim};
use crate::format::listing::{Listing, check_count};
use crate::format::safetensors::{self, Safetensors};
use crate::io::{Region, Stamp};
use crate::json::{self, Json};
use crate::progress::Watch;
use crate::sys::Status;
use crate::text::escape;

/// An index is taken apart, and a new one put together.
const INDEX_COPIES: usize = 6;

pub(in crate::format) struct Tensors {
    pub(in crate::format) checkpoint: Arc<Checkpoint>,
    files: Vec<Safetensors>,
}

/// `path` is an index, or a folder, which may turn out to be no checkpoint.
pub(in crate::format) fn open(
    path: &Path,
    pay: &dyn Fn(Listing) -> Result<()>,
    watch: &mut Watch<'_>,
) -> Result<Option<Tensors>> {
    let (folder, weights) = if path.is_dir() {
        let folder = revision_in(path);
        let Some(weights) = find(&folder)? else {
            return check_no_other_model(&folder).map(|()| None);
        };
        (folder, weights)
    } else {
        // Not the folder of a link's file, since a hub's cache keeps that under another name.
        let folder = path.parent().filter(|it| !it.as_os_str().is_empty());
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        (folder.unwrap_or(Path::new(".")).to_owned(), Weights::of_index(&name))
    };
    let mut opening = Opening { folder, stamps: Vec::new() };
    let Weights { naming, index, mut shards } = weights;
    let read = |name: String| opening.index(&name, pay).map(|index| (name, index));
    let mut index = index.map(read).transpose()?;
    if let Some((name, listed)) = &index {
        let listed = Vec::from_iter(BTreeSet::from_iter(listed.shards.values().cloned()));
        if shards.is_empty() || shards == listed {
            shards = listed;
        } else {
            // Saving a model again leaves the old files of the other kind, and loaders differ in
            // which they take. An index that has lost its shards is surely the old one.
            let (only, name) = (escape(&shards[0]), escape(name));
            ensure!(
                !listed.iter().all(|shard| opening.folder.join(shard).exists()),
                Format,
                "it has both {only} and the shards of {name}, and either may be stale: name one of \
                 those two files, or remove the other"
            );
            index = None;
        }
    }
    let files = opening.shards(&shards, pay, watch)?;
    let homes = homes(&files, &shards, index.as_ref().map(|it| &it.1))?;
    let shard = |(name, file): (String, &Safetensors)| Shard { name, metadata: file.metadata() };
    let shards = Vec::from_iter(shards.into_iter().zip(&files).map(shard));
    let metadata = shared_metadata(&shards)?;
    let checkpoint = Arc::new(Checkpoint {
        folder: opening.folder,
        naming,
        shards,
        index: index.map(|(name, index)| (name, index.rest)),
        homes,
        metadata,
        types: Vec::from_iter(BTreeSet::from_iter(files.iter().flat_map(Safetensors::types))),
        items: files.iter().map(Safetensors::items).fold(0, u128::saturating_add),
        stamps: opening.stamps,
    });
    Ok(Some(Tensors { checkpoint, files }))
}

struct Opening {
    folder: PathBuf,
    stamps: Vec<(PathBuf, Stamp)>,
}

impl Opening {
    /// With its length. It is not kept open, since there may be hundreds.
    fn file(&mut self, name: &str) -> Result<(Region, u64)> {
        let path = self.folder.join(name);
        self.stamps.push((path.clone(), Stamp::of_file(&path)));
        // Opening a pipe would wait for ever.
        if !path.metadata().cannot("open", &path)?.is_file() {
            return Err(fault!(Format, "this part of a checkpoint is no file").in_file(&path));
        }
        let file = File::open(&path).cannot("open", &path)?;
        let found = Status::of_open(&file).cannot("read", &path)?;
        Ok((Region::new(file, &path).closed(&found), found.length))
    }

    fn index(&mut self, name: &str, pay: &dyn Fn(Listing) -> Result<()>) -> Result<Index> {
        let (region, length) = self.file(name)?;
        let read = || {
            let length = safetensors::check_text_length("an index", length)?;
            pay(Listing { held_bytes: INDEX_COPIES * length, arrays: 0 })?;
            Index::parse(region.bytes(0, length)?).map_err(|error| error.within("the index"))
        };
        read().map_err(|error| error.in_file(&region.path))
    }

    fn shards(
        &mut self,
        names: &[String],
        pay: &dyn Fn(Listing) -> Result<()>,
        watch: &mut Watch<'_>,
    ) -> Result<Vec<Safetensors>> {
        let (mut regions, mut all) = (Vec::new(), Listing::default());
        for name in names {
            let (region, length) = self.file(name)?;
            let listing = check_is_safetensors(&region, length)
                .and_then(|()| safetensors::listing(&region, length))
                .map_err(|error| error.in_file(&region.path))?;
            all.held_bytes = all.held_bytes.saturating_add(listing.held_bytes);
            all.arrays += listing.arrays;
            check_count(all.arrays)?;
            regions.push((region, length));
            watch.advance(0)?;
        }
        pay(all)?;
        let open = |(region, length): (Region, u64)| {
            let path = region.path.clone();
            Safetensors::open(region, length).map_err(|error| error.in_file(&path))
        };
        regions.into_iter().map(open).collect()
    }
}

fn check_is_safetensors(region: &Region, length: u64) -> Result<()> {
    let first = region.bytes(0, length.min(64) as usize)?;
    safetensors::check_is_no_pointer(&first)?;
    ensure!(safetensors::is_start(&first), Format, "this shard is not a safetensors file");
    Ok(())
}

/// The number of each tensor's shard. Loaders read all that a shard holds, so a tensor that the index
/// lacks counts. An index that is wrong otherwise may belong to other shards.
fn homes(
    files: &[Safetensors],
    shards: &[String],
    index: Option<&Index>,
) -> Result<HashMap<String, usize>> {
    let mut homes = HashMap::new();
    for (number, file) in files.iter().enumerate() {
        for name in file.names()? {
            if let Some(other) = homes.insert(name.clone(), number) {
                let [one, other, name] =
                    [&shards[other], &shards[number], &name].map(|it| escape(it));
                return Err(fault!(Format, "the tensor `{name}` is in both {one} and {other}"));
            }
        }
    }
    for (name, stated) in index.iter().flat_map(|it| &it.shards) {
        if homes.get(name).is_none_or(|&found| shards[found] != *stated) {
            let [name, stated] = [name, stated].map(|it| escape(it));
            return Err(fault!(Format, "the index puts `{name}` in {stated}, which lacks it"));
        }
    }
    Ok(homes)
}

/// The entries that no two shards give different values. The others are true of one file only.
fn shared_metadata(shards: &[Shard]) -> Result<Option<String>> {
    let texts = Vec::from_iter(shards.iter().filter_map(|it| it.metadata.as_deref()));
    if texts.iter().all(|text| *text == texts[0]) {
        return Ok(texts.first().map(|&it| it.to_owned()));
    }
    let (mut keys, mut values) = (Vec::new(), HashMap::new());
    for text in texts {
        for (key, value) in Json::parse(text.as_bytes())?.entries()? {
            let key = key.string()?;
            let known = values.entry(key.clone()).or_insert_with(|| {
                keys.push(key);
                Some(value)
            });
            known.take_if(|known| *known != value);
        }
    }
    let entry = |key: &String| Some(format!("{}:{}", json::string(key), values[key]?.text()));
    Ok(Some(format!("{{{}}}", Vec::from_iter(keys.iter().filter_map(entry)).join(","))))
}

impl Tensors {
    fn file_of(&self, name: &str) -> Option<&Safetensors> {
        self.checkpoint.homes.get(name).map(|&number| &self.files[number])
    }
}

impl Container for Tensors {
    fn names(&self) -> Result<Vec<String>> {
        Ok(self.files.iter().map(Container::names).collect::<Result<Vec<_>>>()?.concat())
    }

    fn array(&self, name: &str) -> Result<Option<Array>> {
        self.file_of(name).map_or(Ok(None), |file| file.array(name))
    }

    fn verbatim(&self, name: &str) -> Option<Verbatim> {
        self.file_of(name)?.verbatim(name)
    }

    fn groups(&self) -> Result<Vec<(String, Option<String>)>> {
        Ok(vec![(String::new(), self.checkpoint.metadata.clone())])
    }
}

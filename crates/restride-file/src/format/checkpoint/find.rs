//! Finding which files of a folder hold its weights.

use std::path::{Path, PathBuf};

use super::index::Index;
use super::naming::{Naming, USUAL_BASES, is_index};
use crate::budget::Budget;
use crate::error::{Context, Result, ensure, fault};
use crate::format::safetensors::check_text_length;
use crate::text::{quote, some_of};

/// The names of the files. There is at least one.
pub(super) struct Weights {
    pub(super) naming: Naming,
    pub(super) index: Option<String>,
    /// Those that hold the weights whatever an index says.
    pub(super) shards: Vec<String>,
}

/// Whether a folder has files of weights, readable or not.
pub(crate) fn holds_weights(folder: &Path) -> bool {
    find(folder).is_ok_and(|found| found.is_some())
}

/// Whether a folder is one revision of a model in the cache of Hugging Face's hub.
fn is_revision(folder: &Path) -> bool {
    folder.parent().is_some_and(|it| it.ends_with("snapshots") && it.join("../blobs").is_dir())
}

/// Whether a real path lies in a revision, or among the files that revisions share by links.
pub(crate) fn is_in_hub_cache(path: &Path) -> bool {
    let is_shared = |it: &Path| it.ends_with("blobs") && it.join("../snapshots").is_dir();
    path.ancestors().any(|it| is_revision(it) || is_shared(it))
}

/// The tensors that the indexes beside a `file` put in it. An index that cannot be read puts none.
pub(crate) fn indexed_in(file: &Path, budget: &Budget) -> Result<Vec<String>> {
    let (Some(folder), Some(name)) = (file.parent(), file.file_name()) else { return Ok(vec![]) };
    let mut tensors = Vec::new();
    for index in visible_names(folder)?.iter().map(|it| folder.join(it)) {
        let found = is_index(&index).then(|| index.metadata().ok()).flatten();
        let Some(found) = found.filter(|it| it.is_file()) else { continue };
        let length = check_text_length("an index", found.len())?;
        budget.spend(3 * length, "the index beside it")?;
        let listed = Index::parse(std::fs::read(&index).cannot("read", &index)?);
        let listed = listed.into_iter().flat_map(|it| it.shards);
        tensors.extend(listed.filter(|it| name == &*it.1).map(|it| it.0));
    }
    Ok(tensors)
}

/// The main revision of a model's folder in a hub's cache, or else `folder` itself.
pub(super) fn revision_in(folder: &Path) -> PathBuf {
    let main = std::fs::read_to_string(folder.join("refs/main")).unwrap_or_default();
    let revision = folder.join("snapshots").join(main.trim());
    if is_revision(&revision) { revision } else { folder.to_owned() }
}

/// Sorted, and without hidden ones, such as those that macOS adds on foreign disks.
fn visible_names(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in folder.read_dir().cannot("read", folder)? {
        let name = entry.cannot("read", folder)?.file_name().into_string();
        names.extend(name.ok().filter(|name| !name.starts_with('.')));
    }
    names.sort();
    Ok(names)
}

/// The weights that a loader would take, or else the only ones.
pub(super) fn find(folder: &Path) -> Result<Option<Weights>> {
    let mut names = visible_names(folder)?;
    names.retain(|name| name.contains(".safetensors"));
    let has = |name: String| names.contains(&name).then_some(name);
    for naming in USUAL_BASES.map(Naming::of_stem) {
        let (index, shards) = (has(naming.index()), Vec::from_iter(has(naming.shard(0, 1))));
        if index.is_some() || !shards.is_empty() {
            return Ok(Some(Weights { naming, index, shards }));
        }
    }
    let several = |names: &[&String]| {
        fault!(Format, "it has several sets of weights: name one of {}", some_of(names))
    };
    match Vec::from_iter(names.iter().filter(|name| is_index(name.as_ref())))[..] {
        [] => {}
        [index] => return Ok(Some(Weights::of_index(index))),
        ref indexes => return Err(several(indexes)),
    }
    let shards = Vec::from_iter(names.iter().filter_map(|it| Some((it, Naming::of_shard(it)?))));
    let Some((_, (naming, numbers))) = shards.first() else { return Ok(None) };
    let count = numbers.map_or(1, |it| it[1]);
    let numbers = Vec::from_iter(shards.iter().map(|it| it.1.1.unwrap_or([1, 1])));
    if shards.iter().any(|it| it.1.0 != *naming) || numbers.iter().any(|it| it[1] != count) {
        return Err(several(&Vec::from_iter(shards.iter().map(|it| it.0))));
    }
    ensure!(
        shards.len() == count,
        Format,
        "it has no index, and {} of the {count} shards that {} counts",
        shards.len(),
        quote(shards[0].0)
    );
    let (naming, shards) = (naming.clone(), shards.iter().map(|it| it.0.clone()).collect());
    Ok(Some(Weights { naming, index: None, shards }))
}

impl Weights {
    pub(super) fn of_index(name: &str) -> Self {
        Self { naming: Naming::of_index(name), index: Some(name.to_owned()), shards: Vec::new() }
    }
}

/// Refuses a folder that has a model in a form that we do not take for a checkpoint.
pub(super) fn check_no_other_model(folder: &Path) -> Result<()> {
    let mut names = visible_names(folder)?;
    let pickled = names.iter().find(|it| it.contains("pytorch_model") && it.contains(".bin"));
    if let Some(name) = pickled.map(|it| quote(it)) {
        return Err(fault!(
            Format,
            "its weights are in {name}, which only PyTorch reads: save them as safetensors first"
        ));
    }
    names.retain(|name| holds_weights(&folder.join(name)));
    let parts = some_of(&names);
    ensure!(names.is_empty(), Format, "its weights are in the folders {parts}: name one of those");
    Ok(())
}

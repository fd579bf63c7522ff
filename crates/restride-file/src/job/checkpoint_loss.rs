//! Refusing to write a checkpoint, or into one, where that would destroy more than was asked.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::checkpoint::NewCheckpoint;
use crate::budget::Budget;
use crate::convention::checkpoint::CONFIG;
use crate::error::{Context, Result, ensure, fault};
use crate::format::Opened;
use crate::format::checkpoint::{
    Naming, RECEIPTS, holds_weights, indexed_in, is_in_hub_cache, is_index,
};
use crate::hint::Setting;
use crate::io::is_empty_folder;
use crate::text::{escape, some_of};

/// Refuses a `target` that is one file of a source's checkpoint, whose others would no longer fit it,
/// or that belongs to a hub's cache.
pub(super) fn check_is_no_part(target: &Path, sources: &[Opened]) -> Result<()> {
    let Ok(target) = target.canonicalize() else { return Ok(()) };
    check_is_not_published(&target)?;
    for checkpoint in sources.iter().filter_map(|it| it.checkpoint.as_ref()) {
        let mut own = checkpoint.stamps.iter().flat_map(|it| it.0.canonicalize());
        let folder = escape(&checkpoint.folder.to_string_lossy());
        ensure!(
            !own.any(|it| it == target),
            Format,
            "it is a part of the source: to convert that in place, name the folder {folder}"
        );
    }
    Ok(())
}

fn check_is_not_published(path: &Path) -> Result<()> {
    let cause = "where loaders would take the result for the published model";
    ensure!(!is_in_hub_cache(path), Format, "it lies in a hub's cache, {cause}");
    Ok(())
}

/// Refuses to replace a shard by one without the tensors that its index promises.
pub(super) fn check_index(shard: &Path, names: &HashSet<&str>, budget: &Budget) -> Result<()> {
    let mut lost = indexed_in(&shard.canonicalize().cannot("read", shard)?, budget)?;
    lost.retain(|name| !names.contains(&**name));
    if lost.is_empty() {
        return Ok(());
    }
    let lost = some_of(&lost);
    let error = fault!(Format, "the index beside it would still list {lost}: name the folder");
    Err(error.hint(Setting::Overwrite, "replaces the one file"))
}

/// Whether what lies at `path` is something that a checkpoint may replace, if that is asked.
pub(super) fn is_replaceable(path: &Path, new: &NewCheckpoint) -> bool {
    check_folder(path, new).is_ok()
}

/// `path` exists, and is the real path if it is a folder. `names` are those of the new tensors, and of
/// those that were dropped or renamed.
pub(super) fn check(
    (path, overwrites): (&Path, bool),
    (new, names): (&NewCheckpoint, &HashSet<&str>),
    sources: &[Opened],
) -> Result<()> {
    if is_empty_folder(path) {
        return Ok(());
    }
    let mut itself = None;
    for source in sources {
        let folder = source.checkpoint.as_ref().map_or(&source.path, |it| &it.folder);
        let Ok(real) = folder.canonicalize() else { continue };
        let cause = "replacing it would delete the source and all beside it";
        ensure!(real == path || !real.starts_with(path), Format, "{cause}");
        itself = itself.or((real == path).then_some(source));
    }
    check_folder(path, new)?;
    itself.map(|source| check_in_place(path, (new, names), source)).transpose()?;
    if overwrites {
        return Ok(());
    }
    Err(fault!(Format, "it exists").hint(Setting::Overwrite, "replaces it"))
}

/// The source may be the only copy, so it must lose nothing but what was dropped by name.
fn check_in_place(
    path: &Path,
    (new, names): (&NewCheckpoint, &HashSet<&str>),
    source: &Opened,
) -> Result<()> {
    let mut lost = source.names()?;
    lost.retain(|name| !names.contains(&**name));
    if !lost.is_empty() {
        let error = fault!(Format, "replacing it would lose {}", some_of(&lost));
        return Err(error.hint(Setting::Each, "changes arrays in place"));
    }
    let own = source.checkpoint.iter().flat_map(|it| it.own_files());
    let own = HashSet::<&str>::from_iter(own);
    let mut lost = BTreeSet::from_iter(not_in_result(path, new)?);
    lost.retain(|name| !own.contains(&**name));
    lost.extend(new.left_out.iter().cloned());
    ensure!(
        lost.is_empty(),
        Format,
        "replacing it would lose {}: move that away, or write another folder",
        some_of(&Vec::from_iter(lost))
    );
    Ok(())
}

/// A project's folder may have a file of weights in it too. So only with a config are its other files
/// taken for the model's, and never are its folders.
fn check_folder(path: &Path, new: &NewCheckpoint) -> Result<()> {
    ensure!(path.is_dir(), Format, "this is a file, and a checkpoint is a folder");
    ensure!(
        holds_weights(path),
        Format,
        "this directory is no checkpoint, so it is never replaced"
    );
    check_is_not_published(path)?;
    let (has_config, mut lost) = (path.join(CONFIG).is_file(), not_in_result(path, new)?);
    lost.retain(|name| {
        name.contains('/')
            || path.join(name).is_dir()
            || !(has_config || is_index(name.as_ref()) || Naming::is_of_shard(name))
    });
    ensure!(
        lost.is_empty(),
        Format,
        "this directory holds more than a checkpoint, so it is never replaced: {}",
        some_of(&lost)
    );
    Ok(())
}

/// The paths in a `folder` that `new` lacks, but for a hub's receipts and empty folders. They are
/// sorted, and a folder of which nothing stays is listed without its contents.
fn not_in_result(folder: &Path, new: &NewCheckpoint) -> Result<Vec<String>> {
    let files = HashSet::<&str>::from_iter(new.files().map(|it| it.0).chain([RECEIPTS]));
    let folders = files.iter().flat_map(|it| it.match_indices('/').map(|(end, _)| &it[..end]));
    let folders = HashSet::<&str>::from_iter(folders);
    let (mut names, mut pending) = (Vec::new(), vec![String::new()]);
    while let Some(prefix) = pending.pop() {
        let within = folder.join(&prefix);
        for entry in within.read_dir().cannot("read", &within)? {
            let entry = entry.cannot("read", &within)?;
            let (name, path) =
                (prefix.clone() + &entry.file_name().to_string_lossy(), entry.path());
            if folders.contains(&*name) && path.is_dir() {
                // What a link leads to is not deleted.
                pending.extend((!path.is_symlink()).then(|| name + "/"));
            } else if !files.contains(&*name) && !is_empty_folder(&path) {
                names.push(name);
            }
        }
    }
    names.sort();
    Ok(names)
}

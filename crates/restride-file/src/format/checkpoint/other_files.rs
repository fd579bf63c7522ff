//! The other files in the folder of a checkpoint, and which of them belong in a new one.
//!
//! A folder often has the same weights several times, for other libraries or in other types. Beside
//! changed weights those would be stale, and a loader might well prefer them.

use std::collections::HashSet;
use std::io::ErrorKind::NotFound;
use std::path::Path;

use super::model::Checkpoint;
use super::naming::{ADAPTER, without_numbers};
use crate::budget::{Budget, NAME_BYTES};
use crate::error::{Context, Result, fault};
use crate::io::UNFINISHED;
use crate::progress::Watch;
use crate::text::quote;

/// Files that have weights, or vouch for them.
const WEIGHTS: &str = "safetensors bin pt pth ckpt h5 keras msgpack ot npz pdparams xml sig";
/// What libraries call the weights of a whole model.
const WHOLE_MODELS: &str = "model pytorch_model tf_model flax_model rust_model openvino_model \
    consolidated diffusion_pytorch_model diffusion_flax_model";
/// Files that are a whole model, exported for some runtime.
const EXPORTS: &str = "onnx onnx_data tflite gguf mlmodel mlpackage mlmodelc";
/// Folders with such exports, or with the weights as their makers released them.
const EXPORT_FOLDERS: &str = "onnx openvino coreml metal original";
/// Where a hub's client notes which revision of each file it has downloaded.
pub(crate) const RECEIPTS: &str = ".cache/huggingface";

pub(crate) struct OtherFile {
    /// Its path within the folder.
    pub(crate) name: String,
    pub(crate) comes_along: bool,
    pub(crate) bytes: u64,
}

fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|it| it == word)
}

/// Whether what has this `name` beside the shards has the same weights in another form, or as they
/// were earlier. Weights of any other name may be a further part of the model.
fn is_stale(name: &str, is_folder: bool, checkpoint: &Checkpoint) -> bool {
    let (stem, endings) = name.split_once('.').unwrap_or((name, ""));
    let ends_in = |words| endings.split('.').any(|it| is_among(it, words));
    let base = &checkpoint.naming.base;
    // The name of the weights may have dots in it.
    let is_ours = name.strip_prefix(base).is_some_and(|rest| {
        without_numbers(rest.split('.').next().unwrap_or_default()).0.is_empty()
    });
    let is_whole = is_ours || base != ADAPTER && is_among(without_numbers(stem).0, WHOLE_MODELS);
    let is_earlier = name.strip_prefix("checkpoint-").is_some_and(|it| it.parse::<u64>().is_ok());
    ends_in(EXPORTS)
        || match is_folder {
            true => is_earlier || is_among(name, EXPORT_FOLDERS),
            false => is_whole && ends_in(WEIGHTS),
        }
}

/// All but the checkpoint's own files, through links too. What does not come along is listed without
/// its contents. The `target` may lie in the folder, and is no part of it.
pub(crate) fn other_files(
    checkpoint: &Checkpoint,
    target: &Path,
    budget: &Budget,
    watch: &mut Watch<'_>,
) -> Result<Vec<OtherFile>> {
    let (root, own) = (&checkpoint.folder, HashSet::<&str>::from_iter(checkpoint.own_files()));
    // Each folder comes with the real paths of those by which it was reached, and its own.
    let mut pending = vec![(String::new(), vec![root.canonicalize().cannot("read", root)?])];
    let mut found = Vec::new();
    while let Some((prefix, trail)) = pending.pop() {
        let folder = root.join(&prefix);
        for entry in folder.read_dir().cannot("read", &folder)? {
            watch.advance(0)?;
            let entry = entry.cannot("read", &folder)?;
            let (path, name) = (entry.path(), entry.file_name());
            let not_text = || fault!(Format, "its name is not UTF-8").in_file(&path);
            let name = name.to_str().ok_or_else(not_text)?;
            let within = format!("{prefix}{name}");
            if own.contains(&*within) || name.starts_with(UNFINISHED) || within == RECEIPTS {
                continue;
            }
            budget.spend(NAME_BYTES + within.len(), "the list of its files")?;
            // Git has the old weights too.
            if name == ".git" || prefix.is_empty() && is_stale(name, path.is_dir(), checkpoint) {
                found.push(OtherFile { name: within, comes_along: false, bytes: 0 });
                continue;
            }
            let file = match path.metadata() {
                Err(cause) if cause.kind() == NotFound && path.is_symlink() => {
                    return Err(fault!(Format, "this link leads to no file").in_file(&path));
                }
                file => file.cannot("read", &path)?,
            };
            if !file.is_dir() {
                found.push(OtherFile {
                    name: within,
                    comes_along: file.is_file(),
                    bytes: file.len(),
                });
                continue;
            }
            let real = path.canonicalize().cannot("read", &path)?;
            if trail.iter().any(|it| it.starts_with(&real)) {
                let link = quote(&within);
                return Err(fault!(Format, "the link {link} leads to a folder that it lies in"));
            } else if real != target {
                pending.push((within + "/", [&trail[..], &[real]].concat()));
            }
        }
    }
    found.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(found)
}

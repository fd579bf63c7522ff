//! The keys of a store, in a folder or in a zip archive.

use std::fs::{self, File};
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::Path;
use std::sync::Arc;

use crate::error::{Context, Result, ensure};
use crate::format::listing::{Listing, Wanted, check_count};
use crate::format::packed::Packed;
use crate::format::zip::Zip;
use crate::io::{Region, leads_down, stays_inside};
use crate::json::Json;
use crate::text::quote;

/// The files that make a folder an array or a group. Version 3 comes first, since a store may have both.
pub(super) const NODE_KEYS: [&str; 3] = ["zarr.json", ".zarray", ".zgroup"];
const MAX_METADATA_BYTES: u64 = 24 << 20;
/// A document and its attributes are each held for the source and for the target.
const DOCUMENT_COPIES: usize = 4;
const SMALL_DOCUMENT_BYTES: u64 = 1 << 20;
const MAX_DEPTH: usize = 100;

#[derive(Clone)]
pub(in crate::format) enum Keys {
    Folder(Arc<Path>),
    /// With what comes before every key in the members' names.
    Zip(Arc<Zip>, String),
}

/// Whether a file of this name is metadata.
pub(super) fn is_document(name: &str) -> bool {
    NODE_KEYS.contains(&name) || [".zattrs", ".zmetadata"].contains(&name)
}

/// The key or node `name` within the node `folder`.
pub(super) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// The folder of each node in `zip`, with a slash at its end unless it is the top.
fn nodes_in(zip: &Zip) -> Result<Vec<String>> {
    let mut nodes = Vec::new();
    zip.for_each(|entry| {
        let name = entry.name();
        let (folder, key) = name.split_at(name.rfind('/').map_or(0, |slash| slash + 1));
        nodes.extend(NODE_KEYS.contains(&key).then(|| folder.to_owned()));
        check_count(nodes.len())
    })?;
    nodes.sort();
    nodes.dedup();
    Ok(nodes)
}

impl Keys {
    /// Gives the archive back if it holds no store. A store may have been zipped with its folder.
    pub(in crate::format) fn in_zip(zip: Zip) -> Result<Result<Self, Zip>> {
        let nodes = nodes_in(&zip)?;
        let Some(first) = nodes.first() else { return Ok(Err(zip)) };
        let is_root = nodes.iter().all(|node| node.starts_with(first));
        Ok(Ok(Self::Zip(zip.into(), if is_root { first.clone() } else { String::new() })))
    }

    pub(super) fn path(&self) -> &Path {
        match self {
            Self::Folder(folder) => folder,
            Self::Zip(zip, _) => &zip.region.path,
        }
    }

    /// Whether `key` leads to a place of its own within the store.
    pub(super) fn may_hold(&self, key: &str) -> bool {
        if matches!(self, Self::Folder(_)) { stays_inside(key) } else { leads_down(key) }
    }

    pub(super) fn get(&self, key: &str) -> Result<Option<Packed>> {
        let path = match self {
            Self::Folder(folder) => folder.join(key),
            Self::Zip(zip, prefix) => {
                let member = zip.member(&format!("{prefix}{key}"))?;
                return member.map_or_else(|| self.absent(key), |member| Ok(Some(member)));
            }
        };
        let found = match path.metadata() {
            // A link that leads nowhere is lost data, and not a key that was never stored.
            Err(cause)
                if matches!(cause.kind(), NotFound | NotADirectory) && !path.is_symlink() =>
            {
                return self.absent(key);
            }
            found => found.cannot("open", &path)?,
        };
        ensure!(found.is_file(), Format, "it is not a file");
        let file = File::open(&path).cannot("open", &path)?;
        Ok(Some(Packed::file(Region::new(file, &path), found.len())))
    }

    /// A key that is not found was never stored, unless something has taken its folder's place.
    fn absent(&self, key: &str) -> Result<Option<Packed>> {
        for folder in key.rmatch_indices('/').map(|(end, _)| &key[..end]) {
            let is_displaced = match self {
                Self::Folder(root) if root.join(folder).is_dir() => return Ok(None),
                Self::Folder(root) => root.join(folder).symlink_metadata().is_ok(),
                Self::Zip(zip, prefix) => zip.member(&format!("{prefix}{folder}"))?.is_some(),
            };
            ensure!(!is_displaced, Format, "{} should be a folder, but is not", quote(folder));
        }
        if let Self::Folder(root) = self {
            // In a store that has been moved away, every chunk would read as the fill value.
            root.metadata().cannot("read", root)?;
        }
        Ok(None)
    }

    pub(super) fn metadata(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let Some(file) = self.get(key)? else { return Ok(None) };
        const MAX: u64 = MAX_METADATA_BYTES;
        let length = file.length;
        ensure!(length <= MAX, Limit, "metadata of {length} bytes is past the limit of {MAX}");
        let mut bytes = vec![0; length as usize];
        file.read(0, &mut bytes).map(|()| Some(bytes))
    }

    /// Measures the documents of the nodes that will be read, and reads none of them.
    pub(in crate::format) fn listing(&self, wanted: Wanted<'_>) -> Result<Listing> {
        let mut listing = Listing::default();
        let mut measure = |node: &str| {
            let length = |key: &str| {
                // Whoever reads a document that is damaged or too long has the better error for it.
                let file = self.get(&join(node, key)).ok().flatten();
                file.map(|file| file.length).filter(|&length| length <= MAX_METADATA_BYTES)
            };
            let [version_3, array, group] = NODE_KEYS.map(length);
            let documents = [version_3, array, group, length(".zattrs")];
            listing.held_bytes +=
                DOCUMENT_COPIES * documents.iter().flatten().sum::<u64>() as usize;
            listing.arrays += usize::from(version_3.or(array).is_some());
            // Only a small document is read, to spare listing the chunks of an array.
            let is_array = |text: Vec<u8>| {
                let kind = Json::parse(&text).ok().and_then(|json| json.get("node_type"));
                !kind.is_some_and(|kind| kind.is_string("group"))
            };
            match version_3 {
                Some(SMALL_DOCUMENT_BYTES..) => true,
                Some(_) => {
                    !self.metadata(&join(node, NODE_KEYS[0])).ok().flatten().is_some_and(is_array)
                }
                None => array.is_none() && (group.is_some() || !node.is_empty()),
            }
        };
        match wanted {
            Wanted::One(Some(name)) => {
                let name = name.trim_matches('/');
                if measure("") && self.may_hold(name) {
                    measure(name);
                }
            }
            _ => self.walk(&mut |node| Ok(measure(node)))?,
        }
        Ok(listing)
    }

    /// Calls `visit` on each folder that may be a node, parents first. It says whether to look
    /// inside that folder.
    pub(super) fn walk(&self, visit: &mut dyn FnMut(&str) -> Result<bool>) -> Result<()> {
        let root = match self {
            Self::Folder(root) => root,
            Self::Zip(zip, prefix) => {
                let nodes = nodes_in(zip)?;
                let mut names = nodes.iter().map(|node| node[prefix.len()..].trim_end_matches('/'));
                return names.try_for_each(|name| visit(name).map(drop));
            }
        };
        let (mut pending, mut count) = (vec![(String::new(), 0)], 0);
        while let Some((name, depth)) = pending.pop() {
            count += 1;
            check_count(count + pending.len())?;
            ensure!(depth <= MAX_DEPTH, Limit, "groups are nested past the limit of {MAX_DEPTH}");
            if visit(&name)? {
                let mut inner = Vec::new();
                list(&root.join(&name), &mut |child, found| {
                    // What an interrupted conversion leaves behind is no part of the store.
                    let is_node = found.is_dir() && !child.starts_with(crate::io::UNFINISHED);
                    inner.extend(is_node.then(|| (join(&name, child), depth + 1)));
                    Ok(())
                })?;
                inner.sort_by(|one, other| other.cmp(one));
                pending.extend(inner);
            }
        }
        Ok(())
    }

    /// Calls `visit` on each key within `node`, relative to it, with the bytes that it takes.
    pub(super) fn within(
        &self,
        node: &str,
        visit: &mut dyn FnMut(&str, u64) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Folder(root) => files(&root.join(node), "", visit),
            Self::Zip(zip, prefix) => {
                let start = format!("{prefix}{}", join(node, ""));
                zip.for_each_current(|entry| match entry.name().strip_prefix(&start) {
                    Some(key) if !key.is_empty() && !key.ends_with('/') => {
                        visit(key, entry.numbers()[1])
                    }
                    _ => Ok(()),
                })
            }
        }
    }
}

fn list(folder: &Path, visit: &mut dyn FnMut(&str, fs::Metadata) -> Result<()>) -> Result<()> {
    folder.read_dir().cannot("list", folder)?.try_for_each(|entry| {
        let entry = entry.cannot("list", folder)?;
        let found = entry.path().metadata().or_else(|_| entry.metadata());
        visit(&entry.file_name().to_string_lossy(), found.cannot("read", &entry.path())?)
    })
}

fn files(root: &Path, folder: &str, visit: &mut dyn FnMut(&str, u64) -> Result<()>) -> Result<()> {
    list(&root.join(folder), &mut |name, found| match found.is_dir() {
        true => files(root, &join(folder, name), visit),
        false => visit(&join(folder, name), found.len()),
    })
}

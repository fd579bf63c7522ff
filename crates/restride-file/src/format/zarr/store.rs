//! The tree of groups and arrays in a store.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::keys::{Keys, NODE_KEYS, is_document, join};
use super::marks::{DIMENSIONS, MISSING, names_text};
use super::metadata::Sharding;
use super::node::{ATTRIBUTES, Node, write_node};
use super::read::StoredArray;
use super::transfer::Transfer;
use crate::boxes::Source;
use crate::error::{Error, Result, ensure, fault};
use crate::format::array::{Array, Container, Contents, Data, Outline};
use crate::hint::Setting;
use crate::io::{NewFolder, UNFINISHED};
use crate::json::Object;
use crate::progress::Watch;
use crate::text::escape;

/// The budget holds this many of the largest chunk of text: two buffers at each end, with room
/// for the strings' lengths, and the items between them.
const TEXT_CHUNKS: u64 = 16;

#[derive(Clone)]
pub(crate) struct Store {
    pub(super) keys: Keys,
    version: u8,
    /// The budget, which limits what an array may take before its conversion is planned.
    memory: u64,
}

impl Store {
    /// `None` if the keys have no node at their root.
    pub(in crate::format) fn open(keys: Keys, memory: u64) -> Result<Option<Self>> {
        Ok(Node::read(&keys, "")?.map(|root| Self { keys, version: root.version, memory }))
    }

    /// The store in `folder`, to look at its nodes but not at their items.
    pub(super) fn in_folder(folder: &Path) -> Result<Option<Self>> {
        Self::open(Keys::Folder(folder.into()), 0)
    }

    /// The version of the array or group in `folder`, if there is one.
    pub(crate) fn version_in(folder: &Path) -> Option<u8> {
        Some(Self::in_folder(folder).ok()??.version)
    }

    /// The items of the array in `folder`.
    pub(crate) fn items_in(folder: &Path, memory: u64) -> Result<Arc<dyn Source>> {
        let store = Self::open(Keys::Folder(folder.into()), memory)?;
        match store.map(|it| it.array_at("")).transpose()?.flatten().map(|it| it.data) {
            Some(Data::Chunked(_, items)) => Ok(items),
            _ => Err(fault!(Format, "it is no Zarr array").in_file(folder)),
        }
    }

    /// Whether it has a node's document, which is not read.
    pub(crate) fn may_be_in(folder: &Path) -> bool {
        NODE_KEYS.iter().any(|key| folder.join(key).is_file())
    }

    pub(crate) fn is_in(folder: &Path) -> bool {
        Self::version_in(folder).is_some()
    }

    /// Refuses a new node of this `version` in `folder` if the groups around it would misread it.
    pub(crate) fn check_surroundings(folder: &Path, version: u8) -> Result<()> {
        let folder = folder.canonicalize().unwrap_or_default();
        let node = |path: &Path| Node::read(&Keys::Folder(path.into()), "").ok().flatten();
        for (path, group) in folder.ancestors().map_while(|path| Some((path, node(path)?))) {
            let (name, theirs) = (escape(&path.to_string_lossy()), group.version);
            let summary = group.document.json().get("consolidated_metadata");
            if summary.is_some() || path.join(".zmetadata").exists() {
                return Err(fault!(
                    Format,
                    "the consolidated metadata of {name} would not match it"
                )
                .hint(Setting::Each, "converts that whole group"));
            }
            if theirs != version {
                return Err(fault!(Format, "it lies in {name}, which is Zarr {theirs}").hint_with(
                    Setting::ZarrVersion,
                    theirs,
                    "would match it",
                ));
            }
        }
        Ok(())
    }

    pub(in crate::format) fn contents(self) -> Result<Contents> {
        Ok(match self.array_at("")? {
            Some(array) => Contents::Nameless(vec![array]),
            None => Contents::Named(Arc::new(self)),
        })
    }

    fn array_at(&self, name: &str) -> Result<Option<Array>> {
        let node = Node::read(&self.keys, name)?.filter(|node| node.is_array);
        let Some(node) = node else { return Ok(None) };
        let (keys, metadata) = (self.keys.clone(), node.metadata(0)?);
        let mut stored = StoredArray { keys, node: name.to_owned(), metadata };
        if stored.metadata.is_text() {
            self.afford_text(&stored)?;
            let room = (self.memory / 4).min(1 << 30) as usize;
            let letters = stored.longest_string(room)?.map_err(|needed| {
                self.too_large(
                    (needed as u64).saturating_mul(4 * TEXT_CHUNKS),
                    "a chunk of its text",
                )
            })?;
            stored.metadata = node.metadata(letters)?;
            self.afford_text(&stored)?;
        }
        let (notes, chunks) = (node.notes(&stored.metadata), stored.chunks());
        let (description, stored) = (stored.metadata.description.clone(), Arc::new(stored));
        let array = Array::new(description, Data::Chunked(chunks, stored.clone()));
        Ok(Some(Array { notes, stored: Some(stored), ..array }))
    }

    /// All of it is read to find the longest string, so it must be small.
    fn afford_text(&self, StoredArray { metadata, .. }: &StoredArray) -> Result<()> {
        let index = metadata.sharding.as_ref().map_or(0, Sharding::index_bytes) as u64;
        let needed = metadata.description.data_bytes().max(2 * index);
        if needed <= self.memory {
            return Ok(());
        }
        let chunks = (metadata.chunk_bytes as u64).saturating_mul(TEXT_CHUNKS);
        Err(self.too_large(needed.max(chunks), "its text"))
    }

    fn too_large(&self, bytes: u64, what: &str) -> Error {
        let enough = format!("{}M", bytes.div_ceil(1 << 20));
        fault!(Limit, "a budget of {} bytes is too small for {what}", self.memory).hint_with(
            Setting::Memory,
            enough,
            "would do",
        )
    }

    /// The node of this name, if it is an array.
    fn array_node(&self, name: &str) -> Result<Option<Node>> {
        ensure!(self.keys.may_hold(name), Format, "this name leads outside the store");
        Ok(Node::read(&self.keys, name)?.filter(|node| node.is_array))
    }

    /// Parents come first.
    pub(super) fn nodes(&self, visit: &mut dyn FnMut(&str, Node) -> Result<()>) -> Result<()> {
        self.keys.walk(&mut |name| {
            let Some(node) = Node::read(&self.keys, name)? else { return Ok(true) };
            let is_array = node.is_array;
            visit(name, node).map(|()| !is_array)
        })
    }

    fn put(
        &self,
        transfer: &Transfer<'_>,
        [from, to]: [&str; 2],
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let mut put = || {
            ensure!(self.keys.may_hold(from), Format, "this name leads outside the store");
            ensure!(transfer.put(from, to, watch)?, Format, "it has vanished");
            Ok(())
        };
        put().map_err(|error: Error| error.within(escape(from)))
    }
}

/// Writes the documents of the array `node` with other attributes and dimension names.
fn write_changed(mut node: Node, changes: &Outline, place: (&NewFolder<'_>, &str)) -> Result<()> {
    let mut attributes = Object::parse(changes.attributes.as_deref().unwrap_or("{}").into())?;
    let marker = node.attributes.as_ref().and_then(|old| old.json().get(MISSING));
    if let Some(marker) = marker.filter(|_| attributes.json().get(MISSING).is_none()) {
        attributes.set(MISSING, marker.text());
    }
    let (holder, key) = match node.version {
        2 => (&mut attributes, DIMENSIONS),
        _ => (&mut node.document, "dimension_names"),
    };
    match &changes.dimension_names {
        Some(names) => holder.set(key, &names_text(names)),
        None => holder.remove(&[key]),
    }
    write_node(place, (node.version, true), node.document.json().text(), attributes.json().text())
}

impl Container for Store {
    fn names(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        self.nodes(&mut |name, node| {
            names.extend(node.is_array.then(|| name.to_owned()));
            Ok(())
        })?;
        Ok(names)
    }

    fn outline(&self, name: &str) -> Result<Option<Outline>> {
        self.array_node(name.trim_matches('/'))?.map(Node::outline).transpose()
    }

    fn array(&self, name: &str) -> Result<Option<Array>> {
        let name = name.trim_matches('/');
        ensure!(self.keys.may_hold(name), Format, "this name leads outside the store");
        let mut array = self.array_at(name)?;
        array.iter_mut().for_each(|array| array.description.name = Some(name.to_owned()));
        Ok(array)
    }

    fn groups(&self) -> Result<Vec<(String, Option<String>)>> {
        let mut groups = Vec::new();
        self.nodes(&mut |name, node| {
            let attributes = node.attributes.map(Object::into_text);
            groups.extend((!node.is_array).then(|| (name.to_owned(), attributes)));
            Ok(())
        })?;
        Ok(groups)
    }

    fn group_attributes(&self, name: &str) -> Option<String> {
        let is_inside = name.is_empty() || self.keys.may_hold(name);
        let node = is_inside.then(|| Node::read(&self.keys, name))?.ok()??;
        node.attributes.filter(|_| !node.is_array).map(Object::into_text)
    }

    fn zarr_version(&self) -> Option<u8> {
        Some(self.version)
    }

    fn consolidated_groups(&self) -> Result<Vec<String>> {
        let mut groups = Vec::new();
        self.nodes(&mut |name, node| {
            groups.extend(node.has_summary(&self.keys, name).then(|| name.to_owned()));
            Ok(())
        })?;
        Ok(groups)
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
        if let Some(changes) = changes {
            let node = self.array_node(name)?.ok_or_else(|| fault!(Format, "it has vanished"))?;
            write_changed(node, changes, (folder, new_name))?;
        }
        self.keys.within(name, &mut |key, _| {
            let is_metadata = NODE_KEYS.contains(&key) || key == ATTRIBUTES;
            if is_metadata && changes.is_some() {
                return Ok(());
            }
            // An editor may change a document where it lies, which would change both stores.
            let transfer = Transfer { keys: &self.keys, folder, links: links && !is_metadata };
            self.put(&transfer, [&join(name, key), &join(new_name, key)], watch)
        })
    }

    fn copy_other_files(
        &self,
        arrays: &HashSet<&str>,
        folder: &NewFolder<'_>,
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        let transfer = Transfer { keys: &self.keys, folder, links: false };
        self.keys.within("", &mut |key, _| {
            let mut nodes = key.match_indices('/').map(|(at, _)| &key[..at]);
            let is_made_anew =
                key.split('/').any(|it| is_document(it) || it.starts_with(UNFINISHED));
            if is_made_anew || nodes.any(|node| arrays.contains(node)) {
                return Ok(());
            }
            // Under another spelling, it must neither join an array nor pass for a document.
            let (parent, name) = key.rsplit_once('/').unwrap_or(("", key));
            folder.claim(parent)?;
            self.put(&transfer, [key, key], watch)?;
            let name = name.to_lowercase();
            match is_document(&name) && folder.has(&join(parent, &name))? {
                true => Err(folder.clash(key)),
                false => Ok(()),
            }
        })
    }
}

//! The tree of groups and arrays in a store.

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use super::keys::{Keys, NODE_KEYS, is_document, join};
use super::metadata::Metadata;
use super::read::StoredArray;
use crate::error::{Error, Result, ensure, fault};
use crate::format::array::{Array, Container, Contents, Data};
use crate::hint::Setting;
use crate::io::{NewFolder, UNFINISHED};
use crate::json::Json;
use crate::progress::Watch;
use crate::text::{escape, quote};

#[derive(Clone)]
pub(crate) struct Store {
    keys: Keys,
    version: u8,
}

/// The metadata of an array or a group.
struct Node {
    version: u8,
    is_array: bool,
    /// With its key, for errors.
    document: (String, Vec<u8>),
    attributes: Option<String>,
}

impl Node {
    fn read(keys: &Keys, name: &str) -> Result<Option<Self>> {
        let read = |key: &str| {
            let key = join(name, key);
            let checked = |bytes: Vec<u8>| Json::parse(&bytes)?.entries().map(drop).map(|()| bytes);
            let bytes = keys.metadata(&key).and_then(|bytes| bytes.map(checked).transpose());
            Ok(bytes.map_err(|error| error.within(escape(&key)))?.map(|bytes| (key, bytes)))
        };
        let found: Option<Result<_>> = NODE_KEYS.iter().find_map(|key| read(key).transpose());
        let Some(document) = found.transpose()? else { return Ok(None) };
        let (key, json) = (&document.0, Json::parse(&document.1)?);
        let version = if key.ends_with(NODE_KEYS[0]) { 3 } else { 2 };
        let stated = json.require("zarr_format").map_err(|error| error.within(escape(key)))?;
        let is_known =
            stated.integer().ok() == Some(version) || stated.is_string(&version.to_string());
        ensure!(
            is_known,
            Format,
            "{}: its zarr_format is {}, not {version}",
            escape(key),
            quote(stated.text())
        );
        let (is_array, attributes) = match version {
            3 => (
                !json.get("node_type").is_some_and(|kind| kind.is_string("group")),
                json.get("attributes")
                    .filter(|it| it.entries().is_ok())
                    .map(|it| it.text().to_owned()),
            ),
            _ => {
                let text =
                    |(_, bytes): (_, Vec<u8>)| Json::parse(&bytes).map(|it| it.text().to_owned());
                (key.ends_with(NODE_KEYS[1]), read(".zattrs")?.map(text).transpose()?)
            }
        };
        Ok(Some(Self { version, is_array, document, attributes }))
    }

    fn metadata(&self) -> Result<Metadata> {
        let (key, array) = (&self.document.0, Json::parse(&self.document.1)?);
        let attributes =
            self.attributes.as_ref().map(|text| Json::parse(text.as_bytes())).transpose()?;
        match self.version {
            3 => Metadata::parse_version_3(array),
            _ => Metadata::parse_version_2(array, attributes),
        }
        .map_err(|error| error.within(escape(key)))
    }
}

/// Whether `name` stays inside the folder that it is joined to.
pub(super) fn stays_inside(name: &str) -> bool {
    name.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains('\0'))
}

impl Store {
    /// `None` if the keys have no node at their root.
    pub(in crate::format) fn open(keys: Keys) -> Result<Option<Self>> {
        Ok(Node::read(&keys, "")?.map(|root| Self { keys, version: root.version }))
    }

    pub(crate) fn is_in(folder: &Path) -> bool {
        Self::open(Keys::Folder(folder.into())).is_ok_and(|store| store.is_some())
    }

    /// Refuses a new node of this `version` in `folder` if the groups around it would misread it.
    pub(crate) fn check_surroundings(folder: &Path, version: u8) -> Result<()> {
        let folder = folder.canonicalize().unwrap_or_default();
        let node = |path: &Path| Node::read(&Keys::Folder(path.into()), "").ok().flatten();
        for (path, group) in folder.ancestors().map_while(|path| Some((path, node(path)?))) {
            let (name, theirs) = (escape(&path.to_string_lossy()), group.version);
            let summary = Json::parse(&group.document.1)?.get("consolidated_metadata");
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
            None => Contents::Named(Box::new(self)),
        })
    }

    fn array_at(&self, name: &str) -> Result<Option<Array>> {
        let node = Node::read(&self.keys, name)?.filter(|node| node.is_array);
        let Some(metadata) = node.map(|node| node.metadata()).transpose()? else { return Ok(None) };
        let (description, notes) = (metadata.description.clone(), metadata.notes.clone());
        let stored = StoredArray { keys: self.keys.clone(), node: name.to_owned(), metadata };
        let data = Data::Chunked(stored.chunks(), Arc::new(stored));
        Ok(Some(Array { notes, ..Array::new(description, data) }))
    }

    fn nodes(&self, visit: &mut dyn FnMut(&str, Node)) -> Result<()> {
        self.keys.walk(&mut |name| {
            let node = Node::read(&self.keys, name)?;
            let is_array = node.as_ref().is_some_and(|node| node.is_array);
            node.into_iter().for_each(|node| visit(name, node));
            Ok(!is_array)
        })
    }
}

impl Container for Store {
    fn names(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        self.nodes(&mut |name, node| names.extend(node.is_array.then(|| name.to_owned())))?;
        Ok(names)
    }

    fn array(&self, name: &str) -> Result<Option<Array>> {
        let name = name.trim_matches('/');
        ensure!(stays_inside(name), Format, "this name leads outside the store");
        let mut array = self.array_at(name)?;
        array.iter_mut().for_each(|array| array.description.name = Some(name.to_owned()));
        Ok(array)
    }

    fn groups(&self) -> Result<Vec<(String, Option<String>)>> {
        let mut groups = Vec::new();
        self.nodes(&mut |name, node| {
            groups.extend((!node.is_array).then(|| (name.to_owned(), node.attributes)));
        })?;
        Ok(groups)
    }

    fn held_bytes(&self) -> usize {
        if let Keys::Zip(zip, _) = &self.keys { zip.held_bytes() } else { 0 }
    }

    fn zarr_version(&self) -> Option<u8> {
        Some(self.version)
    }

    fn copy(
        &self,
        name: &str,
        left_out: &HashSet<&str>,
        folder: &NewFolder<'_>,
        watch: &mut Watch<'_>,
    ) -> Result<()> {
        const PIECE_BYTES: usize = 256 << 10;
        self.keys.within(name, &mut |key, _| {
            let key = join(name, key);
            let mut nodes = key.match_indices('/').map(|(at, _)| &key[..at]);
            let is_made_anew =
                key.split('/').any(|it| is_document(it) || it.starts_with(UNFINISHED));
            if nodes.any(|node| left_out.contains(node)) || name.is_empty() && is_made_anew {
                return Ok(());
            }
            let mut copy = || {
                ensure!(stays_inside(&key), Format, "this name leads outside the store");
                let file = self.keys.get(&key)?.ok_or_else(|| fault!(Format, "it has vanished"))?;
                let (mut unpacker, mut copy) = (file.open()?, folder.open(&key)?);
                // A zip archive may list a name twice.
                folder.blame(&key, copy.set_len(0))?;
                let mut piece = vec![0; file.length.min(PIECE_BYTES as u64) as usize];
                for at in (0..file.length).step_by(PIECE_BYTES) {
                    let piece = &mut piece[..(file.length - at).min(PIECE_BYTES as u64) as usize];
                    unpacker.fill(piece)?;
                    folder.blame(&key, copy.write_all(piece))?;
                    watch.advance(0)?;
                }
                unpacker.finish()
            };
            copy().map_err(|error: Error| error.within(escape(&key)))
        })
    }
}

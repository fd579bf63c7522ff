//! The documents of one array or group.

use super::keys::{Keys, NODE_KEYS, join};
use super::marks::{DIMENSIONS, MISSING, parse_missing, parse_names};
use super::metadata::{Metadata, check_keys};
use super::storage::Storage;
use crate::error::{Result, ensure};
use crate::format::array::{Notes, Outline};
use crate::io::NewFolder;
use crate::json::{Json, Object};
use crate::text::{escape, quote};

pub(super) const ATTRIBUTES: &str = ".zattrs";
/// The file that has consolidated metadata in version 2.
pub(super) const SUMMARY_FILE: &str = ".zmetadata";
/// The key of a group's document that has it in version 3.
pub(super) const SUMMARY_ENTRY: &str = "consolidated_metadata";
const GROUP_KEYS: [&str; 3] = ["zarr_format", "node_type", SUMMARY_ENTRY];

pub(super) struct Node {
    pub(super) version: u8,
    pub(super) is_array: bool,
    /// That of its document.
    pub(super) key: String,
    /// Without the attributes, which may be so large that each reading and each copy counts.
    pub(super) document: Object,
    pub(super) attributes: Option<Object>,
}

impl Node {
    pub(super) fn read(keys: &Keys, name: &str) -> Result<Option<Self>> {
        let read = |key: &str| {
            let key = join(name, key);
            let object = keys.metadata(&key).and_then(|bytes| bytes.map(Object::parse).transpose());
            Ok(object.map_err(|error| error.within(escape(&key)))?.map(|object| (key, object)))
        };
        let found: Option<Result<_>> = NODE_KEYS.iter().find_map(|key| read(key).transpose());
        let Some((key, mut document)) = found.transpose()? else { return Ok(None) };
        let (version, is_array, attributes) = if key.ends_with(NODE_KEYS[0]) {
            let attributes = document.take("attributes");
            let is_group = document.json().get("node_type").is_some_and(|it| it.is_string("group"));
            (3, !is_group, attributes)
        } else {
            (2, key.ends_with(NODE_KEYS[1]), read(ATTRIBUTES)?.map(|(_, attributes)| attributes))
        };
        let node = Self { version, is_array, key, document, attributes };
        node.check().map_err(|error| error.within(escape(&node.key)))?;
        Ok(Some(node))
    }

    fn check(&self) -> Result<()> {
        let (stated, version) = (self.document.json().require("zarr_format")?, self.version);
        ensure!(
            stated.integer().ok() == Some(version) || stated.is_string(&version.to_string()),
            Format,
            "its zarr_format is {}, not {version}",
            quote(stated.text())
        );
        if version == 2 || self.is_array {
            return Ok(());
        }
        check_keys(self.document.json(), &GROUP_KEYS)
    }

    /// Whether this node, which has this `name`, has consolidated metadata.
    pub(super) fn has_summary(&self, keys: &Keys, name: &str) -> bool {
        match self.version {
            2 => !self.is_array && keys.get(&join(name, SUMMARY_FILE)).is_ok_and(|it| it.is_some()),
            _ => self.document.json().get(SUMMARY_ENTRY).is_some(),
        }
    }

    /// Strings of any length become items of at least this many `letters`.
    pub(super) fn metadata(&self, letters: usize) -> Result<Metadata> {
        Metadata::parse(self.document.json(), self.version, letters)
            .map_err(|error| error.within(escape(&self.key)))
    }

    /// Its attributes still have any marker of gaps, which takes the items' type to understand.
    pub(super) fn outline(mut self) -> Result<Outline> {
        let shape = self.document.json().require("shape").and_then(Json::sizes);
        let shape = shape.map_err(|error| error.within(escape(&self.key)))?;
        let documents = (self.document.json(), self.attributes.as_ref().map(Object::json));
        let dimension_names = parse_names(documents, self.version, shape.len());
        self.attributes.iter_mut().for_each(|attributes| attributes.remove(&[DIMENSIONS]));
        Ok(Outline { shape, dimension_names, attributes: self.attributes.map(Object::into_text) })
    }

    pub(super) fn notes(mut self, metadata: &Metadata) -> Notes {
        let (array, attributes) =
            (&metadata.description, self.attributes.as_ref().map(Object::json));
        let names =
            parse_names((self.document.json(), attributes), self.version, array.shape().len());
        let stated = attributes.and_then(|it| parse_missing(it.get(MISSING)?, array.item_type()));
        let marking_fill = metadata.fill.clone().filter(|_| self.version == 2 && names.is_some());
        let understood = if stated.is_some() { &[DIMENSIONS, MISSING][..] } else { &[DIMENSIONS] };
        self.attributes.iter_mut().for_each(|attributes| attributes.remove(understood));
        let has_marker_attribute = self.version == 2 && stated.is_some();
        Notes {
            verbatim: None,
            version: Some(self.version),
            attributes: self.attributes.map(Object::into_text),
            fill: metadata.fill.clone(),
            missing: marking_fill.or(stated),
            dimension_names: names,
            storage: Some(Storage { has_marker_attribute, ..metadata.storage.clone() }),
            is_categorical: false,
            is_text_of_any_length: metadata.is_text(),
        }
    }
}

/// The text of a `document` that is not empty, up to where one more entry can follow.
pub(super) fn left_open(document: &str) -> &str {
    document.trim_ascii_end().strip_suffix('}').unwrap_or(document).trim_ascii_end()
}

/// Writes the `document` of the node `name`, and its `attributes` where this `version` has them.
pub(super) fn write_node(
    (folder, name): (&NewFolder<'_>, &str),
    (version, is_array): (u8, bool),
    document: &str,
    attributes: &str,
) -> Result<()> {
    let add = |key: &str, text: &str| folder.append(&join(name, key), text.as_bytes()).map(drop);
    if version == 3 {
        let start = format!("{},\n  \"attributes\": ", left_open(document));
        return [&start, attributes, "\n}\n"].iter().try_for_each(|text| add(NODE_KEYS[0], text));
    }
    if attributes != "{}" {
        add(ATTRIBUTES, attributes)?;
    }
    add(NODE_KEYS[if is_array { 1 } else { 2 }], document)
}

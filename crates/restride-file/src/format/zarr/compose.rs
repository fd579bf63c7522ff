//! Writing the JSON of a new array or group.

use std::collections::HashSet;

use restride::Order;

use super::codecs::{self, configured};
use super::item::{item_text, type_text};
use super::keys::is_document;
use super::marks::{DIMENSIONS, MISSING, missing_text, names_text};
use super::node::write_node;
use super::storage::{Index, Storage};
use crate::codec::{Codec, Method};
use crate::description::Description;
use crate::error::{Result, ensure};
use crate::format::array::Notes;
use crate::io::{NewFolder, leads_down, stays_inside};
use crate::item_type::{ItemType, Scalar};
use crate::json::Object;
use crate::text::quote;

const LITTLE_ENDIAN: &str = r#"{"name": "bytes", "configuration": {"endian": "little"}}"#;

/// All that is chosen about a new array.
pub(crate) struct Design<'a> {
    pub(crate) version: u8,
    /// With its chunks, and any shards.
    pub(crate) array: &'a Description,
    /// With none, it has the codecs of the notes' storage, or else zstd.
    pub(crate) method: Option<Method>,
    pub(crate) notes: &'a Notes,
}

fn object(entries: &[(&str, String)]) -> String {
    let lines: Vec<_> =
        entries.iter().map(|(key, value)| format!("  \"{key}\": {value}")).collect();
    format!("{{\n{}\n}}\n", lines.join(",\n"))
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

impl Design<'_> {
    fn is_text(&self) -> bool {
        let scalar = self.array.item_type().scalar();
        self.notes.is_text_of_any_length
            && scalar.is_some_and(|it| it.kind == 'U' && !it.big_endian)
    }

    /// The type that is stored. In version 2, the name of bfloat16 leaves no room for a byte order.
    fn stored_type(&self) -> ItemType {
        match self.array.item_type().scalar() {
            Some(scalar) if self.version == 2 && scalar.small_number.is_some() => {
                Scalar { big_endian: false, ..scalar }.into()
            }
            _ => self.array.item_type().clone(),
        }
    }

    /// Whether xarray will take the fill value for a gap, and find any marker there.
    fn fill_marks_gaps(&self) -> bool {
        self.version == 2 && self.notes.dimension_names.is_some()
    }

    fn fill(&self) -> Option<Vec<u8>> {
        let notes = self.notes;
        if self.fill_marks_gaps() {
            return notes.missing.clone();
        }
        let stays_null = self.version == 2 && notes.version == Some(2);
        let zeros = || (!stays_null).then(|| vec![0; self.array.item_type().size()]);
        notes.fill.clone().or_else(zeros)
    }

    /// The text of `.zarray`, or of `zarr.json` without the attributes.
    pub(super) fn document(&self) -> Result<String> {
        let (array, notes, version) = (self.array, self.notes, self.version);
        let (item_type, chunks) = (array.item_type(), array.chunks().unwrap_or_default());
        ensure!(item_type.size() > 0, ItemType, "items of no bytes cannot be written to Zarr");
        let dtype = match (self.is_text(), version) {
            (true, 2) => "\"|O\"".to_owned(),
            (true, _) => "\"string\"".to_owned(),
            _ => type_text(&self.stored_type().structure()?, version)?,
        };
        let shape = format!("{:?}", array.shape());
        let fill = self.fill().map_or("null".to_owned(), |it| item_text(&it, item_type, version));
        let Storage { naming, codecs, index, .. } =
            Storage::new(version, (array, self.is_text()), self.method, notes.storage.as_ref());
        let separator = format!("\"{}\"", naming.separator);
        if version == 2 {
            let (filters, compressor) = match &codecs[..] {
                [] | [.., Codec::Delta(_) | Codec::Shuffle(_) | Codec::Strings(_)] => {
                    (&codecs[..], None)
                }
                [filters @ .., last] => (filters, Some(codecs::text(*last, 2))),
            };
            let filters =
                (!filters.is_empty()).then(|| list(filters.iter().map(|&it| codecs::text(it, 2))));
            return Ok(object(&[
                ("zarr_format", "2".to_owned()),
                ("shape", shape),
                ("chunks", format!("{chunks:?}")),
                ("dtype", dtype),
                ("compressor", compressor.unwrap_or("null".to_owned())),
                ("fill_value", fill),
                ("order", if array.order() == Order::C { "\"C\"" } else { "\"F\"" }.to_owned()),
                ("filters", filters.unwrap_or("null".to_owned())),
                ("dimension_separator", separator),
            ]));
        }
        let grid = format!(r#""chunk_shape": {:?}"#, array.shards().unwrap_or(chunks));
        let keys = if naming.has_prefix { "default" } else { "v2" };
        let mut entries = vec![
            ("zarr_format", "3".to_owned()),
            ("node_type", "\"array\"".to_owned()),
            ("shape", shape),
            ("data_type", dtype),
            ("chunk_grid", configured("regular", &grid)),
            ("chunk_key_encoding", configured(keys, &format!(r#""separator": {separator}"#))),
            ("fill_value", fill),
            ("codecs", self.codecs(&codecs, index)),
        ];
        entries
            .extend(notes.dimension_names.as_ref().map(|it| ("dimension_names", names_text(it))));
        Ok(object(&entries))
    }

    /// Those of the notes, with xarray's as this version has them.
    pub(super) fn attributes(&self) -> Result<String> {
        let notes = self.notes;
        let mut attributes = Object::parse(notes.attributes.as_deref().unwrap_or("{}").into())?;
        match notes.dimension_names.as_ref().filter(|_| self.version == 2) {
            Some(names) => attributes.set(DIMENSIONS, &names_text(names)),
            None => attributes.remove(&[DIMENSIONS]),
        }
        if let Some(item) = &notes.missing {
            let text = || missing_text(item, self.array.item_type(), self.version);
            let is_repeated = notes.storage.as_ref().is_some_and(|it| it.has_marker_attribute);
            match if self.fill_marks_gaps() && !is_repeated { None } else { text()? } {
                Some(text) => attributes.set(MISSING, &text),
                None => attributes.remove(&[MISSING]),
            }
        }
        Ok(attributes.into_text())
    }

    /// Version 3's list has those that take items, one that makes bytes of them, and the rest.
    fn codecs(&self, codecs: &[Codec], index: Index) -> String {
        let (array, rank) = (self.array, self.array.shape().len());
        let reversed = format!(r#""order": {:?}"#, (0..rank).rev().collect::<Vec<_>>());
        let transpose = (array.order() == Order::Fortran && rank > 1)
            .then(|| configured("transpose", &reversed));
        let is_big =
            array.item_type().scalar().is_some_and(|it| it.big_endian && it.word_size() > 1);
        let mut texts: Vec<_> = codecs.iter().map(|&codec| codecs::text(codec, 3)).collect();
        if !self.is_text() {
            let bytes = LITTLE_ENDIAN.replace("little", if is_big { "big" } else { "little" });
            texts.insert(usize::from(matches!(codecs, [Codec::Delta(_), ..])), bytes);
        }
        let codecs = list(transpose.into_iter().chain(texts));
        let (Some(chunks), Some(_)) = (array.chunks(), array.shards()) else { return codecs };
        let checksum = if index.has_checksum { r#", {"name": "crc32c"}"# } else { "" };
        let location = if index.is_first { "start" } else { "end" };
        let index = format!(
            r#""index_codecs": [{LITTLE_ENDIAN}{checksum}], "index_location": "{location}""#
        );
        let settings = format!(r#""chunk_shape": {chunks:?}, "codecs": {codecs}, {index}"#);
        format!("[{}]", configured("sharding_indexed", &settings))
    }
}

pub(crate) fn write_group(
    folder: &NewFolder<'_>,
    name: &str,
    version: u8,
    attributes: Option<&str>,
) -> Result<()> {
    let mut entries = vec![("zarr_format", version.to_string())];
    entries.extend((version == 3).then(|| ("node_type", "\"group\"".to_owned())));
    write_node((folder, name), (version, false), &object(&entries), attributes.unwrap_or("{}"))
}

/// Refuses names that would lead outside the store, or into one of its arrays or documents.
pub(crate) fn check_names<'a>(
    arrays: &[&str],
    groups: impl Iterator<Item = &'a str>,
) -> Result<()> {
    let (all, groups): (HashSet<_>, Vec<_>) = (arrays.iter().copied().collect(), groups.collect());
    for &name in arrays.iter().chain(groups.iter().filter(|name| !name.is_empty())) {
        let is_safe = leads_down(name) && !name.split('/').any(is_document);
        ensure!(is_safe, Format, "{} cannot be a name in a Zarr store", quote(name));
        ensure!(
            stays_inside(name),
            Format,
            "{} cannot be a folder's name on this system",
            quote(name)
        );
    }
    match groups.iter().find(|group| all.contains(*group)) {
        Some(name) => {
            Err(crate::error::fault!(Format, "{} would be an array and a group", quote(name)))
        }
        None => Ok(()),
    }
}

/// Whether version 3 lacks the type of these items, or a way to say that `missing` marks a gap.
pub(crate) fn needs_version_2(item_type: &ItemType, missing: Option<&[u8]>) -> bool {
    item_type.structure().and_then(|structure| type_text(&structure, 3)).is_err()
        || missing.is_some_and(|item| missing_text(item, item_type, 3).is_err())
}

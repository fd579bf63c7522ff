//! Writing the JSON of a new array or group.

use std::collections::HashSet;

use restride::Order;

use super::item::{item_text, missing_text, type_text};
use super::keys::{NODE_KEYS, is_document, join};
use super::metadata::{DIMENSIONS, MISSING};
use super::store::stays_inside;
use crate::codec::Method;
use crate::description::Description;
use crate::error::{Result, ensure};
use crate::format::array::Notes;
use crate::io::NewFolder;
use crate::json::{self, Json};
use crate::text::quote;

const LITTLE_ENDIAN: &str = r#"{"name": "bytes", "configuration": {"endian": "little"}}"#;

/// All that is chosen about a new array.
pub(crate) struct Design<'a> {
    pub(crate) version: u8,
    /// With its chunks, and any shards.
    pub(crate) array: &'a Description,
    pub(crate) method: Method,
    pub(crate) notes: &'a Notes,
}

fn object(entries: &[(&str, String)]) -> String {
    let lines: Vec<_> =
        entries.iter().map(|(key, value)| format!("  \"{key}\": {value}")).collect();
    format!("{{\n{}\n}}\n", lines.join(",\n"))
}

fn codec(name: &str, settings: &str) -> String {
    format!(r#"{{"name": "{name}", "configuration": {{{settings}}}}}"#)
}

impl Design<'_> {
    /// The text of `zarr.json`, or of `.zarray` and `.zattrs`.
    pub(super) fn documents(&self) -> Result<(String, String)> {
        let (array, notes) = (self.array, self.notes);
        let (item_type, chunks) = (array.item_type(), array.chunks().unwrap_or_default());
        ensure!(item_type.size() > 0, ItemType, "items of no bytes cannot be written to Zarr");
        let (shape, dtype) =
            (format!("{:?}", array.shape()), type_text(&item_type.structure()?, self.version)?);
        let zeros = vec![0; item_type.size()];
        let text = |item: &Vec<u8>| item_text(item, item_type, self.version);
        let attributes = self.attributes()?;
        if self.version == 2 {
            // xarray takes the fill value of version 2 for a gap in the data, so the default one is
            // left out, whatever a conversion has made of it.
            let is_real = |fill: &&Vec<u8>| {
                **fill != zeros && !notes.had_zero_fill || notes.dimension_names.is_none()
            };
            let fill = match notes.version {
                Some(2) => notes.fill.as_ref(),
                _ => {
                    notes.missing.as_ref().or(notes.fill.as_ref().or(Some(&zeros)).filter(is_real))
                }
            };
            let entries = [
                ("zarr_format", "2".to_owned()),
                ("shape", shape),
                ("chunks", format!("{chunks:?}")),
                ("dtype", dtype),
                ("compressor", self.compressor().unwrap_or("null".to_owned())),
                ("fill_value", fill.map_or("null".to_owned(), text)),
                ("order", if array.order() == Order::C { "\"C\"" } else { "\"F\"" }.to_owned()),
                ("filters", "null".to_owned()),
                ("dimension_separator", "\".\"".to_owned()),
            ];
            return Ok((object(&entries), attributes));
        }
        let grid = format!(r#""chunk_shape": {:?}"#, array.shards().unwrap_or(chunks));
        let mut entries = vec![
            ("zarr_format", "3".to_owned()),
            ("node_type", "\"array\"".to_owned()),
            ("shape", shape),
            ("data_type", dtype),
            ("chunk_grid", codec("regular", &grid)),
            ("chunk_key_encoding", codec("default", r#""separator": "/""#)),
            ("fill_value", text(notes.fill.as_ref().unwrap_or(&zeros))),
            ("codecs", self.codecs()),
            ("attributes", attributes),
        ];
        entries.extend(self.names().map(|names| ("dimension_names", names)));
        Ok((object(&entries), String::new()))
    }

    fn names(&self) -> Option<String> {
        let name = |name: &Option<String>| name.as_deref().map_or("null".to_owned(), json::string);
        let names: Vec<_> = self.notes.dimension_names.as_ref()?.iter().map(name).collect();
        Some(format!("[{}]", names.join(", ")))
    }

    /// The source's, with those of xarray as this version has them.
    fn attributes(&self) -> Result<String> {
        let notes = self.notes;
        let moves_missing =
            notes.is_converted || notes.missing.is_some() && notes.version != Some(self.version);
        let is_kept = |(key, _): &(Json<'_>, _)| {
            !(key.is_string(DIMENSIONS) || moves_missing && key.is_string(MISSING))
        };
        let old = Json::parse(notes.attributes.as_deref().unwrap_or("{}").as_bytes())?.entries()?;
        let mut entries: Vec<_> = old
            .filter(is_kept)
            .map(|(key, value)| format!("{}: {}", key.text(), value.text()))
            .collect();
        let missing = notes.missing.as_ref().filter(|_| moves_missing);
        let (key, value) = match self.version {
            2 => (DIMENSIONS, self.names()),
            _ => (MISSING, missing.and_then(|item| missing_text(item, self.array.item_type()))),
        };
        entries.extend(value.map(|value| format!("\"{key}\": {value}")));
        Ok(format!("{{{}}}", entries.join(", ")))
    }

    fn compressor(&self) -> Option<String> {
        let size = self.array.item_type().size();
        let (name, settings) = match (self.method, self.version) {
            (Method::None, _) => return None,
            (Method::Gzip(level), _) => ("gzip", format!(r#""level": {level}"#)),
            // TensorStore knows no more than the level here. Every reader checks the checksum.
            (Method::Zstd(level), 2) => ("zstd", format!(r#""level": {level}"#)),
            (Method::Zstd(level), _) => ("zstd", format!(r#""level": {level}, "checksum": true"#)),
            (Method::Blosc(level), version) => {
                let shuffle = match version {
                    2 => "1".to_owned(),
                    _ => format!(r#""shuffle", "typesize": {}"#, if size > 255 { 1 } else { size }),
                };
                let fixed = r#""cname": "lz4", "blocksize": 0"#;
                ("blosc", format!(r#"{fixed}, "clevel": {level}, "shuffle": {shuffle}"#))
            }
        };
        Some(if self.version == 2 {
            format!(r#"{{"id": "{name}", {settings}}}"#)
        } else {
            codec(name, &settings)
        })
    }

    fn codecs(&self) -> String {
        let (array, rank) = (self.array, self.array.shape().len());
        let reversed = format!(r#""order": {:?}"#, (0..rank).rev().collect::<Vec<_>>());
        let transpose =
            (array.order() == Order::Fortran && rank > 1).then(|| codec("transpose", &reversed));
        let is_big =
            array.item_type().scalar().is_some_and(|it| it.big_endian && it.word_size() > 1);
        let bytes = LITTLE_ENDIAN.replace("little", if is_big { "big" } else { "little" });
        let codecs: Vec<_> =
            transpose.into_iter().chain([bytes]).chain(self.compressor()).collect();
        let codecs = format!("[{}]", codecs.join(", "));
        let (Some(chunks), Some(_)) = (array.chunks(), array.shards()) else { return codecs };
        let index = format!(
            r#""index_codecs": [{LITTLE_ENDIAN}, {{"name": "crc32c"}}], "index_location": "end""#
        );
        let settings = format!(r#""chunk_shape": {chunks:?}, "codecs": {codecs}, {index}"#);
        format!("[{}]", codec("sharding_indexed", &settings))
    }
}

/// Writes a node's documents, as [`Design::documents`] gives them.
pub(super) fn write_node(
    folder: &NewFolder<'_>,
    name: &str,
    key: &str,
    (document, attributes): (&str, &str),
) -> Result<()> {
    if !matches!(attributes, "" | "{}") {
        folder.append(&join(name, ".zattrs"), attributes.as_bytes())?;
    }
    folder.append(&join(name, key), document.as_bytes()).map(drop)
}

pub(crate) fn write_group(
    folder: &NewFolder<'_>,
    name: &str,
    version: u8,
    attributes: Option<&str>,
) -> Result<()> {
    let attributes = attributes.unwrap_or("{}");
    let mut entries = vec![("zarr_format", version.to_string())];
    if version == 2 {
        return write_node(folder, name, NODE_KEYS[2], (&object(&entries), attributes));
    }
    entries.extend([("node_type", "\"group\"".to_owned()), ("attributes", attributes.to_owned())]);
    write_node(folder, name, NODE_KEYS[0], (&object(&entries), ""))
}

/// Refuses names that would lead outside the store, or into one of its arrays or documents.
pub(crate) fn check_names<'a>(
    arrays: &[&str],
    groups: impl Iterator<Item = &'a str>,
) -> Result<()> {
    let (all, groups): (HashSet<_>, Vec<_>) = (arrays.iter().copied().collect(), groups.collect());
    for &name in arrays.iter().chain(groups.iter().filter(|name| !name.is_empty())) {
        let is_safe = stays_inside(name) && !name.split('/').any(is_document);
        ensure!(is_safe, Format, "{} cannot be a name in a Zarr store", quote(name));
    }
    match groups.iter().find(|group| all.contains(*group)) {
        Some(name) => {
            Err(crate::error::fault!(Format, "{} would be an array and a group", quote(name)))
        }
        None => Ok(()),
    }
}

//! The index of a checkpoint: which shard holds each tensor, and how large they all are.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use crate::error::{Result, ensure};
use crate::format::listing::check_count;
use crate::io::stays_inside;
use crate::json::{self, Json, Object};
use crate::text::quote;

const MAP: &str = "weight_map";
const METADATA: &str = "metadata";
const BYTES: &str = "total_size";
const ITEMS: &str = "total_parameters";

pub(super) struct Index {
    /// The shard of each tensor, as a path within the folder.
    pub(super) shards: BTreeMap<String, String>,
    /// A JSON object with its other entries.
    pub(super) rest: String,
}

impl Index {
    pub(super) fn parse(text: Vec<u8>) -> Result<Self> {
        let (mut whole, mut shards) = (Object::parse(text)?, BTreeMap::new());
        for (name, shard) in whole.json().require(MAP)?.entries()? {
            shards.insert(name.string()?, within_folder(&shard.string()?)?);
            check_count(shards.len())?;
        }
        whole.remove(&[MAP]);
        Ok(Self { shards, rest: whole.into_text() })
    }
}

/// The same path, with single slashes and no dots. An index from elsewhere must not be able to
/// bring a file from outside its folder into the result, or to have one written there.
fn within_folder(path: &str) -> Result<String> {
    let parts = Path::new(path).components().filter(|&it| it != Component::CurDir);
    let name = |part| if let Component::Normal(name) = part { name.to_str() } else { None };
    let key = parts.map(name).collect::<Option<Vec<_>>>().unwrap_or_default().join("/");
    ensure!(stays_inside(&key), Format, "the shard {} is not within its folder", quote(path));
    Ok(key)
}

/// An object with each of its `entries` on a line, at this `depth`.
fn object(entries: impl Iterator<Item = String>, depth: usize) -> String {
    let indent = "  ".repeat(depth);
    let lines = Vec::from_iter(entries.map(|entry| format!("\n{indent}  {entry}")));
    format!("{{{}\n{indent}}}", lines.join(","))
}

/// The index of these tensors, each with its shard. They take `bytes`, and have `gained` so many
/// items over those of an index whose other entries are `rest`.
pub(crate) fn write_index(
    shards: &BTreeMap<&str, &str>,
    (bytes, gained): (u64, i128),
    rest: Option<&str>,
) -> Result<String> {
    let rest = Json::parse(rest.unwrap_or("{}").as_bytes())?;
    let entry = |(key, value): (Json<'_>, Json<'_>)| match value.integer::<i128>() {
        // Its writer may have counted tied or quantised weights in a way of its own.
        Ok(items) if key.is_string(ITEMS) => {
            format!("{}: {}", key.text(), items.saturating_add(gained).max(0))
        }
        _ => format!("{}: {}", key.text(), value.text()),
    };
    let old = rest.get(METADATA).and_then(|it| it.entries().ok()).into_iter().flatten();
    let metadata = old.filter(|it| !it.0.is_string(BYTES)).map(entry);
    let metadata = object(metadata.chain([format!("\"{BYTES}\": {bytes}")]), 1);
    let line = |(name, shard): (&&str, &&str)| [name, shard].map(|it| json::string(it)).join(": ");
    let map = object(shards.iter().map(line), 1);
    let others = rest.entries()?.filter(|it| !it.0.is_string(METADATA)).map(entry);
    let ours = [format!("\"{METADATA}\": {metadata}"), format!("\"{MAP}\": {map}")];
    Ok(object(ours.into_iter().chain(others), 0) + "\n")
}

//! Consolidated metadata: a group's copy of the documents of all that lies within it.

use super::keys::{NODE_KEYS, join};
use super::node::{ATTRIBUTES, Node, SUMMARY_ENTRY, SUMMARY_FILE, left_open};
use super::store::Store;
use crate::error::Result;
use crate::format::array::Container;
use crate::io::NewFolder;
use crate::json;

/// Text is gathered up to this length before it is written.
const PIECE_BYTES: usize = 256 << 10;

/// Gives it to each group in `folder` that has it in `source`. Every node must have been written.
pub(crate) fn consolidate(folder: &NewFolder<'_>, source: &dyn Container) -> Result<()> {
    let Some(store) = Store::in_folder(folder.path())? else { return Ok(()) };
    // Parents come first, so that no summary holds another.
    for name in source.consolidated_groups()? {
        if let Some(group) = Node::read(&store.keys, &name)?.filter(|node| !node.is_array) {
            write(&store, folder, &name, &group)?;
        }
    }
    Ok(())
}

fn write(store: &Store, folder: &NewFolder<'_>, name: &str, group: &Node) -> Result<()> {
    // Version 3's goes under this name too at first, since the walk reads the group's document.
    let (key, prefix) = (join(name, SUMMARY_FILE), join(name, ""));
    let mut pending = String::new();
    let mut add = |parts: &[&str], is_last: bool| -> Result<()> {
        parts.iter().for_each(|part| pending.push_str(part));
        if is_last || pending.len() >= PIECE_BYTES {
            folder.append(&key, std::mem::take(&mut pending).as_bytes()).map(drop)?;
        }
        Ok(())
    };
    let (version, mut comma) = (group.version, "");
    if version == 2 {
        add(&["{\n  \"zarr_consolidated_format\": 1,\n  \"metadata\": {"], false)?;
    } else {
        add(&with_attributes(group), false)?;
        let start = r#"": {"kind": "inline", "must_understand": false, "metadata": {"#;
        add(&[",\n  \"", SUMMARY_ENTRY, start], false)?;
    }
    store.nodes(&mut |name, node| {
        let Some(key) = node.key.strip_prefix(&prefix) else { return Ok(()) };
        let mut entry = |key: &str, value: &[&str]| {
            add(&[std::mem::replace(&mut comma, ","), "\n", &json::string(key), ": "], false)?;
            add(value, false)
        };
        if version == 2 {
            let attributes = node.attributes.as_ref().map_or("{}", |it| it.json().text());
            entry(key, &[node.document.json().text()])?;
            entry(&join(name, ATTRIBUTES)[prefix.len()..], &[attributes])
        } else if key == NODE_KEYS[0] {
            Ok(())
        } else {
            entry(&name[prefix.len()..], &[&with_attributes(&node)[..], &["\n}"]].concat())
        }
    })?;
    add(&[if version == 2 { "\n}}\n" } else { "\n}}}\n" }], true)?;
    if version == 3 {
        let [from, to] = [&key, &group.key].map(|key| folder.path().join(key));
        folder.blame(&group.key, std::fs::rename(from, to))?;
    }
    Ok(())
}

/// The pieces of a document of version 3, but for its closing brace.
fn with_attributes(node: &Node) -> [&str; 3] {
    let attributes = node.attributes.as_ref().map_or("{}", |it| it.json().text());
    [left_open(node.document.json().text()), ",\n  \"attributes\": ", attributes]
}

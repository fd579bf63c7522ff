//! B-trees of version 1, which list the members of older groups and the chunks of older datasets.

use super::block::Block;
use super::file::Reader;
use crate::error::Result;

#[derive(Clone, Copy)]
pub(super) struct Btree1 {
    pub(super) root: u64,
    /// 0 for a group, and 1 for chunks.
    pub(super) kind: u8,
    pub(super) key_bytes: usize,
}

struct Node {
    /// 0 for a leaf.
    level: u8,
    count: usize,
    /// Each is the least key of a child, and then the child's address.
    entries: Block,
}

impl Btree1 {
    fn node(self, reader: &Reader, address: u64, parent: Option<&Node>) -> Result<Node> {
        let width = reader.file.widths.address;
        let mut head = reader.block(address, 8, "B-tree node")?;
        let kind = head.signature("TREE")?.byte()?;
        let (level, count) = (head.byte()?, head.count(2)?);
        let fits = parent.is_none_or(|parent| parent.level - 1 == level);
        head.require(kind == self.kind && fits, "it does not belong in its tree")?;
        let (head_bytes, entry_bytes) = (8 + 2 * width, self.key_bytes + width);
        let mut entries = reader.block(address, head_bytes + count * entry_bytes, "B-tree node")?;
        entries.skip(head_bytes)?;
        Ok(Node { level, count, entries })
    }

    fn entry(self, node: &Node, nth: usize) -> Result<(Block, u64)> {
        let mut entry = node.entries.entry(nth, self.key_bytes + node.entries.widths.address)?;
        Ok((entry.take(self.key_bytes)?, entry.address()?))
    }

    /// Visits the address of each child of the leaves.
    pub(super) fn for_each(
        self,
        reader: &Reader,
        visit: &mut dyn FnMut(u64) -> Result<()>,
    ) -> Result<()> {
        self.walk(reader, &self.node(reader, self.root, None)?, visit)
    }

    fn walk(
        self,
        reader: &Reader,
        node: &Node,
        visit: &mut dyn FnMut(u64) -> Result<()>,
    ) -> Result<()> {
        (0..node.count).try_for_each(|nth| match (node.level, self.entry(node, nth)?.1) {
            (0, child) => visit(child),
            (_, child) => self.walk(reader, &self.node(reader, child, Some(node))?, visit),
        })
    }

    /// The key and the address of the last child of the leaves whose key `is_not_past` the one sought.
    pub(super) fn last(
        self,
        reader: &Reader,
        is_not_past: impl Fn(&[u8]) -> bool,
    ) -> Result<Option<(Block, u64)>> {
        let mut node = self.node(reader, self.root, None)?;
        loop {
            let (mut low, mut high, mut found) = (0, node.count, None);
            while low < high {
                let middle = low.midpoint(high);
                let entry = self.entry(&node, middle)?;
                match is_not_past(entry.0.rest()) {
                    true => (low, found) = (middle + 1, Some(entry)),
                    false => high = middle,
                }
            }
            match found {
                Some((_, child)) if node.level > 0 => {
                    node = self.node(reader, child, Some(&node))?
                }
                _ => return Ok(found),
            }
        }
    }
}

//! What a checkpoint is beside its tensors.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::naming::Naming;
use crate::io::Stamp;

/// All that a new checkpoint takes over from this one, whichever tensors it has by then.
pub(crate) struct Checkpoint {
    pub(crate) folder: PathBuf,
    pub(crate) naming: Naming,
    pub(crate) shards: Vec<Shard>,
    /// The name of the index, and its entries other than the map, as a JSON object.
    pub(crate) index: Option<(String, String)>,
    /// The number of each tensor's shard.
    pub(crate) homes: HashMap<String, usize>,
    /// The entries of `__metadata__` on which its shards agree, as a JSON object.
    pub(crate) metadata: Option<String>,
    /// The names of the types that its tensors have.
    pub(crate) types: Vec<&'static str>,
    /// How many items its tensors have.
    pub(crate) items: u128,
    /// Its index and its shards, as they were before they were opened.
    pub(crate) stamps: Vec<(PathBuf, Stamp)>,
}

pub(crate) struct Shard {
    /// Its path within the folder.
    pub(crate) name: String,
    /// Its `__metadata__`.
    pub(crate) metadata: Option<String>,
}

impl Checkpoint {
    /// The paths of its index and its shards within the folder.
    pub(crate) fn own_files(&self) -> impl Iterator<Item = &str> {
        self.shards.iter().map(|it| &*it.name).chain(self.index.iter().map(|it| &*it.0))
    }

    /// The number of the shard that was opened by this `path`.
    pub(crate) fn shard_at(&self, path: &Path) -> Option<usize> {
        let name = path.strip_prefix(&self.folder).ok()?;
        self.shards.iter().position(|shard| name == Path::new(&shard.name))
    }
}

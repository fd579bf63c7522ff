//! A checkpoint: a folder with a model's weights in safetensors files, and whatever goes with them.
//!
//! | Word | Meaning |
//! |---|---|
//! | Shard | One of the files of weights. There may be just one |
//! | Index | The JSON file that says which shard holds each tensor |
//! | Other file | Anything else in the folder, such as `config.json` or a tokenizer |

mod find;
mod index;
mod model;
mod naming;
mod other_files;
mod read;

pub(crate) use find::{holds_weights, indexed_in, is_in_hub_cache};
pub(crate) use index::write_index;
pub(crate) use model::Checkpoint;
pub(crate) use naming::{Naming, is_index};
pub(crate) use other_files::{OtherFile, RECEIPTS, other_files};
pub(super) use read::open;

//! Files, folders, pipes and buffers, whatever they hold.

mod buffer;
mod close;
mod folder;
mod region;
mod replacement;
mod space;
mod stamp;
mod stream;
mod system;
mod target;

pub(crate) use buffer::Buffer;
pub(crate) use folder::{LENT, NewFolder, is_empty_folder};
pub(crate) use region::Region;
pub(crate) use replacement::Replacement;
pub(crate) use space::{Room, check_space};
pub(crate) use stamp::{Identity, Stamp, identity};
pub(crate) use stream::Stream;
pub(crate) use system::{UNFINISHED, is_standard, start_writing_back};
pub(crate) use target::{Target, overwritten_through, stream_metadata};

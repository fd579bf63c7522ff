//! Files, folders, pipes and buffers, whatever they hold.

mod buffer;
mod folder;
mod hidden;
mod names;
mod region;
mod replacement;
mod space;
mod stamp;
mod stream;
mod target;
mod tree;

pub(crate) use buffer::Buffer;
pub(crate) use folder::{LENT, NewFolder};
pub(crate) use names::{UNFINISHED, is_standard, leads_down, stays_inside};
pub(crate) use region::Region;
pub(crate) use replacement::Replacement;
pub(crate) use space::{Room, check_space};
pub(crate) use stamp::Stamp;
pub(crate) use stream::Stream;
pub(crate) use target::{Target, overwritten_through, stream_status};
pub(crate) use tree::is_empty_folder;

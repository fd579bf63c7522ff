//! Files, pipes and the threads that move blocks between them.

mod pipeline;
mod region;
mod replacement;
mod space;
mod stream;
mod target;

pub(crate) use pipeline::{Sink, run_sweep};
pub(crate) use region::Region;
pub(crate) use replacement::Replacement;
pub(crate) use space::check_space;
pub(crate) use stream::Stream;
pub(crate) use target::Target;

/// Whether `path` stands for standard input or output.
fn is_standard(path: &std::path::Path) -> bool {
    path.as_os_str() == "-"
}

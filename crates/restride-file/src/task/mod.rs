//! The making of one array: its sources, the operations on them, and the passes that carry those out.

mod axes;
mod making;
mod reading;
mod unmoved;

pub(crate) use axes::continued;
pub(crate) use making::Task;
pub(crate) use reading::Reading;
pub(crate) use unmoved::Unmoved;

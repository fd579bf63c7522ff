//! A conversion that has met its sources: what is to be written where, checked and planned.

mod checkpoint;
mod checkpoint_loss;
mod chunking;
mod delegate;
mod form;
mod loss;
mod numbered;
mod objects;
pub(crate) mod outer;
mod output;
mod planned;
mod pyramid;
mod settings;
mod sharding;
mod side_by_side;
mod sources;
mod store;
mod surroundings;
mod target;
mod ticket;
mod unchanged;
mod worker;
mod writing;

pub use delegate::Executor;
pub(crate) use delegate::check_places;
pub(crate) use planned::Job;
pub(crate) use settings::{Place, Settings};
pub(crate) use target::find_target;
pub(crate) use worker::run_ticket;
pub use writing::Outcome;

//! Arrays that belong together, and what a step does to them.
//!
//! The law of this module: a result has the same value at each labelled point as its source, apart
//! from what was asked to change. Where that cannot be, the step is refused. It knows no format and
//! no attribute, and all of it happens while planning.
//!
//! | Word | Meaning |
//! |---|---|
//! | Variable | One array, with the task that makes its items and what those mean |
//! | Dimension | An axis that variables share. One with no name belongs to a single variable |
//! | Coordinate | A variable that labels others. The *index* of a dimension has its name |
//! | Along | A change of the indices of one dimension |
//! | Gap | An item that stands for no value: a NaN, or a *marker* such as -9999 |
//! | Packing | The scale and the offset that turn stored numbers into values |

mod agreement;
mod along;
mod apply;
mod assemble;
mod border;
mod calendar;
mod characters;
mod choose;
mod describe;
mod dimensions;
mod glob;
mod grid;
mod history;
mod join;
mod labels;
mod measure;
mod method;
mod model;
mod open;
mod planning;
mod rearrange;
mod recode;
mod reconcile;
mod rename;
mod select;
mod spacing;
mod splice;
mod strand;
mod variable;

pub(crate) use apply::Rule;
pub(crate) use assemble::Member;
pub(crate) use calendar::counts_time;
pub(crate) use choose::Choice;
pub(crate) use history::FileId;
pub(crate) use join::{Inputs, Joining};
pub(crate) use model::{Dataset, Dimension, base_name, group_of, scopes, within};
pub(crate) use open::IMAGE;
pub(crate) use planning::Planning;
pub(crate) use rename::renamed;
pub(crate) use spacing::{IndexMap, Spacing};
pub(crate) use strand::Strand;
pub(crate) use variable::{Fate, Level, Meaning, Packing, Position, Variable};

//! From a part of a chain's result back to the parts of the sources that make it.
//!
//! 1. [`request`] describes some items as nested loops, and [`pieces`] cuts such loops wherever an
//!    index stops being linear. With [`along`], that is all the index arithmetic there is.
//! 2. [`graph`] has the few kinds of node that [`lower`] reduces a chain to, and [`pull`] passes a
//!    request through one node. A [`batch`] of small parts has a shorter way.
//! 3. [`temporaries`] finds the nodes at which a request would shatter, so that they are written to
//!    temporary arrays first.
//! 4. [`needs`] finds which indices of the sources a request reads. With that, [`region`] serves
//!    files that do not fit in memory.

mod along;
mod batch;
mod graph;
mod lower;
mod needs;
mod pieces;
mod pull;
mod region;
mod request;
mod temporaries;

pub(crate) use along::{Map, list_changed};
pub(crate) use batch::Batch;
pub(crate) use graph::{Conversion, Input, Kind, Node, NodeId, last_operation};
pub(crate) use lower::Lowering;
pub(crate) use pieces::{MAX_PIECES, Pieces};
pub(crate) use pull::{Next, blank, find_factors, pull, refined, trace};
pub(crate) use region::numbers_in;
pub use region::{AxisNeed, Need};
pub(crate) use request::{
    FACTORS, FROM, Flow, Lists, Loop, Loops, PART, Point, Request, Stop, Tiled, for_each_point,
};
pub(crate) use temporaries::{Budget, Stored, nodes_to_store};

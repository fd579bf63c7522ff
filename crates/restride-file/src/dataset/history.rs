//! Where the indices of a dimension come from, so that arrays which were changed one at a time can be
//! told to agree on it or not.

use super::along::Along;

/// A number that stands for one opened file.
pub(crate) type FileId = usize;

#[derive(Clone, Default, PartialEq)]
pub(super) struct History {
    /// The file, and the dimension's number there. An array in memory has no past that we know.
    pub(super) source: Option<(FileId, usize)>,
    pub(super) events: Vec<Event>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Event {
    Changed(Along),
    /// The size and the history of each part.
    Joined(Vec<(usize, History)>),
}

impl History {
    /// Whether the same was done to both, whichever files they are from.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let is_alike = |pair: (&Event, &Event)| match pair {
            (Event::Joined(ours), Event::Joined(theirs)) => {
                ours.len() == theirs.len()
                    && ours.iter().zip(theirs).all(|(a, b)| a.0 == b.0 && a.1.is_like(&b.1))
            }
            (ours, theirs) => ours == theirs,
        };
        self.events.len() == other.events.len()
            && self.events.iter().zip(&other.events).all(is_alike)
    }

    pub(super) fn has_join(&self) -> bool {
        self.events.iter().any(|it| matches!(it, Event::Joined(_)))
    }

    /// Whether it ends in a single index, which removes the dimension.
    pub(super) fn is_removed(&self) -> bool {
        matches!(self.events.last(), Some(Event::Changed(Along::Slice(restride::Slice::Index(_)))))
    }
}

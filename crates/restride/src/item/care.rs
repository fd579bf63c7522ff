//! What a conversion does about gaps in the data, and about values that the new type cannot hold.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::Dtype;
use crate::error::{Result, ensure};

/// Tells the owner of a conversion that a run has met an item of some kind. The run goes on, so no
/// kernel can fail. Clones are one alarm.
#[derive(Clone)]
pub struct Alarm(Arc<AtomicBool>);

impl Alarm {
    /// An alarm that has not been raised.
    #[expect(clippy::new_without_default, reason = "each alarm is a thing of its own")]
    pub fn new() -> Self {
        Self(Arc::default())
    }

    /// Whether a run that has ended met such an item.
    pub fn is_raised(&self) -> bool {
        self.0.load(Relaxed)
    }

    pub(super) fn raise(&self) {
        self.0.store(true, Relaxed);
    }
}

impl PartialEq for Alarm {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Alarm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Alarm")
    }
}

/// A *gap* is an item that stands for no value: a NaN, or one of the `markers`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Care {
    /// Items of the source's type.
    pub markers: Vec<Vec<u8>>,
    /// The item of the result's type that every gap becomes. Without it, gaps convert as values do.
    pub gap: Option<Vec<u8>>,
    /// Raised by a gap.
    pub on_gap: Option<Alarm>,
    /// Raised by a value that becomes [`gap`](Self::gap).
    pub on_collision: Option<Alarm>,
    /// Raised by a value that wraps, stops at the end of a range, or becomes infinite or NaN. One
    /// that is clamped since the conversion saturates does not count.
    pub on_overflow: Option<Alarm>,
}

impl Care {
    pub(super) fn check(&self, from: Dtype, to: Dtype) -> Result<()> {
        let fits = |item: &Vec<u8>, dtype: Dtype| {
            item.len() == dtype.size() && dtype.number().is_some_and(|it| !it.is_complex())
        };
        ensure!(
            self.markers.iter().all(|it| fits(it, from)) && self.gap.iter().all(|it| fits(it, to)),
            "astype",
            Argument,
            "from {from} to {to}, a marker of gaps must be one real item of its side's type"
        );
        Ok(())
    }
}

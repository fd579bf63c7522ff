//! What a conversion owes to sources and targets that are objects of another library.

use super::settings::{Place, Settings};
use crate::dataset::{Dataset, Planning};
use crate::error::{Result, fault};
use crate::format::foreign::Incoming;

/// Sees to it that no gap becomes a value in a target that has no attributes of ours.
pub(super) fn guard_gaps(
    settings: &Settings,
    dataset: &mut Dataset,
    planning: &Planning<'_, '_>,
) -> Result<()> {
    let Place::Foreign(target) = &settings.target else {
        let has_mask = |source: &Place| match source {
            Place::Objects(objects) => objects.readable().any(|it| it.traits().has_mask),
            Place::Lazy(arrays) => arrays.has_mask(),
            _ => false,
        };
        let is_at_risk = settings.sources.iter().any(has_mask) && !settings.is_unscaled;
        return if is_at_risk { dataset.refuse_marked_gaps(planning) } else { Ok(()) };
    };
    // Several arrays are refused later, with advice.
    let [variable] = Vec::from_iter(dataset.written())[..] else { return Ok(()) };
    let incoming = Incoming {
        item_type: &variable.task()?.item_type,
        dimensions: dataset.final_names(variable, false),
        markers: &variable.meaning.markers,
        units: variable.meaning.units.as_deref(),
        calendar: variable.meaning.calendar.as_deref(),
    };
    target.0.expect(&incoming).ok_or_else(|| fault!(Cancelled, "the target refused the result"))
}

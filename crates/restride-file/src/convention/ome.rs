//! OME-Zarr, the convention of microscopy. Its attributes are not rewritten, so what would make them
//! untrue is refused.

use super::attributes::Attributes;
use crate::dataset::{Dataset, Fate, group_of, scopes};
use crate::error::{Result, fault};
use crate::hint::Setting;

/// Whether these are the attributes of an image, of its labels, or of a plate or one of its wells.
pub(crate) fn describes_images(attributes: Option<&str>) -> bool {
    !Attributes::read(attributes, &["ome", "multiscales", "plate", "well", "omero"]).is_empty()
}

pub(super) fn check(dataset: &Dataset, version: u8) -> Result<()> {
    let is_image = |name: &str| {
        dataset
            .groups
            .get(name)
            .is_some_and(|it| !it.is_dropped && describes_images(it.attributes.as_deref()))
    };
    let images = Vec::from_iter(dataset.groups.keys().filter(|name| is_image(name)));
    for variable in &dataset.variables {
        if !scopes(group_of(&variable.name)).any(|group| images.iter().any(|it| *it == group)) {
            continue;
        }
        let is_renamed = |&it: &usize| dataset.dimensions[it].new_name.is_some();
        let was_whole = variable.task.as_ref().is_ok_and(|it| {
            it.sources[0].description.item_type().scalar().is_some_and(|it| !it.is_float())
        });
        let is_label = scopes(&variable.name).any(|it| it.rsplit('/').next() == Some("labels"));
        let what = match variable.notes.version {
            _ if variable.fate != Fate::Written => "leaving it out",
            _ if variable.new_name.is_some() || variable.dimensions.iter().any(is_renamed) => {
                "a new name"
            }
            _ if variable.is_rearranged => "a change of its axes",
            _ if variable.is_scaled => "scaling it",
            _ if is_label && was_whole && variable.scalar().is_some_and(|it| it.is_float()) => {
                "a label of floats"
            }
            Some(old) if old != version => "another version of Zarr",
            _ => continue,
        };
        let error = fault!(Format, "{what} would make the OME-Zarr attributes around it untrue");
        return Err(variable.blame(error).hint(Setting::Array, "takes it out as a bare array"));
    }
    Ok(())
}

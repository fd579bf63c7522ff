//! Conventions: the ways in which fields say, in attributes, what their arrays mean.
//!
//! Each reads the attributes that it knows into a [`Dataset`], and afterwards rewrites those that
//! have become untrue, or says why it cannot. None knows an operation. All other attributes stay as
//! they are.

mod attributes;
mod cf;
mod cf_links;
pub(crate) mod checkpoint;
mod nczarr;
mod nifti;
mod ome;

use crate::dataset::{Dataset, Planning, Spacing, Variable, group_of, scopes};
use crate::error::{Result, ensure};
use crate::format::Opened;
pub(crate) use cf_links::labels_named_in;
pub(crate) use nifti::AFFINE;
pub(crate) use ome::{Placing, Pyramid, describes_images};

/// Fills in what the variables mean. How their numbers are packed is left out, unless it `decodes`.
pub(crate) fn read(dataset: &mut Dataset, decodes: bool) {
    dataset.variables.iter_mut().for_each(|variable| cf::read(variable, decodes));
    cf_links::read(dataset);
    dataset.variables.iter_mut().filter(|_| decodes).for_each(cf::imply_marker);
    dataset.variables.iter_mut().for_each(|it| it.declared = it.meaning.clone());
}

/// Fills in the grids of images and the positions of scans. Says whether there is a scan.
pub(crate) fn read_places(
    dataset: &mut Dataset,
    placing: Placing,
    planning: &Planning<'_, '_>,
) -> Result<bool> {
    ome::read(dataset, placing, planning)?;
    Ok(nifti::read(dataset, placing.drops_position))
}

/// Whether the array `name` lies in an image, so that the groups around it name its axes.
pub(crate) fn is_in_image(source: &Opened, name: &str) -> bool {
    let Some(all) = source.container() else { return false };
    scopes(group_of(name)).any(|group| describes_images(all.group_attributes(group).as_deref()))
}

/// How far apart the items of a level or a scan lie along one of its axes.
pub(crate) fn spacing(dataset: &Dataset, variable: &Variable, axis: usize) -> Option<Spacing> {
    match &variable.level {
        Some(level) => level.spacings.get(axis)?.clone(),
        None => nifti::spacing(dataset, variable, variable.dimensions[axis]),
    }
}

/// Makes the attributes true again, for a Zarr store of this `version`. If that `is_image`, a source
/// that is none becomes one.
pub(crate) fn write(
    dataset: &mut Dataset,
    (version, is_image): (u8, bool),
    pyramid: Pyramid<'_>,
    planning: &mut Planning<'_, '_>,
) -> Result<()> {
    let has_images = dataset.groups.values().any(|it| describes_images(it.attributes.as_deref()));
    if is_image && !has_images {
        ome::make_image(dataset, planning)?;
    } else {
        let is_asked =
            pyramid.is_some() || dataset.dimensions.iter().any(|it| it.spacing.is_some());
        let only = "a spacing and a pyramid are for an image: end the target's name in .ome.zarr";
        ensure!(has_images || !is_asked, Argument, "{only}");
    }
    ome::write(dataset, version, pyramid, planning)?;
    nifti::write(dataset)?;
    cf_links::write(dataset);
    dataset.variables.iter_mut().for_each(cf::write);
    nczarr::write(dataset, version);
    Ok(())
}

/// Makes those attributes true that become the header of a NIfTI file.
pub(crate) fn write_scan(dataset: &mut Dataset, planning: &mut Planning<'_, '_>) -> Result<()> {
    nifti::prepare(dataset, planning)?;
    nifti::write(dataset)?;
    for variable in &mut dataset.variables {
        variable.meaning.has_other_sign = false;
        cf::write(variable);
    }
    Ok(())
}

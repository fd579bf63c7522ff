//! Conventions: the ways in which fields say, in attributes, what their arrays mean.
//!
//! Each reads the attributes that it knows into a [`Dataset`], and afterwards rewrites those that
//! have become untrue, or says why it cannot. None knows an operation. All other attributes stay as
//! they are.

mod attributes;
mod cf;
mod cf_links;
mod nczarr;
mod ome;

use crate::dataset::Dataset;
use crate::error::Result;
pub(crate) use ome::describes_images;

/// Fills in what the variables mean. How their numbers are packed is left out, unless it `decodes`.
pub(crate) fn read(dataset: &mut Dataset, decodes: bool) {
    dataset.variables.iter_mut().for_each(|variable| cf::read(variable, decodes));
    cf_links::read(dataset);
    dataset.variables.iter_mut().filter(|_| decodes).for_each(cf::imply_marker);
    dataset.variables.iter_mut().for_each(|it| it.declared = it.meaning.clone());
}

/// Makes the attributes true again, for a Zarr store of this `version`.
pub(crate) fn write(dataset: &mut Dataset, version: u8) -> Result<()> {
    ome::check(dataset, version)?;
    cf_links::write(dataset);
    dataset.variables.iter_mut().for_each(cf::write);
    nczarr::write(dataset, version);
    Ok(())
}

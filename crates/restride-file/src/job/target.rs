//! Finding the target and its format, and checking the options against those.

use restride::Order;

use super::settings::{Place, Settings};
use crate::codec::Method;
use crate::error::{Result, ensure, fault};
use crate::format::checkpoint::{holds_weights, is_index};
use crate::format::zarr::Store;
use crate::format_name::{Format, WRITTEN};
use crate::io::Target;

/// The target, and its format unless that is to be the source's.
pub(crate) fn find_target(settings: &Settings) -> Result<(Target, Option<Format>)> {
    let Place::Path(named) = &settings.target else {
        return Ok((Target::Stream, Some(Format::Npy)));
    };
    ensure!(
        !is_index(named),
        Argument,
        "an index is written with its shards: name their folder as the target"
    );
    let mut format =
        settings.format.map_or_else(|| Format::of_extension(named), |it| Ok(Some(it)))?;
    format = format.or_else(|| Store::may_be_in(named).then_some(Format::Zarr));
    let is_sharded = || settings.max_shard_size.is_some() || holds_weights(named);
    format = format.or_else(|| is_sharded().then_some(Format::Checkpoint));
    let is_folder =
        |source: &Place| source.paths().first().is_some_and(|it| it.is_dir() || is_index(it));
    let may_be_folder = format.map_or_else(
        || settings.sources.first().is_some_and(is_folder),
        |it| matches!(it, Format::Zarr | Format::Checkpoint),
    );
    Ok((Target::find(named, may_be_folder)?, format))
}

/// Refuses options that the target has no use for.
pub(super) fn check_options(settings: &Settings, format: Format, target: &Target) -> Result<()> {
    ensure!(!format.is_only_read(), Argument, "{format} is only read: the target may be {WRITTEN}");
    let is_gzipped = format == Format::Nifti && settings.method_of_scan() != Method::None;
    let needs_file =
        matches!(format, Format::Npz | Format::Zarr | Format::Checkpoint) || is_gzipped;
    ensure!(
        !needs_file || target.folder().is_some(),
        Argument,
        "{format} cannot be written to a pipe or a device"
    );
    let zarr_only =
        settings.chunks.is_some() || settings.shards.is_some() || settings.zarr_version.is_some();
    let only = "chunks, shards and a Zarr version are only for Zarr";
    ensure!(format == Format::Zarr || !zarr_only, Argument, "{only}, and the target is {format}");
    ensure!(
        format == Format::Zarr || !settings.makes_pyramid,
        Argument,
        "a pyramid is only for OME-Zarr, and the target is {format}"
    );
    ensure!(
        format == Format::Checkpoint || settings.max_shard_size.is_none(),
        Argument,
        "a size of shards in bytes is only for a checkpoint, which is a folder, and the target is {format}"
    );
    let is_placed = matches!(format, Format::Zarr | Format::Nifti);
    ensure!(
        is_placed || settings.spacings.is_empty(),
        Argument,
        "a spacing is only for OME-Zarr and NIfTI, and the target is {format}"
    );
    // Readers of NIfTI go by the name.
    let is_misnamed = settings.target_ends_with(if is_gzipped { ".nii" } else { ".gz" });
    ensure!(
        format != Format::Nifti || !is_misnamed,
        Argument,
        "a NIfTI file is compressed if, and only if, its name ends in .nii.gz"
    );
    ensure!(
        format != Format::Nifti || settings.order != Some(Order::C),
        Argument,
        "NIfTI has only Fortran order"
    );
    match (format, settings.compression.map(|it| it.0)) {
        (Format::Zarr, _)
        | (_, None | Some(Some(Method::None)))
        | (Format::Npz | Format::Nifti, Some(None | Some(Method::Gzip(_)))) => {}
        (Format::Npz | Format::Nifti, _) => {
            return Err(fault!(Argument, "a .npz or NIfTI file is compressed only with gzip"));
        }
        _ => {
            return Err(fault!(
                Argument,
                "only Zarr, NIfTI and .npz are compressed, and the target is {format}"
            ));
        }
    }
    ensure!(
        format.of_files() != Format::Safetensors || settings.order != Some(Order::Fortran),
        Argument,
        "safetensors has only C order"
    );
    Ok(())
}

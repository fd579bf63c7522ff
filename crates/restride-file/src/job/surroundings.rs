//! Refusing a target inside a Zarr group whose other arrays it would not fit.

use std::path::Path;

use crate::convention::describes_images;
use crate::dataset::{Dataset, group_of, scopes};
use crate::error::{Result, fault};
use crate::format::Opener;
use crate::format::zarr::Store;
use crate::hint::Setting;
use crate::progress::Watch;
use crate::text::{escape, quote};

/// The `dataset` is to be written at `target`.
pub(super) fn check(target: &Path, dataset: &Dataset, temp_dir: &Path) -> Result<()> {
    let folder = target.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let folder = folder.canonicalize().unwrap_or_default();
    let Some(root) = folder.ancestors().take_while(|it| Store::may_be_in(it)).last() else {
        return Ok(());
    };
    let store = Opener::new(temp_dir).open(root, &mut Watch::nobody())?;
    let Some(container) = store.container() else { return Ok(()) };
    let place = folder.join(target.file_name().unwrap_or_default());
    let place = place.strip_prefix(root).unwrap_or(&place).to_string_lossy();
    let is_around = |group: &str| scopes(group_of(&place)).any(|it| it == group);
    let refuse = |cause: String| {
        let error =
            fault!(Format, "the target lies in {}, and {cause}", escape(&root.to_string_lossy()));
        Err(error.hint(Setting::Each, "changes arrays together with their whole group"))
    };
    let is_changed = dataset.written().any(|it| it.is_rearranged || it.is_scaled);
    if is_changed
        && target.exists()
        && container
            .groups()?
            .iter()
            .any(|it| is_around(&it.0) && describes_images(it.1.as_deref()))
    {
        return refuse("would make the OME-Zarr attributes there untrue".to_owned());
    }
    // Items from elsewhere may have been moved just to fit.
    let is_from_here = dataset.path.canonicalize().is_ok_and(|it| it.starts_with(root));
    let mut ours = Vec::from_iter(
        dataset.written().flat_map(|it| &it.dimensions).map(|&it| &dataset.dimensions[it]),
    );
    ours.retain(|it| it.name.is_some());
    let others = if ours.is_empty() { Vec::new() } else { container.names()? };
    for name in others.iter().filter(|&it| *it != place && is_around(group_of(it))) {
        let Some(theirs) = container.outline(name).ok().flatten() else { continue };
        for (dimension, size) in theirs.dimension_names.iter().flatten().zip(theirs.shape) {
            let Some(own) = ours.iter().find(|it| it.final_name() == dimension.as_deref()) else {
                continue;
            };
            let [dimension, name] = [own.final_name().unwrap_or_default(), name].map(quote);
            if own.size != size {
                return refuse(format!(
                    "its {dimension} has size {}, but that of {name} there has {size}",
                    own.size
                ));
            } else if own.is_changed && is_from_here {
                return refuse(format!(
                    "its indices along {dimension} would no longer be those of {name} there"
                ));
            }
        }
    }
    Ok(())
}

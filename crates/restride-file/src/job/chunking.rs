//! Choosing the shapes of a new Zarr array's chunks and shards.

use restride::internal::resolve_axis;

use super::settings::Settings;
use crate::dataset::{Dataset, Variable};
use crate::error::{Error, Result, ensure, fault};
use crate::hint::Setting;
use crate::step::{Axis, PerAxis};
use crate::task::Task;
use crate::text::{some_of, tuple};

/// Large enough that the cost of a file does not show, and small enough to look at one place quickly.
const USUAL_CHUNK_BYTES: usize = 4 << 20;

/// The side of a chunk in a new image, whose viewers fetch a piece of one plane at a time.
const TILE: usize = 1024;

/// The size that is asked for on each axis, if any. It may be far more than the axis has.
type Asked = Vec<Option<usize>>;

/// Whether a list of sizes is for an array of this `rank`. One size stands for every axis.
fn fits(sizes: &[isize], rank: usize) -> bool {
    sizes.len() == rank || sizes.len() == 1
}

/// Refuses sizes that are meant for no array.
pub(super) fn check(settings: &Settings, dataset: &Dataset) -> Result<()> {
    let matched = || dataset.written().filter(|it| it.is_matched);
    for (noun, sizes) in [("chunks", &settings.chunks), ("shards", &settings.shards)] {
        match sizes {
            Some(PerAxis::InOrder(sizes))
                if !matched().any(|it| fits(sizes, it.dimensions.len())) =>
            {
                let widest = matched().map(|it| dataset.shape_of(it)).max_by_key(Vec::len);
                let (sizes, shape) = (tuple(sizes), tuple(&widest.unwrap_or_default()));
                return Err(fault!(Format, "{noun} of {sizes} do not fit shape {shape}"));
            }
            Some(PerAxis::Named(sizes)) => {
                let mut names = Vec::from_iter(
                    matched().flat_map(|it| dataset.final_names(it, false)).flatten(),
                );
                names.sort();
                names.dedup();
                // A dimension that a step has removed needs no size, which is no fault.
                let is_known = |name: &String| {
                    names.contains(name)
                        || dataset.dimensions.iter().any(|it| it.name.as_ref() == Some(name))
                };
                let Some((axis, _)) =
                    sizes.iter().find(|it| matches!(&it.0, Axis::Name(name) if !is_known(name)))
                else {
                    continue;
                };
                return Err(match names.is_empty() {
                    true => fault!(
                        Format,
                        "{noun}: there is no dimension {axis}, since the axes have no names"
                    )
                    .hint(Setting::Dims, "gives them some"),
                    false => fault!(
                        Format,
                        "{noun}: there is no dimension {axis}, only {}",
                        some_of(&names)
                    ),
                });
            }
            _ => {}
        }
    }
    Ok(())
}

/// `None` if the `sizes` are not meant for this variable.
fn asked(
    sizes: Option<&PerAxis<isize>>,
    dataset: &Dataset,
    variable: &Variable,
) -> Result<Option<Asked>> {
    let rank = variable.dimensions.len();
    // An index is read whole, so it is not cut to suit the data.
    let follows_data = dataset.is_index(variable)
        && dataset.written().any(|it| it.is_matched && !it.is_coordinate);
    let sizes = match sizes.filter(|_| variable.is_matched && !follows_data) {
        Some(PerAxis::InOrder(sizes))
            if fits(sizes, rank)
                && !(variable.is_coordinate
                    && sizes.len() > 1
                    && dataset.written().any(|it| it.is_matched && !it.is_coordinate)) =>
        {
            sizes.iter().copied().cycle().take(rank).map(Some).collect()
        }
        Some(&PerAxis::Every(size)) => vec![Some(size); rank],
        Some(PerAxis::Named(named)) => {
            let mut sizes = vec![None; rank];
            for (axis, size) in named {
                for (place, &number) in variable.dimensions.iter().enumerate() {
                    let dimension = &dataset.dimensions[number];
                    let is_it = match axis {
                        Axis::Name(name) => [&dimension.name, &dimension.new_name]
                            .iter()
                            .any(|it| it.as_ref() == Some(name)),
                        Axis::Number(number) => {
                            !variable.is_coordinate
                                && resolve_axis(*number, rank)
                                    .map_err(|it| Error::during("chunks", it))?
                                    == place
                        }
                    };
                    sizes[place] = is_it.then_some(*size).or(sizes[place]);
                }
            }
            if sizes.iter().all(Option::is_none) { return Ok(None) } else { sizes }
        }
        _ => return Ok(None),
    };
    let checked = |size: isize| {
        ensure!(
            size > 0 || size == -1,
            Argument,
            "a chunk's size is positive, or -1 for a whole axis, not {size}"
        );
        Ok(usize::try_from(size).unwrap_or(usize::MAX))
    };
    sizes
        .into_iter()
        .map(|size: Option<isize>| size.map(checked).transpose())
        .collect::<Result<_>>()
        .map(Some)
}

/// The shapes of a variable's chunks, and of any shards.
pub(super) fn cut(
    settings: &Settings,
    dataset: &Dataset,
    variable: &Variable,
) -> Result<(Vec<usize>, Option<Vec<usize>>)> {
    let task = variable.task()?;
    let (chunks, shards) = (
        asked(settings.chunks.as_ref(), dataset, variable)?,
        asked(settings.shards.as_ref(), dataset, variable)?,
    );
    let (source, whole) =
        (&task.sources[0].description, Vec::from_iter(task.shape().iter().map(|&it| it.max(1))));
    let items = |bytes: usize| (bytes / task.item_type.size().max(1)).max(1);
    let (usual, most) = (
        items(USUAL_CHUNK_BYTES.min(settings.memory as usize / 32)),
        items(settings.memory as usize / 16),
    );
    let kept = followed(task, source.chunks(), chunks.is_some() || variable.level.is_some())
        .filter(|_| chunks.is_some() || shards.is_none());
    let count =
        |sizes: &[usize]| sizes.iter().fold(1_usize, |items, &size| items.saturating_mul(size));
    let is_new_image = variable.is_level(|it| it.is_new);
    let tile = |axis: usize| if axis + 2 < whole.len() { 1 } else { TILE };
    let kept = if is_new_image { Some((0..whole.len()).map(tile).collect()) } else { kept };
    if let (None, None, Some(kept), false) = (&chunks, &shards, &kept, is_new_image) {
        return Ok(match followed(task, source.shards(), variable.level.is_some()) {
            Some(shards) => (kept.clone(), Some(shards)),
            // netCDF gives an array that may grow huge chunks, however small it is.
            None if variable.notes.version.is_none() && count(kept) > usual => {
                (kept.iter().zip(&whole).map(|(&chunk, &size)| chunk.min(size)).collect(), None)
            }
            None => (cropped(task, kept), None),
        });
    }
    let chunks = chunks.unwrap_or(vec![None; whole.len()]);
    let shard =
        |axis: usize| shards.as_ref().and_then(|it| it[axis]).filter(|&it| it < whole[axis]);
    let size = |axis: usize| {
        chunks[axis]
            .or(shard(axis))
            .or(kept.as_ref().map(|it| it[axis]))
            .unwrap_or(usize::MAX)
            .min(whole[axis])
    };
    let mut sizes = Vec::from_iter((0..whole.len()).map(size));
    // The sizes that are left open give way, until the chunk is a box that is about as long on each.
    let limit = if kept.is_some() && count(&sizes) <= most { most } else { usual };
    while count(&sizes) > limit {
        let open = (0..sizes.len()).rev().filter(|&axis| chunks[axis].is_none() && sizes[axis] > 1);
        let Some(longest) = open.max_by_key(|&axis| sizes[axis]) else { break };
        let size = sizes[longest];
        sizes[longest] = match shard(longest) {
            Some(_) => {
                (2..=size.isqrt()).find(|&it| size.is_multiple_of(it)).map_or(1, |it| size / it)
            }
            None => size.div_ceil(2),
        };
    }
    let shards = shards.as_ref().map(|asked| {
        let size = |axis: usize| match asked[axis] {
            None => sizes[axis],
            Some(size)
                if size < whole[axis]
                    || size.is_multiple_of(sizes[axis]) && size - sizes[axis] < whole[axis] =>
            {
                size
            }
            Some(_) => whole[axis].next_multiple_of(sizes[axis]),
        };
        (0..whole.len()).map(size).collect()
    });
    Ok((sizes, shards))
}

/// The source's `sizes` on the axes of the result. All its axes must remain, unless it `may_lose` some.
fn followed(task: &Task, sizes: Option<&[usize]>, may_lose: bool) -> Option<Vec<usize>> {
    let sizes = sizes
        .filter(|sizes| may_lose || (0..sizes.len()).all(|it| task.axes.contains(&Some(it))))?;
    Some(task.axes.iter().map(|axis| axis.map_or(1, |axis| sizes[axis])).collect())
}

/// The source's `chunks`, cut down on each axis that has shrunk. One that is to grow may keep room.
fn cropped(task: &Task, chunks: &[usize]) -> Vec<usize> {
    let old = task.sources[0].description.shape();
    let size = |((&chunk, &size), axis): ((&usize, &usize), &Option<usize>)| match axis {
        Some(axis) if size < old[*axis] => chunk.min(size.max(1)),
        _ => chunk,
    };
    chunks.iter().zip(task.shape()).zip(&task.axes).map(size).collect()
}

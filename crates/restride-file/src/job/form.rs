//! Laying out a target: how it holds its arrays, and in which order.

use std::cmp::Reverse;

use restride::Order;

use super::checkpoint::{NewCheckpoint, Sharding};
use super::output::Output;
use super::settings::{Place, Settings};
use super::sharding;
use super::store::NewStore;
use crate::codec::Method;
use crate::convention::checkpoint::Ties;
use crate::dataset::{Dataset, Fate, Variable};
use crate::description::Description;
use crate::error::{Error, Result, fault};
use crate::format::{NO_NAME, Opened, nifti, npy, npz, safetensors};
use crate::format_name::Format;
use crate::hint::Setting;
use crate::item_type::Scalar;
use crate::task::Task;
use crate::text::some_of;

/// How the target holds its arrays.
pub(super) enum Form {
    /// End to end, after this header.
    Flat(Vec<u8>),
    /// The same, in a gzip file.
    Gzip(Vec<u8>, Method),
    Npz(Method),
    Zarr(NewStore),
    Checkpoint(NewCheckpoint),
    Foreign,
}

/// For any target but Zarr: its arrays in the order in which they are written, and what each will be.
pub(super) fn lay_out(
    settings: &Settings,
    format: Format,
    dataset: Dataset,
    source: &Opened,
) -> Result<(Form, Vec<Output>, Vec<Description>)> {
    let Dataset { mut variables, mut groups, .. } = dataset;
    let (is_checkpoint, format) = (format == Format::Checkpoint, format.of_files());
    let ties = Ties::new(&variables, &settings.renames);
    variables.retain(|it| it.fate == Fate::Written);
    let is_several = variables.len() > 1;
    if is_several && !format.holds_several() {
        let names = some_of(&Vec::from_iter(variables.iter().map(|it| it.given_name())));
        return Err(fault!(Format, "{format} holds one array, but there are {names}")
            .hint(Setting::Array, "takes one")
            .hint_with(Setting::To, "zarr", "holds them all, as do npz and safetensors"));
    }
    for variable in &mut variables {
        let is_intact = format == Format::Safetensors && !variable.is_changed;
        if let Some(verbatim) = variable.notes.verbatim.as_ref().filter(|_| is_intact) {
            variable.task = Task::new(verbatim.bytes()?);
        }
        let error = variable.task.as_ref().err().cloned();
        error
            .map_or(Ok(()), |it| Err(if is_several { variable.advise_dropping(it) } else { it }))?;
        if let Some(scalar) = variable
            .scalar()
            .filter(|it| it.big_endian && matches!(format, Format::Safetensors | Format::Nifti))
        {
            variable.swap_bytes(&Scalar { big_endian: false, ..scalar }.into())?;
        }
    }
    let describe = |variable: &Variable| {
        let task = variable.task()?;
        let order = match format == Format::Npz && !variable.is_matched {
            true => task.sources[0].description.order(),
            false if format == Format::Nifti => Order::Fortran,
            false => settings.order.unwrap_or(Order::C),
        };
        let own = Some(variable.final_name()).filter(|name| !name.is_empty());
        let name = own.or(settings.array.as_deref()).unwrap_or(NO_NAME);
        let verbatim = variable.notes.verbatim.as_ref().map(|it| Ok(it.description.clone()));
        let mut result = verbatim.unwrap_or_else(|| task.describe(format, order))?;
        result.name = format.holds_several().then(|| name.to_owned());
        Ok(result)
    };
    let mut results = variables.iter().map(describe).collect::<Result<Vec<_>>>()?;
    let old = source.checkpoint.as_deref();
    let mut homes = match (settings.max_shard_size, old.filter(|_| is_checkpoint)) {
        (Some(most), _) => sharding::by_size(results.iter().map(Description::data_bytes), most),
        (None, Some(old)) => sharding::as_before(&variables, old),
        (None, None) => vec![0; variables.len()],
    };
    if format == Format::Safetensors {
        let mut all = Vec::from_iter(homes.into_iter().zip(results.into_iter().zip(variables)));
        all.sort_by_key(|(home, (result, _))| (*home, Reverse(result.item_type().size())));
        (homes, (results, variables)) = all.into_iter().unzip();
    }
    let attributes = variables.first_mut().and_then(|it| it.notes.attributes.take());
    let outputs = variables.into_iter().map(Output::new).collect::<Result<_>>()?;
    let npy_header = |result: &mut Description| {
        npy::check_item_type(result.item_type())?;
        let header = npy::header(result.item_type(), result.shape(), result.order())?;
        result.offset = header.len() as u64;
        Ok::<_, Error>(header)
    };
    let form = match (format, &settings.target) {
        (_, Place::Foreign(foreign)) => {
            foreign.check_takes(&results[0])?;
            Form::Foreign
        }
        (Format::Npy, _) => Form::Flat(npy_header(&mut results[0])?),
        (Format::Nifti, _) => {
            let header = nifti::header(&results[0], attributes.as_deref())?;
            results[0].offset = header.len() as u64;
            match settings.method_of_scan() {
                Method::None => Form::Flat(header),
                method => {
                    results[0].codecs.push("gzip".to_owned());
                    Form::Gzip(header, method)
                }
            }
        }
        (Format::Npz, _) => {
            let method =
                settings.compression.map_or(Method::None, |it| it.0.unwrap_or(Method::GZIP));
            for result in &mut results {
                npz::check_name(result.name().unwrap_or_default())?;
                npy_header(result)?;
                result.codecs.extend((method != Method::None).then(|| "deflate".to_owned()));
            }
            Form::Npz(method)
        }
        (Format::Safetensors, _) => {
            let root = match (groups.remove(""), source.container()) {
                (Some(root), _) => root.attributes,
                (None, Some(container)) if source.format.of_files() == format => {
                    container.groups()?.pop().and_then(|root| root.1)
                }
                (None, _) => None,
            };
            if is_checkpoint {
                let is_kept = settings.max_shard_size.is_none();
                let (sharding, metadata) = (Sharding { homes: &homes, is_kept }, root.as_deref());
                Form::Checkpoint(NewCheckpoint::new(
                    &mut results,
                    sharding,
                    (metadata, &ties),
                    old,
                )?)
            } else {
                let metadata = ties.follow(root.as_deref())?;
                Form::Flat(safetensors::header(&mut results, metadata.as_deref())?)
            }
        }
        _ => Form::Flat(Vec::new()),
    };
    Ok((form, outputs, results))
}

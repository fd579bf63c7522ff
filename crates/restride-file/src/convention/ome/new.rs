//! Making an image of one array.

use std::collections::HashMap;

use super::image::{Kind, kind_by_name};
use crate::convention::attributes::{Attributes, Edits, list, number};
use crate::convention::nifti;
use crate::dataset::{Dataset, Fate, IndexMap, Level, Planning, base_name};
use crate::error::{Result, fault};
use crate::format::CHANNEL_COLOURS;
use crate::hint::Setting;
use crate::json;
use crate::text::{quote, some_of};

/// Colours that tell channels apart on a dark ground.
const COLOURS: [&str; 6] = ["00FF00", "FF00FF", "00FFFF", "FF0000", "FFFF00", "0000FF"];

/// The colour that is `stated` for each label, or else one that no such channel has.
fn colours<'a>(labels: &[String], stated: &'a str) -> Vec<&'a str> {
    let mut by_label = HashMap::new();
    for (label, colour) in stated.lines().filter_map(|line| line.rsplit_once(": ")) {
        let is_colour = colour.len() == 6 && colour.bytes().all(|it| it.is_ascii_hexdigit());
        // A label that several channels share says nothing of any.
        by_label.entry(label).and_modify(|it| *it = None).or_insert(is_colour.then_some(colour));
    }
    let known = Vec::from_iter(labels.iter().map(|it| by_label.get(&**it).copied().flatten()));
    let free = Vec::from_iter(COLOURS.into_iter().filter(|&it| !known.contains(&Some(it))));
    let mut free = free.into_iter().filter(|_| labels.len() > 1).cycle();
    known.into_iter().map(|it| it.or_else(|| free.next()).unwrap_or("FFFFFF")).collect()
}

/// Has the dataset's one array be level `0` of an image, whose attributes take over its coordinates.
pub(in crate::convention) fn make_image(
    dataset: &mut Dataset,
    planning: &mut Planning<'_, '_>,
) -> Result<()> {
    let data = Vec::from_iter((0..dataset.variables.len()).filter(|&it| {
        dataset.variables[it].fate == Fate::Written && !dataset.variables[it].is_coordinate
    }));
    let &[nth] = &data[..] else {
        let names = some_of(&Vec::from_iter(data.iter().map(|&it| &dataset.variables[it].name)));
        return Err(fault!(Format, "an OME-Zarr image has one array, but there are {names}")
            .hint(Setting::Array, "takes one"));
    };
    let dimensions = dataset.variables[nth].dimensions.clone();
    for (&it, usual) in dimensions.iter().zip(["y", "x"]).filter(|_| dimensions.len() == 2) {
        dataset.dimensions[it].name.get_or_insert(usual.to_owned());
    }
    // The pages of a plain TIFF file may be depths, times or channels.
    if dimensions
        .iter()
        .any(|&it| dataset.dimensions[it].final_name().is_none_or(|it| it == "page"))
    {
        let error = fault!(Format, "OME-Zarr needs a name for each axis, such as t, c, z, y and x");
        return Err(error.hint(Setting::Dims, "names those of the source"));
    }
    dataset.sort_axes(nth, |dataset, it| {
        kind_by_name(dataset.dimensions[it].final_name().unwrap_or_default())
    })?;
    let dimensions = dataset.variables[nth].dimensions.clone();
    let (mut labels, mut stated_colours) = (None, None);
    for number in (0..dataset.variables.len()).filter(|&it| it != nth) {
        let coordinate = &dataset.variables[number];
        let is_ours =
            dataset.is_index(coordinate) && dimensions.contains(&coordinate.dimensions[0]);
        let is_channel = kind_by_name(base_name(coordinate.final_name())).0 == Kind::Channel;
        if coordinate.fate == Fate::Dropped {
            continue;
        } else if is_ours && is_channel {
            labels = Some(coordinate.texts(planning)?);
            let attributes = coordinate.notes.attributes.as_deref();
            stated_colours = Attributes::read(attributes, &[CHANNEL_COLOURS]).text(CHANNEL_COLOURS);
        } else if is_ours {
            dataset.measure(number, "OME-Zarr", planning)?;
        } else if dataset.variables[number].fate == Fate::Written
            && !dataset.variables[number].dimensions.is_empty()
        {
            let error = fault!(
                Format,
                "OME-Zarr has no place for the coordinate {}",
                quote(&dataset.variables[number].name)
            );
            return Err(dataset.variables[number].advise_dropping(error));
        }
        // A single value, such as a projection, stays beside the image.
        if is_ours {
            dataset.variables[number].fate = Fate::Consulted;
        }
    }
    let (mut axes, mut origins, mut steps) = (Vec::new(), Vec::new(), Vec::new());
    for &it in &dimensions {
        let grid = dataset.dimensions[it]
            .grid()
            .or_else(|| Some((0.0, nifti::spacing(dataset, &dataset.variables[nth], it)?)));
        let name = dataset.dimensions[it].final_name().unwrap_or_default();
        kind_by_name(name).0.check_spacing(&dataset.dimensions[it])?;
        let kind = ["time", "channel", "space"][kind_by_name(name).0 as usize];
        let unit = grid.as_ref().and_then(|it| it.1.unit.as_deref());
        let unit =
            unit.map_or(String::new(), |unit| format!(r#", "unit": {}"#, json::string(unit)));
        axes.push(format!(r#"{{"name": {}, "type": "{kind}"{unit}}}"#, json::string(name)));
        origins.push(number(grid.as_ref().map_or(0.0, |it| it.0), false));
        steps.push(number(grid.as_ref().map_or(1.0, |it| it.1.step), false));
    }
    nifti::write(dataset)?;
    for &it in &dimensions {
        (dataset.dimensions[it].map, dataset.dimensions[it].spacing) = (Some(IndexMap::SAME), None);
    }
    let [scale, shift] = [("scale", steps), ("translation", origins)]
        .map(|(kind, all)| format!(r#"{{"type": "{kind}", "{kind}": {}}}"#, list(all)));
    let level = format!(r#"{{"path": "0", "coordinateTransformations": [{scale}, {shift}]}}"#);
    let mut edits = Edits::default();
    edits.set(
        "multiscales",
        Some(format!(r#"[{{"axes": {}, "datasets": [{level}], "version": "0.4"}}]"#, list(axes))),
    );
    let variable = &mut dataset.variables[nth];
    if let Some(labels) = labels {
        let (least, most) =
            variable.scalar().filter(|it| "iu".contains(it.kind)).map_or((0.0, 1.0), |it| {
                let count = 256_f64.powi(it.size as i32);
                if it.kind == 'u' { (0.0, count - 1.0) } else { (-count / 2.0, count / 2.0 - 1.0) }
            });
        let [least, most] = [least, most].map(|it| number(it, false));
        let window =
            format!(r#"{{"min": {least}, "max": {most}, "start": {least}, "end": {most}}}"#);
        let colours = colours(&labels, stated_colours.as_deref().unwrap_or_default());
        let channel = |(label, colour): (&String, &str)| {
            format!(
                r#"{{"label": {}, "color": "{colour}", "window": {window}}}"#,
                json::string(label)
            )
        };
        edits.set(
            "omero",
            Some(format!(r#"{{"channels": {}}}"#, list(labels.iter().zip(colours).map(channel)))),
        );
    }
    let is_categorical = variable.is_level(|it| it.is_categorical)
        || !variable.meaning.codes.is_empty()
        || variable.notes.is_categorical;
    variable.level =
        Some(Level { axes: dimensions, is_categorical, is_new: true, ..Level::default() }.into());
    (variable.new_name, variable.is_matched, variable.meaning.position) =
        (Some("0".to_owned()), true, None);
    dataset.groups.retain(|name, _| name.is_empty());
    edits.apply(&mut dataset.groups.entry(String::new()).or_default().attributes);
    Ok(())
}

//! A scan's position in space, and the rest of its NIfTI header, as the attributes `affine` and `nifti`.

use super::attributes::{Attributes, Edits, edited, list, number};
use crate::dataset::{Dataset, Fate, Planning, Position, Spacing, Variable};
use crate::error::{Result, ensure, fault};
use crate::hint::Setting;
use crate::json::{self, Json};
use crate::text::quote;

/// Also the name by which the position is dropped.
pub(crate) const AFFINE: &str = "affine";
const HEADER: &str = "nifti";
const KEYS: [&str; 2] = [AFFINE, HEADER];
/// The codes of `xyzt_units`.
const UNITS: [(&str, f64); 6] = [
    ("meter", 1.0),
    ("millimeter", 2.0),
    ("micrometer", 3.0),
    ("second", 8.0),
    ("millisecond", 16.0),
    ("microsecond", 24.0),
];

type Matrix = [[f64; 4]; 3];

fn real(value: Option<Json<'_>>) -> Option<f64> {
    value?.text().parse().ok()
}

fn matrix(rows: Json<'_>) -> Option<Matrix> {
    let row = |row: Json<'_>| {
        row.items().ok()?.map(|it| real(Some(it))).collect::<Option<Vec<_>>>()?.try_into().ok()
    };
    rows.items().ok()?.take(3).map(row).collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn text(matrix: &Matrix) -> String {
    list(
        matrix
            .iter()
            .chain(&[[0.0, 0.0, 0.0, 1.0]])
            .map(|row| list(row.map(|it| number(it, false)))),
    )
}

fn unit_code(unit: &str, is_time: bool) -> Result<f64> {
    let units = &UNITS[3 * usize::from(is_time)..][..3];
    let known = Vec::from_iter(units.iter().map(|it| it.0)).join(", ");
    let unknown =
        || fault!(Format, "along this axis NIfTI has the units {known}, and not {}", quote(unit));
    units.iter().find(|it| it.0 == unit).map(|it| it.1).ok_or_else(unknown)
}

/// How far apart the indices of one of a scan's dimensions now lie.
pub(super) fn spacing(dataset: &Dataset, scan: &Variable, dimension: usize) -> Option<Spacing> {
    let (position, map) = (scan.meaning.position.as_ref()?, dataset.dimensions[dimension].map?);
    let header = Attributes::read(scan.notes.attributes.as_deref(), &KEYS).get(HEADER)?;
    let units = real(header.get("xyzt_units")).unwrap_or(0.0) as u8;
    let (step, code) = match position.axes.iter().position(|&it| it == dimension) {
        Some(column) => {
            (position.forms[0].iter().map(|row| row[column].powi(2)).sum::<f64>().sqrt(), units & 7)
        }
        None => {
            (position.steps.first().filter(|it| it.0 == dimension && it.1 > 0.0)?.1, units & 56)
        }
    };
    let unit = UNITS.iter().find(|it| it.1 == f64::from(code)).map(|it| it.0);
    Some(Spacing::new(step * map.step.abs(), unit))
}

/// Says whether any variable has a position. It is left out if it `is_dropped`.
pub(super) fn read(dataset: &mut Dataset, is_dropped: bool) -> bool {
    let mut has_any = false;
    for nth in 0..dataset.variables.len() {
        let variable = &dataset.variables[nth];
        let attributes = Attributes::read(variable.notes.attributes.as_deref(), &KEYS);
        let Some((affine, header)) =
            attributes.get(AFFINE).and_then(matrix).zip(attributes.get(HEADER))
        else {
            continue;
        };
        let forms =
            Vec::from_iter([affine].into_iter().chain(header.get("qform").and_then(matrix)));
        let names =
            Vec::from_iter(header.get("axes").into_iter().flat_map(Json::items).flatten().take(7));
        // The axes of a NIfTI file are its first, whatever `--dims` calls them.
        let is_by_place = variable.notes.version.is_none();
        let find = |axis: usize| match is_by_place {
            true => variable.dimensions.get(axis).copied(),
            false => variable.dimensions.iter().copied().find(|&it| {
                dataset.dimensions[it]
                    .name
                    .as_ref()
                    .zip(names.get(axis))
                    .is_some_and(|(own, name)| name.is_string(own))
            }),
        };
        let (space, others) = ([0, 1, 2].map(find), Vec::from_iter((3..7).map(find)));
        let steps = header
            .get("pixdim")
            .into_iter()
            .flat_map(Json::items)
            .flatten()
            .map(|it| real(Some(it)));
        let steps =
            Vec::from_iter(others.into_iter().zip(steps).filter_map(|(it, step)| it.zip(step)));
        let axes = space.map(|it| it.unwrap_or_else(|| dataset.add_dimension(1)));
        let (variable, mut edits) = (&mut dataset.variables[nth], Edits::default());
        match is_dropped {
            true => KEYS.iter().for_each(|key| edits.set(key, None)),
            false => variable.meaning.position = Some(Position { forms, axes, steps }.into()),
        }
        variable.has_new_attributes |= edits.apply(&mut variable.notes.attributes);
        has_any = true;
    }
    has_any
}

/// Readies the one written variable for a NIfTI file, whose first three axes are those in space.
pub(super) fn prepare(dataset: &mut Dataset, planning: &mut Planning<'_, '_>) -> Result<()> {
    let Some(nth) = dataset.variables.iter().position(|it| it.fate == Fate::Written) else {
        return Ok(());
    };
    let position = dataset.variables[nth].meaning.position.clone();
    // Space, time, the scan's other axes, and then new ones.
    let rank = |dataset: &Dataset, it: usize| {
        let name = dataset.dimensions[it].final_name();
        let named = ["x", "y", "z", "t"].iter().position(|&usual| name == Some(usual));
        match position.as_deref() {
            Some(own) if own.axes.contains(&it) => named.unwrap_or(0).min(2),
            Some(own) if own.steps.iter().any(|step| step.0 == it) => named.unwrap_or(4).max(3),
            _ => named.unwrap_or(5),
        }
    };
    dataset.sort_axes(nth, rank)?;
    // What follows a plane must not be taken for its depth.
    let dimensions = &dataset.variables[nth].dimensions;
    let ranks = Vec::from_iter(dimensions.iter().map(|&it| rank(dataset, it)));
    if let [0..3, 0..3, 3..=5, ..] = ranks[..] {
        dataset.insert_axes(nth, &[2])?;
    }
    let variable = &dataset.variables[nth];
    let Some(axes) = position.map(|it| it.axes) else { return place_anew(dataset, nth, planning) };
    // A new axis of one item may stand in for one that is gone.
    let gone = axes.iter().filter(|it| !variable.dimensions.contains(it)).count();
    let strays = Vec::from_iter(variable.dimensions.iter().take(3).filter(|it| !axes.contains(it)));
    if strays.len() > gone
        || strays.iter().any(|&&it| {
            dataset.dimensions[it].size > 1 && dataset.dimensions[it].name.as_deref() != Some("z")
        })
    {
        let error = fault!(Format, "the first three axes of a NIfTI file must be those in space");
        return Err(error.hint(Setting::Slice, "keeps an axis if it is given a range, as in z=5:6"));
    }
    Ok(())
}

/// Gives an array that has no position one from the spacing of its axes.
fn place_anew(dataset: &mut Dataset, nth: usize, planning: &mut Planning<'_, '_>) -> Result<()> {
    let dimensions = dataset.variables[nth].dimensions.clone();
    for index in Vec::from_iter(dimensions.iter().flat_map(|&it| dataset.indexes(it))) {
        // As in any file with no attributes, the names of channels are left behind.
        let is_text = dataset.variables[index].scalar().is_some_and(|it| "SU".contains(it.kind));
        if dataset.variables[index].fate != Fate::Dropped && !is_text {
            dataset.measure(index, "NIfTI", planning)?;
        }
    }
    let (mut affine, mut steps, mut units) = ([[0.0; 4]; 3], Vec::new(), [None; 2]);
    for axis in 0..dimensions.len().max(3) {
        let grid = dimensions.get(axis).and_then(|&it| dataset.dimensions[it].grid());
        let (origin, step) = grid.as_ref().map_or((0.0, 1.0), |it| (it.0, it.1.step));
        if let Some(unit) = grid.as_ref().and_then(|it| it.1.unit.as_deref()).filter(|_| axis < 4) {
            let code = unit_code(unit, axis == 3)?;
            ensure!(
                *units[axis / 3].get_or_insert(code) == code,
                Format,
                "NIfTI has one unit for all of space"
            );
        }
        match affine.get_mut(axis) {
            Some(row) => (row[axis], row[3]) = (step, origin),
            None => steps.push(number(step, false)),
        }
    }
    let (mut edits, units) = (Edits::default(), units.into_iter().flatten().sum::<f64>());
    edits.set(AFFINE, Some(text(&affine)));
    edits.set(
        HEADER,
        Some(format!(
            r#"{{"sform_code": 2, "xyzt_units": {}, "pixdim": {}}}"#,
            number(units, true),
            list(steps)
        )),
    );
    edits.apply(&mut dataset.variables[nth].notes.attributes);
    Ok(())
}

pub(super) fn write(dataset: &mut Dataset) -> Result<()> {
    for nth in 0..dataset.variables.len() {
        let variable = &dataset.variables[nth];
        let is_renamed =
            variable.dimensions.iter().any(|&it| dataset.dimensions[it].new_name.is_some());
        let is_stale = variable.is_changed || is_renamed || variable.notes.version.is_none();
        if let Some(position) = variable
            .meaning
            .position
            .as_ref()
            .filter(|_| variable.fate == Fate::Written && is_stale)
        {
            let edits =
                rewritten(dataset, variable, position).map_err(|error| variable.blame(error))?;
            let variable = &mut dataset.variables[nth];
            variable.has_new_attributes |= edits.apply(&mut variable.notes.attributes);
        }
    }
    Ok(())
}

fn rewritten(dataset: &Dataset, variable: &Variable, position: &Position) -> Result<Edits> {
    let old = Attributes::read(variable.notes.attributes.as_deref(), &KEYS).get(HEADER);
    let field = |key: &str| real(old.and_then(|it| it.get(key))).unwrap_or(0.0);
    let lost = |cause: &str| {
        fault!(Format, "{cause}").hint_with(
            Setting::Drop,
            AFFINE,
            "leaves the position and the header out",
        )
    };
    if variable.is_rearranged && (3000.0..3100.0).contains(&field("intent_code")) {
        return Err(lost(
            "the extension of a CIFTI file describes its axes, and would no longer fit them",
        ));
    }
    // The columns come in the order of the axes. One that is gone takes a place that is left.
    let place = |it: usize| variable.dimensions.iter().position(|&own| own == it);
    let (mut kept, gone): (Vec<_>, Vec<_>) =
        (0..3).partition(|&it| place(position.axes[it]).is_some());
    kept.sort_by_key(|&it| place(position.axes[it]));
    let is_in_front = kept.iter().all(|&it| place(position.axes[it]) < Some(3));
    let mut columns = kept.clone();
    for column in gone {
        let is_free = |&slot: &usize| {
            is_in_front
                && columns.get(slot).is_some_and(|&it| place(position.axes[it]) > Some(slot))
        };
        columns.insert((0..3).find(is_free).unwrap_or(columns.len()), column);
    }
    let placed = |form: &Matrix| {
        let form = dataset.placed(form, position.axes).ok_or_else(|| {
            lost("the voxels would no longer lie evenly in space, as the affine says they do")
        })?;
        Result::<_>::Ok(text(
            &form.map(|row| [row[columns[0]], row[columns[1]], row[columns[2]], row[3]]),
        ))
    };
    let (mut header, mut edits) = (Edits::default(), Edits::default());
    edits.set(AFFINE, Some(placed(&position.forms[0])?));
    header.set("qform", position.forms.get(1).map(placed).transpose()?);
    // With neither form, readers centre whatever they get.
    if variable.is_rearranged && field("qform_code") + field("sform_code") == 0.0 {
        header.set("sform_code", Some("2".to_owned()));
    }
    let is_in_space =
        |axis: usize, it: &usize| position.axes.contains(it) || is_in_front && axis < 3;
    let is_spaced = |(axis, it): (usize, &usize)| {
        is_in_space(axis, it) && dataset.dimensions[*it].spacing.is_some()
    };
    if variable.dimensions.iter().enumerate().any(is_spaced) {
        return Err(lost("the scan has a spacing of its own, in its affine"));
    }
    let others = Vec::from_iter(
        variable
            .dimensions
            .iter()
            .enumerate()
            .filter(|it| !is_in_space(it.0, it.1))
            .map(|it| *it.1),
    );
    let names = dataset.final_names(variable, false);
    let name = |it: usize| {
        place(it).and_then(|axis| names[axis].as_deref()).map_or("null".to_owned(), json::string)
    };
    header.set(
        "axes",
        Some(list(
            columns.iter().map(|&it| position.axes[it]).chain(others.iter().copied()).map(name),
        )),
    );
    // A step of 0 is one that is not known.
    let map = |it: usize| dataset.dimensions[it].map.filter(|map| map.step > 0.0);
    let given = |it: usize| dataset.dimensions[it].spacing.as_ref();
    let old_step = |it: usize| {
        let own = position.steps.iter().find(|step| step.0 == it).map_or(1.0, |step| step.1);
        given(it).map_or(own, |it| it.step)
    };
    let (space, mut toffset) = (field("xyzt_units") % 8.0, field("toffset"));
    if let Some(unit) = others.first().and_then(|&it| given(it)?.unit.as_deref()) {
        let (old, new) = (field("xyzt_units") - space, unit_code(unit, true)?);
        header.set("xyzt_units", Some(number(space + new, true)));
        // Each code is of a unit a thousandth of the one before.
        let ratio =
            if (8.0..=24.0).contains(&old) { 1000_f64.powf((new - old) / 8.0) } else { 1.0 };
        header.set("slice_duration", Some(number(field("slice_duration") * ratio, false)));
        toffset *= ratio;
    }
    header.set(
        "pixdim",
        Some(list(
            others
                .iter()
                .map(|&it| number(map(it).map_or(0.0, |map| old_step(it) * map.step), false)),
        )),
    );
    toffset += position
        .steps
        .first()
        .and_then(|it| Some(map(it.0)?.origin * old_step(it.0)))
        .unwrap_or(0.0);
    header.set("toffset", Some(number(toffset, false)));
    // The axes of frequency, phase and slices, in two bits each.
    let roles = [0, 2, 4].map(|shift| (field("dim_info") as usize >> shift & 3).checked_sub(1));
    let moved =
        roles.map(|role| columns.iter().position(|&it| Some(it) == role).map_or(0, |it| it + 1));
    header.set("dim_info", Some((moved[0] | moved[1] << 2 | moved[2] << 4).to_string()));
    if dataset.dimensions[position.axes[roles[2].unwrap_or(2)]].is_changed {
        ["slice_code", "slice_start", "slice_end"].iter().for_each(|key| header.set(key, None));
    }
    if variable.is_scaled {
        ["cal_min", "cal_max"].iter().for_each(|key| header.set(key, None));
    }
    edits.set(HEADER, edited(old, header));
    Ok(edits)
}

//! Rewriting the attributes of each image for its levels as they now are.

use std::collections::HashMap;

use super::image::{
    Grid, KEYS, Kind, Multiscale, TRANSFORMS, WRAPPER, attribute, channels_of, describes_images,
    images, items, kind_by_name, multiscales,
};
use crate::convention::attributes::{Attributes, Edits, edited, list, number};
use crate::dataset::{Dataset, Fate, Planning, Variable, base_name, group_of, scopes, within};
use crate::error::{Error, Result, ensure, fault};
use crate::hint::Setting;
use crate::json::{self, Json};
use crate::text::{quote, some_of};

/// The group in which bioformats2raw describes every image again, in XML.
const SECOND_DESCRIPTION: &str = "OME";

/// Gives the shape of a variable's chunks, where coarser levels are to be made until one fits a chunk.
pub(crate) type Pyramid<'a> = Option<&'a dyn Fn(&Dataset, &Variable) -> Result<Vec<usize>>>;

fn untrue(variable: &Variable, what: &str) -> Error {
    let error = fault!(Format, "{what} would make the OME-Zarr attributes around it untrue");
    variable.blame(error).hint(
        Setting::Array,
        "takes it out, and a target named `.ome.zarr` makes a new image of it",
    )
}

pub(in crate::convention) fn write(
    dataset: &mut Dataset,
    version: u8,
    pyramid: Pyramid<'_>,
    planning: &mut Planning<'_, '_>,
) -> Result<()> {
    drop_levels_together(dataset);
    check_others(dataset, version)?;
    // A label has as many levels as its image.
    let mut depths = HashMap::new();
    for group in images(dataset) {
        let attributes = dataset.groups[&group].attributes.clone();
        let find = |name: &str| {
            dataset
                .variables
                .iter()
                .position(|it| it.is_level(|it| it.is_new))
                .or(dataset.number(name))
        };
        let all = multiscales(attributes.as_deref(), &group, &find).unwrap_or_default();
        let levels =
            || all.iter().flat_map(|it| &it.levels).map(|it| &dataset.variables[it.variable]);
        if dataset.groups[&group].is_dropped {
            continue;
        } else if all.is_empty() || levels().any(|it| it.level.is_none()) {
            let cause =
                "a pyramid needs the attributes of OME-Zarr 0.4 or 0.5, and this image has others";
            ensure!(pyramid.is_none(), Format, "{cause}");
            continue;
        }
        let is_stale = |it: &Variable| {
            let is_touched = |&it: &usize| {
                dataset.dimensions[it].new_name.is_some()
                    || dataset.dimensions[it].spacing.is_some()
            };
            it.is_rearranged
                || it.is_scaled
                || it.fate != Fate::Written
                || it.new_name.is_some()
                || it.dimensions.iter().any(is_touched)
        };
        if pyramid.is_none() && !levels().any(is_stale) {
            continue;
        }
        ensure!(
            pyramid.is_none() || all.len() == 1,
            Format,
            "a pyramid needs an image with one entry in `multiscales`"
        );
        let (mut image, mut texts) =
            (Image { dataset, group: &group, attributes: attributes.as_deref() }, Vec::new());
        for multiscale in &all {
            let depth = scopes(&group).find_map(|it| depths.get(it).copied());
            let (text, depth) = image.rewritten(multiscale, pyramid, depth)?;
            depths.insert(group.clone(), depth);
            texts.push(text);
        }
        let mut edits = Edits::default();
        edits.set("multiscales", Some(list(texts)));
        edits.set("omero", image.rendering(&all[0], planning)?);
        edit(&mut dataset.groups.get_mut(&group).expect("it is an image").attributes, edits);
    }
    relist_labels(dataset);
    if dataset.groups.values().any(|it| describes_images(it.attributes.as_deref())) {
        dataset.groups.values_mut().for_each(|group| set_version(&mut group.attributes, version));
    }
    Ok(())
}

/// An image and its labels must have the same number of levels, so one that is dropped goes in all.
fn drop_levels_together(dataset: &mut Dataset) {
    let mut families = HashMap::<_, Vec<Vec<usize>>>::new();
    for group in images(dataset).into_iter().filter(|it| !dataset.groups[it].is_dropped) {
        let all = multiscales(dataset.groups[&group].attributes.as_deref(), &group, &|it| {
            dataset.number(it)
        });
        let Some(first) = all.as_ref().and_then(|all| all.first()) else { continue };
        let is_label = base_name(group_of(&group)) == "labels";
        let image = if is_label { group_of(group_of(&group)) } else { &group };
        let levels = Vec::from_iter(first.levels.iter().map(|it| it.variable));
        families.entry((image.to_owned(), levels.len())).or_default().push(levels);
    }
    for ((_, depth), family) in families {
        for nth in 0..depth {
            if family.iter().any(|it| dataset.variables[it[nth]].fate == Fate::Dropped) {
                family.iter().for_each(|it| dataset.variables[it[nth]].fate = Fate::Dropped);
            }
        }
    }
}

/// Changes attributes of the convention, in either version.
fn edit(attributes: &mut Option<String>, edits: Edits) {
    let mut outer = Edits::default();
    match Attributes::read(attributes.as_deref(), &[WRAPPER]).get(WRAPPER) {
        Some(inner) => outer.set(WRAPPER, edited(Some(inner), edits)),
        None => outer = edits,
    }
    outer.apply(attributes);
}

/// Refuses changes to what the attributes describe in ways that are not rewritten.
fn check_others(dataset: &Dataset, version: u8) -> Result<()> {
    let described = dataset.groups.iter().filter(|it| describes_images(it.1.attributes.as_deref()));
    let described = HashMap::<&str, _>::from_iter(described.map(|(name, group)| (&**name, group)));
    let has_xml = dataset.groups.get(SECOND_DESCRIPTION).is_some_and(|it| !it.is_dropped);
    for variable in dataset.variables.iter().filter(|it| !it.is_coordinate) {
        let around =
            Vec::from_iter(scopes(group_of(&variable.name)).filter_map(|it| described.get(it)));
        let Some(nearest) = around.first() else { continue };
        let is_level = variable.level.is_some();
        let is_listed =
            !variable.is_level(|it| it.is_categorical) && around.iter().any(|it| !it.is_dropped);
        let is_whole =
            |it: &crate::task::Task| it.item_type.scalar().is_some_and(|it| !it.is_float());
        let what = match variable.fate {
            Fate::Written
                if group_of(variable.final_name()) != group_of(&variable.name)
                    && !variable.is_level(|it| it.is_new) =>
            {
                "a move to another group"
            }
            Fate::Written
                if is_level
                    && variable.is_level(|it| it.is_categorical)
                    && variable.is_changed
                    && (variable.is_scaled || !variable.task.as_ref().is_ok_and(is_whole)) =>
            {
                "a change of a label's numbers"
            }
            Fate::Written if is_level && variable.is_rearranged && has_xml => {
                let error = fault!(
                    Format,
                    "the XML in {} describes the images as they were",
                    quote(SECOND_DESCRIPTION)
                );
                return Err(error.hint_with(Setting::Drop, SECOND_DESCRIPTION, "leaves it out"));
            }
            Fate::Written if is_level => continue,
            // The attributes of older versions are not understood.
            Fate::Written
                if variable.is_rearranged || variable.is_scaled || variable.new_name.is_some() =>
            {
                "a change to it"
            }
            Fate::Written if variable.notes.version.is_some_and(|it| it != version) => {
                "another version of Zarr"
            }
            _ if variable.fate != Fate::Written
                && is_listed
                && (nearest.is_dropped || !is_level) =>
            {
                "leaving it out"
            }
            _ => continue,
        };
        return Err(untrue(variable, what));
    }
    Ok(())
}

struct Image<'a> {
    dataset: &'a mut Dataset,
    group: &'a str,
    attributes: Option<&'a str>,
}

impl Image<'_> {
    /// The text of an entry of `multiscales`, and the number of its levels.
    fn rewritten(
        &mut self,
        old: &Multiscale<'_>,
        pyramid: Pyramid<'_>,
        depth: Option<usize>,
    ) -> Result<(String, usize)> {
        let mut levels = Vec::from_iter(
            old.levels
                .iter()
                .filter(|it| self.dataset.variables[it.variable].fate == Fate::Written),
        );
        let first = levels
            .first()
            .ok_or_else(|| {
                untrue(&self.dataset.variables[old.levels[0].variable], "leaving out every level")
            })?
            .variable;
        for coarser in levels.split_off(if pyramid.is_some() { 1 } else { levels.len() }) {
            self.dataset.variables[coarser.variable].fate = Fate::Dropped;
        }
        let kind = |dataset: &Dataset, it: &Variable, dimension: usize| match it
            .place_in_image(dimension)
        {
            Some(place) => Kind::of_axis(old.axes[place]),
            None => kind_by_name(dataset.dimensions[dimension].final_name().unwrap_or_default()).0,
        };
        for level in &levels {
            self.dataset.sort_axes(level.variable, |dataset, it| {
                kind(dataset, &dataset.variables[level.variable], it)
            })?;
        }
        let (dataset, finest) = (&*self.dataset, &self.dataset.variables[first]);
        let places = Vec::from_iter(finest.dimensions.iter().map(|&it| finest.place_in_image(it)));
        let kinds = Vec::from_iter(finest.dimensions.iter().map(|&it| kind(dataset, finest, it)));
        let names = dataset.final_names(finest, false);
        let count = |kind: Kind| kinds.iter().filter(|&&it| it == kind).count();
        let is_allowed = kinds.is_sorted()
            && (2..=3).contains(&count(Kind::Space))
            && count(Kind::Time).max(count(Kind::Channel)) <= 1;
        if !is_allowed || names.contains(&None) {
            let names =
                some_of(&Vec::from_iter(names.iter().map(|it| it.as_deref().unwrap_or("?"))));
            let rule = "OME-Zarr takes an axis of time, one of channels, and two or three in space, in that order and each with a name";
            let error = fault!(Format, "{rule}, and the result has {names}");
            return Err(match finest.is_level(|it| it.is_new) {
                true => error.hint(Setting::Rename, "can call them t, c, z, y and x"),
                false => error.hint(Setting::Array, "takes a level out as a bare array"),
            });
        }
        let mut outer =
            Vec::from_iter(places.iter().map(|place| {
                old.outer.as_ref().zip(*place).map_or(Grid::PLAIN, |(all, it)| all[it])
            }));
        let (mut axes, mut entries) = (Vec::new(), Vec::new());
        for (axis, &dimension) in finest.dimensions.iter().enumerate() {
            let (mut edits, spacing) =
                (Edits::default(), dataset.dimensions[dimension].spacing.as_ref());
            edits.set_text("name", names[axis].as_deref());
            if places[axis].is_none() {
                edits.set_text("type", Some(["time", "channel", "space"][kinds[axis] as usize]));
            }
            kinds[axis].check_spacing(&dataset.dimensions[dimension])?;
            if let Some(spacing) = spacing {
                spacing.unit.iter().for_each(|unit| edits.set_text("unit", Some(unit)));
                // The levels keep their ratios.
                let own = places[axis].map_or(1.0, |place| {
                    let level = &dataset.variables[old.levels[0].variable].level;
                    let finest =
                        level.as_ref().and_then(|it| dataset.dimensions[it.axes[place]].finest);
                    old.levels[0].grids[place].step / finest.map_or(1.0, |it| it.1)
                });
                let step = spacing.step / own;
                outer[axis] = Grid { origin: outer[axis].origin * step / outer[axis].step, step };
            }
            axes.extend(edited(places[axis].map(|place| old.axes[place]), edits));
        }
        for level in &levels {
            let variable = &dataset.variables[level.variable];
            if dataset.final_names(variable, false) != names {
                return Err(untrue(variable, "a step that its coarser levels cannot follow"));
            }
            let grid = |(axis, &it): (usize, &usize)| {
                let own =
                    variable.place_in_image(it).map_or(Grid::PLAIN, |place| level.grids[place]);
                let has_places = kinds[axis] == Kind::Space
                    || places[axis].is_some_and(|it| old.axes[it].get("unit").is_some());
                match dataset.dimensions[it]
                    .map
                    .filter(|_| dataset.dimensions[dataset.finest(it)].map.is_some())
                {
                    Some(map) if has_places || kinds[axis] == Kind::Time => {
                        Ok(own.after(Grid { origin: map.origin, step: map.step }))
                    }
                    None if has_places => Err(untrue(
                        variable,
                        &format!(
                            "uneven steps along {}",
                            quote(names[axis].as_deref().unwrap_or_default())
                        ),
                    )),
                    _ => Ok(own),
                }
            };
            let grids =
                variable.dimensions.iter().enumerate().map(grid).collect::<Result<Vec<_>>>()?;
            let path = variable
                .final_name()
                .strip_prefix(self.group)
                .unwrap_or_default()
                .trim_start_matches('/');
            entries.push((Some(level.json), path.to_owned(), grids));
        }
        let mut edits = Edits::default();
        if let Some(chunks_of) = pyramid {
            let (shape, chunks, is_sampled) =
                (dataset.shape_of(finest), chunks_of(dataset, finest)?, finest.is_sampled());
            let plane = shape.len() - 2..shape.len();
            let fits = |depth: &usize| {
                plane.clone().all(|it| shape[it].div_ceil(1 << (depth - 1)) <= chunks[it])
            };
            let depth = depth.or((1..64).find(fits)).unwrap_or(1);
            let mut paths = (1..).map(|it| it.to_string()).filter(|it| {
                dataset.written().all(|other| other.final_name() != within(self.group, it))
            });
            for _ in 1..depth {
                let mut grids = entries[entries.len() - 1].2.clone();
                // A mean lies between its items.
                let halved = Grid { origin: if is_sampled { 0.0 } else { 0.5 }, step: 2.0 };
                grids[plane.clone()].iter_mut().for_each(|grid| *grid = grid.after(halved));
                entries.push((None, paths.next().unwrap_or_default(), grids));
            }
            edits.set_text("type", Some(if is_sampled { "nearest" } else { "mean" }));
            edits.set("metadata", None);
            self.dataset.variables[first].level.get_or_insert_default().coarser =
                entries[1..].iter().map(|it| within(self.group, &it.1)).collect();
        }
        for (axis, outer) in outer.iter_mut().enumerate() {
            let is_spaced = self.dataset.dimensions[self.dataset.variables[first].dimensions[axis]]
                .spacing
                .is_some();
            // The levels' steps must rise, so a mirror is left to what applies to them all.
            let mirror = Grid {
                origin: 0.0,
                step: if entries.len() > 1 { entries[0].2[axis].step.signum() } else { 1.0 },
            };
            let first = if is_spaced { std::mem::replace(outer, Grid::PLAIN) } else { Grid::PLAIN };
            entries.iter_mut().for_each(|it| it.2[axis] = mirror.after(first.after(it.2[axis])));
            *outer = outer.after(mirror);
        }
        let level = |(json, path, grids): &(Option<Json<'_>>, String, Vec<Grid>)| {
            let mut edits = Edits::default();
            edits.set_text("path", Some(path));
            edits.set(TRANSFORMS, Some(transforms(grids)));
            edited(*json, edits)
        };
        edits.set("axes", Some(list(axes)));
        edits.set("datasets", Some(list(entries.iter().filter_map(level))));
        edits.set(
            TRANSFORMS,
            (old.outer.is_some() || outer.iter().any(|it| *it != Grid::PLAIN))
                .then(|| transforms(&outer)),
        );
        Ok((edited(Some(old.json), edits).unwrap_or_default(), entries.len()))
    }

    /// The attribute `omero`, with an entry for each channel that there is now.
    fn rendering(
        &self,
        old: &Multiscale<'_>,
        planning: &mut Planning<'_, '_>,
    ) -> Result<Option<String>> {
        let Some(omero) = attribute(self.attributes, "omero") else { return Ok(None) };
        let (dataset, mut edits, mut defaults) =
            (&*self.dataset, Edits::default(), Edits::default());
        let finest = &dataset.variables[old.levels[0].variable];
        if finest.is_scaled && !finest.is_level(|it| it.is_new) {
            return Err(untrue(finest, "scaling the values that `omero` gives windows for"));
        }
        let is_channel = |&it: &usize| match finest.place_in_image(it) {
            Some(place) => Kind::of_axis(old.axes[place]) == Kind::Channel,
            None => {
                kind_by_name(dataset.dimensions[it].final_name().unwrap_or_default()).0
                    == Kind::Channel
            }
        };
        let channels =
            finest.dimensions.iter().copied().find(is_channel).map(|it| &dataset.dimensions[it]);
        match dataset.number(&channels_of(self.group)).map(|it| &dataset.variables[it]) {
            Some(entries) if entries.is_changed || entries.task.is_err() => {
                let entries = entries
                    .texts(planning)
                    .map_err(|_| untrue(finest, "a channel with no entry in `omero`"))?;
                edits.set("channels", Some(list(entries)));
            }
            None if channels.is_some_and(|it| it.is_changed)
                && !finest.is_level(|it| it.is_new) =>
            {
                return Err(untrue(finest, "a change of the channels that `omero` lists"));
            }
            _ => {}
        }
        for (key, name) in [("defaultZ", "z"), ("defaultT", "t")] {
            let is_changed = finest
                .level
                .iter()
                .flat_map(|it| &it.axes)
                .map(|&it| &dataset.dimensions[it])
                .any(|it| it.is_changed && it.name.as_deref() == Some(name));
            if is_changed && omero.get("rdefs").and_then(|it| it.get(key)).is_some() {
                defaults.set(key, Some("0".to_owned()));
            }
        }
        edits.set("rdefs", edited(omero.get("rdefs"), defaults));
        Ok(edited(Some(omero), edits))
    }
}

fn transforms(grids: &[Grid]) -> String {
    let one = |kind: &str, part: fn(&Grid) -> f64| {
        // Adding 0 makes -0 plain.
        format!(
            r#"{{"type": "{kind}", "{kind}": {}}}"#,
            list(grids.iter().map(|it| number(part(it) + 0.0, false)))
        )
    };
    let shift = grids.iter().any(|it| it.origin != 0.0).then(|| one("translation", |it| it.origin));
    list([one("scale", |it| it.step)].into_iter().chain(shift))
}

/// Takes the labels that are dropped off their image's list.
fn relist_labels(dataset: &mut Dataset) {
    let dropped =
        Vec::from_iter(dataset.groups.iter().filter(|it| it.1.is_dropped).map(|it| it.0.clone()));
    for (name, group) in dataset.groups.iter_mut().filter(|it| base_name(it.0) == "labels") {
        let listed = items(attribute(group.attributes.as_deref(), "labels"));
        let stays = |it: &&Json<'_>| {
            it.string().is_ok_and(|it| dropped.binary_search(&within(name, &it)).is_err())
        };
        let left = Vec::from_iter(listed.iter().filter(stays).map(|it| it.text().to_owned()));
        if left.len() < listed.len() {
            let mut edits = Edits::default();
            edits.set("labels", Some(list(left)));
            edit(&mut group.attributes, edits);
        }
    }
}

/// Zarr 2 has 0.4, whose parts each state that. Zarr 3 has 0.5, which wraps them all and states it once.
fn set_version(attributes: &mut Option<String>, version: u8) {
    let old = Attributes::read(attributes.as_deref(), &KEYS);
    if old.is_empty() || old.get(WRAPPER).is_some() == (version == 3) {
        return;
    }
    let (mut edits, mut wrapped) = (Edits::default(), Edits::default());
    let stated = |part: Json<'_>| {
        let mut edits = Edits::default();
        edits.set("version", (version == 2).then(|| json::string("0.4")));
        if part.entries().is_ok() {
            edited(Some(part), edits).unwrap_or_default()
        } else {
            part.text().to_owned()
        }
    };
    wrapped.set_text("version", Some("0.5"));
    for key in &KEYS[1..] {
        let Some(part) = attribute(attributes.as_deref(), key) else { continue };
        let part = if *key == "multiscales" {
            list(items(Some(part)).into_iter().map(stated))
        } else {
            stated(part)
        };
        edits.set(key, (version == 2).then(|| part.clone()));
        wrapped.set(key, Some(part));
    }
    edits.set(WRAPPER, edited(None, wrapped).filter(|_| version == 3));
    edits.apply(attributes);
}

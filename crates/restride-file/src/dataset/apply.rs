//! Applying steps to the arrays that they are meant for.

use restride::{Astype, Factor, Operation, PadMode, Slice};

use super::along::{Along, Parts, parts_of};
use super::border::Constant;
use super::dimensions::{Agreement, Changes};
use super::glob::Matches;
use super::method::Made;
use super::model::Dataset;
use super::planning::Planning;
use super::variable::{Fate, Variable};
use crate::error::{Result, ensure, fault};
use crate::item_type::ItemType;
use crate::step::{Axis, Method, PerAxis, Step};

/// Some steps, and the globs of the arrays that they are for. With no glob, they are for all.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rule {
    pub(crate) globs: Vec<String>,
    pub(crate) steps: Vec<Step>,
}

/// A rule at work.
struct Applying<'a, 'p, 'hook> {
    dataset: &'a mut Dataset,
    matches: Matches,
    /// The matched variables in which axes are counted. In a whole file, those are the data.
    counted: Vec<usize>,
    planning: &'a mut Planning<'p, 'hook>,
}

impl Dataset {
    pub(crate) fn apply(&mut self, rule: &Rule, planning: &mut Planning<'_, '_>) -> Result<()> {
        let insists = !planning.is_worker;
        let matches = self.matches(&rule.globs, &self.written_numbers(), insists);
        let matches = matches.map_err(|error| error.in_file(&self.path))?;
        ensure!(!matches.all.is_empty() || !insists, Format, "the globs leave no array to change");
        matches.all.iter().for_each(|&it| self.variables[it].is_matched = true);
        let mut counted = if rule.globs.is_empty() { self.data() } else { matches.all.clone() };
        let leads = |&it: &usize| !self.variables[it].is_level(|it| it.follows);
        if counted.iter().any(leads) {
            counted.retain(leads);
        }
        let mut applying = Applying { dataset: self, matches, counted, planning };
        rule.steps.iter().try_for_each(|step| applying.step(step))
    }

    fn written_numbers(&self) -> Vec<usize> {
        (0..self.variables.len()).filter(|&it| self.variables[it].fate == Fate::Written).collect()
    }

    /// The written variables that label no others, or all if there is none. Beside arrays with named
    /// dimensions, a single number does not count.
    pub(super) fn data(&self) -> Vec<usize> {
        let (all, has_names) = (self.written_numbers(), self.written().any(|it| it.is_labelled));
        let is_data = |it: &Variable| !(it.is_coordinate || has_names && it.dimensions.is_empty());
        let data = Vec::from_iter(all.iter().copied().filter(|&it| is_data(&self.variables[it])));
        if data.is_empty() { all } else { data }
    }
}

impl Applying<'_, '_, '_> {
    fn step(&mut self, step: &Step) -> Result<()> {
        let usual = Constant::Usual;
        match step {
            Step::Operation(Operation::Astype(how)) => self.astype(None, how, None),
            Step::Astype { to, how, channels } => self.astype(Some(to), how, channels.as_ref()),
            Step::Unpack => self.matches.all.iter().try_for_each(|&number| {
                let variable = &mut self.dataset.variables[number];
                let is_needed = variable.meaning.packing.is_some() || !variable.is_label();
                if is_needed { variable.unpack(self.planning) } else { Ok(()) }
            }),
            Step::Operation(operation @ Operation::Permute(axes)) => {
                self.check(operation)?;
                self.permute(&Vec::from_iter(axes.iter().copied().map(Axis::Number)))
            }
            Step::Permute(axes) => match axes.iter().map(number).collect() {
                Some(numbers) => self.step(&Operation::Permute(numbers).into()),
                None => self.permute(axes),
            },
            Step::Operation(operation @ Operation::Pad { value, .. }) if !value.is_empty() => {
                self.by_place(|_, _| Ok(operation.clone()), Constant::Stored(value))
            }
            Step::Operation(operation) => self.by_place(|_, _| Ok(operation.clone()), usual),
            Step::Flip(axis) => self.by_name("flip", [(axis, Along::FLIP)], usual),
            Step::Take(axis, indices) => {
                self.by_name("take", [(axis, Along::Take(indices.clone().into()))], usual)
            }
            Step::Slice(slices) => {
                let is_plain =
                    |it: &(Axis, Slice)| !matches!(it.1, Slice::NewAxis | Slice::Ellipsis);
                let is_plain = !matches!(slices, PerAxis::Named(all) if !all.iter().all(is_plain));
                ensure!(is_plain, Argument, "slice: a dimension takes a range or an index");
                self.per_axis(
                    ("slice", slices),
                    Along::Slice,
                    |all| Ok(Operation::Slice(all)),
                    usual,
                )
            }
            Step::Tile(counts) => {
                self.per_axis(("tile", counts), Along::Tile, |all| Ok(Operation::Tile(all)), usual)
            }
            Step::Stretch(by) => self.per_axis(
                ("stretch", by),
                Along::Stretch,
                |all| Ok(Operation::Stretch(all)),
                usual,
            ),
            Step::Rebin(sizes) => self.per_axis(
                ("rebin", sizes),
                Along::Rebin,
                |all| Ok(Operation::Rebin(all)),
                usual,
            ),
            Step::Roll(shifts) => self.roll(shifts),
            &Step::Pad { ref widths, mode, ref value } => {
                let is_constant = value.is_none() || mode == PadMode::Constant;
                ensure!(is_constant, Argument, "pad: only the mode constant takes a value");
                let pad = |widths| Ok(Operation::Pad { widths, mode, value: Vec::new() });
                let constant = value.as_deref().map_or(usual, Constant::Typed);
                self.per_axis(("pad", widths), |it| Along::Pad(it, mode), pad, constant)
            }
            Step::Select(axis, selection) => {
                self.by_value(("select", axis), None, |it, planning| {
                    it.selecting(selection, planning)
                })
            }
            Step::Orient(codes) => {
                let mut changes = Changes::default();
                for dimension in self.dataset.orient(codes, &self.counted)? {
                    self.dataset.add_change(&mut changes, dimension, Along::FLIP)?;
                }
                self.dataset.change(&changes, (usual, &[]), self.planning)
            }
            Step::Method(method) => self.method(method),
            Step::MethodAlong(all) => self.method_along(all),
            Step::Sort(axis) => self.by_value(("sort", axis), None, Variable::sorting),
            Step::Wrap(axis, start) => {
                self.by_value(("wrap", axis), Some(*start), Variable::sorting)
            }
        }
    }

    fn method(&mut self, method: &Method) -> Result<()> {
        let made = Made::new(method, self.dataset, &self.counted)?;
        for (nth, operation) in made.longest().iter().enumerate() {
            if matches!(operation, Operation::Permute(_)) && made.is_alike_for_all() {
                // The other arrays that have those dimensions are permuted too.
                self.step(&operation.clone().into())?;
                continue;
            }
            let border = method.border(operation);
            let constant = border.as_deref().map_or(Constant::Usual, Constant::Typed);
            self.by_place(|number, _| Ok(made.operation(number, nth)), constant)?;
        }
        Ok(())
    }

    fn method_along(&mut self, all: &[(Axis, Method)]) -> Result<()> {
        let (mut changes, mut border) = (Changes::default(), None);
        for (axis, method) in all {
            for dimension in
                self.dataset.resolve((&method.name, axis), self.scope(axis), self.planning)?
            {
                let (along, its_border) =
                    method.along(axis, self.dataset.dimensions[dimension].size)?;
                self.dataset.add_change(&mut changes, dimension, along)?;
                border = border.or(its_border);
            }
        }
        let constant = border.as_deref().map_or(Constant::Usual, Constant::Typed);
        self.dataset.change(&changes, (constant, &self.matches.all), self.planning)
    }

    fn check(&self, operation: &Operation) -> Result<()> {
        self.counted.iter().map(|&it| &self.dataset.variables[it]).try_for_each(|variable| {
            variable.task()?.shape_after(operation).map(drop).map_err(|error| variable.blame(error))
        })
    }

    fn permute(&mut self, order: &[Axis]) -> Result<()> {
        self.dataset.permute(order, (&self.counted, &self.matches.all), self.planning)
    }

    fn roll(&mut self, shifts: &PerAxis<isize>) -> Result<()> {
        if let PerAxis::InOrder(shifts) = shifts {
            for variable in self.counted.iter().map(|&it| &self.dataset.variables[it]) {
                let (rank, count) = (variable.dimensions.len(), shifts.len());
                if rank != count {
                    let error =
                        fault!(Format, "roll: {rank} axes need a shift each, not {count} shifts");
                    return Err(variable.blame(error));
                }
            }
        }
        let roll = |shifts: Vec<isize>| {
            Ok(Operation::Roll { axes: Some((0..shifts.len() as isize).collect()), shifts })
        };
        self.per_axis(("roll", shifts), Along::Roll, roll, Constant::Usual)
    }

    fn per_axis<T: Copy>(
        &mut self,
        (step, values): (&str, &PerAxis<T>),
        along: impl Fn(T) -> Along,
        operation: impl Fn(Vec<T>) -> Result<Operation>,
        constant: Constant<'_>,
    ) -> Result<()> {
        match values {
            PerAxis::InOrder(values) => self.by_place(|_, _| operation(values.clone()), constant),
            PerAxis::Every(value) => {
                self.by_place(|_, rank| operation(vec![*value; rank]), constant)
            }
            PerAxis::Named(all) => {
                self.by_name(step, all.iter().map(|it| (&it.0, along(it.1))), constant)
            }
        }
    }

    /// Applies the operation that `make` gives for the array of this number, which has so many axes.
    fn by_place(
        &mut self,
        make: impl Fn(usize, usize) -> Result<Operation>,
        constant: Constant<'_>,
    ) -> Result<()> {
        let (mut changes, mut agreement) = (Changes::default(), Agreement::default());
        // The operations that move or mix axes, each with the arrays that it is for.
        let mut mixed = Vec::<(Operation, Vec<usize>)>::new();
        for &number in &self.counted {
            let variable = &self.dataset.variables[number];
            let (rank, task) = (variable.dimensions.len(), variable.task()?);
            let operation = make(number, rank)?;
            task.shape_after(&operation).map_err(|error| variable.blame(error))?;
            let Some(Parts { new_axes, changes: mut its }) = parts_of(&operation, task.shape())?
            else {
                match mixed.iter_mut().find(|it| it.0 == operation) {
                    Some((_, numbers)) => numbers.push(number),
                    None => mixed.push((operation, vec![number])),
                }
                continue;
            };
            self.dataset.insert_axes(number, &new_axes)?;
            let (variable, shape) = (
                &self.dataset.variables[number],
                self.dataset.shape_of(&self.dataset.variables[number]),
            );
            its.retain(|(axis, along)| !along.is_nothing(shape[*axis]));
            agreement.add(self.dataset, variable, &Vec::from_iter(its.iter().map(|it| it.0)))?;
            for (axis, along) in its {
                self.dataset.add_change(&mut changes, variable.dimensions[axis], along)?;
            }
        }
        if let Some((_, numbers)) = mixed.first_mut() {
            let follows = |it: &&usize| {
                self.dataset.variables[**it].is_level(|it| it.follows) && !self.counted.contains(it)
            };
            numbers.extend(self.matches.all.iter().filter(follows));
        }
        mixed
            .iter()
            .try_for_each(|(operation, numbers)| self.dataset.rearrange(operation, numbers))?;
        self.dataset.change(&changes, (constant, &self.matches.all), self.planning)
    }

    /// The variables in which `axis` is looked for.
    fn scope(&self, axis: &Axis) -> &[usize] {
        if number(axis).is_some() { &self.counted } else { &self.matches.all }
    }

    fn by_name<'s>(
        &mut self,
        step: &str,
        all: impl IntoIterator<Item = (&'s Axis, Along)>,
        constant: Constant<'_>,
    ) -> Result<()> {
        let mut changes = Changes::default();
        for (axis, along) in all {
            for dimension in self.dataset.resolve((step, axis), self.scope(axis), self.planning)? {
                self.dataset.add_change(&mut changes, dimension, along.clone())?;
            }
        }
        self.dataset.change(&changes, (constant, &self.matches.all), self.planning)
    }

    /// Changes a dimension as its coordinate's values decide, once those are wrapped from `start`.
    fn by_value(
        &mut self,
        (step, axis): (&str, &Axis),
        start: Option<f64>,
        decide: impl Fn(&Variable, &mut Planning<'_, '_>) -> Result<Along>,
    ) -> Result<()> {
        let mut changes = Changes::default();
        for number in self.dataset.coordinates((step, axis), self.scope(axis), self.planning)? {
            start.map(|start| self.dataset.wrap(number, start, self.planning)).transpose()?;
            let coordinate = &self.dataset.variables[number];
            let along = decide(coordinate, self.planning)?;
            self.dataset.add_change(&mut changes, coordinate.dimensions[0], along)?;
        }
        self.dataset.change(&changes, (Constant::Usual, &[]), self.planning)
    }

    fn astype(
        &mut self,
        to: Option<&ItemType>,
        how: &Astype,
        channels: Option<&Axis>,
    ) -> Result<()> {
        let asked = to.cloned().map_or_else(|| ItemType::of_dtype(how.dtype), Ok)?;
        let channels =
            channels.map(|it| self.dataset.resolve(("astype", it), self.scope(it), self.planning));
        let (channels, converted) = (channels.transpose()?, self.converted(&asked, how));
        for &number in &self.matches.all {
            let finest = Vec::from_iter(
                self.dataset.variables[number].dimensions.iter().map(|&it| self.dataset.finest(it)),
            );
            let variable = &mut self.dataset.variables[number];
            if !variable.find_out(|_| Ok(converted[number]))? {
                continue;
            }
            let (mut how, own) = (how.clone(), variable.task()?.item_type.clone());
            if let Some(channels) = &channels {
                let place = finest.iter().position(|it| channels.contains(it));
                let lacks =
                    || variable.blame(fault!(Format, "astype: it lacks the axis of the channels"));
                how = along_axis(how, place.ok_or_else(lacks)?);
            }
            // An operation of the core knows records and text only by their size.
            let to = if to.is_none() && own.dtype() == asked.dtype() { &own } else { &asked };
            variable.astype(to, how, self.planning).map_err(|error| variable.blame(error))?;
        }
        Ok(())
    }

    /// For each variable, whether a conversion is meant for it. A wildcard is meant for the data
    /// and not its labels, for what can be converted, and for floats if it narrows floats.
    fn converted(&self, to: &ItemType, how: &Astype) -> Vec<bool> {
        let is_scaled = how.scale.is_some() || how.bias.is_some();
        let is_float = |it: &ItemType| it.scalar().is_some_and(|it| it.is_float());
        let is_real =
            |it: &ItemType| is_float(it) || it.scalar().is_some_and(|it| "biu".contains(it.kind));
        let test = |variable: &Variable, test: &dyn Fn(&ItemType) -> bool| {
            variable.task.as_ref().map_or(true, |task| test(&task.item_type))
        };
        let filters: [&dyn Fn(&Variable) -> bool; 5] = [
            &|it| !it.is_label(),
            &|it| {
                test(it, &|own| {
                    is_real(own) && to.dtype().number().is_some() || own.swaps(to).is_some()
                })
            },
            &|it| !is_scaled || it.scalar().is_none_or(|it| it.kind != 'b'),
            // Readers give floats for integers with gaps, whose type may stay if their values do.
            &|it| {
                let is_seen_as_float =
                    it.meaning.packing.is_some() || is_scaled && it.has_markers();
                !is_float(to) || is_seen_as_float || test(it, &is_float)
            },
            // Some floats have no conversion, such as the scales of a quantised model.
            &|it| {
                it.notes.verbatim.is_none()
                    && test(it, &|own| own.number().is_some() || own.swaps(to).is_some())
            },
        ];
        let mut converted = vec![false; self.dataset.variables.len()];
        let narrowed = filters.iter().fold(self.matches.all.clone(), |set, passes| {
            let left = set.iter().copied().filter(|&it| passes(&self.dataset.variables[it]));
            Some(Vec::from_iter(left)).filter(|left| !left.is_empty()).unwrap_or(set)
        });
        narrowed.iter().chain(&self.matches.named).for_each(|&it| converted[it] = true);
        converted
    }
}

impl Dataset {
    /// Gives a variable axes of size 1, at these `places` of the result.
    pub(crate) fn insert_axes(&mut self, number: usize, places: &[usize]) -> Result<()> {
        let Some(&last) = places.last() else { return Ok(()) };
        for &place in places {
            let dimension = self.add_dimension(1);
            self.variables[number].dimensions.insert(place, dimension);
        }
        let slice = |place| if places.contains(&place) { Slice::NewAxis } else { Slice::every(1) };
        self.variables[number].rearrange(Operation::Slice((0..=last).map(slice).collect()))
    }
}

impl Variable {
    /// Whether its numbers say where or when, so that they must keep every digit.
    fn is_label(&self) -> bool {
        self.is_coordinate
            || self.is_pulled_in
            || self.meaning.stands_for_other_type
            || self.holds_dates()
            || self.is_level(|it| it.is_categorical)
    }
}

fn number(axis: &Axis) -> Option<isize> {
    if let Axis::Number(number) = *axis { Some(number) } else { None }
}

/// `how`, with its lists of factors running along `axis`.
fn along_axis(mut how: Astype, axis: usize) -> Astype {
    for factor in [&mut how.scale, &mut how.bias] {
        if let Some(Factor::Along { axis: own, .. } | Factor::AlongF32 { axis: own, .. }) = factor {
            *own = axis as isize;
        }
    }
    how
}

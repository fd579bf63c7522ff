//! Choosing and ordering indices by the values of a coordinate.

use restride::Slice;

use super::along::Along;
use super::calendar::{DAY, Epoch, UNITS, duration, unit};
use super::labels::{Label, tolerance};
use super::model::{Dataset, base_name};
use super::planning::Planning;
use super::variable::Variable;
use crate::error::{Error, Result, ensure, fault};
use crate::hint::Setting;
use crate::step::{Axis, Selection};
use crate::text::{escape, quote, some_of};

const TURN: f64 = 360.0;

impl Dataset {
    /// The numbers of the coordinates that `axis` means: the index of each such dimension, or else
    /// any variable of that name that has one of the `matched` variables' dimensions.
    pub(super) fn coordinates(
        &self,
        (step, axis): (&str, &Axis),
        matched: &[usize],
        planning: &Planning<'_, '_>,
    ) -> Result<Vec<usize>> {
        let is_shared =
            |it: &usize| matched.iter().any(|&nth| self.variables[nth].dimensions.contains(it));
        let is_named =
            |it: &Variable| matches!(axis, Axis::Name(name) if name == base_name(&it.name));
        let lists = self.variables.iter().zip(0..).filter(|(it, _)| {
            is_named(it) && it.dimensions.len() == 1 && is_shared(&it.dimensions[0])
        });
        let mut found = Vec::from_iter(lists.map(|(_, number)| number));
        let dimensions = match self.resolve((step, axis), matched, planning) {
            Err(_) if !found.is_empty() => Default::default(),
            Err(_) if self.variables.iter().any(|it| is_named(it) && it.dimensions.len() > 1) => {
                let error = fault!(Format, "{step}: {axis} varies along several dimensions");
                return Err(error.hint(Setting::Slice, "takes a part by its indices"));
            }
            dimensions => dimensions?,
        };
        for dimension in dimensions {
            found.push(*self.indexes(dimension).first().ok_or_else(|| {
                fault!(Format, "{step}: {axis} has no coordinate, so its indices have no values")
                    .hint(Setting::Slice, "goes by the indices")
            })?);
        }
        found.sort_by_key(|&number| self.variables[number].dimensions[0]);
        found.dedup_by_key(|number| self.variables[*number].dimensions[0]);
        Ok(found)
    }

    /// Moves each value of a coordinate, and its bounds, by whole turns to lie in the one from `start`.
    pub(super) fn wrap(
        &mut self,
        number: usize,
        start: f64,
        planning: &mut Planning<'_, '_>,
    ) -> Result<()> {
        let coordinate = &self.variables[number];
        let (name, units) = (quote(&coordinate.name), coordinate.meaning.units.as_deref());
        let is_longitude = start.abs() <= 100.0 * TURN;
        ensure!(is_longitude, Argument, "wrap: {start} is no longitude");
        let lower = units.map(str::to_ascii_lowercase);
        let is_angle = lower.is_none_or(|it| {
            (it.contains("deg") || it.contains('°')) && !it.ends_with("north") && !it.ends_with('n')
        });
        ensure!(
            is_angle,
            Format,
            "wrap: {name} is in {}, not degrees east",
            quote(units.unwrap_or_default())
        );
        let labels = coordinate.labels(planning)?;
        let is_number = |it: &Label| !matches!(it, Label::Text(_)) && !it.real().is_infinite();
        ensure!(labels.iter().all(is_number), Format, "wrap: {name} does not hold longitudes");
        let slack = coordinate.scalar().map_or(0.0, |scalar| tolerance(scalar, &labels));
        let turns =
            Vec::from_iter(labels.iter().map(|it| (it.real() + slack - start).div_euclid(TURN)));
        if turns.iter().all(|&it| it == 0.0 || it.is_nan()) {
            return Ok(());
        }
        let dimension = coordinate.dimensions[0];
        // Each group may have its own copy of an index.
        let mut moved =
            if self.is_index(coordinate) { self.indexes(dimension) } else { vec![number] };
        let bounds =
            moved.iter().filter_map(|&it| self.number(self.variables[it].meaning.bounds.as_ref()?));
        moved.extend(Vec::from_iter(bounds));
        moved.sort_unstable();
        moved.dedup();
        (self.dimensions[dimension].is_changed, self.dimensions[dimension].source_grid) =
            (true, None);
        for number in moved {
            let (shape, variable) =
                (self.shape_of(&self.variables[number]), &mut self.variables[number]);
            let Some(axis) = variable.dimensions.iter().position(|&it| it == dimension) else {
                continue;
            };
            let row = shape[axis + 1..].iter().product::<usize>();
            let turned =
                |(nth, label): (usize, Label)| match (label, turns[nth / row % turns.len()]) {
                    (Label::Integer(whole), turns) => {
                        Label::Integer(whole - (turns * TURN) as i128)
                    }
                    (label, turns) => Label::Real(label.real() - turns * TURN),
                };
            let labels =
                Vec::from_iter(variable.labels(planning)?.into_iter().enumerate().map(turned));
            variable.relabel(&shape, &labels, None, planning)?;
            variable.is_rearranged = true;
        }
        Ok(())
    }
}

impl Variable {
    /// What puts this coordinate in rising order. Equal values keep theirs.
    pub(super) fn sorting(&self, planning: &mut Planning<'_, '_>) -> Result<Along> {
        let labels = self.labels(planning)?;
        let mut indices = Vec::from_iter(0..labels.len());
        indices.sort_by(|&one, &other| labels[one].order(&labels[other]));
        picking(&indices, labels.len(), planning)
    }

    pub(super) fn selecting(
        &self,
        selection: &Selection,
        planning: &mut Planning<'_, '_>,
    ) -> Result<Along> {
        let blame = |error: Error| error.within(format_args!("select {}", quote(&self.name)));
        let (labels, epoch) = (self.labels(planning)?, self.epoch().map_err(blame)?);
        let scale = Scale::new(self, labels, epoch);
        let indices = match selection {
            Selection::Between(first, last) => scale.between(first.as_deref(), last.as_deref()),
            Selection::Several(all) => {
                let each = all.iter().map(|text| scale.at(text)).collect::<Result<Vec<_>>>();
                // A label may have commas of its own.
                let mut whole = [", ", ","].into_iter().map(|comma| all.join(comma));
                match whole.find(|it| each.is_err() && scale.is_text() && scale.at(it).is_ok()) {
                    Some(label) => return self.selecting(&Selection::One(label), planning),
                    None => each.map(|each| each.concat()),
                }
            }
            Selection::One(text) => match scale.ends_of(text) {
                Some([first, last]) => scale.between(first, last),
                None => match scale.at(text).map_err(blame)?[..] {
                    [index] if !scale.spans_steps(text) => {
                        return Ok(Along::Slice(Slice::Index(index as isize)));
                    }
                    ref indices => Ok(indices.to_vec()),
                },
            },
        };
        let indices = indices.map_err(blame)?;
        ensure!(
            !indices.is_empty(),
            Argument,
            "select: no value of {} is given",
            quote(&self.name)
        );
        picking(&indices, scale.labels.len(), planning)
    }

    fn is_longitude(&self) -> bool {
        match self.meaning.units.as_deref().map(str::to_ascii_lowercase) {
            Some(units)
                if units.starts_with("degree")
                    && units.ends_with(['e', 't'])
                    && units != "degree" =>
            {
                true
            }
            _ => matches!(base_name(&self.name), "lon" | "longitude"),
        }
    }
}

fn picking(indices: &[usize], size: usize, planning: &mut Planning<'_, '_>) -> Result<Along> {
    let along = Along::picking(indices, size);
    if matches!(along, Along::Take(_)) {
        // Each plan of a block makes tables from the list.
        planning.pay_for_labels(4 * size_of_val(indices))?;
    }
    Ok(along)
}

/// A coordinate's values, ready to be compared with those that a user gives. Dates are instants.
pub(super) struct Scale<'a> {
    coordinate: &'a Variable,
    labels: Vec<Label>,
    epoch: Option<Epoch>,
    slack: f64,
}

impl<'a> Scale<'a> {
    pub(super) fn new(
        coordinate: &'a Variable,
        mut labels: Vec<Label>,
        epoch: Option<Epoch>,
    ) -> Self {
        let mut slack = coordinate.scalar().map_or(0.0, |scalar| tolerance(scalar, &labels));
        if let Some(scalar) = coordinate.scalar().filter(|_| coordinate.is_longitude()) {
            // One that was wrapped still has the rounding of its former size.
            slack = slack.max(tolerance(scalar, &[Label::Real(TURN)]));
        }
        if let Some(Epoch { origin, tick, .. }) = epoch {
            // A float cannot hold most times of day, so it stands for the roundest one near it.
            let precision =
                if coordinate.scalar().is_some_and(|it| it.size <= 4) { 6e-8 } else { 3e-16 };
            for label in &mut labels {
                *label = match *label {
                    Label::Integer(count) => {
                        Label::Integer(origin.saturating_add(count.saturating_mul(tick)))
                    }
                    Label::Real(count) if count.abs() < 1e18 => {
                        let part = (count.fract() * tick as f64).round() as i128;
                        let exact =
                            origin.saturating_add((count as i128).saturating_mul(tick) + part);
                        let within = (count.abs() * tick as f64 * precision) as i128;
                        let near = UNITS[1..].iter().map(|&(unit, _)| {
                            exact.saturating_add(unit / 2).div_euclid(unit) * unit
                        });
                        Label::Integer(
                            near.into_iter()
                                .find(|it| (it - exact).abs() <= within)
                                .unwrap_or(exact),
                        )
                    }
                    _ => Label::GAP,
                };
            }
            slack = 0.0;
        }
        // A bound must never reach a neighbour, however coarse the type is for the steps.
        let steps = labels.windows(2).map(|pair| (pair[1].real() - pair[0].real()).abs());
        let slack =
            steps.filter(|&step| step > 0.0).fold(slack, |slack, step| slack.min(step / 4.0));
        Self { coordinate, labels, epoch, slack }
    }

    fn is_text(&self) -> bool {
        matches!(self.labels.first(), Some(Label::Text(_)))
    }

    fn text(&self, label: &Label) -> String {
        match (label, self.epoch) {
            (&Label::Integer(instant), Some(epoch)) => epoch.calendar.text(instant),
            _ => label.to_string(),
        }
    }

    /// Its first value and its last.
    pub(super) fn ends(&self) -> Option<[String; 2]> {
        Some([self.labels.first()?, self.labels.last()?].map(|label| self.text(label)))
    }

    /// The least and the greatest value that `text` covers.
    fn span(&self, text: &str) -> Result<[Label; 2]> {
        if let Some(epoch) = self.epoch {
            let period = epoch.calendar.period(text)?;
            return Ok([period.start, period.end - 1].map(Label::Integer));
        }
        let label = match self.is_text() {
            true => Some(Label::Text(text.to_owned())),
            false => Label::number(text).filter(|it| !it.is_gap()).or_else(|| self.duration(text)),
        };
        let label = label.ok_or_else(|| fault!(Format, "{} is not a number", quote(text)))?;
        Ok([label.clone(), label])
    }

    /// The number for a duration such as `6h`.
    fn duration(&self, text: &str) -> Option<Label> {
        let tick = duration(self.coordinate.meaning.units.as_deref()?)?;
        let (count, name) = text.split_at(text.find(char::is_alphabetic)?);
        Some(Label::Real(Label::number(count)?.real() * unit(name.trim())? as f64 / tick as f64))
    }

    fn within(&self, low: Option<&Label>, high: Option<&Label>) -> impl Fn(&Label) -> bool {
        move |label| {
            let is_near = |end: &Label| label.is_near(end, self.slack);
            !label.is_gap()
                && low.is_none_or(|low| label.order(low).is_ge() || is_near(low))
                && high.is_none_or(|high| label.order(high).is_le() || is_near(high))
        }
    }

    fn indices(&self, test: impl Fn(&Label) -> bool, asked: &str) -> Result<Vec<usize>> {
        let indices = Vec::from_iter((0..self.labels.len()).filter(|&it| test(&self.labels[it])));
        let values = || self.labels.iter().filter(|it| !it.is_gap());
        let ends = values().min_by(|a, b| a.order(b)).zip(values().max_by(|a, b| a.order(b)));
        let has = || match ends {
            _ if self.is_text() || self.labels.len() <= 20 => {
                let all = Vec::from_iter(self.labels.iter().map(|it| self.text(it)));
                format!("there are {}", if all.is_empty() { "none".into() } else { some_of(&all) })
            }
            Some((least, most)) => {
                format!("they run from {} to {}", self.text(least), self.text(most))
            }
            None => "all are gaps".to_owned(),
        };
        ensure!(!indices.is_empty(), Format, "no value is {}: {}", escape(asked), has());
        Ok(indices)
    }

    /// The indices of one value, or of all the steps in one date.
    fn at(&self, text: &str) -> Result<Vec<usize>> {
        let [low, high] = self.span(text)?;
        self.indices(self.within(Some(&low), Some(&high)), text)
    }

    /// Whether `text` is a date of which the coordinate could have several steps.
    fn spans_steps(&self, text: &str) -> bool {
        let Some(period) = self.epoch.and_then(|it| it.calendar.period(text).ok()) else {
            return false;
        };
        let length = period.end - period.start;
        length > DAY
            || self.labels.iter().any(|it| matches!(it, Label::Integer(at) if at % length != 0))
    }

    /// The ends of a range as it is typed. A time of day and a label may have colons of their own.
    fn ends_of<'t>(&self, text: &'t str) -> Option<[Option<&'t str>; 2]> {
        let is_value = |text: &str| {
            if self.is_text() { self.at(text).is_ok() } else { self.span(text).is_ok() }
        };
        let split = |(at, _)| {
            [&text[..at], &text[at + 1..]]
                .map(|it: &str| Some(it.trim()).filter(|it| !it.is_empty()))
        };
        let mut ways = text.match_indices(':').map(split);
        let only = ways.clone().next().filter(|_| text.matches(':').count() == 1);
        ways.find(|ends| ends.iter().flatten().all(|it| is_value(it)))
            .or(only)
            .filter(|_| !is_value(text))
    }

    fn between(&self, first: Option<&str>, last: Option<&str>) -> Result<Vec<usize>> {
        if self.is_text() {
            // Labels are seldom in the order of the alphabet, so a range is of their places.
            let place = |text: Option<&str>| text.map(|it| self.at(it)).transpose();
            let whole = [0, self.labels.len() - 1];
            let ends = [
                place(first)?.unwrap_or(whole[..1].into()),
                place(last)?.unwrap_or(whole[1..].into()),
            ]
            .concat();
            return Ok((ends.iter().copied().fold(usize::MAX, usize::min)
                ..=ends.iter().copied().fold(0, usize::max))
                .collect());
        }
        let span = |text: Option<&str>| text.map(|it| self.span(it)).transpose();
        let (mut low, mut high) = (span(first)?, span(last)?);
        let is_reversed = low.iter().zip(&high).any(|(low, high)| low[0].order(&high[1]).is_gt());
        if is_reversed {
            (low, high) = (high, low);
        }
        let (low, high) = (low.map(|[least, _]| least), high.map(|[_, most]| most));
        let is_within = self.within(low.as_ref(), high.as_ref());
        if let (Some(low), Some(high), true) = (&low, &high, self.coordinate.is_longitude()) {
            self.check_seam([low.real(), high.real()], is_reversed, &is_within)?;
        }
        let asked =
            format!("from {} to {}", first.unwrap_or("the least"), last.unwrap_or("the greatest"));
        self.indices(is_within, &asked)
    }

    /// Refuses a range of longitudes that may be meant to cross the place where they start again.
    fn check_seam(
        &self,
        [low, high]: [f64; 2],
        is_reversed: bool,
        is_within: impl Fn(&Label) -> bool,
    ) -> Result<()> {
        let is_missed =
            |it: &Label| !is_within(it) && (it.real() - low).rem_euclid(TURN) <= high - low;
        let reals = || self.labels.iter().map(Label::real);
        let is_global =
            reals().fold(f64::NAN, f64::max) - reals().fold(f64::NAN, f64::min) > TURN / 2.0;
        let start = match is_reversed && is_global && reals().is_sorted() {
            true => high,
            false if self.labels.iter().any(is_missed) => low,
            false => return Ok(()),
        };
        let [first, last] = self.ends().unwrap_or_default();
        let error = fault!(
            Format,
            "the range crosses the edge of the map, which runs from {first} to {last}"
        );
        let wrap = format!("{}={start}", base_name(&self.coordinate.name));
        Err(error.hint_with(
            Setting::Wrap,
            wrap,
            "before it moves that edge, and then the range must rise",
        ))
    }
}

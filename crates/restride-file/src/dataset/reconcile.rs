//! Bringing the parts of a join to one way of storing their values.

use restride::Number;

use super::calendar::{Calendar, Epoch, UNITS, duration, split_units};
use super::labels::Label;
use super::planning::Planning;
use super::variable::Variable;
use crate::error::{Error, Result, fault};
use crate::hint::Setting;
use crate::item_type::Scalar;
use crate::text::quote;

/// An error, with the number of the part at fault.
pub(super) type Outcome = Result<(), (usize, Error)>;

fn each(parts: &mut [Variable], mut change: impl FnMut(&mut Variable) -> Result<()>) -> Outcome {
    parts.iter_mut().enumerate().try_for_each(|(nth, part)| change(part).map_err(|it| (nth, it)))
}

/// Afterwards a stored number means the same in each part, and the first part's meaning covers all.
pub(super) fn reconcile(parts: &mut [Variable], planning: &mut Planning<'_, '_>) -> Outcome {
    each(parts, |part| part.task().map(drop))?;
    let may_widen = parts.iter().any(Variable::may_widen);
    agree_on_position(parts)?;
    let is_retimed = check_kinds(parts)?;
    if !planning.is_unscaled {
        check_legends(parts)?;
    }
    if differ(parts, |it| it.scalar().map(Scalar::number)) {
        parts.iter_mut().for_each(Variable::mark_unwritten);
    }
    if is_retimed
        || differ(parts, Variable::scalar)
            && parts.iter().all(|it| {
                matches!(it.epoch(), Ok(Some(_)))
                    && it.task().is_ok_and(|it| it.item_type.number().is_some())
            })
    {
        retime(parts, planning)?;
    }
    if differ(parts, |part| part.meaning.packing) {
        unpack(parts, planning)?;
    }
    let to = common_type(parts, may_widen)?;
    match to {
        Some(to) if "SU".contains(to.kind) => each(parts, |part| part.widen_text(to, planning))?,
        Some(to)
            if to.number().is_some()
                && (differ(parts, Variable::scalar)
                    || differ(parts, |it| it.meaning.markers.clone())) =>
        {
            let marked = parts.iter().find(|it| !it.meaning.markers.is_empty() && to.kind != 'c');
            let kept = parts[0].meaning.markers.first().filter(|_| parts[0].scalar() == Some(to));
            let marker = marked.map(|marked| {
                let theirs = marked
                    .meaning
                    .markers
                    .first()
                    .filter(|_| marked.scalar() == Some(to) && !to.is_float());
                kept.or(theirs).cloned().unwrap_or_else(|| to.spare_marker())
            });
            each(parts, |part| {
                let is_fine = part.meaning.markers == Vec::from_iter(marker.clone())
                    || !part.has_markers()
                        && marker.as_ref().is_some_and(|it| to.real(it).is_some_and(f64::is_nan));
                if is_fine && part.scalar() == Some(to) {
                    Ok(())
                } else {
                    part.mark_gaps(to, marker.clone(), planning)
                }
            })?;
        }
        _ => {}
    }
    for side in 0..2 {
        let widest = |end: &dyn Fn(&Variable) -> Option<f64>| {
            parts
                .iter()
                .map(end)
                .reduce(|one, other| Some([f64::min, f64::max][side](one?, other?)))?
        };
        let is_alike =
            |it: &Variable| it.meaning.valid_is_unpacked == parts[0].meaning.valid_is_unpacked;
        let valid = widest(&|it| it.meaning.valid[side].filter(|_| is_alike(it)));
        (parts[0].meaning.actual[side], parts[0].meaning.valid[side]) =
            (widest(&|it| it.meaning.actual[side]), valid);
    }
    Ok(())
}

fn differ<T: PartialEq>(parts: &[Variable], key: impl Fn(&Variable) -> T) -> bool {
    let first = key(&parts[0]);
    parts[1..].iter().any(|part| key(part) != first)
}

/// Refuses scans that differ in their affine or their step in time. A second form is kept if all have it.
fn agree_on_position(parts: &mut [Variable]) -> Outcome {
    let Some(mut first) = parts.iter().find_map(|it| it.meaning.position.clone()) else {
        return Ok(());
    };
    let is_near = |one: &f64, other: &f64| (one - other).abs() <= 1e-5 * other.abs().max(1.0);
    for (nth, part) in parts.iter().enumerate() {
        let Some(position) = &part.meaning.position else { continue };
        let is_same = |(one, other): &(&[[f64; 4]; 3], &[[f64; 4]; 3])| {
            one == other
                || one.as_flattened().iter().zip(other.as_flattened()).all(|it| is_near(it.0, it.1))
        };
        let agreed = position.forms.iter().zip(&first.forms).take_while(is_same).count();
        let cause = match position.steps.first().zip(first.steps.first()) {
            _ if agreed == 0 => "its voxels lie elsewhere in space than those of the first input",
            Some((one, other)) if !is_near(&one.1, &other.1) => {
                "its step in time is not that of the first input"
            }
            _ => {
                first.forms.truncate(agreed);
                continue;
            }
        };
        let error = fault!(Format, "{cause}");
        return Err((nth, error.hint_with(Setting::Drop, "affine", "joins the bare numbers")));
    }
    parts[0].meaning.position.iter_mut().for_each(|it| it.forms.truncate(first.forms.len()));
    Ok(())
}

/// Refuses parts whose values are of different kinds. Says whether they count time in different ways.
pub(super) fn check_kinds(parts: &[Variable]) -> Result<bool, (usize, Error)> {
    // A format with no attributes says nothing against any.
    let mut telling = parts.iter().enumerate().filter(|(_, it)| it.notes.can_have_attributes());
    let Some((_, first)) = telling.next() else { return Ok(false) };
    let mut is_retimed = false;
    for (nth, part) in telling {
        let both = [&part.meaning, &first.meaning];
        let misfit = |what: &str, texts: [&Option<String>; 2]| {
            let [ours, theirs] =
                texts.map(|text| text.as_deref().map_or("not given".to_owned(), quote));
            Err((nth, fault!(Format, "its {what} {ours}, but in the first input {theirs}")))
        };
        let [ours, theirs] = both.map(|it| {
            Calendar::named(it.calendar.as_deref())
                .map_err(|_| it.calendar.as_deref().map(str::to_lowercase))
        });
        is_retimed |= ours != theirs;
        if ours != theirs
            && ours.ok().zip(theirs.ok()).and_then(|(a, b)| a.agrees_from(b)).is_none()
        {
            return misfit("calendar is", both.map(|it| &it.calendar));
        }
        let [ours, theirs] = both.map(|it| it.units.as_deref().map(str::trim));
        let are_dates = ours.and_then(split_units).and(theirs.and_then(split_units)).is_some();
        if ours != theirs
            && !are_dates
            && ours.and_then(duration).and(theirs.and_then(duration)).is_none()
        {
            return misfit("units are", both.map(|it| &it.units));
        }
        if both[0].categories != both[1].categories || both[0].codes != both[1].codes {
            return Err((
                nth,
                fault!(Format, "its numbers stand for other categories than in the first input"),
            ));
        }
        is_retimed |= ours != theirs;
    }
    Ok(is_retimed)
}

/// Refuses parts whose palettes, names of numbers or orientations differ.
fn check_legends(parts: &[Variable]) -> Outcome {
    let mut telling = parts.iter().enumerate().filter(|(_, it)| it.notes.can_have_attributes());
    let Some((_, first)) = telling.next() else { return Ok(()) };
    telling.try_for_each(|(nth, part)| {
        let [ours, theirs] = [part, first].map(|it| &it.meaning.legend);
        let odd = ours.iter().chain(theirs).find(|it| !ours.contains(it) || !theirs.contains(it));
        let Some((key, _)) = odd else { return Ok(()) };
        let error = fault!(Format, "its {key} is not that of the first input");
        Err((nth, error.hint(Setting::Unscaled, "joins the stored numbers anyway")))
    })
}

/// Counts every part's times from the first one's epoch, in steps that are fine enough for all.
fn retime(parts: &mut [Variable], planning: &mut Planning<'_, '_>) -> Outcome {
    let unknown = || {
        fault!(
            Format,
            "it does not say from when its dates count, and the other inputs differ in that"
        )
    };
    let epoch = |(nth, part): (usize, &Variable)| {
        let tick = part.meaning.units.as_deref().and_then(duration);
        let from_zero = tick.map(|tick| Epoch { calendar: Calendar::Standard, origin: 0, tick });
        part.epoch().and_then(|it| it.or(from_zero).ok_or_else(unknown)).map_err(|it| (nth, it))
    };
    let epochs = parts.iter().enumerate().map(epoch).collect::<Result<Vec<Epoch>, _>>()?;
    let Epoch { origin, tick: first_tick, calendar } = epochs[0];
    // The choice goes by the units alone, so that a coordinate and its bounds come to the same one.
    let divides = |tick: i128| {
        epochs.iter().all(|it| it.tick % tick == 0 && (it.origin - origin) % tick == 0)
    };
    let (mut units, mut tick) = (parts[0].meaning.units.clone().unwrap_or_default(), first_tick);
    if let Some((finer, names)) =
        UNITS[1..].iter().find(|unit| divides(unit.0)).filter(|_| !divides(tick))
    {
        let since = split_units(&units).map_or(String::new(), |it| format!(" since {}", it.1));
        (units, tick) = (format!("{}s{since}", names[0]), *finer);
    }
    let counts =
        parts.iter().flat_map(|it| &it.task).map(|it| it.shape().iter().product::<usize>());
    planning.check_labels(counts.fold(0, usize::saturating_add), 8).map_err(|it| (0, it))?;
    let mut all = Vec::new();
    for (nth, (part, epoch)) in parts.iter().zip(&epochs).enumerate() {
        let (ratio, shift) = (epoch.tick / tick, (epoch.origin - origin) / tick);
        let moved = |label| match label {
            Label::Integer(count) => {
                Label::Integer(count.saturating_mul(ratio).saturating_add(shift))
            }
            _ => Label::Real(label.real() * ratio as f64 + shift as f64),
        };
        let labels = part.labels(planning).map_err(|it| (nth, it))?;
        let agreed = epoch.calendar.agrees_from(calendar).unwrap_or(i128::MAX) as f64;
        if labels.iter().any(|it| it.real() * (epoch.tick as f64) + (epoch.origin as f64) < agreed)
        {
            let cause = "its calendar and the first input's differ in its dates before 1582-10-15";
            return Err((nth, fault!(Format, "{cause}")));
        }
        all.push(Vec::from_iter(labels.into_iter().map(moved)));
    }
    let mut to = parts[0].type_for(all.iter().flatten());
    let is_exact =
        |it: &Label| it.item(to).and_then(|item| Label::of_item(&item, to)).as_ref() == Some(it);
    if to.is_float() && !all.iter().flatten().all(is_exact) {
        to = Scalar::of_number(Number::F64);
    }
    let mut all =
        all.into_iter().zip(epochs.iter().map(|it| (it.origin, it.tick) == (origin, tick)));
    each(parts, |part| {
        let ((labels, is_same), shape) =
            (all.next().unwrap_or_default(), part.task()?.shape().to_vec());
        part.meaning.units = Some(units.clone());
        if is_same && part.scalar() == Some(to) {
            return Ok(());
        }
        part.meaning.valid = [None; 2];
        part.relabel(&shape, &labels, Some(to), planning)
    })
}

/// No one packing holds the values of several exactly, so each part is unpacked by its own.
fn unpack(parts: &mut [Variable], planning: &mut Planning<'_, '_>) -> Outcome {
    if planning.is_unscaled {
        let nth = parts.iter().position(|it| it.meaning.packing != parts[0].meaning.packing);
        let error = fault!(Format, "it is packed by other factors than the first input");
        return Err((
            nth.unwrap_or(0),
            error.hint(Setting::Unscaled, "cannot keep the stored numbers of both"),
        ));
    }
    // Floats that are added to keep their type, if that is much finer than the packing.
    let floats = parts[0]
        .scalar()
        .filter(|it| it.is_float() && it.size >= 4 && parts[0].meaning.packing.is_none());
    each(parts, |part| {
        if part.meaning.packing.is_none() {
            return Ok(());
        }
        let is_coarse = part.scalar().is_some_and(|it| it.size <= 2);
        part.unpack(planning)?;
        match floats.filter(|&to| is_coarse && Some(to) != part.scalar()) {
            Some(to) => part.mark_gaps(to, Some(to.spare_marker()), planning),
            None => Ok(()),
        }
    })
}

/// The first's type if the parts have one, or else one that holds all their values.
fn common_type(parts: &[Variable], may_widen: bool) -> Result<Option<Scalar>, (usize, Error)> {
    let types = Vec::from_iter(parts.iter().flat_map(|it| &it.task).map(|it| &it.item_type));
    let Some(odd) =
        types.iter().position(|it| it.swaps(types[0]).is_none_or(|words| !words.is_empty()))
    else {
        return Ok(types[0].scalar());
    };
    let wider =
        [Number::I16, Number::I32, Number::I64, Number::F32, Number::F64].map(Scalar::of_number);
    let mut own = Vec::from_iter(types.iter().filter_map(|it| it.scalar()));
    own.dedup();
    let holds_all = |to: &Scalar| types.iter().all(|it| it.scalar().is_some_and(|it| to.holds(it)));
    own.into_iter().chain(wider).find(holds_all).filter(|_| may_widen).map(Some).ok_or_else(|| {
        let [ours, theirs] = [odd, 0].map(|nth| types[nth].briefly());
        let error =
            fault!(ItemType, "its items are {ours}, but those of the first input are {theirs}");
        (odd, error.hint(Setting::Astype, "can convert it first"))
    })
}

impl Variable {
    /// Whether its type is only a way to store its values. In a bare array, another type is more
    /// likely to be a wrong file.
    fn may_widen(&self) -> bool {
        let is_scaled = |task: &crate::task::Task| task.sources[0].scaling.is_some();
        self.is_labelled
            || self.notes.is_text_of_any_length
            || self.meaning.packing.is_some()
            || self.task.as_ref().is_ok_and(is_scaled)
    }

    fn widen_text(&mut self, to: Scalar, planning: &mut Planning<'_, '_>) -> Result<()> {
        let Some(old) = self.scalar().filter(|&old| old != to) else { return Ok(()) };
        self.swap_bytes(&Scalar { size: old.size, ..to }.into())?;
        let shape = self.task()?.shape().to_vec();
        let count = shape.iter().product();
        planning.check_labels(count, to.size)?;
        let (narrow, mut wide) =
            (self.task()?.clone().gather(true, &mut planning.reading())?, vec![0; count * to.size]);
        for nth in 0..count {
            wide[nth * to.size..][..old.size]
                .copy_from_slice(&narrow[nth * old.size..][..old.size]);
        }
        self.notes
            .fill
            .iter_mut()
            .chain(&mut self.notes.missing)
            .for_each(|item| item.resize(to.size, 0));
        self.hold(to.into(), &shape, wide, planning)
    }
}

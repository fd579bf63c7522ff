//! Converting a variable's items, so that a gap stays a gap and a value stays a value.

use std::ops::Range;

use restride::internal::{Alarm, AstypeExt, Care};
use restride::{Astype, Factor, Number, Operation};

use super::labels::Label;
use super::model::Dataset;
use super::planning::Planning;
use super::variable::{Fate, Packing, Variable};
use crate::error::{Error, Result, ensure, fault};
use crate::hint::Setting;
use crate::item_type::{ItemType, Scalar};

/// What becomes of the gaps in a conversion.
enum Gaps {
    /// There are none, or they are only numbers like any other.
    Ignored,
    Marked(Vec<u8>),
    /// The result has no way to show one.
    Refused,
    /// As `Refused`, but the items are not asked to change.
    Masked,
}

impl Dataset {
    /// Readies it for a target that cannot say what its numbers mean. Integers that are not packed
    /// stay as they are, since many have a marker only because their format has one by default.
    pub(crate) fn shed_meaning(&mut self, planning: &mut Planning<'_, '_>) -> Result<()> {
        let keeps_packing = planning.keeps_packing;
        // NIfTI has no marker, and in its first version only factors of 32 bits.
        let stays_packed = |it: &Variable| {
            let is_short =
                |it: Packing| [it.scale, it.offset].iter().all(|&it| f64::from(it as f32) == it);
            keeps_packing
                && !it.has_markers()
                && (it.meaning.position.is_some() || it.meaning.packing.is_some_and(is_short))
        };
        let is_needed = |it: &&mut Variable| {
            it.fate == Fate::Written
                && !stays_packed(it)
                && (it.meaning.packing.is_some() || it.scalar().is_some_and(Scalar::is_float))
        };
        self.variables.iter_mut().filter(is_needed).try_for_each(|it| it.unpack(planning))
    }

    /// Has the conversion fail if it meets a gap among integers, whose marker would pass for a value.
    pub(crate) fn refuse_marked_gaps(&mut self, planning: &Planning<'_, '_>) -> Result<()> {
        let is_marked = |it: &&mut Variable| it.fate == Fate::Written && it.has_markers();
        self.variables.iter_mut().filter(is_marked).try_for_each(|variable| {
            let own = variable.task()?.item_type.clone();
            variable.recode(&own, Astype::new(own.dtype()), Gaps::Masked, planning)
        })
    }
}

impl Variable {
    pub(super) fn astype(
        &mut self,
        to: &ItemType,
        mut how: Astype,
        planning: &mut Planning<'_, '_>,
    ) -> Result<()> {
        let (from, is_scaled) =
            (self.task()?.item_type.clone(), how.scale.is_some() || how.bias.is_some());
        let (Some(old), Some(new)) = (from.number(), to.number()) else {
            ensure!(!is_scaled, ItemType, "astype: {} cannot be scaled", from.briefly());
            return self.swap_bytes(to);
        };
        if is_scaled && self.meaning.packing.is_some() {
            let error =
                fault!(Format, "astype: its numbers are packed, so readers would scale them twice");
            return Err(error.hint(
                Setting::Unpack,
                "first gives the values, with their own scale and offset applied",
            ));
        }
        if from.dtype() == to.dtype() && !is_scaled && self.meaning.packing.is_none() {
            self.meaning.has_other_sign = false;
            return self.task.as_mut().map(|it| it.item_type = to.clone()).map_err(|it| it.clone());
        }
        self.look_for_unwritten(new.is_float(), planning)?;
        let stays_packed = "iu".contains(new.kind) && planning.keeps_packing;
        if self.meaning.packing.is_some() && !stays_packed || new.kind == 'c' && self.has_markers()
        {
            self.unpack(planning)?;
            return self.astype(to, how, planning);
        }
        // Clamping packed numbers would clamp the values to some range that nobody has asked for.
        how.saturate &= self.meaning.packing.is_none() || old.is_float();
        let gaps = self.gaps_in(old, new, &how, planning)?;
        self.is_scaled |= is_scaled;
        self.recode(to, how, gaps, planning)
    }

    /// Takes netCDF's items that were never written for gaps, since no reader would know them once
    /// they are converted. Coordinates have no gaps.
    pub(super) fn mark_unwritten(&mut self) {
        let unwritten = self.meaning.unwritten.take().filter(|_| !self.is_coordinate);
        self.meaning.markers.extend(unwritten);
    }

    /// A marker has readers take integers for floats, so unless the result `is_float` anyway, it
    /// gets one only if there is such an item.
    fn look_for_unwritten(
        &mut self,
        is_float: bool,
        planning: &mut Planning<'_, '_>,
    ) -> Result<()> {
        let Some(item) = self.meaning.unwritten.clone().filter(|_| !self.is_coordinate) else {
            return Ok(());
        };
        if is_float || self.find_out(|it| it.has_gap(vec![item], planning))? {
            self.mark_unwritten();
        }
        Ok(())
    }

    /// Whether a gap is something other than a NaN.
    pub(super) fn has_markers(&self) -> bool {
        let is_nan =
            |item: &Vec<u8>| self.scalar().and_then(|it| it.real(item)).is_some_and(f64::is_nan);
        !self.meaning.markers.iter().all(is_nan)
    }

    fn gaps_in(
        &mut self,
        old: Scalar,
        new: Scalar,
        how: &Astype,
        planning: &mut Planning<'_, '_>,
    ) -> Result<Gaps> {
        let (markers, is_scaled) =
            (&self.meaning.markers, how.scale.is_some() || how.bias.is_some());
        if markers.is_empty() && !(self.is_labelled && old.is_float()) {
            let is_lost = planning.replaces_source && old.is_float() && "iu".contains(new.kind);
            return Ok(if is_lost && !how.saturate { Gaps::Refused } else { Gaps::Ignored });
        }
        let same = markers.iter().find_map(|item| {
            let number = Label::of_item(item, old).filter(|it| !it.is_gap())?;
            number.item(new).filter(|item| Label::of_item(item, new) == Some(number.clone()))
        });
        // Where values may change, an old marker such as 0 is likely to be hit.
        let keeps_values = !is_scaled && !how.saturate && old.is_float() == new.is_float();
        Ok(match same {
            _ if new.kind == 'c' || new.is_float() && markers.is_empty() => Gaps::Ignored,
            _ if new.kind == 'b' => Gaps::Refused,
            Some(same) if keeps_values && !(new.is_float() && new.size < 4) => Gaps::Marked(same),
            _ if new.is_float() => Gaps::Marked(new.spare_marker()),
            same if !planning.keeps_attributes => {
                same.filter(|_| !is_scaled).map_or(Gaps::Refused, Gaps::Marked)
            }
            // Here values may well reach the end of the range, so that is taken only if it must be.
            _ if (how.saturate || new.size == 1)
                && !self.find_out(|it| it.has_gap(it.meaning.markers.clone(), planning))? =>
            {
                Gaps::Ignored
            }
            _ => Gaps::Marked(new.spare_marker()),
        })
    }

    /// Reads its items up to the first NaN or one of the `markers`.
    fn has_gap(&self, markers: Vec<Vec<u8>>, planning: &mut Planning<'_, '_>) -> Result<bool> {
        if planning.is_worker {
            return Ok(true);
        }
        let (mut task, alarm) = (self.task()?.clone(), Alarm::new());
        let care = Care { markers, on_gap: Some(alarm.clone()), ..Care::default() };
        task.then(Operation::Astype(Astype::new(Number::Bool).with_care(care)))?;
        task.trips(&alarm, &mut planning.reading())
    }

    /// Gives it the values that a reader would decode, in the type that xarray would.
    pub(super) fn unpack(&mut self, planning: &mut Planning<'_, '_>) -> Result<()> {
        let is_float = self.scalar().is_some_and(Scalar::is_float);
        self.look_for_unwritten(
            is_float || self.meaning.packing.is_some() || self.has_markers(),
            planning,
        )?;
        if self.meaning.packing.is_none() && !self.has_markers() {
            return Ok(());
        }
        let old = self.scalar().ok_or_else(|| fault!(ItemType, "only numbers can be unpacked"))?;
        let to = match self.meaning.packing {
            None if old.is_float() => old,
            None if old.size <= 2 => Scalar::of_number(Number::F32),
            _ => Scalar::of_number(Number::F64),
        };
        let mut how = Astype::new(to.dtype());
        let (unpacked, valid_is_unpacked) = (self.meaning.clone(), self.meaning.valid_is_unpacked);
        if let Some(Packing { scale, offset }) = self.meaning.packing.take() {
            if !(scale + offset).is_finite() {
                return Err(
                    self.blame(fault!(Format, "its scale and its offset are not one number each"))
                );
            }
            how = how.scale(scale).bias(offset);
        }
        let has_gaps = !self.meaning.markers.is_empty();
        self.recode(
            &to.into(),
            how,
            if has_gaps { Gaps::Marked(to.spare_marker()) } else { Gaps::Ignored },
            planning,
        )?;
        (self.meaning.actual, self.meaning.valid_is_unpacked) = (unpacked.actual, false);
        if valid_is_unpacked {
            self.meaning.valid = unpacked.valid;
        }
        Ok(())
    }

    /// The item that marks its gaps. If it has none, it gets one that no value may have.
    pub(super) fn gap_item(&mut self, planning: &mut Planning<'_, '_>) -> Result<Vec<u8>> {
        let scalar = self.scalar().ok_or_else(|| fault!(ItemType, "only numbers can have gaps"))?;
        let marker = self.meaning.markers.first().cloned().unwrap_or_else(|| scalar.spare_marker());
        if self.meaning.markers.is_empty() && !scalar.is_float() {
            self.mark_gaps(scalar, Some(marker.clone()), planning)?;
        }
        Ok(marker)
    }

    /// Converts its items to a type that holds them all, and its gaps to `marker`.
    pub(super) fn mark_gaps(
        &mut self,
        to: Scalar,
        marker: Option<Vec<u8>>,
        planning: &mut Planning<'_, '_>,
    ) -> Result<()> {
        let has_other_sign = self.meaning.has_other_sign && Some(to) == self.scalar();
        self.recode(
            &to.into(),
            Astype::new(to.dtype()),
            marker.map_or(Gaps::Ignored, Gaps::Marked),
            planning,
        )?;
        self.meaning.has_other_sign = has_other_sign;
        Ok(())
    }

    fn recode(
        &mut self,
        to: &ItemType,
        mut how: Astype,
        gaps: Gaps,
        planning: &Planning<'_, '_>,
    ) -> Result<()> {
        let not_numbers = || fault!(ItemType, "astype: only numbers can be converted");
        let (old, new) =
            self.task()?.item_type.number().zip(to.number()).ok_or_else(not_numbers)?;
        how.dtype = to.dtype();
        let (mut care, mut tripwires) = (Care::default(), Vec::new());
        let mut alarm = |error: Error| {
            tripwires.push((Alarm::new(), self.blame(error)));
            tripwires.last().map(|it| it.0.clone())
        };
        let may_overflow = !(new.is_float() && new.size == 8 && old.size < 8);
        if may_overflow && self.meaning.packing.is_some() {
            let error =
                fault!(ItemType, "astype: a packed number is too large or too small for {to}");
            care.on_overflow = alarm(error.hint(
                Setting::Unpack,
                "first gives the values, which can then be scaled or clamped",
            ));
        } else if may_overflow
            && (self.is_labelled || !self.meaning.markers.is_empty() || planning.replaces_source)
        {
            let error = fault!(ItemType, "astype: a value is too large or too small for {to}");
            care.on_overflow = alarm(if how.saturate {
                error
            } else {
                error.hint(Setting::Saturate, "clamps such values")
            });
        }
        match gaps {
            Gaps::Ignored => {}
            Gaps::Refused => {
                care.markers = self.meaning.markers.clone();
                let cause =
                    format!("astype: it has a gap or a NaN, which {to} in this target cannot show");
                care.on_gap = alarm(match self.is_labelled || !care.markers.is_empty() {
                    true => {
                        fault!(ItemType, "{cause}: keep it as floats, or write integers to Zarr")
                    }
                    false => fault!(ItemType, "{cause}").hint(Setting::Saturate, "makes it 0"),
                });
            }
            Gaps::Masked => {
                care.markers = self.meaning.markers.clone();
                let error =
                    fault!(ItemType, "it has masked items, which {to} can show only in Zarr");
                care.on_gap = alarm(
                    error
                        .hint(Setting::Unpack, "gives floats with NaN for them")
                        .hint(Setting::Unscaled, "gives the numbers under the mask"),
                );
            }
            Gaps::Marked(marker) => {
                if let Some(number) = Label::of_item(&marker, new).filter(|it| !it.is_gap()) {
                    let error = fault!(
                        ItemType,
                        "a value would be stored as {number}, which marks the gaps in {to}"
                    );
                    care.on_collision = alarm(
                        error.hint(Setting::Astype, "with a wider type leaves room for both"),
                    );
                }
                (care.markers, care.gap) = (self.meaning.markers.clone(), Some(marker));
            }
        }
        let is_gap = |item: &Vec<u8>| {
            self.meaning.markers.contains(item) || old.real(item).is_some_and(f64::is_nan)
        };
        self.notes.fill = match (self.notes.fill.take(), &care.gap) {
            (Some(fill), Some(gap)) if is_gap(&fill) => Some(gap.clone()),
            (Some(fill), _) if new.is_float() && old.real(&fill).is_some_and(f64::is_nan) => {
                Some(new.spare_marker())
            }
            (fill, _) => fill
                .filter(|it| !is_gap(it))
                .and_then(|it| how.apply_to_item(old.dtype(), &it).ok()),
        };
        self.convert_limits(old, new, &how);
        self.meaning.markers = Vec::from_iter(care.gap.clone());
        (self.meaning.unwritten, self.meaning.has_other_sign, self.is_changed) =
            (None, false, true);
        let task = self.task.as_mut().map_err(|error| error.clone())?;
        task.convert(Operation::Astype(how.with_care(care)), to.clone(), tripwires)
    }

    /// Has the numbers that describe its values go the way of the values.
    fn convert_limits(&mut self, old: Scalar, new: Scalar, how: &Astype) {
        let list = |factor: &Option<Factor>| match factor {
            &Some(Factor::All(value)) => vec![Some(value)],
            Some(list) => {
                Vec::from_iter([f64::min, f64::max].map(|pick| list.values().reduce(pick)))
            }
            None => vec![None],
        };
        let (scales, biases) = (list(&how.scale), list(&how.bias));
        // By the same loops as the items, so that none is rounded out of its range.
        let converted = |number: f64, scale: Option<f64>, bias: Option<f64>| {
            let exact = Label::Real(number)
                .item(old)
                .filter(|item| old.real(item).is_some_and(f64::is_finite));
            let from = if exact.is_some() { old } else { Scalar::of_number(Number::F64) };
            let to = if new.kind == 'c' { new.part() } else { new };
            let mut one = Astype::new(to.dtype()).saturate(
                how.saturate || to.is_float() || !from.is_float() && scale.or(bias).is_none(),
            );
            (one.scale, one.bias) = (scale.map(Factor::All), bias.map(Factor::All));
            let item = exact.unwrap_or_else(|| number.to_ne_bytes().into());
            one.apply_to_item(from.dtype(), &item)
                .ok()
                .and_then(|item| to.real(&item))
                .unwrap_or(number)
        };
        let range = |ends: [Option<f64>; 2]| {
            [0, 1].map(|side| {
                let pairs =
                    scales.iter().flat_map(|&scale| biases.iter().map(move |&bias| (scale, bias)));
                let end = |(scale, bias): (Option<f64>, _)| {
                    Some(converted(
                        ends[side ^ usize::from(scale.is_some_and(|it| it < 0.0))]?,
                        scale,
                        bias,
                    ))
                };
                pairs
                    .map(end)
                    .collect::<Option<Vec<_>>>()?
                    .into_iter()
                    .reduce([f64::min, f64::max][side])
            })
        };
        let meaning = &mut self.meaning;
        if !meaning.valid_is_unpacked {
            meaning.valid = range(meaning.valid);
        }
        if meaning.packing.is_none() {
            meaning.actual = range(meaning.actual);
        }
        if let (&[scale], &[bias]) = (&scales[..], &biases[..]) {
            meaning.codes.iter_mut().for_each(|code| *code = converted(*code, scale, bias));
        }
    }

    /// Changes nothing but the byte order, which is all that can be done to what is no number.
    pub(crate) fn swap_bytes(&mut self, to: &ItemType) -> Result<()> {
        let task = self.task.as_mut().map_err(|error| error.clone())?;
        let (before, after) = (task.item_type.briefly(), to.briefly());
        let only = "only NumPy's numbers, bfloat16, float8_e4m3fn and float8_e5m2 can change more \
                    than their byte order";
        let words = task.item_type.swaps(to);
        let words = words
            .ok_or_else(|| fault!(ItemType, "astype: {before} cannot become {after}: {only}"))?;
        if words.is_empty() {
            task.item_type = to.clone();
            return Ok(());
        }
        self.swap_special_items(&words);
        let task = self.task.as_mut().map_err(|error| error.clone())?;
        match to.number() {
            Some(_) => {
                task.convert(Operation::Astype(Astype::new(to.dtype())), to.clone(), Vec::new())
            }
            None => task.convert(Operation::SwapBytes(words), to.clone(), Vec::new()),
        }
    }

    /// Reverses these bytes of each item, and leaves the name of its type to the caller.
    pub(super) fn swap_words(&mut self, words: &[Range<usize>]) -> Result<()> {
        self.swap_special_items(words);
        self.task.as_mut().map_err(|it| it.clone())?.then(Operation::SwapBytes(words.to_vec()))
    }

    fn swap_special_items(&mut self, words: &[Range<usize>]) {
        let of_notes = self.notes.fill.iter_mut().chain(&mut self.notes.missing);
        for item in of_notes.chain(&mut self.meaning.markers) {
            words.iter().for_each(|word| item[word.clone()].reverse());
        }
        self.is_changed = true;
    }
}

//! Axes whose indices lie evenly in space or time, as those of an image or a scan do.

use restride::{Layout, Order, Slice};

use super::along::Along;
use super::model::Dataset;
use super::spacing::IndexMap;
use super::variable::{Fate, Variable};
use crate::description::Description;
use crate::error::{Result, ensure, fault};
use crate::format::{Array, Notes};
use crate::format_name::Format;
use crate::item_type::ItemType;
use crate::task::Task;
use crate::text::quote;

/// The falling and the rising way along each direction in a scanner.
const WAYS: &str = "LRPAIS";

/// The first of the indices that a slice picks, the step to the next, and their number.
fn picked(slice: Slice, size: usize) -> Result<(usize, isize, usize)> {
    let picked = Layout::c_order([size])?.slice([slice])?;
    let step = if let Slice::Range { step, .. } = slice { step } else { 1 };
    Ok((picked.base(), step, picked.shape().first().copied().unwrap_or(1)))
}

impl Along {
    /// Where the new indices lie among the old ones of an axis of this `size`, if they lie evenly.
    pub(super) fn index_map(&self, size: usize) -> Result<Option<IndexMap>> {
        let map = |origin: f64, step: f64| Some(IndexMap { origin, step });
        // The copies of an item share the place that it had.
        let spread = |copies: usize| map(0.5 / copies as f64 - 0.5, 1.0 / copies as f64);
        Ok(match *self {
            Self::Slice(slice) => {
                picked(slice, size).map(|(first, step, _)| map(first as f64, step as f64))?
            }
            Self::Pad((before, _), _) => map(-(before as f64), 1.0),
            Self::Stretch(factor) => spread(factor.max(1)),
            Self::Rebin(new) if new > size => spread(new / size.max(1)),
            Self::Rebin(new) => map(0.0, (size / new.max(1)) as f64),
            Self::Take(ref indices) => {
                let indices = indices.iter().map(|index| index.rem_euclid(size as isize) as usize);
                match Self::picking(&Vec::from_iter(indices), size) {
                    slice @ Self::Slice(_) => return slice.index_map(size),
                    _ => None,
                }
            }
            Self::Roll(shift) => {
                map(0.0, 1.0).filter(|_| shift.rem_euclid(size.max(1) as isize) == 0)
            }
            Self::Repeat(_) | Self::Tile(_) => None,
        })
    }

    /// What this change to an axis of the `fine` size is for one that has the `coarse` size, and one
    /// index for every `factor` of those. A crop covers at least the same stretch.
    pub(super) fn coarsened(&self, [fine, coarse]: [usize; 2], factor: f64) -> Result<Self> {
        let down = |index: usize| {
            ((index as f64 / factor + 1e-9) as usize).min(coarse.saturating_sub(1)) as isize
        };
        let up = |count: usize| (count as f64 / factor - 1e-9).ceil() as usize;
        Ok(match *self {
            Self::Slice(slice) => match (slice, picked(slice, fine)?) {
                (Slice::Index(_), (index, ..)) => Self::Slice(Slice::Index(down(index))),
                (_, (_, _, 0)) => Self::Slice((0..0).into()),
                (_, (first, step, count)) => {
                    let last = first.saturating_add_signed(step * (count - 1) as isize);
                    let stop = Some(down(last) + step.signum()).filter(|&stop| stop >= 0);
                    Self::Slice(Slice::Range { start: Some(down(first)), stop, step })
                }
            },
            Self::Pad((before, after), mode) if coarse > 1 => {
                Self::Pad((up(before), up(after)), mode)
            }
            Self::Stretch(factor) => Self::Stretch(factor),
            Self::Rebin(new) if new > fine => Self::Stretch(new / fine.max(1)),
            Self::Rebin(new) => Self::Slice(Slice::every((fine / new.max(1)) as isize)),
            Self::Take(ref indices) if coarse > 1 => {
                let indices =
                    indices.iter().map(|it| down(it.rem_euclid(fine as isize) as usize) as usize);
                let mut indices = Vec::from_iter(indices);
                indices.dedup();
                Self::picking(&indices, coarse)
            }
            // One index stands for all, or else the grid is lost, which its convention refuses.
            _ => Self::Slice(Slice::every(1)),
        })
    }
}

impl Dataset {
    /// Turns and flips the axes of each scan, so that they point the ways that `codes` such as `RAS`
    /// spell. It returns the dimensions that must be flipped for that.
    pub(super) fn orient(&mut self, codes: &str, matched: &[usize]) -> Result<Vec<usize>> {
        let way =
            |letter: char| WAYS.find(letter.to_ascii_uppercase()).map(|at| (at / 2, at % 2 == 1));
        let ways = codes.trim().chars().map(way).collect::<Option<Vec<_>>>().unwrap_or_default();
        let is_whole = ways.len() == 3 && (0..3).all(|row| ways.iter().any(|way| way.0 == row));
        ensure!(
            is_whole,
            Argument,
            "orient: {} needs one of L or R, of P or A, and of I or S",
            quote(codes)
        );
        let (mut flipped, mut is_scan) = (Vec::new(), false);
        for &number in matched {
            let variable = &self.variables[number];
            let Some(position) = &variable.meaning.position else { continue };
            let places =
                position.axes.map(|it| variable.dimensions.iter().position(|&own| own == it));
            let (Some(matrix), [Some(x), Some(y), Some(z)]) =
                (self.placed(&position.forms[0], position.axes), places)
            else {
                return Err(variable
                    .blame(fault!(Format, "orient: it no longer has three even axes in space")));
            };
            let (columns, mut slots, axes) = (nearest_columns(&matrix), [x, y, z], position.axes);
            slots.sort_unstable();
            let mut order = Vec::from_iter(0..variable.dimensions.len());
            // The names stay in their places, so that `x` is still the first axis.
            let names = axes.map(|it| self.dimensions[it].name.clone());
            for ((slot, &(row, is_rising)), name) in slots.into_iter().zip(&ways).zip(names) {
                let column = columns[row];
                (order[slot], self.dimensions[axes[column]].name) = ([x, y, z][column], name);
                flipped.extend(((matrix[row][column] > 0.0) != is_rising).then_some(axes[column]));
            }
            self.variables[number].permute(&order)?;
            is_scan = true;
        }
        ensure!(
            is_scan,
            Format,
            "orient: only a scan with a position in space, as from NIfTI, can be turned"
        );
        Ok(flipped)
    }

    /// `matrix`, whose columns are for these dimensions in the source, for their indices as they are now.
    pub(crate) fn placed(&self, matrix: &[[f64; 4]; 3], axes: [usize; 3]) -> Option<[[f64; 4]; 3]> {
        let [x, y, z] = axes.map(|it| self.dimensions[it].map);
        let maps = [x?, y?, z?];
        Some(matrix.map(|row| {
            let shift: f64 = (0..3).map(|it| row[it] * maps[it].origin).sum();
            [0, 1, 2, 3].map(|it| maps.get(it).map_or(row[3] + shift, |map| row[it] * map.step))
        }))
    }

    /// Adds a coordinate that a convention keeps in attributes. It follows the data and is not written.
    pub(crate) fn add_labels(
        &mut self,
        name: String,
        dimension: usize,
        item_type: ItemType,
        items: Vec<u8>,
    ) -> Result<&mut Variable> {
        let shape = [self.dimensions[dimension].size];
        let description = Description::new(Format::Zarr, item_type, &shape, Order::C, 0)?;
        let mut variable =
            Variable::new(name, Task::new(Array::held(description, items)), Notes::default());
        (variable.fate, variable.dimensions) = (Fate::Consulted, vec![dimension]);
        (variable.is_coordinate, variable.is_labelled) = (true, true);
        let number = self.add_variable(variable);
        Ok(&mut self.variables[number])
    }

    /// Puts a variable's axes in the order of `rank`, unless a step has set their order.
    pub(crate) fn sort_axes<K: Ord>(
        &mut self,
        number: usize,
        rank: impl Fn(&Self, usize) -> K,
    ) -> Result<()> {
        let variable = &self.variables[number];
        let mut order = Vec::from_iter(0..variable.dimensions.len());
        if !variable.is_permuted {
            order.sort_by_key(|&axis| rank(self, variable.dimensions[axis]));
        }
        self.variables[number].permute(&order)
    }
}

impl Variable {
    /// The ways that the axes of a scan pointed in its source, as letters such as `RAS`.
    pub(crate) fn orientation(&self) -> Option<String> {
        let matrix = &self.meaning.position.as_ref()?.forms[0];
        let mut letters = ['?'; 3];
        for (row, column) in nearest_columns(matrix).into_iter().enumerate() {
            letters[column] = WAYS.chars().nth(2 * row + usize::from(matrix[row][column] > 0.0))?;
        }
        Some(String::from_iter(letters))
    }
}

/// For each direction in space, the column of `matrix` that points most nearly along it.
fn nearest_columns(matrix: &[[f64; 4]; 3]) -> [usize; 3] {
    let length = |column: usize| matrix.iter().map(|row| row[column].powi(2)).sum::<f64>().sqrt();
    let mut entries = Vec::from_iter((0..9).map(|nth| (nth / 3, nth % 3)));
    let share = |&(row, column): &(usize, usize)| matrix[row][column].abs() / length(column);
    entries.sort_by(|one, other| share(other).total_cmp(&share(one)));
    let mut columns = [None; 3];
    for (row, column) in entries {
        if columns[row].is_none() && !columns.contains(&Some(column)) {
            columns[row] = Some(column);
        }
    }
    columns.map(Option::unwrap_or_default)
}

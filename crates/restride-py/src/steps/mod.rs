//! The methods of `Lazy` that add a step to its chain. The functions of the same names call them.

mod astype;
mod indices;
mod join;
mod link;
mod pad;

use pyo3::exceptions::PyOverflowError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping, PyTuple};
use restride::Operation;

pub use self::join::{Cast, Join, stack_list};
use crate::arguments::{self, Integers};
use crate::lazy::Lazy;
use crate::pattern;

impl Lazy {
    /// The axes in this order, or reversed.
    pub fn permuted(slf: &Bound<'_, Self>, name: &str, axes: Option<&Integers>) -> PyResult<Self> {
        let reversed = || (0..slf.get().ndim() as isize).rev().collect();
        let axes = axes.map_or_else(reversed, |axes| axes.values().to_vec());
        Self::then(slf, name, Operation::Permute(axes))
    }
}

#[pymethods]
impl Lazy {
    fn __getitem__(slf: &Bound<'_, Self>, key: &Bound<'_, PyAny>) -> PyResult<Self> {
        Self::then(slf, "slice", Operation::Slice(arguments::subscript(key)?))
    }

    /// Reverse `axis`.
    ///
    /// >>> restride.copy(restride.lazy(np.arange(3)).flip(-1))
    /// array([2, 1, 0])
    fn flip(slf: &Bound<'_, Self>, axis: isize) -> PyResult<Self> {
        Self::then(slf, "flip", Operation::Flip(axis))
    }

    /// Reorder the axes: axis `k` of the result is axis `axes[k]`.
    ///
    /// >>> restride.lazy(np.empty((2, 3, 4))).permute(2, 0, 1).shape
    /// (4, 2, 3)
    #[pyo3(signature = (*axes))]
    fn permute(slf: &Bound<'_, Self>, axes: &Bound<'_, PyTuple>) -> PyResult<Self> {
        Self::permuted(slf, "permute", Some(&Integers::from_varargs(axes)?))
    }

    /// Put all the axes in reverse order. As in NumPy, given `axes` it is `permute`.
    ///
    /// >>> restride.lazy(np.empty((2, 3, 4))).transpose().shape
    /// (4, 3, 2)
    #[pyo3(signature = (*axes))]
    fn transpose(slf: &Bound<'_, Self>, axes: &Bound<'_, PyTuple>) -> PyResult<Self> {
        if slf.get().is_like_tensor() {
            arguments::refuse_tensor_swap(axes, slf.get().ndim())?;
        }
        let axes = (!axes.is_empty()).then(|| Integers::from_varargs(axes)).transpose()?;
        Self::permuted(slf, "transpose", axes.as_ref())
    }

    /// The same items in the same C order under `shape`, in which one size may be -1.
    ///
    /// >>> restride.copy(restride.lazy([[1, 2], [3, 4]]).transpose().reshape(-1))
    /// array([1, 3, 2, 4])
    #[pyo3(signature = (*shape))]
    fn reshape(slf: &Bound<'_, Self>, shape: &Bound<'_, PyTuple>) -> PyResult<Self> {
        let shape = Integers::from_varargs(shape)?.values().to_vec();
        Self::then(slf, "reshape", Operation::Reshape(shape))
    }

    /// As `restride.rearrange`.
    ///
    /// >>> restride.lazy(np.empty((4, 5, 3))).rearrange("h w c -> c (w h)").shape
    /// (3, 20)
    #[pyo3(signature = (pattern, /, *, sizes=None, **named_sizes))]
    fn rearrange(
        slf: &Bound<'_, Self>,
        pattern: &Bound<'_, PyAny>,
        sizes: Option<&Bound<'_, PyMapping>>,
        named_sizes: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let pattern = pattern::resolve("rearrange", pattern, sizes, named_sizes)?;
        Self::then(slf, "rearrange", Operation::Pattern(pattern))
    }

    /// As `restride.tile`.
    ///
    /// >>> restride.copy(restride.lazy([1, 2, 3]).tile(1000)[2:6])
    /// array([3, 1, 2, 3])
    pub fn tile(slf: &Bound<'_, Self>, reps: Integers) -> PyResult<Self> {
        Self::then(slf, "tile", Operation::Tile(reps.sizes("tile", "count")?.to_vec()))
    }

    /// As `restride.stretch`.
    ///
    /// >>> restride.copy(restride.lazy([1, 2]).stretch(3)[1:])
    /// array([1, 1, 2, 2, 2])
    pub fn stretch(slf: &Bound<'_, Self>, factors: Integers) -> PyResult<Self> {
        let factors = factors.size_per_axis("stretch", "factor", slf.get().ndim())?;
        Self::then(slf, "stretch", Operation::Stretch(factors.to_vec()))
    }

    /// As `restride.rebin`.
    ///
    /// >>> restride.copy(restride.lazy([1, 2, 3, 4]).rebin(2))
    /// array([1, 3])
    pub fn rebin(slf: &Bound<'_, Self>, shape: Integers) -> PyResult<Self> {
        Self::then(slf, "rebin", Operation::Rebin(shape.sizes("rebin", "size")?.to_vec()))
    }

    /// As `restride.roll`.
    ///
    /// >>> restride.copy(restride.lazy([1, 2, 3]).roll(1))
    /// array([3, 1, 2])
    #[pyo3(signature = (shift, axis=None))]
    pub fn roll(
        slf: &Bound<'_, Self>,
        shift: &Bound<'_, PyAny>,
        axis: Option<Integers>,
    ) -> PyResult<Self> {
        let shifts = match shift.extract::<Integers>() {
            // A shift may be any integer. Each axis's size divides the number of items, so taking
            // the shift modulo that number changes no result.
            Err(error) if error.is_instance_of::<PyOverflowError>(slf.py()) => {
                let integers = slf.py().import("numpy")?.call_method1("array", (shift, "O"))?;
                integers.rem(slf.get().size().max(1))?.extract()?
            }
            other => other?,
        };
        let (shifts, axes) = (shifts.values().to_vec(), axis.map(|axes| axes.values().to_vec()));
        Self::then(slf, "roll", Operation::Roll { shifts, axes })
    }
}

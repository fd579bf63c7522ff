//! An operation with its arguments, and running it on NumPy arrays.

#![allow(unsafe_code)]

use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use restride::{Layout, NestedLayout, Order, Plan, SourceLayout};

use crate::arguments::{self, Integers};
use crate::array::{NdArray, Strided};
use crate::errors::During;
use crate::repeat::Repeats;
use crate::{pattern, recent};

/// A smaller copy ends sooner than another thread would hand the GIL back.
const DETACH_BYTES: usize = 128 << 10;

pub enum Operation {
    Copy(Order),
    Transpose(Option<Integers>),
    Tile(Integers),
    Stretch(Integers),
    Rebin(Integers),
    Repeat(Repeats),
    Rearrange(restride::Pattern),
}

impl Operation {
    /// A copy, unless it refers to an array, which may change.
    #[inline]
    pub fn clone_if_plain(&self) -> Option<Self> {
        Some(match self {
            Self::Copy(order) => Self::Copy(*order),
            Self::Transpose(axes) => Self::Transpose(axes.clone()),
            Self::Tile(counts) => Self::Tile(counts.clone()),
            Self::Stretch(factors) => Self::Stretch(factors.clone()),
            Self::Rebin(shape) => Self::Rebin(shape.clone()),
            Self::Rearrange(pattern) => Self::Rearrange(pattern.clone()),
            Self::Repeat(_) => return None,
        })
    }

    /// Whether the two are sure to do the same.
    #[inline]
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Copy(one), Self::Copy(other)) => one == other,
            (Self::Transpose(one), Self::Transpose(other)) => one == other,
            (Self::Tile(one), Self::Tile(other))
            | (Self::Stretch(one), Self::Stretch(other))
            | (Self::Rebin(one), Self::Rebin(other)) => one == other,
            (Self::Rearrange(one), Self::Rearrange(other)) => pattern::are_equal(one, other),
            _ => false,
        }
    }
}

/// A call of one of the copying functions, apart from its arrays.
#[pyclass(frozen, module = "restride._native")]
pub struct Job {
    pub operation: Operation,
    #[pyo3(get)]
    threads: Option<usize>,
}

/// Runs an operation on anything that the package takes.
#[inline]
pub fn call<'py>(
    operation: Operation,
    x: &Bound<'py, PyAny>,
    out: Option<&Bound<'py, PyAny>>,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    let mut job = Job { operation, threads: None };
    job.threads = arguments::threads(job.name(), threads)?;
    match (x.cast_exact::<PyUntypedArray>(), out.map(Bound::cast_exact::<PyUntypedArray>)) {
        (Ok(x), None) => job.run(x, None).map(Bound::into_any),
        // A record may leave out bytes that are another array's fields.
        (Ok(x), Some(Ok(out))) if !out.dtype().has_fields() => {
            job.run(x, Some(out)).map(Bound::into_any)
        }
        _ => {
            static RUN: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
            RUN.import(x.py(), "restride._dispatch", "run")?.call1((job, x, out))
        }
    }
}

#[pymethods]
impl Job {
    /// The name of the function.
    #[getter]
    pub fn name(&self) -> &'static str {
        match self.operation {
            Operation::Copy(_) => "copy",
            Operation::Transpose(_) => "transpose",
            Operation::Tile(_) => "tile",
            Operation::Stretch(_) => "stretch",
            Operation::Rebin(_) => "rebin",
            Operation::Repeat(_) => "repeat",
            Operation::Rearrange(_) => "rearrange",
        }
    }

    /// Whether a new result is in Fortran order.
    #[getter]
    fn is_fortran(&self) -> bool {
        matches!(self.operation, Operation::Copy(Order::Fortran))
    }

    /// The array of counts that `repeat` reads during a run.
    #[getter]
    fn counts(&self) -> Option<&Py<PyUntypedArray>> {
        match &self.operation {
            Operation::Repeat(repeats) => Some(&repeats.counts),
            _ => None,
        }
    }

    /// Writes whole items to `out`, or to a new array, and returns that.
    #[pyo3(signature = (x, out=None))]
    fn run<'py>(&self, x: &NdArray<'py>, out: Option<&NdArray<'py>>) -> PyResult<NdArray<'py>> {
        if out.is_none()
            && let Some(result) = recent::run(self, x)
        {
            return result;
        }
        let name = self.name();
        let source = Strided::of(name, x)?;
        let (layout, rank) = (&source.layout, source.layout.rank());
        let copy_plain = |layout: &Layout| self.copy(&source, layout, layout.shape(), out);
        let nested = match &self.operation {
            Operation::Copy(_) => return copy_plain(layout),
            Operation::Transpose(None) => return copy_plain(&layout.transpose()),
            Operation::Transpose(Some(axes)) => {
                return copy_plain(&layout.permute(axes.axes(name, rank)?).during(name)?);
            }
            Operation::Repeat(repeats) => return repeats.run(self, &source, out),
            Operation::Tile(counts) => layout.tile(counts.sizes(name, "count")?),
            Operation::Stretch(factors) => {
                layout.stretch(factors.size_per_axis(name, "factor", rank)?)
            }
            Operation::Rebin(shape) => layout.rebin(shape.sizes(name, "size")?),
            Operation::Rearrange(pattern) => layout.rearrange(pattern),
        };
        self.copy_nested(&source, &nested.during(name)?, out)
    }
}

impl Job {
    /// The order of a new result.
    #[inline]
    pub fn order(&self) -> Order {
        if self.is_fortran() { Order::Fortran } else { Order::C }
    }

    pub fn options(&self) -> restride::Options {
        arguments::options(self.threads)
    }

    /// Copies from `layout`, which reaches only positions that `source` does.
    pub fn copy_nested<'py>(
        &self,
        source: &Strided<'_, 'py>,
        layout: &NestedLayout,
        out: Option<&NdArray<'py>>,
    ) -> PyResult<NdArray<'py>> {
        self.copy(source, layout, layout.shape(), out)
    }

    #[inline]
    fn copy<'py>(
        &self,
        source: &Strided<'_, 'py>,
        layout: &impl SourceLayout,
        shape: &[usize],
        out: Option<&NdArray<'py>>,
    ) -> PyResult<NdArray<'py>> {
        let result = self.result(source, shape, out)?;
        if out.is_none() && source.item_size == 0 {
            return Ok(result);
        }
        let target = source.destination(self.name(), shape, &result)?;
        let plan = Plan::with_byte_steps(layout, &target.layout, source.item_size, self.options())
            .during(self.name())?;
        let (from, to) = (source.origin, target.origin);
        // SAFETY: the two arrays keep their memory alive, gaps included, and the target may be
        // written. As with NumPy's own copies, other Python threads must leave them alone.
        let copy = || unsafe { plan.run_raw(from.get(), to.get()) };
        detach_if_large(result.py(), plan.destination_bytes(), copy).during(self.name())?;
        if out.is_none() {
            recent::keep(self, source, &result, plan);
        }
        Ok(result)
    }

    /// `out`, or a new array.
    #[inline]
    pub fn result<'py>(
        &self,
        source: &Strided<'_, 'py>,
        shape: &[usize],
        out: Option<&NdArray<'py>>,
    ) -> PyResult<NdArray<'py>> {
        out.map_or_else(|| source.allocate(self.name(), shape, self.order()), |out| Ok(out.clone()))
    }
}

/// Lets other Python threads run during work on this many bytes.
#[inline]
pub fn detach_if_large<T: Send>(
    py: Python<'_>,
    bytes: usize,
    work: impl FnOnce() -> T + Send,
) -> T {
    if bytes < DETACH_BYTES { work() } else { py.detach(work) }
}

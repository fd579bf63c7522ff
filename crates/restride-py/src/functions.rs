//! The copying functions. They are compiled because a Python frame would be a quarter of the time
//! of a small copy.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping};
use restride::{Layout, Plan};

use crate::arguments::{self, Integers};
use crate::array::{NdArray, Strided};
use crate::errors::During;
use crate::job::{Operation, call};
use crate::pattern;
use crate::repeat::Repeats;

/// Copy `x`, whatever its strides, to a new dense array or into `out`.
///
/// `order` is "C" or "F", and only shapes a new array. `out` is any writable array of the result's
/// shape and dtype, and may overlap `x`. `threads` is the most threads to use; the default is every
/// core, capped by RESTRIDE_NUM_THREADS. A PyTorch tensor gives a tensor, a masked array a masked
/// array, and a Dask array a lazy Dask array. With `out`, the result is `out`.
///
/// >>> x = np.arange(6).reshape(2, 3)
/// >>> restride.copy(x.T[::-1])
/// array([[2, 5],
///        [1, 4],
///        [0, 3]])
#[pyfunction]
#[pyo3(signature = (x, out=None, *, order="C", threads=None))]
pub fn copy<'py>(
    x: &Bound<'py, PyAny>,
    out: Option<&Bound<'py, PyAny>>,
    order: &str,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    call(Operation::Copy(arguments::order("copy", order)?), x, out, threads)
}

/// Copy `x` with its axes in the order `axes`, or reversed.
///
/// Unlike `numpy.transpose`, it moves the data. `out` and `threads` are as for `copy`.
///
/// >>> restride.transpose(np.zeros((1080, 1920, 3), np.uint8), (2, 0, 1)).shape
/// (3, 1080, 1920)
#[pyfunction]
#[pyo3(signature = (x, axes=None, *, out=None, threads=None))]
pub fn transpose<'py>(
    x: &Bound<'py, PyAny>,
    axes: Option<Integers>,
    out: Option<&Bound<'py, PyAny>>,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    call(Operation::Transpose(axes), x, out, threads)
}

/// Repeat the whole of `x` `reps` times along each axis, as `numpy.tile` does.
///
/// The shorter of the shape and `reps` gains ones at the front. `out` and `threads` are as for
/// `copy`.
///
/// >>> restride.tile([1, 2], (2, 2))
/// array([[1, 2, 1, 2],
///        [1, 2, 1, 2]])
#[pyfunction]
#[pyo3(signature = (x, reps, *, out=None, threads=None))]
pub fn tile<'py>(
    x: &Bound<'py, PyAny>,
    reps: Integers,
    out: Option<&Bound<'py, PyAny>>,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    call(Operation::Tile(reps), x, out, threads)
}

/// Repeat each index of `axis`, as `numpy.repeat` does.
///
/// `repeats` is one count, or a count for each index. With no `axis`, `x` is flattened in C order
/// first. `out` and `threads` are as for `copy`.
///
/// >>> restride.repeat([[1, 2], [3, 4]], [2, 1], axis=1)
/// array([[1, 1, 2],
///        [3, 3, 4]])
#[pyfunction]
#[pyo3(signature = (x, repeats, axis=None, *, out=None, threads=None))]
pub fn repeat<'py>(
    x: &Bound<'py, PyAny>,
    repeats: &Bound<'py, PyAny>,
    axis: Option<isize>,
    out: Option<&Bound<'py, PyAny>>,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    call(Operation::Repeat(Repeats::new(repeats, axis)?), x, out, threads)
}

/// Repeat each item along every axis, in one pass.
///
/// `factors` has a factor for each axis, or is one integer for all of them. `out` and `threads`
/// are as for `copy`.
///
/// >>> restride.stretch([[1, 2]], (2, 3))
/// array([[1, 1, 1, 2, 2, 2],
///        [1, 1, 1, 2, 2, 2]])
#[pyfunction]
#[pyo3(signature = (x, factors, *, out=None, threads=None))]
pub fn stretch<'py>(
    x: &Bound<'py, PyAny>,
    factors: Integers,
    out: Option<&Bound<'py, PyAny>>,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    call(Operation::Stretch(factors), x, out, threads)
}

/// Resize `x` to `shape` by nearest sample, without averaging.
///
/// Each new size is a multiple of the old one, which repeats items, or a divisor, which keeps the
/// first of each group. `out` and `threads` are as for `copy`.
///
/// >>> restride.rebin([[1, 2, 3, 4]], (2, 2))
/// array([[1, 3],
///        [1, 3]])
#[pyfunction]
#[pyo3(signature = (x, shape, *, out=None, threads=None))]
pub fn rebin<'py>(
    x: &Bound<'py, PyAny>,
    shape: Integers,
    out: Option<&Bound<'py, PyAny>>,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    call(Operation::Rebin(shape), x, out, threads)
}

/// Copy `x` as an axis pattern says, in the notation of einops' `rearrange` and `repeat`.
///
/// `pattern` is text or a `Pattern`. Sizes of axes are keywords, or entries of `sizes`, which is
/// the way for an axis named out, threads or sizes. The result is always a copy;
/// `view(x).rearrange` is always a view. `out` and `threads` are as for `copy`.
///
/// >>> restride.rearrange([[1, 2, 3, 4]], "b (n p) -> p (b n 2)", p=2)
/// array([[1, 1, 3, 3],
///        [2, 2, 4, 4]])
#[pyfunction]
#[pyo3(signature = (x, pattern, /, *, out=None, threads=None, sizes=None, **named_sizes))]
pub fn rearrange<'py>(
    x: &Bound<'py, PyAny>,
    pattern: &Bound<'py, PyAny>,
    out: Option<&Bound<'py, PyAny>>,
    threads: Option<isize>,
    sizes: Option<&Bound<'py, PyMapping>>,
    named_sizes: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let pattern = pattern::resolve("rearrange", pattern, sizes, named_sizes)?;
    call(Operation::Rearrange(pattern), x, out, threads)
}

/// The text of the plan that `copy` would run.
#[pyfunction]
pub fn explain<'py>(
    x: &NdArray<'py>,
    out: Option<&NdArray<'py>>,
    order: &str,
    threads: Option<isize>,
) -> PyResult<String> {
    const NAME: &str = "explain";
    let (order, threads) = (arguments::order(NAME, order)?, arguments::threads(NAME, threads)?);
    let source = Strided::of(NAME, x)?;
    let (shape, size) = (source.layout.shape(), source.item_size);
    let target = match out {
        Some(out) => source.destination(NAME, shape, out)?.layout,
        None => Layout::dense(shape, order).and_then(|dense| dense.in_bytes(size)).during(NAME)?,
    };
    let plan = Plan::with_byte_steps(&source.layout, &target, size, arguments::options(threads));
    Ok(plan.during(NAME)?.to_string())
}

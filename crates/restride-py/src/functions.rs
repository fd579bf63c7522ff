//! The copying functions. They are compiled because a Python frame would be a quarter of the time
//! of a small copy.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyMapping};
use restride::{NestedLayout, Operation};

use crate::arguments::{self, Given, Integers};
use crate::direct::Direct;
use crate::errors::{During, ensure};
use crate::integer_array::{Reading, count_array};
use crate::job::Job;
use crate::labelled::{has_labels, try_with_labels};
use crate::lazy::Lazy;
use crate::pattern;
use crate::python::function;
use crate::records::copy_if_padded;
use crate::repeat::{by_counts, by_one_count};
use crate::steps::{Cast, Join};
use crate::tensor::{holds_tensor, is_tensor};

type Object<'py> = Bound<'py, PyAny>;

/// Returns the result, if the call is a [`Direct`] one and `$run` does not decline it.
macro_rules! try_directly {
    ($job:expr, $x:expr, $out:expr, |$direct:ident| $run:expr) => {
        if let Some($direct) = &Direct::new(&$job, $x, $out)?
            && let Some(result) = $run?
        {
            return Ok(result);
        }
    };
}

/// Makes the result of one `step` on anything that the package takes.
fn run_step<'py>(
    job: Job,
    (x, out): (&Object<'py>, Option<&Object<'py>>),
    step: impl FnOnce(&Bound<'py, Lazy>) -> PyResult<Lazy>,
) -> PyResult<Object<'py>> {
    job.finish(&Bound::new(x.py(), step(&Lazy::of(job.name, x)?)?)?, out)
}

fn run_pattern<'py>(
    job: Job,
    (x, out): (&Object<'py>, Option<&Object<'py>>),
    pattern: restride::Pattern,
) -> PyResult<Object<'py>> {
    // A number cannot be a destination, so as in einops it is the size of an axis named `out`.
    if let Some(size) = out.filter(|out| out.is_exact_instance_of::<PyInt>()) {
        let size = arguments::size(job.name, "size", size.extract()?)?;
        return run_pattern(job, (x, None), pattern.with_size("out", size).during(job.name)?);
    }
    try_directly!(job, x, out, |direct| {
        direct.copy((0, &[]), Some(&pattern), |layout| layout.rearrange(&pattern).during(job.name))
    });
    if has_labels(x)? {
        let pattern = Bound::new(x.py(), pattern::Pattern(pattern.clone()))?;
        try_with_labels!(job, x, out, rearrange(pattern));
    }
    if out.is_none() && (is_tensor(x) || holds_tensor(x)) {
        let arguments = (job.name, x, pattern::Pattern(pattern.clone()));
        let result = function!(x.py(), "_torch_replay", "rearrange_quickly")?.call1(arguments)?;
        if !result.is_none() {
            return Ok(result);
        }
    }
    run_step(job, (x, out), |x| Lazy::then(x, job.name, Operation::Pattern(pattern)))
}

/// Makes the result of what [`Join::of`] gave.
fn finish_join<'py>(
    job: Job,
    joined: &Object<'py>,
    out: Option<&Object<'py>>,
) -> PyResult<Object<'py>> {
    match joined.cast_exact::<Lazy>() {
        Ok(lazy) => job.finish(lazy, out),
        Err(_) => function!(joined.py(), "_xarray", "finish")?.call1((job, joined, out)),
    }
}

/// Copy `x`, whatever its strides, to a new dense array or into `out`.
///
/// `order` is "C" or "F", and only shapes a new array. `out` is any writable array of the result's
/// shape and dtype, and may overlap `x`. `threads` is the most threads to use; the default is every
/// core, capped by RESTRIDE_NUM_THREADS. A PyTorch tensor gives a tensor, a masked array a masked
/// array, a Dask array a lazy Dask array, and an xarray `DataArray` one whose coordinates have
/// followed the items. With `out`, the result is `out`.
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
    let mut job = Job::new("copy", threads)?;
    job.order = arguments::order(job.name, order)?;
    try_directly!(job, x, out, |direct| {
        match direct.out {
            Some(out) if copy_if_padded(&direct.x, out)? => Ok(Some(out.clone().into_any())),
            _ => direct
                .copy((job.order as isize, &[]), None, |it| NestedLayout::new(it).during(job.name)),
        }
    });
    try_with_labels!(job, x, out, copy());
    job.finish(&Lazy::of(job.name, x)?, out)
}

/// Copy `x` with its axes in the order `axes`, or reversed.
///
/// Unlike `numpy.transpose`, it moves the data. For an xarray `DataArray`, `axes` may be the names
/// of dimensions. `out` and `threads` are as for `copy`.
///
/// >>> restride.transpose(np.zeros((1080, 1920, 3), np.uint8), (2, 0, 1)).shape
/// (3, 1080, 1920)
#[pyfunction]
#[pyo3(signature = (x, axes=None, *, out=None, threads=None))]
pub fn transpose<'py>(
    x: &Bound<'py, PyAny>,
    axes: Option<&Bound<'py, PyAny>>,
    out: Option<&Bound<'py, PyAny>>,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    let job = Job::new("transpose", threads)?;
    try_with_labels!(job, x, out, _in_order(axes));
    let axes = match axes.map(|axes| axes.extract::<Integers>()).transpose() {
        Err(error) if error.is_instance_of::<PyTypeError>(x.py()) => {
            let cause = "axes are integers, or for an xarray DataArray the names of its dimensions";
            return Err(PyTypeError::new_err(format!(
                "transpose: {cause}: {}",
                error.value(x.py())
            )));
        }
        axes => axes?,
    };
    try_directly!(job, x, out, |direct| {
        direct.copy(axes.as_ref().map_or((-1, &[]), Integers::form), None, |layout| {
            let turned = match &axes {
                Some(axes) => layout.permute(axes.axes(job.name, layout.rank())?),
                None => Ok(layout.transpose()),
            };
            turned.and_then(|turned| NestedLayout::new(&turned)).during(job.name)
        })
    });
    run_step(job, (x, out), |x| Lazy::permuted(x, job.name, axes.as_ref()))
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
    reps: &Bound<'py, PyAny>,
    out: Option<&Bound<'py, PyAny>>,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    let job = Job::new("tile", threads)?;
    try_with_labels!(job, x, out, tile(reps));
    let reps: Integers = reps.extract()?;
    try_directly!(job, x, out, |direct| {
        direct.copy(reps.form(), None, |layout| {
            layout.tile(reps.sizes(job.name, "count")?).during(job.name)
        })
    });
    run_step(job, (x, out), |x| Lazy::tile(x, reps))
}

/// Repeat each index of `axis`, as `numpy.repeat` does, or as a pattern says, as in einops.
///
/// `repeats` is one count, or a count for each index. With no `axis`, `x` is flattened in C order
/// first. If `repeats` is a pattern, this is `rearrange`. `out` and `threads` are as for `copy`.
///
/// >>> restride.repeat([[1, 2], [3, 4]], [2, 1], axis=1)
/// array([[1, 1, 2],
///        [3, 3, 4]])
/// >>> restride.repeat([1, 2], "w -> h w", h=2)
/// array([[1, 2],
///        [1, 2]])
#[pyfunction]
#[pyo3(
    signature = (x=None, repeats=None, /, axis=None, *, out=None, threads=None, sizes=None, **named_sizes),
    text_signature = "(x, repeats, axis=None, *, out=None, threads=None, sizes=None, **named_sizes)"
)]
pub fn repeat<'py>(
    x: Option<Bound<'py, PyAny>>,
    repeats: Option<Bound<'py, PyAny>>,
    axis: Option<&Bound<'py, PyAny>>,
    out: Option<&Bound<'py, PyAny>>,
    threads: Option<isize>,
    sizes: Option<&Bound<'py, PyMapping>>,
    named_sizes: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let job = Job::new("repeat", threads)?;
    let x = &pattern::argument(job.name, &["x", "tensor"], x, named_sizes)?;
    let repeats = pattern::argument(job.name, &["repeats", "pattern"], repeats, named_sizes)?;
    if !pattern::is_pattern(&repeats) {
        pattern::refuse_sizes(sizes, named_sizes)?;
        try_with_labels!(job, x, out, repeat(repeats, axis));
    }
    let axis = axis.map(|axis| arguments::axis(job.name, axis)).transpose()?;
    if let Some(pattern) = pattern::of_repeat(&repeats, axis, sizes, named_sizes)? {
        return run_pattern(job, (x, out), pattern);
    }
    if repeats.is_exact_instance_of::<PyInt>() {
        try_directly!(job, x, out, |direct| by_one_count(direct, repeats.extract()?, axis));
    }
    let counts = count_array(&repeats)?;
    try_directly!(job, x, out, |direct| by_counts(direct, &counts, axis));
    run_step(job, (x, out), |x| Lazy::repeated(x, &counts, axis, Reading::DuringCall(out)))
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
    factors: &Bound<'py, PyAny>,
    out: Option<&Bound<'py, PyAny>>,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    let job = Job::new("stretch", threads)?;
    try_with_labels!(job, x, out, stretch(factors));
    let factors: Integers = factors.extract()?;
    try_directly!(job, x, out, |direct| {
        direct.copy(factors.form(), None, |layout| {
            layout
                .stretch(factors.size_per_axis(job.name, "factor", layout.rank())?)
                .during(job.name)
        })
    });
    run_step(job, (x, out), |x| Lazy::stretch(x, factors))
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
    shape: &Bound<'py, PyAny>,
    out: Option<&Bound<'py, PyAny>>,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    let job = Job::new("rebin", threads)?;
    try_with_labels!(job, x, out, rebin(shape));
    let shape: Integers = shape.extract()?;
    try_directly!(job, x, out, |direct| {
        direct.copy(shape.form(), None, |layout| {
            layout.rebin(shape.sizes(job.name, "size")?).during(job.name)
        })
    });
    run_step(job, (x, out), |x| Lazy::rebin(x, shape))
}

/// Copy `x` as an axis pattern says, in the notation of einops' `rearrange` and `repeat`.
///
/// `pattern` is text or a `Pattern`. Sizes of axes are keywords, or entries of `sizes`, which is
/// the way for an axis named threads or sizes. The result is always a copy;
/// `view(x).rearrange` is always a view. `out` and `threads` are as for `copy`.
///
/// >>> restride.rearrange([[1, 2, 3, 4]], "b (n p) -> p (b n 2)", p=2)
/// array([[1, 1, 3, 3],
///        [2, 2, 4, 4]])
#[pyfunction]
#[pyo3(
    signature = (x=None, pattern=None, /, *, out=None, threads=None, sizes=None, **named_sizes),
    text_signature = "(x, pattern, /, *, out=None, threads=None, sizes=None, **named_sizes)"
)]
pub fn rearrange<'py>(
    x: Option<Bound<'py, PyAny>>,
    pattern: Option<Bound<'py, PyAny>>,
    out: Option<&Bound<'py, PyAny>>,
    threads: Option<isize>,
    sizes: Option<&Bound<'py, PyMapping>>,
    named_sizes: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let job = Job::new("rearrange", threads)?;
    let x = &pattern::argument(job.name, &["x", "tensor"], x, named_sizes)?;
    let pattern = pattern::argument(job.name, &["pattern"], pattern, named_sizes)?;
    run_pattern(job, (x, out), pattern::resolve(job.name, &pattern, sizes, named_sizes)?)
}

/// Copy `x` as items of `dtype`, each multiplied by `scale` and then added to `bias`.
///
/// Each factor is a number, or an array that broadcasts against `x` and varies along one axis.
/// Integers wrap and floats are truncated, as in NumPy; with `saturate`, an integer result is
/// rounded to nearest and clamped. `dtype` may be PyTorch's, which gives a tensor. `out` and `threads`
/// are as for `copy`.
///
/// >>> restride.astype([0.25, 0.5, 2.0], np.uint8, scale=255, saturate=True)
/// array([ 64, 128, 255], dtype=uint8)
#[pyfunction]
#[pyo3(signature = (x, dtype, *, scale=None, bias=None, saturate=false, out=None, threads=None))]
pub fn astype<'py>(
    x: &Bound<'py, PyAny>,
    dtype: &Bound<'py, PyAny>,
    scale: Option<&Bound<'py, PyAny>>,
    bias: Option<&Bound<'py, PyAny>>,
    saturate: bool,
    out: Option<&Bound<'py, PyAny>>,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    let job = Job::new("astype", threads)?;
    try_with_labels!(job, x, out, astype(dtype, scale, bias, saturate));
    run_step(job, (x, out), |x| Lazy::astype(x, dtype, scale, bias, saturate))
}

/// Copy `x` with a border, as `numpy.pad` does.
///
/// `pad_width` is one width, a pair of widths before and after, a pair for each axis, or a dict
/// from axes to those. `mode` is "constant", "edge", "reflect", "symmetric" or "wrap", and
/// `constant_values` broadcasts as the widths do. `reflect_type` can only be "even". `out` and
/// `threads` are as for `copy`.
///
/// `fill` gives each channel a constant of its own, in place of `constant_values`. It broadcasts
/// against the result, and may vary along one axis.
///
/// >>> restride.pad([[1, 2]], ((1, 0), (0, 0)), fill=[8, 9])
/// array([[8, 9],
///        [1, 2]])
/// >>> restride.pad([1, 2, 3], (1, 4), "reflect")
/// array([2, 1, 2, 3, 2, 1, 2, 3])
#[pyfunction]
#[pyo3(
    signature = (x, pad_width, mode="constant", *, constant_values=Given(None), reflect_type="even", fill=None, out=None, threads=None),
    text_signature = "(x, pad_width, mode='constant', *, constant_values=0, reflect_type='even', fill=None, out=None, threads=None)"
)]
#[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
pub fn pad<'py>(
    x: &Bound<'py, PyAny>,
    pad_width: &Bound<'py, PyAny>,
    mode: &str,
    constant_values: Given<'py>,
    reflect_type: &str,
    fill: Option<&Bound<'py, PyAny>>,
    out: Option<&Bound<'py, PyAny>>,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    let job = Job::new("pad", threads)?;
    match &constant_values.0 {
        Some(constant_values) => {
            try_with_labels!(
                job,
                x,
                out,
                pad(pad_width, mode, constant_values, reflect_type, fill)
            );
        }
        None => try_with_labels!(job, x, out, pad(pad_width, mode, reflect_type, fill)),
    }
    run_step(job, (x, out), |x| Lazy::pad(x, pad_width, mode, constant_values, reflect_type, fill))
}

/// Copy `x` with its items shifted along axes, and brought round at the ends, as `numpy.roll` does.
///
/// `shift` and `axis` are integers or sequences. With no `axis`, the items roll in C order. `out`
/// and `threads` are as for `copy`.
///
/// >>> restride.roll([[1, 2, 3], [4, 5, 6]], 1, axis=1)
/// array([[3, 1, 2],
///        [6, 4, 5]])
#[pyfunction]
#[pyo3(signature = (x, shift, axis=None, *, out=None, threads=None))]
pub fn roll<'py>(
    x: &Bound<'py, PyAny>,
    shift: &Bound<'py, PyAny>,
    axis: Option<&Bound<'py, PyAny>>,
    out: Option<&Bound<'py, PyAny>>,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    let job = Job::new("roll", threads)?;
    try_with_labels!(job, x, out, roll(shift, axis));
    let axis = axis.map(|axis| axis.extract()).transpose()?;
    run_step(job, (x, out), |x| Lazy::roll(x, shift, axis))
}

/// Copy the `indices` of `axis`, as `numpy.take` does.
///
/// Negative indices count from the end, and the axes of `indices` replace `axis`. With no `axis`,
/// `x` is flattened in C order first. An index out of range is an error, unless `mode` is "wrap" or
/// "clip". `out` and `threads` are as for `copy`.
///
/// >>> restride.take([[1, 2, 3], [4, 5, 6]], [-1, 0], axis=1)
/// array([[3, 1],
///        [6, 4]])
#[pyfunction]
#[pyo3(signature = (x, indices, axis=None, out=None, mode="raise", *, threads=None))]
pub fn take<'py>(
    x: &Bound<'py, PyAny>,
    indices: &Bound<'py, PyAny>,
    axis: Option<&Bound<'py, PyAny>>,
    out: Option<&Bound<'py, PyAny>>,
    mode: &str,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    let (job, reading) = (Job::new("take", threads)?, Reading::DuringCall(out));
    try_with_labels!(job, x, out, take(indices, axis, mode));
    let axis = axis.map(|axis| arguments::axis(job.name, axis)).transpose()?;
    run_step(job, (x, out), |x| Lazy::taken(x, indices, axis, mode, reading))
}

/// Join arrays of one shape along a new `axis`, as `numpy.stack` does.
///
/// The parts are converted to `dtype`, or else to NumPy's common type, if the rule `casting` allows
/// that. `out`, which may overlap any part, and `threads` are as for `copy`.
///
/// With a constant as `pad`, the parts need only have one number of axes. Each is padded at its
/// ends to the longest size along each axis.
///
/// >>> restride.stack([[1, 2], [3]], pad=0)
/// array([[1, 2],
///        [3, 0]])
/// >>> restride.stack([[1, 2], [3, 4]], axis=-1)
/// array([[1, 3],
///        [2, 4]])
#[pyfunction]
#[pyo3(
    signature = (arrays, axis=Given(None), out=None, *, dtype=None, casting="same_kind", pad=None, threads=None),
    text_signature = "(arrays, axis=0, out=None, *, dtype=None, casting='same_kind', pad=None, threads=None)"
)]
pub fn stack<'py>(
    arrays: &Bound<'py, PyAny>,
    axis: Given<'py>,
    out: Option<&Bound<'py, PyAny>>,
    dtype: Option<&Bound<'py, PyAny>>,
    casting: &str,
    pad: Option<&Bound<'py, PyAny>>,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    let (job, cast) = (Job::new("stack", threads)?, Cast { dtype, casting });
    finish_join(job, &Join::Stack { pad }.of(job.name, arrays, axis, cast)?, out)
}

/// Join arrays along an `axis` that they have, as `numpy.concatenate` does.
///
/// With `axis=None` each is flattened first. The other arguments are as for `stack`.
///
/// >>> restride.concatenate([[1, 2], [3.5]])
/// array([1. , 2. , 3.5])
#[pyfunction]
#[pyo3(
    signature = (arrays, axis=Given(None), out=None, *, dtype=None, casting="same_kind", threads=None),
    text_signature = "(arrays, axis=0, out=None, *, dtype=None, casting='same_kind', threads=None)"
)]
pub fn concatenate<'py>(
    arrays: &Bound<'py, PyAny>,
    axis: Given<'py>,
    out: Option<&Bound<'py, PyAny>>,
    dtype: Option<&Bound<'py, PyAny>>,
    casting: &str,
    threads: Option<isize>,
) -> PyResult<Bound<'py, PyAny>> {
    let (job, cast) = (Job::new("concatenate", threads)?, Cast { dtype, casting });
    finish_join(job, &Join::Concatenate.of(job.name, arrays, axis, cast)?, out)
}

/// A `Lazy` of `x`, on which a whole job can be described before its data moves once.
///
/// `x` is anything that `copy` takes. Its memory is read when the result is made, and not now. What
/// has no memory of items, such as a list of numbers or a dataset in a file, is read whole at once.
/// For an xarray `DataArray`, the methods also take the names of dimensions, and keep the labels.
///
/// >>> image = np.zeros((256, 256, 3), np.uint8)
/// >>> crop = restride.lazy(image)[10:234, 20:244].flip(1).permute(2, 0, 1)
/// >>> restride.copy(crop.astype("f4", scale=1 / 255)).shape
/// (3, 224, 224)
#[pyfunction]
pub fn lazy<'py>(x: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    match has_labels(x)? {
        true => function!(x.py(), "_xarray", "labelled")?.call1(("lazy", x)),
        false => Lazy::of("lazy", x).map(Bound::into_any),
    }
}

/// What `explain` needs: the job of `copy` with these arguments, and the `Lazy` of `x`.
#[pyfunction]
pub fn prepare<'py>(
    x: &Bound<'py, PyAny>,
    order: &str,
    threads: Option<isize>,
) -> PyResult<(Job, Bound<'py, Lazy>)> {
    let mut job = Job::new("explain", threads)?;
    job.order = arguments::order(job.name, order)?;
    Ok((job, Lazy::of(job.name, x)?))
}

#[pymethods]
impl Lazy {
    #[pyo3(signature = (dtype=None, copy=None))]
    fn __array__<'py>(
        slf: &Bound<'py, Self>,
        dtype: Option<&Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        ensure!(copy != Some(false), PyValueError, "a Lazy has no memory until it is copied");
        let result = Job::new("copy", None)?.finish(slf, None)?;
        slf.py().import("numpy")?.call_method1("asanyarray", (result, dtype))
    }
}

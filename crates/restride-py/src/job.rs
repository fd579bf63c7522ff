//! Making the result of a chain.

#![allow(unsafe_code)]

use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use restride::internal::{ByIdentity, ChainExt, PlanExt};
use restride::{Chain, Layout, Operation, Options, Order, Plan, Slice};
use smallvec::SmallVec;

use crate::arguments;
use crate::array::{Address, NdArray, Strided, allocate, first_item, lies_as};
use crate::dtype::are_same;
use crate::errors::{During, ensure};
use crate::gil::detach_if_large;
use crate::lazy::Lazy;
use crate::plain_tensor;
use crate::python::function;
use crate::records::Fields;
use crate::reuse;

/// Records with gaps are made this many bytes at a time, and their fields then copied to `out`.
const BAND_BYTES: usize = 1 << 20;

/// The identity of a source, and the address of its position 0.
type Origin = (usize, Address);
type Origins = SmallVec<[Origin; 8]>;

/// A call of one of the copying functions, apart from its arrays and its operation.
#[derive(Clone, Copy)]
#[pyclass(frozen, module = "restride._native")]
pub struct Job {
    /// The name of the function.
    #[pyo3(get)]
    pub name: &'static str,
    #[pyo3(get)]
    threads: Option<usize>,
    /// The order of a new result.
    pub order: Order,
}

impl Job {
    #[inline]
    pub fn new(name: &'static str, threads: Option<isize>) -> PyResult<Self> {
        Ok(Self { name, threads: arguments::threads(name, threads)?, order: Order::C })
    }

    pub fn options(&self) -> Options {
        arguments::options(self.threads)
    }

    /// Makes the result of `lazy`, as whatever kind of array its sources call for.
    pub fn finish<'py>(
        &self,
        lazy: &Bound<'py, Lazy>,
        out: Option<&Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let Lazy { is_plain, has_operands, items, .. } = lazy.get();
        match out.map(Bound::cast_exact::<PyUntypedArray>).transpose() {
            Ok(out) if *is_plain && !has_operands && items.tensor.is_none() => {
                self.run(lazy, None, out).map(Bound::into_any)
            }
            out_array => {
                if matches!(out_array, Ok(None))
                    && !has_operands
                    && let Some(result) = self.on_plain_tensors(lazy)?
                {
                    return Ok(result);
                }
                function!(lazy.py(), "_dispatch", "finish")?.call1((*self, lazy, out))
            }
        }
    }

    /// Makes a new tensor, if that is the result and all the sources are plain tensors.
    fn on_plain_tensors<'py>(
        &self,
        lazy: &Bound<'py, Lazy>,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (py, Lazy { chain, items, .. }) = (lazy.py(), lazy.get());
        let (Some(dtype), Order::C) = (&items.tensor, self.order) else { return Ok(None) };
        if !plain_tensor::is_unwatched(py) {
            return Ok(None);
        }
        // No code of the user's runs from here on, so nothing can move the memory that is found.
        let (mut origins, mut storages) = (Origins::new(), SmallVec::<[_; 8]>::new());
        for source in lazy.get().sources(py)? {
            let Some((origin, storage)) =
                plain_tensor::memory(source.array(py), &source.items, source.layout())
            else {
                return Ok(None);
            };
            origins.push((source.chain.identity(), origin));
            storages.push(storage);
        }
        let Some((result, origin, layout)) = plain_tensor::allocate(dtype.bind(py), chain.shape())?
        else {
            return Ok(None);
        };
        self.write(py, (chain, &origins), (origin, &layout), true)?;
        Ok(Some(result))
    }

    /// Position 0 of `array`, which must still lie as it did when `source` was made of it.
    fn unchanged(&self, source: &Lazy, array: &NdArray<'_>) -> PyResult<Address> {
        ensure!(
            lies_as(source.layout(), array.shape(), array.strides(), 1)
                && are_same(source.numpy_dtype(array.py()), &array.dtype()),
            PyValueError,
            "{}: a source has changed its shape, strides or dtype since its Lazy was made",
            self.name
        );
        Ok(Address(first_item(array).wrapping_sub(source.layout().base())))
    }

    /// Writes the result of `chain` under a layout. `origins` has an entry for each
    /// source, and the caller keeps the sources alive.
    fn write(
        &self,
        py: Python<'_>,
        (chain, origins): (&Chain, &[Origin]),
        (to, layout): (Address, &Layout),
        is_new: bool,
    ) -> PyResult<()> {
        let plan = Plan::for_one_call(chain, layout, self.options()).during(self.name)?;
        let run = || {
            // A band of a chain has more links than the whole, and so may be the first to share them.
            let (has_repeats, mut seen) =
                (plan.source_count() < origins.len(), ByIdentity::default());
            let distinct = origins
                .iter()
                .filter(|(source, _)| !has_repeats || seen.insert(*source, ()).is_none());
            let from: SmallVec<[_; 8]> =
                distinct.map(|(_, origin)| origin.get().cast_const()).collect();
            // SAFETY: each source has the layout that the chain has for it, and the plan reads no
            // other page. The target may be written, and other threads must leave them alone.
            unsafe { plan.run_raw_lists(&from, &[to.get()]) }
        };
        let run = || detach_if_large(py, plan.destination_bytes(), run);
        // A chain that fails may have written part of `out`, and so of a source. It cannot run again.
        if is_new { reuse::with_room(py, run) } else { run() }.during(self.name)
    }

    /// As [`write`](Self::write), but it leaves the gaps between the fields of records alone. Whole
    /// records are made in a temporary array, at most `most_bytes` at a time, and their fields are
    /// copied from there. `layout` is the part of the target to write.
    fn write_fields(
        &self,
        (chain, origins): (&Chain, &[Origin]),
        (target, layout): (&Strided<'_, '_>, &Layout),
        fields: &Fields,
        most_bytes: usize,
    ) -> PyResult<()> {
        let (py, shape) = (target.array.py(), layout.shape());
        let bytes = layout.item_count().during(self.name)? * target.item_size;
        let Some(axis) = shape.iter().position(|&size| size > 1 && bytes > most_bytes) else {
            let whole = allocate(self.name, &target.dtype, shape, Order::C)?;
            let whole = Strided::of(self.name, &whole)?;
            self.write(py, (chain, origins), (whole.origin, &whole.layout), true)?;
            let (from, to) = ((whole.origin, &whole.layout), (target.origin, layout));
            // SAFETY: the layouts lie in two live arrays, of which one is new and one writable.
            detach_if_large(py, bytes, || unsafe { fields.copy(from, to) });
            return Ok(());
        };
        let length = (most_bytes / (bytes / shape[axis])).max(1);
        (0..shape[axis] as isize).step_by(length).try_for_each(|start| {
            let mut slices = vec![Slice::every(1); axis];
            slices.push((start..start + length as isize).into());
            let part = layout.slice(&slices).during(self.name)?;
            let chain = chain.then(Operation::Slice(slices)).during(self.name)?;
            self.write_fields((&chain, origins), (target, &part), fields, most_bytes)
        })
    }
}

#[pymethods]
impl Job {
    /// Whether a new result is in Fortran order.
    #[getter]
    fn is_fortran(&self) -> bool {
        self.order == Order::Fortran
    }

    /// Writes the result of `lazy` to `out`, or to a new array, and returns that. Unless its sources
    /// are plain arrays, `arrays` has one over the memory of each.
    #[pyo3(signature = (lazy, arrays=None, out=None))]
    fn run<'py>(
        &self,
        lazy: &Bound<'py, Lazy>,
        arrays: Option<Vec<NdArray<'py>>>,
        out: Option<&NdArray<'py>>,
    ) -> PyResult<NdArray<'py>> {
        let (py, sources) = (lazy.py(), lazy.get().sources(lazy.py())?);
        let (chain, dtype) = (&lazy.get().chain, lazy.get().numpy_dtype(py));
        let result = out
            .cloned()
            .map_or_else(|| allocate(self.name, dtype, chain.shape(), self.order), Ok)?;
        if out.is_none() && dtype.itemsize() == 0 {
            return Ok(result);
        }
        let target = Strided::destination(self.name, dtype, chain.shape(), &result)?;
        let fields = match out.is_some() && dtype.has_fields() {
            true => Fields::with_gaps(&target.dtype)?,
            false => None,
        };
        let (mut origins, mut overlaps) = (Origins::new(), false);
        for (nth, source) in sources.into_iter().enumerate() {
            let array = match &arrays {
                Some(arrays) => &arrays[nth],
                None => source.array(py).cast_exact()?,
            };
            origins.push((source.chain.identity(), self.unchanged(source, array)?));
            overlaps |= fields.is_some() && Strided::of(self.name, array)?.may_overlap(&target);
        }
        match &fields {
            None => {
                self.write(py, (chain, &origins), (target.origin, &target.layout), out.is_none())?
            }
            Some(fields) => {
                target.layout.check_writable(target.item_size).during(self.name)?;
                // A source that overlaps the target must be read whole before any of it is written.
                let most_bytes = if overlaps { usize::MAX } else { BAND_BYTES };
                self.write_fields(
                    (chain, &origins),
                    (&target, &target.layout),
                    fields,
                    most_bytes,
                )?;
            }
        }
        Ok(result)
    }

    /// The text of the plan that [`run`](Self::run) would follow.
    #[pyo3(signature = (lazy, out=None))]
    fn explain(&self, lazy: &Bound<'_, Lazy>, out: Option<&NdArray<'_>>) -> PyResult<String> {
        let (name, chain, dtype) =
            (self.name, &lazy.get().chain, lazy.get().numpy_dtype(lazy.py()));
        let (shape, size) = (chain.shape(), dtype.itemsize());
        let target = match out {
            Some(out) => Strided::destination(name, dtype, shape, out)?.layout,
            None => {
                Layout::dense(shape, self.order).and_then(|it| it.in_bytes(size)).during(name)?
            }
        };
        Ok(Plan::for_one_call(chain, &target, self.options()).during(name)?.to_string())
    }
}

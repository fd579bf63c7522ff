//! Calls whose result is one layout over one array's memory. They need no chain, which would take
//! several times as long as a small copy.

#![allow(unsafe_code)]

use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyBufferError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use restride::internal::OptionsExt;
use restride::{Layout, NestedLayout, Order, Pattern, Plan};

use crate::arguments::PerAxis;
use crate::array::{Address, NdArray, Strided, allocate, borrow_memory, first_item, is_writeable};
use crate::dtype::{Dtype, are_same};
use crate::errors::{During, ensure};
use crate::gil::detach_if_large;
use crate::job::Job;
use crate::memo::{Checked, Key};
use crate::plain_tensor;
use crate::python::function;
use crate::records::Fields;
use crate::reuse;
use crate::tensor::{is_tensor, tracks_gradients};
use crate::view::View;

type Object<'py> = Bound<'py, PyAny>;

/// A job whose source and destination are plain memory: no masks, gradients or lazy values.
pub struct Direct<'a, 'py> {
    pub job: &'a Job,
    pub x: NdArray<'py>,
    pub out: Option<&'a NdArray<'py>>,
    /// The tensor that `x` is the memory of, which makes the result a tensor.
    tensor: Option<&'a Object<'py>>,
}

impl<'a, 'py> Direct<'a, 'py> {
    /// It is `None` if `x` or `out` is of a kind that needs a chain.
    #[inline]
    pub fn new(
        job: &'a Job,
        x: &'a Object<'py>,
        out: Option<&'a Object<'py>>,
    ) -> PyResult<Option<Self>> {
        let Ok(out) = out.map(Bound::cast_exact::<PyUntypedArray>).transpose() else {
            return Ok(None);
        };
        let (array, tensor) = if let Ok(array) = x.cast_exact::<PyUntypedArray>() {
            (Some(array.clone()), None)
        } else if let Ok(view) = x.cast_exact::<View>() {
            (view.get().plain_array(x.py()), None)
        } else if out.is_none() && is_tensor(x) && !tracks_gradients(x)? {
            match plain_tensor::array(x)? {
                None => {
                    (function!(x.py(), "_tensor", "plain_memory")?.call1((x,))?.extract()?, Some(x))
                }
                array => (array, Some(x)),
            }
        } else {
            (None, None)
        };
        Ok(array.map(|x| Self { job, x, out, tensor }))
    }

    /// Copies `x` under the layout that `operation` makes from the layout of `x`. The operation must
    /// depend only on `arguments` and `pattern`, since those are the key of a remembered plan.
    ///
    /// It returns `None`, and leaves the call to a chain, for records with gaps that would need a
    /// temporary array.
    #[inline]
    pub fn copy(
        &self,
        arguments: (isize, &[isize]),
        pattern: Option<&Pattern>,
        operation: impl FnOnce(&Layout) -> PyResult<NestedLayout>,
    ) -> PyResult<Option<Object<'py>>> {
        let (name, dtype, arrays) = (self.job.name, self.x.dtype(), (&self.x, self.out));
        let key = Key { function: name, item_size: dtype.itemsize(), arguments, pattern };
        let has_fields = self.out.is_some() && dtype.has_fields();
        let fits = |out: &NdArray<'_>| is_writeable(out) && are_same(&out.dtype(), &dtype);
        let mut recurs = false;
        if !dtype.has_object() && !has_fields && self.out.is_none_or(fits) {
            let run = |call: &Checked| self.run(call, self.result(&dtype, &call.shape)?);
            match key.recall(arrays, |call| call.recurs.then(|| run(call))) {
                Some(Some(result)) => return result.map(Some),
                seen => recurs = seen.is_some(),
            }
        }

        let source = Strided::of(name, &self.x)?;
        let layout = operation(&source.layout)?;
        let result = self.result(&dtype, layout.shape())?;
        if self.out.is_none() && source.item_size == 0 {
            return Ok(Some(result.into_any()));
        }
        let target = Strided::destination(name, &dtype, layout.shape(), &result)?;
        if has_fields && let Some(fields) = Fields::with_gaps(&dtype)? {
            let layout = layout.to_layout().filter(|_| !source.may_overlap(&target));
            let Some(layout) = layout else { return Ok(None) };
            target.layout.check_writable(target.item_size).during(name)?;
            let (from, to) = ((source.origin, &layout), (target.origin, &target.layout));
            // SAFETY: the layouts lie in two live arrays that are apart, and `out` may be written.
            let copy = || unsafe { fields.copy(from, to) };
            detach_if_large(result.py(), result.len() * target.item_size, copy);
            return Ok(Some(result.into_any()));
        }
        let options = if recurs { self.job.options() } else { self.job.options().for_one_run() };
        let plan = Plan::with_byte_steps(&layout, &target.layout, source.item_size, options);
        let (shape, bases) = (layout.shape(), (source.layout.base(), target.layout.base()));
        let call =
            Checked { plan: plan.during(name)?, shape: PerAxis::from_slice(shape), bases, recurs };
        // The key is read first: while the copy runs, another thread could reshape an array.
        let entry = key.entry(arrays, call);
        let result = self.run(&entry.call, result)?;
        entry.keep();
        Ok(Some(result))
    }

    /// `out`, or a new array.
    #[inline]
    pub fn result(&self, dtype: &Dtype<'py>, shape: &[usize]) -> PyResult<NdArray<'py>> {
        match (self.out, self.tensor) {
            (Some(out), _) => Ok(out.clone()),
            (_, None) => allocate(self.job.name, dtype, shape, self.job.order),
            (_, Some(tensor)) => {
                let (py, is_fortran) = (dtype.py(), self.job.order == Order::Fortran);
                let kind = tensor.getattr(intern!(py, "dtype"))?;
                let is_plain = !is_fortran && plain_tensor::is_unwatched(py);
                let result = match is_plain
                    .then(|| plain_tensor::allocate(&kind, shape))
                    .transpose()?
                    .flatten()
                {
                    // SAFETY: the new tensor has items of this dtype under that layout.
                    Some((tensor, first, layout)) => unsafe {
                        borrow_memory(&tensor, dtype, first.get(), &layout, true)?
                    },
                    None => {
                        let arguments = (kind, is_fortran, PyTuple::new(py, shape)?);
                        function!(py, "_tensor", "allocate")?.call1(arguments)?.cast_into()?
                    }
                };
                // A remembered plan checks nothing, so what Python code gave must be checked here.
                let is_dense = if is_fortran {
                    result.is_fortran_contiguous()
                } else {
                    result.is_c_contiguous()
                };
                ensure!(
                    is_dense && result.shape() == shape && are_same(&result.dtype(), dtype),
                    PyBufferError,
                    "{}: the new tensor has another shape or dtype than was asked for",
                    self.job.name
                );
                Ok(result)
            }
        }
    }

    /// What the caller gets for an array from [`result`](Self::result).
    #[inline]
    pub fn hand_over(&self, result: NdArray<'py>) -> PyResult<Object<'py>> {
        match self.tensor {
            None => Ok(result.into_any()),
            Some(_) => result.getattr(intern!(result.py(), "base")),
        }
    }

    /// `call` was checked for arrays with the layouts and the item size of `x` and `result`.
    #[inline]
    fn run(&self, call: &Checked, result: NdArray<'py>) -> PyResult<Object<'py>> {
        let from = Address(first_item(&self.x).wrapping_sub(call.bases.0));
        let (to, plan) = (Address(first_item(&result).wrapping_sub(call.bases.1)), &call.plan);
        // SAFETY: the two arrays keep their items alive, the plan reads no other page, and the
        // result may be written. As with NumPy's own copies, other threads must leave them alone.
        let copy = || unsafe { plan.run_raw(from.get(), to.get()) };
        // A copy that runs out of memory has written nothing.
        reuse::with_room(result.py(), || {
            detach_if_large(result.py(), plan.destination_bytes(), copy)
        })
        .during(self.job.name)?;
        self.hand_over(result)
    }
}

//! A chain of the core, with the Python objects that it will read.

use std::cell::RefCell;

use numpy::{PyArrayDescr, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use restride::internal::{ByIdentity, ChainExt, Link};
use restride::{Chain, Layout, Operation};

use crate::arguments::Integers;
use crate::dtype::{self, Dtype, Items, check_plain, name_of};
use crate::errors::During;
use crate::plain_tensor;
use crate::python::function;

/// An array that is described but not yet made, from `restride.lazy`.
///
/// Each method checks its arguments and returns a new `Lazy`; none moves an item. It has the
/// methods of a `View`, and one for each copying function, with that function's arguments.
/// `restride.copy`, or any other function, then reads the sources as they are at that time, and
/// makes the result in one pass where it can.
///
/// >>> z = restride.lazy(np.arange(3))[::-1].pad(1).astype("f4", scale=0.5)
/// >>> z.shape, z.ndim, z.size, z.dtype
/// ((5,), 1, 5, dtype('float32'))
/// >>> restride.copy(z)
/// array([0. , 1. , 0.5, 0. , 0. ], dtype=float32)
#[pyclass(frozen, module = "restride")]
pub struct Lazy {
    pub chain: Chain,
    pub items: Items,
    pub inputs: Inputs,
    /// The last step's [operands](crate::operand): a tensor, or for `astype` a pair of them.
    #[pyo3(get, name = "_operands")]
    pub operands: Option<Py<PyAny>>,
    /// Whether every source is a NumPy array of no subclass.
    pub is_plain: bool,
    /// Whether it is a source that the call at hand made, so that its tensor cannot have changed since.
    pub is_for_one_call: bool,
    /// Whether any step has operands.
    #[pyo3(get, name = "_has_operands")]
    pub has_operands: bool,
}

/// A tuple with the `Lazy` of each input of the last step. A source has its array there instead.
pub struct Inputs(Option<Py<PyTuple>>);

impl Inputs {
    pub fn new(tuple: Bound<'_, PyTuple>) -> Self {
        Self(Some(tuple.unbind()))
    }

    fn bind<'a, 'py>(&'a self, py: Python<'py>) -> &'a Bound<'py, PyTuple> {
        self.0.as_ref().expect("only dropping takes the tuple").bind(py)
    }
}

/// Freeing a `Lazy` frees its inputs, so a long chain would overflow the stack. The outermost
/// drop therefore does the work of those inside it, one after another.
impl Drop for Inputs {
    fn drop(&mut self) {
        thread_local! {
            static WAITING: RefCell<Option<Vec<Py<PyTuple>>>> = const { RefCell::new(None) };
        }
        _ = WAITING.try_with(|waiting| {
            let mut next = self.0.take();
            if let Some(waiting) = &mut *waiting.borrow_mut() {
                return waiting.extend(next);
            }
            waiting.replace(Some(Vec::new()));
            while let Some(tuple) = next {
                drop(tuple);
                next = waiting.borrow_mut().as_mut().and_then(Vec::pop);
            }
            waiting.replace(None);
        });
    }
}

/// The `Lazy` of a source that is no plain NumPy array. `steps` are in units of `unit` bytes.
#[pyfunction]
pub fn new_source(
    function: &str,
    array: &Bound<'_, PyAny>,
    shape: Integers,
    steps: Integers,
    unit: usize,
    items: Items,
) -> PyResult<Lazy> {
    let layout = Layout::from_steps(shape.sizes(function, "size")?, steps.values());
    let layout = layout.and_then(|layout| layout.in_bytes(unit)).during(function)?;
    Lazy::source(function, array, layout, items)
}

impl Lazy {
    /// The `Lazy` of anything that the package takes as an array.
    pub fn of<'py>(function: &str, x: &Bound<'py, PyAny>) -> PyResult<Bound<'py, Self>> {
        let py = x.py();
        if let Ok(lazy) = x.cast_exact::<Self>() {
            return Ok(lazy.clone());
        }
        let Ok(array) = x.cast_exact::<PyUntypedArray>() else {
            if let Some((items, layout)) = plain_tensor::describe(x) {
                let is_for_one_call =
                    !matches!(function, "lazy" | "Lazy.stack" | "Lazy.concatenate");
                return Bound::new(
                    py,
                    Self { is_for_one_call, ..Self::source(function, x, layout, items)? },
                );
            }
            let made = function!(py, "_sources", "as_source")?.call1((function, x))?;
            return Self::of(function, &made);
        };
        let layout = Layout::from_steps(array.shape(), array.strides()).during(function)?;
        Bound::new(py, Self::source(function, x, layout, Items::of_array(array.dtype()))?)
    }

    pub fn source(
        function: &str,
        array: &Bound<'_, PyAny>,
        layout: Layout,
        items: Items,
    ) -> PyResult<Self> {
        let dtype = items.numpy.bind(array.py());
        check_plain(function, dtype)?;
        Ok(Self {
            chain: Chain::new(layout, dtype::to_core(dtype)).during(function)?,
            items,
            inputs: Inputs::new(PyTuple::new(array.py(), [array])?),
            operands: None,
            is_plain: array.is_exact_instance_of::<PyUntypedArray>(),
            is_for_one_call: false,
            has_operands: false,
        })
    }

    /// The `Lazy` of `chain`, which is the chain of `input` and one more operation.
    pub fn after(input: &Bound<'_, Self>, chain: Chain) -> PyResult<Self> {
        let (py, earlier) = (input.py(), input.get());
        Ok(Self {
            chain,
            items: earlier.items.clone_ref(py),
            inputs: Inputs::new(PyTuple::new(py, [input])?),
            operands: None,
            is_plain: earlier.is_plain,
            is_for_one_call: false,
            has_operands: earlier.has_operands,
        })
    }

    pub fn then(input: &Bound<'_, Self>, function: &str, operation: Operation) -> PyResult<Self> {
        Self::after(input, input.get().chain.then(operation).during(function)?)
    }

    pub fn with_operands(self, operands: Option<Py<PyAny>>) -> Self {
        Self { has_operands: self.has_operands || operands.is_some(), operands, ..self }
    }

    pub fn numpy_dtype<'a, 'py>(&'a self, py: Python<'py>) -> &'a Dtype<'py> {
        self.items.numpy.bind(py)
    }

    /// The `Lazy` of each source, in the order in which the core numbers them.
    pub fn sources<'py>(slf: &Bound<'py, Self>) -> PyResult<Vec<Bound<'py, Self>>> {
        let (mut sources, mut later, mut next) = (Vec::new(), Vec::new(), Some(slf.clone()));
        let (shares, mut seen) = (slf.get().chain.shares_sources(), ByIdentity::default());
        while let Some(lazy) = next.take().or_else(|| later.pop()) {
            if shares && seen.insert(lazy.get().chain.identity(), ()).is_some() {
                continue;
            }
            let inputs = lazy.get().inputs.bind(slf.py());
            match lazy.get().chain.link() {
                Link::Source(_) => sources.push(lazy),
                Link::Then(..) => next = Some(inputs.get_item(0)?.cast_into_exact()?),
                _ => {
                    for part in inputs.iter().rev() {
                        later.push(part.cast_into_exact()?);
                    }
                }
            }
        }
        Ok(sources)
    }

    /// The array of a source.
    pub fn array<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        self.inputs.bind(py).get_item(0)
    }
}

#[pymethods]
impl Lazy {
    /// The size of each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.chain.shape())
    }

    /// The number of axes.
    #[getter]
    pub fn ndim(&self) -> usize {
        self.chain.shape().len()
    }

    /// The number of items.
    #[getter]
    pub fn size(&self) -> usize {
        // The core has checked the product, unless one of the sizes is 0.
        self.chain.shape().iter().fold(1, |count, &size| count.wrapping_mul(size))
    }

    /// The type of the result's items: PyTorch's for a tensor, and otherwise NumPy's.
    #[getter]
    fn dtype(&self) -> &Py<PyAny> {
        self.items.tensor.as_ref().unwrap_or(self.items.numpy.as_any())
    }

    #[getter]
    fn _inputs<'py>(&self, py: Python<'py>) -> Bound<'py, PyTuple> {
        self.inputs.bind(py).clone()
    }

    #[getter]
    fn _numpy_dtype(&self) -> &Py<PyArrayDescr> {
        &self.items.numpy
    }

    #[getter]
    fn _tensor_dtype(&self) -> Option<&Py<PyAny>> {
        self.items.tensor.as_ref()
    }

    #[getter]
    fn _sources<'py>(slf: &Bound<'py, Self>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        Self::sources(slf)?.iter().map(|source| source.get().array(slf.py())).collect()
    }

    fn __len__(&self) -> PyResult<usize> {
        let first = self.chain.shape().first().copied();
        first.ok_or_else(|| PyTypeError::new_err("a Lazy with no axes has no length"))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let (shape, dtype) = (self.shape(py)?, name_of(self.numpy_dtype(py))?);
        Ok(format!("<restride.Lazy shape={shape} dtype={dtype}>"))
    }
}

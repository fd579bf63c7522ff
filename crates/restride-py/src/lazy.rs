//! A chain of the core, with the Python objects that it will read.

use std::cell::RefCell;

use numpy::{PyArrayDescr, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use restride::internal::{ByIdentity, ChainExt, Link};
use restride::{Chain, Layout, Operation};
use smallvec::SmallVec;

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
    /// Whether any source is in a safetensors file.
    pub has_weights: bool,
    /// Whether any step has operands.
    #[pyo3(get, name = "_has_operands")]
    pub has_operands: bool,
}

/// The `Lazy` of each input of the last step. A source has its array there instead.
pub struct Inputs {
    objects: SmallVec<[Py<PyAny>; 1]>,
    is_shallow: bool,
}

impl Inputs {
    /// The inputs of the last step of `chain`.
    pub fn of(chain: &Chain, objects: SmallVec<[Py<PyAny>; 1]>) -> Self {
        Self { objects, is_shallow: chain.is_shallow() }
    }

    fn one<T>(chain: &Chain, object: &Bound<'_, T>) -> Self {
        Self::of(chain, SmallVec::from_buf([object.as_any().clone().unbind()]))
    }
}

/// Freeing a `Lazy` frees its inputs, so a long chain would overflow the stack. The outermost
/// drop therefore does the work of those inside it, one after another.
impl Drop for Inputs {
    fn drop(&mut self) {
        thread_local! {
            static WAITING: RefCell<Option<Vec<Py<PyAny>>>> = const { RefCell::new(None) };
        }
        if self.is_shallow {
            return;
        }
        _ = WAITING.try_with(|waiting| {
            if let Some(waiting) = &mut *waiting.borrow_mut() {
                return waiting.extend(self.objects.drain(..));
            }
            waiting.replace(Some(self.objects.drain(..).collect()));
            let next = || waiting.borrow_mut().as_mut().and_then(Vec::pop);
            std::iter::from_fn(next).for_each(drop);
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
                return Bound::new(py, Self::source(function, x, layout, items)?);
            }
            let made = function!(py, "_sources", "as_source")?.call1((function, x))?;
            return Self::of(function, &made);
        };
        let layout = Layout::from_steps(array.shape(), array.strides()).during(function)?;
        Bound::new(py, Self::source(function, x, layout, Items::of_array(array.dtype()))?)
    }

    #[inline]
    pub fn source(
        function: &str,
        array: &Bound<'_, PyAny>,
        layout: Layout,
        items: Items,
    ) -> PyResult<Self> {
        let dtype = items.numpy.bind(array.py());
        check_plain(function, dtype)?;
        let chain = Chain::new(layout, dtype::to_core(dtype)).during(function)?;
        Ok(Self {
            inputs: Inputs::one(&chain, array),
            chain,
            items,
            operands: None,
            is_plain: array.is_exact_instance_of::<PyUntypedArray>(),
            has_weights: false,
            has_operands: false,
        })
    }

    /// The `Lazy` of `chain`, which is the chain of `input` and one more operation.
    pub fn after(input: &Bound<'_, Self>, chain: Chain) -> PyResult<Self> {
        let (py, earlier) = (input.py(), input.get());
        Ok(Self {
            inputs: Inputs::one(&chain, input),
            chain,
            items: earlier.items.clone_ref(py),
            operands: None,
            is_plain: earlier.is_plain,
            has_weights: earlier.has_weights,
            has_operands: earlier.has_operands,
        })
    }

    pub fn then(input: &Bound<'_, Self>, function: &str, operation: Operation) -> PyResult<Self> {
        Self::after(input, input.get().chain.then(operation).during(function)?)
    }

    pub fn with_operands(self, operands: Option<Py<PyAny>>) -> Self {
        Self { has_operands: self.has_operands || operands.is_some(), operands, ..self }
    }

    /// Whether its user may well mean PyTorch's method, where that and NumPy's have one name.
    pub fn is_like_tensor(&self) -> bool {
        self.items.tensor.is_some() || self.has_weights
    }

    pub fn numpy_dtype<'a, 'py>(&'a self, py: Python<'py>) -> &'a Dtype<'py> {
        self.items.numpy.bind(py)
    }

    /// The `Lazy` of each source, in the order in which the core numbers them.
    #[inline]
    pub fn sources<'a>(&'a self, py: Python<'a>) -> PyResult<SmallVec<[&'a Self; 8]>> {
        let (mut sources, mut later) =
            (SmallVec::new(), SmallVec::<[&Self; 8]>::from_elem(self, 1));
        let (shares, mut seen) = (self.chain.shares_sources(), ByIdentity::default());
        seen.reserve(if shares { self.chain.source_count().min(1 << 12) } else { 0 });
        while let Some(lazy) = later.pop() {
            if shares && seen.insert(lazy.chain.identity(), ()).is_some() {
                continue;
            }
            if let Link::Source(_) = lazy.chain.link() {
                sources.push(lazy);
                continue;
            }
            for input in lazy.inputs.objects.iter().rev() {
                later.push(input.bind(py).cast_exact::<Self>()?.get());
            }
        }
        Ok(sources)
    }

    /// Where the items of a source lie.
    pub fn layout(&self) -> &Layout {
        let Link::Source(layout) = self.chain.link() else { unreachable!("it is a source") };
        layout
    }

    /// The array of a source.
    pub fn array<'a, 'py>(&'a self, py: Python<'py>) -> &'a Bound<'py, PyAny> {
        self.inputs.objects[0].bind(py)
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
    fn _inputs<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.inputs.objects)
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
    fn _sources<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        Ok(self.sources(py)?.iter().map(|source| source.array(py).clone()).collect())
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

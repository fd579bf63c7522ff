//! Axis patterns, parsed once.

use std::hash::{DefaultHasher, Hash, Hasher};

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{IntoPyDict, PyDict, PyMapping, PyString, PyTuple};

use crate::arguments::{self, Integers};
use crate::errors::{During, ensure};

/// Most programs have a few patterns. The limit is for one that generates them without end.
const MAX_CACHED: usize = 512;

/// An axis pattern with the sizes given for it, which `rearrange` takes in place of text.
///
/// Sizes are keywords, or entries of `sizes`. Two patterns are equal if their text and sizes are.
///
/// >>> patches = restride.Pattern("(h p) w -> h (w p)", p=2)
/// >>> restride.rearrange([[1, 2], [3, 4]], patches)
/// array([[1, 3, 2, 4]])
#[pyclass(frozen, module = "restride")]
pub struct Pattern(pub restride::Pattern);

/// The pattern that text or a [`Pattern`] stands for, with sizes from a mapping and from keywords.
pub fn resolve(
    function: &str,
    pattern: &Bound<'_, PyAny>,
    sizes: Option<&Bound<'_, PyMapping>>,
    keywords: Option<&Bound<'_, PyDict>>,
) -> PyResult<restride::Pattern> {
    let mut pattern = parsed(function, pattern)?;
    let mut set_size = |name: &Bound<'_, PyAny>, size: &Bound<'_, PyAny>| {
        let name = name.cast::<PyString>()?.to_str()?;
        let size = arguments::integer(function, format_args!("the size of axis `{name}`"), size)?;
        let size = arguments::size(function, "size", size)?;
        pattern = pattern.with_size(name, size).during(function)?;
        PyResult::Ok(())
    };
    if let Some(sizes) = sizes {
        for entry in sizes.items()? {
            let (name, size): (Bound<'_, PyAny>, Bound<'_, PyAny>) = entry.extract()?;
            let is_keyword = keywords.map_or(Ok(false), |keywords| keywords.contains(&name))?;
            ensure!(!is_keyword, PyTypeError, "{function}: the size of `{name}` is given twice");
            set_size(&name, &size)?;
        }
    }
    for (name, size) in keywords.into_iter().flatten() {
        set_size(&name, &size)?;
    }
    Ok(pattern)
}

#[inline]
pub fn is_pattern(repeats: &Bound<'_, PyAny>) -> bool {
    repeats.is_instance_of::<PyString>() || repeats.is_exact_instance_of::<Pattern>()
}

/// Refuses the sizes of a pattern's axes in a `repeat` by counts.
#[inline]
pub fn refuse_sizes(
    sizes: Option<&Bound<'_, PyMapping>>,
    keywords: Option<&Bound<'_, PyDict>>,
) -> PyResult<()> {
    let extra = keywords.and_then(|keywords| keywords.iter().next());
    let Some(name) = extra.map(|(name, _)| name.to_string()).or(sizes.map(|_| "sizes".into()))
    else {
        return Ok(());
    };
    let cause = format!("repeat: the keyword `{name}` goes with a pattern, not with counts");
    Err(PyTypeError::new_err(cause))
}

/// The pattern that `repeat` was given, or `None` if it was given counts. With a pattern, `axis`
/// is the size of an axis of that name.
#[inline]
pub fn of_repeat(
    repeats: &Bound<'_, PyAny>,
    axis: Option<isize>,
    sizes: Option<&Bound<'_, PyMapping>>,
    keywords: Option<&Bound<'_, PyDict>>,
) -> PyResult<Option<restride::Pattern>> {
    const NAME: &str = "repeat";
    if !is_pattern(repeats) {
        return refuse_sizes(sizes, keywords).map(|()| None);
    }
    let pattern = resolve(NAME, repeats, sizes, keywords)?;
    let Some(size) = axis else { return Ok(Some(pattern)) };
    pattern.with_size("axis", arguments::size(NAME, "size", size)?).during(NAME).map(Some)
}

/// An argument that was given by position, or else as a keyword with one of `names`, which are ours
/// and einops'. Once it is given by position, such a keyword is the size of an axis of that name.
#[inline]
pub fn argument<'py>(
    function: &str,
    names: &[&str],
    by_position: Option<Bound<'py, PyAny>>,
    keywords: Option<&Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    if let Some(value) = by_position {
        return Ok(value);
    }
    for name in names {
        if let Some(keywords) = keywords
            && keywords.contains(name)?
        {
            return keywords.call_method1("pop", (name,));
        }
    }
    Err(PyTypeError::new_err(format!("{function}: the argument `{}` is missing", names[0])))
}

fn parsed(function: &str, pattern: &Bound<'_, PyAny>) -> PyResult<restride::Pattern> {
    // A dict uses the hash that a string keeps, and has no lock for a `fork` to catch held.
    static CACHE: PyOnceLock<Py<PyDict>> = PyOnceLock::new();
    let py = pattern.py();
    if let Ok(pattern) = pattern.cast_exact::<Pattern>() {
        return Ok(pattern.get().0.clone());
    }
    let Ok(text) = pattern.cast::<PyString>() else {
        let cause = format!("a pattern is a str or a Pattern, not {}", pattern.get_type().name()?);
        return Err(PyTypeError::new_err(format!("{function}: {cause}")));
    };
    let cache = CACHE.get_or_init(py, || PyDict::new(py).unbind()).bind(py);
    if let Some(known) = cache.get_item(text)? {
        return Ok(known.cast_exact::<Pattern>()?.get().0.clone());
    }
    let pattern = restride::Pattern::parse(text.to_str()?).during(function)?;
    if cache.len() >= MAX_CACHED {
        cache.clear();
    }
    cache.set_item(text, Pattern(pattern.clone()))?;
    Ok(pattern)
}

#[pymethods]
impl Pattern {
    #[new]
    #[pyo3(signature = (pattern, /, sizes=None, **named_sizes))]
    fn new(
        pattern: &Bound<'_, PyAny>,
        sizes: Option<&Bound<'_, PyMapping>>,
        named_sizes: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        resolve("Pattern", pattern, sizes, named_sizes).map(Self)
    }

    /// The pattern that turns this one's result for `input_shape` back into its input.
    ///
    /// It has the sizes that it needs to split axes again. The others stay free, so it also fits
    /// a batch of another size. A pattern that repeats items has no inverse: `ValueError`.
    ///
    /// >>> restride.Pattern("b h w -> b (w h)").inverse((8, 2, 3))
    /// Pattern('b (w h) -> b h w', sizes={'w': 3, 'h': 2})
    fn inverse(&self, input_shape: Integers) -> PyResult<Self> {
        self.0.inverse(input_shape.sizes("inverse", "size")?).during("inverse").map(Self)
    }

    /// The sizes given for axes, by name.
    ///
    /// >>> restride.Pattern("(h p) -> h p", p=2).sizes
    /// {'p': 2}
    #[getter]
    fn sizes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.0.sizes().into_py_dict(py)
    }

    /// `torch.compile` can read an attribute, but cannot call a compiled method.
    #[getter]
    fn _text(&self) -> String {
        self.__str__()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let (text, sizes) = (PyString::new(py, &self.__str__()).repr()?, self.sizes(py)?);
        Ok(match sizes.is_empty() {
            true => format!("Pattern({text})"),
            false => format!("Pattern({text}, sizes={sizes})"),
        })
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    fn __hash__(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.__str__().hash(&mut hasher);
        self.0.sizes().for_each(|(_, size)| size.hash(&mut hasher));
        hasher.finish()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        (py.get_type::<Self>(), (self.__str__(), self.sizes(py)?)).into_pyobject(py)
    }
}

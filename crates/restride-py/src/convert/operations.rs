//! The steps that `_convert/operations.py` makes of the operations of `convert`, for the file crate.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use restride::Operation;
use restride::internal::{ChainExt, Link};
use restride_file::internal::Method;
use restride_file::{Axis, Conversion, Selection, Step};

use super::sliceable::Raised;
use super::values::{NAME, axis, item_type};
use crate::errors::ensure;
use crate::lazy::Lazy;
use crate::python::function;

type Object<'py> = Bound<'py, PyAny>;

/// What the operations ask for.
pub(super) struct Operations {
    pub(super) join: Option<Join>,
    entries: Vec<Entry>,
}

/// How a list of sources is joined.
pub(super) enum Join {
    Stack(Axis),
    Concatenate(Axis),
}

enum Entry {
    /// A glob of the arrays that the steps after it are for.
    Each(String),
    Step(Step),
}

impl Operations {
    pub(super) fn read(given: &Object<'_>, raised: &Raised) -> PyResult<Self> {
        let steps = function!(given.py(), "_convert.operations", "steps")?.call1((given,))?;
        let mut all = Self { join: None, entries: Vec::new() };
        for (nth, step) in steps.extract::<Vec<Vec<Object<'_>>>>()?.iter().enumerate() {
            let (kind, given): (&str, _) = (step[0].extract()?, &step[1..]);
            match kind {
                "stack" | "concatenate" => {
                    ensure!(
                        nth == 0,
                        PyValueError,
                        "{NAME}: {kind} comes first, and joins a list of sources"
                    );
                    let join = if kind == "stack" { Join::Stack } else { Join::Concatenate };
                    all.join = Some(join(axis(kind, &given[0])?));
                }
                "each" => all.entries.push(Entry::Each(given[0].extract()?)),
                _ => all.entries.push(Entry::Step(read_step(kind, given, raised)?)),
            }
        }
        Ok(all)
    }

    pub(super) fn has_globs(&self) -> bool {
        self.entries.iter().any(|it| matches!(it, Entry::Each(_)))
    }

    pub(super) fn add_to(&self, conversion: Conversion) -> Conversion {
        self.entries.iter().fold(conversion, |conversion, entry| match entry {
            Entry::Each(glob) => conversion.each(glob),
            Entry::Step(step) => conversion.then(step.clone()),
        })
    }
}

fn read_step(kind: &str, given: &[Object<'_>], raised: &Raised) -> PyResult<Step> {
    Ok(match (kind, given) {
        ("method", [name, call, constant]) => {
            Step::Method(method(name.extract()?, call, constant, raised)?)
        }
        ("along", [name, calls, constant]) => {
            let name = name.extract()?;
            let one = |(key, call): &(_, _)| {
                Ok((axis(name, key)?, method(name, call, constant, raised)?))
            };
            let calls: Vec<(Object<'_>, Object<'_>)> = calls.extract()?;
            Step::MethodAlong(calls.iter().map(one).collect::<PyResult<_>>()?)
        }
        ("astype", [dtype, converted, channels]) => {
            let Some(Operation::Astype(how)) = operations_of(kind, converted)?.pop() else {
                unreachable!("it is a conversion of floats")
            };
            let channels = (!channels.is_none()).then(|| axis(kind, channels)).transpose()?;
            Step::Astype { to: item_type(dtype)?, how, channels }
        }
        ("permute", [axes]) => {
            Step::Permute(axes.try_iter()?.map(|it| axis(kind, &it?)).collect::<PyResult<_>>()?)
        }
        ("select", [key, values]) => Step::Select(axis(kind, key)?, selection(values)?),
        ("sort", [key]) => Step::Sort(axis(kind, key)?),
        ("wrap", [key, start]) => Step::Wrap(axis(kind, key)?, start.extract()?),
        ("orient", [letters]) => Step::Orient(letters.extract()?),
        ("unpack", []) => Step::Unpack,
        _ => unreachable!("there is no step {kind}"),
    })
}

/// `call` takes a shape, and gives a `Lazy`.
fn method(
    name: &str,
    call: &Object<'_>,
    constant: &Object<'_>,
    raised: &Raised,
) -> PyResult<Method> {
    let (call, raised, own_name) = (call.clone().unbind(), raised.clone(), name.to_owned());
    let operations = move |shape: &[usize], subject: &str| {
        raised.catch(|py| {
            let made = call.bind(py).call1((shape,)).and_then(|it| operations_of(&own_name, &it));
            if let (Err(error), false) = (&made, subject.is_empty()) {
                error.add_note(py, format!("That is for {subject}, of shape {shape:?}."))?;
            }
            made
        })
    };
    Ok(Method::new(name, constant.extract()?, operations))
}

/// Those that have made a `Lazy` of its source.
fn operations_of(name: &str, lazy: &Object<'_>) -> PyResult<Vec<Operation>> {
    let lazy = lazy.cast_exact::<Lazy>()?.get();
    let (mut chain, mut operations) = (&lazy.chain, Vec::new());
    while let Link::Then(input, operation) = chain.link() {
        operations.insert(0, operation.clone());
        chain = input;
    }
    ensure!(
        matches!(chain.link(), Link::Source(_)) && !lazy.has_operands,
        PyValueError,
        "{name}: a step of {NAME} cannot take an array of items or a tensor with gradients; \
         call the method on an array of restride.open"
    );
    Ok(operations)
}

/// The two ends of a range, a list of values, or one.
fn selection(labels: &Object<'_>) -> PyResult<Selection> {
    Ok(if labels.is_instance_of::<PyTuple>() {
        let (first, last) = labels.extract()?;
        Selection::Between(first, last)
    } else if labels.is_instance_of::<PyList>() {
        Selection::Several(labels.extract()?)
    } else {
        Selection::One(labels.extract()?)
    })
}

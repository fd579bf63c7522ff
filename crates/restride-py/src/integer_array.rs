//! The indices of `take` and the counts of `repeat`, which are arrays of any type of integer.

#![allow(unsafe_code)]

use numpy::{PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use restride::IndexList;
use restride::internal::IndexListExt;

use crate::array::{Address, NdArray, Strided, first_item, to_dense};
use crate::errors::{self, During, ensure};
use crate::operand::{Operand, readable};
use crate::plain_tensor;

/// A longer list is read where it lies. A shorter one is quicker to copy.
const IN_PLACE_FROM: usize = 1024;
const WORD: usize = size_of::<isize>();

/// When the integers of an array are read.
#[derive(Clone, Copy)]
pub enum Reading<'a, 'py> {
    /// Now, since they may have changed by the time that the chain runs.
    Now,
    /// While the chain runs, which is before this call returns. It writes to this `out`, if any.
    DuringCall(Option<&'a Bound<'py, PyAny>>),
}

/// Evaluates `$body` with `$widen` bound to a function that turns one item of `$array`, which is
/// from [`integer_array`], into an `i128`. The function's argument has the size of an item.
macro_rules! for_its_type {
    ($array:expr, |$widen:ident| $body:expr) => {{
        macro_rules! with {
            ($function:expr) => {{
                let $widen = $function;
                $body
            }};
        }
        let dtype = numpy::PyUntypedArrayMethods::dtype($array);
        match (
            numpy::PyArrayDescrMethods::kind(&dtype),
            numpy::PyArrayDescrMethods::itemsize(&dtype),
        ) {
            (b'b', 1) => with!(|value: u8| i128::from(value != 0)),
            (b'i', 1) => with!(|value: i8| i128::from(value)),
            (b'i', 2) => with!(|value: i16| i128::from(value)),
            (b'i', 4) => with!(|value: i32| i128::from(value)),
            (b'i', 8) => with!(|value: i64| i128::from(value)),
            (b'u', 1) => with!(|value: u8| i128::from(value)),
            (b'u', 2) => with!(|value: u16| i128::from(value)),
            (b'u', 4) => with!(|value: u32| i128::from(value)),
            (b'u', 8) => with!(|value: u64| i128::from(value)),
            _ => unreachable!("`integer_array` converts every other type"),
        }
    }};
}

/// An array of native integers is used in place. NumPy converts anything else, by the rules of its
/// own `repeat` and `take`.
pub fn integer_array<'py>(
    function: &str,
    integers: &Bound<'py, PyAny>,
) -> PyResult<(NdArray<'py>, Operand)> {
    let (integers, operand) = match plain_tensor::integers(integers)? {
        Some(array) => (array.into_any(), None),
        None => readable(function, integers)?,
    };
    if let Ok(array) = integers.cast_exact::<PyUntypedArray>()
        && let dtype = array.dtype()
        && matches!((dtype.kind(), dtype.itemsize()), (b'b', 1) | (b'i' | b'u', 1 | 2 | 4 | 8))
        && dtype.is_native_byteorder() != Some(false)
    {
        return Ok((array.clone(), operand));
    }
    Ok((to_dense(&integers, numpy::dtype::<isize>(integers.py()))?, operand))
}

/// The counts of `repeat`, which are one number or a list.
pub fn count_array<'py>(counts: &Bound<'py, PyAny>) -> PyResult<NdArray<'py>> {
    let (counts, _) = integer_array("repeat", counts)?;
    let shape = counts.shape();
    ensure!(
        shape.len() <= 1,
        PyValueError,
        "repeat: the counts must have one axis, not shape {shape:?}"
    );
    Ok(counts)
}

/// The integers of an array from [`integer_array`], in C order.
pub fn index_list<'py>(
    function: &str,
    array: &NdArray<'py>,
    reading: Reading<'_, 'py>,
) -> PyResult<IndexList> {
    let may_change = match reading {
        _ if array.len() < IN_PLACE_FROM => false,
        Reading::Now => true,
        Reading::DuringCall(None) => false,
        Reading::DuringCall(Some(out)) => match out.cast_exact::<PyUntypedArray>() {
            Ok(out) => Strided::of(function, array)?.may_overlap(&Strided::of(function, out)?),
            Err(_) => true,
        },
    };
    let flat: NdArray<'_> = match array.ndim() {
        1 => array.clone(),
        _ => array.call_method0("ravel")?.cast_into()?,
    };
    let (dtype, first) = (flat.dtype(), Address(first_item(&flat)));
    let is_slice = (dtype.kind(), dtype.itemsize(), flat.strides()[0])
        == (b'i', WORD, WORD as isize)
        && first.get().cast::<isize>().is_aligned();
    let mut list = match is_slice && flat.len() >= IN_PLACE_FROM {
        true => IndexList::borrowing(Words { len: flat.len(), first, _owner: flat.unbind() }),
        false => for_its_type!(&flat, |widen| read(flat.clone(), widen)),
    };
    if may_change {
        list = list.copied().during(function)?;
    }
    // An unsigned value that is too large for an `isize` would pass for a negative one.
    if dtype.kind() == b'u'
        && dtype.itemsize() == WORD
        && let Some(value) = list.iter().find(|&value| value < 0)
    {
        return Err(match function {
            "take" => errors::huge_index(function, value as usize),
            _ => errors::huge_count(value as usize),
        });
    }
    Ok(list)
}

/// An array of `len` aligned integers of the size of a word, which follow one another from `first`.
struct Words {
    _owner: Py<PyUntypedArray>,
    first: Address,
    len: usize,
}

impl AsRef<[isize]> for Words {
    fn as_ref(&self) -> &[isize] {
        // SAFETY: the owner keeps them alive, and the call that reads them does not write them. As
        // with the items of any array, other threads must leave them alone.
        unsafe { std::slice::from_raw_parts(self.first.get().cast(), self.len) }
    }
}

/// `flat` has one axis, and `T` is an integer of the size of its items.
fn read<T>(
    flat: NdArray<'_>,
    widen: impl Fn(T) -> i128 + Copy + Send + Sync + 'static,
) -> IndexList {
    let (len, step, first) = (flat.len(), flat.strides()[0], Address(first_item(&flat)));
    let held = (flat.unbind(), first, widen);
    let fill = move |start: usize, values: &mut [isize]| {
        let (_owner, first, widen) = &held;
        assert!(start <= len && values.len() <= len - start);
        for (value, index) in values.iter_mut().zip(start..) {
            let item = first.get().wrapping_offset(index as isize * step).cast::<T>();
            // SAFETY: the index is below `len`, the closure holds the array, and any bytes make an
            // integer.
            *value = widen(unsafe { item.read_unaligned() }) as isize;
        }
    };
    if len >= IN_PLACE_FROM {
        return IndexList::reading(len, fill);
    }
    let mut values = vec![0; len];
    fill(0, &mut values);
    values.into()
}

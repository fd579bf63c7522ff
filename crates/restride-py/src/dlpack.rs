//! DLPack tensors as NumPy arrays, and back. NumPy's own ways refuse the types that it lacks.

#![allow(unsafe_code)]

use std::fmt::Display;

use dlpark::ffi::{
    DLDataType, DLDataTypeCode, DLDeviceType, DLManagedTensor, DLManagedTensorVersioned,
};
use dlpark::python::{ImportedDlpack, from_dlpack};
use dlpark::{DlpackFlags, TensorRef};
use numpy::PyArrayDescr;
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use restride::Layout;

use crate::array::{NdArray, borrow_memory};
use crate::dtype::Dtype;
use crate::errors::{During, ensure};

/// A producer's tensor. Its deleter may run Python code, which an exception in flight would break.
struct Lent(Option<ImportedDlpack>);

impl Drop for Lent {
    fn drop(&mut self) {
        // SAFETY: only its capsule drops this, and Python destroys a capsule with the GIL held.
        let py = unsafe { Python::assume_attached() };
        let in_flight = PyErr::take(py);
        self.0 = None;
        if let Some(error) = in_flight {
            error.restore(py);
        }
    }
}

/// An array over the memory of the tensor in `capsule`, which it consumes and keeps alive.
#[pyfunction]
pub fn from_capsule<'py>(
    function: &str,
    capsule: &Bound<'py, PyCapsule>,
) -> PyResult<NdArray<'py>> {
    let py = capsule.py();
    let invalid = |cause: &dyn Display| {
        PyBufferError::new_err(format!("{function}: the DLPack tensor is invalid: {cause}"))
    };
    let imported = from_dlpack(capsule.as_any().as_borrowed(), None, None)
        .map_err(|error| invalid(error.value(py)))?;
    // Not `validate`, which refuses null strides from newer producers; they mean C order.
    // SAFETY: the producer vouches for the fields until the tensor is dropped.
    let tensor = unsafe {
        TensorRef::from_raw(match &imported {
            ImportedDlpack::Legacy(managed) => managed.tensor(),
            ImportedDlpack::Versioned(managed) => managed.tensor(),
        })
    };
    let tensor = tensor.map_err(|error| invalid(&error))?;
    let device = tensor.device().device_type;
    ensure!(
        matches!(device, DLDeviceType::CPU | DLDeviceType::CUDAHOST | DLDeviceType::ROCMHOST),
        PyBufferError,
        "{function}: the tensor is on a device of DLPack type {}; move it to the CPU first",
        device.0
    );

    ensure!(
        tensor.dtype().bits.is_multiple_of(8)
            || !imported.flags().contains(DlpackFlags::IS_SUBBYTE_TYPE_PADDED),
        PyBufferError,
        "{function}: the tensor's values are padded parts of a byte; view them as bytes first"
    );
    let (dtype, item_size) = numpy_dtype(py, function, tensor.dtype())?;
    let steps = tensor.strides_or_compact().map_err(|error| invalid(&error))?;
    let shape: Result<Vec<usize>, _> = tensor.shape().iter().map(|&size| size.try_into()).collect();
    let steps: Result<Vec<isize>, _> = steps.iter().map(|&step| step.try_into()).collect();
    let (Ok(shape), Ok(steps)) = (shape, steps) else {
        return Err(invalid(&"a size or a stride is out of range"));
    };
    let layout = Layout::from_steps(shape, steps).and_then(|items| items.in_bytes(item_size));
    let layout = layout.during(function)?;
    let data = tensor.data_ptr().cast::<u8>().cast_mut();
    let first = match (layout.is_empty(), data.is_null()) {
        (true, _) => std::ptr::dangling_mut::<u128>().cast(),
        (false, true) => {
            let cause = format!("{function}: the tensor has no memory that holds its values");
            return Err(PyBufferError::new_err(cause));
        }
        (false, false) => data.wrapping_add(tensor.byte_offset() as usize),
    };

    // Only a versioned tensor can say that it is read-only, and what is written to a copy would
    // never reach the original.
    let is_writeable = matches!(imported, ImportedDlpack::Versioned(_))
        && !imported.flags().intersects(DlpackFlags::READ_ONLY | DlpackFlags::IS_COPIED);
    let owner = PyCapsule::new_with_value(py, Lent(Some(imported)), c"restride.dlpack")?;
    // SAFETY: the producer vouches for this memory until the owner drops the tensor.
    unsafe { borrow_memory(owner.as_any(), &dtype, first, &layout, is_writeable) }
}

/// Changes a capsule that NumPy has just made: to another type of the same size, given as DLPack's
/// code, bits and lanes, and to say that its tensor is a copy.
#[pyfunction]
pub fn relabel_capsule(
    capsule: &Bound<'_, PyCapsule>,
    dtype: Option<(u8, u8, u16)>,
    is_copied: bool,
) -> PyResult<()> {
    // SAFETY: the name of a capsule says which struct it holds, and no consumer has seen it yet.
    let tensor = unsafe {
        match capsule.pointer_checked(Some(c"dltensor_versioned")) {
            Ok(pointer) => {
                let managed = pointer.cast::<DLManagedTensorVersioned>().as_mut();
                managed.flags.set(DlpackFlags::IS_COPIED, is_copied);
                &mut managed.dl_tensor
            }
            Err(_) => {
                let pointer = capsule.pointer_checked(Some(c"dltensor"))?;
                &mut pointer.cast::<DLManagedTensor>().as_mut().dl_tensor
            }
        }
    };
    if let Some((code, bits, lanes)) = dtype {
        tensor.dtype = DLDataType { code: DLDataTypeCode(code), bits, lanes };
    }
    Ok(())
}

/// The type of the items, and their size. One that NumPy lacks becomes a record of one field of
/// bytes, whose name tells it from the others.
fn numpy_dtype<'py>(
    py: Python<'py>,
    function: &str,
    DLDataType { code, bits, lanes }: DLDataType,
) -> PyResult<(Dtype<'py>, usize)> {
    let all_bits = usize::from(bits) * usize::from(lanes);
    ensure!(
        all_bits.is_multiple_of(8),
        PyBufferError,
        "{function}: the tensor's items have {all_bits} bits, which is no whole number of bytes"
    );
    let size = all_bits / 8;
    let opaque = |name: String| PyArrayDescr::new(py, vec![(name, format!("V{size}"))]);
    let dtype = match (code, bits, lanes) {
        (DLDataTypeCode::INT, 8 | 16 | 32 | 64, 1) => PyArrayDescr::new(py, format!("i{size}")),
        (DLDataTypeCode::UINT, 8 | 16 | 32 | 64, 1) => PyArrayDescr::new(py, format!("u{size}")),
        (DLDataTypeCode::FLOAT, 16 | 32 | 64, 1) => PyArrayDescr::new(py, format!("f{size}")),
        (DLDataTypeCode::COMPLEX, 64 | 128, 1) => PyArrayDescr::new(py, format!("c{size}")),
        (DLDataTypeCode::BOOL, 8, 1) => PyArrayDescr::new(py, "?"),
        (DLDataTypeCode::BFLOAT, 16, 1) => opaque("bfloat16".to_owned()),
        _ => opaque(format!("dlpack_{}_{bits}x{lanes}", code.0)),
    };
    Ok((dtype?, size))
}

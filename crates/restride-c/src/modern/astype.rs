//! Types of item, and conversions between them.

use std::ffi::c_int;

use restride::{Astype, ByteOrder, Dtype, Factor, Number};

use super::arguments::{copied, signed_axis, values};
use super::status::{Failure, Result, Status};

/// The types of item that can be converted. A `dtype` is one of these, in the machine's byte order
/// unless RESTRIDE_LITTLE_ENDIAN or RESTRIDE_BIG_ENDIAN is added with |.
pub const RESTRIDE_BOOL: c_int = 1;
pub const RESTRIDE_INT8: c_int = 2;
pub const RESTRIDE_INT16: c_int = 3;
pub const RESTRIDE_INT32: c_int = 4;
pub const RESTRIDE_INT64: c_int = 5;
pub const RESTRIDE_UINT8: c_int = 6;
pub const RESTRIDE_UINT16: c_int = 7;
pub const RESTRIDE_UINT32: c_int = 8;
pub const RESTRIDE_UINT64: c_int = 9;
pub const RESTRIDE_FLOAT16: c_int = 10;
pub const RESTRIDE_BFLOAT16: c_int = 11;
pub const RESTRIDE_FLOAT32: c_int = 12;
pub const RESTRIDE_FLOAT64: c_int = 13;
pub const RESTRIDE_COMPLEX64: c_int = 14;
pub const RESTRIDE_COMPLEX128: c_int = 15;
pub const RESTRIDE_FLOAT8_E4M3FN: c_int = 16;
pub const RESTRIDE_FLOAT8_E5M2: c_int = 17;
pub const RESTRIDE_LITTLE_ENDIAN: c_int = 256;
pub const RESTRIDE_BIG_ENDIAN: c_int = 512;

/// A scale or a bias. There is none if `count` is 0, and one for every item if it is 1. Otherwise
/// there is one for each index of `axis`.
#[repr(C)]
pub struct FactorFields {
    count: usize,
    values: *const f64,
    axis: usize,
}

/// What a conversion does beyond a cast: item * scale + bias. With `saturate`, an integer result is
/// rounded to nearest and clamped. All zeros, or NULL in its place, gives a plain cast.
#[repr(C)]
pub struct AstypeOptions {
    scale: FactorFields,
    bias: FactorFields,
    saturate: bool,
    /// Room for the options of later versions. It must be all zeros, as an initializer leaves it.
    reserved: [usize; 4],
}

pub(super) fn dtype(name: &str, code: c_int) -> Result<Dtype> {
    let unknown = || {
        let cause = format!("{name} is {code}, which is no type such as RESTRIDE_FLOAT32");
        Failure(Status::RESTRIDE_ERROR_TYPE, cause)
    };
    let order = match code & !255 {
        0 => ByteOrder::NATIVE,
        RESTRIDE_LITTLE_ENDIAN => ByteOrder::Little,
        RESTRIDE_BIG_ENDIAN => ByteOrder::Big,
        _ => return Err(unknown()),
    };
    let number = match code & 255 {
        RESTRIDE_BOOL => Number::Bool,
        RESTRIDE_INT8 => Number::I8,
        RESTRIDE_INT16 => Number::I16,
        RESTRIDE_INT32 => Number::I32,
        RESTRIDE_INT64 => Number::I64,
        RESTRIDE_UINT8 => Number::U8,
        RESTRIDE_UINT16 => Number::U16,
        RESTRIDE_UINT32 => Number::U32,
        RESTRIDE_UINT64 => Number::U64,
        RESTRIDE_FLOAT8_E4M3FN => Number::F8E4m3fn,
        RESTRIDE_FLOAT8_E5M2 => Number::F8E5m2,
        RESTRIDE_FLOAT16 => Number::F16,
        RESTRIDE_BFLOAT16 => Number::Bf16,
        RESTRIDE_FLOAT32 => Number::F32,
        RESTRIDE_FLOAT64 => Number::F64,
        RESTRIDE_COMPLEX64 => Number::Complex64,
        RESTRIDE_COMPLEX128 => Number::Complex128,
        _ => return Err(unknown()),
    };
    Ok(Dtype::new(number, order))
}

/// # Safety
///
/// The factor's pointer is null or leads to `count` values.
unsafe fn factor(name: &str, fields: &FactorFields) -> Result<Option<Factor>> {
    // SAFETY: the condition of this function is that of `values`.
    Ok(match unsafe { values(name, fields.values, fields.count) }? {
        [] => None,
        &[value] => Some(Factor::All(value)),
        values => Some(Factor::Along { axis: signed_axis(fields.axis), values: copied(values)? }),
    })
}

/// # Safety
///
/// Each factor's pointer is null or leads to `count` values.
pub(super) unsafe fn astype(dtype: Dtype, options: Option<&AstypeOptions>) -> Result<Astype> {
    let mut astype = Astype::new(dtype);
    if let Some(AstypeOptions { scale, bias, saturate, reserved }) = options {
        if *reserved != [0; 4] {
            let cause = "the options' field `reserved` must be all zeros".to_owned();
            return Err(Failure(Status::RESTRIDE_ERROR_ARGUMENT, cause));
        }
        // SAFETY: the condition of this function is that of `factor`, for both.
        (astype.scale, astype.bias) = unsafe { (factor("scale", scale)?, factor("bias", bias)?) };
        astype.saturate = *saturate;
    }
    Ok(astype)
}

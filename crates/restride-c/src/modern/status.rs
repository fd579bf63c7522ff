//! Turning errors and panics into a status and a message.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use restride::ErrorKind;

/// The outcome of a call. Later versions may add errors, so treat all but RESTRIDE_OK as failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
#[allow(non_camel_case_types)]
pub enum Status {
    /// The call did its work.
    RESTRIDE_OK = 0,
    /// A null pointer where one is needed.
    RESTRIDE_ERROR_NULL_POINTER = 1,
    /// An axis that the array does not have.
    RESTRIDE_ERROR_AXIS = 2,
    /// An index or a range outside its axis.
    RESTRIDE_ERROR_INDEX = 3,
    /// An argument that the operation never takes, such as a stride of 0.
    RESTRIDE_ERROR_ARGUMENT = 4,
    /// Shapes, or a shape and an argument, that do not fit together.
    RESTRIDE_ERROR_SHAPE = 5,
    /// More than RESTRIDE_MAX_RANK axes.
    RESTRIDE_ERROR_RANK = 6,
    /// A size, count or position above PTRDIFF_MAX.
    RESTRIDE_ERROR_OVERFLOW = 7,
    /// A buffer that is too short, or a position before its start.
    RESTRIDE_ERROR_OUT_OF_BOUNDS = 8,
    /// A layout to be written to that reaches some item twice.
    RESTRIDE_ERROR_OVERLAP = 9,
    /// A question about overlap that takes more than the stated limit of work.
    RESTRIDE_ERROR_WORK_LIMIT = 10,
    /// Steps cannot express the layout that this needs. Copy first, then repeat the call.
    RESTRIDE_ERROR_NEEDS_COPY = 11,
    /// A pattern that is malformed, or does not fit its sizes or the shape.
    RESTRIDE_ERROR_PATTERN = 12,
    /// Memory could not be allocated.
    RESTRIDE_ERROR_ALLOCATION = 13,
    /// A fault in the library itself.
    RESTRIDE_ERROR_INTERNAL = 14,
    /// A type of item that is unknown, cannot be converted as asked, or differs among joined parts.
    RESTRIDE_ERROR_TYPE = 15,
}

pub(super) type Result<T = ()> = std::result::Result<T, Failure>;

pub(super) struct Failure(pub(super) Status, pub(super) String);

impl From<restride::Error> for Failure {
    fn from(error: restride::Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Axis => Status::RESTRIDE_ERROR_AXIS,
            ErrorKind::Index => Status::RESTRIDE_ERROR_INDEX,
            ErrorKind::Argument => Status::RESTRIDE_ERROR_ARGUMENT,
            ErrorKind::Shape => Status::RESTRIDE_ERROR_SHAPE,
            ErrorKind::Rank => Status::RESTRIDE_ERROR_RANK,
            ErrorKind::Overflow => Status::RESTRIDE_ERROR_OVERFLOW,
            ErrorKind::OutOfBounds => Status::RESTRIDE_ERROR_OUT_OF_BOUNDS,
            ErrorKind::Overlap => Status::RESTRIDE_ERROR_OVERLAP,
            ErrorKind::WorkLimit => Status::RESTRIDE_ERROR_WORK_LIMIT,
            ErrorKind::NeedsCopy => Status::RESTRIDE_ERROR_NEEDS_COPY,
            ErrorKind::Pattern => Status::RESTRIDE_ERROR_PATTERN,
            ErrorKind::Allocation => Status::RESTRIDE_ERROR_ALLOCATION,
            ErrorKind::Type => Status::RESTRIDE_ERROR_TYPE,
            _ => Status::RESTRIDE_ERROR_INTERNAL,
        };
        Self(status, error.message().to_owned())
    }
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Runs the body of the C function with this name.
pub(super) fn guard(function: &str, body: impl FnOnce() -> Result) -> Status {
    // A body changes its handle only by one assignment at its end, so a panic leaves it whole.
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        Err(Failure(Status::RESTRIDE_ERROR_INTERNAL, format!("internal error: {text}")))
    });
    let Err(Failure(status, cause)) = outcome else { return Status::RESTRIDE_OK };
    // The storage is gone while the thread exits, and then there is only the status.
    let _ = MESSAGE.try_with(|message| {
        message.replace(CString::new(format!("{function}: {cause}")).unwrap_or_default())
    });
    status
}

/// The function and the cause of this thread's latest failure, or "" if there has been none.
/// The text lasts until the thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn restride_error_message() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status() {
        assert_eq!(guard("restride_copy", || panic!("broken")), Status::RESTRIDE_ERROR_INTERNAL);
        MESSAGE.with_borrow(|text| assert_eq!(&**text, c"restride_copy: internal error: broken"));
    }
}

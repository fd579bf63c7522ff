//! The C library. Its interface is the headers in `include/`; nothing here is for Rust callers.
//!
//! Every exported function trusts that a pointer which is not null leads to what its header says.

// The classic interfaces fix their indices at 64 bits, and the core reads them in place.
#[cfg(not(target_pointer_width = "64"))]
compile_error!("the C library needs a 64-bit target");

mod classic;
mod modern;

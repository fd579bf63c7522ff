//! The `main` of a target that is built without libFuzzer, which would have its own.

use std::ffi::c_int;

unsafe extern "C" {
    /// What `fuzz_target!` defines. It aborts the process if the target panics.
    fn LLVMFuzzerTestOneInput(bytes: *const u8, length: usize) -> c_int;
}

/// Runs the target on each file that the command line names.
#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    let paths: Vec<_> = std::env::args_os().skip(1).collect();
    assert!(!paths.is_empty(), "name the files to run the target on");
    for path in paths {
        println!("{}", path.display());
        let bytes = std::fs::read(&path).expect("a seed can be read");
        // SAFETY: the pointer and the length are those of a vector that outlives the call.
        unsafe { LLVMFuzzerTestOneInput(bytes.as_ptr(), bytes.len()) };
    }
    0
}

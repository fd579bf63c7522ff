//! The `restride` command, as a second module of this library. `restride_command` loads it.

#[pyo3::pymodule]
mod _command {
    use std::ffi::OsString;

    #[pyo3::pyfunction]
    fn run(arguments: Vec<OsString>) -> u8 {
        restride_cli::run(arguments)
    }
}

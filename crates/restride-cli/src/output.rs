//! Writing text for the user.

use std::io::{self, Write};

use crate::failure::Failure;

/// As `println!`, which would panic on a full disk.
pub(crate) fn print(text: &str) -> Result<(), Failure> {
    writeln!(io::stdout(), "{text}").map_err(Failure::Output)
}

pub(crate) fn warn(warnings: &[String]) {
    for warning in warnings {
        // The work is done, so a closed standard error is no reason to fail.
        let _ = writeln!(io::stderr(), "warning: {warning}");
    }
}

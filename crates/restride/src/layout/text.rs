//! The four-line printed form.

use std::fmt;

use super::{Layout, RawLayout};

/// Four lines: `axes`, `base`, `step` and `size`, without trailing axes of size 1. A width, as in
/// `{:4}`, pads each step and size.
impl fmt::Display for RawLayout<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = f.width().unwrap_or(0);
        let shown = self.shape().iter().rposition(|&size| size != 1).map_or(0, |axis| axis + 1);
        write!(f, "axes = {shown}\nbase = {}\nstep =", self.base())?;
        for step in &self.steps()[..shown] {
            match step {
                0 => write!(f, " {step:width$}")?,
                _ => write!(f, " {step:+width$}")?,
            }
        }
        write!(f, "\nsize =")?;
        for size in &self.shape()[..shown] {
            write!(f, " {size:width$}")?;
        }
        writeln!(f)
    }
}

/// The four-line form of [`RawLayout`].
///
/// ```
/// let text = restride::Layout::c_order([2, 3])?.to_string();
/// assert_eq!(text, "axes = 2\nbase = 0\nstep = +3 +1\nsize = 2 3\n");
/// # Ok::<(), restride::Error>(())
/// ```
impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_raw().fmt(f)
    }
}

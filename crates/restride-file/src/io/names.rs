//! Names with a meaning, and names that may become paths.

use std::path::Path;

use crate::sys;

/// How the name of a target begins until it is whole.
pub(crate) const UNFINISHED: &str = ".restride-";

/// Whether `path` stands for standard input or output.
pub(crate) fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Whether `key`, with slashes between its parts, leads down from where it starts.
pub(crate) fn leads_down(key: &str) -> bool {
    key.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains('\0'))
}

/// Whether `key` names a file of its own within any folder that it is joined to, on this system.
pub(crate) fn stays_inside(key: &str) -> bool {
    leads_down(key) && key.split('/').all(sys::is_ordinary_name)
}

//! Wildcards in the names of inputs, which the shells of Windows leave to each program.
//!
//! No file's name has a `*` or a `?` there, so quotes make no difference. Other arguments, such as
//! the globs of `--each`, are never expanded.

use std::path::{Component, Path, PathBuf};

use glob::MatchOptions;

use crate::failure::Failure;

/// The files that `name` stands for, sorted as text.
pub(crate) fn expand(name: &Path) -> Result<Vec<PathBuf>, Failure> {
    // The prefix `\\?\` is no wildcard.
    let is_wild =
        |part| matches!(part, Component::Normal(it) if it.to_string_lossy().contains(['*', '?']));
    if !cfg!(windows) || !name.components().any(is_wild) {
        return Ok(vec![name.to_owned()]);
    }
    let (text, failure) =
        (name.to_string_lossy(), |cause: &str| Failure::Wildcard(name.into(), cause.into()));
    let options = MatchOptions {
        case_sensitive: false,
        require_literal_separator: true,
        require_literal_leading_dot: true,
    };
    // Brackets are ordinary letters there.
    let found =
        glob::glob_with(&text.replace('[', "[[]"), options).map_err(|it| failure(it.msg))?;
    let found: Vec<_> = found.collect::<Result<_, _>>().map_err(|it| failure(&it.to_string()))?;
    if found.is_empty() { Err(failure("no file matches")) } else { Ok(found) }
}

/// The file that `name` stands for, where a command takes just one.
pub(crate) fn expand_one(name: &Path) -> Result<PathBuf, Failure> {
    <[PathBuf; 1]>::try_from(expand(name)?).map(|[only]| only).map_err(|all| {
        let (count, name) = (all.len(), name.display());
        Failure::Usage(format!(
            "{count} files match {name}, and only `stack` and `concatenate` take several"
        ))
    })
}

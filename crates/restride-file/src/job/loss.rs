//! Refusing to write where that would destroy more than was asked.

use std::collections::HashSet;
use std::path::Path;

use crate::budget::Budget;
use crate::description::Description;
use crate::error::{Error, ErrorKind, Result, ensure, fault};
use crate::format::zarr::Store;
use crate::format::{Contents, Opened, Opener, holds_datasets};
use crate::format_name::Format;
use crate::hint::Setting;
use crate::io::{Target, is_empty_folder, overwritten_through};
use crate::progress::Watch;
use crate::sys::Status;
use crate::text::{escape, some_of};

/// The number of the source whose place the target takes, if there is one.
pub(super) fn replaced(target: &Target, sources: &[Opened]) -> Option<usize> {
    let Target::File { old: Some(old), .. } = target else { return None };
    sources.iter().position(|source| source.file.as_ref().is_some_and(|file| file.is(old)))
}

/// A stream is written while the sources are read, so it must not lead into one.
pub(super) fn check_stream(named: &Path, sources: &[Opened]) -> Result<()> {
    let Some(written) = overwritten_through(named)? else { return Ok(()) };
    sources.iter().try_for_each(|source| {
        ensure!(
            !source.file.as_ref().is_some_and(|file| file.is(&written)),
            Format,
            "it leads into {}, which would be overwritten while it is read: name that file as the target",
            escape(&source.path.to_string_lossy())
        );
        Ok(())
    })
}

fn anyway(refusal: Error) -> Error {
    refusal.hint(Setting::Overwrite, "does it anyway")
}

fn carry_or_drop(refusal: Error) -> Error {
    refusal.hint(Setting::Each, "carries arrays over").hint(Setting::Overwrite, "drops them")
}

/// What is about to take the place of an `old` file or folder.
pub(super) struct Replacing<'a> {
    pub(super) path: &'a Path,
    pub(super) old: &'a Status,
    pub(super) is_by_store: bool,
    /// The names of the new arrays.
    pub(super) names: HashSet<&'a str>,
    pub(super) overwrites: bool,
    /// For a join, its first part, unless the result has the same shape.
    pub(super) part: Option<&'a Description>,
}

impl Replacing<'_> {
    pub(super) fn check(&self, sources: &[Opened], temp_dir: &Path, budget: &Budget) -> Result<()> {
        if is_empty_folder(self.path) {
            return Ok(());
        }
        if self.old.is_dir() {
            ensure!(
                Store::is_in(self.path),
                Format,
                "this directory is no Zarr store, so it is never replaced"
            );
        }
        if self.is_by_store && !self.overwrites {
            return Err(fault!(Format, "it exists").hint(Setting::Overwrite, "replaces it"));
        }
        for source in sources {
            let is_itself = source.file.as_ref().is_some_and(|file| file.is(self.old));
            if self.old.is_dir() {
                // Every store needs --overwrite, so that does not ask for these losses.
                let is_inside =
                    source.path.canonicalize().is_ok_and(|it| it.starts_with(self.path));
                ensure!(
                    is_itself || !is_inside,
                    Format,
                    "replacing it would delete the source and all beside it"
                );
                if is_itself {
                    self.check_names(source, |it| {
                        it.hint(Setting::Each, "changes arrays in place")
                    })?;
                }
            } else if let (true, false, Some(unread)) = (is_itself, self.overwrites, &source.unread)
            {
                // Under another of its hard links, the old file lives on.
                let paths =
                    source.path.canonicalize().and_then(|it| Ok((it, self.path.canonicalize()?)));
                let lives_on =
                    self.old.hard_links > 1 && paths.is_ok_and(|(one, other)| one != other);
                if !lives_on {
                    return Err(anyway(fault!(Format, "replacing this file would lose {unread}")));
                }
            }
        }
        if self.overwrites {
            return Ok(());
        }
        let is_itself = |source: &&Opened| source.file.as_ref().is_some_and(|it| it.is(self.old));
        match sources.iter().find(is_itself) {
            // A second run of a command with a wildcard does that.
            Some(_) if sources.len() > 1 => {
                let cause = "it is one of the inputs, so its old items would be in the result";
                return Err(anyway(fault!(Format, "{cause}")));
            }
            Some(itself) => return self.check_names(itself, carry_or_drop),
            None => {}
        }
        // The old file is closed again before any item is read, so the items lose nothing by it.
        let budget = budget.clone();
        let opener = Opener { is_unscaled: true, budget: Some(&budget), ..Opener::new(temp_dir) };
        match opener.open(self.path, &mut Watch::nobody()) {
            // No format that we write holds all that these do.
            Ok(old) if old.format.is_only_read() => {
                let all =
                    if old.format == Format::Tiff { "its images" } else { "all its datasets" };
                Err(anyway(fault!(Format, "replacing it would lose {all}")))
            }
            Ok(old) => {
                // That is what `--output *.npy` does, if the name after `--output` is forgotten.
                if self.is_like_a_part(&old) {
                    let cause = "it has the shape of an input, and is not among them";
                    return Err(fault!(Format, "{cause}").hint(Setting::Overwrite, "replaces it"));
                }
                self.check_names(&old, carry_or_drop)
            }
            Err(_) if holds_datasets(self.path) => {
                Err(anyway(fault!(Format, "replacing it would lose all its datasets")))
            }
            Err(error) if matches!(error.kind(), ErrorKind::Io | ErrorKind::Limit) => {
                Err(error.hint(Setting::Overwrite, "replaces it whatever it holds"))
            }
            // It holds no arrays that we could tell of.
            Err(_) => Ok(()),
        }
    }

    fn is_like_a_part(&self, old: &Opened) -> bool {
        let (Some(part), Contents::Nameless(arrays)) = (self.part, &old.contents) else {
            return false;
        };
        arrays.iter().any(|array| array.description.shape() == part.shape())
    }

    fn check_names(&self, old: &Opened, advise: fn(Error) -> Error) -> Result<()> {
        let mut dropped = old.names()?;
        dropped.retain(|name| !self.names.contains(&**name));
        match dropped.is_empty() {
            true => Ok(()),
            false => Err(advise(fault!(Format, "replacing it would lose {}", some_of(&dropped)))),
        }
    }
}

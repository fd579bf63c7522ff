//! Choosing arrays by name, with wildcards.

use super::model::{Dataset, scopes};
use crate::error::{Result, ensure, fault};
use crate::text::{quote, some_of};

/// The variables that some globs choose, by their numbers.
pub(super) struct Matches {
    /// Those that a glob spells out.
    pub(super) named: Vec<usize>,
    /// Those of any glob, sorted.
    pub(super) all: Vec<usize>,
}

impl Dataset {
    /// A glob that starts with `!` leaves names out, and one that spells out a group takes all that
    /// is in it. If none takes any, all of `among` are taken. Each must match, if it `insists`.
    pub(super) fn matches(
        &self,
        globs: &[String],
        among: &[usize],
        insists: bool,
    ) -> Result<Matches> {
        let (mut sets, mut named) = (Vec::new(), Vec::new());
        let mut is_left_out = vec![false; self.variables.len()];
        // Commas part globs, unless the names here have some.
        let has_commas = self.variables.iter().any(|it| it.name.contains(','));
        let is_list = |glob: &str| !has_commas && !glob.contains('[') && glob.contains(',');
        let parts = globs.iter().flat_map(|glob| match is_list(glob) {
            true => glob.split(',').map(str::trim).collect(),
            false => vec![&**glob],
        });
        for whole in parts {
            let excluded = whole.strip_prefix('!').filter(|_| self.number(whole).is_none());
            let text = excluded.unwrap_or(whole);
            // `info` and netCDF's tools may show a name with slashes around it.
            let text = if self.number(text).is_some() { text } else { text.trim_matches('/') };
            let pattern = glob::Pattern::new(text).or_else(|cause| match self.number(text) {
                Some(_) => Ok(glob::Pattern::default()),
                None => Err(fault!(Argument, "the glob {}: {}", quote(whole), cause.msg)),
            })?;
            let fits = |name: &str| pattern.matches(name) || scopes(name).any(|it| it == text);
            let names = || Vec::from_iter(self.variables.iter().map(|it| it.given_name()));
            ensure!(
                !insists || self.variables.iter().any(|it| fits(it.given_name())),
                Format,
                "no array matches {}: there are {}",
                quote(text),
                some_of(&names())
            );
            let set = among.iter().copied().filter(|&it| fits(self.variables[it].given_name()));
            match excluded {
                Some(_) => set.for_each(|it| is_left_out[it] = true),
                None => {
                    named.extend(self.variables.iter().position(|it| it.given_name() == text));
                    sets.push(Vec::from_iter(set));
                }
            }
        }
        if sets.is_empty() {
            sets.push(among.to_vec());
        }
        let mut all = sets.concat();
        all.retain(|&it| !is_left_out[it]);
        all.sort_unstable();
        all.dedup();
        Ok(Matches { named, all })
    }
}

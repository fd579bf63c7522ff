//! Which arrays of a dataset are written.

use std::collections::HashSet;

use super::model::{Dataset, group_of, scopes};
use super::variable::{Fate, Variable};
use crate::error::{Result, fault};

/// Globs, by the source's names.
#[derive(Clone, Debug, Default)]
pub(crate) struct Choice {
    pub(crate) keep: Vec<String>,
    pub(crate) drop: Vec<String>,
}

impl Dataset {
    /// Refuses a glob that matches none of its arrays.
    pub(crate) fn check_glob(&self, glob: &String) -> Result<()> {
        if self.groups.contains_key(glob.trim_matches('/')) {
            return Ok(());
        }
        self.matches(std::slice::from_ref(glob), &[], true)
            .map(drop)
            .map_err(|it| it.in_file(&self.path))
    }

    pub(crate) fn choose(&mut self, choice: &Choice) -> Result<()> {
        let all = Vec::from_iter(0..self.variables.len());
        let mut is_kept = vec![true; all.len()];
        if !choice.keep.is_empty() {
            let chosen = self.matches(&choice.keep, &all, false)?.all;
            for (number, variable) in self.variables.iter_mut().enumerate() {
                variable.is_pulled_in = chosen.binary_search(&number).is_err();
            }
            is_kept = self.with_labels(chosen);
        }
        if !choice.drop.is_empty() {
            self.matches(&choice.drop, &all, false)?.all.iter().for_each(|&it| is_kept[it] = false);
        }
        // For each group that has arrays in it, whether one of them stays.
        let (mut emptied, mut used) = (HashSet::new(), HashSet::from([String::new()]));
        for (variable, is_kept) in self.variables.iter_mut().zip(is_kept) {
            if !is_kept {
                variable.fate = Fate::Dropped;
            }
            let groups = scopes(group_of(variable.given_name())).map(str::to_owned);
            if variable.fate == Fate::Dropped {
                emptied.extend(groups)
            } else {
                used.extend(groups)
            }
        }
        for (name, group) in &mut self.groups {
            let is_emptied = scopes(name).any(|it| emptied.contains(it) && !used.contains(it));
            let is_named =
                scopes(name).any(|it| choice.drop.iter().any(|glob| glob.trim_matches('/') == it));
            group.is_dropped =
                !used.contains(name) && (is_emptied || is_named || !choice.keep.is_empty());
        }
        if self.written().next().is_none() {
            choice.keep.iter().try_for_each(|glob| self.check_glob(glob))?;
            return Err(fault!(Format, "no array is left to write").in_file(&self.path));
        }
        Ok(())
    }

    /// For each variable, whether it is one of the `chosen`, or takes part in labelling one.
    pub(super) fn with_labels(&self, chosen: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let indexes = self.variables.iter().zip(0..).filter(|(it, _)| self.is_index(it));
        let indexes = Vec::from_iter(indexes);
        let (mut pending, mut is_taken) =
            (Vec::from_iter(chosen), vec![false; self.variables.len()]);
        while let Some(number) = pending.pop() {
            if std::mem::replace(&mut is_taken[number], true) {
                continue;
            }
            let Variable { name, dimensions, meaning, .. } = &self.variables[number];
            let is_seen = |index: &Variable| {
                dimensions.contains(&index.dimensions[0])
                    && scopes(group_of(name)).any(|group| group == group_of(&index.name))
            };
            pending.extend(indexes.iter().filter(|it| is_seen(it.0)).map(|it| it.1));
            let referred =
                meaning.coordinates.iter().chain(&meaning.bounds).chain(&meaning.companions);
            pending.extend(referred.filter_map(|name| self.number(name)));
        }
        is_taken
    }
}

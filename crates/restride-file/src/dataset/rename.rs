//! New names for arrays, groups and dimensions.

use std::collections::HashMap;

use super::model::{Dataset, base_name, group_of, scopes, within};
use super::open::stopgap_name;
use super::variable::Variable;
use crate::error::{Result, ensure, fault};
use crate::hint::Setting;
use crate::text::{quote, some_of};

/// `new`, with each `*` replaced by what the same one of `old` stands for in `name`.
fn substituted(name: &str, old: &str, new: &str) -> Option<String> {
    let (mut literals, mut pieces) = (old.split('*').peekable(), new.split('*'));
    let (mut rest, mut result) = (name.strip_prefix(literals.next()?)?, pieces.next()?.to_owned());
    while let Some(literal) = literals.next() {
        let wild;
        (wild, rest) = match literals.peek() {
            Some(_) => rest.split_once(literal)?,
            None => (rest.strip_suffix(literal)?, ""),
        };
        result.extend(pieces.next().into_iter().flat_map(|piece| [wild, piece]));
    }
    rest.is_empty().then_some(result)
}

/// What the first of the `pairs` that fits makes of `name`.
pub(crate) fn renamed(name: &str, pairs: &[(String, String)]) -> Option<String> {
    pairs.iter().find_map(|(old, new)| substituted(name, old, new))
}

/// What a pair of names has done.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    Unmatched,
    /// All that it matches has another name from an earlier pair.
    TooLate,
    Applied,
}

impl Dataset {
    /// The first pair whose old name fits applies. An index and its dimension share their name.
    pub(crate) fn rename(&mut self, pairs: &[(String, String)], insists: bool) -> Result<()> {
        for (old, new) in pairs {
            let [stars, uses] = [old, new].map(|name| name.matches('*').count());
            let (from, to) = (quote(old), quote(new));
            ensure!(!new.is_empty(), Argument, "the new name of {from} is empty");
            ensure!(uses <= stars, Argument, "{to} has more wildcards than {from}");
            let effect = self.rename_one(old, new);
            ensure!(
                effect != Effect::Unmatched || !insists,
                Format,
                "{}",
                self.has_nothing_like(old)
            );
            ensure!(
                effect != Effect::TooLate || !insists,
                Argument,
                "rename: all that {from} matches has been renamed by an earlier pair, and only the \
                 first that fits applies"
            );
        }
        for variable in &mut self.variables {
            variable.new_name = variable.new_name.take().or_else(|| variable.alias.clone());
        }
        for number in 0..self.variables.len() {
            let variable = &self.variables[number];
            if let (true, Some(new)) = (self.is_index(variable), &variable.new_name) {
                let new = base_name(new).to_owned();
                self.dimensions[variable.dimensions[0]].new_name.get_or_insert(new);
            }
        }
        for number in 0..self.variables.len() {
            let variable = &self.variables[number];
            if self.is_index(variable)
                && let Some(new) = &self.dimensions[variable.dimensions[0]].new_name
            {
                self.variables[number].new_name =
                    Some(within(group_of(variable.final_name()), new));
            }
        }
        self.check_names()
    }

    fn rename_one(&mut self, old: &str, new: &str) -> Effect {
        let mut effect = Effect::Unmatched;
        let mut give = |slot: &mut Option<String>, name: Option<String>| {
            if name.is_some() {
                let is_taken = slot.is_some() && *slot != name;
                effect = effect.max(if is_taken { Effect::TooLate } else { Effect::Applied });
            }
            *slot = slot.take().or(name);
        };
        let moves_group = self.groups.contains_key(old) && !old.is_empty();
        let whole = [old, new].map(|name| format!("{name}{}", if moves_group { "/*" } else { "" }));
        for variable in self.variables.iter_mut().filter(|it| !it.name.is_empty()) {
            let name = substituted(variable.given_name(), &whole[0], &whole[1]);
            give(&mut variable.new_name, name);
        }
        for (name, group) in self.groups.iter_mut().filter(|it| !it.0.is_empty()) {
            let moved = substituted(&format!("{name}/"), &whole[0], &whole[1]);
            give(&mut group.new_name, moved.and_then(|it| Some(it.strip_suffix('/')?.to_owned())));
        }
        for dimension in self.dimensions.iter_mut().filter(|it| it.name.as_deref() == Some(old)) {
            give(&mut dimension.new_name, Some(base_name(new).to_owned()));
        }
        effect
    }

    fn has_nothing_like(&self, name: &str) -> String {
        let arrays = self.variables.iter().map(|it| &*it.name).filter(|it| !it.is_empty());
        let dimensions = self.dimensions.iter().filter_map(|it| it.name.as_deref());
        let names = Vec::from_iter(arrays.chain(dimensions.filter(|it| self.number(it).is_none())));
        let known = if names.is_empty() { "no names".to_owned() } else { some_of(&names) };
        format!("rename: no array or dimension matches {}: there are {known}", quote(name))
    }

    /// Refuses new names that would make one of two arrays, or of two dimensions.
    fn check_names(&self) -> Result<()> {
        let (mut arrays, mut dimensions) = (HashMap::new(), HashMap::new());
        let clash = |kind: &str, one: &str, other: &str, new: &str| {
            let [one, other, new] = [one, other, new].map(quote);
            let error = fault!(Format, "the {kind} {one} and {other} would both be called {new}");
            Err(error.hint(Setting::Rename, "can give one of them another name"))
        };
        for variable in self.written() {
            let new = variable.final_name();
            if let Some(other) = arrays.insert(new, &variable.name) {
                return clash("arrays", other, &variable.name, new);
            }
            let has_moved = group_of(new) != group_of(&variable.name);
            for number in variable.dimensions.iter().map(|&it| self.finest(it)) {
                let ours = &self.dimensions[number];
                let Some(name) = ours.final_name() else { continue };
                let (first, moved) =
                    *dimensions.entry((group_of(new), name)).or_insert((number, has_moved));
                let theirs = &self.dimensions[first];
                if first != number && (ours.name != theirs.name || has_moved || moved) {
                    let [one, other] =
                        [theirs, ours].map(|it| it.name.as_deref().unwrap_or_default());
                    return clash("dimensions", one, other, name);
                }
            }
        }
        let is_new = |&(number, has_moved): &(usize, bool)| {
            has_moved || self.dimensions[number].new_name.is_some()
        };
        // A group sees the dimensions of those around it.
        for (&(group, name), inner) in &dimensions {
            let mut outer = scopes(group).skip(1).filter_map(|it| dimensions.get(&(it, name)));
            if let Some(outer) = outer.find(|it| it.0 != inner.0 && (is_new(it) || is_new(inner))) {
                let [one, other] = [outer, inner]
                    .map(|it| self.dimensions[it.0].name.as_deref().unwrap_or_default());
                return clash("dimensions", one, other, name);
            }
        }
        for variable in self.written().filter(|it| it.dimensions.is_empty()) {
            let new = variable.final_name();
            let dimension = dimensions.get(&(group_of(new), base_name(new)));
            if let Some(dimension) =
                dimension.filter(|it| variable.new_name.is_some() || is_new(it))
            {
                let name = self.dimensions[dimension.0].name.as_deref().unwrap_or_default();
                return clash("single value and the dimension,", &variable.name, name, new);
            }
        }
        self.check_indexes_stay_near()
    }

    /// Refuses to move an array to where a reader would no longer find its labels.
    fn check_indexes_stay_near(&self) -> Result<()> {
        let sees =
            |array: &str, index: &str| scopes(group_of(array)).any(|it| it == group_of(index));
        let indexes = Vec::from_iter(self.written().filter(|it| self.is_index(it)));
        let has_moved = |it: &Variable| group_of(it.final_name()) != group_of(&it.name);
        if !self.written().any(has_moved) {
            return Ok(());
        }
        for (array, dimension) in self
            .written()
            .flat_map(|it| it.dimensions.iter().map(move |&dimension| (it, dimension)))
        {
            let mut its = indexes.iter().filter(|it| it.dimensions == [dimension]);
            let old = its.clone().find(|it| sees(&array.name, &it.name));
            if let Some(old) =
                old.filter(|_| !its.any(|it| sees(array.final_name(), it.final_name())))
            {
                let [array, index] = [&array.name, &old.name].map(|it| quote(it));
                let error =
                    fault!(Format, "rename: {array} would be parted from its coordinate {index}");
                return Err(error.hint(Setting::Rename, "can move them together"));
            }
        }
        Ok(())
    }

    /// The names that a variable's axes are written with. If `names_all`, none goes without.
    pub(crate) fn final_names(&self, variable: &Variable, names_all: bool) -> Vec<Option<String>> {
        let name = |(axis, &number): (usize, &usize)| {
            let dimension = &self.dimensions[number];
            let stopgap = || names_all.then(|| stopgap_name(axis, dimension.size));
            dimension.final_name().map(str::to_owned).or_else(stopgap)
        };
        variable.dimensions.iter().enumerate().map(name).collect()
    }
}

#[cfg(test)]
#[test]
fn each_wildcard_stands_for_its_own_part() {
    let renamed = |name, old, new| substituted(name, old, new).unwrap_or("-".to_owned());
    assert_eq!(renamed("h.0.attn.w", "h.*", "layers.*"), "layers.0.attn.w");
    assert_eq!(renamed("h.10.ln.w", "h.*.ln.*", "*/norm_*"), "10/norm_w");
    assert_eq!(renamed("a.w.w", "*.w", "*"), "a.w");
    assert_eq!(renamed("temp", "t*", "t2m"), "t2m");
    assert_eq!([renamed("temps", "temp", "t"), renamed("ab", "ab*b", "c")], ["-", "-"]);
}

//! Making one dataset of strands.
//!
//! Each is written as it is: no array follows a step that was made on another. So where the target
//! says which arrays share a dimension, they must be shown to agree on it, or else they are refused.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use super::agreement::{Claim, Witnesses};
use super::history::{FileId, History};
use super::model::{Dataset, Dimension, base_name, group_of, scopes, within};
use super::open::axis_names;
use super::planning::Planning;
use super::strand::Strand;
use super::variable::{Fate, Variable};
use crate::error::{Error, Result, ensure, fault};
use crate::text::quote;

pub(crate) struct Member {
    /// What it is to be called.
    pub(crate) name: String,
    pub(crate) strand: Strand,
}

impl Member {
    /// Gives `dims` to the axes of `members`, as to those of a file's arrays.
    pub(crate) fn name_axes(members: &mut [Self], dims: &[String]) -> Result<()> {
        let shapes =
            Vec::from_iter(members.iter().map(|it| it.strand.dataset.shape_of(it.strand.array())));
        let all =
            Vec::from_iter(members.iter().zip(&shapes).map(|(it, shape)| (&*it.name, &**shape)));
        let given = axis_names(&all, members.iter().any(|it| it.strand.array().is_labelled), dims)?;
        members.iter_mut().zip(given).for_each(|(member, names)| member.strand.name_axes(names));
        Ok(())
    }

    fn is_in_its_group(&self) -> bool {
        group_of(&self.name) == group_of(&self.strand.array().name)
    }

    fn is_from(&self, home: Option<FileId>) -> bool {
        home.is_some() && self.strand.file == home
    }
}

struct Assembly<'a> {
    dataset: Dataset,
    home: Option<FileId>,
    members: &'a [Member],
    names: HashSet<&'a str>,
    /// For each dimension that is in use.
    witnesses: HashMap<usize, Witnesses<'a>>,
    by_source: HashMap<(FileId, usize), usize>,
    by_name: HashMap<(&'a str, &'a str), usize>,
}

impl Dataset {
    /// Puts `members` in the place of its arrays. It is that of the file `home`, or else is empty.
    pub(crate) fn assemble(
        mut self,
        home: Option<FileId>,
        mut members: Vec<Member>,
        planning: &mut Planning<'_, '_>,
    ) -> Result<Self> {
        name_bare_indexes(&mut members);
        if planning.keeps_packing {
            members.iter().try_for_each(|member| self.check_replacement(member, home))?;
        }
        let slots = self.make_room(&members, home);
        let names = members.iter().map(|it| &*it.name).collect();
        let (witnesses, by_source, by_name) = Default::default();
        let mut assembly = Assembly {
            dataset: self,
            home,
            members: &members,
            names,
            witnesses,
            by_source,
            by_name,
        };
        let mut outermost_first = Vec::from_iter(0..members.len());
        // A dimension is that of its first member, and the file's own know most about it.
        let depth = |member: &Member| scopes(group_of(&member.name)).count();
        outermost_first.sort_by_key(|&nth| (depth(&members[nth]), !members[nth].is_from(home)));
        for nth in outermost_first {
            assembly.add(nth, slots[nth], planning)?;
            planning.watch.advance(0)?;
        }
        let mut dataset = assembly.dataset;
        let by_slot = HashMap::<_, _>::from_iter(slots.iter().copied().zip(&members));
        for (member, &slot) in members.iter().zip(&slots) {
            dataset.relink(slot, member, &by_slot, planning)?;
        }
        if planning.keeps_packing {
            dataset.check_levels()?;
        }
        Ok(dataset)
    }

    /// A join of datasets compares the positions of scans and images as their files state them.
    pub(crate) fn check_is_in_place(&self) -> Result<()> {
        let has_moved = |it: &Variable| {
            it.is_rearranged && (it.meaning.position.is_some() || it.level.is_some())
        };
        let cause = "scans or images that have had steps of their own are joined as lazy arrays";
        ensure!(!self.written().any(has_moved), Argument, "{cause}: stack or concatenate those");
        Ok(())
    }

    /// Refuses bare numbers in the place of an array that means more, since we cannot know whether
    /// its dimensions and attributes are still true.
    fn check_replacement(&self, member: &Member, home: Option<FileId>) -> Result<()> {
        let Some(old) = self.number(&member.name).map(|it| &self.variables[it]) else {
            return Ok(());
        };
        let (new, name) = (member.strand.array(), quote(&member.name));
        ensure!(
            old.level.is_none() || member.is_from(home) && new.name == old.name,
            Format,
            "{name} is a level of an image, whose attributes would not be true of another array"
        );
        let has_attributes = old.notes.attributes.as_ref().is_some_and(|it| it.contains('"'));
        ensure!(
            new.notes.can_have_attributes()
                || (new.is_labelled || !old.is_labelled) && !has_attributes,
            Format,
            "{name} had dimensions or attributes, and the array in its place has none: give one \
             that has its own, such as an xarray.Variable, or give it another name"
        );
        Ok(())
    }

    /// Drops every array, and finds each member the variable that it is to be. One that was only
    /// renamed keeps its old name there, by which attributes refer to it.
    fn make_room(&mut self, members: &[Member], home: Option<FileId>) -> Vec<usize> {
        let written = self.variables.iter_mut().filter(|it| it.fate == Fate::Written);
        written.for_each(|it| it.fate = Fate::Dropped);
        let mut taken = HashSet::<&str>::from_iter(members.iter().map(|it| &*it.name));
        let (mut slots, mut uses) = (Vec::with_capacity(members.len()), HashMap::<_, usize>::new());
        for array in members.iter().filter(|it| it.is_from(home)).map(|it| it.strand.array()) {
            *uses.entry(&array.name).or_default() += 1;
        }
        for member @ Member { name, strand } in members {
            let (array, old) = (strand.array(), &*strand.array().name);
            // What is said of a tensor is not true of its parts, or of what it was fused into.
            let is_alone = array.task.as_ref().is_ok_and(|it| it.sources.len() == 1);
            let is_known = match member.is_from(home) {
                true => {
                    array.is_labelled || array.is_coordinate || is_alone && uses[&array.name] == 1
                }
                false => array.is_coordinate && self.number(old).is_none(),
            };
            let has_moved = is_known && self.number(name).is_none() && taken.insert(old);
            let name = if has_moved { old } else { name };
            slots.push(self.number(name).unwrap_or_else(|| {
                self.add_variable(Variable { name: name.to_owned(), ..array.clone() })
            }));
        }
        slots
    }

    /// Keeps what an array says of its coordinates true, now that the mapping decides which there are.
    fn relink(
        &mut self,
        slot: usize,
        member: &Member,
        by_slot: &HashMap<usize, &Member>,
        planning: &Planning<'_, '_>,
    ) -> Result<()> {
        let own = &member.strand.dataset;
        let is_lost = |it: &usize| {
            own.dimensions[*it].map.is_none() && !own.variables[0].dimensions.contains(it)
        };
        for label in own.variables[1..].iter().filter(|it| it.fate == Fate::Consulted) {
            let Some(number) = self.number(&label.name) else {
                let dimensions = label.dimensions.iter().map(|_| self.add_dimension(0)).collect();
                let task = Err(fault!(Format, "{} is not among the arrays", quote(&label.name)));
                let (fate, level) = (Fate::Dropped, None);
                let mut absent = Variable { dimensions, task, fate, level, ..label.clone() };
                absent.meaning.position = None;
                self.add_variable(absent);
                continue;
            };
            let Some(other) = by_slot.get(&number) else { continue };
            ensure!(
                !planning.keeps_packing || !label.dimensions.iter().any(is_lost),
                Format,
                "the coordinate {} cannot follow {} through a step that splits or merges its \
                 dimension: leave it out",
                quote(&other.name),
                quote(&member.name)
            );
            let (ours, theirs) = (removals(member), removals(other));
            let fits = label.dimensions.len() == other.strand.array().dimensions.len()
                && theirs.iter().all(|it| ours.contains(it));
            if !fits {
                self.variables[slot].meaning.coordinates.retain(|it| *it != label.name);
            }
        }
        Ok(())
    }

    /// A coarser level has indices of its own, so it cannot be shown to have had the same step.
    fn check_levels(&self) -> Result<()> {
        for level in self.written().filter(|it| it.level.is_some()) {
            let axes = level.level.iter().flat_map(|it| &it.axes);
            for dimension in axes.map(|&it| &self.dimensions[it]) {
                let finest = dimension.finest.map(|it| &self.dimensions[it.0]);
                ensure!(
                    finest.is_none_or(|finest| !finest.is_changed && !dimension.is_changed),
                    Format,
                    "{} is a coarser level of an image, and would no longer fit the finest: leave \
                     it out, or give the step to the conversion, which makes it on every level",
                    quote(level.given_name())
                );
            }
        }
        Ok(())
    }
}

/// A list of bare numbers that is called as a dimension is its index.
fn name_bare_indexes(members: &mut [Member]) {
    let names = members.iter().flat_map(|it| it.strand.dataset.names_of(it.strand.array()));
    let names = HashSet::<String>::from_iter(names.flatten().map(str::to_owned));
    for Member { name, strand } in
        members.iter_mut().filter(|it| names.contains(base_name(&it.name)))
    {
        if strand.array().dimensions.len() == 1 && !strand.array().is_labelled {
            strand.name_axes(&[base_name(name).to_owned()]);
        }
    }
}

/// The histories of the dimensions of which a member has taken a single index.
fn removals(member: &Member) -> Vec<&History> {
    let all = member.strand.dataset.dimensions.iter().map(|it| &it.history);
    all.filter(|it| it.is_removed()).collect()
}

impl<'a> Assembly<'a> {
    fn add(&mut self, nth: usize, slot: usize, planning: &mut Planning<'_, '_>) -> Result<()> {
        let member @ Member { name, strand } = &self.members[nth];
        let mut array = strand.array().clone();
        let old_name =
            std::mem::replace(&mut array.name, self.dataset.variables[slot].name.clone());
        if !member.is_from(self.home) || old_name != array.name {
            // So that the files of that name are not taken for it.
            array.is_changed = true;
            array.notes.is_categorical |= array.level.take().is_some_and(|it| it.is_categorical);
        }
        array.alias = (*name != array.name).then(|| name.clone());
        let mut numbers = HashMap::new();
        for &own in array.dimensions.iter().chain(array.level.iter().flat_map(|it| &it.axes)) {
            if let Entry::Vacant(place) = numbers.entry(own) {
                place.insert(self.share((nth, own), planning)?);
            }
        }
        let dataset = &mut self.dataset;
        let mut put = |dataset: &mut Dataset, slot: usize, mut variable: Variable| {
            variable.renumber(|own| {
                *numbers.entry(own).or_insert_with(|| {
                    dataset.dimensions.push(strand.dataset.dimensions[own].clone());
                    dataset.dimensions.len() - 1
                })
            });
            dataset.variables[slot] = variable;
        };
        // The coordinates that a convention keeps in attributes are in no mapping, so they follow.
        for label in strand.dataset.variables[1..].iter().filter(|_| array.level.is_some()) {
            let is_implied = |&it: &usize| dataset.variables[it].fate == Fate::Consulted;
            if let Some(slot) = dataset.number(&label.name).filter(is_implied) {
                put(dataset, slot, label.clone());
            }
        }
        array.is_coordinate &= old_name == array.name;
        put(dataset, slot, array);
        let is_index = dataset.is_index(&dataset.variables[slot]);
        dataset.variables[slot].is_coordinate |= is_index;
        Ok(())
    }

    /// The number in the dataset of a member's `own` dimension.
    fn share(
        &mut self,
        (nth, own): (usize, usize),
        planning: &mut Planning<'_, '_>,
    ) -> Result<usize> {
        let Member { name: array, strand } = &self.members[nth];
        let (dimension, group) = (&strand.dataset.dimensions[own], group_of(array));
        let source = dimension.history.source;
        let Some(name) = dimension.name.as_deref() else {
            self.dataset.dimensions.push(dimension.clone());
            return Ok(self.dataset.dimensions.len() - 1);
        };
        // A file may have two dimensions of one name, and they stay two.
        let is_other = |number: &usize| {
            let theirs = self.dataset.dimensions[*number].history.source;
            let mut both = self.witnesses[number].first().into_iter().chain([nth]);
            source.zip(theirs).is_some_and(|(a, b)| a.0 == b.0 && a.1 != b.1)
                && both.all(|it| self.members[it].is_in_its_group())
        };
        let nearest = scopes(group).find_map(|group| self.by_name.get(&(group, name)).copied());
        let known =
            nearest.filter(|it| !is_other(it)).or_else(|| self.by_source.get(&source?).copied());
        if let Some(number) = known {
            let witnesses = self.witnesses.entry(number).or_default();
            let Some(other) = witnesses.hear((nth, Claim(strand, own)), planning)? else {
                self.by_name.entry((group, name)).or_insert(number);
                return Ok(number);
            };
            let has_own_index = self.by_name.get(&(group, name)) != Some(&number)
                && self.names.contains(&*within(group, name));
            if planning.keeps_packing && !has_own_index {
                return Err(disagreement(name, [array, &self.members[other].name]));
            }
        }
        let dimensions = &mut self.dataset.dimensions;
        let at_home =
            source.filter(|it| Some(it.0) == self.home && !self.witnesses.contains_key(&it.1));
        let number = at_home.map_or(dimensions.len(), |it| it.1);
        match dimensions.get_mut(number) {
            Some(old) => *old = Dimension { finest: old.finest, ..dimension.clone() },
            None => dimensions.push(dimension.clone()),
        }
        self.witnesses.entry(number).or_default().hear((nth, Claim(strand, own)), planning)?;
        self.by_name.entry((group, name)).or_insert(number);
        source.map(|source| self.by_source.entry(source).or_insert(number));
        Ok(number)
    }
}

fn disagreement(dimension: &str, arrays: [&String; 2]) -> Error {
    let ([one, other], dimension) = (arrays.map(|it| quote(it)), quote(dimension));
    fault!(
        Format,
        "{one} and {other} share the dimension {dimension}, but hold other places along it: change \
         both alike, leave one out, or give the step to the conversion, which makes it on every array"
    )
}

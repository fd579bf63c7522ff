//! The sources of a chain, and which of its links are used more than once.
//!
//! A chain without data reads a buffer for each use of a source. One that was built over arrays is
//! different: every use of a link means the same items. Taken as a tree, twenty rounds of
//! `y = concatenate([y[7:], y[:7]])` have a million sources, where there is only one.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use smallvec::SmallVec;

use super::links::{Chain, Link};

/// A chain of at most so many links is taken as a tree, which is quicker than looking for shared links.
const SHORT_LINKS: usize = 32;

/// A table whose keys are the identities of chains.
pub type ByIdentity<T> = HashMap<usize, T, BuildHasherDefault<AddressHasher>>;

/// Hashes addresses, which no user chooses, with one multiplication.
#[derive(Default)]
pub struct AddressHasher(u64);

impl Hasher for AddressHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_usize(byte.into()));
    }

    fn write_usize(&mut self, address: usize) {
        self.0 = (self.0 ^ address as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

#[derive(Clone, Copy)]
struct Uses {
    count: usize,
    /// How many sources lie to the left of the first use.
    sources_before: usize,
    /// Its place among the visits.
    visit: usize,
}

/// A link that a walk from left to right comes to.
#[derive(Clone)]
pub(crate) enum Visit<C> {
    First(C),
    /// The link of the visit with this number. The walk does not go through it again.
    Again(usize),
}

pub(crate) struct Survey<'a> {
    /// The source that each buffer of a run is for, from left to right.
    pub sources: SmallVec<[&'a Chain; 8]>,
    pub visits: SmallVec<[Visit<&'a Chain>; 8]>,
    /// It is empty for a tree.
    uses: ByIdentity<Uses>,
}

impl Chain {
    /// Whether a plan for one call takes one buffer for all the uses of a source.
    pub(crate) fn shares_sources(&self) -> bool {
        self.costs_more_than(SHORT_LINKS)
    }

    /// The source that each buffer of a plan for one call is for.
    pub(crate) fn sources(&self) -> SmallVec<[&Self; 8]> {
        Survey::new(self, self.shares_sources()).sources
    }
}

impl<'a> Survey<'a> {
    /// Unless `shares` is set, each use of a link counts as another link.
    #[inline]
    pub fn new(chain: &'a Chain, shares: bool) -> Self {
        let room = chain.link_count().min(1 << 12);
        let mut uses =
            ByIdentity::with_capacity_and_hasher(if shares { room } else { 0 }, Default::default());
        let (mut sources, mut visits) = (SmallVec::new(), SmallVec::with_capacity(room));
        let (mut later, mut next) = (SmallVec::<[_; 8]>::new(), Some(chain));
        while let Some(chain) = next.take().or_else(|| later.pop()) {
            if shares {
                let first = Uses { count: 0, sources_before: sources.len(), visit: visits.len() };
                let Uses { count, visit, .. } = uses.entry(chain.identity()).or_insert(first);
                *count += 1;
                if *count > 1 {
                    visits.push(Visit::Again(*visit));
                    continue;
                }
            }
            visits.push(Visit::First(chain));
            match chain.link() {
                Link::Source(_) => sources.push(chain),
                Link::Then(input, _) => next = Some(input),
                Link::Stack(parts, _) | Link::Concatenate(parts, _) => {
                    later.extend(parts.iter().rev())
                }
            }
        }
        Self { sources, visits, uses }
    }

    /// The number of a source's buffer, unless the chain is taken as a tree.
    pub fn buffer_of(&self, source: &Chain) -> Option<usize> {
        self.uses.get(&source.identity()).map(|uses| uses.sources_before)
    }

    /// Whether the link is used several times, and too long to be worked through at each use.
    pub fn is_shared(&self, chain: &Chain) -> bool {
        chain.costs_more_than(SHORT_LINKS / 4)
            && self.uses.get(&chain.identity()).is_some_and(|uses| uses.count > 1)
    }
}

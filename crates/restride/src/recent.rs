//! What a thread planned last, since a program that makes enough small calls to care makes them in
//! a loop. Each thread has its own lists, as a lock could be held across a `fork`.

use std::cell::Cell;
use std::thread::LocalKey;

/// At most `MOST` entries, for a `thread_local!`. The one that was used last comes first.
///
/// The list is taken out while in use, so a call from within finds it empty. So does a thread that
/// is ending.
#[derive(Default)]
pub struct Recent<T, const MOST: usize>(Cell<Vec<Box<T>>>);

impl<T, const MOST: usize> Recent<T, MOST> {
    /// An empty list.
    pub const fn new() -> Self {
        Self(Cell::new(Vec::new()))
    }

    /// What `work` makes of the first entry that `fits`.
    #[inline]
    pub fn find<R>(
        list: &'static LocalKey<Self>,
        fits: impl Fn(&T) -> bool,
        work: impl FnOnce(&T) -> R,
    ) -> Option<R> {
        let find = |Self(list): &Self| {
            let mut entries = list.take();
            let found = entries.iter().position(|entry| fits(entry)).map(|place| {
                (0..place).rev().for_each(|at| entries.swap(at, at + 1));
                work(&entries[0])
            });
            list.set(entries);
            found
        };
        list.try_with(find).ok()?
    }

    /// Adds an entry, in place of the one that was used longest ago if the list is full.
    pub fn keep(list: &'static LocalKey<Self>, entry: T) {
        _ = list.try_with(|Self(list)| {
            let mut entries = list.take();
            entries.truncate(MOST - 1);
            entries.insert(0, Box::new(entry));
            list.set(entries);
        });
    }
}

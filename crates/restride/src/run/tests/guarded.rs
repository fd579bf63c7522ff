//! Buffers that end at a page which faults. A sanitizer cannot see masked or streaming accesses.

use std::ops::{Deref, DerefMut};

use region::Protection;

pub struct Guarded {
    mapping: *mut u8,
    mapped: usize,
    _owner: region::Allocation,
    start: usize,
    len: usize,
}

/// Where a buffer lies between its two guard pages.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    AfterGuard(usize),
    AgainstGuard,
}

pub fn page_size() -> usize {
    region::page::size()
}

impl Guarded {
    pub fn new(contents: &[u8], place: Place) -> Self {
        let (page, len) = (page_size(), contents.len());
        let skipped = if let Place::AfterGuard(skipped) = place { skipped } else { 0 };
        let inner = (skipped + len).next_multiple_of(page);
        let mapped = inner + 2 * page;
        let mut owner = region::alloc(mapped, Protection::READ_WRITE).unwrap();
        let start = page + if let Place::AgainstGuard = place { inner - len } else { skipped };
        let mut buffer = Self { mapping: owner.as_mut_ptr(), mapped, _owner: owner, start, len };
        buffer.copy_from_slice(contents);
        buffer.forbid_page(0);
        buffer.forbid_page(mapped / page - 1);
        buffer
    }

    /// Makes a page of the mapping fault. The first guard is page 0.
    pub fn forbid_page(&mut self, nth: usize) {
        let page = page_size();
        assert!(nth * page < self.mapped);
        // SAFETY: the page is part of our own mapping.
        unsafe { region::protect(self.mapping.add(nth * page), page, Protection::NONE) }.unwrap();
    }

    /// Whether the bytes between the buffer and its guards are still 0.
    pub fn margins_are_clean(&self) -> bool {
        let page = page_size();
        let mut margins = (page..self.start).chain(self.start + self.len..self.mapped - page);
        // SAFETY: the margins lie between the guards.
        margins.all(|at| unsafe { self.mapping.add(at).read() } == 0)
    }

    pub fn origin(&self) -> *mut u8 {
        self.mapping.wrapping_add(self.start)
    }
}

impl Deref for Guarded {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the buffer lies within the mapping.
        unsafe { std::slice::from_raw_parts(self.origin(), self.len) }
    }
}

impl DerefMut for Guarded {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: the buffer lies within the mapping, which only `self` reaches.
        unsafe { std::slice::from_raw_parts_mut(self.origin(), self.len) }
    }
}

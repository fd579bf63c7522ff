//! Memory that is mapped and faulted in once, for all workloads.

use anyhow::{Context, Result};
use memmap2::MmapMut;

const HUGE_PAGE: usize = 2 << 20;

pub(crate) struct Buffer {
    map: Option<MmapMut>,
    offset: usize,
    huge_pages: bool,
    /// Writes every byte of new memory.
    fill: fn(&mut [u8]),
}

impl Buffer {
    /// A buffer that starts `offset` bytes into a page.
    pub fn new(offset: usize, huge_pages: bool, fill: fn(&mut [u8])) -> Self {
        Self { map: None, offset, huge_pages, fill }
    }

    /// The first `len` bytes, after growing if need be.
    pub fn first(&mut self, len: usize) -> Result<&mut [u8]> {
        let start = |map: &MmapMut| map.as_ptr().align_offset(HUGE_PAGE) + self.offset;
        let map = match self.map.take().filter(|map| start(map) + len <= map.len()) {
            Some(map) => map,
            None => {
                let mut map = MmapMut::map_anon(self.offset + len + 2 * HUGE_PAGE)
                    .with_context(|| format!("cannot allocate a buffer of {len} bytes"))?;
                advise(&map, self.huge_pages);
                let start = start(&map);
                (self.fill)(&mut map[start..]);
                map
            }
        };
        let start = start(&map);
        Ok(&mut self.map.insert(map)[start..][..len])
    }
}

#[cfg(target_os = "linux")]
fn advise(map: &MmapMut, huge_pages: bool) {
    use memmap2::Advice;
    if let Err(error) = map.advise(if huge_pages { Advice::HugePage } else { Advice::NoHugePage }) {
        eprintln!("warning: the kernel takes no advice on huge pages: {error}");
    }
}

#[cfg(not(target_os = "linux"))]
fn advise(_: &MmapMut, _: bool) {}

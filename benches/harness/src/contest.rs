//! Contenders that take turns on the same buffers.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Context, Result};
use memmap2::MmapMut;

use crate::check::{UNWRITTEN, fill_source, verify};
use crate::heap::{self, Heap};
use crate::job::Job;

/// Quicker runs are repeated until a sample takes about this long.
const BATCH_SECONDS: f64 = 0.3e-3;
/// Before a sample, its contender runs untimed for this long, or about three times if that is less.
const SETTLING_SECONDS: f64 = 25e-3;
const HUGE_PAGE: usize = 2 << 20;

/// Times the part of a contender's turn that counts.
pub struct Clock {
    /// `None` for the first run, which counts allocations instead.
    repeats: Option<usize>,
    seconds: f64,
    heap: Heap,
}

impl Clock {
    /// Calls `copy` once or more. It is once in the turn whose result is checked.
    #[inline]
    pub fn time(&mut self, mut copy: impl FnMut()) {
        let start = Instant::now();
        match self.repeats {
            None => self.heap = heap::count(copy),
            Some(repeats) => (0..repeats).for_each(|_| black_box(&mut copy)()),
        }
        self.seconds = start.elapsed().as_secs_f64() / self.repeats.unwrap_or(1) as f64;
    }
}

/// Gets the source and the destination, makes its views, and hands its copy to the clock.
type Turn<'a> = Box<dyn FnMut(&[u8], &mut [u8], &mut Clock) -> Result<()> + 'a>;

/// Something to time.
pub struct Contender<'a> {
    name: String,
    is_checked: bool,
    turn: Turn<'a>,
}

impl<'a> Contender<'a> {
    /// One way to do the job. It gets the job's two buffers, and every byte of its result is
    /// checked.
    pub fn checked(
        name: &str,
        turn: impl FnMut(&[u8], &mut [u8], &mut Clock) -> Result<()> + 'a,
    ) -> Self {
        Self { name: name.into(), is_checked: true, turn: Box::new(turn) }
    }

    /// Work that does not give the job's result, such as a plain copy. It gets the whole arena.
    pub fn unchecked(
        name: &str,
        turn: impl FnMut(&[u8], &mut [u8], &mut Clock) -> Result<()> + 'a,
    ) -> Self {
        Self { is_checked: false, ..Self::checked(name, turn) }
    }
}

/// What was measured of a contender.
#[derive(Debug)]
pub struct Timing {
    /// The contender's name.
    pub name: String,
    /// The seconds that one run took, in each round.
    pub samples: Vec<f64>,
    /// The heap that its first run took.
    pub heap: Heap,
}

/// The two buffers that every contest uses. They are mapped and faulted in once.
pub struct Arena {
    source: MmapMut,
    destination: MmapMut,
    /// Where the first whole page of each map starts.
    starts: [usize; 2],
}

impl Arena {
    /// Buffers that hold `bytes` bytes, at any offset into a page.
    pub fn new(bytes: usize, huge_pages: bool) -> Result<Self> {
        let map = || -> Result<MmapMut> {
            let map = MmapMut::map_anon(bytes + if huge_pages { 3 * HUGE_PAGE } else { 8192 })
                .with_context(|| format!("cannot allocate a buffer of {bytes} bytes"))?;
            #[cfg(target_os = "linux")]
            if huge_pages {
                map.advise(memmap2::Advice::HugePage).context("cannot ask for huge pages")?;
            }
            Ok(map)
        };
        let (mut source, mut destination) = (map()?, map()?);
        let page = if huge_pages { HUGE_PAGE } else { 1 };
        let starts = [&source, &destination].map(|map| map.as_ptr().align_offset(page));
        fill_source(&mut source);
        destination.fill(UNWRITTEN);
        Ok(Self { source, destination, starts })
    }

    /// Checks each contender's result, and then times them in turns. Both buffers start `offset`
    /// bytes into a page.
    pub fn contest(
        &mut self,
        job: &Job,
        offset: usize,
        rounds: usize,
        contenders: &mut [Contender<'_>],
    ) -> Result<Vec<Timing>> {
        let [read, written] = self.starts.map(|start| start + offset);
        let mut turn = |contender: &mut Contender<'_>, repeats: Option<usize>| -> Result<Clock> {
            let Contender { name, is_checked, turn } = contender;
            let (mut source, mut destination) =
                (&self.source[read..], &mut self.destination[written..]);
            if *is_checked {
                source = &source[..job.buffer_bytes(&job.source)];
                destination = &mut destination[..job.buffer_bytes(&job.destination)];
            }
            let checks = *is_checked && repeats.is_none();
            if checks {
                destination.fill(UNWRITTEN);
            }
            let mut clock = Clock { repeats, seconds: f64::NAN, heap: Heap::default() };
            turn(source, destination, &mut clock).with_context(|| name.clone())?;
            if checks {
                verify(job, read, destination)
                    .with_context(|| format!("{name} gave a wrong result"))?;
            }
            Ok(clock)
        };
        let (mut timings, mut batches) = (Vec::new(), Vec::new());
        for contender in &mut *contenders {
            let Clock { mut seconds, heap, .. } = turn(contender, None)?;
            let mut repeats = 1;
            // The first run was cold, so the size of a batch is found by trying some.
            while seconds * (repeats as f64) < BATCH_SECONDS / 2. {
                repeats = (BATCH_SECONDS / seconds.max(1e-9)) as usize;
                seconds = turn(contender, Some(repeats))?.seconds;
            }
            batches.push(repeats);
            timings.push(Timing { name: contender.name.clone(), samples: Vec::new(), heap });
        }
        for _ in 0..rounds {
            for (nth, contender) in contenders.iter_mut().enumerate() {
                // Without this, whoever follows a plain copy pays for what that left in the caches.
                let (start, mut seconds) = (Instant::now(), f64::INFINITY);
                while start.elapsed().as_secs_f64() < SETTLING_SECONDS.min(3. * seconds) {
                    seconds = turn(contender, Some(batches[nth].div_ceil(2)))?.seconds;
                }
                timings[nth].samples.push(turn(contender, Some(batches[nth]))?.seconds);
            }
        }
        Ok(timings)
    }
}

/// The median of one or more numbers.
pub fn median(numbers: impl IntoIterator<Item = f64>) -> f64 {
    let mut numbers = Vec::from_iter(numbers);
    numbers.sort_by(f64::total_cmp);
    (numbers[(numbers.len() - 1) / 2] + numbers[numbers.len() / 2]) / 2.
}

//! Contenders that take turns on the same buffers.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::Args;
use serde::Serialize;

use crate::buffer::Buffer;
use crate::check::{Check, UNWRITTEN, fill_source, verify};
use crate::heap::{self, Heap};
use crate::job::{Job, LARGE, LINE};

/// Quicker runs are repeated until a sample takes about this long.
const BATCH_SECONDS: f64 = 0.5e-3;
const LARGE_ROUNDS: usize = 5;
const SMALL_ROUNDS: usize = 15;

/// How to measure.
#[derive(Args, Clone, Debug)]
pub struct Method {
    /// Timed turns for each contender [default: 5 for large results, 15 for others]
    #[arg(long, global = true)]
    pub rounds: Option<std::num::NonZeroUsize>,
    /// How much of each result to check before timing it
    #[arg(long, global = true, value_enum, default_value = "full")]
    pub check: Check,
    /// Bytes from the start of a page to each buffer; malloc gives 16
    #[arg(long, global = true, default_value_t = 16)]
    pub offset: u16,
    /// Another offset for the source alone
    #[arg(long, global = true)]
    pub source_offset: Option<u16>,
    /// Whether to ask for huge pages, as NumPy does for its arrays
    #[arg(long, global = true, value_name = "on|off", default_value = "on")]
    #[arg(action = clap::ArgAction::Set, value_parser = clap::builder::BoolishValueParser::new())]
    pub huge_pages: bool,
}

impl Method {
    fn source_offset(&self) -> usize {
        self.source_offset.unwrap_or(self.offset).into()
    }

    /// The result's size, or that of the cache lines that either side touches if that is more.
    pub fn moved_bytes(&self, job: &Job) -> usize {
        let read = job.touched_bytes(&job.source, self.source_offset());
        let written = job.touched_bytes(&job.destination, self.offset.into());
        // Any result can reach into one more line at each end.
        Some(read.max(written)).filter(|&b| b > job.bytes() + 2 * LINE).unwrap_or(job.bytes())
    }
}

/// Times the part of a contender's turn that counts.
pub struct Clock {
    /// `None` for the run that is checked, which counts allocations instead.
    repeats: Option<usize>,
    seconds: f64,
    heap: Heap,
}

impl Clock {
    /// Calls `copy` once or more.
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

type Turn = Box<dyn FnMut(&[u8], &mut [u8], &mut Clock) -> Result<()>>;

/// One way to do a job.
pub struct Contender {
    name: String,
    job: Job,
    turn: Turn,
}

impl Contender {
    /// `turn` gets the source and the destination, makes its views, and hands its copy to the clock.
    ///
    /// Contenders may share a name, as settings of one library do. The fastest is reported.
    pub fn new(
        name: &str,
        job: &Job,
        turn: impl FnMut(&[u8], &mut [u8], &mut Clock) -> Result<()> + 'static,
    ) -> Self {
        Self { name: name.into(), job: job.clone(), turn: Box::new(turn) }
    }
}

/// A contender's result.
#[derive(Clone, Debug, Serialize)]
pub struct Timing {
    /// The contender.
    pub name: String,
    /// The size of its result.
    pub bytes: usize,
    /// The median time of one copy.
    pub seconds: f64,
    /// The heap that its first copy took.
    pub heap: Heap,
}

/// The buffers that every contest uses.
pub struct Arena {
    method: Method,
    source: Buffer,
    destination: Buffer,
}

impl Arena {
    /// An arena that has no memory yet.
    pub fn new(method: &Method) -> Self {
        let buffer = |offset, fill| Buffer::new(offset, method.huge_pages, fill);
        Self {
            method: method.clone(),
            source: buffer(method.source_offset(), fill_source),
            destination: buffer(method.offset.into(), |bytes| bytes.fill(UNWRITTEN)),
        }
    }

    /// How it measures.
    pub fn method(&self) -> &Method {
        &self.method
    }

    /// Grows the buffers now, which spares a series of ever larger jobs a new pair each.
    pub fn reserve(&mut self, jobs: &[Job]) -> Result<()> {
        let most = |bytes: fn(&Job) -> usize| jobs.iter().map(bytes).max().unwrap_or(0);
        self.source.first(most(|job| job.buffer_bytes(&job.source)))?;
        self.destination.first(most(|job| job.buffer_bytes(&job.destination)))?;
        Ok(())
    }

    fn turn(&mut self, contender: &mut Contender, repeats: Option<usize>) -> Result<Clock> {
        let Contender { name, job, turn } = contender;
        let source = self.source.first(job.buffer_bytes(&job.source))?;
        let destination = self.destination.first(job.buffer_bytes(&job.destination))?;
        let mut clock = Clock { repeats, seconds: f64::NAN, heap: Heap::default() };
        if repeats.is_none() {
            destination.fill(UNWRITTEN);
        }
        turn(source, destination, &mut clock).with_context(|| name.clone())?;
        if repeats.is_none() {
            verify(job, destination, self.method.check)
                .with_context(|| format!("{name} gave a wrong result"))?;
        }
        Ok(clock)
    }

    /// Checks each contender's result, and then times them in turns.
    pub fn contest(&mut self, mut contenders: Vec<Contender>) -> Result<Vec<Timing>> {
        let mut entries = Vec::new();
        for contender in &mut contenders {
            let Clock { mut seconds, heap, .. } = self.turn(contender, None)?;
            let mut repeats = 1;
            // The first run was cold, so the size of a batch is found by trying some.
            while contender.job.bytes() < LARGE && seconds * (repeats as f64) < BATCH_SECONDS / 2. {
                repeats = (BATCH_SECONDS / seconds.max(1e-9)) as usize;
                seconds = self.turn(contender, Some(repeats))?.seconds;
            }
            entries.push((repeats, heap, Vec::new()));
        }
        let is_large = contenders.iter().any(|contender| contender.job.bytes() >= LARGE);
        let usual_rounds = if is_large { LARGE_ROUNDS } else { SMALL_ROUNDS };
        for _ in 0..self.method.rounds.map_or(usual_rounds, usize::from) {
            for (contender, (repeats, _, samples)) in contenders.iter_mut().zip(&mut entries) {
                samples.push(self.turn(contender, Some(*repeats))?.seconds);
            }
        }
        let mut timings: Vec<Timing> = Vec::new();
        for (Contender { name, job, .. }, (_, heap, samples)) in contenders.into_iter().zip(entries)
        {
            let timing = Timing { name, bytes: job.bytes(), seconds: median(samples), heap };
            match timings.iter_mut().find(|other| other.name == timing.name) {
                Some(other) if timing.seconds < other.seconds => *other = timing,
                Some(_) => {}
                None => timings.push(timing),
            }
        }
        Ok(timings)
    }
}

fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    (samples[(samples.len() - 1) / 2] + samples[samples.len() / 2]) / 2.
}

//! A planned chain.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::links::Chain;
use super::region::Need;
use super::schedule::{Input, Job, OPERATION, Schedule};
use crate::error::{Result, ensure};
use crate::layout::Layout;
use crate::plan::Options;

/// A [`Chain`] and a destination's layout, planned once to be run on any number of buffers.
///
/// A plan holds no pointers, and can be shared between threads. It prints what it will do, starting
/// with the number of passes. A run of one pass takes at most 2 MB a thread.
///
/// ```
/// use restride::{Chain, Number, Operation, Options};
///
/// let roll = Operation::Roll { shifts: vec![1], axes: None };
/// let plan = Chain::dense([3], Number::U8)?.then(roll)?.plan(Options::new())?;
/// assert!(plan.to_string().starts_with("passes: 1"));
/// let mut rolled = [0; 3];
/// plan.run_bytes(&[b"abc"], &mut rolled)?;
/// assert_eq!(&rolled, b"cab");
/// # Ok::<(), restride::Error>(())
/// ```
#[derive(Clone)]
pub struct ChainPlan(Arc<Planned>);

struct Planned {
    job: Job,
    schedule: Schedule,
    /// The lengths of the shortest buffers, which each run checks.
    source_bytes: Box<[usize]>,
    destination_bytes: usize,
}

impl Chain {
    /// Plans to write the result densely, in C order.
    ///
    /// ```
    /// # use restride::{Chain, Number, Options};
    /// assert_eq!(Chain::dense([2, 3], Number::F32)?.plan(Options::new())?.destination_bytes(), 24);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn plan(&self, options: Options) -> Result<ChainPlan> {
        let dense = Layout::c_order(self.shape())?.in_bytes(self.dtype().size());
        ChainPlan::new(self, &dense.map_err(|error| error.during(OPERATION))?, options)
    }
}

impl ChainPlan {
    /// Plans to write the result under `destination`, whose positions count bytes. It must have the
    /// result's shape, and pass [`Layout::check_writable`].
    ///
    /// ```
    /// # use restride::{Chain, ChainPlan, Layout, Number, Options};
    /// let every_other = Layout::new([2], [2], 0)?;
    /// let plan = ChainPlan::new(&Chain::dense([2], Number::U8)?, &every_other, Options::new())?;
    /// let mut spaced = *b"...";
    /// plan.run_bytes(&[b"ab"], &mut spaced)?;
    /// assert_eq!(&spaced, b"a.b");
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn new(chain: &Chain, destination: &Layout, options: Options) -> Result<Self> {
        Self::of(Job::new(chain, destination, options))
    }

    /// Plans a box of the result, from buffers that hold only some items of some sources. `held`
    /// comes by rising number of source, and a run takes one address for each of its entries.
    pub(crate) fn for_region(
        chain: &Chain,
        region: &[Range<usize>],
        held: &[(Need, Layout)],
        destination: &Layout,
        options: Options,
    ) -> Result<Self> {
        let sources = held.iter().map(|(need, _)| need.source).chain([chain.source_count()]);
        ensure!(
            sources.is_sorted_by(|one, next| one < next),
            OPERATION,
            Argument,
            "the buffers must hold sources of the chain, in rising order"
        );
        let input = |(_, layout): &(_, Layout)| Input { layout: layout.clone(), item_size: 0 };
        Self::of(Job {
            region: Some((region.to_vec(), held.iter().map(|(need, _)| need.clone()).collect())),
            inputs: held.iter().map(input).collect(),
            ..Job::new(chain, destination, options)
        })
    }

    pub(super) fn of(mut job: Job) -> Result<Self> {
        let schedule = job.schedule()?;
        let bytes = |layout: &Layout, size| layout.max_position().map_or(0, |last| last + size);
        let source_bytes = job.inputs.iter().map(|it| bytes(&it.layout, it.item_size)).collect();
        let destination_bytes = bytes(&job.destination, job.chain.dtype().size());
        Ok(Self(Arc::new(Planned { job, schedule, source_bytes, destination_bytes })))
    }

    pub(super) fn job(&self) -> &Job {
        &self.0.job
    }

    pub(super) fn schedule(&self) -> &Schedule {
        &self.0.schedule
    }

    /// The number of passes over the data. All but the last fill a temporary array.
    ///
    /// ```
    /// # use restride::{Chain, Number, Options};
    /// assert_eq!(Chain::dense([3], Number::U8)?.plan(Options::new())?.passes(), 1);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn passes(&self) -> usize {
        if let Schedule::Passes { temporaries, .. } = self.schedule() {
            temporaries.len() + 1
        } else {
            1
        }
    }

    /// The most threads that a run uses.
    ///
    /// ```
    /// # use restride::{Chain, Number, Options};
    /// let plan = Chain::dense([3], Number::U8)?.plan(Options::new().threads(8))?;
    /// assert_eq!(plan.threads(), 1); // Too small to share out.
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn threads(&self) -> usize {
        match self.schedule() {
            Schedule::Nothing => 1,
            Schedule::Copy(_, plan) => plan.threads(),
            Schedule::Passes { temporaries, last, .. } => temporaries
                .iter()
                .map(|temporary| temporary.pass.threads)
                .fold(last.threads, usize::max),
        }
    }

    /// The number of buffers that a run reads.
    ///
    /// ```
    /// # use restride::{Chain, Number, Options};
    /// let pair = Chain::stack(vec![Chain::dense([3], Number::U8)?; 2], 0)?;
    /// assert_eq!(pair.plan(Options::new())?.source_count(), 2);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn source_count(&self) -> usize {
        self.job().inputs.len()
    }

    /// The length in bytes of the shortest buffer for a source. It panics if there is no such source.
    ///
    /// ```
    /// # use restride::{Chain, Number, Options};
    /// assert_eq!(Chain::dense([3], Number::F32)?.plan(Options::new())?.source_bytes(0), 12);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn source_bytes(&self, source: usize) -> usize {
        self.0.source_bytes[source]
    }

    /// The length in bytes of the shortest destination buffer.
    ///
    /// ```
    /// # use restride::{Chain, Number, Options};
    /// assert_eq!(Chain::dense([3], Number::F32)?.plan(Options::new())?.destination_bytes(), 12);
    /// # Ok::<(), restride::Error>(())
    /// ```
    pub fn destination_bytes(&self) -> usize {
        self.0.destination_bytes
    }

    /// The most bytes that a run holds in temporary arrays, if its two sides do not overlap. A
    /// plan for a region holds none.
    pub(crate) fn temporary_bytes(&self) -> usize {
        self.schedule().temporary_bytes()
    }
}

impl fmt::Display for ChainPlan {
    /// The number of passes, then for each its kernels, tiles, stores and threads. The wording may
    /// change.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.schedule().fmt(f)
    }
}

impl fmt::Debug for ChainPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Job { chain, destination, .. } = self.job();
        let mut fields = f.debug_struct("ChainPlan");
        fields.field("chain", chain).field("destination", destination).finish_non_exhaustive()
    }
}

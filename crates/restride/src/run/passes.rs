//! Running the passes of a chain, one after another.

use super::cursor::Buffers;
use super::execute::{Executor, Stores};
use super::memory::{ChainMemory, CopyMemory, ProgramMemory};
use super::threads::try_share_out;
use crate::allocate::{reserve, will_be_cleared_into_cache};
use crate::error::{Result, ensure};
use crate::kernel::{Address, Take};
use crate::plan::{
    BatchPass, ONE_BUFFER, Pass, Passes, ProgramPass, SHARES_PER_THREAD, TakePass, Temporary,
};
use crate::trace::{Node, Request, list_changed};

/// The memory in which one thread runs passes.
pub(super) type Memory<'a> = (&'a mut ProgramMemory, &'a mut CopyMemory);

impl Passes {
    /// Grows the memory so that a run allocates nothing, or says why it cannot.
    pub(super) fn prepare(&self, (programs, copies): Memory<'_>) -> Result<()> {
        let threads = self.threads();
        ensure!(
            threads == 1,
            "prepare",
            Argument,
            "each run must allocate to start its {threads} threads; plan the chain for one thread"
        );
        let is_planned_ahead = match &self.last {
            _ if !self.temporaries.is_empty() => false,
            Pass::Nothing | Pass::Take(_) => true,
            Pass::Copy(_, pass) => pass.prepare(copies).map(|()| true)?,
            Pass::Programs(ProgramPass { kept, streams, .. }) => {
                kept.iter().try_for_each(|program| programs.prepare(program, *streams, copies))?;
                !kept.is_empty()
            }
            Pass::Repeat(_) | Pass::Batch(_) => false,
        };
        ensure!(
            is_planned_ahead,
            "prepare",
            Argument,
            "each run of this chain must allocate, since its result breaks into too many pieces, or \
             it has too many indices, to plan ahead; run it in several parts"
        );
        Ok(())
    }

    /// # Safety
    ///
    /// There is a buffer for each input and each destination of the job, as
    /// [`Plan::run_raw`](crate::Plan::run_raw) asks. No destination shares a byte with another buffer.
    #[inline]
    pub(super) unsafe fn run(&self, buffers: Buffers<'_>, memory: Memory<'_>) -> Result<()> {
        // SAFETY: both have the same conditions, since a lone pass reads only the inputs.
        unsafe {
            match self.temporaries.is_empty() {
                true => self.last.run(&self.nodes, buffers, memory),
                false => self.run_with_temporaries(buffers, memory),
            }
        }
    }

    /// # Safety
    ///
    /// As [`run`](Self::run).
    #[inline(never)]
    unsafe fn run_with_temporaries(
        &self,
        buffers: Buffers<'_>,
        (programs, copies): Memory<'_>,
    ) -> Result<()> {
        let (mut sources, mut held) = (buffers.sources.to_vec(), Vec::<Vec<u8>>::new());
        for Temporary { pass, bytes, frees } in &self.temporaries {
            let mut array = reserve::<u8>("copy", *bytes)?;
            let buffers = Buffers {
                sources: &sources,
                destinations: &[array.as_mut_ptr()],
                shift: ONE_BUFFER,
            };
            // SAFETY: the new memory holds the pass's dense result. Each temporary array that the
            // pass reads was filled before it, and is freed only after its last reader.
            unsafe { pass.run(&self.nodes, buffers, (programs, copies))? };
            sources.push(array.as_ptr());
            held.push(array);
            frees.iter().for_each(|&nth| held[nth] = Vec::new());
        }
        // SAFETY: the destinations are as promised, and the arrays that this pass reads are held.
        unsafe {
            self.last.run(&self.nodes, Buffers { sources: &sources, ..buffers }, (programs, copies))
        }
    }
}

impl Pass {
    /// # Safety
    ///
    /// As [`Passes::run`], for the buffers that this pass reads and writes. It was planned from `nodes`.
    #[inline]
    unsafe fn run(&self, nodes: &[Node], buffers: Buffers<'_>, memory: Memory<'_>) -> Result<()> {
        let Buffers { sources, destinations, .. } = buffers;
        // SAFETY: a copy, a batch and each program were checked against the buffers' lengths. A
        // repeat and a take loop over the items of a source node, which were, and of the destination.
        unsafe {
            match self {
                Self::Nothing => Ok(()),
                Self::Copy(buffer, pass) => pass.run(sources[*buffer], destinations[0], memory.1),
                Self::Programs(pass) => pass.run(nodes, buffers, memory),
                Self::Repeat(pass) => pass.run(sources[pass.buffer], destinations[0]),
                Self::Take(pass) => {
                    pass.run(Address::of(sources[pass.buffer]), Address::of(destinations[0]))
                }
                Self::Batch(pass) => pass.run(buffers, memory.1),
            }
        }
    }
}

impl TakePass {
    /// # Safety
    ///
    /// As [`Pass::run`], for these addresses of position 0.
    unsafe fn run(&self, from: Address, to: Address) -> Result<()> {
        let Self { ref indices, starts, along, across, unit, threads, backend, .. } = *self;
        let shares = if threads == 1 { 1 } else { threads * SHARES_PER_THREAD };
        let run_share = |(): &mut (), share: usize| {
            let [start, end] =
                [share, share + 1].map(|it| indices.len().min(it * indices.len().div_ceil(shares)));
            (0..across.len as isize).try_for_each(|row| {
                indices.try_for_slices(start..end, |first, indices| {
                    let from = (from + starts.0 + row * across.source, along.source);
                    let to = to
                        + starts.1
                        + row * across.destination
                        + first as isize * along.destination;
                    let take =
                        Take { indices, size: along.len, unit, from, to: (to, along.destination) };
                    // SAFETY: this is one row of the source, and the places of these indices in
                    // that row of the result. No other thread has them.
                    if unsafe { take.run_on(backend) } { Ok(()) } else { Err(list_changed("take")) }
                })
            })
        };
        if shares == 1 { run_share(&mut (), 0) } else { try_share_out(threads, shares, run_share) }
    }
}

impl BatchPass {
    /// # Safety
    ///
    /// As [`Pass::run`].
    unsafe fn run(&self, buffers: Buffers<'_>, memory: &mut CopyMemory) -> Result<()> {
        let parts = self.batch.part_count();
        let shares =
            if self.threads == 1 { 1 } else { parts.min(self.threads * SHARES_PER_THREAD) };
        let run_share = |memory: &mut CopyMemory, share: usize| {
            let (buffers, [start, end]) =
                (&buffers, [share, share + 1].map(|it| it * parts / shares));
            self.try_for_copies(start..end, |buffer, pass| {
                let from = buffer.map_or(self.constant.as_ptr(), |buffer| buffers.sources[buffer]);
                // SAFETY: the copy's spans were checked against these buffers. It writes within its
                // part, and no other thread has that part.
                unsafe { pass.run(from, buffers.destinations[0], memory) }
            })
        };
        if shares == 1 {
            run_share(memory, 0)
        } else {
            try_share_out(self.threads, shares, run_share)
        }
    }
}

impl ProgramPass {
    /// The position of an item in the middle of the destination.
    fn middle(&self) -> isize {
        let offsets = self.whole.loops.iter().map(|along| along.len as isize / 2 * along.to);
        self.whole.start.to + offsets.sum::<isize>()
    }

    /// # Safety
    ///
    /// As [`Pass::run`].
    #[inline]
    unsafe fn run(
        &self,
        nodes: &[Node],
        buffers: Buffers<'_>,
        (memory, copies): Memory<'_>,
    ) -> Result<()> {
        let stores = match self.streams {
            false => Stores::Cached,
            true if !memory.is_real_time
                && will_be_cleared_into_cache(buffers.destination(self.middle())) =>
            {
                Stores::Untouched
            }
            true => Stores::Streamed,
        };
        if self.threads > 1 {
            // SAFETY: the conditions are the same.
            return unsafe { self.run_on_threads(nodes, buffers, stores) };
        }
        let mut executor =
            Executor { nodes, buffers, stores, backend: self.backend(), memory, copies };
        // SAFETY: the programs come from these nodes, and the buffers are as they need.
        unsafe {
            if self.kept.is_empty() {
                return self.compile_and_run(self.whole.clone(), &mut executor);
            }
            self.kept.iter().try_for_each(|program| executor.run(program))
        }
    }

    /// # Safety
    ///
    /// As [`run`](Self::run). No other thread writes the items of `request`.
    #[inline(never)]
    unsafe fn compile_and_run(&self, request: Request, executor: &mut Executor<'_>) -> Result<()> {
        let mut programs = self.programs(executor.nodes, request);
        // SAFETY: the programs come from the executor's nodes.
        programs.try_for_each(|program| unsafe { executor.run(&program?) })
    }

    /// # Safety
    ///
    /// As [`run`](Self::run).
    #[inline(never)]
    unsafe fn run_on_threads(
        &self,
        nodes: &[Node],
        buffers: Buffers<'_>,
        stores: Stores,
    ) -> Result<()> {
        let (shares, backend) = (self.threads * SHARES_PER_THREAD, self.backend());
        try_share_out(
            self.threads,
            shares,
            |(chain, copies): &mut (ChainMemory, CopyMemory), nth| {
                let Some(share) = self.share(nth, shares) else { return Ok(()) };
                let mut executor = Executor {
                    nodes,
                    buffers,
                    stores,
                    backend,
                    memory: &mut chain.programs,
                    copies,
                };
                // SAFETY: no other thread has this share.
                unsafe { self.compile_and_run(share, &mut executor) }
            },
        )
    }
}

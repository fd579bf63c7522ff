//! The caller's side of a conversion whose chunks an executor's workers write.

use std::fs;
use std::path::Path;

use super::output::Output;
use super::settings::{Place, Settings};
use super::store::{NewStore, StoreArray};
use super::ticket::{Ticket, fingerprint, parts};
use crate::error::{Context, Result, ensure, fault};
use crate::format::{Data, Opened};
use crate::hint::Setting;
use crate::io::{NewFolder, is_standard};
use crate::plan::Limits;
use crate::progress::Watch;

/// An executor of Python's. A method that returns `None` cancels the conversion, and its owner
/// reports why.
pub trait Executor {
    /// The most tickets that may be unfinished at once.
    fn capacity(&self) -> usize;

    /// Has a worker call [`run_ticket`](crate::internal::FrontEnd::run_ticket), which will write `bytes`.
    fn submit(&self, ticket: &[u8], bytes: usize) -> Option<()>;

    /// Waits for a moment at most, and returns the `bytes` of each ticket that has been done since.
    fn finished(&self) -> Option<Vec<usize>>;
}

/// Refuses sources and targets that a worker could not reach. It opens none of them.
pub(crate) fn check_places(settings: &Settings) -> Result<()> {
    for place in settings.sources.iter().chain([&settings.target]) {
        let Place::Path(path) = place else {
            return Err(fault!(
                Argument,
                "with an executor, sources and targets must be paths, since each worker opens them"
            ));
        };
        if is_standard(path) || path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir()) {
            let cause = "an executor's workers cannot share a pipe or a device";
            return Err(fault!(Argument, "{cause}").in_file(path));
        }
    }
    if settings.temp_dir.is_some() {
        let cause = "an executor's temporary files lie beside the target, where every worker can \
            reach them";
        return Err(fault!(Argument, "{cause}").hint(Setting::TempDir, "must be left out"));
    }
    Ok(())
}

/// Has the workers write the chunks of every array into `folder`.
pub(super) fn write_chunks(
    executor: &dyn Executor,
    (store, folder): (&NewStore, &NewFolder<'_>),
    (outputs, opened, is_independent): (&[Output], &[Opened], bool),
    (settings, limits): (&Settings, &Limits),
    watch: &mut Watch<'_>,
) -> Result<()> {
    let mut sources = outputs.iter().flat_map(|output| &output.sources);
    ensure!(
        !sources.any(|source| matches!(source.data, Data::Packed(_) | Data::Sequential(_))),
        Argument,
        "a .npz or gzipped file, or a TIFF file with huge strips, must be read from start to end, so \
         an executor's workers cannot share it: convert it to Zarr first"
    );
    let base = std::env::current_dir().cannot("find", Path::new("."))?;
    folder.lend(|shared| {
        let ticket = Ticket {
            base,
            shared: shared.to_owned(),
            name: String::new(),
            is_independent,
            replaces_source: store.replaces_source(),
            findings: Vec::new(),
            piece: 0,
            fingerprint: 0,
            memory: limits.memory,
            threads: limits.threads,
            round: 0,
            pass: 0,
            part: Vec::new(),
        };
        let mut rounds = Rounds { executor, ticket, unfinished: 0 };
        rounds.begin()?;
        let arrays = outputs.iter().zip(&store.arrays).filter(|it| it.1.halved.is_none());
        for (output, StoreArray { name, array, .. }) in arrays {
            rounds.ticket.name = if name.is_empty() { String::new() } else { output.name.clone() };
            rounds.ticket.findings.clone_from(&output.findings);
            for (piece, task) in output.tasks().enumerate() {
                (rounds.ticket.piece, rounds.ticket.fingerprint) =
                    (piece, fingerprint(task, opened, array));
                for (number, pass) in task.passes.iter().enumerate() {
                    for part in parts(pass, array, settings).blocks() {
                        let bytes = pass.leg.bytes_of(&part);
                        (rounds.ticket.pass, rounds.ticket.part) = (number, part);
                        rounds.submit(bytes, watch)?;
                    }
                    // Arrays that take one pass need not wait for one another.
                    if task.passes.len() > 1 {
                        rounds.next(watch)?;
                    }
                }
            }
        }
        rounds.wait_until(0, watch)
    })
}

struct Rounds<'a> {
    executor: &'a dyn Executor,
    /// The one to submit next.
    ticket: Ticket,
    unfinished: usize,
}

impl Rounds<'_> {
    fn begin(&self) -> Result<()> {
        let folders = [self.ticket.drafts(), self.ticket.blocks(self.ticket.round)];
        folders.iter().try_for_each(|folder| fs::create_dir(folder).cannot("create", folder))
    }

    fn submit(&mut self, bytes: usize, watch: &mut Watch<'_>) -> Result<()> {
        self.wait_until(self.executor.capacity() - 1, watch)?;
        self.unfinished += 1;
        self.executor.submit(&self.ticket.to_bytes(), bytes).ok_or_else(failure)?;
        watch.advance(0)
    }

    fn wait_until(&mut self, unfinished: usize, watch: &mut Watch<'_>) -> Result<()> {
        while self.unfinished > unfinished {
            let finished = self.executor.finished().ok_or_else(failure)?;
            self.unfinished -= finished.len();
            watch.advance(finished.iter().sum())?;
        }
        Ok(())
    }

    /// Waits for this round, and deletes the temporary array that it read.
    fn next(&mut self, watch: &mut Watch<'_>) -> Result<()> {
        self.wait_until(0, watch)?;
        // A ticket may still be running a second time. It can finish nothing once its folder has moved.
        let (drafts, round) = (self.ticket.drafts(), self.ticket.round);
        let closed = drafts.with_extension("closed");
        fs::rename(&drafts, &closed).cannot("move", &drafts)?;
        for folder in
            round.checked_sub(1).map(|it| self.ticket.blocks(it)).into_iter().chain([closed])
        {
            // What cannot be deleted now goes with the shared folder.
            let _ = fs::remove_dir_all(folder);
        }
        self.ticket.round += 1;
        self.begin()
    }
}

fn failure() -> crate::error::Error {
    fault!(Cancelled, "the executor failed")
}

//! A worker's side of a conversion: it writes the files of one ticket.
//!
//! They are written in a folder of the worker's own, and moved into place once all are whole. So a
//! ticket may be cut short, or run twice at the same time.

use std::path::PathBuf;
use std::sync::Arc;

use super::settings::{Place, Settings};
use super::sources::{self, Focus};
use super::store::{self, StoreArray};
use super::ticket::{Ticket, fingerprint, parts};
use crate::boxes::{BlockFiles, Cells, Reader, Storage, Writer};
use crate::budget::Budget;
use crate::dataset::Planning;
use crate::error::{Result, fault};
use crate::format_name::Format;
use crate::io::{LENT, NewFolder};
use crate::plan::{Detour, Goal, Limits};
use crate::progress::Watch;
use crate::run::run_pass;

/// Returns false if the ticket's round is over, or its folder cannot be seen from here.
pub(crate) fn run_ticket(settings: &Settings, ticket: &[u8]) -> Result<bool> {
    let unknown = || fault!(Argument, "the worker has another version of restride than its caller");
    let (ticket, mut settings) =
        (Ticket::from_bytes(ticket).ok_or_else(unknown)?, settings.clone());
    for place in settings.sources.iter_mut().chain([&mut settings.target]) {
        if let Place::Path(path) = place {
            *path = ticket.base.join(&*path);
        }
    }
    match write(&settings, &ticket, &mut Watch::nobody()) {
        Err(_) if !ticket.drafts().exists() => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

fn write(settings: &Settings, ticket: &Ticket, watch: &mut Watch<'_>) -> Result<()> {
    let Place::Path(target) = &settings.target else { unreachable!("the caller refuses objects") };
    let draft = NewFolder::inside(&ticket.drafts(), target)?;
    let mut opened =
        sources::open((settings, Some(Format::Zarr)), None, draft.path(), true, watch)?;
    let version = store::version(settings, &opened[0], ticket.shared.parent());
    let limits = Limits { memory: ticket.memory, threads: ticket.threads, ..settings.limits()? };
    let planning = &mut Planning {
        limits,
        budget: &Budget::new(settings.limits()?.memory),
        temp_dir: draft.path(),
        watch,
        keeps_attributes: true,
        keeps_packing: true,
        replaces_source: ticket.replaces_source,
        is_unscaled: settings.is_unscaled,
        is_worker: true,
    };
    let Ticket { name, is_independent, findings, .. } = ticket;
    let focus = Focus { name, is_independent: *is_independent, findings };
    let mut dataset = sources::dataset(settings, &mut opened, Some(&focus), planning)?;
    store::describe(settings, version, &mut dataset, planning)?;
    let differs = || {
        let cause = "the source has changed, or the worker has another version of restride";
        fault!(Format, "a worker came to another plan than its caller: {cause}")
    };
    let number = if name.is_empty() { 0 } else { dataset.number(name).ok_or_else(differs)? };
    let is_group = !name.is_empty() || dataset.variables[number].is_level(|it| it.is_new);
    let mut stored = StoreArray::new((settings, version, is_group), &mut dataset, number)?;
    let pieces = stored.output(dataset.variables.swap_remove(number))?.pieces;
    let (array, (corner, mut task)) =
        (&stored.array, pieces.into_iter().nth(ticket.piece).ok_or_else(differs)?);
    task.plan(&Goal::Chunks(array.chunks()), array.description().order(), false, &limits)?;
    if fingerprint(&task, &opened, array) != ticket.fingerprint {
        return Err(differs());
    }

    let mut readers = task.readers(draft.path(), watch)?;
    let (passes, pass) = (&task.passes, &task.passes[ticket.pass]);
    let files_of = |number: usize, folder: PathBuf| BlockFiles {
        folder,
        grid: passes[number].grid.clone(),
        item_size: passes[number].item_size(),
    };
    let cells_in = |files: BlockFiles, number: usize| {
        let next = &passes[number + 1];
        let grids = vec![files.grid.clone(), next.grid.clone(), parts(next, array, settings)];
        Cells { grids, item_size: files.item_size, storage: Storage::Blocks(files) }
    };
    if let Some(before) = ticket.pass.checked_sub(1) {
        let files = files_of(before, ticket.blocks(ticket.round - 1));
        readers = vec![match passes[before].detour {
            Some(Detour::Cells) => Reader::Chunks(Arc::new(cells_in(files, before))),
            _ => Reader::Blocks(files),
        }];
    }
    let fill = |writer: Writer<'_>, watch: &mut Watch<'_>| {
        run_pass(pass, ticket.part.clone(), &readers, writer, watch)
    };
    let Some(detour) = pass.detour else {
        stored.write(&draft, (&corner, &ticket.part), draft.path(), watch, fill)?;
        return draft.move_into(&ticket.shared.join(LENT));
    };
    let files = files_of(ticket.pass, draft.path().to_owned());
    match detour {
        Detour::Cells => fill(Writer::Chunks(&cells_in(files, ticket.pass)), watch)?,
        _ => fill(Writer::Chunks(&files), watch)?,
    }
    draft.move_into(&ticket.blocks(ticket.round))
}

//! A worker's side of a conversion: it writes the files of one ticket.
//!
//! They are written in a folder of the worker's own, and moved into place once all are whole. So a
//! ticket may be cut short, or run twice at the same time.

use std::path::PathBuf;
use std::sync::Arc;

use super::settings::{Place, Settings};
use super::ticket::{Ticket, fingerprint, parts};
use super::{sources, store};
use crate::boxes::{BlockFiles, Cells, Reader, Storage, Writer};
use crate::error::{Result, ensure, fault};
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
    let mut opened = sources::open(settings, None, draft.path(), true, watch)?;
    let version = store::version(settings, &opened[0], ticket.shared.parent());
    // In a group it looks at one array alone, so that a ticket costs the same however many there are.
    let mut task = match (&*ticket.name, ticket.is_carried) {
        ("", _) => sources::tasks(settings, &mut opened, None)?.0.swap_remove(0),
        (name, true) => sources::carried(opened[0].named(name)?)?,
        (name, false) => sources::changed(settings, vec![opened[0].named(name)?])?,
    };
    let limits = Limits { memory: ticket.memory, threads: ticket.threads, ..settings.limits()? };
    // The fill value depends on whether the axes have names.
    let (tasks, is_group) = (std::slice::from_mut(&mut task), !ticket.name.is_empty());
    store::name_dimensions(tasks, &[], &opened[0], true, is_group);
    let array = store::new_array((settings, version), &task)?;
    task.plan(&Goal::Chunks(array.chunks()), array.description().order(), false, &limits)?;
    ensure!(
        fingerprint(&task, &opened, &array) == ticket.fingerprint,
        Format,
        "a worker came to another plan than its caller: the source has changed, or the worker has \
         another version of restride"
    );

    let mut readers = task.readers(draft.path(), watch)?;
    let (passes, pass) = (&task.passes, &task.passes[ticket.pass]);
    let files_of = |number: usize, folder: PathBuf| BlockFiles {
        folder,
        grid: passes[number].grid.clone(),
        item_size: passes[number].item_size(),
    };
    let cells_in = |files: BlockFiles, number: usize| {
        let next = &passes[number + 1];
        let grids = vec![files.grid.clone(), next.grid.clone(), parts(next, &array, settings)];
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
        array.write_chunks((&draft, &ticket.name), &ticket.part, draft.path(), watch, fill)?;
        return draft.move_into(&ticket.shared.join(LENT));
    };
    let files = files_of(ticket.pass, draft.path().to_owned());
    match detour {
        Detour::Cells => fill(Writer::Chunks(&cells_in(files, ticket.pass)), watch)?,
        _ => fill(Writer::Chunks(&files), watch)?,
    }
    draft.move_into(&ticket.blocks(ticket.round))
}

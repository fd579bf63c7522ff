//! Conversions whose tickets are run out of order, twice, and again when it is too late.

use std::cell::RefCell;
use std::fs;
use std::ops::ControlFlow;

use restride::PadMode;

use super::{assert_says, items_of, names_in, noise, scratch, with_tiny_budget};
use crate::internal::Executor;
use crate::internal::FrontEnd;
use crate::io::NewFolder;
use crate::{Conversion, Description, ErrorKind, Operation, Progress, RawFormat, Result};

const CAPACITY: usize = 3;

struct Unruly<'a> {
    worker: &'a Conversion,
    waiting: RefCell<Vec<(Vec<u8>, usize)>>,
    done: RefCell<Vec<Vec<u8>>>,
}

impl Executor for Unruly<'_> {
    fn capacity(&self) -> usize {
        CAPACITY
    }

    fn submit(&self, ticket: &[u8], bytes: usize) -> Option<()> {
        self.waiting.borrow_mut().push((ticket.to_vec(), bytes));
        assert!(self.waiting.borrow().len() <= CAPACITY);
        Some(())
    }

    fn finished(&self) -> Option<Vec<usize>> {
        let (ticket, bytes) = self.waiting.borrow_mut().pop().unwrap();
        assert!(self.worker.run_ticket(&ticket).unwrap());
        if let Some(earlier) = self.done.borrow().last() {
            self.worker.run_ticket(earlier).unwrap();
        }
        self.done.borrow_mut().push(ticket);
        Some(vec![bytes])
    }
}

/// Also returns the number of tickets.
pub(super) fn run_unruly(
    conversion: &Conversion,
    hook: impl FnMut(Progress) -> ControlFlow<()>,
) -> Result<(Description, usize)> {
    let (waiting, done) = Default::default();
    let executor = Unruly { worker: conversion, waiting, done };
    let outcome = conversion.run_each(Some(&executor), hook);
    let done = executor.done.into_inner();
    assert!(done.iter().all(|ticket| !conversion.run_ticket(ticket).unwrap()));
    Ok((outcome?.arrays.swap_remove(0), done.len()))
}

fn with_source(shape: &[isize]) -> (tempfile::TempDir, Conversion) {
    let folder = scratch();
    let [source, target] = ["in.raw", "out.zarr"].map(|name| folder.path().join(name));
    fs::write(&source, noise(2 * shape.iter().product::<isize>() as usize)).unwrap();
    let raw = RawFormat::new("uint16".parse().unwrap(), shape);
    (folder, with_tiny_budget(Conversion::new(source, target).raw(raw).threads(1), 12_000))
}

#[test]
fn the_result_so_far_is_read_from_the_files_of_its_blocks() {
    let (folder, conversion) = with_source(&[3, 2, 3, 2, 3, 2, 3]);
    let pad = Operation::Pad { widths: vec![(1, 1)], mode: PadMode::Reflect, value: Vec::new() };
    let conversion = conversion.then(pad).then(Operation::Flip(2)).chunks([2]).shards([4]);
    assert!(conversion.explain().unwrap().contains("the later operations"));
    let target = folder.path().join("out.zarr");
    conversion.run().unwrap();
    let expected = items_of(&target, |it| it).unwrap();
    fs::remove_dir_all(&target).unwrap();
    assert!(run_unruly(&conversion, |_| ControlFlow::Continue(())).unwrap().1 > 2 * CAPACITY);
    assert!(items_of(&target, |it| it).unwrap() == expected);
}

#[test]
fn cancelling_in_any_round_leaves_nothing() {
    let (folder, conversion) = with_source(&[200, 200]);
    let conversion = conversion.then(Operation::Permute(vec![1, 0])).chunks([2, -1]);
    for quarters in 0..=4 {
        let stopped = run_unruly(&conversion, |progress| match progress.total() {
            Some(total) if progress.done() * 4 >= total * quarters => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        });
        assert_eq!(stopped.unwrap_err().kind(), ErrorKind::Cancelled);
        assert_eq!(names_in(folder.path()), ["in.raw"]);
    }
}

#[test]
fn a_worker_that_comes_to_another_plan_writes_nothing() {
    struct Differing(Conversion);

    impl Executor for Differing {
        fn capacity(&self) -> usize {
            1
        }

        fn submit(&self, ticket: &[u8], _: usize) -> Option<()> {
            let error = self.0.run_ticket(ticket).unwrap_err();
            assert_says(error, ErrorKind::Format, &["another plan"]);
            None
        }

        fn finished(&self) -> Option<Vec<usize>> {
            unreachable!("no ticket was taken")
        }
    }

    let (folder, conversion) = with_source(&[200, 200]);
    let executor = Differing(conversion.clone().chunks([10, 20]));
    let outcome =
        conversion.chunks([20, 10]).run_each(Some(&executor), |_| ControlFlow::Continue(()));
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(names_in(folder.path()), ["in.raw"]);
}

#[test]
fn a_worker_that_is_called_off_midway_makes_no_folder_again() {
    let folder = scratch();
    let draft = NewFolder::inside(folder.path(), "out.zarr".as_ref()).unwrap();
    fs::remove_dir(draft.path()).unwrap();
    assert!(draft.append("c/0/0", b"late").is_err());
    assert!(names_in(folder.path()).is_empty());
}

#[test]
fn workers_write_an_image_and_its_coordinates() {
    let folder = scratch();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/../../samples/cells.ome.tif");
    let [alone, shared] = ["alone.zarr", "shared.zarr"].map(|name| folder.path().join(name));
    let flipped = |target| Conversion::new(source, target).then(Operation::Flip(3)).chunks([2]);
    flipped(&alone).run().unwrap();
    assert!(run_unruly(&flipped(&shared), |_| ControlFlow::Continue(())).unwrap().1 > 0);
    for name in ["image", "c", "x"] {
        let [one, other] = [&alone, &shared].map(|it| items_of(it, |it| it.array(name)).unwrap());
        assert_eq!(one, other, "{name}");
    }
}

//! Sources and targets that another program changes during a run.

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;

use super::{assert_says, items_of, names_in, noise, scratch, with_tiny_budget};
use crate::sys::Status;
use crate::{Conversion, Description, ErrorKind, RawFormat, Result};

/// Writes 64 x 64 bytes, as a store of a chunk for each row if the name says so.
fn make(path: &Path) {
    let raw = tempfile::NamedTempFile::new().unwrap();
    fs::write(&raw, noise(4096)).unwrap();
    let conversion =
        Conversion::new(&raw, path).raw(RawFormat::new("u1".parse().unwrap(), [64, 64]));
    let is_store = path.extension().is_some_and(|it| it == "zarr");
    if is_store { conversion.chunks([1, -1]) } else { conversion }.run().unwrap();
}

/// Makes the `change` once some of the result has been written.
fn run_through(conversion: Conversion, change: impl FnOnce()) -> Result<Description> {
    let mut change = Some(change);
    let outcome = with_tiny_budget(conversion.threads(1), 4 << 20).run_with(|progress| {
        change.take_if(|_| progress.done() > 0).into_iter().for_each(|change| change());
        ControlFlow::Continue(())
    });
    assert!(change.is_none());
    outcome
}

#[test]
fn a_source_that_changes_leaves_the_old_target() {
    fn moved(source: &Path) {
        fs::rename(source, source.with_extension("away")).unwrap();
    }
    fn exchanged(source: &Path) {
        moved(source);
        make(source);
    }
    fn deleted(file: &Path) {
        fs::remove_file(file).unwrap();
        // Older Windows keeps a file's name until it is closed, so nothing has changed yet.
        if file.exists() {
            moved(file);
        }
    }
    /// The same length, and the old time of modification.
    fn rewritten(file: &Path) {
        let (bytes, time) = (fs::read(file).unwrap(), file.metadata().unwrap().modified().unwrap());
        let changed = |it: &Path| Status::of(it).unwrap().changed;
        let before = changed(file);
        // The file system's clock may not have moved on yet.
        while changed(file) == before {
            fs::write(file, &bytes).unwrap();
            fs::File::options().write(true).open(file).unwrap().set_modified(time).unwrap();
        }
    }
    type Change = fn(&Path);
    let changes: [(&str, Change); 9] = [
        ("in.npy", moved),
        ("in.npy", exchanged),
        ("in.npy", rewritten),
        ("in.npy", deleted),
        ("in.zarr", moved),
        ("in.zarr", exchanged),
        ("in.zarr", |store| rewritten(&store.join("c/63/0"))),
        ("in.zarr", |store| fs::remove_file(store.join("c/63/0")).unwrap()),
        ("in.zarr", |store| fs::remove_dir_all(store).unwrap()),
    ];
    for (name, change) in changes {
        for target in ["out.npy", "out.npz", "out.zarr"] {
            let folder = scratch();
            let (source, target) = (folder.path().join(name), folder.path().join(target));
            make(&source);
            fs::write(&target, "old").unwrap();
            let conversion = Conversion::new(&source, &target).overwrite(true);
            let error = run_through(conversion, || change(&source)).unwrap_err();
            assert_eq!((error.kind(), error.path()), (ErrorKind::Io, Some(&*source)), "{error}");
            assert_eq!(fs::read(&target).unwrap(), b"old");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn a_write_through_a_memory_map_that_was_in_use_already_is_a_change() {
    // Beside this program there is a disk. A file system in memory keeps no time for such a write.
    let folder = tempfile::tempdir_in(std::env::current_exe().unwrap().parent().unwrap()).unwrap();
    let (source, target) = (folder.path().join("in.npy"), folder.path().join("out.npy"));
    make(&source);
    let file = fs::File::options().read(true).write(true).open(&source).unwrap();
    // SAFETY: only this test knows the file, and it keeps its length.
    let mut mapped = unsafe { memmap2::MmapMut::map_mut(&file) }.unwrap();
    mapped[1000] ^= 1;
    // The file system's clock must move on.
    std::thread::sleep(std::time::Duration::from_millis(20));
    let error = run_through(Conversion::new(&source, &target), || mapped[1000] ^= 1).unwrap_err();
    assert!(error.message().contains("was changed") && !target.exists(), "{error}");
    Conversion::new(&source, &target).run().unwrap();
}

#[test]
fn a_target_within_its_source_is_no_change_to_that() {
    let folder = scratch();
    let (source, target) = (folder.path().join("in.zarr"), folder.path().join("in.zarr/copy.zarr"));
    make(&source);
    run_through(Conversion::new(&source, &target), || ()).unwrap();
    assert_eq!(items_of(&target, |it| it).unwrap(), noise(4096));
}

#[test]
fn a_store_that_appears_meanwhile_is_replaced_only_with_overwrite() {
    for overwrites in [false, true] {
        let folder = scratch();
        let (source, target) = (folder.path().join("in.npy"), folder.path().join("out.zarr"));
        make(&source);
        let conversion = Conversion::new(&source, &target).chunks([8]).overwrite(overwrites);
        let outcome = run_through(conversion, || make(&target));
        assert_eq!(outcome.is_ok(), overwrites);
        let found = crate::Inspection::new(&target).describe().unwrap();
        assert_eq!(found.chunks().unwrap(), if overwrites { [8, 8] } else { [1, 64] });
        assert_eq!(names_in(folder.path()), ["in.npy", "out.zarr"]);
    }
}

#[test]
fn an_empty_folder_that_is_filled_meanwhile_is_kept() {
    let folder = scratch();
    let (source, target) = (folder.path().join("in.npy"), folder.path().join("out.zarr"));
    make(&source);
    fs::create_dir(&target).unwrap();
    let conversion = Conversion::new(&source, &target).overwrite(true);
    let outcome = run_through(conversion, || fs::write(target.join("notes"), "mine").unwrap());
    assert_says(outcome.unwrap_err(), ErrorKind::Io, &["cannot create"]);
    assert_eq!(names_in(&target), ["notes"]);
}

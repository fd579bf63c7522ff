//! Faults in the middle of a run, with a nameless new file and with a named one.

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;

use super::{names_in, noise, with_tiny_budget};
use crate::{Conversion, Error, ErrorKind, Operation, Progress, RawFormat};

const SIDE: usize = 200;

/// Calls `fault` at each report of a conversion that must fail, and checks that nothing is lost.
fn failure(mut fault: impl FnMut(&Path, Progress) -> ControlFlow<()>) -> [Error; 2] {
    [true, false].map(|allow_nameless| {
        let folder = tempfile::tempdir().unwrap();
        let [source, target] = ["in.raw", "out.npy"].map(|name| folder.path().join(name));
        fs::write(&source, noise(SIDE * SIDE)).unwrap();
        fs::write(&target, "old").unwrap();
        let error = transposition(&source, &target, allow_nameless)
            .run_with(|progress| fault(&source, progress))
            .unwrap_err();
        assert_eq!(fs::read(&target).unwrap(), b"old");
        assert_eq!(names_in(folder.path()), ["in.raw", "out.npy"]);
        error
    })
}

fn transposition(source: &Path, target: &Path, allow_nameless: bool) -> Conversion {
    let raw = RawFormat::new("uint8".parse().unwrap(), [SIDE as isize; 2]);
    let conversion = Conversion::new(source, target).raw(raw).then(Operation::Permute(vec![1, 0]));
    let mut conversion = with_tiny_budget(conversion.threads(1), 4096);
    conversion.settings.tuning.allow_nameless = allow_nameless;
    conversion
}

#[test]
fn cancelling_at_any_point_loses_nothing() {
    for tenths in 0..=10 {
        let errors = failure(|_, progress| match progress.total() {
            Some(total) if progress.done() * 10 >= total * tenths => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        });
        assert_eq!(errors.map(|error| error.kind()), [ErrorKind::Cancelled; 2]);
    }
}

#[test]
fn a_source_that_shrinks_loses_nothing() {
    let errors = failure(|source, progress| {
        if progress.done() > 5000 {
            fs::File::options().write(true).open(source).unwrap().set_len(1000).unwrap();
        }
        ControlFlow::Continue(())
    });
    for error in errors {
        assert_eq!(error.kind(), ErrorKind::Io);
        assert!(error.to_string().contains("in.raw: the file shrank to 1000 bytes"), "{error}");
    }
}

#[test]
fn the_target_is_the_old_file_until_the_last_report() {
    for allow_nameless in [true, false] {
        let folder = tempfile::tempdir().unwrap();
        let (path, old) = (folder.path().join("both.raw"), noise(SIDE * SIDE));
        fs::write(&path, &old).unwrap();
        let mut most_names = 0;
        let hook = |_| {
            assert!(fs::read(&path).unwrap() == old);
            most_names = names_in(folder.path()).len().max(most_names);
            ControlFlow::Continue(())
        };
        transposition(&path, &path, allow_nameless).run_with(hook).unwrap();
        let new = fs::read(&path).unwrap();
        assert!((0..SIDE * SIDE).all(|at| new[at] == old[at % SIDE * SIDE + at / SIDE]));
        assert_eq!(names_in(folder.path()), ["both.raw"]);
        // On Windows the temporary files have names too, and cells lie in up to eight.
        let expected = if cfg!(windows) { 3..=10 } else { 2..=2 };
        assert!(allow_nameless || expected.contains(&most_names), "{most_names} names");
    }
}

//! What the tests of readers do with the files in `samples`.

use std::path::{Path, PathBuf};

use super::{Opened, Opener};
use crate::progress::Watch;
use crate::{Conversion, ErrorKind, Result};

pub(super) fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../samples").join(name)
}

/// A folder in memory where there is one, since every conversion syncs.
pub(super) fn scratch() -> tempfile::TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}

pub(super) fn open(path: &Path) -> Result<Opened> {
    Opener::new(&std::env::temp_dir()).open(path, &mut Watch::nobody())
}

/// The stored items of an array, in C order.
pub(super) fn items(path: &Path, name: &str) -> Result<Vec<u8>> {
    let folder = scratch();
    let target = folder.path().join("items.raw");
    Conversion::new(path, &target).array(name).unscaled(true).memory(16 << 20).threads(1).run()?;
    Ok(std::fs::read(target).unwrap())
}

pub(super) fn names(names: &[&str]) -> Option<Vec<Option<String>>> {
    Some(names.iter().map(|&name| Some(name.to_owned())).collect())
}

/// Asks for all that a file holds, and gives the first error.
pub(super) fn read_all(path: &Path) -> Result<()> {
    let mut opened = open(path)?;
    let mut outcome = opened.container().map_or(Ok(()), |it| it.groups().map(drop));
    let nameless = opened.take_lone(None)?.into_iter().flatten().map(|it| ("only".into(), Ok(it)));
    let named = opened.names()?.into_iter().map(|name| (name.clone(), opened.named(&name)));
    for (name, array) in named.chain(nameless) {
        let read = array.and_then(|mut array| {
            let bytes = array.description.data_bytes();
            if bytes > 1 << 16 || bytes == 0 {
                return Ok(());
            }
            let selection =
                crate::boxes::selection_of(&crate::boxes::whole(array.description.shape()));
            match &mut array.data {
                // This is quicker than a conversion, and all of it is on this thread.
                super::Data::Chunked(chunks, source) if chunks.buffer_bytes[0] < 1 << 20 => {
                    let (buffer, workspaces) =
                        (&mut vec![0; bytes as usize], &mut [Default::default()]);
                    source.stored_bytes()?;
                    source.read(&selection, buffer, workspaces, &mut Watch::nobody())
                }
                super::Data::Flat(region) => region.bytes(0, bytes as usize).map(drop),
                _ => items(path, &name).map(|items| assert_eq!(items.len() as u64, bytes)),
            }
        });
        outcome = outcome.and(read);
    }
    outcome
}

/// Reads `count` copies of a sample, each with a few changed bytes, and counts those that are refused.
pub(super) fn count_refused_mutants(name: &str, count: usize) -> usize {
    let (whole, folder) = (std::fs::read(sample(name)).unwrap(), scratch());
    let path = folder.path().join("mutant");
    // Most of a small file is unused room, and the zeros that matter lie beside other bytes.
    let used = (0..whole.len() - 8).filter(|&at| whole[at..at + 3] != [0; 3]);
    let (used, mut state) = (Vec::from_iter(used), whole.len() as u64);
    let mut below = |end: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % end
    };
    let is_refused = |_: &usize| {
        let mut bytes = whole.clone();
        for _ in 0..=below(6) {
            let (at, other) = (used[below(used.len())] + below(4), used[below(used.len())]);
            match below(6) {
                0 => bytes[at..at + 4].fill(0xff),
                1 => bytes.copy_within(other..other + 4, at),
                2 => bytes[at] = [0, 1, 0x7f, 0x80][below(4)],
                3 => bytes[at] = below(256) as u8,
                _ => bytes[at] ^= 1 << below(8),
            }
        }
        std::fs::write(&path, bytes).unwrap();
        // An I/O error would mean a read that was not checked against the file's length.
        read_all(&path)
            .inspect_err(|error| assert_ne!(error.kind(), ErrorKind::Io, "{error}"))
            .is_err()
    };
    (0..count).filter(is_refused).count()
}

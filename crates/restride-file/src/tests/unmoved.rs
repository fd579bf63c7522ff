//! Stores whose chunks are taken over without being decoded.

use std::fs;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use restride::Slice;

use super::{items_of, noise, scratch};
use crate::{Conversion, Operation, RawFormat};

fn make(
    path: &Path,
    shape: [isize; 2],
    skipped: usize,
    adjust: impl FnOnce(Conversion) -> Conversion,
) {
    let raw = path.with_extension("raw");
    fs::write(&raw, &noise(skipped + (shape[0] * shape[1]) as usize)[skipped..]).unwrap();
    adjust(Conversion::new(&raw, path).raw(RawFormat::new("u1".parse().unwrap(), shape)))
        .run()
        .unwrap();
}

/// The same job into raw data takes no chunk over, and so is the model.
#[test]
fn random_joins_and_crops_give_what_decoding_would() {
    let config = Config {
        cases: super::case_count(150),
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let ends = [0..5_isize, 5..14, 0..3, 3..9];
    let cases = ([1..4_isize, 1..4], [3..7_isize, 3..7], ends, 0..5, any::<bool>());
    let with_unmoved_chunks = std::cell::Cell::new(0);
    let check =
        |(chunk, rows, ends, kind, has_shards): ([isize; 2], [isize; 2], [isize; 4], i32, bool)| {
            let folder = scratch();
            let [one, other, store, raw] =
                ["a.zarr", "b.zarr", "out.zarr", "out.raw"].map(|it| folder.path().join(it));
            let stored = |it: Conversion| {
                if has_shards { it.chunks([1, 1]).shards(chunk) } else { it.chunks(chunk) }
            };
            make(&one, [rows[0], 7], 0, stored);
            make(&other, [rows[1], 7], 100, stored);
            let crop = Operation::Slice(vec![
                Slice::from(ends[0]..ends[1]),
                Slice::from(ends[2]..ends[3]),
            ]);
            let next = match kind {
                0 => Operation::Flip(0),
                1 => Operation::Roll { shifts: vec![2], axes: Some(vec![0]) },
                2 => Operation::Take { indices: vec![0, 0, -1].into(), axis: Some(1) },
                _ => Operation::Slice(Vec::new()),
            };
            let job = |target| {
                Conversion::concatenate([&one, &other], target, 0)
                    .then(crop.clone())
                    .then(next.clone())
            };
            with_unmoved_chunks.update(|count| {
                count + usize::from(job(&store).explain().unwrap().contains("unchanged"))
            });
            job(&store).run().unwrap();
            job(&raw).run().unwrap();
            prop_assert_eq!(items_of(&store, |it| it).unwrap(), fs::read(&raw).unwrap());
            Ok(())
        };
    TestRunner::new(config).run(&cases, check).unwrap();
    assert!(
        with_unmoved_chunks.get() >= super::case_count(150) as usize * 2 / 15,
        "{with_unmoved_chunks:?}"
    );
}

#[test]
fn only_the_store_that_is_replaced_shares_its_files() {
    let folder = scratch();
    let [years, month] = ["years.zarr", "month.zarr"].map(|it| folder.path().join(it));
    make(&years, [4, 3], 0, |it| it.chunks([2, 3]));
    make(&month, [2, 3], 12, |it| it.chunks([2, 3]));
    let inode =
        |store: &Path, key: &str| crate::sys::Status::of(&store.join(key)).unwrap().identity;
    let before = inode(&years, "c/1/0");
    Conversion::concatenate([&years, &month], &years, 0).overwrite(true).run().unwrap();
    assert_eq!(inode(&years, "c/1/0"), before);
    assert_ne!(inode(&years, "c/2/0"), inode(&month, "c/0/0"));
    assert_eq!(items_of(&years, |it| it).unwrap(), noise(18));
}

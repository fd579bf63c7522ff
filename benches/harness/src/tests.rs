//! The harness must reject wrong results, and count as the tables say it does.

use std::collections::BTreeSet;

use crate::job::Side;
use crate::*;

fn job(text: &str) -> anyhow::Result<Job> {
    Job::of(&serde_json::from_str(text)?)
}

fn contest(job: &Job, contenders: &mut [Contender<'_>]) -> anyhow::Result<Vec<Timing>> {
    let bytes = job.buffer_bytes(&job.source).max(job.buffer_bytes(&job.destination));
    Arena::new(bytes, false)?.contest(job, 16, 1, contenders)
}

fn positions(job: &Job, side: &Side) -> Vec<usize> {
    job.sizes.iter().zip(&side.steps).fold(vec![side.base], |outer, (&size, &step)| {
        let along = |at: usize| (0..size as isize).map(move |n| at.wrapping_add_signed(n * step));
        outer.into_iter().flat_map(along).collect()
    })
}

/// An item-by-item copy that is then spoiled.
fn naive(job: &Job, spoil: impl Fn(&mut [u8]) + 'static) -> Contender<'static> {
    let (reads, writes) = (positions(job, &job.source), positions(job, &job.destination));
    let size = job.item_size;
    Contender::checked("naive", move |source, destination, clock| {
        clock.time(|| {
            for (from, to) in reads.iter().zip(&writes) {
                destination[to * size..][..size].copy_from_slice(&source[from * size..][..size]);
            }
            spoil(destination);
        });
        Ok(())
    })
}

fn small_cases() -> impl Iterator<Item = (Workload, Job)> {
    let cases = RandomCases::new(1, 1000..=12_000).unwrap();
    (0..100).map(move |number| cases.case(number).unwrap())
}

#[test]
fn operations_mean_what_numpys_do() {
    for (ops, expected) in [
        (r#"["flip", 1], ["permute", [1, 0]]"#, &[2, 5, 1, 4, 0, 3][..]),
        (r#"["subsample", 1, 2], ["crop", 0, 1, 1]"#, &[3, 5]),
        (
            r#"["crop", 1, 1, 1], ["stretch", [2, 1]], ["tile", [2, 1, 1]]"#,
            &[1, 1, 4, 4, 1, 1, 4, 4],
        ),
        (r#"["permute", [1, 0]], ["reshape", [6]], ["flip", 0]"#, &[5, 2, 4, 1, 3, 0]),
    ] {
        let job =
            job(&format!(r#"{{"dtype": "int16", "shape": [2, 3], "ops": [{ops}]}}"#)).unwrap();
        assert_eq!(positions(&job, &job.source), expected, "{ops}");
        assert!(positions(&job, &job.destination).into_iter().eq(0..expected.len()), "{ops}");
    }
}

#[test]
fn bad_workloads_name_their_fault() {
    for (ops, cause) in [
        (r#"["spin", 1]"#, "is no operation"),
        (r#"["flip", 2]"#, "no such axis"),
        (r#"["permute", [0, 0]]"#, "each of the 2 axes once"),
        (r#"["crop", 1, 2, 2]"#, "only 3 indices"),
        (r#"["tile", [0]]"#, "must hold 1 to"),
        (r#"["tile", [2]], ["crop", 1, 1, 4]"#, "not a single copy"),
    ] {
        let error = job(&format!(r#"{{"dtype": "V3", "shape": [2, 3], "ops": [{ops}]}}"#));
        let message = format!("{:#}", error.unwrap_err());
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn the_check_passes_right_results_and_finds_any_wrong_byte() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (workload, job) in small_cases() {
        contest(&job, &mut [naive(&job, |_| {})]).unwrap();
        let len = job.buffer_bytes(&job.destination);
        for at in [0, rng.usize(..len), len - 1] {
            let wrong = naive(&job, move |bytes| bytes[at] ^= 1);
            assert!(contest(&job, &mut [wrong]).is_err(), "{workload} at {at}");
        }
    }
}

#[test]
fn a_contender_gets_no_credit_for_anothers_result() {
    let idle = Contender::checked("idle", |_, _, clock| {
        clock.time(|| {});
        Ok(())
    });
    let (_, job) = small_cases().next().unwrap();
    let error = contest(&job, &mut [naive(&job, |_| {}), idle]).unwrap_err();
    assert_eq!(error.to_string(), "idle gave a wrong result");
}

#[test]
fn each_floor_fills_its_destination_and_reaches_the_end_of_its_source() {
    for (read, written) in [(100_000, 100_000), (64, 100_000), (30_016, 100_000), (250_000, 70_000)]
    {
        for (name, copy) in plain::floors() {
            let mut results = [vec![0; written], vec![0; written]];
            let mut source = vec![0; read];
            check::fill_source(&mut source);
            copy(&source, &mut results[0]);
            assert!(!results[0].contains(&0), "{name}, {read} to {written}");
            source[read.saturating_sub(256)..].fill(0xFF);
            copy(&source, &mut results[1]);
            assert!(results[0] != results[1], "{name}, {read} to {written}");
        }
    }
}

#[test]
fn touched_lines_are_within_a_few_percent_of_a_count() {
    for (workload, job) in small_cases() {
        for side in [&job.source, &job.destination] {
            let bytes = |at: usize| at * job.item_size..(at + 1) * job.item_size;
            let lines: BTreeSet<usize> = positions(&job, side)
                .into_iter()
                .flat_map(bytes)
                .map(|at| (at + 16) / 64)
                .collect();
            let estimate = job.touched_bytes(side, 16) as f64 / (64 * lines.len()) as f64;
            assert!((1.0..1.1).contains(&estimate), "{workload}: {estimate}");
        }
    }
}

#[test]
fn the_sweep_covers_its_kinds_and_can_be_read_back() {
    let cases = RandomCases::new(7, 4000..=1_000_000_000).unwrap();
    let (mut families, mut ranks, mut large) = (BTreeSet::new(), BTreeSet::new(), 0);
    for number in 0..500 {
        let (workload, job) = cases.case(number).unwrap();
        assert_eq!(cases.case(number).unwrap().0, workload);
        assert_eq!(serde_json::from_str::<Workload>(&workload.to_string()).unwrap(), workload);
        large += usize::from(job.bytes() >= 64_000_000 && workload.into.is_none());
        ranks.insert(workload.source.shape.len().min(20));
        families.insert(workload.family);
    }
    assert_eq!(families.len(), 6);
    assert_eq!(Vec::from_iter(ranks), [2, 3, 4, 5, 6, 7, 8, 20]);
    assert!(large > 70, "{large}");
}

//! Running a property on seeded tapes of choices.

use proptest::prelude::any;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::dice::Dice;

/// Runs `property` on the same `cases` tapes every time.
pub fn check(cases: u32, property: impl Fn(&mut Dice)) {
    let rng_seed = RngSeed::Fixed(1);
    let config = Config { cases, rng_seed, failure_persistence: None, ..Config::default() };
    let tapes = proptest::collection::vec(any::<u16>(), 128);
    let outcome = TestRunner::new(config).run(&tapes, |tape| {
        property(&mut Dice::new(tape));
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

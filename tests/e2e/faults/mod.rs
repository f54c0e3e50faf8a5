//! Faults on the real binary, and fuzzing. Each test is the short, seeded form of a long run, which
//! `PRAISONAI_TEST_SCALE=N` makes N times as long.

mod crash;
mod crowd;
mod damage;
mod fuzz;
mod kills;
mod surroundings;

/// One seed for each round.
fn seeds(rounds: u64) -> std::ops::Range<u64> {
    0..rounds * std::env::var("PRAISONAI_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

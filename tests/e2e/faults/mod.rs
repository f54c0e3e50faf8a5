//! Faults on the real binary, and fuzzing. Each test is the short, seeded form of a long run, which
//! `PRAISONAI_TEST_SCALE=N` makes N times as long.

mod crash;
mod crowd;
mod damage;
mod fuzz;
mod kills;
#[cfg(target_os = "linux")]
mod power;
mod surroundings;

use praisonai_fuzz::seeds;

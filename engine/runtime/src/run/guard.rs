//! Notices a model that is going round in circles.

use std::hash::{DefaultHasher, Hash, Hasher};

use praisonai_state::Step;

use super::RunError;

/// The longest cycle of steps that is looked for.
const LONGEST_CYCLE: usize = 4;
/// How often a cycle may run when its results are the same each time.
const SAME_RESULTS: usize = 3;
/// How often when they differ, as they do when a model polls for something.
const ANY_RESULTS: usize = 10;

/// A fingerprint of each step so far: of its calls, and of its calls with their results.
#[derive(Default)]
pub(super) struct RepeatGuard {
    calls: Vec<u64>,
    exchanges: Vec<u64>,
}

impl RepeatGuard {
    /// Takes a finished step, and fails if the turn should stop.
    pub(super) fn check(&mut self, step: &Step) -> Result<(), RunError> {
        let mut hasher = DefaultHasher::new();
        for (call, _) in step.calls() {
            (&call.name, &call.arguments).hash(&mut hasher);
        }
        self.calls.push(hasher.finish());
        for (_, _, content) in step.results() {
            content.hash(&mut hasher);
        }
        self.exchanges.push(hasher.finish());

        let times = if ends_in_cycle(&self.exchanges, SAME_RESULTS) {
            SAME_RESULTS
        } else if ends_in_cycle(&self.calls, ANY_RESULTS) {
            ANY_RESULTS
        } else {
            return Ok(());
        };
        match step.calls().next() {
            Some((call, _)) => Err(RunError::Repeats { tool: call.name.clone(), times }),
            None => Ok(()),
        }
    }
}

fn ends_in_cycle(steps: &[u64], times: usize) -> bool {
    (1..=LONGEST_CYCLE.min(steps.len() / times)).any(|length| {
        let recent = &steps[steps.len() - length * times..];
        recent.chunks(length).all(|cycle| cycle == &recent[..length])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_of_up_to_four_steps_is_seen_at_the_end_only() {
        let table: [(&[u64], bool); 6] = [
            (&[9, 1, 1, 1], true),
            (&[1, 1], false),
            (&[1, 2, 1, 2, 1, 2], true),
            (&[1, 1, 1, 2], false),
            (&[1, 2, 3, 4, 1, 2, 3, 4, 1, 2, 3, 4], true),
            (&[1, 2, 3, 4, 5, 1, 2, 3, 4, 5, 1, 2, 3, 4, 5], false),
        ];
        for (steps, expected) in table {
            assert_eq!(ends_in_cycle(steps, 3), expected, "{steps:?}");
        }
    }
}

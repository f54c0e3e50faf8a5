//! Notices a model that is going round in circles.

use std::hash::{DefaultHasher, Hash, Hasher};

use praisonai_state::Step;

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
    /// Takes a finished step, and gives the message for the user if the turn should stop.
    pub(super) fn observe(&mut self, step: &Step) -> Option<String> {
        let mut hasher = DefaultHasher::new();
        for (call, _) in step.calls() {
            (&call.name, &call.arguments).hash(&mut hasher);
        }
        self.calls.push(hasher.finish());
        for (_, _, content) in step.results() {
            content.hash(&mut hasher);
        }
        self.exchanges.push(hasher.finish());

        let limits = [(&self.exchanges, SAME_RESULTS), (&self.calls, ANY_RESULTS)];
        let (_, times) = limits.into_iter().find(|(steps, times)| ends_in_cycle(steps, *times))?;
        let tool = &step.calls().next()?.0.name;
        Some(format!(
            "Stopped: the model repeated the same call to {tool} {times} times. Tell it how to go on."
        ))
    }
}

fn ends_in_cycle(steps: &[u64], times: usize) -> bool {
    (1..=LONGEST_CYCLE.min(steps.len() / times)).any(|length| {
        let recent = &steps[steps.len() - length * times..];
        recent.chunks(length).all(|cycle| cycle == &recent[..length])
    })
}

//! Notices a model that is going round in circles.

use std::hash::{DefaultHasher, Hash, Hasher};

use praisonai_state::Step;

/// The longest cycle of steps that is looked for.
const LONGEST_CYCLE: usize = 4;
/// How often a cycle may run before the model gets a note, if its results are the same each time.
/// The turn stops at twice as many.
const SAME_RESULTS: usize = 3;
/// The same, if they differ.
const ANY_RESULTS: usize = 10;

/// A fingerprint of each step so far: of its calls, and of its calls with their results.
#[derive(Default)]
pub(super) struct RepeatGuard {
    calls: Vec<u64>,
    exchanges: Vec<u64>,
    /// Whether the model has had its note about the cycle that it is in.
    has_warned: bool,
}

/// What to do about the steps so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    GoOn,
    /// Tell the model that it has done the same so many times.
    Warn(usize),
    /// It has gone on regardless.
    Stop(usize),
}

impl RepeatGuard {
    /// Takes a finished step that did not wait for anything.
    pub(super) fn check(&mut self, step: &Step) -> Verdict {
        let mut hasher = DefaultHasher::new();
        for (call, _) in step.calls() {
            (&call.name, &call.arguments).hash(&mut hasher);
        }
        let calls = hasher.finish();
        for (_, _, content) in step.results() {
            content.hash(&mut hasher);
        }
        self.add(calls, hasher.finish())
    }

    fn add(&mut self, calls: u64, exchange: u64) -> Verdict {
        self.calls.push(calls);
        self.exchanges.push(exchange);
        if let Some(times) = self.repeats(2) {
            return Verdict::Stop(times);
        }
        let repeats = self.repeats(1);
        let had_warned = std::mem::replace(&mut self.has_warned, repeats.is_some());
        match repeats {
            Some(times) if !had_warned => Verdict::Warn(times),
            _ => Verdict::GoOn,
        }
    }

    /// How often the last steps have been made, if that is `factor` times what earns a note.
    fn repeats(&self, factor: usize) -> Option<usize> {
        if ends_in_cycle(&self.exchanges, SAME_RESULTS * factor) {
            Some(SAME_RESULTS * factor)
        } else if ends_in_cycle(&self.calls, ANY_RESULTS * factor) {
            Some(ANY_RESULTS * factor)
        } else {
            None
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

    #[test]
    fn each_cycle_earns_one_note_before_it_stops_the_turn() {
        let mut guard = RepeatGuard::default();
        let verdicts = [1, 1, 1, 1, 2, 2, 2, 2, 2, 2].map(|step| guard.add(step, step));
        let acted: Vec<_> =
            verdicts.iter().enumerate().filter(|(_, it)| **it != Verdict::GoOn).collect();
        assert_eq!(acted, [(2, &Verdict::Warn(3)), (6, &Verdict::Warn(3)), (9, &Verdict::Stop(6))]);
    }
}

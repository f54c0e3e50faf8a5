//! Holds a turn to an answer that fits the user's schema, if there is one.

use praisonai_state::CallProgress;
use praisonai_state::event::Outcome;
use praisonai_tools::StructuredOutput;

use super::{Agent, RunError};

/// The first try, and five more.
const MAX_TRIES: u32 = 6;
const REMINDER: &str =
    "The user reads only what you give to structured_output. Call it now with your final answer.";

impl Agent {
    pub(super) fn owes_value(&self) -> bool {
        !self.profile.is_internal && self.tools.contains(StructuredOutput::NAME)
    }

    /// Takes an answer in words, where a value is owed.
    pub(super) fn remind_of_value(&self, misses: &mut u32) -> Result<(), RunError> {
        count_miss(misses)?;
        self.tell_model("schema", REMINDER);
        Ok(())
    }

    /// Takes a step whose calls have run, and says whether one has given the value.
    pub(super) fn has_given_value(&self, misses: &mut u32) -> Result<bool, RunError> {
        if !self.owes_value() {
            return Ok(false);
        }
        let fits: Vec<bool> = self.conversation(|conversation| {
            let calls = conversation.steps().next_back().into_iter().flat_map(|step| step.calls());
            let tries = calls.filter(|(call, _)| call.name == StructuredOutput::NAME);
            tries
                .map(|(_, progress)| {
                    matches!(progress, CallProgress::Done { outcome: Outcome::Ok, .. })
                })
                .collect()
        });
        if fits.contains(&true) {
            return Ok(true);
        }
        if !fits.is_empty() {
            count_miss(misses)?;
        }
        Ok(false)
    }
}

fn count_miss(misses: &mut u32) -> Result<(), RunError> {
    *misses += 1;
    if *misses < MAX_TRIES { Ok(()) } else { Err(RunError::NoFittingAnswer(*misses)) }
}

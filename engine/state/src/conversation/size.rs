//! How much of the model's window a conversation takes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{CallProgress, Conversation, Entry, Measurement, Step};
use crate::{Attachment, Input, Part};

/// About right for English and for code. The provider's own count corrects it after each reply.
pub(super) const BYTES_PER_TOKEN: u64 = 4;
/// What each message costs besides its text.
const FRAMING_TOKENS: u64 = 4;
pub(super) const IMAGE_TOKENS: u64 = 1200;

/// Estimated tokens, by what they are spent on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Breakdown {
    /// The system prompt.
    pub system: u64,
    /// The descriptions of the tools.
    pub tools: u64,
    /// The user's messages and attachments.
    pub user: u64,
    /// The model's replies.
    pub assistant: u64,
    /// The results of its calls.
    pub results: u64,
    /// The engine's notes and summaries.
    pub notes: u64,
}

impl Breakdown {
    /// The sum of the parts.
    pub fn total(&self) -> u64 {
        self.system + self.tools + self.user + self.assistant + self.results + self.notes
    }

    /// The same shares of another total, such as the provider's count.
    pub fn scaled_to(&self, total: u64) -> Self {
        let scale =
            |tokens: u64| (tokens as f64 * total as f64 / self.total().max(1) as f64) as u64;
        Self {
            system: scale(self.system),
            tools: scale(self.tools),
            user: scale(self.user),
            assistant: scale(self.assistant),
            results: scale(self.results),
            notes: scale(self.notes),
        }
    }

    pub(super) fn of(entries: &[Entry]) -> Self {
        let mut sum = Self::default();
        for entry in entries {
            sum.add(entry);
        }
        sum
    }

    pub(super) fn add(&mut self, entry: &Entry) {
        match entry {
            Entry::User(input) => self.user += input_tokens(input),
            Entry::Note(note) => self.notes += tokens(note.text.len()),
            Entry::Step(step) | Entry::Unfinished(step) => {
                self.assistant += step.parts.iter().map(part_tokens).sum::<u64>();
                self.results += step.result_tokens();
            }
        }
    }
}

impl Step {
    pub(super) fn result_tokens(&self) -> u64 {
        let images = |progress: &CallProgress| match progress {
            CallProgress::Done { images, .. } => images.len() as u64 * IMAGE_TOKENS,
            _ => 0,
        };
        self.results()
            .map(|(.., content)| tokens(content.len()))
            .chain(self.progress.iter().map(images))
            .sum()
    }
}

pub(crate) fn tokens(bytes: usize) -> u64 {
    bytes as u64 / BYTES_PER_TOKEN + FRAMING_TOKENS
}

pub(super) fn input_tokens(input: &Input) -> u64 {
    let attached = input.attachments.iter().map(|attachment| match attachment {
        Attachment::Image { .. } => IMAGE_TOKENS,
        other => tokens(other.text().len()),
    });
    tokens(input.text.len()) + attached.sum::<u64>()
}

pub(super) fn part_tokens(part: &Part) -> u64 {
    match part {
        Part::Text { text, .. } | Part::Reasoning { text, .. } => tokens(text.len()),
        Part::Call(call) => {
            let mut bytes = call.name.len();
            for (name, value) in &call.arguments {
                bytes += name.len();
                bytes += match value {
                    Value::String(text) => text.len(),
                    other => other.to_string().len(),
                };
            }
            tokens(bytes)
        }
    }
}

impl Conversation {
    /// The estimated size of the next request, by part.
    pub fn breakdown(&self) -> Breakdown {
        self.size
    }

    /// Works the size out anew, after a change that did more than add to the end.
    pub(super) fn recount(&mut self) {
        self.size = Breakdown::of(&self.entries);
        if let [tools, system] = self.prompt_items().as_slice() {
            self.size.tools = tools.tokens;
            self.size.system = system.tokens;
        }
    }

    /// The size of the next request: the provider's last count, and an estimate of what came since.
    /// A count far below the estimate is not believed, since some servers cut the prompt and count the rest.
    pub fn tokens(&self) -> u64 {
        let estimate = self.breakdown().total();
        let Some(Measurement { counted, estimated }) = self.measured else {
            return estimate;
        };
        let corrected = (counted + estimate).saturating_sub(estimated);
        if corrected * 3 > estimate { corrected } else { estimate }
    }

    /// Notes the provider's count of the conversation as it now is. Zero means that it gave none.
    pub(crate) fn measure(&mut self, counted: u64) {
        if counted == 0 {
            self.measured = None;
            return;
        }
        // The cap keeps an absurd count from overflowing later sums.
        let counted = counted.min(u64::from(u32::MAX));
        self.measured = Some(Measurement { counted, estimated: self.breakdown().total() });
    }

    /// How many messages it has, with each tool result counted as one.
    pub fn message_count(&self) -> usize {
        let results: usize = self.steps().map(|step| step.progress.len()).sum();
        self.entries.len() + results
    }
}

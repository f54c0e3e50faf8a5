//! How much of the window a conversation takes, and how its older part gives way to a summary.

use std::sync::Arc;

use super::{CallProgress, Conversation, Entry, Step};
use crate::event::{Compacted, Fact};
use crate::{Attachment, Input, Part, words};

/// About right for English and for code. The provider's own count corrects it after each reply.
const BYTES_PER_TOKEN: u64 = 4;
const IMAGE_TOKENS: u64 = 1200;
/// How many of the newest messages a compaction leaves as they are, if they fit.
const KEPT_MESSAGES: usize = 4;
/// How much of a tool's result or of an attachment the summariser is shown.
const SUMMARISED_CHARS: usize = 1500;
const SUMMARY_LEAD: &str = "[Previous conversation summary]: ";

/// Estimated tokens, by what they are spent on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Breakdown {
    pub system: u64,
    pub tools: u64,
    pub user: u64,
    pub assistant: u64,
    pub results: u64,
    pub notes: u64,
}

impl Breakdown {
    pub fn total(&self) -> u64 {
        self.system + self.tools + self.user + self.assistant + self.results + self.notes
    }

    fn of(entries: &[Entry]) -> Self {
        let mut sum = Self::default();
        for entry in entries {
            match entry {
                Entry::User(input) => sum.user += input_tokens(input),
                Entry::Note(note) => sum.notes += tokens(note.text.len()),
                Entry::Step(step) | Entry::Unfinished(step) => {
                    sum.assistant += step.parts.iter().map(part_tokens).sum::<u64>();
                    sum.results +=
                        step.results().map(|(_, _, content)| tokens(content.len())).sum::<u64>();
                }
            }
        }
        sum
    }
}

/// Each message costs a few tokens of framing too.
fn tokens(bytes: usize) -> u64 {
    bytes as u64 / BYTES_PER_TOKEN + 4
}

fn input_tokens(input: &Input) -> u64 {
    let attached = input.attachments.iter().map(|attachment| match attachment {
        Attachment::Image { .. } => IMAGE_TOKENS,
        Attachment::Text { content, .. }
        | Attachment::Listing { content, .. }
        | Attachment::Shell { output: content, .. } => tokens(content.len()),
    });
    tokens(input.text.len()) + attached.sum::<u64>()
}

fn part_tokens(part: &Part) -> u64 {
    match part {
        Part::Text { text, .. } | Part::Reasoning { text, .. } => tokens(text.len()),
        Part::Call(call) => {
            let size = |value: &serde_json::Value| {
                value.as_str().map_or_else(|| value.to_string().len(), str::len)
            };
            tokens(
                call.name.len()
                    + call
                        .arguments
                        .iter()
                        .map(|(name, value)| name.len() + size(value))
                        .sum::<usize>(),
            )
        }
    }
}

/// The start and the end of a long text.
fn shortened(text: &str, limit: usize) -> String {
    let (head, tail) = (words::head(text, limit / 2), words::tail(text, limit / 2));
    match text.len().saturating_sub(head.len() + tail.len()) {
        0..100 => text.to_owned(),
        omitted => {
            format!(
                "{head}\n[... {omitted} bytes were left out to save context. Ask for a smaller part to see them ...]\n{tail}"
            )
        }
    }
}

fn shortened_input(input: &Input, limit: usize) -> Input {
    let attachments = input.attachments.iter().map(|attachment| match attachment {
        Attachment::Text { name, content } => {
            Attachment::Text { name: name.clone(), content: shortened(content, limit).into() }
        }
        Attachment::Shell { command, output } => {
            Attachment::Shell { command: command.clone(), output: shortened(output, limit).into() }
        }
        other => other.clone(),
    });
    Input {
        text: shortened(&input.text, limit.max(4000)),
        attachments: attachments.collect(),
        ..input.clone()
    }
}

impl Step {
    /// Signed reasoning aside, a step's calls may be shortened like their results.
    fn shorten(&mut self, limit: usize) {
        for progress in &mut self.progress {
            if let CallProgress::Done { content, .. } = progress {
                *content = shortened(content, limit);
            }
        }
        for part in &mut self.parts {
            let Part::Call(call) = part else { continue };
            for value in call.arguments.values_mut() {
                if let serde_json::Value::String(text) = value {
                    *text = shortened(text, limit);
                }
            }
        }
    }
}

impl Conversation {
    pub fn breakdown(&self) -> Breakdown {
        let (system, tools) = self.prompt.as_ref().map_or((0, 0), |prompt| {
            (
                tokens(prompt.system().len()),
                tokens(serde_json::to_string(&prompt.tools).map_or(0, |json| json.len())),
            )
        });
        Breakdown { system, tools, ..Breakdown::of(&self.entries) }
    }

    /// The size of the next request: the provider's last count, and an estimate of what came since.
    /// A count far below the estimate is not believed, since some servers cut the prompt and count the rest.
    pub fn tokens(&self) -> u64 {
        let estimate = self.breakdown().total();
        let corrected = self
            .measured
            .map(|(counted, estimated)| (counted + estimate).saturating_sub(estimated));
        corrected.filter(|corrected| corrected * 3 > estimate).unwrap_or(estimate)
    }

    pub(crate) fn measure(&mut self, counted: u64) {
        self.measured =
            (counted > 0).then(|| (counted.min(u64::from(u32::MAX)), self.breakdown().total()));
    }

    pub fn message_count(&self) -> usize {
        self.entries
            .iter()
            .map(|entry| if let Entry::Step(step) = entry { 1 + step.progress.len() } else { 1 })
            .sum()
    }

    /// Where to cut so that about `room` tokens stay, between whole steps. `None` if no cut would
    /// change anything. The newest step stays whole if the request is then within `limit`. The summary
    /// is for the caller to fill in.
    pub fn plan_compaction(&self, room: u64, limit: u64) -> Option<Compacted> {
        let is_message = |index: &usize| !matches!(self.entries[*index], Entry::Note(_));
        let newest: Vec<_> =
            (0..self.entries.len()).rev().filter(is_message).take(KEPT_MESSAGES).collect();
        let first_step = self
            .entries
            .iter()
            .position(|entry| matches!(entry, Entry::Step(_) | Entry::Unfinished(_)))?;
        let size = |from: usize| Breakdown::of(&self.entries[from..]).total();
        let fitting =
            newest.iter().rev().copied().find(|from| *from > first_step && size(*from) <= room);
        let keep_from = fitting.or(newest.first().copied())?;
        let asked = self.asked_before(keep_from).map_or(0, |input| input_tokens(input));
        let Breakdown { system, tools, .. } = self.breakdown();
        let summary = if keep_from > first_step { room / 2 } else { 0 };
        let allowed = limit.saturating_sub(system + tools + summary).max(room);
        let shorten_to = (size(keep_from) + asked > allowed).then(|| {
            let room = room.max(allowed / 2);
            let pieces = self.steps().next_back().map_or(1, |step| step.progress.len() + 1);
            ((room * BYTES_PER_TOKEN) as usize / pieces).max(400)
        });
        let keep_from = if keep_from > first_step { keep_from } else { 0 };
        (keep_from > 0 || shorten_to.is_some()).then_some(Compacted {
            summary: String::new(),
            keep_from,
            shorten_to,
        })
    }

    /// The user's message that the entries from `index` on are still answering, if it lies before them.
    fn asked_before(&self, index: usize) -> Option<&Arc<Input>> {
        let user = |entry: &'_ Entry| matches!(entry, Entry::User(_));
        match self.entries[..=index].iter().rfind(|entry| user(entry)) {
            Some(Entry::User(input)) if !user(&self.entries[index]) => Some(input),
            _ => None,
        }
    }

    /// The entries before `end` as text, one piece each.
    pub fn retell(&self, end: usize) -> Vec<String> {
        let retell = |entry: &Entry| match entry {
            Entry::User(input) => {
                format!("User: {}", shortened_input(input, SUMMARISED_CHARS).for_model())
            }
            Entry::Note(note) => note.text.clone(),
            Entry::Step(step) | Entry::Unfinished(step) => {
                let calls = step.results().map(|(call, _, result)| {
                    let arguments = shortened(&serde_json::json!(call.arguments).to_string(), 400);
                    format!(
                        "\nCalled {} {arguments}\nResult: {}",
                        call.name,
                        shortened(&result, SUMMARISED_CHARS)
                    )
                });
                format!(
                    "Assistant: {}{}",
                    shortened(&step.text(), 4 * SUMMARISED_CHARS),
                    calls.collect::<String>()
                )
            }
        };
        self.entries.iter().take(end).map(retell).collect()
    }

    /// A summary that needs no model: the earlier summary, and the start of each message before `end`.
    pub fn outline(&self, end: usize, limit: usize) -> String {
        let line = |entry: &Entry| match entry {
            Entry::User(input) => {
                Some(format!("- The user asked: {}", words::excerpt(input.shown(), 300)))
            }
            Entry::Note(note) => note.text.strip_prefix(SUMMARY_LEAD).map(str::to_owned),
            Entry::Step(step) | Entry::Unfinished(step) => {
                let calls: String = step
                    .calls()
                    .map(|(call, _)| format!(" [{} {}]", call.name, call.subject()))
                    .collect();
                Some(format!("- You: {}{calls}", words::excerpt(&step.text(), 200)))
            }
        };
        shortened(
            &self.entries.iter().take(end).filter_map(line).collect::<Vec<_>>().join("\n"),
            limit,
        )
    }

    /// The conversation as it is after a compaction.
    pub fn compacted(&self, compaction: &Compacted) -> Self {
        let Compacted { summary, keep_from, shorten_to } = compaction;
        let Some(kept) = self.entries.get(*keep_from..).filter(|kept| !kept.is_empty()) else {
            return self.clone();
        };
        let summary = (*keep_from > 0).then(|| {
            Entry::Note(Fact {
                name: "summary".to_owned(),
                text: format!("{SUMMARY_LEAD}{summary}"),
            })
        });
        let asked = self.asked_before(*keep_from).map(|input| Entry::User(input.clone()));
        let mut entries: Vec<_> =
            summary.into_iter().chain(asked).chain(kept.iter().cloned()).collect();
        let last_step = entries
            .iter()
            .rposition(|entry| matches!(entry, Entry::Step(_) | Entry::Unfinished(_)))
            .unwrap_or(0);
        // A message that has no answer yet is never cut: it goes whole, or fails.
        for (entry, limit) in entries[..=last_step].iter_mut().zip(shorten_to.iter().cycle()) {
            match entry {
                Entry::Step(step) => Arc::make_mut(step).shorten(*limit),
                Entry::User(input) => *input = Arc::new(shortened_input(input, *limit)),
                _ => {}
            }
        }
        let mut compacted = Self {
            entries,
            measured: None,
            prompt: self.prompt.clone(),
            seen_earlier: self.seen_files(),
        };
        compacted.rebase(false);
        compacted
    }
}

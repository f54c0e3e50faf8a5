//! How the older part of a conversation gives way to a summary.

use std::sync::Arc;

use serde_json::Value;

use super::size::{BYTES_PER_TOKEN, input_tokens};
use super::{Breakdown, CallProgress, Conversation, Entry, Step};
use crate::event::{Compacted, Fact};
use crate::{Attachment, Input, Part, words};

/// How many of the newest messages a compaction leaves as they are, if they fit.
const KEPT_MESSAGES: usize = 4;
/// How much of a tool's result or of an attachment the summariser is shown.
const SUMMARISED_CHARS: usize = 1500;
/// A result is never shortened below this many characters, nor a message below the next.
const SHORTEST_RESULT: usize = 400;
const SHORTEST_MESSAGE: usize = 4000;
/// Leaving out fewer bytes than this would save less than the remark about it costs.
const WORTH_OMITTING: usize = 100;

const SUMMARY_FACT: &str = "summary";
const KEPT_FACT: &str = "kept";
const SUMMARY_LEAD: &str = "[Previous conversation summary]: ";

/// The start and the end of a long text.
fn shortened(text: &str, limit: usize) -> String {
    let head = words::head(text, limit / 2);
    let tail = words::tail(text, limit / 2);
    let omitted = text.len().saturating_sub(head.len() + tail.len());
    if omitted < WORTH_OMITTING {
        return text.to_owned();
    }
    format!(
        "{head}\n[... {omitted} bytes were left out to save context. Ask for a smaller part to see them ...]\n{tail}"
    )
}

fn shortened_input(input: &Input, limit: usize) -> Input {
    let mut short = input.clone();
    short.text = shortened(&input.text, limit.max(SHORTEST_MESSAGE));
    for attachment in &mut short.attachments {
        if let Attachment::Text { content, .. } | Attachment::Shell { output: content, .. } =
            attachment
        {
            *content = shortened(content, limit).into();
        }
    }
    short
}

impl Step {
    /// Shortens its results and the arguments of its calls. Reasoning stays, as it may be signed.
    fn shorten(&mut self, limit: usize) {
        for progress in &mut self.progress {
            if let CallProgress::Done { content, .. } = progress {
                *content = shortened(content, limit);
            }
        }
        for part in &mut self.parts {
            let Part::Call(call) = part else { continue };
            for value in call.arguments.values_mut() {
                if let Value::String(text) = value {
                    *text = shortened(text, limit);
                }
            }
        }
    }
}

impl Entry {
    /// The entry as the summariser reads it, with up to `limit` characters of each long text.
    fn retold(&self, limit: usize) -> String {
        match self {
            Self::User(input) => {
                format!("User: {}", shortened_input(input, limit).for_model())
            }
            // The next compaction keeps that again, as it is.
            Self::Note(note) if note.name == KEPT_FACT => String::new(),
            Self::Note(note) => note.text.clone(),
            Self::Step(step) | Self::Unfinished(step) => {
                let said = shortened(&step.text(), 4 * limit);
                let mut text = format!("Assistant: {said}");
                for (call, _, result) in step.results() {
                    let arguments = serde_json::json!(call.arguments).to_string();
                    let arguments = shortened(&arguments, SHORTEST_RESULT.max(limit / 4));
                    let result = shortened(&result, limit);
                    text += &format!("\nCalled {} {arguments}\nResult: {result}", call.name);
                }
                text
            }
        }
    }

    /// The entry's line in an outline. Of the notes, only an earlier summary has one.
    fn outlined(&self) -> Option<String> {
        match self {
            Self::User(input) => {
                Some(format!("- The user asked: {}", words::excerpt(input.shown(), 300)))
            }
            Self::Note(note) if note.name == SUMMARY_FACT => {
                Some(note.text.trim_start_matches(SUMMARY_LEAD).to_owned())
            }
            Self::Note(_) => None,
            Self::Step(step) | Self::Unfinished(step) => {
                let mut line = format!("- You: {}", words::excerpt(&step.text(), 200));
                for (call, _) in step.calls() {
                    line += &format!(" [{} {}]", call.name, call.subject());
                }
                Some(line)
            }
        }
    }
}

impl Conversation {
    /// Where to cut so that about `room` tokens stay, between whole steps. `None` if no cut would
    /// change anything. The newest step stays whole if the request is then within `limit`. The summary
    /// is for the caller to fill in.
    pub fn plan_compaction(&self, room: u64, limit: u64) -> Option<Compacted> {
        let first_reply = self.entries.iter().position(Entry::is_reply)?;
        let cut = self.earliest_cut(first_reply, room)?;
        // A cut at or before the first reply would summarise nothing that the model has said.
        let summarises = cut > first_reply;

        let Breakdown { system, tools, .. } = self.breakdown();
        let summary = if summarises { room / 2 } else { 0 };
        let allowed = limit.saturating_sub(system + tools + summary).max(room);
        let question = self.open_question(cut).map_or(0, |input| input_tokens(input));
        let mut shorten_to = None;
        if self.size_from(cut) + question > allowed {
            let bytes = room.max(allowed / 2) * BYTES_PER_TOKEN;
            let shares = self.steps().next_back().map_or(1, |step| step.progress.len() + 1);
            shorten_to = Some((bytes as usize / shares).max(SHORTEST_RESULT));
        }

        if !summarises && shorten_to.is_none() {
            return None;
        }
        let keep_from = if summarises { cut } else { 0 };
        Some(Compacted { keep_from, shorten_to, ..Compacted::default() })
    }

    /// The earliest of the last few messages from which the rest fits in `room`, or else the last.
    fn earliest_cut(&self, first_reply: usize, room: u64) -> Option<usize> {
        let is_message = |index: &usize| !matches!(self.entries[*index], Entry::Note(_));
        let mut newest_first = (0..self.entries.len()).rev().filter(is_message).take(KEPT_MESSAGES);
        let mut cut = newest_first.next()?;
        for index in newest_first {
            if index > first_reply && self.size_from(index) <= room {
                cut = index;
            }
        }
        Some(cut)
    }

    fn size_from(&self, index: usize) -> u64 {
        Breakdown::of(&self.entries[index..]).total()
    }

    /// The user's message that the entries from `index` on are still answering, if it lies before them.
    pub fn open_question(&self, index: usize) -> Option<&Arc<Input>> {
        if matches!(self.entries[index], Entry::User(_)) {
            return None;
        }
        self.entries[..index].iter().rev().find_map(|entry| match entry {
            Entry::User(input) => Some(input),
            _ => None,
        })
    }

    /// The entries before `end` as text, one piece each. A result has only its start and its end,
    /// unless there is `room` for more of it, in characters.
    pub fn retell(&self, end: usize, room: usize) -> Vec<String> {
        self.entries
            .iter()
            .take(end)
            .map(|entry| entry.retold(room.max(SUMMARISED_CHARS)))
            .collect()
    }

    /// A summary that needs no model: the earlier summary, and the start of each message before `end`.
    pub fn outline(&self, end: usize, limit: usize) -> String {
        let lines: Vec<_> = self.entries.iter().take(end).filter_map(Entry::outlined).collect();
        shortened(&lines.join("\n"), limit)
    }

    /// The conversation as it is after a compaction.
    pub fn compacted(&self, compaction: &Compacted) -> Self {
        let keep_from = compaction.keep_from;
        if keep_from >= self.entries.len() {
            return self.clone();
        }
        let mut entries = Vec::new();
        if keep_from > 0 {
            let text = format!("{SUMMARY_LEAD}{}", compaction.summary);
            entries.push(Entry::Note(Fact { name: SUMMARY_FACT.to_owned(), text }));
        }
        if !compaction.kept.is_empty() {
            entries.push(Entry::Note(Fact {
                name: KEPT_FACT.to_owned(),
                text: compaction.kept.text(),
            }));
        }
        if let Some(question) = self.open_question(keep_from) {
            entries.push(Entry::User(question.clone()));
        }
        entries.extend_from_slice(&self.entries[keep_from..]);

        if let Some(limit) = compaction.shorten_to {
            // A message that has no answer yet is never cut: it goes whole, or fails.
            let last_reply = entries.iter().rposition(Entry::is_reply).unwrap_or(0);
            for entry in &mut entries[..=last_reply] {
                match entry {
                    Entry::Step(step) => Arc::make_mut(step).shorten(limit),
                    Entry::User(input) => *input = Arc::new(shortened_input(input, limit)),
                    Entry::Note(_) | Entry::Unfinished(_) => {}
                }
            }
        }
        let mut compacted = Self {
            entries,
            measured: None,
            prompt: self.prompt.clone(),
            seen_earlier: self.seen_files(),
            size: Breakdown::default(),
            kept: if keep_from > 0 { Arc::new(compaction.kept.clone()) } else { self.kept.clone() },
            is_cut: true,
            loaded_tools: self.loaded_tools.clone(),
        };
        compacted.recount();
        compacted.mark_rebased();
        compacted
    }
}

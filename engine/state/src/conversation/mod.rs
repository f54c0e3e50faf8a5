//! The model's memory, and the one place where it becomes the messages of a request.

mod compaction;
mod items;
mod kept;
mod size;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::items::{Droppable, Item, Source, SourceKind};
pub use self::kept::Kept;
pub use self::size::Breakdown;
pub(crate) use self::size::tokens;
use crate::event::{Fact, FileVersion, Outcome, Prompt, ToolResult};
use crate::{Call, CallId, Image, Input, Part};

/// Stands where a turn has no reply: strict providers want user and assistant to alternate.
const NO_REPLY: &str = "(This turn ended without a reply.)";

/// What one agent's requests carry. Between compactions and undos it only grows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    prompt: Option<Arc<Prompt>>,
    /// The hash of each file as the model last saw it, in the entries that were compacted away.
    seen_earlier: Arc<BTreeMap<String, String>>,
    entries: Vec<Entry>,
    /// The provider's last count of its tokens, and what the estimate was then.
    measured: Option<Measurement>,
    /// The estimated size of the prompt and the entries. Every change keeps it true.
    size: Breakdown,
    /// What the last compaction kept beside its summary.
    kept: Arc<Kept>,
    /// Whether anything has been compacted away or dropped.
    is_cut: bool,
    /// The tools that the model has asked for, the latest last.
    loaded_tools: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Measurement {
    counted: u64,
    estimated: u64,
}

/// One item of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// A message from the user, or a sub-agent's task.
    User(Arc<Input>),
    /// A note from the engine, such as a new date or a summary.
    Note(Fact),
    /// A whole reply.
    Step(Arc<Step>),
    /// The end of a turn that the model did not finish, with what it had said by then.
    Unfinished(Arc<Step>),
}

/// One reply of the model, with the results of the calls in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    /// The model that wrote it. Opaque data means nothing to any other.
    pub model: String,
    /// Its text, reasoning and calls, in order.
    pub parts: Vec<Part>,
    /// Whether what comes before it has changed since it was written, which voids some signatures.
    pub rebased: bool,
    /// One for each call, in order.
    progress: Vec<CallProgress>,
}

/// How far a call has come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallProgress {
    /// It has certainly not run.
    Waiting,
    /// It has begun, and has no result yet.
    Started {
        /// The path, command or query.
        target: String,
    },
    /// It has its result.
    Done {
        /// How it ended.
        outcome: Outcome,
        /// What the model reads.
        content: String,
        /// The versions of files that the call has read or made.
        seen: Vec<FileVersion>,
        /// What the model sees.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        images: Vec<Image>,
    },
}

/// Messages alternate, starting with the user's.
#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    /// The user's side.
    User(UserMessage),
    /// The model's side, which holds the results of its calls too.
    Assistant(Arc<Step>),
}

/// Neighbouring messages and notes, joined into one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct UserMessage {
    /// The user's words and attachments, with any notes from the engine.
    pub text: String,
    /// `None` when the message holds only notes.
    pub input: Option<Arc<Input>>,
}

impl Entry {
    /// Whether the model said it, in whole or in part.
    fn is_reply(&self) -> bool {
        matches!(self, Self::Step(_) | Self::Unfinished(_))
    }
}

impl Step {
    /// A reply none of whose calls has begun.
    pub fn new(model: String, parts: Vec<Part>) -> Self {
        let progress =
            parts.iter().filter_map(Part::as_call).map(|_| CallProgress::Waiting).collect();
        Self { model, parts, progress, rebased: false }
    }

    /// The answer, without reasoning or calls.
    pub fn text(&self) -> String {
        self.parts.iter().filter_map(Part::as_text).collect()
    }

    /// Whether it only stands in for a reply that never came.
    pub fn is_filler(&self) -> bool {
        self.text() == NO_REPLY
    }

    /// Each call with how far it has come.
    pub fn calls(&self) -> impl Iterator<Item = (&Call, &CallProgress)> {
        self.parts.iter().filter_map(Part::as_call).zip(&self.progress)
    }

    /// The pictures in the result of one of its calls.
    pub fn images_of(&self, call: &Call) -> &[Image] {
        match self.calls().find(|(own, _)| own.id == call.id) {
            Some((_, CallProgress::Done { images, .. })) => images,
            _ => &[],
        }
    }

    /// Every call with its outcome and the text of its result, which is never blank.
    pub fn results(&self) -> impl Iterator<Item = (&Call, Outcome, Cow<'_, str>)> {
        self.calls().map(|(call, progress)| {
            let missing = match progress {
                CallProgress::Done { outcome, content, .. } => {
                    let content = if content.trim().is_empty() { "(no output)" } else { content };
                    return (call, *outcome, content.into());
                }
                CallProgress::Waiting => ToolResult::not_run(),
                CallProgress::Started { .. } => ToolResult::interrupted(),
            };
            (call, missing.outcome, missing.content.into())
        })
    }
}

impl Conversation {
    /// How its requests begin. It is `None` before the first.
    pub fn prompt(&self) -> Option<&Arc<Prompt>> {
        self.prompt.as_ref()
    }

    /// Every fact that the model has been told, oldest first. Of two with one name, the later holds.
    pub fn facts(&self) -> impl DoubleEndedIterator<Item = &Fact> {
        let frozen = self.prompt.iter().flat_map(|prompt| &prompt.facts);
        let notes = self.entries.iter().filter_map(|entry| match entry {
            Entry::Note(fact) => Some(fact),
            _ => None,
        });
        frozen.chain(notes)
    }

    /// What the model was last told about a fact.
    pub fn fact(&self, name: &str) -> Option<&str> {
        self.facts().rfind(|fact| fact.name == name).map(|fact| fact.text.as_str())
    }

    /// The hash of each file as the model last saw it.
    pub fn seen_files(&self) -> Arc<BTreeMap<String, String>> {
        let mut files = (*self.seen_earlier).clone();
        for (_, progress) in self.steps().flat_map(|step| step.calls()) {
            let CallProgress::Done { seen, .. } = progress else { continue };
            for version in seen.iter().filter(|version| !version.unread) {
                match &version.hash {
                    Some(hash) => files.insert(version.path.clone(), hash.clone()),
                    None => files.remove(&version.path),
                };
            }
        }
        Arc::new(files)
    }

    /// Its items, oldest first.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The conversation as it was when it had this many entries.
    pub(crate) fn truncated(&self, length: usize) -> Self {
        let mut truncated = self.clone();
        truncated.entries.truncate(length);
        truncated.recount();
        truncated
    }

    /// Whether the model no longer has all that was said.
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    /// What the last compaction kept beside its summary.
    pub fn kept(&self) -> &Kept {
        &self.kept
    }

    /// The tools that the model has asked for, the latest last.
    pub fn loaded_tools(&self) -> &[String] {
        &self.loaded_tools
    }

    pub(crate) fn load_tools(&mut self, names: &[String]) {
        self.loaded_tools.retain(|name| !names.contains(name));
        self.loaded_tools.extend(names.iter().rev().cloned());
    }

    fn push(&mut self, entry: Entry) {
        self.size.add(&entry);
        self.entries.push(entry);
    }

    /// How many items it has.
    pub fn entry_count(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn has_call(&self, id: &CallId) -> bool {
        self.steps().any(|step| step.calls().any(|(call, _)| call.id == *id))
    }

    /// Its whole replies, oldest first.
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = &Arc<Step>> {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::Step(step) => Some(step),
            _ => None,
        })
    }

    /// The history that a request carries.
    pub fn messages(&self) -> Vec<Message> {
        let mut messages = Vec::with_capacity(self.entries.len());
        for entry in &self.entries {
            let (text, input) = match entry {
                Entry::Step(step) | Entry::Unfinished(step) => {
                    messages.push(Message::Assistant(step.clone()));
                    continue;
                }
                Entry::User(input) => (input.for_model(), Some(input.clone())),
                Entry::Note(note) => {
                    (format!("<system-note>\n{}\n</system-note>", note.text), None)
                }
            };
            match messages.last_mut() {
                Some(Message::User(user)) => {
                    user.text = format!("{}\n\n{text}", user.text);
                    user.input = input.or(user.input.take());
                }
                _ => messages.push(Message::User(UserMessage { text, input })),
            }
        }
        messages
    }

    pub(crate) fn freeze(&mut self, prompt: &Prompt) {
        self.prompt = Some(Arc::new(prompt.clone()));
        self.recount();
        self.mark_rebased();
    }

    /// Marks every step as standing on a beginning that has changed.
    fn mark_rebased(&mut self) {
        for step in self.steps_mut() {
            step.rebased = true;
        }
    }

    /// Makes sure that no model gets the opaque data of the steps so far back.
    pub(crate) fn drop_opaque_data(&mut self) {
        for step in self.steps_mut() {
            step.rebased = true;
            step.model.clear();
        }
    }

    fn steps_mut(&mut self) -> impl Iterator<Item = &mut Step> {
        self.entries.iter_mut().filter_map(|entry| match entry {
            Entry::Step(step) => Some(Arc::make_mut(step)),
            _ => None,
        })
    }

    pub(crate) fn tell(&mut self, fact: &Fact) {
        self.push(Entry::Note(fact.clone()));
    }

    pub(crate) fn push_user(&mut self, input: Arc<Input>) {
        self.push(Entry::User(input));
    }

    /// A step with neither words nor calls is left out: providers reject a blank message.
    pub(crate) fn push_step(&mut self, step: Step) {
        if !step.progress.is_empty() || !step.text().trim().is_empty() {
            self.push(Entry::Step(Arc::new(step)));
        }
    }

    pub(crate) fn advance_call(&mut self, id: &CallId, progress: CallProgress) {
        let latest = self.entries.iter_mut().rev().find_map(|entry| match entry {
            Entry::Step(step) => Some(step),
            _ => None,
        });
        let Some(step) = latest else { return };
        let index = step.calls().position(|(call, _)| call.id == *id);
        if let Some(index) = index {
            self.size.results -= step.result_tokens();
            Arc::make_mut(step).progress[index] = progress;
            self.size.results += step.result_tokens();
        }
    }

    /// Makes sure that the turn ends on a reply, using `partial` if the model had begun one.
    pub(crate) fn end_turn(&mut self, partial: &str) {
        let blank = partial.trim().is_empty();
        let has_answered =
            matches!(self.entries.last(), Some(Entry::Step(step)) if step.progress.is_empty());
        if blank && has_answered {
            return;
        }
        let text = if blank { NO_REPLY } else { partial };
        let step = Step::new(String::new(), vec![Part::text(text)]);
        self.push(Entry::Unfinished(Arc::new(step)));
    }

    /// Takes back the ending of an unfinished turn, so that a retry goes on from its last step.
    pub(crate) fn reopen_turn(&mut self) -> bool {
        let ending = self.entries.pop_if(|entry| matches!(entry, Entry::Unfinished(_)));
        self.recount();
        ending.is_some()
    }

    /// Takes back the latest message, if the model never answered it.
    pub(crate) fn withdraw_user(&mut self) -> bool {
        match self.entries.iter().rposition(|entry| !matches!(entry, Entry::Note(_))) {
            Some(last) if matches!(self.entries[last], Entry::User(_)) => {
                self.entries.remove(last);
                self.recount();
                true
            }
            _ => false,
        }
    }
}

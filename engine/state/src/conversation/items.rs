//! A conversation as the items that take up room in it, and the dropping of one.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::size::{IMAGE_TOKENS, part_tokens, tokens};
use super::{CallProgress, Conversation, Entry, Step};
use crate::words::excerpt;
use crate::{Attachment, CallId, Input, Part};

/// Stands where an item was dropped.
const DROPPED: &str = "[The user has dropped this from the context, to save room.]";
/// Dropping anything smaller would save next to nothing.
const SMALLEST_DROPPED: u64 = 40;
const NAME_CHARS: usize = 60;

/// What a part of a request is.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Source {
    /// Its kind.
    pub kind: SourceKind,
    /// The tool, for a call or its result.
    pub tool: String,
    /// The call's target, the attachment's or the note's name, or the start of a message.
    pub name: String,
}

/// The kinds of thing that a request carries, or that money is spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SourceKind {
    /// The system prompt.
    System,
    /// The descriptions of the tools.
    Tools,
    /// The user's words.
    Message,
    /// What was attached to them.
    Attachment,
    /// A note from the engine, such as a summary.
    Note,
    /// The model's earlier words and reasoning.
    Reply,
    /// The arguments of a call.
    Arguments,
    /// The result of a call.
    Result,
    /// What the model wrote, as it was writing it. No request carries this.
    Output,
    /// What an imported session had cost. No request carries this.
    Imported,
    /// What requests carried from before the first event at hand.
    Unknown,
}

/// One part of a request.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    /// What it is.
    pub source: Source,
    /// The call that it belongs to.
    pub call: Option<CallId>,
    /// Its estimated size.
    pub tokens: u64,
    /// What the model reads of it.
    pub text: String,
}

/// An item that can be dropped. A call counts as one, with its arguments and its result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Droppable {
    /// Its entry in the conversation.
    pub entry: usize,
    /// Its place among that entry's calls or attachments.
    pub index: usize,
    /// What it is.
    pub source: Source,
    /// Its estimated size.
    pub tokens: u64,
}

impl Source {
    /// Something that belongs to no tool.
    pub fn new(kind: SourceKind, name: &str) -> Self {
        Self { kind, tool: String::new(), name: excerpt(name, NAME_CHARS) }
    }
}

impl Item {
    /// Whether it is only the note that stands for something that was dropped.
    pub fn is_dropped(&self) -> bool {
        self.text == DROPPED
    }

    fn new(kind: SourceKind, name: &str, text: &str) -> Self {
        let (source, tokens) = (Source::new(kind, name), tokens(text.len()));
        Self { source, call: None, tokens, text: text.to_owned() }
    }
}

fn input_items(input: &Input) -> Vec<Item> {
    let mut items = vec![Item::new(SourceKind::Message, input.shown(), &input.text)];
    for attachment in &input.attachments {
        let item = Item::new(SourceKind::Attachment, attachment.name(), attachment.text());
        let is_image = matches!(attachment, Attachment::Image { .. });
        items.push(if is_image { Item { tokens: IMAGE_TOKENS, ..item } } else { item });
    }
    items
}

impl Step {
    fn items(&self) -> Vec<Item> {
        let mut items = Vec::new();
        let mut results = Vec::new();
        let mut contents = self.results();
        for part in &self.parts {
            match part {
                Part::Text { text, .. } | Part::Reasoning { text, .. } => {
                    items.push(Item::new(SourceKind::Reply, "", text));
                }
                Part::Call(call) => {
                    let item = |kind, text: &str| {
                        let mut item = Item::new(kind, &call.subject(), text);
                        item.source.tool.clone_from(&call.name);
                        item.call = Some(call.id.clone());
                        item
                    };
                    let arguments = item(SourceKind::Arguments, &call.arguments_in_words());
                    items.push(Item { tokens: part_tokens(part), ..arguments });
                    let content = contents.next().map_or(Cow::Borrowed(""), |(.., text)| text);
                    let mut result = item(SourceKind::Result, &content);
                    result.tokens += self.images_of(call).len() as u64 * IMAGE_TOKENS;
                    results.push(result);
                }
            }
        }
        items.append(&mut results);
        items
    }

    /// The call keeps a result, and its short arguments.
    fn drop_call(&mut self, index: usize) {
        if let Some(CallProgress::Done { content, images, .. }) = self.progress.get_mut(index)
            && (content.len() > DROPPED.len() || !images.is_empty())
        {
            images.clear();
            DROPPED.clone_into(content);
        }
        let mut calls = self.parts.iter_mut().filter_map(|part| match part {
            Part::Call(call) => Some(call),
            _ => None,
        });
        for value in calls.nth(index).into_iter().flat_map(|call| call.arguments.values_mut()) {
            if tokens(value.to_string().len()) >= SMALLEST_DROPPED {
                *value = DROPPED.into();
            }
        }
    }
}

impl Entry {
    /// Its parts, in the order in which the model reads them.
    pub fn items(&self) -> Vec<Item> {
        match self {
            Self::User(input) => input_items(input),
            Self::Note(note) => vec![Item::new(SourceKind::Note, &note.name, &note.text)],
            Self::Step(step) | Self::Unfinished(step) => step.items(),
        }
    }
}

impl Conversation {
    /// What every request begins with: the tools, and then the system prompt.
    pub fn prompt_items(&self) -> Vec<Item> {
        let Some(prompt) = &self.prompt else { return Vec::new() };
        let tools = serde_json::to_string(&prompt.tools).unwrap_or_default();
        vec![
            Item::new(SourceKind::Tools, "", &tools),
            Item::new(SourceKind::System, "", &prompt.system()),
        ]
    }

    /// The messages, attachments and calls that are worth dropping, the largest first.
    pub fn droppable(&self) -> Vec<Droppable> {
        let mut found = Vec::new();
        for (entry, content) in self.entries.iter().enumerate() {
            let items = content.items();
            let of_kind = |kind| items.iter().filter(move |item| item.source.kind == kind);
            let mut arguments = of_kind(SourceKind::Arguments);
            for kind in [SourceKind::Message, SourceKind::Attachment, SourceKind::Result] {
                for (index, item) in of_kind(kind).enumerate() {
                    let tokens = item.tokens + arguments.next().map_or(0, |it| it.tokens);
                    if tokens >= SMALLEST_DROPPED {
                        found.push(Droppable { entry, index, source: item.source.clone(), tokens });
                    }
                }
            }
        }
        found.sort_by_cached_key(|item| Reverse(item.tokens));
        found
    }

    /// Puts a short note in the place of each item.
    pub(crate) fn drop_items(&mut self, items: &[Droppable]) {
        for item in items {
            match self.entries.get_mut(item.entry) {
                Some(Entry::Step(step)) => Arc::make_mut(step).drop_call(item.index),
                Some(Entry::User(input)) if item.source.kind == SourceKind::Message => {
                    DROPPED.clone_into(&mut Arc::make_mut(input).text);
                }
                Some(Entry::User(input)) => {
                    if let Some(attached) = Arc::make_mut(input).attachments.get_mut(item.index) {
                        let name = attached.name().to_owned();
                        *attached = Attachment::Text { name, content: DROPPED.into() };
                    }
                }
                _ => {}
            }
        }
        self.is_cut = true;
        self.mark_rebased();
        self.recount();
    }
}

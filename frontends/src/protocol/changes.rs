//! How one state differs from the next, as edits to its JSON that take no knowledge of it to apply.
//!
//! Whatever two snapshots share is passed over, and never turned into JSON.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use praisonai_state::ui::{Block, Body, Run};
use praisonai_state::{Text, UIStateModel};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::view::notice_text;
use crate::wire::tree;

/// One edit. Its `path` has a key for each object on the way, and an index for each list.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(tag = "op", rename_all = "snake_case")]
pub(super) enum Change {
    /// Gives a key or an item this value.
    Set { path: Vec<Value>, value: Value },
    /// Puts an item into a list, at the index.
    Insert { path: Vec<Value>, value: Value },
    /// Takes out a key or an item.
    Remove { path: Vec<Value> },
    /// Adds to the end of a text.
    Append { path: Vec<Value>, text: String },
}

/// A block in which a report also has its words, as in an event.
pub(super) fn worded(block: &Block) -> Block {
    let mut block = block.clone();
    if let Body::Notice(notice) = &mut block.body {
        notice.text = notice_text(notice).into_owned();
    }
    block
}

/// The state as a client gets it.
pub(super) fn with_words(ui: &UIStateModel) -> UIStateModel {
    let mut ui = ui.clone();
    for block in &mut ui.transcript.blocks {
        *block = Arc::new(worded(block));
    }
    ui
}

pub(super) fn between(old: &UIStateModel, new: &UIStateModel) -> Vec<Change> {
    let mut differ = Differ::default();
    differ.trees(&small_parts(old), &small_parts(new));
    differ.under("transcript", |differ| {
        let [old, new] = [old, new].map(|ui| Vec::from_iter(&ui.transcript.blocks));
        differ.list(
            "blocks",
            [&old, &new],
            |a, b| a.id == b.id,
            |block| tree(&worded(block)),
            |differ, a, b| differ.block(a, b),
        );
    });
    let [old_runs, new_runs] = [old, new].map(|ui| Vec::from_iter(&ui.running));
    differ.list(
        "running",
        [&old_runs, &new_runs],
        |a, b| a.id == b.id,
        tree,
        |differ, a, b| differ.run(a, b),
    );
    let [old_files, new_files] = [old, new].map(|ui| Vec::from_iter(&ui.attachments));
    differ.list("attachments", [&old_files, &new_files], |a, b| a == b, tree, |_, _, _| {});
    differ.shared("last_messages", &old.last_messages, &new.last_messages);
    differ.shared("queue", &old.queue, &new.queue);
    differ.shared("finished", &old.finished, &new.finished);
    differ.shared("ended_tasks", &old.ended_tasks, &new.ended_tasks);
    differ.shared("approvals", &old.approvals, &new.approvals);
    differ.changes
}

/// The state without the lists that can be large.
fn small_parts(ui: &UIStateModel) -> Value {
    let mut ui = UIStateModel {
        last_messages: VecDeque::new(),
        attachments: Vec::new(),
        queue: Vec::new(),
        running: Vec::new(),
        finished: VecDeque::new(),
        ended_tasks: VecDeque::new(),
        approvals: Vec::new(),
        ..ui.clone()
    };
    ui.transcript.blocks.clear();
    tree(&ui)
}

#[derive(Default)]
struct Differ {
    /// Where it is in the state.
    path: Vec<Value>,
    changes: Vec<Change>,
}

impl Differ {
    fn under(&mut self, step: impl Into<Value>, compare: impl FnOnce(&mut Self)) {
        self.path.push(step.into());
        compare(self);
        self.path.pop();
    }

    fn path_to(&self, step: impl Into<Value>) -> Vec<Value> {
        self.path.iter().cloned().chain([step.into()]).collect()
    }

    fn trees(&mut self, old: &Value, new: &Value) {
        match (old, new) {
            _ if old == new => {}
            (Value::Object(old), Value::Object(new)) => {
                for key in old.keys().filter(|key| !new.contains_key(*key)) {
                    self.changes.push(Change::Remove { path: self.path_to(key.as_str()) });
                }
                for (key, value) in new {
                    match old.get(key) {
                        Some(before) => {
                            self.under(key.as_str(), |differ| differ.trees(before, value));
                        }
                        None => self.changes.push(Change::Set {
                            path: self.path_to(key.as_str()),
                            value: value.clone(),
                        }),
                    }
                }
            }
            _ => self.changes.push(Change::Set { path: self.path.clone(), value: new.clone() }),
        }
    }

    fn text(&mut self, key: &str, old: &Text, new: &Text) {
        let path = self.path_to(key);
        match new.added_to(old) {
            Some(text) if text.is_empty() => {}
            Some(text) => self.changes.push(Change::Append { path, text }),
            None => self.changes.push(Change::Set { path, value: new.to_string().into() }),
        }
    }

    /// `is_same` tells whether two items are one thing, which `compare` then looks into.
    fn list<T>(
        &mut self,
        key: &str,
        [mut old, new]: [&[&T]; 2],
        is_same: fn(&T, &T) -> bool,
        whole: fn(&T) -> Value,
        compare: fn(&mut Self, &T, &T),
    ) {
        self.under(key, |differ| {
            for (index, item) in new.iter().enumerate() {
                let Some(gone) = old.iter().position(|before| is_same(before, item)) else {
                    differ
                        .changes
                        .push(Change::Insert { path: differ.path_to(index), value: whole(item) });
                    continue;
                };
                differ.remove(index, gone);
                differ.under(index, |differ| compare(differ, old[gone], item));
                old = &old[gone + 1..];
            }
            differ.remove(new.len(), old.len());
        });
    }

    fn remove(&mut self, index: usize, count: usize) {
        for _ in 0..count {
            self.changes.push(Change::Remove { path: self.path_to(index) });
        }
    }

    /// A list whose items are replaced, and never changed.
    fn shared<'a, T: Serialize + 'a, L>(&mut self, key: &str, old: &'a L, new: &'a L)
    where
        &'a L: IntoIterator<Item = &'a Arc<T>>,
    {
        let [old, new] = [old, new].map(Vec::from_iter);
        self.list(key, [&old, &new], Arc::ptr_eq, tree, |_, _, _| {});
    }

    fn block(&mut self, old: &Arc<Block>, new: &Arc<Block>) {
        if Arc::ptr_eq(old, new) {
            return;
        }
        let [mut old, mut new] = [old, new].map(|block| worded(block));
        let key = if matches!(new.body, Body::Answer(_)) { "answer" } else { "reasoning" };
        if let (Body::Answer(before), Body::Answer(after))
        | (Body::Reasoning(before), Body::Reasoning(after)) = (&mut old.body, &mut new.body)
        {
            self.under("body", |differ| differ.text(key, &mem::take(before), &mem::take(after)));
        }
        self.trees(&tree(&old), &tree(&new));
    }

    fn run(&mut self, old: &Run, new: &Run) {
        let (mut old, mut new) = (old.clone(), new.clone());
        self.text("answer", &mem::take(&mut old.answer), &mem::take(&mut new.answer));
        self.text("draft", &mem::take(&mut old.draft), &mem::take(&mut new.draft));
        if Arc::ptr_eq(&old.input, &new.input) && old.added_attachments == new.added_attachments {
            for run in [&mut old, &mut new] {
                run.input = Arc::default();
                run.added_attachments.clear();
            }
        }
        self.trees(&tree(&old), &tree(&new));
    }
}

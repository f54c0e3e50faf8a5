//! The turns that can be undone, and the undos that can be redone.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::event::{Checkpoint, FileChange, FilesChanged, Scope, Tree, Version};
use crate::ui::{Block, ChatMessage};
use crate::{Conversation, RunId};

/// How far back undo and redo reach.
pub(crate) const KEPT_TURNS: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    /// Oldest first.
    pub(crate) turns: Vec<Turn>,
    pub(crate) undone: Vec<Undone>,
    /// What `/diff` compares with.
    pub baseline: Option<Tree>,
    /// Each call whose changes are not recorded yet, by its run.
    pub open: Vec<(RunId, Checkpoint)>,
    /// What an undo or a redo has yet to write.
    pub restoring: Option<Vec<FileChange>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub run: RunId,
    /// Counts from 1.
    pub number: u64,
    /// The event that began it.
    pub(crate) began: u64,
    pub label: String,
    /// `None` once undone.
    pub files: Option<TurnFiles>,
    /// `None` once undone or cleared.
    pub(crate) chat: Option<ChatMark>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TurnFiles {
    pub calls: Vec<Arc<FilesChanged>>,
    pub ran_commands: bool,
}

/// Where the conversation stood when a turn began.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ChatMark {
    pub(crate) entries: usize,
    /// The conversation that `entries` counts in, if it has been compacted since.
    pub(crate) uncompacted: Option<Arc<Conversation>>,
    pub(crate) block: u64,
    pub(crate) message_count: u64,
    pub(crate) turn_count: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Undone {
    /// As they were before.
    pub turns: Vec<Turn>,
    /// What the undo did to files.
    pub changes: Vec<FileChange>,
    /// `None` if it left the conversation alone, or that has gone on since.
    pub(crate) chat: Option<Chat>,
    /// Whether the conversation has gone on since.
    pub overtaken: bool,
}

/// What an undo took out of the conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Chat {
    pub(crate) conversation: Arc<Conversation>,
    pub(crate) blocks: Vec<Arc<Block>>,
    pub(crate) messages: Vec<Arc<ChatMessage>>,
    pub(crate) message_count: u64,
    pub(crate) turn_count: u64,
}

impl Turn {
    pub(crate) fn has(&self, scope: Scope) -> bool {
        (scope.files && self.files.is_some()) || (scope.chat && self.chat.is_some())
    }

    pub fn has_chat(&self) -> bool {
        self.chat.is_some()
    }

    pub fn changes(&self) -> impl DoubleEndedIterator<Item = &FileChange> {
        self.files.iter().flat_map(|files| &files.calls).flat_map(|call| &call.changes)
    }
}

impl Undone {
    pub fn has_chat(&self) -> bool {
        self.chat.is_some()
    }
}

impl Timeline {
    /// The turns that have something in `scope` left to undo, oldest first.
    pub fn undoable(&self, scope: Scope) -> Vec<&Turn> {
        self.turns.iter().filter(|turn| turn.has(scope)).collect()
    }

    pub fn redoable(&self) -> Option<&Undone> {
        self.undone.last()
    }

    /// Whether it holds whole conversations for redo, which makes it too large to be worth saving.
    pub fn is_heavy(&self) -> bool {
        self.undone.iter().filter(|undone| undone.has_chat()).count() > 2
    }

    /// Every tree and every file content that it may still need.
    pub fn needs(&self) -> (Vec<String>, Vec<String>) {
        let (mut trees, mut versions) = (Vec::from_iter(&self.baseline), Vec::new());
        for (_, checkpoint) in &self.open {
            match checkpoint {
                Checkpoint::Tree(tree) => trees.push(tree),
                Checkpoint::Paths(paths) => {
                    versions.extend(paths.iter().map(|(_, version)| version));
                }
            }
        }
        let turns = self.turns.iter().chain(self.undone.iter().flat_map(|undone| &undone.turns));
        let loose = self
            .undone
            .iter()
            .flat_map(|undone| &undone.changes)
            .chain(self.restoring.iter().flatten());
        versions.extend(
            turns
                .flat_map(Turn::changes)
                .chain(loose)
                .flat_map(|change| [&change.before, &change.after]),
        );
        let hash = |version: &Version| {
            if let Version::File { hash, .. } = version { Some(hash.to_string()) } else { None }
        };
        (
            trees.into_iter().map(|tree| tree.hash.clone()).collect(),
            versions.into_iter().filter_map(hash).collect(),
        )
    }
}

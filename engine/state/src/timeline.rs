//! The turns that can be undone, and the undos that can be redone.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::event::{
    Baseline, ChangeOwner, Checkpoint, FileChange, FilesChanged, GitBefore, GitState, Scope,
    Version, WorkspaceRef, Writes,
};
use crate::report::TurnLabel;
use crate::ui::{Block, ChatMessage};
use crate::{BytePath, CallId, Conversation, RunId, Timestamp};

/// How far back undo and redo reach.
pub(crate) const KEPT_TURNS: usize = 100;
/// A longer conversation from before a compaction is no part of a saved state, since every resume
/// would have to read it.
const MOST_SAVED_ENTRIES: usize = 1000;
/// Once the conversations from before the latest compactions have this many tokens, older ones are let go of.
const MOST_HELD_TOKENS: u64 = 250_000;
/// The clock that files get their times from can be this far behind.
const FILE_CLOCK_LAG: Duration = Duration::from_millis(10);

/// What undo and redo work from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    /// Oldest first.
    pub(crate) turns: Vec<Turn>,
    pub(crate) undone: Vec<Undone>,
    /// What `/diff` compares with.
    pub baseline: Option<Baseline>,
    /// The calls whose changes are not recorded yet.
    pub open: Vec<OpenCall>,
    /// What an undo or a redo has yet to write.
    pub restoring: Option<Writes>,
}

/// A call that has a checkpoint, and whose changes are not recorded yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenCall {
    /// The run that made the call.
    pub run: RunId,
    /// The call and its turn.
    pub owner: ChangeOwner,
    /// How things stood before it.
    pub checkpoint: Checkpoint,
    /// Where git stood.
    pub(crate) git: Option<GitState>,
    /// When that was.
    pub began: Timestamp,
    /// What the calls of other runs have changed since the checkpoint, oldest first.
    pub(crate) by_others: Vec<FileChange>,
}

/// A turn of which something is left to undo.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    /// The run that began it.
    pub run: RunId,
    /// Counts from 1.
    pub number: u64,
    /// The event that began it.
    pub(crate) began: u64,
    /// The start of its message.
    pub label: String,
    /// `None` once undone.
    pub files: Option<TurnFiles>,
    /// `None` once undone or cleared.
    pub(crate) chat: Option<ChatMark>,
}

/// What a turn, its sub-agents and its background agents did to files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TurnFiles {
    pub(crate) calls: Vec<Arc<RecordedCall>>,
    /// Whether any of the calls ran a command.
    pub ran_commands: bool,
    /// What its commands changed in git's own data, or may have, oldest first.
    pub git: Vec<GitMark>,
    /// When its calls ran. A file that was made at such a time is taken for the agent's own.
    #[serde(default)]
    pub(crate) spans: Vec<(Timestamp, Timestamp)>,
}

/// How one repository stood before a command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GitMark {
    /// The event that says so.
    pub seq: u64,
    /// The workspace.
    pub workspace: WorkspaceRef,
    /// What the command changed.
    pub before: GitBefore,
    /// Whether someone else may have changed it, while the command ran.
    pub uncertain: bool,
}

/// What one call did to files. A command that other calls overlap has several of these.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedCall {
    /// The event that says so.
    pub(crate) seq: u64,
    pub(crate) call_id: CallId,
    /// Where it was made.
    pub workspace: WorkspaceRef,
    /// Whether it ran a command.
    #[serde(default)]
    pub is_command: bool,
    /// What it changed.
    pub changed: FilesChanged,
}

/// Where the conversation stood when a turn began.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ChatMark {
    pub(crate) entries: usize,
    /// The conversation that `entries` counts in, if it has been compacted since.
    pub(crate) uncompacted: Option<Uncompacted>,
    pub(crate) block: u64,
    pub(crate) message_count: u64,
    pub(crate) turn_count: u64,
}

/// A conversation as it was before a compaction.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Uncompacted {
    Held(Arc<Conversation>),
    /// A saved state left it out, and folding the log from its start gives it again.
    InLog,
}

/// An undo that can be redone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Undone {
    /// The turns as they were before it, oldest first.
    pub turns: Vec<Turn>,
    /// What the undo did to files, and then what completed it.
    pub writes: Vec<Writes>,
    /// The turns' changes that stayed because they may be the user's. `/undo --all` takes them back.
    pub kept: Option<Writes>,
    /// `None` if it left the conversation alone, or that has gone on since.
    pub(crate) chat: Option<RemovedChat>,
    /// Whether the conversation has gone on since.
    pub superseded: bool,
}

/// What an undo took out of the conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RemovedChat {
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

    /// Whether its part of the conversation can still be undone.
    pub fn has_chat(&self) -> bool {
        self.chat.is_some()
    }

    /// What its calls changed, oldest first.
    pub fn changes(&self) -> impl Iterator<Item = &FileChange> {
        self.calls().flat_map(|call| &call.changed.changes)
    }

    /// The files that it has left changed, apart from ignored ones, in the order of their paths.
    pub fn changed_files(&self) -> Vec<&BytePath> {
        let mut versions = BTreeMap::new();
        for change in self.changes().filter(|change| !change.ignored) {
            versions.entry(&change.path).or_insert((&change.before, &change.after)).1 =
                &change.after;
        }
        let is_file =
            |version: &Version| !matches!(version, Version::Absent | Version::Folder { .. });
        versions
            .retain(|_, (before, after)| before != after && (is_file(before) || is_file(after)));
        versions.into_keys().collect()
    }

    /// Whether it began with a message that is still in the conversation.
    pub fn has_message(&self) -> bool {
        // The place of a slash command, such as `/compact`, adds nothing to the count of turns.
        self.chat.as_ref().is_some_and(|mark| mark.turn_count < self.number)
    }

    /// What its calls changed that cannot be taken back.
    pub fn uncovered(&self) -> impl Iterator<Item = &String> {
        self.calls().flat_map(|call| &call.changed.uncovered)
    }

    /// Whether one of its calls was running at this time, which is a file's.
    pub fn was_at_work(&self, time: Timestamp) -> bool {
        let mut spans = self.files.iter().flat_map(|files| &files.spans);
        spans.any(|(began, ended)| *began <= time.after(FILE_CLOCK_LAG) && time <= *ended)
    }

    fn calls(&self) -> impl Iterator<Item = &Arc<RecordedCall>> {
        self.files.iter().flat_map(|files| &files.calls)
    }
}

impl From<&Turn> for TurnLabel {
    fn from(turn: &Turn) -> Self {
        Self { run_id: turn.run.clone(), number: turn.number, label: turn.label.clone() }
    }
}

/// The calls of several turns, in the order in which they ended. That can differ from the order of
/// the turns, since a background agent goes on writing for its turn during later ones.
pub fn calls_in_order<'a>(turns: impl IntoIterator<Item = &'a Turn>) -> Vec<Arc<RecordedCall>> {
    let mut calls: Vec<_> = turns.into_iter().flat_map(Turn::calls).cloned().collect();
    calls.sort_by_cached_key(|call| call.seq);
    // Several of the turns may share a call's changes.
    calls.dedup_by_key(|call| call.seq);
    calls
}

impl Undone {
    /// Whether a redo brings the conversation back.
    pub fn has_chat(&self) -> bool {
        self.chat.is_some()
    }

    pub(crate) fn changes(&self) -> impl Iterator<Item = &FileChange> {
        self.writes.iter().flat_map(|writes| &writes.changes)
    }
}

impl Timeline {
    /// What the turns that can still be undone have changed, oldest first.
    pub fn changes(&self) -> impl DoubleEndedIterator<Item = &FileChange> {
        let files = self.turns.iter().flat_map(|turn| &turn.files);
        files.flat_map(|files| &files.calls).flat_map(|call| &call.changed.changes)
    }

    /// The turns that have something in `scope` left to undo, oldest first.
    pub fn undoable(&self, scope: Scope) -> Vec<&Turn> {
        self.turns.iter().filter(|turn| turn.has(scope)).collect()
    }

    /// How many turns an undo must take, in `scope`, to go back to before this one.
    pub fn count_from(&self, first: &Turn, scope: Scope) -> usize {
        self.turns.iter().filter(|turn| turn.began >= first.began && turn.has(scope)).count()
    }

    /// The undo that the next redo takes back.
    pub fn redoable(&self) -> Option<&Undone> {
        self.undone.last()
    }

    /// What the latest undo that kept files has kept, unless the conversation has gone on since.
    pub fn kept(&self) -> Option<&Writes> {
        self.undone.iter().rev().find_map(|undone| undone.kept.as_ref())
    }

    /// Whether the files of this turn can still be undone.
    pub fn has_files_of(&self, turn: &RunId) -> bool {
        self.turns.iter().any(|kept| kept.run == *turn && kept.files.is_some())
    }

    /// Narrows what was found changed around a run's open call to what that call did itself. The
    /// scans before and after a command also see what other runs wrote while it ran.
    pub fn own_changes(&self, run: &RunId, mut found: Vec<FileChange>) -> Vec<FileChange> {
        let Some(call) = self.open.iter().find(|call| call.run == *run) else {
            return found;
        };
        if !matches!(call.checkpoint, Checkpoint::Tree(_)) {
            return found;
        }
        found.retain_mut(|change| {
            if self.is_being_written(&change.path) {
                return false;
            }
            if let Some(other) = call.by_others.iter().rfind(|other| other.path == change.path) {
                change.before = other.after.clone();
            }
            change.before != change.after
        });
        found
    }

    /// Whether a file tool's call is open on this path, and will record it.
    fn is_being_written(&self, path: &BytePath) -> bool {
        self.open.iter().any(|call| match &call.checkpoint {
            Checkpoint::Paths(paths) => paths.iter().any(|(written, _)| written == path),
            Checkpoint::Tree(_) => false,
        })
    }

    /// Whether it holds whole conversations for redo, which makes it too large to be worth saving.
    pub fn is_heavy(&self) -> bool {
        self.undone.iter().filter(|undone| undone.has_chat()).count() > 2
    }

    /// Leaves out the long conversations from before compactions, for a state that is to be saved.
    pub fn leave_out_long_conversations(&mut self) {
        for mark in self.all_turns_mut().filter_map(|turn| turn.chat.as_mut()) {
            if let Some(Uncompacted::Held(conversation)) = &mark.uncompacted
                && conversation.entry_count() > MOST_SAVED_ENTRIES
            {
                mark.uncompacted = Some(Uncompacted::InLog);
            }
        }
    }

    /// Lets go of the conversations from before compactions that are far back, as an undo seldom needs them.
    pub fn leave_out_old_conversations(&mut self) {
        let mut tokens = 0;
        for mark in self.turns.iter_mut().rev().filter_map(|turn| turn.chat.as_mut()) {
            let Some(Uncompacted::Held(conversation)) = &mark.uncompacted else { continue };
            if tokens > MOST_HELD_TOKENS {
                mark.uncompacted = Some(Uncompacted::InLog);
            } else {
                tokens += conversation.breakdown().total();
            }
        }
    }

    /// Whether an undo of these turns needs a conversation that was left out. It must then be
    /// [recalled](Self::recall) before the undo is folded.
    pub fn lacks_conversation_of(&self, turns: &[RunId]) -> bool {
        let mut marks = self
            .turns
            .iter()
            .filter(|turn| turns.contains(&turn.run))
            .filter_map(|turn| turn.chat.as_ref());
        marks.any(|mark| matches!(mark.uncompacted, Some(Uncompacted::InLog)))
    }

    /// Takes the conversations that were left out from `whole`, a fold of the log from its start.
    pub fn recall(&mut self, whole: &Self) {
        for turn in self.all_turns_mut() {
            if let Some(mark) = &mut turn.chat
                && matches!(mark.uncompacted, Some(Uncompacted::InLog))
            {
                let mut same = whole.all_turns().filter(|other| other.began == turn.began);
                mark.uncompacted = same.find_map(|other| other.chat.as_ref()?.uncompacted.clone());
            }
        }
    }

    fn all_turns(&self) -> impl Iterator<Item = &Turn> {
        self.turns.iter().chain(self.undone.iter().flat_map(|undone| &undone.turns))
    }

    fn all_turns_mut(&mut self) -> impl Iterator<Item = &mut Turn> {
        self.turns.iter_mut().chain(self.undone.iter_mut().flat_map(|undone| &mut undone.turns))
    }

    /// The hash of every tree, and of every file's content, that it may still need.
    pub fn needs(&self) -> (Vec<String>, Vec<String>) {
        let mut trees: Vec<_> =
            self.baseline.iter().map(|baseline| baseline.tree.hash.clone()).collect();
        let mut versions = Vec::new();
        for call in &self.open {
            match &call.checkpoint {
                Checkpoint::Tree(tree) => trees.push(tree.hash.clone()),
                Checkpoint::Paths(paths) => {
                    versions.extend(paths.iter().map(|(_, version)| version));
                }
            }
        }
        let mut changes: Vec<_> = self.all_turns().flat_map(Turn::changes).collect();
        changes.extend(self.undone.iter().flat_map(Undone::changes));
        changes.extend(self.restoring.iter().flat_map(|writes| &writes.changes));
        versions.extend(changes.iter().flat_map(|change| [&change.before, &change.after]));

        let mut contents = Vec::new();
        for version in versions {
            if let Version::File { hash, .. } = version {
                contents.push(hash.to_string());
            }
        }
        (trees, contents)
    }
}

//! Folds checkpoints, undo and redo.

use std::sync::Arc;

use super::State;
use crate::event::{
    CallChanges, Checkpoint, CheckpointTaken, FileChange, FilesChanged, GitBefore, TurnsUndone,
    Version, Writes,
};
use crate::timeline::{
    ChatMark, GitMark, KEPT_TURNS, OpenCall, RecordedCall, RemovedChat, Turn, TurnFiles,
    Uncompacted, Undone,
};
use crate::ui::Run;
use crate::{CallId, Event, RunId, words};

const LABEL_CHARS: usize = 60;

impl State {
    /// Notes where everything stands, just before a turn's message is added.
    pub(super) fn mark_turn(&mut self, run: &Run) {
        let turn = self.turn_from_here(run);
        self.ui.turn_count += 1;
        self.push_turn(Turn {
            number: self.ui.turn_count,
            files: Some(TurnFiles::default()),
            ..turn
        });
    }

    /// Gives the slash command that is about to change the conversation a place of its own among the
    /// turns, so that an undo takes back that alone.
    pub(super) fn mark_command(&mut self, event: &Event) {
        let is_own = |run: &&Run| run.command_seq == event.command_seq && run.parent.is_none();
        if let Some(job) = self.ui.running.iter().find(is_own) {
            self.push_turn(self.turn_from_here(job));
        }
    }

    fn turn_from_here(&self, run: &Run) -> Turn {
        let chat = ChatMark {
            entries: self.main.entry_count(),
            uncompacted: None,
            block: self.ui.transcript.next_id(),
            message_count: self.ui.message_count,
            turn_count: self.ui.turn_count,
        };
        Turn {
            run: run.id.clone(),
            number: self.ui.turn_count,
            began: self.ui.seq,
            label: words::excerpt(run.input.shown(), LABEL_CHARS),
            files: None,
            chat: Some(chat),
        }
    }

    fn push_turn(&mut self, turn: Turn) {
        let turns = &mut self.timeline.turns;
        turns.push(turn);
        turns.drain(..turns.len().saturating_sub(KEPT_TURNS));
    }

    /// The conversation goes on, so an earlier undo can now be redone for its files alone.
    pub(super) fn invalidate_redo(&mut self) {
        for undone in &mut self.timeline.undone {
            undone.chat = None;
            undone.kept = None;
            undone.superseded = true;
            for turn in &mut undone.turns {
                turn.chat = None;
            }
        }
        self.timeline.undone.retain(|undone| undone.changes().next().is_some());
    }

    /// After `/clear`, a turn stays only for the files that it changed or still may.
    pub(super) fn keep_only_files(&mut self) {
        self.invalidate_redo();
        let running = &self.ui.running;
        self.timeline.turns.retain_mut(|turn| {
            turn.chat = None;
            let is_at_work = running.iter().any(|run| run.turn.as_ref() == Some(&turn.run));
            is_at_work || turn.changes().next().is_some()
        });
    }

    /// Keeps the conversation that is about to be compacted, for the turn whose undo would need it.
    pub(super) fn keep_uncompacted(&mut self) {
        let latest = self.timeline.turns.iter_mut().rev().find_map(|turn| turn.chat.as_mut());
        if let Some(mark) = latest {
            mark.uncompacted.get_or_insert_with(|| Uncompacted::Held(Arc::new(self.main.clone())));
        }
    }

    pub(super) fn open_checkpoint(&mut self, event: &Event, taken: &CheckpointTaken) {
        let Some(run) = event.run_id.clone() else { return };
        self.timeline.open.push(OpenCall {
            run,
            owner: taken.owner.clone(),
            checkpoint: taken.checkpoint.clone(),
            git: taken.git.clone(),
            began: event.timestamp,
            by_others: Vec::new(),
        });
    }

    pub(super) fn record_changes(&mut self, event: &Event, call: &CallChanges) {
        let CallChanges { changed, git, git_before, shared_with, owner } = call;
        let mut ran_command = false;
        let mut head = None;
        let mut began = None;
        self.timeline.open.retain_mut(|open| {
            let is_own = Some(&open.run) == event.run_id.as_ref();
            let is_command = matches!(open.checkpoint, Checkpoint::Tree(_));
            if is_own {
                ran_command |= is_command;
                began = Some(open.began);
                head = open.git.clone().filter(|_| is_command && open.git != *git);
            } else if is_command && open.owner.workspace == owner.workspace {
                open.by_others.extend_from_slice(&changed.changes);
            }
            !is_own
        });
        let Some(turn) = &owner.turn else { return };
        let (own, nested): (Vec<_>, Vec<_>) = git_before.iter().partition(|it| it.nested.is_none());
        let mut own = GitBefore { head, ..own.first().copied().cloned().unwrap_or_default() };
        own.after.head.clone_from(git);
        for before in nested.into_iter().chain([&own]).filter(|before| !before.is_empty()) {
            let mark = GitMark {
                seq: event.seq,
                workspace: owner.workspace.clone(),
                before: before.clone(),
                uncertain: changed.uncertain,
            };
            for turn in shared_with.iter().chain([turn]) {
                if let Some(files) = self.files_of(turn) {
                    files.git.push(mark.clone());
                }
            }
        }
        if let Some(files) = self.files_of(turn) {
            files.ran_commands |= ran_command;
            // A file tool makes a file anew to edit it, which does not make it the agent's own.
            let is_own = |change: &FileChange| {
                let mut earlier = files.calls.iter().flat_map(|call| &call.changed.changes);
                let first = earlier.find(|it| it.path == change.path).unwrap_or(change);
                first.before == Version::Absent
            };
            if let Some(began) = began
                && !changed.in_background
                && !changed.renewed
                && (ran_command || changed.changes.iter().all(is_own))
            {
                files.spans.push((began, event.timestamp));
            }
            if changed.uncertain {
                // A command is known to be long only later, and its first part is then in doubt too.
                for earlier in files.calls.iter_mut().filter(|it| it.call_id == owner.call_id) {
                    Arc::make_mut(earlier).changed.uncertain = true;
                }
            }
        }
        if changed.changes.is_empty() && changed.uncovered.is_empty() && changed.lost.is_empty() {
            return;
        }
        self.make_room_for(event, turn);
        let recorded = Arc::new(RecordedCall {
            seq: event.seq,
            call_id: owner.call_id.clone(),
            workspace: owner.workspace.clone(),
            is_command: ran_command,
            changed: changed.clone(),
        });
        for turn in shared_with.iter().chain([turn]) {
            if let Some(files) = self.files_of(turn) {
                files.calls.push(recorded.clone());
            }
        }
    }

    fn files_of(&mut self, id: &RunId) -> Option<&mut TurnFiles> {
        self.timeline.turns.iter_mut().rfind(|turn| turn.run == *id)?.files.as_mut()
    }

    /// A background agent can outlast its turn's place in the timeline. What it writes then gets a
    /// place of its own, so that it can still be undone.
    fn make_room_for(&mut self, event: &Event, id: &RunId) {
        if self.timeline.turns.iter().all(|turn| turn.run != *id) {
            let writer = event.run_id.as_ref().and_then(|run| self.ui.run(run));
            let task = writer.map_or("", |run| run.input.shown());
            self.push_turn(Turn {
                run: id.clone(),
                number: self.ui.turn_count,
                began: event.seq,
                label: words::excerpt(task, LABEL_CHARS),
                files: None,
                chat: None,
            });
        }
        if let Some(turn) = self.timeline.turns.iter_mut().rfind(|turn| turn.run == *id) {
            turn.files.get_or_insert_default();
        }
    }

    pub(super) fn undo(&mut self, event: &Event, undo: &TurnsUndone) {
        let scope = undo.scope;
        let mut turns = Vec::new();
        let mut earliest_mark = None;
        let mut uncompacted = None;
        let newest_first = self.timeline.turns.iter_mut().rev();
        let named = newest_first.filter(|turn| turn.has(scope) && undo.turns.contains(&turn.run));
        for turn in named.take(undo.count) {
            turns.insert(0, turn.clone());
            if scope.files {
                turn.files = None;
            }
            if scope.chat
                && let Some(mark) = turn.chat.take()
            {
                uncompacted = mark.uncompacted.clone().or(uncompacted);
                earliest_mark = Some(mark);
            }
        }
        self.timeline.turns.retain(|turn| turn.files.is_some() || turn.chat.is_some());
        let chat = earliest_mark.map(|mark| self.cut_chat(event, &mark, uncompacted));

        let workspace = undo.writes.workspace.clone();
        let kept = if undo.kept.is_empty() {
            None
        } else {
            Some(Writes { changes: undo.kept.clone(), workspace })
        };
        let writes = vec![undo.writes.clone()];
        let undone = &mut self.timeline.undone;
        undone.push(Undone { turns, writes, kept, chat, superseded: false });
        undone.drain(..undone.len().saturating_sub(KEPT_TURNS));
        self.begin_restoring(&undo.writes);
    }

    pub(super) fn complete_undo(&mut self, writes: &Writes) {
        if let Some(undone) = self.timeline.undone.iter_mut().rfind(|it| it.kept.is_some()) {
            undone.kept = None;
            undone.writes.push(writes.clone());
        }
        self.begin_restoring(writes);
    }

    /// Takes the conversation and the transcript back to a mark, and gives what that removed.
    fn cut_chat(
        &mut self,
        event: &Event,
        mark: &ChatMark,
        uncompacted: Option<Uncompacted>,
    ) -> RemovedChat {
        let conversation = Arc::new(self.main.clone());
        let marked = match &uncompacted {
            Some(Uncompacted::Held(earlier)) => earlier,
            Some(Uncompacted::InLog) | None => &conversation,
        };
        self.main = marked.truncated(mark.entries);
        self.last_turn = None;

        let ui = &mut self.ui;
        ui.checklist.clear();
        let later_messages = ui.message_count.saturating_sub(mark.message_count) as usize;
        let kept_messages = ui.last_messages.len().saturating_sub(later_messages);
        let removed = RemovedChat {
            conversation,
            blocks: ui.transcript.cut(mark.block, event.command_seq, mark.turn_count),
            messages: ui.last_messages.split_off(kept_messages).into(),
            message_count: ui.message_count,
            turn_count: ui.turn_count,
        };
        ui.message_count = mark.message_count;
        ui.turn_count = mark.turn_count;
        ui.context_tokens = self.main.tokens();
        removed
    }

    pub(super) fn redo(&mut self, writes: &Writes) {
        let Some(Undone { mut turns, chat, superseded, .. }) = self.timeline.undone.pop() else {
            return;
        };
        self.begin_restoring(writes);
        if let Some(chat) = chat {
            self.restore_chat(chat);
        }
        if superseded && let Some(turn) = turns.pop() {
            // The redo is now the latest thing that happened to the files.
            let changed = FilesChanged { changes: writes.changes.clone(), ..Default::default() };
            let workspace = writes.workspace.clone();
            let call = RecordedCall {
                is_command: false,
                seq: self.ui.seq,
                call_id: CallId::default(),
                workspace,
                changed,
            };
            let files = Some(TurnFiles { calls: vec![Arc::new(call)], ..TurnFiles::default() });
            self.push_turn(Turn { files, began: self.ui.seq, ..turn });
            return;
        }
        for mut turn in turns {
            let kept = &mut self.timeline.turns;
            // A background agent may have written for the turn since its conversation was undone.
            if let Some(index) = kept.iter().position(|kept| kept.began == turn.began) {
                turn.files = kept.remove(index).files.or(turn.files);
            }
            kept.push(turn);
        }
        self.timeline.turns.sort_by_cached_key(|turn| turn.began);
    }

    fn restore_chat(&mut self, chat: RemovedChat) {
        self.main = Arc::unwrap_or_clone(chat.conversation);
        let ui = &mut self.ui;
        ui.transcript.restore(chat.blocks, chat.turn_count);
        ui.last_messages.extend(chat.messages);
        ui.message_count = chat.message_count;
        ui.turn_count = chat.turn_count;
        ui.context_tokens = self.main.tokens();
    }

    fn begin_restoring(&mut self, writes: &Writes) {
        self.timeline.restoring =
            if writes.changes.is_empty() { None } else { Some(writes.clone()) };
    }
}

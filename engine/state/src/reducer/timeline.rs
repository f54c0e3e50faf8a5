//! Folds checkpoints, undo and redo.

use std::sync::Arc;

use super::State;
use crate::event::{Checkpoint, FileChange, FilesChanged, TurnsUndone};
use crate::timeline::{Chat, ChatMark, KEPT_TURNS, Turn, TurnFiles, Undone};
use crate::ui::Run;
use crate::{Event, words};

/// A longer conversation would make every resume slow, so undo cannot bring it back once it is compacted.
const MOST_KEPT_ENTRIES: usize = 5000;

impl State {
    /// Notes where everything stands, just before a turn's message is added.
    pub(super) fn mark_turn(&mut self, run: &Run) {
        self.overtake();
        let chat = ChatMark {
            entries: self.main.entry_count(),
            uncompacted: None,
            block: self.ui.transcript.next_id(),
            message_count: self.ui.message_count,
            turn_count: self.ui.turn_count,
        };
        self.ui.turn_count += 1;
        let (number, label) = (self.ui.turn_count, words::excerpt(run.input.shown(), 60));
        self.push_turn(Turn {
            run: run.id.clone(),
            number,
            began: self.ui.seq,
            label,
            files: Some(TurnFiles::default()),
            chat: Some(chat),
        });
    }

    fn push_turn(&mut self, turn: Turn) {
        let turns = &mut self.timeline.turns;
        turns.push(turn);
        turns.drain(..turns.len().saturating_sub(KEPT_TURNS));
    }

    /// The conversation goes on, so an earlier undo can now be redone for its files alone.
    pub(super) fn overtake(&mut self) {
        self.timeline.undone.retain_mut(|undone| {
            (undone.chat, undone.overtaken) = (None, true);
            for turn in &mut undone.turns {
                turn.chat = None;
            }
            !undone.changes.is_empty()
        });
    }

    /// Keeps the conversation that is about to be compacted, for the turn whose undo would need it.
    pub(super) fn keep_uncompacted(&mut self) {
        if self.main.entry_count() > MOST_KEPT_ENTRIES {
            for turn in &mut self.timeline.turns {
                turn.chat = None;
            }
        }
        if let Some(mark) = self.timeline.turns.iter_mut().rev().find_map(|turn| turn.chat.as_mut())
        {
            mark.uncompacted.get_or_insert_with(|| Arc::new(self.main.clone()));
        }
    }

    pub(super) fn open_checkpoint(&mut self, event: &Event, checkpoint: &Checkpoint) {
        self.timeline.open.extend(event.run_id.clone().map(|run| (run, checkpoint.clone())));
    }

    pub(super) fn record_changes(&mut self, event: &Event, changed: &FilesChanged) {
        let open = self
            .timeline
            .open
            .extract_if(.., |(run, _)| Some(&*run) == event.run_id.as_ref())
            .last();
        if let Some(turn) = self.timeline.turns.last_mut() {
            let files = turn.files.get_or_insert_default();
            files.ran_commands |= matches!(open, Some((_, Checkpoint::Tree(_))));
            files
                .calls
                .extend((*changed != FilesChanged::default()).then(|| Arc::new(changed.clone())));
        }
    }

    pub(super) fn undo(&mut self, undo: &TurnsUndone) {
        let TurnsUndone { count, scope, changes } = undo;
        let (mut turns, mut target, mut conversation) = (Vec::new(), None, None);
        for turn in
            self.timeline.turns.iter_mut().rev().filter(|turn| turn.has(*scope)).take(*count)
        {
            turns.insert(0, turn.clone());
            turn.files.take_if(|_| scope.files);
            if let Some(mark) = turn.chat.take_if(|_| scope.chat) {
                conversation = mark.uncompacted.clone().or(conversation);
                target = Some(mark);
            }
        }
        self.timeline.turns.retain(|turn| turn.files.is_some() || turn.chat.is_some());
        let chat = target.map(|mark| {
            let ui = &mut self.ui;
            let before = Arc::new(self.main.clone());
            self.main = conversation.as_ref().unwrap_or(&before).truncated(mark.entries);
            let kept = ui
                .last_messages
                .len()
                .saturating_sub(ui.message_count.saturating_sub(mark.message_count) as usize);
            let messages = ui.last_messages.split_off(kept).into();
            let blocks = ui.transcript.cut(mark.block, mark.turn_count);
            let chat = Chat {
                conversation: before,
                blocks,
                messages,
                message_count: ui.message_count,
                turn_count: ui.turn_count,
            };
            (ui.message_count, ui.turn_count, ui.context_tokens) =
                (mark.message_count, mark.turn_count, self.main.tokens());
            self.last_turn = None;
            chat
        });
        let undone = &mut self.timeline.undone;
        undone.push(Undone { turns, changes: changes.clone(), chat, overtaken: false });
        undone.drain(..undone.len().saturating_sub(KEPT_TURNS));
        self.timeline.restoring = Some(changes.clone()).filter(|changes| !changes.is_empty());
    }

    pub(super) fn redo(&mut self, changes: &[FileChange]) {
        let Some(Undone { mut turns, chat, overtaken, .. }) = self.timeline.undone.pop() else {
            return;
        };
        self.timeline.restoring = Some(changes.to_vec()).filter(|changes| !changes.is_empty());
        if let Some(Chat { conversation, blocks, messages, message_count, turn_count }) = chat {
            self.main = Arc::unwrap_or_clone(conversation);
            let ui = &mut self.ui;
            ui.transcript.restore(blocks, turn_count);
            ui.last_messages.extend(messages);
            (ui.message_count, ui.turn_count, ui.context_tokens) =
                (message_count, turn_count, self.main.tokens());
        }
        if overtaken && let Some(turn) = turns.pop() {
            // It is now the latest thing that happened to the files.
            let calls =
                vec![Arc::new(FilesChanged { changes: changes.to_vec(), uncovered: Vec::new() })];
            return self.push_turn(Turn {
                files: Some(TurnFiles { calls, ran_commands: false }),
                began: self.ui.seq,
                ..turn
            });
        }
        let kept = &mut self.timeline.turns;
        kept.retain(|kept| !turns.iter().any(|turn| turn.began == kept.began));
        kept.append(&mut turns);
        kept.sort_by_key(|turn| turn.began);
    }
}

//! Copies the sound events of a damaged log into a new session, and notes what lay in the gaps.

use std::collections::{HashMap, HashSet};

use praisonai_log::Salvage;
use praisonai_state::event::{Compacted, RequestSent, RunKind, Scope};
use praisonai_state::report::TurnLabel;
use praisonai_state::ui::Run;
use praisonai_state::{CallId, Event, EventKind, RunId, SessionId, Timestamp, TraceId};

use super::alignment::Alignment;
use super::outlook::Outlook;
use super::runs::LOST_MESSAGE;
use super::{Loss, Repaired};
use crate::effects::Ids;
use crate::sessions::SessionBuilder;

pub(super) struct Rebuild<'a> {
    pub(super) session: SessionBuilder,
    pub(super) ids: &'a dyn Ids,
    pub(super) outlook: Outlook,
    report: Repaired,
    /// The time and the launch of the latest sound event, which an added event takes over.
    timestamp: Timestamp,
    trace_id: TraceId,
    /// The new `seq` of each slash command, by its old one.
    commands: HashMap<u64, u64>,
    /// The id that each call of each run has in the new session.
    pub(super) call_ids: HashMap<(RunId, CallId), CallId>,
    alignment: Alignment,
    /// Whether any event has been lost so far.
    pub(super) has_gap: bool,
    /// The runs that were queued since the last gap.
    pub(super) whole_runs: HashSet<RunId>,
    /// The runs that have begun a request since the last gap, so that their chunks are complete.
    pub(super) streaming_runs: HashSet<RunId>,
    /// Every run that the new session has queued.
    pub(super) queued_runs: HashSet<RunId>,
    /// The runs that have a message and are not queued yet, the oldest first.
    pub(super) submitted_runs: Vec<RunId>,
}

impl<'a> Rebuild<'a> {
    pub(super) fn run(
        session: SessionBuilder,
        ids: &'a dyn Ids,
        original: &SessionId,
        salvage: Salvage,
    ) -> (SessionBuilder, Repaired) {
        let report = Repaired {
            session_id: session.id().clone(),
            parent_id: original.clone(),
            sound_events: salvage.events.len(),
            end_may_be_lost: !salvage.end_is_known,
            removed_text_may_be_back: !salvage.end_is_known,
            ..Repaired::default()
        };
        let mut rebuild = Self {
            session,
            ids,
            outlook: Outlook::of(&salvage),
            report,
            timestamp: Timestamp::default(),
            trace_id: TraceId::default(),
            commands: HashMap::new(),
            call_ids: HashMap::new(),
            alignment: Alignment::default(),
            has_gap: false,
            whole_runs: HashSet::new(),
            streaming_runs: HashSet::new(),
            queued_runs: HashSet::new(),
            submitted_runs: Vec::new(),
        };
        let mut next = 1;
        for event in salvage.events {
            if event.seq > next {
                rebuild.pass_gap(next, event.seq - 1);
            }
            next = event.seq + 1;
            rebuild.take(event);
        }
        if salvage.last_seq >= next {
            rebuild.pass_gap(next, salvage.last_seq);
        }
        rebuild.close_finished_runs(u64::MAX);
        rebuild.end_restoring();
        (rebuild.session, rebuild.report)
    }

    fn pass_gap(&mut self, first: u64, last: u64) {
        let turn = self.running_turn().map(|run| run.id.clone());
        let within_turn = turn.as_ref().is_some_and(|turn| self.outlook.goes_on(turn, last));
        // Nothing tells what a lost event was, so any may have removed the text before it.
        self.report.removed_text_may_be_back |= self.session.state.main.entry_count() > 0;
        let after_turn = self.latest_turn();
        self.report.lost.push(Loss { first, last, turns: Vec::new(), after_turn, within_turn });
        if turn.is_some() {
            self.note_incomplete_turn();
        }
        self.has_gap = true;
        self.alignment.doubt();
        self.whole_runs.clear();
        self.streaming_runs.clear();
        self.close_finished_runs(last);
        self.save_unanswered_messages(last);
    }

    /// Notes that the latest turn lacks events of the latest gap.
    fn note_incomplete_turn(&mut self) {
        if let Some(turn) = self.latest_turn()
            && let Some(loss) = self.report.lost.last_mut()
            && !loss.turns.contains(&turn)
        {
            loss.turns.push(turn);
        }
    }

    fn latest_turn(&self) -> Option<TurnLabel> {
        let turns = self.session.state.timeline.undoable(Scope::BOTH);
        turns.last().map(|turn| TurnLabel::from(*turn))
    }

    fn take(&mut self, mut event: Event) {
        self.timestamp = event.timestamp;
        self.trace_id = event.trace_id.clone();
        // A message of format 1 does not name its run, and the event that did can be lost.
        if matches!(event.kind, EventKind::MessageSubmitted(_)) && event.run_id.is_none() {
            event.run_id = Some(self.ids.run());
        }
        if self.has_gap && !self.prepare_run(&event) {
            return;
        }
        let seq = event.seq;
        let run = event.run_id.as_ref();
        if let Some(run) = run {
            self.rename_calls(run, &mut event.kind);
        }
        match &mut event.kind {
            EventKind::CommandExecuted { .. } => {
                self.commands.insert(seq, self.session.state.ui.seq + 1);
            }
            EventKind::RunQueued(_) => self.whole_runs.extend(run.cloned()),
            EventKind::RequestSent(request) => self.adjust_request(run, request),
            EventKind::Compacted(compaction) => {
                let fits = self.adjust_compaction(run, compaction);
                if !fits {
                    return;
                }
            }
            // Their places may now be those of other items. Keeping them all loses nothing.
            EventKind::ItemsDropped { .. } if self.has_gap => return,
            EventKind::ConversationCleared {} => self.alignment.restart(),
            // The next launch would take all that has changed since for the work of this call.
            EventKind::CheckpointTaken(_) if self.outlook.unsettled_checkpoints.contains(&seq) => {
                return;
            }
            EventKind::FilesChanged(call) => self.adjust_changes(seq, run, call),
            EventKind::TurnsUndone(undo) => {
                self.name_undone_turns(undo);
                self.alignment.rewind();
            }
            EventKind::TurnsRedone(_) => self.alignment.rewind(),
            _ => {}
        }
        event.command_seq = event.command_seq.and_then(|seq| self.commands.get(&seq).copied());
        self.copy(event);
    }

    fn adjust_request(&mut self, run: Option<&RunId>, request: &mut RequestSent) {
        let Some(run) = run else { return };
        self.streaming_runs.insert(run.clone());
        // The requests of an imported turn were never sent, and count nothing.
        if request.history.is_empty() || !self.has_gap {
            return;
        }
        let entries = self.session.state.conversation(run).entry_count();
        if self.running_turn().is_some_and(|turn| turn.id == *run) {
            self.alignment.measure(request.history.end, entries);
        }
        request.history = 0..entries;
    }

    /// Moves the cut to where the same entry now is, and says whether the compaction can be kept.
    fn adjust_compaction(&mut self, run: Option<&RunId>, compaction: &mut Compacted) -> bool {
        if !self.has_gap || compaction.keep_from == 0 {
            return true;
        }
        if let Some(run) = run
            && self.running_turn().is_none_or(|turn| turn.id != *run)
        {
            return self.whole_runs.contains(run);
        }
        let entries = self.session.state.main.entry_count();
        match self.alignment.translate(compaction.keep_from) {
            Some(keep_from) if (1..entries).contains(&keep_from) => {
                compaction.keep_from = keep_from;
                self.alignment.restart();
                true
            }
            _ => {
                self.report.dropped_compactions += 1;
                self.alignment.doubt();
                false
            }
        }
    }

    /// Adds an event in place of one that is lost.
    pub(super) fn add(&mut self, run: Option<&RunId>, kind: EventKind) {
        let mut event = self.session.event(run, kind);
        event.timestamp = self.timestamp;
        event.trace_id = self.trace_id.clone();
        if let Some(known) = run.and_then(|run| self.session.state.ui.run(run)) {
            event.agent_name = Some(known.agent.clone());
        }
        self.copy(event);
    }

    pub(super) fn copy(&mut self, event: Event) {
        match (&event.kind, &event.run_id) {
            (EventKind::MessageSubmitted(_), Some(run)) => self.submitted_runs.push(run.clone()),
            (EventKind::RunQueued(_), Some(run)) => {
                self.submitted_runs.retain(|submitted| submitted != run);
                self.queued_runs.insert(run.clone());
            }
            _ => {}
        }
        let is_start = matches!(event.kind, EventKind::RunStarted {});
        let started = if is_start { event.run_id.clone() } else { None };
        self.session.copy(Event { seq: self.session.state.ui.seq + 1, ..event });
        if let Some(turn) = self.running_turn()
            && started.as_ref() == Some(&turn.id)
            && (!self.whole_runs.contains(&turn.id) || turn.input.text == LOST_MESSAGE)
        {
            self.note_incomplete_turn();
        }
    }

    pub(super) fn running(&self, id: &RunId) -> Option<&Run> {
        self.session.state.ui.running.iter().find(|run| run.id == *id)
    }

    pub(super) fn running_turn(&self) -> Option<&Run> {
        self.session.state.ui.running.iter().find(|run| run.kind == RunKind::Turn)
    }
}

//! Works out what the events of format 1 belong to, which it told only by their order.
//!
//! Each is tied to what release 0.1.0 took it for, even where that was a fault. An attachment goes
//! with the turn that started next, and a change with the latest turn. So the conversation is the one
//! that the model was sent, and the undos in the log still fit their turns.

use std::collections::{HashMap, HashSet};

use praisonai_state::event::{Checkpoint, FilesChanged, RunKind, Scope};
use praisonai_state::{Attachment, CallId, Event, EventKind, RunId, SessionId, State, Timestamp};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{OldEvent, commands, paths};
use crate::error::Fault;

/// Once a longer conversation was compacted, release 0.1.0 undid only the files of its turns.
const MOST_UNDONE_ENTRIES: usize = 5000;

/// What the events of a log lack, by their `seq`.
#[derive(Default)]
pub(crate) struct Links {
    missing: HashMap<u64, Missing>,
    /// The last event that was looked at.
    pub(crate) through: u64,
}

/// What one event lacks.
#[derive(Default)]
struct Missing {
    /// The run and agent of a message.
    author: Option<(RunId, Option<String>)>,
    command_seq: Option<u64>,
    /// More fields of its data.
    fields: Map<String, Value>,
    /// What a message was sent with, besides its own attachments.
    attachments: Vec<Attachment>,
}

impl OldEvent {
    /// Whether upgrading it takes a pass over its log.
    pub(crate) fn needs_links(&self) -> bool {
        let is_about_a_message = matches!(
            self.event_type(),
            "message_submitted" | "attachment_added" | "run_queued" | "run_merged"
        );
        is_about_a_message || self.is_about_files()
    }

    fn is_about_files(&self) -> bool {
        matches!(
            self.event_type(),
            "baseline_taken"
                | "checkpoint_taken"
                | "files_changed"
                | "turns_undone"
                | "turns_redone"
        )
    }
}

impl Links {
    /// Adds what an event lacks, and gives its `command_seq`.
    pub(super) fn apply(&self, event: &mut OldEvent) -> Option<u64> {
        let missing = self.missing.get(&event.seq)?;
        if let Some((run, agent)) = &missing.author {
            event.run_id = Some(run.clone());
            event.agent_name = agent.clone();
        }
        let data = event.kind.get_mut("data")?.as_object_mut()?;
        data.extend(missing.fields.clone());
        if !missing.attachments.is_empty() {
            let attachments = data.entry("attachments").or_insert(json!([])).as_array_mut()?;
            attachments.extend(missing.attachments.iter().map(|attachment| json!(attachment)));
        }
        missing.command_seq
    }

    fn of(&mut self, seq: u64) -> &mut Missing {
        self.missing.entry(seq).or_default()
    }

    fn set(&mut self, seq: u64, field: &str, value: Value) {
        self.of(seq).fields.insert(field.to_owned(), value);
    }
}

/// Goes through a log from its start, and finds its [`Links`].
#[derive(Default)]
pub(crate) struct Linker {
    links: Links,
    /// The fold so far. It lacks the texts of messages, which no link depends on.
    state: State,
    /// The project that the session began in.
    project: String,
    /// The `seq` and the line of the latest slash command.
    last_command: Option<(u64, String)>,
    /// The message whose run has not been queued yet.
    last_message: Option<u64>,
    /// The message of each run that has not started.
    messages: HashMap<RunId, u64>,
    /// The attachments that no turn has taken yet.
    attachments: Vec<(u64, Attachment)>,
    /// The turns that were part of a conversation of over [`MOST_UNDONE_ENTRIES`].
    files_only: HashSet<RunId>,
    /// The event of each run that came just before the start of its call.
    before_call: HashMap<RunId, u64>,
    /// The latest call that each run has started.
    calls: HashMap<RunId, CallId>,
    /// The target of that call, and when it began.
    targets: HashMap<RunId, (String, Timestamp)>,
    /// The `files_changed` of the latest turn's commands.
    commands_of_turn: Vec<u64>,
}

impl Linker {
    /// Takes the next event, which is of format 1.
    pub(crate) fn add_old(&mut self, old: OldEvent, session_id: &SessionId) -> Result<(), Fault> {
        self.link_to_earlier(&old);
        let event = old.upgrade(session_id, &self.links)?;
        self.link_earlier_to(&event);
        self.add(&event);
        Ok(())
    }

    /// Takes the next event, which needs no links.
    pub(crate) fn add(&mut self, event: &Event) {
        self.state.apply(event);
        self.links.through = event.seq;
    }

    pub(crate) fn finish(mut self) -> Links {
        // What still waits would have gone with the first message in the queue.
        let first = self.messages.iter().min_by_key(|(_, message)| **message);
        if let Some((run, message)) = first.map(|(run, message)| (run.clone(), *message)) {
            self.attach_waiting(&run, message);
        }
        self.links
    }

    /// Ties an event to what came before it.
    fn link_to_earlier(&mut self, old: &OldEvent) {
        let seq = old.seq;
        let data = &old.kind["data"];
        if old.is_about_files() {
            let workspace = paths::reference(&self.project, &self.state.ui.workspace);
            self.links.set(seq, "workspace", json!(workspace));
        }
        let running_turn = self.state.ui.current_run();
        match old.event_type() {
            "run_queued" if data["kind"] == "task" || data.get("parent").is_some() => {
                self.links.set(seq, "turn", json!(running_turn.and_then(|run| run.turn.as_ref())));
            }
            "run_merged" => {
                let into = running_turn.map(|run| run.id.clone()).unwrap_or_default();
                self.links.set(seq, "into", json!(into));
            }
            "checkpoint_taken" | "files_changed" => {
                let turns = self.state.timeline.undoable(Scope::BOTH);
                self.links.set(seq, "turn", json!(turns.last().map(|turn| &turn.run)));
                let run = old.run_id.clone().unwrap_or_default();
                let call = self.calls.get(&run).cloned().unwrap_or_default();
                self.links.set(seq, "call_id", json!(call));
                if old.event_type() == "files_changed" {
                    self.judge_command(old, &run);
                }
                // A checkpoint, or the news that none could be taken, is about the next call.
                if self.state.timeline.open.iter().all(|open| open.run != run) {
                    self.before_call.insert(run, seq);
                }
            }
            "turns_undone" => {
                let scope = Scope::deserialize(data).unwrap_or(Scope::BOTH);
                let count = data["count"].as_u64().unwrap_or_default() as usize;
                let mut turns = self.state.timeline.undoable(scope);
                turns.retain(|turn| {
                    !self.files_only.contains(&turn.run) || (scope.files && turn.files.is_some())
                });
                let undone = &turns[turns.len().saturating_sub(count)..];
                let runs: Vec<_> = undone.iter().map(|turn| &turn.run).collect();
                if runs.iter().all(|run| self.files_only.contains(*run)) {
                    self.links.set(seq, "chat", json!(false));
                }
                self.links.set(seq, "turns", json!(runs));
                self.links.of(seq).command_seq = self.last_command.as_ref().map(|(seq, _)| *seq);
            }
            _ => {}
        }
    }

    /// Adds what was not recorded to a `files_changed`, if it is a command's.
    fn judge_command(&mut self, old: &OldEvent, run: &RunId) {
        let mut open = self.state.timeline.open.iter();
        if !open.any(|call| call.run == *run && matches!(call.checkpoint, Checkpoint::Tree(_))) {
            return;
        }
        let Some((command, began)) = self.targets.get(run) else { return };
        // Data that does not fit is reported when the event is upgraded.
        let data = old.kind["data"].to_string();
        let Ok(recorded) = serde_json::from_slice::<FilesChanged>(data.as_bytes()) else { return };
        let judged = commands::judge(command, old.timestamp.since(*began), recorded);
        self.links.set(old.seq, "uncovered", json!(judged.uncovered));
        if judged.is_uncertain {
            self.links.set(old.seq, "uncertain", json!(true));
        }
        if judged.may_have_lost {
            for earlier in self.commands_of_turn.drain(..) {
                self.links.set(earlier, "uncertain", json!(true));
            }
        }
        self.commands_of_turn.push(old.seq);
    }

    /// Ties earlier events to this one, or notes it for a later one.
    fn link_earlier_to(&mut self, event: &Event) {
        let run = event.run_id.clone().unwrap_or_default();
        match &event.kind {
            EventKind::SessionStarted(start) => self.project = start.project.clone(),
            EventKind::CommandExecuted { input } => {
                self.last_command = Some((event.seq, input.clone()));
            }
            EventKind::MessageSubmitted(input) => {
                self.last_message = Some(event.seq);
                if let Some((seq, line)) = &self.last_command
                    && input.typed.as_ref() == Some(line)
                {
                    self.links.of(event.seq).command_seq = Some(*seq);
                }
            }
            EventKind::AttachmentAdded(added) => {
                self.attachments.push((event.seq, added.attachment.clone()));
            }
            EventKind::Compacted(_) if self.state.main.entry_count() > MOST_UNDONE_ENTRIES => {
                let turns = self.state.timeline.undoable(Scope::BOTH);
                self.files_only.extend(turns.iter().map(|turn| turn.run.clone()));
            }
            EventKind::RunCancelled {} | EventKind::RunMerged { .. } => {
                self.messages.remove(&run);
            }
            EventKind::ConversationCleared {} => self.attachments.clear(),
            EventKind::RunQueued(queued)
                if queued.kind == RunKind::Turn && queued.retry_of.is_none() =>
            {
                if let Some(message) = self.last_message.take() {
                    self.links.of(message).author = Some((run.clone(), event.agent_name.clone()));
                    self.links.of(event.seq).command_seq = self.links.of(message).command_seq;
                    self.messages.insert(run, message);
                }
            }
            EventKind::RunStarted {} => {
                if let Some(message) = self.messages.remove(&run) {
                    self.attach_waiting(&run, message);
                    self.commands_of_turn.clear();
                }
            }
            EventKind::ToolCallStarted(started) => {
                if let Some(seq) = self.before_call.remove(&run) {
                    self.links.set(seq, "call_id", json!(started.call_id));
                }
                self.targets.insert(run.clone(), (started.target.clone(), event.timestamp));
                self.calls.insert(run, started.call_id.clone());
            }
            _ => {}
        }
    }

    /// Gives every waiting attachment to a turn that starts.
    fn attach_waiting(&mut self, run: &RunId, message: u64) {
        for (seq, attachment) in self.attachments.drain(..) {
            if seq < message {
                self.links.of(message).attachments.push(attachment);
            } else {
                self.links.set(seq, "for_run", json!(run));
            }
        }
    }
}

//! What must hold in any session, whatever the user and the provider do.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use praisonai_runtime::Effects;
use praisonai_state::event::{RunKind, ToolStarted};
use praisonai_state::{Answer, ApprovalMode, CallId, Event, EventKind, RunId, State, UIStateModel};
use praisonai_workspace::Effect;

type Picture = BTreeMap<String, Vec<u8>>;

#[derive(Default)]
pub(crate) struct Invariants {
    /// Each starts with the name of the invariant, and a colon.
    pub(crate) violations: Vec<String>,
    /// The fold of the events that were shown.
    state: State,
    /// Those that the log has not yet been seen to hold.
    unconfirmed: Vec<Event>,
    /// The last event that must be in the log by now.
    durable: u64,
    started: HashSet<RunId>,
    /// The turns that were shown as waiting, and have neither started nor been cancelled.
    waiting: HashSet<RunId>,
    approved: HashSet<(RunId, CallId)>,
    applied: HashSet<(RunId, CallId)>,
    /// Whether some rule may allow a call unasked.
    has_rules: bool,
    commands: usize,
    /// The tool of the latest call, if that had no leave to change anything.
    unapproved: Option<String>,
    /// The workspace as each turn found it, and the files that others have changed since.
    pictures: HashMap<RunId, (Picture, HashSet<String>)>,
    /// The earliest turn of the undo that is being written.
    undoing: Option<RunId>,
}

fn picture(root: &Path) -> Picture {
    let files = walkdir::WalkDir::new(root).into_iter().flatten();
    files
        .filter_map(|file| {
            Some((
                file.path().strip_prefix(root).ok()?.display().to_string(),
                std::fs::read(file.path()).ok()?,
            ))
        })
        .collect()
}

impl Invariants {
    pub(crate) fn new(has_rules: bool) -> Self {
        Self { has_rules, ..Self::default() }
    }

    fn require(&mut self, holds: bool, violation: impl FnOnce() -> String) {
        if !holds {
            self.violations.push(violation());
        }
    }

    pub(crate) fn user_changed(&mut self, path: &str) {
        self.pictures.values_mut().for_each(|(_, others)| _ = others.insert(path.to_owned()));
    }

    pub(crate) fn observe(&mut self, events: &[Event], snapshot: &UIStateModel, effects: &Effects) {
        let before = events.first().map_or(snapshot.seq, |event| event.seq - 1);
        if snapshot.session_id != self.state.ui.session_id || before != self.state.ui.seq {
            self.reload(snapshot, before, effects);
        }
        for event in events {
            self.judge(event, effects);
            self.state.apply(event);
        }
        self.unconfirmed.extend_from_slice(events);
        self.require(self.state.ui == *snapshot, || {
            format!(
                "fold: the events up to {} do not fold to the state that was shown",
                snapshot.seq
            )
        });
        if snapshot.foreground().is_some() {
            self.waiting.extend(snapshot.queue.iter().map(|run| run.id.clone()));
        }
    }

    /// Starts again from the log, after a restart or a change of session.
    fn reload(&mut self, snapshot: &UIStateModel, seq: u64, effects: &Effects) {
        let log = effects.store.read(&snapshot.session_id).ok();
        let stored: Vec<_> =
            log.iter().flat_map(|log| log.events(0)).flatten().take(seq as usize).collect();
        let was = std::mem::replace(&mut self.state, State::fold(&stored)).ui.session_id;
        if was == snapshot.session_id {
            let is_kept =
                |run: &&RunId| stored.iter().any(|event| event.run_id.as_ref() == Some(*run));
            if let Some(lost) = self.waiting.iter().find(|run| !is_kept(run)) {
                self.violations.push(format!(
                    "queue: the message of {lost} was shown as queued, and a crash lost it"
                ));
            }
            self.require(seq >= self.durable, || {
                "log: a crash lost a finished turn or a call that had begun".to_owned()
            });
        } else {
            (self.waiting, self.pictures) = Default::default();
        }
        // A start that was never logged sent a request at most, and may be made again.
        self.started.retain(|run| {
            stored.iter().any(|event| {
                event.run_id.as_ref() == Some(run) && event.kind == EventKind::RunStarted {}
            })
        });
        (self.unconfirmed, self.durable) = (Vec::new(), 0);
    }

    fn judge(&mut self, event: &Event, effects: &Effects) {
        let run = event.run_id.clone().unwrap_or_default();
        let is_turn = self
            .state
            .ui
            .run(&run)
            .is_some_and(|run| run.kind == RunKind::Turn && run.retry_of.is_none());
        match &event.kind {
            EventKind::RunStarted {} => {
                let first = self.started.insert(run.clone());
                self.require(first, || format!("queue: {run} started twice"));
                self.waiting.remove(&run);
                if is_turn {
                    self.pictures.insert(run, (picture(effects.workspace.root()), HashSet::new()));
                }
            }
            EventKind::ToolCallCompleted(done) if done.result.diff.is_some() => {
                if let Some(tool) = self.unapproved.take() {
                    self.violations.push(format!("approval: {tool} ran unapproved"));
                }
            }
            // After a compaction, a server may use an id again.
            EventKind::ReplyReceived(_) => {
                self.approved.retain(|(own, _)| *own != run);
                self.applied.retain(|(own, _)| *own != run);
            }
            EventKind::RunCancelled {} | EventKind::RunMerged {} => _ = self.waiting.remove(&run),
            EventKind::RunCompleted { .. } if is_turn => self.durable = event.seq,
            EventKind::ToolApprovalAnswered(answered)
                if !matches!(answered.answer, Answer::Deny { .. }) =>
            {
                self.has_rules |= answered.answer != Answer::Once;
                self.approved.insert((run, answered.call_id.clone()));
            }
            EventKind::ToolCallStarted(call) => self.judge_call(run, call, event.seq, effects),
            EventKind::TurnsUndone(undo) => {
                let turns = self.state.timeline.undoable(undo.scope);
                let earliest = turns[turns.len().saturating_sub(undo.count)..]
                    .iter()
                    .find(|turn| turn.files.is_some());
                self.undoing = earliest.filter(|_| undo.scope.files).map(|turn| turn.run.clone());
            }
            EventKind::TurnsRedone { changes }
                if self.state.timeline.redoable().is_some_and(|undone| undone.overtaken)
                    && !changes.is_empty() =>
            {
                self.pictures.clear();
            }
            EventKind::FilesRestored { .. } => self.judge_undo(effects.workspace.root()),
            _ => {}
        }
    }

    fn judge_call(&mut self, run: RunId, call: &ToolStarted, seq: u64, effects: &Effects) {
        let effect = effects.tools.get(&call.tool).map_or(Effect::Read, |tool| tool.effect());
        let key = (run, call.call_id.clone());
        let mode = self.state.ui.effective_mode();
        let tool = &call.tool;
        let passes = matches!(
            (mode, effect),
            (ApprovalMode::Auto | ApprovalMode::Bypass, _)
                | (ApprovalMode::AcceptEdits, Effect::Write)
        );
        self.require(!effect.mutates() || mode != ApprovalMode::Plan, || {
            format!("plan: {tool} ran in plan mode")
        });
        let allowed = !effect.mutates() || passes || self.has_rules || self.approved.contains(&key);
        // An edit that cannot be made only reads, so for a file tool it is the change that counts.
        self.require(allowed || effect != Effect::Execute, || {
            format!("approval: {tool} ran unapproved")
        });
        self.unapproved = (!allowed).then(|| tool.clone());
        let first = self.applied.insert(key);
        self.require(first, || format!("once: {tool} ran twice for one call"));
        self.commands += usize::from(effect == Effect::Execute);
        self.durable = seq;
    }

    fn judge_undo(&mut self, root: &Path) {
        let Some((before, others)) = self.undoing.take().and_then(|run| self.pictures.get(&run))
        else {
            return;
        };
        let now = picture(root);
        let wrong = before
            .keys()
            .chain(now.keys())
            .find(|path| !others.contains(*path) && before.get(*path) != now.get(*path))
            .cloned();
        self.violations
            .extend(wrong.map(|path| format!("undo: {path} is not as the turn found it")));
    }

    /// `commands` is how many the shell has really been given.
    pub(crate) fn after_step(&mut self, effects: &Effects, commands: usize) {
        self.require(commands <= self.commands, || {
            "once: a command ran without an event for it".to_owned()
        });
        let from = self.unconfirmed.first().map_or(self.state.ui.seq, |event| event.seq - 1);
        let log = effects.store.read(&self.state.ui.session_id).ok();
        let stored: Vec<_> = log.iter().flat_map(|log| log.events(from)).flatten().collect();
        let agree = self.unconfirmed.starts_with(&stored);
        self.require(agree, || "log: it differs from the events that were shown".to_owned());
        self.require(from + stored.len() as u64 >= self.durable, || {
            "log: it lacks a finished turn or a call that has begun".to_owned()
        });
        self.unconfirmed.drain(..stored.len().min(self.unconfirmed.len()));
        let is_at_rest = self.unconfirmed.is_empty() && !self.state.ui.is_processing();
        if is_at_rest
            && !stored.is_empty()
            && let Some(log) = log
        {
            self.require(log.state().is_ok_and(|state| state == self.state), || {
                "fold: the stored log does not fold to the live state".to_owned()
            });
        }
        let is_queued = |run: &RunId| self.state.ui.queue.iter().any(|queued| queued.id == *run);
        if let Some(lost) = self.waiting.iter().find(|run| !is_queued(run)) {
            self.violations
                .push(format!("queue: {lost} left the queue without starting or being cancelled"));
        }
    }
}

//! Sorts a session's events: what the user did becomes a step, and the rest goes to its turn.

use std::collections::HashSet;

use praisonai_state::event::{Purpose, RunKind};
use praisonai_state::ui::Run;
use praisonai_state::{Attachment, Call, Event, EventKind, RunId, State};
use praisonai_tools::Toolbox;
use praisonai_workspace::permissions::Rule;
use serde_json::{Map, Value, json};

use super::files::Files;
use super::permissions::saving_line;
use super::replies::Replies;
use super::script::{LEFT_OUT, input_step, step, without_empty_fields};
use super::turn::RecordedTurn;

/// The script so far.
pub(super) struct Recorder<'a> {
    pub(super) tools: &'a Toolbox,
    pub(super) files: Files<'a>,
    /// The fold of the events before the one in hand.
    pub(super) state: State,
    /// The runs that changed the conversation or put files back.
    history_runs: HashSet<RunId>,
    /// The script's `model`, `approval` and `max_steps`.
    pub(super) settings: Map<String, Value>,
    pub(super) steps: Vec<Value>,
    pub(super) replies: Replies,
    /// The calls that are played back.
    pub(super) replayed_calls: Vec<Value>,
    /// The calls that run again, and that no equal call among those above is yet told to skip.
    pub(super) real_calls: Vec<Call>,
    /// The patterns that the session's own answers saved as rules.
    pub(super) granted: Vec<String>,
    /// The rules that were saved before the session, and that it removed.
    pub(super) removed: Vec<Rule>,
    /// The turn or job that has begun and not ended.
    pub(super) turn: Option<RecordedTurn>,
}

impl<'a> Recorder<'a> {
    pub(super) fn run(events: &[Event], tools: &'a Toolbox, files: Files<'a>) -> Self {
        let mut recorder = Self {
            tools,
            files,
            state: State::default(),
            history_runs: runs_that_change_history(events),
            settings: Map::new(),
            steps: Vec::new(),
            replies: Replies::default(),
            replayed_calls: Vec::new(),
            real_calls: Vec::new(),
            granted: Vec::new(),
            removed: Vec::new(),
            turn: None,
        };
        for event in events {
            recorder.record_setting(&event.kind);
            recorder.record_permissions(event);
            recorder.record_run_event(event);
            let allowed = recorder.state.ui.allowed.clone();
            recorder.state.apply(event);
            recorder.record_launch_rules(event, &allowed);
        }
        // The session may still be running.
        recorder.interrupt_turn("cancel");
        recorder.replies.end_turn();
        recorder
    }

    /// `rules` are those that hold now. The ones that the session granted are granted again by its
    /// steps.
    pub(super) fn into_script(self, rules: Vec<Rule>) -> Value {
        let mut permissions = Map::new();
        for rule in rules {
            if !self.granted.contains(&rule.pattern) {
                permissions.insert(rule.pattern, json!(rule.action));
            }
        }
        let mut script = json!({"name": self.state.ui.title});
        for (key, value) in self.settings {
            script[key] = value;
        }
        script["permissions"] = permissions.into();
        // What the config did to the session is in the keys above. A config file among the files is
        // there because a tool read it, and may have said something else at the launch.
        script["project_config"] = "ignored".into();
        let saved_before = self.removed.iter().map(|rule| input_step(&saving_line(rule)));
        script["steps"] = saved_before.chain(self.steps).collect();
        script["mock"] = without_empty_fields(json!({
            "strict": true,
            "default_delay": 0,
            "window": self.state.ui.window.map(|window| window.tokens),
            "replies": self.replies.into_list(),
        }));
        script["calls"] = self.replayed_calls.into();
        script["files"] = self.files.initial.into();
        without_empty_fields(script)
    }

    fn record_setting(&mut self, kind: &EventKind) {
        match kind {
            EventKind::SessionStarted(start) => {
                self.settings.insert("model".to_owned(), json!(start.model));
                self.settings.insert("approval".to_owned(), json!(start.mode));
            }
            EventKind::ModelChanged { model } => {
                self.steps.push(step("model", json!({"model": model})));
            }
            EventKind::PlanChanged { on } if *on != self.state.ui.plan => {
                self.add_input(if *on { "/plan" } else { "/plan off" });
            }
            EventKind::ConversationCleared {} => self.add_input("/clear"),
            _ => {}
        }
    }

    fn record_run_event(&mut self, event: &Event) {
        let Some(run) = event.run_id.as_ref().and_then(|id| self.state.ui.run(id)).cloned() else {
            return;
        };
        let Some(turn) = &self.turn else {
            if event.kind == (EventKind::RunStarted {}) {
                self.begin_turn(&run);
            }
            return;
        };
        let is_ending = matches!(
            event.kind,
            EventKind::RunCompleted { .. } | EventKind::RunCancelled {} | EventKind::RunFailed(_)
        );
        if is_ending && run.id == turn.run {
            self.end_turn(&event.kind, run.kind);
        } else if self.runs_in_replay(&run, &turn.run) {
            // A handoff's own reply only repeats its last agent's, and answers no request.
            if !(is_handoff(&run) && matches!(event.kind, EventKind::ReplyReceived(_))) {
                self.follow_turn(event);
            }
        }
    }

    /// Whether the replay of `turn` makes this run's requests and calls. A sub-agent that the model
    /// called makes none, because that call is played back, and of a team only the report is kept.
    fn runs_in_replay(&self, run: &Run, turn: &RunId) -> bool {
        if run.id == *turn {
            return true;
        }
        let Some(parent) = run.parent.as_ref().and_then(|id| self.state.ui.run(id)) else {
            return false;
        };
        let is_started_again = run.purpose == Some(Purpose::Summary) || is_handoff(parent);
        is_started_again && self.runs_in_replay(parent, turn)
    }

    /// Adds the steps that start a run. Other jobs, such as git commands, are left out.
    fn begin_turn(&mut self, run: &Run) {
        let first_step = self.steps.len();
        match run.kind {
            RunKind::Turn if run.retry_of.is_some() => self.steps.push(step("retry", Value::Null)),
            RunKind::Turn if is_handoff(run) => self.add_input(run.input.shown()),
            RunKind::Turn => {
                for attachment in &run.input.attachments {
                    self.add_attachment(attachment);
                }
                self.steps.push(step("submit", json!({"content": run.input.text})));
            }
            // The engine starts a recovery by itself.
            RunKind::Job if run.purpose == Some(Purpose::Recovery) => return,
            RunKind::Job if self.history_runs.contains(&run.id) => self.add_input(&run.input.text),
            RunKind::Job | RunKind::Side | RunKind::Task => return,
        }
        self.turn = Some(RecordedTurn::new(run.id.clone(), first_step, self.replies.requests()));
    }

    fn add_input(&mut self, line: &str) {
        self.steps.push(input_step(line));
    }

    fn add_attachment(&mut self, attachment: &Attachment) {
        let (name, content) = match attachment {
            Attachment::Text { name, content } => {
                (name, if self.files.quote(name) { &**content } else { LEFT_OUT })
            }
            Attachment::Listing { name, content, .. } => (name, &**content),
            Attachment::Shell { command, output } => (command, &**output),
            Attachment::Image { name, .. } => (name, "[an image]"),
        };
        self.steps.push(step("attach", json!({"name": name, "content": content})));
    }
}

/// The runs that compacted the conversation or began to, and those that undid or redid turns.
fn runs_that_change_history(events: &[Event]) -> HashSet<RunId> {
    let mut runs = HashSet::new();
    for event in events {
        let run = match &event.kind {
            EventKind::Compacted(_) | EventKind::TurnsUndone(_) | EventKind::TurnsRedone { .. } => {
                &event.run_id
            }
            EventKind::RunQueued(queued) if queued.purpose == Some(Purpose::Summary) => {
                &queued.parent
            }
            _ => continue,
        };
        if let Some(run) = run {
            runs.insert(run.clone());
        }
    }
    runs
}

/// A team has assignments too, but they come from a file and not from a line that can be typed
/// again.
fn is_handoff(run: &Run) -> bool {
    !run.input.assignments.is_empty() && run.input.typed.is_some()
}

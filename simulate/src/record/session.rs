//! Sorts a session's events: what the user did becomes a step, and the rest goes to its turn.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use praisonai_state::event::{HookEvent, Purpose, RunKind, Switch};
use praisonai_state::ui::Run;
use praisonai_state::{Attachment, Call, Event, EventKind, RunId, State, ToolSpec};
use praisonai_tools::{Toolbox, Workspace};
use praisonai_workspace::permissions::Rule;
use serde_json::{Map, Value, json};

use super::Session;
use super::files::Files;
use super::outline::Outline;
use super::permissions::saving_line;
use super::project::Project;
use super::replies::Replies;
use super::script::{LEFT_OUT, input_step, step, without_empty_fields};
use super::turn::RecordedTurn;
use crate::given::split_command;

/// The script so far.
pub(super) struct Recorder<'a> {
    pub(super) tools: &'a Toolbox,
    pub(super) workspace: &'a Arc<Workspace>,
    pub(super) files: Files<'a>,
    /// The fold of the events before the one in hand.
    pub(super) state: State,
    pub(super) outline: &'a Outline,
    pub(super) project: Option<&'a Project>,
    /// Whether the replay's own rules are left to deny what the session's did.
    pub(super) pins_denials: bool,
    /// The rules that denied a call.
    pub(super) denying: Vec<Rule>,
    /// What the model was told of each MCP server's tool.
    pub(super) server_tools: BTreeMap<String, ToolSpec>,
    /// Those that it called.
    pub(super) called_tools: BTreeSet<String>,
    /// The script's `config`.
    pub(super) config: Map<String, Value>,
    /// The script's `commands`, which the project's templates run.
    pub(super) commands: Map<String, Value>,
    /// What shaped the session, and is not in the script.
    pub(super) left_out: BTreeSet<String>,
    /// Whether autonomy is on in the replay.
    has_autonomy: bool,
    /// The script's `model`, `approval` and `max_steps`.
    pub(super) settings: Map<String, Value>,
    pub(super) steps: Vec<Value>,
    pub(super) replies: Replies,
    /// The calls that are played back.
    pub(super) replayed_calls: Vec<Value>,
    /// The calls that run again, and that no equal call among those above is yet told to skip.
    pub(super) real_calls: Vec<Call>,
    /// The script's `hooks`.
    pub(super) played_hooks: Vec<Value>,
    /// The patterns that the session's own answers saved as rules.
    pub(super) granted: Vec<String>,
    /// The rules that were saved before the session, and that it removed.
    pub(super) removed: Vec<Rule>,
    /// The turn or job that has begun and not ended.
    pub(super) turn: Option<RecordedTurn>,
}

impl<'a> Recorder<'a> {
    pub(super) fn run(session: &'a Session<'a>, pins_denials: bool) -> Self {
        let Session { events, effects, project, outline, secret } = session;
        let mut recorder = Self {
            tools: &effects.tools,
            workspace: &effects.workspace,
            files: Files::new(events, &effects.workspace, *project, secret.clone()),
            state: State::default(),
            outline,
            project: *project,
            pins_denials,
            denying: Vec::new(),
            server_tools: BTreeMap::new(),
            called_tools: BTreeSet::new(),
            config: Map::new(),
            commands: Map::new(),
            left_out: BTreeSet::new(),
            has_autonomy: false,
            settings: Map::new(),
            steps: Vec::new(),
            replies: Replies::default(),
            replayed_calls: Vec::new(),
            real_calls: Vec::new(),
            played_hooks: Vec::new(),
            granted: Vec::new(),
            removed: Vec::new(),
            turn: None,
        };
        for event in *events {
            recorder.record_setting(&event.kind);
            recorder.record_briefing(event);
            recorder.record_permissions(event);
            recorder.record_run_event(event);
            if let EventKind::FilesChanged(files) = &event.kind
                && files.owner.call_id.is_of_hooks()
            {
                recorder.files.hooked.extend(
                    files.changed.changes.iter().map(|change| change.path.display().to_string()),
                );
            }
            if let EventKind::HookRan(ran) = &event.kind
                && ran.event != HookEvent::SessionEnd
            {
                recorder.record_hook(ran);
            }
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
    /// steps, and the project's own come from the project.
    pub(super) fn into_script(mut self, rules: &[Rule]) -> Value {
        let mut permissions = Map::new();
        for rule in rules.iter().chain(&self.denying) {
            if !self.granted.contains(&rule.pattern)
                && !self.project.is_some_and(|it| it.has_rule(rule))
            {
                permissions.insert(rule.pattern.clone(), json!(rule.action));
            }
        }
        let mut script = json!({"name": self.state.ui.title});
        if let Some(project) = self.project {
            script["project"] = project.from_script.to_string_lossy().into();
            script["workspace"] = project.folder.to_string_lossy().into();
            // What the project says is left for it to say, so that a change there counts.
            let values = project.setup.values();
            let of_project = json!({"approval": values.approval_mode, "model": values.agent.model});
            self.settings.retain(|key, value| of_project[key] != *value);
            self.steps
                .push(json!({"action": "wait", "expected": {"setup": {"snapshot": "setup"}}}));
        }
        let server_tools = self.called_server_tools();
        for (key, value) in self.settings {
            script[key] = value;
        }
        script["permissions"] = permissions.into();
        script["config"] = self.config.into();
        if self.project.is_none() {
            // What the config did to the session is in the keys above. A config file among the files
            // is there because a tool read it, and may have said something else at the launch.
            script["project_config"] = "ignored".into();
        }
        let saved_before = self.removed.iter().map(|rule| input_step(&saving_line(rule)));
        script["steps"] = saved_before.chain(self.steps).collect();
        script["mock"] = without_empty_fields(json!({
            "strict": true,
            "default_delay": 0,
            "window": self.state.ui.window.map(|window| window.tokens),
            "replies": self.replies.into_list(),
        }));
        script["server_tools"] = server_tools;
        script["commands"] = self.commands.into();
        script["calls"] = self.replayed_calls.into_iter().filter(|call| !call.is_null()).collect();
        script["hooks"] = self.played_hooks.into();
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
            EventKind::Switched { switch: Switch::Autonomy, on } if *on != self.has_autonomy => {
                self.has_autonomy = *on;
                self.add_change("/auto");
            }
            EventKind::ConversationCleared {} => self.add_input("/clear"),
            _ => {}
        }
    }

    fn record_run_event(&mut self, event: &Event) {
        let Some(run) = event.run_id.as_ref().and_then(|id| self.state.ui.run(id)).cloned() else {
            return;
        };
        if event.kind == (EventKind::RunStarted {}) {
            self.note_if_left_out(&run);
        }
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

    /// Whether the replay of `turn` makes this run's requests and calls. A sub-agent that ran
    /// beside another makes none, because the call that started it is played back.
    fn runs_in_replay(&self, run: &Run, turn: &RunId) -> bool {
        if run.id == *turn {
            return true;
        }
        let Some(parent) = run.parent.as_ref().and_then(|id| self.state.ui.run(id)) else {
            return false;
        };
        let is_started_again = run.purpose == Some(Purpose::Summary)
            || is_handoff(parent)
            || self.outline.lone_agents.contains(&run.id);
        is_started_again && self.runs_in_replay(parent, turn)
    }

    /// Adds the steps that start a run. Other jobs, such as git commands, are left out.
    fn begin_turn(&mut self, run: &Run) {
        let first_step = self.steps.len();
        match run.kind {
            RunKind::Turn if run.retry_of.is_some() => self.steps.push(step("retry", Value::Null)),
            RunKind::Turn => self.add_message(run),
            // The engine starts a recovery by itself.
            RunKind::Job if run.purpose == Some(Purpose::Recovery) => return,
            RunKind::Job if self.outline.history_runs.contains(&run.id) => {
                self.add_input(&run.input.text);
            }
            RunKind::Job | RunKind::Side | RunKind::Task => return,
        }
        self.turn = Some(RecordedTurn::new(run.id.clone(), first_step, self.replies.requests()));
    }

    fn add_message(&mut self, run: &Run) {
        let input = &run.input;
        let command = input.typed.as_deref().and_then(|typed| self.project?.command(typed));
        // A template attaches its own files again.
        let attachments =
            if command.is_some() { &run.added_attachments } else { &input.attachments };
        for attachment in attachments {
            self.add_attachment(attachment);
        }
        if let Some((command, arguments)) = command {
            self.add_outputs_of(&command, arguments, &input.text);
            self.add_input(input.shown());
        } else if is_handoff(run) && input.typed.is_some() {
            self.add_input(input.shown());
        } else if is_handoff(run) {
            let agents =
                Vec::from_iter(input.assignments.iter().map(|it| without_empty_fields(json!(it))));
            self.steps.push(step("team", json!({"content": input.text, "agents": agents})));
        } else {
            if let Some((name, _)) = input.typed.as_deref().and_then(split_command) {
                self.left_out
                    .insert(format!("the command /{name}. The message that it made is kept"));
            }
            self.steps.push(step("submit", json!({"content": input.text})));
        }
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
            Attachment::Image { name, .. } => {
                self.left_out.insert(format!("the image {name}"));
                (name, "[an image]")
            }
        };
        self.steps.push(step("attach", json!({"name": name, "content": content})));
    }
}

/// Whether a turn is that of other agents, as with `/handoff` or a team.
pub(super) fn is_handoff(run: &Run) -> bool {
    !run.input.assignments.is_empty()
}

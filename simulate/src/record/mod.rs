//! Turns a session's events into a script that plays it again, with no key and no network.

mod files;

use std::collections::HashMap;

use praisonai_state::event::{Cause, Outcome, RunKind, ToolCompleted};
use praisonai_state::words::{REDACTED, TOKEN_PATTERN, head};
use praisonai_state::{Answer, Attachment, Call, CallId, Event, EventKind, Finish, Reply, State};
use praisonai_workspace::permissions::Rule;
use praisonai_workspace::{Effect, Toolbox, Workspace};
use serde_json::{Map, Value, json};

use self::files::Files;
use crate::expect::VERSION_CHARS;

/// The tools that really run in a replay.
const FILE_TOOLS: &[&str] =
    &["read_file", "write_file", "acp_create_file", "acp_edit_file", "acp_delete_file"];
/// The jobs that shape the conversation or the files. Others, such as git commands, are left out.
const JOBS: &[&str] = &["/compact", "/undo", "/revert", "/redo"];
/// The events at which a turn can be found waiting.
const PAUSES: &[&str] = &["request_sent", "tool_approval_required", "tool_call_started"];
const LEFT_OUT: &str = "[left out: it may hold secrets]";

pub struct Recording {
    pub yaml: String,
    /// The files whose content it holds, whole or in part.
    pub files: Vec<String>,
}

struct Recorder<'a> {
    files: Files<'a>,
    state: State,
    top: Map<String, Value>,
    steps: Vec<Value>,
    replies: Vec<Value>,
    played: Vec<Value>,
    /// The patterns that the session's own answers saved as rules.
    granted: Vec<String>,
    turn: Option<Turn>,
}

/// The turn or job that is being recorded.
#[derive(Default)]
struct Turn {
    /// Where its steps begin.
    start: usize,
    calls: HashMap<CallId, Call>,
    answers: HashMap<CallId, Value>,
    tools: Vec<Value>,
    changed: Map<String, Value>,
    /// The latest played call that could have changed files.
    writer: Option<usize>,
    /// Whether the last reply never came, and may yet be replaced by a retry's.
    open: bool,
    retried: bool,
    counts: HashMap<&'static str, usize>,
    /// Where it last waited, and the call that it waited on.
    pause: Option<(&'static str, Option<CallId>)>,
}

/// `workspace` is where the session ran, and `secrets` are texts that must not be in the script.
pub fn record(
    events: &[Event],
    workspace: &Workspace,
    secrets: &[String],
) -> Result<Recording, String> {
    let known = secrets.iter().map(|secret| regex::escape(secret));
    let secret =
        regex::Regex::new(&known.chain([TOKEN_PATTERN.to_owned()]).collect::<Vec<_>>().join("|"))
            .map_err(|error| error.to_string())?;
    let mut recorder = Recorder {
        files: Files::new(events, workspace, secret.clone()),
        state: State::default(),
        top: Map::new(),
        steps: Vec::new(),
        replies: Vec::new(),
        played: Vec::new(),
        granted: Vec::new(),
        turn: None,
    };
    for event in events {
        recorder.take(event);
        recorder.state.apply(event);
    }
    recorder.interrupt("cancel");
    let Recorder { files, state, mut top, steps, replies, played, granted, .. } = recorder;
    if replies.is_empty() {
        return Err("The session has no turn to record.".to_owned());
    }
    let rules = workspace.rules.all()?.into_iter().filter(|rule| !granted.contains(&rule.pattern));
    let rules: Value = rules.map(|Rule { pattern, action }| (pattern, json!(action))).collect();
    top.shift_insert(0, "name".to_owned(), state.ui.title.into());
    let mock = tidy(
        json!({"strict": true, "default_delay": 0, "window": state.ui.window.map(|window| window.tokens), "replies": replies}),
    );
    let rest = [
        ("permissions", rules),
        ("steps", steps.into()),
        ("mock", mock),
        ("calls", played.into()),
        ("files", files.initial.into()),
    ];
    top.extend(rest.map(|(key, value)| (key.to_owned(), value)));
    let mut script = tidy(top.into());
    rewrite(&mut script, &|text| {
        secret.replace_all(&text.replace(&workspace.name(), "/workspace"), REDACTED).into_owned()
    });
    let listed: String =
        files.held.iter().map(|path| format!("#   {}\n", path.escape_debug())).collect();
    let header = if listed.is_empty() {
        String::new()
    } else {
        format!("# It holds content of these files:\n{listed}")
    };
    let yaml = serde_saphyr::to_string(&script).map_err(|error| error.to_string())?;
    Ok(Recording {
        yaml: format!(
            "# A recorded session. Run it with `praisonai tui simulate FILE --assert`.\n{header}{yaml}"
        ),
        files: files.held.into_iter().collect(),
    })
}

/// Drops the fields that say nothing.
fn tidy(mut value: Value) -> Value {
    let says_nothing = |value: &Value| {
        value.is_null() || *value == "" || *value == json!([]) || *value == json!({})
    };
    value
        .as_object_mut()
        .into_iter()
        .for_each(|fields| fields.retain(|_, value| !says_nothing(value)));
    value
}

fn rewrite(value: &mut Value, change: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite(item, change)),
        Value::Object(fields) => {
            *fields = std::mem::take(fields)
                .into_iter()
                .map(|(key, value)| (change(&key), value))
                .collect();
            fields.values_mut().for_each(|field| rewrite(field, change));
        }
        _ => {}
    }
}

fn is_handoff(run: &praisonai_state::ui::Run) -> bool {
    !run.input.assignments.is_empty() && run.input.typed.is_some()
}

fn step(action: &str, args: Value) -> Value {
    tidy(json!({"action": action, "args": args}))
}

impl Recorder<'_> {
    fn input(&mut self, line: &str) {
        self.steps.push(step("input", json!({"content": line})));
    }

    fn take(&mut self, event: &Event) {
        let run = event.run_id.as_ref().and_then(|id| self.state.ui.run(id)).cloned();
        let is_root = run.as_ref().is_some_and(|run| run.parent.is_none());
        let in_turn = self.turn.is_some()
            && self.state.ui.foreground().is_some_and(|front| {
                front.kind == RunKind::Turn
                    || JOBS.iter().any(|job| front.input.text.starts_with(job))
            });
        match (&event.kind, run) {
            (EventKind::SessionStarted(start), _) => self.top.extend([
                ("model".to_owned(), json!(start.model)),
                ("approval".to_owned(), json!(start.mode)),
            ]),
            (EventKind::ModelChanged { model }, _) => {
                self.steps.push(step("model", json!({"model": model})))
            }
            (EventKind::ModeChanged { mode }, _) => {
                self.steps.push(step("restart", json!({"approval": mode})))
            }
            (EventKind::PlanChanged { on }, _) if *on != self.state.ui.plan => {
                self.input(if *on { "/plan" } else { "/plan off" })
            }
            (EventKind::ConversationCleared {}, _) => self.input("/clear"),
            (EventKind::RunStarted {}, Some(run)) if is_root && self.turn.is_none() => {
                let start = self.steps.len();
                match run.kind {
                    RunKind::Turn if run.retry_of.is_some() => {
                        self.steps.push(step("retry", Value::Null))
                    }
                    RunKind::Turn if is_handoff(&run) => self.input(run.input.shown()),
                    RunKind::Turn => {
                        run.input.attachments.iter().for_each(|attachment| self.attach(attachment));
                        self.steps.push(step("submit", json!({"content": run.input.text})));
                    }
                    _ if JOBS.iter().any(|job| run.input.text.starts_with(job)) => {
                        self.input(&run.input.text)
                    }
                    _ => return,
                }
                self.turn = Some(Turn { start, ..Turn::default() });
            }
            (
                EventKind::RunCompleted { .. }
                | EventKind::RunCancelled {}
                | EventKind::RunFailed(_),
                Some(run),
            ) if is_root
                && in_turn
                && self.state.ui.foreground().is_some_and(|front| front.id == run.id) =>
            {
                self.end(&event.kind, run.kind == RunKind::Turn);
            }
            // The call that began another agent is played back, so its own steps are left out.
            (_, Some(run))
                if matches!(run.kind, RunKind::Side | RunKind::Task)
                    && run.agent != "Summariser"
                    && !run
                        .parent
                        .as_ref()
                        .and_then(|parent| self.state.ui.run(parent))
                        .is_some_and(is_handoff) => {}
            (EventKind::ReplyReceived(reply), Some(run))
                if !run.input.assignments.is_empty() && !is_handoff(&run) =>
            {
                self.replies.push(written(reply))
            }
            _ if in_turn => self.follow(event),
            _ => {}
        }
    }

    fn attach(&mut self, attachment: &Attachment) {
        let (name, content) = match attachment {
            Attachment::Text { name, content } if self.files.hold(name) => (name, &**content),
            Attachment::Text { name, .. } => (name, LEFT_OUT),
            Attachment::Listing { name, content, .. }
            | Attachment::Shell { command: name, output: content } => (name, &**content),
            Attachment::Image { name, .. } => (name, "[an image]"),
        };
        self.steps.push(step("attach", json!({"name": name, "content": content})));
    }

    fn follow(&mut self, event: &Event) {
        let Some(turn) = &mut self.turn else { return };
        let name = event.kind.name();
        if let EventKind::RequestSent(_) = event.kind
            && std::mem::take(&mut turn.retried)
        {
            // An attempt that was made again changed nothing.
            self.replies.pop();
            turn.open = false;
        } else if PAUSES.contains(&name) {
            *turn.counts.entry(name).or_default() += 1;
        }
        let last = self.replies.last_mut().filter(|_| turn.open);
        match (&event.kind, last) {
            (EventKind::RequestSent(_), unanswered) => {
                unanswered.into_iter().for_each(|reply| reply["fault"] = "overflow".into());
                self.replies.push(json!({"content": "", "fault": "stall"}));
                (turn.open, turn.pause) = (true, Some((name, None)));
            }
            (EventKind::OutputChunk(chunk), Some(Value::Object(reply))) => {
                if let Some(Value::String(content)) = reply.get_mut("content") {
                    content.push_str(&chunk.content);
                }
            }
            (EventKind::RetryScheduled(_) | EventKind::ReasoningDropped {}, _) => {
                turn.retried = true
            }
            (EventKind::Compacted(_), Some(refused)) => {
                (refused["fault"], turn.open) = ("overflow".into(), false)
            }
            (EventKind::RunFailed(failed), Some(reply)) => {
                (*reply, turn.open) = (failure(reply, &failed.error, failed.cause), false)
            }
            (EventKind::ReplyReceived(reply), Some(slot)) => {
                let mut reply = reply.clone();
                reply.parts.iter_mut().for_each(|part| {
                    if let praisonai_state::Part::Call(call) = part {
                        self.files.censor(call)
                    }
                });
                let reply = &reply;
                turn.calls.extend(reply.calls().map(|call| (call.id.clone(), call.clone())));
                (*slot, turn.open) = (written(reply), false);
            }
            (EventKind::ToolApprovalRequired(question), _) => {
                turn.pause = Some((name, Some(question.call_id.clone())))
            }
            (EventKind::ToolCallStarted(call), _) => {
                turn.pause = Some((name, Some(call.call_id.clone())))
            }
            (EventKind::ToolApprovalAnswered(answered), _) => {
                let question = self
                    .state
                    .ui
                    .approvals
                    .iter()
                    .find(|asked| asked.question.call_id == answered.call_id)
                    .map(|asked| &asked.question);
                let (answer, granted) = match &answered.answer {
                    Answer::Once => (step("approve", Value::Null), Vec::new()),
                    Answer::Always => (
                        step("approve", json!({"always": "pattern"})),
                        question.map(|asked| asked.patterns.clone()).unwrap_or_default(),
                    ),
                    Answer::AlwaysTool => {
                        let tool = question.and_then(|asked| {
                            Some(format!(
                                "{}:*",
                                Toolbox::builtin().get(&asked.tool).ok()?.rule_name()
                            ))
                        });
                        (step("approve", json!({"always": "tool"})), Vec::from_iter(tool))
                    }
                    Answer::Deny { reason } => {
                        (step("deny", tidy(json!({"reason": reason}))), Vec::new())
                    }
                };
                self.granted.extend(granted);
                turn.answers.insert(answered.call_id.clone(), answer);
            }
            (EventKind::ToolCallCompleted(done), _) => self.complete(event.seq, done),
            _ => {}
        }
    }

    /// Decides whether a call runs in the replay or is played back, and notes what to expect of it.
    fn complete(&mut self, seq: u64, done: &ToolCompleted) {
        let Some(turn) = &mut self.turn else { return };
        let Some(call) = turn.calls.get(&done.call_id) else { return };
        let (result, mut answer) = (&done.result, turn.answers.remove(&done.call_id));
        let effect = Toolbox::builtin().get(&call.name).map(|tool| tool.effect()).ok();
        let is_file_tool = FILE_TOOLS.contains(&call.name.as_str());
        let is_paused_here =
            turn.pause.as_ref().is_some_and(|(_, call)| call.as_ref() == Some(&done.call_id));
        let refused_unasked = result.outcome == Outcome::Denied && answer.is_none();
        let needed = is_file_tool
            && !refused_unasked
            && (result.outcome != Outcome::NotRun || is_paused_here);
        let supplied = needed.then(|| self.files.supply(seq, done)).flatten();
        let mut expected = json!({"tool": call.name, "outcome": result.outcome});
        match supplied {
            Some(change) => {
                match (change, turn.writer) {
                    (Some((path, content)), Some(writer)) => {
                        self.played[writer]["files"][path] = json!(content)
                    }
                    (Some((path, Some(content))), None) => self.steps.insert(
                        turn.start,
                        step("edit", json!({"path": path, "content": content})),
                    ),
                    (Some((path, None)), None) => {
                        self.steps.insert(turn.start, step("delete", json!({"path": path})))
                    }
                    (None, _) => {}
                }
                expected["target"] = done.target.clone().into();
                if let Some((hash, content)) = self.files.after(done) {
                    expected["version"] = json!(hash.map(|hash| head(hash, VERSION_CHARS)));
                    turn.changed.extend(
                        effect
                            .is_some_and(Effect::mutates)
                            .then(|| (done.target.clone(), json!(content))),
                    );
                }
            }
            None if result.outcome == Outcome::NotRun || call.malformed.is_some() => {}
            None if effect == Some(Effect::Execute)
                && result.outcome == Outcome::Denied
                && !refused_unasked => {}
            None => {
                let content = if is_file_tool && !self.files.hold(&done.target) {
                    LEFT_OUT
                } else {
                    &result.content
                };
                let outcome = Some(result.outcome).filter(|outcome| *outcome != Outcome::Ok);
                if effect == Some(Effect::Execute) && !refused_unasked {
                    turn.writer = Some(self.played.len());
                    turn.changed.clear();
                    call.arguments
                        .get("cwd")
                        .and_then(Value::as_str)
                        .into_iter()
                        .for_each(|folder| self.files.make_folder(folder));
                } else {
                    answer = None;
                }
                self.played.push(tidy(json!({"tool": call.name, "arguments": call.arguments, "outcome": outcome, "content": content})));
            }
        }
        self.steps.extend(answer);
        turn.tools.push(expected);
    }

    /// Stops the turn where it was waiting.
    fn interrupt(&mut self, action: &str) {
        let Some(turn) = &mut self.turn else { return };
        match turn.pause.take() {
            Some(("tool_approval_required", _)) => {
                self.steps.push(step("wait", json!({"condition": "approval"})))
            }
            Some((event, _)) if event == "request_sent" => {
                self.steps.push(step("wait", json!({"event": event, "count": turn.counts[event]})))
            }
            _ => self.steps.push(step("sleep", json!({"seconds": 0.1}))),
        }
        self.steps.push(step(action, Value::Null));
    }

    fn end(&mut self, ending: &EventKind, is_turn: bool) {
        let is_open = self.turn.as_ref().is_some_and(|turn| turn.open);
        match ending {
            EventKind::RunCancelled {} => self.interrupt("cancel"),
            EventKind::RunFailed(failed) if failed.cause == Cause::Crash => self.interrupt("crash"),
            EventKind::RunFailed(failed) => self
                .replies
                .last_mut()
                .filter(|_| is_open)
                .into_iter()
                .for_each(|reply| *reply = failure(reply, &failed.error, failed.cause)),
            _ => {}
        }
        let Some(turn) = self.turn.take() else { return };
        let mut expected =
            json!({"events": [ending.name()], "tools": turn.tools, "files": turn.changed});
        match ending {
            EventKind::RunCompleted { output } if is_turn => {
                expected["reply"] = output.clone().into()
            }
            EventKind::RunFailed(failed)
                if failed.cause == Cause::Limit && failed.error.contains("step limit") =>
            {
                self.top.insert("max_steps".to_owned(), turn.counts["request_sent"].into());
            }
            // An undo has put files back.
            _ if !is_turn => self.files.forget(),
            _ => {}
        }
        self.steps.push(json!({"action": "wait", "expected": tidy(expected)}));
    }
}

fn written(reply: &Reply) -> Value {
    let calls: Vec<_> = reply
        .calls()
        .map(|call| tidy(json!({"name": call.name, "arguments": call.arguments})))
        .collect();
    let fault = match reply.finish {
        _ if reply.calls().any(|call| call.malformed.is_some()) => Some("broken_arguments"),
        Finish::Length => Some("length"),
        Finish::Filtered => Some("rejected"),
        Finish::Complete => None,
    };
    let input = Some(reply.usage.input).filter(|tokens| *tokens > 0);
    tidy(
        json!({"content": reply.text(), "tool_calls": calls, "fault": fault, "input_tokens": input}),
    )
}

fn failure(partial: &Value, error: &str, cause: Cause) -> Value {
    tidy(
        json!({"content": partial["content"], "error": error, "fault": (cause == Cause::Rejected).then_some("rejected")}),
    )
}

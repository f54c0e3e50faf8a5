//! Records a tool call: the answer that it got, and whether the replay runs it or plays it back.

use praisonai_state::Answer;
use praisonai_state::event::{Outcome, QuestionAnswered, ToolCompleted};
use praisonai_state::words::head;
use praisonai_tools::Toolbox;
use praisonai_workspace::Effect;
use serde_json::{Value, json};

use super::LEFT_OUT;
use super::files::Change;
use super::session::Recorder;
use super::written::{step, tidy};
use crate::expect::VERSION_CHARS;

/// The tools that really run in a replay.
const FILE_TOOLS: &[&str] =
    &["read_file", "write_file", "acp_create_file", "acp_edit_file", "acp_delete_file"];

impl Recorder<'_> {
    /// Keeps the step that gives an answer, and notes the rules that it saved.
    pub(super) fn answer(&mut self, answered: &QuestionAnswered) {
        let Some(turn) = &mut self.turn else { return };
        let mut questions = self.state.ui.approvals.iter().map(|approval| &approval.question);
        let asked = questions.find(|question| question.call_id == answered.call_id);
        let answer = match &answered.answer {
            Answer::Once => step("approve", Value::Null),
            Answer::Always => {
                if let Some(asked) = asked {
                    self.granted.extend_from_slice(&asked.patterns);
                }
                step("approve", json!({"always": "pattern"}))
            }
            Answer::AlwaysTool => {
                if let Some(asked) = asked
                    && let Ok(tool) = Toolbox::builtin().get(&asked.tool)
                {
                    self.granted.push(format!("{}:*", tool.rule_name()));
                }
                step("approve", json!({"always": "tool"}))
            }
            Answer::Deny { reason } => step("deny", tidy(json!({"reason": reason}))),
        };
        turn.answers.insert(answered.call_id.clone(), answer);
    }

    /// Decides whether a call runs in the replay or is played back, and notes what to expect of it.
    pub(super) fn complete(&mut self, seq: u64, done: &ToolCompleted) {
        let Some(turn) = &mut self.turn else { return };
        let Some(call) = turn.calls.get(&done.call_id) else { return };
        let (outcome, mut answer) = (done.result.outcome, turn.answers.remove(&done.call_id));
        let effect = Toolbox::builtin().get(&call.name).map(|tool| tool.effect()).ok();
        let is_file_tool = FILE_TOOLS.contains(&call.name.as_str());
        let refused_unasked = outcome == Outcome::Denied && answer.is_none();
        // A command is asked about in the replay too, even when its result is played back.
        let is_judged = effect == Some(Effect::Execute) && !refused_unasked;
        let runs = is_file_tool
            && !refused_unasked
            && (outcome != Outcome::NotRun || turn.is_paused_at(&done.call_id));
        let supplied = if runs { self.files.supply(seq, done) } else { None };
        let mut expected = json!({"tool": call.name, "outcome": outcome});
        match supplied {
            Some(change) => {
                match (change, turn.writer) {
                    (Some((path, content)), Some(writer)) => {
                        self.played[writer]["files"][path] = json!(content);
                    }
                    (Some(change), None) => self.steps.insert(turn.start, by_user(change)),
                    (None, _) => {}
                }
                expected["target"] = done.target.clone().into();
                if let Some((hash, content)) = self.files.after(done) {
                    expected["version"] = json!(hash.map(|hash| head(hash, VERSION_CHARS)));
                    if effect.is_some_and(Effect::mutates) {
                        turn.changed.insert(done.target.clone(), json!(content));
                    }
                }
            }
            None if outcome == Outcome::NotRun || call.malformed.is_some() => {}
            None if is_judged && outcome == Outcome::Denied => {}
            None => {
                let is_secret = is_file_tool && !self.files.hold(&done.target);
                if is_judged {
                    turn.writer = Some(self.played.len());
                    turn.changed.clear();
                    if let Some(folder) = call.arguments.get("cwd").and_then(Value::as_str) {
                        self.files.make_folder(folder);
                    }
                } else {
                    answer = None;
                }
                self.played.push(tidy(json!({
                    "tool": call.name,
                    "arguments": call.arguments,
                    "outcome": (outcome != Outcome::Ok).then_some(outcome),
                    "content": if is_secret { LEFT_OUT } else { &done.result.content },
                })));
            }
        }
        self.steps.extend(answer);
        turn.tools.push(expected);
    }
}

/// The step in which the user makes a change that no call accounts for.
fn by_user((path, content): Change) -> Value {
    match content {
        Some(content) => step("edit", json!({"path": path, "content": content})),
        None => step("delete", json!({"path": path})),
    }
}

//! Records a tool call: the answer that it got, and whether the replay runs it or plays it back.

use praisonai_state::event::{
    Denial, Outcome, QuestionAnswered, Restriction, ToolCompleted, ToolResult,
};
use praisonai_state::words::head;
use praisonai_state::{Answer, ApprovalMode, Call, Event};
use praisonai_tools::{Condition, Relation, SKILL_TOOL, Tool, patch};
use praisonai_workspace::Effect;
use praisonai_workspace::permissions::{Policy, Rule, Verdict};
use serde_json::{Value, json};

use super::files::{Content, Preparation};
use super::script::{LEFT_OUT, step, without_empty_fields};
use super::session::Recorder;
use crate::effects::acts_for_another;
use crate::expect::VERSION_CHARS;

const NOT_DENIED: &str = "This call was denied in the session.";

/// How the replay treats the calls of a tool.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ToolKind {
    /// It reads one file, and runs again if that file's content can be had.
    ReadsFile,
    /// It changes one file, and runs again if that file's content can be had.
    WritesFile,
    /// Its result is played back, after the same question.
    Command,
    /// Its result is played back, with no question.
    Other,
}

impl ToolKind {
    fn of(tool: &dyn Tool) -> Self {
        match tool.effect() {
            Effect::Execute => Self::Command,
            // What a patch did is played back, as for a command.
            Effect::Write if matches!(tool.traits().relation, Some(Relation::StandsInFor(_))) => {
                Self::Command
            }
            Effect::Read if tool.traits().targets_one_file => Self::ReadsFile,
            _ if tool.traits().targets_one_file => Self::WritesFile,
            _ => Self::Other,
        }
    }

    fn is_file_tool(self) -> bool {
        matches!(self, Self::ReadsFile | Self::WritesFile)
    }
}

impl Recorder<'_> {
    /// Keeps the step that gives an answer, and notes the rules that it saved.
    pub(super) fn record_answer(&mut self, answered: &QuestionAnswered) {
        let Some(turn) = &mut self.turn else { return };
        let mut questions = self.state.ui.approvals.iter().map(|approval| &approval.question);
        let question = questions.find(|question| question.call_id == answered.call_id);
        let answer = match &answered.answer {
            Answer::Once => step("approve", Value::Null),
            Answer::Session => step("approve", json!({"always": "session"})),
            Answer::Auto => step("approve", json!({"always": "auto"})),
            Answer::Always => {
                if let Some(question) = question {
                    self.granted.extend_from_slice(&question.patterns);
                }
                step("approve", json!({"always": "pattern"}))
            }
            Answer::AlwaysTool => {
                if let Some(question) = question {
                    let tool = self.tools.get(&question.tool);
                    self.granted
                        .push(format!("{}:*", tool.map_or(&*question.tool, |it| it.rule_name())));
                }
                step("approve", json!({"always": "tool"}))
            }
            Answer::Reply { text } => step("answer", json!({"text": text})),
            Answer::Deny { reason } => {
                step("deny", without_empty_fields(json!({"reason": reason})))
            }
        };
        turn.answers.insert(answered.call_id.clone(), answer);
    }

    /// Decides whether a call runs in the replay or is played back, and notes what to expect of it.
    /// `event` is the one with its result.
    pub(super) fn record_call(&mut self, event: &Event, done: &ToolCompleted) {
        let is_decided_again = self.is_denied_again(done);
        let Some(turn) = &mut self.turn else { return };
        let Some(call) = turn.calls.get(&(event.run_id.clone(), done.call_id.clone())).cloned()
        else {
            return;
        };
        let mut answer = turn.answers.remove(&done.call_id);
        let ran_as_read = turn.reads.remove(&done.call_id);
        self.called_tools.insert(call.name.clone());
        let tool = self.tools.get(&call.name).ok();
        let kind = match tool {
            Some(tool) => ToolKind::of(&**tool),
            None if self.server_tools.contains_key(&call.name) => ToolKind::Command,
            None => ToolKind::Other,
        };
        let has_delegated = tool.is_some_and(|tool| tool.traits().condition == Condition::Autonomy)
            && done.result.outcome == Outcome::Ok
            && done.result.task_id.is_none()
            && std::mem::take(&mut turn.has_delegated);
        let outcome = done.result.outcome;
        let was_planned = outcome != Outcome::NotRun || turn.is_waiting_for(&done.call_id);
        // Whatever denied it, such as a launch in which nobody could be asked, may not hold in the
        // replay.
        let was_denied_unasked = outcome == Outcome::Denied && answer.is_none();
        let was_denied_by_plan_mode = done.result.denial == Some(Denial::ReadOnly)
            && self.state.ui.effective_mode() == ApprovalMode::Plan;

        let may_be_asked =
            kind == ToolKind::Command || tool.is_some_and(|tool| tool.effect().mutates());
        if may_be_asked && !was_denied_unasked && !turn.held_changes.is_empty() {
            self.steps.append(&mut turn.held_changes);
            // What is expected counts from the latest line.
            turn.expected_tools.clear();
            turn.expected_hooks.clear();
            turn.requests_before_line = self.replies.requests();
        }

        let mut expected = json!({"tool": call.name, "outcome": outcome});
        if !done.result.blocked.is_empty() {
            // This tells the recorded failure from the error of a rule that is gone.
            expected["exit_code"] = json!(done.result.exit_code);
        }
        let may_run = kind.is_file_tool() && was_planned && !was_denied_unasked;
        if outcome != Outcome::Denied {
            self.drop_stand_in(&call);
        }
        if is_decided_again && answer.is_none() && !was_denied_by_plan_mode {
            answer = self.record_denial(&call, done, &mut expected);
        } else if has_delegated || (outcome == Outcome::Ok && self.reads_setup(done, kind)) {
            self.real_calls.push(call);
        } else if may_run && let Some(preparation) = self.files.prepare(event.seq, done) {
            self.record_real_call(done, kind, preparation, &mut expected);
            self.real_calls.push(call);
        } else if outcome == Outcome::NotRun || call.malformed.is_some() || was_denied_by_plan_mode
        {
            // The engine gives this result by itself, once it has planned the call.
            self.add_folder_of(&call);
            if was_denied_by_plan_mode {
                expected["denial"] = json!(done.result.denial);
            }
        } else if ran_as_read {
            // In the replay, a command that was allowed as a read is neither asked about nor denied.
            self.play_back(&call, done, &done.result.content);
            if let Some(replayed) = self.replayed_calls.last_mut() {
                replayed["needs_approval"] = false.into();
            }
            answer = None;
        } else if kind == ToolKind::Command
            && !was_denied_unasked
            && patch::patch_in(&call.arguments).is_some()
        {
            // The replay lacks the patch's files, and so cannot find out by itself whether it applies.
            self.record_command(&call, done);
            if let Some(replayed) = self.replayed_calls.last_mut() {
                replayed["needs_approval"] = (outcome == Outcome::Ok || answer.is_some()).into();
            }
        } else if kind == ToolKind::Command && !was_denied_unasked {
            // A command that the user denied is denied again, and needs no result.
            if outcome != Outcome::Denied {
                self.record_command(&call, done);
            }
        } else {
            let is_secret = kind.is_file_tool() && !self.files.quote(&done.target);
            let content = if is_secret { LEFT_OUT } else { &done.result.content };
            self.play_back(&call, done, content);
            answer = None;
        }

        // The replay denies a command in plan mode, where a rule may have put it to the user.
        if kind == ToolKind::Command && self.state.ui.effective_mode() == ApprovalMode::Plan {
            answer = None;
        }
        if let Some(answer) = answer {
            self.steps.push(answer);
        }
        if let Some(turn) = &mut self.turn {
            turn.expected_tools.push(expected);
        }
    }

    /// Whether the replay's own mode and rules can be left to deny a call as the session's did.
    fn is_denied_again(&self, done: &ToolCompleted) -> bool {
        // A change of the rules during a turn comes too late in the replay.
        let is_unchanged = self.turn.as_ref().is_some_and(|turn| turn.held_changes.is_empty());
        let is_decided_alike = match &done.result.denial {
            // A script has no home.
            Some(Denial::Rule { pattern }) => !pattern.contains('~'),
            Some(Denial::RejectMode | Denial::Unattended | Denial::Hook { .. }) => true,
            Some(Denial::ReadOnly | Denial::User { .. }) | None => false,
        };
        self.pins_denials && is_unchanged && is_decided_alike
    }

    /// Expects the same reason for the denial. Gives the step that answers, if the replay will ask.
    fn record_denial(
        &mut self,
        call: &Call,
        done: &ToolCompleted,
        expected: &mut Value,
    ) -> Option<Value> {
        self.add_folder_of(call);
        // Should the call be let through, this is played, and the expectation fails.
        let stand_in = stand_in_for(call);
        let is_equal = |real: &Call| real.name == call.name && real.arguments == call.arguments;
        if !self.real_calls.iter().any(is_equal) && !self.replayed_calls.contains(&stand_in) {
            self.replayed_calls.push(stand_in);
        }
        match &done.result.denial {
            Some(Denial::Unattended) => return Some(step("deny", Value::Null)),
            Some(Denial::Rule { pattern }) => {
                self.denying.push(Rule { pattern: pattern.clone(), action: Verdict::Deny });
            }
            _ => {}
        }
        expected["denial"] = json!(done.result.denial);
        None
    }

    /// A call that was denied once and is let through now must not be answered by the stand-in.
    fn drop_stand_in(&mut self, call: &Call) {
        let stand_in = stand_in_for(call);
        if let Some(replayed) = self.replayed_calls.iter_mut().find(|it| **it == stand_in) {
            *replayed = Value::Null;
        }
    }

    /// Whether a call reads a part of the project's setup, which the replay reads as it then is.
    fn reads_setup(&self, done: &ToolCompleted, kind: ToolKind) -> bool {
        let loads_skill =
            done.tool == SKILL_TOOL && self.project.is_some_and(|it| it.has_skill(&done.target));
        loads_skill || (kind == ToolKind::ReadsFile && self.files.is_setup_file(&done.target))
    }

    fn record_real_call(
        &mut self,
        done: &ToolCompleted,
        kind: ToolKind,
        preparation: Preparation,
        expected: &mut Value,
    ) {
        let Some(turn) = &mut self.turn else { return };
        // A change that no file tool made is put down to the turn's latest command, or else the
        // user.
        if let Preparation::Change(content) = preparation {
            match turn.latest_command {
                Some(index) => self.replayed_calls[index]["files"][&done.target] = json!(content),
                None => self.steps.insert(turn.first_step, users_change(&done.target, content)),
            }
        }
        expected["target"] = done.target.clone().into();
        let Some(seen) = &done.result.seen else { return };
        let Some(content) = self.files.track(&done.target, seen.hash.as_deref()) else { return };
        expected["version"] = json!(seen.hash.as_ref().map(|hash| head(hash, VERSION_CHARS)));
        if kind == ToolKind::WritesFile {
            turn.expected_files.insert(done.target.clone(), json!(content));
        }
    }

    fn record_command(&mut self, call: &Call, done: &ToolCompleted) {
        let Some(turn) = &mut self.turn else { return };
        turn.latest_command = Some(self.replayed_calls.len());
        // The real command may have changed any file, and the one that is played back will not.
        turn.expected_files.clear();
        self.add_folder_of(call);
        self.play_back(call, done, &done.result.content);
    }

    /// A command can be planned only if its folder exists.
    fn add_folder_of(&mut self, call: &Call) {
        if let Some(Value::String(folder)) =
            call.arguments.get("cwd").or(call.arguments.get("workdir"))
        {
            self.files.add_folder(folder);
        }
    }

    /// The deny rules that kept files from a search, or through the sandbox from a command.
    fn rules_that_hid_files(&self, result: &ToolResult) -> Vec<String> {
        let mut patterns = result.hidden_by.clone();
        for blocked in result.blocked.iter().filter(|it| it.restriction == Restriction::Rule) {
            let policy = Policy::new(ApprovalMode::Prompt, self.workspace.clone(), self.tools);
            if let (Ok(policy), Ok(path)) = (policy, self.workspace.locate(&blocked.target))
                && let Some(rule) =
                    policy.rule_denying_read(&path).or(policy.rule_denying_write(&path))
                && !patterns.contains(&rule.pattern)
            {
                patterns.push(rule.pattern.clone());
            }
        }
        patterns
    }

    /// Adds an item to the script's `calls`.
    fn play_back(&mut self, call: &Call, done: &ToolCompleted, content: &str) {
        let mut replayed = json!({"tool": call.name, "arguments": call.arguments});
        let is_equal = |real: &mut Call| real.name == call.name && real.arguments == call.arguments;
        let skip = self.real_calls.extract_if(.., is_equal).count();
        if skip > 0 {
            replayed["skip"] = skip.into();
        }
        if done.result.outcome != Outcome::Ok {
            replayed["outcome"] = json!(done.result.outcome);
        }
        if self.tools.get(&call.name).is_ok_and(|tool| acts_for_another(&**tool)) {
            replayed["needs_approval"] = (done.result.outcome != Outcome::Denied).into();
        }
        if done.result.outcome == Outcome::Denied && self.server_tools.contains_key(&call.name) {
            replayed["needs_approval"] = false.into();
        }
        if self.pins_denials {
            replayed["hidden_by"] = self.rules_that_hid_files(&done.result).into();
        }
        replayed["exit_code"] = json!(done.result.exit_code);
        replayed["content"] = content.into();
        self.replayed_calls.push(without_empty_fields(replayed));
    }
}

fn stand_in_for(call: &Call) -> Value {
    json!({"tool": call.name, "arguments": call.arguments, "needs_approval": true, "content": NOT_DENIED})
}

fn users_change(path: &str, content: Content) -> Value {
    match content {
        Some(content) => step("edit", json!({"path": path, "content": content})),
        None => step("delete", json!({"path": path})),
    }
}

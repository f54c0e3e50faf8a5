//! Gets permission for a planned call: from the policy, and where that says so, from a person.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_state::event::{
    Denial, HookEvent, Level, Outcome, Preview, Question, SimilarCalls, Similarity, ToolResult,
};
use praisonai_state::{Answer, ApprovalMode, CallId, EventKind};
use praisonai_tools::{Action, Tool};
use praisonai_workspace::permissions::{Asking, Rule, Verdict};
use praisonai_workspace::{Access, Decision, Effect, blocking, sandbox};
use serde_json::json;
use tokio::sync::{oneshot, watch};

use super::calls::PlannedCall;
use super::{Agent, RunError};

/// A longer pattern is not suggested as a rule, since nobody would type it.
const LONGEST_SUGGESTED_PATTERN: usize = 100;

/// The way back to each run that waits for an answer.
#[derive(Clone, Default)]
pub(crate) struct PendingApprovals {
    expected: Arc<Mutex<HashMap<CallId, oneshot::Sender<Answer>>>>,
    /// Signals each change of the mode or the rules.
    changes: watch::Sender<()>,
}

impl PendingApprovals {
    fn expect(&self, call: CallId) -> oneshot::Receiver<Answer> {
        let (sender, receiver) = oneshot::channel();
        let mut expected = self.expected.lock();
        expected.retain(|_, sender| !sender.is_closed());
        expected.insert(call, sender);
        receiver
    }

    /// The way to give a call its answer. Whoever takes it settles the question.
    pub(crate) fn take(&self, call: &CallId) -> Option<oneshot::Sender<Answer>> {
        self.expected.lock().remove(call)
    }

    /// Has each waiting call check whether it still needs an answer.
    pub(crate) fn reconsider(&self) {
        self.changes.send_replace(());
    }
}

/// The mode and the rules as they stood at one moment.
pub(super) struct Terms {
    pub(super) mode: ApprovalMode,
    changes: watch::Receiver<()>,
}

/// Whether a call may run.
pub(super) enum Permit {
    /// By the mode or the rules.
    Allowed,
    /// By the user.
    Approved,
    Refused(Box<ToolResult>),
}

impl Permit {
    fn denied(denial: Denial) -> Self {
        Self::Refused(denied(denial, None).into())
    }
}

/// How a question has ended.
enum Settled {
    Answered(Answer),
    /// By a change of the mode or the rules.
    Allowed,
    /// Likewise.
    Denied(Denial),
}

/// A yes settles every question, but overrides neither plan mode nor a rule that denies.
fn after_approval(decision: Decision) -> Decision {
    match decision {
        Decision::Ask(_) | Decision::Deny(Denial::RejectMode) => Decision::Allow,
        other => other,
    }
}

/// The pattern for every call of a tool.
fn any_use_of(tool: &dyn Tool) -> String {
    format!("{}:*", tool.rule_name())
}

/// The result of a call that may not run. `asked_because` is why it needed approval.
pub(super) fn denied(denial: Denial, asked_because: Option<&str>) -> ToolResult {
    let content = match &denial {
        Denial::Rule { pattern } => format!("Denied: the user's rule `{pattern}` denies it."),
        Denial::ReadOnly => {
            "Denied: this turn is read-only (plan mode or a review). Nothing may be changed, and the only commands that run are plain reads of the workspace, such as git diff, ls and grep."
                .to_owned()
        }
        Denial::RejectMode => {
            "Denied: it needs approval, and the approval mode is `reject`.".to_owned()
        }
        Denial::Unattended => format!(
            "Denied: it needs approval{}, and nobody can be asked in this run.",
            in_brackets(asked_because)
        ),
        Denial::Hook { reason } => format!("Denied by a hook of the user's. {reason}").trim_end().to_owned(),
        Denial::User { reason: Some(reason) } => format!("User denied: {reason}"),
        Denial::User { reason: None } => "User denied this call.".to_owned(),
    };
    ToolResult { denial: Some(denial), ..ToolResult::new(Outcome::Denied, content, "denied") }
}

fn in_brackets(reason: Option<&str>) -> String {
    reason.map(|reason| format!(" ({reason})")).unwrap_or_default()
}

/// Tells the user of a run that cannot ask how to let such a call through.
fn how_to_allow(tool: &str, asking: &Asking, is_asked_by_hook: bool) -> String {
    let because = in_brackets(asking.reason.as_deref());
    if is_asked_by_hook {
        return format!("{tool} needs approval{because}, and nobody can be asked here.");
    }
    let mode = asking.passes_in;
    let mut text = format!(
        "{tool} needs approval{because}, and nobody can be asked here. To allow it, pass `--approval {mode}`"
    );
    let commands: Option<Vec<_>> = asking.patterns.iter().map(|it| command_to_allow(it)).collect();
    if let Some(commands) = commands
        && !commands.is_empty()
    {
        text += &format!(", or run `{}`", commands.join(" && "));
    }
    text + "."
}

/// The shell command that saves a rule, unless the pattern is unfit to be typed.
fn command_to_allow(pattern: &str) -> Option<String> {
    if pattern.len() >= LONGEST_SUGGESTED_PATTERN {
        return None;
    }
    Some(format!("praisonai permissions allow {}", shlex::try_quote(pattern).ok()?))
}

impl Agent {
    pub(super) async fn permit(&self, planned: &PlannedCall) -> Result<Permit, RunError> {
        let asking = match &planned.decision {
            Decision::Allow => return Ok(Permit::Allowed),
            Decision::Deny(denial) => return Ok(Permit::denied(denial.clone())),
            Decision::Ask(asking) => asking,
        };
        if !self.settings.can_ask {
            self.recorder.notify(
                Level::Warning,
                how_to_allow(&planned.call.name, asking, planned.asked_by_hook.is_some()),
            );
            let is_change = matches!(planned.access, Access::Write(_) | Access::Patch { .. });
            let change_needs = if is_change { Some(asking.passes_in) } else { None };
            let refusal = denied(Denial::Unattended, asking.reason.as_deref());
            return Ok(Permit::Refused(ToolResult { change_needs, ..refusal }.into()));
        }
        let answer = match self.ask_while_needed(planned, asking).await? {
            Settled::Answered(answer) => answer,
            Settled::Allowed => return Ok(Permit::Allowed),
            Settled::Denied(denial) => return Ok(Permit::denied(denial)),
        };
        match answer {
            Answer::Deny { reason } => return Ok(Permit::denied(Denial::User { reason })),
            Answer::Always => {
                for pattern in &asking.patterns {
                    self.always_allow(pattern.clone()).await;
                }
                self.services.approvals.reconsider();
            }
            Answer::AlwaysTool => {
                self.always_allow(any_use_of(planned.tool.as_ref())).await;
                self.services.approvals.reconsider();
            }
            // The supervisor has done what these ask for.
            Answer::Once | Answer::Session | Answer::Auto => {}
            Answer::Reply { text } => {
                return Ok(Permit::denied(Denial::User { reason: Some(text) }));
            }
        }
        // Plan mode or a rule that denies may have come while the question stood.
        Ok(match after_approval(self.decide_in(self.mode(), planned).await?) {
            Decision::Deny(denial) => Permit::denied(denial),
            _ => Permit::Approved,
        })
    }

    pub(super) fn terms(&self) -> Terms {
        Terms { mode: self.mode(), changes: self.services.approvals.changes.subscribe() }
    }

    fn have_changed(&self, terms: &Terms) -> bool {
        terms.mode != self.mode() || terms.changes.has_changed().unwrap_or(false)
    }

    /// Decides anew on each call whose terms have changed. The decisions hold until the caller next waits.
    pub(super) async fn decide_again(
        &self,
        calls: &mut [(PlannedCall, Action)],
    ) -> Result<(), RunError> {
        while let Some((planned, _)) = calls.iter_mut().find(|(it, _)| self.have_changed(&it.terms))
        {
            planned.terms = self.terms();
            let decision = self.decide_in(planned.terms.mode, planned).await?;
            planned.decision =
                if planned.is_approved { after_approval(decision) } else { decision };
        }
        Ok(())
    }

    /// What would become of the call in a mode, with the rules as they are now.
    pub(super) async fn decide_in(
        &self,
        mode: ApprovalMode,
        planned: &PlannedCall,
    ) -> Result<Decision, RunError> {
        let policy = self.policy_in(mode).await?;
        let (tool, access) = (planned.tool.clone(), planned.access.clone());
        let decision = blocking(move || policy.decide(tool.as_ref(), &access)).await;
        Ok(match (decision, &planned.asked_by_hook) {
            (decision @ Decision::Deny(_), _) | (decision, None) => decision,
            (_, Some(_)) if mode == ApprovalMode::Reject => Decision::Deny(Denial::RejectMode),
            (_, Some(asking)) => Decision::Ask(asking.clone()),
        })
    }

    /// Asks about a call. If a change of the mode or the rules decides on it first, the question is
    /// withdrawn.
    async fn ask_while_needed(
        &self,
        planned: &PlannedCall,
        asking: &Asking,
    ) -> Result<Settled, RunError> {
        let approvals = &self.services.approvals;
        let mut changes = approvals.changes.subscribe();
        if self.have_changed(&planned.terms) {
            changes.mark_changed();
        }
        let question = self.question(planned, asking).await?;
        let call_id = question.call_id.clone();
        let mut answer = pin!(self.ask(question));
        loop {
            tokio::select! {
                biased;
                answer = &mut answer => return Ok(Settled::Answered(answer?)),
                Ok(()) = changes.changed() => {}
            }
            let settled = match self.decide_in(self.mode(), planned).await? {
                Decision::Ask(_) => continue,
                Decision::Allow => Settled::Allowed,
                Decision::Deny(denial) => Settled::Denied(denial),
            };
            // An answer that has come meanwhile counts.
            if approvals.take(&call_id).is_some() {
                self.recorder.record(EventKind::ToolApprovalWithdrawn { call_id });
                return Ok(settled);
            }
        }
    }

    async fn question(&self, planned: &PlannedCall, asking: &Asking) -> Result<Question, RunError> {
        Ok(Question {
            call_id: planned.call.id.clone(),
            tool: planned.call.name.clone(),
            target: planned.access.target().to_owned(),
            risk: asking.risk,
            preview: planned.preview.clone(),
            reason: asking.reason.clone(),
            patterns: asking.patterns.clone(),
            blanket: asking.blanket,
            session: self.similar_calls(planned, asking),
            auto: self.offers_auto(planned).await?,
        })
    }

    /// The calls that can be allowed along with this one. "Any command" is never such a kind.
    fn similar_calls(&self, planned: &PlannedCall, asking: &Asking) -> Option<SimilarCalls> {
        let tool = planned.tool.as_ref();
        if !asking.blanket
            || matches!(
                planned.access,
                Access::Command { .. } | Access::Input { .. } | Access::Fetch { .. }
            )
        {
            if asking.patterns.is_empty() {
                return None;
            }
            let patterns = asking.patterns.clone();
            return Some(SimilarCalls { kind: Similarity::Pattern, patterns });
        }
        let is_edit = match &planned.access {
            Access::Write(_) => tool.effect() == Effect::Write,
            Access::Patch { files, .. } => files.iter().all(|file| !file.is_deleted),
            _ => false,
        };
        let mut patterns = vec![any_use_of(tool)];
        if !is_edit {
            return Some(SimilarCalls { kind: Similarity::Tool, patterns });
        }
        // A rule for `write` would allow deleting too, and so would one for the tool that patches.
        if matches!(planned.access, Access::Patch { .. }) {
            patterns.clear();
        }
        for other in self.effects.tools.iter() {
            if other.effect() == Effect::Write && other.traits().targets_one_file {
                patterns.push(any_use_of(other.as_ref()));
            }
        }
        patterns.sort_unstable();
        patterns.dedup();
        Some(SimilarCalls { kind: Similarity::Edits, patterns })
    }

    /// Whether `auto` would let the call through, and would confine the commands that follow.
    async fn offers_auto(&self, planned: &PlannedCall) -> Result<bool, RunError> {
        if !self.mode().can_rise_to_auto() {
            return Ok(false);
        }
        // What a confined workspace logs must not depend on the machine.
        let has_sandbox =
            self.in_workspace(|workspace| workspace.is_confined() || sandbox::level().is_some());
        Ok(has_sandbox.await
            && self.decide_in(ApprovalMode::Auto, planned).await? == Decision::Allow)
    }

    /// Puts a question to the user, and waits for the answer.
    pub(crate) async fn ask(&self, question: Question) -> Result<Answer, RunError> {
        let answer = self.services.approvals.expect(question.call_id.clone());
        let kind = if matches!(question.preview, Preview::Choices { .. }) {
            "elicitation_dialog"
        } else {
            "permission_prompt"
        };
        let message = format!("praisonai needs your answer about {}", question.tool);
        self.recorder.record(EventKind::ToolApprovalRequired(question));
        let fields = json!({"message": message, "title": "praisonai", "notification_type": kind});
        self.run_hooks(HookEvent::Notification, Some(kind), fields).await;
        self.unless_cancelled(answer).await?.map_err(|_| RunError::Cancelled)
    }

    async fn always_allow(&self, pattern: String) {
        let saved = format!("Always allowed in this project: {pattern}");
        let rule = Rule { pattern, action: Verdict::Allow };
        match self.in_workspace(move |workspace| workspace.rules.add(rule)).await {
            Ok(()) => self.recorder.notify(Level::Info, saved),
            Err(error) => {
                self.recorder.notify(Level::Warning, format!("Allowed this once only: {error}"));
            }
        }
    }
}

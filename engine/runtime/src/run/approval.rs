//! Gets permission for a planned call: from the policy, and where that says so, from a person.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_state::event::{Denial, Level, Outcome, Question, ToolResult};
use praisonai_state::{Answer, ApprovalMode, CallId, EventKind};
use praisonai_workspace::Decision;
use praisonai_workspace::permissions::{Asking, Rule, Verdict};
use tokio::sync::oneshot;

use super::calls::PlannedCall;
use super::{Agent, RunError};

/// A longer pattern is not suggested as a rule, since nobody would type it.
const LONGEST_SUGGESTED_PATTERN: usize = 100;

/// The way back to each run that waits for an answer.
#[derive(Clone, Default)]
pub(crate) struct PendingApprovals(Arc<Mutex<HashMap<CallId, oneshot::Sender<Answer>>>>);

impl PendingApprovals {
    fn expect(&self, call: CallId) -> oneshot::Receiver<Answer> {
        let (sender, receiver) = oneshot::channel();
        let mut pending = self.0.lock();
        pending.retain(|_, sender| !sender.is_closed());
        pending.insert(call, sender);
        receiver
    }

    /// If the run has just ended, the answer is no longer needed.
    pub(crate) fn deliver(&self, call: &CallId, answer: Answer) {
        if let Some(sender) = self.0.lock().remove(call) {
            sender.send(answer).ok();
        }
    }
}

/// The result of a call that may not run. `asked_because` is why it needed approval.
pub(super) fn denied(denial: Denial, asked_because: Option<&str>) -> ToolResult {
    let content = match &denial {
        Denial::Rule { pattern } => format!("Denied: the user's rule `{pattern}` denies it."),
        Denial::ReadOnly => {
            "Denied: this turn is read-only (plan mode or a review). Nothing may be changed or run."
                .to_owned()
        }
        Denial::RejectMode => {
            "Denied: it needs approval, and the approval mode is `reject`.".to_owned()
        }
        Denial::Unattended => format!(
            "Denied: it needs approval{}, and nobody can be asked in this run.",
            in_brackets(asked_because)
        ),
        Denial::User { reason: Some(reason) } => format!("User denied: {reason}"),
        Denial::User { reason: None } => "User denied this call.".to_owned(),
    };
    ToolResult { denial: Some(denial), ..ToolResult::new(Outcome::Denied, content, "denied") }
}

fn in_brackets(reason: Option<&str>) -> String {
    reason.map(|reason| format!(" ({reason})")).unwrap_or_default()
}

/// Tells the user of a run that cannot ask how to let such a call through.
fn how_to_allow(tool: &str, asking: &Asking) -> String {
    let because = in_brackets(asking.reason.as_deref());
    let mode = asking.passes_in;
    let mut text = format!(
        "{tool} needs approval{because}, and nobody can be asked here. To allow it, pass `--approval {mode}`"
    );
    if let [pattern] = asking.patterns.as_slice()
        && pattern.len() < LONGEST_SUGGESTED_PATTERN
        && let Ok(quoted) = shlex::try_quote(pattern)
    {
        text += &format!(", or run `praisonai permissions allow {quoted}`");
    }
    text + "."
}

impl Agent {
    /// Gives the call's result if it may not run.
    pub(super) async fn permit(
        &self,
        planned: &PlannedCall,
    ) -> Result<Option<ToolResult>, RunError> {
        let asking = match &planned.decision {
            Decision::Allow => return Ok(None),
            Decision::Deny(denial) => return Ok(Some(denied(denial.clone(), None))),
            Decision::Ask(asking) => asking,
        };
        if !self.settings.can_ask {
            self.recorder.notify(Level::Warning, how_to_allow(&planned.call.name, asking));
            return Ok(Some(denied(Denial::Unattended, asking.reason.as_deref())));
        }
        match self.ask_user(planned, asking).await? {
            Answer::Deny { reason } => return Ok(Some(denied(Denial::User { reason }, None))),
            Answer::Once => {}
            Answer::Always => {
                for pattern in &asking.patterns {
                    self.always_allow(pattern.clone()).await;
                }
            }
            Answer::AlwaysTool => {
                self.always_allow(format!("{}:*", planned.tool.rule_name())).await;
            }
        }
        // Plan mode may have been turned on while the question stood.
        if self.mode() == ApprovalMode::Plan && planned.tool.effect().mutates() {
            return Ok(Some(denied(Denial::ReadOnly, None)));
        }
        Ok(None)
    }

    async fn ask_user(&self, planned: &PlannedCall, asking: &Asking) -> Result<Answer, RunError> {
        let question = Question {
            call_id: planned.call.id.clone(),
            tool: planned.call.name.clone(),
            target: planned.access.target().to_owned(),
            risk: asking.risk,
            preview: planned.preview.clone(),
            reason: asking.reason.clone(),
            patterns: asking.patterns.clone(),
            blanket: asking.blanket,
        };
        self.ask(question).await
    }

    /// Puts a question to the user, and waits for the answer.
    pub(crate) async fn ask(&self, question: Question) -> Result<Answer, RunError> {
        let answer = self.services.approvals.expect(question.call_id.clone());
        self.recorder.record(EventKind::ToolApprovalRequired(question));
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

//! Gets leave for a planned call: from the policy, and where that says so, from a person.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_state::event::{Level, Preview, Question};
use praisonai_state::{Answer, ApprovalMode, Call, CallId, EventKind};
use praisonai_tools::Tool;
use praisonai_workspace::permissions::{Asking, Rule, Verdict};
use praisonai_workspace::{Access, Decision, Policy, blocking};
use tokio::sync::oneshot;

use super::{Agent, Stop, unless_cancelled};

/// The way back to each run that waits for an answer.
#[derive(Clone, Default)]
pub(crate) struct Waiting(Arc<Mutex<HashMap<CallId, oneshot::Sender<Answer>>>>);

impl Waiting {
    fn expect(&self, call: CallId) -> oneshot::Receiver<Answer> {
        let (sender, receiver) = oneshot::channel();
        let mut waiting = self.0.lock();
        waiting.retain(|_, sender| !sender.is_closed());
        waiting.insert(call, sender);
        receiver
    }

    /// If the run has just ended, the answer is no longer needed.
    pub(crate) fn deliver(&self, call: &CallId, answer: Answer) {
        if let Some(sender) = self.0.lock().remove(call) {
            sender.send(answer).ok();
        }
    }
}

/// Why the policy denied a call, for the model.
pub(super) fn denial_reason(denial: &praisonai_state::event::Denial) -> String {
    use praisonai_state::event::Denial;
    match denial {
        Denial::Rule { pattern } => format!("the user's rule `{pattern}` denies it"),
        Denial::ReadOnly => {
            "this turn is read-only (plan mode or a review). Nothing may be changed or run"
                .to_owned()
        }
        _ => "it needs approval, and the approval mode is `reject`".to_owned(),
    }
}

impl Agent {
    pub(super) fn mode(&self) -> ApprovalMode {
        if self.brief.read_only {
            ApprovalMode::Plan
        } else {
            self.journal.read(|state| state.ui.effective_mode())
        }
    }

    pub(crate) async fn policy(&self) -> Result<Arc<Policy>, String> {
        let (mode, effects) = (self.mode(), self.effects.clone());
        blocking(move || Policy::new(mode, effects.workspace, &effects.tools).map(Arc::new))
            .await
            .map_err(|error| error.to_string())
    }

    /// What to tell the model, if the call may not run.
    pub(super) async fn permit(
        &self,
        call: &Call,
        tool: &dyn Tool,
        decision: Decision,
        access: &Access,
        preview: &Preview,
    ) -> Result<Option<String>, Stop> {
        let Asking { risk, reason, patterns, blanket, passes_in } = match decision {
            Decision::Allow => return Ok(None),
            Decision::Deny(reason) => {
                return Ok(Some(format!("Denied: {}.", denial_reason(&reason))));
            }
            Decision::Ask(asking) => asking,
        };
        if !self.settings.can_ask {
            let because = reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
            let mode =
                if passes_in == ApprovalMode::Bypass { passes_in } else { ApprovalMode::Auto };
            let rule = match patterns.as_slice() {
                [pattern] if pattern.len() < 100 => shlex::try_quote(pattern)
                    .ok()
                    .map(|p| format!(", or run `praisonai permissions allow {p}`")),
                _ => None,
            };
            let way = format!("To allow it, pass `--approval {mode}`{}.", rule.unwrap_or_default());
            self.notify(
                Level::Warning,
                format!(
                    "{} needs approval{because}, and nobody can be asked here. {way}",
                    call.name
                ),
            );
            return Ok(Some(format!(
                "Denied: it needs approval{because}, and nobody can be asked in this run."
            )));
        }
        let answer = self.waiting.expect(call.id.clone());
        self.record(EventKind::ToolApprovalRequired(Question {
            call_id: call.id.clone(),
            tool: call.name.clone(),
            target: access.target().to_owned(),
            risk,
            preview: preview.clone(),
            reason,
            patterns: patterns.clone(),
            blanket,
        }));
        match unless_cancelled(&self.cancel, answer).await?.map_err(|_| Stop::Cancelled)? {
            Answer::Deny { reason: Some(reason) } => {
                return Ok(Some(format!("User denied: {reason}")));
            }
            Answer::Deny { reason: None } => return Ok(Some("User denied this call.".to_owned())),
            Answer::Once => {}
            Answer::Always => self.save_rules(patterns).await,
            Answer::AlwaysTool => self.save_rules(vec![format!("{}:*", tool.rule_name())]).await,
        }
        // Plan mode may have been turned on while the question stood.
        let forbidden = self.mode() == ApprovalMode::Plan && tool.effect().mutates();
        Ok(forbidden.then(|| "Denied: plan mode is on.".to_owned()))
    }

    async fn save_rules(&self, patterns: Vec<String>) {
        for pattern in patterns {
            let workspace = self.effects.workspace.clone();
            let rule = Rule { pattern: pattern.clone(), action: Verdict::Allow };
            match blocking(move || workspace.rules.add(rule)).await {
                Ok(()) => {
                    self.notify(Level::Info, format!("Always allowed in this project: {pattern}"));
                }
                Err(error) => {
                    self.notify(Level::Warning, format!("Allowed this once only: {error}"));
                }
            }
        }
    }
}

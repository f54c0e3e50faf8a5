//! What the user's hooks do to a tool call: before it is permitted, and after it has run.

use praisonai_state::event::{Denial, HookDecision, HookEvent, Outcome, ToolResult};
use praisonai_state::{ApprovalMode, Call, Risk};
use praisonai_tools::Action;
use praisonai_workspace::permissions::Asking;
use praisonai_workspace::{Decision, blocking};
use serde_json::{Value, json};

use super::approval::denied;
use super::calls::PlannedCall;
use super::{Agent, RunError};
use crate::hooks::{Answer, ForeignCall, Occasion, foreign_calls};

const CANNOT_CHANGE: &str =
    "it would change this call, which it can do only for one edit or one command at a time";

/// A call that may go on to be permitted, or else its result.
type Vetted = Result<(PlannedCall, Action), Box<ToolResult>>;

impl Agent {
    /// Gives the hooks their say on a call, before the user has theirs.
    pub(super) async fn vet(
        &self,
        mut planned: PlannedCall,
        mut action: Action,
    ) -> Result<Vetted, RunError> {
        for event in [HookEvent::PreToolUse, HookEvent::PermissionRequest] {
            if event == HookEvent::PermissionRequest
                && !matches!(planned.decision, Decision::Ask(_))
            {
                break;
            }
            let (answer, parts) = self.run_call_hooks(event, &planned, None).await?;
            self.check_cancelled()?;
            let refusal = |reason: &str| {
                Ok(Err(denied(Denial::Hook { reason: reason.to_owned() }, None).into()))
            };
            match answer.decision {
                Some(HookDecision::Stop) => {
                    let result = denied(Denial::Hook { reason: answer.reason.clone() }, None);
                    self.complete(&planned.call, planned.access.target(), result);
                    return Err(RunError::StoppedByHook(answer.reason));
                }
                Some(HookDecision::Block) => return refusal(&answer.reason),
                _ => {}
            }
            if let (Some(input), Some(part)) = (answer.updated_input, parts.first())
                && input != part.input
            {
                let Some(arguments) = part.arguments_for(input) else {
                    return refusal(CANNOT_CHANGE);
                };
                let notes = planned.notes;
                // The changed call is judged anew.
                (planned, action) = match self.plan(&Call { arguments, ..planned.call }).await {
                    Ok(plan) => plan,
                    Err(result) => return Ok(Err(result)),
                };
                planned.notes = notes;
            }
            planned.notes.extend(answer.context);
            self.heed_decision(&mut planned, answer.decision, &answer.reason).await?;
        }
        Ok(Ok((planned, action)))
    }

    /// A hook can always add a question. It can spare one unless a rule or another hook asks for it.
    async fn heed_decision(
        &self,
        planned: &mut PlannedCall,
        decision: Option<HookDecision>,
        reason: &str,
    ) -> Result<(), RunError> {
        match decision {
            Some(HookDecision::Ask) => {
                let reason = if reason.is_empty() {
                    "a hook says to ask".to_owned()
                } else {
                    format!("a hook says: {reason}")
                };
                let risk = if let Decision::Ask(asking) = &planned.decision {
                    asking.risk
                } else {
                    Risk::Medium
                };
                planned.asked_by_hook = Some(Asking {
                    risk,
                    reason: Some(reason),
                    patterns: Vec::new(),
                    blanket: false,
                    passes_in: ApprovalMode::Bypass,
                    by_rule: true,
                });
                planned.decision = self.decide_in(planned.mode, planned).await?;
            }
            Some(HookDecision::Allow) => {
                let decision = match &planned.decision {
                    Decision::Deny(Denial::RejectMode) => {
                        self.decide_in(ApprovalMode::Prompt, planned).await?
                    }
                    other => other.clone(),
                };
                if matches!(decision, Decision::Ask(Asking { by_rule: false, .. })) {
                    planned.decision = Decision::Allow;
                    planned.is_approved = true;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The event for the hooks that follow a call with this result, if there are any.
    pub(super) fn hooks_after(&self, result: &ToolResult) -> Option<HookEvent> {
        let event = match result.outcome {
            Outcome::Ok => HookEvent::PostToolUse,
            Outcome::Error => HookEvent::PostToolUseFailure,
            Outcome::Denied | Outcome::NotRun | Outcome::Interrupted => return None,
        };
        if self.has_hooks_for(event) { Some(event) } else { None }
    }

    /// Runs the hooks that follow a call, and adds what they say to its result. It fails if one of them
    /// ends the turn.
    pub(super) async fn review(
        &self,
        event: HookEvent,
        planned: &PlannedCall,
        result: &mut ToolResult,
        milliseconds: u64,
    ) -> Result<(), RunError> {
        let (mut answer, _) =
            self.run_call_hooks(event, planned, Some((result, milliseconds))).await?;
        if let Some(content) = answer.updated_output.take() {
            result.printed = result.printed.map(|_| content.lines().count());
            result.content = content;
            result.images.clear();
        }
        if answer.decision == Some(HookDecision::Block) {
            answer.context.insert(0, answer.reason.clone());
        }
        add_notes(result, &answer.context);
        if answer.decision == Some(HookDecision::Stop) {
            return Err(RunError::StoppedByHook(answer.reason));
        }
        Ok(())
    }

    fn has_hooks_for(&self, event: HookEvent) -> bool {
        self.effects.extensions.hooks.iter().any(|hook| hook.event == event)
    }

    async fn run_call_hooks(
        &self,
        event: HookEvent,
        planned: &PlannedCall,
        ended: Option<(&ToolResult, u64)>,
    ) -> Result<(Answer, Vec<ForeignCall>), RunError> {
        let mut together = Answer::default();
        if !self.has_hooks_for(event) {
            return Ok((together, Vec::new()));
        }
        let PlannedCall { call, tool, access, preview, .. } = planned;
        let arguments = tool.proper_arguments(&call.arguments);
        let parts =
            foreign_calls(tool.rule_name(), &arguments, access, preview, &self.effects.workspace);
        let conditions = self.conditions_met(event, planned).await?;
        for part in &parts {
            let mut fields =
                json!({"tool_name": part.name, "tool_input": part.input, "tool_use_id": call.id});
            let mut codex_fields = json!({});
            match ended {
                Some((result, milliseconds)) => {
                    fields["duration_ms"] = milliseconds.into();
                    codex_fields["tool_response"] = result.content.as_str().into();
                    if event == HookEvent::PostToolUse {
                        fields["tool_response"] = part.response(result);
                    } else {
                        fields["error"] = result.content.as_str().into();
                        fields["is_interrupt"] = false.into();
                    }
                }
                None if event == HookEvent::PermissionRequest => {
                    fields["permission_suggestions"] = Value::Array(Vec::new());
                }
                None => {}
            }
            let mut names = vec![part.name.as_str(), tool.name(), tool.rule_name()];
            // These are the names that the same work has in Codex, and had in Claude Code.
            match part.name.as_str() {
                "Edit" | "Write" => names.push("apply_patch"),
                "Agent" => names.push("Task"),
                _ => {}
            }
            let occasion = Occasion {
                event,
                names,
                fields,
                codex_fields,
                call_id: Some(&call.id),
                conditions: conditions.clone(),
            };
            together.add(if ended.is_some() && planned.may_change() {
                self.run_hooks_with_checkpoint(&occasion).await
            } else {
                self.hook_runner().run(&occasion).await
            });
        }
        Ok((together, parts))
    }

    /// Those conditions of the event's hooks that a call meets.
    async fn conditions_met(
        &self,
        event: HookEvent,
        planned: &PlannedCall,
    ) -> Result<Vec<&Vec<String>>, RunError> {
        let hooks = self.effects.extensions.hooks.iter().filter(|hook| hook.event == event);
        let mut met = Vec::new();
        for condition in hooks.filter_map(|hook| hook.only_if.as_ref()) {
            let (policy, effects, patterns) =
                (self.policy().await?, self.effects.clone(), condition.clone());
            let (tool, access) = (planned.tool.clone(), planned.access.clone());
            if blocking(move || {
                policy.is_covered_by(&patterns, &effects.tools, tool.as_ref(), &access)
            })
            .await?
            {
                met.push(condition);
            }
        }
        Ok(met)
    }
}

/// Puts what hooks have to tell the model after a result.
pub(super) fn add_notes(result: &mut ToolResult, notes: &[String]) {
    for note in notes {
        result.content += &format!("\n\nA hook of the user's says:\n{note}");
    }
}

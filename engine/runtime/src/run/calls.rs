//! The path that every tool call takes: plan, permit, checkpoint, run.

use std::slice;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use praisonai_state::event::{Preview, ToolCompleted, ToolOutput, ToolResult, ToolStarted};
use praisonai_state::{ApprovalMode, Call, Conversation, EventKind};
use praisonai_tools::{Action, Host, Plan, Planning, Tool};
use praisonai_workspace::permissions::Asking;
use praisonai_workspace::shell::Leftovers;
use praisonai_workspace::{Access, Decision, Effect, Running, blocking};

use tokio::time::Instant;

use super::approval::{Permit, Terms, denied};
use super::call_hooks::add_notes;
use super::checkpoint::Checkpointed;
use super::{Agent, RunError};

const PARALLEL_READS: usize = 16;

/// All that is known of a call once it is planned. It has changed nothing yet.
pub(super) struct PlannedCall {
    pub(super) call: Call,
    /// The tool whose work it does. Mostly that is the one that it names.
    pub(super) tool: Arc<dyn Tool>,
    pub(super) access: Access,
    pub(super) preview: Preview,
    /// What the mode and the rules make of it.
    pub(super) decision: Decision,
    /// What `decision` was made under.
    pub(super) terms: Terms,
    /// The mode that held when it was planned.
    pub(super) mode: ApprovalMode,
    /// Whether the user or a hook has said yes to it, which a stricter mode does not take back.
    pub(super) is_approved: bool,
    /// Whether it is a command that only reads, which a transcript may show in short.
    pub(super) only_looks: bool,
    /// The question that a hook wants put, whatever the mode and the rules allow.
    pub(super) asked_by_hook: Option<Asking>,
    /// What hooks have to tell the model along with the result.
    pub(super) notes: Vec<String>,
}

impl PlannedCall {
    pub(super) fn may_change(&self) -> bool {
        self.tool.effect().mutates() && !self.access.only_reads()
    }
}

impl Agent {
    /// Neighbouring reads run together. Anything else runs alone, and sees what came before it.
    pub(super) async fn run_calls(&self, calls: &[Call]) -> Result<(), RunError> {
        let together = |a: &Call, b: &Call| self.only_reads(a) && self.only_reads(b);
        let batches: Vec<_> = calls.chunk_by(together).collect();
        for batch in batches {
            self.run_batch(batch).await?;
        }
        Ok(())
    }

    async fn run_batch(&self, batch: &[Call]) -> Result<(), RunError> {
        let mut permitted = Vec::new();
        for call in batch {
            permitted.extend(self.plan_and_admit(call).await?);
        }
        while let Some((first, _)) = permitted.first() {
            let first_id = first.call.id.clone();
            let mut checkpointed = None;
            if self.needs_checkpoint(first) {
                checkpointed = self.checkpoint(&first_id, &first.access).await;
            }
            let decided = self.decide_again(&mut permitted).await;
            if decided.is_ok() && permitted.iter().all(|(planned, _)| self.can_start(planned)) {
                return self.run(permitted, checkpointed).await;
            }
            // What the user changes while a question stands must not count as the call's.
            if let Some(checkpointed) = checkpointed {
                let (result, leftovers) = (ToolResult::not_run(), Leftovers::default());
                self.record_changes(&first_id, checkpointed, result, &leftovers).await;
            }
            decided?;
            for doubted in std::mem::take(&mut permitted) {
                permitted.extend(self.admit(doubted).await?);
            }
        }
        Ok(())
    }

    /// Takes a call past its plan, the hooks and the user. One that may not run is completed.
    async fn plan_and_admit(&self, call: &Call) -> Result<Option<(PlannedCall, Action)>, RunError> {
        let (planned, action) = match self.unless_cancelled(self.plan(call)).await? {
            Ok(plan) => plan,
            Err(refusal) => {
                self.complete(call, &call.subject(), *refusal);
                return Ok(None);
            }
        };
        let target = planned.access.target().to_owned();
        let mut vetted = match self.vet(planned, action).await? {
            Ok(plan) => plan,
            Err(refusal) => {
                self.complete(call, &target, *refusal);
                return Ok(None);
            }
        };
        // Hooks and the first snapshot can take seconds, in which the user may change the mode.
        self.decide_again(slice::from_mut(&mut vetted)).await?;
        let (planned, _) = &vetted;
        if self.needs_checkpoint(planned) && !matches!(planned.decision, Decision::Deny(_)) {
            self.prepare_for_change(&planned.access).await;
            self.check_cancelled()?;
            self.decide_again(slice::from_mut(&mut vetted)).await?;
        }
        self.admit(vetted).await
    }

    fn can_start(&self, planned: &PlannedCall) -> bool {
        planned.decision == Decision::Allow && !self.needs_new_plan(planned)
    }

    /// A command's plan says where it runs: in `auto`'s sandbox, or in plan mode's, which only reads.
    /// So it must be made again if `auto` has been turned on since, or plan mode off.
    fn needs_new_plan(&self, planned: &PlannedCall) -> bool {
        let (then, now) = (planned.mode, self.mode());
        let runs_elsewhere =
            then != now && (now == ApprovalMode::Auto || then == ApprovalMode::Plan);
        runs_elsewhere && matches!(planned.access, Access::Command { .. })
    }

    /// Gives back a call that may run. Any other is completed with its refusal.
    async fn admit(
        &self,
        (mut planned, action): (PlannedCall, Action),
    ) -> Result<Option<(PlannedCall, Action)>, RunError> {
        match self.permit(&planned).await? {
            Permit::Allowed => {}
            Permit::Approved => planned.is_approved = true,
            Permit::Refused(refusal) => {
                self.complete(&planned.call, planned.access.target(), *refusal);
                return Ok(None);
            }
        }
        planned.decision = Decision::Allow;
        if !self.needs_new_plan(&planned) {
            return Ok(Some((planned, action)));
        }
        match self.plan(&planned.call).await {
            // What the user and the hooks have said of the call still holds.
            Ok((PlannedCall { access, preview, mode, only_looks, .. }, action)) => {
                Ok(Some((PlannedCall { access, preview, mode, only_looks, ..planned }, action)))
            }
            Err(refusal) => {
                self.complete(&planned.call, &planned.call.subject(), *refusal);
                Ok(None)
            }
        }
    }

    pub(super) fn only_reads(&self, call: &Call) -> bool {
        self.tools
            .get(&call.name)
            .is_ok_and(|tool| !tool.effect().mutates() && !tool.traits().runs_alone)
    }

    /// Works out what a call would do. One that gets no plan gets its result instead.
    pub(super) async fn plan(&self, call: &Call) -> Result<(PlannedCall, Action), Box<ToolResult>> {
        let tools = self.tools.for_conversation(self.conversation(Conversation::is_cut));
        let tool = tools.get(&call.name).map_err(ToolResult::error)?.clone();
        if let Some(reason) = &call.malformed {
            return Err(ToolResult::error(format!("the call was not run: {reason}")).into());
        }
        let terms = self.terms();
        let mode = terms.mode;
        let policy = self.policy_in(mode).await.map_err(ToolResult::error)?;
        if let Some(denial) = policy.forbids(tool.as_ref()) {
            return Err(denied(denial, None).into());
        }
        let seen = self.conversation(Conversation::seen_files);
        let planning = Planning { workspace: self.effects.workspace.clone(), seen, policy };
        let host: Arc<dyn Host> = Arc::new(self.clone());
        let call = call.clone();
        blocking(move || {
            let plan = tool.plan_with_host(&call.arguments, &planning, &host);
            let Plan { access, preview, action, acts_as } = plan.map_err(ToolResult::error)?;
            let tool = match acts_as {
                Some(name) => tools.get(name).cloned().map_err(|_| {
                    ToolResult::error(format!(
                        "this call does the work of {name}, which is turned off"
                    ))
                })?,
                None => tool,
            };
            let decision = planning.policy.decide(tool.as_ref(), &access);
            let only_looks = planning.policy.is_plain_read(&access);
            Ok((
                PlannedCall {
                    call,
                    tool,
                    access,
                    preview,
                    decision,
                    terms,
                    mode,
                    is_approved: false,
                    only_looks,
                    asked_by_hook: None,
                    notes: Vec::new(),
                },
                action,
            ))
        })
        .await
    }

    /// Runs the calls, once the log says that they have begun. Results are recorded in the order of
    /// the calls, whichever finishes first. A cancelled action is still awaited, so that the log says
    /// what became of it.
    async fn run(
        &self,
        permitted: Vec<(PlannedCall, Action)>,
        mut checkpointed: Option<Checkpointed>,
    ) -> Result<(), RunError> {
        for (PlannedCall { call, tool, access, only_looks, .. }, _) in &permitted {
            self.recorder.record(EventKind::ToolCallStarted(ToolStarted {
                call_id: call.id.clone(),
                tool: call.name.clone(),
                target: access.target().to_owned(),
                as_read: tool.effect() == Effect::Execute && access.only_reads(),
                only_looks: *only_looks,
                acts_as: Some(tool.name().to_owned()).filter(|name| *name != call.name),
            }));
        }
        let logged = self.recorder.journal.commit().await;
        let may_act = logged.is_ok() && !self.cancel.is_cancelled();

        let mut actions = Vec::new();
        for (planned, action) in permitted {
            let running = self.running(&planned.call);
            let leftovers = running.leftovers.clone();
            actions.push(async move {
                let began = Instant::now();
                let result = if may_act {
                    action(running).await.unwrap_or_else(ToolResult::error)
                } else {
                    ToolResult::not_run()
                };
                (planned, result, leftovers, began.elapsed().as_millis() as u64)
            });
        }
        let mut results = stream::iter(actions).buffered(PARALLEL_READS);
        let mut reviewed = Ok(());
        while let Some((planned, mut result, leftovers, took)) = results.next().await {
            let PlannedCall { call, access, .. } = &planned;
            // Hooks may change both the result and the files, so the call's own changes come first.
            if let Some(event) = self.hooks_after(&result) {
                if let Some(checkpointed) = checkpointed.take() {
                    self.record_changes(&call.id, checkpointed, result.clone(), &leftovers).await;
                }
                reviewed = reviewed.and(self.review(event, &planned, &mut result, took).await);
            }
            add_notes(&mut result, &planned.notes);
            self.complete(call, access.target(), result.clone());
            if let Some(checkpointed) = checkpointed.take() {
                self.record_changes(&call.id, checkpointed, result, &leftovers).await;
            }
        }
        self.report_shell_problem();
        logged?;
        self.check_cancelled()?;
        reviewed
    }

    fn running(&self, call: &Call) -> Running {
        let recorder = self.recorder.clone();
        let call_id = call.id.clone();
        let cancel = self.cancel.clone();
        let show = move |content| {
            if !cancel.is_cancelled() {
                let output = ToolOutput { call_id: call_id.clone(), content };
                recorder.record(EventKind::ToolOutput(output));
            }
        };
        Running { cancel: self.cancel.clone(), show: Arc::new(show), ..Running::default() }
    }

    pub(super) fn complete(&self, call: &Call, target: &str, result: ToolResult) {
        self.recorder.record(EventKind::ToolCallCompleted(ToolCompleted {
            call_id: call.id.clone(),
            tool: call.name.clone(),
            target: target.to_owned(),
            result,
        }));
    }
}

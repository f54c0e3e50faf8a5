//! Runs the calls of one step: plan, approve, log, apply.

use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream;
use praisonai_state::event::{
    Level, Notice, Outcome, Question, ToolCompleted, ToolOutput, ToolResult, ToolStarted,
};
use praisonai_state::{Answer, Call, EventKind};
use praisonai_workspace::{Decision, Effect, Plan, Planning, Policy, Running, ToolError, blocking};

use super::{Agent, Stop, unless_cancelled};

const PARALLEL_READS: usize = 16;

impl Agent {
    /// Neighbouring reads run together. Anything else runs alone, and sees what came before it.
    pub(super) async fn run_calls(&mut self, calls: &[Call]) -> Result<(), Stop> {
        let tools = self.effects.tools.clone();
        let reads =
            |call: &Call| tools.get(&call.name).is_ok_and(|tool| tool.effect() == Effect::Read);
        let batches: Vec<_> = calls.chunk_by(|a, b| reads(a) && reads(b)).collect();
        for batch in batches {
            let mut permitted = Vec::new();
            for call in batch {
                permitted.extend(self.prepare(call).await?.map(|plan| (call.clone(), plan)));
            }
            self.apply(permitted).await?;
        }
        Ok(())
    }

    /// The plan of a call that may run. Any other call gets its result here.
    async fn prepare(&mut self, call: &Call) -> Result<Option<Plan>, Stop> {
        let (effect, plan) = match unless_cancelled(&self.cancel, self.plan(call)).await? {
            Ok(planned) => planned,
            Err(error) => {
                self.complete(call, &call.subject(), ToolResult::error(error));
                return Ok(None);
            }
        };
        let policy = Policy { mode: self.journal.read(|state| state.ui.mode) };
        let denial = match policy.decide(effect, &plan.access) {
            Decision::Allow => None,
            Decision::Deny(reason) => Some(format!("Denied: {reason}.")),
            Decision::Ask(risk) => {
                let (call_id, tool, target) =
                    (call.id.clone(), call.name.clone(), plan.access.target().to_owned());
                self.ask_user(Question {
                    call_id,
                    tool,
                    target,
                    risk,
                    preview: plan.preview.clone(),
                })
                .await?
            }
        };
        let Some(denial) = denial else { return Ok(Some(plan)) };
        self.complete(
            call,
            plan.access.target(),
            ToolResult::new(Outcome::Denied, denial, "denied"),
        );
        Ok(None)
    }

    async fn plan(&self, call: &Call) -> Result<(Effect, Plan), ToolError> {
        let tool = self.effects.tools.get(&call.name)?.clone();
        if let Some(reason) = &call.malformed {
            return Err(format!("the call was not run: {reason}").into());
        }
        let seen = self.read(|conversation| conversation.seen_files().clone());
        let planning = Planning { workspace: self.effects.workspace.clone(), seen };
        let arguments = call.arguments.clone();
        blocking(move || Ok((tool.effect(), tool.plan(&arguments, &planning)?))).await
    }

    /// What to tell the model, if the answer is no.
    async fn ask_user(&mut self, question: Question) -> Result<Option<String>, Stop> {
        if !self.settings.can_ask {
            let text = format!(
                "{} needs approval, and nobody can be asked here. Pass `--approval auto` to allow it.",
                question.tool
            );
            self.record(EventKind::NoticeShown(Notice::new(Level::Warning, text)));
            return Ok(Some(
                "Denied: it needs approval, and nobody can be asked in this run.".to_owned(),
            ));
        }
        let call_id = question.call_id.clone();
        self.record(EventKind::ToolApprovalRequired(question));
        loop {
            let answered = unless_cancelled(&self.cancel, self.answers.recv())
                .await?
                .ok_or(Stop::Cancelled)?;
            if answered.call_id == call_id {
                return Ok(match answered.answer {
                    Answer::Once => None,
                    Answer::Deny { reason: Some(reason) } => Some(format!("User denied: {reason}")),
                    Answer::Deny { reason: None } => Some("User denied this call.".to_owned()),
                });
            }
        }
    }

    /// Results are recorded in the order of the calls, whichever finishes first. A cancelled
    /// action is still awaited, so that the log says what became of it.
    async fn apply(&self, permitted: Vec<(Call, Plan)>) -> Result<(), Stop> {
        if permitted.is_empty() {
            return Ok(());
        }
        for (call, plan) in &permitted {
            let (call_id, tool, target) =
                (call.id.clone(), call.name.clone(), plan.access.target().to_owned());
            self.record(EventKind::ToolCallStarted(ToolStarted { call_id, tool, target }));
        }
        let logged = self.journal.commit().await;
        let go = logged.is_ok() && !self.cancel.is_cancelled();
        let mut actions = Vec::new();
        for (call, Plan { access, action, .. }) in permitted {
            let running = self.running(&call);
            actions.push(async move {
                let result = if go { action(running).await } else { Ok(ToolResult::not_run()) };
                (call, access, result.unwrap_or_else(ToolResult::error))
            });
        }
        let mut results = stream::iter(actions).buffered(PARALLEL_READS);
        while let Some((call, access, result)) = results.next().await {
            self.complete(&call, access.target(), result);
        }
        logged?;
        if self.cancel.is_cancelled() { Err(Stop::Cancelled) } else { Ok(()) }
    }

    fn running(&self, call: &Call) -> Running {
        let (journal, author, call_id) =
            (self.journal.clone(), self.author.clone(), call.id.clone());
        let cancel = self.cancel.clone();
        let show = move |content| {
            if !cancel.is_cancelled() {
                let output = ToolOutput { call_id: call_id.clone(), content };
                journal.record(Some(&author), EventKind::ToolOutput(output));
            }
        };
        Running { cancel: self.cancel.clone(), show: Arc::new(show) }
    }

    fn complete(&self, call: &Call, target: &str, result: ToolResult) {
        let (call_id, tool, target) = (call.id.clone(), call.name.clone(), target.to_owned());
        self.record(EventKind::ToolCallCompleted(ToolCompleted { call_id, tool, target, result }));
    }
}

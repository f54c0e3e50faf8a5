//! Runs the calls of one step: plan, approve, log, apply.

use std::sync::Arc;

use futures_util::{StreamExt, stream};
use praisonai_state::event::{Outcome, ToolCompleted, ToolOutput, ToolResult, ToolStarted};
use praisonai_state::{Call, EventKind};
use praisonai_tools::{Host, Plan, Planning, Tool};
use praisonai_workspace::{Access, Decision, Running, ToolError, blocking};

use super::{Agent, Stop, unless_cancelled};

const PARALLEL_READS: usize = 16;

enum Planned {
    Forbidden(String),
    Ready(Arc<dyn Tool>, Decision, Box<Plan>),
}

impl Agent {
    /// Neighbouring reads run together. Anything else runs alone, and sees what came before it.
    pub(super) async fn run_calls(&self, calls: &[Call]) -> Result<(), Stop> {
        let tools = self.offered.clone();
        let reads = |call: &Call| tools.get(&call.name).is_ok_and(|tool| !tool.effect().mutates());
        let batches: Vec<_> = calls.chunk_by(|a, b| reads(a) && reads(b)).collect();
        for batch in batches {
            let mut permitted = Vec::new();
            for call in batch {
                permitted.extend(self.prepare(call).await?.map(|plan| (call.clone(), plan)));
            }
            let watch = permitted
                .first()
                .filter(|(call, _)| !reads(call))
                .map(|(_, plan)| plan.access.clone());
            self.apply(permitted, watch).await?;
        }
        Ok(())
    }

    /// The plan of a call that may run. Any other call gets its result here.
    async fn prepare(&self, call: &Call) -> Result<Option<Plan>, Stop> {
        let denied = |content| ToolResult::new(Outcome::Denied, content, "denied");
        let (target, result) = match unless_cancelled(&self.cancel, self.plan(call)).await? {
            Err(error) => (call.subject(), ToolResult::error(error)),
            Ok(Planned::Forbidden(reason)) => {
                (call.subject(), denied(format!("Denied: {reason}.")))
            }
            Ok(Planned::Ready(tool, decision, plan)) => {
                match self
                    .permit(call, tool.as_ref(), decision, &plan.access, &plan.preview)
                    .await?
                {
                    None => return Ok(Some(*plan)),
                    Some(denial) => (plan.access.target().to_owned(), denied(denial)),
                }
            }
        };
        self.complete(call, &target, result);
        Ok(None)
    }

    async fn plan(&self, call: &Call) -> Result<Planned, ToolError> {
        let tool = self.offered.get(&call.name).map_err(|error| error.to_string())?.clone();
        if let Some(reason) = &call.malformed {
            return Err(format!("the call was not run: {reason}").into());
        }
        let policy = self.policy().await?;
        if let Some(reason) = policy.forbids(tool.as_ref()) {
            return Ok(Planned::Forbidden(super::approval::denial_reason(&reason)));
        }
        let seen = self.read(|conversation| conversation.seen_files());
        let planning = Planning { workspace: self.effects.workspace.clone(), seen, policy };
        let arguments = call.arguments.clone();
        let host: Arc<dyn Host> = Arc::new(self.clone());
        blocking(move || {
            let plan = tool.plan_with_host(&arguments, &planning, &host)?;
            let decision = planning.policy.decide(tool.as_ref(), &plan.access);
            Ok(Planned::Ready(tool, decision, Box::new(plan)))
        })
        .await
    }

    /// Results are recorded in the order of the calls, whichever finishes first. A cancelled
    /// action is still awaited, so that the log says what became of it.
    async fn apply(
        &self,
        permitted: Vec<(Call, Plan)>,
        changes: Option<Access>,
    ) -> Result<(), Stop> {
        if permitted.is_empty() {
            return Ok(());
        }
        let mut watch = match changes {
            None | Some(Access::Read(_)) => None,
            Some(access) => self.watch(&access).await,
        };
        for (call, plan) in &permitted {
            let call_id = call.id.clone();
            let tool = call.name.clone();
            let target = plan.access.target().to_owned();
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
            self.complete(&call, access.target(), result.clone());
            if let Some(open) = watch.take() {
                let watch = self.observe(open, &result).await;
                // The store must not be pruned before the log says what it needs.
                let logged = self.journal.commit();
                tokio::spawn(async move { logged.await.map(|()| watch.close()) });
            }
        }
        logged?;
        if self.cancel.is_cancelled() { Err(Stop::Cancelled) } else { Ok(()) }
    }

    fn running(&self, call: &Call) -> Running {
        let journal = self.journal.clone();
        let author = self.author.clone();
        let call_id = call.id.clone();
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

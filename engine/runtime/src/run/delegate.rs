//! A run that hands part of its work, or all of it, to child runs.

use praisonai_state::event::{Chunk, Level, Purpose, RunKind, RunQueued};
use praisonai_state::words::excerpt;
use praisonai_state::{AgentLimits, Assignment, EventKind, Input, Part, Reply};
use praisonai_tools::{OfferedTools, TurnFacts};

use super::agent::INSTRUCTIONS;
use super::{Agent, AgentProfile, RunError, Stop, end_run};

/// A child run that is yet to start. Its words stay out of the transcript.
pub(crate) struct Delegation {
    pub(super) agent: String,
    pub(super) purpose: Purpose,
    pub(super) profile: AgentProfile,
    pub(super) tools: OfferedTools,
    pub(super) task: String,
}

impl Delegation {
    /// One question to the model for the engine's own use, with no tools.
    pub(crate) fn internal(
        agent: &str,
        purpose: Purpose,
        instructions: &str,
        task: String,
    ) -> Self {
        Self {
            agent: agent.to_owned(),
            purpose,
            profile: AgentProfile::internal(instructions),
            tools: OfferedTools::default(),
            task,
        }
    }
}

impl Agent {
    /// The sub-agent for an assignment. It has no more rights than this agent.
    pub(super) fn delegation(
        &self,
        assignment: Assignment,
        limits: Option<AgentLimits>,
    ) -> Result<Delegation, RunError> {
        let Assignment { agent, instructions, task, read_only, model } = assignment;
        let AgentLimits { tools, without_tools, max_steps } = limits.unwrap_or_default();
        if let Some(model) = &model {
            self.settings.check_model(model)?;
        }
        let profile = AgentProfile {
            instructions: format!("{INSTRUCTIONS}\n{instructions}").into(),
            read_only: read_only || self.profile.read_only,
            model,
            sub_agent: Some(agent.clone()),
            max_steps,
            ..AgentProfile::default()
        };
        let offered = self.effects.tools.offer(TurnFacts {
            sub_agent: true,
            read_only: read_only || self.turn_facts.read_only,
            ..self.turn_facts
        });
        let tools = offered.narrowed(tools.as_deref(), &without_tools);
        Ok(Delegation { agent, purpose: Purpose::Delegation, profile, tools, task })
    }

    /// Runs a child with a conversation of its own, and gives its last reply.
    pub(crate) async fn delegate(&self, delegation: Delegation) -> Result<String, RunError> {
        let Delegation { agent, purpose, profile, tools, task } = delegation;
        let run = self.effects.ids.run();
        let recorder = self.recorder.for_new_run(&run, &agent);
        recorder.record(EventKind::RunQueued(RunQueued {
            parent: Some(self.run.clone()),
            turn: self.turn(),
            kind: RunKind::Side,
            purpose: Some(purpose),
            task: Some(task),
            quiet: true,
            ..RunQueued::default()
        }));
        recorder.record(EventKind::RunStarted {});
        let child = Self { run, recorder, profile, tools, ..self.clone() };
        let answer = child.answer().await;
        end_run(&self.recorder, &child.run, answer.as_ref().err().map(Stop::from));
        answer
    }

    /// Gives a turn to the agents that its message names, one after another. Each is given what
    /// those before it reported, and the last report is the turn's reply.
    pub(super) async fn hand_off(&self, input: &Input) -> Result<(), RunError> {
        let mut context = Input { text: String::new(), ..input.clone() }.for_model();
        let mut report = String::new();
        for assignment in &input.assignments {
            let Assignment { agent, task, .. } = assignment;
            if input.assignments.len() > 1 {
                self.recorder.notify(Level::Info, format!("▸ {agent}: {}", excerpt(task, 80)));
            }
            let mut delegation = self.delegation(assignment.clone(), input.limits.clone())?;
            delegation.task += &context;
            report = self.delegate(delegation).await?;
            context += &format!("\n\n--- Output of {agent} ---\n{report}");
        }
        let chunk = Chunk { content: report.clone(), attempt: 1 };
        let reply = Reply { parts: vec![Part::text(report)], cost: Some(0.0), ..Reply::default() };
        self.recorder.record(EventKind::OutputChunk(chunk));
        self.recorder.record(EventKind::ReplyReceived(reply));
        Ok(())
    }
}

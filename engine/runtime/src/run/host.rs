//! What tools may ask of the run that called them: tasks, sub-agents, skills and memory.

use std::sync::atomic::Ordering;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use praisonai_state::event::{Preview, Question, ToolResult};
use praisonai_state::{
    Answer, Call, CallId, Entry, Item, Risk, RunId, State, ToolSpec, UnknownName,
};
use praisonai_tools::{Host, ShellTask, Skill, TaskReport};
use praisonai_workspace::{Access, Decision, ToolError};

use super::approval::Permit;
use super::calls::PlannedCall;
use super::{Agent, Delegation, NewTask, RunError, TaskRequest, Work, specialist};
use crate::extensions::{Piece, memory};

/// The model is the only reader of a tool's error, so its words are all that is kept.
fn for_model(error: impl std::error::Error) -> ToolError {
    error.to_string().into()
}

impl Host for Agent {
    fn start_shell_task(&self, task: ShellTask) -> BoxFuture<'_, Result<RunId, ToolError>> {
        self.start_command(task).boxed()
    }

    fn has_room_for_task(&self) -> bool {
        Self::has_room_for_task(self)
    }

    fn accepts(&self, tool: &str) -> bool {
        self.tools.get(tool).is_ok()
    }

    fn untold_tools(&self) -> Vec<ToolSpec> {
        let prompt =
            self.conversation(|conversation| conversation.prompt().cloned()).unwrap_or_default();
        let tools = self.tools.for_conversation(false).specs();
        tools
            .iter()
            .filter(|tool| prompt.tools.iter().all(|told| told.name != tool.name))
            .cloned()
            .collect()
    }

    fn permit(
        &self,
        tool: &'static str,
        access: Access,
        preview: Preview,
    ) -> BoxFuture<'_, Result<Option<ToolResult>, ToolError>> {
        Box::pin(async move {
            let tool = self.tools.get(tool).map_err(for_model)?.clone();
            let call =
                Call { id: self.question_id(), name: tool.name().to_owned(), ..Call::default() };
            let terms = self.terms();
            let mut planned = PlannedCall {
                is_approved: false,
                only_looks: false,
                asked_by_hook: None,
                notes: Vec::new(),
                call,
                tool,
                access,
                preview,
                decision: Decision::Allow,
                mode: terms.mode,
                terms,
            };
            planned.decision = self.decide_in(planned.mode, &planned).await.map_err(for_model)?;
            Ok(match Self::permit(self, &planned).await.map_err(for_model)? {
                Permit::Allowed | Permit::Approved => None,
                Permit::Refused(refusal) => Some(*refusal),
            })
        })
    }

    fn can_ask(&self) -> bool {
        self.settings.can_ask
    }

    fn ask_user(&self, question: String, choices: Vec<String>) -> BoxFuture<'_, Option<String>> {
        let question = Question {
            call_id: self.question_id(),
            tool: "ask_user".to_owned(),
            target: question,
            risk: Risk::Low,
            preview: Preview::Choices { choices },
            reason: None,
            patterns: Vec::new(),
            blanket: false,
            session: None,
            auto: false,
        };
        Box::pin(async move {
            match self.ask(question).await.ok()? {
                Answer::Reply { text } | Answer::Deny { reason: Some(text) } => Some(text),
                _ => None,
            }
        })
    }

    fn sub_agent_name(&self, kind: &str) -> Result<String, ToolError> {
        Ok(specialist(kind, "", &self.effects, &self.model()).map_err(for_model)?.0.agent)
    }

    fn start_sub_agent(&self, kind: &str, task: &str) -> BoxFuture<'_, Result<RunId, ToolError>> {
        let delegation = self.delegation_to(kind, task);
        Box::pin(async move {
            let Delegation { agent, purpose, profile, tools, task } = delegation?;
            // These know the servers' tools, which rules may name.
            let effects = self.effects.clone();
            let work = Work::new(|started| async move {
                let sub_agent = Self { profile, tools, effects, ..started };
                sub_agent.answer().await.map(drop)
            });
            self.start_task(NewTask { agent, purpose, task, turn: self.turn(), work, let_go: None })
                .await
        })
    }

    fn run_sub_agent(
        &self,
        kind: &str,
        task: &str,
    ) -> BoxFuture<'_, Result<Option<String>, ToolError>> {
        let delegation = self.delegation_to(kind, task);
        Box::pin(async move {
            match self.delegate(delegation?).await {
                Ok(summary) => Ok(Some(summary)),
                Err(RunError::Cancelled) => Ok(None),
                Err(error) => Err(for_model(error)),
            }
        })
    }

    fn task(&self, id: &str) -> Result<TaskReport, ToolError> {
        let run = self.state(|state| state.ui.task(id).cloned()).map_err(for_model)?;
        Ok(self.task_report(&run))
    }

    fn cancel_task(&self, id: &RunId) -> bool {
        self.services.task_requests.send(TaskRequest::Cancel(id.clone())).is_ok()
    }

    fn skill(&self, name: &str) -> Result<Skill, ToolError> {
        let skills = self.effects.extensions.skills();
        let Some((_, template)) = skills
            .iter()
            .find(|(skill, _)| skill == name)
            .or(skills.iter().find(|(_, it)| it.other_name.as_deref() == Some(name)))
        else {
            let names = skills.iter().map(|(skill, _)| skill);
            return Err(for_model(UnknownName::new("skill", name, names)));
        };
        let session = self.recorder.journal.session_id.as_str();
        let mut instructions = String::new();
        for piece in template.expand("", session).map_err(for_model)? {
            match piece {
                Piece::Text(text) => instructions += &text,
                // The model must not run a command by loading a skill.
                Piece::Shell(command) => instructions += &format!("(the output of `{command}`)"),
            }
        }
        let folder = template.folder.clone().ok_or("the skill's folder is gone")?;
        Ok(Skill { instructions, folder, in_project: template.in_project })
    }

    fn remember(&self, fact: &str) -> Result<(), ToolError> {
        let file = self.effects.extensions.memory.as_ref().ok_or("memory is off")?;
        memory::add(file, &self.effects.secrets.redact(fact))
            .map_err(|error| format!("the memory cannot be written: {error}").into())
    }

    fn all_that_was_said(&self) -> Result<Vec<Item>, ToolError> {
        // All that came before a call is in the log by the time that it runs.
        let log = self.effects.store.read(&self.recorder.journal.session_id).map_err(for_model)?;
        let mut state = State::default();
        for event in log.events(0) {
            state.apply_uncut(&event.map_err(for_model)?);
        }
        Ok(state.conversation(&self.run).entries().iter().flat_map(Entry::items).collect())
    }
}

impl Agent {
    /// An id for a question that a running call puts. Calls that run together each get their own.
    pub(super) fn question_id(&self) -> CallId {
        let number = self.services.questions.fetch_add(1, Ordering::Relaxed) + 1;
        CallId::new(format!("{}-q{number}", self.run))
    }

    fn delegation_to(&self, kind: &str, task: &str) -> Result<Delegation, ToolError> {
        let (assignment, limits) =
            specialist(kind, task, &self.effects, &self.model()).map_err(for_model)?;
        self.delegation(assignment, limits).map_err(for_model)
    }
}

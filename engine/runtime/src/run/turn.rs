//! The agent loop.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use praisonai_state::event::{Fact, GitState, HookEvent, Level};
use praisonai_state::ui::RunState;
use praisonai_state::{Call, Conversation, EventKind, Reply};
use praisonai_tools::StructuredOutput;
use praisonai_workspace::blocking;
use serde_json::json;

use super::briefing::git_fact;
use super::course::Course;
use super::specs::ToolSpecs;
use super::{Agent, RunError, Stop, end_run};

/// What the user's rule files, skills and memory say, and where git stands, as last read.
struct UserFacts {
    facts: Vec<Fact>,
    /// The files that the model had seen by then. `None` has the facts read again.
    for_files: Option<SeenFiles>,
    /// What was read along with the tools, and has not been used.
    read_ahead: Option<FilesRead>,
}

impl UserFacts {
    fn starting_with(read_ahead: Option<FilesRead>) -> Self {
        Self { facts: Vec::new(), for_files: None, read_ahead }
    }
}

type SeenFiles = Arc<BTreeMap<String, String>>;

/// One reading of the user's files and of git.
pub(super) struct FilesRead {
    for_files: SeenFiles,
    git: Option<GitState>,
    facts: Vec<Fact>,
}

impl Agent {
    /// Answers the run's message, by itself or through the agents that the message names.
    pub(crate) async fn take_turn(self) -> Result<(), RunError> {
        let run = self.state(|state| state.ui.run(&self.run).cloned()).unwrap_or_default();
        self.start_session().await;
        if !self.admit_message(&run).await {
            return self.check_cancelled();
        }
        let input = run.input;
        let (agent, files) = self.with_tools().await?;
        let ended = if input.assignments.is_empty() {
            agent.answer_with(Some(files)).await.map(drop)
        } else {
            agent.hand_off(&input).await
        };
        agent.record_unreported_changes().await;
        ended
    }

    /// Converses, and gives the answer.
    pub(crate) fn answer(&self) -> BoxFuture<'_, Result<String, RunError>> {
        self.answer_with(None)
    }

    /// It is boxed because a step can start a sub-agent, which converses too.
    fn answer_with(
        &self,
        read_ahead: Option<FilesRead>,
    ) -> BoxFuture<'_, Result<String, RunError>> {
        Box::pin(async move {
            if let Some(name) = &self.profile.sub_agent {
                let said = self.run_hooks(HookEvent::SubagentStart, Some(name), json!({})).await;
                self.tell_what_hooks_say(&said.context);
            }
            match self.clone().take_steps(read_ahead).await {
                Err(stop @ RunError::StoppedByHook(_)) => {
                    self.recorder.notify(Level::Warning, stop.to_string().trim_end());
                    Ok(stop.to_string())
                }
                other => other,
            }
        })
    }

    async fn take_steps(mut self, read_ahead: Option<FilesRead>) -> Result<String, RunError> {
        let mut tools = ToolSpecs::of(&self.tools);
        let mut course = Course::default();
        let mut user_facts = UserFacts::starting_with(read_ahead);
        let (mut stop_blocks, mut misses) = (0, 0);
        for step in 1..=self.max_steps() {
            self.merge_steering().await;
            self.tell_of_late_hooks();
            self.update(&mut user_facts).await;
            self.tell_of_ended_tasks();
            self.warn_of_step_limit(step);
            let reply = self.ask_model(step, &tools, &user_facts.facts).await?;
            let calls: Vec<Call> = reply.calls().cloned().collect();
            if calls.is_empty() {
                if self.is_answered(&reply, &mut course)? {
                    let answer = std::mem::take(&mut course.answer);
                    if self.owes_value() {
                        self.remind_of_value(&mut misses)?;
                    } else if self.may_stop(&answer, &mut stop_blocks).await? {
                        return Ok(answer);
                    }
                }
                self.make_room_after(&reply).await?;
                continue;
            }
            self.run_calls(&calls).await?;
            if !calls.iter().all(|call| self.only_reads(call)) {
                // The calls may have written or deleted a rule file.
                user_facts.for_files = None;
            }
            if self.has_given_value(&mut misses)?
                && self.may_stop(&reply.text(), &mut stop_blocks).await?
            {
                return Ok(reply.text());
            }
            // Tries at the value have a limit of their own.
            if calls.iter().any(|call| call.name != StructuredOutput::NAME) {
                self.check_calls(&calls, &mut course)?;
            }
            // A call may have had a server offer more tools, which the model will want at once.
            if self.profile.sub_agent.is_none() && self.effects.extensions.mcp.refresh() {
                let (agent, files) = self.with_tools().await?;
                self = agent;
                tools = ToolSpecs::of(&self.tools);
                user_facts = UserFacts::starting_with(Some(files));
            }
            self.make_room_after(&reply).await?;
        }
        Err(RunError::StepLimit(self.max_steps()))
    }

    /// Compacts if the window has cut a reply off.
    async fn make_room_after(&self, reply: &Reply) -> Result<(), RunError> {
        if reply.fills_window {
            self.shrink_after_overflow(None, 1).await?;
        }
        Ok(())
    }

    /// Reads the user's files again if other rules may hold by now.
    async fn update(&self, user_facts: &mut UserFacts) {
        if self.profile.is_internal {
            return;
        }
        let files = self.conversation(Conversation::seen_files);
        if user_facts.for_files.as_ref() == Some(&files) {
            return;
        }
        let FilesRead { for_files, git, mut facts } = match user_facts.read_ahead.take() {
            Some(read) if read.for_files == files => read,
            _ => {
                let agent = self.clone();
                blocking(move || agent.read_user_files()).await
            }
        };
        self.leave_out_rules_beyond_window(&mut facts).await;
        self.note_branch(git.as_ref());
        user_facts.facts = git_fact(git).into_iter().chain(facts).collect();
        if !self.tools.contains("delegate") {
            user_facts.facts.retain(|fact| fact.name != "agents");
        }
        user_facts.for_files = Some(for_files);
        self.report_problems();
    }

    /// It blocks.
    pub(super) fn read_user_files(&self) -> FilesRead {
        let for_files = self.conversation(Conversation::seen_files);
        let touched: Vec<_> = for_files.keys().cloned().collect();
        let git = self.effects.workspace.git_state();
        FilesRead { for_files, git, facts: self.effects.extensions.facts(&touched) }
    }

    fn note_branch(&self, git: Option<&GitState>) {
        let branch = match git {
            Some(GitState::Head(head)) => head.branch.clone(),
            _ => None,
        };
        if self.state(|state| state.ui.branch != branch) {
            self.recorder.record(EventKind::BranchChanged { branch });
        }
    }

    /// Takes the waiting `/steer` messages into the turn. One that comes after the last step stays
    /// in the queue, and is the next turn.
    async fn merge_steering(&self) {
        let ui = self.recorder.journal.ui();
        if ui.current_run().is_none_or(|turn| turn.id != self.run) {
            return;
        }
        for run in &ui.queue {
            if run.steers && run.state == RunState::Queued {
                if self.admit_message(run).await {
                    self.recorder
                        .for_run(run)
                        .record(EventKind::RunMerged { into: self.run.clone() });
                } else {
                    end_run(&self.recorder, &run.id, Some(Stop::Cancelled));
                }
            }
        }
    }
}

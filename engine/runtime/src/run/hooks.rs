//! What the user's hooks do to a turn: at its start and its end, and around a compaction.

use std::mem;

use praisonai_state::CallId;
use praisonai_state::event::{Fact, HookDecision, HookEvent, Level};
use praisonai_state::ui::Run;
use praisonai_workspace::Access;
use praisonai_workspace::shell::Leftovers;
use serde_json::{Value, json};

use super::{Agent, RunError};
use crate::hooks::{Answer, HookRunner, Occasion};

/// How often in a row hooks may keep a turn from ending.
const MAX_STOP_BLOCKS: u32 = 8;

impl Agent {
    pub(super) fn hook_runner(&self) -> HookRunner<'_> {
        HookRunner {
            effects: &self.effects,
            recorder: &self.recorder,
            state: &self.services.hooks,
            cancel: self.cancel.clone(),
            run: Some(&self.run),
            sub_agent: self.profile.sub_agent.as_deref(),
            mode: self.mode(),
        }
    }

    pub(super) async fn run_hooks(
        &self,
        event: HookEvent,
        name: Option<&str>,
        fields: Value,
    ) -> Answer {
        self.hook_runner().run(&Occasion::new(event, name, fields)).await
    }

    /// Runs hooks that may well change files, such as a formatter, so that `/undo` covers that.
    pub(super) async fn run_hooks_with_checkpoint(&self, occasion: &Occasion<'_>) -> Answer {
        let workspace = &self.effects.workspace;
        let first =
            occasion.hooks(&self.effects.extensions.hooks).first().map(|hook| hook.written());
        let Some(command) = first.filter(|_| workspace.checkpoints.is_some()) else {
            return self.hook_runner().run(occasion).await;
        };
        let cwd = workspace.resolved_path(workspace.root().to_owned());
        let access = Access::Command { command, cwd, unsandboxed: true };
        let id = CallId::of_hooks(&self.question_id());
        self.prepare_for_change(&access).await;
        let checkpointed = self.checkpoint(&id, &access).await;
        let answer = self.hook_runner().run(occasion).await;
        if checkpointed.is_some() {
            self.end_command(&id, access, &Leftovers::default()).await;
        }
        answer
    }

    /// Runs the hooks for the start of the session, unless this launch has done so.
    pub(super) async fn start_session(&self) {
        let (has_started, was_cleared) = {
            let mut hooks = self.services.hooks.lock();
            (mem::replace(&mut hooks.has_started, true), mem::take(&mut hooks.was_cleared))
        };
        if has_started {
            return;
        }
        let is_new = self.conversation(|conversation| conversation.steps().next().is_none());
        let is_fresh_fork = self.state(|state| {
            state.ui.parent_id.is_some()
                && state.ui.finished.iter().all(|run| run.ended_at < Some(state.ui.created_at))
        });
        let source = match is_new {
            true if was_cleared => "clear",
            true => "startup",
            false if is_fresh_fork => "fork",
            false => "resume",
        };
        self.services.hooks.lock().start_context.clear();
        self.run_start_hooks(source).await;
    }

    async fn run_start_hooks(&self, source: &str) {
        let fields = json!({"source": source, "model": self.model()});
        let answer = self.run_hooks(HookEvent::SessionStart, Some(source), fields).await;
        if !answer.context.is_empty() {
            self.services.hooks.lock().start_context = answer.context;
        }
    }

    /// What the hooks at the start of the session have said, which holds for all of it.
    pub(super) fn start_fact(&self) -> Option<Fact> {
        let text = self.services.hooks.lock().start_context.join("\n\n");
        if text.is_empty() || self.profile.is_internal || self.profile.sub_agent.is_some() {
            return None;
        }
        Some(Fact {
            name: "session-hooks".to_owned(),
            text: format!("The user's hooks say:\n{text}"),
        })
    }

    /// Puts a run's message to the hooks, and says whether it may go to the model.
    pub(super) async fn admit_message(&self, run: &Run) -> bool {
        let recorder = self.recorder.for_run(run);
        let runner = HookRunner { recorder: &recorder, ..self.hook_runner() };
        let fields = json!({"prompt": run.input.shown()});
        let answer = runner.run(&Occasion::new(HookEvent::UserPromptSubmit, None, fields)).await;
        if answer.objects() {
            let text = format!("A hook has kept this message from the model. {}", answer.reason);
            self.recorder.notify(Level::Warning, text.trim_end());
            return false;
        }
        self.tell_what_hooks_say(&answer.context);
        true
    }

    pub(super) fn tell_what_hooks_say(&self, context: &[String]) {
        if !context.is_empty() {
            self.tell_model("hook", format!("The user's hooks say:\n{}", context.join("\n\n")));
        }
    }

    /// Passes on what hooks in the background have said since the last step.
    pub(super) fn tell_of_late_hooks(&self) {
        if self.profile.is_internal || self.profile.sub_agent.is_some() {
            return;
        }
        let late = mem::take(&mut self.services.hooks.lock().late_answers);
        self.tell_what_hooks_say(&late.context);
        for warning in late.warnings {
            self.recorder.notify(Level::Warning, warning);
        }
    }

    /// Says whether the run may end with this answer. If not, the model has been told why. `blocks`
    /// counts how often hooks have said no.
    pub(super) async fn may_stop(&self, answer: &str, blocks: &mut u32) -> Result<bool, RunError> {
        if self.profile.is_internal {
            return Ok(true);
        }
        let name = self.profile.sub_agent.as_deref();
        let event = if name.is_some() { HookEvent::SubagentStop } else { HookEvent::Stop };
        let fields = json!({"stop_hook_active": *blocks > 0, "last_assistant_message": answer});
        let said = self.run_hooks_with_checkpoint(&Occasion::new(event, name, fields)).await;
        match said.decision {
            Some(HookDecision::Stop) => Err(RunError::StoppedByHook(said.reason)),
            Some(HookDecision::Block) if *blocks == MAX_STOP_BLOCKS => {
                let text = format!(
                    "A hook has kept the turn going {MAX_STOP_BLOCKS} times, and now it ends. {}",
                    said.reason
                );
                self.recorder.notify(Level::Warning, text.trim_end());
                Ok(true)
            }
            Some(HookDecision::Block) => {
                *blocks += 1;
                self.recorder.notify(
                    Level::Info,
                    format!("A hook has the turn go on. {}", said.reason).trim_end(),
                );
                self.tell_model(
                    "hook",
                    format!("A hook of the user's says that you are not done:\n{}", said.reason),
                );
                Ok(false)
            }
            _ => Ok(true),
        }
    }

    /// Says whether hooks let a compaction go ahead.
    pub(super) async fn may_compact(&self, trigger: &str, focus: Option<&str>) -> bool {
        let fields = json!({"trigger": trigger, "custom_instructions": focus});
        let answer = self.run_hooks(HookEvent::PreCompact, Some(trigger), fields).await;
        if answer.objects() {
            let text = format!("A hook has blocked the compaction. {}", answer.reason);
            self.recorder.notify(Level::Warning, text.trim_end());
        }
        !answer.objects()
    }

    pub(super) async fn after_compaction(&self, trigger: &str, summary: &str) {
        let fields = json!({"trigger": trigger, "compact_summary": summary});
        self.run_hooks(HookEvent::PostCompact, Some(trigger), fields).await;
        if self.profile.sub_agent.is_none() {
            self.run_start_hooks("compact").await;
        }
    }
}

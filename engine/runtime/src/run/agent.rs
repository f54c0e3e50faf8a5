//! A live run, with all that it can use.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use praisonai_state::ui::{Run, Spend};
use praisonai_state::{ApprovalMode, Conversation, RunId, State};
use praisonai_tools::{OfferedTools, TurnFacts, Workspace};
use praisonai_workspace::permissions::Rule;
use praisonai_workspace::{Policy, blocking};
use tokio::sync::{Mutex, mpsc};
use tokio_util::sync::CancellationToken;

use super::approval::PendingApprovals;
use super::baseline::Preparation;
use super::periods::Periods;
use super::tasks::LiveCommands;
use super::{RunError, TaskRequest};
use crate::effects::Effects;
use crate::hooks::HookState;
use crate::journal::Recorder;
use crate::settings::Settings;

/// How every agent is told to work, unless it only serves an internal request.
pub const INSTRUCTIONS: &str = include_str!("prompt.md");

/// What sets one agent apart from another.
#[derive(Clone, Default)]
pub(crate) struct AgentProfile {
    /// In place of the session's.
    pub(super) model: Option<String>,
    /// Whether it makes one request for the engine's own use. It then gets none of the user's rules,
    /// and is never compacted.
    pub(super) is_internal: bool,
    /// A cap on the reply, which may then end at it.
    pub(super) max_tokens: Option<u64>,
    pub(super) instructions: Arc<str>,
    /// Who it is, among agents that share a conversation.
    pub(super) role: Option<String>,
    /// Whether it may change nothing, whatever the mode.
    pub(super) read_only: bool,
    /// Its name, if it works for another agent.
    pub(super) sub_agent: Option<String>,
    /// A limit of its own, below the session's.
    pub(super) max_steps: Option<u32>,
}

impl AgentProfile {
    /// For one question that the engine puts to the model, with no tools.
    pub(crate) fn internal(instructions: &str) -> Self {
        Self {
            instructions: instructions.into(),
            read_only: true,
            is_internal: true,
            ..Self::default()
        }
    }

    fn of(run: &Run, settings: &Settings) -> Self {
        let persona = settings.personas.get(&run.agent);
        Self {
            instructions: INSTRUCTIONS.into(),
            role: persona.map(|persona| persona.instructions.clone()),
            model: run.input.model.clone().or_else(|| persona?.model.clone()),
            read_only: run.input.read_only || settings.read_only,
            ..Self::default()
        }
    }
}

/// What all runs of a launch share.
#[derive(Clone)]
pub(crate) struct SharedServices {
    pub(crate) approvals: PendingApprovals,
    pub(super) task_requests: mpsc::UnboundedSender<TaskRequest>,
    /// Locked from a look at the workspace until that is recorded. The log then has the looks of all
    /// runs in their true order, which is how one run's changes are told from another's.
    pub(super) periods: Arc<Mutex<Periods>>,
    pub(crate) preparation: Arc<Preparation>,
    pub(super) live_commands: LiveCommands,
    /// How many questions running calls have put.
    pub(super) questions: Arc<AtomicU64>,
    pub(crate) hooks: Arc<parking_lot::Mutex<HookState>>,
}

impl SharedServices {
    pub(crate) fn new(task_requests: mpsc::UnboundedSender<TaskRequest>) -> Self {
        Self {
            approvals: PendingApprovals::default(),
            task_requests,
            periods: Arc::default(),
            preparation: Arc::default(),
            live_commands: LiveCommands::default(),
            questions: Arc::default(),
            hooks: Arc::default(),
        }
    }
}

/// A live run. A clone is the same run, and is cheap.
#[derive(Clone)]
pub(crate) struct Agent {
    pub(crate) run: RunId,
    /// Records under this run's name.
    pub(crate) recorder: Recorder,
    pub(crate) profile: AgentProfile,
    pub(crate) settings: Arc<Settings>,
    pub(crate) effects: Arc<Effects>,
    pub(crate) cancel: CancellationToken,
    pub(super) services: SharedServices,
    /// The tools that it may call. `effects.tools` knows the others too, as rules need.
    pub(super) tools: OfferedTools,
    /// What decided the turn's tools, and so decides those of its sub-agents.
    pub(super) turn_facts: TurnFacts,
    /// What the session had used when the turn began.
    pub(super) spent_before: Spend,
}

impl Agent {
    /// The agent of a run that has just started. It has no tools until it begins a turn.
    pub(crate) fn new(
        run: &Run,
        recorder: Recorder,
        settings: Arc<Settings>,
        effects: Arc<Effects>,
        services: SharedServices,
    ) -> Self {
        Self {
            run: run.id.clone(),
            profile: AgentProfile::of(run, &settings),
            spent_before: recorder.journal.read(|state| state.ui.spend),
            recorder,
            settings,
            effects,
            cancel: CancellationToken::new(),
            services,
            tools: OfferedTools::default(),
            turn_facts: TurnFacts::default(),
        }
    }

    /// Reads the session's state.
    pub(crate) fn state<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        self.recorder.journal.read(read)
    }

    /// Reads the conversation that this run extends.
    pub(super) fn conversation<T>(&self, read: impl FnOnce(&Conversation) -> T) -> T {
        self.state(|state| read(state.conversation(&self.run)))
    }

    /// The turn whose undo takes back what this run changes.
    pub(super) fn turn(&self) -> Option<RunId> {
        self.state(|state| state.ui.run(&self.run)?.turn.clone())
    }

    pub(super) fn model(&self) -> String {
        match &self.profile.model {
            Some(model) => model.clone(),
            None => self.state(|state| state.ui.model.clone()),
        }
    }

    /// The most requests that it may make.
    pub(super) fn max_steps(&self) -> u32 {
        self.profile.max_steps.unwrap_or(u32::MAX).min(self.settings.max_steps)
    }

    pub(super) fn mode(&self) -> ApprovalMode {
        if self.profile.read_only {
            ApprovalMode::Plan
        } else {
            self.state(|state| state.ui.effective_mode())
        }
    }

    /// The mode and the rules as they are now. Saved rules are read anew.
    pub(crate) async fn policy(&self) -> Result<Arc<Policy>, RunError> {
        self.policy_in(self.mode()).await
    }

    /// The same rules, with a mode of the caller's choice.
    pub(super) async fn policy_in(&self, mode: ApprovalMode) -> Result<Arc<Policy>, RunError> {
        let allowed = self
            .state(|state| state.ui.allowed.iter().map(|pattern| Rule::allow(pattern)).collect());
        let effects = self.effects.clone();
        let policy = blocking(move || {
            Policy::with_rules(mode, effects.workspace.clone(), &effects.tools, allowed)
        });
        Ok(Arc::new(policy.await?.with_unasked_reads(self.settings.unasked_reads)))
    }

    /// Works on the user's files, off the engine's thread.
    pub(crate) async fn in_workspace<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Workspace) -> T + Send + 'static,
    ) -> T {
        let workspace = self.effects.workspace.clone();
        blocking(move || work(&workspace)).await
    }

    /// Awaits `work`, unless the run is cancelled first.
    pub(crate) async fn unless_cancelled<T>(
        &self,
        work: impl Future<Output = T>,
    ) -> Result<T, RunError> {
        tokio::select! {
            biased;
            () = self.cancel.cancelled() => Err(RunError::Cancelled),
            result = work => Ok(result),
        }
    }

    /// Fails if the run has been asked to stop.
    pub(crate) fn check_cancelled(&self) -> Result<(), RunError> {
        if self.cancel.is_cancelled() { Err(RunError::Cancelled) } else { Ok(()) }
    }
}

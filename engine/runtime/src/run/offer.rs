//! Settles which tools a turn is offered.

use std::sync::Arc;
use std::time::Duration;

use praisonai_state::UIStateModel;
use praisonai_state::event::{Level, Switch};
use praisonai_tools::{OfferedTools, TurnFacts};
use praisonai_workspace::blocking;

use super::turn::FilesRead;
use super::{Agent, RunError};
use crate::effects::Effects;
use crate::settings::Settings;

const SILENT_WAIT: Duration = Duration::from_secs(2);

impl Agent {
    /// A turn's agent with all that it may use. It fails if the user's setup names a tool that no
    /// server has, since a rule for that tool would hold for nothing.
    ///
    /// The user's files come with it, since each switch to a blocking thread delays the request.
    pub(super) async fn with_tools(mut self) -> Result<(Self, FilesRead), RunError> {
        self.effects.extensions.mcp.refresh();
        self.unless_cancelled(self.await_servers()).await?;
        let ui = self.recorder.journal.ui();
        let model = self.model();
        let (agent, files, checked) = blocking(move || {
            let effects = Arc::make_mut(&mut self.effects);
            effects.extensions.refresh();
            effects.tools = effects.tools.clone().with_servers(&effects.extensions.mcp);
            self.turn_facts = turn_facts(effects, &self.settings, &ui, &model);
            self.tools = effects.tools.offer(self.turn_facts);
            let mut warnings = effects.tools.selection_warnings(self.turn_facts);
            warnings.extend(effects.tools.saved_rule_warnings(&effects.workspace.rules));
            for warning in warnings {
                effects.extensions.warn_once(warning);
            }
            let checked = effects.tools.check_names(&effects.workspace.rules).map_err(Box::new);
            let files = self.read_user_files();
            (self, files, checked)
        })
        .await;
        agent.report_problems();
        checked?;
        Ok((agent, files))
    }

    /// Waits for the MCP servers that are starting, and says so if that takes a while.
    async fn await_servers(&self) {
        let servers = &self.effects.extensions.mcp;
        servers.wait_up_to(SILENT_WAIT).await;
        if self.settings.waits_for_servers {
            for (name, timeout) in servers.starting() {
                let text = format!(
                    "Waiting for the MCP server {name}, for up to {} s.",
                    timeout.as_secs_f64()
                );
                self.recorder.notify(Level::Info, text);
            }
            return servers.wait_up_to(Duration::MAX).await;
        }
        servers.settle().await;
        for (name, _) in servers.starting() {
            self.recorder.notify(
                Level::Info,
                format!("The MCP server {name} is still starting, so this turn lacks its tools."),
            );
        }
    }

    /// Says so, once, if commands go without what the user's shell sets up.
    pub(crate) fn report_shell_problem(&self) {
        if let Some(problem) = self.effects.workspace.shell.take_problem() {
            self.recorder.notify(Level::Warning, problem);
        }
    }

    /// Names each of the user's files and servers that was skipped, once.
    pub(super) fn report_problems(&self) {
        for problem in self.effects.extensions.take_problems() {
            self.recorder.notify(Level::Warning, problem);
        }
    }
}

/// It may read the skills' files.
fn turn_facts(effects: &Effects, settings: &Settings, ui: &UIStateModel, model: &str) -> TurnFacts {
    TurnFacts {
        // Whoever has set up agents of their own wants them used.
        autonomy: ui.switches.contains(&Switch::Autonomy)
            || !effects.extensions.files.agents().is_empty(),
        has_skills: !effects.extensions.skills().is_empty(),
        has_memory: effects.extensions.memory.is_some(),
        is_attended: settings.can_ask,
        read_only: settings.read_only,
        // A launch that is read-only has been promised that nothing runs.
        runs_reads: !settings.read_only,
        knows_patches: praisonai_providers::knows_patches(model),
        sub_agent: false,
    }
}

/// The tools that the next turn will have. It may read the skills' files.
pub(crate) fn offered_tools(
    effects: &Effects,
    settings: &Settings,
    ui: &UIStateModel,
    is_cut: bool,
) -> OfferedTools {
    let tools = effects.tools.clone().with_servers(&effects.extensions.mcp);
    tools.offer(turn_facts(effects, settings, ui, &ui.model)).for_conversation(is_cut)
}

//! Settles which tools a turn is offered.

use praisonai_state::event::{Level, Switch};
use praisonai_tools::{OfferedTools, TurnFacts};
use praisonai_workspace::blocking;

use super::{Agent, Stop, unless_cancelled};
use crate::{Effects, Settings};

impl Agent {
    /// A turn's agent with all that it may use. It fails if the user's setup names a tool that no
    /// server has, since a rule for that tool would hold for nothing.
    pub(super) async fn equipped(&self) -> Result<Self, Stop> {
        let mcp = &self.effects.extensions.mcp;
        unless_cancelled(&self.cancel, mcp.settle()).await?;
        let mut agent = self.clone();
        agent.effects.tools = agent.effects.tools.with_servers(mcp);
        let autonomy = self.journal.read(|state| state.ui.switches.contains(&Switch::Autonomy));
        let (agent, checked) = blocking(move || {
            agent.turn_facts = turn_facts(&agent.effects, &agent.settings, autonomy);
            agent.offered = agent.effects.tools.offer(agent.turn_facts);
            let checked = agent.effects.tools.check_names(&agent.effects.workspace.rules);
            (agent, checked)
        })
        .await;
        self.report_problems();
        checked.map_err(|error| error.to_string())?;
        Ok(agent)
    }

    /// Names each of the user's files and servers that was skipped, once.
    pub(super) fn report_problems(&self) {
        for problem in self.effects.extensions.take_problems() {
            self.notify(Level::Warning, problem);
        }
    }
}

/// May read the skills' files.
fn turn_facts(effects: &Effects, settings: &Settings, autonomy: bool) -> TurnFacts {
    TurnFacts {
        autonomy,
        has_skills: !effects.extensions.skills().is_empty(),
        has_memory: effects.extensions.memory.is_some(),
        read_only: settings.read_only,
        sub_agent: false,
    }
}

/// The tools that the next turn will have. May read the skills' files.
pub(crate) fn offered(effects: &Effects, settings: &Settings, autonomy: bool) -> OfferedTools {
    let tools = effects.tools.clone().with_servers(&effects.extensions.mcp);
    tools.offer(turn_facts(effects, settings, autonomy))
}

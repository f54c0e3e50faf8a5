//! The approval mode that the user has chosen for a project by answering a question.

use praisonai_state::ApprovalMode;
use praisonai_workspace::Project;

use super::{Layers, variables};
use crate::{Entry, Environment};

const KEY: &str = "approval_mode";
/// What `praisonai config` gives as the mode's source.
const SOURCE: &str = "remembered for this project";

impl Layers {
    /// The choice wins over the files, unless they refuse calls or allow more. A variable or a flag
    /// wins over it.
    pub(crate) fn recall_auto(
        &mut self,
        project: &Project,
        environment: &Environment,
        overrides: &[Entry],
    ) {
        let variables = variables::entries(environment);
        let is_explicit = variables.iter().chain(overrides).any(|entry| entry.key() == KEY);
        if !is_explicit && self.config.approval_mode.can_rise_to_auto() && project.remembers_auto()
        {
            self.config.approval_mode = ApprovalMode::Auto;
            self.entries.push(Entry::new(KEY, ApprovalMode::Auto.to_string(), SOURCE));
        }
    }

    /// Whether the mode is the one that [`recall_auto`](Self::recall_auto) has set.
    pub(crate) fn mode_is_remembered(&self) -> bool {
        self.source(KEY) == Some(SOURCE)
    }
}

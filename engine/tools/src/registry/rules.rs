//! Tells permissions what the name in a rule stands for, and finds names that stand for nothing.

use praisonai_workspace::Effect;
use praisonai_workspace::permissions::{
    GlobScope, KnownTools, Rule, RuleTarget, RuledTool, Rules, Verdict,
};

use super::names::stands_for;
use super::{NameError, Toolbox};
use crate::{Relation, Tool, mcp_name};

/// Why a permission rule would never hold.
#[derive(Debug, thiserror::Error)]
pub enum RuleCheckError {
    /// Its glob is missing or malformed.
    #[error(transparent)]
    Syntax(praisonai_workspace::permissions::RuleError),
    /// It names no kind of access and no tool.
    #[error("{0}. A rule looks like `command:git status *`")]
    Name(NameError),
}

impl RuleCheckError {
    /// See [`NameError::is_absent_server`].
    pub fn is_absent_server(&self) -> bool {
        matches!(self, Self::Name(error) if error.is_absent_server())
    }
}

/// A name in the user's setup that stands for no tool, with where it was written.
#[derive(Debug, thiserror::Error)]
pub enum UnmatchedName {
    /// In the list of the only tools to offer.
    #[error("--tools or agent.tools: {0}")]
    Selected(NameError),
    /// In the list of tools to leave out.
    #[error("tools.disable: {0}")]
    Disabled(NameError),
    /// In a rule from the config.
    #[error("permissions: {0}")]
    ConfiguredRule(NameError),
}

impl Toolbox {
    /// Fails if the rule is malformed, or names neither a kind of access nor a tool.
    pub fn check_rule(&self, rule: &Rule) -> Result<(), RuleCheckError> {
        rule.check_syntax().map_err(RuleCheckError::Syntax)?;
        let Some(name) = rule.tool_name() else { return Ok(()) };
        let Err(mut error) = self.resolve(name) else { return Ok(()) };
        if let NameError::UnknownTool(unknown) = &mut error {
            unknown.valid.splice(0..0, Rule::kinds().map(str::to_owned));
        }
        Err(RuleCheckError::Name(error))
    }

    /// Checks every name in the selection and in the configured rules.
    ///
    /// The runtime calls it before a turn, once the MCP servers have settled, because only then can
    /// a wrong name for a server's tool be seen. A server that is not configured is no error here:
    /// whether that is a fault depends on where it was named, which only the config knows.
    pub fn check_names(&self, rules: &Rules) -> Result<(), UnmatchedName> {
        for name in self.selection.only.iter().flatten() {
            self.check_name(name).map_err(UnmatchedName::Selected)?;
        }
        for name in &self.selection.disabled {
            self.check_name(name).map_err(UnmatchedName::Disabled)?;
        }
        for name in rules.configured.iter().filter_map(Rule::tool_name) {
            self.check_name(name).map_err(UnmatchedName::ConfiguredRule)?;
        }
        Ok(())
    }

    /// A warning for each saved rule that should restrict a tool, and names none. It may block.
    ///
    /// This is never an error, since a server can lose a tool after the rule was saved.
    pub fn saved_rule_warnings(&self, rules: &Rules) -> Vec<String> {
        // If the file cannot be read, every call fails and says so.
        let saved =
            rules.saved().inspect_err(|error| tracing::debug!("saved rules not checked: {error}"));
        let mut warnings = Vec::new();
        for rule in saved.unwrap_or_default() {
            let Some(Err(error)) = rule.tool_name().map(|name| self.resolve(name)) else {
                continue;
            };
            if rule.action == Verdict::Allow || !self.may_have_meant_a_tool(&error) {
                tracing::debug!(rule = rule.pattern, "a saved rule holds for no tool: {error}");
                continue;
            }
            warnings.push(format!(
                "The saved rule `{}` holds for no tool: {error}. `praisonai permissions remove` removes a rule.",
                rule.pattern
            ));
        }
        warnings
    }

    /// Whether a restriction with this wrong name may be letting a tool through. Where there is no
    /// MCP server at all, one that names a server cannot be.
    pub fn may_have_meant_a_tool(&self, error: &NameError) -> bool {
        !(error.is_absent_server() && self.servers.is_empty())
    }

    fn check_name(&self, name: &str) -> Result<(), NameError> {
        match self.resolve(name) {
            Ok(_) | Err(NameError::UnknownServer { .. }) => Ok(()),
            Err(error) => Err(error),
        }
    }
}

impl KnownTools for Toolbox {
    fn rule_targets(&self, name: &str) -> Vec<RuleTarget> {
        // Such a name is matched when a call is made, so the rule holds however late a server lists
        // its tools.
        if name.starts_with(mcp_name::PREFIX) {
            let target = RuleTarget {
                name: name.to_owned(),
                effect: Effect::Execute,
                scope: GlobScope::NamedTool,
            };
            return vec![target];
        }
        let tools = self
            .resolve(name)
            .inspect_err(|error| tracing::debug!("a rule holds for no tool: {error}"));
        tools.unwrap_or_default().into_iter().map(|tool| target_for(tool.as_ref())).collect()
    }
}

/// A rule for a twin is a rule for its original, and so for both.
fn target_for(tool: &dyn Tool) -> RuleTarget {
    let traits = tool.traits();
    let name = match traits.relation {
        Some(Relation::ActsFor(_)) => tool.name(),
        Some(Relation::TwinOf(_) | Relation::StandsInFor(_)) | None => tool.rule_name(),
    };
    RuleTarget { name: name.to_owned(), effect: tool.effect(), scope: traits.glob_scope }
}

impl RuledTool for dyn Tool + '_ {
    fn answers_to(&self, name: &str) -> bool {
        name == self.rule_name() || stands_for(name, self)
    }

    fn effect(&self) -> Effect {
        Tool::effect(self)
    }

    fn has_reading_calls(&self) -> bool {
        self.traits().has_reading_calls
    }
}

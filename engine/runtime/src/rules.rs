//! Lists, saves and removes permission rules, for `/permissions` and `praisonai permissions` alike.
//! All of it may block.

use praisonai_state::report::{ListedRule, RuleSource};
use praisonai_tools::RuleCheckError;
use praisonai_workspace::permissions::{Rule, RuleError};

use crate::effects::Effects;

/// Why a rule cannot be saved or removed.
#[derive(Debug, thiserror::Error)]
pub enum RuleChangeError {
    /// It would never hold.
    #[error(transparent)]
    Invalid(#[from] RuleCheckError),
    /// The saved rules cannot be read or written.
    #[error(transparent)]
    Storage(#[from] RuleError),
    /// No rule has this pattern or number.
    #[error(
        "There is no saved rule `{0}`. `/permissions` and `praisonai permissions list` show them."
    )]
    NoSuchRule(String),
    /// It is written in the config, which only the user edits.
    #[error("`{pattern}` is not a saved rule. Remove it from {place}.")]
    Configured {
        /// The rule's pattern.
        pattern: String,
        /// Where it is written.
        place: String,
    },
}

/// Whether a rule's name can be checked only once the MCP servers have listed their tools.
pub fn names_mcp_server(rule: &Rule) -> bool {
    rule.tool_name().is_some_and(|name| name.starts_with("mcp__"))
}

fn listed(Rule { pattern, action }: Rule, source: RuleSource) -> ListedRule {
    ListedRule { pattern, action, source }
}

impl Effects {
    /// The saved rules, then those for the patterns that a launch has `allowed`, then the config's.
    pub fn list_rules(&self, allowed: &[String]) -> Result<Vec<ListedRule>, RuleError> {
        let rules = &self.workspace.rules;
        let mut list = Vec::new();
        for rule in rules.saved()? {
            list.push(listed(rule, RuleSource::Saved));
        }
        for pattern in allowed {
            list.push(listed(Rule::allow(pattern), RuleSource::Launch));
        }
        for rule in &rules.configured {
            let place = rules.origins.get(&rule.pattern).cloned();
            list.push(listed(rule.clone(), RuleSource::Config { place }));
        }
        Ok(list)
    }

    /// Checks a rule, and saves it for the project. If it [names an MCP server](names_mcp_server),
    /// the servers must have settled.
    pub fn save_rule(&self, rule: Rule) -> Result<ListedRule, RuleChangeError> {
        self.tools.check_rule(&rule)?;
        // A server that awaits trust or a token is not among those that were started.
        if names_mcp_server(&rule)
            && let Err(error) =
                self.tools.clone().with_servers(&self.extensions.mcp).check_rule(&rule)
            && !error.is_absent_server()
        {
            return Err(error.into());
        }
        self.workspace.rules.add(rule.clone())?;
        self.workspace.project.save();
        Ok(listed(rule, RuleSource::Saved))
    }

    /// Removes the rule with this pattern, or else with this number in the [list](Self::list_rules).
    /// If it is one that the launch has `allowed`, the caller must drop it from those.
    pub fn remove_rule(
        &self,
        name: &str,
        allowed: &[String],
    ) -> Result<ListedRule, RuleChangeError> {
        let list = self.list_rules(allowed)?;
        let Some(found) = find(name, &list) else {
            return Err(RuleChangeError::NoSuchRule(name.to_owned()));
        };
        let ListedRule { pattern, action, source } = found.clone();
        match source {
            RuleSource::Saved => {
                let removed = Rule { pattern, action };
                self.workspace.rules.change(|rules| rules.retain(|rule| *rule != removed))?;
            }
            RuleSource::Launch => {}
            RuleSource::Config { place } => {
                let place = place.unwrap_or_else(|| "the config".to_owned());
                return Err(RuleChangeError::Configured { pattern, place });
            }
        }
        Ok(found.clone())
    }
}

fn find<'a>(name: &str, list: &'a [ListedRule]) -> Option<&'a ListedRule> {
    if let Some(rule) = list.iter().find(|rule| rule.pattern == name) {
        return Some(rule);
    }
    let number: usize = name.parse().ok()?;
    let mut numbered = list.iter().filter(|rule| !matches!(rule.source, RuleSource::Config { .. }));
    numbered.nth(number.checked_sub(1)?)
}

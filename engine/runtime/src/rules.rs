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
    /// No rule has this pattern.
    #[error(
        "There is no saved rule `{0}`. `/permissions` and `praisonai permissions list` show them."
    )]
    NoSuchRule(String),
    /// No row with this number has been shown.
    #[error(
        "No rule has been listed as number {0}. `/permissions` and `praisonai permissions list` show them."
    )]
    NotListed(usize),
    /// The rule that was shown under a number has since been changed or removed.
    #[error("`{0}` has changed since it was listed. `/permissions` lists the rules as they are.")]
    Changed(String),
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
        for rule in rules.configured.iter().chain(&rules.adopted) {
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

    /// Removes the rule with this pattern, or else with this number in the [list](Self::list_rules)
    /// that the user was `shown`. Another terminal may have changed the rules since.
    /// If it is one that the launch has `allowed`, the caller must drop it from those.
    pub fn remove_rule(
        &self,
        name: &str,
        shown: &[ListedRule],
        allowed: &[String],
    ) -> Result<ListedRule, RuleChangeError> {
        let list = self.list_rules(allowed)?;
        let found = find(name, &list, shown)?;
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

fn find<'a>(
    name: &str,
    list: &'a [ListedRule],
    shown: &'a [ListedRule],
) -> Result<&'a ListedRule, RuleChangeError> {
    if let Some(rule) = list.iter().find(|rule| rule.pattern == name) {
        return Ok(rule);
    }
    let Ok(number) = name.parse::<usize>() else {
        return Err(RuleChangeError::NoSuchRule(name.to_owned()));
    };
    let mut numbered =
        shown.iter().filter(|rule| !matches!(rule.source, RuleSource::Config { .. }));
    match number.checked_sub(1).and_then(|index| numbered.nth(index)) {
        Some(rule) if list.contains(rule) => Ok(rule),
        Some(rule) => Err(RuleChangeError::Changed(rule.pattern.clone())),
        None => Err(RuleChangeError::NotListed(number)),
    }
}

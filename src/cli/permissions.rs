//! `praisonai permissions …`: this project's permission rules.

use std::process::ExitCode;

use anyhow::bail;
use praisonai::{Builder, Effects, LoadedConfig, Toolbox};
use praisonai_frontends::view::inspect;
use praisonai_workspace::permissions::{Rule, Verdict};
use serde_json::json;

use super::{block_on, console};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Show this project's rules
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Always allow a pattern, such as 'command:cargo test *' or 'write:docs/*'
    Allow { pattern: String },
    /// Always deny a pattern, in every mode
    Deny { pattern: String },
    /// Always ask about a pattern, in every mode but bypass
    Ask { pattern: String },
    /// Remove a saved rule, by its pattern or its number
    Remove { rule: String },
}

pub fn run(action: Action, config: &LoadedConfig) -> anyhow::Result<ExitCode> {
    let effects = Builder::new(config.clone()).effects()?;
    let configured = &effects.workspace.rules.configured;
    let saved = effects.workspace.rules.saved()?;
    let save = |pattern, action| save(Rule { pattern, action }, &effects, config);
    let text = match action {
        Action::List { json: true } => {
            console::say_json(&json!({"saved": saved, "configured": configured}))?;
            return Ok(ExitCode::SUCCESS);
        }
        Action::List { json: false } => table(&saved, configured),
        Action::Allow { pattern } => save(pattern, Verdict::Allow)?,
        Action::Deny { pattern } => save(pattern, Verdict::Deny)?,
        Action::Ask { pattern } => save(pattern, Verdict::Ask)?,
        Action::Remove { rule } => remove(&rule, &saved, &effects)?,
    };
    console::say(&text)?;
    Ok(ExitCode::SUCCESS)
}

/// Saved rules are numbered, so that `remove` can name them.
fn table(saved: &[Rule], configured: &[Rule]) -> String {
    let row = |label: String, rule: &Rule| vec![label, action_name(rule), rule.pattern.clone()];
    let mut rows = Vec::new();
    for (index, rule) in saved.iter().enumerate() {
        rows.push(row((index + 1).to_string(), rule));
    }
    for rule in configured {
        rows.push(row("config".to_owned(), rule));
    }
    if rows.is_empty() {
        return "There are no rules for this project.".to_owned();
    }
    inspect::table(&["Rule", "Action", "Pattern"], rows)
}

fn save(rule: Rule, effects: &Effects, config: &LoadedConfig) -> anyhow::Result<String> {
    effects.tools.check_rule(&rule)?;
    // Only a running server can say which tools it has.
    if rule.tool_name().is_some_and(|name| name.starts_with("mcp__")) {
        let tools = with_mcp_tools(effects)?;
        for problem in effects.extensions.mcp.take_problems() {
            console::warn(&problem);
        }
        // A server that awaits trust or a token is not among those that were started.
        if let Err(error) = tools.check_rule(&rule)
            && !error.is_absent_server()
        {
            return Err(error.into());
        }
    }
    let project = config.trust().project.display();
    let text = format!("Saved for {project}: {} {}", action_name(&rule), rule.pattern);
    effects.workspace.rules.add(rule)?;
    config.project().save();
    Ok(text)
}

/// The tools, with the MCP servers started for long enough to list theirs.
fn with_mcp_tools(effects: &Effects) -> std::io::Result<Toolbox> {
    let mcp = &effects.extensions.mcp;
    block_on(async {
        mcp.start();
        mcp.settle().await;
        let tools = effects.tools.clone().with_servers(mcp);
        mcp.stop();
        tools
    })
}

fn remove(name: &str, saved: &[Rule], effects: &Effects) -> anyhow::Result<String> {
    let Some(found) = find(name, saved) else {
        bail!("There is no saved rule `{name}`. `praisonai permissions list` shows them.");
    };
    effects.workspace.rules.change(|rules| rules.retain(|rule| rule != found))?;
    Ok(format!("Removed: {}", found.pattern))
}

/// The rule with this pattern, or else with this number.
fn find<'a>(name: &str, saved: &'a [Rule]) -> Option<&'a Rule> {
    if let Some(rule) = saved.iter().find(|rule| rule.pattern == name) {
        return Some(rule);
    }
    let number: usize = name.parse().ok()?;
    saved.get(number.checked_sub(1)?)
}

fn action_name(rule: &Rule) -> String {
    format!("{:?}", rule.action).to_lowercase()
}

//! `praisonai permissions …`: this project's permission rules.

use std::process::ExitCode;

use praisonai::state::report::Report;
use praisonai::{Builder, Effects, LoadedConfig};
use praisonai_frontends::view::report_text;
use praisonai_runtime::names_mcp_server;
use praisonai_workspace::permissions::{Rule, Verdict};
use serde_json::json;

use super::{block_on, console};

#[derive(clap::Subcommand)]
#[command(defer = true)]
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
    let save = |pattern, action| save(Rule { pattern, action }, &effects);
    let report = match action {
        Action::List { json: true } => {
            let rules = &effects.workspace.rules;
            console::say_json(
                &json!({"saved": rules.saved()?, "configured": ([&rules.configured[..], &rules.adopted].concat())}),
            )?;
            return Ok(ExitCode::SUCCESS);
        }
        Action::List { json: false } => Report::Rules { rules: effects.list_rules(&[])? },
        Action::Allow { pattern } => save(pattern, Verdict::Allow)?,
        Action::Deny { pattern } => save(pattern, Verdict::Deny)?,
        Action::Ask { pattern } => save(pattern, Verdict::Ask)?,
        Action::Remove { rule } => {
            Report::RuleRemoved(effects.remove_rule(&rule, &effects.list_rules(&[])?, &[])?)
        }
    };
    console::say(&report_text(&report))?;
    Ok(ExitCode::SUCCESS)
}

fn save(rule: Rule, effects: &Effects) -> anyhow::Result<Report> {
    if !names_mcp_server(&rule) {
        return Ok(Report::RuleSaved(effects.save_rule(rule)?));
    }
    // Only a running server can say which tools it has.
    let mcp = &effects.extensions.mcp;
    let saved = block_on(async {
        mcp.start();
        mcp.settle().await;
        let saved = effects.save_rule(rule);
        mcp.stop();
        saved
    })?;
    for problem in mcp.take_problems() {
        console::warn(&problem);
    }
    Ok(Report::RuleSaved(saved?))
}

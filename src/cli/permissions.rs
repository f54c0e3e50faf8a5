//! `praisonai permissions …` and `praisonai trust`.

use std::io;
use std::process::ExitCode;

use anyhow::{anyhow, bail};
use praisonai_frontends::view::inspect;
use praisonai_workspace::permissions::{Rule, Verdict};
use serde_json::json;

use crate::cli::console;
use praisonai::config::Trust;
use praisonai::{Builder, LoadedConfig};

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
    let rules = &effects.workspace.rules;
    let saved = rules.saved().map_err(|error| anyhow!(error))?;
    let (pattern, action) = match action {
        Action::List { json: true } => {
            return done(console::say_json(
                &json!({"saved": saved, "configured": rules.configured}),
            ));
        }
        Action::List { .. } if saved.is_empty() && rules.configured.is_empty() => {
            return done(console::say("There are no rules for this project."));
        }
        Action::List { .. } => {
            let row = |number: String, rule: &Rule| {
                vec![number, format!("{:?}", rule.action).to_lowercase(), rule.pattern.clone()]
            };
            let numbered =
                saved.iter().enumerate().map(|(index, rule)| row((index + 1).to_string(), rule));
            let rows =
                numbered.chain(rules.configured.iter().map(|rule| row("config".to_owned(), rule)));
            return done(console::say(&inspect::table(&["Rule", "Action", "Pattern"], rows)));
        }
        Action::Remove { rule } => {
            let by_number =
                rule.parse::<usize>().ok().and_then(|number| saved.get(number.checked_sub(1)?));
            let Some(found) = saved.iter().find(|saved| saved.pattern == rule).or(by_number) else {
                bail!("There is no saved rule `{rule}`. `praisonai permissions list` shows them.");
            };
            rules
                .change(|rules| rules.retain(|rule| rule != found))
                .map_err(|error| anyhow!(error))?;
            return done(console::say(&format!("Removed: {}", found.pattern)));
        }
        Action::Allow { pattern } => (pattern, Verdict::Allow),
        Action::Deny { pattern } => (pattern, Verdict::Deny),
        Action::Ask { pattern } => (pattern, Verdict::Ask),
    };
    let rule = Rule { pattern: pattern.clone(), action };
    let tools =
        praisonai_tools::Toolbox::builtin().with_server_names(config.values().mcp.servers.keys());
    if let Err(error) = tools.check_rule(&rule)
        && !error.is_absent_server()
    {
        bail!("{error}");
    }
    rules.add(rule).map_err(|error| anyhow!(error))?;
    done(console::say(&format!(
        "Saved for {}: {} {pattern}",
        config.trust().project.display(),
        format!("{action:?}").to_lowercase()
    )))
}

fn done(printed: io::Result<()>) -> anyhow::Result<ExitCode> {
    Ok(printed.map(|()| ExitCode::SUCCESS)?)
}

pub fn trust(revoke: bool, trust: &Trust) -> anyhow::Result<ExitCode> {
    let project = trust.project.display();
    if revoke {
        trust.revoke()?;
        return done(console::say(&format!("No longer trusted: {project}")));
    }
    trust.grant()?;
    let settings = if trust.settings.is_empty() {
        String::new()
    } else {
        format!("\nThese settings now count:\n{}", describe(trust))
    };
    done(console::say(
        format!("Trusted: {project}\nLanguage servers may now run its code.{settings}").trim_end(),
    ))
}

/// Asks the person at the terminal whether the project's settings should count.
pub fn ask_for_trust(trust: &Trust) -> io::Result<bool> {
    let lead = if trust.changed {
        "The settings of this project have changed"
    } else {
        "This project has settings that need your trust"
    };
    let risk = "They can run programs, send your code elsewhere, or allow tools unasked.";
    let agreed = console::confirm(&format!(
        "{lead}:\n{}{risk}\nTrust {}?",
        describe(trust),
        trust.project.display()
    ))?;
    if agreed {
        trust.grant()?;
    }
    Ok(agreed)
}

/// One line for each setting that needs trust.
fn describe(trust: &Trust) -> String {
    trust.settings.iter().map(|entry| format!("  {}: {}\n", entry.key(), entry.value)).collect()
}

//! `/help`, `/model`, `/tools` and the switches.

use praisonai_state::event::{Level, Switch};

use super::{BUILTINS, Then};
use crate::supervisor::Supervisor;

const MORE_HELP: &str = "
@ Mentions:
  @file.txt includes a file, @file.txt:10-20 some lines of it, and @src/ a folder's listing.

Features:
  The agent reads and changes files, runs commands and searches the web, as far as /status allows.
  It sums up a long conversation by itself.

Keys:
  Enter sends, or queues while a turn runs. Alt-Enter, Ctrl-J or a trailing \\ adds a line.
  Esc or Ctrl-C interrupts the turn. Ctrl-D leaves. Tab completes; @ picks a file.
  ↑ takes back a queued message. Ctrl-R searches, Ctrl-O expands, Ctrl-G opens $EDITOR.";

pub(super) fn help(supervisor: &mut Supervisor, name: &str) -> Result<Then, String> {
    let (effects, name) = (supervisor.effects.clone(), name.trim_start_matches('/').to_owned());
    Ok(Then::Compute(Box::new(move || {
        let customs = effects.extensions.commands();
        let usage = |custom: &crate::CustomCommand| {
            format!("/{} {}", custom.name, custom.hint).trim_end().to_owned()
        };
        if name.is_empty() {
            let own = customs.iter().map(|custom| {
                (usage(custom), praisonai_state::words::excerpt(&custom.description, 70))
            });
            let rows = BUILTINS
                .iter()
                .map(|command| (command.usage(), command.summary.to_owned()))
                .chain(own);
            return Ok(format!(
                "Commands:\n{}{MORE_HELP}",
                rows.map(|(usage, summary)| format!("  {usage:<34} {summary}\n"))
                    .collect::<String>()
            ));
        }
        let own = customs.iter().find(|custom| custom.name == name).map(|custom| {
            format!("{}\n  {} ({})", usage(custom), custom.description, custom.source)
        });
        let built_in = super::builtin(&name).map(|command| {
            let aliases = if command.aliases.is_empty() {
                String::new()
            } else {
                format!("\n  Also: /{}", command.aliases.join(", /"))
            };
            format!("{}\n  {}{aliases}", command.usage(), command.summary)
        });
        built_in.or(own).ok_or_else(|| format!("Unknown command: /{name}. /help lists them all."))
    })))
}

pub(super) fn model(supervisor: &mut Supervisor, name: &str) -> Result<Then, String> {
    let current = supervisor.journal.read(|state| state.ui.model.clone());
    if name.is_empty() {
        let examples =
            praisonai_providers::known_models().step_by(3).collect::<Vec<_>>().join(", ");
        return Ok(Then::Print(format!(
            "Current model: {current}\nExamples: {examples}, ollama/NAME\nUsage: /model <model-name>"
        )));
    }
    supervisor.set_model(name)?;
    if let Err(error) = supervisor.effects.provider.check(name) {
        supervisor.journal.notify(Level::Warning, error.message);
    }
    Ok(Then::Print(format!("✓ Model changed: {current} → {name}")))
}

pub(super) fn tools(supervisor: &mut Supervisor, _: &str) -> Result<Then, String> {
    let (effects, settings) = (supervisor.effects.clone(), supervisor.settings.clone());
    let autonomous = supervisor.journal.read(|state| state.ui.switches.contains(&Switch::Autonomy));
    Ok(Then::Compute(Box::new(move || {
        let offered = crate::run::offered(&effects, &settings, autonomous);
        let names: Vec<_> = offered.iter().map(|tool| tool.name()).collect();
        let rows: String = names.iter().map(|name| format!("\n  • {name}")).collect();
        Ok(format!("Available tools: {}{rows}", names.len()))
    })))
}

pub(super) fn toggle(supervisor: &mut Supervisor, switch: Switch, name: &str) -> Then {
    let on = !supervisor.journal.read(|state| state.ui.switches.contains(&switch));
    supervisor.set_switch(switch, on);
    Then::Print(format!("{name} {}", if on { "enabled" } else { "disabled" }))
}

pub(super) fn debug(supervisor: &mut Supervisor, _: &str) -> Result<Then, String> {
    Ok(toggle(supervisor, Switch::Debug, "Debug logging to async_tui_debug.log"))
}

//! `/help`, `/model`, `/tools` and the switches.

use praisonai_state::EventKind;
use praisonai_state::event::{Level, Switch};

use super::{BUILTINS, Then};
use crate::supervisor::Supervisor;

const KEYS: &str = "
Keys:
  Enter sends, or queues while a turn runs. Alt-Enter, Ctrl-J or a trailing \\ adds a line.
  Esc or Ctrl-C interrupts the turn. Ctrl-D leaves. Tab completes; @ picks a file.
  ↑ takes back a queued message. Ctrl-R searches, Ctrl-O expands, Ctrl-G opens $EDITOR.";

pub(super) fn help(supervisor: &mut Supervisor, name: &str) -> Result<Then, String> {
    if name.is_empty() {
        let rows = BUILTINS
            .iter()
            .map(|command| format!("  {:<34} {}\n", command.usage(), command.summary));
        return Ok(Then::Print(format!("Commands:\n{}{KEYS}", rows.collect::<String>())));
    }
    let command = supervisor.registry.find(name.trim_start_matches('/'))?;
    let mut text = format!("{}\n  {}", command.usage(), command.summary);
    if !command.aliases.is_empty() {
        text += &format!("\n  Also: /{}", command.aliases.join(", /"));
    }
    Ok(Then::Print(text))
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
    let rows: Vec<_> =
        supervisor.effects.tools.iter().map(|tool| format!("  • {}", tool.name())).collect();
    Ok(Then::Print(format!("Available tools: {}\n{}", rows.len(), rows.join("\n"))))
}

pub(super) fn toggle(supervisor: &Supervisor, switch: Switch, name: &str) -> Then {
    let on = !supervisor.journal.read(|state| state.ui.switches.contains(&switch));
    supervisor.journal.record(None, EventKind::Switched { switch, on });
    Then::Print(format!("{name} {}", if on { "enabled" } else { "disabled" }))
}

pub(super) fn debug(supervisor: &mut Supervisor, _: &str) -> Result<Then, String> {
    Ok(toggle(supervisor, Switch::Debug, "Debug logging to async_tui_debug.log"))
}

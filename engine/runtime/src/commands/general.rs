//! `/help`, `/model` and `/tools`.

use super::{BUILTINS, Then};
use crate::supervisor::Supervisor;

const KEYS: &str = "
Keys:
  Enter sends, or queues while a turn runs. Alt-Enter, Ctrl-J or a trailing \\ adds a line.
  Ctrl-C interrupts the turn, or clears the line. Ctrl-D leaves.";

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
        return Ok(Then::Print(format!("Current model: {current}\nUsage: /model <model-name>")));
    }
    supervisor.set_model(name)?;
    Ok(Then::Print(format!("✓ Model changed: {current} → {name}")))
}

pub(super) fn tools(supervisor: &mut Supervisor, _: &str) -> Result<Then, String> {
    let rows: Vec<_> =
        supervisor.effects.tools.iter().map(|tool| format!("  • {}", tool.name())).collect();
    Ok(Then::Print(format!("Available tools: {}\n{}", rows.len(), rows.join("\n"))))
}

//! `/model` and `/tools`.

use praisonai_state::Command;
use praisonai_state::event::Level;
use praisonai_state::report::Report;

use crate::commands::declaration::{Builtin, Completion};
use crate::commands::{CommandContext, CommandError, CommandOutcome, CommandResult};
use crate::run::offered_tools;

pub(super) const COMMANDS: &[Builtin] = &[
    Builtin::new("model", "Show or change the model", model)
        .aliases(&["m"])
        .arguments("[name]")
        .completion(Completion::Models),
    Builtin::new("tools", "List the model's tools", tools),
];

fn model(context: &CommandContext, name: &str) -> CommandResult {
    let current = context.ui().model;
    if name.is_empty() {
        let examples: Vec<_> = praisonai_providers::known_models().step_by(3).collect();
        return Ok(CommandOutcome::print(format!(
            "Current model: {current}\nExamples: {}, ollama/NAME\nUsage: /model <model-name>",
            examples.join(", ")
        )));
    }
    context.settings.check_model(name).map_err(CommandError::own)?;
    if let Err(error) = context.effects.provider.check(name) {
        context.recorder.notify(Level::Warning, error.message);
    }
    Ok(CommandOutcome::Send {
        command: Command::SetModel { model: name.to_owned() },
        confirmation: Some(format!("✓ Model changed: {current} → {name}")),
    })
}

fn tools(context: &CommandContext, _: &str) -> CommandResult {
    Ok(context.compute_after_servers(|context| {
        let is_cut = context.recorder.journal.read(|state| state.main.is_cut());
        let offered = offered_tools(&context.effects, &context.settings, &context.ui(), is_cut);
        let names = offered.iter().map(|tool| tool.name().to_owned()).collect();
        let also = offered.unlisted().map(|tool| tool.name().to_owned()).collect();
        Ok(CommandOutcome::report(Report::Tools { names, also }))
    }))
}

//! `/model`, `/effort` and `/tools`.

use praisonai_state::event::{Effort, Level};
use praisonai_state::report::Report;
use praisonai_state::{Command, UnknownName};

use crate::commands::declaration::{Builtin, Completion};
use crate::commands::{CommandContext, CommandError, CommandOutcome, CommandResult};
use crate::run::offered_tools;

pub(super) const COMMANDS: &[Builtin] = &[
    Builtin::new("model", "Show or change the model", model)
        .aliases(&["m"])
        .arguments("[name]")
        .completion(Completion::Models),
    Builtin::new("effort", "Show or change how hard the model thinks", effort)
        .arguments("[level|default]")
        .completion(Completion::Words(Effort::NAMES)),
    Builtin::new("tools", "List the model's tools", tools),
];

fn model(context: &CommandContext, name: &str) -> CommandResult {
    let current = context.ui().model;
    if name.is_empty() {
        return Ok(CommandOutcome::report(Report::Model { current }));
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

fn effort(context: &CommandContext, name: &str) -> CommandResult {
    let launchs = context.settings.parameters.reasoning;
    let shown = |effort: Option<Effort>| {
        effort.or(launchs).map_or("the model's own".to_owned(), |effort| effort.to_string())
    };
    let current = shown(context.ui().effort);
    let effort = match name {
        "" => {
            let names = Effort::NAMES.join("|");
            return Ok(CommandOutcome::print(format!(
                "Current effort: {current}\nUsage: /effort {names}|default"
            )));
        }
        "default" => None,
        _ => {
            let unknown = |_| UnknownName::new("effort", name, Effort::NAMES.iter().copied());
            Some(name.parse().map_err(unknown).map_err(CommandError::own)?)
        }
    };
    Ok(CommandOutcome::Send {
        command: Command::SetEffort { effort },
        confirmation: Some(format!("✓ Effort changed: {current} → {}", shown(effort))),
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

//! `/help` and `/exit`.

use praisonai_state::Command;
use praisonai_state::report::{CommandHelp, Report};

use crate::commands::declaration::{Builtin, Completion};
use crate::commands::{CommandContext, CommandOutcome, CommandResult, custom, custom_commands};
use crate::extensions::CustomCommand;

pub(super) const COMMANDS: &[Builtin] = &[
    Builtin::new("help", "Show the commands, or one in detail", help)
        .aliases(&["h", "?"])
        .arguments("[command|all]")
        .completion(Completion::Commands),
    Builtin::new("exit", "Leave; the session is saved", exit).destructive().aliases(&["quit", "q"]),
];

fn help(context: &CommandContext, name: &str) -> CommandResult {
    let name = name.trim_start_matches('/').to_owned();
    if let Some(command) = super::find(&name)
        && !super::GIVE_WAY.contains(&name.as_str())
    {
        return Ok(CommandOutcome::report(Report::CommandHelp(command.help())));
    }
    Ok(context.compute_after_servers(move |context| {
        let own = custom_commands(&context.effects.extensions);
        if name.is_empty() || name == "all" {
            let commands =
                super::all().map(Builtin::help).chain(own.iter().map(help_for)).collect();
            return Ok(CommandOutcome::report(Report::Help {
                commands,
                in_full: !name.is_empty(),
            }));
        }
        match own.iter().find(|command| command.name.eq_ignore_ascii_case(&name)) {
            Some(command) => Ok(CommandOutcome::report(Report::CommandHelp(help_for(command)))),
            None => match super::find(&name) {
                Some(command) => Ok(CommandOutcome::report(Report::CommandHelp(command.help()))),
                None => Err(custom::unknown(&name, &own)),
            },
        }
    }))
}

fn help_for(command: &CustomCommand) -> CommandHelp {
    CommandHelp {
        name: format!("/{}", command.name),
        aliases: Vec::new(),
        arguments: command.hint.clone(),
        summary: command.description.clone(),
        group: String::new(),
        source: Some(command.source.to_string()),
    }
}

fn exit(_: &CommandContext, _: &str) -> CommandResult {
    Ok(CommandOutcome::send(Command::Shutdown))
}

//! Slash commands. They are parsed and run in the engine, so they work alike on every frontend.
//!
//! A command is a function from a [`CommandContext`] and its arguments to a [`CommandOutcome`]. It
//! must not wait for anything: slow work goes into the outcome, where the supervisor can run it
//! without holding up a cancel. To add one, see `builtin/mod.rs`.

mod builtin;
mod commit;
mod context;
mod custom;
mod declaration;
mod error;
mod line;
mod outcome;
mod repository;
mod reversal;
mod template_trust;
mod user_shell;

pub(crate) use self::builtin::find as find_builtin;
pub(crate) use self::context::CommandContext;
use self::declaration::Builtin;
pub(crate) use self::declaration::{Completion, Timing};
pub(crate) use self::error::CommandError;
pub(crate) use self::line::CommandLine;
pub(crate) use self::outcome::{CommandOutcome, CommandResult, Message};
use crate::extensions::{CustomCommand, Extensions};

/// The built-in command that a name or an alias stands for.
pub fn builtin_name(name: &str) -> Option<&'static str> {
    builtin::find(name).map(|command| command.name)
}

/// Whether a line is a command, and not a message for the model.
pub fn is_command(text: &str) -> bool {
    CommandLine::parse(text).is_some()
}

/// The name of each built-in slash command, and what it does.
pub fn builtin_commands() -> impl Iterator<Item = (&'static str, &'static str)> {
    let with_slash = builtin::all().filter(|command| command.name != line::SHELL);
    with_slash.map(|command| (command.name, command.summary))
}

/// What the user can call by name, besides the built-in commands. It may read the disk.
pub fn custom_commands(extensions: &Extensions) -> Vec<CustomCommand> {
    extensions.commands(is_reserved)
}

/// Whether a built-in command keeps this name from the user's own.
pub fn is_reserved(name: &str) -> bool {
    builtin::find(name).is_some() && !gives_way(name)
}

fn gives_way(name: &str) -> bool {
    builtin::GIVE_WAY.iter().any(|other| other.eq_ignore_ascii_case(name))
}

/// When a command can run. A user's own waits for earlier ones, since it may run shell commands.
pub(crate) fn timing(line: &CommandLine<'_>) -> Timing {
    match builtin::find(line.name) {
        Some(command) if !gives_way(line.name) => command.timing_with(line.arguments),
        _ => Timing::AfterJobs,
    }
}

/// Runs a command. `is_busy` says whether a turn or a side question is going.
pub(crate) fn run(
    context: &CommandContext,
    line: &CommandLine<'_>,
    is_busy: bool,
) -> CommandResult {
    context.effects.extensions.refresh();
    let Some(command) = builtin::find(line.name) else {
        return Ok(custom::run(context, line));
    };
    if !gives_way(line.name) {
        return run_builtin(context, command, line.arguments, is_busy);
    }
    let typed = line.typed.to_owned();
    Ok(context.compute(move |context| {
        let Some(line) = CommandLine::parse(&typed) else { return Ok(CommandOutcome::Done) };
        let own = custom_commands(&context.effects.extensions);
        if own.iter().any(|own| own.name.eq_ignore_ascii_case(line.name)) {
            return Ok(custom::run(context, &line));
        }
        run_builtin(context, command, line.arguments, is_busy)
    }))
}

fn run_builtin(
    context: &CommandContext,
    command: &Builtin,
    arguments: &str,
    is_busy: bool,
) -> CommandResult {
    if command.arguments.is_empty() && !arguments.is_empty() {
        return Err(CommandError::TakesNoArguments(command.name));
    }
    if command.timing == Timing::BetweenTurns && is_busy {
        return Err(CommandError::Busy(command.name));
    }
    (command.handler)(context, arguments)
}

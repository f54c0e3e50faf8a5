//! How a built-in command is declared. Help, menus and completion are all made from this.

use praisonai_state::report::CommandHelp;

use super::line::SHELL;
use super::{CommandContext, CommandResult};

/// When a command can run. Until then it waits, and so does all that was sent after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Timing {
    /// Ahead of any command that waits. Such a command must not leave work for later.
    Urgent,
    /// In the order in which it was sent, even during a turn.
    Now,
    /// It sends a message, so it waits for one that an earlier command is still putting together.
    AfterMessages,
    /// Once the jobs of earlier commands are done.
    AfterJobs,
    /// The same, and it is refused during a turn, whose ground it would pull away.
    BetweenTurns,
}

/// What a menu offers for a command's arguments.
#[derive(Clone, Copy)]
pub(crate) enum Completion {
    Words(&'static [&'static str]),
    Paths,
    Models,
    Modes,
    /// One of these actions, and then a rule's pattern.
    Rules(&'static [&'static str]),
    Commands,
    Sessions,
    Specialists,
}

type Handler = fn(&CommandContext, &str) -> CommandResult;

/// A built-in command.
#[derive(Clone, Copy)]
pub(crate) struct Builtin {
    pub(super) name: &'static str,
    pub(super) aliases: &'static [&'static str],
    /// How its arguments are written. If this is empty, any argument is an error.
    pub(super) arguments: &'static str,
    pub(super) summary: &'static str,
    pub(super) timing: Timing,
    /// A first argument with which it is urgent, whatever its usual timing.
    urgent_with: Option<&'static str>,
    pub(crate) completion: Completion,
    pub(super) handler: Handler,
    /// Whether it takes something away, so that it is never suggested for a mistyped name.
    pub(super) is_destructive: bool,
}

impl Builtin {
    /// A command that takes no arguments, and runs even during a turn.
    pub(super) const fn new(name: &'static str, summary: &'static str, handler: Handler) -> Self {
        Self {
            name,
            aliases: &[],
            arguments: "",
            summary,
            timing: Timing::Now,
            urgent_with: None,
            completion: Completion::Words(&[]),
            handler,
            is_destructive: false,
        }
    }

    pub(super) const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub(super) const fn arguments(self, arguments: &'static str) -> Self {
        Self { arguments, ..self }
    }

    pub(super) const fn completion(self, completion: Completion) -> Self {
        Self { completion, ..self }
    }

    pub(super) const fn timing(self, timing: Timing) -> Self {
        Self { timing, ..self }
    }

    pub(super) const fn destructive(self) -> Self {
        Self { is_destructive: true, ..self }
    }

    pub(super) const fn urgent_with(self, first_argument: &'static str) -> Self {
        Self { urgent_with: Some(first_argument), ..self }
    }

    pub(super) fn timing_with(&self, arguments: &str) -> Timing {
        match self.urgent_with {
            Some(word) if arguments.split_whitespace().next() == Some(word) => Timing::Urgent,
            _ => self.timing,
        }
    }

    /// Its name, and then its aliases.
    pub(super) fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }

    pub(super) fn help(&self) -> CommandHelp {
        let as_typed =
            |name: &str| if name == SHELL { name.to_owned() } else { format!("/{name}") };
        CommandHelp {
            name: as_typed(self.name),
            aliases: self.aliases.iter().copied().map(as_typed).collect(),
            arguments: self.arguments.to_owned(),
            summary: self.summary.to_owned(),
            group: super::builtin::group_of(self).to_owned(),
            source: None,
        }
    }
}

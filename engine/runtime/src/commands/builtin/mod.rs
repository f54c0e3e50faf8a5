//! The built-in commands, in files by subject.
//!
//! To add one, write a file with a constant `COMMANDS`, as in `model.rs`, and add its name to the list
//! below. Help, menus and completion follow from the declaration.

use super::declaration::Builtin;

/// Declares a module for each name, and lists the `COMMANDS` of all under their headings.
macro_rules! commands {
    ($($heading:literal: $($name:ident),*;)*) => {
        $($(mod $name;)*)*

        const ALL: &[(&str, &[Builtin])] = &[$($(($heading, $name::COMMANDS),)*)*];
    };
}

// Help and menus have the commands in this order.
commands! {
    "Session": general, sessions;
    "Changes": undo, rewind, diff, review;
    "Model": model, permissions;
    "Turns": turn, agents, shell;
    "Context": usage;
    "Project": setup, hooks, workspace;
    "Git": git;
    "Display": display;
}

/// Users may well have commands of their own with these names, and theirs then win.
pub(super) const GIVE_WAY: [&str; 4] = ["commit", "review", "resume", "copy"];

pub(super) fn all() -> impl Iterator<Item = &'static Builtin> {
    ALL.iter().flat_map(|(_, commands)| *commands)
}

/// The heading that a command stands under in the help.
pub(super) fn group_of(command: &Builtin) -> &'static str {
    let has_it = |commands: &[Builtin]| commands.iter().any(|other| other.name == command.name);
    ALL.iter().find(|(_, commands)| has_it(commands)).map_or("", |(heading, _)| heading)
}

/// The command with this name or alias, in any letter case.
pub(crate) fn find(name: &str) -> Option<&'static Builtin> {
    all().find(|command| command.names().any(|own| own.eq_ignore_ascii_case(name)))
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_two_commands_share_a_name() {
        let mut taken = HashSet::new();
        for name in all().flat_map(Builtin::names) {
            assert!(taken.insert(name.to_lowercase()), "/{name} is declared twice");
        }
    }
}

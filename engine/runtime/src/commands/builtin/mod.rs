//! The built-in commands, in files by subject.
//!
//! To add one, write a file with a constant `COMMANDS`, as in `model.rs`, and add its name to the list
//! below. Help, menus and completion follow from the declaration.

use super::declaration::Builtin;

/// Declares a module for each name, and lists the `COMMANDS` of all.
macro_rules! commands {
    ($($name:ident,)*) => {
        $(mod $name;)*

        const ALL: &[&[Builtin]] = &[$($name::COMMANDS,)*];
    };
}

// Help and menus have the commands in this order.
commands! {
    general,
    sessions,
    undo,
    diff,
    model,
    permissions,
    turn,
    display,
    agents,
    setup,
    usage,
    workspace,
    git,
    review,
    shell,
}

pub(super) fn all() -> impl Iterator<Item = &'static Builtin> {
    ALL.iter().copied().flatten()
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

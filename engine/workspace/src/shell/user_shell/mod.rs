//! Gives commands the functions, aliases and `PATH` of the user's own shell.
//!
//! That shell is asked once what its start-up files have set up (`capture`). Commands still run in
//! bash, since that is the language in which they were judged. A command is handed the definitions
//! only if it mentions one, so most pay nothing for them. A function of zsh or fish runs in its own
//! shell, and what it does to the environment is carried back.

mod capture;
mod search_path;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::sync::OnceLock;

use parking_lot::Mutex;

use super::system::{HELPER_FLAG, SystemShell};

/// Definitions travel in variables, since together they can be longer than one argument may be, and
/// a file could be changed by a sandboxed command.
const DEFINITION_VARIABLE: &str = "PRAISONAI_DEFINITION_";
/// Aliases hold only from the line after the one that defines them.
const PREAMBLE: &str = r#"shopt -s expand_aliases extglob; for _praisonai in ${!PRAISONAI_DEFINITION_@}; do eval "${!_praisonai}" 2>/dev/null; unset "$_praisonai"; done; unset _praisonai"#;
/// Linux refuses to start a program with a longer variable.
const MAX_DEFINITION_BYTES: usize = 120_000;
const PATCH_COMMANDS: [&str; 2] = ["apply_patch", "applypatch"];

/// What bash is started with.
pub(super) struct Script {
    pub(super) text: String,
    pub(super) variables: Vec<(OsString, OsString)>,
}

/// What the user's start-up files add to the environment that the engine inherited.
#[derive(Default)]
pub(super) struct UserShell {
    variables: Vec<(OsString, OsString)>,
    /// Each function's definition in bash, by its name.
    functions: BTreeMap<String, String>,
    aliases: BTreeMap<String, String>,
}

/// A [`UserShell`] that is captured on first use.
#[derive(Default)]
pub(super) struct LazyUserShell {
    captured: OnceLock<UserShell>,
    problem: Mutex<Option<String>>,
}

impl LazyUserShell {
    pub(super) fn get(&self, system: &SystemShell) -> &UserShell {
        self.captured.get_or_init(|| {
            capture::capture(system).unwrap_or_else(|error| {
                let text = format!(
                    "Commands go without your shell's functions, aliases and PATH: {error}."
                );
                *self.problem.lock() = Some(text);
                UserShell::default()
            })
        })
    }

    pub(super) fn take_problem(&self) -> Option<String> {
        self.problem.lock().take()
    }
}

impl UserShell {
    pub(super) fn alias(&self, name: &str) -> Option<String> {
        self.aliases.get(name).cloned()
    }

    fn defines(&self, name: &str) -> bool {
        self.functions.contains_key(name) || self.aliases.contains_key(name)
    }

    /// The functions come first, since their aliases were expanded when they were defined.
    fn definitions(&self) -> impl Iterator<Item = String> {
        let aliases = self
            .aliases
            .iter()
            .map(|(name, meaning)| format!("alias -- {}", quote(&format!("{name}={meaning}"))));
        self.functions.values().cloned().chain(aliases)
    }
}

/// A text as one word of bash.
fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// What runs `command` with all that it mentions defined. `helper` provides `apply_patch`.
pub(super) fn script(
    command: &str,
    user_shell: Option<&UserShell>,
    helper: Option<&Path>,
) -> Script {
    let words = || command.split(|c: char| c.is_whitespace() || ";&|()<>`".contains(c));
    let mut variables = user_shell.map(|shell| shell.variables.clone()).unwrap_or_default();
    let mut definitions = Vec::new();
    if let Some(shell) = user_shell
        && words().any(|word| shell.defines(word))
    {
        definitions.extend(shell.definitions());
    }
    if let Some(helper) = helper
        && let Some(name) = words().find(|word| PATCH_COMMANDS.contains(word))
    {
        let helper = quote(&helper.to_string_lossy());
        definitions
            .insert(0, format!(r#"{name}() {{ {helper} {HELPER_FLAG} apply-patch "$@"; }}"#));
    }
    if definitions.is_empty() {
        return Script { text: command.to_owned(), variables };
    }
    definitions.retain(|definition| definition.len() < MAX_DEFINITION_BYTES);
    for (number, definition) in definitions.into_iter().enumerate() {
        variables.push((format!("{DEFINITION_VARIABLE}{number:05}").into(), definition.into()));
    }
    Script { text: format!("{PREAMBLE}\n{command}"), variables }
}

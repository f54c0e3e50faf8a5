//! What the shell's own commands do to the commands around them.

use super::variables::is_private;
use super::{Invocation, Piece, Word};

/// These may set any variable.
const VARIABLE_SETTERS: &[&str] = &[
    ".",
    "source",
    "eval",
    "builtin",
    "command",
    "time",
    "coproc",
    "trap",
    "declare",
    "typeset",
    "local",
    "readonly",
    "unset",
    "let",
    "mapfile",
    "readarray",
    "getopts",
    "wait",
    "alias",
];
const FOLDER_CHANGERS: &[&str] = &["cd", "pushd", "popd"];
/// These run the builtin that follows them.
const WRAPPERS: &[&str] = &["builtin", "command", "time", "eval"];
/// These only decide which commands run, and where.
const FLOW: &[&str] = &["cd", "[", "[[", "test", "true", "false", ":", "break", "continue", "read"];
/// Between `[[` and `]]`, these take both sides for arithmetic.
const COMPARISONS: &[&str] = &["-eq", "-ne", "-lt", "-le", "-gt", "-ge"];

impl Invocation {
    /// Whether it changes nothing and prints nothing, like `cd` or `[ -f a ]`.
    pub(in crate::permissions) fn only_directs_flow(&self) -> bool {
        let Some(program) = self.program() else { return false };
        let is_for_read = |word: &Word| program == "read" && word.assigned_name() == Some("IFS");
        (FLOW.contains(&program) || (program == "set" && only_stops_at_errors(self.arguments())))
            && self.assignments().iter().all(is_for_read)
            && (program != "cd" || self.folder_entered().is_some())
    }

    /// Whether it sets variables for the programs that follow.
    pub(in crate::permissions) fn sets_environment(&self) -> bool {
        matches!(self.program(), None | Some("export"))
    }

    /// The folder of a plain `cd FOLDER`.
    pub(super) fn folder_entered(&self) -> Option<&str> {
        let [program, folder] = self.words.as_slice() else { return None };
        let is_plain = !folder.expands() && !folder.value.starts_with('-');
        if program.value == "cd" && is_plain { Some(&folder.value) } else { None }
    }

    pub(super) fn may_change_folder(&self) -> bool {
        let mut words = self.command_line().iter().map(|word| word.value.as_str());
        match words.next() {
            Some(program) if WRAPPERS.contains(&program) => {
                words.flat_map(str::split_whitespace).any(|word| FOLDER_CHANGERS.contains(&word))
            }
            program => program.is_some_and(|program| FOLDER_CHANGERS.contains(&program)),
        }
    }

    pub(super) fn may_set_any_variable(&self) -> bool {
        let changes_splitting = self.words.iter().any(|word| word.value.starts_with("IFS"));
        (self.sets_environment() && changes_splitting)
            || self.program().is_some_and(|program| VARIABLE_SETTERS.contains(&program))
    }

    /// The variables that it is seen to set for the rest of the command.
    pub(super) fn variables_set(&self) -> Vec<&str> {
        let arguments = self.arguments().iter().map(|word| word.value.as_str());
        match self.program() {
            Some("read") => {
                let names: Vec<_> = arguments.filter(|word| *word != "-r").collect();
                if names.is_empty() { vec!["REPLY"] } else { names }
            }
            Some("export") => arguments.filter_map(|word| word.split(['=', '+']).next()).collect(),
            None => self.words.iter().filter_map(Word::assigned_name).collect(),
            Some(_) => Vec::new(),
        }
    }

    /// Whether it may take an argument for the name of a variable. That can set `PATH`, and a name
    /// such as `a[$(rm x)]` runs a program.
    pub(super) fn evaluates_argument(&self) -> bool {
        let arguments = self.arguments();
        match self.program() {
            Some("read") => !self.variables_set().into_iter().all(is_private),
            Some("printf") => arguments.iter().take(2).any(|word| sets_by_printf(&word.value)),
            Some("[" | "test") => arguments.iter().any(|word| word.value == "-v"),
            Some("[[") => {
                let is_arithmetic = |words: &[Word]| {
                    COMPARISONS.contains(&words[1].value.as_str())
                        && !(is_number(&words[0]) && is_number(&words[2]))
                };
                arguments.iter().any(|word| word.value == "-v")
                    || arguments.windows(3).any(is_arithmetic)
            }
            _ => false,
        }
    }
}

/// Matches the arguments of `set -e` and `set -euo pipefail`.
fn only_stops_at_errors(arguments: &[Word]) -> bool {
    let mut values = arguments.iter().map(|word| word.value.as_str());
    while let Some(value) = values.next() {
        let is_known = match value.strip_prefix('-').map(|set| set.trim_start_matches(['e', 'u'])) {
            Some("") => value != "-",
            Some("o") => matches!(values.next(), Some("pipefail" | "errexit" | "nounset")),
            _ => false,
        };
        if !is_known {
            return false;
        }
    }
    !arguments.is_empty()
}

/// Matches the option `-v`, and a format with `%n`.
fn sets_by_printf(argument: &str) -> bool {
    let is_modifier = |c: char| c.is_ascii_digit() || "-+#.*' hjlLtz".contains(c);
    let mut conversions = argument.split('%').skip(1);
    argument.starts_with("-v")
        || conversions.any(|rest| rest.trim_start_matches(is_modifier).starts_with('n'))
}

fn is_number(word: &Word) -> bool {
    word.pieces == [Piece::Status] || word.value.parse::<i64>().is_ok()
}

//! The words of a shell command, for those who need to know which files it names.

use super::judge::{Action, Script, Word};

/// One word of a shell command.
#[derive(Debug)]
pub struct ShellWord {
    /// The word without its quotes.
    pub value: String,
    /// Whether the shell or the program may put something else in its place.
    pub expands: bool,
}

/// The words of each program that a command is found to run, in order. A redirect counts as the
/// program `>` or `<`, with its file as the argument.
pub fn programs_in(command: &str) -> Vec<Vec<ShellWord>> {
    let redirect = |operator: &str, path: String| {
        let operator = ShellWord { value: operator.to_owned(), expands: false };
        vec![operator, ShellWord { expands: path.contains(['$', '~']), value: path }]
    };
    let shell_word = |word: Word| {
        // `find` and `xargs` put a file's name in the place of `{}`.
        ShellWord { expands: word.expands() || word.value.contains("{}"), value: word.value }
    };
    let mut programs = Vec::new();
    for operation in Script::as_written(command).operations {
        programs.push(match operation.action {
            Action::Run(invocation) => invocation.words.into_iter().map(shell_word).collect(),
            Action::ReadFrom(path) => redirect("<", path.value),
            Action::WriteTo(path) => redirect(">", path.value),
            Action::Expand(_) => continue,
        });
    }
    programs
}

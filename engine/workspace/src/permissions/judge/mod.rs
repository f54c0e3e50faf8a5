//! Takes a shell command apart into the programs that it runs and the files that it redirects.
//!
//! tree-sitter's grammar and bash do not always read a command alike, and it is bash that runs it.
//! So a command counts as understood only if it keeps to syntax on which they are known to agree
//! (`syntax`, `heredoc`). `walk` goes through the tree, and keeps track of the `folders` that the
//! command may be in, and of the `variables` whose values its text shows.

mod builtins;
mod folders;
mod heredoc;
mod spelling;
mod syntax;
mod variables;
mod walk;
mod word;

use std::path::{Path, PathBuf};

use self::variables::Variables;
pub(super) use self::word::{Piece, Word};

/// Programs that run text as shell commands.
const INTERPRETERS: &[&str] =
    &["sh", "bash", "zsh", "dash", "ksh", "fish", "eval", "source", "trap", "su", "ssh", "watch"];

/// What a shell command does, as far as its text tells.
#[derive(Debug, Default)]
pub(super) struct Script {
    /// Every operation that was found. Deny rules apply to them even if the whole is not
    /// understood.
    pub(super) operations: Vec<Operation>,
    /// Whether the operations are all that the command can do.
    pub(super) understood: bool,
    /// Whether it may run a program that its text does not name, as `$PROGRAM a` does.
    pub(super) hides_program: bool,
    /// Whether it may enter a folder that its text does not name.
    pub(super) is_lost: bool,
}

#[derive(Debug)]
pub(super) struct Operation {
    pub(super) action: Action,
    /// The folders that it may take place in, as paths from the one that the command starts in.
    pub(super) folders: Vec<PathBuf>,
}

#[derive(Debug)]
pub(super) enum Action {
    Run(Invocation),
    ReadFrom(Word),
    WriteTo(Word),
    /// The shell expands a word for its own use, as in `case`, `for` or `name=value`.
    Expand(Word),
}

/// A program or builtin with its arguments, or a change to a variable that programs may heed.
#[derive(Debug)]
pub(super) struct Invocation {
    /// They start with the variables that are set for the program.
    pub(super) words: Vec<Word>,
    /// Its here-documents and here-strings.
    pub(super) input: Vec<Word>,
}

impl Script {
    /// Where the text shows which values a variable has, there is an operation for each value.
    pub(super) fn parse(source: &str) -> Self {
        walk::read(source, Variables::substituting(), None)
    }

    /// Like [`parse`](Self::parse), for a command that starts in `folder` and can change no file.
    /// A `cd` into a folder that is there is taken to succeed, and brace lists are written out.
    pub(super) fn parse_as_read(source: &str, folder: &Path) -> Self {
        walk::read(source, Variables::substituting(), Some(folder))
    }

    /// Like [`parse`](Self::parse), but each variable is left in its place.
    pub(super) fn as_written(source: &str) -> Self {
        walk::read(source, Variables::default(), None)
    }

    pub(super) fn invocations(&self) -> impl Iterator<Item = &Invocation> {
        self.operations.iter().filter_map(|operation| match &operation.action {
            Action::Run(invocation) => Some(invocation),
            _ => None,
        })
    }

    /// Whether text that is quoted or piped in it may be run, as by `bash -c` or `eval`.
    pub(super) fn interprets_text(&self) -> bool {
        self.invocations().any(|invocation| {
            invocation.program() == Some(".")
                || invocation.words.iter().any(|word| INTERPRETERS.contains(&word.file_name()))
        })
    }
}

impl Invocation {
    pub(super) fn assignments(&self) -> &[Word] {
        let count = self.words.iter().take_while(|word| word.assigned_name().is_some()).count();
        &self.words[..count]
    }

    /// The program and its arguments.
    pub(super) fn command_line(&self) -> &[Word] {
        &self.words[self.assignments().len()..]
    }

    pub(super) fn program(&self) -> Option<&str> {
        self.command_line().first().map(|word| word.value.as_str())
    }

    pub(super) fn arguments(&self) -> &[Word] {
        self.command_line().get(1..).unwrap_or_default()
    }
}

/// Whatever stands between two of the shell's operators, without its quotes. This finds commands
/// where the grammar cannot, at the price of taking some text for one.
pub(super) fn fragments(source: &str) -> Vec<String> {
    let text = source.replace("\\\n", "").replace("\\n", "\n");
    let mut texts = vec![spelling::with_shown_values(&text), text];
    texts.dedup();
    texts.iter().flat_map(|text| split_at_operators(text)).collect()
}

fn split_at_operators(text: &str) -> Vec<String> {
    let mut fragments = Vec::new();
    // A quote may start a command of its own, or stand in the middle of a word.
    for quote in ["", "\n"] {
        let text = text.replace(['"', '\''], quote).replace('\\', "");
        for part in text.split([';', '&', '|', '(', ')', '<', '>', '`', '\n']) {
            fragments.push(part.split_whitespace().collect::<Vec<_>>().join(" "));
        }
    }
    fragments
}

/// Whether one of a text's commands starts with a variable, for where the grammar cannot tell.
fn may_run_variable(text: &str) -> bool {
    text.split([';', '&', '|', '(', ')', '`', '\n']).any(|command| {
        let mut words = command.split_whitespace();
        let program = words
            .find(|word| !["if", "while", "until", "do", "then", "else", "{", "!"].contains(word));
        let name = program.and_then(|program| program.trim_start_matches('"').strip_prefix('$'));
        name.is_some_and(|name| !name.is_empty())
    })
}

#[cfg(test)]
mod tests;

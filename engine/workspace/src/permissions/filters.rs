//! The commands that need no rule of their own beside an allowed program.
//!
//! They run outside the sandbox with it. So every option must be known to be harmless, and no
//! argument may be a file.

use super::judge::{Invocation, Word};

/// A program that, with these arguments, only turns its standard input into its standard output.
struct Filter {
    names: &'static [&'static str],
    /// The short options that take no value.
    flags: &'static str,
    /// Those that take a number.
    counts: &'static str,
    /// Those that take text which is no file's name.
    texts: &'static str,
    /// The long options. One that takes a value ends in `=`, and must be joined to it.
    options: &'static [&'static str],
    /// How many operands it takes before the first that is a file.
    operands: usize,
}

const BARE: Filter =
    Filter { names: &[], flags: "", counts: "", texts: "", options: &[], operands: 0 };
const FILTERS: &[Filter] = &[
    Filter {
        names: &["head", "tail"],
        flags: "q",
        counts: "nc",
        options: &["lines=", "bytes="],
        ..BARE
    },
    Filter {
        names: &["grep", "egrep", "fgrep"],
        flags: "EFGPacinoqsvwx",
        counts: "ABCm",
        texts: "e",
        options: &["color", "color=", "line-buffered", "ignore-case", "invert-match", "count"],
        operands: 1,
    },
    Filter { names: &["wc"], flags: "Lclmw", options: &["lines", "words", "bytes"], ..BARE },
    Filter {
        names: &["sort"],
        flags: "Vbdfghnrsu",
        texts: "kt",
        options: &["reverse", "unique"],
        ..BARE
    },
    Filter { names: &["uniq"], flags: "cdiu", counts: "fsw", options: &["count"], ..BARE },
    Filter { names: &["cut"], flags: "s", texts: "bcdf", ..BARE },
    Filter { names: &["tr"], flags: "Ccds", operands: 2, ..BARE },
    Filter { names: &["cat"], flags: "Aensv", ..BARE },
    Filter { names: &["nl"], texts: "b", ..BARE },
    Filter { names: &["fold"], flags: "s", counts: "w", ..BARE },
    Filter { names: &["column"], flags: "t", ..BARE },
    Filter { names: &["tac", "rev"], ..BARE },
];
const STATUS_OPTIONS: &[&str] = &[
    "-s",
    "-b",
    "-sb",
    "-bs",
    "-u",
    "-uno",
    "-uall",
    "--short",
    "--branch",
    "--porcelain",
    "--porcelain=v1",
    "--porcelain=v2",
];

/// The part that an invocation plays in a command. It needs no rule beside one of a later kind.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Flow,
    Filter,
    GitStatus,
    Program,
}

impl Role {
    pub(super) fn of(invocation: &Invocation) -> Self {
        if invocation.only_directs_flow() {
            return Self::Flow;
        }
        if invocation.words.iter().chain(&invocation.input).any(Word::expands) {
            return Self::Program;
        }
        let values: Vec<&str> = invocation.words.iter().map(|word| word.value.as_str()).collect();
        match values.as_slice() {
            ["git", "status", options @ ..]
                if options.iter().all(|option| STATUS_OPTIONS.contains(option)) =>
            {
                Self::GitStatus
            }
            [program, arguments @ ..]
                if FILTERS
                    .iter()
                    .any(|one| one.names.contains(program) && one.accepts(arguments)) =>
            {
                Self::Filter
            }
            _ => Self::Program,
        }
    }
}

impl Filter {
    fn accepts(&self, arguments: &[&str]) -> bool {
        let (mut operands, mut has_text) = (0, false);
        let mut arguments = arguments.iter().copied();
        while let Some(argument) = arguments.next() {
            if argument == "--" {
                operands += arguments.by_ref().count();
            } else if let Some(option) = argument.strip_prefix("--") {
                let name = option.split_inclusive('=').next().unwrap_or_default();
                if !self.options.contains(&name) {
                    return false;
                }
            } else if argument == "-" || !argument.starts_with('-') {
                operands += 1;
            } else if !is_count(argument) {
                let mut rest = argument[1..].trim_start_matches(|c| self.flags.contains(c)).chars();
                let Some(letter) = rest.next() else { continue };
                let value = match rest.as_str() {
                    "" => arguments.next().unwrap_or_default(),
                    joined => joined,
                };
                if self.texts.contains(letter) {
                    has_text = true;
                } else if !self.counts.contains(letter) || !is_count(value) {
                    return false;
                }
            }
        }
        // Once `grep -e` has given the pattern, the first operand is a file.
        operands <= if has_text { 0 } else { self.operands }
    }
}

fn is_count(text: &str) -> bool {
    text.parse::<i64>().is_ok()
}

//! What a rule is matched against: one path, one program with its arguments, or one query.

use super::git_line::GitLine;
use super::judge::{Invocation, Word, fragments};
use crate::path::{ResolvedPath, without_steps_back};
use crate::rules::AccessKind;

/// Commands that are no more dangerous with other arguments, so "always" covers those too. For any
/// other command it covers exactly what was typed.
const SAFE_WITH_ANY_ARGUMENTS: &[&str] = &[
    "git status",
    "git diff",
    "git log",
    "git show",
    "git add",
    "git commit",
    "cargo build",
    "cargo check",
    "cargo clippy",
    "cargo fmt",
    "cargo test",
    "go build",
    "go test",
    "go vet",
    "npm test",
    "pytest",
    "python -m pytest",
    "python3 -m pytest",
    "ls",
];

/// What a rule is matched against.
pub(super) struct Subject {
    pub(super) kind: AccessKind,
    /// The spelling that an allow rule must match.
    pub(super) text: String,
    /// For a command behind `timeout` or the like, the command alone. An allow rule matches that too.
    pub(super) unwrapped: Option<String>,
    /// Other ways to read it. A rule that denies or asks matches these too.
    pub(super) readings: Vec<String>,
    /// Whether it is a program that never runs its arguments, so that no command starts among them.
    pub(super) has_plain_arguments: bool,
    /// Whether an allow rule must spell it out, with no wildcard.
    pub(super) needs_exact_rule: bool,
}

impl Subject {
    pub(super) fn text(kind: AccessKind, text: &str) -> Self {
        let text = text.to_owned();
        Self {
            kind,
            text,
            unwrapped: None,
            readings: Vec::new(),
            has_plain_arguments: false,
            needs_exact_rule: false,
        }
    }

    /// A path is also read as its absolute path, both with and without its links resolved.
    pub(super) fn path(kind: AccessKind, path: &ResolvedPath) -> Self {
        let named = without_steps_back(&path.named);
        let readings = vec![path.real.display().to_string(), named.display().to_string()];
        Self { readings, ..Self::text(kind, &path.shown) }
    }

    /// A host is also read without its port, and as the whole address with and without its scheme.
    pub(super) fn address(url: &str, host: &str) -> Self {
        let name = host
            .rsplit_once(':')
            .filter(|(_, port)| !port.ends_with(']'))
            .map_or(host, |(name, _)| name);
        let without_scheme = url.split_once("://").map_or(url, |(_, rest)| rest);
        let readings = [name, url, without_scheme].map(str::to_owned).into();
        Self { readings, ..Self::text(AccessKind::Network, host) }
    }

    /// A command is also read without its quotes, so `sudo /bin/"rm" x` is `sudo /bin/rm x`, with
    /// the values that its expansions show, and without git's own options.
    pub(super) fn command(invocation: &Invocation, has_risky_argument: bool) -> Self {
        // A rule for `python3 -` alone must not allow whatever a here-document tells it.
        let all_words = invocation.words.iter().chain(&invocation.input);
        let written: Vec<&str> = all_words.map(|word| word.written.as_str()).collect();
        let values: Vec<&str> =
            invocation.words.iter().flat_map(|word| word.value.split_whitespace()).collect();
        let mut readings = vec![values.join(" ")];
        let likely: Vec<Word> = invocation.words.iter().flat_map(Word::likely_words).collect();
        readings.push(joined(likely.iter()));
        readings.extend(GitLine::among(&likely).map(|git| joined(git.without_options())));
        readings.dedup();
        Self {
            kind: AccessKind::Command,
            text: written.join(" "),
            unwrapped: without_wrappers(&written).map(|words| words.join(" ")),
            readings,
            has_plain_arguments: invocation.assignments().is_empty()
                && (invocation.only_reads() || written.starts_with(&["git", "commit"])),
            needs_exact_rule: has_risky_argument || is_git_with_output_file(&values),
        }
    }

    /// A command that may run more than the parser has found. Whatever stands between two of the
    /// shell's operators is read as a program.
    pub(super) fn fragments_of(command: &str) -> Self {
        let mut readings = Vec::new();
        for fragment in fragments(command) {
            let words: Vec<Word> = fragment.split(' ').map(Word::new).collect();
            readings.extend(GitLine::among(&words).map(|git| joined(git.without_options())));
            readings.push(fragment);
        }
        Self { readings, ..Self::text(AccessKind::Command, command) }
    }

    /// The pattern of the rule that is saved when the user answers "always".
    pub(super) fn narrow_pattern(&self) -> String {
        let kind = self.kind.name();
        if self.kind == AccessKind::Command
            && !self.needs_exact_rule
            && let Some(command) =
                SAFE_WITH_ANY_ARGUMENTS.iter().find(|command| self.starts_with_words(command))
        {
            return format!("{kind}:{command} *");
        }
        format!("{kind}:{}", globset::escape(&self.text))
    }

    fn starts_with_words(&self, words: &str) -> bool {
        self.text.strip_prefix(words).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    }
}

/// The words after programs that only run them, if there are any such programs. Only the forms that
/// can do nothing else are known.
fn without_wrappers<'a>(written: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let is_amount = |word: &str| word.trim_end_matches(['s', 'm', 'h']).parse::<f64>().is_ok();
    let mut words = written;
    loop {
        words = match words {
            ["timeout", amount, rest @ ..] | ["nice", "-n", amount, rest @ ..]
                if is_amount(amount) =>
            {
                rest
            }
            ["stdbuf", "-oL" | "-o0", rest @ ..] => rest,
            ["time" | "nice" | "nohup" | "command" | "builtin", rest @ ..] => rest,
            [program, ..] if words.len() < written.len() && !program.starts_with('-') => {
                return Some(words);
            }
            _ => return None,
        };
    }
}

fn joined<'a>(words: impl Iterator<Item = &'a Word>) -> String {
    words.flat_map(|word| word.value.split_whitespace()).collect::<Vec<_>>().join(" ")
}

/// `git diff --output=FILE` writes a file as a redirect does, and git accepts abbreviations of it.
fn is_git_with_output_file(words: &[&str]) -> bool {
    let is_git = words.first().is_some_and(|program| program.ends_with("git"));
    is_git && words.iter().any(|word| word.starts_with("--ou"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::permissions::judge::Script;

    fn command(text: &str, has_risky_argument: bool) -> Subject {
        Subject::command(Script::parse(text).invocations().next().unwrap(), has_risky_argument)
    }

    #[test]
    fn a_command_is_also_read_without_its_quotes() {
        assert_eq!(command("sudo /bin/\"rm\" x", false).readings, ["sudo /bin/rm x"]);
    }

    #[test]
    fn always_covers_other_arguments_only_for_safe_commands() {
        for (subject, pattern) in [
            (command("cargo test --all", false), "command:cargo test *"),
            (command("ls", false), "command:ls *"),
            (command("lsof -i", false), "command:lsof -i"),
            (command("git push origin", false), "command:git push origin"),
            (command("git diff --output=a", false), "command:git diff --output=a"),
            (command("ls *", true), "command:ls [*]"),
            (Subject::text(AccessKind::Write, "ls"), "write:ls"),
            (Subject::text(AccessKind::Write, "[id].ts"), "write:[[]id[]].ts"),
        ] {
            assert_eq!(subject.narrow_pattern(), pattern);
        }
    }
}

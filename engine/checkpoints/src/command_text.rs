//! Which paths a shell command names, and what it may do to them, as far as its text tells.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use globset::Glob;
use praisonai_workspace::WorkDir;
use praisonai_workspace::permissions::{ShellWord, programs_in};

/// Programs that move the files that they are given.
const MOVERS: &[&str] = &["mv", "gmv", "mmv", "rename"];
/// Options with which a program that copies or packs files also removes them.
const MOVING_OPTIONS: &[&str] = &["--remove-source-files", "--remove-files"];
const REMOVERS: &[&str] = &["rm", "unlink", "shred"];
/// Programs that copy nothing out of the paths that they are given. A redirect counts as one.
const NON_READERS: &[&str] = &[">", "[", "du", "echo", "ls", "mkdir", "rmdir", "test", "touch"];
/// Further programs that touch no files but those that they are given.
const PLAIN_PROGRAMS: &[&str] = &[
    ":", "<", "cat", "cd", "chmod", "cp", "cut", "date", "diff", "exit", "export", "false", "git",
    "grep", "head", "link", "ln", "printf", "pwd", "rg", "sed", "seq", "set", "sleep", "sort",
    "tail", "tee", "tr", "true", "uniq", "wc",
];
const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "eval"];
/// Programs that run another, whose name is among their arguments.
const WRAPPERS: &[&str] = &[
    "builtin", "busybox", "command", "doas", "env", "exec", "find", "git", "nice", "nohup", "sudo",
    "time", "timeout", "xargs",
];
/// What ends a path in text that is not the shell's, such as a script for `python -c`.
pub(crate) const SEPARATORS: &str = "\"'`()[]{}<>,;=|&";

const MAX_PATHS: usize = 2000;
const MAX_PATHS_IN_TEXT: usize = 200;
const MAX_FOLDERS: usize = 16;
const MAX_NESTED_SHELLS: usize = 3;
/// The patterns of one command are matched against no more names than this.
const MAX_MATCHED_NAMES: usize = 5000;

/// What a command's text says.
#[derive(Default)]
pub(crate) struct CommandText {
    /// The absolute paths that its words may stand for, each with whether it is to be moved or
    /// removed. Most words are no paths, so most of these do not exist.
    pub(crate) paths: BTreeMap<PathBuf, bool>,
    /// The absolute paths and patterns that it may copy or move something from.
    pub(crate) sources: BTreeSet<PathBuf>,
    /// Whether it moves something whose path is known only once it runs.
    pub(crate) moves_unknown: bool,
    /// Whether it makes hard links.
    pub(crate) makes_links: bool,
    /// Whether it runs a script, a build or another program that may touch any file.
    pub(crate) runs_script: bool,
}

struct Reader<'a> {
    work_dir: &'a WorkDir,
    command: &'a str,
    /// Every folder that the command may be in by now.
    folders: Vec<PathBuf>,
    /// Whether it may be in another too.
    is_lost: bool,
    matched_names: usize,
    text: CommandText,
}

impl CommandText {
    /// Reads a command that is about to start in the real folder `cwd`.
    pub(crate) fn read(work_dir: &WorkDir, command: &str, cwd: &Path) -> Self {
        let mut reader = Reader {
            work_dir,
            command,
            folders: vec![cwd.to_owned()],
            is_lost: false,
            matched_names: 0,
            text: Self::default(),
        };
        reader.read_script(command, 0);
        let pieces = command.split(|c: char| c.is_whitespace() || SEPARATORS.contains(c));
        for piece in pieces.filter(|piece| piece.contains('/')).take(MAX_PATHS_IN_TEXT) {
            reader.add(cwd.join(piece), false);
        }
        reader.text
    }
}

impl Reader<'_> {
    fn read_script(&mut self, script: &str, depth: usize) {
        for words in programs_in(script) {
            let Some(start) = words.iter().position(|word| !word.value.contains('=')) else {
                continue;
            };
            let words = &words[start..];
            let mut start = 0;
            if WRAPPERS.contains(&name_of(&words[0])) {
                start = words.iter().position(is_known_program).unwrap_or(0);
            }
            let (program, arguments) = (name_of(&words[start]), &words[start + 1..]);
            if SHELLS.contains(&program) && depth < MAX_NESTED_SHELLS {
                for argument in arguments {
                    self.read_script(&argument.value, depth + 1);
                }
            }
            self.text.moves_unknown |= name_of(&words[0]) == "xargs" && MOVERS.contains(&program);
            self.text.runs_script |= !is_plain(program);
            self.read_program(program, arguments);
        }
    }

    fn read_program(&mut self, program: &str, arguments: &[ShellWord]) {
        let (options, operands): (Vec<_>, Vec<_>) =
            arguments.iter().partition(|word| word.value.starts_with('-'));
        let has_option = |letter: char, long: &str| {
            options.iter().any(|option| match option.value.strip_prefix("--") {
                Some(name) => name.starts_with(long),
                None => option.value.contains(letter),
            })
        };
        self.text.makes_links |= match program {
            "ln" | "link" => !has_option('s', "symbolic"),
            "cp" | "cpio" | "pax" => has_option('l', "link"),
            _ => options.iter().any(|option| option.value.starts_with("--link-dest")),
        };
        if matches!(program, "cd" | "pushd") {
            return self.change_folder(operands.first().copied());
        }

        let moves = MOVERS.contains(&program)
            || options.iter().any(|option| MOVING_OPTIONS.contains(&option.value.as_str()));
        let ends_with_target =
            program == "mv" && operands.len() > 1 && !has_option('t', "target-directory");
        let reads = !REMOVERS.contains(&program) && !NON_READERS.contains(&program);
        for (index, operand) in operands.iter().enumerate() {
            let is_moved = moves && !(ends_with_target && index + 1 == operands.len());
            let is_known = self.add_word(operand, is_moved || REMOVERS.contains(&program));
            if is_moved && (!is_known || self.is_lost) && !self.is_new_temporary(operand) {
                self.text.moves_unknown = true;
            }
            if reads && let Some(text) = self.with_variables(operand) {
                self.text.sources.extend(self.folders.iter().map(|folder| folder.join(&text)));
            }
        }
    }

    fn change_folder(&mut self, target: Option<&ShellWord>) {
        match target.and_then(|word| self.with_variables(word)) {
            Some(target) if self.folders.len() < MAX_FOLDERS && !is_pattern(&target) => {
                let reached: Vec<_> = self.folders.iter().map(|from| from.join(&target)).collect();
                self.folders.extend(reached);
                self.folders.sort_unstable();
                self.folders.dedup();
            }
            _ => self.is_lost = true,
        }
    }

    /// Returns whether all that the word stands for is known.
    fn add_word(&mut self, word: &ShellWord, is_taken: bool) -> bool {
        let Some(text) = self.with_variables(word) else { return false };
        let mut is_known = true;
        for folder in self.folders.clone() {
            if !word.expands || !is_pattern(&text) {
                is_known &= self.add(folder.join(&text), is_taken);
            } else if is_taken && let Some(paths) = self.matches(folder, &text) {
                for path in paths {
                    is_known &= self.add(path, true);
                }
            } else {
                is_known = false;
            }
        }
        is_known
    }

    /// Returns whether there was room for the path.
    fn add(&mut self, path: PathBuf, is_taken: bool) -> bool {
        let has_room = self.text.paths.len() < MAX_PATHS;
        if has_room {
            *self.text.paths.entry(path).or_default() |= is_taken;
        }
        has_room
    }

    /// The word with `~` and the environment's variables filled in, unless it needs more than that.
    fn with_variables(&self, word: &ShellWord) -> Option<String> {
        if !word.expands {
            return Some(word.value.clone());
        }
        let text = match word.value.strip_prefix("~/") {
            Some(rest) => format!("$HOME/{rest}"),
            None => word.value.clone(),
        };
        let mut parts = text.split('$');
        let mut filled = parts.next()?.to_owned();
        for part in parts {
            let (name, rest) = split_variable(part)?;
            if self.command.contains(&format!("{name}=")) {
                return None;
            }
            filled += self.work_dir.system.as_ref()?.variable(name)?.to_str()?;
            filled += rest;
        }
        if filled.starts_with('~') || filled.contains(['`', '{', '(']) {
            None
        } else {
            Some(filled)
        }
    }

    /// Whether the word starts with a variable that the command itself sets from `mktemp`.
    fn is_new_temporary(&self, word: &ShellWord) -> bool {
        let Some((name, _)) = word.value.strip_prefix('$').and_then(split_variable) else {
            return false;
        };
        self.command.replace('"', "").contains(&format!("{name}=$(mktemp"))
    }

    /// The paths that a pattern matches from a folder, unless that takes too long to find out.
    fn matches(&mut self, folder: PathBuf, pattern: &str) -> Option<Vec<PathBuf>> {
        let mut paths = vec![folder];
        for part in Path::new(pattern) {
            let part = part.to_str()?;
            if !is_pattern(part) {
                paths = paths.iter().map(|path| path.join(part)).collect();
                continue;
            }
            let matcher = Glob::new(part).ok()?.compile_matcher();
            let listed = std::mem::take(&mut paths);
            for entry in listed.iter().flat_map(fs::read_dir).flatten().flatten() {
                self.matched_names += 1;
                if self.matched_names > MAX_MATCHED_NAMES {
                    return None;
                }
                if matcher.is_match(entry.file_name()) {
                    paths.push(entry.path());
                }
            }
        }
        Some(paths)
    }
}

fn name_of(program: &ShellWord) -> &str {
    program.value.rsplit('/').next().unwrap_or_default()
}

fn is_known_program(word: &ShellWord) -> bool {
    let others = &["cd", "cp", "link", "ln"];
    [MOVERS, REMOVERS, SHELLS, others].iter().any(|names| names.contains(&name_of(word)))
}

fn is_plain(program: &str) -> bool {
    [MOVERS, REMOVERS, NON_READERS, PLAIN_PROGRAMS].iter().any(|names| names.contains(&program))
}

fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// Splits what follows a `$` into a variable's name and the rest.
fn split_variable(text: &str) -> Option<(&str, &str)> {
    if let Some(braced) = text.strip_prefix('{') {
        return braced.split_once('}');
    }
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
    if end == 0 { None } else { Some(text.split_at(end)) }
}

//! The project's scripts that a command runs. Trust in the command is trust in their text too.

use std::fs::File;
use std::path::Path;

use praisonai_workspace::permissions::programs_in;
use praisonai_workspace::read_at_most;

use crate::scope::Scope;

/// The programs that run a file which they are given, less any version in their names.
const INTERPRETERS: &[&str] = &[
    ".", "source", "sh", "bash", "zsh", "dash", "fish", "env", "exec", "python", "uv", "node",
    "deno", "bun", "tsx", "ts-node", "ruby", "perl", "php", "lua",
];
/// A larger file is a built program, which is too slow to hash at each launch.
const MAX_MIB: u64 = 1;

/// The words that name the project's scripts in a line of shell.
pub(super) fn in_line(line: &str, scope: &Scope) -> Vec<String> {
    let mut scripts = Vec::new();
    for program in programs_in(line) {
        let words: Vec<_> = program.into_iter().map(|word| word.value).collect();
        scripts.extend(in_words(&words, scope));
    }
    scripts
}

/// The same for one program with its arguments: the program, and the file that an interpreter gets.
pub(super) fn in_words(words: &[String], scope: &Scope) -> Vec<String> {
    let mut scripts = Vec::new();
    let mut awaits_script = false;
    for (index, word) in words.iter().enumerate() {
        let is_program = index == 0 && word.contains('/');
        if awaits_script && words[index - 1] == "-c" {
            scripts.extend(in_line(word, scope));
        } else if is_interpreter(word) {
            awaits_script = true;
        } else if (is_program || awaits_script) && is_projects_file(Path::new(word), scope) {
            scripts.push(word.clone());
            awaits_script = false;
        }
    }
    scripts
}

fn is_interpreter(word: &str) -> bool {
    let name = word.rsplit('/').next().unwrap_or(word);
    let is_version = |letter: char| letter.is_ascii_digit() || letter == '.';
    word == "." || INTERPRETERS.contains(&name.trim_end_matches(is_version))
}

/// Whether the project decides what is at a path: it is in the project, or leads there.
pub(super) fn is_projects_file(path: &Path, scope: &Scope) -> bool {
    let path = scope.root.join(path);
    scope.reaches(&path) && path.is_file() && scope.holds(&path)
}

/// Names the content of a file. All files that are too large or cannot be read have one name.
pub(super) fn digest(path: &Path) -> String {
    match File::open(path).and_then(|file| read_at_most(file, MAX_MIB)) {
        Ok(bytes) => blake3::hash(&bytes).to_hex().to_string(),
        Err(error) => {
            tracing::debug!("Trust does not cover the content of {}: {error}", path.display());
            "unread".to_owned()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_a_file_that_is_run_and_not_one_that_is_only_read() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["a.sh", "b c.py", "data"] {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        let scope = Scope::alone(folder.path()).unwrap();
        for (line, expected) in [
            ("./a.sh data", vec!["./a.sh"]),
            ("cat a.sh; git diff data", vec![]),
            ("ls | /usr/bin/python3.12 -u 'b c.py' data", vec!["b c.py"]),
            ("uv run 'b c.py' && . a.sh", vec!["b c.py", "a.sh"]),
            ("bash -c 'sh a.sh'", vec!["a.sh"]),
            ("sh /etc/profile missing.sh", vec![]),
        ] {
            assert_eq!(in_line(line, &scope), expected, "{line}");
        }
    }
}

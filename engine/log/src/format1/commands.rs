//! Works out from a command's text and times what release 0.1.0 did not record of it: whether its
//! changes may be the user's or the only copy of something, and what it did out of a scan's sight.
//!
//! The text is only split into words. A wrong guess makes an undo ask, or name one thing too many.

use std::path::Path;
use std::time::Duration;

use praisonai_state::event::{FileChange, FilesChanged, Version};
use praisonai_state::words::excerpt;

/// Somebody else may have saved a file during a longer command.
const LONG_COMMAND: Duration = Duration::from_secs(1);
const SHOWN_CHARS: usize = 40;
const NOT_RECORDED: &str = "release 0.1.0 did not record it";

/// Programs whose operands are moved or removed.
const TAKERS: &[&str] = &["mv", "gmv", "rm", "unlink", "shred"];
/// Words of other programs and of scripts that move or remove files.
const TAKING_WORDS: &[&str] = &[
    "--remove-files",
    "--remove-source-files",
    "-delete",
    "bzip2",
    "gunzip",
    "gzip",
    "mmv",
    "os.remove",
    "os.rename",
    "os.replace",
    "rename",
    "shutil.move",
    "shutil.rmtree",
    "xz",
];
/// The commands of git that change neither `HEAD`, a branch, a tag, the stash nor the index.
const GIT_READS: &[&str] = &[
    "blame",
    "cat-file",
    "check-ignore",
    "describe",
    "diff",
    "for-each-ref",
    "grep",
    "help",
    "log",
    "ls-files",
    "ls-remote",
    "ls-tree",
    "merge-base",
    "rev-list",
    "rev-parse",
    "shortlog",
    "show",
    "show-ref",
    "status",
    "version",
];
/// Those that only list, unless they are given a name.
const GIT_LISTS: &[&str] = &["branch", "reflog", "remote", "tag"];

/// What is made of one command.
#[derive(Debug, Default)]
pub(super) struct Judgement {
    /// Whether an undo must ask before it takes the command's changes back.
    pub(super) is_uncertain: bool,
    /// Whether it may have removed what is not stored, of which an earlier command made a copy.
    pub(super) may_have_lost: bool,
    /// What it may have changed that no undo takes back.
    pub(super) uncovered: Vec<String>,
}

/// Judges a command by what was `recorded` of it.
pub(super) fn judge(command: &str, took: Duration, recorded: FilesChanged) -> Judgement {
    let FilesChanged { changes, uncovered, .. } = recorded;
    // Whatever program ran, a new file may have come out of an ignored folder that has changed.
    let may_have_moved_in =
        !uncovered.is_empty() && changes.iter().any(|change| change.before == Version::Absent);
    let mut judgement = Judgement { uncovered, ..Judgement::default() };
    let mut has_changed_git = false;
    for part in command.split([';', '&', '|', '\n', '(', ')', '`']) {
        let words: Vec<&str> =
            part.split_whitespace().map(|word| word.trim_matches(['"', '\'', ','])).collect();
        judgement.may_have_lost |= words.iter().any(|word| TAKING_WORDS.contains(word));
        if let Some((_, arguments)) = find_program(&words, &["git"]) {
            has_changed_git |= may_change_git(arguments);
        }
        if let Some((program, arguments)) = find_program(&words, TAKERS) {
            judgement.add_taken(program, arguments, &changes);
        }
    }
    if has_changed_git {
        let command = excerpt(command, SHOWN_CHARS);
        judgement.uncovered.push(format!("whatever `{command}` changed in git ({NOT_RECORDED})"));
    }
    // A file that is no longer ignored looked new.
    let has_changed_rules = changes
        .iter()
        .any(|change| change.path.ends_with(".gitignore") || change.path.ends_with(".ignore"));
    judgement.is_uncertain =
        took > LONG_COMMAND || judgement.may_have_lost || may_have_moved_in || has_changed_rules;
    judgement
}

impl Judgement {
    /// Whether the path, or a folder above it, is already said not to be covered.
    fn names(&self, path: &Path) -> bool {
        let mut named = self.uncovered.iter().filter_map(|line| line.rsplit_once(" ("));
        named.any(|(named, _reason)| path.starts_with(named))
    }

    /// Notes what one of the [`TAKERS`] took. Only a file whose earlier version is stored is safe.
    fn add_taken(&mut self, program: &str, arguments: &[&str], changes: &[FileChange]) {
        let arguments = arguments.iter().take_while(|word| !word.contains(['<', '>']));
        let (options, mut taken): (Vec<&str>, Vec<&str>) =
            arguments.partition(|word| word.starts_with('-'));
        let is_move = program.ends_with("mv");
        let is_target = |option: &&str| matches!(*option, "-t" | "--target-directory");
        if is_move && !taken.is_empty() && options.iter().any(is_target) {
            taken.remove(0);
        } else if is_move && !options.iter().any(|option| option.starts_with("--target")) {
            taken.pop();
        }
        // `xargs` gives it its operands.
        self.may_have_lost |= taken.is_empty();
        for word in taken {
            let path = Path::new(word.trim_start_matches("./"));
            let mut recorded = changes.iter().filter(|change| change.path.ends_with(path));
            match recorded.find(|change| change.before != Version::Absent).map(|it| &it.before) {
                Some(Version::File { .. } | Version::Link { .. }) => {}
                Some(_) => self.may_have_lost = true,
                None => {
                    self.may_have_lost = true;
                    if !word.contains(['*', '?', '[', '{', '$']) && !self.names(path) {
                        self.uncovered.push(format!("{word}, if it was there ({NOT_RECORDED})"));
                    }
                }
            }
        }
    }
}

/// The first of these programs among the words, with the words after it.
fn find_program<'a>(words: &'a [&str], names: &[&'a str]) -> Option<(&'a str, &'a [&'a str])> {
    words.iter().enumerate().find_map(|(index, word)| {
        let name = names.iter().find(|name| word.rsplit('/').next() == Some(name))?;
        Some((*name, &words[index + 1..]))
    })
}

fn may_change_git(mut arguments: &[&str]) -> bool {
    loop {
        arguments = match arguments {
            [] | ["stash", "list" | "show", ..] => return false,
            ["-C" | "-c", _, rest @ ..] => rest,
            [option, rest @ ..] if option.starts_with('-') => rest,
            [command, rest @ ..] if GIT_LISTS.contains(command) => {
                return rest.iter().any(|word| !word.starts_with('-'));
            }
            [command, ..] => return !GIT_READS.contains(command),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_in_doubt_unless_all_that_it_took_is_stored() {
        let file = Version::File { hash: "1".into(), mode: 0o644 };
        let changes = [
            FileChange::new("src/a".into(), file.clone(), Version::Absent),
            FileChange::new("r".into(), Version::Absent, file),
        ];
        let table = [
            ("echo 1 > r", false, 0),
            ("cd src && /bin/mv -f ./a ../r 2>/dev/null", false, 0),
            ("mv out/r .", true, 1),
            ("mv -t . ~/r", true, 1),
            ("sh -c 'mv out/* .'", true, 0),
            ("ls out | xargs mv -t .", true, 0),
            ("tar czf r data && rm -r data local.ini", true, 2),
            ("python -c \"import shutil; shutil.move('out/r', '.')\"", true, 0),
            ("git status; git -C lib --no-pager log; git branch -a; git stash list", false, 0),
            ("git add . && git -c user.name=n commit -m x", false, 1),
            ("git branch new", false, 1),
        ];
        for (command, is_uncertain, uncovered) in table {
            let recorded = FilesChanged { changes: changes.to_vec(), ..FilesChanged::default() };
            let judged = judge(command, Duration::ZERO, recorded);
            let found = (judged.is_uncertain, judged.uncovered.len());
            assert_eq!(found, (is_uncertain, uncovered), "{command}");
        }
        for command in ["sh fetch.sh", "mv out/r ."] {
            let uncovered = vec!["out (ignored)".to_owned()];
            let recorded =
                FilesChanged { changes: changes.to_vec(), uncovered, ..FilesChanged::default() };
            let judged = judge(command, Duration::ZERO, recorded);
            assert!(judged.is_uncertain, "{command}");
            assert_eq!(judged.uncovered, ["out (ignored)"]);
        }
    }
}

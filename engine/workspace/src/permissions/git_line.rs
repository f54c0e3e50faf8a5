//! Finds a call of git among a command's words, and its subcommand after git's own options.

use std::path::PathBuf;

use super::judge::Word;

/// git's own options whose value may be the next word.
const OPTIONS_WITH_VALUE: &[&str] =
    &["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source"];

/// Any call of git, whatever it does.
pub(super) struct GitLine<'a> {
    /// The words up to and including `git`.
    pub(super) start: &'a [Word],
    /// Where `-C` takes it.
    pub(super) folder: PathBuf,
    pub(super) subcommand: &'a Word,
    pub(super) arguments: &'a [Word],
}

impl<'a> GitLine<'a> {
    /// git may be started by another program, as in `timeout 5 git push`.
    pub(super) fn among(words: &'a [Word]) -> Option<Self> {
        let git = words.iter().position(|word| word.file_name() == "git")?;
        let (start, mut rest) = words.split_at(git + 1);
        let mut folder = PathBuf::new();
        loop {
            let (word, after) = rest.split_first()?;
            rest = after;
            if OPTIONS_WITH_VALUE.contains(&word.value.as_str()) {
                let (value, after) = rest.split_first()?;
                rest = after;
                if word.value == "-C" {
                    folder.push(&value.value);
                }
            } else if !word.value.starts_with('-') {
                return Some(Self { start, folder, subcommand: word, arguments: rest });
            }
        }
    }

    /// The same call without git's own options.
    pub(super) fn without_options(&self) -> impl Iterator<Item = &'a Word> {
        self.start.iter().chain([self.subcommand]).chain(self.arguments)
    }
}

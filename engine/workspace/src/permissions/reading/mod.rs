//! Says whether a command is a plain read: one that shows nothing that a file tool would ask about.
//!
//! Such a command runs unasked, in a sandbox that stops writes and the network, and hides secrets.
//! That sandbox lets it read outside the workspace, as every program must, and cannot see into git's
//! objects. So the command may use only known `programs`, each of its `paths` must be one that the
//! file tools read freely, and `git` is asked which files it would show.

mod git;
mod paths;
mod programs;
mod sed;

use std::path::Path;

use self::git::GitCall;
pub(super) use self::git::Probe;
pub(super) use self::paths::paths_in;
pub(super) use self::programs::is_among;
use super::commands::folders_of;
use super::judge::{Action, Invocation, Script, Word};
use super::needs::Context;
use crate::path::ResolvedPath;

/// These change only how a program's output looks.
const DISPLAY_VARIABLES: &[&str] = &["LC_ALL", "LANG", "TZ", "NO_COLOR", "COLUMNS"];
const WITHOUT_PAGER: &[&str] = &["PAGER=cat", "GIT_PAGER=cat"];

impl Script {
    /// Whether it only reads, whichever files those are.
    fn only_reads(&self) -> bool {
        let writes = self.operations.iter().any(|one| matches!(one.action, Action::WriteTo(_)));
        self.understood && !writes && self.invocations().all(Invocation::only_reads)
    }
}

impl Invocation {
    /// The arguments that it may open as files.
    pub(super) fn arguments_to_open(&self) -> Vec<&Word> {
        let (program, arguments) = (self.program().unwrap_or_default(), self.arguments());
        let is_git_listing = program == "git"
            && GitCall::reading(arguments).is_some_and(|call| call.shows_only_names());
        let mut opened = Vec::new();
        for (index, word) in arguments.iter().enumerate() {
            let leaves_folder = word.value.starts_with(['/', '~']) || word.value.starts_with("..");
            let is_only_named =
                (is_git_listing || programs::shows_only_names(program)) && !leaves_folder;
            if !is_only_named && !programs::takes_as_text(program, arguments, index) {
                opened.push(word);
            }
        }
        opened
    }

    pub(super) fn only_reads(&self) -> bool {
        let is_for_display = |word: &Word| {
            let is_name =
                !word.expands() && !word.value.contains("..") && !word.value.contains("=/");
            WITHOUT_PAGER.contains(&word.value.as_str())
                || (is_name
                    && word.assigned_name().is_some_and(|name| DISPLAY_VARIABLES.contains(&name)))
        };
        if self.only_directs_flow() {
            return true;
        }
        self.assignments().iter().all(is_for_display)
            && match self.program() {
                Some("git") => GitCall::reading(self.arguments()).is_some(),
                Some(program) => programs::only_reads(program, self.arguments()),
                None => false,
            }
    }
}

impl Context<'_> {
    /// If a command is a plain read as far as its text tells, the questions for git that remain.
    pub(super) fn as_plain_read(&self, command: &str, cwd: &ResolvedPath) -> Option<Vec<Probe>> {
        let script = Script::parse_as_read(command, &cwd.real);
        // `echo` and the like go with a read, but are none.
        let reads = script.invocations().any(|invocation| {
            let program = invocation.program().unwrap_or_default();
            programs::tests_file(program, invocation.arguments())
                || (!invocation.only_directs_flow() && !programs::only_prints(program))
        });
        if !reads || !script.only_reads() || script.is_lost {
            return None;
        }
        let mut probes = Vec::new();
        for operation in &script.operations {
            for folder in folders_of(operation, cwd) {
                let folder = self.open_folder(&folder)?;
                let is_plain = match &operation.action {
                    Action::Run(invocation) if invocation.input.iter().any(Word::expands) => false,
                    Action::Run(invocation) if invocation.program() == Some("git") => {
                        let call = GitCall::reading(invocation.arguments())?;
                        self.git_names_open_files(&call, &folder.real, &mut probes)
                    }
                    Action::Run(invocation) => self.names_open_files(invocation, &folder.real),
                    Action::ReadFrom(word) | Action::Expand(word) => {
                        self.is_open_word(word, &folder.real)
                    }
                    Action::WriteTo(_) => false,
                };
                if !is_plain {
                    return None;
                }
            }
        }
        Some(probes)
    }

    fn names_open_files(&self, invocation: &Invocation, folder: &Path) -> bool {
        let (program, arguments) =
            (invocation.program().unwrap_or_default(), invocation.arguments());
        for (index, word) in arguments.iter().enumerate() {
            let is_text = !word.expands() && programs::takes_as_text(program, arguments, index);
            let is_only_named =
                || programs::shows_only_names(program) && self.may_be_listed(word, folder);
            if !is_text && !self.is_open_word(word, folder) && !is_only_named() {
                return false;
            }
            // `diff` follows the links that it finds in a folder.
            if program == "diff" && (word.expands() || folder.join(&word.value).is_dir()) {
                return false;
            }
        }
        true
    }
}

//! What a shell command needs permission for: each program that it runs, and each redirect.

use std::path::{Path, PathBuf};

use praisonai_state::ApprovalMode;

use super::filters::Role;
use super::judge::{Action, Invocation, Operation, Script, Word, fragments};
use super::needs::{AllowedBy, Concern, Context, NamedFile, Need};
use super::reading::paths_in;
use super::subject::Subject;
use crate::path::{PathError, ResolvedPath};
use crate::rules::AccessKind;

const MAX_ALIAS_DEPTH: usize = 4;
const SHOWS_FILES: &[&str] =
    &["cat", "head", "tail", "sed", "awk", "grep", "rg", "less", "nl", "cut", "jq", "base64"];

impl Need {
    /// A need for a command as a whole, where allowing each of its parts would not be enough.
    fn whole_command(command: &str, concern: Concern) -> Self {
        Self {
            subject: Subject::text(AccessKind::Command, command),
            passes_in: ApprovalMode::Auto,
            allowed_by: AllowedBy::BlanketRule,
            concern: Some(concern),
            also_ruled_as: None,
        }
    }

    /// A need for a command as a whole that no rule can meet.
    fn sensitive_command(command: &str, concern: Concern) -> Self {
        Self::sensitive(Subject::text(AccessKind::Command, command), AllowedBy::Nothing, concern)
    }

    /// A need that is met unless a rule denies it or asks about it.
    fn unless_restricted(subject: Subject) -> Self {
        Self::ordinary(subject, ApprovalMode::Prompt, AllowedBy::AnyRule)
    }
}

impl Context<'_> {
    pub(super) fn to_run(&self, command: &str, cwd: &ResolvedPath, unsandboxed: bool) -> Vec<Need> {
        let script = Script::parse(command);
        let mut needs = Vec::new();
        if unsandboxed && self.sandboxes() {
            needs.push(Need::sensitive_command(command, Concern::OutsideSandbox));
        }
        if script.hides_program && self.rules.restricts_commands() {
            needs.push(Need::sensitive_command(command, Concern::UncheckableCommand));
        } else if !script.understood {
            needs.push(Need::whole_command(command, Concern::ComplexCommand));
        } else if !cwd.inside {
            needs.push(Need::whole_command(command, Concern::RunsOutsideWorkspace));
        }
        if !script.understood || script.interprets_text() {
            needs.push(Need::unless_restricted(Subject::fragments_of(command)));
            for fragment in fragments(command) {
                let words: Vec<Word> = fragment.split(' ').map(Word::new).collect();
                needs.extend(self.to_show_from_git(&words, &cwd.real));
            }
        }
        if self.rules.restricts_commands()
            && let Some(expanded) = self.without_aliases(command)
        {
            needs.push(Need::unless_restricted(Subject::fragments_of(&expanded)));
        }
        if self.may_enter_bare_repository(&script, cwd) {
            needs.push(Need::whole_command(command, Concern::PossibleBareRepository));
        }

        // `cd` and `[ ]` go with the programs that they direct, and `tail` with the one that it
        // filters. Alone, they are the command.
        let leading_role = script.invocations().map(Role::of).max().unwrap_or(Role::Flow);
        for operation in &script.operations {
            match &operation.action {
                Action::Run(invocation) => {
                    let folders = folders_of(operation, cwd);
                    needs.push(self.to_invoke(invocation, &folders, leading_role));
                    for folder in &folders {
                        needs.extend(self.to_show_from_git(&invocation.words, folder));
                        if unsandboxed || !self.sandboxes() {
                            needs.extend(self.to_show_restricted(invocation, folder));
                        }
                    }
                }
                Action::ReadFrom(target) | Action::WriteTo(target) => {
                    let files = self.to_redirect(operation, cwd);
                    if script.is_lost || target.expands() || files.len() < operation.folders.len() {
                        needs.push(Need::whole_command(command, Concern::UnresolvedRedirect));
                    }
                    needs.extend(files.into_iter().map(|(need, _)| need));
                }
                Action::Expand(_) => {}
            }
        }
        if self.mode != ApprovalMode::Bypass && !self.has_sandbox() {
            self.require_approval_without_sandbox(&mut needs);
        }
        needs
    }

    /// The needs of typing into a command that is running. It may be a shell, so the rules that
    /// restrict commands hold for the text too.
    pub(super) fn to_type(
        &self,
        text: &str,
        command: &str,
        cwd: &ResolvedPath,
        unsandboxed: bool,
    ) -> Vec<Need> {
        let mut needs = self.to_run(command, cwd, unsandboxed);
        needs.push(Need::unless_restricted(Subject::fragments_of(&text.replace('\r', "\n"))));
        needs
    }

    /// The command with the user's aliases written out, if it has any.
    fn without_aliases(&self, command: &str) -> Option<String> {
        let mut expanded: Option<String> = None;
        // One alias may stand for another.
        for _ in 0..MAX_ALIAS_DEPTH {
            let mut parts = fragments(expanded.as_deref().unwrap_or(command));
            let mut has_alias = false;
            for part in &mut parts {
                let (first, rest) = part.split_once(' ').unwrap_or((part, ""));
                if let Some(meaning) = self.work_dir.shell.alias(first) {
                    *part = format!("{meaning} {rest}");
                    has_alias = true;
                }
            }
            if !has_alias {
                break;
            }
            expanded = Some(parts.join("\n"));
        }
        expanded
    }

    /// The needs of a command that runs where it can only read.
    pub(super) fn to_run_as_read(&self, command: &str, cwd: &ResolvedPath) -> Vec<Need> {
        let needs = self.to_run(command, cwd, false).into_iter();
        needs.map(|need| Need::unless_restricted(need.subject)).collect()
    }

    /// The files that a command's redirects name, and that it takes approval to read and to change.
    /// A command that runs has had that approval, so the sandbox must not stand in its way.
    pub(super) fn sensitive_redirects(
        &self,
        command: &str,
        cwd: &ResolvedPath,
    ) -> [Vec<PathBuf>; 2] {
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        for operation in Script::parse(command).operations {
            for (need, path) in self.to_redirect(&operation, cwd) {
                if need.passes_in == ApprovalMode::Bypass || self.rules.restricts(&need.subject) {
                    let is_read = need.subject.kind == AccessKind::Read;
                    let paths = if is_read { &mut reads } else { &mut writes };
                    paths.push(path.real);
                }
            }
        }
        [reads, writes]
    }

    /// `auto` lets commands run only because they are confined.
    fn require_approval_without_sandbox(&self, needs: &mut [Need]) {
        for need in needs.iter_mut().filter(|need| need.passes_in == ApprovalMode::Auto) {
            need.passes_in = ApprovalMode::Bypass;
            if self.mode == ApprovalMode::Auto {
                need.concern = Some(Concern::NoSandbox);
            }
        }
    }

    fn to_invoke(&self, invocation: &Invocation, folders: &[PathBuf], leading_role: Role) -> Need {
        let mut arguments = invocation.words.iter().skip(1);
        let is_risky = invocation.sets_environment()
            || invocation.input.iter().any(Word::expands)
            || arguments
                .any(|word| folders.iter().any(|folder| self.is_risky_argument(word, folder)));
        let subject = Subject::command(invocation, is_risky);
        let role = Role::of(invocation);
        // No argument of a filter is a file, however it looks.
        if role < leading_role && (!is_risky || role == Role::Filter) {
            return Need::unless_restricted(subject);
        }
        let mut named = None;
        if is_risky {
            for word in invocation.arguments_to_open() {
                let in_each = folders.iter().filter_map(|folder| self.named_file(word, folder));
                named = named.max(in_each.max());
            }
        }
        let need = Need::ordinary(subject, ApprovalMode::Auto, AllowedBy::AnyRule);
        Need { concern: named.map(Concern::Names), ..need }
    }

    /// What makes an argument sensitive, if it plainly names such a file.
    fn named_file(&self, argument: &Word, folder: &Path) -> Option<NamedFile> {
        let text = argument.value.rsplit('=').next()?;
        let path = if argument.written.starts_with("~/") {
            self.work_dir.locate(text).ok()?
        } else {
            self.locate_from(folder, text).ok()?
        };
        if !path.real.exists() {
            let steps_out = !self.work_dir.reaches(&path) && text.starts_with("..");
            return if steps_out { Some(NamedFile::Outside) } else { None };
        }
        if self.work_dir.is_secret(&path) {
            Some(NamedFile::Secret)
        } else if self.rules.restricts_reading(&path) {
            Some(NamedFile::Restricted)
        } else if !self.work_dir.reaches(&path) && text != "/dev/null" {
            Some(NamedFile::Outside)
        } else {
            None
        }
    }

    /// A rule about reading a file holds for a program that is told to show it, where no sandbox
    /// would refuse that.
    fn to_show_restricted(&self, invocation: &Invocation, folder: &Path) -> Vec<Need> {
        let mut needs = Vec::new();
        if !invocation.program().is_some_and(|program| SHOWS_FILES.contains(&program)) {
            return needs;
        }
        for word in invocation.arguments_to_open() {
            let located = if word.written.starts_with("~/") {
                self.work_dir.locate(&word.value)
            } else {
                self.locate_from(folder, &word.value)
            };
            if let Ok(path) = located
                && path.real.exists()
                && self.rules.restricts_reading(&path)
            {
                needs.push(Need::unless_restricted(Subject::path(AccessKind::Read, &path)));
            }
        }
        needs
    }

    /// The sandbox cannot see into git's objects. So a hidden file whose content git is told to show
    /// is judged as a read of that file.
    fn to_show_from_git(&self, words: &[Word], folder: &Path) -> Vec<Need> {
        let files = self.files_shown_by_git(words, folder);
        files.iter().filter(|path| self.hides(path)).map(|path| self.to_read(path)).collect()
    }

    /// Each file that a redirect may name, with the need for it. One that cannot be found is left
    /// out.
    fn to_redirect(&self, operation: &Operation, cwd: &ResolvedPath) -> Vec<(Need, ResolvedPath)> {
        let (Action::ReadFrom(target) | Action::WriteTo(target)) = &operation.action else {
            return Vec::new();
        };
        let mut files = Vec::new();
        for folder in folders_of(operation, cwd) {
            let path = match self.locate_from(&folder, &target.value) {
                Ok(path) => path,
                Err(error) => {
                    tracing::debug!(%error, "a redirect cannot be followed");
                    continue;
                }
            };
            let mut need = match operation.action {
                Action::ReadFrom(_) => self.to_read(&path),
                _ => self.to_write(&path, ApprovalMode::AcceptEdits),
            };
            // In `auto`, what a command may touch outside the workspace is for the sandbox to say.
            if !path.inside {
                need.passes_in = ApprovalMode::Auto;
            }
            files.push((need, path));
        }
        files
    }

    fn may_enter_bare_repository(&self, script: &Script, cwd: &ResolvedPath) -> bool {
        let mut folders: Vec<_> =
            script.operations.iter().flat_map(|one| folders_of(one, cwd)).collect();
        folders.push(cwd.real.clone());
        folders.sort_unstable();
        folders.dedup();
        let mut found = folders.iter().filter_map(|folder| self.locate_from(folder, "").ok());
        found.any(|folder| self.could_be_bare_repository(&folder))
    }

    /// git takes any folder with a `HEAD` in it for a repository, and runs what its settings name.
    pub(super) fn could_be_bare_repository(&self, cwd: &ResolvedPath) -> bool {
        let root = self.work_dir.root();
        let mut folders = cwd.real.ancestors().take_while(|folder| folder.starts_with(root));
        folders.any(|folder| folder.join("HEAD").is_file())
    }

    /// Whether an argument could be anything once the shell has expanded it, or names a sensitive
    /// file, as a whole or in a part such as that of `--file=.env` or `HEAD:.env`.
    fn is_risky_argument(&self, argument: &Word, folder: &Path) -> bool {
        // In a message of several lines, what follows a colon is prose.
        let mut parts = argument.value.split(['=', ':']).filter(|part| !part.contains('\n'));
        argument.expands()
            || self.is_sensitive_path(folder, &argument.value)
            || parts.any(|part| self.is_sensitive_path(folder, part))
            || self.joins_sensitive_file(&argument.value, folder)
    }

    /// Whether a short option is joined to a sensitive file, as in `-F.env`. `-F/` is a separator.
    fn joins_sensitive_file(&self, argument: &str, folder: &Path) -> bool {
        let is_file = |path: &str| folder.join(path).is_file();
        argument.starts_with('-')
            && paths_in(argument)
                .iter()
                .any(|path| is_file(path) && self.is_sensitive_path(folder, path))
    }

    fn is_sensitive_path(&self, folder: &Path, path: &str) -> bool {
        let Ok(path) = self.locate_from(folder, path) else { return true };
        !self.work_dir.reaches(&path) || (self.hides(&path) && path.real.exists())
    }

    pub(super) fn locate_from(&self, folder: &Path, path: &str) -> Result<ResolvedPath, PathError> {
        self.work_dir.locate(&folder.join(path).to_string_lossy())
    }
}

/// The absolute paths of the folders that an operation may take place in.
pub(super) fn folders_of(operation: &Operation, cwd: &ResolvedPath) -> Vec<PathBuf> {
    operation.folders.iter().map(|folder| cwd.real.join(folder)).collect()
}

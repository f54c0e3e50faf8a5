//! Takes a call apart into the things that it needs permission for.

use std::path::PathBuf;

use praisonai_state::ApprovalMode;

use super::judge::{Operation, Script, Word};
use super::matcher::RuleSet;
use super::sensitive::Protection;
use super::subject::Subject;
use crate::access::{Access, Effect};
use crate::path::{PathError, ResolvedPath};
use crate::rules::AccessKind;
use crate::sandbox;
use crate::work_dir::WorkDir;

/// One thing that a call needs permission for.
pub(super) struct Need {
    pub(super) subject: Subject,
    /// The weakest mode in which it passes without a rule.
    pub(super) passes_in: ApprovalMode,
    pub(super) allowed_by: AllowedBy,
    /// What the user should know about it, if it is more than ordinary use of the tool.
    pub(super) concern: Option<Concern>,
}

/// Which allow rules can meet a need.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AllowedBy {
    Nothing,
    /// A rule that names the subject, but not one for a whole tool.
    NarrowRule,
    /// Only a rule for the whole tool, since no narrower one would be safe.
    BlanketRule,
    AnyRule,
}

impl AllowedBy {
    pub(super) fn narrow_rule(self) -> bool {
        matches!(self, Self::NarrowRule | Self::AnyRule)
    }

    pub(super) fn blanket_rule(self) -> bool {
        matches!(self, Self::BlanketRule | Self::AnyRule)
    }
}

/// Why a need takes more permission than its tool usually does.
#[derive(Clone, Copy)]
pub(super) enum Concern {
    Secret,
    Protected(Protection),
    AskRule,
    OutsideSandbox,
    NoSandbox,
    UncheckableCommand,
    ComplexCommand,
    RunsOutsideWorkspace,
    PossibleBareRepository,
    UnresolvedRedirect,
}

impl Concern {
    pub(super) fn explanation(self) -> &'static str {
        match self {
            Self::Secret => "it may hold secrets",
            Self::Protected(Protection::OutsideWorkspace) => "it is outside the workspace",
            Self::Protected(Protection::InsideGit) => "it is inside .git",
            Self::Protected(Protection::Settings) => {
                "it holds settings that act outside the sandbox"
            }
            Self::AskRule => "a rule says to ask",
            Self::OutsideSandbox => "it would run outside the sandbox",
            Self::NoSandbox => "this system has no sandbox",
            Self::UncheckableCommand => "it cannot be checked against your rules",
            Self::ComplexCommand => "it is too involved to judge part by part",
            Self::RunsOutsideWorkspace => "it would run outside the workspace",
            Self::PossibleBareRepository => "its folder could pass for a git repository",
            Self::UnresolvedRedirect => "a redirect cannot be followed",
        }
    }
}

impl Need {
    fn ordinary(subject: Subject, passes_in: ApprovalMode, allowed_by: AllowedBy) -> Self {
        Self { subject, passes_in, allowed_by, concern: None }
    }

    /// A need that passes without a rule in no mode but `bypass`.
    pub(super) fn sensitive(subject: Subject, allowed_by: AllowedBy, concern: Concern) -> Self {
        Self { subject, passes_in: ApprovalMode::Bypass, allowed_by, concern: Some(concern) }
    }

    /// A need for a command as a whole, where allowing each of its parts would not be enough.
    fn whole_command(command: &str, concern: Concern) -> Self {
        Self {
            subject: Subject::text(AccessKind::Command, command),
            passes_in: ApprovalMode::Auto,
            allowed_by: AllowedBy::BlanketRule,
            concern: Some(concern),
        }
    }

    /// A need for a command as a whole that no rule can meet.
    fn sensitive_command(command: &str, concern: Concern) -> Self {
        Self::sensitive(Subject::text(AccessKind::Command, command), AllowedBy::Nothing, concern)
    }
}

/// What the needs of a call depend on, besides the call itself.
pub(super) struct Context<'a> {
    pub(super) mode: ApprovalMode,
    pub(super) work_dir: &'a WorkDir,
    pub(super) rules: &'a RuleSet,
}

impl Context<'_> {
    pub(super) fn sandboxes(&self) -> bool {
        self.mode == ApprovalMode::Auto && self.has_sandbox()
    }

    fn has_sandbox(&self) -> bool {
        // What a confined workspace logs must not depend on the machine.
        self.work_dir.is_confined() || sandbox::level().is_some()
    }

    pub(super) fn hides(&self, path: &ResolvedPath) -> bool {
        self.work_dir.is_secret(path) || self.rules.restricts_reading(path)
    }

    pub(super) fn needs(&self, effect: Effect, access: &Access) -> Vec<Need> {
        let usual_mode = match effect {
            Effect::Read | Effect::Network => ApprovalMode::Prompt,
            Effect::Write => ApprovalMode::AcceptEdits,
            Effect::Delete | Effect::Execute => ApprovalMode::Auto,
        };
        match access {
            Access::Read(path) => vec![self.to_read(path)],
            Access::Write(path) => {
                let mut needs = vec![self.to_write(path, usual_mode)];
                // Whether an edit succeeds tells what the file holds.
                if path.real.exists() && self.rules.restricts_reading(path) {
                    needs.push(self.to_read(path));
                }
                needs
            }
            Access::Command { command, cwd, unsandboxed } => {
                self.to_run(command, cwd, *unsandboxed)
            }
            Access::Other(target) => {
                let allowed_by =
                    if effect.mutates() { AllowedBy::BlanketRule } else { AllowedBy::AnyRule };
                vec![Need::ordinary(Subject::text(effect.into(), target), usual_mode, allowed_by)]
            }
        }
    }

    fn to_read(&self, path: &ResolvedPath) -> Need {
        let subject = Subject::path(AccessKind::Read, path);
        if self.work_dir.is_secret(path) {
            return Need::sensitive(subject, AllowedBy::NarrowRule, Concern::Secret);
        }
        if !path.inside {
            let concern = Concern::Protected(Protection::OutsideWorkspace);
            return self
                .sharing_temporary(Need::sensitive(subject, AllowedBy::NarrowRule, concern), path);
        }
        Need::ordinary(subject, ApprovalMode::Prompt, AllowedBy::NarrowRule)
    }

    fn to_write(&self, path: &ResolvedPath, usual_mode: ApprovalMode) -> Need {
        let subject = Subject::path(AccessKind::Write, path);
        if let Some(protection) = self.work_dir.protection(path) {
            let need = Need::sensitive(subject, AllowedBy::Nothing, Concern::Protected(protection));
            return self.sharing_temporary(need, path);
        }
        // Whether an edit succeeds tells what the file holds.
        if path.real.exists() && self.work_dir.is_secret(path) {
            return Need::sensitive(subject, AllowedBy::NarrowRule, Concern::Secret);
        }
        Need::ordinary(subject, usual_mode, AllowedBy::AnyRule)
    }

    /// In `auto`, file tools may use the temporary folder, as commands may.
    fn sharing_temporary(&self, need: Need, path: &ResolvedPath) -> Need {
        if !path.inside && self.work_dir.is_shared_temporary(path) {
            return Need { passes_in: ApprovalMode::Auto, ..need };
        }
        need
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
            let (Operation::ReadFrom(path) | Operation::WriteTo(path)) = &operation else {
                continue;
            };
            let Ok(path) = self.locate_from(cwd, path) else { continue };
            let Ok(need) = self.for_operation(&operation, cwd) else { continue };
            if need.passes_in == ApprovalMode::Bypass || self.rules.restricts(&need.subject) {
                let paths =
                    if need.subject.kind == AccessKind::Read { &mut reads } else { &mut writes };
                paths.push(path.real);
            }
        }
        [reads, writes]
    }

    fn to_run(&self, command: &str, cwd: &ResolvedPath, unsandboxed: bool) -> Vec<Need> {
        let script = Script::parse(command);
        let mut needs = Vec::new();
        if unsandboxed && self.sandboxes() {
            needs.push(Need::sensitive_command(command, Concern::OutsideSandbox));
        }
        if !script.understood && self.rules.restricts_commands() {
            let mut need = Need::sensitive_command(command, Concern::UncheckableCommand);
            if script.operations.is_empty() {
                need.subject = Subject::unparsed_command(command);
            }
            needs.push(need);
        } else if !script.understood {
            needs.push(Need::whole_command(command, Concern::ComplexCommand));
        } else if !cwd.inside {
            needs.push(Need::whole_command(command, Concern::RunsOutsideWorkspace));
        }
        if self.could_be_bare_repository(cwd) {
            needs.push(Need::whole_command(command, Concern::PossibleBareRepository));
        }
        for operation in &script.operations {
            match self.for_operation(operation, cwd) {
                Ok(need) => needs.push(need),
                Err(error) => {
                    tracing::debug!(%error, "a redirect cannot be followed");
                    needs.push(Need::whole_command(command, Concern::UnresolvedRedirect));
                }
            }
        }
        if self.mode != ApprovalMode::Bypass && !self.has_sandbox() {
            self.require_approval_without_sandbox(&mut needs);
        }
        needs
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

    fn for_operation(&self, operation: &Operation, cwd: &ResolvedPath) -> Result<Need, PathError> {
        match operation {
            Operation::Run(words) => {
                let is_risky = words.iter().skip(1).any(|word| self.is_risky_argument(word, cwd));
                let subject = Subject::command(words, is_risky);
                Ok(Need::ordinary(subject, ApprovalMode::Auto, AllowedBy::AnyRule))
            }
            Operation::ReadFrom(path) => {
                let path = self.locate_from(cwd, path)?;
                Ok(as_redirect(self.to_read(&path), &path))
            }
            Operation::WriteTo(path) => {
                let path = self.locate_from(cwd, path)?;
                Ok(as_redirect(self.to_write(&path, ApprovalMode::AcceptEdits), &path))
            }
        }
    }

    /// git takes any folder with a `HEAD` in it for a repository, and runs what its settings name.
    fn could_be_bare_repository(&self, cwd: &ResolvedPath) -> bool {
        let root = self.work_dir.root();
        let mut folders = cwd.real.ancestors().take_while(|folder| folder.starts_with(root));
        folders.any(|folder| folder.join("HEAD").is_file())
    }

    /// Whether an argument could be anything once the shell has expanded it, or names a sensitive
    /// file, as a whole or in a part such as that of `--file=.env` or `HEAD:.env`.
    fn is_risky_argument(&self, argument: &Word, cwd: &ResolvedPath) -> bool {
        argument.expands()
            || self.is_sensitive_path(cwd, &argument.value)
            || argument.value.split(['=', ':']).any(|part| self.is_sensitive_path(cwd, part))
    }

    fn is_sensitive_path(&self, cwd: &ResolvedPath, path: &str) -> bool {
        let Ok(path) = self.locate_from(cwd, path) else { return true };
        !path.inside || (self.hides(&path) && path.real.exists())
    }

    fn locate_from(&self, cwd: &ResolvedPath, path: &str) -> Result<ResolvedPath, PathError> {
        self.work_dir.locate(&cwd.real.join(path).to_string_lossy())
    }
}

/// In `auto`, what a command may touch outside the workspace is for the sandbox to say.
fn as_redirect(need: Need, path: &ResolvedPath) -> Need {
    if path.inside { need } else { Need { passes_in: ApprovalMode::Auto, ..need } }
}

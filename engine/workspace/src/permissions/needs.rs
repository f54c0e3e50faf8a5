//! Takes a call apart into the things that it needs permission for.

use praisonai_state::ApprovalMode;

use super::matcher::RuleSet;
use super::sensitive::Protection;
use super::subject::Subject;
use crate::access::{Access, Effect, PatchedPath};
use crate::path::ResolvedPath;
use crate::rules::{AccessKind, BY_SEGMENTS};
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
    /// Another tool whose rules hold for it, since the call does that tool's work here.
    pub(super) also_ruled_as: Option<&'static str>,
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
    PrivateAddress,
    OutsideSandbox,
    NoSandbox,
    UncheckableCommand,
    ComplexCommand,
    RunsOutsideWorkspace,
    PossibleBareRepository,
    UnresolvedRedirect,
    /// An argument of a command is a sensitive file.
    Names(NamedFile),
}

/// What makes a command's argument sensitive, from the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum NamedFile {
    Outside,
    Restricted,
    Secret,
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
            Self::PrivateAddress => "it leads to this machine or a private network",
            Self::OutsideSandbox => "it would run outside the sandbox",
            Self::NoSandbox => "this system has no sandbox",
            Self::UncheckableCommand => "it cannot be checked against your rules",
            Self::ComplexCommand => "it is too involved to judge part by part",
            Self::RunsOutsideWorkspace => "it would run outside the workspace",
            Self::PossibleBareRepository => "its folder could pass for a git repository",
            Self::UnresolvedRedirect => "a redirect cannot be followed",
            Self::Names(NamedFile::Outside) => "it names a path outside the workspace",
            Self::Names(NamedFile::Restricted) => "it names a file that a rule restricts",
            Self::Names(NamedFile::Secret) => "it names a file that may hold secrets",
        }
    }
}

impl Need {
    pub(super) fn ordinary(
        subject: Subject,
        passes_in: ApprovalMode,
        allowed_by: AllowedBy,
    ) -> Self {
        Self { subject, passes_in, allowed_by, concern: None, also_ruled_as: None }
    }

    /// A need that passes without a rule in no mode but `bypass`.
    pub(super) fn sensitive(subject: Subject, allowed_by: AllowedBy, concern: Concern) -> Self {
        Self {
            subject,
            passes_in: ApprovalMode::Bypass,
            allowed_by,
            concern: Some(concern),
            also_ruled_as: None,
        }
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

    pub(super) fn has_sandbox(&self) -> bool {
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
                let would_tell = path.real.exists() && self.rules.restricts_reading(path);
                // In Claude Code's rules, what may not be read may not be made either.
                let denial = self.rules.denying(&Subject::path(AccessKind::Read, path));
                if would_tell || denial.is_some_and(|rule| rule.glob().starts_with(BY_SEGMENTS)) {
                    needs.push(self.to_read(path));
                }
                needs
            }
            Access::Patch { files, .. } => {
                files.iter().flat_map(|file| self.to_patch(file)).collect()
            }
            Access::Command { command, cwd, unsandboxed } => {
                self.to_run(command, cwd, *unsandboxed)
            }
            Access::Input { command, cwd, unsandboxed, text } => {
                self.to_type(text, command, cwd, *unsandboxed)
            }
            Access::ReadingCommand { command, cwd } => self.to_run_as_read(command, cwd),
            Access::Fetch { url, host, is_private } => {
                let subject = Subject::address(url, host);
                vec![if *is_private {
                    Need::sensitive(subject, AllowedBy::NarrowRule, Concern::PrivateAddress)
                } else {
                    // An address can carry anything that the model has read.
                    Need::ordinary(subject, ApprovalMode::Bypass, AllowedBy::AnyRule)
                }]
            }
            Access::Other(target) => {
                let allowed_by =
                    if effect.mutates() { AllowedBy::BlanketRule } else { AllowedBy::AnyRule };
                vec![Need::ordinary(Subject::text(effect.into(), target), usual_mode, allowed_by)]
            }
        }
    }

    fn to_patch(&self, file: &PatchedPath) -> Vec<Need> {
        let effect = if file.is_deleted { Effect::Delete } else { Effect::Write };
        let needs = self.needs(effect, &Access::Write(file.path.clone()));
        needs.into_iter().map(|need| Need { also_ruled_as: Some(file.tool), ..need }).collect()
    }

    pub(super) fn to_read(&self, path: &ResolvedPath) -> Need {
        let subject = Subject::path(AccessKind::Read, path);
        if self.work_dir.is_secret(path) {
            return Need::sensitive(subject, AllowedBy::NarrowRule, Concern::Secret);
        }
        let is_saved_output =
            self.work_dir.saved_outputs.as_ref().is_some_and(|saved| saved.holds(&path.real));
        if !self.work_dir.reaches(path) && !is_saved_output {
            let concern = Concern::Protected(Protection::OutsideWorkspace);
            return self
                .sharing_temporary(Need::sensitive(subject, AllowedBy::NarrowRule, concern), path);
        }
        Need::ordinary(subject, ApprovalMode::Prompt, AllowedBy::NarrowRule)
    }

    pub(super) fn to_write(&self, path: &ResolvedPath, usual_mode: ApprovalMode) -> Need {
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
}

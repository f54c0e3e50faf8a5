//! Takes a call apart into the things that it needs leave for.

use praisonai_state::ApprovalMode;

use super::Policy;
use super::judge::{Piece, Script, Word};
use super::rules::{self, Subject};
use crate::{Access, Effect, ResolvedPath};

/// One thing that a call needs leave for.
pub(super) struct Need {
    pub(super) subject: Subject,
    /// The modes in which it passes by itself.
    pub(super) passes_in: ApprovalMode,
    /// Which rules can allow it.
    pub(super) waiver: Waiver,
    pub(super) reason: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Waiver {
    None,
    /// A rule that names it, but not one for a whole tool.
    Narrow,
    /// Only a rule for the whole tool, since nothing narrower can be made of it.
    Blanket,
    Any,
}

impl Policy {
    pub(super) fn needs(&self, effect: Effect, access: &Access) -> Vec<Need> {
        let passes_in = match effect {
            Effect::Read | Effect::Network => ApprovalMode::Prompt,
            Effect::Write => ApprovalMode::AcceptEdits,
            Effect::Delete | Effect::Execute => ApprovalMode::Auto,
        };
        match access {
            Access::Read(place) => vec![self.reading(place)],
            // Whether an edit succeeds tells what the file holds.
            Access::Write(place) if place.real.exists() && self.guards(place) => {
                vec![self.writing(place, passes_in), self.reading(place)]
            }
            Access::Write(place) => vec![self.writing(place, passes_in)],
            Access::Command { command, cwd, unsandboxed } => {
                self.running(command, cwd, *unsandboxed)
            }
            Access::Other(target) => {
                let waiver = if effect.mutates() { Waiver::Blanket } else { Waiver::Any };
                vec![Need {
                    subject: Subject::text(effect, target),
                    passes_in,
                    waiver,
                    reason: None,
                }]
            }
        }
    }

    fn reading(&self, place: &ResolvedPath) -> Need {
        let reason = if self.workspace.is_secret(place) {
            Some("it may hold secrets")
        } else {
            (!place.inside).then_some("it is outside the workspace")
        };
        let passes_in = if reason.is_some() { ApprovalMode::Bypass } else { ApprovalMode::Prompt };
        Need {
            subject: Subject::path(Effect::Read, place),
            passes_in,
            waiver: Waiver::Narrow,
            reason,
        }
    }

    fn writing(&self, place: &ResolvedPath, usually: ApprovalMode) -> Need {
        let (reason, waiver) = match self.workspace.protection(place) {
            Some(reason) => (Some(reason), Waiver::None),
            // Whether an edit succeeds tells what the file holds.
            None if place.real.exists() && self.workspace.is_secret(place) => {
                (Some("it may hold secrets"), Waiver::Narrow)
            }
            None => (None, Waiver::Any),
        };
        let passes_in = if reason.is_some() { ApprovalMode::Bypass } else { usually };
        Need { subject: Subject::path(Effect::Write, place), passes_in, waiver, reason }
    }

    fn running(&self, command: &str, cwd: &ResolvedPath, unsandboxed: bool) -> Vec<Need> {
        let script = Script::parse(command);
        let whole = |passes_in, waiver, reason| Need {
            subject: Subject::text(Effect::Execute, command),
            passes_in,
            waiver,
            reason: Some(reason),
        };
        let mut needs = Vec::new();
        if unsandboxed && self.sandboxes() {
            needs.push(whole(
                ApprovalMode::Bypass,
                Waiver::None,
                "it would run outside the sandbox",
            ));
        }
        if !script.understood && self.rules.iter().any(rules::Compiled::restricts_commands) {
            needs.push(whole(
                ApprovalMode::Bypass,
                Waiver::None,
                "it cannot be checked against your rules",
            ));
        } else if !script.understood {
            needs.push(whole(
                ApprovalMode::Auto,
                Waiver::Blanket,
                "it is too involved to judge part by part",
            ));
        } else if !cwd.inside {
            needs.push(whole(
                ApprovalMode::Auto,
                Waiver::Blanket,
                "it would run outside the workspace",
            ));
        }
        // git takes any folder with a HEAD in it for a repository, and runs what its settings name.
        let mut folders =
            cwd.real.ancestors().take_while(|folder| folder.starts_with(self.workspace.root()));
        if folders.any(|folder| folder.join("HEAD").is_file()) {
            needs.push(whole(
                ApprovalMode::Auto,
                Waiver::Blanket,
                "its folder could pass for a git repository",
            ));
        }
        for piece in script.pieces {
            let place = |path: &str| self.workspace.locate(&cwd.real.join(path).to_string_lossy());
            let need = match &piece {
                Piece::Run(words) => Ok(Need {
                    subject: Subject::command(
                        words,
                        words.iter().skip(1).any(|word| self.may_reach_far(word, cwd)),
                    ),
                    passes_in: ApprovalMode::Auto,
                    waiver: Waiver::Any,
                    reason: None,
                }),
                Piece::ReadFrom(path) => place(path).map(|place| self.reading(&place)),
                Piece::WriteTo(path) => {
                    place(path).map(|place| self.writing(&place, ApprovalMode::AcceptEdits))
                }
            };
            needs.push(match (need, &piece) {
                (Err(_), _) => {
                    whole(ApprovalMode::Auto, Waiver::Blanket, "a redirect cannot be followed")
                }
                // What a command may touch outside the workspace is for the sandbox to say.
                (Ok(need), Piece::ReadFrom(path) | Piece::WriteTo(path))
                    if place(path).is_ok_and(|place| !place.inside) =>
                {
                    Need { passes_in: ApprovalMode::Auto, ..need }
                }
                (Ok(need), _) => need,
            });
        }
        needs
    }

    /// Whether an argument could be anything once the shell has expanded it, or names a sensitive file.
    fn may_reach_far(&self, argument: &Word, cwd: &ResolvedPath) -> bool {
        let mut paths =
            [argument.value.as_str()].into_iter().chain(argument.value.split(['=', ':']));
        argument.expands()
            || paths.any(|path| {
                let place = self.workspace.locate(&cwd.real.join(path).to_string_lossy());
                !place
                    .is_ok_and(|place| place.inside && !(self.hides(&place) && place.real.exists()))
            })
    }
}

//! The one place that decides whether a call may run. It goes by the tool's declared effect, what
//! the call touches, the mode and the user's rules.

mod judge;
mod rules;
mod sensitive;

use std::sync::Arc;

use praisonai_state::{ApprovalMode, Risk};

use self::judge::{Piece, Script, Word};
use self::rules::Subject;
pub use self::rules::{Rule, Rules, Verdict};
use crate::{Access, Effect, Place, Tool, Toolbox, Workspace, platform};

/// "Always" is offered only for patterns that are short enough to read, in bytes.
const READABLE_PATTERNS: usize = 400;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    Allow,
    Ask(Asking),
    /// With the reason, for the model.
    Deny(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Asking {
    pub risk: Risk,
    pub reason: Option<String>,
    /// The narrow rules that would allow the call from now on. Empty if no rule can.
    pub patterns: Vec<String>,
    /// Whether a rule for the whole tool would.
    pub blanket: bool,
    /// The weakest mode that allows it unasked.
    pub passes_in: ApprovalMode,
}

pub struct Policy {
    mode: ApprovalMode,
    workspace: Arc<Workspace>,
    rules: Vec<rules::Compiled>,
}

/// One thing that a call needs leave for.
struct Need {
    subject: Subject,
    /// The modes in which it passes by itself.
    passes_in: ApprovalMode,
    /// Which rules can allow it.
    waiver: Waiver,
    reason: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Waiver {
    None,
    /// A rule that names it, but not one for a whole tool.
    Narrow,
    /// Only a rule for the whole tool, since nothing narrower can be made of it.
    Blanket,
    Any,
}

fn strength(mode: ApprovalMode) -> u8 {
    match mode {
        ApprovalMode::Plan | ApprovalMode::Reject | ApprovalMode::Prompt => 0,
        ApprovalMode::AcceptEdits => 1,
        ApprovalMode::Auto => 2,
        ApprovalMode::Bypass => 3,
    }
}

impl Policy {
    /// Reads the saved rules afresh, so that a change from another terminal holds at once.
    pub fn new(
        mode: ApprovalMode,
        workspace: Arc<Workspace>,
        tools: &Toolbox,
    ) -> Result<Self, String> {
        let rules = workspace
            .rules
            .all()?
            .iter()
            .map(|rule| rule.compile(tools, Some(&workspace)))
            .collect::<Result<_, _>>()?;
        Ok(Self { mode, workspace, rules })
    }

    pub fn is_read_only(&self) -> bool {
        self.mode == ApprovalMode::Plan
    }

    /// Whether commands run in the sandbox.
    pub fn sandboxes(&self) -> bool {
        self.mode == ApprovalMode::Auto && platform::has_sandbox()
    }

    pub fn hides(&self, place: &Place) -> bool {
        self.workspace.is_secret(place) || self.guards(place)
    }

    /// Whether a rule restricts reading it.
    fn guards(&self, place: &Place) -> bool {
        let subject = Subject::path(Effect::Read, place);
        self.rules
            .iter()
            .any(|rule| rule.verdict != Verdict::Allow && rule.covers_any_tool(&subject))
    }

    /// Whether an argument could be anything once the shell has expanded it, or names a sensitive file.
    fn may_reach_far(&self, argument: &Word, cwd: &Place) -> bool {
        let mut paths =
            [argument.value.as_str()].into_iter().chain(argument.value.split(['=', ':']));
        argument.expands()
            || paths.any(|path| {
                let place = self.workspace.locate(&cwd.real.join(path).to_string_lossy());
                !place
                    .is_ok_and(|place| place.inside && !(self.hides(&place) && place.real.exists()))
            })
    }

    /// What can be said of a tool before its call is even planned.
    pub fn forbids(&self, tool: &dyn Tool) -> Option<String> {
        (self.is_read_only() && tool.effect().mutates()).then(|| {
            "this turn is read-only (plan mode or a review). Nothing may be changed or run"
                .to_owned()
        })
    }

    pub fn decide(&self, tool: &dyn Tool, access: &Access) -> Decision {
        if let Some(reason) = self.forbids(tool) {
            return Decision::Deny(reason);
        }
        let mut unmet = Vec::new();
        for mut need in self.needs(tool.effect(), access) {
            let ruled = |verdict| self.rules.iter().filter(move |rule| rule.verdict == verdict);
            let covers = |rule: &&rules::Compiled| rule.covers(tool, &need.subject);
            if let Some(rule) = ruled(Verdict::Deny).find(covers) {
                return Decision::Deny(format!("the user's rule `{}` denies it", rule.pattern));
            }
            let allowed = ruled(Verdict::Allow).filter(covers).any(|rule| match need.waiver {
                Waiver::None => false,
                Waiver::Narrow => !rule.is_blanket(),
                Waiver::Blanket => rule.is_blanket(),
                Waiver::Any => true,
            });
            if ruled(Verdict::Ask).any(|rule| covers(&rule)) {
                (need.passes_in, need.waiver, need.reason) =
                    (ApprovalMode::Bypass, Waiver::None, Some("a rule says to ask"));
            } else if allowed || need.passes_in == ApprovalMode::Prompt {
                continue;
            }
            if strength(self.mode) < strength(need.passes_in) {
                unmet.push(need);
            }
        }
        match self.mode {
            _ if unmet.is_empty() => Decision::Allow,
            ApprovalMode::Reject => {
                Decision::Deny("it needs approval, and the approval mode is `reject`".to_owned())
            }
            _ => Decision::Ask(asking(tool.effect(), &unmet)),
        }
    }

    fn needs(&self, effect: Effect, access: &Access) -> Vec<Need> {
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

    fn reading(&self, place: &Place) -> Need {
        let reason = match () {
            () if self.workspace.is_secret(place) => Some("it may hold secrets"),
            () if !place.inside => Some("it is outside the workspace"),
            () => None,
        };
        let passes_in = if reason.is_some() { ApprovalMode::Bypass } else { ApprovalMode::Prompt };
        Need {
            subject: Subject::path(Effect::Read, place),
            passes_in,
            waiver: Waiver::Narrow,
            reason,
        }
    }

    fn writing(&self, place: &Place, usually: ApprovalMode) -> Need {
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

    fn running(&self, command: &str, cwd: &Place, unsandboxed: bool) -> Vec<Need> {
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
}

fn asking(effect: Effect, unmet: &[Need]) -> Asking {
    let all = |waivers: [Waiver; 2]| unmet.iter().all(|need| waivers.contains(&need.waiver));
    let mut patterns: Vec<_> = unmet.iter().map(|need| need.subject.narrow_pattern()).collect();
    patterns.dedup();
    Asking {
        risk: match effect {
            Effect::Network => Risk::Low,
            Effect::Read => Risk::Medium,
            Effect::Write | Effect::Delete => Risk::High,
            Effect::Execute => Risk::Critical,
        },
        reason: unmet.iter().find_map(|need| need.reason).map(str::to_owned),
        patterns: if all([Waiver::Narrow, Waiver::Any])
            && patterns.concat().len() <= READABLE_PATTERNS
        {
            patterns
        } else {
            Vec::new()
        },
        blanket: all([Waiver::Blanket, Waiver::Any]),
        passes_in: unmet
            .iter()
            .map(|need| need.passes_in)
            .max_by_key(|mode| strength(*mode))
            .unwrap_or_default(),
    }
}

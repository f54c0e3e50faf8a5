//! The one place that decides whether a call may run. It goes by the tool's declared effect, what
//! the call touches, the mode and the user's rules.

mod judge;
mod needs;
mod rules;
mod sensitive;
mod tools;

use praisonai_state::{ApprovalMode, Risk};

use self::needs::{Need, Waiver};
use self::rules::Subject;
pub use self::rules::{Rule, Rules, Verdict};
pub use self::tools::{GlobScope, KnownTools, RuleTarget, RuledTool};
use crate::{Access, Effect, ResolvedPath, SharedWorkDir, platform};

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
    workspace: SharedWorkDir,
    rules: Vec<rules::Compiled>,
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
        workspace: impl Into<SharedWorkDir>,
        tools: &dyn KnownTools,
    ) -> Result<Self, String> {
        let workspace = workspace.into();
        let mut rules = Vec::new();
        for rule in workspace.rules.all()? {
            rules.extend(rule.compile(tools, &workspace)?);
        }
        Ok(Self { mode, workspace, rules })
    }

    pub fn is_read_only(&self) -> bool {
        self.mode == ApprovalMode::Plan
    }

    /// Whether commands run in the sandbox.
    pub fn sandboxes(&self) -> bool {
        self.mode == ApprovalMode::Auto && platform::has_sandbox()
    }

    pub fn hides(&self, place: &ResolvedPath) -> bool {
        self.workspace.is_secret(place) || self.guards(place)
    }

    /// Whether a rule restricts reading it.
    fn guards(&self, place: &ResolvedPath) -> bool {
        let subject = Subject::path(Effect::Read, place);
        self.rules
            .iter()
            .any(|rule| rule.verdict != Verdict::Allow && rule.covers_any_tool(&subject))
    }

    /// What can be said of a tool before its call is even planned.
    pub fn forbids(&self, tool: &(impl RuledTool + ?Sized)) -> Option<String> {
        (self.is_read_only() && tool.effect().mutates()).then(|| {
            "this turn is read-only (plan mode or a review). Nothing may be changed or run"
                .to_owned()
        })
    }

    pub fn decide(&self, tool: &(impl RuledTool + ?Sized), access: &Access) -> Decision {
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

//! What the model is told: a prompt that stays frozen, and later notes when a fact changes or ends.

use std::collections::BTreeSet;
use std::sync::Arc;

use praisonai_state::event::{Fact, GitHead, GitState, Prompt};
use praisonai_state::words::{excerpt, thousands};
use praisonai_state::{ApprovalMode, Conversation, EventKind, ToolSpec};

use super::Agent;

const READ_ONLY: &str = "You are read-only for now: writes and edits are denied, and so are commands, except plain reads of the workspace such as git diff, git log, ls and grep. Read, then answer or plan.";
const MAY_CHANGE: &str =
    "You may change files and run commands, subject to the user's approval. There is no sandbox.";
const REJECTING: &str = "Nobody is asked for approval, so changes and commands are denied unless they only read or a rule allows them.";
const SANDBOXED: &str = "You may change files and run commands unasked. Commands run in a sandbox: they write only to the workspace, temporary folders and package caches, and read no secrets.";
const UNCHECKED: &str = "You may change files and run commands unasked. There is no sandbox.";

const BYTES_PER_TOKEN: u64 = 4;
/// Rule files of no more than this are sent without asking how large the window is.
const RULE_TOKENS_FOR_ANY_WINDOW: u64 = 2000;

fn fact(name: &str, text: impl Into<String>) -> Fact {
    Fact { name: name.to_owned(), text: text.into() }
}

/// Where git stands. It leaves out what changes with each commit or edit, since that would be a note
/// each time.
pub(super) fn git_fact(state: Option<GitState>) -> Option<Fact> {
    let GitState::Head(GitHead { branch, unfinished, .. }) = state? else {
        return Some(fact("git", "The workspace is in no git repository."));
    };
    let place = branch.map_or("with a detached HEAD".to_owned(), |branch| {
        format!("on the branch `{}`", excerpt(&branch, 100))
    });
    let halfway =
        unfinished.map(|command| format!(", in the middle of a {command}")).unwrap_or_default();
    Some(fact(
        "git",
        format!(
            "The workspace is in a git repository, {place}{halfway}. The user may have uncommitted work."
        ),
    ))
}

impl Agent {
    /// Brings the conversation up to date before a request. Only a change of tools touches what
    /// earlier requests began with.
    pub(super) fn brief_model(&self, tools: &Arc<[ToolSpec]>, user_facts: &[Fact]) {
        let facts = [&self.own_facts(), user_facts].concat();
        let is_frozen = self.conversation(|conversation| {
            conversation.prompt().is_some_and(|prompt| prompt.tools == *tools)
        });
        if !is_frozen {
            self.recorder.record(EventKind::PromptFrozen(Prompt {
                instructions: self.profile.instructions.to_string(),
                facts: facts.clone(),
                tools: tools.clone(),
            }));
        }
        // Even after a new prompt, an older note may say otherwise.
        for event in self.conversation(|conversation| updates(conversation, &facts)) {
            self.recorder.record(event);
        }
    }

    /// A rule file is sent whole or not at all, and together they may take half of the window.
    pub(super) async fn leave_out_rules_beyond_window(&self, facts: &mut Vec<Fact>) {
        let size = |fact: &Fact| {
            if fact.rule_file().is_some() { fact.text.len() as u64 / BYTES_PER_TOKEN } else { 0 }
        };
        if facts.iter().map(size).sum::<u64>() <= RULE_TOKENS_FOR_ANY_WINDOW {
            return;
        }
        // It fails only for a run that is cancelled.
        let Ok(window) = self.window(true).await else { return };
        let mut room = window / 2;
        facts.retain(|fact| {
            let Some(left) = room.checked_sub(size(fact)) else {
                self.effects.extensions.warn_once(format!(
                    "Left out {}: with its {} tokens, the rule files would take over half of the model's window of {}.",
                    fact.rule_file().unwrap_or_default(),
                    thousands(size(fact)),
                    thousands(window)
                ));
                return false;
            };
            room = left;
            true
        });
    }

    /// The facts that come from the launch and the agent, and not from the user's files.
    fn own_facts(&self) -> Vec<Fact> {
        let workspace = &self.effects.workspace;
        let place = format!(
            "The workspace is {}, on {}. Commands run in bash. They and relative paths start there.",
            workspace.name(),
            self.effects.clock.system()
        );
        let mode = match self.mode() {
            ApprovalMode::Plan => READ_ONLY.to_owned(),
            ApprovalMode::Auto => format!(
                "{SANDBOXED} The network is {}.",
                if workspace.sandbox_network { "open" } else { "closed" }
            ),
            ApprovalMode::Bypass => UNCHECKED.to_owned(),
            ApprovalMode::Reject => REJECTING.to_owned(),
            _ => MAY_CHANGE.to_owned(),
        };
        let mut facts = vec![
            fact("workspace", place),
            fact("date", format!("Today is {}.", self.effects.clock.today())),
            fact("mode", mode),
        ];
        facts.extend(self.start_fact());
        if let Some(role) = &self.profile.role {
            facts.push(fact("role", role));
        }
        if let Some(instructions) = &self.settings.instructions
            && !self.profile.is_internal
        {
            facts.push(fact("instructions", instructions));
        }
        facts
    }
}

/// The notes after which the model knows exactly the `current` facts.
fn updates(conversation: &Conversation, current: &[Fact]) -> Vec<EventKind> {
    let is_news = |fact: &Fact| conversation.fact(&fact.name) != Some(&fact.text);
    let told: BTreeSet<&str> = conversation.facts().map(|fact| fact.name.as_str()).collect();
    let mut events = Vec::new();
    for name in told {
        if current.iter().all(|fact| fact.name != name)
            && let Some(note) = withdrawal(name)
            && is_news(&note)
        {
            events.push(EventKind::FactWithdrawn(note));
        }
    }
    for fact in current {
        if is_news(fact) {
            events.push(EventKind::FactChanged(fact.clone()));
        }
    }
    events
}

/// The note that takes back a fact which holds only while its source is there. Other notes, such as
/// a summary, are told once and stand.
fn withdrawal(name: &str) -> Option<Fact> {
    if let Some(path) = name.strip_prefix("rules:") {
        let text = format!("The instructions from {path} no longer apply. Stop following them.");
        return Some(fact(name, text));
    }
    let text = match name {
        "skills" => "The skills that were listed earlier are no longer available.",
        "agents" => "The user's agents that were listed earlier are no longer available.",
        "memory" => "What the user had asked you to remember no longer applies.",
        "instructions" => "The instructions that the user added at launch no longer apply.",
        "role" => "The role that you were given earlier no longer applies.",
        _ => return None,
    };
    Some(fact(name, text))
}

#[cfg(test)]
mod tests {
    use praisonai_state::{Event, State};

    use super::*;

    /// Tells a conversation one set of facts after another, and gives the events of each round.
    fn rounds(sets: &[&[(&str, &str)]]) -> Vec<String> {
        let mut state = State::default();
        let mut rounds = Vec::new();
        for set in sets {
            let facts: Vec<_> = set.iter().map(|(name, text)| fact(name, *text)).collect();
            let mut round = Vec::new();
            for kind in updates(&state.main, &facts) {
                let mut event = serde_json::json!(kind);
                round.push(format!("{} {}", kind.name(), event["data"]["name"].as_str().unwrap()));
                event["seq"] = 1.into();
                event["timestamp"] = 0.into();
                event["trace_id"] = "t".into();
                event["session_id"] = "s".into();
                state.apply(&serde_json::from_value::<Event>(event).unwrap());
            }
            rounds.push(round.join(", "));
        }
        rounds
    }

    #[test]
    fn a_rule_file_that_is_gone_is_withdrawn_once_and_can_come_back() {
        let rules: &[_] = &[("rules:AGENTS.md", "Be brief.")];
        assert_eq!(
            rounds(&[rules, rules, &[], &[], rules]),
            [
                "fact_changed rules:AGENTS.md",
                "",
                "fact_withdrawn rules:AGENTS.md",
                "",
                "fact_changed rules:AGENTS.md"
            ]
        );
    }

    #[test]
    fn only_facts_with_a_source_are_withdrawn() {
        let told = [("btw", "a"), ("instructions", "b"), ("memory", "c"), ("summary", "d")];
        assert_eq!(rounds(&[&told, &[]])[1], "fact_withdrawn instructions, fact_withdrawn memory");
    }
}

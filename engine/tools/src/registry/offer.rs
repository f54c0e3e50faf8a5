//! Which of the known tools a turn is offered.

use std::sync::Arc;

use praisonai_state::{ToolSpec, UnknownName};

use super::Toolbox;
use praisonai_workspace::Effect;

use super::names::stands_for;
use crate::{Condition, Relation, Tool};

/// The user's choice among the tools. Each name is one that [`Toolbox::resolve`] takes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// The only tools to offer, from `--tools` or `agent.tools`. `None` stands for all.
    pub only: Option<Vec<String>>,
    /// The tools to leave out, from `tools.disable`.
    pub disabled: Vec<String>,
}

/// What decides, besides the user's selection, which tools a turn is offered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TurnFacts {
    /// Whether the user has turned autonomy on.
    pub autonomy: bool,
    /// Whether there is a skill that the model may load.
    pub has_skills: bool,
    /// Whether someone can answer a question.
    pub is_attended: bool,
    /// Whether memory is on.
    pub has_memory: bool,
    /// Whether the launch or the agent can never change anything. Plan mode is not this: it can end
    /// at any time, and the list of tools must not change with it.
    pub read_only: bool,
    /// Whether an agent that is read-only may still run the commands that only read.
    pub runs_reads: bool,
    /// Whether its model was trained on the `apply_patch` format.
    pub knows_patches: bool,
    /// Whether the agent works for another.
    pub sub_agent: bool,
}

/// The tools that one agent may call in one turn, in the order in which the model is told of them.
#[derive(Clone, Default)]
pub struct OfferedTools {
    listed: Arc<[Arc<dyn Tool>]>,
    /// Other names for the same work. A call to one is accepted, but their specs would cost tokens.
    unlisted: Arc<[Arc<dyn Tool>]>,
    /// What finds the listed ones, if there are too many to tell the model of.
    finder: Option<Arc<dyn Tool>>,
}

impl OfferedTools {
    /// Each tool that the model is told of.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<dyn Tool>> {
        self.listed.iter()
    }

    /// Each tool that it may call besides.
    pub fn unlisted(&self) -> impl Iterator<Item = &Arc<dyn Tool>> {
        self.unlisted.iter()
    }

    /// The tool that finds the others, unless it is disabled.
    pub fn finder(&self) -> Option<&Arc<dyn Tool>> {
        self.finder.as_ref()
    }

    /// The tool that a call names. The error lists only what the model is told of.
    pub fn get(&self, name: &str) -> Result<&Arc<dyn Tool>, UnknownName> {
        match self.unlisted().chain(&self.finder).find(|tool| tool.name() == name) {
            Some(tool) => Ok(tool),
            None => super::find(&self.listed, name),
        }
    }

    /// Whether the model is told of a tool with exactly this name.
    pub fn contains(&self, name: &str) -> bool {
        self.iter().any(|tool| tool.name() == name)
    }

    /// Those of them that are of use to a conversation that `is_cut`, or that is not.
    pub fn for_conversation(&self, is_cut: bool) -> Self {
        let is_of_use = |tool: &&Arc<dyn Tool>| is_cut || tool.traits().condition != Condition::Cut;
        Self { listed: self.iter().filter(is_of_use).cloned().collect(), ..self.clone() }
    }

    /// What the model is told about them.
    pub fn specs(&self) -> Arc<[ToolSpec]> {
        self.iter().map(|tool| tool.spec()).collect()
    }

    /// Those of the tools that `only` names, if it is set, and `without` does not. Whatever does the
    /// work of a tool goes with it.
    #[must_use]
    pub fn narrowed(&self, only: Option<&[String]>, without: &[String]) -> Self {
        let is_named = |names: &[String], tool: &dyn Tool| {
            is_among(names, tool) || names.iter().any(|name| name == tool.rule_name())
        };
        let has = |tool: &dyn Tool| {
            only.is_none_or(|only| is_named(only, tool)) && !is_named(without, tool)
        };
        let has_named = |name: &&str| self.get(name).is_ok_and(|tool| has(tool.as_ref()));
        let keeps = |tool: &&Arc<dyn Tool>| match tool.traits().condition {
            _ if is_named(without, tool.as_ref()) => false,
            _ if only.is_some_and(|only| is_named(only, tool.as_ref())) => true,
            _ if tool.effect() == Effect::Delete || tool.name() == "apply_patch" => {
                ["write_file", "acp_edit_file"].iter().all(has_named)
            }
            Condition::Beside(companions) => companions.iter().any(has_named),
            Condition::Cut | Condition::Demanded => true,
            _ => has(tool.as_ref()),
        };
        Self {
            listed: self.iter().filter(keeps).cloned().collect(),
            unlisted: self.unlisted().filter(keeps).cloned().collect(),
            finder: self.finder.clone(),
        }
    }
}

impl Toolbox {
    /// The tools on offer for a turn.
    pub fn offer(&self, facts: TurnFacts) -> OfferedTools {
        let (mut listed, mut unlisted) = (Vec::new(), Vec::new());
        let mut finder = None;
        for tool in self.iter() {
            if tool.traits().condition == Condition::Crowded {
                finder = if self.is_disabled(tool.as_ref()) { None } else { Some(tool.clone()) };
                continue;
            }
            let reason = self.reason_to_withhold(tool.as_ref(), facts);
            let is_named = reason.is_none() && self.selection.only.is_some();
            if !is_named && self.is_other_name(tool.as_ref(), facts) {
                unlisted.push(tool.clone());
            } else if let Some(reason) = reason {
                tracing::debug!(tool = tool.name(), "tool not offered: {reason}");
            } else {
                listed.push(tool.clone());
            }
        }
        OfferedTools { listed: listed.into(), unlisted: unlisted.into(), finder }
    }

    /// Whether a tool only does what another on offer does, and nothing but that keeps it out.
    fn is_other_name(&self, tool: &dyn Tool, facts: TurnFacts) -> bool {
        let is_offered = |name: &str| {
            let is_that =
                |other: &&Arc<dyn Tool>| other.name() != tool.name() && other.rule_name() == name;
            self.iter().filter(is_that).any(|other| {
                !matches!(other.traits().relation, Some(Relation::ActsFor(_)))
                    && self.reason_to_withhold(other.as_ref(), facts).is_none()
            })
        };
        let has_original = match tool.traits().relation {
            Some(Relation::TwinOf(name) | Relation::ActsFor(name)) => is_offered(name),
            Some(Relation::StandsInFor(_)) if self.is_chosen(tool) => !facts.knows_patches,
            Some(Relation::StandsInFor(_)) => is_offered("execute_command"),
            None => false,
        };
        has_original && self.reason_besides_choice(tool, facts).is_none()
    }

    /// A warning for each name in the list of the only tools that puts none on offer for a turn.
    pub fn selection_warnings(&self, facts: TurnFacts) -> Vec<String> {
        let mut warnings = Vec::new();
        for name in self.selection.only.iter().flatten() {
            let tools = self.iter().filter(|tool| stands_for(name, tool.as_ref()));
            let reasons: Option<Vec<_>> =
                tools.map(|tool| self.reason_to_withhold(tool.as_ref(), facts)).collect();
            if let Some([reason, ..]) = reasons.as_deref() {
                warnings.push(format!("`{name}` is selected, but not offered: {reason}."));
            }
        }
        warnings
    }

    /// Whether the user's selection leaves this tool, so that some turn may be offered it.
    pub fn is_selected(&self, name: &str) -> bool {
        self.get(name)
            .is_ok_and(|tool| self.is_chosen(tool.as_ref()) && !self.is_disabled(tool.as_ref()))
    }

    fn reason_to_withhold(&self, tool: &dyn Tool, facts: TurnFacts) -> Option<&'static str> {
        if let Some(reason) = self.own_reason_to_withhold(tool, facts) {
            return Some(reason);
        }
        let Condition::Beside(companions) = tool.traits().condition else { return None };
        let has_companion = self.iter().any(|other| {
            companions.contains(&other.name())
                && self.own_reason_to_withhold(other.as_ref(), facts).is_none()
        });
        if has_companion { None } else { Some("none of the tools that it goes with is on offer") }
    }

    /// Any reason that does not depend on which other tools are on offer.
    fn own_reason_to_withhold(&self, tool: &dyn Tool, facts: TurnFacts) -> Option<&'static str> {
        if !self.is_chosen(tool) {
            return Some("it is not among the selected tools");
        }
        self.reason_besides_choice(tool, facts)
    }

    fn reason_besides_choice(&self, tool: &dyn Tool, facts: TurnFacts) -> Option<&'static str> {
        let traits = tool.traits();
        if self.is_disabled(tool) {
            return Some("it is disabled");
        }
        let can_read = facts.runs_reads && traits.has_reading_calls;
        if facts.read_only && tool.effect().mutates() && !can_read {
            return Some("the agent is read-only");
        }
        if facts.sub_agent && traits.main_agent_only {
            return Some("it is not for sub-agents");
        }
        match traits.condition {
            Condition::Autonomy if !facts.autonomy => Some("autonomy is off"),
            Condition::Attended if !facts.is_attended => Some("nobody can answer here"),
            Condition::Skills if !facts.has_skills => Some("there are no skills"),
            Condition::Memory if !facts.has_memory => Some("memory is off"),
            _ => None,
        }
    }

    fn is_chosen(&self, tool: &dyn Tool) -> bool {
        tool.traits().condition == Condition::Demanded
            || self.selection.only.as_ref().is_none_or(|only| is_among(only, tool))
    }

    fn is_disabled(&self, tool: &dyn Tool) -> bool {
        let disabled = &self.selection.disabled;
        if is_among(disabled, tool) || disabled.iter().any(|name| name == tool.rule_name()) {
            return true;
        }
        // A twin outlasts the group of its original: disabling `basic` is how one keeps only the
        // `acp_` names. A tool that acts for another does not.
        match tool.traits().relation {
            Some(Relation::ActsFor(other)) => {
                self.get(other).is_ok_and(|other| is_among(disabled, other.as_ref()))
            }
            Some(Relation::StandsInFor(others)) => others
                .iter()
                .any(|other| self.get(other).is_ok_and(|other| self.is_disabled(other.as_ref()))),
            Some(Relation::TwinOf(_)) | None => false,
        }
    }
}

fn is_among(names: &[String], tool: &dyn Tool) -> bool {
    names.iter().any(|name| stands_for(name, tool))
}

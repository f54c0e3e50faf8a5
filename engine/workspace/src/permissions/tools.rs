//! All that permissions know about tools. What a tool's name means is for the registry to say.

use crate::access::Effect;

/// A tool whose call is being decided.
pub trait RuledTool {
    /// Whether a rule for this [`RuleTarget::name`] is a rule for this tool.
    fn answers_to(&self, name: &str) -> bool;
    /// The most that it can do.
    fn effect(&self) -> Effect;
    /// Whether some of its calls only read, although others can do more.
    fn has_reading_calls(&self) -> bool {
        false
    }
}

/// Every tool that a rule can name, whether or not it is on offer.
pub trait KnownTools {
    /// The tools that the name in a rule stands for. A group stands for several.
    fn rule_targets(&self, name: &str) -> Vec<RuleTarget>;
}

/// One tool that a rule is about, or several that share a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleTarget {
    /// What [`RuledTool::answers_to`] is asked.
    pub name: String,
    /// The most that it can do.
    pub effect: Effect,
    /// How far the rule's glob reaches.
    pub scope: GlobScope,
}

/// How far the glob reaches in a rule that denies or asks, and names a tool.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GlobScope {
    /// It is a path, a command or a query, and is guarded from every tool with the same effect.
    #[default]
    SameEffect,
    /// It means something to the named tool alone, as the name of a skill does.
    NamedTool,
}

/// A tool that answers to another's name too.
pub(super) struct Also<'a, T: ?Sized> {
    pub(super) tool: &'a T,
    pub(super) other: Option<&'static str>,
}

impl<T: RuledTool + ?Sized> RuledTool for Also<'_, T> {
    fn answers_to(&self, name: &str) -> bool {
        self.other == Some(name) || self.tool.answers_to(name)
    }

    fn effect(&self) -> Effect {
        self.tool.effect()
    }

    fn has_reading_calls(&self) -> bool {
        self.tool.has_reading_calls()
    }
}

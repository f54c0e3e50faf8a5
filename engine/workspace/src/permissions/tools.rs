//! All that permissions know about tools.

use crate::Effect;

/// A tool whose call is being decided.
pub trait RuledTool {
    /// The name that rules know it by.
    fn rule_name(&self) -> &str;
    /// The most that it can do.
    fn effect(&self) -> Effect;
}

/// The tools that a rule can name.
pub trait KnownTools {
    /// The rule name and the effect of the tool with this name.
    fn find(&self, name: &str) -> Option<(String, Effect)>;
    /// The names to suggest in place of one that matches nothing.
    fn names(&self) -> Vec<&str>;
}

//! The one place that decides whether a call may run. It goes by the tool's declared effect, what
//! the call touches, the mode and the user's rules.
//!
//! A call is taken apart into needs (`needs`), such as one for each program and each redirect that
//! `judge` finds in a shell command (`commands`). `sensitive` says which files need more than the usual
//! permission. Each need has a `subject`, which `matcher` holds the user's rules against. The
//! [`Policy`] allows the call only if every need is met, by a rule or by the mode.
//!
//! `reading` says which commands count as reads, and `risk` how a question about one is labelled.

mod commands;
mod filters;
mod git_line;
mod judge;
mod matcher;
mod needs;
mod policy;
mod programs;
mod reading;
mod risk;
mod sensitive;
mod subject;
mod tools;

pub use self::policy::{Asking, Decision, Policy};
pub use self::programs::{ShellWord, programs_in};
pub use self::tools::{GlobScope, KnownTools, RuleTarget, RuledTool};
pub use crate::rules::{BY_SEGMENTS, Rule, RuleError, RuleObserver, Rules, Verdict};

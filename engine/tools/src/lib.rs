//! The tools that a model can call, and the registry that knows them all.
//!
//! Built-in tools, the engine's own, an embedder's and those of MCP servers are one kind of thing:
//! a [`Tool`]. Most are made with [`DeclaredTool`], from a struct of arguments and a plan function.
//!
//! # How a call passes through
//!
//! 1. The [`Toolbox`] knows every tool. Each turn, it gives the [`OfferedTools`] that the user's
//!    [`Selection`] and the [`TurnFacts`] leave, and the model is sent their specs.
//! 2. [`Tool::plan`] reads the call's arguments and gives a [`Plan`]: what the call would touch, a
//!    preview, and an action. Planning changes nothing.
//! 3. The caller asks the [`Policy`](praisonai_workspace::Policy) about the plan. Rules are compiled
//!    against the whole `Toolbox`, so they hold whichever tools are on offer.
//! 4. The caller runs the action, which gives the result.
//!
//! # Adding a built-in tool
//!
//! Write `builtin/NAME.rs` with a function `tool`, as in `builtin/remember.rs`, and add `NAME` to
//! the list in `builtin/mod.rs`.
//!
//! # What this crate must not know
//!
//! Models, the log, the config and the terminal. A tool that needs the run it was called in, to
//! start a task or a sub-agent, reaches it only through [`Host`]. No tool decides whether it may run.

#![warn(missing_docs)]

mod arguments;
mod builtin;
mod change;
mod code_query;
mod declared;
mod edit;
mod finder;
mod glob;
mod host;
pub mod mcp;
mod mcp_name;
mod nearest;
mod notebook;
pub mod patch;
mod registry;
mod schema;
mod structured;
mod tool;
mod web;
mod workspace;

pub use self::declared::DeclaredTool;
pub use self::host::{Host, LiveCommand, SKILL_TOOL, ShellTask, Skill, TaskReport};
pub use self::mcp_name::McpOrigin;
pub use self::registry::{
    NameError, OfferedTools, RuleCheckError, Selection, Toolbox, TurnFacts, UnmatchedName,
};
pub use self::structured::{SchemaError, StructuredOutput};
pub use self::tool::{Action, Condition, Plan, Planning, Relation, Tool, Traits};
pub use self::web::search::{Search, SearchEngine};
pub use self::workspace::Workspace;

//! The engine as a library. `examples/` shows it in use, and `docs/library.md` is the guide.
//!
//! A [`Builder`] gives the agent that the `praisonai` command runs, with the user's config, rules,
//! commands and tools. [`Agent::open`] starts an [`Engine`], which takes [`Command`]s and gives
//! [`Update`]s. A program that wants none of the user's setup can fill in [`Settings`] and
//! [`Effects`] itself, and call [`Engine::open`].
#![warn(missing_docs)]

mod testing;

pub use praisonai_checkpoints::Checkpoints;
pub use praisonai_code::lsp;
/// The config's keys and layers, trust, packs and teams' files.
pub use praisonai_config as config;
pub use praisonai_config::{
    Agent, Builder, CheckpointStorage, ConfigError, Confinement, Environment, LoadedConfig,
    Services,
};
pub use praisonai_frontends::view::{event_json, notice_text};
pub use praisonai_frontends::{
    Link, Preferences, Theme, acp, fullscreen, headless, protocol, repl, sdk,
};
pub use praisonai_log::{Log, Memory, Store};
pub use praisonai_providers::{
    Delta, DeltaStream, HttpProvider, Provider, ProviderError, Request, Routes, Routing,
};
pub use praisonai_runtime::{
    Clock, CommandSource, CustomCommand, Effects, Engine, Extensions, Ids, OpenError, Persona,
    Resume, Settings, TrustRequest, UserFiles,
};
pub use praisonai_simulate::{
    MockConfig, MockError, MockProvider, MockReply, Options, Outcome, Script, ScriptError,
    SimulationError, SnapshotMode, simulate,
};
/// Every type that a command, an event or a snapshot holds.
pub use praisonai_state as state;
pub use praisonai_state::event::{Preview, ToolResult};
pub use praisonai_state::{
    Answer, ApprovalMode, Command, Event, EventKind, Failure, Part, Reply, Secrets, ToolSpec,
    UIStateModel, Update,
};
pub use praisonai_tools::mcp::Mcp;
pub use praisonai_tools::{
    Condition, DeclaredTool, Host, Plan, Planning, Selection, StructuredOutput, Tool, Toolbox,
    Traits, TurnFacts, Workspace,
};
pub use praisonai_workspace::permissions::{Rule, Verdict};
pub use praisonai_workspace::shell::{Shell, SystemShell};
pub use praisonai_workspace::{Access, Effect, Policy, Running, ToolError};

pub use self::testing::{assert_script, snapshot_mode};

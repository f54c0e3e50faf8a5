//! The engine as a library. `examples/` shows it in use, and `docs/library.md` is the guide.

pub use praisonai_checkpoints::Checkpoints;
pub use praisonai_code::lsp;
pub use praisonai_frontends::{Link, Preferences, Theme, fullscreen, headless, repl};
pub use praisonai_log::{Log, Memory, Store};
pub use praisonai_providers::{
    Delta, DeltaStream, HttpProvider, Provider, ProviderError, Request, Routes, Routing,
};
pub use praisonai_runtime::{
    CommandSource, Effects, Engine, Extensions, Persona, Resume, Settings,
};
pub use praisonai_simulate::{
    MockConfig, MockProvider, MockReply, Options, Outcome, Script, simulate,
};
/// Every type that a command, an event or a snapshot holds.
pub use praisonai_state as state;
pub use praisonai_state::event::{Preview, ToolResult};
pub use praisonai_state::{
    Answer, ApprovalMode, Command, Event, EventKind, Part, Reply, ToolSpec, UIStateModel, Update,
};
pub use praisonai_tools::mcp::Mcp;
pub use praisonai_tools::{Plan, Planning, Tool, Toolbox, Workspace};
pub use praisonai_workspace::shell::SystemShell;
pub use praisonai_workspace::{Access, Effect, Policy, Running, ToolError};

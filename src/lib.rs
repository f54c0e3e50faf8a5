//! The engine as a library. `examples/` shows it in use, and `docs/library.md` is the guide.

pub use praisonai_frontends::{Link, headless};
pub use praisonai_log::{Memory, Store};
pub use praisonai_providers::{
    Delta, DeltaStream, HttpProvider, Provider, ProviderError, Request, Routes, Routing,
};
pub use praisonai_runtime::{CommandSource, Effects, Engine, Extensions, Resume, Settings};
pub use praisonai_simulate::{MockConfig, MockProvider, Options, Script, simulate};
pub use praisonai_state::event::{Preview, ToolResult};
pub use praisonai_state::{
    Answer, ApprovalMode, Command, Event, EventKind, Part, Reply, ToolSpec, UIStateModel, Update,
};
pub use praisonai_workspace::shell::SystemShell;
pub use praisonai_workspace::{
    Access, Effect, Plan, Planning, Policy, Running, Tool, ToolError, Toolbox, Workspace, lsp,
};

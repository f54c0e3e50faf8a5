//! The tools that a model can call: the registry, the built-in tools, MCP and web search.

mod arguments;
mod change;
pub mod mcp;
mod search;
mod tool;
mod tools;
mod workspace;

use praisonai_code::{lsp, syntax};
use praisonai_workspace::{Access, Effect, ResolvedPath, Running, ToolError, files, shell};

pub use self::arguments::{Arguments, Parameter, Type};
pub use self::search::{Search, SearchEngine};
pub use self::tool::{Action, Plan, Planning, Tool, Toolbox};
pub use self::workspace::Workspace;

//! What a tool is. A call is first planned, which changes nothing, then permitted, then applied.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use praisonai_state::ToolSpec;
use praisonai_state::event::{Preview, ToolResult};
use praisonai_state::words::unknown_name;
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use crate::{Arguments, Parameter, Place, Policy, Workspace, tools};

/// The most that a tool can do. Permissions follow from this, never from its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    /// Sends a query out, and changes nothing.
    Network,
    Write,
    Delete,
    Execute,
}

impl Effect {
    pub fn mutates(self) -> bool {
        !matches!(self, Self::Read | Self::Network)
    }
}

/// What one call will touch.
#[derive(Clone, Debug, PartialEq)]
pub enum Access {
    Read(Place),
    Write(Place),
    Command {
        command: String,
        cwd: Place,
        /// Whether it asks to run outside the sandbox.
        unsandboxed: bool,
    },
    /// Nothing that a path or a command describes, such as a query.
    Other(String),
}

pub trait Tool: Send + Sync {
    fn name(&self) -> &str;
    fn spec(&self) -> ToolSpec;
    fn effect(&self) -> Effect;
    /// The name that rules know it by. Two names for one tool share their rules.
    fn rule_name(&self) -> &str {
        self.name()
    }
    /// Runs on a thread that may block.
    fn plan(&self, arguments: &Map<String, Value>, planning: &Planning) -> Result<Plan, ToolError>;
}

/// What a tool knows while it plans.
#[derive(Clone)]
pub struct Planning {
    pub workspace: Arc<Workspace>,
    /// The hash of each file as the model last saw it.
    pub seen: Arc<BTreeMap<String, String>>,
    pub policy: Arc<Policy>,
}

/// What a tool has while it runs.
#[derive(Clone)]
pub struct Running {
    pub cancel: CancellationToken,
    /// Takes the latest output, for display.
    pub show: Arc<dyn Fn(String) + Send + Sync>,
}

pub type Action =
    Box<dyn FnOnce(Running) -> BoxFuture<'static, Result<ToolResult, ToolError>> + Send>;

pub struct Plan {
    pub access: Access,
    pub preview: Preview,
    pub action: Action,
}

/// A failure in words that the model can act on.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ToolError(String);

impl From<String> for ToolError {
    fn from(message: String) -> Self {
        Self(message)
    }
}

impl From<&str> for ToolError {
    fn from(message: &str) -> Self {
        Self(message.to_owned())
    }
}

impl From<ToolError> for String {
    fn from(error: ToolError) -> Self {
        error.0
    }
}

impl Access {
    /// The path or command, as the user is shown it.
    pub fn target(&self) -> &str {
        match self {
            Self::Read(place) | Self::Write(place) => &place.shown,
            Self::Other(target) => target,
            Self::Command { command, .. } => command,
        }
    }
}

impl Plan {
    /// A plan whose action runs on a thread that may block.
    pub fn blocking(
        access: Access,
        preview: Preview,
        action: impl FnOnce(Running) -> Result<ToolResult, ToolError> + Send + 'static,
    ) -> Self {
        Self { access, preview, action: Box::new(|running| blocking(|| action(running)).boxed()) }
    }
}

/// Runs real I/O off the engine's thread. A simulation's clock stands still meanwhile.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(result) => result,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this future.
        Err(Err(_)) => std::future::pending().await,
    }
}

/// A built-in tool.
#[derive(Clone, Copy)]
pub(crate) struct Builtin {
    pub(crate) name: &'static str,
    /// The tool that this is another name for.
    pub(crate) twin_of: Option<&'static str>,
    pub(crate) description: &'static str,
    pub(crate) effect: Effect,
    pub(crate) parameters: &'static [Parameter],
    pub(crate) plan: fn(&Arguments, &Planning) -> Result<Plan, ToolError>,
}

impl Tool for Builtin {
    fn name(&self) -> &str {
        self.name
    }

    fn spec(&self) -> ToolSpec {
        let parameters = Parameter::schema(self.parameters);
        ToolSpec {
            name: self.name.to_owned(),
            description: self.description.to_owned(),
            parameters,
        }
    }

    fn effect(&self) -> Effect {
        self.effect
    }

    fn rule_name(&self) -> &str {
        self.twin_of.unwrap_or(self.name)
    }

    fn plan(&self, arguments: &Map<String, Value>, planning: &Planning) -> Result<Plan, ToolError> {
        (self.plan)(&Arguments::check(arguments, self.parameters)?, planning)
    }
}

/// The tools that a model is offered.
#[derive(Clone, Default)]
pub struct Toolbox(Vec<Arc<dyn Tool>>);

impl Toolbox {
    pub fn builtin() -> Self {
        Self(tools::ALL.iter().map(|tool| Arc::new(*tool) as Arc<dyn Tool>).collect())
    }

    /// Adds a tool, in place of any with the same name.
    pub fn add(&mut self, tool: Arc<dyn Tool>) {
        self.0.retain(|other| other.name() != tool.name());
        self.0.push(tool);
    }

    /// The tools for which `keep` holds.
    pub fn only(&self, keep: impl Fn(&dyn Tool) -> bool) -> Self {
        Self(self.iter().filter(|tool| keep(tool.as_ref())).cloned().collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<dyn Tool>> {
        self.0.iter()
    }

    pub fn get(&self, name: &str) -> Result<&Arc<dyn Tool>, ToolError> {
        self.iter().find(|tool| tool.name() == name).ok_or_else(|| {
            let names: Vec<_> = self.iter().map(|tool| tool.name()).collect();
            unknown_name("tool", name, &names).into()
        })
    }
}

//! What a tool is. A call is first planned, which changes nothing, then permitted, then run.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use praisonai_state::ToolSpec;
use praisonai_state::event::{Preview, ToolResult};
use praisonai_workspace::permissions::GlobScope;
use praisonai_workspace::{Access, Effect, Policy, Running, ToolError, blocking};
use serde_json::{Map, Value};

use crate::{Host, McpOrigin, Workspace};

/// Something that a model can call. [`DeclaredTool`](crate::DeclaredTool) is the short way to make one.
pub trait Tool: Send + Sync {
    /// The name that the model calls it by.
    fn name(&self) -> &str;

    /// What the model is told about it.
    fn spec(&self) -> ToolSpec;

    /// The most that it can do. Permissions follow from this.
    fn effect(&self) -> Effect;

    /// Works out what a call would do, and changes nothing. It runs on a thread that may block.
    fn plan(&self, arguments: &Map<String, Value>, planning: &Planning) -> Result<Plan, ToolError>;

    /// Like [`plan`](Self::plan), for a call that is made in a run. This is what the engine calls.
    fn plan_with_host(
        &self,
        arguments: &Map<String, Value>,
        planning: &Planning,
        _host: &Arc<dyn Host>,
    ) -> Result<Plan, ToolError> {
        self.plan(arguments, planning)
    }

    /// The arguments under the names and with the types that its schema gives them.
    fn proper_arguments(&self, arguments: &Map<String, Value>) -> Map<String, Value> {
        arguments.clone()
    }

    /// Whether a call waits for something else to happen, so that repeating it is no loop.
    fn waits(&self, _arguments: &Map<String, Value>, _host: &dyn Host) -> bool {
        false
    }

    /// Its groups, and when it is on offer. By default it is in no group, and always on offer.
    fn traits(&self) -> Traits {
        Traits::default()
    }

    /// The tool whose permission rules hold for it. That is itself, unless it has a [`Relation`].
    fn rule_name(&self) -> &str {
        match self.traits().relation {
            Some(Relation::TwinOf(name) | Relation::ActsFor(name)) => name,
            Some(Relation::StandsInFor(_)) | None => self.name(),
        }
    }

    /// The MCP server that it comes from, if any.
    fn mcp_origin(&self) -> Option<&McpOrigin> {
        None
    }
}

/// What the registry needs to know about a tool, besides its name and its effect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traits {
    /// Names that stand for it together with other tools, such as `lsp`.
    pub groups: &'static [&'static str],
    /// The other tool that it shares rules with.
    pub relation: Option<Relation>,
    /// When it is on offer.
    pub condition: Condition,
    /// Whether sub-agents go without it.
    pub main_agent_only: bool,
    /// Whether its calls never run beside others, though its effect is only to read.
    pub runs_alone: bool,
    /// Whether a call works on one file alone, which is its target. A recording runs such calls again.
    pub targets_one_file: bool,
    /// Whether some calls only read, although its effect is more. It is then of use in plan mode.
    pub has_reading_calls: bool,
    /// How far the glob reaches in a rule that names it.
    pub glob_scope: GlobScope,
}

/// How a tool depends on another. Disabling the other by its name disables this one. Beside
/// the other it is accepted, but the model is not told of it unless the user has chosen it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    /// It is another name for that tool, so a rule for either holds for both.
    TwinOf(&'static str),
    /// It does that tool's work in another way. That tool's rules hold for it, but not the reverse.
    ActsFor(&'static str),
    /// It does the work of all these tools in a format that only some models know. Disabling any of
    /// them disables it. A shell command may hold the same format, so it is accepted beside one.
    StandsInFor(&'static [&'static str]),
}

/// When a tool is of any use. At other times it is not offered, since every spec costs tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Condition {
    /// In every turn.
    #[default]
    Always,
    /// Once the user has turned autonomy on.
    Autonomy,
    /// When someone can answer a question.
    Attended,
    /// When there is a skill to load.
    Skills,
    /// When memory is on.
    Memory,
    /// Once something has been compacted away or dropped, which can be in the middle of a turn.
    Cut,
    /// When the model cannot be told of all the others, whichever of them the user has selected.
    Crowded,
    /// In every turn, whichever tools the user has selected.
    Demanded,
    /// When one of these tools is on offer.
    Beside(&'static [&'static str]),
}

/// What a tool knows while it plans.
#[derive(Clone)]
pub struct Planning {
    /// Where the call is made.
    pub workspace: Arc<Workspace>,
    /// The hash of each file as the model last saw it.
    pub seen: Arc<BTreeMap<String, String>>,
    /// Says which files a search must pass over, and whether commands run in the sandbox.
    pub policy: Arc<Policy>,
}

/// Carries out a planned call.
pub type Action =
    Box<dyn FnOnce(Running) -> BoxFuture<'static, Result<ToolResult, ToolError>> + Send>;

/// One call, worked out but not yet run.
pub struct Plan {
    /// What it will touch. Permission is given for this.
    pub access: Access,
    /// What the user is shown when asked for permission.
    pub preview: Preview,
    /// Runs it.
    pub action: Action,
    /// The tool whose work the call does, if that is another. That one must be on offer, and its
    /// effect and rules decide on the call.
    pub acts_as: Option<&'static str>,
}

impl Plan {
    /// A plan whose action runs on a thread that may block.
    pub fn blocking(
        access: Access,
        preview: Preview,
        action: impl FnOnce(Running) -> Result<ToolResult, ToolError> + Send + 'static,
    ) -> Self {
        Self::asynchronous(access, preview, |running| blocking(|| action(running)))
    }

    /// A plan whose action runs on the engine's thread, and so must not block.
    pub fn asynchronous<F>(
        access: Access,
        preview: Preview,
        action: impl FnOnce(Running) -> F + Send + 'static,
    ) -> Self
    where
        F: Future<Output = Result<ToolResult, ToolError>> + Send + 'static,
    {
        Self { access, preview, action: Box::new(|running| action(running).boxed()), acts_as: None }
    }

    /// A plan that has its result already. The result is given only if the call is permitted.
    pub fn ready(access: Access, result: ToolResult) -> Self {
        Self::asynchronous(access, Preview::None, |_| async { Ok(result) })
    }
}

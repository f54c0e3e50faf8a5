//! What a tool may ask of the run that called it.

use std::path::PathBuf;

use futures_util::future::BoxFuture;
use praisonai_state::event::{Preview, ToolResult};
use praisonai_state::ui::TaskStatus;
use praisonai_state::{Item, RunId, Text, ToolSpec};
use praisonai_workspace::shell::{Console, Job, Rest};
use praisonai_workspace::{Access, ResolvedPath, ToolError};

/// The run that a tool was called in. The runtime implements it.
///
/// Methods that change something belong in a plan's action, which runs only once it is permitted.
pub trait Host: Send + Sync {
    /// Starts a command as a background task, which outlives the turn.
    fn start_shell_task(&self, task: ShellTask) -> BoxFuture<'_, Result<RunId, ToolError>>;

    /// Whether one more task may be started.
    fn has_room_for_task(&self) -> bool;

    /// Whether the run's model may call this tool.
    fn accepts(&self, tool: &str) -> bool;

    /// The tools that it may call, and that there was no room to tell it of.
    fn untold_tools(&self) -> Vec<ToolSpec>;

    /// Gets permission for an access that a running call of `tool` has come to need. If it is not
    /// given, this gives the call's result.
    fn permit(
        &self,
        tool: &'static str,
        access: Access,
        preview: Preview,
    ) -> BoxFuture<'_, Result<Option<ToolResult>, ToolError>>;

    /// Whether anyone can answer a question.
    fn can_ask(&self) -> bool;

    /// Puts a question to the user. `None` if they give no answer, or the run is cancelled.
    fn ask_user(&self, question: String, choices: Vec<String>) -> BoxFuture<'_, Option<String>>;

    /// The proper name of a kind of sub-agent. It fails if there is no such kind.
    fn sub_agent_name(&self, kind: &str) -> Result<String, ToolError>;

    /// Starts a sub-agent as a background task.
    fn start_sub_agent(&self, kind: &str, task: &str) -> BoxFuture<'_, Result<RunId, ToolError>>;

    /// Runs a sub-agent to its end, and gives its summary. `None` if it was cancelled.
    fn run_sub_agent(
        &self,
        kind: &str,
        task: &str,
    ) -> BoxFuture<'_, Result<Option<String>, ToolError>>;

    /// How a background task stands. The start of its id is enough.
    fn task(&self, id: &str) -> Result<TaskReport, ToolError>;

    /// Asks a background task to stop, and says whether the request was taken.
    fn cancel_task(&self, id: &RunId) -> bool;

    /// A skill that the model may load. It may block.
    fn skill(&self, name: &str) -> Result<Skill, ToolError>;

    /// Keeps a fact for later sessions. It may block.
    fn remember(&self, fact: &str) -> Result<(), ToolError>;

    /// The run's conversation, with nothing compacted or dropped. It may block.
    fn all_that_was_said(&self) -> Result<Vec<Item>, ToolError>;
}

/// A command that is to be a background task.
pub struct ShellTask {
    /// The command.
    pub job: Job,
    /// The rest of it, if it is running already.
    pub rest: Option<Rest>,
    /// Whether it is to outlive the program.
    pub keep: bool,
    /// How later calls reach it.
    pub live: LiveCommand,
}

/// A task's command, for as long as the launch that started it lasts.
#[derive(Clone, Debug)]
pub struct LiveCommand {
    /// Its output and input.
    pub console: Console,
    /// The text that the shell was given.
    pub command: String,
    /// The folder that it started in.
    pub cwd: ResolvedPath,
    /// Whether it runs in the sandbox.
    pub is_sandboxed: bool,
    /// The tool with whose permission it was started.
    pub tool: &'static str,
}

/// How a background task stands.
#[derive(Clone, Debug)]
pub struct TaskReport {
    /// Its whole id.
    pub id: RunId,
    /// Whether it has yet to end.
    pub is_running: bool,
    /// How far it has come.
    pub status: TaskStatus,
    /// Why it has failed.
    pub error: Option<String>,
    /// What the log has of its output.
    pub output: Text,
    /// Its command, if this launch has started one for it.
    pub live: Option<LiveCommand>,
}

/// The tool with which the model reads a skill.
pub const SKILL_TOOL: &str = "load_skill";

/// Instructions that the model can load, with the folder that holds their other files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skill {
    /// The text, with its placeholders filled in.
    pub instructions: String,
    /// The skill's own folder, as the model is shown it.
    pub folder: PathBuf,
    /// Whether it belongs to the project, so that the rules about reading hold for its files.
    pub in_project: bool,
}

//! What a command leaves for the supervisor to do.

use futures_util::future::BoxFuture;
use praisonai_state::event::{Level, Notice};
use praisonai_state::report::{ListedRule, Report};
use praisonai_state::{Command, Input};

use super::CommandError;
use crate::run::{Agent, Work};
use crate::sessions::Resume;

pub(crate) type CommandResult = Result<CommandOutcome, CommandError>;

pub(crate) enum CommandOutcome {
    Done,
    Show(Notice),
    /// Brief work on this machine, which gives the real outcome. Later commands wait for it.
    Later(BoxFuture<'static, CommandResult>),
    /// The same, for a wait on MCP servers that are starting. A cancel gives it up.
    AfterServers(BoxFuture<'static, CommandResult>),
    /// Work that takes long enough to be a run of its own, which can be watched and cancelled.
    Job(Work),
    /// A job that may end with a message. Later messages wait, so that they keep their order.
    MessageJob(Work),
    /// A question to the model that is answered beside the turns.
    SideQuestion {
        question: String,
        work: Work,
    },
    Submit(Message),
    /// Does what a frontend could have asked for directly, and then confirms it.
    Send {
        command: Command,
        confirmation: Option<String>,
    },
    /// Reports the approval mode.
    ShowMode,
    /// Clear the conversation, once the hooks for its end have run.
    Clear,
    /// Work that ends in another session, and needs all of this one in the log first.
    BeforeLeaving(Box<Self>),
    /// Confirms a change of the rules, and has it hold for the calls that wait for an answer.
    RuleSaved(ListedRule),
    RuleRemoved(ListedRule),
    /// Shows the rules, whose numbers then hold until they are listed again.
    RulesListed(Vec<ListedRule>),
    /// Goes over to another session, and shows the greeting there.
    Open {
        session: Resume,
        greeting: Option<String>,
    },
}

/// A message that is ready to be queued.
pub(crate) struct Message {
    pub(crate) input: Input,
    /// The persona that is to answer.
    pub(crate) agent: Option<String>,
    /// Whether the running turn may take it up at its next step.
    pub(crate) steers: bool,
}

impl From<Input> for Message {
    fn from(input: Input) -> Self {
        Self { input, agent: None, steers: false }
    }
}

impl CommandOutcome {
    /// Prints a sentence.
    pub(crate) fn print(text: impl Into<String>) -> Self {
        Self::Show(Notice::new(Level::Output, text))
    }

    /// Prints facts, which `frontends/src/view/report` puts into words.
    pub(super) fn report(report: Report) -> Self {
        Self::Show(Notice::report(Level::Output, report))
    }

    pub(super) fn send(command: Command) -> Self {
        Self::Send { command, confirmation: None }
    }

    pub(super) fn job<F>(work: impl FnOnce(Agent) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<(), CommandError>> + Send + 'static,
    {
        Self::Job(Work::new(work))
    }

    pub(super) fn message_job<F>(work: impl FnOnce(Agent) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<Option<Input>, CommandError>> + Send + 'static,
    {
        Self::MessageJob(Work::with_message(work))
    }
}

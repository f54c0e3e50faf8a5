//! Why the supervisor refuses a frontend's command.

use praisonai_log::LogError;
use praisonai_providers::ProviderError;
use praisonai_state::{CallId, FailureKind, MessageTooLarge, RunId};

use crate::commands::CommandError;
use crate::sessions::OpenError;
use crate::settings::ModelError;

#[derive(Debug, thiserror::Error)]
pub(super) enum DispatchError {
    #[error("{0} forbids `bypass`.")]
    BypassIsForbidden(String),
    #[error("The message is empty.")]
    EmptyMessage,
    #[error("The queue is full ({0} messages). Wait, or use /queue clear.")]
    QueueFull(usize),
    #[error("That message has already been sent.")]
    AlreadySent,
    #[error("There is no failed turn to retry.")]
    NoTurn,
    #[error("The last turn did not fail, so there is nothing to retry.")]
    LastTurnDidNotFail,
    #[error("Run {0} is not a failed turn, so there is nothing to retry.")]
    NotAFailedTurn(RunId),
    #[error("No approval is waiting for call {0}.")]
    NoSuchQuestion(CallId),
    #[error("This call cannot be allowed by a rule. Allow it once, or deny it.")]
    NoRuleForCall,
    #[error("This call cannot be allowed by a rule for its tool. Allow it once, or deny it.")]
    NoRuleForTool,
    #[error("Auto mode would not allow this call. Allow it once, or deny it.")]
    AutoIsNotOffered,
    #[error("This question asks for permission, and takes no reply in words.")]
    TakesNoReply,
    #[error("This project will still start in auto mode, as that could not be taken back: {0}")]
    StillRemembered(#[source] std::io::Error),
    #[error("This session is open. Leave it first, with /new.")]
    SessionIsOpen,
    #[error("A background task is running in this session. Stop it first: see /tasks.")]
    TaskIsRunning,
    #[error("This session is not saved yet. {0}")]
    NotSaved(#[source] LogError),
    #[error("This would leave the session. Start or open another through your editor.")]
    KeepsToSession,
    #[error("A command can have only one id.")]
    TrackedTwice,
    /// It holds the frontend's own account of the input that it could not read.
    #[error("{0}")]
    Malformed(String),
    #[error(transparent)]
    TooLarge(#[from] MessageTooLarge),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Provider(#[from] ProviderError),
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error(transparent)]
    Command(#[from] CommandError),
}

impl DispatchError {
    pub(super) fn kind(&self) -> FailureKind {
        match self {
            Self::BypassIsForbidden(_)
            | Self::EmptyMessage
            | Self::LastTurnDidNotFail
            | Self::NotAFailedTurn(_)
            | Self::NoRuleForCall
            | Self::NoRuleForTool
            | Self::AutoIsNotOffered
            | Self::TakesNoReply
            | Self::SessionIsOpen
            | Self::KeepsToSession
            | Self::Model(_) => FailureKind::Invalid,
            Self::AlreadySent | Self::NoTurn | Self::NoSuchQuestion(_) => FailureKind::NotFound,
            Self::QueueFull(_) | Self::TaskIsRunning => FailureKind::Busy,
            Self::StillRemembered(_) | Self::NotSaved(_) => FailureKind::Storage,
            Self::Malformed(_) | Self::TrackedTwice => FailureKind::Malformed,
            Self::TooLarge(_) => FailureKind::TooLarge,
            Self::Provider(error) if error.is_about_key => FailureKind::NoKey,
            Self::Provider(_) => FailureKind::Provider,
            Self::Open(error) => error.kind(),
            Self::Command(error) => error.kind(),
        }
    }
}

//! All that a command can reach.

use std::sync::Arc;

use futures_util::FutureExt;
use praisonai_state::event::{Level, Switch};
use praisonai_state::report::ListedRule;
use praisonai_state::{Attachment, Command, Image, SessionId, UIStateModel};
use praisonai_workspace::{MentionWarning, blocking};

use super::{CommandOutcome, CommandResult, Message};
use crate::effects::Effects;
use crate::journal::Recorder;
use crate::settings::Settings;

/// A command can read the session and record events. To start, stop or switch anything, it returns a
/// [`CommandOutcome`].
#[derive(Clone)]
pub(crate) struct CommandContext {
    /// Records under this command's name.
    pub(crate) recorder: Recorder,
    pub(crate) settings: Arc<Settings>,
    pub(crate) effects: Arc<Effects>,
    /// The rules as this launch last listed them.
    pub(crate) shown_rules: Vec<ListedRule>,
}

impl CommandContext {
    /// The session as it is now.
    pub(super) fn ui(&self) -> UIStateModel {
        self.recorder.journal.ui()
    }

    pub(super) fn session_id(&self) -> &SessionId {
        &self.recorder.journal.session_id
    }

    /// Does work that may block, off the engine's thread. The log is first brought up to date, so the
    /// work can read this session from it. It must record nothing, as that would race with the runs.
    pub(crate) fn compute(
        &self,
        work: impl FnOnce(&Self) -> CommandResult + Send + 'static,
    ) -> CommandOutcome {
        let context = self.clone();
        let later = async move {
            // If the log is behind, the supervisor has told the user already.
            context.recorder.journal.commit().await.ok();
            let (result, context) = blocking(move || (work(&context), context)).await;
            // The work may have read the user's files, and skipped some.
            for problem in context.effects.extensions.take_problems() {
                context.recorder.notify(Level::Warning, problem);
            }
            result
        };
        CommandOutcome::Later(later.boxed())
    }

    /// The same, once the MCP servers have started and said what they offer.
    pub(super) fn compute_after_servers(
        &self,
        work: impl FnOnce(&Self) -> CommandResult + Send + 'static,
    ) -> CommandOutcome {
        let context = self.clone();
        let later = async move {
            context.effects.extensions.mcp.settle().await;
            Ok(context.compute(work))
        };
        CommandOutcome::AfterServers(later.boxed())
    }

    /// Sends a message, with the files that the user mentions in `typed` attached.
    pub(crate) fn submit(&self, mut message: Message, typed: &str) -> CommandOutcome {
        if !typed.contains('@') {
            return CommandOutcome::Submit(message);
        }
        let context = self.clone();
        let typed = typed.to_owned();
        let later = async move {
            let workspace = context.effects.workspace.clone();
            let mentioned = blocking(move || workspace.mentioned(&typed, |_| true)).await;
            for warning in mentioned.warnings {
                match context.resource_named_by(&warning).await {
                    Some(Ok(attachments)) => message.input.attachments.extend(attachments),
                    Some(Err(text)) => context.recorder.notify(Level::Warning, text),
                    None => context.recorder.notify(Level::Warning, warning.to_string()),
                }
            }
            message.input.attachments.extend(mentioned.attachments);
            Ok(CommandOutcome::Submit(message))
        };
        CommandOutcome::Later(later.boxed())
    }

    /// A mention that is no file may be `@SERVER:URI`. An error is for the user.
    async fn resource_named_by(
        &self,
        warning: &MentionWarning,
    ) -> Option<Result<Vec<Attachment>, String>> {
        let servers = &self.effects.extensions.mcp;
        let MentionWarning::NotFound { path: name } = warning else { return None };
        let (server, uri) = name.split_once(':').filter(|(server, _)| servers.has(server))?;
        let content = match servers.resource(server, uri).await {
            Ok(content) => content,
            Err(error) => return Some(Err(format!("⚠ Not attached: {name}: {error}"))),
        };
        let mut attachments =
            vec![Attachment::Text { name: name.clone(), content: content.text.into() }];
        for Image { media_type, data, .. } in content.images {
            attachments.push(Attachment::Image { name: name.clone(), media_type, data });
        }
        Some(Ok(attachments))
    }

    /// Turns a switch on if it is off, and off if it is on. `describe` gets `enabled` or `disabled`.
    pub(super) fn toggle(&self, switch: Switch, describe: fn(&str) -> String) -> CommandOutcome {
        let on = !self.ui().switches.contains(&switch);
        let confirmation = Some(describe(if on { "enabled" } else { "disabled" }));
        CommandOutcome::Send { command: Command::Switch { switch, on }, confirmation }
    }
}

//! Carries out one command, with the session's lock held.

use praisonai_log::Writer;
use praisonai_state::event::{AttachmentAdded, Level, QuestionAnswered, RunKind, RunQueued};
use praisonai_state::ui::RunState;
use praisonai_state::{Attachment, Command, EventKind, Input, RunId};
use praisonai_workspace::blocking;

use super::Supervisor;
use crate::commands;
use crate::journal::Author;

const DEFAULT_AGENT: &str = "Assistant";
const MAX_QUEUED: usize = 100;

impl Supervisor {
    pub(crate) async fn dispatch(&mut self, command: Command) {
        if let Err(message) = self.carry_out(command).await {
            self.journal.complain(message);
        }
    }

    async fn carry_out(&mut self, command: Command) -> Result<(), String> {
        let record = |kind| self.journal.record(None, kind);
        match command {
            Command::Input { text } if text.trim().is_empty() => {}
            Command::Input { text } => match commands::split(&text) {
                Some((name, arguments)) => {
                    Input::check_size(text.len()).map_err(|error| error.to_string())?;
                    record(EventKind::CommandExecuted { input: text.trim().to_owned() });
                    commands::run(self, text.trim(), name, arguments).await?;
                }
                None => self.say(text, None).await?,
            },
            Command::Submit { content, agent } => self.say(content, agent).await?,
            Command::Assign { input } => self.submit(*input, None).await?,
            Command::Attach { attachment } => {
                record(EventKind::AttachmentAdded(AttachmentAdded { attachment, for_run: None }))
            }
            Command::Cancel { run_id } => self.cancel(run_id).await,
            Command::Retry { run_id } => self.retry(run_id).await?,
            Command::Answer { call_id, answer } => {
                self.answer(QuestionAnswered { call_id, answer })?;
            }
            Command::SetPlan { on } => record(EventKind::PlanChanged { on }),
            Command::Switch { switch, on } => self.set_switch(switch, on),
            Command::SetModel { model } => self.set_model(&model)?,
            Command::Navigate { screen } => record(EventKind::ScreenChanged { screen }),
            Command::Focus { widget } => record(EventKind::FocusChanged { widget }),
            Command::Unqueue { run_id }
                if self.journal.read(|state| state.ui.queue.iter().any(|run| run.id == run_id)) =>
            {
                self.cancel(Some(run_id)).await;
            }
            Command::Unqueue { .. } => return Err("That message has already been sent.".to_owned()),
            Command::DeleteSession { session_id } if session_id == self.journal.session_id => {
                return Err("This session is open. Leave it first, with /new.".to_owned());
            }
            Command::DeleteSession { session_id } => {
                let effects = self.effects.clone();
                let report = format!("Deleted session: {session_id}");
                blocking(move || effects.delete(&session_id)).await?;
                self.journal.notify(Level::Output, report);
            }
            Command::Malformed { error } => return Err(error),
            Command::Shutdown => self.shut_down(),
        }
        Ok(())
    }

    /// Submits what the user typed, with the files that it mentions.
    async fn say(&mut self, text: String, agent: Option<String>) -> Result<(), String> {
        let input = Input { attachments: self.mentioned(&text).await, ..Input::new(text) };
        self.submit(input, agent).await
    }

    pub(crate) async fn mentioned(&self, text: &str) -> Vec<Attachment> {
        if !text.contains('@') {
            return Vec::new();
        }
        let (workspace, text) = (self.effects.workspace.clone(), text.to_owned());
        let mentioned = blocking(move || workspace.mentioned(&text, |_| true)).await;
        for warning in mentioned.warnings {
            self.journal.notify(Level::Warning, warning.to_string());
        }
        mentioned.attachments
    }

    pub(crate) async fn submit(
        &mut self,
        input: Input,
        agent: Option<String>,
    ) -> Result<(), String> {
        self.submit_as(input, agent, RunQueued::default()).await
    }

    pub(crate) async fn submit_as(
        &mut self,
        input: Input,
        agent: Option<String>,
        how: RunQueued,
    ) -> Result<(), String> {
        let (model, queued) =
            self.journal.read(|state| (state.ui.model.clone(), state.ui.queue.len()));
        if input.text.trim().is_empty() {
            return Err("The message is empty.".to_owned());
        }
        Input::check_size(input.text.len()).map_err(|error| error.to_string())?;
        if queued >= MAX_QUEUED {
            return Err(format!(
                "The queue is full ({MAX_QUEUED} messages). Wait, or use /queue clear."
            ));
        }
        self.settings.allow(&model)?;
        self.effects.provider.check(&model).map_err(|error| error.message)?;

        let journal = self.journal.clone();
        let _hold = journal.hold();
        let mut input = input;
        input.attachments.extend(journal.read(|state| state.ui.attachments.clone()));
        let agent = agent.unwrap_or_else(|| DEFAULT_AGENT.to_owned());
        let author = Author { run: self.effects.ids.run(), agent };
        journal.record(Some(&author), EventKind::MessageSubmitted(input));
        self.queue_turn(author, how).await;
        Ok(())
    }

    /// A turn that has to wait is shown in the queue only once it is safe there.
    async fn queue_turn(&mut self, author: Author, how: RunQueued) {
        let journal = self.journal.clone();
        let _hold = journal.hold();
        journal.record(Some(&author), EventKind::RunQueued(how));
        journal.scribe().tell(Writer::enable_saving);
        if self.is_busy() {
            let saved = journal.commit().await;
            self.check_saved(saved);
        }
    }

    pub(super) fn enqueue(&self, agent: String, queued: RunQueued) -> Author {
        let author = Author { run: self.effects.ids.run(), agent };
        self.journal.record(Some(&author), EventKind::RunQueued(queued));
        author
    }

    /// Naming a run that is not known does nothing, as a script may retry one that never was.
    async fn retry(&mut self, wanted: Option<RunId>) -> Result<(), String> {
        let ui = self.journal.read(|state| state.ui.clone());
        let run = match &wanted {
            Some(id) => ui.run(id),
            None => Some(
                ui.runs()
                    .find(|run| run.kind == RunKind::Turn)
                    .ok_or("There is no failed turn to retry.")?,
            ),
        };
        match run {
            Some(run)
                if matches!(run.state, RunState::Failed | RunState::Cancelled)
                    && run.started_at.is_some()
                    && run.kind == RunKind::Turn =>
            {
                self.queue_turn(
                    Author { run: self.effects.ids.run(), agent: run.agent.clone() },
                    RunQueued { retry_of: Some(run.id.clone()), ..RunQueued::default() },
                )
                .await;
                Ok(())
            }
            Some(_) if wanted.is_none() => {
                Err("The last turn did not fail, so there is nothing to retry.".to_owned())
            }
            Some(run) => {
                Err(format!("Run {} is not a failed turn, so there is nothing to retry.", run.id))
            }
            None => Ok(()),
        }
    }

    pub(crate) fn set_model(&self, model: &str) -> Result<(), String> {
        if model.is_empty() || model.contains(char::is_whitespace) {
            return Err(format!("`{model}` is not a model's name: a name is one word."));
        }
        self.settings.allow(model)?;
        self.journal.record(None, EventKind::ModelChanged { model: model.to_owned() });
        self.journal
            .record(None, EventKind::StatusUpdated { status: format!("Model set to {model}") });
        Ok(())
    }
}

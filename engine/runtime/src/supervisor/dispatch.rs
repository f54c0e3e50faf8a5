//! Carries out one command, and whatever follows from it.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use praisonai_log::LogError;
use praisonai_state::event::{AttachmentAdded, Level, QuestionAnswered, Switch};
use praisonai_state::{Command, EventKind, Failure, Input, SessionId, Update};

use super::Supervisor;
use super::error::DispatchError;
use super::inbox::{Underway, is_exit};
use super::lock::Lock;
use crate::commands::{self, CommandContext, CommandLine, CommandOutcome, CommandResult, Message};
use crate::journal::Recorder;

/// A command's work that has yet to give its outcome.
pub(super) struct Pending {
    work: BoxFuture<'static, CommandResult>,
    /// Records under the command's name.
    pub(super) recorder: Recorder,
    /// The command's id, if it is tracked.
    pub(super) id: Option<u64>,
    /// Whether it only waits for MCP servers, and so can be given up.
    pub(super) waits_for_servers: bool,
}

impl Pending {
    /// Waits for the work in `slot`, and empties that. With no work there, it waits for ever.
    pub(super) async fn finish(slot: &mut Option<Self>) -> (Recorder, Option<u64>, CommandResult) {
        let Some(pending) = slot else { return std::future::pending().await };
        let result = pending.work.as_mut().await;
        let finished = (pending.recorder.clone(), pending.id, result);
        *slot = None;
        finished
    }
}

impl Supervisor {
    /// Takes in a command that has just arrived. A cancel acts at once if it can.
    pub(super) fn accept(&mut self, command: Command) {
        if !self.carry_out_at_once(command.untracked()) {
            self.inbox.push_back(command);
        } else if let Command::Tracked { id, .. } = command {
            (self.launch.listener)(Update::Replied { id, outcome: Ok(Vec::new()) });
        }
    }

    /// Carries out a command that needs neither the session's lock nor its place, and says whether it did.
    fn carry_out_at_once(&mut self, command: &Command) -> bool {
        match command {
            Command::Input { .. } if self.settings.keeps_to_session => return false,
            command if self.lock != Lock::Held && is_exit(command) => self.shut_down(),
            Command::Cancel { .. } if self.lock == Lock::Awaited => {
                self.alert(Level::Error, "Stopped waiting. Nothing was sent.");
                self.discard_inbox(&Failure::cancelled());
            }
            Command::Cancel { run_id } => return self.interrupt(run_id.as_ref()),
            Command::Mark => {
                return self.lock != Lock::Held && self.inbox.is_empty() && self.pending.is_none();
            }
            _ => return false,
        }
        true
    }

    pub(super) fn next_command(&mut self) -> Option<Command> {
        // The cancel keeps its place, and whatever holds up the message that it is for gives way.
        if !self.is_busy() && self.inbox.has_cancelled_message() {
            self.stop_waiting_for_servers();
        }
        let waits_for_servers = self.pending.as_ref().map(|pending| pending.waits_for_servers);
        self.inbox.take_next(Underway {
            local_work: waits_for_servers == Some(false),
            server_wait: waits_for_servers == Some(true),
            job: self.has_job(),
            message_job: self.live.iter().any(|run| run.may_send_message),
            run: !self.live.is_empty(),
        })
    }

    pub(super) async fn dispatch(&mut self, command: Command) {
        let (id, command, attachments) = match command {
            Command::Tracked { id, command, attachments } => (Some(id), *command, attachments),
            command => (None, command, Vec::new()),
        };
        self.replies.begin(id, attachments);
        let mut recorder = self.recorder();
        if let Command::Input { text } = &command
            && let Some(line) = CommandLine::parse(text)
            && Input::check_size(text.len()).is_ok()
        {
            recorder = recorder.begin_command(line.typed);
            let result = commands::run(&self.context(&recorder), &line, self.is_busy());
            return self.conclude(recorder, result).await;
        }
        if let Err(error) = self.carry_out(&recorder, command).await {
            self.refuse(&recorder, &error);
        }
    }

    /// Records why the command that is being served has failed.
    pub(super) fn refuse(&mut self, recorder: &Recorder, error: &DispatchError) {
        recorder.error(error);
        self.replies.fail(self.replies.serving(), Failure::new(error.kind(), error));
    }

    /// Does what a command has left to do, or reports why it failed.
    pub(super) async fn conclude(&mut self, recorder: Recorder, result: CommandResult) {
        let followed = match result {
            Ok(outcome) => self.follow(&recorder, outcome).await,
            Err(error) => Err(error.into()),
        };
        if let Err(error) = followed {
            self.refuse(&recorder, &error);
        }
    }

    fn context(&self, recorder: &Recorder) -> CommandContext {
        CommandContext {
            shown_rules: self.shown_rules.clone(),
            recorder: recorder.clone(),
            settings: self.settings.clone(),
            effects: self.effects.clone(),
        }
    }

    /// Carries out any command but a slash command.
    async fn carry_out(
        &mut self,
        recorder: &Recorder,
        command: Command,
    ) -> Result<(), DispatchError> {
        match command {
            Command::Input { text } if text.trim().is_empty() => {}
            Command::Input { text } => self.say(recorder, Input::new(text).into()).await?,
            Command::Submit { content, agent } => {
                self.say(recorder, Message { agent, ..Input::new(content).into() }).await?;
            }
            Command::Message { content, attachments } => {
                self.say(recorder, Input { attachments, ..Input::new(content) }.into()).await?;
            }
            Command::Assign { input } => self.submit(recorder, Message::from(*input)).await?,
            Command::Attach { attachment } => {
                let added = AttachmentAdded { attachment, for_run: None };
                recorder.record(EventKind::AttachmentAdded(added));
            }
            Command::Cancel { run_id } => self.cancel(run_id.as_ref()).await,
            Command::Retry { run_id } => self.retry(recorder, run_id).await?,
            Command::Answer { call_id, answer } => {
                self.answer(QuestionAnswered { call_id, answer }).await?;
            }
            Command::SetMode { mode } => self.set_mode(recorder, mode).await?,
            Command::NextMode => self.next_mode(recorder),
            Command::SetPlan { on } => recorder.record(EventKind::PlanChanged { on }),
            Command::Switch { switch, on } => self.set_switch(recorder, switch, on),
            Command::SetModel { model } => self.set_model(recorder, model)?,
            Command::SetEffort { effort } => recorder.record(EventKind::EffortChanged { effort }),
            Command::Navigate { screen } => recorder.record(EventKind::ScreenChanged { screen }),
            Command::Focus { widget } => recorder.record(EventKind::FocusChanged { widget }),
            Command::Unqueue { run_id } => self.unqueue(recorder, &run_id)?,
            Command::DeleteSession { session_id } => self.delete(recorder, session_id).await?,
            Command::Malformed { error } => return Err(DispatchError::Malformed(error)),
            Command::Shutdown => self.shut_down(),
            Command::Tracked { .. } => return Err(DispatchError::TrackedTwice),
            Command::Mark => {}
        }
        Ok(())
    }

    /// It is boxed because an outcome can be another command.
    fn follow<'a>(
        &'a mut self,
        recorder: &'a Recorder,
        outcome: CommandOutcome,
    ) -> BoxFuture<'a, Result<(), DispatchError>> {
        let id = self.replies.serving();
        let pending = move |work, waits_for_servers| {
            Some(Pending { work, recorder: recorder.clone(), id, waits_for_servers })
        };
        async move {
            match outcome {
                CommandOutcome::Open { .. }
                | CommandOutcome::BeforeLeaving(_)
                | CommandOutcome::Send { command: Command::Shutdown, .. }
                    if self.settings.keeps_to_session =>
                {
                    return Err(DispatchError::KeepsToSession);
                }
                CommandOutcome::Done => {}
                CommandOutcome::Show(notice) => recorder.record(EventKind::NoticeShown(notice)),
                CommandOutcome::Later(work) => self.pending = pending(work, false),
                CommandOutcome::AfterServers(work) => self.pending = pending(work, true),
                CommandOutcome::Job(work) => self.start_job(recorder, work, false),
                CommandOutcome::MessageJob(work) => self.start_job(recorder, work, true),
                CommandOutcome::SideQuestion { question, work } => {
                    self.start_side_question(recorder, question, work);
                }
                CommandOutcome::Submit(message) => self.submit(recorder, message).await?,
                CommandOutcome::Send { command, confirmation } => {
                    self.carry_out(recorder, command).await?;
                    if let Some(text) = confirmation {
                        recorder.notify(Level::Output, text);
                    }
                }
                CommandOutcome::ShowMode => self.show_mode(recorder).await,
                CommandOutcome::RuleSaved(rule) => self.rule_saved(recorder, rule),
                CommandOutcome::RulesListed(rules) => self.show_rules(recorder, rules),
                CommandOutcome::RuleRemoved(rule) => self.rule_removed(recorder, rule),
                CommandOutcome::Clear => {
                    self.end_session("clear").await;
                    recorder.record(EventKind::ConversationCleared {});
                }
                CommandOutcome::BeforeLeaving(outcome) => {
                    self.let_go_of_processes().await?;
                    self.follow(recorder, *outcome).await?;
                }
                CommandOutcome::Open { session, greeting } => {
                    self.switch_session(session).await?;
                    if let Some(text) = greeting {
                        self.alert(Level::Output, text);
                    }
                }
            }
            Ok(())
        }
        .boxed()
    }

    /// Submits what the user typed, with the files that it mentions.
    async fn say(&mut self, recorder: &Recorder, message: Message) -> Result<(), DispatchError> {
        Input::check_size(message.input.text.len())?;
        let text = message.input.text.clone();
        let outcome = self.context(recorder).submit(message, &text);
        self.follow(recorder, outcome).await
    }

    async fn delete(&mut self, recorder: &Recorder, id: SessionId) -> Result<(), DispatchError> {
        if id == self.journal.session_id {
            return Err(DispatchError::SessionIsOpen);
        }
        let outcome = self.context(recorder).compute(move |context| {
            if !context.effects.store.contains(&id) {
                return Err(LogError::NotFound(id.to_string()).into());
            }
            context.effects.delete(&id)?;
            Ok(CommandOutcome::print(format!("Deleted session: {id}")))
        });
        self.follow(recorder, outcome).await
    }

    pub(super) fn set_switch(&mut self, recorder: &Recorder, switch: Switch, on: bool) {
        if on {
            self.switches.insert(switch);
        } else {
            self.switches.remove(&switch);
        }
        recorder.record(EventKind::Switched { switch, on });
    }

    fn set_model(&self, recorder: &Recorder, model: String) -> Result<(), DispatchError> {
        self.settings.check_model(&model)?;
        let status = format!("Model set to {model}");
        recorder.record(EventKind::ModelChanged { model });
        recorder.record(EventKind::StatusUpdated { status });
        Ok(())
    }
}

//! Puts the user's messages into the queue, and takes them out again.

use praisonai_log::Writer;
use praisonai_state::event::{AttachmentAdded, RunKind, RunQueued};
use praisonai_state::ui::RunState;
use praisonai_state::{EventKind, Input, RunId};

use super::Supervisor;
use super::error::DispatchError;
use crate::commands::Message;
use crate::journal::Recorder;

const DEFAULT_AGENT: &str = "Assistant";
const MAX_QUEUED: usize = 100;

impl Supervisor {
    /// Queues a turn for a message, which takes along all that is waiting to be attached.
    pub(super) async fn submit(
        &mut self,
        recorder: &Recorder,
        message: Message,
    ) -> Result<(), DispatchError> {
        let Message { mut input, agent, steers } = message;
        let ui = self.journal.ui();
        if input.text.trim().is_empty() {
            return Err(DispatchError::EmptyMessage);
        }
        Input::check_size(input.text.len())?;
        if ui.queue.len() >= MAX_QUEUED {
            return Err(DispatchError::QueueFull(MAX_QUEUED));
        }
        self.settings.check_model(&ui.model)?;
        self.effects.provider.check(&ui.model)?;
        self.connect();

        input.attachments.extend(ui.attachments);
        input.attachments.extend(self.replies.take_attachments());
        let agent = agent.as_deref().unwrap_or(DEFAULT_AGENT);
        let queued = RunQueued { steers, ..RunQueued::default() };
        self.queue_turn(recorder, agent, Some(input), queued).await;
        Ok(())
    }

    /// A turn that has to wait is shown in the queue only once it is safe there.
    async fn queue_turn(
        &mut self,
        recorder: &Recorder,
        agent: &str,
        message: Option<Input>,
        queued: RunQueued,
    ) {
        let _hold = self.journal.hold();
        let run = self.effects.ids.run();
        self.replies.await_run(&run);
        let recorder = recorder.for_new_run(&run, agent);
        if let Some(input) = message {
            recorder.record(EventKind::MessageSubmitted(input));
        }
        recorder.record(EventKind::RunQueued(queued));
        self.journal.worker().tell(Writer::enable_saving);
        let effects = self.effects.clone();
        self.journal.worker().tell(move |_| effects.register_project());
        if self.is_busy() {
            self.commit().await;
        }
    }

    pub(super) async fn retry(
        &mut self,
        recorder: &Recorder,
        named: Option<RunId>,
    ) -> Result<(), DispatchError> {
        let ui = self.journal.ui();
        let run = match &named {
            Some(id) => ui.run(id),
            None => {
                Some(ui.runs().find(|run| run.kind == RunKind::Turn).ok_or(DispatchError::NoTurn)?)
            }
        };
        let Some(run) = run else {
            named.iter().for_each(|run| self.replies.miss_run(run));
            return Ok(());
        };
        let is_failed_turn = run.kind == RunKind::Turn
            && run.started_at.is_some()
            && matches!(run.state, RunState::Failed | RunState::Cancelled);
        if !is_failed_turn {
            return Err(
                named.map_or(DispatchError::LastTurnDidNotFail, DispatchError::NotAFailedTurn)
            );
        }
        let queued = RunQueued { retry_of: Some(run.id.clone()), ..RunQueued::default() };
        self.queue_turn(recorder, &run.agent, None, queued).await;
        Ok(())
    }

    /// The user takes a message back to edit it, so what they had attached waits for the next one.
    pub(super) fn unqueue(&self, recorder: &Recorder, id: &RunId) -> Result<(), DispatchError> {
        let ui = self.journal.ui();
        let run = ui.queue.iter().find(|run| run.id == *id).ok_or(DispatchError::AlreadySent)?;
        recorder.for_run(run).record(EventKind::RunCancelled {});
        for attachment in run.added_attachments.iter().cloned() {
            recorder
                .record(EventKind::AttachmentAdded(AttachmentAdded { attachment, for_run: None }));
        }
        Ok(())
    }
}

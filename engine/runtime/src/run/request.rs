//! One step's request to the model: its retries, and the streaming of its reply into the log.

use futures_util::StreamExt;
use praisonai_providers::{Delta, ErrorKind, ProviderError, Request};
use praisonai_state::event::{Fact, Level, RequestSent, Retry};
use praisonai_state::words::thousands;
use praisonai_state::{Conversation, EventKind, Finish, Reply};

use super::briefing::ToolSpecs;
use super::{Agent, RunError};
use crate::journal::ChunkRecorder;

/// How often one step's overflow is answered with a compaction, each harder than the last.
const MAX_COMPACTIONS: u32 = 3;
/// A server that reports fewer tokens than any real prompt has does not count them at all.
const SMALLEST_REAL_COUNT: u64 = 256;

/// What one step has already tried in order to get a reply.
#[derive(Default)]
struct Remedies {
    retries: u32,
    compactions: u32,
    dropped_reasoning: bool,
}

impl Agent {
    pub(super) async fn ask_model(
        &self,
        step: u32,
        tools: &ToolSpecs,
        user_facts: &[Fact],
    ) -> Result<Reply, RunError> {
        self.check_cost()?;
        self.brief_model(tools, user_facts);
        self.make_room().await?;
        let mut remedies = Remedies::default();
        let mut attempt = 1;
        loop {
            // A compaction drops notes, and the mode can change while a retry waits.
            self.brief_model(tools, user_facts);
            match self.unless_cancelled(self.attempt(step, attempt)).await? {
                Ok(reply) => return Ok(self.accept(reply, step)),
                Err(error) => self.prepare_next_attempt(error, &mut remedies).await?,
            }
            attempt += 1;
        }
    }

    /// Does what may let the next attempt succeed, or fails if nothing can.
    async fn prepare_next_attempt(
        &self,
        error: ProviderError,
        remedies: &mut Remedies,
    ) -> Result<(), RunError> {
        let has_shown_text = self.state(|state| {
            state.ui.run(&self.run).is_some_and(|run| !run.draft.is_empty() && !run.quiet)
        });
        if has_shown_text && !self.settings.can_retract {
            return Err(RunError::BrokeOff(error));
        }
        match error.kind {
            ErrorKind::Overflow(window) => {
                remedies.compactions += 1;
                let has_shrunk = remedies.compactions <= MAX_COMPACTIONS
                    && self.shrink_after_overflow(window, remedies.compactions).await?;
                if has_shrunk { Ok(()) } else { Err(RunError::DoesNotFit(error)) }
            }
            ErrorKind::StaleReasoning if !remedies.dropped_reasoning => {
                remedies.dropped_reasoning = true;
                self.recorder.record(EventKind::ReasoningDropped {});
                Ok(())
            }
            ErrorKind::Rejected | ErrorKind::StaleReasoning => Err(RunError::Provider(error)),
            _ => {
                remedies.retries += 1;
                self.wait_for_retry(error, remedies.retries).await
            }
        }
    }

    async fn wait_for_retry(&self, error: ProviderError, number: u32) -> Result<(), RunError> {
        let limit = self.settings.retries;
        let now = self.effects.clock.now();
        // The jitter comes from the log and the clock, so that a simulation repeats exactly.
        let salt = self.state(|state| state.ui.seq) + now.0;
        let wait = match error.wait_before(number, salt) {
            Some(wait) if number <= limit => wait,
            _ => return Err(RunError::Provider(error)),
        };
        let reason = error.message.lines().next().unwrap_or_default().to_owned();
        let retry = Retry { number, limit, at: now.after(wait), reason };
        self.recorder.record(EventKind::RetryScheduled(retry));
        self.unless_cancelled(tokio::time::sleep(wait)).await
    }

    /// The limit is for a turn with all its children, and is checked before each request.
    fn check_cost(&self) -> Result<(), RunError> {
        let Some(limit) = self.settings.max_cost else { return Ok(()) };
        let spend = self.state(|state| state.ui.spend);
        if spend.unpriced > self.spent_before.unpriced {
            return Err(RunError::UnknownPrice);
        }
        let spent = spend.cost - self.spent_before.cost;
        if spent >= limit { Err(RunError::CostLimit { spent, limit }) } else { Ok(()) }
    }

    async fn attempt(&self, step: u32, attempt: u32) -> Result<Reply, ProviderError> {
        let request = self.build_request();
        self.recorder.record(EventKind::RequestSent(RequestSent {
            model: request.model.clone(),
            step,
            attempt,
            history: 0..self.conversation(Conversation::entry_count),
            parameters: request.parameters.clone(),
        }));
        // The user's message is saved while the request travels. A failure is reported by the
        // next commit that is awaited.
        drop(self.recorder.journal.commit());
        self.prepare_baseline();

        let sent_at = self.effects.clock.now();
        let mut has_begun = false;
        let mut first_token = None;
        let mut deltas = self.effects.provider.stream(request);
        let mut chunks = ChunkRecorder::new(&self.recorder, attempt);
        let patience = self.settings.stall_timeout;
        loop {
            let Ok(delta) = tokio::time::timeout(patience, deltas.next()).await else {
                let message =
                    format!("The model made no progress for {} s.", patience.as_secs_f64());
                return Err(ProviderError::new(ErrorKind::Stalled, message));
            };
            let Some(delta) = delta else { break };
            let delta = delta?;
            if delta == Delta::Progress && !has_begun {
                first_token = Some(self.effects.clock.now().since(sent_at).as_millis() as u64);
            }
            has_begun |= matches!(delta, Delta::Text(_) | Delta::Reasoning(_) | Delta::Progress);
            match delta {
                Delta::Text(text) => chunks.answer(&text),
                Delta::Reasoning(text) => chunks.reasoning(&text),
                Delta::Note(text) => self.recorder.notify(Level::Warning, text),
                Delta::Encoded(encoding) => {
                    self.recorder.record(EventKind::RequestEncoded { encoding });
                }
                Delta::Progress => {}
                // After tool results, the same request would get the same reply, so that takes a note.
                Delta::Done(reply) if step == 1 && is_blank(&reply) => break,
                Delta::Done(reply) => return Ok(Reply { first_token, ..reply }),
            }
        }
        Err(ProviderError::new(ErrorKind::Transient, "The model sent an empty reply."))
    }

    fn build_request(&self) -> Request {
        let mut parameters = self.settings.parameters.clone();
        parameters.max_tokens = self.profile.max_tokens.or(parameters.max_tokens);
        let session_id = self.recorder.journal.session_id.clone();
        let model = self.model();
        self.conversation(|conversation| Request::of(conversation, session_id, model, parameters))
    }

    fn accept(&self, mut reply: Reply, step: u32) -> Reply {
        if step == 1 {
            self.warn_if_prompt_was_cut(reply.usage.input);
        }
        self.state(|state| state.name_calls(&mut reply));
        self.recorder.record(EventKind::ReplyReceived(reply.clone()));
        reply
    }

    fn warn_if_prompt_was_cut(&self, counted: u64) {
        let estimate = self.conversation(|conversation| conversation.breakdown().total());
        if counted >= SMALLEST_REAL_COUNT && counted.saturating_mul(3) < estimate {
            let text = format!(
                "The server counted {} tokens of a prompt of about {}. It may have cut the prompt: raise its window.",
                thousands(counted),
                thousands(estimate)
            );
            self.recorder.notify(Level::Warning, text);
        }
    }
}

fn is_blank(reply: &Reply) -> bool {
    matches!(reply.finish, Finish::Complete | Finish::Silent)
        && reply.calls().next().is_none()
        && reply.text().trim().is_empty()
}

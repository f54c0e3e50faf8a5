//! One step's request to the model: its retries, and the streaming of its reply into the log.

use std::sync::Arc;

use futures_util::StreamExt;
use praisonai_providers::{Changes, Delta, ErrorKind, ProviderError, Request};
use praisonai_state::event::{Fact, Level, RequestSent, Retry};
use praisonai_state::words::thousands;
use praisonai_state::{Conversation, EventKind, Finish, Reply, ToolSpec};
use serde_json::Value;
use tokio::time::Instant;

use super::specs::{Room, ToolSpecs};
use super::{Agent, RunError};
use crate::journal::ChunkRecorder;

/// How often one step's overflow is answered with a compaction, each harder than the last.
const MAX_COMPACTIONS: u32 = 3;
/// A server that reports fewer tokens than any real prompt has does not count them at all.
const SMALLEST_REAL_COUNT: u64 = 256;
/// For how many times `stall_timeout` a stream may show that it is alive, and bring nothing.
const PATIENCE_WITH_PINGS: u32 = 4;

/// What one step has already tried in order to get a reply.
#[derive(Default)]
struct Remedies {
    retries: u32,
    compactions: u32,
    dropped_reasoning: bool,
    changes: Changes,
    /// The model that the request was changed for, and how. It is logged only once it has worked.
    on_trial: Option<(String, Value)>,
}

impl Agent {
    pub(super) async fn ask_model(
        &self,
        step: u32,
        tools: &ToolSpecs,
        user_facts: &[Fact],
    ) -> Result<Reply, RunError> {
        self.check_cost()?;
        let mut remedies = Remedies::default();
        self.brief_model(&self.choose_tools(tools, &remedies).await?, user_facts);
        self.make_room().await?;
        let mut attempt = 1;
        loop {
            // A compaction drops notes, and the mode can change while a retry waits.
            self.brief_model(&self.choose_tools(tools, &remedies).await?, user_facts);
            let request = self.build_request(&remedies);
            let model = request.model.clone();
            match self.unless_cancelled(self.attempt(request, step, attempt, &mut remedies)).await?
            {
                Ok(reply) => return Ok(self.accept(reply, step, remedies)),
                Err(error) => self.recover_from(error, model, &mut remedies).await?,
            }
            attempt += 1;
        }
    }

    /// The one path of recovery: it changes the request, compacts or waits, and fails if none can help.
    async fn recover_from(
        &self,
        error: ProviderError,
        model: String,
        remedies: &mut Remedies,
    ) -> Result<(), RunError> {
        let has_shown_text = self.state(|state| {
            let run = state.ui.run(&self.run);
            run.is_some_and(|run| !run.quiet && !run.draft.to_string().trim().is_empty())
        });
        if has_shown_text && !self.settings.can_retract {
            return Err(RunError::BrokeOff(error));
        }
        if let Some(quirks) = remedies.changes.next(&error) {
            remedies.on_trial = Some((model, quirks));
            self.recorder.record(EventKind::RequestChanged { reason: first_line(&error) });
            return Ok(());
        }
        match error.kind {
            ErrorKind::Overflow(window) => {
                remedies.compactions += 1;
                let has_shrunk = remedies.compactions <= MAX_COMPACTIONS
                    && self.shrink_after_overflow(window, remedies.compactions).await?;
                if has_shrunk { Ok(()) } else { Err(RunError::DoesNotFit(error)) }
            }
            ErrorKind::StaleReasoning
                if !remedies.dropped_reasoning && self.has_steps_of(&model) =>
            {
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

    /// Only its own steps carry reasoning back to a model.
    fn has_steps_of(&self, model: &str) -> bool {
        self.conversation(|conversation| conversation.steps().any(|step| step.model == model))
    }

    /// What the session has learnt about a model, or what this step is trying.
    fn quirks(&self, model: &str, remedies: &Remedies) -> Value {
        match &remedies.on_trial {
            Some((tried_on, quirks)) if tried_on == model => quirks.clone(),
            _ => self.state(|state| state.quirks.get(model).cloned()).unwrap_or_default(),
        }
    }

    async fn choose_tools(
        &self,
        tools: &ToolSpecs,
        remedies: &Remedies,
    ) -> Result<Arc<[ToolSpec]>, RunError> {
        let model = self.model();
        let room = Room {
            most_tools: self.effects.provider.most_tools(&model, &self.quirks(&model, remedies)),
            window: if tools.may_crowd() { Some(self.window(true).await?) } else { None },
        };
        let (specs, is_crowded) =
            self.conversation(|conversation| tools.within(room, conversation));
        if is_crowded {
            let count = self.tools.for_conversation(false).iter().count();
            self.warn_once(match self.tools.finder() {
                Some(_) => format!("{count} tools are too many for {model} at once, so it loads those that it needs."),
                None => format!("{model} is told of only {} of {count} tools, since find_tools is disabled.", specs.len()),
            });
        }
        Ok(specs)
    }

    fn warn_once(&self, text: String) {
        self.effects.extensions.warn_once(text);
        self.report_problems();
    }

    async fn wait_for_retry(&self, error: ProviderError, number: u32) -> Result<(), RunError> {
        let limit = match error.kind {
            ErrorKind::Overloaded => self.settings.overload_retries,
            ErrorKind::Stalled => self.settings.retries.min(1),
            _ => self.settings.retries,
        };
        let now = self.effects.clock.now();
        // The jitter comes from the log and the clock, so that a simulation repeats exactly.
        let salt = self.state(|state| state.ui.seq) + now.0;
        let wait = match error.wait_before(number, salt) {
            Some(wait) if number <= limit => wait,
            _ => return Err(RunError::Provider(error)),
        };
        let retry = Retry { number, limit, at: now.after(wait), reason: first_line(&error) };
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

    async fn attempt(
        &self,
        request: Request,
        step: u32,
        attempt: u32,
        remedies: &mut Remedies,
    ) -> Result<Reply, ProviderError> {
        let model = request.model.clone();
        self.recorder.record(EventKind::RequestSent(RequestSent {
            model: request.model.clone(),
            step,
            attempt,
            history: 0..self.conversation(Conversation::entry_count),
            parameters: request.parameters.clone(),
        }));
        // The message or the last step's results are saved while the request travels. A failure is
        // reported by the next commit that is awaited.
        drop(self.recorder.journal.commit());
        self.prepare_baseline();

        let sent_at = self.effects.clock.now();
        let mut has_begun = false;
        let mut first_token = None;
        let mut deltas = self.effects.provider.stream(request);
        let mut chunks = ChunkRecorder::new(&self.recorder, attempt);
        let patience = self.settings.stall_timeout;
        let mut progressed_at = Instant::now();
        loop {
            let longest = patience.saturating_mul(PATIENCE_WITH_PINGS);
            let wait = patience.min(longest.saturating_sub(progressed_at.elapsed()));
            let next = if wait.is_zero() {
                None
            } else {
                tokio::time::timeout(wait, deltas.next()).await.ok()
            };
            let Some(delta) = next else {
                let seconds = if wait < patience { longest } else { patience }.as_secs_f64();
                return Err(ProviderError::new(
                    ErrorKind::Stalled,
                    format!("The model made no progress for {seconds} s."),
                ));
            };
            let Some(delta) = delta else { break };
            let delta = delta?;
            if delta != Delta::Alive {
                progressed_at = Instant::now();
            }
            if delta == Delta::Progress && !has_begun {
                first_token = Some(self.effects.clock.now().since(sent_at).as_millis() as u64);
            }
            has_begun |= matches!(delta, Delta::Text(_) | Delta::Reasoning(_) | Delta::Progress);
            match delta {
                Delta::Text(text) => chunks.answer(&text),
                Delta::Reasoning(text) => chunks.reasoning(&text),
                Delta::Note(text) => self.warn_once(text),
                Delta::Learnt(quirks) => remedies.on_trial = Some((model.clone(), quirks)),
                Delta::Encoded(encoding) => {
                    self.recorder.record(EventKind::RequestEncoded { encoding });
                }
                Delta::Progress | Delta::Alive => {}
                // After tool results, the same request would get the same reply, so that takes a note.
                Delta::Done(reply) if step == 1 && is_blank(&reply) => break,
                Delta::Done(reply) => return Ok(Reply { first_token, ..reply }),
            }
        }
        Err(ProviderError::new(ErrorKind::Transient, "The model sent an empty reply."))
    }

    fn build_request(&self, remedies: &Remedies) -> Request {
        let mut parameters = self.settings.parameters.clone();
        parameters.max_tokens = self.profile.max_tokens.or(parameters.max_tokens);
        parameters.reasoning = self.state(|state| state.ui.effort).or(parameters.reasoning);
        let session_id = self.recorder.journal.session_id.clone();
        let model = self.model();
        let quirks = self.quirks(&model, remedies);
        Request {
            quirks,
            ..self.conversation(|conversation| {
                Request::of(conversation, session_id, model, parameters)
            })
        }
    }

    fn accept(&self, mut reply: Reply, step: u32, remedies: Remedies) -> Reply {
        if let Some((model, quirks)) = remedies.on_trial {
            self.recorder.record(EventKind::QuirksLearnt { model, quirks });
        }
        if step == 1 {
            self.warn_if_prompt_was_cut(reply.usage.input);
        }
        // What was written before a refusal must be neither run nor sent back.
        if reply.finish == Finish::Filtered {
            reply.parts.clear();
        }
        self.state(|state| state.name_calls(&mut reply));
        self.recorder.record(EventKind::ReplyReceived(reply.clone()));
        reply
    }

    fn warn_if_prompt_was_cut(&self, counted: u64) {
        let size = self.conversation(Conversation::breakdown);
        let estimate = size.total();
        // A model without tools is not sent them.
        if counted >= SMALLEST_REAL_COUNT && counted.saturating_mul(3) < estimate - size.tools {
            let text = format!(
                "The server counted {} tokens of a prompt of about {}. It may have cut the prompt: raise its window.",
                thousands(counted),
                thousands(estimate)
            );
            self.recorder.notify(Level::Warning, text);
        }
    }
}

fn first_line(error: &ProviderError) -> String {
    error.message.lines().next().unwrap_or_default().to_owned()
}

fn is_blank(reply: &Reply) -> bool {
    matches!(reply.finish, Finish::Complete | Finish::Silent)
        && reply.calls().next().is_none()
        && reply.text().trim().is_empty()
}

//! One step's request to the model: its retries, and the streaming of its reply into the log.

use std::sync::Arc;

use futures_util::StreamExt;
use praisonai_providers::{Delta, ErrorKind, ProviderError, Request};
use praisonai_state::event::{Cause, Chunk, Fact, Level, Parameters, RequestSent, Retry};
use praisonai_state::words::thousands;
use praisonai_state::{ApprovalMode, EventKind, Finish, Reply, ToolSpec};

use super::{Agent, Stop, unless_cancelled};
use crate::prompt;

/// How often one step's overflow is answered with a compaction, each harder than the last.
const MAX_COMPACTIONS: u32 = 3;

impl Agent {
    pub(super) async fn ask_model(
        &self,
        step: u32,
        tools: &Arc<[ToolSpec]>,
    ) -> Result<Reply, Stop> {
        self.check_cost()?;
        self.brief_model(tools);
        self.make_room().await?;
        let (mut attempt, mut retries, mut compactions, mut stripped) = (0, 0, 0, false);
        loop {
            attempt += 1;
            self.brief_model(tools);
            let error = match unless_cancelled(&self.cancel, self.attempt(step, attempt)).await? {
                Ok(reply) => return Ok(self.accept(reply, step)),
                Err(error) => error,
            };
            let (seq, shown) = self.journal.read(|state| {
                (
                    state.ui.seq,
                    state
                        .ui
                        .run(&self.author.run)
                        .is_some_and(|run| !run.draft.is_empty() && !run.quiet),
                )
            });
            if shown && !self.settings.can_retract {
                return Err(Stop::failed(Cause::Provider, error.message));
            }
            match error.kind {
                ErrorKind::Overflow(window) => {
                    compactions += 1;
                    if compactions > MAX_COMPACTIONS
                        || !self.heal_overflow(window, compactions).await?
                    {
                        let advice = "It does not fit the model's window, even after compacting. Send less, or use another model.";
                        return Err(Stop::failed(Cause::Rejected, format!("{error}\n{advice}")));
                    }
                }
                ErrorKind::StaleReasoning if !std::mem::replace(&mut stripped, true) => {
                    self.record(EventKind::ReasoningDropped {});
                }
                ErrorKind::Rejected | ErrorKind::StaleReasoning => {
                    return Err(Stop::failed(Cause::Rejected, error.message));
                }
                _ => {
                    retries += 1;
                    let salt = seq + self.effects.clock.now().0;
                    let Some(wait) = error
                        .wait_before(retries, salt)
                        .filter(|_| retries <= self.settings.retries)
                    else {
                        return Err(Stop::failed(Cause::Provider, error.message));
                    };
                    let reason = error.message.lines().next().unwrap_or_default().to_owned();
                    let at = self.effects.clock.now().after(wait);
                    self.record(EventKind::RetryScheduled(Retry {
                        number: retries,
                        limit: self.settings.retries,
                        at,
                        reason,
                    }));
                    unless_cancelled(&self.cancel, tokio::time::sleep(wait)).await?;
                }
            }
        }
    }

    fn brief_model(&self, tools: &Arc<[ToolSpec]>) {
        let mut facts = prompt::facts(&self.effects, self.mode() == ApprovalMode::Plan);
        let added = self.settings.instructions.as_ref().filter(|_| !self.brief.is_errand);
        for (name, text) in [("role", self.brief.role.as_ref()), ("instructions", added)] {
            facts.extend(text.map(|text| Fact { name: name.to_owned(), text: text.clone() }));
        }
        facts.extend(self.facts.iter().cloned());
        for event in self.read(|conversation| {
            prompt::briefing(conversation, &self.brief.instructions, facts, tools)
        }) {
            self.record(event);
        }
    }

    /// The limit is for a turn with all its children, and is checked before each request.
    fn check_cost(&self) -> Result<(), Stop> {
        let Some(limit) = self.settings.max_cost else { return Ok(()) };
        let (now, before) = (self.journal.read(|state| state.ui.spend), self.spent_before);
        let message = match now.cost - before.cost {
            _ if now.unpriced > before.unpriced => "the model's price is unknown, so --max-cost cannot be kept. Set it under `models` in the config".to_owned(),
            spent if spent >= limit => format!("this turn has cost ${spent:.4}, and --max-cost is ${limit}. Send a message to go on"),
            _ => return Ok(()),
        };
        Err(Stop::failed(Cause::Limit, format!("Stopped: {message}.")))
    }

    async fn attempt(&self, step: u32, attempt: u32) -> Result<Reply, ProviderError> {
        let (request, entries) = self.build_request();
        let (model, parameters) = (request.model.clone(), request.parameters.clone());
        self.record(EventKind::RequestSent(RequestSent {
            model,
            step,
            attempt,
            history: 0..entries,
            parameters,
        }));
        // The user's message is saved while the request travels. A failure is reported by the
        // next commit that is awaited.
        drop(self.journal.commit());
        let mut deltas = self.effects.provider.stream(request);
        let patience = self.settings.stall_timeout;
        let stalled = |_| {
            ProviderError::new(
                ErrorKind::Stalled,
                format!("The model made no progress for {} s.", patience.as_secs_f64()),
            )
        };
        while let Some(delta) =
            tokio::time::timeout(patience, deltas.next()).await.map_err(stalled)?
        {
            match delta? {
                Delta::Text(content) => {
                    self.record(EventKind::OutputChunk(Chunk { content, attempt }));
                }
                Delta::Reasoning(content) => {
                    self.record(EventKind::ReasoningChunk(Chunk { content, attempt }));
                }
                Delta::Note(text) => self.notify(Level::Warning, text),
                Delta::Encoded(encoding) => self.record(EventKind::RequestEncoded { encoding }),
                Delta::Progress => {}
                // After tool results, a model may rightly have nothing to add.
                Delta::Done(reply) if step == 1 && is_blank(&reply) => break,
                Delta::Done(reply) => return Ok(reply),
            }
        }
        Err(ProviderError::new(ErrorKind::Transient, "The model sent an empty reply."))
    }

    pub(super) fn model(&self) -> String {
        self.brief
            .model
            .clone()
            .unwrap_or_else(|| self.journal.read(|state| state.ui.model.clone()))
    }

    /// The request, and the length of the history in it.
    fn build_request(&self) -> (Request, usize) {
        let usual = self.settings.parameters.clone();
        let model = self.model();
        let parameters =
            Parameters { max_tokens: self.brief.max_tokens.or(usual.max_tokens), ..usual };
        self.read(|conversation| {
            (
                Request::of(conversation, self.journal.session_id.clone(), model, parameters),
                conversation.entry_count(),
            )
        })
    }

    fn accept(&self, mut reply: Reply, step: u32) -> Reply {
        let estimate = self.read(|conversation| conversation.breakdown().total());
        // A count too small to be any real prompt's is a server that does not count.
        if step == 1 && reply.usage.input >= 256 && reply.usage.input * 3 < estimate {
            let (counted, estimate) = (thousands(reply.usage.input), thousands(estimate));
            let text = format!(
                "The server counted {counted} tokens of a prompt of about {estimate}. It may have cut the prompt: raise its window."
            );
            self.notify(Level::Warning, text);
        }
        self.journal.read(|state| state.name_calls(&mut reply));
        self.record(EventKind::ReplyReceived(reply.clone()));
        reply
    }
}

fn is_blank(reply: &Reply) -> bool {
    reply.finish == Finish::Complete
        && reply.calls().next().is_none()
        && reply.text().trim().is_empty()
}

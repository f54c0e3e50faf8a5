//! One step's request to the model, and the streaming of its reply into the log.

use std::sync::Arc;

use futures_util::StreamExt;
use praisonai_providers::{Delta, ErrorKind, ProviderError, Request};
use praisonai_state::event::{Cause, Chunk, Parameters, RequestSent};
use praisonai_state::{ApprovalMode, CallId, EventKind, Finish, Part, Reply, ToolSpec};

use super::{Agent, Stop, unless_cancelled};
use crate::prompt;

impl Agent {
    pub(super) async fn ask_model(
        &self,
        step: u32,
        tools: &Arc<[ToolSpec]>,
    ) -> Result<Reply, Stop> {
        let facts = prompt::facts(&self.effects, self.mode() == ApprovalMode::Plan);
        for event in self.read(|conversation| {
            prompt::briefing(conversation, &self.brief.instructions, facts, tools)
        }) {
            self.record(event);
        }
        let mut reply =
            unless_cancelled(&self.cancel, self.attempt(step, 1)).await?.map_err(|error| {
                let cause = if error.kind == ErrorKind::Rejected {
                    Cause::Rejected
                } else {
                    Cause::Provider
                };
                Stop::failed(cause, error.message)
            })?;
        self.name_calls(&mut reply);
        self.record(EventKind::ReplyReceived(reply.clone()));
        Ok(reply)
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
        while let Some(delta) = deltas.next().await {
            match delta? {
                Delta::Text(content) => {
                    self.record(EventKind::OutputChunk(Chunk { content, attempt }))
                }
                Delta::Reasoning(content) => {
                    self.record(EventKind::ReasoningChunk(Chunk { content, attempt }))
                }
                Delta::Progress => {}
                // After tool results, a model may rightly have nothing to add.
                Delta::Done(reply) if step == 1 && is_blank(&reply) => break,
                Delta::Done(reply) => return Ok(reply),
            }
        }
        Err(ProviderError::new(ErrorKind::Transient, "The model sent an empty reply."))
    }

    /// The one place that builds a request. It also gives the length of the history in it.
    fn build_request(&self) -> (Request, usize) {
        self.journal.read(|state| {
            let conversation = state.conversation(&self.author.run);
            let prompt = conversation.prompt().cloned().unwrap_or_default();
            let request = Request {
                session_id: state.ui.session_id.clone(),
                model: state.ui.model.clone(),
                system: prompt.system(),
                tools: prompt.tools.clone(),
                messages: conversation.messages(),
                parameters: Parameters::default(),
            };
            (request, conversation.entry_count())
        })
    }

    /// Gives every call a name and an id of its own, since providers refuse a history without.
    fn name_calls(&self, reply: &mut Reply) {
        let seq = self.journal.read(|state| state.ui.seq);
        let mut taken = Vec::new();
        for part in &mut reply.parts {
            let Part::Call(call) = part else { continue };
            let used =
                taken.contains(&call.id) || self.journal.read(|state| state.has_call(&call.id));
            if used || call.id.as_str().is_empty() {
                call.id = CallId::new(format!("call_{seq}_{}", taken.len()));
            }
            if call.name.trim().is_empty() {
                call.name = "unnamed".to_owned();
            }
            taken.push(call.id.clone());
        }
    }
}

fn is_blank(reply: &Reply) -> bool {
    reply.finish == Finish::Complete
        && reply.calls().next().is_none()
        && reply.text().trim().is_empty()
}

//! One open session: it passes the client's requests to its engine, and gives each its response.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use agent_client_protocol_schema::v1::{
    self as acp, ContentBlock, Error, RequestId, RequestPermissionOutcome, StopReason,
};
use crossbeam_channel::{Receiver, SendError, Sender, never, select_biased};
use praisonai_state::event::{Level, Limit, Notice};
use praisonai_state::{
    Answer, CallId, Command, Event, EventKind, Failure, FailureKind, Finish, SessionId,
    UIStateModel, Update,
};
use serde_json::{Value, json};

use super::rpc::{Client, error_of};
use super::updates::Updates;
use super::{calls, options, prompt};
use crate::Link;
use crate::view::approval::pending_question;

/// What the client wants of a session.
pub(super) enum Order {
    Prompt {
        id: RequestId,
        blocks: Vec<ContentBlock>,
    },
    /// A change of an option. Its response lists all of them if it `gives_options`.
    Set {
        id: RequestId,
        command: Command,
        gives_options: bool,
    },
    /// Stops the work, or with an id, only if that is one of this session's prompts.
    Cancel(Option<RequestId>),
    /// A response, which may be to this session's question.
    Answer {
        id: RequestId,
        result: Value,
    },
    Close,
}

/// The request that opens a session.
pub(super) struct Beginning {
    pub(super) id: RequestId,
    /// Whether the conversation so far is sent before the response.
    pub(super) replays: bool,
}

pub(super) struct Handle {
    id: acp::SessionId,
    client: Client,
    orders: Sender<Order>,
    thread: JoinHandle<()>,
}

impl Handle {
    /// A request to a session that has ended is refused.
    pub(super) fn order(&self, order: Order) {
        if let Err(SendError(order)) = self.orders.send(order) {
            refuse(order, &self.id, &self.client);
        }
    }

    /// Stops its work, and waits until it is saved.
    pub(super) fn close(self) {
        self.order(Order::Close);
        if self.thread.join().is_err() {
            tracing::debug!("a session's thread has panicked");
        }
    }
}

fn refuse(order: Order, session: &acp::SessionId, client: &Client) {
    if let Order::Prompt { id, .. } | Order::Set { id, .. } = order {
        client.refuse(&id, &Error::session_not_found(session.clone()));
    }
}

/// Waits until the engine has settled, and serves it on a thread of its own from then on. A stored
/// session goes by the id that it was `named` with.
pub(super) fn start(
    link: Link,
    named: Option<SessionId>,
    beginning: Beginning,
    client: Client,
    takes_notices: bool,
) -> Result<(acp::SessionId, Handle), Error> {
    link.send(Command::Mark.tracked(0));
    let (mut ui, mut alerts) = (Arc::<UIStateModel>::default(), Vec::new());
    loop {
        match link.updates.recv().unwrap_or(Update::Closed) {
            Update::Changed { snapshot, .. } => ui = snapshot,
            // The client knows which session it has asked for.
            Update::Alert(notice) if notice.level != Level::Info => alerts.push(notice),
            Update::Alert(_) | Update::Idle { .. } => {}
            Update::Replied { .. } => break,
            Update::Closed => return Err(error_of(Failure::cancelled())),
        }
    }
    let id = acp::SessionId::new(named.as_ref().unwrap_or(&ui.session_id).as_str());
    let updates = Updates::new(id.clone(), client.clone(), &link, ui, takes_notices);
    let mut session = Session {
        link,
        updates,
        awaited: BTreeMap::new(),
        last_number: 0,
        asked: None,
        finish: Finish::Complete,
    };
    let (orders, received) = crossbeam_channel::unbounded();
    let thread = thread::spawn(move || {
        session.begin(&beginning, named.is_none(), &alerts);
        session.serve(&received);
    });
    Ok((id.clone(), Handle { id, client, orders, thread }))
}

struct Session {
    link: Link,
    updates: Updates,
    /// The requests that are owed a response, by the number under which the engine has them.
    awaited: BTreeMap<u64, (RequestId, Wanted)>,
    last_number: u64,
    asked: Option<Asked>,
    /// How the latest reply ended.
    finish: Finish,
}

/// What a response is to hold.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wanted {
    StopReason { is_cancelled: bool },
    Options,
    Nothing,
}

/// The question that the client has been sent.
struct Asked {
    call_id: CallId,
    /// `None` once the client has responded.
    request: Option<RequestId>,
    answers: Vec<(acp::PermissionOption, Answer)>,
}

impl Session {
    fn begin(&mut self, Beginning { id, replays }: &Beginning, is_new: bool, alerts: &[Notice]) {
        let (updates, catalog) = (&mut self.updates, &self.link.catalog);
        updates.models = options::ready_models(&updates.ui, catalog.as_ref());
        if *replays {
            updates.replay(&catalog.whole_transcript(&updates.ui.session_id));
        }
        let (modes, options) =
            (options::modes(&updates.ui), options::all(&updates.ui, &updates.models));
        if is_new {
            updates.client.respond(
                id,
                &acp::NewSessionResponse::new(updates.id.clone())
                    .modes(modes)
                    .config_options(options),
            );
        } else {
            updates
                .client
                .respond(id, &acp::LoadSessionResponse::new().modes(modes).config_options(options));
        }
        updates.list_commands(&self.link);
        alerts.iter().for_each(|alert| updates.notice(alert, false));
    }

    fn serve(&mut self, orders: &Receiver<Order>) {
        let (no_orders, mut is_closing) = (never(), false);
        loop {
            let mut must_close = self.updates.client.is_gone();
            select_biased! {
                recv(if is_closing { &no_orders } else { orders }) -> order => match order.unwrap_or(Order::Close) {
                    Order::Prompt { id, blocks } => self.prompt(id, blocks),
                    Order::Set { id, command, gives_options } => self.request(id, command, if gives_options { Wanted::Options } else { Wanted::Nothing }),
                    Order::Cancel(id) => self.cancel(id.as_ref()),
                    Order::Answer { id, result } => self.answer(&id, result),
                    Order::Close => must_close = true,
                },
                recv(self.link.updates) -> update => match update.unwrap_or(Update::Closed) {
                    Update::Changed { events, snapshot } => self.show(&events, &snapshot),
                    Update::Alert(notice) => self.updates.notice(&notice, false),
                    Update::Replied { id, outcome } => self.respond(id, outcome.err()),
                    Update::Idle { .. } => {}
                    Update::Closed => break,
                },
            }
            if must_close && !std::mem::replace(&mut is_closing, true) {
                self.link.send(Command::Shutdown);
            }
        }
        while let Some(&number) = self.awaited.keys().next() {
            self.respond(number, Some(Failure::cancelled()));
        }
        orders.try_iter().for_each(|order| refuse(order, &self.updates.id, &self.updates.client));
    }

    /// Gives the number under which the engine is to have the request.
    fn await_reply(&mut self, id: RequestId, wanted: Wanted) -> u64 {
        self.last_number += 1;
        self.awaited.insert(self.last_number, (id, wanted));
        self.last_number
    }

    fn request(&mut self, id: RequestId, command: Command, wanted: Wanted) {
        let number = self.await_reply(id, wanted);
        self.link.send(command.tracked(number));
    }

    fn prompt(&mut self, id: RequestId, blocks: Vec<ContentBlock>) {
        match prompt::of_blocks(blocks, Path::new(&self.updates.ui.workspace)) {
            Ok(prompt) => {
                self.updates.begin_turn();
                let number = self.await_reply(id, Wanted::StopReason { is_cancelled: false });
                self.link.send(prompt.tracked(number));
            }
            Err(error) => self.updates.client.refuse(&id, &error),
        }
    }

    /// Stops every prompt that is under way or waiting.
    fn cancel(&mut self, named: Option<&RequestId>) {
        let is_live = |wanted: &Wanted| *wanted == Wanted::StopReason { is_cancelled: false };
        if !self
            .awaited
            .values()
            .any(|(id, wanted)| is_live(wanted) && named.is_none_or(|named| named == id))
        {
            return;
        }
        for (_, wanted) in self.awaited.values_mut().filter(|(_, wanted)| is_live(wanted)) {
            *wanted = Wanted::StopReason { is_cancelled: true };
        }
        self.link.send(Command::Cancel { run_id: None });
        for run in self.updates.ui.queue.iter().filter(|run| run.trace_id == self.link.trace_id) {
            self.link.send(Command::Cancel { run_id: Some(run.id.clone()) });
        }
    }

    fn show(&mut self, events: &[Event], ui: &Arc<UIStateModel>) {
        for event in events {
            match &event.kind {
                EventKind::RequestSent(_) => self.finish = Finish::Complete,
                EventKind::ReplyReceived(reply) => self.finish = reply.finish,
                _ => {}
            }
        }
        self.updates.show(events, ui, !self.awaited.is_empty());
        let question = pending_question(ui, &self.link.trace_id);
        if let Some(gone) = self
            .asked
            .take_if(|asked| question.is_none_or(|question| question.call_id != asked.call_id))
        {
            if let Some(request) = gone.request {
                self.updates
                    .client
                    .notify("$/cancel_request", &acp::CancelRequestNotification::new(request));
            }
            self.updates.end_question(&gone.call_id);
        }
        let Some(question) = question.filter(|_| self.asked.is_none()) else { return };
        let (call, answers) = calls::of_question(
            question,
            self.updates.arguments.get(&question.call_id),
            Path::new(&ui.workspace),
        );
        self.updates.announce(&question.call_id, call.clone());
        let offered = answers.iter().map(|(option, _)| option.clone()).collect();
        let request =
            acp::RequestPermissionRequest::new(self.updates.id.clone(), call.into(), offered);
        let request = Some(self.updates.client.request("session/request_permission", &request));
        self.asked = Some(Asked { call_id: question.call_id.clone(), request, answers });
    }

    /// Whatever is not one of the options is a no.
    fn answer(&mut self, id: &RequestId, result: Value) {
        let Some(asked) = self.asked.as_mut().filter(|asked| asked.request.as_ref() == Some(id))
        else {
            return;
        };
        asked.request = None;
        let outcome = serde_json::from_value::<acp::RequestPermissionResponse>(result)
            .map(|response| response.outcome);
        let chosen = match outcome {
            Ok(RequestPermissionOutcome::Cancelled) if !self.awaited.is_empty() => {
                return self.cancel(None);
            }
            Ok(RequestPermissionOutcome::Selected(it)) => {
                asked.answers.iter().find(|(option, _)| option.option_id == it.option_id)
            }
            _ => None,
        };
        let answer = chosen.map_or(Answer::Deny { reason: None }, |(_, answer)| answer.clone());
        self.link.send(Command::Answer { call_id: asked.call_id.clone(), answer });
    }

    fn respond(&mut self, number: u64, failure: Option<Failure>) {
        let Some((id, wanted)) = self.awaited.remove(&number) else { return };
        let client = self.updates.client.clone();
        match (wanted, failure) {
            (Wanted::StopReason { is_cancelled }, failure) => {
                self.updates.list_commands(&self.link);
                let reason = if is_cancelled {
                    Ok(StopReason::Cancelled)
                } else {
                    self.stop_reason(failure)
                };
                match reason {
                    Ok(reason) => client.respond(&id, &acp::PromptResponse::new(reason)),
                    Err(error) => client.refuse(&id, &error),
                }
            }
            (_, Some(failure)) => client.refuse(&id, &error_of(failure)),
            (Wanted::Options, None) => client.respond(
                &id,
                &acp::SetSessionConfigOptionResponse::new(options::all(
                    &self.updates.ui,
                    &self.updates.models,
                )),
            ),
            (Wanted::Nothing, None) => client.respond(&id, &json!({})),
        }
    }

    /// A failure that the protocol has a reason for is no error, so its words are sent before.
    fn stop_reason(&mut self, failure: Option<Failure>) -> Result<StopReason, Error> {
        let Some(failure) = failure else { return Ok(StopReason::EndTurn) };
        let reason = match (failure.kind, failure.limit) {
            (FailureKind::Cancelled, _) => return Ok(StopReason::Cancelled),
            (_, Some(Limit::Output)) => StopReason::MaxTokens,
            (_, Some(_)) => StopReason::MaxTurnRequests,
            (FailureKind::Rejected, _) if self.finish == Finish::Filtered => StopReason::Refusal,
            _ => return Err(error_of(failure)),
        };
        self.updates.notice(&Notice::new(Level::Warning, failure.message), false);
        Ok(reason)
    }
}

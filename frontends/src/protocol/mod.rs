//! The frontend for other programs: commands in, and events, replies and state out, as JSON lines.
//!
//! `docs/protocol.md` describes the format. `messages` has its types, `queries` answers what is only
//! asked, and `changes` works out how one state differs from the next.

mod changes;
mod messages;
mod queries;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use crossbeam_channel::{at, never, select_biased};
use praisonai_state::event::Level;
use praisonai_state::{
    Answer, CallId, Command, Event, EventKind, Failure, FailureKind, UIStateModel, Update,
};
use serde_json::Value;

use self::messages::{Message, Outcome, Query, Request};
pub use self::messages::{command_schema, output_schema};
use crate::view::event_json;
use crate::wire::{Frame, Outbox, read_frames};
use crate::{FRAME_INTERVAL, Link, tell_on_stderr};

const MAX_LINE_MIB: usize = 5;

/// Sends the `first` commands and then those on stdin, until stdin has ended and the work is done.
/// Returns whether there was no error.
pub fn run(link: &Link, first: Vec<Command>) -> io::Result<bool> {
    let mut connection = Connection::new(link);
    for command in first {
        connection.send(command);
    }
    if let Err(error) = connection.serve() {
        link.close();
        return Err(error);
    }
    connection.outbox.finish()?;
    Ok(!connection.has_failed)
}

/// How the exchange with the other program stands.
struct Connection<'a> {
    link: &'a Link,
    outbox: Outbox,
    ui: Arc<UIStateModel>,
    /// The state as the client has it, if it has asked for changes.
    watched: Option<Arc<UIStateModel>>,
    /// When the changes that chunks have made are to be sent.
    changes_due: Option<Instant>,
    wants_events: bool,
    /// The commands that are owed a reply, by the number under which the engine has them.
    awaited: BTreeMap<u64, Awaited>,
    sent_count: u64,
    handled_count: u64,
    has_failed: bool,
    /// The call that was last answered, which stays in the snapshot until the engine has the answer.
    last_answered: Option<CallId>,
}

struct Awaited {
    id: Value,
    /// What is to be looked up, once the commands before it have been taken up.
    query: Option<Query>,
    /// What the frontend itself has found wrong with the line.
    fault: Option<FailureKind>,
}

impl<'a> Connection<'a> {
    fn new(link: &'a Link) -> Self {
        Self {
            link,
            outbox: Outbox::start(),
            ui: Arc::default(),
            watched: None,
            changes_due: None,
            wants_events: true,
            awaited: BTreeMap::new(),
            sent_count: 0,
            handled_count: 0,
            has_failed: false,
            last_answered: None,
        }
    }

    fn serve(&mut self) -> io::Result<()> {
        let mut frames = read_frames(MAX_LINE_MIB);
        let mut input_ended = false;
        loop {
            // Commands come first, so that a flood of chunks cannot keep a cancel waiting.
            select_biased! {
                recv(frames) -> frame => match frame {
                    Ok(frame) => self.take(frame),
                    Err(_) => (input_ended, frames) = (true, never()),
                },
                recv(self.changes_due.map_or_else(never, at)) -> _ => self.send_changes()?,
                recv(self.link.updates) -> update => match update.unwrap_or(Update::Closed) {
                    Update::Changed { events, snapshot } => self.show(&events, snapshot)?,
                    Update::Replied { id, outcome } => self.reply(id, outcome.map(|run_ids| Outcome::Done { run_ids }))?,
                    Update::Alert(notice) => {
                        self.has_failed |= notice.level == Level::Error;
                        tell_on_stderr(&notice);
                    }
                    Update::Idle { handled } => self.handled_count = handled,
                    Update::Closed => break,
                },
            }
            if input_ended {
                self.wind_down();
            }
        }
        while let Some(&number) = self.awaited.keys().next() {
            self.reply(number, Err(Failure::cancelled()))?;
        }
        self.send_changes()
    }

    fn send(&mut self, command: Command) {
        if let Command::Answer { call_id, .. } = command.untracked() {
            self.last_answered = Some(call_id.clone());
        }
        self.sent_count += 1;
        self.link.send(command);
    }

    /// A bad line still goes to the engine, so that its error is an event in order with the others.
    fn take(&mut self, Frame { number, id, message }: Frame) {
        let mut awaited = Awaited { id, query: None, fault: None };
        let command = match Request::parse(message) {
            Ok(Request::Command(command)) => command,
            Ok(Request::Query(query)) => {
                awaited.query = Some(query);
                Command::Mark
            }
            Err(Failure { kind, message, .. }) => {
                awaited.fault = Some(kind);
                Command::Malformed { error: format!("Line {number} is not a command: {message}") }
            }
        };
        if awaited.id.is_null() && awaited.query.is_none() {
            return self.send(command);
        }
        self.awaited.insert(self.sent_count, awaited);
        self.send(command.tracked(self.sent_count));
    }

    fn show(&mut self, events: &[Event], snapshot: Arc<UIStateModel>) -> io::Result<()> {
        for event in events {
            self.has_failed |= matches!(event.kind, EventKind::ErrorOccurred { .. });
            if self.wants_events {
                self.outbox.send_line(&event_json(event)?)?;
            }
        }
        if snapshot.approvals.is_empty() {
            self.last_answered = None;
        }
        self.ui = snapshot;
        if self.watched.is_some() && events.iter().all(|event| event.kind.is_streamed()) {
            self.changes_due.get_or_insert_with(|| Instant::now() + FRAME_INTERVAL);
            return Ok(());
        }
        self.send_changes()
    }

    fn send_changes(&mut self) -> io::Result<()> {
        self.changes_due = None;
        let Some(watched) = &mut self.watched else { return Ok(()) };
        let changes = changes::between(watched, &self.ui);
        *watched = self.ui.clone();
        if changes.is_empty() { Ok(()) } else { self.outbox.send(&Message::State { changes }) }
    }

    fn reply(&mut self, number: u64, mut outcome: Result<Outcome, Failure>) -> io::Result<()> {
        let Some(Awaited { id, query, fault }) = self.awaited.remove(&number) else {
            return Ok(());
        };
        self.send_changes()?;
        if let (Err(failure), Some(kind)) = (&mut outcome, fault) {
            failure.kind = kind;
        }
        if let Some(query) = query.filter(|_| outcome.is_ok()) {
            if let Query::Hello { watch, events } = query {
                self.watched = if watch { Some(self.ui.clone()) } else { None };
                self.wants_events = events.unwrap_or(true);
            }
            outcome = Ok(queries::answer(query, self.link, &self.ui));
        }
        self.outbox.send(&Message::reply(id, outcome))
    }

    /// Acts on the other program's behalf, once it has closed stdin.
    fn wind_down(&mut self) {
        let waiting = self.ui.approvals.first().map(|approval| approval.question.call_id.clone());
        if let Some(call_id) =
            waiting.filter(|call_id| self.last_answered.as_ref() != Some(call_id))
        {
            let reason = Some("nobody is there to answer".to_owned());
            self.send(Command::Answer { call_id, answer: Answer::Deny { reason } });
        } else if self.handled_count >= self.sent_count {
            self.send(Command::Shutdown);
        }
    }
}

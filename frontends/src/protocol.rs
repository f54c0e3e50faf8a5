//! The frontend for other programs: commands in and events out, as JSON lines.
//!
//! `docs/protocol.md` describes the format.

use std::io::{self, Write};
use std::sync::Arc;
use std::{iter, thread};

use crossbeam_channel::{Receiver, SendError, Sender, never, select_biased};
use praisonai_state::event::{Level, Notice};
use praisonai_state::{Answer, CallId, Command, Event, EventKind, UIStateModel, Update};

use crate::headless::output::write_events;
use crate::headless::stdin::read_line;
use crate::view::blocks;
use crate::view::line::render;
use crate::{Link, Theme};

/// Sends the `first` commands and then those on stdin, until stdin has ended and the work is done.
/// Returns whether there was no error.
pub fn run(link: &Link, first: Vec<Command>) -> io::Result<bool> {
    let mut commands = spawn_reader(first);
    let mut connection = Connection::default();
    while !connection.is_closed {
        let mut received = None;
        select_biased! {
            recv(link.updates) -> update => connection.apply(update.unwrap_or(Update::Closed)),
            recv(commands) -> command => match command {
                Ok(command) => received = Some(command),
                Err(_) => {
                    connection.input_ended = true;
                    commands = never();
                }
            },
        }
        if let Some(command) = connection.wind_down().or(received) {
            if let Command::Answer { call_id, .. } = &command {
                connection.last_answered = Some(call_id.clone());
            }
            link.send(command);
            connection.sent_count += 1;
        }
    }
    match connection.write_error {
        Some(error) => Err(error),
        None => Ok(!connection.has_failed),
    }
}

fn spawn_reader(first: Vec<Command>) -> Receiver<Command> {
    let (sender, commands) = crossbeam_channel::bounded(1);
    thread::spawn(move || forward_commands(first, &sender));
    commands
}

fn forward_commands(
    first: Vec<Command>,
    sender: &Sender<Command>,
) -> Result<(), SendError<Command>> {
    for command in first {
        sender.send(command)?;
    }
    for (index, line) in iter::from_fn(next_line).enumerate() {
        if !line.trim().is_empty() {
            sender.send(parse_command(&line, index + 1))?;
        }
    }
    Ok(())
}

/// The next line of stdin. An error counts as the end of input.
fn next_line() -> Option<String> {
    read_line().unwrap_or_else(|error| {
        tracing::debug!(%error, "cannot read stdin");
        None
    })
}

/// A bad line still goes to the engine, so that its error is an event in order with the others.
fn parse_command(line: &str, line_number: usize) -> Command {
    serde_json::from_str(line).unwrap_or_else(|error| Command::Malformed {
        error: format!("Line {line_number} is not a command: {error}"),
    })
}

/// How the exchange with the other program stands.
#[derive(Default)]
struct Connection {
    ui: Arc<UIStateModel>,
    sent_count: u64,
    handled_count: u64,
    input_ended: bool,
    /// Whether the engine has ended.
    is_closed: bool,
    has_failed: bool,
    write_error: Option<io::Error>,
    /// The call that was last answered, which stays in the snapshot until the engine has the answer.
    last_answered: Option<CallId>,
}

impl Connection {
    fn apply(&mut self, update: Update) {
        match update {
            Update::Changed { events, snapshot } => {
                self.write(&events);
                if snapshot.approvals.is_empty() {
                    self.last_answered = None;
                }
                self.ui = snapshot;
            }
            Update::Alert(notice) => self.alert(&notice),
            Update::Idle { handled } => self.handled_count = handled,
            Update::Replied { .. } => {}
            Update::Closed => self.is_closed = true,
        }
    }

    fn write(&mut self, events: &[Event]) {
        if events.iter().any(|event| matches!(event.kind, EventKind::ErrorOccurred { .. })) {
            self.has_failed = true;
        }
        if self.write_error.is_none() {
            self.write_error = write_events(events).err();
        }
    }

    /// An alert is not an event, so it goes to stderr.
    fn alert(&mut self, notice: &Notice) {
        if notice.level == Level::Error {
            self.has_failed = true;
        }
        let text = render(&blocks::notice(notice), Theme::None);
        // If stderr is closed, there is nowhere left to say so.
        io::stderr().write_all(text.as_bytes()).ok();
    }

    /// The command to send on the other program's behalf, once it has closed stdin or stdout.
    fn wind_down(&self) -> Option<Command> {
        if self.is_closed {
            return None;
        }
        if self.input_ended
            && let Some(denial) = self.deny_waiting_call()
        {
            return Some(denial);
        }
        let is_done = self.input_ended && self.handled_count >= self.sent_count;
        if is_done || self.write_error.is_some() { Some(Command::Shutdown) } else { None }
    }

    /// The command that denies the first call that waits for approval, unless it has been answered.
    fn deny_waiting_call(&self) -> Option<Command> {
        let call_id = self.ui.approvals.first()?.question.call_id.clone();
        if self.last_answered.as_ref() == Some(&call_id) {
            return None;
        }
        let reason = Some("nobody is there to answer".to_owned());
        Some(Command::Answer { call_id, answer: Answer::Deny { reason } })
    }
}

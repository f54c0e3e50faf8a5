//! The frontend for other programs: commands in and events out, as JSON lines. See `docs/protocol.md`.

use std::io::{self, Write};
use std::sync::Arc;

use crossbeam_channel::{Receiver, never, select_biased};
use praisonai_state::event::Level;
use praisonai_state::{Answer, CallId, Command, EventKind, UIStateModel, Update};

use crate::headless::lines::read_line;
use crate::headless::output::write_events;
use crate::view::blocks;
use crate::view::line::render;
use crate::{Link, Theme};

fn parse(number: usize, line: &str) -> Command {
    serde_json::from_str(line).unwrap_or_else(|error| Command::Malformed {
        error: format!("Line {number} is not a command: {error}"),
    })
}

/// The `first` commands, and then those on stdin.
fn read(first: Vec<Command>) -> Receiver<Command> {
    let (sender, commands) = crossbeam_channel::bounded(1);
    std::thread::spawn(move || {
        let lines = std::iter::from_fn(|| read_line().ok().flatten())
            .zip(1..)
            .filter(|(line, _)| !line.trim().is_empty());
        first
            .into_iter()
            .chain(lines.map(|(line, number)| parse(number, &line)))
            .try_for_each(|command| sender.send(command))
    });
    commands
}

/// Runs until stdin has ended and the work is done, and says whether there was no error.
pub fn run(link: &Link, first: Vec<Command>) -> io::Result<bool> {
    let mut commands = read(first);
    let mut progress = Progress::default();
    while !progress.closed {
        let mut next = None;
        select_biased! {
            recv(link.updates) -> update => progress.take(update.unwrap_or(Update::Closed)),
            recv(commands) -> command => match command {
                Ok(command) => next = Some(command),
                Err(_) => (progress.input_ended, commands) = (true, never()),
            },
        }
        if let Some(command) = progress.own_command().or(next) {
            link.send(command);
            progress.sent += 1;
        }
    }
    progress.write_error.map_or(Ok(!progress.failed), Err)
}

#[derive(Default)]
struct Progress {
    ui: Arc<UIStateModel>,
    sent: u64,
    handled: u64,
    input_ended: bool,
    closed: bool,
    failed: bool,
    write_error: Option<io::Error>,
    /// The call that was last denied for want of anyone to answer.
    refused: Option<CallId>,
}

impl Progress {
    fn take(&mut self, update: Update) {
        match update {
            Update::Changed { events, snapshot } => {
                self.failed |= events
                    .iter()
                    .any(|event| matches!(event.kind, EventKind::ErrorOccurred { .. }));
                if self.write_error.is_none() {
                    self.write_error = write_events(&events).err();
                }
                if snapshot.approvals.is_empty() {
                    self.refused = None;
                }
                self.ui = snapshot;
            }
            Update::Alert(notice) => {
                self.failed |= notice.level == Level::Error;
                io::stderr()
                    .write_all(render(&blocks::notice(&notice), Theme::None).as_bytes())
                    .ok();
            }
            Update::Idle { handled } => self.handled = handled,
            Update::Closed => self.closed = true,
        }
    }

    /// What to send once the other program can no longer be heard or told.
    fn own_command(&mut self) -> Option<Command> {
        if self.closed {
            return None;
        }
        let asked = self.ui.approvals.first().map(|approval| approval.question.call_id.clone());
        if self.input_ended
            && asked != self.refused
            && let Some(call_id) = asked
        {
            self.refused = Some(call_id.clone());
            let reason = Some("nobody is there to answer".to_owned());
            return Some(Command::Answer { call_id, answer: Answer::Deny { reason } });
        }
        let is_done = self.input_ended && self.handled >= self.sent;
        (is_done || self.write_error.is_some()).then_some(Command::Shutdown)
    }
}

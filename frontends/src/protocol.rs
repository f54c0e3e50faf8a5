//! The frontend for other programs: commands in and events out, as JSON lines. See `docs/protocol.md`.

use std::io::{self, Write};

use crossbeam_channel::{never, select_biased};
use praisonai_state::event::Level;
use praisonai_state::{Answer, CallId, Command, EventKind, UIStateModel, Update};

use crate::headless::lines::read_line;
use crate::view::line::render;
use crate::view::{blocks, inspect};
use crate::{Link, Theme, terminal};

fn parse(number: usize, line: &str) -> Command {
    serde_json::from_str(line).unwrap_or_else(|error| Command::Malformed {
        error: format!("Line {number} is not a command: {error}"),
    })
}

/// Runs until stdin has ended and the work is done, and says whether there was no error.
pub fn run(link: &Link, first: Vec<Command>) -> io::Result<bool> {
    let (sender, mut commands) = crossbeam_channel::bounded(1);
    std::thread::spawn(move || {
        let lines = std::iter::from_fn(|| read_line().ok().flatten())
            .zip(1..)
            .filter(|(line, _)| !line.trim().is_empty());
        first
            .into_iter()
            .chain(lines.map(|(line, number)| parse(number, &line)))
            .try_for_each(|command| sender.send(command))
    });
    let (mut sent, mut handled, mut reading, mut failed, mut written) = (0, 0, true, false, Ok(()));
    let (mut ui, mut refused) = (std::sync::Arc::<UIStateModel>::default(), None::<CallId>);
    loop {
        let mut next = None;
        select_biased! {
            recv(link.updates) -> update => match update.unwrap_or(Update::Closed) {
                Update::Changed { events, snapshot } => {
                    failed |= events.iter().any(|event| matches!(event.kind, EventKind::ErrorOccurred { .. }));
                    written = written.and_then(|()| events.iter().try_for_each(|event| terminal::write(&(inspect::event_json(event)? + "\n"))));
                    ui = snapshot;
                }
                Update::Alert(notice) => {
                    failed |= notice.level == Level::Error;
                    io::stderr().write_all(render(&blocks::notice(&notice), Theme::None).as_bytes()).ok();
                }
                Update::Idle { handled: count } => handled = count,
                Update::Closed => return written.map(|()| !failed),
            },
            recv(commands) -> command => match command {
                Ok(command) => next = Some(command),
                Err(_) => (reading, commands) = (false, never()),
            },
        }
        // Once the input has ended, nobody can answer a question.
        let unanswered = ui
            .approvals
            .first()
            .map(|approval| &approval.question.call_id)
            .filter(|call| !reading && refused.as_ref() != Some(call));
        if let Some(call_id) = unanswered.cloned() {
            refused = Some(call_id.clone());
            next = Some(Command::Answer {
                call_id,
                answer: Answer::Deny { reason: Some("nobody is there to answer".to_owned()) },
            });
        } else if written.is_err() || (!reading && handled >= sent) {
            next = Some(Command::Shutdown);
        }
        refused.take_if(|_| ui.approvals.is_empty());
        sent += u64::from(next.map(|command| link.send(command)).is_some());
    }
}

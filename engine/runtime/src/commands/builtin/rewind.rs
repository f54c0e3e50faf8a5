//! `/rewind`, which is an undo that names the message to go back to.

use praisonai_state::event::Scope;
use praisonai_state::report::{Report, RewindPoint};
use praisonai_state::timeline::Turn;

use super::undo::{self, Request};
use crate::commands::declaration::{Builtin, Timing};
use crate::commands::{CommandContext, CommandError, CommandOutcome, CommandResult};

pub(super) const COMMANDS: &[Builtin] =
    &[Builtin::new("rewind", "Go back to before an earlier message, and edit it", rewind)
        .arguments("[n] [--files|--chat] [--all]")
        .timing(Timing::BetweenTurns)];

const USAGE: &str = "/rewind, or /rewind N [--files|--chat] [--all]";
const LISTED_FILES: usize = 8;

fn rewind(context: &CommandContext, arguments: &str) -> CommandResult {
    if arguments.is_empty() {
        let points = context.recorder.journal.read(|state| {
            let turns = state.timeline.undoable(Scope::BOTH);
            turns.into_iter().filter(|turn| turn.has_message()).map(point).collect()
        });
        return Ok(CommandOutcome::report(Report::RewindPoints { points }));
    }
    let has_number = arguments.split_whitespace().any(|word| word.parse::<u64>().is_ok());
    match Request::parse(arguments, true) {
        Some(mut request) if has_number => {
            request.rewind = true;
            undo::start(context, Some(request))
        }
        _ => Err(CommandError::Usage(USAGE)),
    }
}

fn point(turn: &Turn) -> RewindPoint {
    let files = turn.changed_files();
    RewindPoint {
        turn: turn.into(),
        file_count: files.len(),
        files: files.iter().take(LISTED_FILES).map(|path| path.display().to_string()).collect(),
    }
}

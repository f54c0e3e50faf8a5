//! `/hooks`.

use praisonai_state::EventKind;
use praisonai_state::report::{ListedHook, Report};

use crate::commands::declaration::Builtin;
use crate::commands::{CommandContext, CommandError, CommandOutcome, CommandResult};

pub(super) const COMMANDS: &[Builtin] =
    &[Builtin::new("hooks", "Show the hooks, and what they last did", hooks)];

const LISTED_RUNS: usize = 10;
/// Runs are looked for among this many of the latest events.
const RECENT_EVENTS: u64 = 5000;

fn hooks(context: &CommandContext, _: &str) -> CommandResult {
    Ok(context.compute(|context| {
        let listed = context.effects.extensions.hooks.iter().map(|hook| ListedHook {
            event: hook.event,
            matcher: hook.matcher.as_str().to_owned(),
            command: hook.written(),
            origin: hook.origin.clone(),
        });
        let (ui, mut runs) = (context.ui(), Vec::new());
        // A session that has had no turn is not stored.
        if let Ok(log) = context.effects.store.read(&ui.session_id) {
            for event in log.events(ui.seq.saturating_sub(RECENT_EVENTS)) {
                if let EventKind::HookRan(ran) = event.map_err(CommandError::own)?.kind {
                    runs.push(ran);
                }
            }
        }
        runs.drain(..runs.len().saturating_sub(LISTED_RUNS));
        Ok(CommandOutcome::report(Report::Hooks { hooks: listed.collect(), runs }))
    }))
}

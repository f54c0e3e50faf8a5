//! The commands about what the session has used: tokens, money, the model's window and time.

use praisonai_providers::PRICES_AS_OF;
use praisonai_state::event::{Level, Switch};
use praisonai_state::report::{ContextUsage, Report, Stats};

use crate::commands::declaration::{Builtin, Timing};
use crate::commands::{CommandContext, CommandOutcome, CommandResult};
use crate::run::compaction_threshold;

pub(super) const COMMANDS: &[Builtin] = &[
    Builtin::new("stats", "Show the tokens and the cost so far", stats)
        .aliases(&["cost", "usage", "tokens"]),
    Builtin::new("context", "Show what fills the model's window", context_usage)
        .timing(Timing::AfterJobs),
    Builtin::new("compact", "Summarise the older conversation to free the window", compact)
        .timing(Timing::BetweenTurns),
    Builtin::new("profile", "Toggle timings after each turn", profile),
    Builtin::new("debug", "Toggle copying events to async_tui_debug.log in the home", debug),
];

fn stats(context: &CommandContext, _: &str) -> CommandResult {
    let ui = context.ui();
    Ok(CommandOutcome::report(Report::Stats(Stats {
        session_id: ui.session_id,
        model: ui.model,
        spend: ui.spend,
        message_count: ui.message_count,
        prices_as_of: PRICES_AS_OF.to_owned(),
    })))
}

fn context_usage(_: &CommandContext, _: &str) -> CommandResult {
    Ok(CommandOutcome::job(|agent| async move {
        let window = agent.window(true).await?;
        let usage = agent.state(|state| {
            let used = state.main.tokens();
            ContextUsage {
                used,
                window,
                assumed: state.ui.window.is_none(),
                parts: state.main.breakdown().scaled_to(used),
                compacts_at: compaction_threshold(window),
            }
        });
        agent.recorder.report(Level::Output, Report::Context(usage));
        Ok(())
    }))
}

fn compact(_: &CommandContext, _: &str) -> CommandResult {
    Ok(CommandOutcome::job(|agent| async move {
        if !agent.compact_on_request().await? {
            let text = "Nothing to compact: the conversation is still short.";
            agent.recorder.notify(Level::Output, text);
        }
        Ok(())
    }))
}

fn profile(context: &CommandContext, _: &str) -> CommandResult {
    Ok(context.toggle(Switch::Profile, |state| format!("Profiling {state}")))
}

fn debug(context: &CommandContext, _: &str) -> CommandResult {
    Ok(context
        .toggle(Switch::Debug, |state| format!("Debug logging to async_tui_debug.log {state}")))
}

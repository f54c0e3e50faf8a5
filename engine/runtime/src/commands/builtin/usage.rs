//! The commands about what the session has used: tokens, money, the model's window and time.

use praisonai_providers::prices_as_of;
use praisonai_state::EventKind;
use praisonai_state::event::{Level, Switch};
use praisonai_state::report::{ContextUsage, Report, Stats};
use praisonai_state::story::Ledger;

use crate::commands::declaration::{Builtin, Timing};
use crate::commands::{CommandContext, CommandError, CommandOutcome, CommandResult};
use crate::run::compaction_threshold;

pub(super) const COMMANDS: &[Builtin] = &[
    Builtin::new("stats", "Show the tokens and the cost so far", stats)
        .aliases(&["usage", "tokens"]),
    Builtin::new("cost", "The same, and where the money went", cost),
    Builtin::new("context", "Show what fills the model's window", context_usage)
        .timing(Timing::AfterJobs),
    Builtin::new("drop", "Replace items that /context numbers with a short note", drop_items)
        .destructive()
        .arguments("n...")
        .timing(Timing::BetweenTurns),
    Builtin::new("compact", "Summarise the older conversation to free the window", compact)
        .destructive()
        .arguments("[what to keep]")
        .timing(Timing::BetweenTurns),
    Builtin::new("profile", "Toggle timings after each turn", profile),
    Builtin::new("debug", "Toggle copying events to async_tui_debug.log in the home", debug),
];

/// How many items `/context` lists, and how many of each kind `/cost` does.
const LISTED_ITEMS: usize = 10;
const LISTED_CHARGES: usize = 5;

#[derive(Debug, thiserror::Error)]
enum DropError {
    #[error("There is no item {0}. /context shows their numbers.")]
    NoSuchItem(String),
    #[error("Item {0} is no longer as it was listed. /context lists them anew.")]
    Changed(String),
}

fn stats(context: &CommandContext, _: &str) -> CommandResult {
    Ok(CommandOutcome::report(Report::Stats(statistics(context))))
}

fn cost(context: &CommandContext, _: &str) -> CommandResult {
    let stats = statistics(context);
    if stats.spend.requests == 0 {
        return Ok(CommandOutcome::report(Report::Stats(stats)));
    }
    context.recorder.report(Level::Output, Report::Stats(stats));
    Ok(context.compute(|context| {
        let mut ledger = Ledger::default();
        let log = context.effects.store.read(context.session_id()).map_err(CommandError::own)?;
        for event in log.events(0) {
            ledger.add(&event.map_err(CommandError::own)?);
        }
        let mut spending = ledger.finish();
        spending.items.truncate(LISTED_CHARGES);
        spending.tools.truncate(LISTED_CHARGES);
        spending.breaks.drain(..spending.breaks.len().saturating_sub(LISTED_CHARGES));
        Ok(CommandOutcome::report(Report::Spending(spending)))
    }))
}

fn statistics(context: &CommandContext) -> Stats {
    let ui = context.ui();
    Stats {
        session_id: ui.session_id,
        model: ui.model,
        spend: ui.spend,
        message_count: ui.message_count,
        prices_as_of: prices_as_of().to_owned(),
    }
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
                items: state.main.droppable().into_iter().take(LISTED_ITEMS).collect(),
            }
        });
        agent.recorder.report(Level::Output, Report::Context(usage));
        Ok(())
    }))
}

/// The numbers are those of the last listing, so that dropping one item does not renumber the rest.
fn drop_items(context: &CommandContext, arguments: &str) -> CommandResult {
    let (listed, present) =
        context.recorder.journal.read(|state| (state.listed_items.clone(), state.main.droppable()));
    let listed = if listed.is_empty() { &present } else { &listed };
    let mut items = Vec::new();
    for number in arguments.split([' ', ',']).filter(|word| !word.is_empty()) {
        let item = number.parse().ok().and_then(|n: usize| listed.get(n.checked_sub(1)?));
        let item =
            item.ok_or_else(|| CommandError::own(DropError::NoSuchItem(number.to_owned())))?;
        if !present.contains(item) {
            return Err(CommandError::own(DropError::Changed(number.to_owned())));
        }
        if !items.contains(item) {
            items.push(item.clone());
        }
    }
    if items.is_empty() {
        return Err(CommandError::Usage("/drop N, with a number from /context"));
    }
    Ok(CommandOutcome::job(|agent| async move {
        agent.recorder.record(EventKind::ItemsDropped { items: items.clone() });
        agent.recorder.report(Level::Output, Report::Dropped { items });
        Ok(())
    }))
}

fn compact(_: &CommandContext, arguments: &str) -> CommandResult {
    let focus = if arguments.is_empty() { None } else { Some(arguments.to_owned()) };
    Ok(CommandOutcome::job(|agent| async move {
        if !agent.compact_on_request(focus.as_deref()).await? {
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

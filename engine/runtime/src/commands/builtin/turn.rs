//! The commands about turns: the queue, plan mode, steering, cancelling and retrying.

use praisonai_state::event::Level;
use praisonai_state::report::{QueuedMessage, Report};
use praisonai_state::ui::RunState;
use praisonai_state::words::{counted, excerpt};
use praisonai_state::{ApprovalMode, Command, EventKind, Input, UIStateModel};

use crate::commands::declaration::{Builtin, Completion, Timing};
use crate::commands::{CommandContext, CommandError, CommandOutcome, CommandResult, Message};

pub(super) const COMMANDS: &[Builtin] = &[
    Builtin::new("queue", "Show or change the queued messages", queue)
        .arguments("[clear|remove N|resume]")
        .completion(Completion::Words(&["clear", "remove", "resume"])),
    Builtin::new("plan", "Toggle the read-only plan mode, or plan a task in it", plan)
        .arguments("[off|task]")
        .completion(Completion::Words(&["off"]))
        .timing(Timing::AfterMessages),
    Builtin::new("steer", "Tell the running turn something, at its next step", steer)
        .arguments("text")
        .timing(Timing::AfterMessages),
    Builtin::new("cancel", "Interrupt the running turn", cancel)
        .destructive()
        .timing(Timing::Urgent),
    Builtin::new("retry", "Run the failed turn again", retry).timing(Timing::AfterMessages),
];

const EXCERPT_CHARS: usize = 70;
const PLAN: &str =
    "Study the code, and then write a numbered, step-by-step plan for this task. Change nothing.";

#[derive(Debug, thiserror::Error)]
#[error("There is no queued message {0}. /queue shows their numbers.")]
struct NotInQueue(String);

fn queue(context: &CommandContext, arguments: &str) -> CommandResult {
    let ui = context.ui();
    let words: Vec<_> = arguments.split_whitespace().collect();
    let confirmation = match words.as_slice() {
        [] => return Ok(CommandOutcome::report(queue_report(&ui))),
        ["clear"] => {
            for run in &ui.queue {
                context.recorder.for_run(run).record(EventKind::RunCancelled {});
            }
            format!("✓ Cleared {}", counted(ui.queue.len(), "queued message"))
        }
        ["remove", number] => {
            let Some(run) = number.parse().ok().and_then(|index: usize| ui.queue.get(index)) else {
                return Err(CommandError::own(NotInQueue((*number).to_owned())));
            };
            context.recorder.for_run(run).record(EventKind::RunCancelled {});
            format!("✓ Removed: {}", excerpt(run.input.shown(), EXCERPT_CHARS))
        }
        ["resume"] => {
            let paused: Vec<_> =
                ui.queue.iter().filter(|run| run.state == RunState::Paused).collect();
            for run in &paused {
                context.recorder.for_run(run).record(EventKind::RunResumed {});
            }
            format!("✓ Resumed {}", counted(paused.len(), "paused message"))
        }
        _ => {
            return Err(CommandError::Usage(
                "/queue, /queue clear, /queue remove N or /queue resume",
            ));
        }
    };
    Ok(CommandOutcome::print(confirmation))
}

fn queue_report(ui: &UIStateModel) -> Report {
    let messages = ui.queue.iter().map(|run| QueuedMessage {
        run_id: run.id.clone(),
        text: excerpt(run.input.shown(), EXCERPT_CHARS),
        paused: run.state == RunState::Paused,
    });
    Report::Queue { processing: ui.current_run().is_some(), messages: messages.collect() }
}

fn plan(context: &CommandContext, arguments: &str) -> CommandResult {
    let on = match arguments.to_lowercase().as_str() {
        "" => !context.ui().plan,
        "on" => true,
        "off" => false,
        _ => return Ok(plan_task(context, arguments)),
    };
    context.recorder.record(EventKind::PlanChanged { on });
    Ok(CommandOutcome::print(if on {
        "[PLAN] Plan mode enabled — read-only. Writes/edits/commands are denied until you /plan off."
    } else if context.settings.read_only {
        "Plan mode disabled. This launch stays read-only (--no-acp)."
    } else if context.ui().mode == ApprovalMode::Reject {
        "Plan mode disabled. The approval mode is still `reject`."
    } else {
        "Plan mode disabled. Writes/edits/commands are allowed again."
    }))
}

fn plan_task(context: &CommandContext, task: &str) -> CommandOutcome {
    context.recorder.record(EventKind::PlanChanged { on: true });
    context.recorder.notify(Level::Info, format!("[PLAN] Creating plan (read-only) for: {task}"));
    let input = Input {
        typed: Some(format!("/plan {task}")),
        read_only: true,
        ..Input::new(format!("{PLAN}\n\n{task}"))
    };
    context.submit(input.into(), task)
}

fn steer(context: &CommandContext, text: &str) -> CommandResult {
    if text.is_empty() {
        return Err(CommandError::Usage("/steer TEXT"));
    }
    let input = Input { typed: Some(format!("/steer {text}")), ..Input::new(text) };
    Ok(context.submit(Message { steers: true, ..input.into() }, text))
}

fn cancel(_: &CommandContext, _: &str) -> CommandResult {
    Ok(CommandOutcome::send(Command::Cancel { run_id: None }))
}

fn retry(_: &CommandContext, _: &str) -> CommandResult {
    Ok(CommandOutcome::send(Command::Retry { run_id: None }))
}

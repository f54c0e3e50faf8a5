//! The commands that show more of the conversation, or show it differently.

use std::collections::HashSet;

use praisonai_state::EventKind;
use praisonai_state::diff::FileDiff;
use praisonai_state::event::{Level, Notice, Screen, Switch};
use praisonai_state::report::{MessageExcerpt, Report};
use praisonai_state::ui::Body;
use praisonai_state::words::excerpt;

use crate::commands::declaration::Builtin;
use crate::commands::{CommandContext, CommandError, CommandOutcome, CommandResult};

pub(super) const COMMANDS: &[Builtin] = &[
    Builtin::new("expand", "Show all of the last tool call's output, or of the nth last", expand)
        .arguments("[n]"),
    Builtin::new("copy", "Copy the last answer, or the nth last, to the clipboard", copy)
        .arguments("[n]"),
    Builtin::new("history", "Show the last ten messages", history),
    Builtin::new("compact-display", "Toggle a denser display", dense).aliases(&["dense"]),
    Builtin::new("multiline", "Toggle whether Enter adds a line", multiline),
    Builtin::new("settings", "Show the settings of this session", settings),
];

const HISTORY_MESSAGES: usize = 10;
const EXCERPT_CHARS: usize = 100;

#[derive(Debug, thiserror::Error)]
#[error("There is no such tool call in the recent turns.")]
struct NoSuchCall;

#[derive(Debug, thiserror::Error)]
#[error("There is no such answer in the recent turns.")]
struct NoSuchAnswer;

fn expand(context: &CommandContext, number: &str) -> CommandResult {
    let number = if number.is_empty() { "1" } else { number };
    let Ok(number @ 1..) = number.parse::<usize>() else {
        return Err(CommandError::Usage("/expand [n]"));
    };
    let transcript = context.ui().transcript;
    let mut newest_first = transcript.blocks.iter().rev().filter_map(|block| match &block.body {
        Body::Tool(tool) => Some((&tool.target, tool.result.as_ref()?)),
        _ => None,
    });
    let (target, result) = newest_first.nth(number - 1).ok_or(CommandError::own(NoSuchCall))?;
    if let Some(items) = result.checklist.clone() {
        return Ok(CommandOutcome::report(Report::Checklist { items }));
    }
    if !result.patched.is_empty() {
        let files = result.patched.iter().map(|file| file.diff.clone()).collect();
        return Ok(CommandOutcome::Show(Notice::report(Level::Diff, Report::Diff { files })));
    }
    let Some(hunks) = result.diff.clone() else {
        return Ok(CommandOutcome::Show(Notice::new(Level::Verbatim, &result.content)));
    };
    let change = result.change.unwrap_or_default();
    let file = FileDiff { path: target.clone(), change, hunks, ..FileDiff::default() };
    Ok(CommandOutcome::Show(Notice::report(Level::Diff, Report::Diff { files: vec![file] })))
}

fn copy(context: &CommandContext, number: &str) -> CommandResult {
    let number = if number.is_empty() { "1" } else { number };
    let Ok(number @ 1..) = number.parse::<usize>() else {
        return Err(CommandError::Usage("/copy [n]"));
    };
    // What the model said between its calls is no part of the answer, so only a run's last words count.
    let mut runs = HashSet::new();
    let transcript = context.ui().transcript;
    let mut answers = transcript.blocks.iter().rev().filter_map(|block| match &block.body {
        Body::Answer(text) if runs.insert(&block.run_id) => Some(text),
        _ => None,
    });
    let text = answers.nth(number - 1).ok_or(CommandError::own(NoSuchAnswer))?.to_string();
    Ok(CommandOutcome::Show(Notice::report(Level::Verbatim, Report::Copy { text })))
}

fn history(context: &CommandContext, _: &str) -> CommandResult {
    let all = context.ui().last_messages;
    let latest = all.range(all.len().saturating_sub(HISTORY_MESSAGES)..);
    let messages = latest.map(|message| MessageExcerpt {
        role: message.role,
        text: excerpt(&message.content.to_string(), EXCERPT_CHARS),
    });
    Ok(CommandOutcome::report(Report::History { messages: messages.collect() }))
}

fn dense(context: &CommandContext, _: &str) -> CommandResult {
    Ok(context.toggle(Switch::Dense, |state| format!("Compact display {state}")))
}

fn multiline(context: &CommandContext, _: &str) -> CommandResult {
    Ok(context.toggle(Switch::Multiline, |state| format!("Multiline input {state}")))
}

fn settings(context: &CommandContext, _: &str) -> CommandResult {
    context.recorder.record(EventKind::ScreenChanged { screen: Screen::Settings });
    let ui = context.ui();
    Ok(CommandOutcome::report(Report::Settings { mode: ui.effective_mode(), model: ui.model }))
}

//! `/help`.

use praisonai_state::report::CommandHelp;
use praisonai_state::words::excerpt;

const SUMMARY_CHARS: usize = 70;

const MORE_HELP: &str = "
@ Mentions:
  @file.txt includes a file, @file.txt:10-20 some lines of it, and @src/ a folder's listing.

Features:
  The agent reads and changes files, runs commands and searches the web, as far as /status allows.
  It sums up a long conversation by itself.

Keys:
  Enter sends, or queues while a turn runs. Alt-Enter, Ctrl-J or a trailing \\ adds a line.
  Esc or Ctrl-C interrupts the turn. Ctrl-D leaves. Tab completes; @ picks a file.
  ↑ takes back a queued message. Ctrl-R searches, Ctrl-O expands, Ctrl-G opens $EDITOR.";

/// `/name arguments`, or for a command without a slash, `!arguments`.
fn usage(command: &CommandHelp) -> String {
    let CommandHelp { name, arguments, .. } = command;
    let gap = if name.starts_with('/') && !arguments.is_empty() { " " } else { "" };
    format!("{name}{gap}{arguments}")
}

pub(super) fn all(commands: &[CommandHelp]) -> String {
    let mut text = "Commands:\n".to_owned();
    for command in commands {
        let summary = excerpt(&command.summary, SUMMARY_CHARS);
        text += &format!("  {:<34} {summary}\n", usage(command));
    }
    text + MORE_HELP
}

pub(super) fn one(command: &CommandHelp) -> String {
    let mut text = format!("{}\n  {}", usage(command), command.summary);
    if let Some(source) = &command.source {
        text += &format!(" ({source})");
    }
    if !command.aliases.is_empty() {
        text += &format!("\n  Also: {}", command.aliases.join(", "));
    }
    text
}

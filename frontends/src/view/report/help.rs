//! `/help`.

use praisonai_state::report::CommandHelp;
use praisonai_state::words::excerpt;

use crate::view::line::{Line, Tone};

const SUMMARY_CHARS: usize = 70;
/// If the user has more commands of their own, the card has only their names.
const MAX_DESCRIBED: usize = 6;
/// The column at which a row of the card goes on after its heading.
const INDENT: usize = 11;

const MENTIONS: &str = "@file.txt, @file.txt:10-20 or @src/ goes along with the message.";
const FEATURES: &str = "It reads, edits, runs and searches, as far as /status allows.";
const KEYS: [(&str, &[(&str, &str)]); 4] = [
    (
        "Write",
        &[("Enter", "send or queue"), ("Shift-Enter", "or Ctrl-J: new line"), ("Ctrl-G", "editor")],
    ),
    (
        "Recall",
        &[("↑", "earlier, queued or cleared text"), ("Ctrl-R", "search"), ("Tab", "complete")],
    ),
    ("Steer", &[("Esc", "interrupt"), ("Esc Esc", "rewind"), ("Shift-Tab", "next mode")]),
    ("View", &[("Ctrl-O", "open what is folded"), ("Ctrl-L", "clear"), ("Ctrl-D", "leave")]),
];

fn row(heading: &str) -> Line {
    Line::new(Tone::Dim, &format!("  {heading:<0$}", INDENT - 2)).wrapped_at_words(INDENT)
}

/// Every command's name by group, and the keys, in about one screen.
pub(crate) fn card(commands: &[CommandHelp]) -> Vec<Line> {
    let title = Line::new(Tone::Strong, "Commands:");
    let mut lines = vec![
        title.and(Tone::Dim, " /help NAME explains one, and /help all each.").wrapped_at_words(2),
    ];
    for group in commands.chunk_by(|one, next| one.group == next.group) {
        let is_own = group[0].group.is_empty();
        let heading = if is_own { "Yours" } else { &group[0].group };
        if is_own && group.len() <= MAX_DESCRIBED {
            for (index, command) in group.iter().enumerate() {
                let line =
                    row(if index == 0 { heading } else { "" }).and(Tone::Accent, &usage(command));
                lines.push(
                    line.and(
                        Tone::Plain,
                        &format!("  {}", excerpt(&command.summary, SUMMARY_CHARS)),
                    ),
                );
            }
        } else {
            let names: Vec<_> = group
                .iter()
                .map(|command| {
                    if command.name.starts_with('/') {
                        command.name.clone()
                    } else {
                        usage(command)
                    }
                })
                .collect();
            lines.push(row(heading).and(Tone::Accent, &names.join(" ")));
        }
    }
    lines.extend(rest_of_card());
    lines
}

fn rest_of_card() -> Vec<Line> {
    let mut lines = vec![Line::new(Tone::Strong, "Keys:")];
    for (heading, keys) in KEYS {
        let mut line = row(heading);
        for (index, (key, meaning)) in keys.iter().enumerate() {
            line.push(Tone::Dim, if index == 0 { "" } else { " · " });
            line = line.and(Tone::Accent, key).and(Tone::Plain, &format!(" {meaning}"));
        }
        lines.push(line);
    }
    for (heading, text) in [("@ Mentions: ", MENTIONS), ("Features: ", FEATURES)] {
        lines.push(Line::new(Tone::Strong, heading).and(Tone::Plain, text).wrapped_at_words(2));
    }
    lines
}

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
    text + &rest_of_card().iter().map(Line::text).collect::<Vec<_>>().join("\n")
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

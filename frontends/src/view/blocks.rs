//! How each kind of block in the transcript looks. Tool calls are in `calls`.

use std::time::Duration;

use praisonai_state::event::{ChecklistItem, Level, Notice, Outcome};
use praisonai_state::report::Report;
use praisonai_state::ui::{Block, Run, RunState, ToolBlock, TurnEnd};
use praisonai_state::words::{counted, dollars, excerpt, head};
use praisonai_state::{Attachment, Input, Preferences, Text};

use super::entry::Entry;
use super::line::{BAR, Band, Line, Tone};
use super::report::{help_card, notice_text};
use super::{diff, markdown};

const MAX_TARGET_CHARS: usize = 100;
/// A message with more lines or characters than these is folded.
const MAX_MESSAGE_LINES: usize = 12;
const MAX_MESSAGE_CHARS: usize = 1500;

/// What the user typed, behind the prompt.
pub(super) fn user_input(text: &str) -> Vec<Line> {
    let mut lines = Vec::new();
    for line in text.lines() {
        let prefix = if lines.is_empty() { Preferences::DEFAULT_PROMPT } else { "  " };
        let line = Line::new(Tone::Accent, prefix).and(Tone::Strong, line);
        lines.push(line.wrapped_at_words(2).on_band(Band::Message));
    }
    lines
}

/// The first and last lines of a message that is too long to show whole.
pub(super) fn folded_input(text: &str) -> Option<Vec<Line>> {
    let lines: Vec<_> = text.lines().map(|line| head(line, MAX_MESSAGE_CHARS)).collect();
    if lines.len() <= MAX_MESSAGE_LINES && head(text, MAX_MESSAGE_CHARS) == text {
        return None;
    }
    let first = lines.len().min(4);
    let last = lines.len().saturating_sub(2).max(first);
    let kept = [&lines[..first], &lines[last..]].concat().join("\n");
    let mut folded: Vec<_> = user_input(&kept).into_iter().map(Line::on_one_row).collect();
    let note = if last > first {
        more_lines(last - first)
    } else {
        Line::new(Tone::Dim, "    … (Ctrl-O)")
    };
    folded.insert(first.min(folded.len()), note);
    Some(folded)
}

/// A line for each thing that went with a message.
pub(crate) fn attachments(input: &Input) -> Vec<Line> {
    input.attachments.iter().map(|attachment| Line::new(Tone::Dim, &describe(attachment))).collect()
}

fn describe(attachment: &Attachment) -> String {
    match attachment {
        Attachment::Image { name, .. } => format!("🖼 Included: {name} (image)"),
        Attachment::Listing { name, items, .. } => {
            format!("📁 Listed: {name} ({})", counted(*items, "item"))
        }
        Attachment::Shell { command, .. } => {
            format!("📄 Included: the output of {}", excerpt(command, MAX_TARGET_CHARS))
        }
        Attachment::Text { name, content } => {
            format!("📄 Included: {name} ({})", counted(content.chars().count(), "char"))
        }
    }
}

/// What some reasoning is about: its heading, or else its first words.
pub(super) fn thought_heading(text: &str) -> String {
    let first_line = text.trim_start().lines().next().unwrap_or_default();
    let words = head(first_line.trim_start_matches('#').trim(), 200);
    markdown::without_marks(words).trim_matches('*').to_owned()
}

/// The one row that stands for reasoning.
pub(super) fn thought(block: &Block, text: &Text) -> Line {
    thought_time(block)
        .and(Tone::Dim, &format!(": {}", thought_heading(&text.to_string())))
        .on_one_row()
}

pub(super) fn whole_thought(block: &Block, text: &Text, highlights: bool) -> Vec<Entry> {
    let mut entries = vec![thought_time(block).into()];
    for entry in markdown::render(&text.to_string(), highlights) {
        entries.push(match entry {
            Entry::Text(line) => {
                let indent = line.hanging_indent.unwrap_or(0) + 2;
                Line::new(Tone::Dim, &format!("{BAR} "))
                    .append(&line)
                    .wrapped_at_words(indent)
                    .into()
            }
            other => other,
        });
    }
    entries
}

fn thought_time(block: &Block) -> Line {
    Line::new(Tone::Dim, &format!("• Thought for {}", duration(time_open(block))))
}

/// How long a block was streaming or running.
pub(super) fn time_open(block: &Block) -> Duration {
    block.closed_at.unwrap_or(block.timestamp).since(block.timestamp)
}

/// `0.4s`, `12s`, `3m 05s` or `1h 20m`.
pub(super) fn duration(time: Duration) -> String {
    match time.as_secs() {
        0..10 => format!("{:.1}s", time.as_secs_f64()),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

pub(super) fn checklist_item(item: &ChecklistItem, is_current: bool) -> Line {
    let line = match (item.done, is_current) {
        (true, _) => Line::new(Tone::Good, "  ☑ ").and(Tone::Dim, &item.text),
        (false, true) => Line::new(Tone::Accent, "  ☐ ").and(Tone::Strong, &item.text),
        (false, false) => Line::new(Tone::Dim, "  ☐ ").and(Tone::Plain, &item.text),
    };
    line.wrapped_at_words(4)
}

/// The line that ends a turn.
pub(super) fn turn_end(end: &TurnEnd) -> Line {
    let time = duration(Duration::from_millis(end.duration));
    let mut facts = vec![match end.state {
        RunState::Failed => format!("Failed after {time}"),
        RunState::Cancelled => format!("Stopped after {time}"),
        _ => format!("Done in {time}"),
    }];
    if end.changed_files > 0 {
        facts.push(format!("{} changed", counted(end.changed_files, "file")));
    }
    facts.extend(end.cost.filter(|cost| *cost > 0.0).map(dollars));
    if end.changed_files > 0 {
        facts.push("/diff · /undo".to_owned());
    }
    Line::new(Tone::Dim, &format!("── {}", facts.join(" · "))).wrapped_at_words(3)
}

pub(crate) fn notice(notice: &Notice) -> Vec<Line> {
    match notice.report.as_deref() {
        Some(Report::Diff { files } | Report::Changes { files }) => {
            return files.iter().flat_map(diff::unified).collect();
        }
        Some(Report::Help { commands, in_full: false }) => return help_card(commands),
        _ => {}
    }
    let text = notice_text(notice);
    let paragraphs = |tone, text: &str| text.lines().map(|line| prose(tone, line)).collect();
    match notice.level {
        Level::Output => text.lines().map(command_output).collect(),
        Level::Verbatim => Line::many(Tone::Plain, &text).collect(),
        Level::Diff => diff::from_text(&text),
        Level::Info => paragraphs(Tone::Dim, &text),
        Level::Warning => paragraphs(Tone::Warning, &text),
        Level::Error => paragraphs(Tone::Bad, &format!("Error: {text}")),
    }
}

fn prose(tone: Tone, text: &str) -> Line {
    Line::new(tone, text).wrapped_at_words(0)
}

/// An indented line of a slash command's output is a list item, so its later rows are indented
/// more.
fn command_output(text: &str) -> Line {
    let indent = text.len() - text.trim_start_matches(' ').len();
    let hanging_indent = if indent == 0 { 0 } else { indent + 2 };
    Line::new(Tone::Plain, text).wrapped_at_words(hanging_indent)
}

/// What stands before a call, and says how it went.
pub(super) fn mark(outcome: Option<Outcome>) -> Line {
    match outcome {
        None => Line::new(Tone::Accent, "⚙ "),
        Some(Outcome::Ok) => Line::new(Tone::Good, "✓ "),
        Some(Outcome::Error) => Line::new(Tone::Bad, "✗ "),
        Some(Outcome::Denied | Outcome::NotRun | Outcome::Interrupted) => {
            Line::new(Tone::Warning, "⊘ ")
        }
    }
}

/// A call as a pipe's log has it: its tool's name, its target and how it went.
pub(crate) fn tool(tool: &ToolBlock) -> Line {
    let mut line = mark(tool.result.as_ref().map(|result| result.outcome));
    line.push(Tone::Strong, &excerpt(&tool.tool, MAX_TARGET_CHARS));
    if !tool.target.is_empty() {
        line.push(Tone::Plain, &format!(" {}", excerpt(&tool.target, MAX_TARGET_CHARS)));
    }
    if let Some(result) = &tool.result {
        line.push(Tone::Dim, &format!(" · {}", result.summary));
    }
    line.wrapped_at_words(2)
}

/// Stands for the lines that a fold leaves out.
pub(crate) fn more_lines(count: usize) -> Line {
    Line::new(Tone::Dim, &format!("    … {} (Ctrl-O)", counted(count, "more line"))).on_one_row()
}

/// The line that ends a turn in verbose mode.
pub(crate) fn turn_summary(number: u64, run: &Run) -> Line {
    let seconds = match (run.started_at, run.ended_at) {
        (Some(start), Some(end)) => end.since(start).as_secs_f64(),
        _ => 0.0,
    };
    let words = run.output().to_string().split_whitespace().count();
    let text = format!("─── Task #{number} completed ({seconds:.1}s, {words} words) ───");
    Line::new(Tone::Dim, &text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::view::line::plain_text;

    #[test]
    fn a_thought_is_known_by_its_heading_or_its_first_words() {
        for (text, heading) in [
            ("\n**Plan**\n\nHm.", "Plan"),
            ("## A `b`", "A b"),
            ("**Half a he", "Half a he"),
            ("So, x.\nY", "So, x."),
        ] {
            assert_eq!(thought_heading(text), heading);
        }
    }

    #[test]
    fn a_long_message_keeps_its_first_and_last_lines() {
        let text: String = (1..=13).map(|number| format!("{number}\n")).collect();
        let folded = plain_text(&folded_input(&text).unwrap());
        assert_eq!(
            folded,
            ["❯ 1", "  2", "  3", "  4", "    … 7 more lines (Ctrl-O)", "  12", "  13"]
        );
        assert_eq!(folded_input("one\ntwo"), None);
    }
}

//! How each kind of block in the transcript looks.

use praisonai_state::diff::Hunk;
use praisonai_state::event::{Level, Notice, Outcome, PatchedFile, ToolResult};
use praisonai_state::report::Report;
use praisonai_state::ui::{Run, ToolBlock};
use praisonai_state::words::{counted, excerpt};
use praisonai_state::{Attachment, Input, Preferences};

use super::diff;
use super::line::{Line, Tone};
use super::report::notice_text;

const MAX_TARGET_CHARS: usize = 100;
/// How many of the first lines of its diff stand under a call.
const MAX_DIFF_LINES: usize = 20;
/// How many of the last lines of a command's output stand under its call.
const MAX_OUTPUT_LINES: usize = 4;

/// What the user typed, behind the prompt.
pub(super) fn user_input(text: &str) -> Vec<Line> {
    let mut lines = Vec::new();
    for line in text.lines() {
        let prefix = if lines.is_empty() { Preferences::DEFAULT_PROMPT } else { "  " };
        lines.push(Line::new(Tone::Accent, prefix).and(Tone::Strong, line));
    }
    lines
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

/// One line of the model's reasoning.
pub(super) fn reasoning(text: &str) -> Line {
    prose(Tone::Dim, text)
}

pub(crate) fn notice(notice: &Notice) -> Vec<Line> {
    if let Some(Report::Diff { files }) = notice.report.as_deref() {
        return files.iter().flat_map(diff::unified).collect();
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

/// A call on one line: its tool, its target and how it went.
pub(crate) fn tool(tool: &ToolBlock) -> Line {
    let mut line = match tool.result.as_ref().map(|result| result.outcome) {
        None => Line::new(Tone::Accent, "⚙ "),
        Some(Outcome::Ok) => Line::new(Tone::Good, "✓ "),
        Some(Outcome::Error) => Line::new(Tone::Bad, "✗ "),
        Some(Outcome::Denied | Outcome::NotRun | Outcome::Interrupted) => {
            Line::new(Tone::Warning, "⊘ ")
        }
    };
    line.push(Tone::Strong, &excerpt(&tool.tool, MAX_TARGET_CHARS));
    if !tool.target.is_empty() {
        line.push(Tone::Plain, &format!(" {}", excerpt(&tool.target, MAX_TARGET_CHARS)));
    }
    if let Some(result) = &tool.result {
        line.push(Tone::Dim, &format!(" · {}", result.summary));
    }
    line.wrapped_at_words(2)
}

/// The rows of a call that has not finished: the call, and the latest of its output.
pub(super) fn running_tool(call: &ToolBlock, columns: usize) -> Vec<Line> {
    let latest_first: Vec<_> = call.output.lines().rev().take(MAX_OUTPUT_LINES).collect();
    let mut rows = vec![tool(call).truncate(columns)];
    rows.extend(latest_first.iter().rev().map(|line| output_row(line, columns)));
    rows
}

/// What stands under a finished call: the start of its diff, or the end of a command's output.
pub(super) fn tool_details(tool: &ToolBlock, columns: usize) -> Vec<Line> {
    let Some(result) = &tool.result else { return Vec::new() };
    if !result.patched.is_empty() {
        let of_file = |file: &PatchedFile| {
            [vec![output_row(&file.diff.path, columns)], start_of_diff(&file.diff.hunks, columns)]
                .concat()
        };
        return result.patched.iter().flat_map(of_file).collect();
    }
    match &result.diff {
        Some(hunks) => start_of_diff(hunks, columns),
        None => end_of_output(result, columns),
    }
}

fn start_of_diff(hunks: &[Hunk], columns: usize) -> Vec<Line> {
    let lines = diff::numbered(hunks);
    let mut rows: Vec<_> =
        lines.iter().take(MAX_DIFF_LINES).map(|line| line.truncate(columns)).collect();
    if lines.len() > MAX_DIFF_LINES {
        rows.push(hidden_lines_note(lines.len() - MAX_DIFF_LINES));
    }
    rows
}

fn end_of_output(result: &ToolResult, columns: usize) -> Vec<Line> {
    let Some(printed) = result.printed else { return Vec::new() };
    let lines: Vec<_> = result.content.lines().take(printed).collect();
    let hidden = lines.len().saturating_sub(MAX_OUTPUT_LINES);
    let mut rows = Vec::new();
    if hidden > 0 {
        rows.push(hidden_lines_note(hidden));
    }
    rows.extend(lines[hidden..].iter().map(|line| output_row(line, columns)));
    rows
}

fn hidden_lines_note(count: usize) -> Line {
    Line::new(Tone::Dim, &format!("  … {} (Ctrl-O or /expand)", counted(count, "more line")))
}

fn output_row(line: &str, columns: usize) -> Line {
    Line::new(Tone::Dim, &format!("  {line}")).truncate(columns)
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
    fn only_the_end_of_what_a_command_printed_stands_under_its_call() {
        let cases: [(Option<usize>, &[&str]); 3] = [
            (None, &[]),
            (Some(2), &["  1", "  2"]),
            (Some(5), &["  … 1 more line (Ctrl-O or /expand)", "  2", "  3", "  4", "  5"]),
        ];
        for (printed, expected) in cases {
            let result = ToolResult { printed, ..ToolResult::ok("1\n2\n3\n4\n5\nExit code 0", "") };
            assert_eq!(plain_text(&end_of_output(&result, 80)), expected, "{printed:?}");
        }
    }
}

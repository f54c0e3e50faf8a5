//! How a tool call looks in the transcript: in short, and in full.

use std::collections::BTreeSet;
use std::sync::Arc;

use praisonai_state::diff::{ChangeKind, FileDiff, Hunk};
use praisonai_state::event::{Outcome, ToolResult};
use praisonai_state::ui::{Block, Body, ToolBlock};
use praisonai_state::words::{counted, excerpt};

use super::line::{Line, Tone};
use super::verbs::{Kind, Verb};
use super::{blocks, diff};

const MAX_TARGET_CHARS: usize = 70;
/// How many of the last lines of its output stand under a command that has failed, or is running.
const OUTPUT_LINES: usize = 5;
/// How much of a file that was read is shown when its call is opened. The rest is in the file.
const READ_LINES: usize = 10;
const EXCERPTED_FILES: usize = 4;
const LISTED_FILES: usize = 20;

/// Whether the call only looked round, and went well, so that it can share a row with others.
pub(super) fn is_exploring(call: &ToolBlock) -> bool {
    let went_well =
        |result: &Arc<ToolResult>| result.outcome == Outcome::Ok && result.blocked.is_empty();
    let only_looks = call.only_looks
        || matches!(Verb::of(&call.tool).kind, Kind::Read | Kind::Search | Kind::Checklist);
    only_looks && call.result.as_ref().is_some_and(went_well)
}

/// The one row for a run of calls that looked round. A run of checklists has none.
pub(super) fn explored(blocks: &[Arc<Block>]) -> Option<Line> {
    let mut calls = Vec::new();
    for block in blocks {
        if let Body::Tool(call) = &block.body
            && Verb::of(&call.tool).kind != Kind::Checklist
        {
            calls.push(call);
        }
    }
    let start = Line::new(Tone::Dim, "• ");
    if let [only] = calls.as_slice() {
        let summary =
            only.result.as_ref().filter(|_| !only.only_looks).map(|result| &result.summary);
        let row = start.append(&phrase(&Verb::of(&only.tool).past, &only.target, MAX_TARGET_CHARS));
        return Some(with_note(row, summary.map_or("", String::as_str)).on_one_row());
    }
    let of_kind = |kind| calls.iter().filter(move |call| Verb::of(&call.tool).kind == kind);
    let mut seen = BTreeSet::new();
    let files: Vec<_> = of_kind(Kind::Read).filter(|call| seen.insert(&call.target)).collect();
    let counts = [
        (files.len(), "file"),
        (of_kind(Kind::Search).count(), "search"),
        (of_kind(Kind::Command).count(), "command"),
    ];
    let counts: Vec<_> = counts
        .into_iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, noun)| counted(count, noun))
        .collect();
    if counts.is_empty() {
        return None;
    }
    let file_names = files.iter().filter_map(|call| call.target.rsplit('/').next());
    let names: Vec<_> =
        file_names.chain(of_kind(Kind::Command).map(|call| call.target.as_str())).collect();
    let row = start.append(&phrase("Explored", &counts.join(", "), MAX_TARGET_CHARS));
    Some(with_note(row, &excerpt(&names.join(", "), 200)).on_one_row())
}

/// A finished call's row, and the little that must be seen of its result.
pub(super) fn in_short(block: &Block, call: &ToolBlock, highlights: bool) -> Vec<Line> {
    let Some(result) = &call.result else { return vec![row(call)] };
    if let Some(lines) = edits(call, result, |path, hunks| diff::excerpt(path, hunks, highlights)) {
        return lines;
    }
    let heading = timed(row(call), block, call);
    // Blank lines and rules would crowd out the few that are shown.
    let output: Vec<_> =
        printed(result).filter(|line| line.contains(char::is_alphanumeric)).collect();
    if result.outcome == Outcome::Ok {
        let last_line = excerpt(output.last().unwrap_or(&""), 200);
        // What the sandbox has refused must not be cut off.
        return vec![if result.blocked.is_empty() {
            with_note(heading, &last_line).on_one_row()
        } else {
            heading
        }];
    }
    let hidden = output.len().saturating_sub(OUTPUT_LINES);
    let mut lines = vec![heading];
    if hidden > 0 {
        lines.push(blocks::more_lines(hidden));
    }
    lines.extend(output[hidden..].iter().map(|line| output_row(line)));
    lines
}

/// A finished call with all of its result. Output is not indented, so that it copies cleanly.
pub(super) fn in_full(
    block: &Block,
    call: &ToolBlock,
    highlights: bool,
    is_latest: bool,
) -> Vec<Line> {
    let Some(result) = &call.result else { return vec![row(call)] };
    if let Some(lines) = edits(call, result, |path, hunks| diff::numbered(path, hunks, highlights))
    {
        return lines;
    }
    if let Some(items) = &result.checklist {
        let heading = Line::new(Tone::Dim, "• ").and(Tone::Strong, "Checklist");
        return [heading]
            .into_iter()
            .chain(items.iter().map(|item| blocks::checklist_item(item, false)))
            .collect();
    }
    let mut lines = vec![timed(headline(call, usize::MAX / 2), block, call)];
    let is_long_read = Verb::of(&call.tool).kind == Kind::Read && !is_latest;
    let shown = if is_long_read { READ_LINES } else { result.printed.unwrap_or(usize::MAX) };
    lines.extend(Line::many(Tone::Plain, &result.content).take(shown));
    let total = result.content.lines().count();
    if is_long_read && total > shown {
        lines.push(Line::new(
            Tone::Dim,
            &format!("… {} of the file", counted(total - shown, "more line")),
        ));
    }
    lines
}

/// A call on one line: what it did, to what, and how that went.
pub(crate) fn row(call: &ToolBlock) -> Line {
    headline(call, MAX_TARGET_CHARS)
}

/// What a call that has not finished is doing.
pub(super) fn activity(call: &ToolBlock) -> String {
    phrase(&Verb::of(&call.tool).present, &call.target, MAX_TARGET_CHARS).text()
}

/// The latest output of a call that has not finished.
pub(super) fn latest_output(call: &ToolBlock) -> Vec<Line> {
    let mut rows: Vec<_> = call.output.lines().rev().take(OUTPUT_LINES).map(output_row).collect();
    rows.reverse();
    rows
}

fn headline(call: &ToolBlock, max_chars: usize) -> Line {
    let verb = Verb::of(&call.tool);
    let Some(result) = &call.result else {
        return blocks::mark(None).append(&phrase(&verb.present, &call.target, max_chars));
    };
    let has_run = result.exit_code.is_some() || result.signal.is_some() || result.timed_out;
    let words = match result.outcome {
        Outcome::Ok => result.change.map_or(verb.past, |change| change_verb(change).to_owned()),
        Outcome::Error if has_run => verb.past,
        Outcome::Error => format!("Could not {}", verb.infinitive),
        Outcome::Denied | Outcome::NotRun => format!("Did not {}", verb.infinitive),
        Outcome::Interrupted => verb.present,
    };
    let line = blocks::mark(Some(result.outcome)).append(&phrase(&words, &call.target, max_chars));
    let has_just_passed =
        result.exit_code == Some(0) && result.blocked.is_empty() && result.task_id.is_none();
    if result.diff.is_some() {
        with_counts(line, &result.summary).wrapped_at_words(2)
    } else {
        with_note(line, if has_just_passed { "" } else { &result.summary }).wrapped_at_words(2)
    }
}

/// For a call that changed files: a row for each, with what `lines_of` shows of its hunks.
fn edits(
    call: &ToolBlock,
    result: &ToolResult,
    lines_of: impl Fn(&str, &[Hunk]) -> Vec<Line>,
) -> Option<Vec<Line>> {
    if result.patched.is_empty() {
        return Some([vec![row(call)], lines_of(&call.target, result.diff.as_ref()?)].concat());
    }
    let mut lines = Vec::new();
    for file in result.patched.iter().map(|file| &file.diff) {
        lines.push(file_row(file));
        lines.extend(lines_of(&file.path, &file.hunks));
    }
    if result.outcome != Outcome::Ok {
        lines.push(row(call));
    }
    Some(lines)
}

/// A row for each changed file, with a few of its lines unless there are many files.
pub(super) fn files_in_short(files: &[FileDiff], highlights: bool) -> Vec<Line> {
    let mut lines = Vec::new();
    for file in files.iter().take(LISTED_FILES) {
        lines.push(file_row(file));
        if files.len() <= EXCERPTED_FILES {
            lines.extend(diff::excerpt(&file.path, &file.hunks, highlights));
        }
    }
    if files.len() > LISTED_FILES {
        let more = counted(files.len() - LISTED_FILES, "more file");
        lines.push(Line::new(Tone::Dim, &format!("    … {more} (Ctrl-O)")));
    }
    lines
}

fn file_row(file: &FileDiff) -> Line {
    let words = phrase(change_verb(file.change), &file.escaped_path(), MAX_TARGET_CHARS);
    let heading = blocks::mark(Some(Outcome::Ok)).append(&words);
    heading.and(Tone::Plain, "  ").append(&diff::counts(file)).wrapped_at_words(2)
}

fn change_verb(change: ChangeKind) -> &'static str {
    match change {
        ChangeKind::Created => "Created",
        ChangeKind::Modified => "Edited",
        ChangeKind::Deleted => "Deleted",
    }
}

fn phrase(verb: &str, target: &str, max_chars: usize) -> Line {
    let line = Line::new(Tone::Strong, verb);
    if target.is_empty() {
        line
    } else {
        line.and(Tone::Plain, &format!(" {}", excerpt(target, max_chars)))
    }
}

fn with_note(line: Line, note: &str) -> Line {
    if note.is_empty() { line } else { line.and(Tone::Dim, &format!(" · {note}")) }
}

/// Adds an edit's summary, with its counts in colour.
fn with_counts(line: Line, summary: &str) -> Line {
    let mut line = line.and(Tone::Plain, " ");
    for word in summary.split(' ') {
        let tone = match word.chars().next() {
            Some('+') => Tone::Good,
            Some('-') => Tone::Bad,
            _ => Tone::Warning,
        };
        line = line.and(Tone::Plain, " ").and(tone, word);
    }
    line
}

/// Adds how long a command took, unless that was no time to speak of.
fn timed(line: Line, block: &Block, call: &ToolBlock) -> Line {
    let took = blocks::time_open(block);
    if Verb::of(&call.tool).kind == Kind::Command && took.as_secs() > 0 {
        with_note(line, &blocks::duration(took))
    } else {
        line
    }
}

fn printed(result: &ToolResult) -> impl Iterator<Item = &str> {
    result.content.lines().take(result.printed.unwrap_or(0))
}

fn output_row(line: &str) -> Line {
    Line::new(Tone::Dim, &format!("    {line}")).on_one_row()
}

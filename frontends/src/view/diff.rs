//! Diffs as text, and in colour.

use praisonai_state::diff::{ChangeKind, DiffLine, FileDiff, Hunk, Omitted};
use praisonai_state::words::counted;

use super::blocks;
use super::escape::exact;
use super::line::{Band, Line, Tone};
use super::markdown::highlight::Highlighter;

/// How many changed lines stand under an edit.
const EXCERPT_LINES: usize = 5;
/// Later lines of a diff are not highlighted, since that would hold up the screen.
const HIGHLIGHTED_LINES: usize = 300;
/// The width of a line's number and its sign.
const GUTTER: usize = 7;

/// A line of a unified diff, before it is made safe to print.
struct RawLine {
    tone: Tone,
    text: String,
}

impl RawLine {
    fn dim(text: String) -> Self {
        Self { tone: Tone::Dim, text }
    }
}

/// A file's diff in the unified format, with a line for what that format cannot show.
pub(crate) fn unified_text(file: &FileDiff) -> String {
    unified_lines(file).into_iter().map(|line| line.text + "\n").collect()
}

/// The same as [`unified_text`], in colour.
pub(super) fn unified(file: &FileDiff) -> Vec<Line> {
    unified_lines(file).iter().map(|raw| printable_line(raw.tone, &raw.text)).collect()
}

/// Colours a diff that exists only as text, such as git's, by the sign of each line.
pub(super) fn from_text(diff: &str) -> Vec<Line> {
    let mut lines = Vec::new();
    for line in diff.lines() {
        let tone = match line.chars().next() {
            Some('+') => Tone::Good,
            Some('-') => Tone::Bad,
            _ => Tone::Dim,
        };
        lines.push(Line::new(tone, &exact(line)));
    }
    lines
}

/// What a question shows of a change: the file's names, and then its numbered lines.
pub(super) fn preview(file: &FileDiff) -> Vec<Line> {
    let without_hunks = FileDiff { hunks: Vec::new(), path: file.path.clone(), ..*file };
    let mut lines = Vec::new();
    for line in unified_text(&without_hunks).lines() {
        lines.push(Line::new(Tone::Dim, &format!("  {}", exact(line))));
    }
    lines.extend(numbered(&file.path, &file.hunks, false));
    lines
}

/// `+3 -1`, or what there is to say of a file whose lines are not compared.
pub(crate) fn counts(file: &FileDiff) -> Line {
    let mut line = match file.omitted {
        Some(Omitted::Binary { .. }) => Line::new(Tone::Dim, "binary"),
        Some(Omitted::TooLarge) => Line::new(Tone::Dim, "too much to show"),
        Some(Omitted::Missing) => Line::new(Tone::Dim, "missing from the store"),
        None => Line::new(Tone::Good, &format!("+{}", file.added()))
            .and(Tone::Bad, &format!(" -{}", file.removed())),
    };
    if let Some(mode) = file.mode {
        line.push(Tone::Dim, &format!(" mode {:o} → {:o}", mode.before, mode.after));
    }
    line
}

/// `3 files changed  +9 -2`.
pub(super) fn total(files: &[FileDiff]) -> Line {
    let sum = |count: fn(&FileDiff) -> usize| files.iter().map(count).sum::<usize>();
    Line::new(Tone::Plain, &format!("{} changed  ", counted(files.len(), "file")))
        .and(Tone::Good, &format!("+{}", sum(FileDiff::added)))
        .and(Tone::Bad, &format!(" -{}", sum(FileDiff::removed)))
}

/// The lines of hunks, each with its number in place of the hunks' headers.
pub(crate) fn numbered(path: &str, hunks: &[Hunk], highlights: bool) -> Vec<Line> {
    let mut lines = Vec::new();
    for hunk in hunks {
        if !lines.is_empty() {
            lines.push(Line::new(Tone::Dim, "    ⋮"));
        }
        let mut highlighter = if highlights { Highlighter::for_file(path) } else { None };
        for (number, line) in with_numbers(hunk) {
            highlighter.take_if(|_| lines.len() > HIGHLIGHTED_LINES);
            lines.push(numbered_line(number, line, highlighter.as_mut()).wrapped_at_words(GUTTER));
        }
    }
    lines
}

/// The first few changed lines, each cut to one row. Removed ones leave room for added ones.
pub(super) fn excerpt(path: &str, hunks: &[Hunk], highlights: bool) -> Vec<Line> {
    let is_added = |line: &DiffLine| matches!(line, DiffLine::Added(_));
    let changed: Vec<_> = hunks
        .iter()
        .flat_map(with_numbers)
        .filter(|(_, line)| is_added(line) || matches!(line, DiffLine::Removed(_)))
        .collect();
    let added = changed.iter().filter(|(_, line)| is_added(line)).count();
    // One more line takes no more room than the note that it is left out.
    let room = if changed.len() == EXCERPT_LINES + 1 { changed.len() } else { EXCERPT_LINES };
    let mut room_for_removed = room.saturating_sub(added).max(room / 2);
    let mut lines = Vec::new();
    for (number, line) in &changed {
        if lines.len() == room || (!is_added(line) && room_for_removed == 0) {
            continue;
        }
        room_for_removed -= usize::from(!is_added(line));
        // The lines are no neighbours, so none passes its state on to the next.
        let mut highlighter = if highlights { Highlighter::for_file(path) } else { None };
        lines.push(numbered_line(*number, line, highlighter.as_mut()).on_one_row());
    }
    if changed.len() > lines.len() {
        lines.push(blocks::more_lines(changed.len() - lines.len()));
    }
    lines
}

/// Each line with its number in the new version, or in the old one if only that has it.
fn with_numbers(hunk: &Hunk) -> impl Iterator<Item = (usize, &DiffLine)> {
    let mut old_number = hunk.old_start;
    let mut new_number = hunk.new_start;
    hunk.lines.iter().map(move |line| {
        let number = if matches!(line, DiffLine::Removed(_)) { old_number } else { new_number };
        old_number += usize::from(matches!(line, DiffLine::Context(_) | DiffLine::Removed(_)));
        new_number += usize::from(matches!(line, DiffLine::Context(_) | DiffLine::Added(_)));
        (number, line)
    })
}

fn numbered_line(number: usize, line: &DiffLine, highlighter: Option<&mut Highlighter>) -> Line {
    let (sign, text, band) = match line {
        DiffLine::Added(text) => ("+", text, Some(Band::Added)),
        DiffLine::Removed(text) => ("-", text, Some(Band::Removed)),
        DiffLine::Context(text) => (" ", text, None),
        DiffLine::NoNewline => return Line::new(Tone::Dim, &format!("      {line}")),
    };
    let text = exact(text.strip_suffix('\r').unwrap_or(text));
    let code = highlighter
        .and_then(|highlighter| highlighter.line(&text))
        .unwrap_or_else(|| Line::new(Tone::Plain, &text));
    let gutter = Line::new(Tone::Dim, &format!("{number:>5} ")).and(tone_of(line), sign);
    Line { band, ..gutter.append(&code) }
}

fn unified_lines(file: &FileDiff) -> Vec<RawLine> {
    let path = file.escaped_path();
    let mut lines = Vec::new();
    if let Some(mode) = file.mode {
        lines.push(RawLine::dim(format!("{path}: mode {:o} → {:o}", mode.before, mode.after)));
    }
    match file.omitted {
        Some(Omitted::TooLarge) => {
            lines.push(RawLine::dim(format!("{path}: changed (too much to show)")));
        }
        Some(Omitted::Missing) => {
            let text = format!("{path}: changed (its content is missing from the store)");
            lines.push(RawLine::dim(text));
        }
        Some(Omitted::Binary { bytes_before, bytes_after }) => {
            lines.extend(file_header(file));
            let text = format!("Binary content: {bytes_before} bytes, then {bytes_after}");
            lines.push(RawLine::dim(text));
        }
        // Only the mode has changed.
        None if file.mode.is_some() && file.hunks.is_empty() => {}
        None => {
            lines.extend(file_header(file));
            lines.extend(file.hunks.iter().flat_map(hunk_lines));
        }
    }
    lines
}

fn file_header(file: &FileDiff) -> [RawLine; 2] {
    let old = match file.change {
        ChangeKind::Created => "--- /dev/null".to_owned(),
        _ => format!("--- a/{}", file.escaped_path()),
    };
    let new = match file.change {
        ChangeKind::Deleted => "+++ /dev/null".to_owned(),
        _ => format!("+++ b/{}", file.escaped_path()),
    };
    [RawLine { tone: Tone::Bad, text: old }, RawLine { tone: Tone::Good, text: new }]
}

fn hunk_lines(hunk: &Hunk) -> Vec<RawLine> {
    let old = line_range(hunk.old_start, hunk.old_lines);
    let new = line_range(hunk.new_start, hunk.new_lines);
    let mut lines = vec![RawLine::dim(format!("@@ -{old} +{new} @@"))];
    for line in &hunk.lines {
        lines.push(RawLine { tone: tone_of(line), text: line.to_string() });
    }
    lines
}

/// The unified format leaves out a count of one.
fn line_range(start: usize, count: usize) -> String {
    if count == 1 { start.to_string() } else { format!("{start},{count}") }
}

fn tone_of(line: &DiffLine) -> Tone {
    match line {
        DiffLine::Added(_) => Tone::Good,
        DiffLine::Removed(_) => Tone::Bad,
        DiffLine::Context(_) | DiffLine::NoNewline => Tone::Dim,
    }
}

/// Shows every control character, except for the carriage return of a CRLF line ending.
fn printable_line(tone: Tone, text: &str) -> Line {
    Line::new(tone, &exact(text.strip_suffix('\r').unwrap_or(text)))
}

#[cfg(test)]
mod tests {
    use praisonai_state::diff::ModeChange;

    use super::*;
    use crate::view::line::plain_text;

    #[test]
    fn each_kind_of_change_has_its_unified_form() {
        let file = FileDiff { path: "a.txt".into(), ..FileDiff::default() };
        let hunk = Hunk {
            old_start: 0,
            old_lines: 0,
            new_start: 1,
            new_lines: 1,
            lines: vec![DiffLine::Added("hi".into()), DiffLine::NoNewline],
        };
        let binary = Omitted::Binary { bytes_before: 1, bytes_after: 2 };
        let table = [
            (
                FileDiff { change: ChangeKind::Created, hunks: vec![hunk], ..file.clone() },
                "--- /dev/null\n+++ b/a.txt\n@@ -0,0 +1 @@\n+hi\n\\ No newline at end of file\n",
            ),
            (
                FileDiff { change: ChangeKind::Deleted, ..file.clone() },
                "--- a/a.txt\n+++ /dev/null\n",
            ),
            (
                FileDiff { mode: Some(ModeChange { before: 0o644, after: 0o755 }), ..file.clone() },
                "a.txt: mode 644 → 755\n",
            ),
            (
                FileDiff { omitted: Some(binary), ..file.clone() },
                "--- a/a.txt\n+++ b/a.txt\nBinary content: 1 bytes, then 2\n",
            ),
        ];
        for (file, expected) in table {
            assert_eq!(unified_text(&file), expected);
        }
    }

    fn two_hunks() -> FileDiff {
        let hunk = |start, lines| Hunk {
            old_start: start,
            old_lines: 1,
            new_start: start,
            new_lines: 1,
            lines,
        };
        let replaced = vec![DiffLine::Removed("old\r".into()), DiffLine::Added("new".into())];
        let hunks = vec![hunk(2, replaced), hunk(9, vec![DiffLine::Context("-".into())])];
        FileDiff { path: "-a".into(), hunks, ..FileDiff::default() }
    }

    #[test]
    fn a_line_is_coloured_by_what_it_is_and_not_by_how_it_starts() {
        let mode = Some(ModeChange { before: 0o644, after: 0o755 });
        let expected = [
            Line::new(Tone::Dim, "-a: mode 644 → 755"),
            Line::new(Tone::Bad, "--- a/-a"),
            Line::new(Tone::Good, "+++ b/-a"),
            Line::new(Tone::Dim, "@@ -2 +2 @@"),
            Line::new(Tone::Bad, "-old"),
            Line::new(Tone::Good, "+new"),
            Line::new(Tone::Dim, "@@ -9 +9 @@"),
            Line::new(Tone::Dim, " -"),
        ];
        assert_eq!(unified(&FileDiff { mode, ..two_hunks() }), expected);
        assert_eq!(unified_text(&two_hunks()), two_hunks().to_string());
    }

    #[test]
    fn an_excerpt_shows_both_sides_of_a_long_replacement() {
        let lines =
            [vec![DiffLine::Removed("old".into()); 9], vec![DiffLine::Added("new".into()); 9]]
                .concat();
        let hunk = Hunk { old_start: 1, old_lines: 9, new_start: 1, new_lines: 9, lines };
        let expected = [
            "    1 -old",
            "    2 -old",
            "    1 +new",
            "    2 +new",
            "    3 +new",
            "    … 13 more lines (Ctrl-O)",
        ];
        assert_eq!(plain_text(&excerpt("a", &[hunk], false)), expected);
    }

    #[test]
    fn a_preview_numbers_the_lines_and_marks_the_gaps_between_hunks() {
        let expected =
            ["  --- a/-a", "  +++ b/-a", "    2 -old", "    2 +new", "    ⋮", "    9  -"];
        assert_eq!(plain_text(&preview(&two_hunks())), expected);
    }
}

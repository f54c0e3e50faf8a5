//! Diffs as text, and in colour.

use praisonai_state::diff::{ChangeKind, DiffLine, FileDiff, Hunk, Omitted};

use super::escape::exact;
use super::line::{Line, Tone};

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
    lines.extend(numbered(&file.hunks));
    lines
}

/// The lines of hunks, each with its number in place of the hunks' headers.
pub(super) fn numbered(hunks: &[Hunk]) -> Vec<Line> {
    let mut lines = Vec::new();
    for hunk in hunks {
        if !lines.is_empty() {
            lines.push(Line::new(Tone::Dim, "    ⋮"));
        }
        let mut old_number = hunk.old_start;
        let mut new_number = hunk.new_start;
        for line in &hunk.lines {
            let number = match line {
                DiffLine::Context(_) | DiffLine::Added(_) => new_number.to_string(),
                DiffLine::Removed(_) => old_number.to_string(),
                DiffLine::NoNewline => String::new(),
            };
            let content = printable_line(tone_of(line), &line.to_string());
            lines.push(Line::new(Tone::Dim, &format!("{number:>5} ")).append(&content));
            if matches!(line, DiffLine::Context(_) | DiffLine::Removed(_)) {
                old_number += 1;
            }
            if matches!(line, DiffLine::Context(_) | DiffLine::Added(_)) {
                new_number += 1;
            }
        }
    }
    lines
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
    fn a_preview_numbers_the_lines_and_marks_the_gaps_between_hunks() {
        let expected =
            ["  --- a/-a", "  +++ b/-a", "    2 -old", "    2 +new", "    ⋮", "    9  -"];
        assert_eq!(plain_text(&preview(&two_hunks())), expected);
    }
}

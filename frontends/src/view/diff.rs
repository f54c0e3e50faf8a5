//! Diffs as text, and in colour.

use praisonai_state::diff::{DiffLine, FileDiff, Hunk, Omitted};

use super::escape::exact;
use super::line::{Line, Tone};

/// A file's diff in the unified format, with a line for what that format cannot show.
pub(crate) fn unified_text(file: &FileDiff) -> String {
    let path = &file.path;
    let mode = match file.mode {
        Some(mode) => format!("{path}: mode {:o} → {:o}\n", mode.before, mode.after),
        None => String::new(),
    };
    let content = match file.omitted {
        Some(Omitted::TooLarge) => format!("{path}: changed (too much to show)\n"),
        Some(Omitted::Missing) => {
            format!("{path}: changed (its content is missing from the store)\n")
        }
        Some(Omitted::Binary { bytes_before, bytes_after }) => {
            format!("{file}Binary content: {bytes_before} bytes, then {bytes_after}\n")
        }
        None if file.mode.is_some() && file.hunks.is_empty() => String::new(),
        None => file.to_string(),
    };
    mode + &content
}

/// Any unified diff, such as git's, coloured by the sign of each line.
pub(crate) fn coloured(diff: &str) -> impl Iterator<Item = Line> {
    diff.lines().map(|line| {
        let tone = match line.chars().next() {
            Some('+') => Tone::Good,
            Some('-') => Tone::Bad,
            _ => Tone::Dim,
        };
        Line::new(tone, &exact(line))
    })
}

/// What a question shows of a change: the file's names, and then its numbered lines.
pub(crate) fn preview(file: &FileDiff) -> Vec<Line> {
    let heading = FileDiff { hunks: Vec::new(), path: file.path.clone(), ..*file };
    let heading = unified_text(&heading);
    let dimmed = heading.lines().map(|line| Line::new(Tone::Dim, &format!("  {}", exact(line))));
    dimmed.chain(numbered(&file.hunks)).collect()
}

/// The lines of hunks, each with its number in place of the hunks' headers.
pub(crate) fn numbered(hunks: &[Hunk]) -> Vec<Line> {
    let mut lines = Vec::new();
    for hunk in hunks {
        if !lines.is_empty() {
            lines.push(Line::new(Tone::Dim, "    ⋮"));
        }
        let mut old = hunk.old_start;
        let mut new = hunk.new_start;
        for line in &hunk.lines {
            let (number, tone) = match line {
                DiffLine::Context(_) => (new.to_string(), Tone::Dim),
                DiffLine::Added(_) => (new.to_string(), Tone::Good),
                DiffLine::Removed(_) => (old.to_string(), Tone::Bad),
                DiffLine::NoNewline => (String::new(), Tone::Dim),
            };
            old += usize::from(matches!(line, DiffLine::Context(_) | DiffLine::Removed(_)));
            new += usize::from(matches!(line, DiffLine::Context(_) | DiffLine::Added(_)));
            let text = line.to_string();
            let text = text.strip_suffix('\r').unwrap_or(&text);
            lines.push(Line::new(Tone::Dim, &format!("{number:>5} ")).and(tone, &exact(text)));
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use praisonai_state::diff::{ChangeKind, ModeChange};

    use super::*;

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
}

//! The difference between two versions of a file.

use std::time::{Duration, Instant};

use praisonai_state::diff::{ChangeKind, DiffLine, FileDiff, Hunk, Omitted};
use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::{ChangeTag, DiffOp};

use super::style::Styled;

const CONTEXT_LINES: usize = 3;
/// After this long a diff settles for a correct but longer answer.
const DIFF_TIMEOUT: Duration = Duration::from_millis(500);

/// How two versions of a file differ. Either of them may be absent.
pub fn diff(name: &str, before: Option<&[u8]>, after: Option<&[u8]>) -> FileDiff {
    let change = match (before, after) {
        (None, _) => ChangeKind::Created,
        (_, None) => ChangeKind::Deleted,
        _ => ChangeKind::Modified,
    };
    let mut file = FileDiff { path: name.to_owned(), change, ..FileDiff::default() };
    let old = Styled::new(before.unwrap_or_default());
    let new = Styled::new(after.unwrap_or_default());
    if old.is_binary() || new.is_binary() {
        file.omitted =
            Some(Omitted::Binary { bytes_before: old.body.len(), bytes_after: new.body.len() });
    } else {
        file.hunks = hunks(&old.body, &new.body);
    }
    file
}

/// The steps that lead from one list of lines to another. `similar::TextDiff` would do, but it brings
/// every algorithm with it in several forms, which is a third of a megabyte.
pub(super) fn line_operations(old: &[&[u8]], new: &[&[u8]]) -> Vec<DiffOp> {
    let mut operations = Compact::new(Replace::new(Capture::new()), old, new);
    let deadline = Some(Instant::now() + DIFF_TIMEOUT);
    let Ok(()) =
        myers::diff_deadline(&mut operations, old, 0..old.len(), new, 0..new.len(), deadline);
    operations.into_inner().into_inner().into_ops()
}

fn hunks(old: &[u8], new: &[u8]) -> Vec<Hunk> {
    let [old, new] =
        [old, new].map(|text| Vec::from_iter(text.split_inclusive(|byte| *byte == b'\n')));
    let mut hunks = Vec::new();
    for group in similar::group_diff_ops(line_operations(&old, &new), CONTEXT_LINES) {
        let Some(first) = group.first() else { continue };
        let old_lines: usize = group.iter().map(|op| op.old_range().len()).sum();
        let new_lines: usize = group.iter().map(|op| op.new_range().len()).sum();
        let mut lines = Vec::new();
        for change in group.iter().flat_map(|op| op.iter_changes(&old, &new)) {
            let text = String::from_utf8_lossy(change.value()).trim_end_matches('\n').to_owned();
            lines.push(match change.tag() {
                ChangeTag::Equal => DiffLine::Context(text),
                ChangeTag::Insert => DiffLine::Added(text),
                ChangeTag::Delete => DiffLine::Removed(text),
            });
            if !change.value().ends_with(b"\n") {
                lines.push(DiffLine::NoNewline);
            }
        }
        // Lines count from 1, but a side with no lines starts at the line before it.
        hunks.push(Hunk {
            old_start: first.old_range().start + usize::from(old_lines > 0),
            old_lines,
            new_start: first.new_range().start + usize::from(new_lines > 0),
            new_lines,
            lines,
        });
    }
    hunks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hunks_are_numbered_as_in_a_unified_diff() {
        for (before, after, expected) in [
            (None, Some("x\n"), "--- /dev/null\n+++ b/f\n@@ -0,0 +1 @@\n+x\n"),
            (Some("x\n"), None, "--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n"),
            (Some("\u{feff}x\n"), Some("x\n"), "--- a/f\n+++ b/f\n"),
            (
                Some("1\n2\n3\n4\n"),
                Some("1\n2\n3\n4\n5"),
                "--- a/f\n+++ b/f\n@@ -2,3 +2,4 @@\n 2\n 3\n 4\n+5\n\\ No newline at end of file\n",
            ),
        ] {
            let diff = diff("f", before.map(str::as_bytes), after.map(str::as_bytes));
            assert_eq!(diff.to_string(), expected);
        }
    }

    #[test]
    fn binary_content_is_given_only_by_its_size() {
        let diff = diff("f", Some(b"text"), Some(b"a\0b"));
        assert_eq!(diff.omitted, Some(Omitted::Binary { bytes_before: 4, bytes_after: 3 }));
        assert!(diff.hunks.is_empty());
    }
}

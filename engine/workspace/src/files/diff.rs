//! The difference between two versions of a file.

use std::time::Duration;

use praisonai_state::diff::{ChangeKind, DiffLine, FileDiff, Hunk, Omitted};
use similar::{ChangeTag, TextDiff};

use super::Styled;

/// After this long a diff settles for a correct but longer answer.
pub(super) const DIFF_TIMEOUT: Duration = Duration::from_millis(500);
const CONTEXT_LINES: usize = 3;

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
        file.hunks =
            hunks(&String::from_utf8_lossy(&old.body), &String::from_utf8_lossy(&new.body));
    }
    file
}

fn hunks(old: &str, new: &str) -> Vec<Hunk> {
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_lines(old, new);
    let mut hunks = Vec::new();
    for group in diff.grouped_ops(CONTEXT_LINES) {
        let Some(first) = group.first() else { continue };
        let old_lines: usize = group.iter().map(|op| op.old_range().len()).sum();
        let new_lines: usize = group.iter().map(|op| op.new_range().len()).sum();
        let mut lines = Vec::new();
        for change in group.iter().flat_map(|op| diff.iter_changes(op)) {
            let text = change.value().trim_end_matches('\n').to_owned();
            lines.push(match change.tag() {
                ChangeTag::Equal => DiffLine::Context(text),
                ChangeTag::Insert => DiffLine::Added(text),
                ChangeTag::Delete => DiffLine::Removed(text),
            });
            if change.missing_newline() {
                lines.push(DiffLine::NoNewline);
            }
        }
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

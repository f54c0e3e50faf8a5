//! Shows changes as diffs.

use std::collections::{BTreeMap, HashSet};
use std::io;

use praisonai_state::BytePath;
use praisonai_state::diff::{FileDiff, ModeChange, Omitted};
use praisonai_state::event::{FileChange, Tree, Version};
use praisonai_workspace::files;
use tokio_util::sync::CancellationToken;

use crate::compare::Purpose;
use crate::error::CheckpointError;
use crate::scanner::Occasion;
use crate::tracker::Tracker;
use crate::{log_path, version};

/// How much of a diff is shown. The files after that are only named.
const MAX_DIFF_BYTES: usize = 200_000;

/// A path's first and last version in a series of changes.
struct NetChange<'a> {
    before: &'a Version,
    after: &'a Version,
}

impl NetChange<'_> {
    fn mode(&self) -> Option<ModeChange> {
        let before = mode_of(self.before)?;
        let after = mode_of(self.after)?;
        if before == after { None } else { Some(ModeChange { before, after }) }
    }
}

impl Tracker<'_> {
    /// The diff from `baseline` to now, under the path `only` unless that is empty.
    ///
    /// `logged` are the changes that calls have made since, in order. They stand in for the
    /// baseline where it says nothing, as for a file in an unscanned folder. An ignored file is
    /// shown only if a file tool has changed it.
    pub fn diff_since(
        &self,
        baseline: Option<&Tree>,
        logged: &[FileChange],
        only: &str,
        cancel: &CancellationToken,
    ) -> Result<Vec<FileDiff>, CheckpointError> {
        let _guard = self.store.open()?;
        let mut changes = BTreeMap::new();
        let mut unscanned: Vec<&FileChange> = logged.iter().filter(|it| !it.ignored).collect();
        if let Some(tree) = baseline {
            let root = log_path::to_real(self.work_dir, &tree.root);
            // The user is asking, so even what no watcher can see is worth the time to find.
            self.scanner.lock().distrust_watcher();
            let after = self.scan_for(Occasion::After, &root, cancel)?;
            let before = self.read_tree(tree)?;
            let written: HashSet<&BytePath> = unscanned.iter().map(|change| &change.path).collect();
            for change in self.compare(Purpose::Show, &root, &before, &after)?.changes {
                if !change.ignored || written.contains(&change.path) {
                    changes.insert(change.path.clone(), change);
                }
            }
            unscanned.retain(|change| {
                let real = log_path::to_real(self.work_dir, &change.path);
                let entry = real.strip_prefix(&root).ok().and_then(|path| before.root.find(path));
                entry.is_none_or(|entry| entry.skipped().is_some())
            });
        }
        for change in unscanned {
            changes.entry(change.path.clone()).or_insert_with(|| self.brought_up_to_date(change));
        }
        let changes: Vec<FileChange> = changes.into_values().collect();
        self.describe(&changes, only)
    }

    /// The change from what was at a path before `change` to what is there now.
    fn brought_up_to_date(&self, change: &FileChange) -> FileChange {
        let real = log_path::to_real(self.work_dir, &change.path);
        match version::capture(&self.store.objects, &real) {
            Ok(after) => FileChange { after, ..change.clone() },
            Err(reason) => {
                tracing::debug!(path = ?change.path, %reason, "a diff ends at the logged version");
                change.clone()
            }
        }
    }

    /// The net effect of changes that were made in this order, under the path `only` unless that is
    /// empty.
    pub fn describe(
        &self,
        changes: &[FileChange],
        only: &str,
    ) -> Result<Vec<FileDiff>, CheckpointError> {
        let _guard = self.store.open()?;
        let mut diffs = Vec::new();
        let mut total_bytes = 0;
        for (name, change) in self.net_changes(changes, only)? {
            let has_room = total_bytes < MAX_DIFF_BYTES;
            if let Some(diff) = self.file_diff(&name, &change, has_room) {
                total_bytes += diff.size();
                diffs.push(diff);
            }
        }
        Ok(diffs)
    }

    /// Returns `None` if there is nothing to show, as for a new folder.
    fn file_diff(&self, name: &str, change: &NetChange<'_>, has_room: bool) -> Option<FileDiff> {
        let mode = change.mode();
        let without_hunks = |omitted| {
            Some(FileDiff { path: name.to_owned(), mode, omitted, ..FileDiff::default() })
        };
        if [change.before, change.after].iter().any(|it| matches!(it, Version::TooLarge { .. })) {
            return without_hunks(Some(Omitted::TooLarge));
        }
        let Ok(before) = self.shown_content(change.before) else {
            return without_hunks(Some(Omitted::Missing));
        };
        let Ok(after) = self.shown_content(change.after) else {
            return without_hunks(Some(Omitted::Missing));
        };
        if before == after {
            return if mode.is_some() { without_hunks(None) } else { None };
        }
        let fits = |bytes: &Vec<u8>| bytes.len() as u64 <= files::MAX_EDIT_BYTES;
        if has_room && before.iter().chain(&after).all(fits) {
            let diff = files::diff(name, before.as_deref(), after.as_deref());
            if diff.size() < MAX_DIFF_BYTES {
                return Some(FileDiff { mode, ..diff });
            }
        }
        without_hunks(Some(Omitted::TooLarge))
    }

    /// Joins the changes to each path, by its shown name, and leaves out those that cancel out.
    fn net_changes<'a>(
        &self,
        changes: &'a [FileChange],
        only: &str,
    ) -> Result<BTreeMap<String, NetChange<'a>>, CheckpointError> {
        let scope = if only.is_empty() { None } else { Some(self.work_dir.locate_entry(only)?) };
        let mut net_changes = BTreeMap::new();
        for FileChange { path, before, after, .. } in changes {
            let path = self.work_dir.resolved_path(log_path::to_real(self.work_dir, path));
            if scope.as_ref().is_some_and(|scope| !path.real.starts_with(&scope.real)) {
                continue;
            }
            let net = net_changes.entry(path.shown).or_insert(NetChange { before, after });
            net.after = after;
        }
        net_changes.retain(|_, net| net.before != net.after);
        Ok(net_changes)
    }

    /// The bytes that stand for a version in a diff. A folder has none.
    fn shown_content(&self, version: &Version) -> io::Result<Option<Vec<u8>>> {
        Ok(match version {
            Version::File { hash, .. } => Some(self.store.objects.get(hash)?),
            Version::Link { target } => {
                Some(format!("link to {}\n", target.display()).into_bytes())
            }
            _ => None,
        })
    }
}

fn mode_of(version: &Version) -> Option<u32> {
    match version {
        Version::File { mode, .. } | Version::Folder { mode } => Some(*mode),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::testing::Fixture;

    fn unified(diffs: &[FileDiff]) -> String {
        diffs.iter().map(FileDiff::to_string).collect()
    }

    #[test]
    fn several_changes_to_a_file_show_as_their_net_effect() {
        let fixture = Fixture::new(&[("a", "1\n"), ("b", "1\n")]);
        let mut changes = Vec::new();
        for (name, content) in [("a", "2\n"), ("a", "3\n"), ("b", "2\n"), ("b", "1\n")] {
            changes.extend(fixture.command(|| fixture.write(name, content)).changes);
        }
        let diff_under = |only| unified(&fixture.tracker().describe(&changes, only).unwrap());
        assert_eq!(diff_under(""), "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+3\n");
        assert_eq!(diff_under("b"), "");
    }

    #[test]
    fn a_line_break_in_a_name_is_escaped() {
        let fixture = Fixture::new(&[]);
        let changes = fixture.command(|| fixture.write("a\nb", "")).changes;
        let diffs = fixture.tracker().describe(&changes, "").unwrap();
        assert_eq!(unified(&diffs), "--- /dev/null\n+++ b/a\\nb\n");
    }

    #[test]
    fn an_ignored_file_is_shown_only_if_a_file_tool_changed_it() {
        let fixture = Fixture::new(&[(".gitignore", "*.log\n.env\n"), ("old.log", "")]);
        let (tracker, cancel) = (fixture.tracker(), CancellationToken::new());
        let baseline = tracker.baseline(&cancel).unwrap();
        let mut logged = fixture.command(|| fixture.sh("rm old.log; touch new.log a")).changes;
        logged.extend(fixture.file_tool(".env", "KEY=1").changes);
        let diffs = tracker.diff_since(Some(&baseline), &logged, "", &cancel).unwrap();
        assert_eq!(Vec::from_iter(diffs.iter().map(|diff| &diff.path)), [".env", "a"]);
    }

    #[test]
    fn a_new_mode_and_an_overlong_diff_are_named_without_hunks() {
        let fixture = Fixture::new(&[("run", "")]);
        let set_mode =
            |mode| fs::set_permissions(fixture.path("run"), Permissions::from_mode(mode)).unwrap();
        set_mode(0o644);
        let changed = fixture.command(|| {
            fixture.write("large", &"x".repeat(MAX_DIFF_BYTES));
            set_mode(0o755);
        });
        let mode = Some(ModeChange { before: 0o644, after: 0o755 });
        let expected = [
            FileDiff {
                path: "large".into(),
                omitted: Some(Omitted::TooLarge),
                ..FileDiff::default()
            },
            FileDiff { path: "run".into(), mode, ..FileDiff::default() },
        ];
        assert_eq!(fixture.tracker().describe(&changed.changes, "").unwrap(), expected);
    }
}

//! One change to one file: planned with a diff, applied only if the file is still as it was
//! planned on, and read back.

use std::sync::Arc;

use praisonai_state::diff::FileDiff;
use praisonai_state::event::{FileVersion, Preview, ToolResult};
use praisonai_state::words::{REDACTED, counted};
use praisonai_workspace::files::{atomic, diff, failure, read};

use praisonai_workspace::{Access, ResolvedPath, Running, ToolError};

use crate::{Plan, Planning, Workspace};

pub(crate) struct Change {
    workspace: Arc<Workspace>,
    /// As the model wrote it.
    path: String,
    pub(crate) file: ResolvedPath,
    /// `None` if the file does not exist.
    pub(crate) before: Option<Vec<u8>>,
}

impl Change {
    pub(crate) fn begin(path: &str, planning: &Planning) -> Result<Self, ToolError> {
        if path.ends_with('/') {
            return Err(format!("{path} names a folder, and not a file").into());
        }
        let place = planning.workspace.locate(path)?;
        let before = contents(&place)?;
        if let (Some(bytes), Some(seen)) = (&before, planning.seen.get(&place.shown))
            && hash(bytes) != *seen
        {
            return Err(format!(
                "{} has changed since you read it. Read it again first",
                place.shown
            )
            .into());
        }
        if place.real.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) {
            return Err(format!("{} is read-only", place.shown).into());
        }
        Ok(Self {
            workspace: planning.workspace.clone(),
            path: path.to_owned(),
            file: place,
            before,
        })
    }

    /// A failure that tells something of the file's content, and so needs the right to read it.
    pub(crate) fn refuse(self, message: String) -> Plan {
        Plan::blocking(Access::Read(self.file), Preview::None, |_| Err(message.into()))
    }

    pub(crate) fn write(self, after: Vec<u8>) -> Plan {
        self.to(Some(after))
    }

    pub(crate) fn delete(self) -> Plan {
        self.to(None)
    }

    fn to(self, after: Option<Vec<u8>>) -> Plan {
        let redactions = |bytes: Option<&[u8]>| {
            memchr::memmem::find_iter(bytes.unwrap_or_default(), REDACTED).count()
        };
        if self.before.is_some()
            && redactions(after.as_deref()) > redactions(self.before.as_deref())
        {
            return self.refuse(format!(
                "this would put `{REDACTED}` in place of a real key. Edit around that line"
            ));
        }
        let diff = diff(&self.file.shown, self.before.as_deref(), after.as_deref());
        let (access, preview) = (Access::Write(self.file.clone()), Preview::Diff(diff.clone()));
        Plan::blocking(access, preview, move |running| self.apply(after.as_deref(), diff, &running))
    }

    fn apply(
        self,
        after: Option<&[u8]>,
        diff: FileDiff,
        running: &Running,
    ) -> Result<ToolResult, ToolError> {
        let (place, before) = (&self.file, self.before.as_deref());
        let name = &place.shown;
        let watch = self.workspace.servers.watch(place, before, &running.cancel);
        if self.workspace.locate(&self.path)? != *place || contents(place)?.as_deref() != before {
            return Err(format!(
                "{name} changed while this call waited, and was left alone. Read it again"
            )
            .into());
        }
        let seen = Some(FileVersion { path: name.clone(), hash: after.map(hash) });
        if before == after {
            let content = format!("{name} already has this content. Line endings are always kept.");
            return Ok(ToolResult { seen, ..ToolResult::ok(content, "unchanged") });
        }
        match after {
            Some(bytes) => {
                if let Some(checkpoints) = &self.workspace.checkpoints {
                    checkpoints.remember(bytes);
                }
                atomic::write(&place.real, bytes, None)
            }
            None => std::fs::remove_file(&place.real),
        }
        .map_err(|error| failure(place, error))?;
        if contents(place)?.as_deref() != after {
            return Err(format!("{name} was written, but something else changed it at once").into());
        }
        let mut summary = format!("+{} -{}", diff.added(), diff.removed());
        let verb = match (before, after) {
            (None, _) => "Created",
            (_, None) => "Deleted",
            _ => "Updated",
        };
        let mut content = format!("{verb} {name} ({summary}).");
        let errors = watch
            .zip(after)
            .map(|(watch, after)| watch.introduced(after, &running.cancel))
            .unwrap_or_default();
        if !errors.is_empty() {
            content += &format!("\nThis change introduced errors:\n{}", errors.join("\n"));
            summary += &format!(", {}", counted(errors.len(), "new error"));
        }
        Ok(ToolResult {
            change: Some(diff.change),
            diff: Some(diff.hunks),
            seen,
            ..ToolResult::ok(content, summary)
        })
    }
}

fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex().to_string()
}

fn contents(place: &ResolvedPath) -> Result<Option<Vec<u8>>, ToolError> {
    place.real.exists().then(|| read(place)).transpose()
}

//! One change to one file: planned with a diff, applied only if the file is still as it was
//! planned on, and read back.

use std::io;
use std::sync::Arc;

use praisonai_state::diff::FileDiff;
use praisonai_state::event::{FileVersion, Preview, ToolResult};
use praisonai_state::words::{REDACTED, counted};
use praisonai_workspace::files::{FileError, atomic, diff, read};
use praisonai_workspace::{Access, ResolvedPath, Running, ToolError};

use crate::{Plan, Planning, Workspace};

/// A file that a tool is about to change, as it is now.
pub(crate) struct Change {
    workspace: Arc<Workspace>,
    /// The path as the model wrote it. It is resolved again before the write, in case a link has moved.
    path: String,
    pub(crate) file: ResolvedPath,
    /// `None` if the file does not exist.
    pub(crate) before: Option<Vec<u8>>,
}

impl Change {
    /// Reads the file. It fails if the file is read-only, or is no longer as the model last saw it.
    pub(crate) fn begin(path: &str, planning: &Planning) -> Result<Self, ToolError> {
        if path.ends_with('/') {
            return Err(format!("{path} names a folder, and not a file").into());
        }
        let file = planning.workspace.locate(path)?;
        let name = &file.shown;
        let before = contents(&file)?;
        if let Some(bytes) = &before
            && let Some(seen) = planning.seen.get(name)
            && hash(bytes) != *seen
        {
            return Err(format!("{name} has changed since you read it. Read it again first").into());
        }
        if file.real.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) {
            return Err(format!("{name} is read-only").into());
        }
        Ok(Self { workspace: planning.workspace.clone(), path: path.to_owned(), file, before })
    }

    /// A failure that tells something of the file's content, and so needs permission to read it.
    pub(crate) fn refuse(self, message: String) -> Plan {
        Plan::ready(Access::Read(self.file), ToolResult::error(message))
    }

    /// The plan that leaves the file with these bytes.
    pub(crate) fn write(self, after: Vec<u8>) -> Plan {
        // The model sees a mark where the file has an API key, and must not write the mark back.
        if self.before.as_ref().is_some_and(|before| redactions(&after) > redactions(before)) {
            return self.refuse(format!(
                "this would put `{REDACTED}` in place of a real key. Edit around that line"
            ));
        }
        self.plan(Some(after))
    }

    /// The plan that deletes the file.
    pub(crate) fn delete(self) -> Plan {
        self.plan(None)
    }

    fn plan(self, after: Option<Vec<u8>>) -> Plan {
        let diff = diff(&self.file.shown, self.before.as_deref(), after.as_deref());
        let access = Access::Write(self.file.clone());
        let preview = Preview::Diff(diff.clone());
        Plan::blocking(access, preview, move |running| self.apply(after.as_deref(), diff, &running))
    }

    fn apply(
        &self,
        after: Option<&[u8]>,
        diff: FileDiff,
        running: &Running,
    ) -> Result<ToolResult, ToolError> {
        let name = &self.file.shown;
        let before = self.before.as_deref();
        // This can wait for a language server, so it comes before the last look at the file.
        let known_errors =
            self.workspace.servers.error_baseline(&self.file, before, &running.cancel);
        let has_moved = self.workspace.locate(&self.path)? != self.file;
        if has_moved || contents(&self.file)?.as_deref() != before {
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
        self.store(after).map_err(|error| FileError::from_io(&self.file, error))?;
        if contents(&self.file)?.as_deref() != after {
            return Err(format!("{name} was written, but something else changed it at once").into());
        }
        let mut result = ToolResult { seen, ..self.report(after, diff) };
        if let Some(known_errors) = known_errors
            && let Some(after) = after
        {
            add_errors(&mut result, &known_errors.introduced(after, &running.cancel));
        }
        Ok(result)
    }

    fn store(&self, after: Option<&[u8]>) -> io::Result<()> {
        let Some(bytes) = after else { return std::fs::remove_file(&self.file.real) };
        if let Some(checkpoints) = &self.workspace.checkpoints {
            checkpoints.remember(bytes);
        }
        atomic::write(&self.file.real, bytes, None)
    }

    fn report(&self, after: Option<&[u8]>, diff: FileDiff) -> ToolResult {
        let verb = match (&self.before, after) {
            (None, _) => "Created",
            (_, None) => "Deleted",
            _ => "Updated",
        };
        let summary = format!("+{} -{}", diff.added(), diff.removed());
        let content = format!("{verb} {} ({summary}).", self.file.shown);
        ToolResult {
            change: Some(diff.change),
            diff: Some(diff.hunks),
            ..ToolResult::ok(content, summary)
        }
    }
}

fn add_errors(result: &mut ToolResult, errors: &[String]) {
    if !errors.is_empty() {
        result.content += &format!("\nThis change introduced errors:\n{}", errors.join("\n"));
        result.summary += &format!(", {}", counted(errors.len(), "new error"));
    }
}

fn redactions(bytes: &[u8]) -> usize {
    memchr::memmem::find_iter(bytes, REDACTED).count()
}

fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex().to_string()
}

/// `None` if the file does not exist.
fn contents(file: &ResolvedPath) -> Result<Option<Vec<u8>>, ToolError> {
    if !file.real.exists() {
        return Ok(None);
    }
    Ok(Some(read(file)?))
}

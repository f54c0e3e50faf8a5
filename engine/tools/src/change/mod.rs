//! One change to one file: planned with a diff, applied only if the file is still as it was
//! planned on, and read back.

pub(crate) mod loss;

use std::io;
use std::sync::Arc;

use praisonai_code::lsp::ErrorBaseline;
use praisonai_code::syntax;
use praisonai_state::diff::FileDiff;
use praisonai_state::event::{FileVersion, Preview, ToolResult};
use praisonai_state::words::counted;
use praisonai_workspace::files::{self, FileError, Styled, atomic, diff, read};
use praisonai_workspace::{Access, ResolvedPath, Running, ToolError};

use self::loss::Loss;
use crate::notebook::Notebook;
use crate::{Plan, Planning, Workspace, nearest};

/// A file that a tool is about to change, as it is now.
pub(crate) struct Change {
    workspace: Arc<Workspace>,
    /// The path as the model wrote it. It is resolved again before the write, in case a link has moved.
    path: String,
    pub(crate) file: ResolvedPath,
    /// `None` if the file does not exist.
    pub(crate) before: Option<Vec<u8>>,
    /// Whether it is no longer as the model last saw it.
    is_stale: bool,
    /// The permission bits for a file that is new, if not the usual ones.
    pub(crate) mode: Option<u32>,
    /// What the model is told besides that the change was made.
    pub(crate) remarks: Vec<String>,
}

impl Change {
    /// Reads the file, which need not exist. It fails if the file is read-only.
    pub(crate) fn begin(path: &str, planning: &Planning) -> Result<Self, ToolError> {
        if path.ends_with('/') {
            return Err(format!("{path} names a folder, and not a file").into());
        }
        let file = nearest::locate_for_writing(path, planning)?;
        let name = &file.shown;
        let before = contents(&file)?;
        let seen = planning.seen.get(name);
        let is_stale =
            before.as_deref().zip(seen).is_some_and(|(bytes, seen)| hash(bytes) != *seen);
        if file.real.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) {
            return Err(format!("{name} is read-only").into());
        }
        let (workspace, path) = (planning.workspace.clone(), path.to_owned());
        Ok(Self { workspace, path, file, before, is_stale, mode: None, remarks: Vec::new() })
    }

    /// The same for a file that the model takes to exist. If it does not, the error names the nearest.
    pub(crate) fn of_existing(path: &str, planning: &Planning) -> Result<Self, ToolError> {
        nearest::locate(path, planning)?;
        Self::begin(path, planning)
    }

    /// Fails if the file has changed since the model read it.
    pub(crate) fn require_fresh(&self) -> Result<(), ToolError> {
        if self.is_stale {
            return Err(format!(
                "{} has changed since you read it. Read it again first",
                self.file.shown
            )
            .into());
        }
        Ok(())
    }

    /// A line to add to a failure, if the file has changed since the model read it.
    pub(crate) fn staleness(&self) -> &'static str {
        if self.is_stale { "\nThe file has changed since you read it." } else { "" }
    }

    /// A failure that tells something of the file's content, and so needs permission to read it.
    pub(crate) fn refuse(&self, message: String) -> Plan {
        Plan::ready(Access::Read(self.file.clone()), ToolResult::error(message))
    }

    /// The file's bytes once `content` has replaced all that the model can have seen of it.
    pub(crate) fn rewritten(&mut self, content: &str) -> Vec<u8> {
        let Some(old) = self.before.as_deref().map(Styled::new) else { return content.into() };
        let mut content = content.to_owned();
        if let Some(restored) =
            loss::with_cut_lines_restored(&String::from_utf8_lossy(&old.body), &content)
        {
            content = restored;
            self.remarks.push("The long lines that you had seen cut were kept whole.".to_owned());
        }
        let name = &self.file.shown;
        if let (Some(old), Some(mut new)) =
            (Notebook::parse(name, &old.body), Notebook::parse(name, content.as_bytes()))
            && new.take_outputs_of(&old)
        {
            content = new.to_json();
            self.remarks.push("Cells whose source is the same have kept their outputs.".to_owned());
        }
        old.rewritten(&content)
    }

    /// Fails if these bytes would destroy what the model has not seen as it is.
    pub(crate) fn check(&self, after: &[u8]) -> Result<(), Loss> {
        match &self.before {
            Some(before) => loss::check(&self.file.shown, before, after),
            None => loss::check_new(&self.file.shown, after),
        }
    }

    /// The plan that leaves the file with these bytes.
    pub(crate) fn write(self, after: Vec<u8>) -> Plan {
        match self.check(&after) {
            Ok(()) => self.plan(Some(after)),
            Err(loss) => self.refuse(loss.to_string()),
        }
    }

    /// The plan that deletes the file.
    pub(crate) fn delete(self) -> Plan {
        self.plan(None)
    }

    pub(crate) fn diff(&self, after: Option<&[u8]>) -> FileDiff {
        diff(&self.file.shown, self.before.as_deref(), after)
    }

    fn plan(self, after: Option<Vec<u8>>) -> Plan {
        let diff = self.diff(after.as_deref());
        let access = Access::Write(self.file.clone());
        Plan::blocking(access, Preview::Diff(diff.clone()), move |running| {
            let after = after.as_deref();
            // This can wait for a language server, so it comes before the last look at the file.
            let known_errors = self.known_errors(&running);
            self.require_untouched()?;
            if self.before.as_deref() == after {
                let content = format!(
                    "{} already has this content. Line endings are always kept.",
                    self.file.shown
                );
                return Ok(ToolResult {
                    seen: Some(self.version(after)),
                    ..ToolResult::ok(content, "unchanged")
                });
            }
            self.store(after)?;
            Ok(self.report(after, diff, known_errors, &running))
        })
    }

    /// What a running language server finds in the file before the change.
    pub(crate) fn known_errors(&self, running: &Running) -> Option<ErrorBaseline> {
        self.workspace.servers.error_baseline(&self.file, self.before.as_deref(), &running.cancel)
    }

    /// Fails unless the file is still as it was when the change was planned.
    pub(crate) fn require_untouched(&self) -> Result<(), ToolError> {
        let has_moved = self.workspace.locate(&self.path)? != self.file;
        if has_moved || contents(&self.file)? != self.before {
            let name = &self.file.shown;
            return Err(format!(
                "{name} changed while this call waited, and was left alone. Read it again"
            )
            .into());
        }
        Ok(())
    }

    /// Writes or deletes the file, and reads it back.
    pub(crate) fn store(&self, bytes: Option<&[u8]>) -> Result<(), ToolError> {
        self.put(bytes).map_err(|error| FileError::from_io(&self.file, error))?;
        if contents(&self.file)?.as_deref() != bytes {
            return Err(format!(
                "{} was written, but something else changed it at once",
                self.file.shown
            )
            .into());
        }
        Ok(())
    }

    fn put(&self, bytes: Option<&[u8]>) -> io::Result<()> {
        let Some(bytes) = bytes else { return std::fs::remove_file(&self.file.real) };
        if let Some(checkpoints) = &self.workspace.checkpoints {
            checkpoints.remember(bytes);
        }
        atomic::write(&self.file.real, bytes, self.mode)
    }

    fn version(&self, after: Option<&[u8]>) -> FileVersion {
        FileVersion {
            path: self.file.shown.clone(),
            hash: after.map(hash),
            unread: self.is_stale && after.is_some(),
        }
    }

    /// The result of the change, once it is stored.
    pub(crate) fn report(
        &self,
        after: Option<&[u8]>,
        diff: FileDiff,
        known_errors: Option<ErrorBaseline>,
        running: &Running,
    ) -> ToolResult {
        let verb = match (&self.before, after) {
            (None, _) => "Created",
            (_, None) => "Deleted",
            _ => "Updated",
        };
        let mut summary = format!("+{} -{}", diff.added(), diff.removed());
        let mut content = format!("{verb} {} ({summary}).", self.file.shown);
        for remark in &self.remarks {
            content += &format!("\n{remark}");
        }
        let errors =
            after.map(|after| self.new_errors(after, known_errors, running)).unwrap_or_default();
        if !errors.is_empty() {
            content += &format!("\nThis change introduced errors:\n{}", errors.join("\n"));
            summary += &format!(", {}", counted(errors.len(), "new error"));
        }
        ToolResult {
            change: Some(diff.change),
            diff: Some(diff.hunks),
            seen: Some(self.version(after)),
            ..ToolResult::ok(content, summary)
        }
    }

    fn new_errors(
        &self,
        after: &[u8],
        known: Option<ErrorBaseline>,
        running: &Running,
    ) -> Vec<String> {
        if let Some(errors) = known.and_then(|known| known.introduced(after, &running.cancel)) {
            return errors;
        }
        let before = self.before.as_deref().map(files::text);
        let errors = syntax::introduced(&self.file.real, before.as_deref(), &files::text(after));
        errors.iter().map(|error| error.describe(&self.file.shown)).collect()
    }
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

//! What the four `lsp_*` tools share. Each asks a language server, and without one uses tree-sitter
//! and says so.

mod symbol;

use std::sync::Arc;

use praisonai_code::lsp::{Client, LspError};
use praisonai_state::event::{Preview, ToolResult};
use praisonai_state::words::counted;
use praisonai_workspace::{Access, ResolvedPath, Running, ToolError, files};
use tokio_util::sync::CancellationToken;

pub(crate) use self::symbol::SymbolArguments;
use crate::{Plan, Planning};

const MAX_LINES: usize = 200;

/// A question about the code at one path, while it is being answered.
pub(crate) struct Query {
    pub(crate) planning: Planning,
    /// The file or folder that the call named.
    pub(crate) path: ResolvedPath,
    running: Running,
}

#[derive(Default)]
pub(crate) struct Answer {
    /// One for each thing that was found.
    pub(crate) lines: Vec<String>,
    /// Why tree-sitter gave them, if no language server did.
    pub(crate) fallback_reason: Option<String>,
}

impl Query {
    /// The plan of a call that reads `path`. `noun` says what each line of the answer is.
    pub(crate) fn plan(
        path: &str,
        noun: &'static str,
        planning: &Planning,
        answer: impl FnOnce(&Self) -> Result<Answer, ToolError> + Send + 'static,
    ) -> Result<Plan, ToolError> {
        let path = crate::nearest::locate(path, planning)?;
        let planning = planning.clone();
        Ok(Plan::blocking(Access::Read(path.clone()), Preview::None, move |running| {
            path.real.metadata().map_err(|error| files::FileError::from_io(&path, error))?;
            let query = Self { planning, path, running };
            let answer = answer(&query)?;
            if query.cancel().is_cancelled() {
                return Ok(ToolResult::interrupted());
            }
            Ok(answer.into_result(noun))
        }))
    }

    pub(crate) fn cancel(&self) -> &CancellationToken {
        &self.running.cancel
    }

    /// The language server for a file, which is started if need be.
    pub(crate) fn client(&self, file: &ResolvedPath) -> Result<Arc<Client>, LspError> {
        let read_only = self.planning.policy.is_read_only();
        self.planning.workspace.servers.client(file, read_only, self.cancel())
    }
}

impl Answer {
    fn into_result(self, noun: &str) -> ToolResult {
        let Self { mut lines, fallback_reason } = self;
        let mut summary = counted(lines.len(), noun);
        if lines.is_empty() {
            lines.push(format!("No {noun}s found."));
        } else if lines.len() > MAX_LINES {
            let more = lines.split_off(MAX_LINES).len();
            lines.push(format!("[{more} more are left out.]"));
        }
        if let Some(reason) = fallback_reason {
            lines.push(format!("[From tree-sitter, which knows only names and syntax: {reason}.]"));
            summary += &format!(", from tree-sitter: {reason}");
        }
        ToolResult::ok(lines.join("\n"), summary)
    }
}

/// The failure for a file that tree-sitter cannot read either. `reason` says why no server did.
pub(crate) fn unsupported(file: &ResolvedPath, reason: &str) -> ToolError {
    format!("{reason}, and there is no tree-sitter grammar for {}. Use grep", file.shown).into()
}

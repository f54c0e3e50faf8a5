//! Finds the conversations that the user has had with other agents in a folder.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use praisonai_state::report::ForeignSession;
use praisonai_state::{Timestamp, words};
use serde_json::Value;
use walkdir::WalkDir;

use super::{claude, codex, rows, session_id};
use crate::effects::Effects;

/// The most that are listed of each agent.
const LISTED: usize = 30;
/// Codex keeps the sessions of all folders together. So many of its latest are looked into.
const SEARCHED: usize = 1000;
/// How far into a file its first message is looked for.
const HEAD_MIB: u64 = 8;
/// Claude Code cuts a longer name of a project's folder here, and adds a hash.
const LONGEST_SLUG: usize = 200;

/// Where other agents keep their sessions.
#[derive(Clone, Debug, Default)]
pub struct OtherAgents {
    /// Usually `~/.claude`.
    pub claude_home: Option<PathBuf>,
    /// Usually `~/.codex`.
    pub codex_home: Option<PathBuf>,
}

impl Effects {
    /// Those of this workspace that have not been imported as they now are, the latest first.
    pub(crate) fn foreign_sessions(&self) -> Vec<ForeignSession> {
        let OtherAgents { claude_home, codex_home } = &self.extensions.other_agents;
        let root = self.workspace.root();
        let mut found = Vec::new();
        if let Some(home) = claude_home {
            let files = latest_first(&claude_folders(&home.join("projects"), root), 1);
            let listed = files
                .into_iter()
                .filter_map(|file| self.listed("Claude Code", file, claude::typed));
            found.extend(listed.take(LISTED));
        }
        if let Some(home) = codex_home {
            let files = latest_first(&[home.join("sessions")], 4).into_iter().take(SEARCHED);
            let own = files.filter(|(path, _)| is_codex_session_in(path, root));
            found.extend(
                own.filter_map(|file| self.listed("Codex", file, codex::typed)).take(LISTED),
            );
        }
        found.sort_by_key(|session| Reverse(session.updated_at));
        found
    }

    fn listed(
        &self,
        agent: &str,
        (path, updated_at): (PathBuf, Timestamp),
        typed: fn(&Value) -> Option<String>,
    ) -> Option<ForeignSession> {
        if self.store.contains(&session_id(&path).ok()?) {
            return None;
        }
        let first = rows(&path, HEAD_MIB).ok()?.find_map(|row| typed(&row))?;
        let title = words::excerpt(&self.secrets.redact(&first), 100);
        Some(ForeignSession {
            agent: agent.to_owned(),
            path: path.to_str()?.to_owned(),
            title,
            updated_at,
        })
    }
}

fn claude_folders(projects: &Path, root: &Path) -> Vec<PathBuf> {
    // It is a JavaScript program, and so counts UTF-16 units.
    let unit = |unit: u16| {
        u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from)
    };
    let slug: String = root.to_string_lossy().encode_utf16().map(unit).collect();
    if slug.len() <= LONGEST_SLUG {
        return vec![projects.join(slug)];
    }
    let folders = projects.read_dir().into_iter().flatten().flatten();
    let alike = folders
        .filter(|folder| folder.file_name().to_string_lossy().starts_with(&slug[..LONGEST_SLUG]));
    alike.map(|folder| folder.path()).collect()
}

/// A sub-agent's session has its parent as its `source`, in place of a word.
fn is_codex_session_in(path: &Path, root: &Path) -> bool {
    let first = rows(path, HEAD_MIB).ok().and_then(|mut rows| rows.next()).unwrap_or_default();
    first["payload"]["cwd"].as_str() == root.to_str() && !first["payload"]["source"].is_object()
}

fn latest_first(folders: &[PathBuf], depth: usize) -> Vec<(PathBuf, Timestamp)> {
    let mut files = Vec::new();
    for entry in folders.iter().flat_map(|folder| WalkDir::new(folder).max_depth(depth)).flatten() {
        if entry.file_type().is_file()
            && entry.file_name().to_string_lossy().contains(".jsonl")
            && let Ok(modified) = entry.path().metadata().and_then(|metadata| metadata.modified())
        {
            let age = modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
            files.push((entry.into_path(), Timestamp(0).after(age)));
        }
    }
    files.sort_by_key(|(_, time)| Reverse(*time));
    files
}

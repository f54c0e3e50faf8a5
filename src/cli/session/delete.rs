//! `session delete` and `session prune`.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::Duration;

use anyhow::bail;
use praisonai::state::words::counted;
use praisonai::state::{Activity, SessionId, Summary};
use serde_json::json;

use super::Sessions;
use super::arguments::{Projects, Prune};
use crate::cli::console;

const DAY: Duration = Duration::from_secs(86_400);

impl Sessions<'_> {
    pub(super) fn delete(&self, id: &SessionId, yes: bool) -> anyhow::Result<()> {
        let mut projects = BTreeSet::new();
        // A damaged session has no summary, and can be deleted all the same.
        if let Ok(summary) = self.effects.store.read(id).and_then(|log| log.summary()) {
            projects.insert(summary.project);
        }
        if !yes {
            confirm(&format!("Delete session {id}?"))?;
        }
        self.delete_with_checkpoints(std::slice::from_ref(id), projects)?;
        self.say(&json!({"deleted": [id]}), &format!("Deleted session: {id}"))
    }

    pub(super) fn prune(&self, options: &Prune) -> anyhow::Result<()> {
        let sessions = self.select(&Projects { all: options.all, project: None }, usize::MAX)?;
        let mut doomed = Vec::new();
        for session in sessions.iter().skip(options.keep.unwrap_or(0)) {
            if self.is_old(session, options) && session.status != Activity::Running {
                doomed.push(session.session_id.clone());
            }
        }
        let count = counted(doomed.len(), "session");
        if !options.dry_run {
            if !options.yes && !doomed.is_empty() {
                confirm(&format!("Delete {count}?"))?;
            }
            let mut projects: BTreeSet<_> =
                sessions.into_iter().map(|session| session.project).collect();
            projects.insert(self.effects.workspace.project());
            self.delete_with_checkpoints(&doomed, projects)?;
        }
        let verb = if options.dry_run { "Would delete" } else { "Deleted" };
        let mut text = format!("{verb} {count}");
        for id in &doomed {
            text += &format!("\n  {id}");
        }
        self.say(&json!({"deleted": doomed, "dry_run": options.dry_run}), &text)
    }

    /// Without an age, `--keep` makes every other session old. With neither flag, none is.
    fn is_old(&self, session: &Summary, options: &Prune) -> bool {
        match options.older_than {
            Some(days) => self.effects.clock.now().since(session.updated_at) >= DAY * days,
            None => options.keep.is_some(),
        }
    }

    fn delete_with_checkpoints(
        &self,
        ids: &[SessionId],
        projects: BTreeSet<String>,
    ) -> anyhow::Result<()> {
        let mut stores = Vec::new();
        for project in &projects {
            stores.push((project.as_str(), self.config.checkpoints(Path::new(project))?));
        }
        let stores: Vec<_> = stores.iter().map(|(project, store)| (*project, store)).collect();
        Ok(self.effects.delete_sessions(ids, &stores)?)
    }
}

fn confirm(question: &str) -> anyhow::Result<()> {
    if io::stdin().is_terminal() && console::confirm(question)? {
        return Ok(());
    }
    bail!("Nothing was deleted. Add --yes to delete without a question.")
}

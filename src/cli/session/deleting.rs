//! `session delete` and `session prune`.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, bail};
use praisonai_runtime::sessions;
use praisonai_state::words::counted;
use praisonai_state::{Activity, SessionId, Summary};
use serde_json::json;

use super::{Selection, Sessions};
use crate::cli::console;

fn confirm(question: &str, yes: bool) -> anyhow::Result<()> {
    if yes || (io::stdin().is_terminal() && console::confirm(question)?) {
        Ok(())
    } else {
        bail!("Nothing was deleted. Add --yes to delete without a question.")
    }
}

impl Sessions<'_> {
    pub(super) fn delete(&self, id: &SessionId, yes: bool) -> anyhow::Result<()> {
        // A damaged session has no summary, and can be deleted all the same.
        let project = self
            .effects
            .store
            .read(id)
            .and_then(|log| log.summary())
            .map(|summary| summary.project)
            .ok();
        confirm(&format!("Delete session {id}?"), yes)?;
        self.effects.store.delete(id)?;
        self.prune_checkpoints(project.into_iter().collect())?;
        self.say(&json!({"deleted": [id]}), &format!("Deleted session: {id}"))
    }

    pub(super) fn prune(
        &self,
        days: Option<u32>,
        keep: Option<usize>,
        all: bool,
        dry_run: bool,
        yes: bool,
    ) -> anyhow::Result<()> {
        let sessions = self.select(&Selection { limit: 0, all, project: None }, usize::MAX)?;
        let age = |session: &Summary| self.effects.clock.now().since(session.updated_at);
        let is_old = |session: &&Summary| {
            days.map_or(keep.is_some(), |days| age(session) >= Duration::from_secs(86_400) * days)
        };
        let old = sessions
            .iter()
            .skip(keep.unwrap_or(0))
            .filter(is_old)
            .filter(|session| session.status != Activity::Running);
        let old: Vec<_> = old.map(|session| &session.session_id).collect();
        let count = counted(old.len(), "session");
        if !dry_run {
            confirm(&format!("Delete {count}?"), yes || old.is_empty())?;
            old.iter().try_for_each(|id| self.effects.store.delete(id))?;
            self.prune_checkpoints(
                sessions
                    .iter()
                    .map(|session| session.project.clone())
                    .chain([self.effects.workspace.project()])
                    .collect(),
            )?;
        }
        let ids: String = old.iter().map(|id| format!("\n  {id}")).collect();
        self.say(
            &json!({"deleted": old, "dry_run": dry_run}),
            &format!("{} {count}{ids}", if dry_run { "Would delete" } else { "Deleted" }),
        )
    }

    fn prune_checkpoints(&self, projects: BTreeSet<String>) -> anyhow::Result<()> {
        for project in projects {
            let checkpoints = self.config.checkpoints(Path::new(&project))?;
            sessions::prune_checkpoints(&self.effects.store, &project, &checkpoints)
                .context("The checkpoints cannot be pruned")?;
        }
        Ok(())
    }
}

//! `session delete` and `session prune`.

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::bail;
use praisonai::state::words::counted;
use praisonai::state::{Activity, SessionId, Summary};
use praisonai_log::{Listing, LogError};
use praisonai_runtime::sessions::Spared;
use praisonai_workspace::TemporaryFolder;
use serde_json::json;

use super::Sessions;
use super::arguments::{Projects, Prune};
use crate::cli::console;

const DAY: Duration = Duration::from_secs(86_400);
const DAMAGED_SESSIONS: &str = "A damaged session keeps the checkpoints that its repair needs. Those that no session needs were still dropped.";

impl Sessions<'_> {
    pub(super) fn delete(&self, id: &SessionId, yes: bool) -> anyhow::Result<()> {
        if !yes {
            confirm(&format!("Delete session {id}?"))?;
        }
        warn_of(&self.effects.delete(id)?.spared, &[]);
        self.say(&json!({"deleted": [id]}), &format!("Deleted session: {id}"))
    }

    pub(super) fn prune(&self, options: &Prune) -> anyhow::Result<()> {
        let projects = Projects { all: options.all, project: None };
        let Listing { sessions, unreadable } = self.listing(&projects, usize::MAX)?;
        let mut doomed = Vec::new();
        for session in sessions.iter().skip(options.keep.unwrap_or(0)) {
            if self.is_old(session, options) && session.status != Activity::Running {
                doomed.push(session.session_id.clone());
            }
        }
        let count = counted(doomed.len(), "session");
        let mut freed_bytes = None;
        if !options.dry_run {
            if !options.yes && !doomed.is_empty() {
                confirm(&format!("Delete {count}?"))?;
            }
            let pruning = self.effects.prune(&doomed)?;
            warn_of(&pruning.spared, &unreadable);
            let is_damaged = |error: &LogError| matches!(error, LogError::Damaged { .. });
            if pruning.spared.is_empty() && unreadable.iter().any(is_damaged) {
                console::warn(DAMAGED_SESSIONS);
            }
            freed_bytes = Some(pruning.freed_bytes);
            TemporaryFolder::sweep(&self.config.environment().temporary_folder());
        }
        let verb = if options.dry_run { "Would delete" } else { "Deleted" };
        let mut text = format!("{verb} {count}");
        for id in &doomed {
            text += &format!("\n  {id}");
        }
        if let Some(bytes) = freed_bytes {
            text += &format!("\nFreed {} of checkpoints", size(bytes));
        }
        let facts =
            json!({"deleted": doomed, "dry_run": options.dry_run, "freed_bytes": freed_bytes});
        self.say(&facts, &text)
    }

    /// Without an age, `--keep` makes every other session old. With neither flag, none is.
    fn is_old(&self, session: &Summary, options: &Prune) -> bool {
        match options.older_than {
            Some(days) => self.effects.clock.now().since(session.updated_at) >= DAY * days,
            None => options.keep.is_some(),
        }
    }
}

fn size(bytes: u64) -> String {
    for (unit, scale) in [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)] {
        if bytes >= scale {
            return format!("{:.1} {unit}", bytes as f64 / scale as f64);
        }
    }
    counted(bytes as usize, "byte")
}

/// Says why checkpoints were left. The sessions in `named` have had their warning.
fn warn_of(spared: &[Spared], named: &[LogError]) {
    for reason in spared {
        if let Spared::Unreadable(error) = reason
            && named.iter().all(|known| known.to_string() != error.to_string())
        {
            console::warn(error);
        }
        console::warn(reason);
    }
}

fn confirm(question: &str) -> anyhow::Result<()> {
    if io::stdin().is_terminal() && console::confirm(question)? {
        return Ok(());
    }
    bail!("Nothing was deleted. Add --yes to delete without a question.")
}

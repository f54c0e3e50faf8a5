//! `session list` and `session search`.

use praisonai::state::Summary;
use praisonai::state::words::excerpt;
use praisonai_frontends::view::inspect;
use praisonai_runtime::sessions;
use serde_json::json;

use super::Sessions;
use super::arguments::Selection;
use crate::cli::console;

impl Sessions<'_> {
    pub(super) fn list(&self, selection: &Selection) -> anyhow::Result<()> {
        let sessions = self.select(&selection.projects, selection.limit())?;
        let text = if !sessions.is_empty() {
            inspect::sessions(&sessions)
        } else if selection.projects.all {
            "No saved sessions found.".to_owned()
        } else {
            "No saved sessions found. --all lists those of other projects.".to_owned()
        };
        self.say(&json!({"sessions": sessions}), &text)
    }

    pub(super) fn search(&self, wanted: &str, selection: &Selection) -> anyhow::Result<()> {
        let mut rows = Vec::new();
        let mut entries = Vec::new();
        for Summary { session_id, name, .. } in self.select(&selection.projects, usize::MAX)? {
            let log = self.effects.store.read(&session_id);
            match log.and_then(|log| sessions::search(&log, wanted)) {
                Ok(Some(words)) => {
                    entries.push(json!({"session_id": session_id, "name": name, "match": words}));
                    rows.push(vec![session_id.to_string(), excerpt(&name, 30), words]);
                }
                Ok(None) => {}
                Err(error) => console::warn(error),
            }
            if rows.len() == selection.limit() {
                break;
            }
        }
        let text = if rows.is_empty() {
            "No session mentions that.".to_owned()
        } else {
            inspect::table(&["ID", "Name", "Match"], rows)
        };
        self.say(&json!({"sessions": entries}), &text)
    }
}

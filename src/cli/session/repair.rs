//! `session repair`.

use praisonai::state::SessionId;
use serde_json::json;

use super::Sessions;

impl Sessions<'_> {
    pub(super) fn repair(&self, id: &SessionId) -> anyhow::Result<()> {
        let Some(repaired) = self.effects.repair(id, &self.config.model())? else {
            let text = format!("Session {id} is sound. Nothing was copied.");
            return self.say(&json!({"session_id": id, "sound": true}), &text);
        };
        let text = format!(
            "Repaired session: {id} -> {}\n{repaired}\n\
             The damaged log was left as it is. `praisonai session delete {id}` deletes it.",
            repaired.session_id
        );
        let mut json = json!(repaired);
        json["sound"] = false.into();
        self.say(&json, &text)
    }
}

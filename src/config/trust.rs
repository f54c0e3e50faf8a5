//! Whether a project's own settings count. A cloned repository cannot grant itself anything.

use std::path::{Path, PathBuf};
use std::{fs, io};

use praisonai_workspace::{project_data, write_private};
use serde_json::{Value, json};

use super::{Entry, variables};

/// The keys, or sections, that can do no harm. Every other one needs trust.
const HARMLESS: &[&str] = &[
    "agent.model",
    "agent.stream",
    "agent.temperature",
    "agent.reasoning",
    "agent.stall_timeout",
    "output",
];
/// These are harmless unless they replace a limit that the user has set.
const LIMITS: &[&str] = &["agent.max_steps", "agent.tools", "agent.max_tokens", "timeout"];

pub struct Trust {
    pub project: PathBuf,
    /// Holds the settings as they were when the user agreed to them.
    record: PathBuf,
    /// The project's settings that need trust.
    pub settings: Vec<Entry>,
    pub granted: bool,
    /// Whether the user trusted the project once, with other settings.
    pub changed: bool,
}

impl Trust {
    /// Takes what needs trust out of `entries`, unless the user has agreed to exactly that.
    pub(super) fn of(
        home: &Path,
        project: &Path,
        entries: &mut Vec<Entry>,
        users: &[Entry],
    ) -> Self {
        let needs_trust = |entry: &Entry| needs_trust(entry, users);
        let settings = entries.iter().filter(|entry| needs_trust(entry)).cloned().collect();
        let record = project_data(home, project).join("trust.json");
        let agreed =
            fs::read(&record).ok().and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
        let mut trust =
            Self { project: project.to_owned(), record, settings, granted: false, changed: false };
        trust.granted = agreed.as_ref() == Some(&trust.terms());
        trust.changed = agreed.is_some() && !trust.granted;
        entries.retain_mut(|entry| {
            let is_list =
                entry.key() == "permissions.rules" && !variables::has_reference(&entry.value);
            if let Some(rules) = entry.value.as_array_mut().filter(|_| is_list && !trust.granted) {
                rules.retain(|rule| restricts(&rule["action"]));
            }
            trust.granted || !needs_trust(entry)
        });
        trust
    }

    fn terms(&self) -> Value {
        let settings: Value =
            self.settings.iter().map(|entry| (entry.key(), entry.value.clone())).collect();
        json!({"project": self.project.to_string_lossy(), "settings": settings})
    }

    /// Whether any setting is being ignored.
    pub fn withholds(&self) -> bool {
        !self.granted && !self.settings.is_empty()
    }

    /// One line for each setting.
    pub fn describe(&self) -> String {
        self.settings.iter().map(|entry| format!("  {}: {}\n", entry.key(), entry.value)).collect()
    }

    pub fn grant(&self) -> io::Result<()> {
        write_private(&self.record, format!("{:#}\n", self.terms()).as_bytes())
    }

    pub fn revoke(&self) -> io::Result<()> {
        if self.record.exists() { fs::remove_file(&self.record) } else { Ok(()) }
    }
}

fn needs_trust(entry: &Entry, users: &[Entry]) -> bool {
    let harmless = match (entry.path[0].as_str(), entry.value.as_array()) {
        ("permissions", Some(rules)) => rules.iter().all(|rule| restricts(&rule["action"])),
        ("permissions", None) => restricts(&entry.value),
        _ if LIMITS.contains(&entry.key().as_str()) => {
            users.iter().all(|own| own.path != entry.path)
        }
        _ => HARMLESS.iter().any(|key| entry.key() == *key || entry.path[0] == *key),
    };
    !harmless || variables::has_reference(&entry.value)
}

fn restricts(action: &Value) -> bool {
    action == "deny" || action == "ask"
}

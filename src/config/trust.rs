//! Whether a project's own settings count. A cloned repository cannot grant itself anything.

use std::path::{Path, PathBuf};
use std::{fs, io};

use praisonai_workspace::{project_data, write_private};
use serde_json::{Value, json};

use super::{Entry, variables};

/// The keys, or sections, that can do no harm. Every other one needs trust.
const HARMLESS: &[&str] = &[
    "agent.model",
    "agent.max_steps",
    "agent.tools",
    "agent.stream",
    "agent.temperature",
    "agent.max_tokens",
    "agent.reasoning",
    "agent.stall_timeout",
    "timeout",
    "output",
];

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
    pub(super) fn of(home: &Path, project: &Path, entries: &mut Vec<Entry>) -> Self {
        let settings = entries.iter().filter(|entry| needs_trust(entry)).cloned().collect();
        let record = project_data(home, project).join("trust.json");
        let agreed =
            fs::read(&record).ok().and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
        let mut trust =
            Self { project: project.to_owned(), record, settings, granted: false, changed: false };
        trust.granted = agreed.as_ref() == Some(&trust.terms());
        trust.changed = agreed.is_some() && !trust.granted;
        entries.retain(|entry| trust.granted || !needs_trust(entry));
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

/// A reference could carry a secret from the environment or a file into a harmless setting.
fn needs_trust(entry: &Entry) -> bool {
    let harmless = HARMLESS.iter().any(|key| entry.key() == *key || entry.path[0] == *key);
    !harmless || variables::has_reference(&entry.value)
}

//! Whether a project's own settings count. A cloned repository cannot grant itself anything.

use std::path::{Path, PathBuf};
use std::{fs, io};

use praisonai_workspace::{FolderProof, Project, write_private};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::variables::has_reference;
use crate::Entry;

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

/// What a project asks to be trusted with, and whether the user has agreed.
#[derive(Clone, Debug)]
pub struct Trust {
    /// The project's root.
    pub project: PathBuf,
    /// The project's settings that need trust.
    pub settings: Vec<Entry>,
    /// Whether the user has agreed to exactly these settings.
    pub granted: bool,
    /// Whether the user trusted the project once, with other settings.
    pub changed: bool,
    identity: Project,
    /// Of the folder that the settings were read from.
    folder: Option<FolderProof>,
}

/// What the user has agreed to, as it is stored.
#[derive(Serialize, Deserialize)]
struct Agreement {
    /// The project's path at the time.
    project: String,
    /// Format 1 has none, and knew the folder by its path.
    folder: Option<FolderProof>,
    settings: Value,
}

impl Trust {
    /// Compares what the project sets now with what the user agreed to.
    pub(super) fn look_up(
        project: &Project,
        project_entries: &[Entry],
        user_entries: &[Entry],
    ) -> Self {
        let mut settings = project_entries.to_vec();
        settings.retain(|entry| needs_trust(entry, user_entries));
        let mut trust = Self {
            project: project.root().to_owned(),
            settings,
            granted: false,
            changed: false,
            identity: project.clone(),
            folder: FolderProof::of(project.root()),
        };
        if let Some(agreed) = trust.agreed_settings() {
            trust.granted = agreed == trust.present_settings();
            trust.changed = !trust.granted;
        }
        trust
    }

    /// Whether any setting is being ignored.
    pub fn withholds(&self) -> bool {
        !self.granted && !self.settings.is_empty()
    }

    /// Records that the user agrees to the settings. They count from the next load of the config.
    pub fn grant(&self) -> io::Result<()> {
        let file = self.file().ok_or_else(|| io::Error::other(crate::ConfigError::NoHome))?;
        self.identity.save();
        self.write(&file, self.present_settings())
    }

    /// Takes the trust back, if it was ever given.
    pub fn revoke(&self) -> io::Result<()> {
        match self.file() {
            Some(file) if file.exists() => fs::remove_file(file),
            _ => Ok(()),
        }
    }

    /// Each working tree has its own, since another worktree may hold anyone's code.
    fn file(&self) -> Option<PathBuf> {
        Some(self.identity.checkout_data()?.join("trust.json"))
    }

    fn present_settings(&self) -> Value {
        self.settings.iter().map(|entry| (entry.key(), entry.value.clone())).collect()
    }

    fn write(&self, file: &Path, settings: Value) -> io::Result<()> {
        let project = self.project.to_string_lossy().into_owned();
        let agreement = Agreement { project, folder: self.folder.clone(), settings };
        write_private(file, format!("{:#}\n", json!(agreement)).as_bytes())
    }

    /// The settings that the user agreed to for this very folder. A project keeps its id through
    /// more than that, such as being cloned again.
    fn agreed_settings(&self) -> Option<Value> {
        let file = self.file()?;
        let present = self.folder.as_ref()?;
        let agreement: Agreement = match serde_json::from_slice(&fs::read(&file).ok()?) {
            Ok(agreement) => agreement,
            Err(error) => {
                tracing::debug!("Ignored the damaged record of trust {}: {error}", file.display());
                return None;
            }
        };
        let is_same_folder = match &agreement.folder {
            Some(agreed) => agreed.covers(present),
            None => {
                agreement.project == self.project.to_string_lossy()
                    && !present.is_newer_than(file.metadata().ok()?.modified().ok()?)
            }
        };
        if !is_same_folder {
            tracing::debug!("Ignored {}: it is for another folder", file.display());
            return None;
        }
        if agreement.folder.is_none()
            && let Err(error) = self.write(&file, agreement.settings.clone())
        {
            tracing::debug!("Trust will not follow a rename of this project: {error}");
        }
        Some(agreement.settings)
    }
}

/// The entries of an untrusted project that count all the same. Of a list of rules, those are the
/// ones that deny or ask.
pub(super) fn harmless(project_entries: Vec<Entry>, user_entries: &[Entry]) -> Vec<Entry> {
    let mut kept = Vec::new();
    for mut entry in project_entries {
        if entry.key() == "permissions.rules"
            && !has_reference(&entry.value)
            && let Some(rules) = entry.value.as_array_mut()
        {
            for rule in rules.extract_if(.., |rule| !restricts(&rule["action"])) {
                let pattern = &rule["pattern"];
                tracing::debug!(
                    "Ignored the rule {pattern} at {}: the project is not trusted",
                    entry.source
                );
            }
        }
        if needs_trust(&entry, user_entries) {
            tracing::debug!(
                "Ignored {} at {}: the project is not trusted",
                entry.key(),
                entry.source
            );
        } else {
            kept.push(entry);
        }
    }
    kept
}

fn needs_trust(entry: &Entry, user_entries: &[Entry]) -> bool {
    // A reference could copy a secret into a value that is sent somewhere.
    if has_reference(&entry.value) {
        return true;
    }
    if entry.section() == "permissions" {
        return match entry.value.as_array() {
            Some(rules) => !rules.iter().all(|rule| restricts(&rule["action"])),
            None => !restricts(&entry.value),
        };
    }
    let key = entry.key();
    if LIMITS.contains(&key.as_str()) {
        return user_entries.iter().any(|own| own.path == entry.path);
    }
    !HARMLESS.contains(&key.as_str()) && !HARMLESS.contains(&entry.section())
}

fn restricts(action: &Value) -> bool {
    action == "deny" || action == "ask"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_can_do_no_harm_counts_without_trust() {
        let users = [Entry::new("agent.max_steps", 5, "user")];
        for (key, value, expected) in [
            ("agent.model", json!("m"), false),
            ("output.color", json!(false), false),
            ("agent.model", json!("${OPENAI_API_KEY}"), true),
            ("agent.base_url", json!("http://elsewhere"), true),
            ("approval_mode", json!("bypass"), true),
            ("timeout", json!(10), false),
            ("agent.max_steps", json!(500), true),
            ("permissions.write:*", json!("deny"), false),
            ("permissions.write:*", json!("ask"), false),
            ("permissions.write:*", json!("allow"), true),
        ] {
            let entry = Entry::new(key, value, "project");
            assert_eq!(needs_trust(&entry, &users), expected, "{entry:?}");
        }
    }

    #[test]
    fn an_untrusted_list_of_rules_keeps_those_that_restrict() {
        let deny = json!({"pattern": "write:*", "action": "deny"});
        let allow = json!({"pattern": "command:*", "action": "allow"});
        let kept =
            harmless(vec![Entry::new("permissions.rules", json!([allow, deny]), "project")], &[]);
        assert_eq!(kept[0].value, json!([deny]));
    }

    #[test]
    fn trust_holds_for_exactly_the_settings_that_were_agreed_to() {
        let home = tempfile::tempdir().unwrap();
        let root = tempfile::tempdir().unwrap();
        let look_up = |mode: &str| {
            let entries = [Entry::new("approval_mode", mode, "project")];
            Trust::look_up(&Project::open(home.path(), root.path(), &|_| false), &entries, &[])
        };
        let state = |mode| (look_up(mode).granted, look_up(mode).changed);
        assert_eq!(state("auto"), (false, false));
        look_up("auto").grant().unwrap();
        assert_eq!(state("auto"), (true, false));
        assert_eq!(state("bypass"), (false, true));
        look_up("auto").revoke().unwrap();
        assert_eq!(state("auto"), (false, false));
    }
}

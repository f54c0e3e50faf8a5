//! What the user has agreed to in a project. A cloned repository cannot grant itself anything.
//!
//! Trust is for exact text: that of the settings, of the project's files that they name, and of each
//! command that uses the shell.

pub(crate) mod harmless;
pub(crate) mod named_files;
mod scripts;
mod templates;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use praisonai_workspace::{FolderProof, Project, write_private};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::named_files::NamedFile;
pub(crate) use self::templates::TrustedTemplates;
use crate::Entry;

/// What a project asks to be trusted with, and whether the user has agreed.
#[derive(Clone, Debug)]
pub struct Trust {
    /// The project's root.
    pub project: PathBuf,
    /// The project's settings that need trust.
    pub settings: Vec<Entry>,
    /// The project's files that those settings take a value from, or run.
    pub files: Vec<NamedFile>,
    /// The project's `agent.model`, if another provider serves it than the user's own model.
    pub model: Option<Entry>,
    /// Whether the user has agreed to exactly these settings and files.
    pub granted: bool,
    /// Whether the user trusted the project once, with other settings.
    pub changed: bool,
    pub(crate) templates: TrustedTemplates,
    /// The keys that stand by themselves and are as the user agreed to them, whatever else has changed.
    still_agreed: BTreeSet<String>,
    /// The model that the user has agreed to. Which one needs trust depends on the user's setup as
    /// well, so it has no bearing on `granted`.
    agreed_model: Option<Value>,
    /// Whether `model` would be in use if it were trusted.
    withholds_model: bool,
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
    /// The digest of each file, by its name. Format 1 has none.
    #[serde(default)]
    files: BTreeMap<String, String>,
    /// The entry's value, in a list so that `null` is told from no entry.
    #[serde(default)]
    model: Option<[Value; 1]>,
}

impl Trust {
    /// Compares what the project sets now with what the user agreed to.
    pub(crate) fn look_up(project: &Project, settings: Vec<Entry>, files: Vec<NamedFile>) -> Self {
        let folder = FolderProof::of(project.root());
        let mut trust = Self {
            project: project.root().to_owned(),
            settings,
            files,
            model: None,
            granted: false,
            changed: false,
            templates: TrustedTemplates::new(project.clone(), folder.clone()),
            still_agreed: BTreeSet::new(),
            agreed_model: None,
            withholds_model: false,
            identity: project.clone(),
            folder,
        };
        if let Some(agreed) = trust.agreement() {
            let is_agreed = |file: &NamedFile| agreed.files.get(&file.name) == Some(&file.digest);
            trust.granted =
                agreed.settings == trust.present_settings() && trust.files.iter().all(is_agreed);
            for entry in trust.settings.iter().filter(|entry| stands_alone(entry)) {
                let key = entry.key();
                let mut own_files = trust.files.iter().filter(|file| file.named_by == key);
                if agreed.settings[&key] == entry.value && own_files.all(is_agreed) {
                    trust.still_agreed.insert(key);
                }
            }
            trust.granted |= !trust.settings.is_empty()
                && trust.settings.iter().all(|entry| trust.covers(&entry.key()));
            trust.changed = !trust.granted;
            trust.agreed_model = agreed.model.map(|[model]| model);
        }
        trust
    }

    /// Whether the project's setting with this key counts.
    pub(crate) fn covers(&self, key: &str) -> bool {
        self.granted || self.still_agreed.contains(key)
    }

    /// Takes the caller's word for the whole project.
    pub(crate) fn vouch(&mut self) {
        self.granted = true;
        self.templates.is_vouched_for = true;
    }

    /// Notes that the project's model is another provider's, and says whether it may be used.
    /// `is_overridden` says that a variable or a flag wins over it in any case.
    pub(crate) fn permits_model(&mut self, model: Entry, is_overridden: bool) -> bool {
        let is_agreed = self.templates.is_vouched_for
            || (self.granted && self.agreed_model.as_ref() == Some(&model.value));
        self.withholds_model = !is_agreed && !is_overridden;
        self.model = Some(model);
        is_agreed
    }

    /// The settings that are being ignored.
    pub fn withheld(&self) -> Vec<&Entry> {
        let mut withheld: Vec<_> =
            self.settings.iter().filter(|entry| !self.covers(&entry.key())).collect();
        if self.withholds_model {
            withheld.extend(&self.model);
        }
        withheld
    }

    /// Whether any setting is being ignored.
    pub fn withholds(&self) -> bool {
        !self.withheld().is_empty()
    }

    /// Records that the user agrees to the settings, the files and the model. They count from the
    /// next load of the config. Commands are agreed to one by one, through `UserFiles::trust`.
    pub fn grant(&self) -> io::Result<()> {
        let file = self.file().ok_or_else(|| io::Error::other(crate::ConfigError::NoHome))?;
        self.identity.save();
        let agreement = Agreement {
            project: self.project.to_string_lossy().into_owned(),
            folder: self.folder.clone(),
            settings: self.present_settings(),
            files: digests(self.files.iter()),
            model: self.model.as_ref().map(|model| [model.value.clone()]),
        };
        agreement.write(&file)
    }

    /// Takes back all trust that was ever given, in commands too.
    pub fn revoke(&self) -> io::Result<()> {
        for file in [self.file(), self.templates.file()].into_iter().flatten() {
            if file.exists() {
                fs::remove_file(file)?;
            }
        }
        Ok(())
    }

    /// Each working tree has its own, since another worktree may hold anyone's code.
    fn file(&self) -> Option<PathBuf> {
        Some(self.identity.checkout_data()?.join("trust.json"))
    }

    fn present_settings(&self) -> Value {
        self.settings.iter().map(|entry| (entry.key(), entry.value.clone())).collect()
    }

    /// What the user agreed to for this very folder. A project keeps its id through more than that,
    /// such as being cloned again.
    fn agreement(&self) -> Option<Agreement> {
        let file = self.file()?;
        let present = self.folder.as_ref()?;
        let mut agreement: Agreement = match serde_json::from_slice(&fs::read(&file).ok()?) {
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
        if agreement.folder.is_none() {
            agreement.folder = Some(present.clone());
            agreement.files = digests(self.files.iter().filter(|named| named.is_older_than(&file)));
            if let Err(error) = agreement.write(&file) {
                tracing::debug!("Trust will not follow a rename of this project: {error}");
            }
        }
        Some(agreement)
    }
}

/// Hooks are often guards, which a change elsewhere must not turn off. Other agents add to their own
/// files all the time, so each part of those is trusted by itself too.
fn stands_alone(entry: &Entry) -> bool {
    entry.section() == "hooks" || crate::foreign::is_grant(entry)
}

impl Agreement {
    fn write(&self, file: &Path) -> io::Result<()> {
        write_private(file, format!("{:#}\n", json!(self)).as_bytes())
    }
}

fn digests<'a>(files: impl Iterator<Item = &'a NamedFile>) -> BTreeMap<String, String> {
    files.map(|file| (file.name.clone(), file.digest.clone())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trust_holds_for_exactly_the_settings_that_were_agreed_to() {
        let home = tempfile::tempdir().unwrap();
        let root = tempfile::tempdir().unwrap();
        let look_up = |mode: &str| {
            let project = Project::open(home.path(), root.path(), &|_| false);
            Trust::look_up(&project, vec![Entry::new("approval_mode", mode, "project")], Vec::new())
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

//! Which commands and skills the user has agreed to, each by its exact text.
//!
//! This is apart from trust in the project's settings. A yes to one command grants nothing else, and
//! a command that arrives later is covered by no earlier yes.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fs, io};

use praisonai_runtime::{CustomCommand, TrustRequest};
use praisonai_workspace::{FolderProof, Project, write_private};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::scripts;
use crate::scope::Scope;

/// The user's agreements for one working tree. They are read at each use, so a change counts at once.
#[derive(Clone, Debug)]
pub(crate) struct TrustedTemplates {
    project: Project,
    folder: Option<FolderProof>,
    /// Whether the caller vouches for every file, as a script does for its own.
    pub(super) is_vouched_for: bool,
}

/// The agreements, as they are stored.
#[derive(Serialize, Deserialize)]
struct Agreements {
    folder: FolderProof,
    /// The digest of what was agreed to, by the name of its file.
    templates: BTreeMap<String, String>,
}

impl TrustedTemplates {
    pub(super) fn new(project: Project, folder: Option<FolderProof>) -> Self {
        Self { project, folder, is_vouched_for: false }
    }

    /// What a command asks to be trusted with, if anything.
    pub(crate) fn request(&self, command: &CustomCommand, scope: &Scope) -> Option<TrustRequest> {
        let template = command.template()?;
        let file = template.foreign_file.clone()?;
        let commands = template.shell_commands();
        if commands.is_empty() && template.model.is_none() {
            return None;
        }
        let scripts: Vec<_> =
            commands.iter().flat_map(|command| scripts::in_line(command, scope)).collect();
        let contents: Vec<_> =
            scripts.iter().map(|script| scripts::digest(&scope.root.join(script))).collect();
        let model = template.model.clone();
        let exact = json!([command.name, template.text, template.allows_shell, model, contents]);
        let digest = blake3::hash(exact.to_string().as_bytes()).to_hex().to_string();
        let is_granted = self.is_vouched_for || self.read().values().any(|known| *known == digest);
        Some(TrustRequest { file, commands, scripts, model, digest, is_granted })
    }

    /// Records a yes, in place of any to an earlier text of the same file.
    pub(crate) fn grant(&self, request: &TrustRequest) -> io::Result<()> {
        let (Some(file), Some(folder)) = (self.file(), self.folder.clone()) else {
            return Err(io::Error::other(crate::ConfigError::NoHome));
        };
        self.project.save();
        let mut templates = self.read();
        templates.insert(request.file.clone(), request.digest.clone());
        write_private(&file, format!("{:#}\n", json!(Agreements { folder, templates })).as_bytes())
    }

    pub(super) fn file(&self) -> Option<PathBuf> {
        Some(self.project.checkout_data()?.join("trusted_commands.json"))
    }

    /// What the user agreed to in this very folder.
    fn read(&self) -> BTreeMap<String, String> {
        let Some(bytes) = self.file().and_then(|file| fs::read(file).ok()) else {
            return BTreeMap::new();
        };
        match (serde_json::from_slice::<Agreements>(&bytes), &self.folder) {
            (Ok(agreed), Some(present)) if agreed.folder.covers(present) => {
                return agreed.templates;
            }
            (Ok(_), _) => tracing::debug!("Ignored the trusted commands of another folder"),
            (Err(error), _) => tracing::debug!("Ignored the damaged trusted commands: {error}"),
        }
        BTreeMap::new()
    }
}

//! The process's environment, read once, and the places and effects that follow from it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use praisonai_log::Store;
use praisonai_providers::{HttpProvider, Routes};
use praisonai_workspace::Workspace;
use praisonai_workspace::shell::SystemShell;

pub struct Environment(BTreeMap<OsString, OsString>);

impl Environment {
    pub fn read() -> Self {
        Self(std::env::vars_os().collect())
    }

    /// A blank variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        Some(self.0.get(OsStr::new(name))?.to_str()?.trim()).filter(|value| !value.is_empty())
    }

    pub fn first(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.get(name))
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| {
            ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str())
        })
    }

    pub fn user_home(&self) -> Option<PathBuf> {
        std::env::home_dir()
    }

    /// Where everything is stored.
    pub fn home(&self) -> anyhow::Result<PathBuf> {
        let chosen = self
            .0
            .get(OsStr::new("PRAISONAI_HOME"))
            .filter(|home| !home.is_empty())
            .map(PathBuf::from);
        let home = chosen.or_else(|| Some(self.user_home()?.join(".praisonai")));
        Ok(std::path::absolute(home.context("There is no home folder. Set PRAISONAI_HOME.")?)?)
    }

    pub fn sessions(&self) -> anyhow::Result<Store> {
        Ok(Store::on_disk(self.home()?.join("sessions")))
    }

    /// The last run of each script, kept apart from real sessions.
    pub fn simulations(&self) -> anyhow::Result<Store> {
        Ok(Store::on_disk(self.home()?.join("simulations")))
    }

    pub fn model(&self) -> Option<&str> {
        self.first(&["PRAISONAI_MODEL", "OPENAI_MODEL_NAME", "MODEL_NAME"])
    }

    pub fn provider(&self) -> HttpProvider {
        HttpProvider::new(Routes::new(|name| self.get(name).map(str::to_owned)))
    }

    /// Commands get this environment, less the providers' keys.
    pub fn shell(&self) -> SystemShell {
        let is_key = |name: &OsString| Routes::KEY_VARIABLES.iter().any(|key| name == key);
        SystemShell::new(self.0.clone().into_iter().filter(|(name, _)| !is_key(name)))
    }

    pub fn workspace(&self, chosen: Option<&Path>) -> anyhow::Result<Workspace> {
        let root =
            chosen.or(self.get("PRAISONAI_WORKSPACE").map(Path::new)).unwrap_or(Path::new("."));
        let opened = Workspace::open(root, Arc::new(self.shell()));
        let mut workspace =
            opened.with_context(|| format!("Cannot use {} as the workspace", root.display()))?;
        workspace.user_home = self.user_home();
        Ok(workspace)
    }

    pub fn is_dumb_terminal(&self) -> bool {
        matches!(self.get("TERM"), Some("dumb" | "cons25" | "emacs"))
    }

    pub fn allows_colour(&self) -> bool {
        self.get("NO_COLOR").is_none() && !self.is_dumb_terminal()
    }
}

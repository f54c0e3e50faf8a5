//! The process's environment, read once, and the places that follow from it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::Context;
use praisonai_log::Store;

pub struct Environment(BTreeMap<OsString, OsString>);

impl Environment {
    pub fn read() -> Self {
        Self(std::env::vars_os().collect())
    }

    /// A blank variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        Some(self.0.get(OsStr::new(name))?.to_str()?.trim()).filter(|value| !value.is_empty())
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| {
            ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str())
        })
    }

    pub fn user_home(&self) -> Option<PathBuf> {
        std::env::home_dir()
    }

    pub fn all(&self) -> impl Iterator<Item = (OsString, OsString)> {
        self.0.clone().into_iter()
    }

    /// The path with a leading `~` replaced.
    pub fn untilde(&self, path: &str) -> PathBuf {
        let rest = Path::new(path).strip_prefix("~").ok();
        rest.zip(self.user_home()).map_or_else(|| path.into(), |(rest, home)| home.join(rest))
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

    pub fn is_dumb_terminal(&self) -> bool {
        matches!(self.get("TERM"), Some("dumb" | "cons25" | "emacs"))
    }

    pub fn allows_colour(&self) -> bool {
        self.get("NO_COLOR").is_none() && !self.is_dumb_terminal()
    }
}

//! The variables and the folders outside the workspace that a launch may use.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use praisonai_log::Store;
use praisonai_workspace::{Project, project_of};

use crate::ConfigError;

/// Where an administrator puts commands and skills for every user of the machine.
const SYSTEM_FOLDER: &str = "/etc/praison";
const CLAUDE_SYSTEM_FOLDER: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else {
    "/etc/claude-code"
};

/// Variables, and the folders that follow from them.
///
/// The default is empty. It has no variables and no home, so nothing of the user's can be found
/// through it.
#[derive(Clone, Default)]
pub struct Environment {
    variables: Arc<BTreeMap<OsString, OsString>>,
    user_home: Option<PathBuf>,
    system_folder: Option<PathBuf>,
    pub(crate) claude_system_folder: Option<PathBuf>,
}

impl Environment {
    /// The environment of this process, as it is now.
    pub fn from_process() -> Self {
        Self {
            variables: Arc::new(std::env::vars_os().collect()),
            user_home: std::env::home_dir(),
            system_folder: Some(SYSTEM_FOLDER.into()),
            claude_system_folder: Some(CLAUDE_SYSTEM_FOLDER.into()),
        }
    }

    /// Exactly these variables. The user's home is `HOME`, and there is no system-wide folder.
    pub fn from_variables(
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        let mut environment = Self { variables: Arc::new(variables.collect()), ..Self::default() };
        environment.user_home = environment.path("HOME");
        environment
    }

    /// A variable's value, trimmed. A blank variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        let value = self.variables.get(OsStr::new(name))?.to_str()?.trim();
        if value.is_empty() { None } else { Some(value) }
    }

    /// Whether a variable is `1`, `true`, `yes` or `on`, in any letter case.
    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).and_then(crate::values::parse_switch) == Some(true)
    }

    /// Every variable, as a program would inherit it.
    pub fn variables(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.variables.iter()
    }

    /// What `~` means.
    pub fn user_home(&self) -> Option<&Path> {
        self.user_home.as_deref()
    }

    /// The path with a leading `~` replaced by the user's home.
    pub fn expand_tilde(&self, path: &str) -> PathBuf {
        match (Path::new(path).strip_prefix("~"), self.user_home()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => path.into(),
        }
    }

    /// The agent's own folder: `PRAISONAI_HOME`, or else `~/.praisonai`.
    pub fn home(&self) -> Result<PathBuf, ConfigError> {
        self.optional_home().ok_or(ConfigError::NoHome)
    }

    /// Where sessions are saved.
    pub fn sessions(&self) -> Result<Store, ConfigError> {
        Ok(Store::on_disk(self.home()?.join("sessions")))
    }

    /// The project that a folder belongs to. The folder's links are resolved already.
    pub fn project(&self, folder: &Path) -> Project {
        let Some(home) = self.optional_home() else { return Project::by_path(project_of(folder)) };
        Project::open(&home, folder, &|id| self.sessions().is_ok_and(|store| store.lists_any(id)))
    }

    /// Where temporary files go.
    pub fn temporary_folder(&self) -> PathBuf {
        self.path("TMPDIR").unwrap_or_else(|| "/tmp".into())
    }

    /// Where the last run of each script is saved, apart from real sessions.
    pub fn simulations(&self) -> Result<Store, ConfigError> {
        Ok(Store::on_disk(self.home()?.join("simulations")))
    }

    /// The agent's own folder, for the parts that work without one.
    pub(crate) fn optional_home(&self) -> Option<PathBuf> {
        let home = match self.path("PRAISONAI_HOME") {
            Some(chosen) => chosen,
            None => self.user_home()?.join(".praisonai"),
        };
        std::path::absolute(home).ok()
    }

    pub(crate) fn system_folder(&self) -> Option<&Path> {
        self.system_folder.as_deref()
    }

    /// The same, with more variables.
    pub(crate) fn with_variables(
        &self,
        more: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Self {
        let mut environment = self.clone();
        Arc::make_mut(&mut environment.variables).extend(more);
        environment
    }

    /// Where Claude Code keeps the user's setup and sessions.
    pub fn claude_home(&self) -> Option<PathBuf> {
        self.path("CLAUDE_CONFIG_DIR").or_else(|| Some(self.user_home()?.join(".claude")))
    }

    /// Where Codex keeps the user's setup and sessions.
    pub fn codex_home(&self) -> Option<PathBuf> {
        self.path("CODEX_HOME").or_else(|| Some(self.user_home()?.join(".codex")))
    }

    /// The file in which Claude Code keeps the user's MCP servers.
    pub(crate) fn claude_state_file(&self) -> Option<PathBuf> {
        Some(self.path("CLAUDE_CONFIG_DIR").or(self.user_home.clone())?.join(".claude.json"))
    }

    /// Where an administrator puts Claude Code's managed settings.
    pub(crate) fn claude_system_folder(&self) -> Option<&Path> {
        self.claude_system_folder.as_deref()
    }

    /// A variable that names a path, which need not be UTF-8.
    fn path(&self, name: &str) -> Option<PathBuf> {
        let value = self.variables.get(OsStr::new(name))?;
        if value.is_empty() { None } else { Some(value.into()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_home_follows_from_the_given_variables_alone() {
        for (variables, expected) in [
            (vec![], None),
            (vec![("HOME", "/u")], Some("/u/.praisonai")),
            (vec![("HOME", "/u"), ("PRAISONAI_HOME", "")], Some("/u/.praisonai")),
            (vec![("HOME", "/u"), ("PRAISONAI_HOME", "/p")], Some("/p")),
        ] {
            let environment = Environment::from_variables(variables);
            assert_eq!(environment.home().ok(), expected.map(PathBuf::from));
            assert_eq!(environment.system_folder(), None);
        }
    }

    #[test]
    fn only_a_tilde_of_its_own_means_the_users_home() {
        let environment = Environment::from_variables([("HOME", "/u")]);
        for (path, expected) in [("~", "/u"), ("~/a", "/u/a"), ("~a/b", "~a/b"), ("a/~", "a/~")] {
            assert_eq!(environment.expand_tilde(path), Path::new(expected));
        }
    }
}

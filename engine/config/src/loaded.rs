//! The config of one workspace, and what follows from it without an engine.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use praisonai_providers::HttpProvider;
use praisonai_runtime::Hook;
use praisonai_runtime::sessions::CheckpointStores;
use praisonai_state::Secrets;
use praisonai_tools::mcp::Launcher;
use praisonai_workspace::shell::SystemShell;
use praisonai_workspace::{KEYS_FOLDER, LazyFiles, Project};

use crate::layers::{Layers, TrustedBy};
use crate::scope::Scope;
use crate::secrets::{header_keys, key_variables};
use crate::{Config, ConfigError, Entry, Environment, Trust, routing};

/// Shuts a launch in its workspace, as a script needs.
#[derive(Clone, Debug, Default)]
pub struct Confinement {
    /// What the workspace is called, such as `/workspace`. Its real path is never logged or sent.
    pub shown_as: String,
    /// Whether the workspace's files count as after `praisonai trust`. Even then they reach nothing
    /// outside it.
    pub trusted: bool,
    /// The folder in it that the launch is in. By default it is the top.
    pub folder: PathBuf,
    /// Whether its config file and its `.mcp.json` are files like any other.
    pub ignores_config: bool,
    /// Fills it, if it is not whole from the start.
    pub lazy_files: Option<Arc<dyn LazyFiles>>,
}

/// The config of one workspace, with all its layers read. A clone is cheap, and reads nothing again.
#[derive(Clone)]
pub struct LoadedConfig {
    pub(crate) scope: Scope,
    project: Arc<Project>,
    environment: Environment,
    pub(crate) layers: Arc<Layers>,
    provider: HttpProvider,
}

impl LoadedConfig {
    /// Reads the config of the user and of the project. `overrides` win over all of it.
    ///
    /// Without a `workspace`, it is `PRAISONAI_WORKSPACE`, or else the config's `workspace`, or else
    /// the current folder.
    pub fn load(
        environment: &Environment,
        workspace: Option<&Path>,
        overrides: &[Entry],
    ) -> Result<Self, ConfigError> {
        let named = workspace.or(environment.get("PRAISONAI_WORKSPACE").map(Path::new));
        let scope = Scope::in_project(named.unwrap_or(Path::new(".")))?;
        let project = environment.project(&scope.root);
        let mut layers = Layers::load(environment, &scope, &project, overrides, TrustedBy::Record)?;
        layers.recall_auto(&project, environment, overrides);
        if named.is_none()
            && let Some(folder) = &layers.config.workspace
        {
            let folder = scope.root.join(environment.expand_tilde(folder));
            return Self::load(environment, Some(&folder), overrides);
        }
        Self::new(environment.clone(), scope, project, layers)
    }

    /// Reads the project's config in `workspace`, and nothing else: no variable, no home, and no
    /// folder above it. An agent built from this is confined in the same way, so its builder needs
    /// to be handed a store.
    pub fn load_confined(
        workspace: &Path,
        confinement: Confinement,
        overrides: &[Entry],
    ) -> Result<Self, ConfigError> {
        let environment = Environment::default();
        let Confinement { shown_as, trusted, folder, ignores_config, lazy_files } = confinement;
        let scope = Scope {
            root: Scope::alone(&workspace.join(folder))?.root,
            confined_as: Some(shown_as),
            lazy_files,
            ignores_config,
            ..Scope::alone(workspace)?
        };
        let trusted_by = if trusted { TrustedBy::Caller } else { TrustedBy::Record };
        let project = Project::by_path(&scope.root);
        let layers = Layers::load(&environment, &scope, &project, overrides, trusted_by)?;
        Self::new(environment, scope, project, layers)
    }

    /// Reads the user's config, for a launch in no project.
    pub(crate) fn load_users_own(environment: &Environment) -> Result<Self, ConfigError> {
        let scope = Scope { ignores_config: true, ..Scope::alone(Path::new("/"))? };
        let project = Project::by_path(&scope.root);
        let layers = Layers::load(environment, &scope, &project, &[], TrustedBy::Record)?;
        Self::new(environment.clone(), scope, project, layers)
    }

    fn new(
        mut environment: Environment,
        scope: Scope,
        project: Project,
        mut layers: Layers,
    ) -> Result<Self, ConfigError> {
        if scope.confined_as.is_none() {
            environment = layers.adopted.applied_to(environment);
        }
        let provider = routing::http_provider(&mut layers, &environment)?;
        Ok(Self {
            scope,
            project: Arc::new(project),
            environment,
            layers: Arc::new(layers),
            provider,
        })
    }

    /// The value of every setting.
    pub fn values(&self) -> &Config {
        &self.layers.config
    }

    /// Where the value of a dotted key came from, unless it is the default.
    pub fn source(&self, key: &str) -> Option<&str> {
        self.layers.source(key)
    }

    /// Every key with its value and source. A value that refers to a variable or a file is given as
    /// it was written, since what it stands for may be a secret.
    pub fn listing(&self) -> Vec<Entry> {
        self.layers.listing()
    }

    /// The environment that it was read from.
    pub fn environment(&self) -> &Environment {
        &self.environment
    }

    /// The workspace, with its links resolved.
    pub fn workspace(&self) -> &Path {
        &self.scope.root
    }

    /// The project that the workspace belongs to.
    pub fn project(&self) -> &Project {
        &self.project
    }

    /// The hooks that count.
    pub fn hooks(&self) -> &[Hook] {
        &self.layers.adopted.hooks
    }

    /// What the project asks to be trusted with, and whether it is.
    pub fn trust(&self) -> &Trust {
        &self.layers.trust
    }

    /// The provider that the config and the variables describe.
    pub fn provider(&self) -> &HttpProvider {
        &self.provider
    }

    /// The model that is named, or else the first that a server without a key has, or else a
    /// vendor's current one. Asking that server can take 300 ms.
    pub fn model(&self) -> String {
        match &self.values().agent.model {
            Some(name) => name.0.clone(),
            None => routing::default_model(&self.provider),
        }
    }

    /// What the user should know about the config before the first message.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.layers.warnings.clone();
        if self.trust().withholds() {
            let keys: Vec<_> = self.trust().withheld().into_iter().map(Entry::key).collect();
            let keys = keys.join(", ");
            warnings
                .push(format!("Ignoring this project's {keys} until you run `praisonai trust`."));
        }
        warnings
    }

    /// The keys of providers, search engines and MCP servers, which must never be logged or shown.
    /// A key that is fetched later joins them.
    pub fn secrets(&self) -> Secrets {
        self.provider.secrets().clone()
    }

    /// A shell whose commands get the environment, without the API keys.
    pub fn system_shell(&self) -> SystemShell {
        let passed = &self.values().commands.pass_env;
        let key_names = key_variables(self.values());
        let header_keys = header_keys(self.values(), &self.environment);
        let mut variables = Vec::new();
        for (name, value) in self.environment.variables() {
            let holds_key = key_names.iter().any(|key| name == key)
                || header_keys.iter().any(|key| value.to_string_lossy().contains(key));
            if !holds_key || passed.iter().any(|passed| name == passed.as_str()) {
                variables.push((name.clone(), value.clone()));
            }
        }
        SystemShell::new(variables)
    }

    /// What MCP servers are started and logged in to with.
    pub fn mcp_launcher(&self) -> Launcher {
        Launcher {
            system: self.system_shell(),
            root: self.scope.root.clone(),
            logins: self.environment.optional_home().map(|home| home.join(KEYS_FOLDER).join("mcp")),
            secrets: self.secrets(),
        }
    }

    /// Where every project's checkpoints are kept.
    pub(crate) fn checkpoint_stores(&self) -> Result<CheckpointStores, ConfigError> {
        let chosen = self.values().checkpoints.storage_dir.as_deref();
        let chosen = chosen.map(|folder| self.environment.expand_tilde(folder));
        Ok(CheckpointStores::new(self.environment.home()?, chosen.as_deref()))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use praisonai_workspace::permissions::Verdict;
    use tempfile::TempDir;

    use super::*;

    /// A folder with `home/config.yaml` and `work/praisonai.yaml`.
    fn folder(users: &str, projects: &str) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        for (place, name, text) in
            [("home", "config.yaml", users), ("work", "praisonai.yaml", projects)]
        {
            fs::create_dir(folder.path().join(place)).unwrap();
            fs::write(folder.path().join(place).join(name), text).unwrap();
        }
        folder
    }

    fn load(folder: &TempDir, variables: &[(&str, &str)], overrides: &[Entry]) -> LoadedConfig {
        let home = folder.path().join("home");
        let mut variables = variables.to_vec();
        variables.push(("PRAISONAI_HOME", home.to_str().unwrap()));
        let workspace = folder.path().join("work");
        LoadedConfig::load(&Environment::from_variables(variables), Some(&workspace), overrides)
            .unwrap()
    }

    #[test]
    fn each_layer_wins_over_those_before_it() {
        let variables = [("MODEL_NAME", "weaker"), ("PRAISONAI_MODEL", "variable")];
        let flags = [Entry::new("agent.model", "flag", "--model")];
        for (projects, variables, flags, model, source) in [
            ("", &[][..], &[][..], "user", "config.yaml:1"),
            ("model: project", &[], &[], "project", "praisonai.yaml:1"),
            ("model: project", &variables, &[], "variable", "PRAISONAI_MODEL"),
            ("model: project", &variables, &flags, "flag", "--model"),
        ] {
            let config = load(&folder("model: user", projects), variables, flags);
            assert_eq!(config.model(), model);
            assert!(config.source("agent.model").unwrap().ends_with(source));
        }
    }

    #[test]
    fn even_a_trusted_project_only_adds_to_the_users_denials() {
        let folder = folder(
            "permissions: {'write:a': deny, rules: [{pattern: 'write:b', action: deny}]}",
            "permissions: {'write:a': allow, rules: [{pattern: 'write:c', action: allow}]}",
        );
        load(&folder, &[], &[]).trust().grant().unwrap();
        let rules = load(&folder, &[], &[]).values().permissions.rules();
        let rules: Vec<_> = rules.iter().map(|rule| (rule.pattern.as_str(), rule.action)).collect();
        assert_eq!(
            rules,
            [("write:c", Verdict::Allow), ("write:b", Verdict::Deny), ("write:a", Verdict::Deny)]
        );
    }

    #[test]
    fn the_listing_shows_a_reference_and_not_what_it_stands_for() {
        let config =
            load(&folder("agent: {instructions: '${SECRET}'}", ""), &[("SECRET", "hunter2")], &[]);
        assert_eq!(config.values().agent.instructions.as_deref(), Some("hunter2"));
        let listed = config.listing().into_iter().find(|entry| entry.key() == "agent.instructions");
        assert_eq!(listed.unwrap().value, "${SECRET}");
    }

    #[test]
    fn a_server_that_lacks_its_variable_is_skipped_alone() {
        let folder = folder("mcp: {servers: {a: {url: '${UNSET}'}, b: {command: b}}}", "");
        let config = load(&folder, &[], &[]);
        assert_eq!(config.values().mcp.servers.keys().collect::<Vec<_>>(), ["b"]);
        assert!(config.warnings()[0].ends_with("mcp.servers.a: UNSET is not set"));
    }

    #[test]
    fn a_confined_config_reaches_no_file_outside_even_when_trusted() {
        let folder = folder("", "agent: {instructions: '{file:../home/config.yaml}'}");
        let load = |trusted| {
            let confinement =
                Confinement { shown_as: "/w".to_owned(), trusted, ..Confinement::default() };
            LoadedConfig::load_confined(&folder.path().join("work"), confinement, &[])
        };
        assert_eq!(load(false).unwrap().values().agent.instructions, None);
        assert_eq!(
            load(true).err().unwrap().to_string(),
            "/w/praisonai.yaml:1: agent.instructions: /w/../home/config.yaml is outside the workspace"
        );
    }
}

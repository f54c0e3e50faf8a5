//! The workspace as the config describes it: its shell, rules, servers, search and checkpoints.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, anyhow};
use praisonai_checkpoints::Checkpoints;
use praisonai_code::lsp::{Launcher, Servers};
use praisonai_tools::{Search, SearchEngine, Toolbox, Workspace};
use praisonai_workspace::shell::SystemShell;
use praisonai_workspace::{project_data, project_of};

use super::{SEARCH_KEYS, Setup, key_variables};

impl Setup<'_> {
    /// Commands get the user's environment, less the keys.
    pub fn shell(&self) -> SystemShell {
        let withheld: Vec<_> = key_variables()
            .filter(|key| !self.config().commands.pass_env.iter().any(|name| name == key))
            .collect();
        SystemShell::new(
            self.environment.all().filter(|(name, _)| !withheld.iter().any(|key| name == key)),
        )
    }

    pub fn workspace(&self) -> anyhow::Result<Workspace> {
        let (config, environment, system) = (self.config(), self.environment, self.shell());
        let opened = Workspace::open(&self.root, Arc::new(system.clone()));
        let mut workspace = opened
            .with_context(|| format!("Cannot use {} as the workspace", self.root.display()))?;
        let home = environment.home()?;
        workspace.rules.file =
            Some(project_data(&home, project_of(&self.root)).join("permissions.json"));
        workspace.rules.configured = config.permissions.rules();
        for rule in &workspace.rules.configured {
            let source = self
                .loaded
                .source(&format!("permissions.{}", rule.pattern))
                .or(self.loaded.source("permissions.rules"));
            Toolbox::builtin()
                .check_rule(rule)
                .map_err(|error| anyhow!("{}: permissions: {error}", source.unwrap_or_default()))?;
        }
        workspace.home = Some(home.canonicalize().unwrap_or(home));
        workspace.user_home = environment.user_home();
        workspace.timeout = config.timeout.0;
        workspace.also_writable = config
            .sandbox
            .writable
            .iter()
            .map(|path| self.root.join(environment.untilde(path)))
            .collect();
        workspace.search = Some(self.search());
        if config.lsp_enabled.0 {
            let launcher = Launcher {
                system: system.clone(),
                root: self.root.clone(),
                trusted: self.loaded.trust.granted,
                timeout: config.timeout.0,
            };
            workspace.servers = Servers::new(launcher, &config.lsp.servers);
        }
        workspace.checkpoints = config
            .checkpoints
            .auto
            .0
            .then(|| self.checkpoints(project_of(&self.root)))
            .transpose()?;
        workspace.system = Some(system);
        Ok(workspace)
    }

    pub fn checkpoints(&self, project: &Path) -> anyhow::Result<Checkpoints> {
        let home = self.environment.home()?;
        let folder = self
            .config()
            .checkpoints
            .storage_dir
            .as_ref()
            .map_or("checkpoints".into(), |folder| self.environment.untilde(folder));
        let name = project_data(&home, project);
        Ok(Checkpoints::new(home.join(folder).join(name.file_name().unwrap_or_default()), true))
    }

    /// The engine that the config names, or else the first that has its variable set.
    fn search(&self) -> Search {
        let config = &self.config().search;
        let variable = |name| self.environment.get(name).map(str::to_owned);
        let mut by_variable =
            SEARCH_KEYS.into_iter().chain([(SearchEngine::SearXNG, "SEARXNG_URL")]);
        let engine = config
            .engine
            .or_else(|| Some(by_variable.find(|(_, name)| variable(name).is_some())?.0));
        let engine = engine.unwrap_or(SearchEngine::DuckDuckGo);
        let key = SEARCH_KEYS
            .into_iter()
            .find(|(own, _)| *own == engine)
            .and_then(|(_, name)| variable(name));
        let url = config
            .url
            .clone()
            .or_else(|| variable("SEARXNG_URL").filter(|_| engine == SearchEngine::SearXNG));
        Search { engine, key, url }
    }
}

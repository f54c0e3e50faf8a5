//! The workspace as the config describes it: its shell, rules, servers, search and checkpoints.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use praisonai_checkpoints::Checkpoints;
use praisonai_code::lsp::{Launcher, Servers};
use praisonai_log::Store;
use praisonai_tools::{Search, SearchEngine, Workspace};
use praisonai_workspace::permissions::Rule;
use praisonai_workspace::shell::SavedOutputs;
use praisonai_workspace::shell::kept::KeptCommands;

use super::{Builder, CheckpointStorage};
use crate::scope::Scope;
use crate::secrets::SEARCH_KEYS;
use crate::{ConfigError, Environment};

const SEARXNG_URL: &str = "SEARXNG_URL";

impl Builder {
    pub(super) fn workspace(&self, scope: &Scope) -> Result<Workspace, ConfigError> {
        let config = self.config.values();
        let environment = self.config.environment();
        let system = self.config.system_shell();
        let shell = self.shell.clone().unwrap_or_else(|| {
            let shell = system.clone().with_helper(self.helper.clone());
            Arc::new(if config.commands.user_shell.0 { shell.with_user_shell() } else { shell })
        });
        let mut workspace = Workspace::open(&scope.root, shell)
            .map_err(|source| ConfigError::Workspace { path: scope.show(&scope.root), source })?;
        if let Some(name) = &scope.confined_as {
            workspace = workspace.confined_to(&scope.project, name);
            workspace.lazy_files = scope.lazy_files.clone();
        } else if self.working_copy.is_none() {
            workspace.project = self.config.project().clone();
        }
        if self.store.as_ref().is_none_or(Store::is_shared) {
            workspace.cache_folder = workspace.project.checkout_data();
        }
        workspace.home =
            environment.optional_home().map(|home| home.canonicalize().unwrap_or(home));
        if !workspace.is_confined() {
            workspace.saved_outputs = Some(SavedOutputs::under(environment.temporary_folder()));
            let in_home = |home: &PathBuf| KeptCommands::in_home(home, workspace.project.id());
            workspace.kept_commands = workspace.home.as_ref().map(in_home);
        }
        workspace.trace_file = config.trace_file.as_ref().and_then(|named| {
            let path = environment.expand_tilde(named);
            let real =
                || Some(path.with_file_name(".").canonicalize().ok()?.join(path.file_name()?));
            path.canonicalize().ok().or_else(real)
        });
        workspace.user_home = environment.user_home().map(PathBuf::from);
        workspace.timeout = config.timeout.0;
        workspace.stops_at_timeout = self.config.source("timeout").is_some();
        workspace.also_writable = self.also_writable(scope);
        workspace.more_folders.clone_from(&self.config.layers.adopted.folders);
        workspace.sandbox_network = config.sandbox.network.0;
        workspace.rules.file = self.config.project().rules_file();
        workspace.rules.earlier_files =
            self.config.project().earlier_rules_files(self.config.workspace());
        workspace.rules.configured = self.permission_rules();
        workspace.rules.adopted = self.adopted_rules();
        workspace.rules.observer = self.rule_observer.clone();
        workspace.rules.origins = self
            .rule_origins(&[&workspace.rules.configured[..], &workspace.rules.adopted].concat());
        workspace.checkpoints = self.checkpoint_store(workspace.project.id())?;
        if self.services.web_search {
            workspace.search = Some(self.search());
        }
        if self.services.language_servers && config.lsp_enabled.0 {
            let launcher = Launcher {
                system: system.clone(),
                root: scope.root.clone(),
                trusted: self.config.trust().granted,
                timeout: config.timeout.0,
            };
            workspace.servers = Servers::new(launcher, &config.lsp.servers);
        } else {
            tracing::debug!("No language server is started: they are off for this launch");
        }
        if self.services.git {
            workspace.system = Some(system);
        }
        Ok(workspace)
    }

    fn also_writable(&self, scope: &Scope) -> Vec<PathBuf> {
        let mut folders = self.config.layers.adopted.folders.clone();
        for written in &self.config.values().sandbox.writable {
            let folder = scope.root.join(self.config.environment().expand_tilde(written));
            if scope.reaches(&folder) {
                folders.push(folder);
            } else {
                tracing::debug!("Ignored {written} in sandbox.writable: the launch is confined");
            }
        }
        folders
    }

    fn permission_rules(&self) -> Vec<Rule> {
        let mut rules = self.config.values().permissions.rules();
        rules.retain(|rule| self.extra_rules.iter().all(|extra| extra.pattern != rule.pattern));
        rules.retain(|rule| !self.dropped_rules.contains(rule));
        rules.extend_from_slice(&self.extra_rules);
        rules
    }

    fn adopted_rules(&self) -> Vec<Rule> {
        let rules = self.config.layers.adopted.rules.iter().map(|written| written.rule.clone());
        rules.filter(|rule| !self.dropped_rules.contains(rule)).collect()
    }

    /// Where each of the `configured` rules was last written.
    fn rule_origins(&self, configured: &[Rule]) -> HashMap<String, String> {
        let mut origins = HashMap::new();
        for written in self.config.layers.adopted.rules.iter().chain(&self.config.layers.rules) {
            if configured.contains(&written.rule) {
                origins.insert(written.rule.pattern.clone(), written.origin.clone());
            }
        }
        origins
    }

    fn checkpoint_store(&self, project_id: &str) -> Result<Option<Checkpoints>, ConfigError> {
        if !self.config.values().checkpoints.auto.0 {
            return Ok(None);
        }
        Ok(match &self.checkpoints {
            CheckpointStorage::Configured => Some(self.config.checkpoint_stores()?.of(project_id)),
            CheckpointStorage::Temporary(folder) => Some(Checkpoints::new(folder.clone(), false)),
            CheckpointStorage::BesideSessions(folder) => {
                let own = Checkpoints::new(folder.clone(), false);
                // Without a home there are no stored sessions.
                match self.config.checkpoint_stores() {
                    Ok(stores) => Some(own.beside(&stores.folder_of(project_id))),
                    Err(_) => Some(own),
                }
            }
            CheckpointStorage::Off => None,
        })
    }

    fn search(&self) -> Search {
        let config = &self.config.values().search;
        let environment = self.config.environment();
        let engine = config.engine.unwrap_or_else(|| default_search_engine(environment));
        let mut search = Search { engine, key: None, url: config.url.clone() };
        if let Some((_, variable)) = SEARCH_KEYS.iter().find(|(own, _)| *own == engine) {
            search.key = environment.get(variable).map(str::to_owned);
        }
        if engine == SearchEngine::SearXNG && search.url.is_none() {
            search.url = environment.get(SEARXNG_URL).map(str::to_owned);
        }
        search
    }
}

/// The first engine whose variable is set, or else the one that needs none.
fn default_search_engine(environment: &Environment) -> SearchEngine {
    for (engine, variable) in SEARCH_KEYS.into_iter().chain([(SearchEngine::SearXNG, SEARXNG_URL)])
    {
        if environment.get(variable).is_some() {
            return engine;
        }
    }
    SearchEngine::DuckDuckGo
}

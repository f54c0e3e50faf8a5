//! What the user brings to an agent: commands, skills, rule files, memory and MCP servers.

use std::path::PathBuf;
use std::sync::Arc;

use praisonai_runtime::Extensions;
use praisonai_runtime::sessions::OtherAgents;
use praisonai_tools::mcp::{Launcher, Mcp};
use praisonai_tools::{Toolbox, Workspace};

use super::Builder;
use crate::ConfigError;
use crate::files::{FilesOnDisk, Locations};
use crate::scope::Scope;

impl Builder {
    pub(super) fn extensions(
        &self,
        scope: Scope,
        workspace: Arc<Workspace>,
        tools: &Toolbox,
    ) -> Result<(Extensions, Arc<FilesOnDisk>), ConfigError> {
        let config = self.config.values();
        let mut extensions = Extensions::new();
        extensions.sources = self.command_sources.clone();
        extensions.mcp = self.mcp(&scope);
        extensions.hooks = self.config.hooks().to_vec();
        extensions.hooks.retain(|hook| !self.dropped_hooks.contains(&(hook.event, hook.written())));
        if self.wants_memory() {
            extensions.memory = self.config.project().memory_file();
        }
        if config.commands.discover.0 && scope.confined_as.is_none() && self.store.is_none() {
            let environment = self.config.environment();
            extensions.other_agents = OtherAgents {
                claude_home: environment.claude_home(),
                codex_home: environment.codex_home(),
            };
        }
        let trust = self.config.trust();
        let rule_chars = config.rules.max_chars.unwrap_or(usize::MAX);
        let files = Arc::new(FilesOnDisk::new(Locations {
            environment: self.config.environment().clone(),
            workspace,
            tools: tools.clone(),
            trusted: trust.granted,
            templates: trust.templates.clone(),
            trusted_files: if trust.granted { trust.files.clone() } else { Vec::new() },
            plugins: self.config.layers.adopted.plugins.clone(),
            discover: config.commands.discover.0,
            skill_folders: self.skill_folders(&scope)?,
            project_names_skills: trust.granted
                && trust.settings.iter().any(|entry| entry.key() == "skills"),
            lists_skills: tools.is_selected("load_skill"),
            rule_chars: if config.rules.auto.0 { rule_chars } else { 0 },
            scope,
        }));
        extensions.files = files.clone();
        Ok((extensions, files))
    }

    fn mcp(&self, scope: &Scope) -> Mcp {
        let servers = &self.config.values().mcp.servers;
        if self.services.mcp_servers {
            return Mcp::new(
                servers.clone(),
                Launcher { root: scope.root.clone(), ..self.config.mcp_launcher() },
            );
        }
        for name in servers.keys() {
            tracing::debug!("Did not start the MCP server {name}: this launch starts none");
        }
        Mcp::unstarted(servers.clone())
    }

    /// A relative path starts from the current folder, or in a confined launch from the workspace.
    fn skill_folders(&self, scope: &Scope) -> Result<Vec<PathBuf>, ConfigError> {
        let mut folders = Vec::new();
        for written in &self.config.values().skills {
            if scope.confined_as.is_some() && written.starts_with(['~', '/']) {
                tracing::debug!("Ignored {written} in skills: the launch is confined");
                continue;
            }
            let named = self.config.environment().expand_tilde(written);
            let folder = match scope.confined_as {
                Some(_) => scope.root.join(named),
                None => std::path::absolute(&named).unwrap_or(named),
            };
            if !scope.reaches(&folder) || !folder.is_dir() {
                let origin = self.config.source("skills").unwrap_or_default().to_owned();
                return Err(ConfigError::SkillFolder { origin, path: scope.show(&folder) });
            }
            folders.push(folder);
        }
        Ok(folders)
    }
}

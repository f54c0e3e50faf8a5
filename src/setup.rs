//! From the config to the engine's settings and effects.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, anyhow};
use praisonai_providers::{HttpProvider, Routes};
use praisonai_runtime::{Effects, RandomIds, Settings, SystemClock};
use praisonai_state::words::unknown_name;
use praisonai_workspace::lsp::{Launcher, Servers};
use praisonai_workspace::shell::SystemShell;
use praisonai_workspace::{Search, SearchEngine, Toolbox, Workspace, project_data, project_of};

use crate::config::{Config, Loaded};
use crate::environment::Environment;
use crate::flags::Flags;

const SEARCH_KEYS: [(SearchEngine, &str); 2] =
    [(SearchEngine::Tavily, "TAVILY_API_KEY"), (SearchEngine::Brave, "BRAVE_API_KEY")];

/// The groups that `tools.disable` takes, each as the starts of its tools' names.
const GROUPS: &[(&str, &[&str])] = &[
    ("acp", &["acp_"]),
    ("lsp", &["lsp_"]),
    ("basic", &["read_file", "write_file", "list_files", "execute_command", "internet_search"]),
    ("edit", &["acp_edit_file"]),
    ("search", &["grep", "internet_search"]),
];

pub struct Setup<'a> {
    pub environment: &'a Environment,
    /// The workspace, with its links resolved.
    pub root: PathBuf,
    pub loaded: Loaded,
}

impl<'a> Setup<'a> {
    pub fn load(flags: &Flags, environment: &'a Environment) -> anyhow::Result<Self> {
        let root = flags.root(environment)?;
        Ok(Self { environment, loaded: Loaded::load(&root, flags.entries(), environment)?, root })
    }

    pub fn config(&self) -> &Config {
        &self.loaded.config
    }

    pub fn settings(&self) -> Settings {
        let (config, defaults) = (self.config(), Settings::default());
        Settings {
            model: config.agent.model.clone().map_or(defaults.model, |name| name.0),
            model_is_chosen: self.loaded.source("agent.model") == Some("--model"),
            approval: config.approval_mode,
            read_only: !config.acp_enabled.0,
            allow_shell: config.commands.allow_shell,
            max_steps: config.agent.max_steps.map_or(defaults.max_steps, u32::from),
            ..defaults
        }
    }

    pub fn effects(&self) -> anyhow::Result<Effects> {
        Ok(Effects {
            provider: Arc::new(self.provider()),
            workspace: Arc::new(self.workspace()?),
            tools: self.tools()?,
            store: self.environment.sessions()?,
            clock: Arc::new(SystemClock),
            ids: Arc::new(RandomIds),
        })
    }

    pub fn provider(&self) -> HttpProvider {
        HttpProvider::new(Routes::new(|name| self.environment.get(name).map(str::to_owned)))
    }

    /// Commands get the user's environment, less the keys.
    pub fn shell(&self) -> SystemShell {
        let keys = Routes::KEY_VARIABLES.iter().copied().chain(SEARCH_KEYS.map(|(_, name)| name));
        let withheld: Vec<_> = keys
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
            rule.check(&Toolbox::builtin())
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
        workspace.system = Some(system);
        Ok(workspace)
    }

    /// The engine that the config names, or else the first that has its variable set.
    fn search(&self) -> Search {
        let (config, variable) =
            (&self.config().search, |name| self.environment.get(name).map(str::to_owned));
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

    fn tools(&self) -> anyhow::Result<Toolbox> {
        let all = Toolbox::builtin();
        let names: Vec<_> = all
            .iter()
            .map(|tool| tool.name())
            .chain(GROUPS.iter().map(|(group, _)| *group))
            .collect();
        let (only, disabled) =
            (self.config().agent.tools.as_deref(), self.config().tools.disable.as_slice());
        for (key, list) in [("agent.tools", only.unwrap_or_default()), ("tools.disable", disabled)]
        {
            if let Some(unknown) = list.iter().find(|name| !names.contains(&name.as_str())) {
                return Err(anyhow!(
                    "{}: {key}: {}",
                    self.loaded.source(key).unwrap_or_default(),
                    unknown_name("tool", unknown, &names)
                ));
            }
        }
        let among = |list: &[String], tool: &str| {
            let in_group = |name: &String| {
                GROUPS.iter().any(|(group, starts)| {
                    group == name && starts.iter().any(|start| tool.starts_with(start))
                })
            };
            list.iter().any(|name| name == tool || in_group(name))
        };
        Ok(all.only(|tool| {
            only.is_none_or(|only| among(only, tool.name())) && !among(disabled, tool.name())
        }))
    }
}

//! The one place where an agent is put together.

mod extensions;
mod settings;
mod tools;
mod workspace;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use praisonai_log::Store;
use praisonai_providers::Provider;
use praisonai_runtime::{Clock, CommandSource, Effects, Engine, Ids, OpenError, Resume, Settings};
use praisonai_state::Update;
use praisonai_state::event::{HookEvent, Level, Notice};
use praisonai_tools::{Tool, Toolbox};
use praisonai_workspace::permissions::{Rule, RuleObserver};
use praisonai_workspace::shell::Shell;

use crate::scope::Scope;
use crate::{ConfigError, Environment, LoadedConfig, Setup};

/// Builds an agent from a config. Whatever is not handed in is as the terminal has it.
///
/// A clone shares the config, so many agents can be built from one load.
#[derive(Clone)]
#[must_use]
pub struct Builder {
    config: LoadedConfig,
    working_copy: Option<PathBuf>,
    provider: Option<Arc<dyn Provider>>,
    shell: Option<Arc<dyn Shell>>,
    helper: Option<PathBuf>,
    store: Option<Store>,
    clock: Option<Arc<dyn Clock>>,
    ids: Option<Arc<dyn Ids>>,
    extra_tools: Vec<Arc<dyn Tool>>,
    tool_wrapper: Option<Arc<dyn Fn(Toolbox) -> Toolbox + Send + Sync>>,
    command_sources: Vec<Arc<dyn CommandSource>>,
    extra_rules: Vec<Rule>,
    dropped_rules: Vec<Rule>,
    dropped_hooks: Vec<(HookEvent, String)>,
    rule_observer: Option<RuleObserver>,
    checkpoints: CheckpointStorage,
    services: Services,
    allows_memory: bool,
}

/// Where checkpoints go, if the config has them on.
#[derive(Clone, Debug, Default)]
pub enum CheckpointStorage {
    /// Where the config says, which is in the home by default.
    #[default]
    Configured,
    /// In a folder that the caller removes afterwards. Nothing is synced to the disk.
    Temporary(PathBuf),
    /// The same, in a workspace where stored sessions may be at work. Each hears what the others write.
    BesideSessions(PathBuf),
    /// Nowhere: none are taken.
    Off,
}

/// The outside programs and services that an agent may use, if the config has them on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Services {
    /// Whether git is run, for `/diff`, `/commit` and the like.
    pub git: bool,
    /// Whether MCP servers are started or called.
    pub mcp_servers: bool,
    /// Whether language servers are started. Without them, tree-sitter stands in.
    pub language_servers: bool,
    /// Whether `internet_search` reaches a search engine.
    pub web_search: bool,
}

impl Services {
    /// All of them, which is the default.
    pub const ALL: Self =
        Self { git: true, mcp_servers: true, language_servers: true, web_search: true };
    /// None of them.
    pub const NONE: Self =
        Self { git: false, mcp_servers: false, language_servers: false, web_search: false };
}

impl Builder {
    /// Builds on a config that is already loaded.
    pub fn new(config: LoadedConfig) -> Self {
        Self {
            config,
            working_copy: None,
            provider: None,
            shell: None,
            helper: None,
            store: None,
            clock: None,
            ids: None,
            extra_tools: Vec::new(),
            tool_wrapper: None,
            command_sources: Vec::new(),
            extra_rules: Vec::new(),
            dropped_rules: Vec::new(),
            dropped_hooks: Vec::new(),
            rule_observer: None,
            checkpoints: CheckpointStorage::Configured,
            services: Services::ALL,
            allows_memory: true,
        }
    }

    /// Builds on the config that `praisonai` would read in this environment, with no flags.
    pub fn from_environment(environment: &Environment) -> Result<Self, ConfigError> {
        Ok(Self::new(LoadedConfig::load(environment, None, &[])?))
    }

    /// The config that it builds on.
    pub fn config(&self) -> &LoadedConfig {
        &self.config
    }

    /// Works in `folder`, and reads the rule files, commands and skills there. The config, the trust
    /// and the saved permission rules stay those of the project that the config was loaded for.
    pub fn working_copy(self, folder: &Path) -> Self {
        Self { working_copy: Some(folder.to_owned()), ..self }
    }

    /// Takes replies from this provider. No server is then asked for a default model.
    pub fn provider(self, provider: Arc<dyn Provider>) -> Self {
        Self { provider: Some(provider), ..self }
    }

    /// Runs the commands of the model and the user in this shell.
    pub fn shell(self, shell: Arc<dyn Shell>) -> Self {
        Self { shell: Some(shell), ..self }
    }

    /// Names the `praisonai` program. It is needed to keep a command running after this process has
    /// ended, and for `apply_patch` inside a longer command.
    pub fn helper(self, program: PathBuf) -> Self {
        Self { helper: Some(program), ..self }
    }

    /// Keeps sessions in this store, and not in the home.
    pub fn store(self, store: Store) -> Self {
        Self { store: Some(store), ..self }
    }

    /// Takes the time and the date from this clock.
    pub fn clock(self, clock: Arc<dyn Clock>) -> Self {
        Self { clock: Some(clock), ..self }
    }

    /// Takes the ids of sessions and runs from this source.
    pub fn ids(self, ids: Arc<dyn Ids>) -> Self {
        Self { ids: Some(ids), ..self }
    }

    /// Adds a tool, in place of any with the same name. The config applies to it as to any other.
    pub fn tool(mut self, tool: Arc<dyn Tool>) -> Self {
        self.extra_tools.push(tool);
        self
    }

    /// Passes all the tools through `wrapper`, before the config picks those that are on offer.
    pub fn wrap_tools(self, wrapper: impl Fn(Toolbox) -> Toolbox + Send + Sync + 'static) -> Self {
        Self { tool_wrapper: Some(Arc::new(wrapper)), ..self }
    }

    /// Adds slash commands from a program.
    pub fn commands(mut self, source: Arc<dyn CommandSource>) -> Self {
        self.command_sources.push(source);
        self
    }

    /// Adds permission rules, each in place of any in the config with the same pattern.
    pub fn rules(mut self, rules: impl IntoIterator<Item = Rule>) -> Self {
        self.extra_rules.extend(rules);
        self
    }

    /// Leaves out one of the config's permission rules.
    pub fn without_rule(mut self, rule: Rule) -> Self {
        self.dropped_rules.push(rule);
        self
    }

    /// Leaves out the hooks that have this command at this event.
    pub fn without_hook(mut self, event: HookEvent, command: &str) -> Self {
        self.dropped_hooks.push((event, command.to_owned()));
        self
    }

    /// Tells `observer` of each permission rule that a call or a file is found to come under.
    pub fn observe_rules(self, observer: impl Fn(&Rule) + Send + Sync + 'static) -> Self {
        Self { rule_observer: Some(Arc::new(observer)), ..self }
    }

    /// Says where checkpoints go.
    pub fn checkpoints(self, checkpoints: CheckpointStorage) -> Self {
        Self { checkpoints, ..self }
    }

    /// Says which outside programs and services may be used.
    pub fn services(self, services: Services) -> Self {
        Self { services, ..self }
    }

    /// Neither reads nor writes the project's memory, whatever the config says.
    pub fn without_memory(self) -> Self {
        Self { allows_memory: false, ..self }
    }

    /// Puts the agent together. No program is started, and no rule file, command or skill is read.
    pub fn build(&self) -> Result<Agent, ConfigError> {
        let (effects, setup) = self.effects_and_setup()?;
        let mut warnings = self.config.warnings();
        warnings.extend_from_slice(&setup.name_warnings);
        if self.wants_memory() && effects.extensions.memory.is_none() {
            warnings.push("Memory is off: there is no home folder to keep it in.".to_owned());
        }
        Ok(Agent { settings: self.settings(), effects, warnings, setup })
    }

    /// The effects alone, for work on sessions, rules or commands that needs no model.
    pub fn effects(&self) -> Result<Effects, ConfigError> {
        Ok(self.effects_and_setup()?.0)
    }

    pub(crate) fn effects_and_setup(&self) -> Result<(Effects, Setup), ConfigError> {
        let scope = self.scope()?;
        let tools = self.tools()?;
        let workspace = Arc::new(self.workspace(&scope)?);
        let provider = match &self.provider {
            Some(provider) => provider.clone(),
            None => Arc::new(self.config.provider().clone()),
        };
        let store = match &self.store {
            Some(store) => store.clone(),
            None => self.config.environment().sessions()?,
        };
        let mut effects = Effects::new(provider, workspace.clone(), store);
        effects.tools = tools;
        effects.secrets = self.config.secrets();
        // Only the home's sessions can say what the home's checkpoints are needed for.
        if self.store.is_none() {
            effects.checkpoint_stores = Some(self.config.checkpoint_stores()?);
        }
        let (extensions, files) = self.extensions(scope, workspace, &effects.tools)?;
        effects.extensions = Arc::new(extensions);
        if let Some(clock) = &self.clock {
            effects.clock = clock.clone();
        }
        if let Some(ids) = &self.ids {
            effects.ids = ids.clone();
        }
        let name_warnings = self.check_names(&effects.tools)?;
        Ok((effects, Setup { config: self.config.clone(), files, name_warnings }))
    }

    /// Where the agent works.
    fn scope(&self) -> Result<Scope, ConfigError> {
        let configured = &self.config.scope;
        match &self.working_copy {
            Some(copy) => {
                Ok(Scope { confined_as: configured.confined_as.clone(), ..Scope::alone(copy)? })
            }
            None => Ok(configured.clone()),
        }
    }

    fn wants_memory(&self) -> bool {
        self.allows_memory && self.config.values().memory
    }
}

/// All that an engine needs. The fields can be changed before it is opened.
#[derive(Clone)]
pub struct Agent {
    /// The choices that hold for this launch.
    pub settings: Settings,
    /// The provider, workspace, tools, extensions, store, clock and ids.
    pub effects: Effects,
    /// What the user should know before the first message.
    pub warnings: Vec<String>,
    /// The parts that it was built from.
    pub setup: Setup,
}

impl Agent {
    /// Opens a session as [`Engine::open`] does, and gives `listener` each warning as an alert.
    pub fn open<L: Fn(Update) + Send + Sync + 'static>(
        &self,
        resume: &Resume,
        listener: L,
    ) -> Result<(Engine, impl Future<Output = ()> + Send + use<L>), OpenError> {
        let listener = Arc::new(listener);
        let shared = listener.clone();
        let forward = move |update| shared(update);
        let opened = Engine::open(self.settings.clone(), self.effects.clone(), resume, forward)?;
        for warning in &self.warnings {
            listener(Update::Alert(Notice::new(Level::Warning, warning)));
        }
        Ok(opened)
    }
}

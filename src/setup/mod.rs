//! From the config to the engine's settings and effects.

mod tools;
mod workspace;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use praisonai_providers::{HttpProvider, Routes, Routing, VENDORS};
use praisonai_runtime::{Effects, Extensions, Settings};
use praisonai_state::ApprovalMode;
use praisonai_state::event::{Parameters, Switch};
use praisonai_tools::SearchEngine;
use praisonai_tools::mcp::Mcp;
use praisonai_workspace::shell::has_sandbox;
use praisonai_workspace::{project_data, project_of};

use crate::config::{Config, Loaded};
use crate::environment::Environment;
use crate::flags::Flags;

const SEARCH_KEYS: [(SearchEngine, &str); 2] =
    [(SearchEngine::Tavily, "TAVILY_API_KEY"), (SearchEngine::Brave, "BRAVE_API_KEY")];

/// How long the start waits for a local server to name its models.
const PROBE: std::time::Duration = std::time::Duration::from_millis(300);
/// A shorter key is a placeholder such as `ollama`, and would match ordinary words.
const SHORTEST_KEY: usize = 12;

fn key_variables() -> impl Iterator<Item = &'static str> {
    VENDORS.iter().flat_map(|vendor| vendor.keys).copied().chain(SEARCH_KEYS.map(|(_, name)| name))
}

/// For the few requests that are made outside the engine.
pub fn block_on<T>(work: impl Future<Output = T>) -> std::io::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    Ok(result)
}

pub struct Setup<'a> {
    pub environment: &'a Environment,
    /// The workspace, with its links resolved.
    pub root: PathBuf,
    pub loaded: Loaded,
    pub provider: HttpProvider,
}

impl<'a> Setup<'a> {
    pub fn load(flags: &Flags, environment: &'a Environment) -> anyhow::Result<Self> {
        let root = flags.root(environment)?;
        let loaded = Loaded::load(&root, flags.entries(), environment)?;
        let Config { agent, models, workspace, .. } = loaded.config.clone();
        if let Some(folder) = workspace.filter(|_| {
            flags.workspace.is_none() && environment.get("PRAISONAI_WORKSPACE").is_none()
        }) {
            let mut flags = flags.clone();
            flags.workspace = Some(root.join(environment.untilde(&folder)));
            return Self::load(&flags, environment);
        }
        let provider = agent.provider.map(|name| name.0);
        // The vendor's own variable outranks a file, like any other variable.
        let vendor = VENDORS
            .iter()
            .find(|vendor| provider.as_deref().is_none_or(|name| name == vendor.name));
        let moved = vendor.is_some_and(|vendor| {
            vendor.base_variables.iter().any(|name| environment.get(name).is_some())
        });
        let base_url =
            agent.base_url.filter(|_| !moved || environment.get("PRAISONAI_BASE_URL").is_some());
        let routing =
            Routing { provider, base_url, api: agent.api, no_stream: !agent.stream.0, models };
        let routes = Routes::new(routing, |name| environment.get(name).map(str::to_owned));
        let routes = routes.with_context(|| {
            format!("{}: agent.provider", loaded.source("agent.provider").unwrap_or_default())
        })?;
        Ok(Self { environment, loaded, root, provider: HttpProvider::new(routes) })
    }

    /// The model that is named, or else the first that a keyless server has, or else a vendor's current one.
    pub fn model(&self) -> anyhow::Result<String> {
        if let Some(name) = &self.config().agent.model {
            return Ok(name.0.clone());
        }
        let usual = self.provider.routes().default_model();
        let Some(route) = self
            .provider
            .routes()
            .resolve(&usual)
            .ok()
            .filter(|route| route.key_variable.is_none())
        else {
            return Ok(usual);
        };
        let offers =
            block_on(async { tokio::time::timeout(PROBE, self.provider.offers(&route)).await })?;
        let first =
            offers.into_iter().flatten().flatten().find(|offer| !offer.name.contains("embed"));
        Ok(first.map_or(usual.clone(), |offer| usual.replace(&route.model, &offer.name)))
    }

    /// What the user should know before the first message.
    pub fn warnings(&self) -> Vec<String> {
        let (mut warnings, trust) = (self.loaded.warnings.clone(), &self.loaded.trust);
        if trust.withholds() {
            let keys: Vec<_> = trust.settings.iter().map(|entry| entry.key()).collect();
            warnings.push(format!(
                "Ignoring this project's {} until you run `praisonai trust`.",
                keys.join(", ")
            ));
        }
        if self.config().approval_mode == ApprovalMode::Auto && !has_sandbox() {
            warnings.push("This system has no sandbox: in auto mode, commands can write anywhere that you can.".to_owned());
        }
        warnings
    }

    pub fn config(&self) -> &Config {
        &self.loaded.config
    }

    pub fn settings(&self) -> anyhow::Result<Settings> {
        let (config, agent, defaults) = (self.config(), &self.config().agent, Settings::default());
        Ok(Settings {
            model: self.model()?,
            model_is_chosen: self.loaded.source("agent.model") == Some("--model"),
            approval: config.approval_mode,
            read_only: !config.acp_enabled.0,
            allow_shell: config.commands.allow_shell,
            max_steps: agent.max_steps.map_or(defaults.max_steps, u32::from),
            max_cost: agent.max_cost.map(|cost| cost.0),
            parameters: Parameters {
                temperature: agent.temperature.map(|temperature| temperature.0),
                max_tokens: agent.max_tokens.map(|tokens| tokens.get().into()),
                reasoning: agent.reasoning,
            },
            retries: agent.retries.map_or(defaults.retries, u32::from),
            stall_timeout: agent.stall_timeout.0,
            allowed_models: config.model_allowlist.clone(),
            switches: [
                (config.debug, Switch::Debug),
                (config.output.verbose, Switch::Verbose),
                (config.output.compact, Switch::Dense),
                (config.interactive.multiline, Switch::Multiline),
            ]
            .into_iter()
            .filter_map(|(on, switch)| on.then_some(switch))
            .collect(),
            instructions: agent.instructions.clone(),
            secrets: self.secrets(),
            ..defaults
        })
    }

    pub fn secrets(&self) -> Vec<String> {
        let keys = key_variables().filter_map(|name| self.environment.get(name));
        keys.filter(|key| key.len() >= SHORTEST_KEY).map(str::to_owned).collect()
    }

    pub fn effects(&self) -> anyhow::Result<Effects> {
        let usual = Effects::new(
            Arc::new(self.provider.clone()),
            Arc::new(self.workspace()?),
            self.environment.sessions()?,
        );
        Ok(Effects { tools: self.tools()?, extensions: Arc::new(self.extensions()?), ..usual })
    }

    fn extensions(&self) -> anyhow::Result<Extensions> {
        let config = self.config();
        let home = self.environment.home()?;
        let mut extensions = Extensions::new();
        extensions.discover = config.commands.discover.0;
        extensions.skill_folders = config
            .skills
            .iter()
            .map(|folder| std::path::absolute(self.environment.untilde(folder)))
            .collect::<Result<_, _>>()?;
        if let Some(missing) = extensions.skill_folders.iter().find(|folder| !folder.is_dir()) {
            anyhow::bail!("skills: {} is not a folder", missing.display());
        }
        extensions.rule_chars =
            if config.rules.auto.0 { config.rules.max_chars.unwrap_or(32_000) } else { 0 };
        extensions.memory =
            config.memory.then(|| project_data(&home, project_of(&self.root)).join("memory.md"));
        extensions.trusted = self.loaded.trust.granted;
        extensions.mcp = Mcp::new(config.mcp.servers.clone(), self.shell(), self.root.clone());
        let (only, disabled) = (config.agent.tools.clone(), config.tools.disable.clone());
        extensions.offers = Some(Arc::new(move |tool| {
            only.as_ref().is_none_or(|only| only.iter().any(|name| name == tool))
                && !disabled.iter().any(|name| name == tool)
        }));
        extensions.home = Some(home);
        Ok(extensions)
    }
}

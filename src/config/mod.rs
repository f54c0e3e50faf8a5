//! The one typed configuration: defaults, then the user's file, the project's file, the
//! environment and the flags. These types are the only list of its keys.

mod file;
mod layers;
pub mod trust;
mod values;
mod variables;

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use praisonai_code::lsp::ServerConfig;
use praisonai_frontends::Preferences;
use praisonai_providers::{Api, ModelFacts};
use praisonai_state::ApprovalMode;
use praisonai_state::event::Effort;
use praisonai_tools::SearchEngine;
use praisonai_workspace::permissions::{Rule, Verdict};
use serde::{Deserialize, Serialize};

pub use self::file::read;
pub use self::layers::{Entry, Loaded};
use self::values::{Between, Name, On, Seconds};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Config {
    pub agent: Agent,
    pub approval_mode: ApprovalMode,
    /// Bounds a tool or server call.
    pub timeout: Seconds<120>,
    pub lsp_enabled: On,
    pub acp_enabled: On,
    pub output: Output,
    pub interactive: Preferences,
    pub commands: Commands,
    pub rules: Rules,
    pub memory: bool,
    /// More folders of skills.
    pub skills: Vec<String>,
    pub mcp: Mcp,
    pub checkpoints: Checkpoints,
    pub tools: Tools,
    pub sandbox: Sandbox,
    pub lsp: Lsp,
    pub search: Search,
    pub permissions: Permissions,
    /// Windows and prices, by model.
    pub models: BTreeMap<String, ModelFacts>,
    pub model_allowlist: Vec<String>,
    /// For when neither a flag nor the environment names one.
    pub workspace: Option<String>,
    pub json_output: bool,
    pub trace_enabled: bool,
    pub trace_file: Option<String>,
    pub debug: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Agent {
    pub model: Option<Name>,
    pub max_steps: Option<NonZeroU32>,
    pub max_cost: Option<Between<0, 1_000_000>>,
    pub provider: Option<Name>,
    pub base_url: Option<String>,
    pub api: Option<Api>,
    pub stream: On,
    pub temperature: Option<Between<0, 2>>,
    pub max_tokens: Option<NonZeroU32>,
    pub reasoning: Option<Effort>,
    pub retries: Option<u8>,
    pub stall_timeout: Seconds<300>,
    /// Added to the system prompt.
    pub instructions: Option<String>,
    /// If set, the only tools on offer.
    pub tools: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Output {
    pub format: Format,
    pub color: On,
    pub verbose: bool,
    /// Whether a headless run leaves out tool lines, reasoning and remarks.
    pub quiet: bool,
    /// Begins with `/compact-display` on.
    pub compact: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Text,
    #[serde(alias = "json", alias = "stream-json")]
    Jsonl,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Commands {
    pub discover: On,
    pub allow_shell: bool,
    /// Key variables that commands inherit all the same.
    pub pass_env: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkpoints {
    pub auto: On,
    pub storage_dir: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tools {
    /// Tools, or groups of them.
    pub disable: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Sandbox {
    pub writable: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Lsp {
    pub servers: BTreeMap<String, ServerConfig>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Search {
    pub engine: Option<SearchEngine>,
    pub url: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Rules {
    pub auto: On,
    pub max_chars: Option<usize>,
}

/// Each server is read when it starts, so that a broken one spoils no other.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Mcp {
    pub servers: BTreeMap<String, serde_json::Value>,
}

/// `pattern: action` pairs, or a list of them under `rules`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Permissions {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    rules: Vec<Rule>,
    #[serde(flatten)]
    pairs: BTreeMap<String, Verdict>,
}

impl Permissions {
    pub fn rules(&self) -> Vec<Rule> {
        let pairs = self
            .pairs
            .iter()
            .map(|(pattern, action)| Rule { pattern: pattern.clone(), action: *action });
        self.rules.iter().cloned().chain(pairs).collect()
    }
}

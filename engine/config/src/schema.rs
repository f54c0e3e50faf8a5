//! The keys of the config. These types are the only list of them: the known keys, their defaults
//! and `praisonai config` all derive from here.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use praisonai_code::lsp::ServerConfig;
use praisonai_providers::{Api, Endpoint, ModelFacts};
use praisonai_state::event::Effort;
use praisonai_state::{ApprovalMode, Preferences};
use praisonai_tools::SearchEngine;
use praisonai_workspace::permissions::{Rule, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::values::{Between, Name, On, Seconds};

/// Every setting.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    /// The model, and the limits of a turn.
    pub agent: Agent,
    /// What runs without a question.
    pub approval_mode: ApprovalMode,
    /// How long a tool or a call to a server may take.
    pub timeout: Seconds<120>,
    /// Whether language servers are started.
    pub lsp_enabled: On,
    /// Whether anything may be changed or run.
    pub acp_enabled: On,
    /// What is printed.
    pub output: Output,
    /// How the terminal looks and behaves.
    pub interactive: Preferences,
    /// Slash commands and shell commands.
    pub commands: Commands,
    /// Rule files, such as `AGENTS.md`.
    pub rules: Rules,
    /// Whether the model keeps the facts that the user asks it to.
    pub memory: bool,
    /// More folders, each a skill or a folder of skills.
    pub skills: Vec<String>,
    /// MCP servers.
    pub mcp: Mcp,
    /// By event, the commands that run at it. Those of the user and of the project add up.
    pub hooks: BTreeMap<String, serde_json::Value>,
    /// The file versions that `/undo` restores.
    pub checkpoints: Checkpoints,
    /// Which tools are withheld.
    pub tools: Tools,
    /// What sandboxed commands may write to and reach.
    pub sandbox: Sandbox,
    /// Language servers.
    pub lsp: Lsp,
    /// The web search.
    pub search: Search,
    /// The rules that allow, ask about or deny calls.
    pub permissions: Permissions,
    /// More endpoints, by the name that their models begin with.
    pub providers: BTreeMap<String, Endpoint>,
    /// Context windows and prices, by model.
    pub models: BTreeMap<String, ModelFacts>,
    /// If not empty, the only models that may be chosen.
    pub model_allowlist: Vec<String>,
    /// The folder to work in, when neither a flag nor a variable names one.
    pub workspace: Option<String>,
    /// The same as `output.format: jsonl`.
    pub json_output: bool,
    /// Whether events are copied to `trace.jsonl` in the home.
    pub trace_enabled: bool,
    /// A file that events are copied to.
    pub trace_file: Option<String>,
    /// Whether to begin with `/debug` on.
    pub debug: bool,
}

/// The `agent` section.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Agent {
    /// By default, a current model of the first vendor that is set up.
    pub model: Option<Name>,
    /// The most requests that one turn may make.
    pub max_steps: Option<NonZeroU32>,
    /// The most that one turn may cost, in US dollars.
    pub max_cost: Option<Between<0, 1_000_000>>,
    /// The vendor of a model whose name points to none.
    pub provider: Option<Name>,
    /// That vendor's endpoint.
    pub base_url: Option<String>,
    /// That vendor's wire format.
    pub api: Option<Api>,
    /// Whether replies are streamed.
    pub stream: On,
    /// Sent only if it is set.
    pub temperature: Option<Between<0, 2>>,
    /// The longest reply. Sent only if it is set.
    pub max_tokens: Option<NonZeroU32>,
    /// How hard the model thinks. Sent only if it is set.
    pub reasoning: Option<Effort>,
    /// How often a request that failed for a passing reason is made again.
    pub retries: Option<u8>,
    /// How long a reply may make no progress.
    pub stall_timeout: Seconds<300>,
    /// Added to the system prompt.
    pub instructions: Option<String>,
    /// If set, the only tools on offer.
    pub tools: Option<Vec<String>>,
}

/// The `output` section.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Output {
    /// What a headless run writes to stdout.
    pub format: Format,
    /// Whether colour is used.
    pub color: On,
    /// Whether each answer is headed with its question, and ends with its time.
    pub verbose: bool,
    /// Whether a headless run leaves out tool lines, reasoning and remarks.
    pub quiet: bool,
    /// Whether to begin with `/compact-display` on.
    pub compact: bool,
}

/// What a headless run writes to stdout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// The answers.
    #[default]
    Text,
    /// Every event, one JSON object a line.
    Jsonl,
    /// One object with the result, as Claude Code prints it.
    Json,
    /// Claude Code's lines for each message, and then the result.
    #[serde(rename = "stream-json")]
    StreamJson,
}

/// The `commands` section.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Commands {
    /// Whether commands, skills and agents are looked for in the usual folders, and other agents'
    /// settings are read.
    pub discover: On,
    /// Whether `!command` works, typed or in a template.
    pub allow_shell: bool,
    /// Whether commands get the functions, aliases and `PATH` of the user's shell.
    pub user_shell: On,
    /// The variables with API keys that shell commands inherit all the same.
    pub pass_env: Vec<String>,
}

/// The `checkpoints` section.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Checkpoints {
    /// Whether checkpoints are taken.
    pub auto: On,
    /// Where they are kept. A relative path starts from the home.
    pub storage_dir: Option<String>,
}

/// The `tools` section.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tools {
    /// The tools, or groups of them, that are not on offer.
    pub disable: Vec<String>,
}

/// The `sandbox` section.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Sandbox {
    /// More folders that commands may write to.
    pub writable: Vec<String>,
    /// Whether commands may use the network.
    pub network: On,
}

/// The `lsp` section.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Lsp {
    /// Servers by language, besides or in place of the known ones.
    pub servers: BTreeMap<String, ServerConfig>,
}

/// The `search` section.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Search {
    /// By default, the first engine whose variable is set, or else DuckDuckGo.
    pub engine: Option<SearchEngine>,
    /// In place of the engine's own address.
    pub url: Option<String>,
}

/// The `rules` section.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Rules {
    /// Whether rule files are read.
    pub auto: On,
    /// How many characters of them the model is given in all.
    pub max_chars: Option<usize>,
}

/// The `mcp` section.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Mcp {
    /// Servers by name. Each is checked only when it starts, so a broken one spoils no other.
    pub servers: BTreeMap<String, serde_json::Value>,
}

/// The `permissions` section: `pattern: action` pairs, or a list of them under `rules`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Permissions {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    rules: Vec<Rule>,
    #[serde(flatten)]
    pairs: BTreeMap<String, Verdict>,
}

impl Permissions {
    /// The rules in both notations.
    pub fn rules(&self) -> Vec<Rule> {
        let mut rules = self.rules.clone();
        for (pattern, action) in &self.pairs {
            rules.push(Rule { pattern: pattern.clone(), action: *action });
        }
        rules
    }
}

//! The one typed configuration: defaults, then the user's file, the project's file, the
//! environment and the flags. These types are the only list of its keys.

mod file;
mod layers;
pub mod trust;
mod variables;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use praisonai_state::ApprovalMode;
use praisonai_workspace::SearchEngine;
use praisonai_workspace::lsp::ServerConfig;
use praisonai_workspace::permissions::{Rule, Verdict};
use serde::{Deserialize, Serialize};

pub use self::layers::{Entry, Loaded};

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
    pub commands: Commands,
    pub tools: Tools,
    pub sandbox: Sandbox,
    pub lsp: Lsp,
    pub search: Search,
    pub permissions: Permissions,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Agent {
    pub model: Option<Name>,
    pub max_steps: Option<NonZeroU32>,
    /// If set, the only tools on offer.
    pub tools: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Output {
    pub format: Format,
    pub color: On,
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
    pub allow_shell: bool,
    /// Key variables that commands inherit all the same.
    pub pass_env: Vec<String>,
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

/// A switch that is on unless it is turned off.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct On(pub bool);

impl Default for On {
    fn default() -> Self {
        Self(true)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "f64")]
pub struct Seconds<const DEFAULT: u64>(pub Duration);

impl<const DEFAULT: u64> Default for Seconds<DEFAULT> {
    fn default() -> Self {
        Self(Duration::from_secs(DEFAULT))
    }
}

impl<const DEFAULT: u64> TryFrom<f64> for Seconds<DEFAULT> {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        let sound = seconds > 0.0 && seconds <= 86_400.0;
        sound
            .then(|| Self(Duration::from_secs_f64(seconds)))
            .ok_or("expected seconds, above 0 and up to 86400")
    }
}

impl<const DEFAULT: u64> From<Seconds<DEFAULT>> for f64 {
    fn from(seconds: Seconds<DEFAULT>) -> Self {
        seconds.0.as_secs_f64()
    }
}

/// One word.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(pub String);

impl TryFrom<String> for Name {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        if name.is_empty() || name.contains(char::is_whitespace) {
            Err("expected a name, in one word")
        } else {
            Ok(Self(name))
        }
    }
}

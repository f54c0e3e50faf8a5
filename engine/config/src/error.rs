//! Why a config cannot be loaded, or an agent cannot be built from it.

use std::io;
use std::path::PathBuf;

use praisonai_providers::ProviderError;
use praisonai_tools::{NameError, RuleCheckError};

/// A fault in what the user has set up. An `origin` is a file and line, a variable or a flag.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its fields are")]
pub enum ConfigError {
    #[error("There is no home folder. Set PRAISONAI_HOME.")]
    NoHome,
    #[error("Cannot use {} as the workspace: {source}", path.display())]
    Workspace { path: PathBuf, source: io::Error },
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error("{origin}: {message}")]
    Syntax { origin: String, message: String },
    #[error("{origin}: expected `key: value` lines")]
    NotAMapping { origin: String },
    #[error("{origin}: {key}: expected `key: value` lines under it")]
    NotASection { origin: String, key: String },
    /// Unknown keys are warnings, unless `PRAISONAI_STRICT_CONFIG` is on.
    #[error("{}", warnings.join("\n"))]
    UnknownKeys { warnings: Vec<String> },
    #[error("{}: {}", setting(origin, key), in_plain_words(cause))]
    BadValue { origin: String, key: String, cause: serde_json::Error },
    /// Each value is sound, but they do not fit together.
    #[error("The config is not valid: {0}")]
    Inconsistent(#[source] serde_json::Error),
    #[error("{origin}: {key}: {source}")]
    Reference { origin: String, key: String, source: ReferenceError },
    #[error("{}: {source}", setting(origin, "agent.provider"))]
    Provider { origin: String, source: ProviderError },
    #[error("{}: {source}", setting(origin, key))]
    UnknownTool { origin: String, key: &'static str, source: NameError },
    #[error("{origin}: permissions: {source}")]
    Rule { origin: String, source: RuleCheckError },
    #[error("{}: {} is not a folder", setting(origin, "skills"), path.display())]
    SkillFolder { origin: String, path: PathBuf },
}

/// Why a file of settings cannot be read.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its fields are")]
pub enum ReadError {
    #[error("{} is not a file", path.display())]
    NotAFile { path: PathBuf },
    #[error("{} is outside the workspace", path.display())]
    Outside { path: PathBuf },
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
}

/// Why `${NAME}` or `{file:path}` in a value cannot be filled in.
#[derive(Debug, thiserror::Error)]
pub enum ReferenceError {
    /// The variable of this name is not set, and the reference has no default.
    #[error("{0} is not set")]
    Unset(String),
    /// The file cannot be read.
    #[error(transparent)]
    File(#[from] ReadError),
}

impl ReferenceError {
    /// Whether the `written` value could be filled in on a user's own machine.
    pub(crate) fn depends_on_machine(&self, written: &serde_json::Value) -> bool {
        let is_outside = |path: &String| path.starts_with(['~', '/']);
        matches!(self, Self::Unset(_))
            || crate::layers::referenced_files(&written.to_string()).iter().any(is_outside)
    }
}

/// Where a setting was written. A flag stands for its key, which the user has not typed.
fn setting(origin: &str, key: &str) -> String {
    if origin.starts_with("--") { origin.to_owned() } else { format!("{origin}: {key}") }
}

/// serde names Rust's number types, which mean nothing to a user.
fn in_plain_words(error: &serde_json::Error) -> String {
    const TYPES: [(&str, &str); 4] = [
        ("expected f64", "expected a number"),
        ("expected a nonzero u32", "expected a whole number above 0"),
        ("expected u8", "expected a whole number up to 255"),
        ("expected u64", "expected a whole number"),
    ];
    let mut message = error.to_string();
    for (rust, plain) in TYPES {
        message = message.replace(rust, plain);
    }
    message
}

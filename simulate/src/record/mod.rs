//! Turns a session's events into a script that plays it again, with no key and no network.
//!
//! What the user did becomes the steps, and what the model said becomes the mock's replies. Calls
//! of file tools run again in the replay, on the content that their files had then. The results of
//! all other calls are played back.

mod calls;
mod files;
mod permissions;
mod replies;
mod script;
mod session;
mod turn;

use std::collections::BTreeSet;

use praisonai_runtime::Effects;
use praisonai_state::Event;
use praisonai_state::words::{REDACTED, TOKEN_PATTERN};
use praisonai_workspace::permissions::RuleError;
use regex::Regex;
use serde_json::Value;

use self::files::Files;
use self::session::Recorder;
use crate::script::WORKSPACE_NAME;

const HEADER: &str = "# A recorded session. Run it with `praisonai tui simulate FILE --assert`.\n";

/// A session as a script.
pub struct Recording {
    /// The text of the script.
    pub yaml: String,
    /// The files whose content it holds, whole or in part.
    pub files: Vec<String>,
}

/// Why a session cannot be recorded.
#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    /// The model was never asked anything.
    #[error("The session has no turn to record.")]
    NoTurn,
    /// The secrets are too many or too long to be searched for.
    #[error("The keys cannot be searched for, so nothing was recorded.")]
    Secrets,
    /// The saved permission rules cannot be read.
    #[error(transparent)]
    Rules(#[from] RuleError),
    /// The script cannot be written as YAML.
    #[error("The script cannot be written: {0}")]
    Yaml(#[from] serde_saphyr::ser::Error),
}

/// Records a session. `effects` are those of a launch in the folder where it ran, and `secrets` are
/// texts that must not be in the script.
pub fn record(
    events: &[Event],
    effects: &Effects,
    secrets: &[String],
) -> Result<Recording, RecordError> {
    let workspace = &effects.workspace;
    let secret = secret_pattern(secrets)?;
    let files = Files::new(events, workspace, secret.clone());
    let recorder = Recorder::run(events, &effects.tools, files);
    if recorder.replies.is_empty() {
        return Err(RecordError::NoTurn);
    }
    let quoted = recorder.files.quoted.clone();
    let rules = workspace.rules.all()?;
    let mut script = recorder.into_script(rules);
    rewrite_texts(&mut script, &|text| {
        let text = text.replace(&workspace.name(), WORKSPACE_NAME);
        secret.replace_all(&text, REDACTED).into_owned()
    });
    let yaml = header(&quoted) + &serde_saphyr::to_string(&script)?;
    Ok(Recording { yaml, files: quoted.into_iter().collect() })
}

/// Matches each of the user's secrets, and anything shaped like a well-known token.
fn secret_pattern(secrets: &[String]) -> Result<Regex, RecordError> {
    let mut patterns: Vec<_> = secrets.iter().map(|secret| regex::escape(secret)).collect();
    patterns.push(TOKEN_PATTERN.to_owned());
    // The error is dropped, because it may quote the pattern.
    Regex::new(&patterns.join("|")).map_err(|_| RecordError::Secrets)
}

fn header(quoted_files: &BTreeSet<String>) -> String {
    let mut header = HEADER.to_owned();
    if !quoted_files.is_empty() {
        header += "# It holds content of these files:\n";
    }
    for path in quoted_files {
        header += &format!("#   {}\n", path.escape_debug());
    }
    header
}

/// Changes every text in a value, keys included.
fn rewrite_texts(value: &mut Value, change: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => {
            for item in items {
                rewrite_texts(item, change);
            }
        }
        Value::Object(fields) => {
            for (key, mut field) in std::mem::take(fields) {
                rewrite_texts(&mut field, change);
                fields.insert(change(&key), field);
            }
        }
        _ => {}
    }
}

//! Turns a session's events into a script that plays it again, with no key and no network.

mod calls;
mod files;
mod session;
mod turn;
mod written;

use std::collections::BTreeSet;

use praisonai_state::Event;
use praisonai_state::words::{REDACTED, TOKEN_PATTERN};
use praisonai_tools::Workspace;
use praisonai_workspace::permissions::Rule;
use regex::Regex;
use serde_json::{Value, json};

use self::files::Files;
use self::session::Recorder;
use self::written::tidy;

const HEADER: &str = "# A recorded session. Run it with `praisonai tui simulate FILE --assert`.\n";
const LEFT_OUT: &str = "[left out: it may hold secrets]";

/// A session as a script.
pub struct Recording {
    /// The text of the script.
    pub yaml: String,
    /// The files whose content it holds, whole or in part.
    pub files: Vec<String>,
}

/// `workspace` is where the session ran, and `secrets` are texts that must not be in the script.
pub fn record(
    events: &[Event],
    workspace: &Workspace,
    secrets: &[String],
) -> Result<Recording, String> {
    let known = secrets.iter().map(|secret| regex::escape(secret));
    let patterns: Vec<_> = known.chain([TOKEN_PATTERN.to_owned()]).collect();
    let secret = Regex::new(&patterns.join("|")).map_err(|error| error.to_string())?;
    let mut recorder = Recorder::of(events, Files::new(events, workspace, secret.clone()));
    if recorder.replies.is_empty() {
        return Err("The session has no turn to record.".to_owned());
    }
    let held = std::mem::take(&mut recorder.files.held);
    let mut script = script(recorder, workspace.rules.all().map_err(|error| error.to_string())?);
    rewrite(&mut script, &|text| {
        secret.replace_all(&text.replace(&workspace.name(), "/workspace"), REDACTED).into_owned()
    });
    let yaml = serde_saphyr::to_string(&script).map_err(|error| error.to_string())?;
    Ok(Recording { yaml: header(&held) + &yaml, files: held.into_iter().collect() })
}

fn script(recorder: Recorder<'_>, rules: Vec<Rule>) -> Value {
    let Recorder { files, state, mut top, steps, replies, played, granted, .. } = recorder;
    let rules = rules.into_iter().filter(|rule| !granted.contains(&rule.pattern));
    let rules: Value = rules.map(|Rule { pattern, action }| (pattern, json!(action))).collect();
    let window = state.ui.window.map(|window| window.tokens);
    let mock = json!({"strict": true, "default_delay": 0, "window": window, "replies": replies});
    let rest = [
        ("permissions", rules),
        ("steps", steps.into()),
        ("mock", tidy(mock)),
        ("calls", played.into()),
        ("files", files.initial.into()),
    ];
    top.shift_insert(0, "name".to_owned(), state.ui.title.into());
    top.extend(rest.map(|(key, value)| (key.to_owned(), value)));
    tidy(top.into())
}

fn header(held: &BTreeSet<String>) -> String {
    let mut header = HEADER.to_owned();
    if !held.is_empty() {
        header += "# It holds content of these files:\n";
        header.extend(held.iter().map(|path| format!("#   {}\n", path.escape_debug())));
    }
    header
}

/// Changes every text in a value, keys included.
fn rewrite(value: &mut Value, change: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite(item, change)),
        Value::Object(fields) => {
            *fields = std::mem::take(fields)
                .into_iter()
                .map(|(key, value)| (change(&key), value))
                .collect();
            for field in fields.values_mut() {
                rewrite(field, change);
            }
        }
        _ => {}
    }
}

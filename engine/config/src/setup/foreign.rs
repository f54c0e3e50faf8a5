//! The parts of another agent's setup that a team may believe to hold here, and that do not.

use serde_json::Value;

use super::Problem;
use crate::scope::{Scope, line_with};

const SETTINGS_FILE: &str = ".claude/settings.json";
/// The keys in it that guard something.
const GUARDS: [&str; 2] = ["permissions", "hooks"];
const AGENTS_FOLDER: &str = ".claude/agents";

pub(super) fn problems(scope: &Scope) -> Vec<Problem> {
    let mut texts = Vec::new();
    if let Ok(text) = scope.read(&scope.project.join(SETTINGS_FILE)) {
        match serde_json::from_str::<Value>(&text) {
            Ok(settings) => {
                for key in GUARDS.iter().filter(|key| settings.get(key).is_some()) {
                    let line = line_with(&text, &format!("\"{key}\""));
                    texts.push(format!("{SETTINGS_FILE}:{line}: `{key}` is ignored"));
                }
            }
            Err(error) => texts.push(format!("{SETTINGS_FILE}:{}: {error}", error.line())),
        }
    }
    for entry in scope.project.join(AGENTS_FOLDER).read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name();
        if name.as_encoded_bytes().ends_with(b".md") {
            texts.push(format!("{AGENTS_FOLDER}/{}:1: agents' files are ignored", name.display()));
        }
    }
    texts.into_iter().map(Problem::unnoticed).collect()
}

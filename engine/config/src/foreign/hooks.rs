//! Reads hooks, which have one shape in Claude Code's files, in Codex's and in our own config.

use std::path::PathBuf;
use std::time::Duration;

use praisonai_runtime::{Hook, Matcher};
use praisonai_state::event::HookEvent;
use praisonai_workspace::permissions::Verdict;
use serde::Deserialize;
use serde_json::Value;

use super::rules::{self, Anchors};
use crate::Problem;

#[derive(Deserialize)]
struct Group {
    matcher: Option<String>,
    hooks: Vec<Written>,
}

#[derive(Deserialize)]
struct Written {
    #[serde(rename = "type")]
    kind: Option<String>,
    command: Option<String>,
    args: Option<Vec<String>>,
    /// In seconds.
    timeout: Option<f64>,
    #[serde(rename = "if")]
    condition: Option<String>,
    #[serde(default, rename = "async")]
    is_async: bool,
}

/// The hooks of one file.
pub(super) struct HookFile<'a> {
    /// Gives the file and the line that has a text.
    pub(super) place_of: &'a dyn Fn(&str) -> String,
    pub(super) anchors: Anchors<'a>,
    pub(super) is_codex: bool,
    /// The folder whose settings they are in, if that is a project's.
    pub(super) project: Option<PathBuf>,
    /// A plugin's variables.
    pub(super) variables: Vec<(String, String)>,
}

impl HookFile<'_> {
    /// The hooks that are listed for one event. One that cannot run adds to the `problems`.
    pub(super) fn read(
        &self,
        event: &str,
        groups: &Value,
        problems: &mut Vec<Problem>,
    ) -> Vec<Hook> {
        let place = (self.place_of)(event);
        let Ok(event) = HookEvent::deserialize(Value::from(event)) else {
            if groups.as_array().is_none_or(|groups| !groups.is_empty()) {
                problems
                    .push(Problem::broken(format!("{place}: hooks for `{event}` never run here")));
            }
            return Vec::new();
        };
        let groups = groups.as_array().map_or(std::slice::from_ref(groups), Vec::as_slice);
        let mut hooks = Vec::new();
        let mut note = |place: &str, reason: String| {
            problems
                .push(Problem::broken(format!("{place}: a {event} hook does not run: {reason}")));
        };
        for group in groups {
            match Group::deserialize(group) {
                Ok(Group { matcher, hooks: written }) => {
                    for one in written {
                        let origin = one.command.as_deref().map_or(place.clone(), self.place_of);
                        match self.hook(event, matcher.as_deref().unwrap_or(""), one, &origin) {
                            Ok(hook) => hooks.push(hook),
                            Err(reason) => note(&origin, reason.to_string()),
                        }
                    }
                }
                Err(error) => note(&place, error.to_string()),
            }
        }
        hooks
    }

    fn hook(
        &self,
        event: HookEvent,
        matcher: &str,
        written: Written,
        origin: &str,
    ) -> Result<Hook, Unusable> {
        if let Some(kind) = written.kind.filter(|kind| kind != "command") {
            return Err(Unusable::Kind(kind));
        }
        let only_if = written.condition.map(|rule| {
            match rules::translate(&rule, Verdict::Deny, self.anchors) {
                Err(rules::Untranslated::UnknownTool) => Ok(Vec::new()),
                other => other.map_err(|reason| Unusable::Condition(rule, reason)),
            }
        });
        Ok(Hook {
            event,
            matcher: Matcher::new(matcher).ok_or_else(|| Unusable::Matcher(matcher.to_owned()))?,
            command: written.command.ok_or(Unusable::NoCommand)?,
            arguments: written.args,
            timeout: written
                .timeout
                .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
                .filter(|time| !time.is_zero()),
            only_if: only_if.transpose()?,
            in_background: written.is_async,
            origin: origin.to_owned(),
            is_codex: self.is_codex,
            project: self.project.clone(),
            variables: self.variables.clone(),
        })
    }
}

#[derive(Debug, thiserror::Error)]
enum Unusable {
    #[error("its type is `{0}`, and only `command` is supported")]
    Kind(String),
    #[error("it has no `command`")]
    NoCommand,
    #[error("its matcher `{0}` is no regular expression")]
    Matcher(String),
    #[error("its condition `{0}` {1}")]
    Condition(String, rules::Untranslated),
}

/// Every command in a tree of hooks, as a line of shell, with the project's folder written out.
pub(crate) fn command_lines(value: &Value, project: &str) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(command) = value["command"].as_str() {
        let mut line = command.to_owned();
        for argument in super::source::texts(&value["args"]) {
            line += &format!(" {}", shlex::try_quote(argument).unwrap_or_default());
        }
        for variable in
            ["${CLAUDE_PROJECT_DIR}", "$CLAUDE_PROJECT_DIR", "$(git rev-parse --show-toplevel)"]
        {
            line = line.replace(variable, project);
        }
        lines.push(line);
    }
    let inner = value
        .as_array()
        .into_iter()
        .flatten()
        .chain(super::source::fields(value).map(|(_, inner)| inner));
    lines.extend(inner.flat_map(|inner| command_lines(inner, project)));
    lines
}

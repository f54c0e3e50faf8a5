//! A simulation script, read and checked in full before any of it runs.

mod action;
mod schema;
mod source;

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use praisonai_log::LogError;
use praisonai_state::{ApprovalMode, SessionId};
use praisonai_tools::Toolbox;
use praisonai_workspace::permissions::{Rule, Verdict};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_saphyr::Spanned;

pub(crate) use self::action::{Action, Always, Condition, Scalar, Seconds};
pub use self::schema::schema;
pub use self::source::ScriptError;
pub(crate) use self::source::{Fields, Ordered, Source};
use crate::MockConfig;
use crate::expect::Expectation;
use crate::played::PlayedCall;
use crate::shell::ScriptedCommand;

#[derive(Debug)]
pub struct Script {
    pub(crate) path: PathBuf,
    pub(crate) session_id: SessionId,
    pub(crate) model: Option<String>,
    pub(crate) approval: ApprovalMode,
    pub(crate) max_steps: Option<u32>,
    pub(crate) mock: MockConfig,
    pub(crate) files: Vec<(PathBuf, String)>,
    pub(crate) commands: BTreeMap<String, ScriptedCommand>,
    pub(crate) calls: Vec<PlayedCall>,
    pub(crate) rules: Vec<Rule>,
    pub(crate) invariants: bool,
    pub(crate) steps: Vec<Step>,
}

#[derive(Debug)]
pub(crate) struct Step {
    pub(crate) line: u64,
    pub(crate) name: String,
    pub(crate) action: Action,
    pub(crate) expected: Vec<Expectation>,
}

/// A script for `praisonai tui simulate`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenScript {
    /// The name under which the run can be inspected.
    #[schemars(with = "Option<String>")]
    session_id: Option<Spanned<String>>,
    model: Option<String>,
    /// The approval mode.
    #[schemars(with = "Option<String>")]
    approval: Option<Spanned<String>>,
    /// Rules, as `pattern: action`.
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    permissions: Option<Ordered<Spanned<String>, Verdict>>,
    max_steps: Option<u32>,
    mock: Option<MockConfig>,
    /// The path and content of each file in the workspace.
    #[schemars(with = "Option<BTreeMap<String, Option<String>>>")]
    files: Option<Ordered<Spanned<String>, Option<String>>>,
    /// The result of each shell command.
    commands: Option<BTreeMap<String, ScriptedCommand>>,
    /// Tool calls that are played back, each once, and not run.
    calls: Option<Vec<PlayedCall>>,
    /// Whether to check what `tui explore` checks, after each step.
    #[serde(default)]
    invariants: bool,
    #[schemars(with = "Vec<Action>")]
    steps: Spanned<Vec<WrittenStep>>,
    /// For the reader.
    #[serde(rename = "name")]
    _name: Option<String>,
    #[serde(rename = "description")]
    _description: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenStep {
    action: Spanned<String>,
    args: Option<Fields>,
    expected: Option<Fields>,
    #[serde(rename = "description")]
    _description: Option<String>,
}

impl Script {
    pub fn load(path: &Path) -> Result<Self, ScriptError> {
        Self::from_source(&Source::read(path)?)
    }

    /// `name` is used in errors, and to find files that the script names.
    pub fn parse(name: &str, text: &str) -> Result<Self, ScriptError> {
        Self::from_source(&Source { path: name.into(), text: text.to_owned() })
    }

    fn from_source(source: &Source) -> Result<Self, ScriptError> {
        let written: WrittenScript = source.parse()?;
        if written.steps.value.is_empty() {
            return Err(source.error_at(&written.steps, "the script has no steps"));
        }
        let mut mock = written.mock.unwrap_or_default();
        mock.playback_file =
            mock.playback_file.map(|file| source.path.with_file_name("").join(file));
        let session_id = match &written.session_id {
            Some(id) if SessionId::new(&id.value).is_storable() => SessionId::new(&id.value),
            Some(id) => {
                return Err(source.error_at(id, LogError::BadId(SessionId::new(&id.value))));
            }
            None => SessionId::new(crate::mock::short_hash(&source.text)),
        };
        let approval = written
            .approval
            .map(|mode| mode.value.parse().map_err(|error| source.error_at(&mode, error)));
        let files = written.files.unwrap_or_default().0.into_iter().map(|(path, content)| {
            let relative =
                inside_workspace(&path.value).map_err(|error| source.error_at(&path, error))?;
            Ok((relative, content.unwrap_or_default()))
        });
        let rules =
            written.permissions.unwrap_or_default().0.into_iter().map(|(pattern, action)| {
                let rule = Rule { pattern: pattern.value.clone(), action };
                Toolbox::builtin()
                    .check_rule(&rule)
                    .map(|()| rule)
                    .map_err(|error| source.error_at(&pattern, error))
            });
        let steps = written
            .steps
            .value
            .into_iter()
            .enumerate()
            .map(|(index, step)| step.check(index, source));
        Ok(Self {
            path: source.path.clone(),
            session_id,
            model: written.model,
            approval: approval.transpose()?.unwrap_or_default(),
            max_steps: written.max_steps,
            mock,
            files: files.collect::<Result<_, _>>()?,
            commands: written.commands.unwrap_or_default(),
            calls: written.calls.unwrap_or_default(),
            rules: rules.collect::<Result<_, _>>()?,
            invariants: written.invariants,
            steps: steps.collect::<Result<_, _>>()?,
        })
    }
}

impl WrittenStep {
    fn check(self, index: usize, source: &Source) -> Result<Step, ScriptError> {
        let name = self.action.value.trim().to_lowercase();
        let error = |place: &Spanned<String>, message| {
            source.error_at(place, format!("Step {index} ({name}): {message}"))
        };
        let args = self.args.unwrap_or_default();
        let action = Action::read(&name, &args)
            .map_err(|(key, message)| error(key.unwrap_or(&self.action), message))?;
        let expected = self.expected.unwrap_or_default().0.into_iter().map(|(key, value)| {
            Expectation::new(&key.value, value, key.referenced.line())
                .map_err(|message| error(&key, message))
        });
        let expected = expected.collect::<Result<_, _>>()?;
        Ok(Step { line: self.action.referenced.line(), name, action, expected })
    }
}

pub(crate) fn inside_workspace(path: &str) -> Result<PathBuf, String> {
    let stays = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    match Path::new(path) {
        relative if !path.is_empty() && relative.components().all(stays) => Ok(relative.to_owned()),
        _ => Err(format!("`{path}` is not a relative path inside the workspace")),
    }
}

//! A simulation script, which is read and checked in full before any of it runs.

mod action;
mod error;
#[cfg(test)]
mod schema;
mod source;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use praisonai_config::Entry;
use praisonai_log::LogError;
use praisonai_state::{ApprovalMode, SessionId, ToolSpec};
use praisonai_tools::Toolbox;
use praisonai_workspace::permissions::{Rule, Verdict};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use serde_saphyr::Spanned;

pub(crate) use self::action::{Action, Always, Condition};
pub use self::error::ScriptError;
use self::error::{Problem, StepProblem};
use self::source::Source;
use crate::effects::{ReplayedCall, ScriptedCommand, ScriptedHook};
use crate::expect::{Expectation, ExpectationError, Subject};
use crate::files::{check_inside_workspace, read_text};
use crate::mock::{MockConfig, short_hash};
use crate::values::Ordered;

/// What the model and the log call the workspace of a script, wherever it really is.
pub(crate) const WORKSPACE_NAME: &str = "/workspace";

/// The JSON Schema that a script must satisfy, for editors.
pub const SCHEMA: &str = include_str!("schema.json");

/// The steps of a simulation, with the workspace and the mock model that they need.
#[derive(Debug)]
pub struct Script {
    pub(crate) path: PathBuf,
    pub(crate) session_id: SessionId,
    /// Whether it has no id of its own.
    pub(crate) is_named_by_hash: bool,
    /// The project that it starts from.
    pub(crate) project: Option<PathBuf>,
    /// The folder that the agent works in, from the project's top.
    pub(crate) workspace: PathBuf,
    /// Settings that win over the project's.
    pub(crate) config: Vec<Entry>,
    pub(crate) server_tools: Vec<ToolSpec>,
    /// Whether an error that no step expects is no failure.
    pub(crate) allows_errors: bool,
    pub(crate) model: Option<String>,
    pub(crate) approval: Option<ApprovalMode>,
    pub(crate) max_steps: Option<u32>,
    pub(crate) mock: MockConfig,
    /// The path and content of each file that the workspace starts with.
    pub(crate) files: Vec<(String, String)>,
    pub(crate) project_config: Option<ProjectConfig>,
    pub(crate) commands: BTreeMap<String, ScriptedCommand>,
    pub(crate) unasked_reads: Option<bool>,
    pub(crate) calls: Vec<ReplayedCall>,
    pub(crate) hooks: Vec<ScriptedHook>,
    pub(crate) rules: Vec<Rule>,
    pub(crate) invariants: bool,
    pub(crate) steps: Vec<Step>,
}

/// How a config file among the script's `files` is treated. No server is started in any case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ProjectConfig {
    /// As in a fresh clone, only the settings that need no trust count.
    Untrusted,
    /// As after `praisonai trust`.
    Trusted,
    /// It is a file like any other.
    Ignored,
}

#[derive(Debug)]
pub(crate) struct Step {
    pub(crate) line: u64,
    /// The name of the action, for messages.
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
    /// The project to start from, as a path from the script's folder.
    project: Option<String>,
    /// The folder in the project that the agent works in. Default: its top.
    #[schemars(with = "Option<String>")]
    workspace: Option<Spanned<String>>,
    /// Settings, written as in a config file, that win over the project's.
    #[schemars(with = "Option<Map<String, Value>>")]
    config: Option<Spanned<Value>>,
    /// The `name`, `description` and `parameters` of MCP servers' tools, which no script starts.
    #[schemars(with = "Option<Vec<Value>>")]
    server_tools: Option<Spanned<Value>>,
    /// Whether an error that no step expects is no failure.
    #[serde(default)]
    allow_errors: bool,
    /// The model's name.
    model: Option<String>,
    /// The approval mode.
    #[schemars(with = "Option<String>")]
    approval: Option<Spanned<String>>,
    /// Rules, as `pattern: action`.
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    permissions: Option<Ordered<Spanned<String>, Verdict>>,
    /// The most requests that one turn may make.
    max_steps: Option<u32>,
    mock: Option<MockConfig>,
    /// The path and content of each file in the workspace.
    #[schemars(with = "Option<BTreeMap<String, Option<String>>>")]
    files: Option<Ordered<Spanned<String>, Option<String>>>,
    /// How the config file is treated. Default: `trusted` with a project, and else `untrusted`.
    project_config: Option<ProjectConfig>,
    /// The result of each shell command.
    commands: Option<BTreeMap<String, ScriptedCommand>>,
    /// Whether a command that only reads runs unasked, as in a real launch. Default: only with a
    /// project.
    unasked_reads: Option<bool>,
    /// Tool calls that are played back, each once, and not run.
    calls: Option<Vec<ReplayedCall>>,
    /// The answers of hooks, each played once, unless commands really run.
    hooks: Option<Vec<ScriptedHook>>,
    /// Whether to check what `tui explore` checks, after each step.
    #[serde(default)]
    invariants: bool,
    #[schemars(with = "Vec<Action>")]
    steps: Spanned<Vec<WrittenStep>>,
    /// For the reader.
    #[serde(rename = "name")]
    _name: Option<String>,
    /// For the reader.
    #[serde(rename = "description")]
    _description: Option<String>,
}

/// A mapping whose keys know where in the script they stand.
type Fields = Ordered<Spanned<String>, Value>;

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
    /// Reads a script from a YAML or JSON file.
    pub fn load(path: &Path) -> Result<Self, ScriptError> {
        let text = read_text("Script", path)?;
        Self::from_source(&Source { path, text: &text })
    }

    /// Reads a script from YAML or JSON text. `name` stands for its path: errors begin with it, and
    /// a playback file is looked for beside it.
    pub fn parse(name: &str, text: &str) -> Result<Self, ScriptError> {
        Self::from_source(&Source { path: Path::new(name), text })
    }

    pub(crate) fn expectations(&self) -> impl Iterator<Item = &Expectation> {
        self.steps.iter().flat_map(|step| &step.expected)
    }

    fn looks_at(&self, subject: &Subject) -> bool {
        self.expectations().any(|expected| expected.subject == *subject)
    }

    /// Whether some step types into the full screen or looks at it.
    pub(crate) fn uses_screen(&self) -> bool {
        self.looks_at(&Subject::Screen)
            || self.steps.iter().any(|step| matches!(step.action, Action::Keys { .. }))
    }

    /// Whether it checks what slash commands print.
    pub(crate) fn sees_output(&self) -> bool {
        self.looks_at(&Subject::Output) || self.looks_at(&Subject::Screen)
    }

    /// Whether what it checks could depend on the system prompt.
    pub(crate) fn sees_prompt(&self) -> bool {
        self.looks_at(&Subject::Request)
            || self.sees_output()
            || self.expectations().any(|it| it.subject == Subject::Events && it.looks_at_data())
    }

    pub(crate) fn sees_setup(&self) -> bool {
        self.looks_at(&Subject::Setup)
    }

    /// Whether it may compare the workspace with how that was. A file that was copied in meanwhile
    /// would look new.
    pub(crate) fn looks_back(&self) -> bool {
        self.invariants
            || self.steps.iter().any(|step| match &step.action {
                Action::Input { content: line } | Action::Keys { keys: line } => {
                    ["/diff", "/undo", "/revert"].iter().any(|command| line.0.contains(command))
                }
                _ => false,
            })
    }

    fn from_source(source: &Source<'_>) -> Result<Self, ScriptError> {
        let written: WrittenScript = source.parse()?;
        if written.steps.value.is_empty() {
            return Err(source.error_at(&written.steps, Problem::NoSteps));
        }
        let mut mock = written.mock.unwrap_or_default();
        if let Some(file) = &mut mock.playback_file {
            *file = source.path.with_file_name("").join(&file);
        }
        Ok(Self {
            path: source.path.to_owned(),
            is_named_by_hash: written.session_id.is_none(),
            project: written.project.map(|path| source.path.with_file_name(".").join(path)),
            workspace: check_workspace(written.workspace, source)?,
            config: check_config(written.config, source)?,
            server_tools: check_server_tools(written.server_tools, source)?,
            // Random faults and the search for faults are there to cause errors.
            allows_errors: written.allow_errors || written.invariants || mock.simulate_errors,
            session_id: check_session_id(written.session_id, source)?,
            model: written.model,
            approval: check_approval(written.approval, source)?,
            max_steps: written.max_steps,
            mock,
            files: check_files(written.files.unwrap_or_default(), source)?,
            project_config: written.project_config,
            commands: written.commands.unwrap_or_default(),
            unasked_reads: written.unasked_reads,
            calls: written.calls.unwrap_or_default(),
            hooks: written.hooks.unwrap_or_default(),
            rules: check_rules(written.permissions.unwrap_or_default(), source)?,
            invariants: written.invariants,
            steps: check_steps(written.steps.value, source)?,
        })
    }
}

/// Without an id of its own, a script is named by a hash of its text.
fn check_session_id(
    written: Option<Spanned<String>>,
    source: &Source<'_>,
) -> Result<SessionId, ScriptError> {
    let Some(written) = written else { return Ok(SessionId::new(short_hash(source.text))) };
    let id = SessionId::new(&written.value);
    if !id.is_storable() {
        return Err(source.error_at(&written, Problem::SessionId(LogError::BadId(id))));
    }
    Ok(id)
}

fn check_workspace(
    written: Option<Spanned<String>>,
    source: &Source<'_>,
) -> Result<PathBuf, ScriptError> {
    let Some(written) = written else { return Ok(PathBuf::new()) };
    check_inside_workspace(&written.value)
        .map_err(|error| source.error_at(&written, error.into()))?;
    Ok(Path::new(&written.value).iter().filter(|name| *name != ".").collect())
}

fn check_config(
    written: Option<Spanned<Value>>,
    source: &Source<'_>,
) -> Result<Vec<Entry>, ScriptError> {
    let Some(written) = written else { return Ok(Vec::new()) };
    Entry::all_in(&written.value, "config")
        .map_err(|error| source.error_at(&written, Problem::Config(error)))
}

fn check_server_tools(
    written: Option<Spanned<Value>>,
    source: &Source<'_>,
) -> Result<Vec<ToolSpec>, ScriptError> {
    let Some(written) = written else { return Ok(Vec::new()) };
    Vec::deserialize(&written.value)
        .map_err(|error| source.error_at(&written, Problem::ServerTools(error)))
}

fn check_approval(
    written: Option<Spanned<String>>,
    source: &Source<'_>,
) -> Result<Option<ApprovalMode>, ScriptError> {
    let Some(written) = written else { return Ok(None) };
    match written.value.parse::<ApprovalMode>() {
        Ok(mode) => Ok(Some(mode)),
        Err(error) => Err(source.error_at(&written, Problem::Unknown(error))),
    }
}

fn check_files(
    written: Ordered<Spanned<String>, Option<String>>,
    source: &Source<'_>,
) -> Result<Vec<(String, String)>, ScriptError> {
    let mut files = Vec::new();
    for (path, content) in written.0 {
        check_inside_workspace(&path.value)
            .map_err(|error| source.error_at(&path, error.into()))?;
        files.push((path.value, content.unwrap_or_default()));
    }
    Ok(files)
}

fn check_rules(
    written: Ordered<Spanned<String>, Verdict>,
    source: &Source<'_>,
) -> Result<Vec<Rule>, ScriptError> {
    let mut rules = Vec::new();
    for (pattern, action) in written.0 {
        let rule = Rule { pattern: pattern.value.clone(), action };
        // A recording may hold rules for the tools of MCP servers, which no script starts.
        if let Err(error) = Toolbox::builtin().check_rule(&rule)
            && !error.is_absent_server()
        {
            return Err(source.error_at(&pattern, error.into()));
        }
        rules.push(rule);
    }
    Ok(rules)
}

fn check_steps(written: Vec<WrittenStep>, source: &Source<'_>) -> Result<Vec<Step>, ScriptError> {
    let mut snapshots = Vec::new();
    written
        .into_iter()
        .enumerate()
        .map(|(index, step)| step.check(index, &mut snapshots, source))
        .collect()
}

impl WrittenStep {
    /// `snapshots` are the names that the steps so far have used.
    fn check(
        self,
        index: usize,
        snapshots: &mut Vec<String>,
        source: &Source<'_>,
    ) -> Result<Step, ScriptError> {
        let name = self.action.value.trim().to_lowercase();
        let error_at = |place: &Spanned<String>, problem: StepProblem| {
            source.error_at(place, Problem::Step { index, action: name.clone(), source: problem })
        };

        let args = self.args.unwrap_or_default().0;
        let values: Map<_, _> =
            args.iter().map(|(key, value)| (key.value.clone(), value.clone())).collect();
        let action = Action::parse(&name, &values).map_err(|error| {
            let mut keys = args.iter().map(|(key, _)| key);
            let at_fault = keys.find(|key| error.argument() == Some(&key.value));
            error_at(at_fault.unwrap_or(&self.action), error.into())
        })?;

        let mut expected = Vec::new();
        for (key, pattern) in self.expected.unwrap_or_default().0 {
            let expectation = Expectation::new(&key.value, pattern, key.referenced.line());
            let expectation = expectation.map_err(|error| error_at(&key, error.into()))?;
            for name in expectation.snapshot_names().into_iter().map(str::to_owned) {
                if snapshots.contains(&name) {
                    return Err(error_at(&key, ExpectationError::SnapshotTwice(name).into()));
                }
                snapshots.push(name);
            }
            expected.push(expectation);
        }
        Ok(Step { line: self.action.referenced.line(), name, action, expected })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_errors_start(cases: &[(&str, &str)]) {
        for (text, start) in cases {
            let message = Script::parse("s", text).unwrap_err().to_string();
            assert!(message.starts_with(start), "{text}\n{message}");
        }
    }

    #[test]
    fn an_error_in_a_step_points_at_the_action_or_the_argument_at_fault() {
        assert_errors_start(&[
            (
                "steps:\n- action: sumbit\n  args: {content: a}",
                "s:2:11: Step 0 (sumbit): unknown action `sumbit`. Did you mean `submit`?",
            ),
            ("steps:\n- action: submit", "s:2:11: Step 0 (submit): missing argument `content`"),
            (
                "steps:\n- action: submit\n  args: {agent: a, contnet: b}",
                "s:3:20: Step 0 (submit): unknown argument `contnet`. Did you mean `content`?",
            ),
            (
                "steps:\n- action: submit\n  args: {content: 1.5}",
                "s:3:10: Step 0 (submit): `content`: expected text, found 1.5. Put it in quotes",
            ),
            (
                "steps:\n- action: wait\n  args: {timeout: 1, condition: idel}",
                "s:3:22: Step 0 (wait): unknown condition `idel`. Did you mean `idle`?",
            ),
            (
                "steps:\n- action: wait\n  args: {event: run_complete}",
                "s:3:10: Step 0 (wait): `event`: unknown event type `run_complete`",
            ),
            (
                "steps:\n- action: delete\n  args: {path: /a}",
                "s:3:10: Step 0 (delete): `path`: `/a` is not a relative path",
            ),
            (
                "steps:\n- action: sleep\n- action: sleep\n  expected: {files: {}}",
                "s:4:14: Step 1 (sleep): `files` needs paths, each with its content",
            ),
        ]);
    }

    #[test]
    fn an_error_outside_the_steps_points_at_its_key_or_value() {
        assert_errors_start(&[
            ("steps: []", "s:1:8: the script has no steps"),
            ("modle: a\nsteps: []", "s:1:1: unknown key `modle`. Did you mean `model`?"),
            ("files: {../a: x}\nsteps: [{action: sleep}]", "s:1:9: `../a` is not a relative path"),
            ("approval: atuo\nsteps: [{action: sleep}]", "s:1:11: "),
            ("permissions: {'wrte:*': deny}\nsteps: [{action: sleep}]", "s:1:15: "),
        ]);
    }

    #[test]
    fn numbers_and_booleans_may_stand_for_text_without_quotes() {
        for (written, text) in [("42", "42"), ("true", "true"), ("no", "no"), ("'1.50'", "1.50")] {
            let yaml = format!("steps: [{{action: ' Submit', args: {{content: {written}}}}}]");
            let script = Script::parse("s", &yaml).unwrap();
            let Action::Submit { content, .. } = &script.steps[0].action else { panic!("{yaml}") };
            assert_eq!(content.0, text);
        }
    }

    #[test]
    fn a_playback_file_is_looked_for_beside_the_script() {
        let text = "mock: {playback_file: t.jsonl}\nsteps: [{action: sleep}]";
        let script = Script::parse("suite/s.yaml", text).unwrap();
        assert_eq!(script.mock.playback_file, Some("suite/t.jsonl".into()));
    }
}

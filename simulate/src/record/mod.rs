//! Turns a session's events into a script that plays it again, with no key and no network.
//!
//! What the user did becomes the steps, and what the model said becomes the mock's replies. Calls
//! of file tools run again in the replay, on the content that their files had then. The results of
//! all other calls are played back. A recording for a [`Project`] has that give the model its rules,
//! commands and skills again, and pins them in a snapshot.

mod briefing;
mod calls;
mod files;
mod hooks;
mod outline;
mod permissions;
mod project;
mod replies;
mod script;
mod session;
mod turn;

use std::collections::BTreeSet;
use std::path::Path;

use praisonai_runtime::Effects;
use praisonai_state::Event;
use praisonai_state::words::{REDACTED, TOKEN_PATTERN};
use praisonai_tools::mcp;
use praisonai_workspace::files::is_ignored;
use praisonai_workspace::permissions::{Rule, RuleError};
use regex::Regex;
use serde_json::{Value, json};

use self::outline::Outline;
pub use self::project::Project;
use self::script::without_empty_fields;
use self::session::Recorder;
use crate::given::Given;
use crate::mutate::Met;
use crate::script::WORKSPACE_NAME;
use crate::values::rewrite_texts;
use crate::{Options, Script, SnapshotMode, simulate};

const HEADER: &str = "# A recorded session. Run it with `praisonai tui simulate FILE --assert`.\n";

/// A session as a script.
pub struct Recording {
    /// The text of the script.
    pub yaml: String,
    /// The files whose content it holds, whole or in part.
    pub files: Vec<String>,
    /// What shaped the session, and is not in the script.
    pub left_out: Vec<String>,
    /// The files of the project's setup that give the model something else now than in the session.
    pub changed: Vec<String>,
    /// The files of the project's setup that it needs, and that git ignores.
    pub ignored: Vec<String>,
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

/// All that a recording is made from.
struct Session<'a> {
    events: &'a [Event],
    effects: &'a Effects,
    project: Option<&'a Project>,
    outline: Outline,
    secret: Regex,
}

/// One way to write a session down.
struct Draft {
    script: Value,
    quoted: BTreeSet<String>,
    left_out: BTreeSet<String>,
}

/// Records a session. `effects` are those of a launch in the folder where it ran, and `secrets` are
/// texts that must not be in the script. With a `project`, the script runs on that.
pub fn record(
    events: &[Event],
    effects: &Effects,
    secrets: &[String],
    project: Option<&Project>,
) -> Result<Recording, RecordError> {
    let secret = secret_pattern(secrets)?;
    let session = Session { events, effects, project, outline: Outline::of(events), secret };
    let mut drafts = vec![session.draft(true)?];
    if project.is_some() {
        // The session may have run before the project was trusted.
        let mut untrusted = session.draft(true)?;
        untrusted.script["project_config"] = "untrusted".into();
        drafts.push(untrusted);
    }
    // A call may have been denied for something that a script lacks, such as a path outside.
    let mut unpinned = session.draft(false)?;
    unpinned.left_out.insert("why calls were denied. Their denials are played back".to_owned());
    drafts.push(unpinned);

    let replays =
        drafts.iter().enumerate().find_map(|(index, draft)| Some((index, session.replay(draft)?)));
    let mut draft = drafts.swap_remove(replays.as_ref().map_or(0, |(index, _)| *index));
    let (mut changed, mut ignored) = (Vec::new(), Vec::new());
    // The team needs only those of the user's own rules that made a difference. Another agent's
    // settings may have hundreds.
    if let Some((_, met)) = &replays
        && let Some(rules) = draft.script.get_mut("permissions").and_then(Value::as_object_mut)
    {
        let is_among =
            |rules: &[Rule], pattern: &str| rules.iter().any(|rule| rule.pattern == pattern);
        let adopted = &effects.workspace.rules.adopted;
        rules.retain(|pattern, _| {
            is_among(&met.rules, pattern) || (project.is_none() && !is_among(adopted, pattern))
        });
    }
    if let (Some(project), Some((_, met))) = (project, replays) {
        let mut had = json!(Given::of(events, &project.parts).files);
        session.clean(&mut had, &project.top.to_string_lossy());
        let is_lacking = |file: &&String| is_ignored(&project.top, Path::new(file));
        ignored.extend(met.given.files.keys().filter(is_lacking).cloned());
        changed.extend(
            met.given
                .files
                .into_iter()
                .filter(|(file, text)| had[file] != *text)
                .map(|(file, _)| file),
        );
    }
    let yaml = header(&draft) + &serde_saphyr::to_string(&without_empty_fields(draft.script))?;
    Ok(Recording {
        yaml,
        files: Vec::from_iter(draft.quoted),
        left_out: Vec::from_iter(draft.left_out),
        changed,
        ignored,
    })
}

impl Session<'_> {
    fn draft(&self, pins_denials: bool) -> Result<Draft, RecordError> {
        let recorder = Recorder::run(self, pins_denials);
        if recorder.replies.is_empty() {
            return Err(RecordError::NoTurn);
        }
        let (quoted, top) = (recorder.files.quoted.clone(), recorder.files.shown_top());
        let mut left_out = recorder.left_out.clone();
        left_out.extend(
            self.outline.early_steering.iter().map(|text| format!("the message `/steer {text}`")),
        );
        let left_out = left_out
            .iter()
            .map(|text| self.secret.replace_all(text, REDACTED).into_owned())
            .collect();
        let mut rules = self.effects.workspace.rules.all()?;
        // Such a rule may name a server that is not there, which a script may not.
        let is_idle = |rule: &Rule| {
            rule.tool_name().is_some_and(|name| {
                mcp::is_server_tool(name)
                    && !recorder
                        .called_tools
                        .iter()
                        .any(|tool| tool.starts_with(name.trim_end_matches('*')))
            })
        };
        rules
            .retain(|rule| !(self.effects.workspace.rules.adopted.contains(rule) && is_idle(rule)));
        let mut script = recorder.into_script(&rules);
        self.clean(&mut script, &top);
        Ok(Draft { script, quoted, left_out })
    }

    /// Takes the secrets out, and the path of the workspace or the project, which is `top`.
    fn clean(&self, value: &mut Value, top: &str) {
        rewrite_texts(value, &|text| {
            self.secret.replace_all(&text.replace(top, WORKSPACE_NAME), REDACTED).into_owned()
        });
    }

    /// What a draft meets of the setup, if it replays as the session went.
    fn replay(&self, draft: &Draft) -> Option<Met> {
        let script = Script::parse("script", &draft.script.to_string()).ok()?;
        let project = self.project.map(|project| project.top.clone());
        let options = Options { project, snapshots: SnapshotMode::Ignore, ..Options::default() };
        let outcome = simulate(&script, &options, &mut |_| {}).ok()?;
        if outcome.is_success() { Some(outcome.met) } else { None }
    }
}

/// Matches each of the user's secrets, and anything shaped like a well-known token.
fn secret_pattern(secrets: &[String]) -> Result<Regex, RecordError> {
    let mut patterns: Vec<_> = secrets.iter().map(|secret| regex::escape(secret)).collect();
    patterns.push(TOKEN_PATTERN.to_owned());
    // The error is dropped, because it may quote the pattern.
    Regex::new(&patterns.join("|")).map_err(|_| RecordError::Secrets)
}

fn header(draft: &Draft) -> String {
    let mut header = HEADER.to_owned();
    for (title, items) in
        [("It holds content of these files", &draft.quoted), ("It leaves out", &draft.left_out)]
    {
        if !items.is_empty() {
            header += &format!("# {title}:\n");
        }
        for item in items {
            header += &format!("#   {}\n", item.replace(char::is_control, " "));
        }
    }
    header
}

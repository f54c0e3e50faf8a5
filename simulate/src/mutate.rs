//! Tests the tests: breaks each part of a project's setup in turn, and sees whether a script notices.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use praisonai_config::{ConfigError, Part, Setup, body_of};
use praisonai_workspace::permissions::Rule;

use crate::given::Given;
use crate::project::is_left_out;
use crate::runner::{Options, SimulationError, simulate_changed};
use crate::script::Script;
use crate::snapshot::SnapshotMode;
use crate::world::locate_project;

/// What a changed file says in place of its own words.
const OTHER_WORDS: &str = "Lorem ipsum.";

/// Why a suite cannot be put to the test.
#[derive(Debug, thiserror::Error)]
pub enum MutateError {
    /// A script cannot be started.
    #[error(transparent)]
    Start(#[from] SimulationError),
    /// A script fails with the setup as it is, so that a failure would say nothing.
    #[error("{} fails with nothing changed. Make it pass first:\n  {failure}", script.display())]
    AlreadyFails {
        /// Its file.
        script: PathBuf,
        /// Its first failure.
        failure: String,
    },
    /// No script runs on a project.
    #[error("No script runs on a project. Give one `project: PATH`, or pass --project PATH.")]
    NoProject,
    /// The project's setup cannot be read.
    #[error(transparent)]
    Setup(#[from] ConfigError),
}

/// What a script has met of its project's setup.
#[derive(Default)]
pub(crate) struct Met {
    pub(crate) given: Given,
    pub(crate) rules: Vec<Rule>,
}

/// A script that passes with the setup as it is.
pub struct Baseline {
    script: Script,
    /// The real path of its project, if it has one.
    project: Option<PathBuf>,
    met: Met,
}

/// One change to a setup.
pub struct Mutation {
    /// The real path of the project.
    project: PathBuf,
    pub(crate) part: Part,
    /// What the part's file holds then. Without it, the part is removed.
    pub(crate) content: Option<String>,
}

/// What came of one change.
pub struct Verdict {
    /// The first script that failed.
    pub noticed_by: Option<PathBuf>,
    /// How many scripts were run.
    pub runs: usize,
    /// How long they took.
    pub duration: Duration,
}

fn checking(options: &Options) -> Options {
    Options { assert: true, snapshots: SnapshotMode::Check, ..options.clone() }
}

impl Baseline {
    /// Runs a script with nothing changed.
    pub fn of(script: Script, options: &Options) -> Result<Self, MutateError> {
        let outcome = simulate_changed(&script, &checking(options), None, &mut |_| {})?;
        if let Some(failure) = outcome.failures.iter().chain(&outcome.errors).next() {
            return Err(MutateError::AlreadyFails {
                script: script.path,
                failure: failure.clone(),
            });
        }
        let project = options.project_of(&script).and_then(|path| locate_project(path).ok());
        Ok(Self { script, project, met: outcome.met })
    }

    /// Whether a change to a part could make any difference to what the script checks.
    fn could_notice(&self, mutation: &Mutation, runs_commands: bool) -> bool {
        let Met { given, rules } = &self.met;
        let is_given = |file: &String| given.files.contains_key(file);
        // Every request lists the skills, and the slash commands can be listed too.
        let sees_lists = mutation.content.is_none() && self.script.sees_prompt();
        match &mutation.part {
            Part::RuleFile { file } => {
                is_given(file) && (self.script.sees_prompt() || self.script.sees_setup())
            }
            Part::Command { file, .. } => {
                is_given(file) || (sees_lists && self.script.sees_output())
            }
            Part::Skill { file, .. } => is_given(file) || sees_lists,
            // The sandbox holds commands to the rules by itself.
            Part::Permission { rule, .. } => rules.contains(rule) || runs_commands,
            Part::Hook { event, command, .. } => given.hooks.contains(&(*event, command.clone())),
            Part::Agent { file, .. } => is_given(file) || sees_lists,
            Part::Server { name, .. } => given.has_used_server(name),
        }
    }
}

/// Every change to try: each part is removed, and each one that is a text is also reworded.
pub fn mutations(suite: &[Baseline]) -> Result<Vec<Mutation>, MutateError> {
    let mut launches: Vec<(&PathBuf, &Path)> = Vec::new();
    for baseline in suite {
        launches
            .extend(baseline.project.iter().map(|top| (top, baseline.script.workspace.as_path())));
    }
    launches.sort_unstable();
    launches.dedup();
    if launches.is_empty() {
        return Err(MutateError::NoProject);
    }
    let mut mutations = Vec::<Mutation>::new();
    for (project, folder) in launches {
        for part in Setup::of_project(project, folder)?.parts() {
            let file = part.own_file().map(|file| project.join(file));
            let is_known = mutations.iter().any(|it| it.project == *project && it.part == part);
            if is_known || file.as_deref().is_some_and(is_left_out) {
                continue;
            }
            let changed = file.and_then(|file| fs::read(file).ok()).map(|bytes| reworded(&bytes));
            for content in std::iter::once(None).chain(changed.map(Some)) {
                mutations.push(Mutation { project: project.clone(), part: part.clone(), content });
            }
        }
    }
    Ok(mutations)
}

/// The same front matter, with other words after it.
fn reworded(file: &[u8]) -> String {
    let text = encoding_rs::UTF_8.decode(file).0.replace("\r\n", "\n");
    let front = text.rfind(&body_of(&text)).map_or("", |start| &text[..start]);
    format!("{front}{OTHER_WORDS}\n")
}

impl Mutation {
    /// The change, in words.
    pub fn describe(&self) -> String {
        format!("{} {}", if self.content.is_some() { "Rewording" } else { "Removing" }, self.part)
    }

    /// Runs the scripts that could notice the change, until one does.
    pub fn run(&self, suite: &[Baseline], options: &Options) -> Verdict {
        let began = Instant::now();
        let options = checking(options);
        let of_project = || suite.iter().filter(|it| it.project.as_ref() == Some(&self.project));
        let mut scripts: Vec<_> =
            of_project().filter(|it| it.could_notice(self, options.shell.is_some())).collect();
        // Those that have used the part come before those that have only seen it listed.
        scripts.sort_by_key(|it| {
            !self.part.own_file().is_some_and(|file| it.met.given.files.contains_key(file))
        });
        if scripts.is_empty() {
            // A change can break the setup, as when an imported file goes, and then any script fails.
            scripts.extend(of_project().next());
        }
        let mut verdict = Verdict { noticed_by: None, runs: 0, duration: Duration::ZERO };
        for Baseline { script, .. } in scripts {
            verdict.runs += 1;
            let outcome = simulate_changed(script, &options, Some(self), &mut |_| {});
            if !outcome.is_ok_and(|outcome| outcome.is_success()) {
                verdict.noticed_by = Some(script.path.clone());
                break;
            }
        }
        verdict.duration = began.elapsed();
        verdict
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reworded_file_keeps_only_its_front_matter() {
        for (file, expected) in [
            ("Be brief.\n", "Lorem ipsum.\n"),
            ("\u{feff}---\r\nname: Go\r\n---\r\nGo\r\n", "---\nname: Go\n---\nLorem ipsum.\n"),
        ] {
            assert_eq!(reworded(file.as_bytes()), expected);
        }
    }
}

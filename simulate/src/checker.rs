//! Holds a running script to what it expects, and words its failures.

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use praisonai_config::Problem;
use praisonai_state::Event;
use praisonai_state::words::excerpt;
use praisonai_tools::mcp;
use praisonai_workspace::Extent;
use praisonai_workspace::permissions::Rule;
use serde_json::Value;

use crate::expect::{Expectation, Subject};
use crate::given::Given;
use crate::harness::Harness;
use crate::observe::{observe, steady};
use crate::outcome::Outcome;
use crate::script::{Script, Step};
use crate::snapshot::Snapshots;
use crate::unexpected::{self, ExpectedErrors};

/// How many of the latest events a failure lists.
const EVENTS_SHOWN: usize = 6;

pub(crate) struct Checker<'a> {
    pub(crate) script: &'a Script,
    /// The top of the script's project.
    pub(crate) top: &'a Path,
    pub(crate) snapshots: Snapshots<'a>,
    /// The permission rules that have been met.
    pub(crate) met_rules: Arc<Mutex<Vec<Rule>>>,
    /// Why the project's config is not in force, if it did not load.
    pub(crate) config_problem: Option<Problem>,
    pub(crate) expected_errors: ExpectedErrors,
    /// How many events there were when each step was over.
    pub(crate) step_ends: Vec<usize>,
    /// How many events there were when a failure last listed the latest.
    pub(crate) events_listed: Cell<usize>,
}

impl Checker<'_> {
    /// Checks a step's expectations. The latest line was sent at the event `line_start`.
    pub(crate) fn check(
        &mut self,
        step: &Step,
        harness: &Harness,
        line_start: usize,
        outcome: &mut Outcome,
    ) {
        let name = format!("Step {}", self.step_ends.len());
        self.step_ends.push(harness.events.len());
        for expectation in &step.expected {
            self.expected_errors.note(expectation, &harness.events, line_start);
            let value = self.value_of(expectation, harness, line_start);
            let mut failures = Vec::new();
            if let Some(why) = expectation.failure(&value) {
                failures.push(self.failure(&name, expectation.line, &why, &harness.events));
            }
            for tool in expectation.tools_ruled_out() {
                // No server is started, so its tools cannot be known.
                if !mcp::is_server_tool(&tool)
                    && let Err(error) = harness.agent.effects.tools.resolve(&tool)
                {
                    failures.push(self.failure(
                        &name,
                        expectation.line,
                        &error.to_string(),
                        &harness.events,
                    ));
                }
            }
            for (snapshot, place, part) in expectation.snapshots(&value) {
                let part = steady(&expectation.subject, part, self.script);
                if let Some(why) = self.snapshots.compare(snapshot, &place, &part) {
                    failures.push(self.failure(&name, expectation.line, &why, &[]));
                }
            }
            outcome.passed += usize::from(failures.is_empty());
            // A change to the setup is mostly the cause of the other failures.
            let position =
                if expectation.subject == Subject::Setup { 0 } else { outcome.failures.len() };
            outcome.failures.splice(position..position, failures);
        }
    }

    /// Says what has changed in the setup, for a script that halts before it gets to check that.
    pub(crate) fn explain_halt(&self, harness: &Harness) -> Option<String> {
        let mut remaining =
            self.script.steps.iter().skip(self.step_ends.len()).flat_map(|step| &step.expected);
        let expectation = remaining.find(|it| it.subject == Subject::Setup)?;
        let value = steady(&Subject::Setup, &self.setup(harness), self.script);
        let (name, ..) =
            expectation.snapshots(&value).into_iter().find(|(_, place, _)| place == "setup")?;
        let mut changed = self.snapshots.changed_keys(name, &value);
        // A file that is there, and has had no part yet, may have had one in the steps that are left.
        changed.retain(|changed| {
            let file = self.top.join(&changed.key);
            harness.agent.effects.workspace.fetch(&file, Extent::Entry);
            changed.after.is_some() || !file.exists()
        });
        if changed.is_empty() {
            return None;
        }
        let details: String = changed.iter().map(|changed| changed.describe()).collect();
        let why = format!("the setup differs from its snapshot\n{details}");
        Some(self.failure("So far", expectation.line, &why, &[]))
    }

    /// The broken files and the errors that the script does not expect.
    pub(crate) fn unexpected(&self, harness: &Harness) -> Vec<String> {
        let mut failures = Vec::new();
        for problem in self.problems(harness) {
            if !unexpected::expects(self.script, &problem) {
                let text = harness.agent.setup.relative(&problem.text);
                failures.push(format!("The setup is broken: {text}\n      If that is meant, expect it under `warnings`."));
            }
        }
        if self.script.allows_errors {
            return failures;
        }
        for (place, message) in self.expected_errors.others(&harness.events) {
            let index = self
                .step_ends
                .partition_point(|end| *end <= place)
                .min(self.script.steps.len() - 1);
            let why = format!(
                "An error occurred: {message}\nIf that is meant, expect `error_occurred` under `events`."
            );
            failures.push(self.failure(
                &format!("Step {index}"),
                self.script.steps[index].line,
                &why,
                &[],
            ));
        }
        failures
    }

    fn problems(&self, harness: &Harness) -> Vec<Problem> {
        let mut problems = Vec::from_iter(self.config_problem.clone());
        if self.top.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            problems.extend(harness.agent.setup.problems().into_iter().filter(|it| it.is_broken));
        }
        problems
    }

    fn setup(&self, harness: &Harness) -> Value {
        let setup = &harness.agent.setup;
        let parts = setup.parts_besides_rule_files();
        Given::of(&harness.events, &parts).with_settings(setup, &parts, &self.met_rules.lock())
    }

    fn value_of(&self, expectation: &Expectation, harness: &Harness, line_start: usize) -> Value {
        match expectation.subject {
            Subject::Setup => {
                let mut value = self.setup(harness);
                // As under `files`, a file that has had no part is null.
                for file in expectation.fields() {
                    value[file] = value[file].take();
                }
                value
            }
            Subject::Warnings => self.problems(harness).into_iter().map(|it| it.text).collect(),
            _ => observe(expectation, harness, &harness.events[line_start..]),
        }
    }

    /// The place follows the first line of `why`, and the latest of the `events` come last, unless
    /// the failure before has listed the same.
    pub(crate) fn failure(&self, step: &str, line: u64, why: &str, events: &[Event]) -> String {
        let (summary, details) = why.split_once('\n').unwrap_or((why, ""));
        let mut text = format!("{step}: {summary} ({}:{line})", self.script.path.display());
        for detail in details.lines() {
            text += &format!("\n      {detail}");
        }
        if events.is_empty() || self.events_listed.replace(events.len()) == events.len() {
            return text;
        }
        // Pieces of streams would crowd out everything else.
        let whole: Vec<_> = events.iter().filter(|event| !event.kind.is_streamed()).collect();
        text += "\n    Last events:";
        for event in &whole[whole.len().saturating_sub(EVENTS_SHOWN)..] {
            let data = excerpt(&event.kind.to_json().unwrap_or_default()["data"].to_string(), 80);
            text += &format!("\n      {:>3} {} {data}", event.seq, event.kind.name());
        }
        text
    }
}

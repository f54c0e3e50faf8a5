//! `praisonai test interactive`: runs the cases of a CSV file, and reports on them.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use parking_lot::Mutex;
use praisonai::state::UnknownName;
use praisonai::{Agent, Builder, Environment, LoadedConfig};
use praisonai_frontends::view::inspect;
use praisonai_simulate::cases::{self, Case, Malformed, Model, Report, Runner, SUITES, Summary};
use praisonai_simulate::junit::{self, Status};
use praisonai_workspace::permissions::{Rule, Verdict};
use praisonai_workspace::sandbox;

use super::console;
use super::flags::Flags;
use super::matrix::{self, Matrix};

const TEMPLATE_FILE: &str = "interactive_tests_template.csv";

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Action {
    /// Run conversations from a CSV file, and check what comes of them
    Interactive(Arguments),
}

#[derive(clap::Args)]
pub struct Arguments {
    /// A file of test cases
    #[arg(short, long, value_name = "PATH", conflicts_with = "suite")]
    csv: Option<PathBuf>,
    /// A built-in suite; --list names them
    #[arg(short, long, value_name = "NAME")]
    suite: Option<String>,
    /// The agent's model
    #[arg(short, long)]
    model: Option<String>,
    /// The judge's model [default: the case's, or else the agent's]
    #[arg(long, value_name = "MODEL")]
    judge_model: Option<String>,
    /// A folder that each case gets its own copy of
    #[arg(short, long, value_name = "PATH")]
    workspace: Option<PathBuf>,
    /// Keep artifacts, and in this folder
    #[arg(long, value_name = "PATH")]
    artifacts_dir: Option<PathBuf>,
    /// Keep each case's transcript, tool trace, result and workspace
    #[arg(long)]
    keep_artifacts: bool,
    /// Stop at the first failure
    #[arg(short = 'x', long)]
    fail_fast: bool,
    /// Ask no judge
    #[arg(long)]
    no_judge: bool,
    /// Take the replies from the `mock_replies` column, with no model and no judge
    #[arg(long)]
    mock: bool,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Print each transcript
    #[arg(short, long)]
    verbose: bool,
    /// List the built-in suites
    #[arg(long)]
    list: bool,
    /// Write interactive_tests_template.csv
    #[arg(long)]
    generate_template: bool,
    #[command(flatten)]
    matrix: matrix::Arguments,
}

pub fn run(
    arguments: &Arguments,
    flags: &Flags,
    environment: &Environment,
) -> anyhow::Result<ExitCode> {
    if arguments.list {
        let rows = SUITES.iter().map(|suite| vec![suite.name.to_owned(), suite.subject.to_owned()]);
        console::say(&inspect::table(&["Suite", "Subject"], rows))?;
        return Ok(ExitCode::SUCCESS);
    }
    if arguments.generate_template {
        fs::File::create_new(TEMPLATE_FILE)
            .and_then(|mut file| file.write_all(cases::TEMPLATE.as_bytes()))
            .context(TEMPLATE_FILE)?;
        console::say(&format!("Wrote {TEMPLATE_FILE}"))?;
        return Ok(ExitCode::SUCCESS);
    }
    let (name, rows) = match (&arguments.csv, &arguments.suite) {
        (Some(path), _) => (path.display().to_string(), cases::load(path)?),
        (None, Some(name)) => (name.clone(), cases::parse(name, built_in_suite(name)?)?),
        (None, None) => bail!("Name the tests with --csv or --suite. --list shows the suites."),
    };
    let (mut flags, mut table) = (flags.clone(), arguments.matrix.clone());
    table.take_over(&mut flags, arguments.model.as_ref(), true)?;
    ensure!(!arguments.mock || table.models.is_empty(), "--models does nothing with --mock");
    if let Some(flag) = flags.overrides().iter().find(|entry| entry.key() == "approval_mode") {
        bail!("{} does nothing here: cases run in `auto`, and nobody is asked", flag.source);
    }
    let (runner, agent) = arguments.runner(&flags, environment)?;
    let name_of = |row: &Result<Case, Malformed>| match row {
        Ok(case) => format!("{} {}", case.id, case.name),
        Err(malformed) => format!("{} (malformed)", malformed.id),
    };
    let names = rows.iter().map(name_of).collect();
    let matrix = Matrix::new(
        &table,
        names,
        &agent.settings.model,
        agent.effects.provider,
        arguments.fail_fast,
    )?;
    let reports = Mutex::new(BTreeMap::new());
    let (finished, is_whole) = matrix.run(|trial| {
        let report = match &rows[trial.case] {
            Ok(case) => {
                runner.run(case, &Model { name: trial.model, provider: trial.meter.clone() })
            }
            Err(malformed) => Report {
                error: Some(malformed.to_string()),
                ..Report::new(&malformed.id, "(malformed)", Status::Error)
            },
        };
        let report = Report { model: trial.model.to_owned(), cost: trial.meter.cost(), ..report };
        let result = (junit_test(&report), describe(&report, arguments.verbose));
        if !trial.meter.was_refused() {
            reports.lock().insert(trial.number, report);
        }
        result
    });
    matrix.tabulate(&finished)?;

    let reports = Vec::from_iter(reports.into_inner().into_values());
    let summary = Summary::new(&reports);
    if let Some(folder) = &runner.artifacts {
        write_summary(folder, &summary).with_context(|| folder.display().to_string())?;
    }
    if let Some(path) = &arguments.junit {
        let tests: Vec<_> = finished.into_iter().map(|it| it.test).collect();
        junit::write(path, &name, &tests).with_context(|| path.display().to_string())?;
    }
    table.report(&conclusion(&summary, &runner));
    Ok(console::exit_code(is_whole && summary.failed == 0 && summary.errors == 0))
}

/// The text of a suite. In its name, `-` and `_` are the same.
fn built_in_suite(name: &str) -> Result<&'static str, UnknownName> {
    match SUITES.iter().find(|suite| suite.name.replace('_', "-") == name.replace('_', "-")) {
        Some(suite) => Ok(suite.csv),
        None => Err(UnknownName::new("suite", name, SUITES.iter().map(|suite| suite.name))),
    }
}

impl Arguments {
    fn runner(&self, flags: &Flags, environment: &Environment) -> anyhow::Result<(Runner, Agent)> {
        let config = flags.load(environment)?;
        let mut builder = Builder::new(config.clone());
        // A fault in the config is reported once, and not by every case.
        let agent = builder.build()?;
        for warning in config.warnings() {
            console::warn(warning);
        }
        if sandbox::level().is_none() {
            console::warn(
                "this system has no sandbox, so the cases' commands are denied unless a rule allows them.",
            );
        }
        if let Some(folder) = &self.workspace {
            ensure!(folder.is_dir(), "--workspace is not a folder");
            builder = builder.rules(denials_of(folder, environment)?);
        }
        let runner = Runner {
            builder,
            mock: self.mock,
            judge_model: self.judge_model.clone(),
            no_judge: self.no_judge,
            conditions: self.skip_conditions(&agent, environment),
            live_network: environment.is_on("PRAISON_LIVE_NETWORK"),
            seed_folder: self.workspace.clone(),
            artifacts: self.artifacts_folder(),
        };
        Ok((runner, agent))
    }

    /// The conditions of `skip_if` that hold. The mock needs neither a key nor a model.
    fn skip_conditions(&self, agent: &Agent, environment: &Environment) -> Vec<&'static str> {
        let mut conditions = Vec::new();
        if environment.is_on("PRAISONAI_NO_NETWORK") {
            conditions.push("no_network");
        }
        if self.mock {
            return conditions;
        }
        if environment.get("OPENAI_API_KEY").is_none() {
            conditions.push("no_openai_key");
        }
        if environment.get("ANTHROPIC_API_KEY").is_none() {
            conditions.push("no_anthropic_key");
        }
        let models = self.matrix.models.iter().chain([&agent.settings.model]);
        let mut checks =
            models.take(self.matrix.models.len().max(1)).map(|it| agent.effects.provider.check(it));
        if checks.all(|check| check.is_err()) {
            conditions.push("no_model");
        }
        conditions
    }

    fn artifacts_folder(&self) -> Option<PathBuf> {
        if self.artifacts_dir.is_none() && self.keep_artifacts {
            let name = format!("praisonai-artifacts-{}", std::process::id());
            return Some(std::env::temp_dir().join(name));
        }
        self.artifacts_dir.clone()
    }
}

/// What a launch in `folder` would deny or ask about, which may be another project than this one.
/// Nobody can be asked during a case, so both are denied there.
fn denials_of(folder: &Path, environment: &Environment) -> anyhow::Result<Vec<Rule>> {
    let effects = Builder::new(LoadedConfig::load(environment, Some(folder), &[])?).effects()?;
    let mut rules = effects.workspace.rules.all()?;
    rules.retain(|rule| rule.action != Verdict::Allow);
    Ok(rules)
}

fn describe(report: &Report, verbose: bool) -> String {
    let Report { test_id, test_name, duration, .. } = report;
    let mut text =
        format!("{} {test_id} {test_name} ({duration:.1} s)", console::mark(report.status));
    if let Some(score) = report.judge_score {
        text += &format!(", judge {score}");
    }
    if let Some(reason) = &report.skip_reason {
        text += &format!(", skipped: {reason}");
    }
    if let Some(error) = &report.error {
        text += &indented(error);
    }
    if verbose {
        text += &indented(&report.transcript);
    }
    text
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("\n    {line}")).collect()
}

fn conclusion(summary: &Summary<'_>, runner: &Runner) -> String {
    let Summary { passed, failed, errors, skipped, total, .. } = summary;
    let mut text =
        format!("\nPassed: {passed}  Failed: {failed}  Errors: {errors}  Skipped: {skipped}");
    if skipped == total {
        text += "\nEvery case was skipped, so nothing was tested.";
    } else if runner.mock {
        text += "\nThe replies were the mock's, and no judge was asked.";
    }
    if let Some(folder) = &runner.artifacts {
        text += &format!("\nArtifacts: {}", folder.display());
    }
    text
}

fn write_summary(folder: &Path, summary: &Summary<'_>) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    fs::write(folder.join("summary.json"), format!("{:#}\n", serde_json::json!(summary)))
}

fn junit_test(report: &Report) -> junit::Test {
    junit::Test {
        name: format!("{} {}", report.test_id, report.test_name),
        status: report.status,
        message: report.error.clone().or(report.skip_reason.clone()).unwrap_or_default(),
        duration: Duration::from_secs_f64(report.duration),
    }
}

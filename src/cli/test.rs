//! `praisonai test interactive`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use praisonai_frontends::view::inspect;
use praisonai_providers::Provider;
use praisonai_simulate::cases::{self, Report, Runner, SUITES};
use praisonai_simulate::junit::{self, Status};
use praisonai_state::words::unknown_name;
use praisonai_workspace::permissions::{Rule, Verdict};
use praisonai_workspace::shell::has_sandbox;

use crate::cli::console;
use crate::cli::flags::Flags;
use praisonai::{Builder, Environment, LoadedConfig};

const TEMPLATE_FILE: &str = "interactive_tests_template.csv";

#[derive(clap::Subcommand)]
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
}

pub fn run(
    arguments: &Arguments,
    flags: &Flags,
    environment: &Environment,
) -> anyhow::Result<ExitCode> {
    if arguments.list {
        console::say(&inspect::table(
            &["Suite", "Subject"],
            SUITES.iter().map(|suite| vec![suite.name.to_owned(), suite.subject.to_owned()]),
        ))?;
        return Ok(ExitCode::SUCCESS);
    } else if arguments.generate_template {
        fs::File::create_new(TEMPLATE_FILE)
            .and_then(|mut file| file.write_all(cases::TEMPLATE.as_bytes()))
            .context(TEMPLATE_FILE)?;
        console::say(&format!("Wrote {TEMPLATE_FILE}"))?;
        return Ok(ExitCode::SUCCESS);
    }
    let (name, rows) = match (&arguments.csv, &arguments.suite) {
        (Some(path), _) => (path.display().to_string(), cases::load(path)),
        (_, Some(name)) => {
            let names: Vec<_> = SUITES.iter().map(|suite| suite.name).collect();
            let suite =
                SUITES.iter().find(|suite| suite.name.replace('_', "-") == name.replace('_', "-"));
            (
                name.clone(),
                cases::parse(name, suite.with_context(|| unknown_name("suite", name, &names))?.csv),
            )
        }
        _ => bail!("Name the tests with --csv or --suite. --list shows the suites."),
    };
    let rows = rows?;
    let runner = arguments.runner(flags, environment)?;
    let mut reports = Vec::new();
    for row in rows {
        let report = row.map_or_else(
            |bad| Report {
                error: Some(bad.to_string()),
                ..Report::new(&bad.id, "(malformed)", Status::Error)
            },
            |case| runner.run(&case),
        );
        // A reader that stops early must not turn a failure into a pass.
        console::say(&describe(&report, arguments.verbose)).ok();
        let stop = arguments.fail_fast && matches!(report.status, Status::Failed | Status::Error);
        reports.push(report);
        if stop {
            break;
        }
    }
    arguments.conclude(&name, &reports, &runner)
}

fn describe(report: &Report, verbose: bool) -> String {
    let mut text = format!(
        "{} {} {} ({:.1} s)",
        console::mark(report.status),
        report.test_id,
        report.test_name,
        report.duration
    );
    text.extend(report.judge_score.map(|score| format!(", judge {score}")));
    text.extend(report.skip_reason.iter().map(|reason| format!(", skipped: {reason}")));
    let details = report
        .error
        .iter()
        .chain(verbose.then_some(&report.transcript))
        .flat_map(|text| text.lines());
    text + &details.map(|line| format!("\n    {line}")).collect::<String>()
}

/// What a launch in `folder` would deny or ask about, which may be another project than this one.
/// Nobody can be asked during a case, so both are denied there.
fn denials_of(folder: &Path, environment: &Environment) -> anyhow::Result<Vec<Rule>> {
    let effects = Builder::new(LoadedConfig::load(environment, Some(folder), &[])?).effects()?;
    let mut rules = effects.workspace.rules.all()?;
    rules.retain(|rule| rule.action != Verdict::Allow);
    Ok(rules)
}

impl Arguments {
    fn runner(&self, flags: &Flags, environment: &Environment) -> anyhow::Result<Runner> {
        let mut flags = flags.clone();
        flags.model = self.model.clone().or(flags.model);
        let config = flags.load(environment)?;
        let mut builder = Builder::new(config.clone());
        // A fault in the config is reported once, and not by every case.
        let agent = builder.build()?;
        for warning in config.warnings() {
            console::note(&format!("Warning: {warning}"));
        }
        let conditions = [
            ("no_openai_key", !self.mock && environment.get("OPENAI_API_KEY").is_none()),
            ("no_anthropic_key", !self.mock && environment.get("ANTHROPIC_API_KEY").is_none()),
            ("no_model", !self.mock && config.provider().check(&agent.settings.model).is_err()),
            ("no_network", environment.is_on("PRAISONAI_NO_NETWORK")),
        ];
        if !has_sandbox() {
            console::note(
                "Warning: this system has no sandbox, so the cases' commands can write anywhere that you can.",
            );
        }
        ensure!(
            self.workspace.as_ref().is_none_or(|folder| folder.is_dir()),
            "--workspace is not a folder"
        );
        if let Some(folder) = &self.workspace {
            builder = builder.rules(denials_of(folder, environment)?);
        }
        let temporary =
            || std::env::temp_dir().join(format!("praisonai-artifacts-{}", std::process::id()));
        Ok(Runner {
            builder,
            mock: self.mock,
            judge_model: self.judge_model.clone(),
            no_judge: self.no_judge,
            conditions: conditions
                .into_iter()
                .filter_map(|(name, holds)| holds.then_some(name))
                .collect(),
            live_network: environment.is_on("PRAISON_LIVE_NETWORK"),
            seed_folder: self.workspace.clone(),
            artifacts: self.artifacts_dir.clone().or(self.keep_artifacts.then(temporary)),
        })
    }

    fn conclude(
        &self,
        name: &str,
        reports: &[Report],
        runner: &Runner,
    ) -> anyhow::Result<ExitCode> {
        let summary = cases::Summary::new(reports);
        let mut text = format!(
            "\nPassed: {}  Failed: {}  Errors: {}  Skipped: {}",
            summary.passed, summary.failed, summary.errors, summary.skipped
        );
        if summary.skipped == summary.total {
            text += "\nEvery case was skipped, so nothing was tested.";
        } else if self.mock {
            text += "\nThe replies were the mock's, and no judge was asked.";
        }
        if let Some(folder) = &runner.artifacts {
            fs::create_dir_all(folder)
                .and_then(|()| {
                    fs::write(
                        folder.join("summary.json"),
                        format!("{:#}\n", serde_json::json!(summary)),
                    )
                })
                .with_context(|| folder.display().to_string())?;
            text += &format!("\nArtifacts: {}", folder.display());
        }
        if let Some(path) = &self.junit {
            let tests = reports.iter().map(|report| junit::Test {
                name: format!("{} {}", report.test_id, report.test_name),
                status: report.status,
                message: report.error.clone().or(report.skip_reason.clone()).unwrap_or_default(),
                duration: Duration::from_secs_f64(report.duration),
            });
            junit::write(path, name, &tests.collect::<Vec<_>>())
                .with_context(|| path.display().to_string())?;
        }
        console::say(&text).ok();
        Ok(ExitCode::from(u8::from(summary.failed != 0 || summary.errors != 0)))
    }
}

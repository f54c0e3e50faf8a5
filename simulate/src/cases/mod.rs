//! `praisonai test interactive`: test cases from a CSV file, each a conversation in a workspace of its own.

mod artifacts;
mod fixtures;
mod judge;
mod sheet;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use praisonai_log::{Memory, Store};
use praisonai_providers::Provider;
use praisonai_runtime::{Effects, Persona, Settings};
use praisonai_state::{ApprovalMode, Command};
use praisonai_workspace::shell::SystemShell;
use praisonai_workspace::{Toolbox, Workspace};
use serde::Serialize;
use serde_json::{Value, json};

use self::artifacts::{Exchange, copy_tree};
pub use self::sheet::{Case, Malformed, parse};
use crate::junit::Status;
use crate::stage::Stage;
use crate::{MockConfig, MockProvider};

/// The name, subject and text of each built-in suite.
pub const SUITES: &[(&str, &str, &str)] = &[
    ("smoke", "A reply, a new file and a listing", include_str!("../../suites/smoke.csv")),
    ("tools", "Reading, writing, searching and commands", include_str!("../../suites/tools.csv")),
    ("refactor", "Edits to existing code", include_str!("../../suites/refactor.csv")),
    (
        "multi_agent",
        "Several agents in one conversation",
        include_str!("../../suites/multi_agent.csv"),
    ),
    (
        "github-advanced",
        "Issues and pull requests, in new private repositories",
        include_str!("../../suites/github-advanced.csv"),
    ),
];
pub const TEMPLATE: &str = include_str!("../../suites/template.csv");
const JUDGE_PATIENCE: Duration = Duration::from_secs(120);

pub fn load(path: &Path) -> Result<Vec<Result<Case, Malformed>>, String> {
    let source = crate::script::Source::read(path)
        .map_err(|error| error.0.replace("Script not found", "CSV file not found"))?;
    parse(&path.display().to_string(), &source.text)
}

pub struct Runner {
    /// `None` for the mock.
    pub provider: Option<Arc<dyn Provider>>,
    pub settings: Settings,
    pub shell: SystemShell,
    /// In place of each case's own.
    pub judge_model: Option<String>,
    pub no_judge: bool,
    /// The conditions of `skip_if` that hold.
    pub conditions: Vec<&'static str>,
    /// Whether cases may make repositories on GitHub.
    pub live_network: bool,
    /// A folder that each workspace starts as a copy of.
    pub seed_folder: Option<PathBuf>,
    pub artifacts: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct Report {
    pub test_id: String,
    pub test_name: String,
    pub status: Status,
    pub duration: f64,
    pub tool_calls: Vec<String>,
    pub response: String,
    pub judge_score: Option<f64>,
    pub judge_passed: Option<bool>,
    pub judge_reasoning: Option<String>,
    pub artifacts_path: Option<PathBuf>,
    /// Why it failed, or could not be run.
    pub error: Option<String>,
    pub skip_reason: Option<String>,
    /// For each kind of check, whether it held, or `null` if it was not made.
    pub assertions: BTreeMap<&'static str, Option<bool>>,
    #[serde(skip)]
    pub transcript: String,
}

impl Report {
    pub fn new(id: &str, name: &str, status: Status) -> Self {
        Self {
            test_id: id.to_owned(),
            test_name: name.to_owned(),
            status,
            duration: 0.0,
            tool_calls: Vec::new(),
            response: String::new(),
            judge_score: None,
            judge_passed: None,
            judge_reasoning: None,
            artifacts_path: None,
            error: None,
            skip_reason: None,
            assertions: ["tools", "files", "response", "judge"].map(|kind| (kind, None)).into(),
            transcript: String::new(),
        }
    }

    fn assert(&mut self, kind: &'static str, faults: impl IntoIterator<Item = String>) {
        let faults: Vec<_> = faults.into_iter().collect();
        self.assertions.insert(kind, Some(faults.is_empty()));
        if !faults.is_empty() {
            self.status = Status::Failed;
            self.error =
                Some(self.error.take().into_iter().chain(faults).collect::<Vec<_>>().join("\n"));
        }
    }
}

impl Runner {
    pub fn run(&self, case: &Case) -> Report {
        let unmet = case
            .skip_if
            .iter()
            .find(|condition| self.conditions.contains(&condition.as_str()))
            .cloned();
        let offline = (case.fixture == "github" && !self.live_network)
            .then(|| "it needs PRAISON_LIVE_NETWORK=1".to_owned());
        if let Some(reason) = offline.or(unmet) {
            return Report {
                skip_reason: Some(reason),
                ..Report::new(&case.id, &case.name, Status::Skipped)
            };
        }
        let (began, mut left) = (Instant::now(), case.retries);
        loop {
            let mut report = Report::new(&case.id, &case.name, Status::Passed);
            if let Err(error) =
                crate::runner::block_on(false, self.attempt(case, &mut report)).flatten()
            {
                (report.status, report.error) = (Status::Error, Some(error));
            }
            if report.status == Status::Passed || left == 0 {
                return Report { duration: began.elapsed().as_secs_f64(), ..report };
            }
            left -= 1;
        }
    }

    async fn attempt(&self, case: &Case, report: &mut Report) -> Result<(), String> {
        let (began, failed) = (Instant::now(), |error: std::io::Error| {
            format!("The workspace cannot be made or kept: {error}")
        });
        let folder =
            tempfile::Builder::new().prefix("praisonai-test-").tempdir().map_err(failed)?;
        let root = folder.path().canonicalize().map_err(failed)?;
        fixtures::furnish(&case.fixture, &root, &self.shell).await?;
        self.seed_folder.as_ref().map(|seed| copy_tree(seed, &root)).transpose().map_err(failed)?;
        let exchange = self.converse(case, &root).await?;
        (report.tool_calls, report.response, report.transcript) =
            (exchange.tools(), exchange.responses.join("\n"), exchange.transcript.clone());
        let mut files = vec![
            ("transcript.txt", exchange.transcript.clone()),
            ("tool_trace.jsonl", exchange.trace.iter().map(|call| format!("{call}\n")).collect()),
        ];
        let checked = match &exchange.error {
            Some(error) => Err(error.clone()),
            None => self.check(case, &root, &exchange, report, &mut files).await,
        };
        if let Some(artifacts) = &self.artifacts {
            let error = checked.as_ref().err().or(report.error.as_ref());
            let result = json!({
                "success": error.is_none(), "responses": exchange.responses, "tool_trace": exchange.trace, "duration": began.elapsed().as_secs_f64(),
                "error": error, "transcript": exchange.transcript, "assertions": report.assertions,
            });
            files.push(("result.json", format!("{result:#}\n")));
            let name = case.id.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "_");
            let unused = (1..)
                .map(|number| {
                    artifacts.join(if number == 1 {
                        name.clone()
                    } else {
                        format!("{name}.{number}")
                    })
                })
                .find(|folder| !folder.exists());
            let kept = report.artifacts_path.insert(unused.unwrap_or_default());
            copy_tree(&root, &kept.join("workspace")).map_err(failed)?;
            files
                .iter()
                .try_for_each(|(name, text)| fs::write(kept.join(name), text))
                .map_err(failed)?;
        }
        checked
    }

    async fn converse(&self, case: &Case, root: &Path) -> Result<Exchange, String> {
        let mut workspace = Workspace::open(root, Arc::new(self.shell.clone()))
            .map_err(|error| error.to_string())?;
        workspace.system = Some(self.shell.clone());
        let mock = MockConfig {
            replies: case.mock_replies.clone(),
            default_delay: Default::default(),
            ..MockConfig::default()
        };
        let provider = self
            .provider
            .clone()
            .map_or_else(|| MockProvider::new(mock).map(|mock| Arc::new(mock) as _), Ok)?;
        let store = Store::in_memory(Memory::default());
        let effects = Effects::new(provider, Arc::new(workspace), store);
        let personas = case.agents.iter().map(|agent| {
            let role = agent.role.as_ref().map(|role| format!(", the {role}")).unwrap_or_default();
            (
                agent.name.clone(),
                Persona {
                    instructions: format!(
                        "You are now {}{role}. {}",
                        agent.name, agent.instructions
                    ),
                    model: agent.llm.clone(),
                },
            )
        });
        let settings = Settings {
            approval: ApprovalMode::Auto,
            can_ask: false,
            read_only: false,
            personas: personas.collect(),
            ..self.settings.clone()
        };
        let mut stage = Stage::open(settings, effects)?;
        let turns = async {
            for (index, prompt) in case.prompts.iter().enumerate() {
                let lowered = prompt.to_lowercase();
                let by_word = case.agents.iter().find(|agent| {
                    case.keywords.get(&agent.name).is_some_and(|words| {
                        words.iter().any(|word| lowered.contains(&word.to_lowercase()))
                    })
                });
                let agent = by_word
                    .or_else(|| case.agents.iter().cycle().nth(index))
                    .map(|agent| agent.name.clone());
                stage
                    .finish(Command::Submit { content: prompt.clone(), agent }, index as u64 + 1)
                    .await;
            }
        };
        let late = tokio::time::timeout(case.timeout, turns)
            .await
            .err()
            .map(|_| format!("Timed out after {} s", case.timeout.as_secs_f64()));
        stage.close().await;
        let exchange = Exchange::of(&stage.events);
        Ok(Exchange { error: late.or(exchange.error), ..exchange })
    }

    async fn check(
        &self,
        case: &Case,
        root: &Path,
        exchange: &Exchange,
        report: &mut Report,
        files: &mut Vec<(&str, String)>,
    ) -> Result<(), String> {
        // Two names for one tool count alike.
        let toolbox = Toolbox::builtin();
        let kind = |name: &String| {
            toolbox.get(name).map_or(name.clone(), |tool| tool.rule_name().to_owned())
        };
        let called: Vec<_> = report.tool_calls.iter().map(kind).collect();
        let missing = case
            .expected_tools
            .iter()
            .filter(|tool| !called.contains(&kind(tool)))
            .map(|tool| format!("{tool} was not called"));
        let forbidden = case
            .forbidden_tools
            .iter()
            .filter(|tool| called.contains(&kind(tool)))
            .map(|tool| format!("{tool} was called, and is forbidden"));
        report.assert("tools", missing.chain(forbidden));
        report.assert(
            "files",
            case.expected_files.iter().filter_map(|(path, pattern)| {
                match fs::read(root.join(path)) {
                    Ok(bytes) => (!pattern.is_match(&String::from_utf8_lossy(&bytes)))
                        .then(|| format!("{path} does not match /{pattern}/")),
                    Err(_) => (!(root.join(path).is_dir() && pattern.as_str().is_empty()))
                        .then(|| format!("{path} does not exist")),
                }
            }),
        );
        let unmatched =
            case.expected_response.iter().filter(|pattern| !pattern.is_match(&report.response));
        report.assert(
            "response",
            unmatched
                .map(|pattern| format!("The response does not match /{pattern}/"))
                .collect::<Vec<_>>(),
        );
        if case.fixture == "github" {
            files.push(("RUNBOOK.md", exchange.runbook(&case.name)));
            self.check_github(case, root, report, files).await?;
        }
        if let (Some(rubric), Some(provider), false) = (&case.rubric, &self.provider, self.no_judge)
        {
            let model = self
                .judge_model
                .as_ref()
                .or(case.judge_model.as_ref())
                .unwrap_or(&self.settings.model);
            let verdict = tokio::time::timeout(
                JUDGE_PATIENCE,
                judge::judge(
                    provider.as_ref(),
                    model,
                    rubric,
                    case.threshold,
                    &exchange.transcript,
                ),
            )
            .await;
            let verdict = verdict
                .unwrap_or_else(|_| Err("it did not answer in time".to_owned()))
                .map_err(|why| format!("The judge failed: {why}"))?;
            files.push(("judge_result.json", format!("{:#}\n", json!(verdict))));
            report.assert(
                "judge",
                (!verdict.passed).then(|| {
                    format!(
                        "The judge gave {}, below {}: {}",
                        verdict.score, verdict.threshold, verdict.reasoning
                    )
                }),
            );
            (report.judge_score, report.judge_passed, report.judge_reasoning) =
                (Some(verdict.score), Some(verdict.passed), Some(verdict.reasoning));
        }
        Ok(())
    }

    async fn check_github(
        &self,
        case: &Case,
        root: &Path,
        report: &mut Report,
        files: &mut Vec<(&str, String)>,
    ) -> Result<(), String> {
        files.push((
            "gh_repo_view.json",
            fixtures::run(&self.shell, root, "gh repo view --json name,url").await?,
        ));
        let wanted = [
            ("issue", "gh_issue_list.json", case.expected_github.issues),
            ("pr", "gh_pr_list.json", case.expected_github.pull_requests),
        ];
        let (mut verifications, mut faults) = (Vec::new(), Vec::new());
        for (kind, file, least) in wanted {
            let listed = fixtures::run(
                &self.shell,
                root,
                &format!("gh {kind} list --state all --json number,title,state"),
            )
            .await?;
            let found = serde_json::from_str::<Vec<Value>>(&listed)
                .map_err(|error| format!("`gh {kind} list` gave no list: {error}"))?
                .len();
            verifications.push(
                json!({"check": kind, "expected": least, "found": found, "passed": found >= least}),
            );
            faults.extend(
                (found < least)
                    .then(|| format!("`gh {kind} list` has {found}, and should have {least}")),
            );
            files.push((file, listed));
        }
        files.push(("verifications.json", format!("{:#}\n", json!(verifications))));
        report.assert("github", faults);
        Ok(())
    }
}

/// The content of `summary.json`.
pub fn summary(reports: &[Report]) -> Value {
    let count = |status| reports.iter().filter(|report| report.status == status).count();
    let scores: Vec<_> = reports.iter().filter_map(|report| report.judge_score).collect();
    let ran = reports.len() - count(Status::Skipped);
    json!({
        "total": reports.len(), "passed": count(Status::Passed), "failed": count(Status::Failed), "skipped": count(Status::Skipped), "errors": count(Status::Error),
        "duration": reports.iter().map(|report| report.duration).sum::<f64>(),
        "judge_avg": (!scores.is_empty()).then(|| scores.iter().sum::<f64>() / scores.len() as f64),
        "pass_rate": (ran > 0).then(|| count(Status::Passed) as f64 / ran as f64),
        "results": reports,
    })
}

//! Holds a finished conversation against what its case expects.

use std::fs;
use std::path::Path;
use std::time::Duration;

use praisonai_tools::Toolbox;
use regex::Regex;
use serde_json::{Value, json};

use super::artifacts::Artifacts;
use super::exchange::Exchange;
use super::judge::judge;
use super::{Case, Report, Runner, fixtures};

const JUDGE_PATIENCE: Duration = Duration::from_secs(120);

pub(super) struct Checks<'a> {
    pub(super) runner: &'a Runner,
    pub(super) case: &'a Case,
    pub(super) root: &'a Path,
    pub(super) report: &'a mut Report,
    pub(super) artifacts: &'a mut Artifacts,
}

impl Checks<'_> {
    /// A check that does not hold goes in the report. One that cannot be made is an error.
    pub(super) async fn all(&mut self, exchange: &Exchange) -> Result<(), String> {
        self.tools();
        self.files();
        self.response();
        if self.case.fixture == "github" {
            self.artifacts.add("RUNBOOK.md", exchange.runbook(&self.case.name));
            self.github().await?;
        }
        self.rubric(&exchange.transcript).await
    }

    fn tools(&mut self) {
        // Two names for one tool count alike.
        let toolbox = Toolbox::builtin();
        let kind = |name: &String| {
            toolbox.get(name).map_or(name.clone(), |tool| tool.rule_name().to_owned())
        };
        let called: Vec<_> = self.report.tool_calls.iter().map(kind).collect();
        let was_called = |tool: &&String| called.contains(&kind(tool));
        let missing = self.case.expected_tools.iter().filter(|tool| !was_called(tool));
        let forbidden = self.case.forbidden_tools.iter().filter(was_called);
        let faults = missing
            .map(|tool| format!("{tool} was not called"))
            .chain(forbidden.map(|tool| format!("{tool} was called, and is forbidden")));
        self.report.assert("tools", faults);
    }

    fn files(&mut self) {
        let fault = |(path, pattern): &(String, Regex)| match fs::read(self.root.join(path)) {
            Ok(bytes) if pattern.is_match(&String::from_utf8_lossy(&bytes)) => None,
            Ok(_) => Some(format!("{path} does not match /{pattern}/")),
            Err(_) if self.root.join(path).is_dir() && pattern.as_str().is_empty() => None,
            Err(_) => Some(format!("{path} does not exist")),
        };
        self.report.assert("files", self.case.expected_files.iter().filter_map(fault));
    }

    fn response(&mut self) {
        let pattern = self.case.expected_response.as_ref();
        let unmatched = pattern.filter(|pattern| !pattern.is_match(&self.report.response));
        let fault = unmatched.map(|pattern| format!("The response does not match /{pattern}/"));
        self.report.assert("response", fault);
    }

    async fn github(&mut self) -> Result<(), String> {
        let (shell, expected) = (&self.runner.shell, &self.case.expected_github);
        let repository = fixtures::run(shell, self.root, "gh repo view --json name,url").await?;
        self.artifacts.add("gh_repo_view.json", repository);
        let wanted = [
            ("issue", "gh_issue_list.json", expected.issues),
            ("pr", "gh_pr_list.json", expected.pull_requests),
        ];
        let (mut verifications, mut faults) = (Vec::new(), Vec::new());
        for (kind, file, least) in wanted {
            let command = format!("gh {kind} list --state all --json number,title,state");
            let listed = fixtures::run(shell, self.root, &command).await?;
            let found = serde_json::from_str::<Vec<Value>>(&listed)
                .map_err(|error| format!("`gh {kind} list` gave no list: {error}"))?
                .len();
            verifications.push(
                json!({"check": kind, "expected": least, "found": found, "passed": found >= least}),
            );
            if found < least {
                faults.push(format!("`gh {kind} list` has {found}, and should have {least}"));
            }
            self.artifacts.add(file, listed);
        }
        self.artifacts.add_json("verifications.json", &verifications);
        self.report.assert("github", faults);
        Ok(())
    }

    async fn rubric(&mut self, transcript: &str) -> Result<(), String> {
        let (runner, case) = (self.runner, self.case);
        let (Some(rubric), Some(provider), false) =
            (&case.rubric, &runner.provider, runner.no_judge)
        else {
            return Ok(());
        };
        let chosen = runner.judge_model.as_ref().or(case.judge_model.as_ref());
        let model = chosen.unwrap_or(&runner.settings.model);
        let judging = judge(provider.as_ref(), model, rubric, case.threshold, transcript);
        let verdict = tokio::time::timeout(JUDGE_PATIENCE, judging)
            .await
            .unwrap_or_else(|_| Err("it did not answer in time".to_owned()))
            .map_err(|why| format!("The judge failed: {why}"))?;
        self.artifacts.add_json("judge_result.json", &verdict);
        let (score, reasoning) = (verdict.score, verdict.reasoning);
        let fault = format!("The judge gave {score}, below {}: {reasoning}", case.threshold);
        self.report.assert("judge", (!verdict.passed).then_some(fault));
        self.report.judge_score = Some(score);
        self.report.judge_passed = Some(verdict.passed);
        self.report.judge_reasoning = Some(reasoning);
        Ok(())
    }
}

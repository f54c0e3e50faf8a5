//! Compares a finished conversation with what its case expects.

use std::fs;
use std::path::Path;

use praisonai_tools::{Relation, Toolbox};
use praisonai_workspace::shell::SystemShell;
use regex::Regex;
use serde_json::{Value, json};

use super::artifacts::Artifacts;
use super::case::Case;
use super::conversation::Conversation;
use super::error::CaseError;
use super::fixtures::{Fixture, run_command};
use super::judge::Judge;
use super::report::Report;

pub(super) struct Checks<'a> {
    pub(super) case: &'a Case,
    pub(super) conversation: &'a Conversation,
    pub(super) root: &'a Path,
    pub(super) tools: &'a Toolbox,
    pub(super) shell: &'a SystemShell,
    /// This is `None` if the case has no rubric, or no judge is to be asked.
    pub(super) judge: Option<Judge<'a>>,
    pub(super) report: &'a mut Report,
    pub(super) artifacts: &'a mut Artifacts,
}

impl Checks<'_> {
    /// A check that does not hold goes into the report. One that cannot be made is an error.
    pub(super) async fn run(&mut self) -> Result<(), CaseError> {
        self.check_tools();
        self.check_files();
        self.check_response();
        if self.case.fixture == Fixture::Github {
            self.artifacts.add("RUNBOOK.md", self.conversation.runbook(&self.case.name));
            self.check_github().await?;
        }
        self.check_rubric().await
    }

    fn check_tools(&mut self) {
        let calls = &self.report.tool_calls;
        let was_called =
            |tool: &str| calls.iter().any(|called| counts_as(self.tools, called, tool));
        let mut failures = Vec::new();
        for tool in &self.case.expected_tools {
            if !was_called(tool) {
                failures.push(format!("{tool} was not called"));
            }
        }
        for tool in &self.case.forbidden_tools {
            if was_called(tool) {
                failures.push(format!("{tool} was called, and is forbidden"));
            }
        }
        self.report.add_check("tools", failures);
    }

    fn check_files(&mut self) {
        let files = self.case.expected_files.iter();
        let failures = files.filter_map(|(path, pattern)| self.file_failure(path, pattern));
        self.report.add_check("files", failures.collect());
    }

    /// An empty pattern asks only that the path exist, so a folder will do.
    fn file_failure(&self, path: &str, pattern: &Regex) -> Option<String> {
        let file = self.root.join(path);
        if pattern.as_str().is_empty() && file.is_dir() {
            return None;
        }
        match fs::read(file) {
            Ok(bytes) if pattern.is_match(&String::from_utf8_lossy(&bytes)) => None,
            Ok(_) => Some(format!("{path} does not match /{pattern}/")),
            Err(_) => Some(format!("{path} does not exist")),
        }
    }

    fn check_response(&mut self) {
        let mut failures = Vec::new();
        if let Some(pattern) = &self.case.expected_response
            && !pattern.is_match(&self.report.response)
        {
            failures.push(format!("The response does not match /{pattern}/"));
        }
        self.report.add_check("response", failures);
    }

    async fn check_github(&mut self) -> Result<(), CaseError> {
        let repository = run_command(self.shell, self.root, "gh repo view --json name,url").await?;
        self.artifacts.add("gh_repo_view.json", repository);
        let expected = &self.case.expected_github;
        let lists = [
            ("issue", "gh_issue_list.json", expected.issues),
            ("pr", "gh_pr_list.json", expected.pull_requests),
        ];
        let mut verifications = Vec::new();
        let mut failures = Vec::new();
        for (subject, artifact, least) in lists {
            let command = format!("gh {subject} list --state all --json number,title,state");
            let listed = run_command(self.shell, self.root, &command).await?;
            let items: Vec<Value> = serde_json::from_str(&listed)
                .map_err(|source| CaseError::GitHubList { subject, source })?;
            let found = items.len();
            let passed = found >= least;
            verifications.push(
                json!({"check": subject, "expected": least, "found": found, "passed": passed}),
            );
            if !passed {
                failures.push(format!("`gh {subject} list` has {found}, and should have {least}"));
            }
            self.artifacts.add(artifact, listed);
        }
        self.artifacts.add_json("verifications.json", &verifications);
        self.report.add_check("github", failures);
        Ok(())
    }

    async fn check_rubric(&mut self) -> Result<(), CaseError> {
        let Some(judge) = &self.judge else { return Ok(()) };
        let verdict = judge.score(&self.conversation.transcript).await?;
        self.artifacts.add_json("judge_result.json", &verdict);
        let mut failures = Vec::new();
        if !verdict.passed {
            failures.push(format!(
                "The judge gave {}, below {}: {}",
                verdict.score, judge.threshold, verdict.reasoning
            ));
        }
        self.report.add_check("judge", failures);
        self.report.judge_score = Some(verdict.score);
        self.report.judge_passed = Some(verdict.passed);
        self.report.judge_reasoning = Some(verdict.reasoning);
        Ok(())
    }
}

/// Whether a call of the tool `called` counts as one of the tool `named`. Two names for one tool
/// count alike. A tool that acts for another counts as that one too, but not the reverse.
fn counts_as(tools: &Toolbox, called: &str, named: &str) -> bool {
    let (Ok(called_tool), Ok(named_tool)) = (tools.get(called), tools.get(named)) else {
        return called == named;
    };
    match named_tool.traits().relation {
        Some(Relation::ActsFor(_)) => called == named,
        Some(Relation::TwinOf(_)) | Some(Relation::StandsInFor(_)) | None => {
            called_tool.rule_name() == named_tool.rule_name()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn twins_count_alike_and_a_background_command_counts_as_a_command() {
        let cases = [
            ("write_file", "acp_create_file", true),
            ("acp_create_file", "write_file", true),
            ("run_in_background", "acp_execute_command", true),
            ("execute_command", "run_in_background", false),
            ("grep", "read_file", false),
            ("made_up", "grep", false),
        ];
        for (called, named, counts) in cases {
            assert_eq!(
                counts_as(&Toolbox::builtin(), called, named),
                counts,
                "{called} as {named}"
            );
        }
    }
}

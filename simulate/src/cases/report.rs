//! How each case went, and the sum of them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use crate::junit::Status;

/// How one case went. Its JSON is an item of `results` in `summary.json`.
#[derive(Serialize)]
pub struct Report {
    /// The case's id.
    pub test_id: String,
    /// The case's name.
    pub test_name: String,
    /// The model that it was run with.
    pub model: String,
    /// What all its attempts cost in US dollars, if that is known.
    pub cost: Option<f64>,
    /// How its last attempt went.
    pub status: Status,
    /// The seconds that all its attempts took.
    pub duration: f64,
    /// The name of the tool of each call, in order.
    pub tool_calls: Vec<String>,
    /// The answers to all its prompts, as one text.
    pub response: String,
    /// The judge's score from 1 to 10, if a judge was asked.
    pub judge_score: Option<f64>,
    /// Whether that score reached the threshold.
    pub judge_passed: Option<bool>,
    /// Why the judge gave that score.
    pub judge_reasoning: Option<String>,
    /// The folder in which its artifacts were kept.
    pub artifacts_path: Option<PathBuf>,
    /// Why it failed, or could not be run.
    pub error: Option<String>,
    /// Why it was skipped.
    pub skip_reason: Option<String>,
    /// For each kind of check, whether it held, or `None` if it was not made.
    pub assertions: BTreeMap<&'static str, Option<bool>>,
    /// The prompts, calls and answers, as text.
    #[serde(skip)]
    pub transcript: String,
}

impl Report {
    /// A report in which nothing has been checked yet.
    pub fn new(id: &str, name: &str, status: Status) -> Self {
        Self {
            test_id: id.to_owned(),
            test_name: name.to_owned(),
            model: String::new(),
            cost: None,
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

    /// Notes that a kind of check was made. It held if there are no `failures`.
    pub(super) fn add_check(&mut self, kind: &'static str, failures: Vec<String>) {
        self.assertions.insert(kind, Some(failures.is_empty()));
        for failure in failures {
            self.status = Status::Failed;
            self.error = Some(match &self.error {
                Some(earlier) => format!("{earlier}\n{failure}"),
                None => failure,
            });
        }
    }
}

/// The sum of a run's reports. Its JSON is `summary.json`.
#[derive(Serialize)]
pub struct Summary<'a> {
    /// How many cases there were.
    pub total: usize,
    /// How many of them passed.
    pub passed: usize,
    /// How many failed a check.
    pub failed: usize,
    /// How many were not run.
    pub skipped: usize,
    /// How many could not be run or checked.
    pub errors: usize,
    duration: f64,
    judge_avg: Option<f64>,
    /// The share that passed, of those that were not skipped.
    pass_rate: Option<f64>,
    results: &'a [Report],
}

impl<'a> Summary<'a> {
    /// Adds up the reports.
    pub fn new(reports: &'a [Report]) -> Self {
        let count = |status| reports.iter().filter(|report| report.status == status).count();
        let passed = count(Status::Passed);
        let skipped = count(Status::Skipped);
        let scores: Vec<_> = reports.iter().filter_map(|report| report.judge_score).collect();
        Self {
            total: reports.len(),
            passed,
            failed: count(Status::Failed),
            skipped,
            errors: count(Status::Error),
            duration: reports.iter().map(|report| report.duration).sum(),
            judge_avg: average(scores.iter().sum(), scores.len()),
            pass_rate: average(passed as f64, reports.len() - skipped),
            results: reports,
        }
    }
}

fn average(sum: f64, count: usize) -> Option<f64> {
    if count == 0 { None } else { Some(sum / count as f64) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skipped_cases_do_not_count_towards_the_pass_rate() {
        let cases: [(&[Status], _); 3] = [
            (&[Status::Passed, Status::Error, Status::Skipped], Some(0.5)),
            (&[Status::Failed], Some(0.0)),
            (&[Status::Skipped], None),
        ];
        for (statuses, rate) in cases {
            let reports: Vec<_> =
                statuses.iter().map(|status| Report::new("", "", *status)).collect();
            assert_eq!(Summary::new(&reports).pass_rate, rate);
        }
    }
}

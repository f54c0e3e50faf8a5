//! How each case went, and the sum of them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};

use crate::junit::Status;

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

    pub(super) fn assert(&mut self, kind: &'static str, faults: impl IntoIterator<Item = String>) {
        let faults: Vec<_> = faults.into_iter().collect();
        self.assertions.insert(kind, Some(faults.is_empty()));
        if !faults.is_empty() {
            self.status = Status::Failed;
            self.error =
                Some(self.error.take().into_iter().chain(faults).collect::<Vec<_>>().join("\n"));
        }
    }
}

/// The content of `summary.json`.
pub fn summary(reports: &[Report]) -> Value {
    let count = |status| reports.iter().filter(|report| report.status == status).count();
    let scores: Vec<_> = reports.iter().filter_map(|report| report.judge_score).collect();
    let ran = reports.len() - count(Status::Skipped);
    json!({
        "total": reports.len(),
        "passed": count(Status::Passed),
        "failed": count(Status::Failed),
        "skipped": count(Status::Skipped),
        "errors": count(Status::Error),
        "duration": reports.iter().map(|report| report.duration).sum::<f64>(),
        "judge_avg": (!scores.is_empty()).then(|| scores.iter().sum::<f64>() / scores.len() as f64),
        "pass_rate": (ran > 0).then(|| count(Status::Passed) as f64 / ran as f64),
        "results": reports,
    })
}

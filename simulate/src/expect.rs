//! Checks the state after a step against the step's `expected`.

use std::fs;

use praisonai_state::event::{RunKind, ToolCompleted};
use praisonai_state::words::{excerpt, head, unknown_name};
use praisonai_state::{Event, EventKind, UIStateModel};
use serde_json::{Value, json};

use crate::matcher::{Matcher, Mismatch};
use crate::script::inside_workspace;
use crate::stage::Stage;

/// What `expected` can see, besides the keys of a snapshot.
const VIEWS: &[&str] = &["events", "tools", "reply", "output", "request", "files", "screen"];
const SHOWN_CHARS: usize = 300;
/// How much of a file's hash stands for its content.
pub(crate) const VERSION_CHARS: usize = 12;

#[derive(Debug)]
pub(crate) struct Expectation {
    pub(crate) root: String,
    /// The files that it is about.
    paths: Vec<String>,
    matcher: Matcher,
    pub(crate) line: u64,
}

pub(crate) fn roots() -> Vec<String> {
    let report = json!(UIStateModel::default().report());
    let keys = report.as_object().into_iter().flatten().map(|(key, _)| key.as_str());
    keys.chain(VIEWS.iter().copied()).map(str::to_owned).collect()
}

impl Expectation {
    /// `a.b.0: x` is short for `a: {b: {0: x}}`, and `files.a.txt` names the file `a.txt`.
    pub(crate) fn new(key: &str, value: Value, line: u64) -> Result<Self, String> {
        static ROOTS: std::sync::LazyLock<Vec<String>> = std::sync::LazyLock::new(roots);
        let (root, rest) =
            key.split_once('.').map_or((key, None), |(root, rest)| (root, Some(rest)));
        if !ROOTS.iter().any(|known| known == root) {
            return Err(unknown_name(
                "`expected` key",
                root,
                &ROOTS.iter().map(String::as_str).collect::<Vec<_>>(),
            ));
        }
        let (mut paths, root) = (Vec::new(), root.to_owned());
        let matcher = if root == "files" {
            let files = rest.map_or_else(|| value.clone(), |path| json!({path: value}));
            let files = files
                .as_object()
                .filter(|files| !files.is_empty())
                .ok_or("`files` needs paths, each with its content")?;
            paths = files
                .keys()
                .map(|path| inside_workspace(path).map(|_| path.clone()))
                .collect::<Result<_, _>>()?;
            Matcher::fields(files)?
        } else {
            let leaf = Matcher::read(&value, root == "events" && rest.is_none())?;
            rest.into_iter()
                .flat_map(|rest| rest.rsplit('.'))
                .fold(leaf, |inner, key| Matcher::Fields(vec![(key.to_owned(), inner)]))
        };
        Ok(Self { root, paths, matcher, line })
    }

    /// `events` are those that `events`, `tools` and `output` are made of.
    pub(crate) fn check(&self, stage: &Stage, events: &[Event]) -> Result<(), String> {
        let kinds = || events.iter().map(|event| &event.kind);
        let observed = match self.root.as_str() {
            "events" => json!(events),
            "tools" => kinds()
                .filter_map(|kind| match kind {
                    EventKind::ToolCallCompleted(call) => Some(tool_view(call)),
                    _ => None,
                })
                .collect(),
            "reply" => json!(
                stage
                    .ui
                    .runs()
                    .find(|run| run.kind == RunKind::Turn && run.started_at.is_some())
                    .map(|run| run.output())
            ),
            "output" => kinds().filter_map(printed).collect::<Vec<_>>().join("\n").into(),
            "request" => stage.last_request().map(|request| request.body(None)).unwrap_or_default(),
            "screen" => {
                json!(stage.screen.as_ref().map(|screen| screen.text(stage.effects.clock.now())))
            }
            "files" => {
                let content = |path: &String| {
                    fs::read(stage.root().join(path))
                        .ok()
                        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
                };
                self.paths.iter().map(|path| (path.clone(), json!(content(path)))).collect()
            }
            key => json!(stage.ui.report())[key].take(),
        };
        self.matcher.check(&observed).map_err(|miss| self.explain(&miss))
    }

    fn explain(&self, miss: &Mismatch) -> String {
        let Mismatch { path, wanted, got, text, .. } = miss;
        let place = format!("{}{path}", self.root);
        let shown = match (text, got) {
            (Some(wanted), Value::String(got))
                if wanted.contains('\n') || got.contains('\n') || got.len() > SHOWN_CHARS =>
            {
                let diff = similar::TextDiff::from_lines(wanted.as_str(), got.as_str());
                return format!(
                    "{place} differs\n{}",
                    head(
                        &diff.unified_diff().header("expected", "got").to_string(),
                        20 * SHOWN_CHARS
                    )
                );
            }
            // Quotes are shown only where they are the difference.
            (Some(_), Value::String(got)) => got.clone(),
            (_, Value::Array(events)) if place == "events" => {
                let mut names: Vec<_> =
                    events.iter().filter_map(|event| event["event_type"].as_str()).collect();
                names.dedup();
                names.join(", ")
            }
            _ => excerpt(&got.to_string(), SHOWN_CHARS),
        };
        format!("Expected {place}{wanted}, got {shown}")
    }
}

fn tool_view(call: &ToolCompleted) -> Value {
    let result = &call.result;
    let version =
        result.seen.as_ref().and_then(|seen| Some(head(seen.hash.as_ref()?, VERSION_CHARS)));
    json!({
        "tool": call.tool,
        "target": call.target,
        "outcome": result.outcome,
        "content": result.content,
        "version": version,
    })
}

fn printed(kind: &EventKind) -> Option<&str> {
    match kind {
        EventKind::NoticeShown(notice) => Some(&notice.text),
        EventKind::ErrorOccurred { message } => Some(message),
        EventKind::RunFailed(failed) => Some(&failed.error),
        _ => None,
    }
}

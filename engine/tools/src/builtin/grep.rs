//! `grep`: searches the files that ignore files do not exclude.

use globset::GlobMatcher;
use grep_matcher::LineTerminator;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::sinks::Lossy;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder};
use praisonai_state::event::{Preview, ToolResult};
use praisonai_state::words::{counted, head};
use praisonai_workspace::{Access, Effect, ResolvedPath, Running, ToolError, files};
use schemars::JsonSchema;
use serde::Deserialize;

use super::list_files::glob;
use crate::{DeclaredTool, Plan, Planning};

const MAX_MATCHES: usize = 200;
const LINE_CHARS: usize = 300;
/// How much of the pattern the summary quotes.
const PATTERN_CHARS: usize = 60;
/// A file with a longer line is not source code.
const LONGEST_LINE: usize = 8 << 20;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    pattern: String,
    /// File or folder
    #[serde(default)]
    path: String,
    /// Only these files, such as *.py
    #[serde(default)]
    glob: String,
}

pub(super) fn tool() -> DeclaredTool {
    let description = "Search files for a regular expression. Gives path:line:text. Start with (?i) to ignore case.";
    DeclaredTool::new("grep", description, Effect::Read, plan).in_groups(&["search"])
}

fn plan(arguments: Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    let within = planning.workspace.locate(&arguments.path)?;
    let glob = glob(&arguments.glob)?;
    let matcher = RegexMatcherBuilder::new()
        .multi_line(true)
        .crlf(true)
        .build(&arguments.pattern)
        .map_err(|error| format!("the pattern is not a valid regular expression: {error}"))?;
    let access = Access::Read(within.clone());
    let search =
        Search { planning: planning.clone(), within, glob, matcher, pattern: arguments.pattern };
    Ok(Plan::blocking(access, Preview::None, move |running| search.run(&running)))
}

struct Search {
    planning: Planning,
    within: ResolvedPath,
    glob: Option<GlobMatcher>,
    matcher: RegexMatcher,
    pattern: String,
}

#[derive(Default)]
struct Findings {
    /// One more than [`MAX_MATCHES`] is kept, to show that there are more.
    lines: Vec<String>,
    hidden_files: usize,
    hidden_by: Vec<String>,
    unreadable_files: usize,
}

impl Search {
    fn run(&self, running: &Running) -> Result<ToolResult, ToolError> {
        self.within
            .real
            .metadata()
            .map_err(|error| files::FileError::from_io(&self.within, error))?;
        let mut searcher = SearcherBuilder::new()
            .line_terminator(LineTerminator::crlf())
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(LONGEST_LINE))
            .build();
        let mut findings = Findings::default();
        for file in self.planning.workspace.files_under(&self.within) {
            if running.cancel.is_cancelled() {
                return Ok(ToolResult::interrupted());
            }
            if findings.lines.len() > MAX_MATCHES {
                break;
            }
            self.search_file(&file, &mut searcher, &mut findings);
        }
        Ok(findings.into_result(&self.pattern))
    }

    fn search_file(&self, file: &ResolvedPath, searcher: &mut Searcher, findings: &mut Findings) {
        // A file that the call named has been permitted already.
        if file.real != self.within.real {
            let relative = file.real.strip_prefix(&self.within.real).unwrap_or(&file.real);
            if self.glob.as_ref().is_some_and(|glob| !glob.is_match(relative)) {
                return;
            }
            if self.planning.policy.hides(file) {
                tracing::debug!(
                    file = file.shown,
                    "not searched: it is sensitive, or a rule hides it"
                );
                findings.hidden_files += 1;
                if let Some(rule) = self.planning.policy.rule_denying_read(file)
                    && !findings.hidden_by.contains(&rule.pattern)
                {
                    findings.hidden_by.push(rule.pattern.clone());
                }
                return;
            }
        }
        let sink = Lossy(|number, line| {
            let line = line.trim_end();
            let kept = head(line, LINE_CHARS);
            let cut = if kept.len() < line.len() { " [cut]" } else { "" };
            findings.lines.push(format!("{}:{number}:{kept}{cut}", file.shown));
            Ok(findings.lines.len() <= MAX_MATCHES)
        });
        if let Err(error) = searcher.search_path(&self.matcher, &file.real, sink) {
            tracing::debug!(file = file.shown, "not searched: {error}");
            findings.unreadable_files += 1;
        }
    }
}

impl Findings {
    fn into_result(self, pattern: &str) -> ToolResult {
        let Self { mut lines, hidden_files, hidden_by, unreadable_files } = self;
        let matches = counted(lines.len().min(MAX_MATCHES), "match");
        if lines.len() > MAX_MATCHES {
            lines.truncate(MAX_MATCHES);
            lines.push(format!(
                "[Only the first {MAX_MATCHES} matches are shown. Narrow the search.]"
            ));
        } else if lines.is_empty() {
            lines.push("No matches.".to_owned());
        }
        if hidden_files > 0 {
            let files = counted(hidden_files, "file");
            lines.push(format!(
                "[Not searched: {files} that may hold secrets, or a rule hides them.]"
            ));
        }
        if unreadable_files > 0 {
            let files = counted(unreadable_files, "file");
            lines.push(format!("[Not searched: {files} that cannot be read.]"));
        }
        let summary = format!("{matches} of {}", head(pattern, PATTERN_CHARS));
        ToolResult { hidden_by, ..ToolResult::ok(lines.join("\n"), summary) }
    }
}

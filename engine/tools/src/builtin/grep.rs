//! `grep`: searches files for a regular expression.

use std::io;

use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use praisonai_state::event::{Preview, ToolResult};
use praisonai_state::words::{counted, head, tail};
use praisonai_workspace::{Access, Effect, ResolvedPath, Running, ToolError, files};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::finder::{Entry, Finder};
use crate::{DeclaredTool, Plan, Planning};

const MAX_MATCHES: usize = 200;
const MAX_BYTES: usize = 50_000;
const MAX_CONTEXT: usize = 100;
const LINE_CHARS: usize = 300;
/// How much of a long line is shown before its match.
const LEADING_CHARS: usize = 100;
/// How much of the pattern the summary quotes.
const PATTERN_CHARS: usize = 60;
/// A file with a longer line is not source code.
const LONGEST_LINE: usize = 8 << 20;
/// How much of the ignored files is searched to explain an empty result.
const IGNORED_BYTES: u64 = 32 << 20;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    pattern: String,
    #[serde(default)]
    path: String,
    /// Such as *.py
    #[serde(default)]
    glob: String,
    /// Lines around each match
    #[serde(default)]
    context: usize,
    #[serde(default)]
    ignore_case: bool,
    #[serde(default)]
    files_only: bool,
}

pub(super) fn tool() -> DeclaredTool {
    let description = "Search files for a regular expression. Gives path:line:text.";
    DeclaredTool::new("grep", description, Effect::Read, plan).in_groups(&["search"])
}

fn plan(arguments: Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    let finder = Finder::new(&arguments.path, &arguments.glob, planning)?;
    let mut builder = RegexMatcherBuilder::new();
    builder.multi_line(true).crlf(true).case_insensitive(arguments.ignore_case);
    // A pattern such as `main(` is meant as it stands.
    let (matcher, fault) = match builder.build(&arguments.pattern) {
        Ok(matcher) => (matcher, None),
        Err(error) => {
            let fault = format!("the pattern is not a valid regular expression: {error}");
            (
                builder.fixed_strings(true).build(&arguments.pattern).map_err(|_| fault.clone())?,
                Some(fault),
            )
        }
    };
    let access = Access::Read(finder.within.clone());
    let search = Search { finder, matcher, fault, arguments };
    Ok(Plan::blocking(access, Preview::None, move |running| search.run(&running)))
}

struct Search {
    finder: Finder,
    matcher: RegexMatcher,
    /// What is wrong with the pattern, if it is therefore searched for as plain text.
    fault: Option<String>,
    arguments: Arguments,
}

#[derive(Default)]
struct Findings {
    text: String,
    matches: usize,
    /// Whether there are more than are shown.
    is_full: bool,
    hidden_files: usize,
    hidden_by: Vec<String>,
    unreadable_files: usize,
}

impl Search {
    fn run(&self, running: &Running) -> Result<ToolResult, ToolError> {
        let within = &self.finder.within;
        within.real.metadata().map_err(|error| files::FileError::from_io(within, error))?;
        let context =
            if self.arguments.files_only { 0 } else { self.arguments.context.min(MAX_CONTEXT) };
        let mut searcher = SearcherBuilder::new()
            .line_terminator(LineTerminator::crlf())
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(LONGEST_LINE))
            .before_context(context)
            .after_context(context)
            .build();
        let mut findings = Findings::default();
        let goes_on = |_: &Entry| !running.cancel.is_cancelled();
        self.search(
            self.finder.entries(None).flatten().take_while(goes_on),
            &mut searcher,
            &mut findings,
        );
        let mut remark = None;
        if findings.matches == 0 && within.real.is_dir() && !running.cancel.is_cancelled() {
            remark = self.search_ignored(&mut searcher, &mut findings);
        }
        if running.cancel.is_cancelled() {
            return Ok(ToolResult::interrupted());
        }
        match &self.fault {
            Some(fault) if findings.matches == 0 => return Err(fault.clone().into()),
            Some(_) => {
                remark = Some(
                    "[The pattern is no regular expression, so it was taken as plain text.]"
                        .to_owned(),
                );
            }
            None => {}
        }
        Ok(findings.into_result(&self.arguments, remark))
    }

    /// Searches the ignored files that the call names, and gives a remark about the others.
    fn search_ignored(&self, searcher: &mut Searcher, findings: &mut Findings) -> Option<String> {
        let mut ignored = self.finder.ignored(None);
        self.search(std::mem::take(&mut ignored.named).into_iter(), searcher, findings);
        if findings.matches > 0 {
            return None;
        }
        let mut room = IGNORED_BYTES;
        for entry in std::mem::take(&mut ignored.others) {
            let size = entry.path.real.symlink_metadata().map_or(0, |file| file.len());
            let Some(rest) = room.checked_sub(size) else {
                let top =
                    entry.path.shown.split_inclusive('/').next().unwrap_or_default().to_owned();
                if !ignored.unseen.contains(&top) {
                    ignored.unseen.push(top);
                }
                continue;
            };
            room = rest;
            let (name, mut trial) = (entry.path.shown.clone(), Findings::default());
            self.search([entry].into_iter(), searcher, &mut trial);
            if trial.matches > 0 {
                return ignored.remark(Some(&name));
            }
        }
        ignored.remark(None)
    }

    fn search(
        &self,
        entries: impl Iterator<Item = Entry>,
        searcher: &mut Searcher,
        findings: &mut Findings,
    ) {
        for Entry { path: file, .. } in entries.filter(|entry| entry.kind.is_file()) {
            if findings.is_full {
                return;
            }
            if self.passes_over(&file, findings) {
                continue;
            }
            let sink = FileSink { search: self, name: &file.shown, findings, begins_group: true };
            if let Err(error) = searcher.search_path(&self.matcher, &file.real, sink) {
                tracing::debug!(file = file.shown, "not searched: {error}");
                findings.unreadable_files += 1;
            }
        }
    }

    fn passes_over(&self, file: &ResolvedPath, findings: &mut Findings) -> bool {
        let policy = &self.finder.planning.policy;
        // A file that the call named has been permitted already.
        if file.real == self.finder.within.real || !policy.hides(file) {
            return false;
        }
        tracing::debug!(file = file.shown, "not searched: it is sensitive, or a rule hides it");
        findings.hidden_files += 1;
        if let Some(rule) = policy.rule_denying_read(file)
            && !findings.hidden_by.contains(&rule.pattern)
        {
            findings.hidden_by.push(rule.pattern.clone());
        }
        true
    }
}

/// Takes the lines of one file.
struct FileSink<'a> {
    search: &'a Search,
    name: &'a str,
    findings: &'a mut Findings,
    /// Whether the next line does not follow on the last.
    begins_group: bool,
}

impl FileSink<'_> {
    fn add(&mut self, number: Option<u64>, bytes: &[u8], separator: char) {
        let text = &mut self.findings.text;
        if std::mem::take(&mut self.begins_group)
            && self.search.arguments.context > 0
            && !text.is_empty()
        {
            text.push_str("--\n");
        }
        let found = self.search.matcher.find(bytes).ok().flatten();
        let (before, rest) = bytes.split_at(found.map_or(0, |found| found.start()));
        let (before, rest) = (String::from_utf8_lossy(before), String::from_utf8_lossy(rest));
        let whole = [&before, rest.trim_end()].concat();
        // Of a long line, the part with the match is shown.
        let skipped = if head(&whole, LINE_CHARS).len() < whole.len() {
            before.len() - tail(&before, LEADING_CHARS).len()
        } else {
            0
        };
        let kept = head(&whole[skipped..], LINE_CHARS);
        let start = if skipped > 0 { "[cut] " } else { "" };
        let end = if skipped + kept.len() < whole.len() { " [cut]" } else { "" };
        *text += &format!(
            "{}{separator}{}{separator}{start}{kept}{end}\n",
            self.name,
            number.unwrap_or(0)
        );
    }
}

impl Sink for FileSink<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch<'_>) -> io::Result<bool> {
        if self.findings.matches == MAX_MATCHES || self.findings.text.len() > MAX_BYTES {
            self.findings.is_full = true;
            return Ok(false);
        }
        self.findings.matches += 1;
        if self.search.arguments.files_only {
            self.findings.text.extend([self.name, "\n"]);
            return Ok(false);
        }
        self.add(line.line_number(), line.bytes(), ':');
        Ok(true)
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext<'_>) -> io::Result<bool> {
        self.add(line.line_number(), line.bytes(), '-');
        Ok(true)
    }

    fn context_break(&mut self, _: &Searcher) -> io::Result<bool> {
        self.begins_group = true;
        Ok(true)
    }
}

impl Findings {
    fn into_result(self, arguments: &Arguments, remark: Option<String>) -> ToolResult {
        let Self { mut text, matches, is_full, hidden_files, hidden_by, unreadable_files } = self;
        let found = counted(matches, if arguments.files_only { "file" } else { "match" });
        if is_full {
            text += &format!("[Only the first {found} are shown. Narrow the search.]\n");
        } else if matches == 0 {
            text += "No matches.\n";
        }
        if hidden_files > 0 {
            let files = counted(hidden_files, "file");
            text +=
                &format!("[Not searched: {files} that may hold secrets, or a rule hides them.]\n");
        }
        if unreadable_files > 0 {
            text += &format!(
                "[Not searched: {} that cannot be read.]\n",
                counted(unreadable_files, "file")
            );
        }
        text.extend(remark);
        let summary = format!("{found} of {}", head(&arguments.pattern, PATTERN_CHARS));
        ToolResult { hidden_by, ..ToolResult::ok(text.trim_end_matches('\n'), summary) }
    }
}

//! `grep`: searches files for a regular expression.

use std::fs::File;
use std::io::{self, Read};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use grep_matcher::{LineTerminator, Matcher};
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use praisonai_state::event::{Preview, ToolResult};
use praisonai_state::words::{counted, head, tail};
use praisonai_workspace::{Access, Effect, ResolvedPath, ToolError, files, filter_map_in_parallel};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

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
    Ok(Plan::blocking(access, Preview::None, move |running| {
        Search { finder, matcher, fault, arguments, cancel: running.cancel }.run()
    }))
}

struct Search {
    finder: Finder,
    matcher: RegexMatcher,
    /// What is wrong with the pattern, if it is therefore searched for as plain text.
    fault: Option<String>,
    arguments: Arguments,
    cancel: CancellationToken,
}

/// Stops a search in the middle of a large file.
struct Interruptible<'a>(File, &'a CancellationToken);

impl Read for Interruptible<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.1.is_cancelled() { Ok(0) } else { self.0.read(buffer) }
    }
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
    closed_folders: usize,
}

/// What came of one file, unless it simply has no match.
enum Searched {
    Lines(Vec<Line>),
    /// With the pattern of the rule that hides it, if one does.
    Hidden(Option<String>),
    /// With the lines that were found before the failure.
    Unreadable(Vec<Line>),
}

/// A line as the model gets it.
struct Line {
    text: String,
    is_match: bool,
    /// Whether it does not follow on the last.
    begins_group: bool,
}

impl Search {
    fn run(&self) -> Result<ToolResult, ToolError> {
        let within = &self.finder.within;
        within.real.metadata().map_err(|error| files::FileError::from_io(within, error))?;
        let mut findings = Findings::default();
        let goes_on = |_: &Entry| !self.cancel.is_cancelled();
        let mut closed_folders = 0;
        let entries = self.finder.entries(None).filter_map(|entry| {
            closed_folders += usize::from(entry.is_err());
            entry.ok()
        });
        self.search(entries.take_while(goes_on), &mut findings);
        findings.closed_folders = closed_folders;
        let mut remark = None;
        if findings.matches == 0 && within.real.is_dir() && !self.cancel.is_cancelled() {
            remark = self.search_ignored(&mut findings);
        }
        if self.cancel.is_cancelled() {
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
    fn search_ignored(&self, findings: &mut Findings) -> Option<String> {
        let mut ignored = self.finder.ignored(None);
        self.search(std::mem::take(&mut ignored.named).into_iter(), findings);
        if findings.matches > 0 {
            return None;
        }
        let mut room = IGNORED_BYTES;
        let mut searcher = self.searcher();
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
            if entry.kind.is_file()
                && let Some(Searched::Lines(_)) = self.search_file(&entry.path, &mut searcher)
            {
                return ignored.remark(Some(&entry.path.shown));
            }
        }
        ignored.remark(None)
    }

    fn searcher(&self) -> Searcher {
        let context =
            if self.arguments.files_only { 0 } else { self.arguments.context.min(MAX_CONTEXT) };
        SearcherBuilder::new()
            .line_terminator(LineTerminator::crlf())
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(LONGEST_LINE))
            .before_context(context)
            .after_context(context)
            .build()
    }

    /// The files are searched side by side, and the findings are as if they were searched in order.
    fn search(&self, entries: impl Iterator<Item = Entry> + Send, findings: &mut Findings) {
        let matches = &AtomicUsize::new(0);
        let files = entries
            .filter(|entry| entry.kind.is_file())
            .take_while(|_| matches.load(Relaxed) <= MAX_MATCHES);
        let worker = || {
            let mut searcher = self.searcher();
            move |entry: Entry| {
                let searched = self.search_file(&entry.path, &mut searcher)?;
                if let Searched::Lines(lines) = &searched {
                    matches.fetch_add(lines.iter().filter(|line| line.is_match).count(), Relaxed);
                }
                Some(searched)
            }
        };
        for searched in filter_map_in_parallel(files, worker) {
            if !findings.is_full {
                findings.add(searched, &self.arguments);
            }
        }
    }

    fn search_file(&self, file: &ResolvedPath, searcher: &mut Searcher) -> Option<Searched> {
        let policy = &self.finder.planning.policy;
        let opened = File::open(&file.real);
        // A file that the call named has been permitted already.
        if file.real != self.finder.within.real && policy.hides_opened(file, opened.as_ref().ok()) {
            tracing::debug!(file = file.shown, "not searched: it is sensitive, or a rule hides it");
            let rule = policy.rule_denying_read(file);
            return Some(Searched::Hidden(rule.map(|rule| rule.pattern.clone())));
        }
        let mut sink = FileSink {
            search: self,
            name: &file.shown,
            lines: Vec::new(),
            matches: 0,
            bytes: 0,
            is_binary: false,
            begins_group: true,
        };
        let outcome = opened.and_then(|opened| {
            searcher.search_reader(&self.matcher, Interruptible(opened, &self.cancel), &mut sink)
        });
        if let Err(error) = &outcome {
            tracing::debug!(file = file.shown, "not searched to its end: {error}");
        }
        match outcome {
            // Among many files, the binary ones are not worth a word.
            Ok(()) if sink.is_binary && file.real == self.finder.within.real => {
                Some(Searched::Unreadable(sink.lines))
            }
            Ok(()) if sink.lines.is_empty() => None,
            Ok(()) => Some(Searched::Lines(sink.lines)),
            Err(_) => Some(Searched::Unreadable(sink.lines)),
        }
    }
}

/// Takes the lines of one file, until they alone are more than can be shown.
struct FileSink<'a> {
    search: &'a Search,
    name: &'a str,
    lines: Vec<Line>,
    matches: usize,
    bytes: usize,
    is_binary: bool,
    /// Whether the next line does not follow on the last.
    begins_group: bool,
}

impl FileSink<'_> {
    fn add(&mut self, text: String, is_match: bool) {
        self.matches += usize::from(is_match);
        self.bytes += text.len();
        let begins_group = std::mem::take(&mut self.begins_group);
        self.lines.push(Line { text, is_match, begins_group });
    }

    fn quote(&self, number: Option<u64>, bytes: &[u8], separator: char) -> String {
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
        format!("{}{separator}{}{separator}{start}{kept}{end}\n", self.name, number.unwrap_or(0))
    }
}

impl Sink for FileSink<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch<'_>) -> io::Result<bool> {
        if self.search.arguments.files_only {
            self.add(format!("{}\n", self.name), true);
            return Ok(false);
        }
        // One match more than there is room for tells that there are more.
        let has_room = has_room(self.matches, self.bytes);
        self.add(self.quote(line.line_number(), line.bytes(), ':'), true);
        Ok(has_room)
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext<'_>) -> io::Result<bool> {
        self.add(self.quote(line.line_number(), line.bytes(), '-'), false);
        Ok(true)
    }

    fn binary_data(&mut self, _: &Searcher, _offset: u64) -> io::Result<bool> {
        self.is_binary = true;
        Ok(false)
    }

    fn context_break(&mut self, _: &Searcher) -> io::Result<bool> {
        self.begins_group = true;
        Ok(true)
    }
}

fn has_room(matches: usize, bytes: usize) -> bool {
    matches < MAX_MATCHES && bytes <= MAX_BYTES
}

impl Findings {
    fn add(&mut self, searched: Searched, arguments: &Arguments) {
        match searched {
            Searched::Lines(lines) => self.add_lines(lines, arguments),
            Searched::Unreadable(lines) => {
                self.unreadable_files += 1;
                self.add_lines(lines, arguments);
            }
            Searched::Hidden(rule) => {
                self.hidden_files += 1;
                if let Some(rule) = rule
                    && !self.hidden_by.contains(&rule)
                {
                    self.hidden_by.push(rule);
                }
            }
        }
    }

    fn add_lines(&mut self, lines: Vec<Line>, arguments: &Arguments) {
        let has_groups = arguments.context > 0 && !arguments.files_only;
        for line in lines {
            if line.is_match && !has_room(self.matches, self.text.len()) {
                self.is_full = true;
                return;
            }
            if line.begins_group && has_groups && !self.text.is_empty() {
                self.text += "--\n";
            }
            self.matches += usize::from(line.is_match);
            self.text += &line.text;
        }
    }

    fn into_result(self, arguments: &Arguments, remark: Option<String>) -> ToolResult {
        let Self {
            mut text,
            matches,
            is_full,
            hidden_files,
            hidden_by,
            unreadable_files,
            closed_folders,
        } = self;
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
            let (files, limit) = (counted(unreadable_files, "file"), LONGEST_LINE >> 20);
            text += &format!(
                "[Not searched in full: {files}, unreadable, binary or with a line over {limit} MiB.]\n"
            );
        }
        if closed_folders > 0 && !is_full {
            let folders = counted(closed_folders, "folder");
            text += &format!("[Not searched: {folders} that cannot be read.]\n");
        }
        text.extend(remark);
        let summary = format!("{found} of {}", head(&arguments.pattern, PATTERN_CHARS));
        ToolResult { hidden_by, ..ToolResult::ok(text.trim_end_matches('\n'), summary) }
    }
}

//! `grep`: searches the files that ignore files do not exclude.

use grep_regex::RegexMatcherBuilder;
use grep_searcher::sinks::Lossy;
use grep_searcher::{BinaryDetection, SearcherBuilder};
use praisonai_state::event::{Preview, ToolResult};
use praisonai_state::words::{counted, head};

use super::list::glob;
use crate::tool::Builtin;
use crate::{Access, Arguments, Effect, Parameter, Plan, Planning, ToolError, Type, files};

const MAX_MATCHES: usize = 200;
const LINE_CHARS: usize = 300;
/// A file with a longer line is not source code.
const LONGEST_LINE: usize = 8 << 20;

pub(super) const GREP: Builtin = Builtin {
    name: "grep",
    description: "Search files for a regular expression. Gives path:line:text. Start with (?i) to ignore case.",
    twin_of: None,
    effect: Effect::Read,
    parameters: &[
        Parameter::required("pattern", ""),
        Parameter::optional("path", Type::Text, "File or folder"),
        Parameter::optional("glob", Type::Text, "Only these files, such as *.py"),
    ],
    plan,
};

fn plan(arguments: &Arguments, planning: &Planning) -> Result<Plan, ToolError> {
    let place = planning.workspace.locate(arguments.text("path"))?;
    let glob = glob(arguments.text("glob"))?;
    let matcher =
        RegexMatcherBuilder::new().multi_line(true).crlf(true).build(arguments.text("pattern"));
    let matcher = matcher
        .map_err(|error| format!("the pattern is not a valid regular expression: {error}"))?;
    let (planning, pattern) = (planning.clone(), head(arguments.text("pattern"), 60).to_owned());
    Ok(Plan::blocking(Access::Read(place.clone()), Preview::None, move |running| {
        place.real.metadata().map_err(|error| files::failure(&place, error))?;
        let mut searcher = SearcherBuilder::new()
            .line_terminator(grep_matcher::LineTerminator::crlf())
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(LONGEST_LINE))
            .build();
        let (mut lines, mut hidden, mut unreadable) = (Vec::new(), 0, 0);
        for file in planning.workspace.files_under(&place) {
            let relative = file.real.strip_prefix(&place.real).unwrap_or(&file.real);
            // A file that the call named has been permitted already.
            let named = file.real == place.real;
            if running.cancel.is_cancelled() {
                return Ok(ToolResult::interrupted());
            } else if lines.len() > MAX_MATCHES {
                break;
            } else if !named && glob.as_ref().is_some_and(|glob| !glob.is_match(relative)) {
                continue;
            } else if !named && planning.policy.hides(&file) {
                hidden += 1;
                continue;
            }
            let sink = Lossy(|number, line| {
                let line = line.trim_end();
                let cut = if head(line, LINE_CHARS).len() < line.len() { " [cut]" } else { "" };
                lines.push(format!("{}:{number}:{}{cut}", file.shown, head(line, LINE_CHARS)));
                Ok(lines.len() <= MAX_MATCHES)
            });
            unreadable += usize::from(searcher.search_path(&matcher, &file.real, sink).is_err());
        }
        let summary = format!("{} of {pattern}", counted(lines.len().min(MAX_MATCHES), "match"));
        match lines.len() {
            0 => lines.push("No matches.".to_owned()),
            1..=MAX_MATCHES => {}
            _ => {
                lines[MAX_MATCHES] =
                    format!("[Only the first {MAX_MATCHES} matches are shown. Narrow the search.]");
            }
        }
        for (count, why) in
            [(hidden, "may hold secrets, or a rule hides them"), (unreadable, "cannot be read")]
        {
            lines.extend(
                (count > 0)
                    .then(|| format!("[Not searched: {} that {why}.]", counted(count, "file"))),
            );
        }
        Ok(ToolResult::ok(lines.join("\n"), summary))
    }))
}

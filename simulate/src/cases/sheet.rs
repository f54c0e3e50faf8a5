//! Reads a CSV file of test cases, as a person or a spreadsheet saves it.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use praisonai_state::words::unknown_name;
use praisonai_tools::Toolbox;
use regex::Regex;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::fixtures::FIXTURES;
use crate::MockReply;
use crate::matcher::regex;
use crate::script::inside_workspace;

const COLUMNS: &[&str] = &[
    "id",
    "name",
    "prompts",
    "description",
    "mode",
    "workspace_fixture",
    "expected_tools",
    "forbidden_tools",
    "expected_files",
    "expected_response",
    "judge_rubric",
    "judge_threshold",
    "judge_model",
    "timeout",
    "retries",
    "skip_if",
    "agents",
    "workflow",
    "expected_github",
    "mock_replies",
];
const CONDITIONS: &[&str] =
    &["no_openai_key", "no_anthropic_key", "no_network", "no_lsp", "no_model"];
/// How far down the header may be.
const TITLE_LINES: usize = 20;

pub struct Case {
    pub id: String,
    pub name: String,
    pub(super) prompts: Vec<String>,
    pub(super) fixture: String,
    pub(super) expected_tools: Vec<String>,
    pub(super) forbidden_tools: Vec<String>,
    pub(super) expected_files: Vec<(String, Regex)>,
    pub(super) expected_response: Option<Regex>,
    pub(super) expected_github: GitHub,
    pub(super) rubric: Option<String>,
    pub(super) threshold: f64,
    pub(super) judge_model: Option<String>,
    pub(super) timeout: Duration,
    pub(super) retries: u8,
    pub(super) skip_if: Vec<String>,
    pub(super) agents: Vec<Agent>,
    /// The words that send a prompt to each agent.
    pub(super) keywords: BTreeMap<String, Vec<String>>,
    pub(super) mock_replies: Vec<MockReply>,
}

#[derive(Deserialize)]
pub(super) struct Agent {
    pub(super) name: String,
    #[serde(default)]
    pub(super) instructions: String,
    pub(super) role: Option<String>,
    pub(super) llm: Option<String>,
}

/// How many of each the repository must have, at least.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct GitHub {
    pub(super) issues: usize,
    pub(super) pull_requests: usize,
}

/// A row that cannot be run.
pub struct Malformed {
    pub id: String,
    pub error: String,
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes())
}

/// The header is the first line that names `id` and `prompts`, and tells the delimiter.
fn header(line: &str) -> Option<(u8, Vec<String>)> {
    b",;\t".iter().find_map(|&delimiter| {
        let names: Vec<_> = reader(line, delimiter)
            .records()
            .next()?
            .ok()?
            .iter()
            .map(|name| name.to_lowercase().replace([' ', '-'], "_"))
            .collect();
        ["id", "prompts"]
            .iter()
            .all(|wanted| names.iter().any(|name| name == wanted))
            .then_some((delimiter, names))
    })
}

/// `name` is for errors. A fault in one row spoils that row alone.
pub fn parse(name: &str, text: &str) -> Result<Vec<Result<Case, Malformed>>, String> {
    let lines: Vec<_> = text.split_inclusive(['\n', '\r']).collect();
    let found = lines
        .iter()
        .take(TITLE_LINES)
        .enumerate()
        .find_map(|(index, line)| Some((index + 1, header(line)?)));
    let (above, (delimiter, names)) = found.ok_or_else(|| {
        format!(
            "{name}: no header was found. One line must name the columns `id`, `name` and `prompts`"
        )
    })?;
    for (index, column) in names.iter().enumerate().filter(|(_, column)| !column.is_empty()) {
        if !COLUMNS.contains(&column.as_str()) {
            return Err(format!("{name}:{above}: {}", unknown_name("column", column, COLUMNS)));
        } else if names[..index].contains(column) {
            return Err(format!("{name}:{above}: the column `{column}` is there twice"));
        }
    }
    // An open quote swallows the rows below it.
    let is_row = |line: &str| line.split(char::from(delimiter)).count() >= names.len().max(3);
    let holds_rows = |cell: &str| cell.lines().skip(1).any(is_row);
    let (body, mut ids, mut cases) = (lines[above..].concat(), HashSet::new(), Vec::new());
    for record in reader(&body, delimiter).records() {
        let record = record.map_err(|error| format!("{name}: {error}"))?;
        let start = record.position().map_or(0, |at| at.byte() as usize);
        let skipped = body[start..].len() - body[start..].trim_start_matches(['\n', '\r']).len();
        let line = above + 1 + body[..start + skipped].matches('\n').count();
        let cells = record.iter().enumerate().filter(|(_, cell)| !cell.is_empty());
        let row = Row(cells
            .map(|(index, cell)| (names.get(index).map_or("", String::as_str), cell))
            .collect());
        let id = row.text("id").unwrap_or_else(|| format!("line {line}"));
        if row.0.is_empty() {
            continue;
        }
        let case = if row.0.contains_key("") {
            Err("it has a cell under no column. Put a text with a delimiter in quotes".to_owned())
        } else if !ids.insert(id.clone()) {
            Err(format!("the id `{id}` is used twice"))
        } else if record.iter().any(holds_rows) && body.matches('"').count() % 2 == 1 {
            Err("a quote is not closed".to_owned())
        } else {
            row.case()
        };
        cases.push(case.map_err(|why| Malformed { id, error: format!("{name}:{line}: {why}") }));
    }
    if cases.is_empty() { Err(format!("{name}: it has no test cases")) } else { Ok(cases) }
}

struct Row<'a>(BTreeMap<&'a str, &'a str>);

impl Row<'_> {
    fn text(&self, column: &str) -> Option<String> {
        self.0.get(column).map(|cell| (*cell).to_owned())
    }

    fn required(&self, column: &str) -> Result<String, String> {
        self.text(column).ok_or_else(|| format!("`{column}` is empty"))
    }

    fn json<T: DeserializeOwned + Default>(&self, column: &str) -> Result<T, String> {
        let Some(cell) = self.0.get(column) else { return Ok(T::default()) };
        serde_json::from_str(cell)
            .map_err(|error| format!("`{column}` is not the JSON that it should be: {error}"))
    }

    /// With a decimal point or a decimal comma.
    fn number(&self, column: &str, usual: f64, most: f64) -> Result<f64, String> {
        let Some(cell) = self.0.get(column) else { return Ok(usual) };
        cell.replace(',', ".")
            .parse()
            .ok()
            .filter(|number| (0.0..=most).contains(number))
            .ok_or_else(|| format!("`{column}` is `{cell}`, and must be a number from 0 to {most}"))
    }

    fn names(&self, column: &str, known: &[&str]) -> Result<Vec<String>, String> {
        let names = self
            .0
            .get(column)
            .into_iter()
            .flat_map(|cell| cell.split([',', ';']))
            .map(|name| name.trim().to_lowercase())
            .filter(|name| !name.is_empty());
        names
            .map(|name| {
                if known.contains(&name.as_str()) {
                    Ok(name)
                } else {
                    Err(format!("`{column}`: {}", unknown_name("name", &name, known)))
                }
            })
            .collect()
    }

    fn case(&self) -> Result<Case, String> {
        let (toolbox, first) = (Toolbox::builtin(), self.required("prompts")?);
        let tools: Vec<_> = toolbox.iter().map(|tool| tool.name()).collect();
        let prompts: Vec<String> =
            if first.starts_with('[') { self.json("prompts")? } else { vec![first] };
        if prompts.is_empty() || prompts.iter().any(|prompt| prompt.trim().is_empty()) {
            return Err("`prompts` has an empty prompt, or none".to_owned());
        }
        self.names("mode", &["headless", "tui"])?;
        let files = self.json::<BTreeMap<String, String>>("expected_files")?.into_iter();
        let agents: Vec<Agent> = self.json("agents")?;
        let keywords = self
            .json::<serde_json::Value>("workflow")?
            .pointer("/routing/keywords")
            .map(BTreeMap::<String, Vec<String>>::deserialize);
        let keywords = keywords
            .transpose()
            .map_err(|error| format!("`workflow`: {error}"))?
            .unwrap_or_default();
        if let Some(stranger) =
            keywords.keys().find(|name| !agents.iter().any(|agent| agent.name == **name))
        {
            return Err(format!(
                "`workflow` routes to `{stranger}`, who is not among the `agents`"
            ));
        }
        Ok(Case {
            id: self.required("id")?,
            name: self.required("name")?,
            prompts,
            fixture: self.names("workspace_fixture", FIXTURES)?.pop().unwrap_or_default(),
            expected_tools: self.names("expected_tools", &tools)?,
            forbidden_tools: self.names("forbidden_tools", &tools)?,
            expected_files: files
                .map(|(path, pattern)| {
                    inside_workspace(&path).and(regex(&pattern, false)).map(|regex| (path, regex))
                })
                .collect::<Result<_, _>>()?,
            expected_response: self
                .0
                .get("expected_response")
                .map(|pattern| regex(pattern, true))
                .transpose()?,
            expected_github: self.json("expected_github")?,
            rubric: self.text("judge_rubric"),
            threshold: self.number("judge_threshold", 7.0, 10.0)?,
            judge_model: self.text("judge_model"),
            timeout: Duration::from_secs_f64(self.number("timeout", 60.0, 86_400.0)?),
            retries: self.number("retries", 0.0, 10.0)? as u8,
            skip_if: self.names("skip_if", CONDITIONS)?,
            agents,
            keywords,
            mock_replies: self.json("mock_replies")?,
        })
    }
}

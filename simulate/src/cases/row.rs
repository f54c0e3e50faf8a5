//! Reads the cells of one row as a case.

use std::collections::BTreeMap;
use std::time::Duration;

use praisonai_state::UnknownName;
use regex::Regex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use strum::VariantNames;

use super::case::{Case, CaseAgent};
use super::fixtures::Fixture;
use crate::files::{OutsideWorkspace, check_inside_workspace};
use crate::matcher::{PatternError, regex, regex_ignoring_case};

pub(super) const COLUMNS: &[&str] = &[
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
const SKIP_CONDITIONS: &[&str] =
    &["no_openai_key", "no_anthropic_key", "no_network", "no_lsp", "no_model"];

/// Why a row is no case.
#[derive(Debug, thiserror::Error)]
pub(super) enum RowError {
    #[error("it has a cell under no column. Put a text with a delimiter in quotes")]
    StrayCell,
    #[error("the id `{0}` is used twice")]
    DuplicateId(String),
    #[error("a quote is not closed")]
    OpenQuote,
    #[error("`{0}` is empty")]
    Empty(&'static str),
    #[error("`prompts` has an empty prompt, or none")]
    EmptyPrompt,
    #[error("`{column}` is not the JSON that it should be: {source}")]
    Json { column: &'static str, source: serde_json::Error },
    #[error("`{column}` is `{cell}`, and must be a number from 0 to {max}")]
    Number { column: &'static str, cell: String, max: f64 },
    #[error("`{column}`: {source}")]
    Name { column: &'static str, source: UnknownName },
    #[error("`workflow`: {0}")]
    Keywords(#[source] serde_json::Error),
    #[error("`workflow` routes to `{0}`, who is not among the `agents`")]
    UnknownAgent(String),
    #[error(transparent)]
    Path(#[from] OutsideWorkspace),
    #[error(transparent)]
    Pattern(#[from] PatternError),
}

/// The cells of a row that are not empty, by their column.
pub(super) struct Row<'a>(pub(super) BTreeMap<&'a str, &'a str>);

impl Row<'_> {
    /// `tools` are the names that `expected_tools` and `forbidden_tools` may use.
    pub(super) fn to_case(&self, tools: &[&str]) -> Result<Case, RowError> {
        let prompts = self.prompts()?;
        // The mode changes nothing, but a misspelt one may be a cell in the wrong column.
        self.names("mode", &["headless", "tui"])?;
        let agents: Vec<CaseAgent> = self.json("agents")?;
        let keywords = self.keywords(&agents)?;
        Ok(Case {
            id: self.required("id")?,
            name: self.required("name")?,
            prompts,
            fixture: self.fixture()?,
            expected_tools: self.names("expected_tools", tools)?,
            forbidden_tools: self.names("forbidden_tools", tools)?,
            expected_files: self.expected_files()?,
            expected_response: self
                .cell("expected_response")
                .map(regex_ignoring_case)
                .transpose()?,
            expected_github: self.json("expected_github")?,
            rubric: self.text("judge_rubric"),
            threshold: self.number("judge_threshold", 10.0)?.unwrap_or(7.0),
            judge_model: self.text("judge_model"),
            timeout: Duration::from_secs_f64(self.number("timeout", 86_400.0)?.unwrap_or(60.0)),
            retries: self.number("retries", 10.0)?.unwrap_or(0.0) as u8,
            skip_if: self.names("skip_if", SKIP_CONDITIONS)?,
            agents,
            keywords,
            mock_replies: self.json("mock_replies")?,
        })
    }

    fn prompts(&self) -> Result<Vec<String>, RowError> {
        let cell = self.required("prompts")?;
        let prompts = if cell.starts_with('[') { self.json("prompts")? } else { vec![cell] };
        if prompts.is_empty() || prompts.iter().any(|prompt| prompt.trim().is_empty()) {
            return Err(RowError::EmptyPrompt);
        }
        Ok(prompts)
    }

    fn fixture(&self) -> Result<Fixture, RowError> {
        let name = self.names("workspace_fixture", Fixture::VARIANTS)?.pop();
        Ok(name.and_then(|name| name.parse().ok()).unwrap_or_default())
    }

    fn expected_files(&self) -> Result<Vec<(String, Regex)>, RowError> {
        let mut files = Vec::new();
        for (path, pattern) in self.json::<BTreeMap<String, String>>("expected_files")? {
            check_inside_workspace(&path)?;
            files.push((path, regex(&pattern)?));
        }
        Ok(files)
    }

    /// Of all that the Python original's `workflow` may hold, only the keywords matter here.
    fn keywords(&self, agents: &[CaseAgent]) -> Result<BTreeMap<String, Vec<String>>, RowError> {
        let workflow: Value = self.json("workflow")?;
        let Some(written) = workflow.pointer("/routing/keywords") else {
            return Ok(BTreeMap::new());
        };
        let keywords = BTreeMap::<String, _>::deserialize(written).map_err(RowError::Keywords)?;
        for name in keywords.keys() {
            if !agents.iter().any(|agent| agent.name == *name) {
                return Err(RowError::UnknownAgent(name.clone()));
            }
        }
        Ok(keywords)
    }

    fn cell(&self, column: &str) -> Option<&str> {
        self.0.get(column).copied()
    }

    pub(super) fn text(&self, column: &str) -> Option<String> {
        self.cell(column).map(str::to_owned)
    }

    fn required(&self, column: &'static str) -> Result<String, RowError> {
        self.text(column).ok_or(RowError::Empty(column))
    }

    fn json<T: DeserializeOwned + Default>(&self, column: &'static str) -> Result<T, RowError> {
        let Some(cell) = self.cell(column) else { return Ok(T::default()) };
        serde_json::from_str(cell).map_err(|source| RowError::Json { column, source })
    }

    /// Reads a number from 0 to `max`, which may have a decimal point or a decimal comma.
    fn number(&self, column: &'static str, max: f64) -> Result<Option<f64>, RowError> {
        let Some(cell) = self.cell(column) else { return Ok(None) };
        match cell.replace(',', ".").parse() {
            Ok(number) if (0.0..=max).contains(&number) => Ok(Some(number)),
            _ => Err(RowError::Number { column, cell: cell.to_owned(), max }),
        }
    }

    /// Reads a list of `known` names, in any letter case, with commas or semicolons between them.
    fn names(&self, column: &'static str, known: &[&str]) -> Result<Vec<String>, RowError> {
        let mut names = Vec::new();
        for written in self.cell(column).unwrap_or_default().split([',', ';']) {
            let name = written.trim().to_lowercase();
            if name.is_empty() {
                continue;
            }
            if !known.contains(&name.as_str()) {
                let source = UnknownName::new("name", &name, known.iter().copied());
                return Err(RowError::Name { column, source });
            }
            names.push(name);
        }
        Ok(names)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn case(cells: &[(&str, &str)]) -> Result<Case, RowError> {
        let mut row = Row(BTreeMap::from([("id", "a"), ("name", "A"), ("prompts", "hi")]));
        row.0.extend(cells.iter().copied());
        row.to_case(&["grep", "read_file"])
    }

    #[test]
    fn cells_are_read_as_people_write_them() {
        let cells = [
            ("prompts", r#"["one", "two"]"#),
            ("expected_tools", " Grep; read_file,"),
            ("judge_threshold", "7,5"),
            ("workspace_fixture", "Python_Project"),
        ];
        let case = case(&cells).unwrap();
        assert_eq!(case.prompts, ["one", "two"]);
        assert_eq!(case.expected_tools, ["grep", "read_file"]);
        assert_eq!(case.threshold, 7.5);
        assert_eq!(case.fixture, Fixture::PythonProject);
        assert_eq!(case.timeout, Duration::from_secs(60));
    }

    #[test]
    fn a_cell_that_cannot_be_used_is_named() {
        let cases = [
            ("prompts", r#"["a", " "]"#, "`prompts` has an empty prompt, or none"),
            ("timeout", "-1", "`timeout` is `-1`, and must be a number from 0 to 86400"),
            ("retries", "NaN", "`retries` is `NaN`, and must be a number from 0 to 10"),
            (
                "expected_tools",
                "grpe",
                "`expected_tools`: unknown name `grpe`. Did you mean `grep`?",
            ),
            ("expected_files", r#"{"../a": ""}"#, "`../a` is not a relative path"),
            ("expected_response", "(", "`(` is not a regular expression"),
            ("agents", "{", "`agents` is not the JSON that it should be"),
            ("workflow", r#"{"routing": {"keywords": {"B": []}}}"#, "`workflow` routes to `B`"),
        ];
        for (column, cell, start) in cases {
            let message = case(&[(column, cell)]).err().unwrap().to_string();
            assert!(message.starts_with(start), "{message}");
        }
    }

    #[test]
    fn a_prompt_goes_to_the_agent_with_its_keyword_or_else_to_each_in_turn() {
        let cells = [
            ("prompts", r#"["Check it", "x", "y"]"#),
            ("agents", r#"[{"name": "A"}, {"name": "B"}]"#),
            ("workflow", r#"{"routing": {"keywords": {"B": ["CHECK"]}}}"#),
        ];
        let case = case(&cells).unwrap();
        let names = [0, 1, 2].map(|index| case.agent_for_prompt(index).unwrap().name.as_str());
        assert_eq!(names, ["B", "B", "A"]);
    }
}

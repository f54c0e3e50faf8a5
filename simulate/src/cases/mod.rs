//! `praisonai test interactive`: test cases from a CSV file, each a conversation in a workspace of its own.

mod artifacts;
mod checks;
mod exchange;
mod fixtures;
mod judge;
mod report;
mod runner;
mod sheet;

use std::path::Path;

pub use self::report::{Report, summary};
pub use self::runner::Runner;
pub use self::sheet::{Case, Malformed, parse};

/// The name, subject and text of each built-in suite.
pub const SUITES: &[(&str, &str, &str)] = &[
    ("smoke", "A reply, a new file and a listing", include_str!("../../suites/smoke.csv")),
    ("tools", "Reading, writing, searching and commands", include_str!("../../suites/tools.csv")),
    ("refactor", "Edits to existing code", include_str!("../../suites/refactor.csv")),
    (
        "multi_agent",
        "Several agents in one conversation",
        include_str!("../../suites/multi_agent.csv"),
    ),
    (
        "github-advanced",
        "Issues and pull requests, in new private repositories",
        include_str!("../../suites/github-advanced.csv"),
    ),
];
pub const TEMPLATE: &str = include_str!("../../suites/template.csv");

pub fn load(path: &Path) -> Result<Vec<Result<Case, Malformed>>, String> {
    let source = crate::script::Source::read(path)
        .map_err(|error| error.0.replace("Script not found", "CSV file not found"))?;
    parse(&path.display().to_string(), &source.text)
}

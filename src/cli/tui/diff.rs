//! `tui diff`: where two runs first part, and what came of each.

use std::process::ExitCode;

use praisonai::Environment;
use praisonai::state::story::Course;
use praisonai::state::{EventKind, RunId};
use praisonai_frontends::view::trace::comparison;
use praisonai_simulate::difference;

use super::lookup::{Found, find};
use crate::cli::console;

#[derive(clap::Args)]
pub struct Arguments {
    /// A session or a run, by id or prefix, or a file of events
    a: String,
    /// Another
    b: String,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> anyhow::Result<ExitCode> {
    let Arguments { a, b } = arguments;
    let courses = [course(a, environment)?, course(b, environment)?];
    console::say(&format!(
        "A is {a}, and B is {b}.\n\n{}",
        comparison(courses.each_ref(), &difference)
    ))?;
    Ok(ExitCode::SUCCESS)
}

fn course(id: &str, environment: &Environment) -> anyhow::Result<Course> {
    let Found { log, run } = find(id, environment)?;
    let mut runs: Vec<RunId> = Vec::from_iter(run);
    let mut course = Course::default();
    for event in log.events(0) {
        let event = event?;
        if let EventKind::RunQueued(queued) = &event.kind
            && queued.parent.as_ref().is_some_and(|parent| runs.contains(parent))
        {
            runs.extend(event.run_id.clone());
        }
        let is_of_run = event.run_id.as_ref().is_some_and(|run| runs.contains(run));
        if runs.is_empty() || is_of_run || event.seq == 1 {
            course.add(&event);
        }
    }
    Ok(course)
}

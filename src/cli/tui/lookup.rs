//! Finds a session, a run or a moment in the stored logs.

use std::path::Path;

use anyhow::bail;
use praisonai::Environment;
use praisonai::state::{RunId, SessionId, State};
use praisonai_log::{Log, LogError};

use super::run_file;
use crate::cli::console;

/// A session, or one run in it.
pub(super) struct Found {
    pub(super) log: Log,
    pub(super) run: Option<RunId>,
}

/// An id that names nothing, or nothing yet.
#[derive(Debug, thiserror::Error)]
#[error("No session or run found for: {0}{file}", file = if .0.contains(['.', '/']) { ". There is no such file either" } else { "" })]
pub(super) struct NotFound(String);

/// Opens a file of events. Or else it looks for a session and then for a run, by id or prefix: among
/// real sessions, then simulations.
pub(super) fn find(id: &str, environment: &Environment) -> anyhow::Result<Found> {
    if let Some((path, session)) = file_named(id, environment) {
        return Ok(Found { log: run_file::open_and_tell(path, session)?, run: None });
    }
    let stores = [environment.sessions()?, environment.simulations()?];
    // A simulation's whole id counts for more than the start of a real session's.
    let exact = stores.iter().find(|store| store.contains(&SessionId::new(id)));
    for store in exact.into_iter().chain(&stores) {
        match store.resolve(id) {
            Err(LogError::NotFound(_)) => {}
            session => return Ok(Found { log: store.read(&session?)?, run: None }),
        }
    }
    if id.is_empty() {
        return Err(not_found(id));
    }
    for store in &stores {
        let listing = store.list(None, usize::MAX)?;
        for error in &listing.unreadable {
            console::warn(error);
        }
        for session in &listing.sessions {
            match store.read(&session.session_id).and_then(|log| Ok((log.runs(id)?, log))) {
                Ok((runs, log)) => {
                    if let Some(run) = only_run(runs, id)? {
                        return Ok(Found { log, run: Some(run) });
                    }
                }
                Err(_) if listing.names(&session.session_id) => {}
                Err(error) => console::warn(error),
            }
        }
    }
    Err(not_found(id))
}

/// The run of this session with this id or prefix.
pub(super) fn find_run(log: &Log, prefix: &str) -> anyhow::Result<RunId> {
    only_run(log.runs(prefix)?, prefix)?.ok_or_else(|| not_found(prefix))
}

fn only_run(matches: Vec<(RunId, u64)>, prefix: &str) -> anyhow::Result<Option<RunId>> {
    let mut runs = matches.into_iter().map(|(run, _)| run);
    let Some(first) = runs.next() else { return Ok(None) };
    if first.as_str() != prefix
        && let Some(second) = runs.next()
    {
        bail!("`{prefix}` matches several runs ({first}, {second}). Give more of the id.");
    }
    Ok(Some(first))
}

fn not_found(id: &str) -> anyhow::Error {
    NotFound(id.to_owned()).into()
}

/// A session's whole id counts for more than a file of that name.
pub(crate) fn file_named<'a>(
    id: &'a str,
    environment: &Environment,
) -> Option<(&'a Path, &'a str)> {
    let mut stores = [environment.sessions(), environment.simulations()].into_iter().flatten();
    run_file::named(id).filter(|_| !stores.any(|store| store.contains(&SessionId::new(id))))
}

/// The state just after the event `seq`.
pub(super) fn state_at(log: &Log, seq: u64) -> anyhow::Result<State> {
    let last = log.last_seq()?;
    if !(1..=last).contains(&seq) {
        bail!("There is no event {seq}: the session has 1 to {last}");
    }
    let mut state = State::default();
    for event in log.events(0).take(seq as usize) {
        state.apply(&event?);
    }
    Ok(state)
}

//! Finds a session, a run or a moment in the stored logs.

use anyhow::bail;
use praisonai_log::{Log, LogError};
use praisonai_state::{RunId, SessionId, State};

use praisonai::Environment;

/// A session, or one run in it.
pub(super) struct Found {
    pub(super) log: Log,
    pub(super) run: Option<RunId>,
}

/// Looks for a session and then for a run, by id or prefix: among real sessions, then simulations.
pub(super) fn find(id: &str, environment: &Environment) -> anyhow::Result<Found> {
    let stores = [environment.sessions()?, environment.simulations()?];
    let exact = stores.iter().find(|store| store.contains(&SessionId::new(id)));
    for store in exact.into_iter().chain(&stores) {
        match store.resolve(id) {
            Err(LogError::NotFound(_)) => {}
            session => return Ok(Found { log: store.read(&session?)?, run: None }),
        }
    }
    for store in stores.iter().filter(|_| !id.is_empty()) {
        for session in store.list(None, usize::MAX)?.sessions {
            let log = store.read(&session.session_id)?;
            if let Some(run) = find_run(&log, id)? {
                return Ok(Found { log, run: Some(run) });
            }
        }
    }
    bail!("No session or run found for: {id}")
}

pub(super) fn find_run(log: &Log, prefix: &str) -> anyhow::Result<Option<RunId>> {
    let mut runs = log.runs(prefix)?.into_iter().map(|(run, _)| run);
    match (runs.next(), runs.next()) {
        (Some(first), Some(second)) if first.as_str() != prefix => {
            bail!("`{prefix}` matches several runs ({first}, {second}). Give more of the id.")
        }
        (first, _) => Ok(first),
    }
}

pub(super) fn state_at(log: &Log, seq: u64) -> anyhow::Result<State> {
    let (last, mut state) = (log.last_seq()?, State::default());
    anyhow::ensure!(
        (1..=last).contains(&seq),
        "There is no event {seq}: the session has 1 to {last}"
    );
    log.events(0)
        .take(seq as usize)
        .try_for_each(|event| event.map(|event| state.apply(&event)))?;
    Ok(state)
}

//! What the recorder must know of a session's later events while it is at the earlier ones.

use std::collections::{HashMap, HashSet};

use praisonai_state::event::{Purpose, RunKind};
use praisonai_state::report::Report;
use praisonai_state::{Event, EventKind, RunId};

#[derive(Default)]
pub(super) struct Outline {
    /// The runs that compacted the conversation or began to, and those that undid or redid turns.
    pub(super) history_runs: HashSet<RunId>,
    /// The `/steer` messages that a turn took up after a request, by the `seq` of that request.
    pub(super) steering: HashMap<u64, Vec<String>>,
    /// Those that it took up before its first.
    pub(super) early_steering: Vec<String>,
    /// The sub-agents that finished with no other at work beside them. Only their requests come in
    /// the same order again.
    pub(super) lone_agents: HashSet<RunId>,
    /// The slash commands that led to a message.
    pub(super) typed: HashSet<String>,
}

impl Outline {
    pub(super) fn of(events: &[Event]) -> Self {
        let mut outline = Self::default();
        let mut messages = HashMap::new();
        let mut latest_requests = HashMap::new();
        // The sub-agents at work, each with whether it has been alone so far.
        let mut agents = HashMap::<&RunId, bool>::new();
        for event in events {
            let Some(run) = &event.run_id else { continue };
            match &event.kind {
                EventKind::Compacted(_)
                | EventKind::ItemsDropped { .. }
                | EventKind::TurnsUndone(_)
                | EventKind::TurnsRedone(_) => {
                    outline.history_runs.insert(run.clone());
                }
                // `/drop` goes by the numbers of this listing.
                EventKind::NoticeShown(notice)
                    if matches!(notice.report.as_deref(), Some(Report::Context(_))) =>
                {
                    outline.history_runs.insert(run.clone());
                }
                EventKind::RunQueued(queued) if queued.purpose == Some(Purpose::Summary) => {
                    outline.history_runs.extend(queued.parent.clone());
                }
                EventKind::RunQueued(queued)
                    if queued.purpose == Some(Purpose::Delegation)
                        && queued.kind == RunKind::Side =>
                {
                    let is_alone = agents.is_empty();
                    agents.values_mut().for_each(|is_alone| *is_alone = false);
                    agents.insert(run, is_alone);
                }
                EventKind::RunCompleted { .. } => {
                    let was_alone = agents.remove(run) == Some(true);
                    outline.lone_agents.extend(was_alone.then(|| run.clone()));
                }
                EventKind::RunCancelled {} | EventKind::RunFailed(_) => {
                    agents.remove(run);
                }
                EventKind::MessageSubmitted(input) => {
                    messages.insert(run, &input.text);
                    outline.typed.extend(input.typed.clone());
                }
                EventKind::RequestSent(_) => {
                    latest_requests.insert(run, event.seq);
                }
                EventKind::RunMerged { into } => {
                    let list = match latest_requests.get(into) {
                        Some(request) => outline.steering.entry(*request).or_default(),
                        None => &mut outline.early_steering,
                    };
                    list.extend(messages.get(run).map(|text| (*text).clone()));
                }
                _ => {}
            }
        }
        outline
    }
}

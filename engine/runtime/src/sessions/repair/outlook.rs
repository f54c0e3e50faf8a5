//! What a rebuild must know in advance about the events that are still to come.

use std::collections::{HashMap, HashSet};

use praisonai_log::Salvage;
use praisonai_state::{Event, EventKind, RunId};

/// The agent of a turn, unless a command names another.
const DEFAULT_AGENT: &str = "Assistant";

#[derive(Default)]
pub(super) struct Outlook {
    /// The `seq` of each run's last sound event.
    last_events: HashMap<RunId, u64>,
    /// The runs that other events name as turns.
    turns: HashSet<RunId>,
    /// The checkpoints whose changes were never recorded, or are lost.
    pub(super) unsettled_checkpoints: HashSet<u64>,
    /// The last event that is lost, or 0. If the end of the log may be lost, it is past every event.
    pub(super) last_lost: u64,
}

impl Outlook {
    pub(super) fn of(salvage: &Salvage) -> Self {
        let mut outlook = Self::default();
        let mut open_checkpoints = HashMap::new();
        let mut previous = 0;
        for event in &salvage.events {
            if event.seq != previous + 1 {
                outlook.last_lost = event.seq - 1;
            }
            previous = event.seq;
            let Some(run) = &event.run_id else { continue };
            outlook.last_events.insert(run.clone(), event.seq);
            match &event.kind {
                EventKind::RunQueued(queued) => outlook.turns.extend(queued.turn.clone()),
                EventKind::RunMerged { into } => {
                    outlook.turns.insert(into.clone());
                }
                EventKind::CheckpointTaken(taken) => {
                    outlook.turns.extend(taken.owner.turn.clone());
                    outlook.unsettled_checkpoints.insert(event.seq);
                    open_checkpoints.insert((run, &taken.owner.call_id), event.seq);
                }
                EventKind::FilesChanged(call) => {
                    outlook.turns.extend(call.owner.turn.clone());
                    if let Some(seq) = open_checkpoints.remove(&(run, &call.owner.call_id)) {
                        outlook.unsettled_checkpoints.remove(&seq);
                    }
                }
                _ => {}
            }
        }
        if previous < salvage.last_seq || !salvage.end_is_known {
            outlook.last_lost = u64::MAX;
        }
        outlook
    }

    /// Whether a run has a sound event numbered `seq` or later.
    pub(super) fn goes_on(&self, run: &RunId, seq: u64) -> bool {
        self.last_events.get(run).is_some_and(|last| *last >= seq)
    }

    /// Whether the event's run is a turn, for when the event that said so is lost.
    pub(super) fn is_turn(&self, run: &RunId, event: &Event) -> bool {
        self.turns.contains(run) || event.agent_name.as_deref() == Some(DEFAULT_AGENT)
    }
}

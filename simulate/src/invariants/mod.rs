//! What must hold in any session, whatever the user and the provider do.
//!
//! Each file here watches the events for one subject. This one folds them, so that every watcher
//! sees an event together with the state from just before it.

mod calls;
mod log;
mod queue;
mod undo;
mod violation;

use praisonai_runtime::Effects;
use praisonai_state::event::RunKind;
use praisonai_state::{Event, State, TraceId, UIStateModel};

use self::calls::CallWatcher;
use self::log::{LogWatcher, stored_events};
use self::queue::QueueWatcher;
use self::undo::UndoWatcher;
pub(crate) use self::violation::Violation;

#[derive(Default)]
pub(crate) struct Invariants {
    /// The fold of the events that were shown.
    state: State,
    log: LogWatcher,
    queue: QueueWatcher,
    calls: CallWatcher,
    undo: UndoWatcher,
    /// The first violation. Any later one may only be its consequence.
    violation: Option<Violation>,
}

impl Invariants {
    pub(crate) fn new(effects: &Effects) -> Self {
        let rules = &effects.workspace.rules;
        let has_rules = !rules.configured.is_empty() || !rules.adopted.is_empty();
        Self { calls: CallWatcher::new(has_rules), ..Self::default() }
    }

    /// Notes that the user has changed a file, which an undo therefore need not put back.
    pub(crate) fn user_changed(&mut self, path: &str) {
        self.undo.exempt(path);
    }

    /// Takes one update of the engine. What it breaks is reported by [`Self::after_step`].
    pub(crate) fn observe(
        &mut self,
        launch: &TraceId,
        events: &[Event],
        snapshot: &UIStateModel,
        effects: &Effects,
    ) {
        if let Err(violation) = self.check_update(launch, events, snapshot, effects) {
            self.violation.get_or_insert(violation);
        }
    }

    /// Checks what can be checked only once the engine has settled. `commands` is how many the
    /// shell has really been given.
    pub(crate) fn after_step(
        &mut self,
        effects: &Effects,
        commands: usize,
    ) -> Result<(), Violation> {
        if let Some(violation) = self.violation.take() {
            return Err(violation);
        }
        self.calls.check_commands(commands)?;
        self.log.check_stored(&self.state, &effects.store)?;
        self.queue.check_waiting(&self.state.ui)
    }

    fn check_update(
        &mut self,
        launch: &TraceId,
        events: &[Event],
        snapshot: &UIStateModel,
        effects: &Effects,
    ) -> Result<(), Violation> {
        let previous_seq = events.first().map_or(snapshot.seq, |event| event.seq - 1);
        if snapshot.session_id != self.state.ui.session_id || previous_seq != self.state.ui.seq {
            self.reload(snapshot, previous_seq, effects)?;
        }
        for event in events {
            let is_turn = self.belongs_to_new_turn(event);
            self.log.observe(event, is_turn);
            self.queue.observe(event)?;
            self.calls.observe(event, &self.state.ui, &effects.tools)?;
            self.undo.observe(event, is_turn, &self.state, effects.workspace.root())?;
            self.state.apply(event);
        }
        if self.state.snapshot_for(launch) != *snapshot {
            return Err(Violation::ShownStateDiffers(snapshot.seq));
        }
        self.queue.note_waiting(snapshot);
        Ok(())
    }

    /// A retry carries on the turn that failed, so it is no new turn.
    fn belongs_to_new_turn(&self, event: &Event) -> bool {
        let run = event.run_id.as_ref().and_then(|id| self.state.ui.run(id));
        run.is_some_and(|run| run.kind == RunKind::Turn && run.retry_of.is_none())
    }

    /// Starts again from the first `seq` events of the log, after a restart or a change of session.
    fn reload(
        &mut self,
        snapshot: &UIStateModel,
        seq: u64,
        effects: &Effects,
    ) -> Result<(), Violation> {
        let mut stored = stored_events(&effects.store, &snapshot.session_id, 0);
        stored.truncate(seq as usize);
        if snapshot.session_id == self.state.ui.session_id {
            self.queue.check_survived(&stored)?;
            self.log.check_survived(seq)?;
        } else {
            self.queue.forget_waiting();
            self.undo = UndoWatcher::default();
        }
        self.queue.forget_unlogged_starts(&stored);
        self.log = LogWatcher::default();
        self.state = State::fold(&stored);
        Ok(())
    }
}

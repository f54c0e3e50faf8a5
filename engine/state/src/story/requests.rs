//! Follows what each request carried, as a change to the request before it.

use std::collections::HashMap;

use crate::event::RunKind;
use crate::{Conversation, Event, EventKind, Item, RunId, State};

/// What one request carried.
pub struct Carried<'a> {
    /// The run whose own conversation it is, or `None` for the main one.
    pub side: Option<RunId>,
    /// All of it, in order.
    pub items: &'a [Item],
    /// How many of the first items the last request of that conversation had too.
    pub kept: usize,
}

/// The last request of one conversation.
#[derive(Default)]
struct Last {
    items: Vec<Item>,
    entries: usize,
    /// Whether the conversation may have done more than grow since.
    is_rewritten: bool,
}

/// Folds a log from its start. Between compactions and undos, a request costs only what it added.
#[derive(Default)]
pub(super) struct Requests {
    state: State,
    last: HashMap<Option<RunId>, Last>,
}

impl Requests {
    /// The state after the events so far.
    pub(super) fn state(&self) -> &State {
        &self.state
    }

    /// The run whose own conversation an event belongs to, or `None` for the main one.
    pub(super) fn side_of(&self, event: &Event) -> Option<RunId> {
        let run = self.state.ui.run(event.run_id.as_ref()?)?;
        if matches!(run.kind, RunKind::Turn | RunKind::Job) { None } else { Some(run.id.clone()) }
    }

    /// Folds in the next event. For `request_sent`, it gives what the request carried.
    pub(super) fn add(&mut self, event: &Event) -> Option<Carried<'_>> {
        use EventKind as E;
        self.state.apply(event);
        let side = self.side_of(event);
        match &event.kind {
            E::RequestSent(_) => {
                let conversation = self.state.conversation(event.run_id.as_ref()?);
                let last = self.last.entry(side.clone()).or_default();
                let kept = last.follow(conversation);
                return Some(Carried { side, items: &last.items, kept });
            }
            E::RunCompleted { .. } | E::RunCancelled {} | E::RunFailed(_) if side.is_some() => {
                self.last.remove(&side);
            }
            E::PromptFrozen(_)
            | E::Compacted(_)
            | E::ItemsDropped { .. }
            | E::TurnsUndone(_)
            | E::TurnsRedone(_)
            | E::ConversationCleared {}
            | E::RunFailed(_) => self.last.entry(side).or_default().is_rewritten = true,
            _ => {}
        }
        None
    }
}

impl Last {
    /// Takes on a conversation as it now is, and gives how many items have stayed.
    fn follow(&mut self, conversation: &Conversation) -> usize {
        let entries = conversation.entries();
        let mut kept = self.items.len();
        if std::mem::take(&mut self.is_rewritten) || self.entries > entries.len() {
            let mut items = conversation.prompt_items();
            items.extend(entries.iter().flat_map(crate::Entry::items));
            kept = items.iter().zip(&self.items).take_while(|(new, old)| new == old).count();
            self.items = items;
        } else {
            self.items.extend(entries[self.entries..].iter().flat_map(crate::Entry::items));
        }
        self.entries = entries.len();
        kept
    }
}

//! What a repair saved, and what it could not.

use std::fmt;

use praisonai_state::SessionId;
use praisonai_state::report::TurnLabel;
use praisonai_state::words::counted;
use serde::Serialize;

/// The result of a repair. Its `Display` says it in whole lines.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Repaired {
    /// The new session.
    pub session_id: SessionId,
    /// The damaged one.
    pub parent_id: SessionId,
    /// How many of its events were sound.
    pub sound_events: usize,
    /// The events that were not, in order.
    pub lost: Vec<Loss>,
    /// Whether there may have been events after the last one that is known of.
    pub end_may_be_lost: bool,
    /// Whether an undo, a clear or a compaction may be lost, so that what it removed is back.
    pub removed_text_may_be_back: bool,
    /// How many compactions were left out, because it is not known where they cut.
    pub dropped_compactions: usize,
}

/// Neighbouring events that are lost.
#[derive(Clone, Debug, Serialize)]
pub struct Loss {
    /// The `seq` of the first, in the damaged log.
    pub first: u64,
    /// That of the last.
    pub last: u64,
    /// The turns of the new session that lack some of them.
    pub turns: Vec<TurnLabel>,
    /// The last turn that began before them.
    pub after_turn: Option<TurnLabel>,
    /// Whether they all lay within one turn. Otherwise whole turns may be among them.
    pub within_turn: bool,
}

impl Repaired {
    /// Whether any event is lost, or may be.
    pub fn lost_anything(&self) -> bool {
        self.end_may_be_lost || !self.lost.is_empty()
    }
}

impl fmt::Display for Repaired {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Saved {}.", counted(self.sound_events, "event"))?;
        if !self.lost_anything() {
            return write!(out, " Nothing was lost.");
        }
        for loss in &self.lost {
            write!(out, "\n{loss}")?;
        }
        if self.end_may_be_lost {
            write!(out, "\nIt cannot be told where the log ended, so later turns may be lost.")?;
        }
        if self.removed_text_may_be_back {
            write!(
                out,
                "\nIf an undo, a clear or a compaction was lost, the text that it removed is back in \
                 the conversation. Read it with `praisonai session export {}` before you go on.",
                self.session_id
            )?;
        }
        if self.dropped_compactions > 0 {
            let count = counted(self.dropped_compactions, "compaction");
            write!(out, "\n{count} no longer fitted, so the text that was summarised is back.")?;
        }
        write!(
            out,
            "\nWhat lost events did to files cannot be undone. /undo asks before it takes back earlier \
             changes."
        )
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |turn: &TurnLabel| format!("turn {} ({})", turn.number, turn.label);
        if self.first == self.last {
            write!(out, "Lost event {}", self.first)?;
        } else {
            write!(out, "Lost events {} to {}", self.first, self.last)?;
        }
        let turns: Vec<_> = self.turns.iter().map(name).collect();
        match &self.after_turn {
            _ if !turns.is_empty() => write!(out, ", from {}.", turns.join(" and "))?,
            Some(turn) => write!(out, ", after {}.", name(turn))?,
            None => write!(out, ", before the first turn that was saved.")?,
        }
        // A turn has a message, and is queued, started and ended.
        if !self.within_turn && self.last - self.first >= 3 {
            write!(out, " Whole turns may be among them.")?;
        }
        Ok(())
    }
}

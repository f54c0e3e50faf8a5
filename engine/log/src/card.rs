//! The index of sessions. A card is an empty file whose name says all that a listing sorts and
//! filters by, so one read of a folder finds the latest of a thousand sessions. Cards need no lock,
//! and any that is missing is made again from its log.

use praisonai_state::{SessionId, Summary};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Card(pub(crate) String);

const TIME: usize = 14;
const TAG: usize = 12;

/// Stands for a project or a parent.
pub(crate) fn tag(name: &str) -> String {
    blake3::hash(name.as_bytes()).to_hex()[..TAG].to_owned()
}

impl Card {
    pub(crate) fn of(summary: &Summary) -> Self {
        let parent = summary.parent_id.as_ref().map_or("", SessionId::as_str);
        let time = summary.updated_at.0.min(10u64.pow(TIME as u32) - 1);
        Self(format!("{time:0TIME$}{}{}{}", tag(&summary.project), tag(parent), summary.session_id))
    }

    pub(crate) fn project(&self) -> &str {
        self.0.get(TIME..TIME + TAG).unwrap_or("")
    }

    pub(crate) fn parent(&self) -> &str {
        self.0.get(TIME + TAG..TIME + 2 * TAG).unwrap_or("")
    }

    pub(crate) fn id(&self) -> &str {
        self.0.get(TIME + 2 * TAG..).unwrap_or("")
    }
}

//! An entry in the index of sessions.
//!
//! On disk an entry is an empty file whose name holds everything that a listing sorts and filters
//! by, so one read of a folder finds the latest of a thousand sessions. Entries need no lock, and
//! one that is missing is made again from its log.

use praisonai_state::{SessionId, Summary};

const TIME_DIGITS: usize = 14;
const LATEST_TIME: u64 = 10u64.pow(TIME_DIGITS as u32) - 1;
const HASH_DIGITS: usize = 12;

const PROJECT_START: usize = TIME_DIGITS;
const PARENT_START: usize = PROJECT_START + HASH_DIGITS;
const ID_START: usize = PARENT_START + HASH_DIGITS;

/// The time of a session's last turn, the start of its working tree's id, the hash of its parent,
/// and its id, end to end. The time has a fixed width, so entries sort from the oldest to the newest.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct IndexEntry(String);

/// Stands for a name in an entry, at a fixed width.
pub(crate) fn short_hash(name: &str) -> String {
    blake3::hash(name.as_bytes()).to_hex()[..HASH_DIGITS].to_owned()
}

impl IndexEntry {
    pub(crate) fn of(summary: &Summary) -> Self {
        let time = summary.updated_at.0.min(LATEST_TIME);
        // In format 1, a working tree's id was the hash of its path.
        let project = match summary.checkout.as_deref().and_then(|id| id.get(..HASH_DIGITS)) {
            Some(start) if start.bytes().all(|byte| byte.is_ascii_hexdigit()) => start.to_owned(),
            _ => short_hash(&summary.project),
        };
        let parent = short_hash(summary.parent_id.as_ref().map_or("", SessionId::as_str));
        Self(format!("{time:0TIME_DIGITS$}{project}{parent}{}", summary.session_id))
    }

    /// Any name is accepted. One that is not an entry's names no session, so it is found stale.
    pub(crate) fn from_file_name(name: String) -> Self {
        Self(name)
    }

    pub(crate) fn file_name(&self) -> &str {
        &self.0
    }

    /// Which of these working trees the session began in.
    pub(crate) fn began_in<'a>(&self, checkouts: &'a [String]) -> Option<&'a String> {
        let start = self.0.get(PROJECT_START..PARENT_START)?;
        checkouts.iter().find(|id| id.starts_with(start))
    }

    pub(crate) fn parent_hash(&self) -> &str {
        self.0.get(PARENT_START..ID_START).unwrap_or("")
    }

    pub(crate) fn session_id(&self) -> &str {
        self.0.get(ID_START..).unwrap_or("")
    }
}

#[cfg(test)]
mod tests {
    use praisonai_state::Timestamp;

    use super::*;

    fn entry(id: &str, updated_at: u64) -> IndexEntry {
        IndexEntry::of(&Summary {
            session_id: SessionId::new(id),
            project: "abc".into(),
            updated_at: Timestamp(updated_at),
            ..Summary::default()
        })
    }

    #[test]
    fn the_file_name_is_time_project_parent_and_id() {
        let entry = entry("first", 1234);
        assert_eq!(entry.file_name(), "000000000012346437b3ac3846af1349b9f5f9first");
        assert!(entry.began_in(&["6437b3ac38465133".to_owned()]).is_some());
        assert_eq!(entry.parent_hash(), "af1349b9f5f9");
        assert_eq!(entry.session_id(), "first");
    }

    #[test]
    fn entries_sort_by_time_whatever_its_number_of_digits() {
        let mut entries = [entry("a", u64::MAX), entry("b", 1000), entry("c", 999)];
        entries.sort_unstable();
        assert_eq!(entries.each_ref().map(IndexEntry::session_id), ["c", "b", "a"]);
    }

    #[test]
    fn a_stray_file_names_no_session() {
        for name in ["", ".DS_Store", &format!("a{}", "é".repeat(24))] {
            assert_eq!(IndexEntry::from_file_name(name.into()).session_id(), "", "{name}");
        }
    }
}

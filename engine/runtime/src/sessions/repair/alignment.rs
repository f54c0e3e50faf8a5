//! How positions in the rebuilt conversation stand to those in the original.
//!
//! A compaction says where it cuts by counting entries, and lost events change the count. Each request
//! says how many entries the original had, so the difference is known again from the next request on.

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Alignment {
    /// How many more entries the original had, when that was last known.
    missing: isize,
    /// The entries from this one on are the original's, one for one.
    same_from: usize,
    /// Whether `missing` may have changed since.
    is_in_doubt: bool,
    /// Whether it has ever been other than 0.
    has_differed: bool,
}

impl Alignment {
    /// Notes a gap, or a compaction that was left out.
    pub(super) fn doubt(&mut self) {
        self.is_in_doubt = true;
    }

    /// Notes an undo or a redo, which can bring back a conversation that was counted otherwise.
    pub(super) fn rewind(&mut self) {
        self.is_in_doubt |= self.has_differed;
    }

    /// Notes that both conversations have begun again from the same entries.
    pub(super) fn restart(&mut self) {
        *self = Self { has_differed: self.has_differed, ..Self::default() };
    }

    /// Notes the two counts at a request.
    pub(super) fn measure(&mut self, original: usize, rebuilt: usize) {
        if !std::mem::take(&mut self.is_in_doubt) {
            return;
        }
        let missing = original as isize - rebuilt as isize;
        if missing != self.missing || self.has_differed {
            self.same_from = rebuilt;
            self.has_differed = true;
        }
        self.missing = missing;
    }

    /// Where the original's entry `index` is in the rebuilt conversation, if that is certain.
    pub(super) fn translate(&self, index: usize) -> Option<usize> {
        if self.is_in_doubt {
            return None;
        }
        let rebuilt = index.checked_add_signed(-self.missing)?;
        if rebuilt < self.same_from { None } else { Some(rebuilt) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_position_is_known_only_after_the_request_that_follows_a_gap() {
        let mut alignment = Alignment::default();
        assert_eq!(alignment.translate(3), Some(3));
        alignment.doubt();
        assert_eq!(alignment.translate(3), None);
        alignment.measure(7, 5);
        assert_eq!([6, 7, 9].map(|index| alignment.translate(index)), [None, Some(5), Some(7)]);
        alignment.doubt();
        alignment.measure(3, 9);
        assert_eq!(alignment.translate(4), Some(10));
    }
}

//! Text that grows at its end and is cheap to copy into a snapshot.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const SEGMENT_BYTES: usize = 2048;

/// A clone shares the finished segments, so it costs the same however long the text is.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(from = "String", into = "String")]
pub struct Text {
    /// Each segment with the offset at which it ends.
    segments: Arc<Vec<(usize, Arc<str>)>>,
    tail: String,
}

impl Text {
    /// Adds to the end.
    pub fn push(&mut self, more: &str) {
        self.tail.push_str(more);
        if self.tail.len() >= SEGMENT_BYTES {
            let segment = (self.len(), std::mem::take(&mut self.tail).into());
            Arc::make_mut(&mut self.segments).push(segment);
        }
    }

    /// The length in bytes.
    pub fn len(&self) -> usize {
        self.tail_start() + self.tail.len()
    }

    /// Whether nothing has been pushed.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Everything from the byte `offset` on, or from the start of the character that holds it.
    pub fn since(&self, offset: usize) -> String {
        let first = self.segments.partition_point(|(end, _)| *end <= offset);
        let segments = self.segments[first..].iter().map(|(end, text)| (end - text.len(), &**text));
        segments
            .chain([(self.tail_start(), self.tail.as_str())])
            .map(|(start, text)| &text[text.floor_char_boundary(offset.saturating_sub(start))..])
            .collect()
    }

    /// What has been added to an `earlier` clone of this text, or `None` if it is another text. The cost
    /// follows what was added.
    pub fn added_to(&self, earlier: &Self) -> Option<String> {
        let shares_start = earlier.segments.last().is_none_or(|(_, last)| {
            self.segments
                .get(earlier.segments.len() - 1)
                .is_some_and(|(_, own)| Arc::ptr_eq(own, last))
        });
        if !shares_start {
            return None;
        }
        self.since(earlier.tail_start()).strip_prefix(&earlier.tail).map(str::to_owned)
    }

    fn tail_start(&self) -> usize {
        self.segments.last().map_or(0, |(end, _)| *end)
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.since(0) == other.since(0)
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.segments.iter().try_for_each(|(_, text)| f.write_str(text))?;
        f.write_str(&self.tail)
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        let mut new = Self::default();
        new.push(text);
        new
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        text.since(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_came_since_an_offset_is_found_across_segments() {
        let mut text = Text::default();
        let mut whole = String::new();
        let mut offsets = vec![0];
        for length in [1, 700, 700, 1, 3000, 0, 5] {
            let piece = "é".repeat(length) + "|";
            text.push(&piece);
            whole.push_str(&piece);
            offsets.push(text.len());
        }
        for offset in offsets {
            assert_eq!(text.since(offset), whole[offset..]);
        }
    }
}

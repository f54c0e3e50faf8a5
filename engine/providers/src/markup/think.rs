//! Takes `<think>…</think>` out of a text that arrives in chunks.
//!
//! A tag opens a thought only at the start of a line, outside code and calls. Once the answer has begun,
//! it must also be closed. So an answer can speak of it.

use crate::Delta;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";
const FENCES: [&str; 2] = ["```", "~~~"];
/// An answer that begins with one of these may be a call, whose arguments must stay as they are.
const DATA_STARTS: [char; 3] = ['<', '{', '['];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    /// Before the answer's first word, or just after a thought, where blank space counts for nothing.
    BeforeWords,
    LineStart,
    InLine,
    InThought,
}

pub(super) struct ThinkFilter {
    place: Place,
    is_in_code: bool,
    /// `None` until the answer has a word.
    is_data: Option<bool>,
    /// The end of the text so far, which more text could make into a tag.
    held: String,
    pub(super) has_thought: bool,
    pub(super) has_closed: bool,
    /// Whether a line began with the closing tag, though none had opened a thought.
    pub(super) has_closed_unopened: bool,
}

/// Adds a piece to the last one, if that is of the same kind.
fn add(pieces: &mut Vec<Delta>, is_thought: bool, text: &str) {
    match (pieces.last_mut(), is_thought) {
        _ if text.is_empty() => {}
        (Some(Delta::Reasoning(last)), true) | (Some(Delta::Text(last)), false) => {
            last.push_str(text);
        }
        (_, true) => pieces.push(Delta::Reasoning(text.to_owned())),
        (_, false) => pieces.push(Delta::Text(text.to_owned())),
    }
}

/// Whether a sentence of the text runs straight into a closing tag that nothing has opened.
pub(super) fn closes_in_mid_line(text: &str) -> bool {
    let Some((before, _)) = text.split_once(CLOSE) else { return false };
    let is_quoted = before.contains(OPEN) || FENCES.iter().any(|fence| before.contains(fence));
    !is_quoted && !before.starts_with(DATA_STARTS) && before.ends_with(['.', '!', '?', ')'])
}

impl ThinkFilter {
    pub(super) fn new(begins_in_thought: bool) -> Self {
        Self {
            place: if begins_in_thought { Place::InThought } else { Place::BeforeWords },
            is_in_code: false,
            is_data: None,
            held: String::new(),
            has_thought: begins_in_thought,
            has_closed: false,
            has_closed_unopened: false,
        }
    }

    /// Takes a chunk, and gives the text and the reasoning that are certain by now.
    pub(super) fn push(&mut self, chunk: &str) -> Vec<Delta> {
        let text = std::mem::take(&mut self.held) + chunk;
        let mut pieces = Vec::new();
        let mut rest = text.as_str();
        while !rest.is_empty() {
            rest = match self.place {
                Place::InThought => self.read_thought(rest, &mut pieces),
                Place::InLine => self.read_line(rest, &mut pieces),
                Place::BeforeWords | Place::LineStart => self.read_line_start(rest, &mut pieces),
            };
        }
        pieces
    }

    /// Gives what is held back.
    pub(super) fn finish(&mut self) -> Vec<Delta> {
        let mut pieces = Vec::new();
        add(&mut pieces, self.place == Place::InThought, &std::mem::take(&mut self.held));
        pieces
    }

    fn read_thought<'a>(&mut self, text: &'a str, pieces: &mut Vec<Delta>) -> &'a str {
        if let Some((thought, rest)) = text.split_once(CLOSE) {
            add(pieces, true, thought);
            (self.place, self.has_closed) = (Place::BeforeWords, true);
            return rest;
        }
        let certain = text
            .rfind('<')
            .filter(|start| CLOSE.starts_with(&text[*start..]))
            .unwrap_or(text.len());
        add(pieces, true, &text[..certain]);
        self.held = text[certain..].to_owned();
        ""
    }

    fn read_line<'a>(&mut self, text: &'a str, pieces: &mut Vec<Delta>) -> &'a str {
        let (line, rest) = text.split_at(text.find('\n').map_or(text.len(), |newline| newline + 1));
        add(pieces, false, line);
        if line.ends_with('\n') {
            self.place = Place::LineStart;
        }
        rest
    }

    fn read_line_start<'a>(&mut self, mut text: &'a str, pieces: &mut Vec<Delta>) -> &'a str {
        if self.place == Place::BeforeWords && self.has_closed {
            text = text.trim_start();
        }
        let start = if self.place == Place::BeforeWords { text.trim_start() } else { text };
        if !self.is_in_code && self.is_data != Some(true) {
            if let Some(rest) = start.strip_prefix(OPEN) {
                if self.is_data.is_some() && !rest.contains(CLOSE) {
                    self.held = text.to_owned();
                    return "";
                }
                (self.place, self.has_thought) = (Place::InThought, true);
                return rest;
            }
            if let Some(rest) = start.strip_prefix(CLOSE).filter(|_| !self.has_thought) {
                // What has not been shown yet can still be put right.
                if let Some(Delta::Text(thought)) = pieces.pop() {
                    add(pieces, true, &thought);
                }
                (self.has_thought, self.has_closed, self.has_closed_unopened) = (true, true, true);
                (self.place, self.is_data) = (Place::BeforeWords, None);
                return rest;
            }
        }
        if [OPEN, CLOSE]
            .iter()
            .chain(&FENCES)
            .any(|mark| mark.len() > start.len() && mark.starts_with(start))
        {
            self.held = text.to_owned();
            return "";
        }
        self.is_in_code ^= FENCES.iter().any(|fence| start.starts_with(fence));
        self.is_data.get_or_insert(start.starts_with(DATA_STARTS));
        add(pieces, false, &text[..text.len() - start.len()]);
        self.place = Place::InLine;
        start
    }
}

#[cfg(test)]
mod tests {
    use praisonai_fuzz::{babble, rounds};

    use super::*;

    /// The answer and the thought.
    fn parted<'a>(chunks: impl Iterator<Item = &'a str>, begins_in_thought: bool) -> [String; 2] {
        let mut filter = ThinkFilter::new(begins_in_thought);
        let mut pieces: Vec<_> = chunks.flat_map(|chunk| filter.push(chunk)).collect();
        pieces.extend(filter.finish());
        let mut parts = [String::new(), String::new()];
        for piece in pieces {
            match piece {
                Delta::Text(text) => parts[0] += &text,
                Delta::Reasoning(text) => parts[1] += &text,
                _ => panic!("the filter gives only words"),
            }
        }
        parts
    }

    #[test]
    fn fuzz_no_word_is_lost_and_chunks_make_no_difference() {
        for mut random in rounds(5000) {
            let text =
                babble(&mut random, "<think>¦</think>¦<¦</¦<thi¦\n¦\n¦ ¦```¦~~~¦`¦{¦wörd¦wörd", 12);
            let begins_in_thought = random.bool();
            let whole = parted([text.as_str()].into_iter(), begins_in_thought);
            assert_eq!(
                whole.concat().matches("wörd").count(),
                text.matches("wörd").count(),
                "{text:?}"
            );
            // Text that has been shown stays text, even if a lone closing tag comes after it.
            if !begins_in_thought && text.contains(CLOSE) && !text.starts_with(OPEN) {
                continue;
            }
            assert_eq!(
                parted(text.split_inclusive(|_| true), begins_in_thought),
                whole,
                "{text:?}"
            );
        }
    }
}

//! Finds the user's keys in text, so that no store and no request holds one.
//!
//! Text is cut in many places: a long line, the middle of a long output, a summary. So the start or
//! the end of a key counts as well as the whole of it, if the piece is too telling to be chance.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, PoisonError, RwLock};

use serde_json::Value;

use crate::words::REDACTED;
use crate::{EventKind, Part};

/// A vendor's own prefix, such as `sk-ant-api03-`, is no secret, and is at most this long.
const LONGEST_VENDOR_PREFIX: usize = 13;
/// How far the start of a key must reach beyond the vendor's prefix to count.
const PAST_VENDOR_PREFIX: usize = 4;
/// The shortest start of a key that counts.
const SHORTEST_START: usize = 10;
/// The shortest end of a key that counts, at the start of a line, where a cut leaves it.
const SHORTEST_END: usize = 8;
/// A piece of this length counts wherever it stands, and even if it looks like a word.
const LONG_PIECE: usize = 16;
/// A piece with fewer kinds of character belongs to a placeholder, such as `sk-000000000000`.
const FEWEST_KINDS: usize = 5;

/// Texts that must not be stored or sent, such as API keys. A clone is cheap, and shares what is added.
///
/// It is not `Debug`, because it holds them.
#[derive(Clone, Default)]
pub struct Secrets(Arc<RwLock<Arc<[Key]>>>);

#[derive(Clone)]
struct Key {
    text: String,
    /// Where its shortest start that counts ends.
    start_until: usize,
    /// Where its shortest end that counts begins.
    end_from: usize,
    /// That start and that end, as they are written in JSON.
    in_json: [String; 2],
}

impl Key {
    fn new(text: String) -> Self {
        let front = &text[..text.floor_char_boundary(LONGEST_VENDOR_PREFIX)];
        let vendor_prefix = front.rfind(['-', '_']).map_or(0, |at| at + 1);
        let start_until =
            text.ceil_char_boundary(SHORTEST_START.max(vendor_prefix + PAST_VENDOR_PREFIX));
        let end_from = text.floor_char_boundary(text.len().saturating_sub(SHORTEST_END));
        let in_json = [&text[..start_until], &text[end_from..]].map(|piece| {
            let quoted = Value::from(piece).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        });
        Self { text, start_until, end_from, in_json }
    }

    /// Adds the places in `text` that hold this key, its start or its end.
    fn find(&self, text: &str, found: &mut Vec<Range<usize>>) {
        for at in occurrences(text, &self.text[..self.start_until]) {
            let length = common_length(text[at..].chars(), self.text.chars());
            if length == self.text.len() || is_telling(&self.text[..length]) {
                found.push(at..at + length);
            }
        }
        let shortest_end = &self.text[self.end_from..];
        for at in occurrences(text, shortest_end) {
            let until = at + shortest_end.len();
            let from = until - common_length(text[..until].chars().rev(), self.text.chars().rev());
            let starts_line = from == 0 || text[..from].ends_with('\n');
            if (starts_line || until - from >= LONG_PIECE) && is_telling(&text[from..until]) {
                found.push(from..until);
            }
        }
    }

    /// Where the longest end of `text` begins that more text could make into this key.
    fn unfinished_in(&self, text: &str) -> Option<usize> {
        let earliest = (text.len() + 1).saturating_sub(self.text.len());
        (earliest..text.len())
            .find(|&at| text.is_char_boundary(at) && self.text.starts_with(&text[at..]))
    }
}

/// Every place where `piece` begins, including those that overlap.
fn occurrences(text: &str, piece: &str) -> Vec<usize> {
    let mut places = Vec::new();
    let mut from = 0;
    while let Some(offset) = text[from..].find(piece) {
        places.push(from + offset);
        from = text.ceil_char_boundary(from + offset + 1);
    }
    places
}

/// For how many bytes two texts agree.
fn common_length(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(a, b)| a == b).map(|(letter, _)| letter.len_utf8()).sum()
}

/// Whether a piece of a key is unlikely to be ordinary text. Local servers are given keys such as
/// `sk-no-key-required`, and the word `required` must stay.
fn is_telling(piece: &str) -> bool {
    let is_words = piece.chars().all(|letter| letter.is_lowercase() || "-_".contains(letter));
    let kinds: BTreeSet<char> = piece.chars().collect();
    kinds.len() >= FEWEST_KINDS && (!is_words || piece.len() >= LONG_PIECE)
}

/// `text[from..]`, with a stand-in for each of `places`, which are in order.
fn replace(text: &str, places: &[Range<usize>], mut from: usize) -> String {
    let mut replaced = String::new();
    for place in places {
        if place.end > from {
            replaced += &text[from..place.start.max(from)];
            replaced += REDACTED;
            from = place.end;
        }
    }
    replaced + &text[from..]
}

impl Secrets {
    /// An empty text is no secret.
    pub fn new(texts: impl IntoIterator<Item = String>) -> Self {
        let secrets = Self::default();
        secrets.add(texts);
        secrets
    }

    /// Hides these from now on, as for a key that has just been fetched.
    pub fn add(&self, texts: impl IntoIterator<Item = String>) {
        let mut keys = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let is_new = |text: &String| !text.is_empty() && keys.iter().all(|key| key.text != *text);
        *keys =
            keys.iter().cloned().chain(texts.into_iter().filter(is_new).map(Key::new)).collect();
    }

    /// The texts themselves.
    pub fn texts(&self) -> Vec<String> {
        self.keys().iter().map(|key| key.text.clone()).collect()
    }

    fn keys(&self) -> Arc<[Key]> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Whether `text` holds a key, or a telling piece of one.
    pub fn are_in(&self, text: &str) -> bool {
        !self.find(text).is_empty()
    }

    /// The text, with [`REDACTED`] in place of each key and each telling piece of one.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let places = self.find(text);
        if places.is_empty() { text.into() } else { replace(text, &places, 0).into() }
    }

    /// Redacts every text in an event. A key can turn up in any: a file, an output or a paste.
    pub fn redact_event(&self, mut kind: EventKind) -> EventKind {
        let keys = self.keys();
        if keys.is_empty() {
            return kind;
        }
        if let EventKind::ReplyReceived(reply) = &mut kind {
            self.redact_across(&mut reply.parts);
        }
        let Ok(json) = serde_json::to_string(&kind) else { return kind };
        if !keys.iter().flat_map(|key| &key.in_json).any(|piece| json.contains(piece)) {
            return kind;
        }
        let Ok(mut value) = serde_json::from_str(&json) else { return kind };
        self.redact_value(&mut value);
        // This fails only for a key that is one of the log's own words, and so is no secret.
        EventKind::from_json(&value).unwrap_or(kind)
    }

    /// A filter for one text that arrives in chunks.
    pub fn stream(&self) -> RedactedStream {
        RedactedStream { secrets: self.clone(), unfinished: String::new(), released: 0 }
    }

    /// The parts of a reply are joined when it is shown, so a key may lie across them.
    fn redact_across(&self, parts: &mut [Part]) {
        let mut answer = self.stream();
        let mut reasoning = self.stream();
        for part in parts {
            let (stream, text) = match part {
                Part::Text { text, .. } => (&mut answer, text),
                Part::Reasoning { text, .. } => (&mut reasoning, text),
                Part::Call(_) => continue,
            };
            *text = stream.push(text) + &stream.flush();
        }
    }

    fn redact_value(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.redact(text).into_owned(),
            Value::Array(items) => {
                for item in items {
                    self.redact_value(item);
                }
            }
            Value::Object(fields) => {
                for (name, mut field) in std::mem::take(fields) {
                    self.redact_value(&mut field);
                    fields.insert(self.redact(&name).into_owned(), field);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// The places to redact, in order. Those that overlap are joined.
    fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for key in self.keys().iter() {
            key.find(text, &mut found);
        }
        found.sort_by_cached_key(|place| place.start);
        let mut places: Vec<Range<usize>> = Vec::new();
        for place in found {
            match places.last_mut() {
                Some(last) if place.start < last.end => last.end = last.end.max(place.end),
                _ => places.push(place),
            }
        }
        places
    }
}

/// Redacts a text that arrives in chunks. It holds back only an end that could begin a key.
pub struct RedactedStream {
    secrets: Secrets,
    /// The end of the text so far, which more text could make into a key.
    unfinished: String,
    /// How much of `unfinished` a flush has let out.
    released: usize,
}

impl RedactedStream {
    /// Takes a chunk, and gives what may be shown now.
    pub fn push(&mut self, chunk: &str) -> String {
        let mut text = std::mem::take(&mut self.unfinished) + chunk;
        let mut places = self.secrets.find(&text);
        let keys = self.secrets.keys();
        let starts = keys.iter().filter_map(|key| key.unfinished_in(&text));
        let mut held_from = starts.min().unwrap_or(text.len());
        // The end of one key may look like the start of the next.
        if let Some(place) = places.iter().find(|place| place.contains(&held_from)) {
            held_from = place.start;
        }
        places.retain(|place| place.end <= held_from);
        self.unfinished = text.split_off(held_from);
        let shown = replace(&text, &places, self.released.min(held_from));
        self.released = self.released.saturating_sub(held_from);
        shown
    }

    /// Gives what is held back, redacted if it is a telling piece. If later chunks complete a key all
    /// the same, they are redacted.
    pub fn flush(&mut self) -> String {
        let shown = replace(&self.unfinished, &self.secrets.find(&self.unfinished), self.released);
        self.released = self.unfinished.len();
        shown
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Reply;

    const KEY: &str = "sk-ant-api03-Zq8vT2mXw9LbN4cRy7Hs";

    fn secrets(keys: &[&str]) -> Secrets {
        Secrets::new(keys.iter().map(|key| (*key).to_owned()))
    }

    fn starred(text: &str) -> String {
        text.replace(REDACTED, "*")
    }

    #[test]
    fn a_key_goes_with_its_telling_pieces_and_ordinary_text_stays() {
        let secrets = secrets(&[KEY, "sk-no-key-required", "sk-000000000000000000"]);
        for (text, expected) in [
            (format!("é{KEY}{KEY}, {KEY}."), "é**, *."),
            (format!("{} [cut]", &KEY[..17]), "* [cut]"),
            (format!("[left out]\n{} on", &KEY[25..]), "[left out]\n* on"),
            (format!("…{}", &KEY[14..]), "…*"),
            ("sk-no-key-required sk-000000000000000000".to_owned(), "* *"),
        ] {
            assert_eq!(starred(&secrets.redact(&text)), expected, "{text}");
        }
        for text in ["Keys look like sk-ant-api03-…", "required", "00000000000000000000", ""] {
            assert_eq!(secrets.redact(text), text);
        }
    }

    #[test]
    fn a_stream_holds_back_only_what_could_begin_a_key() {
        let mut stream = secrets(&[KEY]).stream();
        for (chunk, shown) in [("Hello", "Hello"), (" tas", " ta"), ("k", ""), ("!", "sk!")] {
            assert_eq!(stream.push(chunk), shown);
        }
        assert_eq!(stream.push(&KEY[..20]), "");
        assert_eq!(stream.flush(), REDACTED);
        assert_eq!(stream.flush(), "");
    }

    #[test]
    fn however_a_text_is_cut_a_stream_gives_what_the_whole_would() {
        let keys = [KEY, "sk-ant-api03-Zq8vT2mXw9LbN4cRy7Hs-longer1", "schlüssel-9Xs4Ws"];
        let secrets = secrets(&keys);
        let words = [keys[0], keys[1], keys[2], &KEY[..20], "s", "sk-", " é ", "schl", "\n"];
        for seed in 0..2000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let text: String = (0..8).map(|_| words[random.usize(..words.len())]).collect();
            let mut stream = secrets.stream();
            let mut shown = String::new();
            let mut rest = text.as_str();
            while !rest.is_empty() {
                let (chunk, after) = rest.split_at(rest.ceil_char_boundary(random.usize(1..30)));
                shown += &stream.push(chunk);
                rest = after;
            }
            shown += &stream.flush();
            assert_eq!(shown, secrets.redact(&text), "seed {seed}: {text}");
            assert!(!shown.contains("Zq8v") && !shown.contains("9Xs4"), "seed {seed}: {shown}");
        }
    }

    #[test]
    fn a_key_is_found_in_any_text_of_an_event_and_across_the_parts_of_a_reply() {
        let secrets = secrets(&["pass\"word\\123", "sk-0123456789"]);
        let error = |message: &str| EventKind::ErrorOccurred { message: message.to_owned() };
        assert_eq!(secrets.redact_event(error("pass\"word\\123")), error(REDACTED));
        assert_eq!(secrets.redact_event(error("sk-other")), error("sk-other"));

        let reply = |texts: [&str; 2]| {
            EventKind::ReplyReceived(Reply {
                parts: texts.map(Part::text).into(),
                ..Reply::default()
            })
        };
        let expected = reply(["sk-0123", REDACTED]);
        assert_eq!(secrets.redact_event(reply(["sk-0123", "456789"])), expected);
    }
}

//! Writes a request's body. The long texts that the last body had are copied from it, and not escaped again.

use std::collections::HashMap;
use std::ops::Range;

use bytes::Bytes;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_128;

/// A shorter text is escaped about as quickly as it is looked up.
const LONG_TEXT_BYTES: usize = 256;

/// A body, with the place in it of each long text, by that text's hash.
#[derive(Default)]
pub(crate) struct WrittenBody {
    pub(crate) bytes: Bytes,
    places: HashMap<u128, Range<usize>>,
}

impl WrittenBody {
    /// The tree is let go of as it is written, so that a long history is not held once more.
    pub(crate) fn followed_by(&self, tree: Value) -> Self {
        let mut writer = Writer {
            earlier: self,
            bytes: Vec::with_capacity(self.bytes.len() * 9 / 8),
            places: HashMap::new(),
        };
        writer.write(tree);
        Self { bytes: writer.bytes.into(), places: writer.places }
    }
}

struct Writer<'a> {
    earlier: &'a WrittenBody,
    bytes: Vec<u8>,
    places: HashMap<u128, Range<usize>>,
}

impl Writer<'_> {
    fn write(&mut self, value: Value) {
        match value {
            Value::String(text) if text.len() >= LONG_TEXT_BYTES => {
                let (hash, start) = (xxh3_128(text.as_bytes()), self.bytes.len());
                match self.earlier.places.get(&hash) {
                    Some(place) => self.bytes.extend_from_slice(&self.earlier.bytes[place.clone()]),
                    None => self.encode(&Value::String(text)),
                }
                self.places.insert(hash, start..self.bytes.len());
            }
            Value::Array(items) => self.write_list(*b"[]", items, Self::write),
            Value::Object(fields) => self.write_list(*b"{}", fields, |writer, (key, value)| {
                writer.encode(&Value::String(key));
                writer.bytes.push(b':');
                writer.write(value);
            }),
            other => self.encode(&other),
        }
    }

    fn write_list<T>(
        &mut self,
        [open, close]: [u8; 2],
        items: impl IntoIterator<Item = T>,
        write: fn(&mut Self, T),
    ) {
        self.bytes.push(open);
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.bytes.push(b',');
            }
            write(self, item);
        }
        self.bytes.push(close);
    }

    fn encode(&mut self, value: &Value) {
        serde_json::to_writer(&mut self.bytes, value).expect("a vector takes any JSON");
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_body_is_the_same_whatever_came_before_it() {
        let long = |word: &str| format!("{word} \"é\"\n").repeat(99);
        let trees = [
            json!({"a": [long("x"), 1.5, null], "b\n": {}}),
            json!([long("y"), {"c": long("x")}, long("x"), []]),
            json!(long("y")),
        ];
        let mut body = WrittenBody::default();
        for tree in trees {
            body = body.followed_by(tree.clone());
            assert_eq!(body.bytes, tree.to_string());
        }
    }
}

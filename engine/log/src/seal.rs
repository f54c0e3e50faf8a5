//! The frame around each value that is stored, which lets the value vouch for itself.
//!
//! A sealed value can be found and checked in the bare bytes of a file whose tables are lost.

use xxhash_rust::xxh3::xxh3_64;

use crate::pages::bytes_at;

/// The first byte of a frame. UTF-8 never has it, so no text can be taken for a frame, and no frame
/// for the plain JSON of format 1.
const MARK: u8 = 0xFF;
const CHECKSUM_AT: usize = 2;
const SEQ_AT: usize = 10;
const PREVIOUS_AT: usize = 18;
const LENGTH_AT: usize = 22;
const BODY_AT: usize = 26;

/// What a frame holds. This is its second byte.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(crate) enum Content {
    Event = b'e',
    Summary = b's',
    State = b'f',
}

/// A value with its place in the log.
#[derive(Clone, Copy)]
pub(crate) struct Sealed<'a> {
    /// The number of the event, or of the last event that the value covers.
    pub(crate) seq: u64,
    /// For an event, the [`fingerprint`] of the record before it. It tells the record that was
    /// committed from one with the same `seq` that a crash left behind.
    pub(crate) previous: u32,
    pub(crate) body: &'a [u8],
}

impl<'a> Sealed<'a> {
    pub(crate) fn to_bytes(self, content: Content) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(BODY_AT + self.body.len());
        bytes.extend([MARK, content as u8]);
        bytes.resize(SEQ_AT, 0);
        bytes.extend(self.seq.to_le_bytes());
        bytes.extend(self.previous.to_le_bytes());
        // redb refuses a value of over 3 GiB, so no length that is stored is cut short.
        bytes.extend((self.body.len() as u32).to_le_bytes());
        bytes.extend_from_slice(self.body);
        let checksum = xxh3_64(&bytes[SEQ_AT..]);
        bytes[CHECKSUM_AT..SEQ_AT].copy_from_slice(&checksum.to_le_bytes());
        bytes
    }

    /// The frame that `bytes` begin with, if it is sound.
    pub(crate) fn open(bytes: &'a [u8], content: Content) -> Option<Self> {
        if !bytes.starts_with(&[MARK, content as u8]) {
            return None;
        }
        let length = u32::from_le_bytes(bytes_at(bytes, LENGTH_AT)?) as usize;
        let frame = bytes.get(..BODY_AT + length)?;
        if xxh3_64(&frame[SEQ_AT..]) != u64::from_le_bytes(bytes_at(frame, CHECKSUM_AT)?) {
            return None;
        }
        Some(Self {
            seq: u64::from_le_bytes(bytes_at(frame, SEQ_AT)?),
            previous: u32::from_le_bytes(bytes_at(frame, PREVIOUS_AT)?),
            body: &frame[BODY_AT..],
        })
    }

    /// Every sound frame anywhere in a file, each with its bytes.
    pub(crate) fn find_all(file: &'a [u8], content: Content) -> Vec<(Self, &'a [u8])> {
        let mut found = Vec::new();
        for start in memchr::memmem::find_iter(file, &[MARK, content as u8]) {
            if let Some(sealed) = Self::open(&file[start..], content) {
                found.push((sealed, &file[start..start + BODY_AT + sealed.body.len()]));
            }
        }
        found
    }
}

/// Stands for a stored record, of either format, in the record after it.
pub(crate) fn fingerprint(record: &[u8]) -> u32 {
    xxh3_64(record) as u32
}

/// Whether a sound record was written after the one with this fingerprint. Format 1 does not say.
pub(crate) fn follows(record: &[u8], previous: u32) -> bool {
    record.first() != Some(&MARK) || bytes_at(record, PREVIOUS_AT) == Some(previous.to_le_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_with_any_bit_changed_or_its_end_missing_is_neither_sound_nor_json() {
        let bytes = Sealed { seq: 7, previous: 3, body: b"[2,1.5]" }.to_bytes(Content::Event);
        assert_eq!(Sealed::open(&bytes, Content::Event).unwrap().body, b"[2,1.5]");
        assert!(Sealed::open(&bytes, Content::Summary).is_none());
        for bit in 0..bytes.len() * 8 {
            let mut changed = bytes.clone();
            changed[bit / 8] ^= 1 << (bit % 8);
            assert!(Sealed::open(&changed, Content::Event).is_none());
            assert!(serde_json::from_slice::<serde_json::Value>(&changed).is_err());
            assert!(Sealed::open(&bytes[..bit / 8], Content::Event).is_none());
        }
    }
}

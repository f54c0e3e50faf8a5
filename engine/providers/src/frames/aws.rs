//! Cuts AWS's event stream into frames.
//!
//! A message is its length, the length of its headers and a checksum, four bytes each; then the headers,
//! the payload and another checksum. A chunk's payload holds the model's own frame in base64.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use bytes::{Buf, BytesMut};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::{Body, Frames, MAX_REPLY_BYTES, too_large};
use crate::ProviderError;
use crate::wire::json::text;

const PRELUDE_BYTES: usize = 12;
const CHECKSUM_BYTES: usize = 4;
/// The type of a header whose value is text, as all of Bedrock's are.
const TEXT_HEADER: u8 = 7;

pub(super) fn split(body: Body) -> Frames {
    let mut buffer = BytesMut::new();
    let frames_by_chunk = body.map(move |bytes| {
        buffer.extend_from_slice(&bytes?);
        let mut frames = Vec::new();
        while buffer.len() >= PRELUDE_BYTES {
            let length = (&buffer[..]).get_u32() as usize;
            if length > MAX_REPLY_BYTES {
                frames.push(Err(too_large()));
                break;
            }
            if buffer.len() < length {
                break;
            }
            let broken =
                || ProviderError::transient("The stream is broken: a message cannot be read.");
            frames.push(frame_in(&buffer.split_to(length)).ok_or_else(broken));
            if frames.last().is_some_and(Result::is_err) {
                break;
            }
        }
        Ok::<_, ProviderError>(stream::iter(frames))
    });
    frames_by_chunk.try_flatten().boxed()
}

/// An exception becomes a frame with an `error`.
fn frame_in(message: &[u8]) -> Option<String> {
    let headers_length = message.get(4..)?.try_get_u32().ok()? as usize;
    let content = message.get(PRELUDE_BYTES..message.len().checked_sub(CHECKSUM_BYTES)?)?;
    let (headers, payload) = content.split_at_checked(headers_length)?;
    let payload: Value = serde_json::from_slice(payload).unwrap_or_default();
    if let Some(kind) =
        header(headers, ":exception-type").or_else(|| header(headers, ":error-code"))
    {
        let message = header(headers, ":error-message").unwrap_or(text(&payload, "message"));
        return Some(json!({"error": {"type": kind, "message": message}}).to_string());
    }
    String::from_utf8(BASE64_STANDARD.decode(text(&payload, "bytes")).ok()?).ok()
}

fn header<'a>(mut headers: &'a [u8], wanted: &str) -> Option<&'a str> {
    loop {
        let length = headers.try_get_u8().ok()?;
        let name = headers.split_off(..usize::from(length))?;
        if headers.try_get_u8().ok()? != TEXT_HEADER {
            return None;
        }
        let length = headers.try_get_u16().ok()?;
        let value = headers.split_off(..usize::from(length))?;
        if name == wanted.as_bytes() {
            return str::from_utf8(value).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use praisonai_fuzz::rounds;

    use super::*;

    fn message(headers: &[u8], payload: &str) -> Vec<u8> {
        let length = PRELUDE_BYTES + headers.len() + payload.len() + CHECKSUM_BYTES;
        let [length, headers_length] = [length, headers.len()].map(|it| (it as u32).to_be_bytes());
        [&length, &headers_length, &[0; 4], headers, payload.as_bytes(), &[0; 4]].concat()
    }

    /// The frames before the first error, and whether there was one.
    fn frames(bytes: &[u8], piece: usize) -> (Vec<String>, bool) {
        use futures_util::FutureExt;
        let pieces: Vec<_> = bytes.chunks(piece).map(|it| Ok(it.to_vec().into())).collect();
        let mut all = split(stream::iter(pieces).boxed());
        let mut frames = Vec::new();
        while let Some(frame) = all.next().now_or_never().unwrap() {
            let Ok(frame) = frame else { return (frames, true) };
            frames.push(frame);
        }
        (frames, false)
    }

    #[test]
    fn fuzz_a_damaged_stream_gives_one_outcome_however_it_is_cut() {
        let chunk = message(b"\x01a\x07\0\x01b", r#"{"bytes": "e30="}"#);
        let exception = message(b"\x0f:exception-type\x07\0\x01x", r#"{"message": "no"}"#);
        let good = [&chunk[..], &chunk, &exception].concat();
        assert_eq!(frames(&good, 1).0[..2], ["{}", "{}"]);
        for mut random in rounds(3000) {
            let mut bytes = good.clone();
            for _ in 0..random.usize(1..4) {
                bytes[random.usize(..good.len())] = if random.bool() { 0 } else { random.u8(..) };
            }
            assert_eq!(
                frames(&bytes, random.usize(1..20)),
                frames(&bytes, usize::MAX),
                "{bytes:?}"
            );
        }
    }
}

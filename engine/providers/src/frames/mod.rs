//! Cuts a response body into frames, each of which is one JSON text.

mod aws;
pub(crate) mod batch;

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use praisonai_state::words;
use sse_stream::SseByteStream;

use crate::{ErrorKind, ProviderError};

/// The most that one frame, or the content of one reply, may hold.
pub(crate) const MAX_REPLY_BYTES: usize = 32 << 20;

/// The bytes of a response, as they arrive.
pub type Body = BoxStream<'static, Result<Bytes, ProviderError>>;
pub(crate) type Frames = BoxStream<'static, Result<String, ProviderError>>;

/// How a wire format separates the frames of a streamed reply.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Framing {
    ServerSentEvents,
    JsonLines,
    AwsEvents,
}

pub(crate) fn too_large() -> ProviderError {
    let message = format!("The reply is larger than the limit of {} MiB.", MAX_REPLY_BYTES >> 20);
    ProviderError::new(ErrorKind::Other, message)
}

/// A server may answer in one block though it was asked to stream, and may label either form as
/// the other, so the first byte decides how the body is cut.
pub(crate) async fn split(mut body: Body, framing: Framing) -> Result<Frames, ProviderError> {
    let first_chunk = loop {
        match body.try_next().await? {
            Some(bytes) if bytes.trim_ascii().is_empty() => {}
            Some(bytes) => break bytes,
            None => return Ok(stream::empty().boxed()),
        }
    };
    let first_byte = first_chunk.trim_ascii().first().copied();
    let body = stream::iter([Ok(first_chunk)]).chain(body).boxed();
    match first_byte {
        Some(b'{') if framing == Framing::JsonLines => Ok(split_lines(body)),
        Some(0) if framing == Framing::AwsEvents => Ok(aws::split(body)),
        Some(b'{' | b'[') => Ok(stream::once(read_to_string(body)).boxed()),
        Some(b'<') => {
            let page = words::excerpt(&read_to_string(body).await?, 120);
            Err(ProviderError::setup(format!(
                "The server sent a web page and no reply. Check the base URL. ({page})"
            )))
        }
        _ => Ok(split_events(body)),
    }
}

pub(crate) async fn read_to_string(mut body: Body) -> Result<String, ProviderError> {
    let mut all = Vec::new();
    while let Some(bytes) = body.try_next().await? {
        all.extend_from_slice(&bytes);
        if all.len() > MAX_REPLY_BYTES {
            return Err(too_large());
        }
    }
    Ok(String::from_utf8_lossy(&all).into_owned())
}

fn split_lines(body: Body) -> Frames {
    // The last line may lack its line break.
    let terminated = body.chain(stream::iter([Ok(Bytes::from_static(b"\n"))]));
    let mut line = Vec::new();
    let lines_by_chunk = terminated.map(move |bytes| {
        let mut lines = Vec::new();
        for piece in bytes?.split_inclusive(|byte| *byte == b'\n') {
            line.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                lines.push(Ok(String::from_utf8_lossy(&line).into_owned()));
                line.clear();
            }
        }
        if line.len() > MAX_REPLY_BYTES { Err(too_large()) } else { Ok(stream::iter(lines)) }
    });
    lines_by_chunk.try_flatten().boxed()
}

fn split_events(body: Body) -> Frames {
    // The parser has no limit of its own, so the bytes that go in between two events are counted.
    let bytes_since_event = Arc::new(AtomicUsize::new(0));
    let counter = bytes_since_event.clone();
    let bounded = body.map(move |bytes| {
        let bytes = bytes?;
        let before = counter.fetch_add(bytes.len(), Ordering::Relaxed);
        if before > MAX_REPLY_BYTES { Err(too_large()) } else { Ok(bytes) }
    });
    // The parser drops a last event that lacks its blank line.
    let terminated = bounded.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))]));
    let frames = SseByteStream::new(terminated).map(move |event| {
        bytes_since_event.store(0, Ordering::Relaxed);
        match event {
            Ok(event) => Ok(event.data.unwrap_or_default()),
            Err(error) => Err(parser_error(&error)),
        }
    });
    frames.boxed()
}

/// The parser wraps an error of the body in one of its own, and the inner one says more.
fn parser_error(error: &dyn Error) -> ProviderError {
    match error.source().and_then(|source| source.downcast_ref::<ProviderError>()) {
        Some(of_body) => of_body.clone(),
        None => ProviderError::transient(format!("The stream is broken: {error}")),
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    /// The frames of a body that arrives a byte at a time.
    fn frames(body: &'static str, framing: Framing) -> Result<Vec<String>, ProviderError> {
        let bytes = body.as_bytes().chunks(1).map(|byte| Ok(Bytes::from_static(byte)));
        let frames = async {
            let frames = split(stream::iter(bytes).boxed(), framing).await?;
            frames.map_ok(|frame| frame.trim().to_owned()).try_collect().await
        };
        frames.now_or_never().unwrap()
    }

    #[test]
    fn the_first_byte_decides_how_a_body_is_cut() {
        for (body, framing, expected) in [
            ("data: é\n\ndata: 2", Framing::ServerSentEvents, &["é", "2"][..]),
            ("data: 1", Framing::JsonLines, &["1"]),
            ("\n{\n}", Framing::ServerSentEvents, &["{\n}"]),
            ("{é}\n{2}", Framing::JsonLines, &["{é}", "{2}"]),
            (" \n", Framing::ServerSentEvents, &[]),
        ] {
            assert_eq!(frames(body, framing).unwrap(), expected, "{body}");
        }
    }

    #[test]
    fn a_web_page_means_that_the_endpoint_is_wrong() {
        let error = frames("<html>", Framing::ServerSentEvents).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Setup);
    }
}

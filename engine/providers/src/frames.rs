//! Cuts a response body into frames, each of which is one JSON text.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use praisonai_state::words;
use sse_stream::SseByteStream;

use crate::{Api, ErrorKind, ProviderError};

/// The most that one frame, or the content of one reply, may hold.
pub(crate) const MAX_REPLY_BYTES: usize = 32 << 20;

pub type Body = BoxStream<'static, Result<Bytes, ProviderError>>;
pub(crate) type Frames = BoxStream<'static, Result<String, ProviderError>>;

pub(crate) fn too_large() -> ProviderError {
    let message = format!("The reply is larger than the limit of {} MiB.", MAX_REPLY_BYTES >> 20);
    ProviderError::new(ErrorKind::Other, message)
}

/// A server may answer in one block though it was asked to stream, and label either form as the
/// other, so the first byte decides.
pub(crate) async fn split(api: Api, mut body: Body) -> Result<Frames, ProviderError> {
    let first = loop {
        match body.try_next().await? {
            Some(bytes) if bytes.trim_ascii().is_empty() => {}
            Some(bytes) => break bytes,
            None => return Ok(stream::empty().boxed()),
        }
    };
    let opening = first.trim_ascii().first().copied();
    let body = stream::iter([Ok(first)]).chain(body).boxed();
    match opening {
        Some(b'{') if api == Api::Ollama => Ok(lines(body)),
        Some(b'{' | b'[') => Ok(stream::once(whole(body)).boxed()),
        Some(b'<') => {
            let page = words::excerpt(&whole(body).await?, 120);
            let message =
                format!("The server sent a web page and no reply. Check the base URL. ({page})");
            Err(ProviderError::new(ErrorKind::Setup, message))
        }
        _ => Ok(events(body)),
    }
}

pub(crate) async fn whole(mut body: Body) -> Result<String, ProviderError> {
    let mut all = Vec::new();
    while let Some(bytes) = body.try_next().await? {
        all.extend_from_slice(&bytes);
        if all.len() > MAX_REPLY_BYTES {
            return Err(too_large());
        }
    }
    Ok(String::from_utf8_lossy(&all).into_owned())
}

/// One frame a line.
fn lines(body: Body) -> Frames {
    let mut begun = Vec::new();
    let cut = body.chain(stream::iter([Ok(Bytes::from_static(b"\n"))])).map(move |bytes| {
        let mut lines = Vec::new();
        for piece in bytes?.split_inclusive(|byte| *byte == b'\n') {
            begun.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                lines.push(Ok(String::from_utf8_lossy(&std::mem::take(&mut begun)).into_owned()));
            }
        }
        if begun.len() > MAX_REPLY_BYTES { Err(too_large()) } else { Ok(stream::iter(lines)) }
    });
    cut.try_flatten().boxed()
}

fn events(body: Body) -> Frames {
    let unframed = Arc::new(AtomicUsize::new(0));
    let counter = unframed.clone();
    let bounded = body.map(move |bytes| {
        let bytes = bytes?;
        let before = counter.fetch_add(bytes.len(), Ordering::Relaxed);
        if before > MAX_REPLY_BYTES { Err(too_large()) } else { Ok(bytes) }
    });
    // The parser drops a last event that lacks its blank line.
    let closed = bounded.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))]));
    let frames = SseByteStream::new(closed).map(move |event| {
        unframed.store(0, Ordering::Relaxed);
        event.map(|event| event.data.unwrap_or_default()).map_err(|error| {
            let cause = std::error::Error::source(&error).and_then(|cause| cause.downcast_ref());
            let broken = || {
                ProviderError::new(ErrorKind::Transient, format!("The stream is broken: {error}"))
            };
            cause.cloned().unwrap_or_else(broken)
        })
    });
    frames.boxed()
}

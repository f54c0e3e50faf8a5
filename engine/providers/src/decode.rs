//! Turns a response body into deltas and, at its end, a reply.

use std::future::poll_fn;
use std::task::Poll;

use futures_util::{StreamExt, TryStreamExt, stream};
use praisonai_state::MAX_CALLS;

use crate::assembly::Assembly;
use crate::frames::{self, Body, Frames, MAX_REPLY_BYTES};
use crate::wire::Decoder;
use crate::{Api, Delta, DeltaStream, ErrorKind, ProviderError};

/// How many waiting frames are merged before the caller gets a turn.
const FRAMES_PER_DELTA: usize = 2048;

/// Decodes the body of a successful response. Frames that arrive together become one delta.
pub fn decode(api: Api, body: Body) -> DeltaStream {
    let deltas = async move {
        let frames = frames::split(api, body).await?;
        let reading =
            Reading { frames, decoder: api.decoder(), assembly: Assembly::default(), end: None };
        Ok(stream::unfold(Some(reading), |reading| async { Some(reading?.next().await) }))
    };
    stream::once(deltas).try_flatten().boxed()
}

struct Reading {
    frames: Frames,
    decoder: Box<dyn Decoder>,
    assembly: Assembly,
    /// Held back until the deltas before it are out.
    end: Option<Result<Delta, ProviderError>>,
}

impl Reading {
    async fn next(mut self) -> (Result<Delta, ProviderError>, Option<Self>) {
        loop {
            if let Some(delta) = self.assembly.deltas.pop_front() {
                return (Ok(delta), Some(self));
            }
            if let Some(end) = self.end {
                return (end, None);
            }
            let frame = self.frames.next().await;
            self.take(frame);
            for _ in 0..FRAMES_PER_DELTA {
                let waiting = if self.end.is_none() { self.waiting_frame().await } else { None };
                let Some(frame) = waiting else { break };
                self.take(frame);
            }
        }
    }

    /// The next frame, if it has already been read from the socket. The connection's task hands
    /// over one HTTP chunk each time it runs, so it is given a turn before the answer is no.
    async fn waiting_frame(&mut self) -> Option<Option<Result<String, ProviderError>>> {
        let mut yielded = false;
        poll_fn(|context| match self.frames.poll_next_unpin(context) {
            Poll::Ready(frame) => Poll::Ready(Some(frame)),
            Poll::Pending if std::mem::replace(&mut yielded, true) => Poll::Ready(None),
            Poll::Pending => {
                context.waker().wake_by_ref();
                Poll::Pending
            }
        })
        .await
    }

    fn take(&mut self, frame: Option<Result<String, ProviderError>>) {
        let more = match frame {
            Some(Ok(frame)) => self.read(frame.trim()).map(|()| !self.assembly.ended),
            // Only the usage can be missing from a reply that has finished.
            Some(Err(_)) if self.assembly.finish.is_some() => Ok(false),
            Some(Err(error)) => Err(error),
            None => Ok(false),
        };
        self.end = match more {
            Ok(true) => None,
            Ok(false) => Some(self.assembly.take_reply().map(Delta::Done)),
            Err(error) => Some(Err(error)),
        };
    }

    fn read(&mut self, frame: &str) -> Result<(), ProviderError> {
        if frame == "[DONE]" {
            self.assembly.ended = true;
        } else if frame.starts_with(['{', '[']) {
            self.decoder.frame(frame, &mut self.assembly)?;
        }
        if self.assembly.calls > MAX_CALLS {
            let message = format!("The reply makes more than the limit of {MAX_CALLS} calls.");
            return Err(ProviderError::new(ErrorKind::Other, message));
        }
        if self.assembly.bytes > MAX_REPLY_BYTES { Err(frames::too_large()) } else { Ok(()) }
    }
}

/// Reads a frame into a wire format's own type.
pub(crate) fn parse<'a, T: serde::Deserialize<'a>>(frame: &'a str) -> Result<T, ProviderError> {
    serde_json::from_str(frame).map_err(|error| {
        let message = if error.is_eof() {
            "The reply was cut off: the stream ended inside a frame.".to_owned()
        } else {
            format!("The provider sent a frame that cannot be read: {error}")
        };
        ProviderError::new(ErrorKind::Transient, message)
    })
}

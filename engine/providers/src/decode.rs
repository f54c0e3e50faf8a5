//! Turns a response body into deltas and, at its end, a reply.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Poll;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use praisonai_state::MAX_CALLS;
use tracing::debug;

use crate::assembly::ReplyBuilder;
use crate::frames::{self, Body, Frames, MAX_REPLY_BYTES};
use crate::wire::Decoder;
use crate::{Api, Delta, DeltaStream, ErrorKind, ProviderError};

/// How many waiting frames are merged before the caller gets a delta.
const FRAMES_PER_DELTA: usize = 2048;
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

/// Decodes the body of a successful response. Frames that arrive together become one delta.
pub fn decode(api: Api, body: Body) -> DeltaStream {
    let has_heard = Arc::new(AtomicBool::new(false));
    let hearing = has_heard.clone();
    let body = body.inspect(move |_| hearing.store(true, Ordering::Relaxed)).boxed();
    let reader = ReplyReader {
        frames: stream::once(frames::split(body, api.format().framing())).try_flatten().boxed(),
        has_heard,
        decoder: api.format().decoder(),
        reply: ReplyBuilder::default(),
        state: ReaderState::Reading,
    };
    let deltas = stream::unfold(reader, |mut reader| async {
        let item = reader.next().await?;
        Some((item, reader))
    });
    deltas.boxed()
}

struct ReplyReader {
    frames: Frames,
    /// Whether bytes have come since the last delta. A ping or a comment makes none of its own.
    has_heard: Arc<AtomicBool>,
    decoder: Box<dyn Decoder>,
    reply: ReplyBuilder,
    state: ReaderState,
}

enum ReaderState {
    Reading,
    /// No more frames are read. The last item is held until the deltas before it are out.
    Ended(Option<Result<Delta, ProviderError>>),
}

/// What the stream of frames gives, which is `None` at its end.
type NextFrame = Option<Result<String, ProviderError>>;

impl ReplyReader {
    async fn next(&mut self) -> Option<Result<Delta, ProviderError>> {
        loop {
            if let Some(delta) = self.reply.next_delta() {
                self.has_heard.store(false, Ordering::Relaxed);
                return Some(Ok(delta));
            }
            if let ReaderState::Ended(last) = &mut self.state {
                return last.take();
            }
            let Some(frame) = self.frame_or_sign_of_life().await else {
                return Some(Ok(Delta::Alive));
            };
            self.read_frames(frame);
        }
    }

    /// Waits for a frame. `None` if all that has come so far has added nothing to the reply.
    async fn frame_or_sign_of_life(&mut self) -> Option<NextFrame> {
        poll_fn(|context| match self.frames.poll_next_unpin(context) {
            Poll::Pending if self.has_heard.swap(false, Ordering::Relaxed) => Poll::Ready(None),
            polled => polled.map(Some),
        })
        .await
    }

    /// Reads one frame, and those that have arrived with it.
    fn read_frames(&mut self, first: NextFrame) {
        self.handle(first);
        for _ in 0..FRAMES_PER_DELTA {
            if matches!(self.state, ReaderState::Ended(_)) {
                break;
            }
            let Some(frame) = self.frames.next().now_or_never() else { break };
            self.handle(frame);
        }
    }

    fn handle(&mut self, frame: NextFrame) {
        let has_closed = !matches!(frame, Some(Ok(_)));
        let outcome = match frame {
            Some(Ok(frame)) => match self.read_frame(frame.trim()) {
                Ok(()) if !self.reply.ended => return,
                outcome => outcome,
            },
            // Only the usage can be missing from a reply that has finished.
            Some(Err(error)) if self.reply.finish.is_some() => {
                debug!(kind = ?error.kind, "the stream broke after the reply had finished");
                Ok(())
            }
            Some(Err(error)) => Err(error),
            None => Ok(()),
        };
        let reply = outcome.and_then(|()| self.reply.take_reply());
        if reply.is_ok() && !has_closed {
            self.drain();
        }
        self.state = ReaderState::Ended(Some(reply.map(Delta::Done)));
    }

    /// Reads the response to its end in the background, since its connection is kept only then.
    fn drain(&mut self) {
        let frames = std::mem::replace(&mut self.frames, stream::empty().boxed());
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async { tokio::time::timeout(DRAIN_TIMEOUT, frames.count()).await });
        }
    }

    /// A frame that is not JSON, such as a keep-alive, is passed over.
    fn read_frame(&mut self, frame: &str) -> Result<(), ProviderError> {
        if frame == "[DONE]" {
            self.reply.ended = true;
        } else if frame.starts_with(['{', '[']) {
            self.decoder.read_frame(frame, &mut self.reply)?;
        }
        if self.reply.call_count() > MAX_CALLS {
            let message = format!("The reply makes more than the limit of {MAX_CALLS} calls.");
            return Err(ProviderError::new(ErrorKind::Other, message));
        }
        if self.reply.bytes + self.reply.refusal.len() > MAX_REPLY_BYTES {
            return Err(frames::too_large());
        }
        Ok(())
    }
}

//! Joins the chunks of a body that have arrived together.
//!
//! The connection's task hands over one HTTP chunk each time it runs, and hosted providers send one
//! for each word. A small task on its thread takes turns with it, so the run that reads the reply is woken seldom.

use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use tokio::sync::mpsc::{Sender, channel};
use tokio::task::JoinSet;

use super::Body;
use crate::ProviderError;

const BATCH_BYTES: usize = 64 << 10;
/// Each batch becomes an event and is drawn. After this many, a moment is left for more to arrive.
const PROMPT_BATCHES: usize = 32;
const MOMENT: Duration = Duration::from_millis(1);

type Chunk = Result<Bytes, ProviderError>;

pub(crate) fn in_batches(body: Body) -> Body {
    let (sender, mut batches) = channel(1);
    // Dropping the set stops the task, which closes the connection.
    let mut task = JoinSet::new();
    task.spawn(forward(body, sender));
    stream::poll_fn(move |context| {
        let _kept_alive = &task;
        batches.poll_recv(context)
    })
    .boxed()
}

async fn forward(body: Body, batches: Sender<Chunk>) -> Option<()> {
    let mut body = body.fuse().boxed();
    let mut sent = 0;
    loop {
        let mut next = Some(body.next().await?);
        let mut batch = Vec::new();
        while let Some(Ok(bytes)) = &next {
            batch.extend_from_slice(bytes);
            next = if batch.len() < BATCH_BYTES { waiting(&mut body).await } else { None };
        }
        let has_caught_up = batch.len() < BATCH_BYTES;
        batches.send(Ok(batch.into())).await.ok()?;
        sent += 1;
        if let Some(failure) = next {
            return batches.send(failure).await.ok();
        }
        if has_caught_up && sent > PROMPT_BATCHES {
            tokio::time::sleep(MOMENT).await;
        }
    }
}

/// The next chunk, if it has been read from the socket. The connection's task gets to run once first.
async fn waiting(body: &mut Body) -> Option<Chunk> {
    let mut has_yielded = false;
    poll_fn(|context| match body.poll_next_unpin(context) {
        Poll::Pending if has_yielded => Poll::Ready(None),
        Poll::Pending => {
            has_yielded = true;
            context.waker().wake_by_ref();
            Poll::Pending
        }
        ready => ready,
    })
    .await
}

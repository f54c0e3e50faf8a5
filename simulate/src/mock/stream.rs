//! Turns a mock reply into the stream that a provider would send.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use praisonai_providers::{Delta, DeltaStream, ErrorKind, ProviderError};
use praisonai_state::{Call, CallId, Finish, Part, Reply, Usage};

use super::config::{Fault, MockReply};

const WORDS_PER_CHUNK: usize = 3;
const TOKENS_PER_WORD: u64 = 2;

/// Streams the reply's chunks, each after its delay, and then its end or its failure.
pub(super) fn deltas(reply: MockReply, default_delay: Duration) -> DeltaStream {
    let delay = reply.delay_per_chunk.map_or(default_delay, |seconds| seconds.0);
    let chunks = reply.chunks.clone().unwrap_or_else(|| split_into_chunks(&reply.content));
    let text = chunks.concat();
    let stalls = reply.fault == Some(Fault::Stall);

    let mut timed: Vec<_> = chunks.into_iter().map(|text| (delay, Ok(Delta::Text(text)))).collect();
    if !stalls {
        // A reply without text still takes the time of one chunk.
        let last_delay = if timed.is_empty() { delay } else { Duration::ZERO };
        let last = match failure(&reply) {
            Some(error) => Err(error),
            None => Ok(Delta::Done(whole_reply(reply, text))),
        };
        timed.push((last_delay, last));
    }
    let deltas = stream::iter(timed).then(|(delay, delta)| async move {
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        delta
    });
    if stalls { deltas.chain(stream::pending()).boxed() } else { deltas.boxed() }
}

fn split_into_chunks(content: &str) -> Vec<String> {
    let words: Vec<_> = content.split_inclusive(' ').collect();
    words.chunks(WORDS_PER_CHUNK).map(|words| words.concat()).collect()
}

/// The fault gives the kind of error, and `error` replaces the message that is usual for it.
fn failure(reply: &MockReply) -> Option<ProviderError> {
    let (kind, usual_message) = match reply.fault {
        Some(Fault::RateLimit) => (ErrorKind::Transient, "429: Too many requests"),
        Some(Fault::ServerError) => (ErrorKind::Transient, "500: Internal server error"),
        Some(Fault::Cut) => (ErrorKind::Transient, "The stream ended before the reply did"),
        Some(Fault::Overflow) => (ErrorKind::Overflow(None), "400: The prompt is too long"),
        Some(Fault::Rejected) => (ErrorKind::Rejected, "400: The request was refused"),
        Some(Fault::Stall | Fault::Length | Fault::Empty | Fault::BrokenArguments) | None => {
            (ErrorKind::Other, reply.error.as_deref()?)
        }
    };
    let message = reply.error.as_deref().unwrap_or(usual_message).to_owned();
    let retry_after = match reply.fault {
        Some(Fault::RateLimit) => Some(Duration::from_secs(1)),
        _ => None,
    };
    Some(ProviderError { retry_after, ..ProviderError::new(kind, message) })
}

fn whole_reply(reply: MockReply, text: String) -> Reply {
    let words = text.split_whitespace().count() as u64;
    let output = reply.tokens.unwrap_or(TOKENS_PER_WORD * words);
    let mut parts = Vec::new();
    if !text.is_empty() {
        parts.push(Part::text(text));
    }
    for written in reply.tool_calls {
        let mut call = Call { id: CallId::new(written.id), name: written.name, ..Call::default() };
        if reply.fault == Some(Fault::BrokenArguments) {
            call.malformed = Some("its arguments are not valid JSON".to_owned());
        } else {
            call.arguments = written.arguments;
        }
        parts.push(Part::Call(call));
    }
    let finish = match reply.fault {
        Some(Fault::Length) => Finish::Length,
        None if parts.is_empty() => Finish::Silent,
        _ => Finish::Complete,
    };
    Reply {
        parts,
        finish,
        usage: Usage { input: reply.input_tokens, output, ..Usage::default() },
        cost: Some(reply.cost),
        ..Reply::default()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_is_cut_after_every_third_word_and_loses_nothing() {
        let cases: [(&str, &[&str]); 3] =
            [("", &[]), ("a b c", &["a b c"]), ("a b c d\ne ", &["a b c ", "d\ne "])];
        for (content, chunks) in cases {
            assert_eq!(split_into_chunks(content), chunks);
        }
    }

    #[test]
    fn a_fault_fails_as_a_provider_would_and_an_error_gives_the_words() {
        let cases = [
            (json!({"fault": 429}), Some((ErrorKind::Transient, "429: Too many requests"))),
            (json!({"fault": "rejected", "error": "No"}), Some((ErrorKind::Rejected, "No"))),
            (json!({"error": "Down"}), Some((ErrorKind::Other, "Down"))),
            (json!({"fault": "length"}), None),
            (json!({"content": "a"}), None),
        ];
        for (written, expected) in cases {
            let error = failure(&serde_json::from_value(written).unwrap());
            assert_eq!(error.as_ref().map(|error| (error.kind, error.message.as_str())), expected);
        }
    }
}

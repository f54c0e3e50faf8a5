//! A provider that answers from a table, the same way every time.

mod config;
mod history;
mod playback;

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, stream};
use parking_lot::{Mutex, MutexGuard};
use praisonai_providers::{Delta, DeltaStream, ErrorKind, Provider, ProviderError, Request};
use praisonai_state::{Call, CallId, Finish, Message, Part, Reply, Usage, words};
use sha2::{Digest, Sha256};

pub use self::config::{Fault, MockConfig, MockReply};
use self::playback::Tape;

const WORDS_PER_CHUNK: usize = 3;
const COST_PER_CHAR: f64 = 1e-6;
const TEMPLATES: [&str; 3] =
    ["You asked about", "Here is a mock answer to", "The mock has thought about"];

pub struct MockProvider {
    config: MockConfig,
    progress: Mutex<Progress>,
}

struct Progress {
    random: fastrand::Rng,
    tape: Tape,
    /// How many requests there have been.
    requests: usize,
    /// What should never have been asked.
    complaints: Vec<String>,
    /// The reply that each conversation's turn began with, by its prompt.
    turns: HashMap<String, MockReply>,
}

pub(crate) fn short_hash(text: &str) -> String {
    Sha256::digest(text)[..4].iter().map(|byte| format!("{byte:02x}")).collect()
}

impl MockProvider {
    /// Fails if the playback file cannot be used.
    pub fn new(config: MockConfig) -> Result<Self, String> {
        if !(0.0..=1.0).contains(&config.error_rate) {
            return Err(format!("`error_rate` is {}, and must be from 0 to 1", config.error_rate));
        }
        let progress = Progress {
            random: fastrand::Rng::with_seed(config.seed),
            tape: Tape::open(&config)?,
            turns: Default::default(),
            requests: 0,
            complaints: Vec::new(),
        };
        Ok(Self { config, progress: Mutex::new(progress) })
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock()
    }

    /// Why requests were refused since this was last asked.
    pub(crate) fn take_complaints(&self) -> Vec<String> {
        std::mem::take(&mut self.progress().complaints)
    }

    /// How many replies of a strict script were never asked for.
    pub(crate) fn unused(&self) -> usize {
        if self.config.strict {
            self.config.replies.len().saturating_sub(self.progress().requests)
        } else {
            0
        }
    }

    fn reply_to(&self, request: &Request) -> Result<MockReply, String> {
        let mut steps = 0;
        let input = request.messages.iter().rev().find_map(|message| match message {
            Message::User(user) => user.input.as_ref(),
            Message::Assistant(_) => {
                steps += 1;
                None
            }
        });
        let prompt = input.map_or("", |input| input.text.as_str());
        let mut progress = self.progress();
        history::check(&request.messages)
            .map_err(|why| format!("The request is invalid: {why}"))?;
        progress.requests += 1;
        match self.config.replies.get(progress.requests - 1) {
            Some(reply) => return Ok(reply.clone()),
            None if self.config.strict => {
                return Err(format!("The script has no reply for request {}", progress.requests));
            }
            None => {}
        }
        if steps == 0 || !progress.turns.contains_key(prompt) {
            let reply = self.choose(prompt, &mut progress);
            progress.tape.record(prompt, &reply)?;
            progress.turns.insert(prompt.to_owned(), reply);
        }
        let mut chain =
            std::iter::successors(progress.turns.get(prompt), |reply| reply.then.as_deref());
        Ok(chain.nth(steps).cloned().unwrap_or_else(MockReply::silence))
    }

    fn choose(&self, prompt: &str, progress: &mut Progress) -> MockReply {
        if let Some(reply) = progress.tape.play() {
            return reply;
        }
        let lowered = prompt.to_lowercase();
        let builtin = config::builtin_replies();
        let mut table = self.config.responses.0.iter().chain(&builtin);
        if let Some((_, reply)) = table.find(|(key, _)| lowered.contains(&key.to_lowercase())) {
            return reply.clone();
        }
        if self.config.simulate_errors && progress.random.f64() < self.config.error_rate {
            return MockReply {
                error: Some("Simulated random error".to_owned()),
                ..MockReply::default()
            };
        }
        if let Some(content) = &self.config.default_response {
            return MockReply { content: content.clone(), ..MockReply::default() };
        }
        let template = TEMPLATES[usize::from(Sha256::digest(prompt)[0]) % TEMPLATES.len()];
        let content = format!(
            "{template} \"{}\". Input hash: {}",
            words::head(prompt, 30),
            short_hash(prompt)
        );
        MockReply {
            cost: content.chars().count() as f64 * COST_PER_CHAR,
            content,
            ..MockReply::default()
        }
    }
}

impl Provider for MockProvider {
    fn window<'a>(&'a self, _: &'a str, _: bool) -> BoxFuture<'a, Option<u64>> {
        Box::pin(async { self.config.window })
    }

    fn stream(&self, request: Request) -> DeltaStream {
        let reply = self.reply_to(&request).unwrap_or_else(|error| {
            self.progress().complaints.push(error.clone());
            MockReply { error: Some(error), ..MockReply::default() }
        });
        let delay = reply.delay_per_chunk.unwrap_or(self.config.default_delay).0;
        let chunks = reply.chunks.clone().unwrap_or_else(|| split(&reply.content));
        let (text, stalls) = (chunks.concat(), reply.fault == Some(Fault::Stall));
        let last_delay = if chunks.is_empty() { delay } else { Duration::ZERO };
        let timed = chunks.into_iter().map(move |chunk| (delay, Ok(Delta::Text(chunk))));
        let last = (!stalls).then(|| (last_delay, ending(reply, text)));
        let deltas = stream::iter(timed.chain(last)).then(|(delay, item)| async move {
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            item
        });
        if stalls { deltas.chain(stream::pending()).boxed() } else { deltas.boxed() }
    }
}

fn split(content: &str) -> Vec<String> {
    let words: Vec<_> = content.split_inclusive(' ').collect();
    words.chunks(WORDS_PER_CHUNK).map(<[_]>::concat).collect()
}

fn ending(reply: MockReply, text: String) -> Result<Delta, ProviderError> {
    let failure = match reply.fault {
        Some(Fault::RateLimit) => Some((ErrorKind::Transient, "429: Too many requests")),
        Some(Fault::ServerError) => Some((ErrorKind::Transient, "500: Internal server error")),
        Some(Fault::Cut) => Some((ErrorKind::Transient, "The stream ended before the reply did")),
        Some(Fault::Overflow) => Some((ErrorKind::Overflow(None), "400: The prompt is too long")),
        Some(Fault::Rejected) => Some((ErrorKind::Rejected, "400: The request was refused")),
        _ => reply.error.as_ref().map(|_| (ErrorKind::Other, "")),
    };
    if let Some((kind, usual)) = failure {
        let retry_after = (reply.fault == Some(Fault::RateLimit)).then_some(Duration::from_secs(1));
        return Err(ProviderError {
            kind,
            message: reply.error.unwrap_or_else(|| usual.to_owned()),
            retry_after,
        });
    }
    let output = reply.tokens.unwrap_or(2 * text.split_whitespace().count() as u64);
    let calls = reply.tool_calls.into_iter().map(|call| {
        let named = Call { id: CallId::new(call.id), name: call.name, ..Call::default() };
        Part::Call(match reply.fault {
            Some(Fault::BrokenArguments) => {
                Call { malformed: Some("its arguments are not valid JSON".to_owned()), ..named }
            }
            _ => Call { arguments: call.arguments, ..named },
        })
    });
    Ok(Delta::Done(Reply {
        parts: (!text.is_empty()).then(|| Part::text(text)).into_iter().chain(calls).collect(),
        finish: if reply.fault == Some(Fault::Length) { Finish::Length } else { Finish::Complete },
        usage: Usage { input: reply.input_tokens, output, ..Usage::default() },
        cost: Some(reply.cost),
    }))
}

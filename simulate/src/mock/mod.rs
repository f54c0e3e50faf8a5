//! A provider that answers from a table, the same way every time.

mod config;
mod error;
mod history;
mod playback;
mod stream;

use std::collections::HashMap;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use praisonai_providers::{DeltaStream, Provider, Request};
use praisonai_state::Message;
use praisonai_state::words::head;
use sha2::{Digest, Sha256};

pub use self::config::{Fault, MockCall, MockConfig, MockReply};
pub use self::error::MockError;
pub(crate) use self::error::Refusal;
use self::playback::Playback;

const COST_PER_CHAR: f64 = 1e-6;
const OPENINGS: [&str; 3] =
    ["You asked about", "Here is a mock answer to", "The mock has thought about"];

/// A model that gives the replies of a [`MockConfig`], and refuses any history that a real provider
/// would refuse.
pub struct MockProvider {
    config: MockConfig,
    progress: Mutex<Progress>,
}

/// What the mock remembers from one request to the next.
struct Progress {
    random: fastrand::Rng,
    playback: Playback,
    /// How many valid requests there have been.
    requests: usize,
    refusals: Vec<Refusal>,
    /// The reply with which each turn began, by its prompt. Its `then` chain answers later steps.
    first_replies: HashMap<String, MockReply>,
}

/// Eight hexadecimal digits that depend only on `text`.
pub(crate) fn short_hash(text: &str) -> String {
    Sha256::digest(text)[..4].iter().map(|byte| format!("{byte:02x}")).collect()
}

impl MockProvider {
    /// Checks the configuration, and opens its playback file if it has one.
    pub fn new(mut config: MockConfig) -> Result<Self, MockError> {
        if !(0.0..=1.0).contains(&config.error_rate) {
            return Err(MockError::ErrorRate(config.error_rate));
        }
        for mut reply in std::mem::take(&mut config.replies) {
            while let Some(next) = reply.then.take() {
                config.replies.push(std::mem::replace(&mut reply, *next));
            }
            config.replies.push(reply);
        }
        let progress = Progress {
            random: fastrand::Rng::with_seed(config.seed),
            playback: Playback::open(&config)?,
            requests: 0,
            refusals: Vec::new(),
            first_replies: HashMap::new(),
        };
        Ok(Self { config, progress: Mutex::new(progress) })
    }

    /// Why requests were refused since this was last asked.
    pub(crate) fn take_refusals(&self) -> Vec<Refusal> {
        std::mem::take(&mut self.progress.lock().refusals)
    }

    /// How many replies of a strict script were never asked for.
    pub(crate) fn unused_replies(&self) -> usize {
        if !self.config.strict {
            return 0;
        }
        self.config.replies.len().saturating_sub(self.progress.lock().requests)
    }

    fn reply_to(&self, request: &Request) -> Result<MockReply, Refusal> {
        history::check(&request.messages)?;
        let mut progress = self.progress.lock();
        progress.requests += 1;
        if let Some(reply) = self.config.replies.get(progress.requests - 1) {
            return Ok(reply.clone());
        }
        if self.config.strict {
            return Err(Refusal::NoReply(progress.requests));
        }

        let CurrentTurn { prompt, steps } = CurrentTurn::of(&request.messages);
        if steps == 0 || !progress.first_replies.contains_key(prompt) {
            let reply = self.choose(prompt, &mut progress);
            progress.playback.record(prompt, &reply).map_err(Refusal::Recording)?;
            progress.first_replies.insert(prompt.to_owned(), reply);
        }
        let mut reply = &progress.first_replies[prompt];
        for _ in 0..steps {
            let Some(next) = &reply.then else { return Ok(MockReply::empty()) };
            reply = next;
        }
        Ok(reply.clone())
    }

    /// Chooses the first reply of a turn.
    fn choose(&self, prompt: &str, progress: &mut Progress) -> MockReply {
        if let Some(reply) = progress.playback.next_reply() {
            return reply;
        }
        let lowercase = prompt.to_lowercase();
        for (keyword, reply) in &self.config.responses.0 {
            if lowercase.contains(&keyword.to_lowercase()) {
                return reply.clone();
            }
        }
        for (keyword, reply) in config::builtin_replies() {
            if lowercase.contains(keyword) {
                return reply;
            }
        }
        if self.config.simulate_errors && progress.random.f64() < self.config.error_rate {
            return MockReply::failure("Simulated random error");
        }
        match &self.config.default_response {
            Some(content) => MockReply { content: content.clone(), ..MockReply::default() },
            None => quote_prompt(prompt),
        }
    }
}

impl Provider for MockProvider {
    fn window<'a>(&'a self, _: &'a str, _: bool) -> BoxFuture<'a, Option<u64>> {
        Box::pin(async { self.config.window })
    }

    fn stream(&self, request: Request) -> DeltaStream {
        let reply = match self.reply_to(&request) {
            Ok(reply) => reply,
            Err(refusal) => {
                let reply = MockReply::failure(&refusal);
                self.progress.lock().refusals.push(refusal);
                reply
            }
        };
        stream::deltas(reply, self.config.default_delay.0)
    }
}

/// The turn that a request continues.
struct CurrentTurn<'a> {
    /// What the user wrote, without anything that the engine added.
    prompt: &'a str,
    /// How many replies the model has given since.
    steps: usize,
}

impl<'a> CurrentTurn<'a> {
    fn of(messages: &'a [Message]) -> Self {
        let mut steps = 0;
        for message in messages.iter().rev() {
            match message {
                Message::Assistant(_) => steps += 1,
                Message::User(user) => {
                    if let Some(input) = &user.input {
                        return Self { prompt: &input.text, steps };
                    }
                }
            }
        }
        Self { prompt: "", steps }
    }
}

/// The reply of last resort, which depends only on the prompt.
fn quote_prompt(prompt: &str) -> MockReply {
    let opening = OPENINGS[usize::from(Sha256::digest(prompt)[0]) % OPENINGS.len()];
    let content = format!("{opening} \"{}\". Input hash: {}", head(prompt, 30), short_hash(prompt));
    let cost = content.chars().count() as f64 * COST_PER_CHAR;
    MockReply { content, cost, ..MockReply::default() }
}

#[cfg(test)]
mod tests {
    use praisonai_state::{Input, UserMessage};
    use serde_json::{Value, json};

    use super::*;

    fn mock(config: Value) -> Result<MockProvider, MockError> {
        MockProvider::new(serde_json::from_value(config).unwrap())
    }

    fn ask(mock: &MockProvider, prompt: &str) -> Result<String, Refusal> {
        let message = UserMessage { text: prompt.into(), input: Some(Input::new(prompt).into()) };
        let request = Request { messages: vec![Message::User(message)], ..Request::default() };
        Ok(mock.reply_to(&request)?.content)
    }

    #[test]
    fn then_in_a_list_of_replies_is_the_next_reply() {
        let chain = json!({"content": "a", "then": {"content": "b", "then": {"content": "c"}}});
        let mock = mock(json!({"replies": [chain, {"content": "d"}]})).unwrap();
        assert_eq!([(); 4].map(|()| ask(&mock, "go").unwrap()), ["a", "b", "c", "d"]);
    }

    #[test]
    fn replies_come_first_and_then_keywords_built_in_words_and_the_default() {
        let config = json!({
            "replies": [{"content": "listed"}],
            "responses": {"Pear": {"content": "first"}, "hello": {"content": "second"}},
            "default_response": "default",
        });
        let mock = mock(config).unwrap();
        let cases = [
            ("pear", "listed"),
            ("hello, PEAR", "first"),
            ("hello", "second"),
            ("a test", "This is a test response. Everything is working correctly."),
            ("plum", "default"),
        ];
        for (prompt, reply) in cases {
            assert_eq!(ask(&mock, prompt).unwrap(), reply);
        }
    }

    #[test]
    fn a_strict_mock_counts_unused_replies_and_refuses_one_request_too_many() {
        let mock = mock(json!({"strict": true, "replies": [{"content": "a"}]})).unwrap();
        assert_eq!(mock.unused_replies(), 1);
        assert_eq!(ask(&mock, "hello").unwrap(), "a");
        assert_eq!(mock.unused_replies(), 0);
        let refusal = ask(&mock, "hello").unwrap_err();
        assert_eq!(refusal.to_string(), "The script has no reply for request 2");
    }

    #[test]
    fn a_configuration_that_cannot_work_is_refused() {
        let cases = [
            (json!({"error_rate": 1.5}), "`error_rate` is 1.5, and must be from 0 to 1"),
            (json!({"record_mode": true}), "`record_mode` needs a `playback_file`"),
        ];
        for (config, message) in cases {
            assert_eq!(mock(config).err().unwrap().to_string(), message);
        }
    }
}

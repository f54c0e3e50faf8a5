//! A scripted provider on loopback. It refuses what the real ones do: see `strict`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::strict;
use super::tls::Identity;

#[derive(Clone)]
enum Piece {
    Bytes(Vec<u8>),
    Sleep(Duration),
    /// Waits for [`Server::release`].
    Hold,
}

#[derive(Clone)]
pub struct Response {
    head: String,
    pieces: Vec<Piece>,
}

impl Response {
    pub fn status(status: u16, body: impl AsRef<[u8]>) -> Self {
        Self {
            head: format!("HTTP/1.1 {status} X\r\n"),
            pieces: vec![Piece::Bytes(body.as_ref().to_vec())],
        }
    }

    pub fn refusal(status: u16, message: &str) -> Self {
        Self::status(status, json!({"error": {"message": message}}).to_string())
    }

    /// A stream with nothing in it yet.
    pub fn stream() -> Self {
        Self::status(200, "").header("Content-Type", "text/event-stream")
    }

    /// A reply that comes only after a while.
    pub fn after(mut self, milliseconds: u64) -> Self {
        self.pieces.insert(0, Piece::Sleep(Duration::from_millis(milliseconds)));
        self
    }

    pub fn text(text: &str) -> Self {
        Self::stream().say(text).end("stop")
    }

    pub fn call(name: &str, arguments: Value) -> Self {
        Self::stream().calls(&[(name, arguments)])
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.head += &format!("{name}: {value}\r\n");
        self
    }

    pub fn raw(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.pieces.push(Piece::Bytes(bytes.as_ref().to_vec()));
        self
    }

    pub fn frame(self, frame: Value) -> Self {
        self.raw(format!("data: {frame}\n\n"))
    }

    pub fn say(self, text: &str) -> Self {
        self.frame(json!({"choices": [{"delta": {"content": text}}]}))
    }

    pub fn calls(self, calls: &[(&str, Value)]) -> Self {
        let calls = calls.iter().enumerate().map(|(index, (name, arguments))| {
            json!({"index": index, "id": format!("c{index}"), "function": {"name": name, "arguments": arguments.to_string()}})
        });
        self.frame(json!({"choices": [{"delta": {"tool_calls": calls.collect::<Value>()}}]}))
            .end("tool_calls")
    }

    pub fn end(self, reason: &str) -> Self {
        let usage = json!({"prompt_tokens": 10, "completion_tokens": 5});
        self.frame(json!({"choices": [{"delta": {}, "finish_reason": reason}], "usage": usage}))
            .raw("data: [DONE]\n\n")
    }

    /// Sends each piece so far as an HTTP chunk, as hosted providers do. Those with no wait between
    /// them are one write, or else a long reply would take as long as this server does.
    #[allow(dead_code, reason = "for the benchmarks")]
    pub fn chunked(mut self) -> Self {
        for piece in &mut self.pieces {
            if let Piece::Bytes(bytes) = piece
                && !bytes.is_empty()
            {
                *bytes = [format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat();
            }
        }
        self.pieces.dedup_by(|next, earlier| match (next, earlier) {
            (Piece::Bytes(next), Piece::Bytes(earlier)) => {
                earlier.append(next);
                true
            }
            _ => false,
        });
        self.header("Transfer-Encoding", "chunked").raw("0\r\n\r\n")
    }

    pub fn sleep(mut self, milliseconds: u64) -> Self {
        self.pieces.push(Piece::Sleep(Duration::from_millis(milliseconds)));
        self
    }

    pub fn hold(mut self) -> Self {
        self.pieces.push(Piece::Hold);
        self
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    /// The request line and the headers, in lower case.
    pub head: String,
    pub raw: String,
    pub body: Value,
}

impl Request {
    /// Each message after the system prompt, as `role: content`.
    pub fn history(&self) -> Vec<String> {
        let messages = self.body["messages"].as_array().unwrap().iter().skip(1);
        messages
            .map(|m| {
                format!("{}: {}", m["role"].as_str().unwrap(), m["content"].as_str().unwrap_or(""))
            })
            .collect()
    }
}

impl Request {
    pub fn format(&self) -> strict::Format {
        strict::Format::of(self.head.lines().next().unwrap_or_default())
            .expect("it is no request to a model")
    }

    /// What the model is told of each call.
    pub fn results(&self) -> Vec<String> {
        self.history()
            .iter()
            .filter_map(|message| Some(message.strip_prefix("tool: ")?.to_owned()))
            .collect()
    }

    /// The word after the last `lead`, without the full stop after it.
    fn word_after(&self, lead: &str) -> &str {
        let rest = self.raw.rsplit_once(lead).map_or("", |(_, rest)| rest);
        rest.split(' ').next().unwrap().trim_end_matches('.')
    }
}

#[derive(Default)]
struct Record {
    requests: Mutex<Vec<Request>>,
    /// The answer to a question about its models. Such questions are not recorded.
    listing: Mutex<Option<Value>>,
    released: (Mutex<bool>, Condvar),
    /// How requests broke the rules of their format.
    flaws: Mutex<Vec<String>>,
    handshakes: Mutex<Vec<rustls::NamedGroup>>,
    is_lenient: AtomicBool,
}

pub struct Server {
    pub url: String,
    record: Arc<Record>,
}

impl Server {
    pub fn start(responses: impl IntoIterator<Item = Response>) -> Self {
        let responses: Vec<_> = responses.into_iter().collect();
        Self::answering(move |index, _| responses[index.min(responses.len() - 1)].clone())
    }

    /// Says `ok` in whichever format it is asked.
    pub fn agreeing() -> Self {
        Self::answering(|number, request| request.format().reply(number, "ok", None))
    }

    /// See [`Sandbox::steps`](super::Sandbox::steps).
    pub fn stepping(calls: &[(&'static str, Value)]) -> Self {
        let calls = calls.to_vec();
        Self::answering(move |index, request| {
            let Some((tool, arguments)) = calls.get(index) else { return Response::text("done") };
            let arguments =
                arguments.to_string().replace("TASK", request.word_after("Started task "));
            let arguments = arguments.replace("SAVED", request.word_after("whole output is in "));
            Response::call(tool, serde_json::from_str(&arguments).unwrap())
        })
    }

    /// `answer` gets each request with its number, from 0.
    pub fn answering(answer: impl Fn(usize, &Request) -> Response + Send + Sync + 'static) -> Self {
        Self::listening(None, answer)
    }

    /// The same over HTTPS, where a connection is kept after each [chunked](Response::chunked) response.
    pub fn secure(
        identity: &Identity,
        answer: impl Fn(usize, &Request) -> Response + Send + Sync + 'static,
    ) -> Self {
        Self::listening(Some(identity.config.clone()), answer)
    }

    /// A secure one that neither checks nor keeps requests, since that would add to what is timed.
    #[allow(dead_code, reason = "for the benchmarks")]
    pub fn lenient(
        identity: &Identity,
        answer: impl Fn(usize, &Request) -> Response + Send + Sync + 'static,
    ) -> Self {
        let server = Self::secure(identity, answer);
        server.record.is_lenient.store(true, Ordering::Relaxed);
        server
    }

    /// The key exchange of each handshake so far.
    pub fn handshakes(&self) -> Vec<rustls::NamedGroup> {
        self.record.handshakes.lock().unwrap().clone()
    }

    fn listening(
        tls: Option<Arc<rustls::ServerConfig>>,
        answer: impl Fn(usize, &Request) -> Response + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!(
                "http{}://{}",
                if tls.is_some() { "s" } else { "" },
                listener.local_addr().unwrap()
            ),
            record: Arc::default(),
        };
        let (record, answer) = (server.record.clone(), Arc::new(answer));
        thread::spawn(move || {
            for stream in listener.incoming() {
                let (record, answer, tls) = (record.clone(), answer.clone(), tls.clone());
                thread::spawn(move || -> std::io::Result<()> {
                    let mut socket = stream?;
                    socket.set_nodelay(true)?;
                    let Some(tls) = tls else {
                        return serve(&mut socket, false, &record, &*answer).map(drop);
                    };
                    let mut connection = rustls::ServerConnection::new(tls).unwrap();
                    connection.complete_io(&mut socket)?;
                    record.handshakes.lock().unwrap().extend(
                        connection.negotiated_key_exchange_group().map(|group| group.name()),
                    );
                    while serve(
                        &mut rustls::Stream::new(&mut connection, &mut socket),
                        true,
                        &record,
                        &*answer,
                    )? {}
                    connection.send_close_notify();
                    connection.complete_io(&mut socket).map(drop)
                });
            }
        });
        server
    }

    pub fn list(&self, listing: Value) {
        *self.record.listing.lock().unwrap() = Some(listing);
    }

    pub fn requests(&self) -> Vec<Request> {
        self.record.requests.lock().unwrap().clone()
    }

    pub fn last(&self) -> Request {
        self.requests().pop().expect("no request came")
    }

    pub fn release(&self) {
        *self.record.released.0.lock().unwrap() = true;
        self.record.released.1.notify_all();
    }
}

/// A request that breaks its format fails the test, even if the engine has got round the refusal.
impl Drop for Server {
    fn drop(&mut self) {
        if !thread::panicking() {
            assert_eq!(*self.record.flaws.lock().unwrap(), [""; 0]);
        }
    }
}

/// Answers one request, and says whether another may follow.
fn serve(
    stream: &mut (impl Read + Write),
    may_keep: bool,
    record: &Record,
    answer: &dyn Fn(usize, &Request) -> Response,
) -> std::io::Result<bool> {
    let mut reader = BufReader::new(&mut *stream);
    let mut head = String::new();
    while reader.read_line(&mut head)? > 2 {}
    if !head.ends_with("\r\n\r\n") {
        // The client was killed before it had said what it wanted.
        return Ok(false);
    }
    let head = head.to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let raw = String::from_utf8(body).unwrap();
    if record.is_lenient.load(Ordering::Relaxed) {
        return send(
            stream,
            answer(0, &Request { head, raw, body: Value::Null }),
            may_keep,
            record,
        );
    }
    let request = Request { head, body: serde_json::from_str(&raw).unwrap_or_default(), raw };
    if ["/models ", "/models?", "/api/tags ", "/api/show ", "/api/ps "]
        .iter()
        .any(|path| request.head.contains(path))
    {
        let listing = record.listing.lock().unwrap().clone();
        return write!(
            stream,
            "HTTP/1.1 {} X\r\nConnection: close\r\n\r\n{}",
            if listing.is_some() { 200 } else { 404 },
            json!(listing)
        )
        .map(|()| false);
    }
    let index = {
        let mut requests = record.requests.lock().unwrap();
        requests.push(request.clone());
        requests.len() - 1
    };
    let flaw = strict::flaw(&request);
    record.flaws.lock().unwrap().extend(flaw.clone());
    let response = match flaw.map(|flaw| (400, flaw)).or_else(|| strict::models_refusal(&request)) {
        Some((status, message)) => Response::refusal(status, &message),
        None => answer(index, &request),
    };
    send(stream, response, may_keep, record)
}

fn send(
    stream: &mut impl Write,
    response: Response,
    may_keep: bool,
    record: &Record,
) -> std::io::Result<bool> {
    let is_kept = may_keep && response.head.contains("chunked");
    stream.write_all(
        format!("{}{}\r\n", response.head, if is_kept { "" } else { "Connection: close\r\n" })
            .as_bytes(),
    )?;
    for piece in response.pieces {
        match piece {
            Piece::Bytes(bytes) => stream.write_all(&bytes)?,
            Piece::Sleep(time) => thread::sleep(time),
            Piece::Hold => drop(
                record
                    .released
                    .1
                    .wait_while(record.released.0.lock().unwrap(), |released| !*released),
            ),
        }
    }
    Ok(is_kept)
}

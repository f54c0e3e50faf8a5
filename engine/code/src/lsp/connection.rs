//! JSON-RPC with one language server. Threads do the I/O, so a server that hangs blocks nobody.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;
use parking_lot::{Condvar, Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use url::Url;

use praisonai_workspace::shell::{Helper, SystemShell};

const MAX_MESSAGE_BYTES: usize = 64 << 20;
const TICK: Duration = Duration::from_millis(20);

/// What the server has said so far.
#[derive(Default)]
pub(super) struct Heard {
    responses: HashMap<u64, Value>,
    next_id: u64,
    pub(super) published: HashMap<PathBuf, Published>,
    /// The work that it says it is in the middle of.
    pub(super) busy: HashSet<String>,
    /// Why it is of no more use.
    pub(super) failure: Option<String>,
    pub(super) hung: bool,
}

pub(super) struct Published {
    pub(super) diagnostics: Value,
    pub(super) version: Option<i64>,
    pub(super) at: Instant,
}

#[derive(Default)]
struct Inbox {
    heard: Mutex<Heard>,
    changed: Condvar,
}

pub(super) struct Connection {
    pub(super) name: String,
    outbox: Sender<Value>,
    inbox: Arc<Inbox>,
    _process: Helper,
}

pub(super) fn file_of(uri: &Value) -> Option<PathBuf> {
    Url::parse(uri.as_str()?).ok()?.to_file_path().ok()
}

impl Connection {
    pub(super) fn open(
        system: &SystemShell,
        command: &mut Command,
        name: String,
    ) -> Result<Self, String> {
        let mut process =
            system.start(command).map_err(|error| format!("{name} did not start: {error}"))?;
        let child = &mut process.child;
        let (Some(mut input), Some(output), Some(mut log)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(format!("{name} has no pipes"));
        };
        let (outbox, to_send) = crossbeam_channel::unbounded::<Value>();
        let inbox = Arc::<Inbox>::default();
        thread::spawn(move || io::copy(&mut log, &mut io::sink()));
        thread::spawn(move || {
            let framed = |body: String| format!("Content-Length: {}\r\n\r\n{body}", body.len());
            to_send
                .iter()
                .try_for_each(|message| input.write_all(framed(message.to_string()).as_bytes()))
        });
        let (listening, replies, died) = (inbox.clone(), outbox.clone(), format!("{name} exited"));
        thread::spawn(move || {
            let mut output = BufReader::new(output);
            while let Some(message) = read_message(&mut output) {
                listening.hear(message, &replies);
            }
            listening.heard.lock().failure.get_or_insert(died);
            listening.changed.notify_all();
        });
        Ok(Self { name, outbox, inbox, _process: process })
    }

    pub(super) fn heard(&self) -> MutexGuard<'_, Heard> {
        self.inbox.heard.lock()
    }

    /// If the server is gone, the next wait says so.
    pub(super) fn notify(&self, method: &str, params: Value) {
        self.outbox.send(json!({"jsonrpc": "2.0", "method": method, "params": params})).ok();
    }

    /// The result or the error that the server answers with. `None` if it did not in time.
    pub(super) fn request(
        &self,
        method: &str,
        params: &Value,
        deadline: Instant,
        cancel: &CancellationToken,
    ) -> Result<Option<Result<Value, Value>>, String> {
        let id = {
            let mut heard = self.heard();
            heard.next_id += 1;
            heard.next_id
        };
        self.outbox
            .send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
            .ok();
        let response = self.wait(deadline, cancel, |heard| heard.responses.remove(&id))?;
        Ok(response.map(|mut response| match response["error"].take() {
            Value::Null => Ok(response["result"].take()),
            error => Err(error),
        }))
    }

    /// Waits until `find` finds something. `None` at the deadline.
    pub(super) fn wait<T>(
        &self,
        deadline: Instant,
        cancel: &CancellationToken,
        mut find: impl FnMut(&mut Heard) -> Option<T>,
    ) -> Result<Option<T>, String> {
        let mut heard = self.heard();
        loop {
            match (find(&mut heard), &heard.failure) {
                (Some(found), _) => return Ok(Some(found)),
                (None, Some(failure)) => return Err(failure.clone()),
                (None, None) if cancel.is_cancelled() => {
                    return Err("the turn was interrupted".to_owned());
                }
                (None, None) if Instant::now() >= deadline => return Ok(None),
                (None, None) => {
                    self.inbox.changed.wait_for(&mut heard, TICK);
                }
            }
        }
    }
}

impl Inbox {
    fn hear(&self, message: Value, replies: &Sender<Value>) {
        let (mut heard, params) = (self.heard.lock(), &message["params"]);
        let mut set_busy = |work: String, busy: bool| {
            heard.busy.remove(&work);
            heard.busy.extend(busy.then_some(work));
        };
        match (message["method"].as_str(), message.get("id")) {
            (None, Some(id)) => heard.responses.extend(id.as_u64().map(|id| (id, message.clone()))),
            // Every request of the server's gets the empty answer: no settings, and no edits made.
            (Some(_), Some(id)) => {
                let result = params["items"].as_array().map(|items| vec![Value::Null; items.len()]);
                replies.send(json!({"jsonrpc": "2.0", "id": id, "result": result})).ok();
            }
            (Some("$/progress"), _) => {
                set_busy(params["token"].to_string(), params["value"]["kind"] != "end");
            }
            (Some("experimental/serverStatus"), _) => {
                set_busy(LOADING.to_owned(), params["quiescent"] != true);
            }
            (Some("textDocument/publishDiagnostics"), _) => {
                let diagnostics = params["diagnostics"].clone();
                let version = params["version"].as_i64();
                let published = Published { diagnostics, version, at: Instant::now() };
                heard.published.extend(file_of(&params["uri"]).map(|file| (file, published)));
            }
            _ => {}
        }
        self.changed.notify_all();
    }
}

/// The work of reading the project in, for a server that reports it as a status.
pub(super) const LOADING: &str = "loading";

fn read_message(output: &mut impl BufRead) -> Option<Value> {
    let mut length = None;
    loop {
        let mut line = String::new();
        match (output.take(4096).read_line(&mut line).ok()?, line.trim().split_once(':')) {
            (0, _) => return None,
            (_, Some((name, value))) if name.eq_ignore_ascii_case("content-length") => {
                length = value.trim().parse().ok();
            }
            (_, None) if length.is_some() => break,
            _ => {}
        }
    }
    let mut body = vec![0; length.filter(|length| *length <= MAX_MESSAGE_BYTES)?];
    output.read_exact(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}

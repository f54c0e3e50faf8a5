//! JSON-RPC with one language server. Threads do the I/O, so a server that hangs blocks nobody.

use std::io::{self, BufReader, Read, Write};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender};
use ls_types::error_codes::{CONTENT_MODIFIED, SERVER_CANCELLED};
use ls_types::notification::Notification;
use ls_types::request::Request;
use parking_lot::{Condvar, Mutex, MutexGuard};
use praisonai_state::words::excerpt;
use praisonai_workspace::shell::{PipedProcess, SystemShell};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use tracing::debug;

use super::LspError;
use super::server_state::ServerState;
use super::transport::{self, Outgoing};

/// How often a wait looks at the clock and at its cancellation token.
const POLL_PERIOD: Duration = Duration::from_millis(20);
/// How long to wait before repeating a request that the server dropped.
const RETRY_PAUSE: Duration = Duration::from_millis(100);
const ERROR_CHARS: usize = 200;

/// A running server. Dropping this stops it.
pub(super) struct Connection {
    /// The program's name.
    pub(super) name: String,
    outgoing: Sender<Outgoing>,
    shared: Arc<Shared>,
    next_id: AtomicU64,
    _process: PipedProcess,
}

/// What the thread that reads the server's output shares with those that wait on it.
#[derive(Default)]
struct Shared {
    state: Mutex<ServerState>,
    changed: Condvar,
}

impl Connection {
    pub(super) fn open(
        system: &SystemShell,
        command: &mut Command,
        name: String,
    ) -> Result<Self, LspError> {
        let not_started = |error| LspError::Spawn { server: name.clone(), source: Arc::new(error) };
        let no_pipe = || not_started(io::ErrorKind::BrokenPipe.into());
        let mut process = system.start(command).map_err(not_started)?;
        let stdin = process.child.stdin.take().ok_or_else(no_pipe)?;
        let stdout = process.child.stdout.take().ok_or_else(no_pipe)?;
        let mut stderr = process.child.stderr.take().ok_or_else(no_pipe)?;

        let (outgoing, to_write) = crossbeam_channel::unbounded();
        let shared = Arc::<Shared>::default();
        let reader =
            Reader { name: name.clone(), shared: shared.clone(), replies: outgoing.clone() };
        // A server stops when the pipe that it logs to is full.
        thread::spawn(move || io::copy(&mut stderr, &mut io::sink()));
        thread::spawn(move || write_all(stdin, &to_write));
        thread::spawn(move || reader.read_all(stdout));
        Ok(Self { name, outgoing, shared, next_id: AtomicU64::new(1), _process: process })
    }

    pub(super) fn state(&self) -> MutexGuard<'_, ServerState> {
        self.shared.state.lock()
    }

    pub(super) fn notify<N: Notification>(&self, params: N::Params) {
        self.send(Outgoing::Notification { method: N::METHOD, params: json!(params) });
    }

    /// The result is left as JSON, for `responses` to read more tolerantly than `R::Result` would.
    pub(super) fn request<R: Request>(
        &self,
        params: R::Params,
        deadline: Instant,
        cancel: &CancellationToken,
    ) -> Result<Value, LspError> {
        let mut params = json!(params);
        // `ls-types` writes some optional fields as null, where the protocol wants them left out.
        if let Value::Object(fields) = &mut params {
            fields.retain(|_, value| !value.is_null());
        }
        self.request_json(R::METHOD, &params, deadline, cancel)
    }

    fn request_json(
        &self,
        method: &'static str,
        params: &Value,
        deadline: Instant,
        cancel: &CancellationToken,
    ) -> Result<Value, LspError> {
        loop {
            let id = self.next_id.fetch_add(1, Ordering::Relaxed);
            self.send(Outgoing::Request { id, method, params: params.clone() });
            let error =
                match self.wait_for(deadline, cancel, |state| state.responses.remove(&id))? {
                    Some(Ok(result)) => return Ok(result),
                    Some(Err(error)) => error,
                    None => return Err(LspError::TimedOut(self.name.clone())),
                };
            // These two codes ask the client to send the request again.
            let may_retry = matches!(error.code, CONTENT_MODIFIED | SERVER_CANCELLED);
            if !may_retry || Instant::now() >= deadline {
                let message = excerpt(&error.message, ERROR_CHARS);
                return Err(LspError::Failed { server: self.name.clone(), message });
            }
            thread::sleep(RETRY_PAUSE);
        }
    }

    /// Waits until `find` finds something in the server's state. Gives `None` at the deadline.
    pub(super) fn wait_for<T>(
        &self,
        deadline: Instant,
        cancel: &CancellationToken,
        mut find: impl FnMut(&mut ServerState) -> Option<T>,
    ) -> Result<Option<T>, LspError> {
        let mut state = self.state();
        loop {
            if let Some(found) = find(&mut state) {
                return Ok(Some(found));
            }
            if let Some(failure) = &state.failure {
                return Err(failure.clone());
            }
            if cancel.is_cancelled() {
                return Err(LspError::Interrupted);
            }
            if Instant::now() >= deadline {
                return Ok(None);
            }
            self.shared.changed.wait_for(&mut state, POLL_PERIOD);
        }
    }

    /// If the server is gone, the next wait says so.
    fn send(&self, message: Outgoing) {
        self.outgoing.send(message).ok();
    }
}

fn write_all(mut stdin: impl Write, messages: &Receiver<Outgoing>) -> io::Result<()> {
    for message in messages {
        transport::write_message(&mut stdin, &message)?;
    }
    Ok(())
}

struct Reader {
    name: String,
    shared: Arc<Shared>,
    replies: Sender<Outgoing>,
}

impl Reader {
    fn read_all(self, stdout: impl Read) {
        let mut stdout = BufReader::new(stdout);
        let error = loop {
            match transport::read_message(&mut stdout) {
                Ok(message) => self.handle(message),
                Err(error) => break error,
            }
        };
        debug!("no more is read from {}: {error}", self.name);
        self.shared.state.lock().failure.get_or_insert(LspError::Exited(self.name));
        self.shared.changed.notify_all();
    }

    fn handle(&self, json: Value) {
        let message = match serde_json::from_value(json) {
            Ok(message) => message,
            Err(error) => {
                debug!("a message from {} is skipped: {error}", self.name);
                return;
            }
        };
        if let Some(reply) = self.shared.state.lock().apply(message) {
            self.replies.send(reply).ok();
        }
        self.shared.changed.notify_all();
    }
}

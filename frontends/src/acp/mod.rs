//! The frontend for editors: version 1 of the Agent Client Protocol, on stdin and stdout.
//!
//! This file routes the client's messages. Each open session has an engine, and a thread that runs
//! `session`. `updates`, `calls` and `options` put a snapshot into the protocol's terms, `prompt` does
//! the reverse for a message, and `rpc` frames it all.

mod calls;
mod options;
mod prompt;
mod rpc;
mod session;
mod updates;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{self as acp, Error, RequestId};
use crossbeam_channel::{Receiver, select_biased};
use praisonai_state::{Failure, SessionId, Summary};
use serde_json::{Value, json};

use self::rpc::{Client, Incoming, error_of, parse};
use self::session::{Beginning, Handle, Order};
use crate::Link;
use crate::wire::read_frames;

/// A prompt may hold images.
const MAX_LINE_MIB: usize = 32;
const SESSIONS_A_PAGE: usize = 50;

/// Starts engines, and looks into what is stored, for the client.
pub trait Host {
    /// Starts an engine. It fails if the model has no key.
    fn open(&self, opening: Opening) -> Result<Link, Failure>;
    /// The latest sessions of one workspace, or of all.
    fn sessions(&self, workspace: Option<&Path>, limit: usize) -> Result<Vec<Summary>, Failure>;
    /// Fails unless the model has a key.
    fn check_key(&self) -> Result<(), Failure>;
}

/// The session that a client asks for.
pub struct Opening {
    /// The stored one to go on with, if any.
    pub session: Option<SessionId>,
    /// The folder to work in.
    pub workspace: PathBuf,
    /// The folders that it may use besides.
    pub more_folders: Vec<PathBuf>,
    /// The client's MCP servers by name, as our config has them.
    pub servers: Vec<(String, Value)>,
}

/// Serves the client until stdin ends or `stop` is told, and then closes every session.
pub fn run(host: &dyn Host, stop: &Receiver<()>) -> io::Result<()> {
    let mut server =
        Server { host, client: Client::new(), sessions: HashMap::new(), takes_notices: false };
    let frames = read_frames(MAX_LINE_MIB);
    loop {
        select_biased! {
            recv(stop) -> _ => break,
            recv(frames) -> frame => match frame {
                Ok(frame) => server.take(Incoming::of(frame)),
                Err(_) => break,
            },
        }
    }
    server.sessions.values().for_each(|session| session.order(Order::Close));
    server.sessions.into_values().for_each(Handle::close);
    server.client.finish()
}

struct Server<'a> {
    host: &'a dyn Host,
    client: Client,
    sessions: HashMap<acp::SessionId, Handle>,
    /// Whether the client shows notices apart from the conversation.
    takes_notices: bool,
}

impl Server<'_> {
    fn take(&mut self, incoming: Incoming) {
        match incoming {
            Incoming::Request { id, method, params } => match self.serve(&id, &method, params) {
                Ok(None) => {}
                Ok(Some(result)) => self.client.respond(&id, &result),
                Err(error) => self.client.refuse(&id, &error),
            },
            Incoming::Notification { method, params } => {
                if let Err(error) = self.heed(&method, params) {
                    tracing::debug!(method, "a notification is passed over: {error}");
                }
            }
            Incoming::Response { id, result } => {
                self.order_all(|| Order::Answer { id: id.clone(), result: result.clone() });
            }
            Incoming::Invalid { id, error } => self.client.refuse(&id, &error),
        }
    }

    /// Gives the result, unless a session is to give it later.
    fn serve(
        &mut self,
        id: &RequestId,
        method: &str,
        params: Value,
    ) -> Result<Option<Value>, Error> {
        let id = id.clone();
        match method {
            "initialize" => return Ok(Some(self.initialize(&parse(params)?))),
            "authenticate" => {
                return self.host.check_key().map(|()| Some(json!({}))).map_err(error_of);
            }
            "session/list" => return self.list(&parse(params)?).map(Some),
            "session/new" => {
                let request: acp::NewSessionRequest = parse(params)?;
                let opening = prompt::opening(
                    None,
                    request.cwd,
                    request.additional_directories,
                    request.mcp_servers,
                )?;
                self.open(opening, Beginning { id, replays: false })?;
            }
            // A request to load has the fields of one to resume.
            "session/load" | "session/resume" => {
                let request: acp::ResumeSessionRequest = parse(params)?;
                let opening = prompt::opening(
                    Some(&request.session_id),
                    request.cwd,
                    request.additional_directories,
                    request.mcp_servers,
                )?;
                self.reopen(
                    &request.session_id,
                    opening,
                    Beginning { id, replays: method == "session/load" },
                )?;
            }
            "session/close" => {
                let request: acp::CloseSessionRequest = parse(params)?;
                self.sessions
                    .remove(&request.session_id)
                    .ok_or_else(|| Error::session_not_found(request.session_id))?
                    .close();
                return Ok(Some(json!({})));
            }
            "session/prompt" => {
                let request: acp::PromptRequest = parse(params)?;
                self.session(&request.session_id)?
                    .order(Order::Prompt { id, blocks: request.prompt });
            }
            "session/set_mode" => {
                let request: acp::SetSessionModeRequest = parse(params)?;
                let command = options::command("mode", &request.mode_id.0)?;
                self.session(&request.session_id)?.order(Order::Set {
                    id,
                    command,
                    gives_options: false,
                });
            }
            "session/set_config_option" => {
                let request: acp::SetSessionConfigOptionRequest = parse(params)?;
                let value = request.value.as_value_id().ok_or_else(Error::invalid_params)?;
                let command = options::command(&request.config_id.0, &value.0)?;
                self.session(&request.session_id)?.order(Order::Set {
                    id,
                    command,
                    gives_options: true,
                });
            }
            _ => return Err(Error::method_not_found().data(json!({"method": method}))),
        }
        Ok(None)
    }

    fn heed(&self, method: &str, params: Value) -> Result<(), Error> {
        match method {
            "session/cancel" => self
                .session(&parse::<acp::CancelNotification>(params)?.session_id)?
                .order(Order::Cancel(None)),
            "$/cancel_request" => {
                let request: acp::CancelRequestNotification = parse(params)?;
                self.order_all(|| Order::Cancel(Some(request.request_id.clone())));
            }
            _ => return Err(Error::method_not_found()),
        }
        Ok(())
    }

    /// For what names a request and no session. Each session knows its own requests.
    fn order_all(&self, order: impl Fn() -> Order) {
        self.sessions.values().for_each(|session| session.order(order()));
    }

    fn session(&self, id: &acp::SessionId) -> Result<&Handle, Error> {
        self.sessions.get(id).ok_or_else(|| Error::session_not_found(id.clone()))
    }

    fn initialize(&mut self, request: &acp::InitializeRequest) -> Value {
        let client = &request.client_capabilities;
        self.takes_notices =
            client.session.as_ref().is_some_and(|session| session.notices.is_some());
        let sessions = acp::SessionCapabilities::new()
            .list(acp::SessionListCapabilities::new())
            .resume(acp::SessionResumeCapabilities::new())
            .close(acp::SessionCloseCapabilities::new())
            .additional_directories(acp::SessionAdditionalDirectoriesCapabilities::new());
        let capabilities = acp::AgentCapabilities::new()
            .load_session(true)
            .prompt_capabilities(acp::PromptCapabilities::new().image(true).embedded_context(true))
            .mcp_capabilities(acp::McpCapabilities::new().http(true))
            .session_capabilities(sessions);
        let name = "Choose a provider and save its key";
        let sign_in = if client.auth.terminal {
            acp::AuthMethod::Terminal(
                acp::AuthMethodTerminal::new("login", name).args(vec!["--login".to_owned()]),
            )
        } else {
            acp::AuthMethod::Agent(
                acp::AuthMethodAgent::new("login", name)
                    .description("Run `praisonai login` in a terminal."),
            )
        };
        let response = acp::InitializeResponse::new(ProtocolVersion::V1)
            .agent_capabilities(capabilities)
            .auth_methods(vec![sign_in])
            .agent_info(
                acp::Implementation::new("praisonai", env!("CARGO_PKG_VERSION")).title("PraisonAI"),
            );
        crate::wire::tree(&response)
    }

    fn open(&mut self, opening: Opening, beginning: Beginning) -> Result<(), Error> {
        let named = opening.session.clone();
        let link = self.host.open(opening).map_err(error_of)?;
        let (id, handle) =
            session::start(link, named, beginning, self.client.clone(), self.takes_notices)?;
        self.sessions.insert(id, handle);
        Ok(())
    }

    /// A session that is open is closed first, since the request may name another folder or other servers.
    fn reopen(
        &mut self,
        id: &acp::SessionId,
        opening: Opening,
        beginning: Beginning,
    ) -> Result<(), Error> {
        if let Some(open) = self.sessions.remove(id) {
            open.close();
        }
        self.open(opening, beginning)
    }

    /// A cursor is the number of sessions on the pages so far.
    fn list(&self, request: &acp::ListSessionsRequest) -> Result<Value, Error> {
        let skipped = request.cursor.as_deref().map_or(Ok(0), str::parse::<u32>);
        let skipped =
            skipped.map_err(|_| rpc::invalid("The cursor is none that a listing gave."))? as usize;
        let end = skipped + SESSIONS_A_PAGE;
        let found = self.host.sessions(request.cwd.as_deref(), end + 1).map_err(error_of)?;
        let next = if found.len() > end { Some(end.to_string()) } else { None };
        let page = found.into_iter().take(end).skip(skipped).map(|summary| {
            let time = chrono::DateTime::from_timestamp_millis(summary.updated_at.0.cast_signed());
            acp::SessionInfo::new(summary.session_id.to_string(), summary.workspace)
                .title(summary.name)
                .updated_at(time.map(|time| time.to_rfc3339()))
        });
        Ok(crate::wire::tree(&acp::ListSessionsResponse::new(page.collect()).next_cursor(next)))
    }
}

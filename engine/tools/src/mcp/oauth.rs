//! Logging in to a server with OAuth, and keeping its tokens where only the user can read them.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use praisonai_state::Secrets;
use praisonai_workspace::shell::SystemShell;
use praisonai_workspace::{blocking, write_private};
use reqwest::Url;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, AuthorizationRequest,
    AuthorizationSession, CredentialRefreshGuard, CredentialStore, OAuthClientConfig,
    StoredCredentials, WWWAuthenticateParams,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::time::timeout;

use super::config::ServerConfig;
use super::connection::Launcher;
use super::error::{LoginError, StartError};
use super::server::Server;

const CLIENT_NAME: &str = "praisonai";
const CALLBACK_PATH: &str = "/callback";
/// How long the user has to agree in the browser.
const PATIENCE: Duration = Duration::from_mins(5);
/// A browser may open a connection and send nothing on it.
const REQUEST_PATIENCE: Duration = Duration::from_secs(2);

/// The files of the login to one address. The tokens go to no other, whatever a server is called.
#[derive(Clone)]
pub(super) struct Login {
    url: String,
    folder: Option<PathBuf>,
    secrets: Secrets,
}

/// The authorization server, and who we are to it.
#[derive(Serialize, Deserialize)]
struct Registration {
    /// It is kept because some servers name it only in a refusal, and to find it takes several requests.
    server: AuthorizationMetadata,
    redirect_uri: String,
    client_secret: Option<String>,
}

impl Login {
    pub(super) fn of(url: &str, launcher: &Launcher) -> Self {
        let name = format!("{:.32}", blake3::hash(url.as_bytes()).to_hex());
        let folder = launcher.logins.as_ref().map(|folder| folder.join(name));
        Self { url: url.to_owned(), folder, secrets: launcher.secrets.clone() }
    }

    /// When the user last logged in.
    pub(super) fn time(&self) -> Option<SystemTime> {
        self.folder.as_ref()?.join("client.json").metadata().ok()?.modified().ok()
    }

    /// Keeps what a server has asked for in refusing a call, so that the next login asks for it too.
    pub(super) fn note_challenge(&self, challenge: &str) {
        if let Err(error) = self.write("challenge.json", &json!(challenge)) {
            tracing::debug!("a server's demand for a login is not kept: {error}");
        }
    }

    /// What gives requests their token, and renews it. Without a login it gives none.
    pub(super) async fn restore(&self) -> Result<AuthorizationManager, StartError> {
        let mut manager = self.manager().await.map_err(|_| StartError::NoWebAddress)?;
        let (Some(stored), Some(Registration { server, redirect_uri, client_secret })) =
            (self.read::<StoredCredentials>("tokens.json"), self.read("client.json"))
        else {
            return Ok(manager);
        };
        manager.set_metadata(server);
        if Box::pin(manager.initialize_from_store())
            .await
            .map_err(|error| StartError::Login(self.told(&error)))?
            && let Some(secret) = client_secret
        {
            let client =
                OAuthClientConfig::new(stored.client_id, redirect_uri).with_client_secret(secret);
            manager
                .configure_client(client)
                .map_err(|error| StartError::Login(self.told(&error)))?;
        }
        Ok(manager)
    }

    async fn manager(&self) -> Result<AuthorizationManager, AuthError> {
        praisonai_net::install_provider();
        // A company's server may well send its users to a private address.
        let mut manager = AuthorizationManager::new_allowing_private_addresses(&self.url).await?;
        manager.set_credential_store(self.clone());
        Ok(manager)
    }

    /// An error's words, without the server's address, which may hold a token.
    fn told(&self, error: &AuthError) -> String {
        self.secrets.redact(&error.to_string().replace(&self.url, "the server")).into_owned()
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let value: Value =
            serde_json::from_slice(&fs::read(self.folder.as_ref()?.join(name)).ok()?).ok()?;
        self.hide_tokens_in(&value);
        serde_json::from_value(value).ok()
    }

    fn write(&self, name: &str, value: &Value) -> io::Result<()> {
        self.hide_tokens_in(value);
        let folder =
            self.folder.as_ref().ok_or_else(|| io::Error::other("there is no home folder"))?;
        write_private(&folder.join(name), value.to_string().as_bytes())
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.folder
            .iter()
            .map(|folder| folder.join(name))
            .filter(|file| file.exists())
            .try_for_each(fs::remove_file)
    }

    fn hide_tokens_in(&self, value: &Value) {
        let response = &value["token_response"];
        let tokens =
            [&response["access_token"], &response["refresh_token"], &value["client_secret"]];
        self.secrets.add(
            tokens
                .into_iter()
                .filter_map(Value::as_str)
                .filter(|token| token.len() >= 8)
                .map(str::to_owned),
        );
    }
}

fn store_error(error: impl std::fmt::Display) -> AuthError {
    AuthError::CredentialStoreError(error.to_string())
}

#[async_trait::async_trait]
impl CredentialStore for Login {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.read("tokens.json"))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.write("tokens.json", &json!(credentials)).map_err(store_error)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.remove("tokens.json").map_err(store_error)
    }

    /// A refresh token may work only once, so two launches must not use it at the same time.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let Some(folder) = self.folder.clone().filter(|folder| folder.exists()) else {
            return Ok(None);
        };
        let locked =
            blocking(move || File::open(folder).and_then(|file| file.lock().map(|()| file)));
        Ok(Some(CredentialRefreshGuard::new(locked.await.map_err(store_error)?)))
    }
}

/// Logs in to a server. `show` gets the address at which the user agrees. If their browser cannot reach
/// this machine, the address that it ends at may be `pasted`.
pub async fn log_in(
    name: &str,
    settings: &Value,
    launcher: &Launcher,
    show: &dyn Fn(&str),
    mut pasted: mpsc::UnboundedReceiver<String>,
) -> Result<(), LoginError> {
    let parse =
        || ServerConfig::parse(settings).map_err(|error| LoginError::Server(error.to_string()));
    let config = parse()?;
    let login = Login::of(config.url.as_ref().ok_or(LoginError::Local)?, launcher);
    let challenge = match Arc::new(Server::new(name, parse()?, launcher.clone())).list().await {
        Err(StartError::Unauthorized { challenge, .. }) => Some(challenge),
        Ok(()) | Err(StartError::Login(_) | StartError::Unlisted(_)) => {
            login.read("challenge.json")
        }
        Err(error) => return Err(LoginError::Server(error.to_string())),
    };
    let listener = TcpListener::bind(("127.0.0.1", config.oauth.callback_port)).await?;
    // A client that was registered by hand has usually been given this name for the machine.
    let host = if config.oauth.callback_port == 0 { "127.0.0.1" } else { "localhost" };
    let origin = format!("http://{host}:{}", listener.local_addr()?.port());
    let refused = |error: AuthError| LoginError::Refused(login.told(&error));
    let (session, registration) =
        Box::pin(begin(&login, &config, challenge, format!("{origin}{CALLBACK_PATH}")))
            .await
            .map_err(refused)?;

    show(session.get_authorization_url());
    open_in_browser(session.get_authorization_url(), &launcher.system);
    let ended_at = timeout(PATIENCE, async {
        tokio::select! {
            path = await_callback(&listener) => path.map(|path| format!("{origin}{path}")),
            Some(address) = pasted.recv() => Ok(address),
        }
    });
    let address = ended_at.await.map_err(|_| LoginError::NoAnswer)??;
    Box::pin(session.handle_callback_url(address.trim())).await.map_err(refused)?;
    login.write("client.json", &json!(registration))?;
    Ok(login.remove("challenge.json")?)
}

/// Deletes the tokens for a server, and says whether there were any.
pub fn log_out(settings: &Value, launcher: &Launcher) -> io::Result<bool> {
    let folder = settings["url"].as_str().and_then(|url| Login::of(url, launcher).folder);
    folder
        .filter(|folder| folder.exists())
        .map_or(Ok(false), |folder| fs::remove_dir_all(folder).map(|()| true))
}

/// Finds the authorization server, and registers there unless the settings say who we are.
async fn begin(
    login: &Login,
    config: &ServerConfig,
    challenge: Option<String>,
    redirect_uri: String,
) -> Result<(AuthorizationSession, Registration), AuthError> {
    let mut manager = login.manager().await?;
    let metadata = manager.resolve_metadata_from_challenge(challenge.as_deref()).await?.metadata;
    let takes_document = metadata.additional_fields.get("client_id_metadata_document_supported")
        == Some(&true.into());
    manager.set_metadata(metadata.clone());

    let mut scopes = config.oauth.scopes();
    if scopes.is_empty() {
        scopes = manager.select_initial_scopes(&[]).await;
    }
    // A login for more rights keeps those that were given before.
    let demand = challenge
        .map(|header| Url::parse(&login.url).map(|url| WWWAuthenticateParams::parse(&header, &url)))
        .transpose()?;
    if let Some(demand) = demand.filter(WWWAuthenticateParams::is_insufficient_scope) {
        scopes.extend(demand.scope.iter().flat_map(|scope| scope.split(' ')).map(str::to_owned));
        scopes.extend(
            login
                .read::<StoredCredentials>("tokens.json")
                .into_iter()
                .flat_map(|stored| stored.granted_scopes),
        );
        scopes.sort_unstable();
        scopes.dedup();
    }

    let mut request = AuthorizationRequest::new(&redirect_uri).with_scopes(scopes.clone());
    request.client_id.clone_from(&config.oauth.client_id);
    request.client_secret.clone_from(&config.oauth.client_secret);
    request.client_metadata_url =
        config.oauth.client_metadata_url.clone().filter(|_| takes_document);
    if request.client_id.is_none() && request.client_metadata_url.is_none() {
        let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
        let client = manager.register_client(CLIENT_NAME, &redirect_uri, &scopes).await?;
        (request.client_id, request.client_secret) = (Some(client.client_id), client.client_secret);
    }
    let registration = Registration {
        server: metadata,
        redirect_uri,
        client_secret: request.client_secret.clone(),
    };
    let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)?;
    Ok((session, registration))
}

/// The path and the query of the request with which the browser comes back.
async fn await_callback(listener: &TcpListener) -> io::Result<String> {
    loop {
        let mut stream = BufReader::new(listener.accept().await?.0);
        let mut request = String::new();
        let read_head =
            async { while stream.read_line(&mut request).await.is_ok_and(|count| count > 2) {} };
        let is_read = timeout(REQUEST_PATIENCE, read_head).await.is_ok();
        let path =
            request.split(' ').nth(1).filter(|path| is_read && path.starts_with(CALLBACK_PATH));
        let Some(path) = path else { continue };
        let page = "HTTP/1.1 200 OK\r\ncontent-type: text/plain\r\nconnection: close\r\n\r\nYou can go back to the terminal.\n";
        stream.write_all(page.as_bytes()).await?;
        return Ok(path.to_owned());
    }
}

/// Opens a web address with `$BROWSER`, or else as the system would.
pub(super) fn open_in_browser(url: &str, system: &SystemShell) {
    if !url.starts_with("https://") && !url.starts_with("http://") {
        return;
    }
    let usual = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let mut command = system.command("/bin/sh".as_ref());
    command.args(["-c", &format!("exec ${{BROWSER:-{usual}}} \"$1\""), "sh", url]).current_dir("/");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    std::thread::spawn(move || {
        let status = command.status();
        tracing::debug!("the browser has ended: {status:?}");
    });
}

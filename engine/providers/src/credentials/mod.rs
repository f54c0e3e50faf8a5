//! Keys that have to be fetched: from a command of the user's, or from a cloud.
//!
//! They are kept in memory alone, until they expire or are refused, and are hidden like any other.

pub(crate) mod aws;
mod command;
pub(crate) mod google;

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use praisonai_state::Secrets;
use tokio::sync::Mutex;

use crate::client::Clients;
use crate::{ProviderError, Route};

/// A key is fetched anew this long before it expires.
const MARGIN: Duration = Duration::from_secs(120);
/// A shorter key is a placeholder such as `ollama`, and would match ordinary words.
pub const SHORTEST_KEY: usize = 12;

/// What a route has to prove its right with.
#[derive(Clone)]
pub(crate) enum Credential {
    None,
    Key(String),
    Fetched(Source),
}

#[derive(Clone)]
pub(crate) enum Source {
    Command { command: String, folder: Option<PathBuf> },
    Aws(aws::Account),
    Google(Box<google::Account>),
}

/// What a request is sent with.
#[derive(Clone, PartialEq)]
pub(crate) enum Proof {
    None,
    Key(String),
    Signature(aws::Keys),
}

pub(crate) struct Fetched {
    proof: Proof,
    expires: Option<SystemTime>,
}

#[derive(Default)]
pub(crate) struct Credentials {
    /// By provider. The lock is held while one is fetched, so that several runs fetch it once.
    fetched: Mutex<HashMap<String, Fetched>>,
    pub(crate) secrets: Secrets,
}

impl Credentials {
    /// What to send along a route. One that has been `refused` is fetched again.
    pub(crate) async fn proof(
        &self,
        route: &Route,
        refused: Option<&Proof>,
        clients: &Clients,
    ) -> Result<Proof, ProviderError> {
        let source = match &route.credential {
            Credential::None => return Ok(Proof::None),
            Credential::Key(key) => return Ok(Proof::Key(key.clone())),
            Credential::Fetched(source) => source,
        };
        let mut fetched = self.fetched.lock().await;
        if let Some(Fetched { proof, expires }) = fetched.get(&route.provider)
            && Some(proof) != refused
            && expires.is_none_or(|time| SystemTime::now() + MARGIN < time)
        {
            return Ok(proof.clone());
        }
        let new = match source {
            Source::Command { command, folder } => {
                let name = route.key_source.as_deref().unwrap_or_default();
                Fetched {
                    proof: Proof::Key(command::key(name, command, folder.as_deref()).await?),
                    expires: None,
                }
            }
            Source::Aws(account) => account.fetch().await?,
            Source::Google(account) => account.fetch(clients).await?,
        };
        let proof = new.proof.clone();
        self.secrets.add(
            proof.texts().into_iter().filter(|text| text.len() >= SHORTEST_KEY).map(str::to_owned),
        );
        fetched.insert(route.provider.clone(), new);
        Ok(proof)
    }
}

impl Proof {
    /// What must never be shown of it.
    pub(crate) fn texts(&self) -> Vec<&str> {
        match self {
            Self::None => Vec::new(),
            Self::Key(key) => vec![key],
            Self::Signature(keys) => {
                keys.token.as_deref().into_iter().chain([keys.secret.as_str()]).collect()
            }
        }
    }
}

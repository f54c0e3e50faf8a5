//! What the user has set up: the config, the keys that `praisonai login` has saved, and variables.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Api, ModelFacts};

/// What the config says about routing. It is not `Debug`, because it may hold keys.
#[derive(Clone, Default)]
pub struct Routing {
    /// The provider of models whose names point to none. By default, OpenAI or a server like it.
    pub provider: Option<String>,
    /// That provider's endpoint, in place of its own.
    pub base_url: Option<String>,
    /// That provider's wire format, in place of its own.
    pub api: Option<Api>,
    /// Asks every provider for whole replies.
    pub no_stream: bool,
    /// Windows and prices by model, which add to the built-in table and override it.
    pub models: BTreeMap<String, ModelFacts>,
    /// More providers, by the name that their models begin with. A vendor's name changes that vendor.
    pub endpoints: BTreeMap<String, Endpoint>,
    /// The names of the endpoints that a project has set up, while it is not trusted.
    pub untrusted: Vec<String>,
    /// What was saved for each provider.
    pub logins: BTreeMap<String, Login>,
    /// Where the clouds' own tools keep their credentials, and where a key's command runs.
    pub user_home: Option<PathBuf>,
}

/// One entry under `providers` in the config.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Endpoint {
    /// Where it is. Only a vendor has one of its own.
    pub base_url: Option<String>,
    /// Its wire format. By default, Chat Completions.
    pub api: Option<Api>,
    /// The variable that holds its key.
    pub key_env: Option<String>,
    /// A shell command that prints its key. It wins over `key_env`.
    pub key_command: Option<String>,
    /// The header that carries the key, if it is not the wire format's usual one.
    pub key_header: Option<String>,
    /// More headers for each request.
    pub headers: BTreeMap<String, String>,
}

/// A provider that the user has chosen, with its key if it needs one.
#[derive(Clone, Serialize, Deserialize)]
pub struct Login {
    /// Where the key was tried. It is sent to no other origin.
    pub base_url: String,
    /// A local server has none.
    pub key: Option<String>,
}

/// Those of the providers' variables that are set.
pub(crate) struct Variables {
    pub(super) values: BTreeMap<String, String>,
    pub(super) user_home: Option<PathBuf>,
}

impl Variables {
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    /// The name and the value of the first that is set.
    pub(crate) fn first_set<'a>(&self, names: &[&'a str]) -> Option<(&'a str, &str)> {
        names.iter().find_map(|name| Some((*name, self.get(name)?)))
    }

    /// The value of the first that is set.
    pub(crate) fn first(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|name| self.get(name))
    }

    pub(super) fn is_any_true(&self, names: &[&str]) -> bool {
        names
            .iter()
            .filter_map(|name| self.get(name))
            .any(|value| value == "1" || value.eq_ignore_ascii_case("true"))
    }

    pub(crate) fn user_home(&self) -> Option<&Path> {
        self.user_home.as_deref()
    }

    /// The path that a variable names, or else its usual place in the user's home.
    pub(crate) fn path(&self, name: &str, usual: &str) -> Option<PathBuf> {
        match self.get(name) {
            Some(path) if !path.starts_with("~/") => Some(path.into()),
            named => Some(self.user_home()?.join(named.map_or(usual, |path| &path[2..]))),
        }
    }
}

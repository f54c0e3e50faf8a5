//! The files in which `praisonai mcp add` keeps servers. Both have the form of `.mcp.json`.

use std::path::PathBuf;
use std::{fs, io};

use praisonai_workspace::write_private;
use serde_json::{Map, Value, json};

use crate::layers::SERVERS_FILE;
use crate::scope::read_text;
use crate::{ConfigError, Environment, LoadedConfig};

/// The user's file, in the home.
pub(crate) const USERS_SERVERS: &str = "mcp.json";

/// One such file, which need not exist yet.
pub struct ServerFile {
    /// Where it is.
    pub path: PathBuf,
    is_private: bool,
}

impl ServerFile {
    /// The one for all of the user's projects.
    pub fn of_user(environment: &Environment) -> Result<Self, ConfigError> {
        Ok(Self { path: environment.home()?.join(USERS_SERVERS), is_private: true })
    }

    /// The one at the top of the project.
    pub fn of_project(config: &LoadedConfig) -> Self {
        Self { path: config.scope.project.join(SERVERS_FILE), is_private: false }
    }

    /// Adds a server, unless it has one of that name.
    pub fn add(&self, name: &str, settings: Value) -> io::Result<bool> {
        self.change(|servers| {
            !servers.contains_key(name) && servers.insert(name.to_owned(), settings).is_none()
        })
    }

    /// Removes a server, and says whether it had it.
    pub fn remove(&self, name: &str) -> io::Result<bool> {
        self.change(|servers| servers.shift_remove(name).is_some())
    }

    /// The file is written only if it could be read, and `change` says that it has changed it.
    fn change(&self, change: impl FnOnce(&mut Map<String, Value>) -> bool) -> io::Result<bool> {
        let broken =
            |reason: String| io::Error::other(format!("{}: {reason}", self.path.display()));
        let mut file = Map::new();
        if self.path.exists() {
            let text = read_text(&self.path, self.path.clone()).map_err(io::Error::other)?;
            file = serde_json::from_str(&text).map_err(|error| broken(error.to_string()))?;
        }
        let servers = file.entry("mcpServers").or_insert(json!({})).as_object_mut();
        if !change(servers.ok_or_else(|| broken("`mcpServers` is no mapping".to_owned()))?) {
            return Ok(false);
        }
        let text = format!("{:#}\n", Value::Object(file));
        if self.is_private {
            write_private(&self.path, text.as_bytes())?;
        } else {
            fs::write(&self.path, text)?;
        }
        Ok(true)
    }
}

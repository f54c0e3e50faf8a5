//! Finds and reads the config files of the user and of the project.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::yaml;
use crate::scope::{Scope, line_with};
use crate::server_file::USERS_SERVERS;
use crate::{ConfigError, Entry, Environment};

const USER_FILES: &[&str] = &["config.yaml", "config.yml"];
pub(crate) const DEFAULT_PROJECT_FILE: &str = ".praisonai/config.yaml";
pub(crate) const SERVERS_FILE: &str = ".mcp.json";
pub(crate) const PROJECT_FILES: &[&str] = &[
    DEFAULT_PROJECT_FILE,
    ".praisonai/config.yml",
    "praisonai.yaml",
    "praisonai.yml",
    "praison.yaml",
    "praison.yml",
];

/// The settings of one file.
#[derive(Clone)]
pub(super) struct ConfigFile {
    /// Where a relative path in `{file:path}` starts from.
    pub(super) folder: PathBuf,
    pub(super) entries: Vec<Entry>,
}

/// The user's file and the project's. One that is missing has no entries.
pub(super) struct ConfigFiles {
    pub(super) user: ConfigFile,
    pub(super) project: ConfigFile,
    /// Whether there is a `.mcp.json` that cannot be read.
    pub(super) has_unread_servers: bool,
}

impl ConfigFiles {
    /// Unknown keys and a broken `.mcp.json` add to `warnings`.
    pub(super) fn read(
        environment: &Environment,
        scope: &Scope,
        warnings: &mut Vec<String>,
    ) -> Result<Self, ConfigError> {
        let empty = || ConfigFile { folder: scope.root.clone(), entries: Vec::new() };
        let mut files = Self { user: empty(), project: empty(), has_unread_servers: false };
        if let Some(text) = environment.get("PRAISONAI_CONFIG_CONTENT") {
            files.user.entries = yaml::entries("PRAISONAI_CONFIG_CONTENT", text, warnings)?;
        } else if let Some(path) = environment.get("PRAISONAI_CONFIG") {
            files.user = read_file(Path::new(path), scope, warnings)?;
        } else {
            let user_path = find_user_file(environment);
            if let Some(path) = &user_path {
                files.user = read_file(path, scope, warnings)?;
            }
            if let Some(path) = find_project_file(scope, user_path.as_deref()) {
                files.project = read_file(&path, scope, warnings)?;
            }
        }
        if environment.is_on("PRAISONAI_STRICT_CONFIG") && !warnings.is_empty() {
            return Err(ConfigError::UnknownKeys { warnings: warnings.clone() });
        }
        let users = environment.optional_home().map(|home| home.join(USERS_SERVERS));
        let projects =
            if scope.ignores_config { None } else { Some(scope.project.join(SERVERS_FILE)) };
        for (path, entries) in
            [(users, &mut files.user.entries), (projects, &mut files.project.entries)]
        {
            match path.map_or(Ok(Vec::new()), |path| servers_in(&path, scope)) {
                Ok(servers) => drop(entries.splice(..0, servers)),
                Err(error) => {
                    warnings.push(format!("Skipped {error}"));
                    files.has_unread_servers = true;
                }
            }
        }
        Ok(files)
    }
}

fn find_user_file(environment: &Environment) -> Option<PathBuf> {
    let home = environment.optional_home()?;
    USER_FILES.iter().map(|name| home.join(name)).find(|path| path.exists())
}

/// In the user's home the nearest file could be the user's own, which is not read twice.
fn find_project_file(scope: &Scope, user_file: Option<&Path>) -> Option<PathBuf> {
    let user_file = user_file.and_then(|path| path.canonicalize().ok());
    project_files(scope).into_iter().find(|path| path.canonicalize().ok() != user_file)
}

/// The config files from the workspace upwards, the nearest first.
pub(crate) fn project_files(scope: &Scope) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for folder in scope.levels().into_iter().rev() {
        files.extend(PROJECT_FILES.iter().map(|name| folder.join(name)));
    }
    files.retain(|path| !scope.ignores_config && scope.has(path));
    files
}

fn read_file(
    path: &Path,
    scope: &Scope,
    warnings: &mut Vec<String>,
) -> Result<ConfigFile, ConfigError> {
    let name = scope.show(path).display().to_string();
    let entries = yaml::entries(&name, &scope.read(path)?, warnings)?;
    Ok(ConfigFile { folder: path.with_file_name(""), entries })
}

/// The servers in a file such as `.mcp.json`, as settings, so that a project's need trust like any other.
fn servers_in(path: &Path, scope: &Scope) -> Result<Vec<Entry>, ConfigError> {
    if !scope.has(path) {
        return Ok(Vec::new());
    }
    let name = scope.show(path).display().to_string();
    let at =
        |line: usize, message| ConfigError::Syntax { origin: format!("{name}:{line}"), message };
    let text = scope.read(path)?;
    let servers = match serde_json::from_str::<Value>(&text) {
        Ok(Value::Object(file)) if file.is_empty() => return Ok(Vec::new()),
        Ok(file) => match file.get("mcpServers") {
            Some(Value::Object(servers)) => servers.clone(),
            _ => return Err(at(1, "it has no mapping `mcpServers`".to_owned())),
        },
        Err(error) => return Err(at(error.line(), error.to_string())),
    };
    let mut entries = Vec::new();
    for (server, value) in servers {
        let source = format!("{name}:{}", line_with(&text, &format!("\"{server}\"")));
        entries.push(Entry {
            path: vec!["mcp".to_owned(), "servers".to_owned(), server],
            value,
            source,
        });
    }
    Ok(entries)
}

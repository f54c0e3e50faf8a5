//! Finds and reads the config files of the user and of the project.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::yaml;
use crate::scope::Scope;
use crate::{ConfigError, Entry, Environment};

const USER_FILES: &[&str] = &["config.yaml", "config.yml"];
const PROJECT_FILES: &[&str] = &[
    ".praisonai/config.yaml",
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
}

impl ConfigFiles {
    /// Unknown keys and a broken `.mcp.json` add to `warnings`.
    pub(super) fn read(
        environment: &Environment,
        scope: &Scope,
        warnings: &mut Vec<String>,
    ) -> Result<Self, ConfigError> {
        let empty = || ConfigFile { folder: scope.root.clone(), entries: Vec::new() };
        let mut files = Self { user: empty(), project: empty() };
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
        files.project.entries.splice(..0, mcp_json_servers(scope, warnings));
        Ok(files)
    }
}

fn find_user_file(environment: &Environment) -> Option<PathBuf> {
    let home = environment.optional_home()?;
    USER_FILES.iter().map(|name| home.join(name)).find(|path| path.exists())
}

/// The nearest file from the workspace upwards. In the user's home that could be the user's own
/// file, which is not read twice.
fn find_project_file(scope: &Scope, user_file: Option<&Path>) -> Option<PathBuf> {
    let user_file = user_file.and_then(|path| path.canonicalize().ok());
    for folder in scope.levels().into_iter().rev() {
        for name in PROJECT_FILES {
            let path = folder.join(name);
            if path.exists() && path.canonicalize().ok() != user_file {
                return Some(path);
            }
        }
    }
    None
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

/// The servers in `.mcp.json`, as settings of the project, so that they need trust like any other.
fn mcp_json_servers(scope: &Scope, warnings: &mut Vec<String>) -> Vec<Entry> {
    let path = scope.project.join(".mcp.json");
    if !path.exists() {
        return Vec::new();
    }
    let source = scope.show(&path).display().to_string();
    let file = match scope.read(&path).map(|text| serde_json::from_str::<Value>(&text)) {
        Ok(Ok(file)) => file,
        Ok(Err(error)) => {
            warnings.push(format!("Skipped {source}: {error}"));
            return Vec::new();
        }
        Err(error) => {
            warnings.push(format!("Skipped {error}"));
            return Vec::new();
        }
    };
    let mut entries = Vec::new();
    for (name, server) in file["mcpServers"].as_object().into_iter().flatten() {
        let path = vec!["mcp".to_owned(), "servers".to_owned(), name.clone()];
        entries.push(Entry { path, value: server.clone(), source: source.clone() });
    }
    entries
}

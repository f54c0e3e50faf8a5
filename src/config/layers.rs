//! Lays the sources of the config over each other, and remembers where each value came from.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail};
use praisonai_workspace::project_of;
use serde::Deserialize;
use serde_json::{Value, json};

use super::trust::Trust;
use super::{Config, file, variables};
use crate::environment::Environment;

const USER_FILES: &[&str] = &["config.yaml", "config.yml"];
const PROJECT_FILES: &[&str] = &[
    ".praisonai/config.yaml",
    ".praisonai/config.yml",
    "praisonai.yaml",
    "praisonai.yml",
    "praison.yaml",
    "praison.yml",
];

/// One value, as one source sets it.
#[derive(Clone, Debug)]
pub struct Entry {
    pub path: Vec<String>,
    pub value: Value,
    /// A file and line, a variable, or a flag.
    pub source: String,
}

impl Entry {
    pub fn new(key: &str, value: impl Into<Value>, source: &str) -> Self {
        Self {
            path: key.split('.').map(str::to_owned).collect(),
            value: value.into(),
            source: source.to_owned(),
        }
    }

    pub fn key(&self) -> String {
        self.path.join(".")
    }

    fn set_in(&self, tree: &mut Value, value: Value) {
        *self.path.iter().fold(tree, |tree, key| &mut tree[key]) = value;
    }

    /// The value in the type that its key has. Variables are always text, and so is YAML's `off`.
    fn typed(&self) -> anyhow::Result<Value> {
        let check = |value: &Value| {
            let mut alone = json!({});
            self.set_in(&mut alone, value.clone());
            Config::deserialize(&alone).map(|_| value.clone())
        };
        check(&self.value).or_else(|error| {
            let text = self.value.as_str().unwrap_or_default().trim();
            let switch = [("1 true yes on", true), ("0 false no off", false)].into_iter();
            let switch = switch
                .filter(|(words, _)| words.split(' ').any(|word| word.eq_ignore_ascii_case(text)));
            let list = (!text.is_empty()).then(|| text.split(',').map(str::trim).collect());
            let mut readings = switch
                .map(|(_, on)| on.into())
                .chain(text.parse().ok().map(Value::Number))
                .chain(list);
            readings.find_map(|value| check(&value).ok()).ok_or_else(|| {
                anyhow!("{}: {}: {}", self.source, self.key(), in_plain_words(&error.to_string()))
            })
        })
    }
}

fn in_plain_words(error: &str) -> String {
    let types = [
        ("f64", "a number"),
        ("a nonzero u32", "a whole number above 0"),
        ("u8", "a whole number up to 255"),
        ("u64", "a whole number"),
    ];
    types.iter().fold(error.to_owned(), |error, (name, words)| {
        error.replace(&format!("expected {name}"), &format!("expected {words}"))
    })
}

/// The servers in `.mcp.json`, as settings of the project, so that they need trust like any other.
fn shared_servers(project: &Path, warnings: &mut Vec<String>) -> Vec<Entry> {
    let path = project.join(".mcp.json");
    let read = || anyhow::Ok(serde_json::from_str::<Value>(&file::read(&path)?)?);
    let file = path
        .exists()
        .then(read)
        .transpose()
        .inspect_err(|error| warnings.push(format!("Skipped {}: {error}", path.display())));
    let entry = |(name, server): (&String, &Value)| Entry {
        path: vec!["mcp".to_owned(), "servers".to_owned(), name.clone()],
        value: server.clone(),
        source: path.display().to_string(),
    };
    file.iter()
        .flatten()
        .filter_map(|file| file["mcpServers"].as_object())
        .flatten()
        .map(entry)
        .collect()
}

pub struct Loaded {
    pub config: Config,
    pub warnings: Vec<String>,
    pub trust: Trust,
    /// In the order in which they were laid down, as they were written.
    entries: Vec<Entry>,
}

impl Loaded {
    /// `workspace` has its links resolved.
    pub fn load(
        workspace: &Path,
        flags: Vec<Entry>,
        environment: &Environment,
    ) -> anyhow::Result<Self> {
        let (home, shape) = (environment.home()?, json!(Config::default()));
        let mut warnings = Vec::new();
        let mut read = |path: Option<PathBuf>| match path {
            Some(path) => {
                let entries = file::entries(
                    &path.display().to_string(),
                    &file::read(&path)?,
                    &shape,
                    &mut warnings,
                )?;
                anyhow::Ok((path.with_file_name(""), entries))
            }
            None => Ok(Default::default()),
        };
        let (user, mut project) = match (
            environment.get("PRAISONAI_CONFIG_CONTENT"),
            environment.get("PRAISONAI_CONFIG"),
        ) {
            (Some(text), _) => (
                (
                    workspace.to_owned(),
                    file::entries("PRAISONAI_CONFIG_CONTENT", text, &shape, &mut warnings)?,
                ),
                Default::default(),
            ),
            (None, Some(path)) => (read(Some(path.into()))?, Default::default()),
            (None, None) => {
                let user = USER_FILES.iter().map(|name| home.join(name)).find(|path| path.exists());
                let folders = workspace
                    .ancestors()
                    .take_while(|folder| folder.starts_with(project_of(workspace)));
                let mut files =
                    folders.flat_map(|folder| PROJECT_FILES.iter().map(|name| folder.join(name)));
                let own = user.as_ref().and_then(|path| path.canonicalize().ok());
                let project = files.find(|path| path.exists() && path.canonicalize().ok() != own);
                (read(user)?, read(project)?)
            }
        };
        if environment.is_on("PRAISONAI_STRICT_CONFIG") && !warnings.is_empty() {
            bail!("{}", warnings.join("\n"));
        }
        project.1.splice(..0, shared_servers(project_of(workspace), &mut warnings));
        let trust = Trust::of(&home, project_of(workspace), &mut project.1, &user.1);

        let (mut tree, mut entries) = (json!({}), Vec::new());
        let files = [user, project].map(|(folder, entries)| (Some(folder), entries));
        for (folder, layer) in
            files.into_iter().chain([(None, variables::entries(environment)), (None, flags)])
        {
            for written in layer {
                let mut entry = written.clone();
                if let Some(folder) = &folder {
                    let expanded = variables::expand(&mut entry.value, environment, folder)
                        .with_context(|| format!("{}: {}", entry.source, entry.key()));
                    match expanded {
                        Err(error) if entry.path[0] == "mcp" => {
                            warnings.push(format!("Skipped {error:#}"));
                            continue;
                        }
                        expanded => expanded?,
                    }
                }
                let mut value = entry.typed()?;
                if entry.path[0] == "permissions"
                    && file::lookup(&tree, &entry.path).is_some_and(|old| old == "deny")
                {
                    continue;
                }
                // A project adds to the user's list of rules, and never replaces it.
                if let (Some(Value::Array(old)), Value::Array(new)) =
                    (file::lookup(&tree, &entry.path), &mut value)
                    && entry.path[0] == "permissions"
                {
                    new.extend(old.iter().cloned());
                }
                entry.set_in(&mut tree, value);
                entries.push(written);
            }
        }
        Ok(Self { config: Config::deserialize(&tree)?, warnings, trust, entries })
    }

    /// Where a key's value came from, unless it is the default.
    pub fn source(&self, key: &str) -> Option<&str> {
        self.entries.iter().rfind(|entry| entry.key() == key).map(|entry| entry.source.as_str())
    }

    /// Every key with its value and source. A value that refers to a variable or a file is given as
    /// written, since what it stands for may be a secret.
    pub fn listing(&self) -> Vec<Entry> {
        let (shape, merged) = (json!(Config::default()), json!(self.config));
        let rows = file::keys(&shape).into_iter().flat_map(|path| {
            let mut set: Vec<Entry> = Vec::new();
            for entry in self.entries.iter().filter(|entry| entry.path.starts_with(&path)) {
                let typed = file::lookup(&merged, &entry.path)
                    .filter(|_| entry.path == path && !variables::has_reference(&entry.value));
                set.retain(|earlier| earlier.path != entry.path);
                set.push(Entry { value: typed.unwrap_or(&entry.value).clone(), ..entry.clone() });
            }
            let value = file::lookup(&shape, &path).cloned().unwrap_or_default();
            if set.is_empty() {
                vec![Entry { path, value, source: "default".to_owned() }]
            } else {
                set
            }
        });
        rows.collect()
    }
}

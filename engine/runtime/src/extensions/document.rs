//! A Markdown file with front matter, as people really write it.

use std::path::{Path, PathBuf};

use praisonai_tools::Workspace;
use praisonai_workspace::project_of;
use serde_json::{Map, Value};

const MAX_BYTES: u64 = 1 << 20;

pub(super) struct Document {
    fields: Map<String, Value>,
    pub(super) body: String,
}

/// The entries of a folder, in name order.
pub(super) fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}

impl Document {
    /// A project's file must not be a link to a secret, or, unless the project is trusted, to anything outside it.
    pub(super) fn read(
        path: &Path,
        workspace: &Workspace,
        in_project: bool,
        trusted: bool,
    ) -> Result<Self, String> {
        let place = workspace.locate(&path.to_string_lossy())?;
        let strays = !trusted && !place.real.starts_with(project_of(workspace.root()));
        match place.real.metadata().map_err(|error| error.to_string())? {
            _ if in_project && (strays || workspace.is_secret(&place)) => {
                Err("it leads to a secret, or out of a project that is not trusted".to_owned())
            }
            metadata if !metadata.is_file() || metadata.len() > MAX_BYTES => {
                Err("it is not a file of up to 1 MiB".to_owned())
            }
            _ => Self::parse(
                &encoding_rs::UTF_8
                    .decode(&std::fs::read(&place.real).map_err(|error| error.to_string())?)
                    .0
                    .replace("\r\n", "\n"),
            ),
        }
    }

    fn parse(text: &str) -> Result<Self, String> {
        if text.contains('\0') {
            return Err("it is not text".to_owned());
        }
        let lines: Vec<_> = text.trim_start().split('\n').collect();
        let end = lines
            .iter()
            .skip(1)
            .position(|line| line.trim_end() == "---")
            .filter(|_| lines[0].trim_end() == "---");
        let Some(end) = end else {
            return Ok(Self { fields: Map::new(), body: text.trim().to_owned() });
        };
        let front = &lines[1..=end];
        // `description: Use when: …` and `argument-hint: [a] [b]` are common, and are not YAML.
        let loosely = || {
            front
                .iter()
                .filter_map(|line| line.split_once(':'))
                .map(|(key, value)| {
                    (key.trim().to_owned(), value.trim().trim_matches(['"', '\'']).into())
                })
                .collect()
        };
        let fields: Map<_, _> =
            serde_saphyr::from_str(&front.join("\n")).unwrap_or_else(|_| loosely());
        let fields = fields
            .into_iter()
            .map(|(key, value)| (key.to_lowercase().replace('_', "-"), value))
            .collect();
        Ok(Self { fields, body: lines[end + 2..].join("\n").trim().to_owned() })
    }

    pub(super) fn text(&self, key: &str) -> Option<String> {
        let plain = |value: &Value| {
            value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned())
        };
        Some(match self.fields.get(key).filter(|value| !value.is_null())? {
            Value::Array(items) => {
                format!("[{}]", items.iter().map(plain).collect::<Vec<_>>().join(", "))
            }
            value => plain(value),
        })
        .filter(|text| !text.is_empty())
    }

    pub(super) fn flag(&self, key: &str) -> Option<bool> {
        self.text(key)
            .map(|text| ["true", "yes", "on", "1"].contains(&text.to_lowercase().as_str()))
    }
}
